//! The checks of one block. Bounds on one number are merged, and dropped where an operation that
//! runs anyway refuses the same values.

use std::collections::BTreeMap;

use dashu_int::IBig;

use super::codec::padded_signed;
use super::{Affine, Lowerer};
use crate::compile::lir::{Builder, Graph, Id, Scope};
use crate::ir::{Place, Range};
use crate::script::op;

/// A conjunction is taken apart into at most this many checks.
const MAX_CONJUNCTS: usize = 1_024;

pub(crate) struct Checks {
    pub(crate) scope: Scope,
    pub(crate) effects: Vec<Id>,
    bounds: BTreeMap<Id, Bounds>,
}

struct Bounds {
    min: Option<IBig>,
    max: Option<IBig>,
    place: Place,
}

impl Checks {
    pub(crate) fn new(scope: Scope) -> Checks {
        Checks { scope, effects: Vec::new(), bounds: BTreeMap::new() }
    }

    /// Requires the number `id` to lie within these bounds, both included.
    pub(crate) fn bound(&mut self, lir: &Builder, id: Id, min: Option<IBig>, max: Option<IBig>) {
        let unbounded = || Bounds { min: None, max: None, place: lir.here.clone() };
        let bounds = self.bounds.entry(lir.unpinned(id)).or_insert_with(unbounded);
        bounds.min = bounds.min.take().into_iter().chain(min).max();
        bounds.max = bounds.max.take().into_iter().chain(max).min();
    }

    /// Drops the bounds on `id` that `range` implies. The caller has that range enforced elsewhere.
    pub(crate) fn waive(&mut self, lir: &Graph, id: Id, range: &Range) {
        let id = lir.unpinned(id);
        let Some(Bounds { min, max, .. }) = self.bounds.get_mut(&id) else { return };
        min.take_if(|min| *min <= range.min);
        max.take_if(|max| *max >= range.max);
        if min.is_none() && max.is_none() {
            self.bounds.remove(&id);
        }
    }

    /// The effects of a block in which nothing implies a bound.
    pub(crate) fn close_all(self, lir: &mut Builder) -> Vec<Id> {
        let bounds = self.bounds.into_iter().map(|(id, bounds)| bounds.check(lir, id, self.scope));
        bounds.chain(self.effects).collect()
    }

    pub(crate) fn require(&mut self, lir: &mut Builder, condition: &Affine) {
        if *condition == Affine::constant(1) {
            return;
        }
        let holds = condition.emit_truth(lir);
        for part in conjuncts(lir, holds) {
            match as_bound(lir, part) {
                Some((id, min, max)) => self.bound(lir, id, min, max),
                None => self.effects.push(lir.verify(part, self.scope)),
            }
        }
    }
}

/// Whether `OP_NUM2BIN` alone would let a stranger pad this number, on a chain whose arithmetic
/// refuses that. Padding changes the transaction's id.
pub(super) fn is_loose(lir: &Graph, id: Id) -> bool {
    lir.target.spec().has_introspection && lir[id].may_be_padded
}

/// For a comparison of a number with a constant: the number, and its least or greatest value.
fn as_bound(lir: &Graph, id: Id) -> Option<(Id, Option<IBig>, Option<IBig>)> {
    let ([low, high], gap) = [(op::LESSTHAN, 1_u8), (op::LESSTHANOREQUAL, 0)]
        .into_iter()
        .find_map(|(opcode, gap)| Some((lir.operands(id, opcode)?, gap)))?;
    match (lir.as_number(low), lir.as_number(high)) {
        (None, Some(limit)) => Some((low, None, Some(limit - gap))),
        (Some(limit), None) => Some((high, Some(limit + gap), None)),
        _ => None,
    }
}

/// The operands of a tree of `OP_BOOLAND`s, which can be verified one by one.
pub(crate) fn conjuncts(lir: &Graph, id: Id) -> Vec<Id> {
    let (mut pending, mut parts) = (vec![id], Vec::new());
    while let Some(id) = pending.pop() {
        match lir.operands(id, op::BOOLAND) {
            Some([left, right]) if pending.len() + parts.len() < MAX_CONJUNCTS => {
                pending.extend([right, left]);
            }
            _ => parts.push(id),
        }
    }
    parts
}

/// Verifies that `number` lies in `range`, trusting nothing that its own range says.
pub(crate) fn range_check(lir: &mut Builder, number: &Affine, range: &Range) -> Id {
    let operands = [number.emit(lir), lir.number(range.min.clone()), lir.number(&range.max + 1)];
    let is_within = lir.op(op::WITHIN, &operands);
    lir.verify(is_within, Scope::ROOT)
}

impl Lowerer<'_> {
    /// The effects of the block that has these checks.
    pub(crate) fn close(&mut self, checks: Checks) -> Vec<Id> {
        let mut effects = Vec::new();
        for (id, bounds) in checks.bounds {
            self.lir.here = bounds.place.clone();
            let suffices = |(range, enforcer): &&(Range, Id)| {
                self.lir.scopes.encloses(self.lir[*enforcer].scope, checks.scope)
                    && bounds.min.iter().all(|min| *min <= range.min)
                    && bounds.max.iter().all(|max| range.max <= *max)
            };
            effects.push(match self.implied.get(&id).and_then(|all| all.iter().find(suffices)) {
                Some((_, enforcer)) => *enforcer,
                None => bounds.check(self.lir, id, checks.scope),
            });
        }
        effects.extend(checks.effects);
        effects
    }
}

impl Bounds {
    fn check(self, lir: &mut Builder, id: Id, scope: Scope) -> Id {
        let (opcode, operands) = match (self.min, self.max) {
            (Some(min), Some(max)) if min == max => (op::NUMEQUAL, vec![id, lir.number(min)]),
            (Some(min), Some(max)) => {
                // `OP_NUM2BIN` refuses exactly the numbers that do not fit its width.
                let width = Range::new(min.clone(), max.clone()).bits() / 8 + 1;
                let fitting = Range::signed(width);
                let is_by_width = (&min, &max) == (&fitting.min, &fitting.max);
                if is_by_width && lir.target.spec().has_num2bin && !lir[id].is_fixed {
                    let mut confined = lir.confine(id, scope);
                    if is_loose(lir, id) {
                        confined = lir.op(op::ABS, &[confined]);
                    }
                    return padded_signed(lir, confined, width);
                }
                (op::WITHIN, vec![id, lir.number(min), lir.number(max + 1)])
            }
            (Some(min), None) => (op::LESSTHANOREQUAL, vec![lir.number(min), id]),
            (None, max) => (op::LESSTHANOREQUAL, vec![id, lir.number(max.unwrap_or_default())]),
        };
        let holds = lir.op(opcode, &operands);
        lir.verify(holds, scope)
    }
}
