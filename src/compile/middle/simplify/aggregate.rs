//! Rules for arrays, records and byte strings.

use super::Simplifier;
use crate::ir::{NodeId, Op, RegionId, Type};

impl Simplifier {
    pub(super) fn aggregate(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        let is_empty = |id: NodeId| self.builder.graph[id].ty == Type::bytes(0);
        match (op, operands) {
            (Op::Field(index), &[record]) => {
                let node = &self.builder.graph[record];
                matches!(node.op, Op::Record(_)).then(|| node.operands[*index])
            }
            (Op::At, &[array, index]) => self.element(array, index),
            (Op::Concat, &[same, empty] | &[empty, same]) if is_empty(empty) => Some(same),
            (Op::Or, &[left, right]) => {
                self.read_of_update(left, right).or_else(|| self.read_of_update(right, left))
            }
            (Op::Cond, &[condition, then, otherwise])
                if let Some(update) = self.chosen_update(condition, then, otherwise) =>
            {
                Some(update)
            }
            (Op::Cond, &[is_chosen, new, old]) => match self.update_behind(is_chosen, old) {
                Some((update, written, index)) if written == new => {
                    Some(self.make(Op::At, &[update, index]))
                }
                _ => self.unrolled_read(is_chosen, new, old),
            },
            (Op::Array, _) => self.unrolled_update(operands),
            (Op::Eq, &[left, right]) => self.equal_parts(left, right),
            _ => None,
        }
    }

    fn element(&mut self, array: NodeId, index: NodeId) -> Option<NodeId> {
        if let Some([before, written_at, written]) = self.builder.operands(array, &Op::Set) {
            if written_at == index {
                return Some(written);
            }
            let overlap = self.builder.range(written_at).meet(&self.builder.range(index));
            // An array with a value that its layout cannot hold would have to be taken apart.
            let is_wider = self.builder.graph[before].ty != self.builder.graph[array].ty;
            let is_computed = self.builder.value(index).is_none();
            if overlap.is_some() && !(is_wider && is_computed && self.compares_indexes) {
                return None;
            }
            let choice = [
                self.make(Op::Eq, &[written_at, index]),
                written,
                self.make(Op::At, &[before, index]),
            ];
            return Some(self.make(Op::Cond, &choice));
        }
        let position: usize = self.builder.range(index).as_point()?.try_into().ok()?;
        let node = &self.builder.graph[array];
        if node.op == Op::Array { node.operands.get(position).copied() } else { None }
    }

    /// `cond(c, a.set(n, v), a)` is `a.set(n, cond(c, v, a[n]))`. It pays when `a[n]` is known.
    fn chosen_update(
        &mut self,
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    ) -> Option<NodeId> {
        let update = |updated: NodeId, array: NodeId| {
            self.builder.operands::<3>(updated, &Op::Set).filter(|[before, ..]| *before == array)
        };
        let when_true = update(then, otherwise);
        let [array, index, new] = when_true.or_else(|| update(otherwise, then))?;
        let old = self.make(Op::At, &[array, index]);
        self.builder.value(old)?;
        let [then, otherwise] = if when_true.is_some() { [new, old] } else { [old, new] };
        let cell = self.make(Op::Cond, &[condition, then, otherwise]);
        Some(self.make(Op::Set, &[array, index, cell]))
    }

    /// A list that is written out is compared part by part, so that other rules see each test.
    fn equal_parts(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        let is_listed = |id: &NodeId| self.builder.graph[*id].op == Op::Array;
        let count = self.builder.graph[[left, right].into_iter().find(is_listed)?].operands.len();
        let always = self.builder.truth(true);
        Some((0..count).fold(always, |all, at| {
            let index = self.builder.int(at);
            let pair = [left, right].map(|side| self.make(Op::At, &[side, index]));
            let is_equal = self.make(Op::Eq, &pair);
            self.make(Op::And, &[all, is_equal])
        }))
    }

    /// `n == k || test(a[k])` is `test(a.set(n, v)[k])` where `test(v)` holds. It pays when the
    /// method makes that update anyway.
    fn read_of_update(&mut self, is_chosen: NodeId, test: NodeId) -> Option<NodeId> {
        let negated: Option<[NodeId; 1]> = self.builder.operands(test, &Op::Not);
        let [a, b] = self.builder.operands(negated.map_or(test, |[inner]| inner), &Op::Eq)?;
        [(a, b), (b, a)].into_iter().find_map(|(old, wanted)| {
            let (update, written, index) = self.update_behind(is_chosen, old)?;
            let is_available = written == wanted || self.region_of(written) <= RegionId::OUTERMOST;
            let is_equal = self.make(Op::Eq, &[written, wanted]);
            if !is_available || self.builder.as_truth(is_equal) != Some(negated.is_none()) {
                return None;
            }
            let new = self.make(Op::At, &[update, index]);
            let is_equal = self.make(Op::Eq, &[new, wanted]);
            Some(if negated.is_some() { self.not(is_equal) } else { is_equal })
        })
    }

    /// For `n == k` and `a[k]`: an existing `a.set(n, v)`, with `v` and `k`.
    fn update_behind(&self, is_chosen: NodeId, old: NodeId) -> Option<(NodeId, NodeId, NodeId)> {
        let [chosen, index] = self.builder.operands(is_chosen, &Op::Eq)?;
        self.builder.value(index)?;
        let [array, _] = self.builder.operands(old, &Op::At).filter(|[_, at]| *at == index)?;
        let update = *self.updates.get(&(array, chosen))?;
        Some((update, self.builder.graph[update].operands[2], index))
    }
}
