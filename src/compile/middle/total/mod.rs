//! Turns partial operations into total ones and assertions, so that later passes may evaluate any
//! expression early, late, once or never.
//!
//! An operation that its region is certain to evaluate becomes an assertion and an assumption. One
//! that a guard may skip gets harmless operands, and an assertion that counts only when it is reached.

mod partial;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use partial::pinned_operand;

use super::builder::Builder;
use super::region::{Assertion, Region, Tail};
use crate::ir::{Graph, Node, NodeId, Op, Place, Precondition, RegionId, Type};

pub(super) fn totalise(builder: &mut Builder, root: &mut Region) {
    let mut tainted: Vec<bool> = Vec::with_capacity(builder.graph.len());
    for (_, node) in builder.graph.iter() {
        let inside = node.operands.iter().any(|operand| tainted[operand.index()]);
        tainted.push(inside || is_partial(&builder.graph, node));
    }
    let (totals, settled) = (vec![None; tainted.len()], vec![false; tainted.len()]);
    Totaliser { builder, tainted, totals, settled }.region(root);
}

/// Whether the operands' types leave room for this operation to refuse.
fn is_partial(graph: &Graph, node: &Node) -> bool {
    let types: Vec<&Type> = node.operands.iter().map(|id| &graph[*id].ty).collect();
    node.op.may_refuse(&types)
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
    region: RegionId,
    assertions: Vec<(Assertion, Place)>,
    translated: Vec<NodeId>,
    /// Partial operations that have had their assertion.
    asserted: BTreeSet<NodeId>,
}

impl Totaliser<'_> {
    fn region(&mut self, region: &mut Region) {
        let roots = region.roots();
        let certain = self.settle(&roots);
        let mut progress = Progress {
            region: region.id,
            assertions: vec![],
            translated: vec![],
            asserted: [].into(),
        };
        for (assertion, place) in std::mem::take(&mut region.assertions) {
            let total = self.translate(assertion.node(), &mut progress);
            if !matches!(assertion, Assertion::Evaluate(_)) {
                progress.assertions.push((assertion.on(total), place));
            }
        }
        roots.iter().for_each(|(root, _)| _ = self.translate(*root, &mut progress));
        self.assert_where_reached(&roots, &certain, &mut progress);
        for (assertion, place) in progress.assertions {
            let parts = assertion.conjuncts(self.builder);
            region.assertions.extend(parts.into_iter().map(|part| (part, place.clone())));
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
                let node = &self.builder.graph[id];
                pending.extend(if node.op.is_lazy() {
                    &node.operands[..1]
                } else {
                    &node.operands
                });
                certain.push(id);
            }
        }
        certain
    }

    fn translate(&mut self, root: NodeId, progress: &mut Progress) -> NodeId {
        let mut pending = vec![(root, false)];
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
        let node = self.builder.graph[id].clone();
        self.builder.here = node.place.clone();
        let operands: Vec<NodeId> = node.operands.iter().map(|id| self.total(*id)).collect();
        (node, operands)
    }

    fn rebuild(&mut self, id: NodeId, progress: &mut Progress) -> NodeId {
        let (node, operands) = self.open(id);
        if !is_partial(&self.builder.graph, &node) {
            return match node.op {
                Op::Narrow(_) => operands[0],
                op => self.builder.node(op, &operands),
            };
        }
        let is_signature = node.op.precondition() == Some(Precondition::Signature);
        if !self.settled[id.index()] && is_signature {
            return self.builder.node(Op::IsSigned, &operands[..1]);
        } else if !self.settled[id.index()] {
            return self.builder.harmless(&node, operands, progress.region);
        }
        let total = self.builder.assumed(&node.op, operands.clone(), progress.region);
        // No opcode tells a wrong signature from a right one without refusing.
        let assertion = if is_signature {
            Assertion::Evaluate(total)
        } else {
            Assertion::Holds(self.builder.succeeds(&node.op, &operands))
        };
        progress.assertions.push((assertion, node.place));
        progress.asserted.insert(id);
        total
    }

    /// Asserts of each remaining partial operation that it succeeds if evaluation reaches it.
    fn assert_where_reached(
        &mut self,
        roots: &[(NodeId, Option<NodeId>)],
        certain: &[NodeId],
        progress: &mut Progress,
    ) {
        let always = self.builder.truth(true);
        let mut reached: BTreeMap<NodeId, NodeId> =
            certain.iter().map(|id| (*id, always)).collect();
        for (root, guard) in roots {
            let when = guard.map_or(always, |guard| self.total(guard));
            self.reach(&mut reached, *root, when);
        }
        while let Some((id, when)) = reached.pop_last() {
            let (node, totals) = self.open(id);
            for (position, operand) in node.operands.iter().enumerate() {
                let guard = match node.op.guard(position) {
                    _ if !self.tainted[operand.index()] => continue,
                    Some(true) => totals[0],
                    Some(false) => self.builder.node(Op::Not, &totals[..1]),
                    None => always,
                };
                let when = self.builder.both(when, guard);
                self.reach(&mut reached, *operand, when);
            }
            if is_partial(&self.builder.graph, &node) && !progress.asserted.contains(&id) {
                let holds = self.builder.succeeds_when(when, &node.op, totals, progress.region);
                progress.assertions.push((Assertion::Holds(holds), node.place));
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
