//! Tries values at random before a proof is attempted. Most faults show on many inputs, and among
//! wide arithmetic the solver can take minutes to come upon one.
//!
//! It only ever finds a doubt. Nothing is proved by its finding none.

use std::time::Instant;

use dashu_int::{IBig, UBig};
use fastrand::Rng;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Condition;
use super::search::Doubt;
use super::terms::{self, Constant, Model, Op, Span, Term};

/// The most sets of values that are tried, and the most terms that are worked out for them all.
const MAX_STEPS: usize = 600;
const MAX_WORK: usize = 400_000;

/// With fewer terms than this, the solver is as quick.
const MIN_SIZE: usize = 200;

/// The most terms in a fact that the solver is given for a start.
const MAX_SHORT: usize = 20;

/// The most bytes of a string that are chosen. The others are zeros.
const CHOSEN_BYTES: usize = 80;

/// Values that keep every fact and break one of `conditions`, if a short walk comes upon them.
///
/// It starts where `solve` finds the short facts to hold. Each step changes an unknown of a broken
/// fact, or if there is none, a few of any. The step is kept unless it breaks more facts.
pub(super) fn doubt(
    conditions: &[Condition],
    deadline: Instant,
    solve: impl FnOnce(&[(Term, Span)]) -> Option<Model>,
) -> Option<Doubt> {
    let facts = terms::facts();
    let asked = Vec::from_iter(conditions.iter().map(|condition| condition.holds.rebuilt()));
    let (of_all, size) = unknowns(facts.iter().map(|(fact, _)| *fact).chain(asked.iter().copied()));
    let (of_conditions, _) = unknowns(asked.iter().copied());
    if !(MIN_SIZE..MAX_WORK).contains(&size) || asked.iter().all(|holds| holds.is_true()) {
        return None;
    }
    // The last step that was kept, with the facts that it breaks, and the step after it.
    let (mut kept, mut broken) = (FxHashMap::default(), Vec::from_iter(0..facts.len()));
    let (mut tried, mut dice) = (kept.clone(), Rng::with_seed(0));
    let is_short = |(fact, _): &&(Term, Span)| unknowns([*fact].into_iter()).1 <= MAX_SHORT;
    let start = solve(&Vec::from_iter(facts.iter().filter(is_short).cloned())).unwrap_or_default();
    for _ in (0..MAX_STEPS.min(MAX_WORK / size)).take_while(|_| Instant::now() < deadline) {
        let mut model = start.clone();
        tried.iter().for_each(|(unknown, it): (&Term, &Constant)| model.give(*unknown, it.clone()));
        let is_broken = |at: &usize| !facts[*at].1.contains(&model.int(facts[*at].0));
        let now = Vec::from_iter((0..facts.len()).filter(is_broken).take(broken.len() + 1));
        if now.is_empty() && asked.iter().any(|holds| !model.holds(*holds)) {
            return Doubt::sure(conditions, &model);
        } else if now.len() <= broken.len() {
            (kept, broken) = (tried, now);
        }
        let (choices, count) = match dice.choice(&broken) {
            Some(at) => (&unknowns([facts[*at].0].into_iter()).0, 1),
            None => (if dice.bool() { &of_conditions } else { &of_all }, dice.usize(1..=4)),
        };
        tried = kept.clone();
        for _ in 0..count {
            let unknown = *dice.choice(choices)?;
            let other = dice.choice(choices).map(|other| model.value(*other));
            tried.insert(unknown, value_for(unknown, other, &mut dice));
        }
    }
    None
}

/// The unknowns in `terms`, the oracles' answers among them, and how many terms they are made of.
fn unknowns(terms: impl Iterator<Item = Term>) -> (Vec<Term>, usize) {
    let (mut pending, mut seen, mut found) = (Vec::from_iter(terms), FxHashSet::default(), vec![]);
    while let Some(term) = pending.pop() {
        if seen.insert(term) {
            let node = term.node();
            let is_unknown = matches!(node.op, Op::Var(_) | Op::Run(_) | Op::Holds(_));
            found.extend(is_unknown.then_some(term));
            pending.extend(&node.of);
        }
    }
    (found, seen.len())
}

/// Mostly a small value, a bound, or the value of an `other` unknown, since those meet checks.
fn value_for(unknown: Term, other: Option<Constant>, dice: &mut Rng) -> Constant {
    if unknown.is_string() {
        let mut bytes = Vec::from_iter(std::iter::repeat_with(|| dice.u8(..)).take(CHOSEN_BYTES));
        // As a key begins.
        bytes[0] = if dice.bool() { 2 } else { bytes[0] };
        let same = other.filter(|it| matches!(it, Constant::Bytes(_)) && dice.u8(..4) == 0);
        return same.unwrap_or(Constant::Bytes(bytes));
    }
    let Span { min, max } = unknown.range();
    let (bits, sign) = (dice.u32(..64), if dice.bool() { IBig::ONE } else { IBig::NEG_ONE });
    let number = match (dice.u8(..10), other) {
        (0, _) if let Some(bound) = if dice.bool() { &min } else { &max } => bound.clone(),
        (1, _) => sign * UBig::from(dice.u64(..) >> bits),
        (2, _) => sign * (UBig::from(1_u64 << bits) + dice.u8(..3)),
        (3 | 4, Some(Constant::Int(same))) => same,
        (5, _) => dice.i8(-1..17).into(),
        _ => dice.u8(..3).into(),
    };
    Constant::Int(match (min, max) {
        (Some(min), Some(max)) if number < min || number > max => {
            let room = &max - &min + 1;
            (number % &room + &room) % room + min
        }
        (Some(min), None) if number < min => min,
        _ => number,
    })
}

#[cfg(test)]
mod tests {
    use super::super::terms::{all, any, assume, number_in, reset, settle};
    use super::*;
    use crate::prelude::Contract;

    #[test]
    fn a_doubt_keeps_the_facts_and_a_truth_raises_none() {
        reset();
        let cells = Vec::from_iter((0..90).map(|_| number_in(Span::signed(8))));
        let mark = number_in(Span::new(1, 2));
        let rows = Vec::from_iter(cells.chunks(2).map(|row| all(row.iter().map(|it| it.is(mark)))));
        assume(any(rows.iter().copied()));
        settle();
        let place = crate::contracts::counter::Counter::definition().contract.place;
        let by = |deadline, holds| {
            doubt(&[Condition::new("it holds", &place, holds)], deadline, |_| None)
        };
        let asked = |holds| by(Instant::now() + std::time::Duration::from_secs(3_600), holds);

        let mut model = asked(any(rows[..9].iter().copied())).unwrap().model;
        assert!(rows.iter().position(|row| model.holds(*row)).unwrap() >= 9);
        assert!(by(Instant::now(), any(rows[..9].iter().copied())).is_none());
        assert!(asked(any(cells.iter().map(|cell| cell.is(mark)))).is_none());
    }
}
