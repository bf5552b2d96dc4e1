//! What follows from a condition being known: its parts' truth, and tighter bounds.

use dashu_int::IBig;

use super::Simplifier;
use crate::ir::{NodeId, Op, RegionId, Type};

impl Simplifier {
    /// The best node that stands for `id` here.
    pub(super) fn current(&self, mut id: NodeId) -> NodeId {
        while let Some(better) = self.facts.get(&id) {
            id = *better;
        }
        id
    }

    /// Records that `condition` has this truth throughout `region`.
    pub(super) fn learn(&mut self, condition: NodeId, truth: bool, region: RegionId) {
        let mut pending = vec![(condition, truth)];
        while let Some((id, truth)) = pending.pop() {
            let constant = self.builder.truth(truth);
            if !self.replace(id, constant) {
                continue;
            }
            let node = self.builder.graph[id].clone();
            self.builder.here = node.place;
            match (node.op, node.operands.as_slice(), truth) {
                (Op::Not, &[inner], _) => pending.push((inner, !truth)),
                (Op::And, &[a, b], true) | (Op::Or, &[a, b], false) => {
                    pending.extend([(a, truth), (b, truth)]);
                }
                (Op::Lt, &[less, more], true) => self.learn_order(less, more, 1, region),
                (Op::Lt, &[more, less], false) => self.learn_order(less, more, 0, region),
                (Op::Eq, &[one, other], true) if self.is_small_constant(other) => {
                    self.replace(self.current(one), other);
                }
                (Op::Eq, &[one, other], false)
                    if let Type::Int(own) = &self.builder.graph[self.current(one)].ty =>
                {
                    match self.builder.range(other).as_point() {
                        Some(end) if *end == own.min => self.learn_order(other, one, 1, region),
                        Some(end) if *end == own.max => self.learn_order(one, other, 1, region),
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }

    /// A long constant costs more than the value that equals it.
    fn is_small_constant(&self, id: NodeId) -> bool {
        self.builder.value(id).and_then(|value| value.number()).is_some()
    }

    /// Records that `less + gap <= more`, where one of the two is a constant.
    fn learn_order(&mut self, less: NodeId, more: NodeId, gap: u8, region: RegionId) {
        let (less, more) = (self.current(less), self.current(more));
        let (low, high) = (self.builder.range(less), self.builder.range(more));
        let (id, min, max): (NodeId, IBig, IBig) = match (low.as_point(), high.as_point()) {
            (None, Some(limit)) => (less, low.min.clone(), limit - gap),
            (Some(limit), None) => (more, limit + gap, high.max.clone()),
            _ => return,
        };
        if min <= max {
            let narrower = self.make(Op::Assume(Type::int(min, max), region), &[id]);
            self.replace(id, narrower);
        }
    }

    /// `better` must be current, so that facts never form a cycle.
    fn replace(&mut self, id: NodeId, better: NodeId) -> bool {
        if id == better || self.builder.value(id).is_some() || self.facts.contains_key(&id) {
            return false;
        }
        self.facts.insert(id, better);
        self.learned.push(id);
        true
    }

    /// Forgets all but the first `count` facts.
    pub(super) fn forget(&mut self, count: usize) {
        self.learned.drain(count..).for_each(|id| _ = self.facts.remove(&id));
    }
}
