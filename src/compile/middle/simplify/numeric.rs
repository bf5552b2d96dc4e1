//! Rules for arithmetic, order and bounds.

use dashu_int::IBig;

use super::Simplifier;
use crate::compile::middle::total::pinned_operand;
use crate::ir::{NodeId, Op, Range, RegionId, Type};

impl Simplifier {
    pub(super) fn numeric(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        if let Op::Div | Op::Rem | Op::Slice = op
            && let Some(free) = self.unpinned(op, operands)
        {
            return Some(free);
        }
        let is = |id: NodeId, number: u8| self.builder.range(id) == Range::point(number);
        match (op, operands) {
            (Op::Assume(bounds, region), &[id]) => self.assumption(bounds, *region, id),
            (Op::Le, &[left, right]) => {
                let is_greater = self.make(Op::Lt, &[right, left]);
                Some(self.not(is_greater))
            }
            (Op::Lt, &[left, right]) => self.less(left, right),
            (Op::Eq, &[total, wanted]) => self.none_or_all(total, wanted),
            (Op::Add | Op::Sub, &[same, zero]) | (Op::Add, &[zero, same]) if is(zero, 0) => {
                Some(same)
            }
            (Op::Mul | Op::Div, &[same, one]) | (Op::Mul, &[one, same]) if is(one, 1) => Some(same),
            (Op::Add | Op::Mul, &[left, right]) if left > right => {
                Some(self.make(op.clone(), &[right, left]))
            }
            (Op::Sub, &[left, right]) => {
                self.difference(left, right).or_else(|| self.ordered_difference(left, right))
            }
            (Op::Abs, &[id]) => (self.builder.range(id).min >= IBig::ZERO).then_some(id),
            (Op::Min | Op::Max, &[left, right]) => {
                let is_ordered = |(a, b): &(NodeId, NodeId)| {
                    a == b || self.builder.range(*a).max <= self.builder.range(*b).min
                };
                let (less, more) = [(left, right), (right, left)].into_iter().find(is_ordered)?;
                Some(if *op == Op::Min { less } else { more })
            }
            _ => None,
        }
    }

    /// Frees an operation from its region once its types show that it cannot refuse.
    fn unpinned(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        let types: Vec<&Type> = operands.iter().map(|id| &self.builder.graph[*id].ty).collect();
        let at = pinned_operand(op);
        let pin = &self.builder.graph[operands[at]];
        if !matches!(pin.op, Op::Pin(_)) || op.may_refuse(&types) {
            return None;
        }
        let mut operands = operands.to_vec();
        operands[at] = pin.operands[0];
        Some(self.make(op.clone(), &operands))
    }

    fn assumption(&mut self, bounds: &Type, region: RegionId, id: NodeId) -> Option<NodeId> {
        let node = &self.builder.graph[id];
        if bounds.covers(&node.ty) {
            return Some(id);
        }
        let Op::Assume(_, earlier) = node.op else { return None };
        let both = Op::Assume(node.ty.narrowed(bounds)?, region.max(earlier));
        Some(self.builder.node(both, &node.operands.clone()))
    }

    /// A count of conditions is zero when none holds, and its greatest when all do.
    fn none_or_all(&mut self, total: NodeId, wanted: NodeId) -> Option<NodeId> {
        const MAX_COUNTED: usize = 256;
        let (range, wanted) = (self.builder.range(total), self.builder.value(wanted)?.number()?);
        let (mut pending, mut conditions): (Vec<NodeId>, Vec<NodeId>) =
            (self.builder.operands::<2>(total, &Op::Add)?.into(), Vec::new());
        if range.span() > MAX_COUNTED.into() || wanted != range.min && wanted != range.max {
            return None;
        }
        while let Some(id) = pending.pop() {
            match self.builder.operands::<2>(id, &Op::Add) {
                Some(halves) if pending.len() < MAX_COUNTED => pending.extend(halves),
                _ => conditions.push(
                    self.builder
                        .operands(id, &Op::Ordinal)
                        .filter(|[inner]| self.builder.graph[*inner].ty == Type::Bool)?[0],
                ),
            }
        }
        let always = self.builder.truth(true);
        Some(conditions.into_iter().fold(always, |all, condition| {
            let test = if wanted.is_zero() { self.not(condition) } else { condition };
            self.make(Op::And, &[all, test])
        }))
    }

    fn less(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        let (low, high) = (self.builder.range(left), self.builder.range(right));
        if left == right || low.min >= high.max || low.max < high.min {
            return Some(self.builder.truth(low.max < high.min));
        }
        if let Some(test) = self.end_test(left, right) {
            return Some(test);
        }
        // The sign of a difference is a comparison, which a check has often settled already.
        let [from, taken] = self.builder.operands(left, &Op::Sub)?;
        (high == Range::point(0)).then(|| self.make(Op::Lt, &[from, taken]))
    }

    /// A comparison that parts one end of a cell's range from the rest is a test for that end,
    /// which can be made on all cells at once.
    fn end_test(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        let (low, high) = (self.builder.range(left), self.builder.range(right));
        let (cell, range, first_above, is_above) = match (low.as_point(), high.as_point()) {
            (Some(limit), _) => (right, &high, limit + 1, true),
            (_, limit) => (left, &low, limit?.clone(), false),
        };
        if self.cell(cell).is_none() || range.span() > u8::MAX.into() {
            return None;
        }
        let is_top = first_above == range.max;
        let end = if is_top {
            first_above
        } else {
            Some(first_above - 1).filter(|end| *end == range.min)?
        };
        let end = self.builder.int(end);
        let is_end = self.make(Op::Eq, &[cell, end]);
        Some(if is_top == is_above { is_end } else { self.not(is_end) })
    }

    /// Interval arithmetic cannot see that a number less a share of itself is never negative.
    fn difference(&mut self, whole: NodeId, share: NodeId) -> Option<NodeId> {
        if whole == share {
            return Some(self.builder.int(0));
        }
        let node = &self.builder.graph[share];
        let is_share = match node.op {
            Op::Div | Op::Rem => node.operands[0] == whole,
            Op::Min => node.operands.contains(&whole),
            _ => false,
        };
        let (all, part) = (self.builder.range(whole), self.builder.range(share));
        if !is_share || all.min < IBig::ZERO || part.min < IBig::ZERO {
            return None;
        }
        let rest = self.builder.node(Op::Sub, &[whole, share]);
        Some(self.make(Op::Assume(Type::int(0, all.max), RegionId::EVERYWHERE), &[rest]))
    }
}
