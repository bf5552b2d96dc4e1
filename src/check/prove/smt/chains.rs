//! A first try with chains of additions multiplied out, and products taken for unknowns.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::print::{Digests, Query};
use super::process::Reply;
use super::process::Tactic::{self, Direct, Older, Usual};
use super::theories::Theory::{self, BitVectors, Integers};
use super::{Effort, FIRST_TURN, Solver, counterexample, linked};
use crate::check::prove::terms::{self, Constant, Known, Model, Op, Span, Term, all};
use crate::check::prove::{Unproved, Why};

/// A way to ask, and how many seconds it gets.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    theory: Theory,
    tactic: Tactic,
    seconds: u64,
}

const fn turn(theory: Theory, tactic: Tactic, seconds: u64) -> Turn {
    Turn { theory, tactic, seconds }
}

/// The turns of a glance, and those that follow it and the cases: for sums, and for gates.
pub(super) const ON_SUMS: [&[Turn]; 2] = [
    &[turn(Integers, Direct, 1), turn(Integers, Usual, 2), turn(Integers, Older, 1)],
    &[
        turn(BitVectors, Usual, 3),
        turn(Integers, Direct, 6),
        turn(Integers, Usual, 8),
        turn(Integers, Older, 8),
    ],
];
const ON_GATES: [&[Turn]; 2] = [
    &[turn(BitVectors, Usual, 4)],
    &[turn(Integers, Direct, 2), turn(Integers, Usual, 2), turn(BitVectors, Usual, 16)],
];

/// The most values of a length or a count that is taken case by case.
const MAX_CASES: usize = 16;

/// How long the chains as they stand get, to refute a model that leaves their products open.
pub(super) const SECOND_OPINION: Duration = FIRST_TURN.saturating_mul(2);

pub(super) enum Finding {
    Follows,
    Doubted(Box<Model>),
    /// There is no chain, or no answer.
    Nothing,
}

pub(super) fn ask(
    solver: &Solver,
    goal: Term,
    facts: &[(Term, Span)],
    (effort, deadline): (Effort, Instant),
) -> Result<Finding, Unproved> {
    if !terms::holds_sums() {
        return Ok(Finding::Nothing);
    }
    // Integers suit sums and bit-vectors suit gates, and neither suits both at once.
    let is_on_bits = |part: &Term| {
        part.find(|_, node| matches!(node.op, Op::Gate(_) | Op::Shift(_, 1)).then_some(()))
            .is_some()
    };
    let (on_bits, on_sums): (Vec<Term>, Vec<Term>) =
        parts_of(goal).into_iter().partition(is_on_bits);
    let has_gates = !on_bits.is_empty();
    for (parts, [first, later]) in [(on_sums, ON_SUMS), (on_bits, ON_GATES)] {
        let goal = all(parts);
        if goal.is_true() {
            continue;
        }
        let near = if goal.is_false() { facts.to_vec() } else { linked(goal, facts, false) };
        if !has_gates && !terms::has_chains(&near, goal) {
            return Ok(Finding::Nothing);
        }
        let ask = |turns| by_turns(solver, goal, &near, turns, (effort, deadline));
        match (ask(first)?, effort) {
            (Finding::Follows, _) => {}
            // The chains as they stand would be no quicker.
            (Finding::Nothing, Effort::AnyModel | Effort::Glance) => {
                return Err(Why::Undecided.into());
            }
            (Finding::Nothing, _) if by_cases(solver, goal, &near, deadline) => {}
            (Finding::Nothing, _) => match ask(later)? {
                Finding::Follows => {}
                other => return Ok(other),
            },
            // Whatever rests on what a digest is of, is for others to find.
            (_, Effort::Full) if Digests::at_first(goal) != Digests::Free => {
                return Ok(Finding::Nothing);
            }
            (doubted, _) => return Ok(doubted),
        }
    }
    Ok(Finding::Follows)
}

/// Whether `goal` follows for each value of a narrow number that says where a string is cut. Such
/// a cut is hard in integers, as the wide sums beside it are in bit-vectors.
fn by_cases(solver: &Solver, goal: Term, facts: &[(Term, Span)], deadline: Instant) -> bool {
    let with_values = |number: Term| {
        let core = number.core().0;
        let Span { min: Some(min), max: Some(max) } = core.range() else { return None };
        let steps = usize::try_from(max - &min).ok().filter(|it| (1..MAX_CASES).contains(it))?;
        Some((core, min, steps))
    };
    let mut found = Vec::new();
    let (mut pending, mut seen) =
        (Vec::from_iter(facts.iter().map(|it| it.0).chain([goal])), FxHashSet::default());
    while let Some(term) = pending.pop() {
        let node = term.node();
        if let Op::Slice | Op::Shift(..) = node.op {
            found.extend(node.of[1..].iter().copied().filter_map(with_values));
        }
        let is_open = !matches!(node.op, Op::Hash(_));
        pending.extend(node.of.iter().filter(|operand| is_open && seen.insert(**operand)));
    }
    let Some((core, min, steps)) = found.into_iter().max_by_key(|it| it.2) else { return false };
    let known = Known::now();
    (0..=steps).all(|step| {
        terms::assume(core.is(&min + step));
        terms::settle();
        let found = counterexample(solver, goal.rebuilt(), Effort::Full, deadline);
        known.restore();
        matches!(found, Ok(None))
    })
}

pub(super) fn parts_of(goal: Term) -> Vec<Term> {
    if goal.node().op == Op::All { goal.node().of.clone() } else { vec![goal] }
}

pub(super) fn by_turns(
    solver: &Solver,
    asked: Term,
    facts: &[(Term, Span)],
    turns: &[Turn],
    (effort, deadline): (Effort, Instant),
) -> Result<Finding, Unproved> {
    if Instant::now() >= deadline {
        return Ok(Finding::Nothing);
    }
    let (facts, goal) = terms::multiplied_out(facts, asked).unwrap_or((facts.to_vec(), asked));
    // A model speaks of the parts as they are multiplied out, and is wanted of those that were asked.
    let doubted = |mut model: Model| {
        for (own, part) in parts_of(asked).into_iter().zip(parts_of(goal)) {
            let claim = model.claims(part).filter(|_| own.is_formula());
            claim.into_iter().for_each(|it| model.give(own, Constant::Int(it.into())));
        }
        Finding::Doubted(model.into())
    };
    for &Turn { theory, tactic, seconds } in turns.iter().filter(|_| Instant::now() < deadline) {
        let ask = |query: &Query| {
            let left = deadline.saturating_duration_since(Instant::now());
            solver.ask(&solver.phrased(&query.text, tactic), left.min(Duration::from_secs(seconds)))
        };
        let mut query = Query::new(theory, &facts, goal, Digests::Free);
        let mut reply = ask(&query)?;
        if matches!(reply, Reply::Model(_)) && effort == Effort::Full {
            // More is known of products, but it is seldom needed, and slow.
            let laws = terms::product_laws(facts.iter().map(|it| it.0).chain([goal]));
            if !laws.is_empty() {
                let more = Query::new(theory, &[&facts[..], &laws].concat(), goal, Digests::Free);
                if let answer @ (Reply::NoModel | Reply::Model(_)) = ask(&more)? {
                    (query, reply) = (more, answer);
                }
            }
        }
        match reply {
            Reply::NoModel => return Ok(Finding::Follows),
            Reply::Model(values) => return Ok(doubted(query.model(&values))),
            Reply::Unknown | Reply::Late => {}
        }
    }
    Ok(Finding::Nothing)
}
