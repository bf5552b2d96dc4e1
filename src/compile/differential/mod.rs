//! Random contracts and calls: the evaluator, the plain build and the optimised build must agree.

mod company;
mod dice;
mod fingerprints;
mod generate;
mod idioms;
mod lines;
mod packed;
mod phrasings;
mod play;
#[cfg(feature = "prove")]
mod proofs;
mod rules;
mod shares;
mod spends;
mod tokens;
mod vectors;
mod wide;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use dice::{DENSE, Dice};
use play::play;

use super::Options;
use super::middle::Body;
use crate::build::build_with;
use crate::chain::CashRules;
use crate::dsl::Definition;
use crate::ir::{Op, RegionId, Type};
use crate::{Level, Target, build_artifact_at};

#[derive(Debug, Default)]
struct Tally {
    contracts: usize,
    compiled: usize,
    calls: usize,
    accepted: usize,
    /// One accepted call in this many is also altered in several ways. Calls grow in proportion.
    cheat_every: usize,
    /// The operators in the contracts that compiled.
    operators: BTreeSet<&'static str>,
}

#[derive(Clone, Copy)]
struct Effort {
    deployments: usize,
    /// How many times shorter the search is than in a user's build.
    search_divisor: usize,
    is_hasty: bool,
    cash_rules: CashRules,
}

/// Unoptimised test builds search slowly, so most contracts get a part of the budget.
const QUICK: Effort = Effort { deployments: 2, search_divisor: 13, ..SHIPPED };
const SHIPPED: Effort =
    Effort { deployments: 12, search_divisor: 1, is_hasty: false, cash_rules: CashRules::May2026 };

impl Tally {
    /// The operators that a source may have, and that no contract had.
    fn missing_operators(&self) -> Vec<&'static str> {
        let own = [
            Op::IsSigned,
            Op::Pin(RegionId::OUTERMOST),
            Op::Assume(Type::Bool, RegionId::OUTERMOST),
        ];
        let is_missing =
            |name: &&str| !self.operators.contains(name) && own.iter().all(|op| op.name() != *name);
        Op::NAMES.iter().copied().filter(is_missing).collect()
    }
}

/// Tries every seed, so that a long run shows all its faults.
fn run(target: Target, seeds: std::ops::Range<u64>, effort: Effort, cheat_every: usize) -> Tally {
    let mut tally = Tally { cheat_every, ..Tally::default() };
    let fails = |seed: &u64| {
        catch_unwind(AssertUnwindSafe(|| try_seed(target, *seed, effort, &mut tally))).is_err()
    };
    let failed: Vec<u64> = seeds.filter(fails).collect();
    assert!(failed.is_empty(), "on {target}, these seeds fail: {failed:?}");
    tally
}

/// The contract of a seed, and the dice as they lie after making it.
fn contract_of(seed: u64, target: Target) -> (Definition, Dice) {
    let mut dice = Dice::new(seed);
    if shares::SEEDS.contains(&seed) {
        return (shares::contract(&mut dice), dice);
    } else if lines::SEEDS.contains(&seed) {
        return (lines::contract(&mut dice), dice);
    }
    if vectors::SEEDS.contains(&seed) {
        return (vectors::contract(&mut dice), dice);
    } else if wide::SEEDS.contains(&seed) {
        return (wide::contract(&mut dice), dice);
    } else if packed::SEEDS.contains(&seed) {
        return (packed::contract(&mut dice, target), dice);
    }
    let mut definition = generate::contract(&mut dice);
    if spends::SEEDS.contains(&seed) {
        spends::add(&mut dice, &mut definition, target);
    } else if tokens::SEEDS.contains(&seed) && target.spec().tokens.is_ok() {
        tokens::add(&mut dice, &mut definition);
    }
    (definition, dice)
}

fn try_seed(target: Target, seed: u64, mut effort: Effort, tally: &mut Tally) {
    // Only a script with branches has anywhere earlier to run an opcode.
    effort.is_hasty = !target.spec().has_script_per_ending && seed.is_multiple_of(4);
    let (definition, mut dice) = contract_of(seed, target);
    if tokens::SEEDS_OF_2025.contains(&seed) {
        effort.cash_rules = CashRules::May2025;
    }
    try_contract(
        &mut dice,
        &definition,
        target,
        effort,
        tally,
        &format!("seed {seed} on {target}"),
    );
}

fn try_contract(
    dice: &mut Dice,
    definition: &Definition,
    target: Target,
    effort: Effort,
    tally: &mut Tally,
    name: &str,
) {
    let built = [Level::Plain, Level::Optimised].map(|level| {
        let shipped = Options::at(level);
        let search = shipped.search / effort.search_divisor;
        build_with(
            definition.clone(),
            target,
            Options { search, is_hasty: effort.is_hasty, cash_rules: effort.cash_rules, ..shipped },
        )
    });
    tally.contracts += 1;
    for error in built.iter().filter_map(|built| built.as_ref().err()) {
        assert!(!error.to_string().contains("internal error"), "{name}: {error}");
    }
    let [Ok(plain), Ok(optimised)] = built else { return };
    tally.compiled += 1;
    for method in &definition.contract.methods {
        let body = Body::of(method, Level::Plain);
        let uses = body.root.uses(body.graph());
        let used = body.graph().iter().filter(|(id, _)| uses[id.index()] > 0);
        tally.operators.extend(used.map(|(_, node)| node.op.name()));
    }
    for _ in 0..effort.deployments {
        play(dice, [&plain, &optimised], tally, name);
    }
}

#[test]
fn builds_agree_with_the_evaluator_on_opcat_layer() {
    let tally = run(Target::OpCatLayer, 0..60, QUICK, 1);
    assert!(tally.accepted * 5 > tally.calls && tally.accepted < tally.calls, "{tally:?}");
    assert_eq!(tally.missing_operators(), [""; 0]);
}

#[test]
fn builds_agree_with_the_evaluator_on_tapscript() {
    let tally = run(Target::Tapscript, 0..60, QUICK, 1);
    assert!(
        tally.accepted * 5 > tally.calls && tally.compiled * 5 >= tally.contracts * 4,
        "{tally:?}"
    );
    assert_eq!(tally.missing_operators(), [Op::CheckDataSig.name()]);
}

#[test]
fn builds_agree_with_the_evaluator_on_bitcoin_cash() {
    let tally = run(Target::BitcoinCash, 0..60, QUICK, 1);
    assert!(
        tally.accepted * 5 > tally.calls && tally.compiled * 10 >= tally.contracts * 9,
        "{tally:?}"
    );
    assert_eq!(tally.missing_operators(), [""; 0]);
}

#[test]
fn dense_contracts_agree_with_the_evaluator() {
    for &target in Target::all() {
        let tally = run(target, DENSE..DENSE + 20, QUICK, 2);
        assert!(tally.accepted * 10 > tally.calls && tally.compiled > 10, "{tally:?}");
    }
}

#[test]
fn builds_with_the_shipped_search_agree_with_the_evaluator() {
    for &target in Target::all() {
        let tally = run(target, 60..68, Effort { deployments: 2, ..SHIPPED }, 1);
        assert!(tally.compiled >= 5 && tally.accepted > 0, "{tally:?}");
    }
}

/// Contracts on which a long campaign found a fault. They are kept as IR, since a seed gives
/// another contract once the generator changes.
#[test]
fn the_stored_regressions_agree() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/regressions");
    let mut count = 0;
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let mut definition = Definition::new("Stored");
        definition.contract = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let mut tally = Tally { cheat_every: 1, ..Tally::default() };
        for &target in Target::all() {
            let hasty = [false, !target.spec().has_script_per_ending];
            for is_hasty in BTreeSet::from(hasty) {
                let (effort, name) =
                    (Effort { deployments: 12, is_hasty, ..QUICK }, path.display());
                let name = format!("{name} on {target}");
                try_contract(&mut Dice::new(0), &definition, target, effort, &mut tally, &name);
            }
        }
        assert!(tally.compiled > 0, "{}", path.display());
        count += 1;
    }
    assert!(count >= 5);
}

/// `SEED=n` adds that seed's contract to the stored regressions.
#[test]
#[ignore = "writes a fixture: see docs/architecture.md"]
fn store_regression() {
    let seed: u64 = std::env::var("SEED").expect("SEED is a number").parse().unwrap();
    let contract = generate::contract(&mut Dice::new(seed)).contract;
    let path = format!("{}/tests/fixtures/regressions/{seed}.json", env!("CARGO_MANIFEST_DIR"));
    std::fs::write(&path, serde_json::to_vec(&contract).unwrap()).unwrap();
    assert_eq!(contract, serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap());
}

/// `SEEDS=first..end` chooses the contracts, and `TARGET` one target.
#[test]
#[ignore = "a long campaign: see docs/architecture.md"]
fn campaign() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..1000".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is first..end");
    let only = std::env::var("TARGET").ok().map(|name| name.parse::<Target>().unwrap());
    for &target in Target::all().iter().filter(|target| only.is_none_or(|only| only == **target)) {
        let Tally { contracts, compiled, calls, accepted, .. } =
            run(target, first.parse().unwrap()..end.parse().unwrap(), SHIPPED, 8);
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
    // No spend on Bitcoin Cash has room for such a script.
    for target in [Target::OpCatLayer, Target::Tapscript] {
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
