//! Deletes each opcode of a script in turn, and changes it. No such script may be called proved.

use std::collections::BTreeMap;

use super::tests::bent;
use super::theorems::Outcome;
use super::*;
use crate::artifact::program::{Code, Instruction};
use crate::check::Adversary;
use crate::contracts::*;
use crate::prelude::*;
use crate::script::{number, op};

/// Each part is first given a moment, since another may fail at once.
const LIMITS: [Duration; 3] =
    [Duration::from_millis(200), Duration::from_secs(3), Duration::from_secs(60)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    /// Refuted, doubted or not modelled, which more time would not change.
    Caught,
    OutOfTime,
    Proved,
}

/// Another opcode that takes and leaves as many items, or a push of the next number.
fn changed(code: &Code) -> Code {
    use op::cash::*;
    match code {
        Code::Push(item) if item.len() <= 4 => {
            Code::Push(number::encode(&(number::decode(item) + 1)))
        }
        Code::Push(item) => {
            Code::Push([&item[..item.len() - 1], &[item[item.len() - 1] ^ 1]].concat())
        }
        Code::Hole(_) => Code::Push(vec![1]),
        Code::Op(opcode) => Code::Op(match *opcode {
            op::VERIFY => op::DROP,
            op::EQUALVERIFY | op::NUMEQUALVERIFY | op::CHECKSIGVERIFY => op::DROP2,
            op::CAT | op::EQUAL | op::CHECKSIG | op::AND => op::NIP,
            op::SHA256 => op::HASH256,
            op::IF => op::NOTIF,
            op::SWAP => op::NOP,
            op::DUP => op::SIZE,
            op::LESSTHAN => op::LESSTHANOREQUAL,
            op::GREATERTHAN => op::GREATERTHANOREQUAL,
            UTXOVALUE | UTXOTOKENCATEGORY => OUTPUTVALUE,
            other => other ^ 1,
        }),
    }
}

/// What becomes of the parts that run `script`. The one that catches it moves to the front of
/// `order`, as it is likely to catch the next too.
fn fate(artifact: &Artifact, script: usize, solver: &Solver, order: &mut Vec<usize>) -> Fate {
    let jobs = [Theorem::Converse, Theorem::Soundness].map(|it| Job::all_of(artifact, it)).concat();
    order.extend(order.len()..jobs.len());
    let mut open = order.clone();
    open.retain(|at| match jobs[*at] {
        Job::Soundness(unlock, _) | Job::Converse(unlock, _) => unlock.script == script,
        _ => true,
    });
    for limit in LIMITS {
        for at in std::mem::take(&mut open) {
            let deadline = Instant::now() + limit;
            match jobs[at].outcome(
                artifact,
                Search { polishing: Duration::ZERO, ..Search::new(solver, deadline) },
            ) {
                Ok(Outcome::Holds | Outcome::Vacuous | Outcome::Witnessed) => {}
                Err(Unproved { why: Why::Undecided | Why::Misled, .. }) => open.push(at),
                // It may come from a rough query, for want of time for an exact one.
                Err(Unproved { why: Why::Doubted, .. }) if Instant::now() >= deadline => {
                    open.push(at);
                }
                Err(Unproved { why: Why::Solver(why), .. }) => panic!("the solver failed: {why}"),
                Ok(Outcome::Refuted(_)) | Err(_) => {
                    order.sort_by_key(|other| *other != at);
                    return Fate::Caught;
                }
            }
        }
    }
    if open.is_empty() { Fate::Proved } else { Fate::OutOfTime }
}

/// A second opinion on a game that is proved: the VM accepts a win and a draw, and no cheat on them.
fn play_and_attack(game: &Artifact) {
    let (chain, keys) = (MemoryProvider::new(game.target()), ["alice", "bob"].map(Key::from_seed));
    chain.fund(keys[0].public(), 1_000_000).unwrap();
    let wallet = Wallet::new(&chain, &keys[0]);
    let play = |cells: &[i64]| {
        let players = named! { alice: keys[0].public(), bob: keys[1].public() };
        let start = named! { board: vec![0; 9], is_alice_turn: true };
        let first = wallet.deploy(game, players, start, 20_001).unwrap();
        let last = cells.iter().zip(keys.iter().cycle()).try_fold(first, |coin, (n, key)| {
            let call = DynamicCall::new("move", named! { player_sig: key.sig(), n: *n });
            wallet.call(&coin, call).unwrap().next
        });
        assert!(last.is_none());
    };
    let games: [&[i64]; 2] = [&[0, 3, 1, 4, 2], &[0, 1, 2, 4, 3, 5, 7, 6, 8]];
    let adversary = Adversary::new().holding(&keys[0]).holding(&keys[1]);
    let (_, attack) = adversary.shadow(|| games.map(play)).unwrap();
    // One without a transaction is a guess from the lengths, which knows nothing of the state's type.
    assert!(attack.refused > 0 && attack.harmful.iter().all(|it| it.case.is_none()), "{attack}");
}

/// An opcode in brackets, among its neighbours.
fn around(artifact: &Artifact, script: usize, at: usize) -> String {
    let all = artifact.parts.program.scripts[script].instructions.iter().enumerate();
    let word = |(own, it): (usize, &Instruction)| {
        let word = it.code.assembly(artifact.target()).replace("OP_", "");
        if own == at { format!("[{word}]") } else { word }
    };
    Vec::from_iter(all.filter(|(own, _)| own.abs_diff(at) <= 6).map(word)).join(" ")
}

/// The deletion and the change of one opcode in `every`, from `first` on, by what becomes of them.
fn fates(artifact: &Artifact, first: usize, every: usize) -> BTreeMap<Fate, Vec<String>> {
    let (scripts, solver) =
        (&artifact.parts.program.scripts, &Solver::start(&Prover::new().solver).unwrap());
    let places = (0..scripts.len())
        .flat_map(|script| (0..scripts[script].instructions.len()).map(move |at| (script, at)));
    let run = || {
        let (mut found, mut order) = (BTreeMap::<Fate, Vec<String>>::new(), Vec::new());
        for script in 0..scripts.len() {
            assert_eq!(fate(artifact, script, solver, &mut order), Fate::Proved, "it is unbent");
        }
        for (script, at) in places.skip(first).step_by(every) {
            let code = &scripts[script].instructions[at].code;
            for (done, new) in [("deleted", None), ("changed", Some(changed(code)))] {
                let mutant = bent(artifact, |program| {
                    let instructions = &mut program.scripts[script].instructions;
                    match new {
                        Some(new) => instructions[at].code = new,
                        None => drop(instructions.remove(at)),
                    }
                });
                let name = format!("{done} at {script}:{at}: {}", around(artifact, script, at));
                let start = Instant::now();
                let fate = fate(&mutant, script, solver, &mut order);
                println!("{fate:?} in {:.1} s: {name}", start.elapsed().as_secs_f64());
                if fate == Fate::Proved && artifact.name() == "TicTacToe" {
                    play_and_attack(&mutant);
                }
                found.entry(fate).or_default().push(name);
            }
        }
        found
    };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| worker.spawn_scoped(scope, run).unwrap().join().unwrap())
}

#[test]
#[ignore = "needs z3"]
fn with_z3_no_bent_counter_is_proved() {
    let artifact = build_artifact(counter::Counter, Target::BitcoinCash).unwrap().dynamic();
    let found = fates(&artifact, 0, 5);
    assert!(found.keys().eq([&Fate::Caught]), "{found:?}");
}

/// Fails with those that are not caught. One that is proved must be read, to see that it is the
/// same script.
#[test]
#[ignore = "needs z3, and takes minutes: see docs/proving.md"]
fn bend_every_opcode() {
    let named = |name: &str, usual: &str| std::env::var(name).unwrap_or(usual.to_owned());
    let definition = match named("CONTRACT", "tictactoe-compact").as_str() {
        "counter" => counter::Counter::definition(),
        "auction" => auction::Auction::definition(),
        "market" => market::Order::definition(),
        "htlc" => htlc::Htlc::definition(),
        "vault" => vault::Vault::definition(),
        "tictactoe" => tictactoe::TicTacToe::definition(),
        "tictactoe-compact" => tictactoe_compact::TicTacToe::definition(),
        other => panic!("CONTRACT is `{other}`, which this test does not list"),
    };
    let target: Target = named("TARGET", "bch").parse().unwrap();
    let [first, every] = [named("FIRST", "0"), named("EVERY", "1")].map(|it| it.parse().unwrap());
    let mut found = fates(&build_artifact(definition, target).unwrap(), first, every);
    println!("{} caught", found.remove(&Fate::Caught).unwrap_or_default().len());
    assert!(found.is_empty(), "{found:#?}");
}
