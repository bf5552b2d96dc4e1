//! A quotient is the one number that leaves a small enough remainder. A solver cannot see that
//! where the divisor is unknown, so it is told, of each number that the spender may give as one.

use dashu_int::IBig;

use super::terms::{Op, Term, int};
use super::{Condition, Lemma};
use crate::artifact::recipe::{Formula, Function, Recipe};
use crate::script::number;

/// The most pairs of a quotient and a candidate.
const MAX_LEMMAS: usize = 36;

/// Some bits of a step's value, which one item holds.
struct Piece {
    step: u32,
    from: usize,
    /// Nothing, for all the rest.
    count: Option<usize>,
    value: Term,
}

/// For each division in `conditions`, the innermost first, and each quotient that the recipe of the
/// items spells out. Every lemma is true of any number, so a wrong recipe can only fail the proof.
/// With each comes whether its quotient is multiplied or divided again.
pub(super) fn lemmas(
    conditions: &[Condition],
    recipe: &Recipe,
    item: impl FnMut(usize) -> Term,
) -> Vec<(Lemma, bool)> {
    let (candidates, mut products) = (candidates(recipe, item), Vec::new());
    for condition in conditions.iter().filter(|_| !candidates.is_empty()) {
        condition.holds.find(|term, node| {
            products.extend(matches!(node.op, Op::Mul | Op::Quot | Op::Rem).then_some(term));
            None::<()>
        });
    }
    products.sort_unstable();
    products.dedup();
    let mut lemmas = Vec::new();
    for &result in products.iter().filter(|it| it.node().op != Op::Mul) {
        let [a, b] = [0, 1].map(|at| result.node().of[at]);
        let is_nested = products.iter().any(|it| *it != result && it.mentions(result));
        for &quotient in &candidates {
            let rest = a - quotient * b;
            let premise = rest.abs().lt(b.abs()) & a.ge(0).choose(rest.ge(0), rest.le(0));
            let conclusion = (a / b).is(quotient) & (a % b).is(rest);
            lemmas.push((Lemma { premise, case: true.into(), conclusion }, is_nested));
        }
    }
    lemmas.truncate(MAX_LEMMAS);
    lemmas
}

/// The number that the items give for each division of the recipe's.
fn candidates(recipe: &Recipe, mut item: impl FnMut(usize) -> Term) -> Vec<Term> {
    let results = recipe.results.iter().enumerate();
    let pieces = Vec::from_iter(results.filter_map(|(at, step)| piece(recipe, *step, || item(at))));
    let mut steps = Vec::from_iter(pieces.iter().map(|piece| piece.step));
    steps.sort_unstable();
    steps.dedup();
    let whole = |step: u32| {
        let (mut sum, mut next) = (int(0), Some(0));
        while let Some(from) = next {
            let starting = pieces.iter().filter(|it| (it.step, it.from) == (step, from));
            let longest = starting.max_by_key(|it| it.count.unwrap_or(usize::MAX))?;
            sum = sum + longest.value * (IBig::ONE << from);
            next = longest.count.map(|count| from + count);
        }
        Some(sum)
    };
    steps.into_iter().filter_map(whole).collect()
}

/// The bits of a quotient that `step` gives, as a number or as bytes, if it gives any.
fn piece(recipe: &Recipe, mut step: u32, item: impl FnOnce() -> Term) -> Option<Piece> {
    let mut undo = |wanted: Function| match &recipe.steps[step as usize] {
        Formula::Apply(function, operands) if *function == wanted => {
            let Formula::Bytes(by) = &recipe.steps[*operands.get(1)? as usize] else { return None };
            step = operands[0];
            number::decode(by).trailing_zeros()
        }
        _ => None,
    };
    let is_bytes = undo(Function::Take).and(undo(Function::Pad)).is_some();
    let (count, from) = (undo(Function::Modulo), undo(Function::Floor).unwrap_or(0));
    let is_quotient = matches!(recipe.steps[step as usize], Formula::Apply(Function::Div, _));
    let value = (is_quotient && count != Some(0)).then(item)?;
    Some(Piece {
        step,
        from,
        count,
        value: if is_bytes { value.unsigned() } else { value.signed() },
    })
}
