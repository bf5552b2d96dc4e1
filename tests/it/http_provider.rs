//! `HttpProvider` against a loopback service, honest and not.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use covenantry::build_artifact;
use covenantry::chain::{Coin, FeeRate, Network, OutPoint, Transaction, TxOut};
use covenantry::contracts::counter::{Count, Counter};
use covenantry::provider::{Endpoint, HttpProvider};
use covenantry::{Address, Key, Provider, ProviderError, Target, Wallet, WalletError};

use crate::coins::*;
use crate::layer_service::{Form, Service};
use crate::scenarios::{self, Stage};
use crate::two_players::{self, Connect};

const TARGET: Target = Target::OpCatLayer;

impl Faucet for (&HttpProvider, &Service) {
    fn provider(&self) -> &dyn Provider {
        self.0
    }

    fn pay_out(&self, output: TxOut) -> Coin {
        self.1.chain.pay_out(output)
    }
}

fn funded() -> (Service, HttpProvider, Key) {
    let (service, [alice, ..]) = (Service::start(Form::default()), keys());
    service.chain.fund(alice.public(), 100_000).unwrap();
    let provider = service.connect();
    (service, provider, alice)
}

#[test]
fn it_passes_the_suite_with_each_form_of_service() {
    for form in Form::all() {
        let service = Service::start(form);
        service.chain.set_auto_mine(false);
        service.chain.set_fee_rate(FeeRate::per_kvb(1100));
        let provider = service.connect();
        assert_eq!(provider.fee_rate(), Ok(FeeRate::per_kvb(1100)));
        crate::provider_suite::run(&(&provider, &service), &|| service.chain.mine(1));
    }
}

#[test]
fn deploying_waits_for_a_spent_probe() {
    let (service, provider, alice) = funded();
    let is_unsafe = |outcome| matches!(outcome, Err(ProviderError::UnsafeToDeploy(_)));
    assert!(is_unsafe(provider.check_deployment()));
    let probe = provider.probe(&alice).unwrap();
    assert_eq!(provider.check_deployment(), Ok(()));

    let other = service.connect();
    assert!(is_unsafe(other.accept_probe(service.chain.history()[1])));
    assert!(is_unsafe(other.check_deployment()));
    assert_eq!((other.accept_probe(probe), other.check_deployment()), (Ok(()), Ok(())));
    assert!(is_unsafe(Service::start(Form::default()).connect().accept_probe(probe)));
}

#[test]
fn a_network_that_refuses_the_probe_stays_closed() {
    let (service, provider, alice) = funded();
    service.misbehave(|request, honest| match request.body.len() {
        ..1000 => honest(),
        _ => Some((200, "mandatory-script-verify-flag-failed".to_owned())),
    });
    let error = provider.probe(&alice).unwrap_err();
    assert_eq!(error.to_string(), "refused by consensus: mandatory-script-verify-flag-failed");
    assert!(provider.check_deployment().is_err());
}

#[test]
fn a_broadcast_whose_answer_is_lost_pays_once() {
    let (service, provider, alice) = funded();
    let mut lost = false;
    service.misbehave(move |request, honest| {
        let reply = honest()?;
        (request.body.is_empty() || std::mem::replace(&mut lost, true)).then_some(reply)
    });
    let bob = keys()[1].public();
    Wallet::new(&provider, &alice).pay(&Address::p2pkh(bob), 5000).unwrap();
    assert_eq!((service.chain.balance(bob), service.chain.history().len()), (5000, 2));
}

#[test]
fn change_can_be_spent_before_the_service_lists_it() {
    let (service, provider, alice) = funded();
    service.chain.set_auto_mine(false);
    let mut stale = std::collections::BTreeMap::new();
    service.misbehave(move |request, honest| match request.path.contains("utxos") {
        true => stale.entry(request.path.clone()).or_insert_with(honest).clone(),
        false => honest(),
    });
    for _ in 0..3 {
        Wallet::new(&provider, &alice).pay(&Address::p2pkh(keys()[1].public()), 5000).unwrap();
    }
    assert_eq!(service.chain.mempool().len(), 3);
}

#[test]
fn spends_are_found_by_their_notices_or_handed_over() {
    let (service, provider, alice) = funded();
    let chain = &*service.chain;
    let coin = open_coin(chain, 10_000);
    let silent = spend(TARGET, &[coin], &[9000]);
    let next = OutPoint::new(silent.txid(TARGET), 0);
    let mut noticed = spend(TARGET, &[next], &[8000]);
    noticed.outputs.push(TxOut::p2pkh(1, alice.public()));

    assert_eq!(provider.import(&silent), Err(ProviderError::NotOnChain(next.txid)));
    assert!(provider.import(&script_spend(chain, &[0])).unwrap_err().script_failure().is_some());
    let before = chain.snapshot();
    chain.broadcast(&silent).unwrap();
    let last = chain.broadcast(&noticed).unwrap();
    assert_eq!(provider.spender(coin), Ok(None));
    provider.watch(alice.public());
    assert_eq!((provider.spender(coin), provider.coin(coin)), (Ok(Some(next.txid)), Ok(None)));
    assert_eq!(provider.spender(next), Ok(Some(last)));

    chain.rollback(&before);
    assert_eq!(provider.spender(coin), Ok(None));
    let rival = spend(TARGET, &[coin], &[7000]);
    let txid = chain.broadcast(&rival).unwrap();
    assert_eq!((provider.import(&rival), provider.spender(coin)), (Ok(txid), Ok(Some(txid))));
}

#[test]
fn nothing_doubtful_is_sent() {
    let (service, _, alice) = funded();
    let endpoint = service.server.endpoint().fee_ceiling(4999);
    let provider = HttpProvider::connect(endpoint, Network::Test).unwrap();
    service.chain.record_spends();
    let error = provider.broadcast(&script_spend(&*service.chain, &[0x51]));
    assert_eq!(error, Err(ProviderError::FeeTooHigh { fee: 5000, ceiling: 4999 }));
    provider.broadcast(&script_spend(&*service.chain, &[0])).unwrap_err();
    let pay = |key: &Key| Wallet::new(&provider, key).pay(&Address::p2pkh(key.public()), 1000);
    assert_eq!(pay(&alice), Err(WalletError::TestKey(Network::Test)));
    assert_eq!(service.chain.take_spends(), []);
    pay(&alice.allow_on_public_networks()).unwrap();
}

#[test]
fn retries_time_and_replies_are_bounded() {
    let service = Service::start(Form::default());
    let endpoint = service.server.endpoint().retries(1).max_reply(1000);
    let provider = HttpProvider::connect(endpoint.clone(), Network::Simulated).unwrap();
    let attempts = Arc::new(AtomicU32::new(0));
    let counter = attempts.clone();
    service.misbehave(move |_, _| Some((503, format!("busy {}", counter.fetch_add(1, SeqCst)))));
    assert_eq!(provider.tip(), Err(ProviderError::Connection("HTTP 503: busy 1".to_owned())));
    assert_eq!(attempts.load(SeqCst), 2);

    service.misbehave(|_, _| Some((200, "1".repeat(2000))));
    assert!(provider.tip().unwrap_err().to_string().contains("limit of 1000 bytes"));

    let (release, held) = std::sync::mpsc::channel::<()>();
    service.misbehave(move |_, _| held.recv().ok().and(None));
    let impatient = endpoint.retries(0).timeout(Duration::from_millis(50));
    let error = HttpProvider::connect(impatient, Network::Simulated).unwrap_err();
    assert!(matches!(&error, ProviderError::Connection(why) if why.contains("timeout")), "{error}");
    drop(release);
}

#[test]
fn replies_that_make_no_sense_are_errors() {
    let (service, provider, alice) = funded();
    let txid = service.chain.history()[0];
    let listed = format!(r#"{{"txid":"{txid}","vout":0,"value":1}}"#);
    let other = hex::encode(spend(TARGET, &[OutPoint::null()], &[1]).to_bytes(TARGET));
    let replies = [
        (200, "<html>".to_owned()),
        (302, "moved".to_owned()),
        (200, r#"{"code":7,"msg":"slow down"}"#.to_owned()),
        (200, r#"{"code":0,"data":{"feerate":0,"confirmed":true}}"#.to_owned()),
        (200, format!(r#"{{"code":0,"data":[{}]}}"#, vec![listed; 50].join(","))),
        (200, other),
    ];
    for reply in replies {
        service.misbehave(move |_, _| Some(reply.clone()));
        let errors = [
            provider.tip().err(),
            provider.fee_rate().err(),
            provider.status(txid).err(),
            provider.transaction(txid).err(),
            provider.coins(Address::p2pkh(alice.public()).script()).err(),
        ];
        assert!(errors.iter().all(|e| matches!(e, Some(ProviderError::Reply(_)))), "{errors:?}");
    }
}

#[test]
fn a_bad_endpoint_is_refused_without_repeating_its_secret() {
    let service = Service::start(Form::default());
    let with_login = service.server.url().replace("//", "//alice:hunter2@");
    let endpoints = [
        Endpoint::new(""),
        Endpoint::new(service.server.url().replace("http://", "")),
        Endpoint::new(with_login),
        service.server.endpoint().root_certificates("hunter2"),
    ];
    for endpoint in endpoints {
        let error = HttpProvider::connect(endpoint.clone(), Network::Test).unwrap_err();
        assert!(matches!(error, ProviderError::Endpoint(_)), "{error}");
        assert!(!format!("{error} {endpoint:?}").contains("hunter2"));
    }
}

impl Stage for (&HttpProvider, &Service) {
    fn mine_blocks(&self, blocks: u32) {
        self.1.chain.mine(blocks);
    }

    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        self.0.broadcast(transaction).map(drop)
    }
}

#[test]
fn the_gallery_plays_once_the_probe_is_spent() {
    let (service, provider, alice) = funded();
    let artifact = build_artifact(Counter, TARGET).unwrap();
    let error = Wallet::new(&provider, &alice).deploy(&artifact, (), Count { count: 0 }, 1000);
    assert!(error.unwrap_err().to_string().contains("not safe to deploy"));
    assert_eq!(service.chain.history().len(), 1);
    provider.probe(&alice).unwrap();
    service.chain.set_auto_mine(false);
    scenarios::run(&(&provider, &service));
}

#[test]
fn two_processes_play_a_wager() {
    let connect: Connect = |url, players| {
        let provider = HttpProvider::connect(Endpoint::new(url), Network::Test).unwrap();
        players.iter().for_each(|key| provider.watch(*key));
        Box::new(provider)
    };
    if !two_players::is_bob(connect) {
        let (service, provider, alice) = funded();
        provider.probe(&alice).unwrap();
        two_players::play_as_alice(&(&provider, &service), &service.server.url(), connect);
    }
}

#[test]
fn a_public_network_takes_no_contract_that_names_a_test_key() {
    use covenantry::contracts::auction::Auction;
    use covenantry::{Artifact, CallError, named};

    let (service, owner) = (Service::start(Form::default()), Key::random());
    service.chain.fund(owner.public(), 100_000).unwrap();
    let provider = HttpProvider::connect(service.server.endpoint(), Network::Test).unwrap();
    provider.probe(&owner).unwrap();
    let artifact =
        Artifact::from_json(&build_artifact(Auction, TARGET).unwrap().to_json()).unwrap();
    let deploy = |auctioneer: &Key, leader: &Key| {
        let props = named! { auctioneer: auctioneer.public(), deadline: 2_000 };
        let state = named! { leader: leader.public().hash160() };
        Wallet::new(&provider, &owner).deploy(&artifact, props, state, 1_000)
    };
    let guessable = Key::from_seed("named in a contract");
    for outcome in [deploy(&guessable, &owner), deploy(&owner, &guessable)] {
        assert!(matches!(outcome, Err(CallError::Wallet(WalletError::TestKey(Network::Test)))));
    }
    deploy(&owner, &owner).unwrap();
    deploy(&guessable.allow_on_public_networks(), &owner).unwrap();
}

#[test]
fn https_needs_a_trusted_certificate() {
    let service = Service::start(Form { tls: true, ..Form::default() });
    let tip = |endpoint: Endpoint| HttpProvider::connect(endpoint.retries(0), Network::Test)?.tip();
    let authority = include_bytes!("../fixtures/tls/authority.pem").to_vec();
    assert_eq!(tip(service.server.endpoint().root_certificates(authority)), service.chain.tip());
    let unknown = tip(service.server.endpoint()).unwrap_err().to_string();
    assert!(unknown.contains("UnknownIssuer"), "{unknown}");
}
