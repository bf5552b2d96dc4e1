//! Asks the solver whether the facts imply a goal.
//!
//! A query may leave out facts, and may replace a term with an unknown in that term's range. Both
//! only add models. So "no model" is always a proof, and a model is only a suspicion.

mod expand;
mod print;
mod process;
mod theories;

use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub(super) use process::Solver;

use super::terms::{self, Model, Op, Span, Term};
use super::{Unproved, Why};
use print::Query;
use process::Reply;
use theories::Theory;

/// Each theory first gets this long, and then four times as long as before.
const FIRST_TURN: Duration = Duration::from_secs(2);

/// How hard to try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// One turn, with only the facts that share unknowns with the goal.
    Glance,
    Full,
}

/// What a query holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    Near,
    Whole,
    /// Also that equal strings have equal digests.
    WithHashes,
}

/// Gives a model of the facts in which `goal` is false, unless there is none.
pub(super) fn counterexample(
    solver: &Solver,
    goal: Term,
    effort: Effort,
    deadline: Instant,
) -> Result<Option<Model>, Unproved> {
    if goal.is_true() || terms::is_absurd() {
        return Ok(None);
    }
    terms::check_size()?;
    let facts = terms::facts();
    let near = near(goal, &facts);
    let mut found = None;
    for scope in [Scope::Near, Scope::Whole, Scope::WithHashes] {
        let is_same = near.len() == facts.len() || goal.is_false();
        let facts = match scope {
            Scope::Near if is_same => continue,
            Scope::Near => &near,
            _ => &facts,
        };
        let mut queries = [Theory::Integers, Theory::BitVectors]
            .map(|theory| Query::new(theory, facts, goal, scope == Scope::WithHashes));
        // Bits that have to be spelled out make the query in integers much the longer.
        if queries[0].suits_bits || queries[0].text.len() > 2 * queries[1].text.len() {
            queries.reverse();
        }
        let is_last = effort == Effort::Glance || scope == Scope::Whole && !queries[0].has_hashes;
        match race(solver, queries.into(), effort, deadline)? {
            None => return Ok(None),
            model => found = model,
        }
        if is_last {
            break;
        }
    }
    Ok(found)
}

/// Gives each query a turn, until one has no model, or one that leaves nothing out has.
fn race(
    solver: &Solver,
    mut queries: Vec<Query>,
    effort: Effort,
    deadline: Instant,
) -> Result<Option<Model>, Unproved> {
    let (mut turn, mut found) = (FIRST_TURN, None);
    loop {
        let mut undecided = Vec::new();
        for query in queries {
            let left = deadline.saturating_duration_since(Instant::now());
            match solver.ask(&query.text, left.min(turn))? {
                Reply::NoModel => return Ok(None),
                Reply::Model(values) if query.is_exact => return Ok(Some(query.model(&values))),
                Reply::Model(values) => found = found.or(Some(query.model(&values))),
                Reply::Unknown => {}
                Reply::Late => undecided.push(query),
            }
        }
        let is_over = effort == Effort::Glance || Instant::now() >= deadline;
        if undecided.is_empty() && found.is_some() {
            return Ok(found);
        } else if undecided.is_empty() || is_over {
            return Err(Why::Undecided.into());
        }
        (queries, turn) = (undecided, 4 * turn);
    }
}

/// The facts that are linked to `goal` by shared terms. A digest is not linked to its input.
fn near(goal: Term, facts: &[(Term, Span)]) -> Vec<(Term, Span)> {
    let mut links: FxHashMap<Term, Vec<Term>> = FxHashMap::default();
    let mut pending = Vec::from_iter(facts.iter().map(|(term, _)| *term).chain([goal]));
    let (mut seen, mut oracles) = (rustc_hash::FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        let node = term.node();
        if !seen.insert(term) || matches!(node.op, Op::Hash(_)) {
            continue;
        }
        let mut others = node.of.clone();
        if let Op::Holds(_) = node.op {
            others.extend(oracles.pop());
            oracles.push(term);
        }
        others.retain(|other| !matches!(other.node().op, Op::Int(_) | Op::Bytes(_)));
        for other in others {
            links.entry(term).or_default().push(other);
            links.entry(other).or_default().push(term);
            pending.push(other);
        }
    }
    let mut pending = vec![goal];
    while let Some(term) = pending.pop() {
        seen.remove(&term);
        pending.extend(links.remove(&term).unwrap_or_default());
    }
    facts.iter().filter(|(term, _)| !seen.contains(term)).cloned().collect()
}

/// For each theory: true if it proves `goal`, and false if it has a model that leaves nothing out.
#[cfg(test)]
pub(super) fn in_each_theory(solver: &Solver, goal: Term, limit: Duration) -> [Option<bool>; 2] {
    [Theory::Integers, Theory::BitVectors].map(|theory| {
        let query = Query::new(theory, &terms::facts(), goal, true);
        match solver.ask(&query.text, limit).ok().expect("the solver reads the query") {
            Reply::NoModel => Some(true),
            Reply::Model(_) if query.is_exact && !query.has_hashes => Some(false),
            _ => None,
        }
    })
}
