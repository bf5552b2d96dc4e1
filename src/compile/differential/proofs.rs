//! Random contracts, proved for every input.

use std::time::Duration;

use super::dice::Dice;
use super::{QUICK, contract_of, spends};
use crate::build::build_with;
use crate::check::{Prover, Verdict};
use crate::compile::Options;
use crate::ir::eval::{Call, evaluate};
use crate::ir::{Contract, Type};
use crate::{Artifact, Level, Target};

/// The artifact of a seed, if its contract compiles. One in five is built plainly.
fn built(seed: u64, target: Target) -> Option<(Artifact, Dice)> {
    let (definition, dice) = contract_of(seed, target);
    let shipped = Options::at(if seed.is_multiple_of(5) { Level::Plain } else { Level::Optimised });
    let options = Options { search: shipped.search / QUICK.search_divisor, ..shipped };
    Some((build_with(definition, target, options).ok()?, dice))
}

/// The verdict on each contract that compiles. None may be refuted.
fn verdicts(target: Target, seeds: impl Iterator<Item = u64>, timeout: u64) -> Vec<(u64, Verdict)> {
    let prover = Prover::new().timeout(Duration::from_secs(timeout));
    let verdict = |seed: u64| {
        let (artifact, mut dice) = built(seed, target)?;
        let start = std::time::Instant::now();
        let proof = prover.prove(&artifact).unwrap();
        println!("seed {seed}: {:?} in {:.1?}", proof.verdict(), start.elapsed());
        if proof.verdict() != Verdict::Proved {
            println!("{proof}");
        }
        assert_ne!(proof.verdict(), Verdict::Refuted, "seed {seed}: {proof}");
        if seed < spends::SEEDS.start {
            no_call_is_dead(&mut dice, &artifact.parts.contract, &proof.to_string());
        }
        Some((seed, proof.verdict()))
    };
    seeds.filter_map(verdict).collect()
}

/// A prover that assumed too much would find every ending dead, and prove anything of it.
fn no_call_is_dead(dice: &mut Dice, contract: &Contract, report: &str) {
    for method in contract.methods.iter().cycle().take(200) {
        let types = [&contract.props, &contract.state, &method.args, &Type::amount()];
        let [props, state, args, value] = &types.map(|ty| dice.value(ty, false));
        let value = value.number().and_then(|value| value.try_into().ok()).unwrap();
        let (around, is_data_signed) = (&|_| None, |_: [&[u8]; 3]| false);
        let run = evaluate(
            method,
            &Call { props, state, args, value, timing: None, around, is_data_signed },
        );
        let ending = if method.body.ending_count() > 1 {
            format!("ending {} of ", run.ending)
        } else {
            String::new()
        };
        let is_dead = report.contains(&format!(" {ending}`{}`, which is dead", method.name));
        // Two waits may rule each other out.
        assert!(!is_dead || run.fault.is_some() || run.waits.len() > 1, "{report}");
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_random_contracts_are_proved() {
    for &target in Target::all() {
        let verdicts = verdicts(target, [0, 3, 7, 11, 12, 13, 18].into_iter(), 120);
        assert!(verdicts.len() >= 4, "{target}");
        assert!(verdicts.iter().all(|(_, it)| *it == Verdict::Proved), "{target}: {verdicts:?}");
    }
}

/// Its script reads an output's long bytecode at a computed place, beside work on bits.
#[test]
#[ignore = "needs z3"]
fn with_z3_two_long_strings_that_equal_a_third_are_seen_to_be_equal() {
    assert_eq!(verdicts(Target::BitcoinCash, [192].into_iter(), 120), [(192, Verdict::Proved)]);
}

/// `SEEDS=first..end TARGET=name`, with a minute for each contract.
#[test]
#[ignore = "needs z3, and takes long: see docs/proving.md"]
fn prove_many() {
    let seeds = std::env::var("SEEDS").unwrap_or("0..300".into());
    let (first, end) = seeds.split_once("..").unwrap();
    let target = std::env::var("TARGET").map_or(Target::BitcoinCash, |it| it.parse().unwrap());
    let verdicts = verdicts(target, first.parse().unwrap()..end.parse().unwrap(), 60);
    let left =
        Vec::from_iter(verdicts.iter().filter(|(_, it)| *it != Verdict::Proved).map(|it| it.0));
    println!("{} of {} proved, and not {left:?}", verdicts.len() - left.len(), verdicts.len());
}
