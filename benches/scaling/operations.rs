//! What is measured. Each operation prepares its inputs, and gives the work that is timed.

use std::hint::black_box;
use std::io::Write;
use std::process::{Command, Stdio};

use covenantry::chain::{Flags, SpendCase, Transaction, TxIn};
use covenantry::check::{Adversary, Coverage, Explorer, audit};
use covenantry::dsl::MerkleTree;
use covenantry::prelude::*;
use covenantry::{Draft, Twin};

use crate::contracts::*;

type Work = Box<dyn FnMut()>;

pub struct Operation {
    /// What is done, and what the size counts.
    pub name: &'static str,
    /// The smaller size.
    pub size: usize,
    pub prepare: fn(usize) -> Work,
}

/// `run` on `input`, whose result is kept from the optimiser.
fn work<I: 'static, O>(mut input: I, mut run: impl FnMut(&mut I) -> O + 'static) -> Work {
    Box::new(move || drop(black_box(run(&mut input))))
}

fn built(contract: Definition) -> Artifact {
    build_artifact(contract, Target::OpCatLayer).expect("it builds")
}

fn for_tapscript(contract: Definition) -> Artifact {
    build_artifact(contract, Target::Tapscript).expect("it builds")
}

/// A deployed contract, and a call that it allows.
struct World {
    chain: MemoryProvider,
    key: Key,
    first: Instance,
    call: DynamicCall,
}

impl World {
    fn new(contract: Definition, state: Dynamic, args: Dynamic) -> World {
        let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
        chain.set_policy(false);
        chain.fund(key.public(), 1_000_000_000_000).expect("the value is small");
        let deployed = Wallet::new(&chain, &key).deploy(&built(contract), ().into(), state, 10_000);
        World {
            first: deployed.expect("it deploys"),
            chain,
            key,
            call: DynamicCall::new("m", args),
        }
    }

    fn wide(fields: usize) -> World {
        World::new(wide(fields), record_value(fields), named! { x: 2 })
    }

    fn checks(count: usize) -> World {
        World::new(checks(count), named! { cells: vec![1; count] }, named! { x: 50 })
    }

    fn proof(levels: usize) -> World {
        let step = |at: usize| named! { sibling: [at as u8; 32], on_left: at.is_multiple_of(3) };
        World::new(
            proof(levels),
            ().into(),
            named! { proof: Vec::from_iter((0..levels).map(step)) },
        )
    }

    fn bell(most: usize) -> World {
        World::new(bell(most), named! { count: 0 }, ().into())
    }

    /// A bell that has rung, and its last coin.
    fn history(calls: usize) -> (World, OutPoint) {
        let world = World::bell(1_000_000);
        let last = world.ring(&world.chain, calls);
        (world, last)
    }

    fn ring(&self, chain: &MemoryProvider, calls: usize) -> OutPoint {
        let wallet = Wallet::new(chain, &self.key);
        let ring = |bell, _| wallet.call(&bell, self.call.clone()).unwrap().next.unwrap();
        (0..calls).fold(self.first.clone(), ring).outpoint()
    }

    fn draft(&self) -> Draft {
        Wallet::new(&self.chain, &self.key).draft(&self.first, self.call.clone()).unwrap()
    }

    fn refusal(&self) -> String {
        let mut draft = self.draft();
        draft.outputs[0].value -= 1;
        Wallet::new(&self.chain, &self.key).submit(draft).unwrap_err().to_string()
    }
}

/// A script that pushes an item of `count` bytes, and then `count` more items, and drops those.
fn deep_case(count: usize) -> SpendCase {
    let length = u16::try_from(count).expect("it is short").to_le_bytes();
    let script = [&[0x4d][..], &length, &vec![1; count], &vec![0x51; count], &vec![0x75; count]];
    let transaction = Transaction::new(vec![TxIn::new(OutPoint::null())], Vec::new());
    SpendCase::new(Target::OpCatLayer, transaction, vec![TxOut::new(1, script.concat())]).unwrap()
}

/// Only the command's time is measured: its memory is another process's.
fn command(arguments: &'static [&str], input: String) -> Work {
    work(input, move |input| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_covenantry"));
        let mut child =
            command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        assert!(child.wait().unwrap().success());
    })
}

/// A chain on which a key has many small coins.
fn purse(coins: usize) -> (MemoryProvider, Key) {
    let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
    (0..coins).for_each(|_| drop(chain.fund(key.public(), 10_000).unwrap()));
    (chain, key)
}

macro_rules! operations {
    ($($name:literal, $size:literal, $prepare:expr;)*) => {
        vec![$(Operation { name: $name, size: $size, prepare: $prepare },)*]
    };
}

pub fn all() -> Vec<Operation> {
    operations! {
        "build: fields", 1_000, |n| work(n, |n| built(wide(*n)));
        "build: fields by name", 1_000, |n| work(n, |n| built(rotated(*n)));
        "build: checks", 300, |n| work(n, |n| built(checks(*n)));
        "build: cells set in a loop", 500, |n| work(n, |n| built(set_loop(*n)));
        "build: increments", 8, |n| work(n, |n| built(increments(*n)));
        "build: methods", 25, |n| work(n, |n| built(methods(*n)));
        "build: proof levels", 40, |n| work(n, |n| built(proof(*n)));
        "build for tapscript: methods", 25, |n| work(n, |n| for_tapscript(methods(*n)));
        "build for tapscript: proof levels", 40, |n| work(n, |n| for_tapscript(proof(*n)));

        "to_json: fields", 1_000, |n| work(built(wide(n)), |it| it.to_json());
        "from_json: fields", 1_000, |n| work(built(wide(n)).to_json(), |it| Artifact::from_json(it).unwrap());
        "from_json: checks", 300, |n| work(built(checks(n)).to_json(), |it| Artifact::from_json(it).unwrap());
        "summary: fields", 1_000, |n| work(built(wide(n)), |it| it.to_string());
        "inspect: fields", 1_000, |n| command(&["inspect", "-", "--json"], built(wide(n)).to_json());
        "inspect: methods", 25, |n| command(&["inspect", "-"], for_tapscript(methods(n)).to_json());
        "locking: methods", 25, |n| work(for_tapscript(methods(n)), |it| it.locking(&().into()).unwrap());
        "encode: fields", 1_000, |n| work((record_value(n), record(n)), |(it, ty)| it.encode(ty).unwrap());
        "print and read: fields", 1_000, |n| work((record_value(n), record(n)), |(it, ty)| {
            Dynamic::from(it.to_string()).encode(ty).unwrap()
        });
        "Merkle tree: leaves", 1_000, |n| work(n, |n| {
            MerkleTree::<20>::new((0..*n).map(usize::to_le_bytes)).unwrap()
        });

        "deploy: fields", 1_000, |n| work(World::wide(n), |it| {
            let (chain, state) = (it.chain.fork(), it.first.state().clone());
            Wallet::new(&chain, &it.key).deploy(&it.first.artifact(), ().into(), state, 10_000).unwrap()
        });
        "call: fields", 1_000, |n| work(World::wide(n), |it| it.ring(&it.chain.fork(), 1));
        "call: checks", 300, |n| work(World::checks(n), |it| it.ring(&it.chain.fork(), 1));
        "call: calls", 300, |n| work(World::bell(1_000_000), move |it| it.ring(&it.chain.fork(), n));
        "refusal: fields", 1_000, |n| work(World::wide(n), |it| it.refusal());
        "pay: coins spent", 50, |n| work(purse(n), move |(chain, key)| {
            let payee = Address::p2pkh(key.public());
            Wallet::new(&chain.fork(), &*key).pay(&payee, 9_000 * n as u64).unwrap()
        });
        "follow: calls", 400, |n| work(World::history(n).0, |it| it.first.follow(&it.chain).unwrap());
        "attach: calls", 400, |n| work(World::history(n), |(it, last)| {
            it.first.artifact().attach(&it.chain, ().into(), *last).unwrap()
        });
        "attach: fields", 1_000, |n| work(World::wide(n), |it| {
            it.first.artifact().attach(&it.chain, ().into(), it.first.outpoint()).unwrap()
        });
        "first poll: calls", 400, |n| work(World::history(n).0, |it| it.first.subscribe().poll(&it.chain).unwrap());
        "idle poll: calls", 400, |n| {
            let (world, _) = World::history(n);
            let mut news = world.first.subscribe();
            news.poll(&world.chain).unwrap();
            work(world, move |it| news.poll(&it.chain).unwrap())
        };
        "save a ledger: calls", 300, |n| work(World::history(n).0, |it| it.chain.to_json());
        "load a ledger: calls", 300, |n| work(World::history(n).0.chain.to_json(), |it| MemoryProvider::from_json(it).unwrap());
        "reorganize: calls", 100, |n| work(World::history(n).0, move |it| it.chain.fork().reorganize(n as u32).unwrap());

        "read cases: cases", 1_000, |n| work(format!("{}\n", deep_case(9)).repeat(n), |it| SpendCase::parse(it).unwrap());
        "verify: items", 3_000, |n| work(deep_case(n), |it| it.verify(Flags::Standard).unwrap());
        "trace: items", 1_000, |n| command(&["trace", "-"], deep_case(n).to_string());
        "trace --json: items", 1_000, |n| command(&["trace", "-", "--json"], deep_case(n).to_string());

        "audit: fields", 1_000, |n| work(built(wide(n)), |it| audit(it).to_string());
        "audit: checks", 300, |n| work(built(checks(n)), |it| audit(it).to_string());
        "audit: methods", 25, |n| work(built(methods(n)), |it| audit(it).to_string());
        "coverage: checks", 300, |n| work(World::checks(n), |it| {
            let coverage = Coverage::new();
            coverage.record(|| it.ring(&it.chain.fork(), 1));
            (coverage.to_string(), coverage.to_lcov(), Coverage::from_json(&coverage.to_json()).unwrap())
        });
        "explore: states", 100, |n| work(World::bell(n), |it| {
            Explorer::new(&it.chain, &it.first).threads(1).run().unwrap().to_dot()
        });
        "adversary: proof levels", 20, |n| work(World::proof(n).draft(), |it| Adversary::new().attack(it).unwrap());
        "adversary: fields", 1_000, |n| work(World::wide(n).draft(), |it| Adversary::new().attack(it).unwrap());
    }
}
