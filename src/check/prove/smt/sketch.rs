//! A first try with a spend that has tapes, whose entries link every fact to every other.

use std::time::Instant;

use super::print::Query;
use super::theories::Theory;
use super::{Effort, Solver, near, race};
use crate::check::prove::terms::{self, Span, Term};

/// Whether `goal` follows if each equation of long strings is taken for an unknown truth.
pub(super) fn follows(
    solver: &Solver,
    goal: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> bool {
    let Some(mut truths) = terms::long_equations(facts.iter().map(|it| it.0).chain([goal])) else {
        return false;
    };
    let facts = facts.iter().map(|(term, span)| (term.replaced(&mut truths), span.clone()));
    let (facts, goal) = (Vec::from_iter(facts), goal.replaced(&mut truths));
    let query = Query::new(Theory::Integers, &near(goal, &facts), goal, false);
    matches!(race(solver, vec![query], Effort::Glance, deadline), Ok(None))
}
