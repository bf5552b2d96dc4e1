//! A quotient is the one number that leaves a small enough remainder. A solver cannot see that
//! where the divisor is unknown, so it is told, of each number that the spender may give as one.

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use super::search::Search;
use super::terms::{Op, Term, assume, int, settle};
use super::{Condition, Lemma, Unproved};
use crate::artifact::recipe::{Formula, Function, Recipe};
use crate::script::number;

/// The most divisions of the source, and of the recipe, that are paired.
const MAX_DIVISIONS: usize = 8;

/// The solver needs no help with operands of so many bits.
const NARROW_BITS: usize = 8;

/// One of the source's, with a lemma for each number that may be its quotient.
pub(super) struct Division {
    operands: [Term; 2],
    lemmas: Vec<Lemma>,
}

/// Some bits of a step's value, which one item holds.
struct Piece {
    step: u32,
    from: usize,
    /// Nothing, for all the rest.
    count: Option<usize>,
    value: Term,
}

/// Tells `search`, of each division, the one conclusion whose premise follows. Failing that,
/// it gets the implications, which may serve in some case.
pub(super) fn tell(search: &Search<'_>, divisions: &[Division]) -> Result<(), Unproved> {
    // A recipe mostly divides in the order of its source.
    let mut next = 0;
    'divisions: for Division { operands, lemmas } in divisions {
        settle();
        if operands.iter().all(|it| it.rebuilt().range().bits().is_some_and(|it| it <= NARROW_BITS))
        {
            continue;
        }
        for at in (next..lemmas.len()).chain(0..next) {
            let lemma = &lemmas[at];
            if search.learns(lemma.premise.rebuilt())? {
                assume(lemma.conclusion.rebuilt());
                next = at + 1;
                continue 'divisions;
            }
        }
        lemmas.iter().for_each(|it| assume(it.premise.implies(it.conclusion).rebuilt()));
    }
    Ok(())
}

/// For each division in `conditions`, the innermost first, a lemma for each quotient that the recipe
/// of the items spells out. It is true of any number, so a wrong recipe can only fail the proof.
pub(super) fn lemmas(
    conditions: &[Condition],
    recipe: &Recipe,
    item: impl FnMut(usize) -> Term,
) -> Vec<Division> {
    let (candidates, mut divisions) = (candidates(recipe, item), Vec::new());
    for condition in conditions.iter().filter(|_| !candidates.is_empty()) {
        condition.holds.find(|term, node| {
            let is_division = matches!(node.op, Op::Quot | Op::Rem);
            divisions.extend(is_division.then(|| (term, [node.of[0], node.of[1]])));
            None::<()>
        });
    }
    divisions.sort_unstable();
    let mut seen = FxHashSet::default();
    let operands = divisions.into_iter().map(|it| it.1).filter(|it| seen.insert(*it));
    let lemmas = |[a, b]: [Term; 2]| {
        let lemma = |&quotient: &Term| {
            let rest = a - quotient * b;
            let premise = rest.abs().lt(b.abs()) & a.ge(0).choose(rest.ge(0), rest.le(0));
            Lemma {
                premise,
                case: true.into(),
                conclusion: (a / b).is(quotient) & (a % b).is(rest),
            }
        };
        Division {
            operands: [a, b],
            lemmas: candidates.iter().take(MAX_DIVISIONS).map(lemma).collect(),
        }
    };
    operands.take(MAX_DIVISIONS).map(lemmas).collect()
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
