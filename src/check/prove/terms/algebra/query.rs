//! A question with its chains multiplied out, which leaves only linear arithmetic.

use rustc_hash::{FxHashMap, FxHashSet};

use super::expansion::{Division, Expansion, leaves};
use super::{carries, holds_sums};
use crate::check::prove::terms::{Node, Op, Span, Term, all, raw};

/// A sum of at least this many choices, products and items is taken to be part of a long multiplication.
const LONG: usize = 4;
/// The solver does as well alone with a product of so many bits, and with a sum of so many parts.
const NARROW_BITS: usize = 10;
const MAX_SHORT: usize = 8;
/// The most quotients that are compared with each other.
const MAX_DIVISIONS: usize = 12;

/// Whether there is anything to multiply out.
pub(in crate::check::prove) fn has_chains(facts: &[(Term, Span)], goal: Term) -> bool {
    steps(facts.iter().map(|(term, _)| *term).chain([goal])).is_some()
}

/// Facts that follow from `facts`, and a goal that equals `goal` where they hold. Nothing, if there
/// is no long chain and no wide product in them.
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
    let is_step = |(leaf, _): &&(Term, _)| matches!(leaf.node().op, Op::Ite | Op::Mul | Op::Signed);
    let is_midway = |term: &Term| {
        steps.contains(term)
            && term.range().as_point().is_none()
            && leaves(*term).1.iter().filter(is_step).count() >= LONG
    };
    let mut pending = Vec::from_iter(facts.iter().filter(|(it, _)| !is_midway(it)).cloned());
    let goal = expansion.rewritten(goal);
    let spellings = expansion.spellings().filter_map(|zero| as_fact(zero, Span::point(0)));
    let (mut found, mut seen, mut divided) = (Vec::from_iter(spellings), FxHashSet::default(), 0);
    let mut unfinished = FxHashMap::from_iter(expansion.places.iter().map(|it| (*it, true)));
    loop {
        for (term, span) in std::mem::take(&mut pending) {
            let term = expansion.rewritten(term);
            if span.as_point().is_some() || !has_any(term, &mut unfinished) {
                found.extend(as_fact(term, span));
            }
        }
        let opened = expansion.opened.drain(..).filter(|term| seen.insert(*term));
        pending.extend(opened.map(|term| (term, term.range())));
        let divisions = &expansion.divisions[..expansion.divisions.len().min(MAX_DIVISIONS)];
        for at in std::mem::replace(&mut divided, divisions.len())..divisions.len() {
            let laws = laws(&divisions[at], &divisions[..at]);
            pending.extend(laws.into_iter().map(|law| (law, Span::point(1))));
        }
        if pending.is_empty() {
            let mut roots = Vec::from_iter(found.iter().map(|(term, _)| *term).chain([goal]));
            carries::merge(&mut roots);
            let facts =
                roots.iter().zip(found).filter_map(|(term, (_, span))| as_fact(*term, span));
            return Some((facts.collect(), roots[roots.len() - 1]));
        }
    }
}

/// The core of each held sum within `roots`. Nothing, if they have no long sum and no wide product.
fn steps(roots: impl Iterator<Item = Term>) -> Option<FxHashSet<Term>> {
    let (mut pending, mut seen) = (Vec::from_iter(roots), FxHashSet::default());
    let (mut steps, mut is_hard) = (FxHashSet::default(), false);
    while let Some(term) = pending.pop() {
        let Node { op, of } = &*term.node();
        if let Op::Hash(_) = op {
            continue;
        } else if let Op::Held | Op::Mul | Op::Quot | Op::Rem = op {
            let is_wide = |it: &Term| it.range().bits().is_none_or(|bits| bits > NARROW_BITS);
            is_hard = is_hard
                || if *op == Op::Held {
                    leaves(term).1.len() > MAX_SHORT
                } else {
                    of.iter().any(is_wide)
                };
            steps.extend((*op == Op::Held).then(|| of[0].core().0));
        }
        pending.extend(of.iter().filter(|operand| seen.insert(**operand)));
    }
    is_hard.then_some(steps)
}

/// Whether `term` has in it one that `marks` holds true. It adds what it finds out.
fn has_any(term: Term, marks: &mut FxHashMap<Term, bool>) -> bool {
    if let Some(known) = marks.get(&term) {
        return *known;
    }
    let node = term.node();
    let is_closed = matches!(node.op, Op::Opaque | Op::Hash(_));
    let has = !is_closed && node.of.iter().any(|operand| has_any(*operand, marks));
    *marks.entry(term).or_insert(has)
}

/// A fact on a truth says which it is.
fn as_fact(term: Term, span: Span) -> Option<(Term, Span)> {
    if !term.is_formula() {
        return Some((term, span));
    }
    let span = span.meet(&Span::new(0, 1));
    span.as_point().is_some().then_some((term, span))
}

/// How each opaque product of two natural numbers compares with the first few multiples of either.
pub(in crate::check::prove) fn product_laws(
    roots: impl Iterator<Item = Term>,
) -> Vec<(Term, Span)> {
    let (mut pending, mut seen, mut laws) =
        (Vec::from_iter(roots), FxHashSet::default(), Vec::new());
    while let Some(term) = pending.pop() {
        let Node { op, of } = &*term.node();
        if !matches!(op, Op::Opaque | Op::Hash(_)) {
            pending.extend(of.iter().filter(|operand| seen.insert(**operand)));
        } else if let Node { op: Op::Mul, of } = &*of[0].node()
            && of.iter().all(|it| it.node().op != Op::Mul && it.range().is_natural())
        {
            for (a, b) in [(of[0], of[1]), (of[1], of[0])] {
                laws.push(a.le(0).choose(term.le(0), a.le(1).choose(term.is(b), term.ge(b * 2))));
            }
        }
    }
    laws.into_iter().filter_map(|law| as_fact(law, Span::point(1))).collect()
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
