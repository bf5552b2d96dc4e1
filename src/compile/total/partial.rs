//! When each partial operation succeeds, and what stands for it once that is demanded.

use crate::compile::builder::Builder;
use crate::compile::updates::MAX_COMPARED_UPDATES;
use crate::ir::{Node, NodeId, Op, Range, Type};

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
        match (op, &self.graph[operands[0]].ty) {
            (Op::At | Op::Set, Type::Array(_, length)) => Some((1, Type::int(0, length - 1))),
            (Op::ToBytes(width), _) => Some((0, Type::Int(Range::unsigned(*width)))),
            (Op::Narrow(bounds), _) => Some((0, bounds.clone())),
            _ => None,
        }
    }

    /// Whether a partial operation other than a signature check has a value.
    pub(super) fn succeeds(&mut self, op: &Op, operands: &[NodeId]) -> NodeId {
        if let Some((position, bounds)) = self.bounded_operand(op, operands) {
            return self.within(operands[position], &bounds);
        }
        let zero: NodeId = self.int(0);
        let &[bytes, start, length] = operands else {
            let is_zero: NodeId = self.node(Op::Eq, &[operands[1], zero]);
            return self.node(Op::Not, &[is_zero]);
        };
        let end: NodeId = self.node(Op::Add, &[start, length]);
        let size: NodeId = self.node(Op::Len, &[bytes]);
        let tests: [NodeId; 3] =
            [[zero, start], [zero, length], [end, size]].map(|pair| self.node(Op::Le, &pair));
        let signs: NodeId = self.both(tests[0], tests[1]);
        self.both(signs, tests[2])
    }

    pub(super) fn succeeds_when(
        &mut self,
        when: NodeId,
        op: &Op,
        mut operands: Vec<NodeId>,
        tag: u32,
    ) -> NodeId {
        if let Op::CheckSig | Op::CheckDataSig = op {
            let absent: NodeId = self.filler(&self.graph[operands[0]].ty.clone());
            operands[0] = self.node(Op::Cond, &[when, operands[0], absent]);
            let is_signed: NodeId = self.node(Op::IsSigned, &operands[..1]);
            let is_valid: NodeId = self.assumed(op, operands, tag);
            return self.node(Op::Eq, &[is_valid, is_signed]);
        }
        let succeeds: NodeId = self.succeeds(op, &operands);
        let skipped: NodeId = self.node(Op::Not, &[when]);
        self.node(Op::Or, &[skipped, succeeds])
    }

    fn within(&mut self, id: NodeId, bounds: &Type) -> NodeId {
        let mut all: NodeId = self.truth(true);
        if bounds.covers(&self.graph[id].ty) {
            return all;
        }
        let (number, range): (NodeId, Range) = match bounds {
            Type::Int(range) => (id, range.clone()),
            Type::Bytes { min, max } => (self.node(Op::Len, &[id]), Range::new(*min, *max)),
            Type::Array(element, _) if let Some((_, updates)) = self.updates(id, bounds) => {
                for (at, [index, new]) in updates.iter().enumerate() {
                    if updates.len() > MAX_COMPARED_UPDATES {
                        let last: NodeId = self.node(Op::At, &[id, *index]);
                        let holds: NodeId = self.within(last, element);
                        all = self.both(all, holds);
                        continue;
                    }
                    let either: [NodeId; 2] =
                        [self.within(*new, element), self.is_overwritten(&updates[at..])];
                    let holds: NodeId = self.node(Op::Or, &either);
                    all = self.both(all, holds);
                }
                return all;
            }
            _ => {
                for (index, bounds) in bounds.parts().into_iter().enumerate() {
                    let part: NodeId = self.part(id, index);
                    let holds: NodeId = self.within(part, bounds);
                    all = self.both(all, holds);
                }
                return all;
            }
        };
        let own: Range = self.range(number);
        let (min, max): (NodeId, NodeId) =
            (self.int(range.min.clone()), self.int(range.max.clone()));
        for (may_fail, pair) in
            [(own.min < range.min, [min, number]), (own.max > range.max, [number, max])]
        {
            if may_fail {
                let holds: NodeId = self.node(Op::Le, &pair);
                all = self.both(all, holds);
            }
        }
        all
    }

    /// An array within `bounds`, and the index and value of each update that makes `id` of it.
    /// Narrowing these values alone lets the array stay packed.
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
        let never: NodeId = self.truth(false);
        updates[1..].iter().fold(never, |any, [index, _]| {
            let is_same: NodeId = self.node(Op::Eq, &[updates[0][0], *index]);
            self.node(Op::Or, &[any, is_same])
        })
    }

    fn assume(&mut self, id: NodeId, bounds: Type, tag: u32) -> NodeId {
        let (Some(Type::Array(element, _)), Some((mut array, updates))) =
            (self.graph[id].ty.narrowed(&bounds), self.updates(id, &bounds))
        else {
            return self.node(Op::Assume(bounds, tag), &[id]);
        };
        for (at, &[index, mut new]) in updates.iter().enumerate() {
            if updates.len() > MAX_COMPARED_UPDATES {
                new = self.node(Op::At, &[id, index]);
            } else if at + 1 < updates.len() && !element.covers(&self.graph[new].ty) {
                let choice: [NodeId; 3] =
                    [self.is_overwritten(&updates[at..]), self.filler(&element), new];
                new = self.node(Op::Cond, &choice);
            }
            let new: NodeId = self.assume(new, (*element).clone(), tag);
            array = self.node(Op::Set, &[array, index, new]);
        }
        array
    }

    /// The operation, where the region `tag` demands that it succeed.
    pub(super) fn assumed(&mut self, op: &Op, mut operands: Vec<NodeId>, tag: u32) -> NodeId {
        if let Some((position, bounds)) = self.bounded_operand(op, &operands) {
            operands[position] = self.assume(operands[position], bounds, tag);
        } else {
            let position: usize = usize::from(matches!(op, Op::Div | Op::Rem));
            operands[position] = self.node(Op::Pin(tag), &[operands[position]]);
        }
        match op {
            Op::Narrow(_) => operands[0],
            _ => self.node(op.clone(), &operands),
        }
    }

    /// The operation's value where it has one, and some other value of its type elsewhere.
    pub(super) fn harmless(&mut self, node: &Node, mut operands: Vec<NodeId>, tag: u32) -> NodeId {
        let succeeds: NodeId = self.succeeds(&node.op, &operands);
        let stand_ins: Vec<(usize, NodeId)> = match self.bounded_operand(&node.op, &operands) {
            Some((position, bounds)) => {
                let own: Option<Type> = self.graph[operands[position]].ty.narrowed(&bounds);
                vec![(position, self.filler(&own.unwrap_or(bounds)))]
            }
            None if node.op == Op::Slice => vec![(1, self.int(0)), (2, self.int(0))],
            None => vec![(1, self.int(1))],
        };
        for (position, stand_in) in stand_ins {
            operands[position] = self.node(Op::Cond, &[succeeds, operands[position], stand_in]);
        }
        let mut total: NodeId = self.assumed(&node.op, operands, tag);
        if !node.ty.covers(&self.graph[total].ty) {
            let filler: NodeId = self.filler(&node.ty);
            total = self.node(Op::Cond, &[succeeds, total, filler]);
            total = self.node(Op::Assume(node.ty.clone(), tag), &[total]);
        }
        total
    }
}
