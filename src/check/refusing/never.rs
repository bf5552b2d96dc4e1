//! Comparisons that are never true and operations that never have a value, as their operands' types
//! or constant values show.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Term, TermId, Terms};
use crate::ir::{Contract, Op, Precondition, Range, Type, Value};

/// A contract's terms, in which each comparison of byte strings or aggregates that cannot be true
/// is known to be false.
pub(in crate::check) fn terms_of(contract: &Contract) -> Terms<'_> {
    let mut terms = Terms::of(contract);
    let mut constants: Vec<Option<Value>> = Vec::with_capacity(terms.all.len());
    for id in 0..terms.all.len() {
        let Term { op, operands, known, .. } = &terms.all[id];
        let given: Option<Vec<&Value>> =
            operands.iter().map(|id| constants[*id].as_ref()).collect();
        let constant = match op {
            Op::Hash(_) | Op::Concat | Op::Slice | Op::ToBytes(_) | Op::KeyBytes | Op::Eq => {
                given.and_then(|given| op.apply(&given).ok())
            }
            Op::Bitwise(_) | Op::Shift(_) => given.and_then(|given| op.apply(&given).ok()),
            _ => known.cloned(),
        };
        if **op == Op::Eq
            && (constant == Some(Value::Bool(false)) || mismatch(&terms, id).is_some())
        {
            terms.all[id].known = Some(&Value::Bool(false));
        }
        constants.push(constant);
    }
    terms
}

/// If `id` compares two values that are no numbers and can never be equal: the types that differ.
pub(in crate::check) fn mismatch<'a>(terms: &Terms<'a>, id: TermId) -> Option<[&'a Type; 2]> {
    match (terms.all[id].op, terms.all[id].operands.as_slice()) {
        (Op::Eq, &[a, b]) if terms.all[a].ty.range().is_none() => {
            disjoint(terms.all[a].ty, terms.all[b].ty)
        }
        _ => None,
    }
}

/// Of two types of one shape, two parts at the same position that have no value in common.
fn disjoint<'a>(one: &'a Type, other: &'a Type) -> Option<[&'a Type; 2]> {
    let bounds = |ty: &Type| ty.range().or_else(|| ty.lengths().map(|(a, b)| Range::new(a, b)));
    match (one, other) {
        (Type::Array(one, _), Type::Array(other, _)) => disjoint(one, other),
        (Type::Record(one), Type::Record(other)) => {
            one.fields.iter().zip(&other.fields).find_map(|(a, b)| disjoint(&a.ty, &b.ty))
        }
        _ => bounds(one)?.meet(&bounds(other)?).is_none().then_some([one, other]),
    }
}

/// Why `id` has no value in any call that `facts` describe, if that is so.
pub(in crate::check) fn undefined(
    terms: &Terms<'_>,
    facts: &Facts<'_>,
    id: TermId,
) -> Option<String> {
    let Term { op, operands, .. } = &terms.all[id];
    let range = |position: usize| facts.range(operands[position]);
    let outside = |position: usize, bounds: Range, what: &str| {
        let is_outside = range(position)?.meet(&bounds).is_none();
        is_outside.then(|| format!("{what} is never within {bounds}"))
    };
    let (precondition, first) = (op.precondition()?, terms.all[*operands.first()?].ty);
    let bounded = |what: &str| match precondition.bounds(first)? {
        (position, Type::Int(bounds)) => outside(position, bounds, what),
        (_, bounds) => {
            disjoint(first, &bounds).map(|[own, bounds]| format!("a `{own}` is never a `{bounds}`"))
        }
    };
    match precondition {
        Precondition::Index => bounded("this index"),
        Precondition::Within(_) => bounded("this value"),
        Precondition::Fits(_) => bounded("this number"),
        Precondition::Divisor => {
            range(1)?.as_point()?.is_zero().then(|| "this divides by 0".into())
        }
        Precondition::Inside => {
            let (start, length) = (range(1)?, range(2)?);
            let is_outside = start.add(length).min > first.lengths()?.1.into()
                || start.max < IBig::ZERO
                || length.max < IBig::ZERO;
            is_outside.then(|| "this slice never lies within its bytes".into())
        }
        Precondition::Signature => None,
    }
}

/// Whether `conditions` hold one value equal to two different constants.
pub(super) fn pins_twice(terms: &Terms<'_>, conditions: &[Condition]) -> bool {
    let mut pinned: FxHashMap<TermId, &Value> = FxHashMap::default();
    let mut pending: std::collections::BTreeSet<Condition> = conditions.iter().copied().collect();
    while let Some((id, truth)) = pending.pop_last() {
        match (terms.all[id].op, terms.all[id].operands.as_slice(), truth) {
            (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => {
                pending.extend([(a, truth), (b, truth)]);
            }
            (Op::Not, &[only], _) => pending.extend([(only, !truth)]),
            (Op::Eq, &[a, b], true) => {
                for (own, other) in [(a, b), (b, a)] {
                    if let Some(value) = terms.all[other].known
                        && *pinned.entry(own).or_insert(value) != value
                    {
                        return true;
                    }
                }
            }
            _ => {}
        }
    }
    false
}
