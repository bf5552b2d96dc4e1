//! Keeps the work on an updated array in proportion to the updates, not to the array. These rules
//! run before totalising, so each refuses exactly what the source does.

use dashu_int::IBig;

use super::builder::Builder;
use crate::ir::{NodeId, Op, Range, Type};

/// Up to this many updates that leave an array's bounds, each index is compared with the others.
/// That takes bytes by the square, so more of them are kept in an overlay: see `lower::overlay`.
pub(crate) const MAX_COMPARED_UPDATES: usize = 8;

impl Builder {
    /// Narrows only the parts of a value that may be out of bounds.
    pub(super) fn narrow(&mut self, id: NodeId, bounds: &Type) -> NodeId {
        let node = &self.graph[id];
        let (op, mut operands) = (node.op.clone(), node.operands.clone());
        match (&op, bounds) {
            _ if bounds.covers(&node.ty) => return id,
            (Op::Record(_) | Op::Array, _) => {
                for (operand, bounds) in operands.iter_mut().zip(bounds.parts()) {
                    *operand = self.narrow(*operand, bounds);
                }
            }
            (Op::Set, Type::Array(element, _)) if bounds.covers(&self.graph[operands[0]].ty) => {
                operands[2] = self.narrow(operands[2], element);
            }
            (Op::Set, Type::Array(element, _))
                if let Some(array) = self.narrowed_at_each_step(id, bounds, element) =>
            {
                return array;
            }
            _ => return self.node(Op::Narrow(bounds.clone()), &[id]),
        }
        self.node(op, &operands)
    }

    /// When all updates add to their cells, or all take from them, a cell that leaves its bounds
    /// never comes back. Each step can then be narrowed, and the array keeps its stored form.
    fn narrowed_at_each_step(&mut self, id: NodeId, bounds: &Type, cell: &Type) -> Option<NodeId> {
        let (mut array, mut steps, mut change) = (id, Vec::new(), Range::point(0));
        while !bounds.covers(&self.graph[array].ty) {
            let [before, index, new] = self.operands(array, &Op::Set)?;
            let is_old = |id: NodeId| self.operands(id, &Op::At) == Some([before, index]);
            let (op, amount) = match (&self.graph[new].op, &self.graph[new].operands[..]) {
                (Op::Add, &[old, amount] | &[amount, old]) if is_old(old) => (Op::Add, amount),
                (Op::Sub, &[old, amount]) if is_old(old) => (Op::Sub, amount),
                _ => return None,
            };
            let size = self.range(amount);
            change = change.join(&if op == Op::Add { size } else { Range::point(0).sub(&size) });
            steps.push((index, op, amount, self.graph[new].place.clone()));
            array = before;
        }
        if change.min < IBig::ZERO && change.max > IBig::ZERO {
            return None;
        }
        for (index, op, amount, place) in steps.into_iter().rev() {
            self.here = place;
            let old = self.node(Op::At, &[array, index]);
            let new = self.node(op, &[old, amount]);
            let new = self.narrow(new, cell);
            array = self.node(Op::Set, &[array, index, new]);
        }
        Some(array)
    }

    /// `cond(c, a.set(k, v), a)` as `a.set(k, cond(c, v, a.at(k)))`, where `k` is a constant in range.
    pub(super) fn chosen_update(&mut self, choice: &[NodeId]) -> Option<NodeId> {
        let [condition, then, otherwise] = choice.try_into().ok()?;
        let update = |updated: NodeId, array: NodeId| {
            let [before, index, new] = self.operands(updated, &Op::Set)?;
            let Type::Array(_, length) = self.graph[array].ty else { return None };
            let is_safe = Range::new(0, length - 1).covers(&self.range(index));
            (before == array && is_safe).then_some([array, index, new])
        };
        let when_true = update(then, otherwise);
        let [array, index, new] = when_true.or_else(|| update(otherwise, then))?;
        // The index must not be evaluated any sooner, since it may refuse.
        self.value(index)?;
        let old = self.node(Op::At, &[array, index]);
        let [then, otherwise] = if when_true.is_some() { [new, old] } else { [old, new] };
        let cell = self.node(Op::Cond, &[condition, then, otherwise]);
        Some(self.node(Op::Set, &[array, index, cell]))
    }
}
