//! A question with its chains multiplied out, which leaves only linear arithmetic.

use rustc_hash::FxHashSet;

use super::expansion::{Division, Expansion, leaves};
use super::holds_sums;
use crate::check::prove::terms::{Node, Op, Span, Term, all, raw};

/// A sum of at least this many choices and products is taken to be part of a long multiplication.
const LONG: usize = 4;
/// The most quotients that are compared with each other.
const MAX_DIVISIONS: usize = 12;

/// Facts that follow from `facts`, and a goal that equals `goal` where they hold. Nothing, if there
/// is no chain and no product in them.
pub(in crate::check::prove) fn multiplied_out(
    facts: &[(Term, Span)],
    goal: Term,
) -> Option<(Vec<(Term, Span)>, Term)> {
    if !holds_sums() {
        return None;
    }
    let steps = steps(facts.iter().map(|(term, _)| *term).chain([goal]))?;
    let mut expansion = Expansion::default();
    for (term, _) in facts.iter().filter(|(term, _)| !term.is_formula()) {
        term.range().as_point().into_iter().for_each(|value| expansion.solve(*term, value));
    }
    expansion.opened.clear();

    // What bounds a step in the middle of a chain says nothing of its end, and is slow to read.
    let is_choice = |(leaf, _): &&(Term, _)| matches!(leaf.node().op, Op::Ite | Op::Mul);
    let is_midway = |term: &Term| {
        steps.contains(term)
            && term.range().as_point().is_none()
            && leaves(*term).1.iter().filter(is_choice).count() >= LONG
    };
    let mut pending = Vec::from_iter(facts.iter().filter(|(it, _)| !is_midway(it)).cloned());
    let goal = expansion.rewritten(goal);
    let (mut found, mut seen, mut divided) = (Vec::new(), FxHashSet::default(), 0);
    loop {
        for (term, span) in std::mem::take(&mut pending) {
            found.extend(as_fact(expansion.rewritten(term), span));
        }
        let opened = expansion.opened.drain(..).filter(|term| seen.insert(*term));
        pending.extend(opened.map(|term| (term, term.range())));
        let divisions = &expansion.divisions[..expansion.divisions.len().min(MAX_DIVISIONS)];
        for at in std::mem::replace(&mut divided, divisions.len())..divisions.len() {
            let laws = laws(&divisions[at], &divisions[..at]);
            pending.extend(laws.into_iter().map(|law| (law, Span::point(1))));
        }
        if pending.is_empty() {
            return Some((found, goal));
        }
    }
}

/// The core of each held sum within `roots`. Nothing, if they have no such sum and no product.
fn steps(roots: impl Iterator<Item = Term>) -> Option<FxHashSet<Term>> {
    let (mut pending, mut seen) = (Vec::from_iter(roots), FxHashSet::default());
    let mut steps: Option<FxHashSet<Term>> = None;
    while let Some(term) = pending.pop() {
        let Node { op, of } = &*term.node();
        if let Op::Held | Op::Mul | Op::Quot | Op::Rem = op {
            steps.get_or_insert_default().extend((*op == Op::Held).then(|| of[0].core().0));
        }
        pending.extend(of.iter().filter(|operand| seen.insert(**operand)));
    }
    steps
}

/// A fact on a truth says which it is.
fn as_fact(term: Term, span: Span) -> Option<(Term, Span)> {
    if !term.is_formula() {
        return Some((term, span));
    }
    let span = span.meet(&Span::new(0, 1));
    span.as_point().is_some().then_some((term, span))
}

/// What defines a quotient, and that it is a function of its operands.
fn laws(division: &Division, earlier: &[Division]) -> Vec<Term> {
    let results = |it: &Division| [Op::Quot, Op::Rem].map(|op| raw(op, &it.operands));
    let ([a, b], [quotient, remainder]) = (division.operands, results(division));
    let mut laws = vec![
        b.is(0).choose(quotient.is(0) & remainder.is(0), remainder.abs().lt(b.abs())),
        a.ge(0).choose(remainder.within(0, a), remainder.within(a, 0)),
        quotient.abs().le(a.abs()),
    ];
    for other in earlier {
        let equal =
            |own: [Term; 2], others: [Term; 2]| all([0, 1].map(|at| own[at].is(others[at])));
        laws.push(equal([a, b], other.operands).implies(equal(results(division), results(other))));
    }
    laws
}
