//! Rules for Booleans, choices and equality.

use super::Simplifier;
use crate::ir::{NodeId, Op};

impl Simplifier {
    pub(super) fn logic(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        match (op, operands) {
            (Op::Not, &[inner]) => self.builder.operands(inner, &Op::Not).map(|[twice]| twice),
            (Op::And | Op::Or, &[left, right]) => self.connective(op, left, right),
            (Op::Cond, &[condition, then, otherwise]) => self.choice(condition, then, otherwise),
            (Op::Eq, &[left, right]) => self.equality(left, right),
            _ => None,
        }
    }

    fn connective(&mut self, op: &Op, left: NodeId, right: NodeId) -> Option<NodeId> {
        let decides = *op == Op::Or;
        let dual = if decides { Op::And } else { Op::Or };
        for (one, other) in [(left, right), (right, left)] {
            let inside = |op: &Op| {
                self.builder.operands::<2>(other, op).is_some_and(|pair| pair.contains(&one))
            };
            match self.builder.as_truth(one) {
                Some(truth) => return Some(if truth == decides { one } else { other }),
                None if one == other || inside(&dual) => return Some(one),
                None if inside(op) => return Some(other),
                None if self.builder.operands(one, &Op::Not) == Some([other]) => {
                    return Some(self.builder.truth(decides));
                }
                None => {}
            }
        }
        None
    }

    fn choice(&mut self, condition: NodeId, then: NodeId, otherwise: NodeId) -> Option<NodeId> {
        if let Some(truth) =
            self.builder.as_truth(condition).or((then == otherwise).then_some(true))
        {
            return Some(if truth { then } else { otherwise });
        }
        if let Some([opposite]) = self.builder.operands(condition, &Op::Not) {
            return Some(self.make(Op::Cond, &[opposite, otherwise, then]));
        }
        let decided = |arm: NodeId, side: usize| match self.builder.operands::<3>(arm, &Op::Cond) {
            Some(inner) if inner[0] == condition => inner[side],
            _ => arm,
        };
        let arms = (decided(then, 1), decided(otherwise, 2));
        if arms != (then, otherwise) {
            return Some(self.make(Op::Cond, &[condition, arms.0, arms.1]));
        }
        let (op, is_negated, other) =
            match (self.builder.as_truth(then), self.builder.as_truth(otherwise)) {
                (Some(true), _) => (Op::Or, false, otherwise),
                (Some(false), _) => (Op::And, true, otherwise),
                (_, Some(true)) => (Op::Or, true, then),
                (_, Some(false)) => (Op::And, false, then),
                _ => return self.shared_operation(condition, then, otherwise),
            };
        let condition = if is_negated { self.not(condition) } else { condition };
        Some(self.make(op, &[condition, other]))
    }

    /// `cond(c, f(a, x), f(b, x))` is `f(cond(c, a, b), x)`.
    fn shared_operation(
        &mut self,
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    ) -> Option<NodeId> {
        let (one, other) = (&self.builder.graph[then], &self.builder.graph[otherwise]);
        let is_total = matches!(
            one.op,
            Op::Add
                | Op::Sub
                | Op::Mul
                | Op::Lt
                | Op::Not
                | Op::And
                | Op::Or
                | Op::Hash(_)
                | Op::KeyBytes
        );
        if !is_total || one.op != other.op {
            return None;
        }
        let mut differing =
            (0..one.operands.len()).filter(|at| one.operands[*at] != other.operands[*at]);
        let (Some(at), None) = (differing.next(), differing.next()) else { return None };
        let (op, mut operands) = (one.op.clone(), one.operands.clone());
        operands[at] = self.make(Op::Cond, &[condition, operands[at], other.operands[at]]);
        Some(self.make(op, &operands))
    }

    fn equality(&mut self, left: NodeId, right: NodeId) -> Option<NodeId> {
        let (one, other) = (&self.builder.graph[left].ty, &self.builder.graph[right].ty);
        let apart = match (one.range().zip(other.range()), one.lengths().zip(other.lengths())) {
            (Some((one, other)), _) => one.meet(&other).is_none(),
            (_, Some((one, other))) => one.1 < other.0 || other.1 < one.0,
            _ => false,
        };
        if left == right || apart {
            return Some(self.builder.truth(!apart));
        }
        let rank = |id: NodeId| (self.builder.value(id).is_some(), id);
        if rank(left) > rank(right) {
            return Some(self.make(Op::Eq, &[right, left]));
        }
        if let Some(truth) = self.builder.as_truth(right) {
            return Some(if truth { left } else { self.not(left) });
        }
        self.builder.value(right)?;
        let [condition, then, otherwise] = self.builder.operands(left, &Op::Cond)?;
        self.builder.value(then).and(self.builder.value(otherwise))?;
        let arms = [then, otherwise].map(|arm| self.make(Op::Eq, &[arm, right]));
        Some(self.make(Op::Cond, &[condition, arms[0], arms[1]]))
    }
}
