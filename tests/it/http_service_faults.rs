//! `HttpProvider` against the paging, the errors and the optional routes of the Layer's indexer.

use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use covenantry::chain::{Network, OutPoint, Transaction, TxIn};
use covenantry::contracts::counter::Increment;
use covenantry::prelude::*;
use covenantry::provider::HttpProvider;
use covenantry::{ProviderError, WalletError};

use crate::coins::*;
use crate::layer_service::{Form, Service};
use crate::once;
use crate::server::Server;

const TARGET: Target = Target::OpCatLayer;

fn impatient(service: &Service) -> HttpProvider {
    HttpProvider::connect(service.server.endpoint().retries(0), Network::Simulated).unwrap()
}

fn outputs_to(key: &Key, count: u64) -> Vec<TxOut> {
    (0..count).map(|index| TxOut::p2pkh(1_000 + index, key.public())).collect()
}

#[track_caller]
fn assert_lists_all(service: &Service, provider: &HttpProvider, key: &Key, count: usize) {
    let address = Address::p2pkh(key.public());
    let listed = provider.largest_coins(address.script(), usize::MAX).unwrap();
    assert_eq!(listed.len(), count);
    assert_eq!(listed, service.chain.coins(address.script()).unwrap());
}

#[test]
fn short_pages_and_unconfirmed_coins_hide_nothing() {
    for form in Form::all() {
        let (service, [alice, bob, _]) = (Service::start(form), keys());
        let chain = &*service.chain;
        chain.set_auto_mine(false);
        chain.mint(outputs_to(&alice, 120)).unwrap();
        chain.fund(bob.public(), 1_000_000).unwrap();
        Wallet::new(chain, &alice).pay(&Address::p2pkh(bob.public()), 100).unwrap();
        assert_lists_all(&service, &service.connect(), &alice, 120);
        Wallet::new(chain, &bob).send(outputs_to(&alice, 510)).unwrap();
        assert_lists_all(&service, &service.connect(), &alice, 630);
    }
}

#[test]
fn a_page_that_the_mempool_has_emptied_is_not_the_last() {
    for (form, page) in [(Form::default(), 50), (Form::INDEXED, 500)] {
        let (service, [alice, bob, _]) = (Service::start(form), keys());
        service.chain.set_auto_mine(false);
        service.chain.mint(vec![TxOut::p2pkh(7, alice.public()); 3]).unwrap();
        service.chain.mine(1);
        service.chain.mint(outputs_to(&alice, page)).unwrap();
        // Without the indexer's list of unconfirmed spends, only the sender can know of the gap.
        let sender = service.connect();
        let chain: &dyn Provider = if form.indexed { &service.chain } else { &sender };
        Wallet::new(chain, &alice).sweep(&Address::p2pkh(bob.public())).unwrap();
        assert_lists_all(&service, &sender, &alice, 3);
    }
}

#[test]
fn a_list_that_changes_between_pages_is_read_again() {
    for is_mined in [false, true] {
        let (service, [alice, bob, _]) =
            (Service::start(Form { plain: true, ..Form::default() }), keys());
        let chain = service.chain.clone();
        chain.set_auto_mine(false);
        chain.mint(outputs_to(&alice, 10)).unwrap();
        chain.fund(bob.public(), 1_000_000).unwrap();
        let mut txid = Wallet::new(&chain, &bob).send(outputs_to(&alice, 60)).ok();
        service.misbehave(move |request, honest| {
            match txid.take_if(|_| request.path.contains("after_txid")) {
                Some(_) if is_mined => chain.mine(1),
                Some(txid) => drop(chain.evict(txid)),
                None => {}
            }
            honest()
        });
        assert_lists_all(&service, &service.connect(), &alice, if is_mined { 70 } else { 10 });
    }
}

#[test]
fn no_error_reads_as_an_absence() {
    let (service, [alice, ..]) = (Service::start(Form::INDEXED), keys());
    let (coin, provider) =
        (service.chain.fund(alice.public(), 1_000).unwrap(), impatient(&service));
    assert_eq!(provider.spender(coin.outpoint), Ok(None));
    for (status, body) in [
        (422, "after_txid:after_vout not found"),
        (404, "endpoint does not exist \"/tx/raw\""),
        (404, "Not Found"),
        (500, "Transaction not found"),
        (200, r#"{"code":500,"msg":"upstream not found"}"#),
    ] {
        service.misbehave(move |request, honest| match request.path.contains("/block/") {
            true => honest(),
            false => Some((status, body.to_owned())),
        });
        let answers = [
            provider.coins(&coin.output.script).is_ok(),
            provider.transaction(coin.outpoint.txid).is_ok(),
            provider.status(coin.outpoint.txid).is_ok(),
            provider.spender(coin.outpoint).is_ok(),
        ];
        assert_eq!(answers, [false; 4], "{body}");
    }
}

#[test]
fn a_broadcast_that_may_have_arrived_is_never_called_refused() {
    for (status, body) in [
        (500, "Internal Server Error"),
        (400, "Connection error"),
        (400, r#"sendrawtransaction RPC error: {"code":-1,"message":"?"}"#),
        (200, r#"{"code":500,"msg":"failed"}"#),
        (200, "<html>Welcome</html>"),
    ] {
        let (service, [alice, bob, _]) = (Service::start(Form::INDEXED), keys());
        service.chain.fund(alice.public(), 100_000).unwrap();
        service.misbehave(move |request, honest| match (honest(), request.body.is_empty()) {
            (answer, true) => answer,
            _ => Some((status, body.to_owned())),
        });
        let outcome =
            Wallet::new(impatient(&service), &alice).pay(&Address::p2pkh(bob.public()), 700);
        assert!(
            matches!(outcome, Err(WalletError::Provider(ProviderError::Connection(_)))),
            "{outcome:?}"
        );
        assert_eq!(service.chain.balance(bob.public()), 700);
    }
}

#[test]
fn an_indexed_service_is_followed_with_no_watched_key() {
    let service = Service::start(Form::INDEXED);
    let ([counter], [alice, ..]) = (once::counters(&service.chain), keys());
    let next =
        Wallet::new(&service.chain, &alice).call(&counter, Increment {}).unwrap().next.unwrap();
    let provider = service.connect();
    assert_eq!(counter.follow(&provider).unwrap().current.unwrap().outpoint(), next.outpoint());
    assert_eq!(provider.coins(next.locking().script()), Ok(vec![next.coin().clone()]));
    let bare = Service::start(Form::default()).connect().coins(next.locking().script());
    assert!(matches!(bare, Err(ProviderError::Unsupported(_))), "{bare:?}");
}

#[test]
fn a_mined_call_is_seen_whatever_our_strict_rules_say() {
    for form in [Form::default(), Form::INDEXED] {
        let service = Service::start(form);
        let ([counter], [alice, ..]) = (once::counters(&service.chain), keys());
        let wallet = Wallet::new(&service.chain, &alice);
        let mut call = wallet.sign(wallet.draft(&counter, Increment {}).unwrap()).unwrap();
        call.edit_items(|items| items.insert(0, vec![7]));
        assert!(service.chain.check(&call).is_err());
        service.chain.set_policy(false);
        let txid = service.chain.broadcast(&call).unwrap();
        let (watcher, told) = (service.connect(), service.connect());
        watcher.watch(alice.public());
        assert_eq!(watcher.spender(counter.outpoint()), Ok(Some(txid)));
        assert_eq!(told.import(&call), Ok(txid));
    }
}

/// The simulator would not mine these spends, so the service is made to claim them.
#[test]
fn a_claimed_spend_must_pass_the_loosest_rules_and_only_those() {
    let service = Service::start(Form::INDEXED);
    let coin = service.chain.pay_out(TxOut::new(1_000, [0x57, 0x87])).outpoint;
    let other = service.chain.pay_out(TxOut::new(1_000, [0xff])).outpoint;
    let crowded = [vec![0x51; 1_001], vec![0x57]].concat();
    for (script_sig, is_believed) in [(vec![1, 7], true), (crowded, true), (vec![0x56], false)] {
        let inputs = vec![TxIn::new(other), TxIn { script_sig, ..TxIn::new(coin) }];
        let spend = Transaction::new(inputs, vec![open_output(TARGET, 1)]);
        let txid = spend.txid(TARGET);
        service.misbehave(move |request, honest| match &request.path {
            path if path.contains("outspend") => {
                Some((200, format!(r#"{{"spent":true,"txid":"{txid}"}}"#)))
            }
            path if path.contains(&txid.to_string()) => {
                Some((200, hex::encode(spend.to_bytes(TARGET))))
            }
            _ => honest(),
        });
        let provider = service.connect();
        assert_eq!(provider.spender(coin).ok(), is_believed.then_some(Some(txid)));
        assert!(provider.spender(OutPoint::new(coin.txid, 9)).is_err());
    }
}

#[test]
fn wallets_choose_and_race_as_they_do_in_memory() {
    for form in [Form::default(), Form::INDEXED] {
        let service = Service::start(form);
        service.chain.set_auto_mine(false);
        let provider = service.connect();
        if form.indexed {
            once::racing_payments_all_arrive(&(&provider, &service), || service.connect());
        } else {
            service.chain.fund(keys()[0].public(), 100_000).unwrap();
            provider.probe(&keys()[0]).unwrap();
            crate::selection::run(&(&provider, &service), &|| service.chain.mine(1));
        }
    }
}

#[test]
fn retry_after_is_waited_for_within_the_timeout() {
    let service = Service::start(Form::default());
    let (provider, (sender, arrivals)) = (service.connect(), mpsc::channel());
    let mut busy = Some((429, "Retry-After: 1\r\nslow down".to_owned()));
    service.misbehave(move |_, honest| {
        sender.send(Instant::now()).unwrap();
        busy.take().or_else(honest)
    });
    provider.fee_rate().unwrap();
    let [first, second] = [(); 2].map(|()| arrivals.recv().unwrap());
    assert!(second - first >= Duration::from_secs(1));

    let attempts = Arc::new(AtomicU32::new(0));
    let counter = attempts.clone();
    service.misbehave(move |_, _| {
        Some((503, format!("Retry-After: 3600\r\n{}", counter.fetch_add(1, SeqCst))))
    });
    let error = provider.fee_rate().unwrap_err().to_string();
    assert!(error.ends_with("try again in 3600 seconds") && attempts.load(SeqCst) == 1, "{error}");
}

#[test]
fn a_named_proxy_carries_the_requests() {
    let service = Service::start(Form::default());
    let proxy = Server::start(false, |request| Some((400, format!("to {:?}", request.tunnel))));
    let endpoint = service.server.endpoint().proxy(proxy.url());
    let error = HttpProvider::connect(endpoint.clone(), Network::Test).unwrap_err().to_string();
    assert!(error.contains(&service.server.url().replace("http://", "to Some(\"")), "{error}");
    HttpProvider::connect(endpoint.clone().no_proxy(), Network::Test).unwrap();
    let socks =
        HttpProvider::connect(endpoint.proxy(proxy.url().replace("http", "socks5")), Network::Test);
    assert!(matches!(socks, Err(ProviderError::Endpoint(why)) if why.contains("SOCKS")));
}

#[test]
fn a_services_words_stay_text() {
    let service = Service::start(Form::default());
    let provider = impatient(&service);
    for status in [200, 400, 500] {
        service.misbehave(move |_, _| Some((status, "a\n\x1b[2J\u{202e}b".to_owned())));
        let error = provider.tip().unwrap_err().to_string();
        assert!(error.contains(r"a\n\u{1b}[2J\u{202e}b") && error.is_ascii(), "{error}");
    }
}
