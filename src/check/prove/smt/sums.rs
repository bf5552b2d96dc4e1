//! Takes from a goal the parts that are plain arithmetic, and proves those from the facts that are.
//!
//! Numbers of four bytes make many such parts. They are easy in integers, while the strings of
//! unknown length that their facts are linked to are hard there.

use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::chains::{Finding, ON_SUMS, by_turns, parts_of};
use super::print::{Digests, Query};
use super::theories::Theory;
use super::{Effort, Solver, near, race};
use crate::check::prove::Unproved;
use crate::check::prove::terms::{self, Op, Span, Term, all};

/// How many queries may fail, and into how many groups the parts of a slow one are divided.
const MAX_SETBACKS: usize = 4;
const MAX_GROUPS: usize = 12;

/// What is left of `goal` to prove.
pub(super) fn without_plain(
    solver: &Solver,
    goal: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> Result<Term, Unproved> {
    if !terms::holds_sums() || goal.is_false() {
        return Ok(goal);
    }
    let mut marks = FxHashMap::default();
    let (plain, mut left): (Vec<Term>, Vec<Term>) =
        parts_of(goal).into_iter().partition(|part| is_plain(*part, &mut marks));
    left.retain(|part| !follows_of_any_digest(solver, *part, facts, deadline));
    let facts = Vec::from_iter(facts.iter().filter(|(it, _)| is_plain(*it, &mut marks)).cloned());
    let (mut groups, mut setbacks) = (vec![plain], 0);
    while let Some(mut group) = groups.pop() {
        let goal = all(group.iter().copied());
        if goal.is_true() || setbacks > MAX_SETBACKS {
            left.extend(group);
            continue;
        }
        let soon = (Effort::Glance, deadline);
        match by_turns(solver, goal, &near(goal, &facts), &ON_SUMS[0][..2], soon)? {
            Finding::Follows => continue,
            Finding::Doubted(model) if group.iter().any(|it| model.claims(*it) == Some(false)) => {
                left.extend(group.extract_if(.., |part| model.claims(*part) == Some(false)));
                groups.push(group);
            }
            // The solver is often much slower with several parts than with each in turn.
            Finding::Nothing if group.len() > 1 => {
                groups.extend(group.chunks(group.len().div_ceil(MAX_GROUPS)).rev().map(Vec::from));
            }
            _ => left.extend(group),
        }
        setbacks += 1;
    }
    Ok(all(left))
}

/// The unknowns, the digests and the oracles' answers in `term`, but not those within a digest.
fn unknowns(term: Term) -> FxHashSet<Term> {
    let (mut pending, mut seen) = (vec![term], FxHashSet::default());
    while let Some(term) = pending.pop() {
        let node = term.node();
        if seen.insert(term) && !matches!(node.op, Op::Hash(_)) {
            pending.extend(&node.of);
        }
    }
    seen.retain(|it| matches!(it.node().op, Op::Var(_) | Op::Run(_) | Op::Hash(_) | Op::Holds(_)));
    seen
}

/// Whether `part` speaks only of one digest and one number, and holds whatever was hashed. So it is
/// with a script that adds one to the end of a digest.
fn follows_of_any_digest(
    solver: &Solver,
    part: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> bool {
    let own = unknowns(part);
    let has = |is_kind: fn(&Op) -> bool| own.iter().any(|it| is_kind(&it.node().op));
    if own.len() != 2 || !has(|op| matches!(op, Op::Hash(_))) || !has(|op| matches!(op, Op::Var(_)))
    {
        return false;
    }
    let facts =
        Vec::from_iter(facts.iter().filter(|(it, _)| unknowns(*it).is_subset(&own)).cloned());
    let queries = [Theory::BitVectors, Theory::Integers]
        .map(|it| Query::new(it, &facts, part, Digests::Free));
    matches!(race(solver, queries.into(), Effort::Glance, deadline), Ok(None))
}

/// Whether it has no digest, no oracle, no gate or shift, and no string of unknown length but one
/// that is read whole.
fn is_plain(term: Term, marks: &mut FxHashMap<Term, bool>) -> bool {
    if let Some(known) = marks.get(&term) {
        return *known;
    }
    let node = term.node();
    let is_sized = |it: &Term| it.len().as_int().is_some();
    let own = match node.op {
        Op::Hash(_) | Op::Holds(_) | Op::Gate(_) | Op::Shift(..) | Op::Low => false,
        Op::Same => node.of.iter().all(is_sized),
        Op::Slice => node.of[1].as_int().is_some() && is_sized(&node.of[0]) && is_sized(&term),
        Op::Cat => node.of.iter().all(is_sized),
        _ => true,
    };
    let is_plain = own && node.of.iter().all(|operand| is_plain(*operand, marks));
    *marks.entry(term).or_insert(is_plain)
}
