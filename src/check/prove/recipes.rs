//! Runs a recipe on terms, as `Recipe::run` does on bytes.

use std::collections::BTreeSet;

use super::Unproved;
use super::search::Search;
use super::terms::{self, Hash, Known, Term, bytes, cat};
use crate::artifact::recipe::{Formula, Function, Recipe, Source};

/// Each may take the solver a glance.
const MAX_SUGGESTIONS: usize = 100;

pub(super) fn run(
    recipe: &Recipe,
    mut read: impl FnMut(Source) -> Option<Term>,
) -> Result<Vec<Term>, Unproved> {
    let mut items = Vec::with_capacity(recipe.steps.len());
    run_until(recipe, recipe.steps.len(), &mut items, &mut read)?;
    Ok(recipe.results.iter().map(|at| items[*at as usize]).collect())
}

/// A step that nothing uses suggests a truth, such as a bound on a factor. Each that the solver
/// proves is assumed, so that the steps after it are bounded as they are made. The rest are ignored.
pub(super) fn learn_suggestions(
    recipe: &Recipe,
    mut read: impl FnMut(Source) -> Option<Term>,
    search: &Search<'_>,
) -> Result<(), Unproved> {
    let mut unused = BTreeSet::from_iter(0..recipe.steps.len() as u32);
    for step in &recipe.steps {
        if let Formula::Apply(_, operands) = step {
            operands.iter().for_each(|at| _ = unused.remove(at));
        }
    }
    recipe.results.iter().for_each(|at| _ = unused.remove(at));
    let mut items = Vec::new();
    for at in unused.into_iter().take(MAX_SUGGESTIONS).map(|at| at as usize) {
        run_until(recipe, at + 1, &mut items, &mut read)?;
        let truth = items[at].signed().truth();
        if !truth.is_true() && search.learns(truth)? {
            // Everything is worked out again, with what is now known.
            Known::now().restore();
            items.clear();
        }
    }
    Ok(())
}

/// Adds to `items` until they are those of the first `count` steps.
fn run_until(
    recipe: &Recipe,
    count: usize,
    items: &mut Vec<Term>,
    read: &mut impl FnMut(Source) -> Option<Term>,
) -> Result<(), Unproved> {
    for step in &recipe.steps[items.len()..count] {
        items.push(match step {
            Formula::Bytes(item) => bytes(&item[..]),
            Formula::Read(source) => read(*source)
                .map(Term::rebuilt)
                .ok_or_else(|| Unproved::unmodelled(format!("a recipe that reads {source:?}")))?,
            Formula::Apply(function, operands) => {
                let operands = Vec::from_iter(operands.iter().map(|at| items[*at as usize]));
                apply(*function, &operands)
            }
        });
        terms::check_size()?;
    }
    Ok(())
}

/// A step with no value gives the empty item.
fn apply(function: Function, operands: &[Term]) -> Term {
    let nothing = bytes([]);
    match (function, operands) {
        (Function::Cat, &[a, b]) => cat([a, b]),
        (Function::Take, &[a, count]) => {
            // A count that the host cannot hold has no value.
            count.signed().le(usize::MAX).choose(a.take(count.signed()), nothing)
        }
        (Function::Skip, &[a, count]) => {
            count.signed().ge(0).choose(a.skip(count.signed()), nothing)
        }
        (Function::Size, &[a]) => a.len().encoded(),
        (Function::Pad, &[a, length]) => {
            let (number, length) = (a.signed(), length.signed());
            number.width().le(length).choose(number.padded(length), nothing)
        }
        (Function::Choose, [choices @ .., depth]) => {
            let (depth, mut choices) = (depth.signed(), choices.iter().rev().enumerate().rev());
            let is_within = depth.within(0, choices.len().saturating_sub(1)).is_true();
            let last = is_within.then(|| choices.next()).flatten().map_or(nothing, |it| *it.1);
            choices.fold(last, |deeper, (at, choice)| depth.is(at).choose(*choice, deeper))
        }
        (Function::Equal, &[a, b]) if [a, b].iter().all(|it| it.signed().encoded() == *it) => {
            a.signed().is(b.signed()).encoded()
        }
        (Function::Equal, &[a, b]) => a.is(b).encoded(),
        (Function::Sha256, &[a]) => a.sha256(),
        (Function::Ripemd160, &[a]) => a.hashed(Hash::Ripemd160),
        (Function::Bitwise(gate), &[a, b]) => a.bitwise(gate, b),
        (Function::Trim, &[a]) => a.signed().encoded(),
        (Function::Abs, &[a]) => a.signed().abs().encoded(),
        (_, &[a, b]) => arithmetic(function, a.signed(), b.signed()).map_or(nothing, Term::encoded),
        _ => nothing,
    }
}

/// A division by zero gives 0, which is the empty item.
fn arithmetic(function: Function, a: Term, b: Term) -> Option<Term> {
    let power_of_two =
        || b.as_count().filter(|it| it.is_power_of_two()).map(|it| it.ilog2() as usize);
    Some(match (function, power_of_two()) {
        (Function::Less, _) => a.lt(b),
        (Function::Add, _) => (a + b).held(),
        (Function::Sub, _) => (a - b).held(),
        (Function::Mul, _) => a * b,
        (Function::Min, _) if a.is_formula() && b.is_formula() => a & b,
        (Function::Max, _) if a.is_formula() && b.is_formula() => a | b,
        (Function::Min, _) => a.least(b),
        (Function::Max, _) => a.greatest(b),
        (Function::Div, _) => a / b,
        (Function::Rem, _) => a % b,
        (Function::Floor, Some(bits)) => a.shifted(crate::ir::Direction::Right, bits.into(), 1),
        (Function::Modulo, Some(bits)) => a.bits(0, bits),
        (Function::Floor, _) => a / b - (a % b).lt(0).choose(b.ge(0) * 2 - 1, 0),
        (Function::Modulo, _) => a % b + (a % b).lt(0).choose(b.abs(), 0),
        _ => return None,
    })
}
