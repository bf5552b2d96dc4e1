//! A kill at any moment loses nothing, and a repeat never pays twice.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};
use std::time::{Duration, Instant};

use covenantry::ProviderError;
use covenantry::chain::{Coin, FeeRate, Transaction, Txid};
use covenantry::operate::{Amount, Call, Chain, InstanceFile, OperateError, Operator, Terms};
use covenantry::provider::{Tip, TxStatus};

use super::*;

const KILLS: usize = 12;

impl Desk {
    /// Kills `line` within about `span`, and gives what it had printed.
    fn kill(&self, line: &str, span: Duration, dice: &mut fastrand::Rng) -> String {
        let mut child = self.command(line).spawn().unwrap();
        std::thread::sleep(span.mul_f64(dice.f64()));
        child.kill().unwrap();
        String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
    }

    fn timed(&self, line: &str) -> Duration {
        let start = Instant::now();
        self.json(line);
        start.elapsed()
    }
}

#[test]
fn deploy_and_call_are_killed_at_random_moments() {
    let mut dice = fastrand::Rng::with_seed(17);
    for &target in Target::all() {
        let desk = Desk::new(target);
        let script = desk.artifact(Counter).locking(&()).unwrap().script().to_vec();
        let mut span = desk.timed(&format!("{DEPLOY_COUNTER} counter.json"));
        for round in 1..=KILLS {
            let line = format!("{DEPLOY_COUNTER} {round}.json");
            desk.kill(&line, span, &mut dice);
            if desk.chain().coins(&script).unwrap().len() > round {
                assert_eq!(desk.json(&format!("state {round}.json"))["value"], 5_000);
            }
            span = desk.timed(&line).max(span / 2);
            assert_eq!(desk.chain().coins(&script).unwrap().len(), round + 1);
        }
        for round in 1..=KILLS {
            let printed = desk.kill(INCREMENT, span, &mut dice);
            let file: Value = serde_json::from_str(&desk.read("counter.json")).unwrap();
            if printed.is_empty() || file["calls"] != json!([]) {
                span = desk.timed(INCREMENT).max(span / 2);
            }
            assert_eq!(desk.json("state counter.json")["state"]["count"], round);
        }
        let chain = desk.chain();
        let fees: u64 = chain.history().iter().filter_map(|txid| chain.fee_paid(*txid)).sum();
        assert_eq!(chain.balance(key("alice").public()) + chain.balance_of(&script) + fees, FUNDS);
    }
}

const SOUND: u8 = 0;
const NOTHING_ARRIVES: u8 = 1;
const NO_ANSWER_COMES: u8 = 2;

/// A chain whose connection fails at the next broadcast.
struct Flaky(Arc<MemoryProvider>, Arc<AtomicU8>);

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> $answer {
            self.0.$name($($argument),*)
        }
    )*};
}

impl Provider for Flaky {
    pass_on! {
        target() -> Target;
        network() -> Network;
        coins(script: &[u8]) -> Result<Vec<Coin>, ProviderError>;
        coin(outpoint: OutPoint) -> Result<Option<Coin>, ProviderError>;
        transaction(txid: Txid) -> Result<Option<Transaction>, ProviderError>;
        spender(outpoint: OutPoint) -> Result<Option<Txid>, ProviderError>;
        status(txid: Txid) -> Result<TxStatus, ProviderError>;
        tip() -> Result<Tip, ProviderError>;
        fee_rate() -> Result<FeeRate, ProviderError>;
        check_deployment() -> Result<(), ProviderError>;
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        match self.1.swap(SOUND, Ordering::Relaxed) {
            SOUND => return self.0.broadcast(transaction),
            NO_ANSWER_COMES => drop(self.0.broadcast(transaction)?),
            _ => {}
        }
        Err(ProviderError::Connection("cut".to_owned()))
    }
}

struct Stage {
    desk: Desk,
    ledger: Arc<MemoryProvider>,
    chain: Chain,
    fault: Arc<AtomicU8>,
    terms: Terms,
}

impl Stage {
    fn new(target: Target) -> Stage {
        let desk = Desk::new(target);
        let (ledger, fault) = (Arc::new(desk.chain()), Arc::new(AtomicU8::new(SOUND)));
        let chain = Chain::Other(Box::new(Flaky(ledger.clone(), fault.clone())));
        let terms = Terms::new(built(Counter, target).dynamic(), &named! {}).unwrap();
        Stage { desk, ledger, chain, fault, terms }
    }

    /// Whether it was a repeat.
    fn deploy(&self) -> Result<bool, OperateError> {
        let (operator, path) =
            (Operator::new(&self.chain, key("alice")), self.desk.path("counter.json"));
        Ok(operator.deploy(&self.terms, &named! { count: 0 }, &5_000.into(), path)?.is_repeat)
    }

    fn increment(&self, by: &str) -> Result<bool, OperateError> {
        let call = Call::new(self.desk.path("counter.json"), "increment", named! {});
        let outcome = Operator::new(&self.chain, key(by)).call(&[call])?;
        let is_repeat = outcome.is_repeat;
        outcome.acknowledge().map(|()| is_repeat)
    }

    fn pay_bob(&self) -> Result<bool, OperateError> {
        let to = Address::for_key(self.desk.target, key("bob").public());
        let outcome = Operator::new(&self.chain, key("alice")).send(
            &to,
            &Amount::Sats(1_000),
            &self.desk.folder,
        )?;
        let is_repeat = outcome.is_repeat;
        outcome.acknowledge().map(|()| is_repeat)
    }

    fn cut(&self, fault: u8, work: impl Fn(&Stage) -> Result<bool, OperateError>) {
        self.fault.store(fault, Ordering::Relaxed);
        assert!(work(self).unwrap_err().to_string().contains("cut"));
    }

    fn count(&self) -> i64 {
        let standing = InstanceFile::load(self.desk.path("counter.json"))
            .unwrap()
            .catch_up(&self.chain)
            .unwrap();
        standing.coins[0].state().get("count").unwrap().as_i64().unwrap()
    }
}

#[test]
fn a_repeat_finishes_what_was_cut_off_before_or_after_it_arrived() {
    for (&target, fault) in
        Target::all().iter().flat_map(|it| [(it, NOTHING_ARRIVES), (it, NO_ANSWER_COMES)])
    {
        let stage = Stage::new(target);
        stage.cut(fault, Stage::deploy);
        assert!(stage.deploy().unwrap());
        assert_eq!(stage.ledger.coins(stage.terms.locking().script()).unwrap().len(), 1);

        stage.cut(fault, |stage| stage.increment("alice"));
        assert_eq!(stage.count(), i64::from(fault == NO_ANSWER_COMES));
        assert_eq!((stage.increment("alice").unwrap(), stage.count()), (true, 1));
        assert_eq!((stage.increment("alice").unwrap(), stage.count()), (false, 2));

        stage.cut(fault, Stage::pay_bob);
        assert_eq!([stage.pay_bob().unwrap(), stage.pay_bob().unwrap()], [true, false]);
        assert_eq!(stage.ledger.balance(key("bob").public()), FUNDS + 2_000);
    }
}

#[test]
fn another_partys_call_in_between_neither_hides_nor_doubles_one() {
    for (&target, fault) in
        Target::all().iter().flat_map(|it| [(it, NOTHING_ARRIVES), (it, NO_ANSWER_COMES)])
    {
        let stage = Stage::new(target);
        stage.deploy().unwrap();
        stage.cut(fault, |stage| stage.increment("alice"));
        assert!(!stage.increment("bob").unwrap());
        assert_eq!(
            (stage.increment("alice").unwrap(), stage.count()),
            (fault == NO_ANSWER_COMES, 2)
        );
    }
}

#[test]
fn the_same_payers_other_call_in_between_does_not_hide_one() {
    let stage = Stage::new(Target::OpCatLayer);
    stage.deploy().unwrap();
    stage.cut(NO_ANSWER_COMES, |stage| stage.increment("alice"));
    let path = stage.desk.path("counter.json");
    let coin =
        InstanceFile::load(&path).unwrap().catch_up(&stage.chain).unwrap().coins[0].outpoint();
    let other = Call::new(&path, "increment", named! {}).at(coin);
    Operator::new(&stage.chain, key("alice")).call(&[other]).unwrap().acknowledge().unwrap();
    assert_eq!((stage.increment("alice").unwrap(), stage.count()), (true, 2));
}

#[test]
fn a_repeat_knows_the_replacement_of_its_transaction() {
    let stage = Stage::new(Target::Tapscript);
    stage.deploy().unwrap();
    stage.ledger.set_auto_mine(false);
    let operator = Operator::new(&stage.chain, key("alice"));
    stage.cut(NO_ANSWER_COMES, |stage| stage.increment("alice"));
    drop(operator.bump_latest(stage.desk.path("counter.json"), FeeRate::per_vbyte(9)).unwrap());
    assert_eq!((stage.increment("alice").unwrap(), stage.count()), (true, 1));

    stage.ledger.mine(1);
    stage.cut(NO_ANSWER_COMES, Stage::pay_bob);
    drop(operator.bump(stage.ledger.mempool()[0], FeeRate::per_vbyte(9)).unwrap());
    assert!(stage.pay_bob().unwrap());
    assert_eq!(stage.ledger.balance(key("bob").public()), FUNDS + 1_000);
}

#[test]
fn the_file_alone_sends_what_never_arrived() {
    for &target in Target::all() {
        let stage = Stage::new(target);
        stage.cut(NOTHING_ARRIVES, Stage::deploy);
        stage.desk.fails("state counter.json", 1, "does not have its deployment");
        assert_eq!(stage.desk.json("submit counter.json")["state"]["count"], 0);

        stage.ledger.rollback(&stage.desk.chain().snapshot());
        stage.cut(NOTHING_ARRIVES, |stage| stage.increment("alice"));
        let unsent = stage.desk.json("state counter.json")["unsent"].clone();
        let sent = stage.desk.json("submit counter.json");
        assert_eq!((unsent, &sent["state"]["count"]), (json!([sent["txid"]]), &json!(1)));
        stage.desk.fails("submit counter.json", 1, "holds no transaction");
    }
}

/// Alice pays Bob, and is stopped before she hears of it. The record is left in `folder`.
fn interrupt_payment(desk: &Desk, amount: &Amount, folder: &str) -> String {
    fs::create_dir_all(desk.path(folder)).unwrap();
    let (chain, to) = (Chain::File(desk.ledger()), key("bob").public());
    let operator = Operator::new(&chain, key("alice"));
    let sent = operator.send(&Address::for_key(desk.target, to), amount, desk.path(folder));
    sent.unwrap().statements[0].txid.to_string()
}

#[test]
#[cfg(unix)]
fn a_key_from_the_environment_finds_its_record_from_any_folder() {
    for (recorded_in, repeated_in) in [("home/.covenantry", "elsewhere"), ("here", "here")] {
        let desk = Desk::new(Target::BitcoinCash);
        interrupt_payment(&desk, &Amount::Sats(1_000), recorded_in);
        fs::create_dir_all(desk.path(repeated_in)).unwrap();
        let mut repeat = desk.command(&format!("send {} 1000", key("bob").public()));
        repeat.current_dir(desk.path(repeated_in)).env("HOME", desk.path("home"));
        repeat.env("COVENANTRY_CHAIN", desk.path("chain.json"));
        let ran = Ran::of(repeat.env("COVENANTRY_KEY", desk.read("alice.key")));
        assert!(ran.out.contains("nothing more was paid"), "{}{}", ran.out, ran.error);
        assert_eq!(desk.chain().balance(key("bob").public()), FUNDS + 1_000);
    }
}

#[test]
fn a_record_that_has_lost_its_transactions_is_refused() {
    let desk = Desk::new(Target::BitcoinCash);
    interrupt_payment(&desk, &Amount::Sats(1_000), "");
    let names = fs::read_dir(&desk.folder).unwrap().map(|it| it.unwrap().file_name());
    let mut names = names.map(|it| it.into_string().unwrap());
    let name =
        names.find(|it| it.starts_with("covenantry-payment") && it.ends_with(".json")).unwrap();
    let mut record: Value = serde_json::from_str(&desk.read(&name)).unwrap();
    record["attempt"]["transactions"] = json!([]);
    desk.write(&name, record.to_string());
    desk.fails("send bob.key 1000 --key alice.key", 2, "has lost its transactions");
    assert_eq!(desk.chain().balance(key("bob").public()), FUNDS + 1_000);
}

#[test]
fn a_repeat_knows_a_payment_that_was_raised_without_change() {
    for flag in ["--sweep", ""] {
        let desk = Desk::new(Target::Tapscript);
        desk.json("sim set chain.json --auto-mine false");
        let txid = interrupt_payment(&desk, &Amount::All, "");
        desk.json("sim fund chain.json alice.key 50000");
        let raised = desk.text(&format!("bump {txid} --fee-rate 5 --key alice.key {flag}"), "txid");
        assert_eq!(desk.text("send bob.key all --key alice.key", "txid"), raised);
    }
}
