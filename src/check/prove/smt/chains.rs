//! A first try with chains of additions multiplied out, and products taken for unknowns.

use std::time::{Duration, Instant};

use super::print::{Digests, Query};
use super::process::Reply;
use super::theories::Theory;
use super::{Effort, FIRST_TURN, Solver, linked};
use crate::check::prove::Unproved;
use crate::check::prove::terms::{self, Constant, Model, Op, Span, Term, all};

/// How long each theory gets, by turns. A glance takes only the first.
const TURNS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(12)];

/// How long the chains as they stand get, to refute a model that leaves their products open.
pub(super) const SECOND_OPINION: Duration = FIRST_TURN.saturating_mul(2);

pub(super) enum Finding {
    Follows,
    Doubted(Model),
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
    let theories = [Theory::Integers, Theory::BitVectors];
    for (parts, theories) in [(on_sums, theories), (on_bits, [theories[1], theories[0]])] {
        let goal = all(parts);
        if goal.is_true() {
            continue;
        }
        let near = if goal.is_false() { facts.to_vec() } else { linked(goal, facts, false) };
        if !has_gates && !terms::has_chains(&near, goal) {
            return Ok(Finding::Nothing);
        }
        let theories = &theories[..if effort == Effort::Glance { 1 } else { theories.len() }];
        match by_turns(solver, goal, &near, theories, (effort, deadline))? {
            Finding::Follows => {}
            other => return Ok(other),
        }
    }
    Ok(Finding::Follows)
}

pub(super) fn parts_of(goal: Term) -> Vec<Term> {
    if goal.node().op == Op::All { goal.node().of.clone() } else { vec![goal] }
}

pub(super) fn by_turns(
    solver: &Solver,
    asked: Term,
    facts: &[(Term, Span)],
    theories: &[Theory],
    (effort, deadline): (Effort, Instant),
) -> Result<Finding, Unproved> {
    let (facts, goal) = terms::multiplied_out(facts, asked).unwrap_or((facts.to_vec(), asked));
    // A model speaks of the parts as they are multiplied out, and is wanted of those that were asked.
    let doubted = |mut model: Model| {
        for (own, part) in parts_of(asked).into_iter().zip(parts_of(goal)) {
            let claim = model.claims(part).filter(|_| own.is_formula());
            claim.into_iter().for_each(|it| model.give(own, Constant::Int(it.into())));
        }
        Finding::Doubted(model)
    };
    let (facts, theories) = (&facts, theories.iter().copied());
    for turn in &TURNS[..if effort == Effort::Glance { 1 } else { TURNS.len() }] {
        for theory in theories.clone().filter(|_| Instant::now() < deadline) {
            let left = || deadline.saturating_duration_since(Instant::now()).min(*turn);
            let mut query = Query::new(theory, facts, goal, Digests::Free);
            let mut reply = solver.ask(&query.text, left())?;
            if matches!(reply, Reply::Model(_)) && effort == Effort::Full {
                // More is known of products and of digests, but it is seldom needed, and slow.
                let laws = terms::product_laws(facts.iter().map(|it| it.0).chain([goal]));
                if !laws.is_empty() || query.has_hashes {
                    let more =
                        Query::new(theory, &[&facts[..], &laws].concat(), goal, Digests::Tied);
                    if let answer @ (Reply::NoModel | Reply::Model(_)) =
                        solver.ask(&more.text, left())?
                    {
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
    }
    Ok(Finding::Nothing)
}
