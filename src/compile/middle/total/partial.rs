//! When each partial operation succeeds, and what stands for it once that is asserted.

use crate::compile::middle::builder::Builder;
use crate::compile::middle::updates::MAX_COMPARED_UPDATES;
use crate::ir::{Node, NodeId, Op, Precondition, Range, RegionId, Type};

impl Builder {
    pub(super) fn both(&mut self, left: NodeId, right: NodeId) -> NodeId {
        match (self.as_truth(left), self.as_truth(right)) {
            (Some(true), _) => right,
            (_, Some(true)) => left,
            _ => self.node(Op::And, &[left, right]),
        }
    }

    /// The operand that a partial operation bounds, and its bounds.
    fn bounded_operand(&self, op: &Op, operands: &[NodeId]) -> Option<(usize, Type)> {
        op.precondition()?.bounds(&self.graph[operands[0]].ty)
    }

    /// The precondition of a partial operation other than a signature check, as an expression.
    pub(super) fn succeeds(&mut self, op: &Op, operands: &[NodeId]) -> NodeId {
        match op.precondition().expect("the operation is partial") {
            Precondition::Index | Precondition::Within(_) | Precondition::Fits(_) => {
                let (position, bounds) = self.bounded_operand(op, operands).expect("it is typed");
                self.within(operands[position], &bounds)
            }
            Precondition::Divisor => {
                let zero = self.int(0);
                let is_zero = self.node(Op::Eq, &[operands[1], zero]);
                self.node(Op::Not, &[is_zero])
            }
            Precondition::Inside => {
                let (zero, start, length) = (self.int(0), operands[1], operands[2]);
                let end = self.node(Op::Add, &[start, length]);
                let size = self.node(Op::Len, &operands[..1]);
                let tests =
                    [[zero, start], [zero, length], [end, size]].map(|it| self.node(Op::Le, &it));
                let signs = self.both(tests[0], tests[1]);
                self.both(signs, tests[2])
            }
            Precondition::Signature => unreachable!("only its own opcode checks a signature"),
        }
    }

    /// That the operation succeeds, or `when` does not hold.
    pub(super) fn succeeds_when(
        &mut self,
        when: NodeId,
        op: &Op,
        mut operands: Vec<NodeId>,
        region: RegionId,
    ) -> NodeId {
        if op.precondition() == Some(Precondition::Signature) {
            let absent = self.filler(&self.graph[operands[0]].ty.clone());
            operands[0] = self.node(Op::Cond, &[when, operands[0], absent]);
            let is_signed = self.node(Op::IsSigned, &operands[..1]);
            let is_valid = self.assumed(op, operands, region);
            return self.node(Op::Eq, &[is_valid, is_signed]);
        }
        let succeeds = self.succeeds(op, &operands);
        let skipped = self.node(Op::Not, &[when]);
        self.node(Op::Or, &[skipped, succeeds])
    }

    fn within(&mut self, id: NodeId, bounds: &Type) -> NodeId {
        let mut all = self.truth(true);
        if bounds.covers(&self.graph[id].ty) {
            return all;
        }
        let (number, range) = match bounds {
            Type::Int(range) => (id, range.clone()),
            Type::Bytes { min, max } => (self.node(Op::Len, &[id]), Range::new(*min, *max)),
            Type::Array(element, _) if let Some((_, updates)) = self.updates(id, bounds) => {
                for (at, [index, new]) in updates.iter().enumerate() {
                    if updates.len() > MAX_COMPARED_UPDATES {
                        let last = self.node(Op::At, &[id, *index]);
                        let holds = self.within(last, element);
                        all = self.both(all, holds);
                        continue;
                    }
                    let either = [self.within(*new, element), self.is_overwritten(&updates[at..])];
                    let holds = self.node(Op::Or, &either);
                    all = self.both(all, holds);
                }
                return all;
            }
            _ => {
                for (index, bounds) in bounds.parts().into_iter().enumerate() {
                    let part = self.part(id, index);
                    let holds = self.within(part, bounds);
                    all = self.both(all, holds);
                }
                return all;
            }
        };
        let own = self.range(number);
        let (min, max) = (self.int(range.min.clone()), self.int(range.max.clone()));
        for (may_fail, pair) in
            [(own.min < range.min, [min, number]), (own.max > range.max, [number, max])]
        {
            if may_fail {
                let holds = self.node(Op::Le, &pair);
                all = self.both(all, holds);
            }
        }
        all
    }

    /// An array within `bounds`, and the index and value of each update that makes `id` of it.
    /// Narrowing these values alone lets the array stay stored.
    fn updates(&self, mut id: NodeId, bounds: &Type) -> Option<(NodeId, Vec<[NodeId; 2]>)> {
        let mut updates: Vec<[NodeId; 2]> = Vec::new();
        while !bounds.covers(&self.graph[id].ty) {
            let [before, index, new] = self.operands(id, &Op::Set)?;
            updates.push([index, new]);
            id = before;
        }
        updates.reverse();
        Some((id, updates))
    }

    /// Whether a later update has the index of the first.
    fn is_overwritten(&mut self, updates: &[[NodeId; 2]]) -> NodeId {
        let never = self.truth(false);
        updates[1..].iter().fold(never, |any, [index, _]| {
            let is_same = self.node(Op::Eq, &[updates[0][0], *index]);
            self.node(Op::Or, &[any, is_same])
        })
    }

    fn assume(&mut self, id: NodeId, bounds: Type, region: RegionId) -> NodeId {
        let (Some(Type::Array(element, _)), Some((mut array, updates))) =
            (self.graph[id].ty.narrowed(&bounds), self.updates(id, &bounds))
        else {
            return self.node(Op::Assume(bounds, region), &[id]);
        };
        for (at, &[index, mut new]) in updates.iter().enumerate() {
            if updates.len() > MAX_COMPARED_UPDATES {
                new = self.node(Op::At, &[id, index]);
            } else if at + 1 < updates.len() && !element.covers(&self.graph[new].ty) {
                let choice = [self.is_overwritten(&updates[at..]), self.filler(&element), new];
                new = self.node(Op::Cond, &choice);
            }
            let new = self.assume(new, (*element).clone(), region);
            array = self.node(Op::Set, &[array, index, new]);
        }
        array
    }

    /// The operation, where `region` asserts that it succeed.
    pub(super) fn assumed(
        &mut self,
        op: &Op,
        mut operands: Vec<NodeId>,
        region: RegionId,
    ) -> NodeId {
        if let Some((position, bounds)) = self.bounded_operand(op, &operands) {
            operands[position] = self.assume(operands[position], bounds, region);
        } else {
            let position = pinned_operand(op);
            operands[position] = self.node(Op::Pin(region), &[operands[position]]);
        }
        match op {
            Op::Narrow(_) => operands[0],
            _ => self.node(op.clone(), &operands),
        }
    }

    /// The operation's value where it has one, and some other value of its type elsewhere.
    pub(super) fn harmless(
        &mut self,
        node: &Node,
        mut operands: Vec<NodeId>,
        region: RegionId,
    ) -> NodeId {
        let succeeds = self.succeeds(&node.op, &operands);
        let stand_ins = match node.op.precondition().expect("the operation is partial") {
            Precondition::Index | Precondition::Within(_) | Precondition::Fits(_) => {
                let (at, bounds) = self.bounded_operand(&node.op, &operands).expect("it is typed");
                let own = self.graph[operands[at]].ty.narrowed(&bounds);
                vec![(at, self.filler(&own.unwrap_or(bounds)))]
            }
            Precondition::Divisor => vec![(1, self.int(1))],
            Precondition::Inside => vec![(1, self.int(0)), (2, self.int(0))],
            Precondition::Signature => unreachable!("a skipped check is given no signature"),
        };
        for (position, stand_in) in stand_ins {
            operands[position] = self.node(Op::Cond, &[succeeds, operands[position], stand_in]);
        }
        let mut total = self.assumed(&node.op, operands, region);
        if !node.ty.covers(&self.graph[total].ty) {
            let filler = self.filler(&node.ty);
            total = self.node(Op::Cond, &[succeeds, total, filler]);
            total = self.node(Op::Assume(node.ty.clone(), region), &[total]);
        }
        total
    }
}

/// The operand that ties a partial operation to its region, where no bounds can.
pub(in crate::compile::middle) fn pinned_operand(op: &Op) -> usize {
    usize::from(op.precondition() == Some(Precondition::Divisor))
}
