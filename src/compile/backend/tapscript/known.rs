//! What a leaf's own conditions say of its numbers, in every call that it allows.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::compile::lower::Lowerer;
use crate::compile::middle::Assertion;
use crate::ir::{Graph, NodeId, Op, Range};

pub(super) struct Known<'a> {
    graph: &'a Graph,
    /// Pairs of which the first is at most the second.
    orders: Vec<[NodeId; 2]>,
    /// Bounds that only the uses of a value give it. The script has yet to enforce them.
    limits: FxHashMap<NodeId, Range>,
}

/// The value without what is assumed of it.
pub(super) fn bare(graph: &Graph, mut id: NodeId) -> NodeId {
    while let Op::Assume(..) | Op::Pin(_) = graph[id].op {
        id = graph[id].operands[0];
    }
    id
}

impl<'a> Known<'a> {
    pub(super) fn of(lowerer: &Lowerer<'a>) -> Known<'a> {
        let graph = lowerer.graph;
        let mut known = Known { graph, orders: Vec::new(), limits: FxHashMap::default() };
        for (assertion, _) in &lowerer.root.assertions {
            if let Assertion::Holds(condition) = *assertion {
                known.learn(condition);
            }
        }
        let used = graph.iter().rev().filter(|(id, _)| lowerer.uses[id.index()] > 0);
        for (id, node) in used {
            let Some(limit) = known.range(id) else { continue };
            let of = |at: usize| graph[node.operands[at]].ty.range();
            let limits = match node.op {
                Op::Assume(..) | Op::Pin(_) => vec![Some(limit)],
                Op::Add => vec![of(1).map(|it| limit.sub(&it)), of(0).map(|it| limit.sub(&it))],
                Op::Sub => vec![of(1).map(|it| limit.add(&it)), of(0).map(|it| it.sub(&limit))],
                _ => Vec::new(),
            };
            for (operand, limit) in node.operands.iter().zip(limits) {
                limit.into_iter().for_each(|limit| known.confine(*operand, &limit));
            }
        }
        known
    }

    fn learn(&mut self, mut condition: NodeId) {
        let mut holds = true;
        while self.graph[condition].op == Op::Not {
            (condition, holds) = (self.graph[condition].operands[0], !holds);
        }
        let node = &self.graph[condition];
        let &[a, b] = &node.operands[..] else { return };
        match (&node.op, holds) {
            (Op::Lt | Op::Le, true) => self.learn_order(a, b, node.op == Op::Lt),
            (Op::Lt | Op::Le, false) => self.learn_order(b, a, node.op == Op::Le),
            (Op::Eq, true) => {
                self.learn_order(a, b, false);
                self.learn_order(b, a, false);
            }
            _ => {}
        }
    }

    fn learn_order(&mut self, less: NodeId, more: NodeId, is_strict: bool) {
        let (Some(low), Some(high)) = (self.range(less), self.range(more)) else { return };
        let gap = u8::from(is_strict);
        self.orders.push([less, more].map(|id| bare(self.graph, id)));
        if &low.min + gap <= high.max {
            self.confine(less, &Range::new(low.min.clone(), &high.max - gap));
            self.confine(more, &Range::new(low.min + gap, high.max));
        }
    }

    fn confine(&mut self, id: NodeId, limit: &Range) {
        if let Some(both) = self.range(id).and_then(|own| own.meet(limit)) {
            self.limits.insert(id, both);
        }
    }

    /// The values that a number can have in an allowed call.
    fn range(&self, id: NodeId) -> Option<Range> {
        self.limits.get(&id).cloned().or_else(|| self.graph[id].ty.range())
    }

    /// `range`, narrowed by the uses of each `op` that has these operands.
    pub(super) fn narrowed(&self, range: Range, op: &Op, operands: [NodeId; 2]) -> Range {
        let mut limits =
            Vec::from_iter(self.limits.iter().filter(|(id, _)| {
                self.graph[**id].op == *op && self.graph[**id].operands == operands
            }));
        limits.sort_unstable_by_key(|(id, _)| **id);
        limits.into_iter().fold(range, |range, (_, limit)| range.meet(limit).unwrap_or(range))
    }

    pub(super) fn is_at_most(&self, less: NodeId, more: NodeId) -> bool {
        let [less, more] = [less, more].map(|id| bare(self.graph, id));
        let is_natural =
            |id: NodeId| self.graph[id].ty.range().is_some_and(|it| it.min >= IBig::ZERO);
        // Whether `whole` is `part` and something that is not negative, added or taken away.
        let has = |whole: NodeId, op: Op, at: usize, part: NodeId| {
            let node = &self.graph[whole];
            node.op == op
                && bare(self.graph, node.operands[at]) == part
                && is_natural(node.operands[1 - at])
        };
        less == more
            || self.orders.contains(&[less, more])
            || (0..2).any(|at| has(more, Op::Add, at, less))
            || has(less, Op::Sub, 0, more)
    }
}
