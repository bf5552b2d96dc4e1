//! Turns partial operations into total ones and demands, so that later passes may evaluate any
//! expression early, late, once or never.
//!
//! An operation that its region is certain to evaluate becomes a demand and an assumption. One
//! that a guard may skip gets harmless operands, and a demand that counts only when it is reached.

use std::collections::{BTreeMap, BTreeSet};

use super::builder::Builder;
use super::region::{Demand, Region, Tail};
use crate::ir::{Graph, Node, NodeId, Op, Place, Range, Type};

pub(super) fn totalise(builder: &mut Builder, root: &mut Region) {
    let mut tainted: Vec<bool> = Vec::with_capacity(builder.graph.len());
    for (_, node) in builder.graph.iter() {
        let inside: bool = node.operands.iter().any(|operand| tainted[operand.index()]);
        tainted.push(inside || is_partial(&builder.graph, node));
    }
    let (totals, settled) = (vec![None; tainted.len()], vec![false; tainted.len()]);
    Totaliser { builder, tainted, totals, settled }.region(root);
}

/// Whether the operands' types leave room for this operation to refuse.
fn is_partial(graph: &Graph, node: &Node) -> bool {
    let types: Vec<&Type> = node.operands.iter().map(|id| &graph[*id].ty).collect();
    may_refuse(&node.op, &types)
}

pub(super) fn may_refuse(op: &Op, operands: &[&Type]) -> bool {
    match (op, operands) {
        (Op::At | Op::Set, [Type::Array(_, length), Type::Int(index), ..]) => {
            !Range::new(0, length - 1).covers(index)
        }
        (Op::Div | Op::Rem, [_, Type::Int(divisor)]) => divisor.contains(&0.into()),
        (Op::Narrow(bounds), [ty]) => !bounds.covers(ty),
        (Op::Slice, [Type::Bytes { min, .. }, Type::Int(start), Type::Int(length)]) => {
            !Range::new(0, *min).covers(&start.add(length).join(start).join(length))
        }
        (Op::ToBytes(width), [Type::Int(range)]) => !Range::unsigned(*width).covers(range),
        (Op::CheckSig | Op::CheckDataSig, _) => true,
        _ => false,
    }
}

struct Totaliser<'a> {
    builder: &'a mut Builder,
    /// Whether evaluating each original node may refuse.
    tainted: Vec<bool>,
    /// The total form of tainted nodes, in the current region.
    totals: Vec<Option<NodeId>>,
    /// The nodes that this region or one around it is certain to evaluate.
    settled: Vec<bool>,
}

/// What one region has done, to be undone when it ends.
struct Progress {
    tag: u32,
    demands: Vec<(Demand, Place)>,
    translated: Vec<NodeId>,
    /// Partial operations that have had their demand.
    demanded: BTreeSet<NodeId>,
}

impl Totaliser<'_> {
    fn region(&mut self, region: &mut Region) {
        let roots: Vec<(NodeId, Option<NodeId>)> = region.roots();
        let certain: Vec<NodeId> = self.settle(&roots);
        let mut progress: Progress =
            Progress { tag: region.tag, demands: vec![], translated: vec![], demanded: [].into() };
        for (demand, place) in std::mem::take(&mut region.demands) {
            let total: NodeId = self.translate(demand.node(), &mut progress);
            if !matches!(demand, Demand::Evaluate(_)) {
                progress.demands.push((demand.on(total), place));
            }
        }
        roots.iter().for_each(|(root, _)| _ = self.translate(*root, &mut progress));
        self.demand_where_reached(&roots, &certain, &mut progress);
        for (demand, place) in progress.demands {
            let parts: Vec<Demand> = demand.conjuncts(self.builder);
            region.demands.extend(parts.into_iter().map(|part| (part, place.clone())));
        }
        match &mut region.tail {
            Tail::Fork { condition, then, otherwise } => {
                *condition = self.total(*condition);
                self.region(then);
                self.region(otherwise);
            }
            Tail::Ending(ending) => {
                ending.outputs.iter_mut().for_each(|out| *out = out.map(|id| self.total(id)));
            }
        }
        progress.translated.iter().for_each(|id| self.totals[id.index()] = None);
        certain.iter().for_each(|id| self.settled[id.index()] = false);
    }

    fn total(&self, id: NodeId) -> NodeId {
        self.totals[id.index()].unwrap_or(id)
    }

    /// Marks and lists the tainted nodes that this region is the first to be certain of.
    fn settle(&mut self, roots: &[(NodeId, Option<NodeId>)]) -> Vec<NodeId> {
        let unguarded = roots.iter().filter(|(_, guard)| guard.is_none());
        let mut pending: Vec<NodeId> = unguarded.map(|(id, _)| *id).collect();
        let mut certain: Vec<NodeId> = Vec::new();
        while let Some(id) = pending.pop() {
            if self.tainted[id.index()] && !std::mem::replace(&mut self.settled[id.index()], true) {
                let node: &Node = &self.builder.graph[id];
                let is_lazy: bool = matches!(node.op, Op::Cond | Op::And | Op::Or);
                pending.extend(if is_lazy { &node.operands[..1] } else { &node.operands });
                certain.push(id);
            }
        }
        certain
    }

    fn translate(&mut self, root: NodeId, progress: &mut Progress) -> NodeId {
        let mut pending: Vec<(NodeId, bool)> = vec![(root, false)];
        while let Some((id, is_ready)) = pending.pop() {
            if !self.tainted[id.index()] || self.totals[id.index()].is_some() {
                continue;
            }
            if is_ready {
                self.totals[id.index()] = Some(self.rebuild(id, progress));
                progress.translated.push(id);
            } else {
                pending.push((id, true));
                pending.extend(self.builder.graph[id].operands.iter().rev().map(|id| (*id, false)));
            }
        }
        self.total(root)
    }

    /// An original node, and the total forms of its operands.
    fn open(&mut self, id: NodeId) -> (Node, Vec<NodeId>) {
        let node: Node = self.builder.graph[id].clone();
        self.builder.here = node.place.clone();
        let operands: Vec<NodeId> = node.operands.iter().map(|id| self.total(*id)).collect();
        (node, operands)
    }

    fn rebuild(&mut self, id: NodeId, progress: &mut Progress) -> NodeId {
        let (node, operands): (Node, Vec<NodeId>) = self.open(id);
        if !is_partial(&self.builder.graph, &node) {
            return match node.op {
                Op::Narrow(_) => operands[0],
                op => self.builder.node(op, &operands),
            };
        }
        let is_signature: bool = matches!(node.op, Op::CheckSig | Op::CheckDataSig);
        if !self.settled[id.index()] {
            return match is_signature {
                true => self.builder.node(Op::IsSigned, &operands[..1]),
                false => self.builder.harmless(&node, operands, progress.tag),
            };
        }
        let total: NodeId = self.builder.assumed(&node.op, operands.clone(), progress.tag);
        let demand: Demand = match is_signature {
            true => Demand::Evaluate(total),
            false => Demand::Holds(self.builder.succeeds(&node.op, &operands)),
        };
        progress.demands.push((demand, node.place));
        progress.demanded.insert(id);
        total
    }

    /// Demands of each remaining partial operation that it succeeds if evaluation reaches it.
    fn demand_where_reached(
        &mut self,
        roots: &[(NodeId, Option<NodeId>)],
        certain: &[NodeId],
        progress: &mut Progress,
    ) {
        let always: NodeId = self.builder.truth(true);
        let mut reached: BTreeMap<NodeId, NodeId> =
            certain.iter().map(|id| (*id, always)).collect();
        for (root, guard) in roots {
            let when: NodeId = guard.map_or(always, |guard| self.total(guard));
            self.reach(&mut reached, *root, when);
        }
        while let Some((id, when)) = reached.pop_last() {
            let (node, totals): (Node, Vec<NodeId>) = self.open(id);
            for (position, operand) in node.operands.iter().enumerate() {
                let guard: NodeId = match (&node.op, position) {
                    _ if !self.tainted[operand.index()] => continue,
                    (Op::Cond | Op::And, 1) => totals[0],
                    (Op::Cond, 2) | (Op::Or, 1) => self.builder.node(Op::Not, &totals[..1]),
                    _ => always,
                };
                let when: NodeId = self.builder.both(when, guard);
                self.reach(&mut reached, *operand, when);
            }
            if is_partial(&self.builder.graph, &node) && !progress.demanded.contains(&id) {
                let holds: NodeId =
                    self.builder.succeeds_when(when, &node.op, totals, progress.tag);
                progress.demands.push((Demand::Holds(holds), node.place));
            }
        }
    }

    fn reach(&mut self, reached: &mut BTreeMap<NodeId, NodeId>, id: NodeId, when: NodeId) {
        if self.tainted[id.index()] && !self.settled[id.index()] {
            let when: NodeId = match reached.get(&id) {
                Some(before) => self.builder.node(Op::Or, &[*before, when]),
                None => when,
            };
            reached.insert(id, when);
        }
    }
}

impl Builder {
    fn both(&mut self, left: NodeId, right: NodeId) -> NodeId {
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
    fn succeeds(&mut self, op: &Op, operands: &[NodeId]) -> NodeId {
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

    fn succeeds_when(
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

    /// The operation, where the region `tag` demands that it succeed.
    fn assumed(&mut self, op: &Op, mut operands: Vec<NodeId>, tag: u32) -> NodeId {
        if let Some((position, bounds)) = self.bounded_operand(op, &operands) {
            operands[position] = self.node(Op::Assume(bounds, tag), &[operands[position]]);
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
    fn harmless(&mut self, node: &Node, mut operands: Vec<NodeId>, tag: u32) -> NodeId {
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
