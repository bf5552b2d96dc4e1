//! Rules for arrays, records and byte strings.

use super::Simplifier;
use crate::compile::region::OUTERMOST;
use crate::ir::{Node, NodeId, Op, Type};

impl Simplifier {
    pub(super) fn aggregate(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        let is_empty = |id: NodeId| self.builder.graph[id].ty == Type::bytes(0);
        match (op, operands) {
            (Op::Field(index), &[record]) => {
                let node: &Node = &self.builder.graph[record];
                matches!(node.op, Op::Record(_)).then(|| node.operands[*index])
            }
            (Op::At, &[array, index]) => self.element(array, index),
            (Op::Concat, &[same, empty] | &[empty, same]) if is_empty(empty) => Some(same),
            (Op::Or, &[left, right]) => {
                self.read_of_update(left, right).or_else(|| self.read_of_update(right, left))
            }
            (Op::Cond, &[is_chosen, new, old]) => {
                let (update, written, index) = self.update_behind(is_chosen, old)?;
                (written == new).then(|| self.make(Op::At, &[update, index]))
            }
            _ => None,
        }
    }

    fn element(&mut self, array: NodeId, index: NodeId) -> Option<NodeId> {
        if let Some([before, written_at, written]) = self.builder.operands(array, &Op::Set) {
            if written_at == index {
                return Some(written);
            }
            let overlap = self.builder.range(written_at).meet(&self.builder.range(index));
            return overlap.is_none().then(|| self.make(Op::At, &[before, index]));
        }
        let position: usize = self.builder.range(index).as_point()?.try_into().ok()?;
        let node: &Node = &self.builder.graph[array];
        node.operands.get(position).copied().filter(|_| node.op == Op::Array)
    }

    /// `n == k || test(a[k])` is `test(a.set(n, v)[k])` where `test(v)` holds. It pays when the
    /// method makes that update anyway.
    fn read_of_update(&mut self, is_chosen: NodeId, test: NodeId) -> Option<NodeId> {
        let negated: Option<[NodeId; 1]> = self.builder.operands(test, &Op::Not);
        let [a, b] = self.builder.operands(negated.map_or(test, |[inner]| inner), &Op::Eq)?;
        [(a, b), (b, a)].into_iter().find_map(|(old, wanted)| {
            let (update, written, index) = self.update_behind(is_chosen, old)?;
            let is_available: bool = written == wanted || self.scope(written) <= OUTERMOST;
            let is_equal: NodeId = self.make(Op::Eq, &[written, wanted]);
            if !is_available || self.builder.as_truth(is_equal) != Some(negated.is_none()) {
                return None;
            }
            let new: NodeId = self.make(Op::At, &[update, index]);
            let is_equal: NodeId = self.make(Op::Eq, &[new, wanted]);
            Some(if negated.is_some() { self.not(is_equal) } else { is_equal })
        })
    }

    /// For `n == k` and `a[k]`: an existing `a.set(n, v)`, with `v` and `k`.
    fn update_behind(&self, is_chosen: NodeId, old: NodeId) -> Option<(NodeId, NodeId, NodeId)> {
        let [chosen, index] = self.builder.operands(is_chosen, &Op::Eq)?;
        let [array, _] = self.builder.operands(old, &Op::At).filter(|[_, at]| *at == index)?;
        let update: NodeId = *self.updates.get(&(array, chosen))?;
        Some((update, self.builder.graph[update].operands[2], index))
    }
}
