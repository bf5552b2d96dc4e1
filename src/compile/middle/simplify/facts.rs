//! What follows from a condition being known: its parts' truth, and tighter bounds.

use dashu_int::IBig;

use super::{Learning, Simplifier};
use crate::ir::{NodeId, Op, RegionId, Type};

/// That one number is at least `gap` below another, throughout `region`.
#[derive(Clone, Copy)]
pub(super) struct Order {
    gap: u8,
    region: RegionId,
    /// How many facts there were, with the one that it follows from.
    learned: usize,
}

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

    /// Records that `less + gap <= more`.
    fn learn_order(&mut self, less: NodeId, more: NodeId, gap: u8, region: RegionId) {
        let (less, more) = (self.current(less), self.current(more));
        let (low, high) = (self.builder.range(less), self.builder.range(more));
        match (low.as_point(), high.as_point()) {
            (None, Some(limit)) => self.learn_bounds(less, low.min.clone(), limit - gap, region),
            (Some(limit), None) => self.learn_bounds(more, limit + gap, high.max.clone(), region),
            (None, None) if self.learning == Learning::Orders => {
                let order = Order { gap, region, learned: self.learned.len() };
                self.orders.entry([less, more].map(|id| self.bare(id))).or_insert(order);
                self.learn_bounds(less, low.min.clone(), &high.max - gap, region);
                self.learn_bounds(self.current(more), low.min + gap, high.max, region);
            }
            _ => {}
        }
    }

    fn learn_bounds(&mut self, id: NodeId, min: IBig, max: IBig, region: RegionId) {
        if min <= max {
            let narrower = self.make(Op::Assume(Type::int(min, max), region), &[id]);
            self.replace(id, narrower);
        }
    }

    fn bare(&self, mut id: NodeId) -> NodeId {
        while let Op::Assume(..) = self.builder.graph[id].op {
            id = self.builder.graph[id].operands[0];
        }
        id
    }

    /// `left - right` with the sign that their known order gives it, in the region that knows it.
    pub(super) fn ordered_difference(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        let [a, b] = [left, right].map(|id| self.bare(id));
        let range = self.builder.range(left).sub(&self.builder.range(right));
        let (min, max, region) = match (self.orders.get(&[b, a]), self.orders.get(&[a, b])) {
            (Some(order), _) => (order.gap.into(), range.max, order.region),
            (_, Some(order)) => (range.min, -IBig::from(order.gap), order.region),
            _ => return None,
        };
        if min > max {
            return None;
        }
        let difference = self.builder.node(Op::Sub, &[left, right]);
        Some(self.make(Op::Assume(Type::int(min, max), region), &[difference]))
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
        self.orders.retain(|_, order| order.learned <= count);
        self.learned.drain(count..).for_each(|id| _ = self.facts.remove(&id));
    }
}
