//! `ElectrumProvider` against a served ledger, and against scripted answers. The module
//! `regtest_cash` has it meet a real Fulcrum.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use covenantry::ProviderError;
use covenantry::Target::BitcoinCash;
use covenantry::chain::{CashRules, Coin, FeeRate, Network, Txid};
use covenantry::prelude::*;
use covenantry::provider::{ElectrumProvider, ElectrumServer, Endpoint, LedgerFile};
use covenantry::runtime::Update;
use serde_json::{Value, json};

use crate::coins::*;

struct Served {
    remote: ElectrumProvider,
    server: ElectrumServer,
    ledger: Arc<LedgerFile>,
    _folder: tempfile::TempDir,
}

impl Served {
    fn start(url: fn(&ElectrumServer) -> String) -> Served {
        let (folder, chain) = (tempfile::tempdir().unwrap(), MemoryProvider::new(BitcoinCash));
        chain.set_auto_mine(false);
        let ledger =
            Arc::new(LedgerFile::create(folder.path().join("chain.json"), &chain).unwrap());
        let server = ElectrumServer::start(ledger.clone(), 0).unwrap();
        let remote = ElectrumProvider::connect(Endpoint::new(url(&server))).unwrap();
        Served { remote, server, ledger, _folder: folder }
    }

    fn mine(&self, blocks: u32) {
        self.ledger.update(|chain| chain.mine(blocks)).unwrap();
    }
}

impl Faucet for Served {
    fn provider(&self) -> &dyn Provider {
        &self.remote
    }

    fn pay_out(&self, output: TxOut) -> Coin {
        self.ledger.update(|chain| chain.pay_out(output)).unwrap()
    }
}

#[test]
fn a_served_ledger_passes_the_suite_over_tcp_and_websocket() {
    for url in [ElectrumServer::url, ElectrumServer::websocket_url] {
        let served = Served::start(url);
        crate::provider_suite::run(&served, &|| served.mine(1));
        crate::cash_wallet::tokens_are_made_and_moved(&served, &|| served.mine(1));
        served.ledger.update(|chain| chain.advance_time(5_000)).unwrap();
        assert_eq!(
            (served.remote.tip(), served.remote.fee_rate()),
            (served.ledger.tip(), served.ledger.fee_rate())
        );
        assert_eq!(
            (served.remote.network(), served.remote.check_deployment()),
            (Network::Simulated, Ok(()))
        );
    }
}

contract! {
    Gong {
        identity Genesis;
        state Strokes { count: Int<0, 100> }
        method Strike {} => |_, strokes, _, _| {
            next(expr!(Strokes { count: strokes.count + 1 })).emit(expr!(Struck { count: strokes.count }))
        };
    }
}

record! {
    Struck { count: Int<0, 100> }
}

/// `watcher` is another connection to the faucet's chain, and is told only the contract's identity.
pub fn a_stranger_finds_and_follows(
    faucet: &impl Faucet,
    watcher: &ElectrumProvider,
    mine: &dyn Fn(),
) {
    let wallet = Wallet::new(faucet.provider(), Key::from_seed("striker"));
    faucet.pay_out(wallet.address().output(100_000));
    let artifact = covenantry::build_artifact_under(Gong, BitcoinCash, CashRules::May2025).unwrap();
    let mut gong = wallet.deploy(&artifact, (), Strokes { count: 0 }, 2_000).unwrap();
    let identity = gong.identity().unwrap();
    let find = || artifact.find(watcher, (), identity).unwrap();
    let first = find().remove(0);
    let mut subscription = first.subscribe();
    for count in 0..4 {
        gong = wallet.call(&gong, Strike {}).unwrap().next.unwrap();
        if count % 2 == 1 {
            mine();
        }
        let updates = subscription.poll(watcher).unwrap();
        let [Update::Raised(_, event)] = &updates[..] else { panic!("{updates:?}") };
        assert_eq!(format!("{event:?}"), format!("Struck {{ count: {count} }}"));
        assert_eq!(
            (find(), first.follow(watcher).unwrap().current),
            (vec![gong.clone()], Some(gong.clone()))
        );
    }
}

#[test]
fn a_contract_is_found_followed_and_subscribed_to() {
    let served = Served::start(ElectrumServer::url);
    let watcher = ElectrumProvider::connect(Endpoint::new(served.server.websocket_url())).unwrap();
    a_stranger_finds_and_follows(&served, &watcher, &|| served.mine(1));
}

#[test]
fn a_spender_is_found_however_late_and_forgotten_when_undone() {
    let served = Served::start(ElectrumServer::url);
    let coin = open_coin(&served, 10_000);
    served.mine(100);
    for value in [9_000, 8_000] {
        let txid = served.remote.broadcast(&spend(BitcoinCash, &[coin], &[value])).unwrap();
        served.mine(1);
        assert_eq!(served.remote.spender(coin), Ok(Some(txid)));
        served.ledger.update(|chain| (chain.reorganize(1).unwrap(), chain.evict(txid))).unwrap();
        assert_eq!(
            (served.remote.spender(coin), served.remote.transaction(txid)),
            (Ok(None), Ok(None))
        );
    }
}

#[test]
fn a_web_page_is_told_of_what_it_subscribes_to() {
    let (served, [alice, bob, _]) = (Served::start(ElectrumServer::url), keys());
    served.pay_key(&alice, 50_000);
    let address = Address::for_key(BitcoinCash, bob.public());
    let stream = TcpStream::connect(served.server.url().trim_start_matches("tcp://")).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let (mut page, _) = tungstenite::client(served.server.websocket_url(), stream).unwrap();
    let mut hear = |said: Option<String>| {
        said.into_iter().for_each(|text| page.send(text.into()).unwrap());
        serde_json::from_slice::<Value>(&page.read().unwrap().into_data()).unwrap()
    };
    let batch = json!([
        {"id": 1, "method": "blockchain.address.subscribe", "params": [address]},
        {"id": 2, "method": "blockchain.headers.subscribe"},
        {"id": 3, "method": "blockchain.scripthash.listunspent", "params": ["no hash"]},
        {"id": 4, "method": "blockchain.transaction.get_merkle", "params": ["07".repeat(32)]},
    ]);
    let answers = hear(Some(batch.to_string()));
    assert_eq!(
        (&answers[0]["result"], &answers[1]["result"]["height"]),
        (&Value::Null, &json!(1000))
    );
    assert_eq!(
        (&answers[2]["error"]["code"], &answers[3]["error"]["code"]),
        (&json!(-32602), &json!(-32601))
    );
    assert_eq!(hear(Some("{".into()))["error"]["code"], -32700);

    let txid = Wallet::new(&served.remote, &alice).pay(&address, 1_000).unwrap();
    let status =
        |height| hex::encode(<sha2::Sha256 as sha2::Digest>::digest(format!("{txid}:{height}:")));
    assert_eq!(hear(None)["params"], json!([address, status(0)]));
    served.mine(1);
    assert_eq!(hear(None)["params"], json!([address, status(1001)]));
    assert_eq!(hear(None)["params"][0]["height"], 1001);
}

#[test]
fn only_a_ledger_of_bitcoin_cash_is_served() {
    let folder = tempfile::tempdir().unwrap();
    let ledger =
        LedgerFile::create(folder.path().join("c"), &MemoryProvider::new(Target::Tapscript));
    assert!(
        ElectrumServer::start(ledger.unwrap().into(), 0)
            .unwrap_err()
            .to_string()
            .contains("tapscript")
    );
}

/// The members of an answer, or nothing to hang up.
type Script = dyn Fn(&str) -> Option<Value> + Send + Sync;

/// A server that follows `script`, but for the greeting. It also takes itself for a proxy.
fn scripted(
    scheme: &'static str,
    features: Value,
    script: impl Fn(&str) -> Option<Value> + Send + Sync + 'static,
) -> String {
    fn converse(stream: impl Read + Write, features: &Value, script: &Script) -> Option<()> {
        let mut stream = BufReader::new(stream);
        loop {
            let line = stream.by_ref().lines().next()?.ok()?;
            let Ok(request) = serde_json::from_str::<Value>(&line) else {
                let opened = if line.is_empty() { "HTTP/1.1 200 -\r\n\r\n" } else { "" };
                stream.get_mut().write_all(opened.as_bytes()).ok()?;
                continue;
            };
            let mut answer = match request["method"].as_str()? {
                "server.features" => json!({"result": features}),
                "server.version" | "server.ping" => json!({"result": null}),
                method => script(method)?,
            };
            answer["id"] = request["id"].clone();
            let news = json!({"method": "blockchain.headers.subscribe", "params": []});
            stream.get_mut().write_all(format!("{news}\n{answer}\n").as_bytes()).ok()?;
        }
    }
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{scheme}://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            match scheme {
                "ssl" => converse(crate::server::encrypted(stream), &features, &script),
                _ => converse(stream, &features, &script),
            };
        }
    });
    url
}

fn main_network() -> Value {
    json!({"genesis_hash": "000000000019d6689c085ae165831e934ff763ae46a2a6c172b3f1b60a8ce26f", "cashtokens": true})
}

fn answering(script: impl Fn(&str) -> Option<Value> + Send + Sync + 'static) -> ElectrumProvider {
    let endpoint = Endpoint::new(scripted("tcp", main_network(), script));
    ElectrumProvider::connect(endpoint.retries(1).max_reply(5_000)).unwrap()
}

#[test]
fn the_main_network_needs_consent_and_bitcoin_is_refused() {
    let endpoint = Endpoint::new(scripted("tcp", main_network(), |_| None));
    let verdict = |endpoint| ElectrumProvider::connect(endpoint).unwrap().check_deployment();
    assert!(
        matches!(verdict(endpoint.clone()), Err(ProviderError::UnsafeToDeploy(why)) if why.contains("audited"))
    );
    assert_eq!(verdict(endpoint.allow_unaudited_deployments()), Ok(()));

    let bitcoin =
        scripted("tcp", json!({"genesis_hash": main_network()["genesis_hash"]}), |_| None);
    let error = ElectrumProvider::connect(Endpoint::new(bitcoin)).unwrap_err();
    assert!(error.to_string().contains("CashTokens"), "{error}");
}

#[test]
fn tls_and_proxies_are_as_the_endpoint_says() {
    let secure = Endpoint::new(scripted("ssl", main_network(), |_| None)).retries(0);
    assert!(
        matches!(ElectrumProvider::connect(secure.clone()), Err(ProviderError::Connection(why)) if why.contains("certificate"))
    );
    ElectrumProvider::connect(
        secure.root_certificates(*include_bytes!("../fixtures/tls/authority.pem")),
    )
    .unwrap();

    // The far server would be refused, so success shows that the proxy answered in its place.
    let far = Endpoint::new(scripted("tcp", json!({"genesis_hash": ""}), |_| None));
    ElectrumProvider::connect(far.clone().proxy(scripted("http", main_network(), |_| None)))
        .unwrap();
    let url = scripted("tcp", main_network(), |_| None);
    let unusable = [
        far.proxy(scripted("socks5", main_network(), |_| None)),
        Endpoint::new(&url).password("me", "secret"),
        Endpoint::new(url.replace("tcp", "http")),
        Endpoint::new(url.replace("tcp://", "")),
        Endpoint::new(url + "00000"),
    ];
    for endpoint in unusable {
        assert!(matches!(ElectrumProvider::connect(endpoint), Err(ProviderError::Endpoint(_))));
    }
}

#[test]
fn a_lost_connection_or_a_busy_server_is_tried_again() {
    let calls = AtomicUsize::new(0);
    let chain = answering(move |method| match (calls.fetch_add(1, Ordering::SeqCst), method) {
        (0 | 5.., _) => None,
        (1, _) => Some(json!({"error": {"code": 3, "message": "flood"}})),
        (_, "blockchain.relayfee") => Some(json!({"result": 0.00001001})),
        _ => Some(json!({"result": -1})),
    });
    assert_eq!(chain.fee_rate(), Ok(FeeRate::per_kvb(1001)));
    assert!(matches!(chain.fee_rate(), Err(ProviderError::Connection(_))));

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = Endpoint::new(format!("tcp://{}", silent.local_addr().unwrap()));
    let error = ElectrumProvider::connect(endpoint.timeout(Duration::from_millis(50)).retries(0))
        .unwrap_err();
    assert!(error.to_string().contains("timed out"), "{error}");
}

#[test]
fn an_answer_that_cannot_be_true_is_an_error() {
    let memory = MemoryProvider::new(BitcoinCash);
    let coin = open_coin(&memory, 1_000);
    let parent = hex::encode(memory.transaction(coin.txid).unwrap().unwrap().to_bytes(BitcoinCash));
    let chain = answering(move |method| {
        let token = json!({"category": coin.txid, "amount": "9223372036854775808"});
        let result = match method.rsplit('.').next()? {
            "get" => json!(parent),
            "get_height" => json!(7),
            "get_info" => Value::Null,
            "get_history" => json!([]),
            "listunspent" => {
                json!([{"tx_hash": coin.txid, "tx_pos": 0, "height": 7, "value": 1, "token_data": token}])
            }
            "get_tip" => json!({"height": 20}),
            "headers" => json!({"hex": "00".repeat(80 * 10)}),
            _ => json!("7".repeat(5_000)),
        };
        Some(json!({"result": result}))
    });
    let other: Txid = "07".repeat(32).parse().unwrap();
    let errors = [
        (chain.transaction(other).unwrap_err(), "another transaction"),
        (chain.spender(coin).unwrap_err(), "max_history"),
        (chain.coins(&[0x51]).unwrap_err(), "amount is out of range"),
        (chain.tip().unwrap_err(), "headers"),
        (chain.fee_rate().unwrap_err(), "limit of 5000 bytes"),
    ];
    for (error, cause) in errors {
        assert!(matches!(&error, ProviderError::Reply(why) if why.contains(cause)), "{error}");
    }
}
