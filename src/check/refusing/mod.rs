//! Whether a check or a time lock can ever be what refuses a call.

use dashu_int::IBig;

use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, Term, TermId, Terms};
use crate::ir::{Op, Range, Step, Type};

/// Whether a call can come as far as the step at `position` of `path`, and be refused there. A
/// check that cannot be false still refuses when an operation in it has no value.
pub(super) fn can_refuse(terms: &Terms<'_>, path: &Path<'_>, position: usize) -> bool {
    if terms.can_refuse(path, position) {
        return true;
    }
    let (Step::Check { condition, .. }, before) = path.steps[position] else { return false };
    let before: &[Condition] = &path.conditions[..before];
    let Some(facts) = Facts::given(terms, before, None) else { return false };
    let earlier: Vec<TermId> = terms.beneath(before.iter().map(|(id, _)| *id));
    let own: Vec<TermId> = terms.beneath([terms.id(path.method, *condition)]);
    own.into_iter().any(|id| may_have_no_value(terms, &facts, id) && !earlier.contains(&id))
}

/// A wrong signature does not count: a check that passes with none guards nothing.
fn may_have_no_value(terms: &Terms<'_>, facts: &Facts<'_>, id: TermId) -> bool {
    let Term { op, operands, .. } = &terms.all[id];
    let range = |position: usize| facts.range(operands[position]);
    let escapes =
        |position: usize, bounds: Range| range(position).is_none_or(|own| !bounds.covers(own));
    match (op, operands.first().map(|first| terms.all[*first].ty)) {
        (Op::At | Op::Set, Some(Type::Array(_, length))) => {
            escapes(1, Range::new(0, length.saturating_sub(1)))
        }
        (Op::Div | Op::Rem, _) => range(1).is_none_or(|divisor| divisor.contains(&IBig::ZERO)),
        (Op::Narrow(bounds), Some(ty)) => {
            bounds.range().map_or_else(|| !bounds.covers(ty), |bounds| escapes(0, bounds))
        }
        (Op::ToBytes(width), _) => escapes(0, Range::unsigned(*width)),
        (Op::Slice, Some(Type::Bytes { min, .. })) => {
            let inside: Range = Range::new(0, *min);
            let mut ends = range(1).zip(range(2)).into_iter().map(|(from, size)| from.add(size));
            ends.all(|end| !inside.covers(&end)) || escapes(1, inside.clone()) || escapes(2, inside)
        }
        _ => false,
    }
}
