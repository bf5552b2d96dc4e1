//! Rewrites a total graph into a smaller one, using what each region's demands establish.

mod aggregate;
mod facts;
mod logic;
mod numeric;
mod spelled;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::region::{Demand, Ending, Region, Tail};
use super::updates::MAX_COMPARED_UPDATES;
use crate::ir::{Graph, Node, NodeId, Op, Output, Place, Type, Value, apply};

/// How deeply one rule may call on others.
const MAX_DEPTH: usize = 24;

/// The same tree of regions, every ending kept, over a new graph.
pub(super) fn simplify(graph: &Graph, root: &Region) -> (Builder, Region) {
    let uses: Vec<u32> = root.uses(graph);
    let sets = graph.iter().filter(|(id, node)| node.op == Op::Set && uses[id.index()] > 0);
    let mut pass: Pass<'_> = Pass {
        old: graph,
        rules: Simplifier::new(&root.place),
        copies: vec![None; graph.len()],
        copied: Vec::new(),
        tag: root.tag,
        sets: sets.map(|(id, _)| id).collect(),
    };
    pass.rules.compares_indexes = most_widenings(graph, &pass.sets) <= MAX_COMPARED_UPDATES;
    let root: Region = pass.region(root, None);
    (pass.rules.builder, root)
}

/// The most times that one chain of these updates widens its array.
fn most_widenings(graph: &Graph, sets: &[NodeId]) -> usize {
    let mut counts: FxHashMap<NodeId, usize> = FxHashMap::default();
    for &set in sets {
        let before = graph[set].operands[0];
        let widens = graph[before].ty != graph[set].ty;
        counts.insert(set, counts.get(&before).unwrap_or(&0) + usize::from(widens));
    }
    counts.into_values().max().unwrap_or(0)
}

struct Pass<'a> {
    old: &'a Graph,
    rules: Simplifier,
    copies: Vec<Option<NodeId>>,
    /// The order in which `copies` was filled, so that a region's end can undo its share.
    copied: Vec<NodeId>,
    /// The region that is being copied.
    tag: u32,
    /// Array updates, copied early so that reads which spell one out can share it.
    sets: Vec<NodeId>,
}

impl Pass<'_> {
    fn region(&mut self, region: &Region, entered_by: Option<(NodeId, bool)>) -> Region {
        let (copied, learned): (usize, usize) = (self.copied.len(), self.rules.learned.len());
        self.tag = region.tag;
        if let Some((condition, truth)) = entered_by {
            self.rules.learn(condition, truth, region.tag);
        }
        let mut demands: Vec<(Demand, Place)> = Vec::new();
        for (demand, place) in &region.demands {
            let id: NodeId = self.copy(demand.node());
            if matches!(demand, Demand::Evaluate(_)) && self.rules.builder.value(id).is_some() {
                continue;
            }
            for part in demand.on(id).conjuncts(&self.rules.builder) {
                if let Demand::Holds(condition) = part {
                    self.rules.learn(condition, true, region.tag);
                }
                demands.push((part, place.clone()));
            }
        }
        std::mem::take(&mut self.sets).into_iter().for_each(|set| _ = self.copy(set));
        let tail: Tail = match &region.tail {
            Tail::Fork { condition, then, otherwise } => {
                let condition: NodeId = self.copy(*condition);
                let then: Box<Region> = self.region(then, Some((condition, true))).into();
                let otherwise: Box<Region> =
                    self.region(otherwise, Some((condition, false))).into();
                Tail::Fork { condition, then, otherwise }
            }
            Tail::Ending(Ending { outputs, rest }) => {
                let outputs: Vec<Output> =
                    outputs.iter().map(|output| output.map(|id| self.copy(id))).collect();
                Tail::Ending(Ending { outputs, rest: *rest })
            }
        };
        self.copied.drain(copied..).for_each(|id| self.copies[id.index()] = None);
        self.rules.forget(learned);
        Region { tag: region.tag, demands, tail, place: region.place.clone() }
    }

    fn copy(&mut self, root: NodeId) -> NodeId {
        let mut pending: Vec<NodeId> = vec![root];
        loop {
            let id: NodeId = pending[pending.len() - 1];
            if let Some(copy) = self.copies[id.index()] {
                pending.pop();
                if pending.is_empty() {
                    return self.rules.current(copy);
                }
                continue;
            }
            let node: &Node = &self.old[id];
            let current = |id: &NodeId| self.copies[id.index()].map(|id| self.rules.current(id));
            match node.operands.iter().map(current).collect::<Option<Vec<NodeId>>>() {
                Some(operands) => {
                    self.rules.builder.here = node.place.clone();
                    // This region's facts may fold away the guard that made the operand safe.
                    let mut op: Op = node.op.clone();
                    if let Op::Assume(_, tag @ 1..) | Op::Pin(tag) = &mut op {
                        *tag = self.tag.max(*tag);
                    }
                    self.copies[id.index()] = Some(self.rules.make(op, &operands));
                    self.copied.push(id);
                }
                None => pending.extend(node.operands.iter().rev()),
            }
        }
    }
}

/// Builds nodes in their simplest form. Every operand is total, so any may be dropped.
pub(super) struct Simplifier {
    builder: Builder,
    /// What is known to stand for a node in the current region.
    facts: FxHashMap<NodeId, NodeId>,
    learned: Vec<NodeId>,
    /// The updates of each array at each computed index.
    updates: FxHashMap<(NodeId, NodeId), NodeId>,
    /// For each node, the innermost region whose assumptions it rests on.
    scopes: Vec<u32>,
    /// Whether a read of a widened array compares its index with that of each update.
    compares_indexes: bool,
    depth: usize,
}

impl Simplifier {
    fn new(here: &Place) -> Simplifier {
        Simplifier {
            builder: Builder::new(here),
            facts: FxHashMap::default(),
            learned: Vec::new(),
            updates: FxHashMap::default(),
            scopes: Vec::new(),
            compares_indexes: true,
            depth: 0,
        }
    }

    fn make(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.depth += 1;
        let rewritten: Option<NodeId> = self.fold(&op, operands).or_else(|| match self.depth {
            ..MAX_DEPTH => self.rewrite(&op, operands),
            _ => None,
        });
        self.depth -= 1;
        let mut id: NodeId = rewritten.unwrap_or_else(|| self.builder.node(op, operands));
        if let Type::Int(range) = &self.builder.graph[id].ty
            && let Some(only) = range.as_point().cloned()
        {
            id = self.builder.int(only);
        }
        if let Some([array, index, _]) = self.builder.operands(id, &Op::Set) {
            self.updates.insert((array, index), id);
        }
        self.current(id)
    }

    fn rewrite(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        self.logic(op, operands)
            .or_else(|| self.numeric(op, operands))
            .or_else(|| self.aggregate(op, operands))
    }

    /// An operation on constants. One without a value lies where a demand already refuses.
    fn fold(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        if operands.is_empty() || matches!(op, Op::Pin(_) | Op::CheckSig | Op::CheckDataSig) {
            return None;
        }
        let values: Vec<&Value> =
            operands.iter().map(|id| self.builder.value(*id)).collect::<Option<_>>()?;
        let ty: Type = self.builder.graph.type_of(op, operands).ok()?;
        let value: Value = apply(op, &values).unwrap_or_else(|_| ty.filler());
        Some(self.builder.constant(value, &ty))
    }

    fn not(&mut self, id: NodeId) -> NodeId {
        self.make(Op::Not, &[id])
    }

    fn scope(&mut self, id: NodeId) -> u32 {
        for index in self.scopes.len()..=id.index() {
            let node: &Node = &self.builder.graph[NodeId(index as u32)];
            let own: u32 = if let Op::Assume(_, tag) | Op::Pin(tag) = node.op { tag } else { 0 };
            let inherited = node.operands.iter().map(|operand| self.scopes[operand.index()]);
            self.scopes.push(inherited.fold(own, u32::max));
        }
        self.scopes[id.index()]
    }
}

#[cfg(test)]
mod tests;
