//! A first try with a spend that is read at computed positions, which link every fact to every other.

use std::time::Instant;

use super::print::{Digests, Query};
use super::theories::Theory;
use super::{Effort, Solver, near, race};
use crate::check::prove::Unproved;
use crate::check::prove::terms::{self, Constant, Model, Op, Span, Term};

/// As [`counterexample`](super::counterexample), but all that is said of long strings is unknown.
/// Nothing, if the facts are of another kind of spend.
pub(super) fn counterexample(
    solver: &Solver,
    goal: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> Option<Result<Option<Model>, Unproved>> {
    let mut unknowns = terms::unknowns_for_strings(facts.iter().map(|it| it.0).chain([goal]))?;
    let facts = facts.iter().map(|(term, span)| (term.replaced(&mut unknowns), span.clone()));
    let (facts, sketched) = (Vec::from_iter(facts), goal.replaced(&mut unknowns));
    let facts = if goal.is_false() { facts } else { near(sketched, &facts) };
    let query = Query::new(Theory::Integers, &facts, sketched, Digests::Free);
    let mut found = race(solver, vec![query], Effort::Glance, deadline);
    if let (Ok(Some(model)), Op::All) = (&mut found, &goal.node().op) {
        for part in &goal.node().of {
            if let Some(holds) = model.claims(part.replaced(&mut unknowns)) {
                model.give(*part, Constant::Int(holds.into()));
            }
        }
    }
    Some(found)
}
