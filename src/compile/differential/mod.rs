//! Random contracts and calls: the evaluator, the plain build and the optimised build must agree.

mod dice;
mod generate;
mod idioms;
mod rules;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use std::sync::Arc;

use dice::{DENSE, Dice};

use crate::SharedSigner;
use crate::Twin;
use crate::artifact::layout;
use crate::chain::vm::Verifier;
use crate::chain::{Flags, ScriptFailure};
use crate::ir::Type;
use crate::runtime::{SignedCall, coin_outputs};
use crate::{
    Artifact, CallError, Draft, Dynamic, DynamicCall, Instance, Level, MemoryProvider, Target,
    Wallet, build_artifact_at,
};

#[derive(Debug, Default)]
struct Tally {
    contracts: usize,
    compiled: usize,
    calls: usize,
    accepted: usize,
    /// One accepted call in this many is also altered in several ways. Calls grow in proportion.
    cheat_every: usize,
    /// The operations in the contracts that compiled.
    operations: BTreeSet<String>,
}

/// Tries every seed, so that a long run shows all its faults.
fn run(
    target: Target,
    seeds: std::ops::Range<u64>,
    deployments: usize,
    cheat_every: usize,
) -> Tally {
    let mut tally = Tally { cheat_every, ..Tally::default() };
    let fails = |seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| try_seed(target, *seed, deployments, &mut tally))).is_err()
    };
    let failed: Vec<u64> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "on {target}, these seeds fail: {failed:?}");
    tally
}

fn try_seed(target: Target, seed: u64, deployments: usize, tally: &mut Tally) {
    let mut dice = Dice::new(seed);
    let definition = generate::contract(&mut dice);
    super::schedule::IS_HASTY.set(target == Target::OpCatLayer && seed.is_multiple_of(4));
    let built = [Level::Plain, Level::Optimised]
        .map(|level| build_artifact_at(definition.clone(), target, level));
    super::schedule::IS_HASTY.set(false);
    tally.contracts += 1;
    for error in built.iter().filter_map(|built| built.as_ref().err()) {
        assert!(
            !error.message().contains("internal"),
            "seed {seed} on {target}: {}",
            error.message()
        );
    }
    let [Ok(plain), Ok(optimised)] = built else { return };
    tally.compiled += 1;
    for method in &definition.contract.methods {
        let (builder, root) = super::Region::of(method, false);
        let uses = root.uses(&builder.graph);
        let used = builder.graph.iter().filter(|(id, _)| uses[id.index()] > 0);
        tally.operations.extend(
            used.map(|(_, node)| format!("{:?}", node.op).split('(').next().unwrap().to_owned()),
        );
    }
    for _ in 0..deployments {
        play(&mut dice, [&plain, &optimised], tally, &format!("seed {seed} on {target}"));
    }
}

fn play(dice: &mut Dice, artifacts: [&Artifact; 2], tally: &mut Tally, name: &str) {
    let contract = &artifacts[0].parts.contract;
    let chain = MemoryProvider::new(artifacts[0].target());
    chain.set_policy(false);
    chain.fund(dice.keys[0].public(), 1 << 50).unwrap();
    let wallet = Wallet::new(&chain, dice.keys[0].clone());
    let signers: Vec<SharedSigner> =
        dice.keys.iter().map(|key| Arc::new(key.clone()) as SharedSigner).collect();
    let mut dynamic = |ty: &Type| Dynamic::of(ty, &dice.value(ty, false));
    let (props, state) = (dynamic(&contract.props), dynamic(&contract.state));
    let value = dynamic(&Type::int(1, 1_u64 << 48)).as_i64().unwrap() as u64;
    let instances = artifacts.map(|artifact| {
        match wallet.deploy(artifact, props.clone(), state.clone(), value) {
            // Its script must agree with the source all the same.
            Err(CallError::UnsafeDeposit { .. }) => {
                let stored = layout::encode(
                    artifact.target(),
                    &contract.state,
                    &state.encode(&contract.state).unwrap(),
                );
                let (coin, last) = coin_outputs(
                    artifact.target(),
                    value,
                    artifact.locking(&props).unwrap().script(),
                    &stored,
                );
                let coins = chain.mint([coin].into_iter().chain(last).collect()).unwrap();
                artifact
                    .attach_with_state(&chain, props.clone(), coins[0].outpoint, state.clone())
                    .unwrap()
            }
            deployed => deployed.unwrap(),
        }
    });
    for _ in 0..6 * tally.cheat_every.max(1) {
        let method = &contract.methods[dice.below(contract.methods.len())];
        let call = DynamicCall::new(
            &method.name,
            Dynamic::of(&method.args, &dice.value(&method.args, true)),
        );
        for (instance, level) in instances.iter().zip(["plain", "optimised"]) {
            let name = || {
                format!("{name}, {level}: {call} with props {props}, state {state}, value {value}")
            };
            let draft = match wallet.draft(instance, call.clone()) {
                // An amount out of bounds can be more than the wallet has.
                Err(CallError::Wallet(_)) if !is_allowed_by_source(instance, &call) => continue,
                drafted => drafted.unwrap_or_else(|error| panic!("{error}, at {}", name())),
            };
            // The fee's input is left unsigned, since only the covenant's is judged.
            let sign = |mut draft: Draft| -> Result<SignedCall, CallError> {
                draft.signers.extend(signers.iter().cloned());
                draft.complete()
            };
            let (is_allowed, signed) =
                (draft.is_allowed() && waits_agree(&draft), sign(draft.clone()).unwrap());
            let verdict =
                verdict(&signed, if is_allowed { Flags::Strict } else { Flags::Consensus });
            assert_eq!(verdict.is_ok(), is_allowed, "{verdict:?} at {}", name());
            tally.calls += 1;
            tally.accepted += usize::from(is_allowed);
            if is_allowed && tally.accepted.is_multiple_of(tally.cheat_every.max(1)) {
                instance.observe(&signed).unwrap_or_else(|error| panic!("{error}, at {}", name()));
                let other = wallet.draft_ending(
                    instance,
                    call.clone(),
                    tally.calls % method.body.ending_count(),
                );
                let mut cheats: Vec<SignedCall> = other.and_then(sign).into_iter().collect();
                let mut short = draft;
                short.outputs[0].value ^= 1;
                cheats.extend(sign(short));
                cheats.extend([
                    with_item_altered(dice, signed.clone()),
                    with_item_altered(dice, signed),
                ]);
                cheats.iter().for_each(|cheat| passes_only_if_allowed(instance, cheat, &name()));
            }
        }
    }
}

fn is_allowed_by_source(instance: &Instance, call: &DynamicCall) -> bool {
    let methods = &instance.held.contract().methods;
    let method = methods.iter().position(|method| method.name == call.method).unwrap();
    instance
        .held
        .evaluate(method, &call.encode(&methods[method].args).unwrap(), None, None)
        .fault
        .is_none()
}

/// A call that waits for both a height and a time is one that no transaction can make.
fn waits_agree(draft: &Draft) -> bool {
    let timing =
        crate::ir::eval::Timing { lock_time: draft.lock_time, sequence: draft.inputs[0].sequence };
    let spend = &draft.spends[0];
    spend.held.evaluate(spend.method, &spend.args, Some(timing), None).fault.is_none()
}

fn with_item_altered(dice: &mut Dice, mut signed: SignedCall) -> SignedCall {
    signed.edit_items(|items| {
        let (at, other) = (dice.below(items.len()), dice.below(items.len()));
        match dice.below(6) {
            0 => items[at].push(dice.pick(&[0, 0x80, 1])),
            1 => {
                items[at] = dice.pick(&[vec![], vec![1], vec![2], vec![0x81], vec![0x80], vec![9]])
            }
            2 => {
                let moved = items[at].pop();
                items[other].splice(0..0, moved);
            }
            3 => items.swap(at, other),
            _ => items[at]
                .first_mut()
                .into_iter()
                .for_each(|byte| *byte = byte.wrapping_add(dice.pick(&[1, 255, 128]))),
        }
    });
    signed
}

fn verdict(signed: &SignedCall, flags: Flags) -> Result<(), ScriptFailure> {
    let target = signed.call.spends[0].held.target();
    Verifier::new(target, signed, &signed.call.prevouts).trace(0, flags, &mut |_| {})
}

fn passes_only_if_allowed(instance: &Instance, cheat: &SignedCall, name: &str) {
    if verdict(cheat, Flags::Consensus).is_ok() {
        instance
            .observe(cheat)
            .unwrap_or_else(|error| panic!("the script passes, but {error}, at {name}"));
    }
}

#[test]
fn builds_agree_with_the_evaluator_on_opcat_layer() {
    let tally = run(Target::OpCatLayer, 0..60, 2, 1);
    assert!(tally.accepted * 5 > tally.calls && tally.accepted < tally.calls, "{tally:?}");
    assert_eq!(tally.operations.len(), 33, "{tally:?}");
}

#[test]
fn builds_agree_with_the_evaluator_on_tapscript() {
    let tally = run(Target::Tapscript, 0..60, 2, 1);
    assert!(
        tally.accepted * 5 > tally.calls && tally.compiled * 5 >= tally.contracts * 4,
        "{tally:?}"
    );
    assert_eq!(tally.operations.len(), 32, "all but CheckDataSig: {tally:?}");
}

#[test]
fn dense_contracts_agree_with_the_evaluator() {
    for &target in Target::ALL {
        let tally = run(target, DENSE..DENSE + 20, 2, 2);
        assert!(tally.accepted * 10 > tally.calls && tally.compiled > 10, "{tally:?}");
    }
}

/// Contracts on which a long campaign once found a fault.
#[test]
fn the_hard_seeds_agree() {
    for (target, seed) in [
        (Target::OpCatLayer, 307),
        (Target::OpCatLayer, 653),
        (Target::OpCatLayer, 761),
        (Target::OpCatLayer, 2732),
        (Target::Tapscript, 674),
    ] {
        assert_eq!(run(target, seed..seed + 1, 12, 1).compiled, 1);
    }
}

/// `SEEDS=first..end` chooses the contracts, and `TARGET` one target.
#[test]
#[ignore = "a long campaign: see docs/architecture.md"]
fn campaign() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..1000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is first..end");
    let only = std::env::var("TARGET").ok().map(|name| name.parse::<Target>().unwrap());
    for &target in Target::ALL.iter().filter(|target| only.is_none_or(|only| only == **target)) {
        let Tally { contracts, compiled, calls, accepted, .. } =
            run(target, first.parse().unwrap()..end.parse().unwrap(), 12, 8);
        println!(
            "{target}: {compiled} of {contracts} contracts compiled; {calls} calls, {accepted} accepted"
        );
    }
}

#[test]
fn long_chains_that_feed_each_other_fit_both_stacks() {
    use crate::prelude::*;
    let state = Type::record("Two", [("a", Type::int(0, 99)), ("b", Type::int(0, 99))]);
    let definition =
        Definition::new("Long").state(state).method("run", <()>::ty(), |_, state, _, _| {
            let (mut a, mut b, mut holds) =
                (state.field::<Int>("a"), state.field::<Int>("b"), lit(true));
            for _ in 0..2_000 {
                a = min(abs(a * 2 - 50), 99);
                b = max(b - a, a);
                holds = holds & a.ne(7);
            }
            next(state.with("a", a).with("b", b)).check("never seven", holds)
        });
    for &target in Target::ALL {
        let artifacts = [Level::Plain, Level::Optimised]
            .map(|level| build_artifact_at(definition.clone(), target, level).unwrap());
        let mut tally = Tally::default();
        play(&mut Dice::new(1), [&artifacts[0], &artifacts[1]], &mut tally, "long chains");
        assert_eq!(tally.accepted, 12);
    }
}

#[test]
fn the_most_methods_and_endings_compile_and_play() {
    use crate::prelude::*;
    let args = Type::record("Pick", [("n", Type::int(0, 255))]);
    let pays = |sats: i64| outputs([p2pkh_output(sats, [0_u8; 20])]);
    let mut definition = Definition::new("Wide").method("m0", args.clone(), |_, _, args, _| {
        branches((0..255).map(|n| when(args.field::<Int>("n").eq(n), pays(n))), pays(999))
    });
    for index in 1..256 {
        definition = definition.method(format!("m{index}"), args.clone(), |_, _, _, _| pays(index));
    }
    let artifact = build_artifact_at(definition, Target::OpCatLayer, Level::Plain).unwrap();
    let mut tally = Tally::default();
    play(&mut Dice::new(2), [&artifact, &artifact], &mut tally, "many methods");
    assert!(tally.accepted > 6, "{tally:?}");
}

/// Shows that a change to the compiler changes no byte. The first run writes the file that
/// `FINGERPRINTS` names, and later ones compare with it.
#[test]
#[ignore = "compares two versions of the compiler: see docs/architecture.md"]
fn fingerprints() {
    let random =
        (0..800).chain(DENSE..DENSE + 200).map(|seed| generate::contract(&mut Dice::new(seed)));
    let mut lines = Vec::new();
    for (at, definition) in gallery().into_iter().chain(random).enumerate() {
        for (target, level) in
            Target::ALL.iter().flat_map(|it| [(*it, Level::Plain), (*it, Level::Optimised)])
        {
            let built = build_artifact_at(definition.clone(), target, level);
            let digest = built.map_or("no artifact".into(), |artifact| {
                let program = &artifact.parts.program;
                let scripts = program.scripts.iter().map(|script| {
                    let codes: Vec<_> = script.instructions.iter().map(|it| &it.code).collect();
                    (script.depth, format!("{codes:?}"), &script.holes)
                });
                let all = serde_json::to_vec(&(scripts.collect::<Vec<_>>(), &program.unlocks));
                hex::encode(crate::hash::sha256(&all.unwrap()))
            });
            lines.push(format!(
                "{} {at} on {target}, {level:?}: {digest}",
                definition.contract.name
            ));
        }
    }
    let path = std::env::var("FINGERPRINTS").expect("FINGERPRINTS names a file");
    let Ok(before) = std::fs::read_to_string(&path) else {
        return std::fs::write(path, lines.join("\n")).unwrap();
    };
    let changed: Vec<_> =
        lines.iter().zip(before.lines()).filter(|(now, then)| now != then).collect();
    assert!(changed.is_empty() && lines.len() == before.lines().count(), "{changed:#?}");
}

fn gallery() -> Vec<crate::dsl::Definition> {
    use crate::contracts::*;
    use crate::dsl::Contract;
    vec![
        tictactoe_compact::TicTacToe::definition(),
        tictactoe::TicTacToe::definition(),
        counter::Counter::definition(),
        auction::Auction::definition(),
        vault::Vault::definition(),
        htlc::Htlc::definition(),
        escrow::Escrow::definition(),
        oracle_bet::OracleBet::definition(),
        airdrop::Airdrop::definition(),
        wager::Wager::definition(),
        ultimate::Ultimate::definition(),
        ownership::shared::SharedGame::definition(),
        ownership::admin::AdminGame::definition(),
        ownership::admin::MintCap::definition(),
        ownership::admin::Mark::definition(),
        ownership::multisig::MultisigGame::definition(),
        ownership::multisig::Mark::definition(),
        ownership::trophy::Trophy::definition(),
    ]
}
