//! Turns partial operations into total ones and demands, so that later passes may evaluate any
//! expression early, late, once or never.
//!
//! An operation that its region is certain to evaluate becomes a demand and an assumption. One
//! that a guard may skip gets harmless operands, and a demand that counts only when it is reached.

mod partial;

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
