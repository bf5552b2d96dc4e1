//! Rewrites a total graph into a smaller one, using what each region's assertions establish.

mod aggregate;
mod facts;
mod logic;
mod numeric;
mod unrolled;

use rustc_hash::FxHashMap;

use super::builder::Builder;
use super::region::{Assertion, Ending, Region, Tail};
use super::updates::MAX_COMPARED_UPDATES;
use crate::ir::{Graph, NodeId, Op, Output, Place, Precondition, RegionId, Type, Value};

/// How deeply one rule may call on others.
const MAX_DEPTH: usize = 24;

/// What the simplifier learns from a comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Learning {
    /// The bound that a constant sets.
    Bounds,
    /// Also what the order of two unknown numbers says of each, and of their difference. That ties
    /// more values to their regions, which may lengthen a script.
    Orders,
}

/// The same tree of regions, every ending kept, over a new graph.
pub(super) fn simplify(graph: &Graph, root: &Region, learning: Learning) -> (Builder, Region) {
    let uses = root.uses(graph);
    let sets = graph.iter().filter(|(id, node)| node.op == Op::Set && uses[id.index()] > 0);
    let mut pass = Pass {
        old: graph,
        rules: Simplifier::new(&root.place, learning),
        copies: vec![None; graph.len()],
        copied: Vec::new(),
        region: root.id,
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
    region: RegionId,
    /// Array updates, copied early so that reads which write one out can share it.
    sets: Vec<NodeId>,
}

impl Pass<'_> {
    fn region(&mut self, region: &Region, entered_by: Option<(NodeId, bool)>) -> Region {
        let (copied, learned): (usize, usize) = (self.copied.len(), self.rules.learned.len());
        self.region = region.id;
        if let Some((condition, truth)) = entered_by {
            self.rules.learn(condition, truth, region.id);
        }
        let mut assertions: Vec<(Assertion, Place)> = Vec::new();
        for (assertion, place) in &region.assertions {
            let id = self.copy(assertion.node());
            if matches!(assertion, Assertion::Evaluate(_)) && self.rules.builder.value(id).is_some()
            {
                continue;
            }
            for part in assertion.on(id).conjuncts(&self.rules.builder) {
                if let Assertion::Holds(condition) = part {
                    self.rules.learn(condition, true, region.id);
                }
                assertions.push((part, place.clone()));
            }
        }
        std::mem::take(&mut self.sets).into_iter().for_each(|set| _ = self.copy(set));
        let tail: Tail = match &region.tail {
            Tail::Fork { condition, then, otherwise } => {
                let condition = self.copy(*condition);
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
        Region { id: region.id, assertions, tail, place: region.place.clone() }
    }

    fn copy(&mut self, root: NodeId) -> NodeId {
        let mut pending = vec![root];
        loop {
            let id = pending[pending.len() - 1];
            if let Some(copy) = self.copies[id.index()] {
                pending.pop();
                if pending.is_empty() {
                    return self.rules.current(copy);
                }
                continue;
            }
            let node = &self.old[id];
            let current = |id: &NodeId| self.copies[id.index()].map(|id| self.rules.current(id));
            match node.operands.iter().map(current).collect::<Option<Vec<NodeId>>>() {
                Some(operands) => {
                    self.rules.builder.here = node.place.clone();
                    // This region's facts may fold away the guard that made the operand safe.
                    let mut op = node.op.clone();
                    if let Op::Assume(_, region) | Op::Pin(region) = &mut op
                        && *region != RegionId::EVERYWHERE
                    {
                        *region = self.region.max(*region);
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
    learning: Learning,
    /// What is known of pairs of numbers, the lesser first, each without its assumptions.
    orders: FxHashMap<[NodeId; 2], facts::Order>,
    /// The updates of each array at each computed index.
    updates: FxHashMap<(NodeId, NodeId), NodeId>,
    /// For each node, the innermost region whose assumptions it rests on.
    regions: Vec<RegionId>,
    /// Whether a read of a widened array compares its index with that of each update.
    compares_indexes: bool,
    depth: usize,
}

impl Simplifier {
    fn new(here: &Place, learning: Learning) -> Simplifier {
        Simplifier {
            builder: Builder::new(here),
            facts: FxHashMap::default(),
            learned: Vec::new(),
            learning,
            orders: FxHashMap::default(),
            updates: FxHashMap::default(),
            regions: Vec::new(),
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
        let mut id = rewritten.unwrap_or_else(|| self.builder.node(op, operands));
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

    /// An operation on constants. One without a value lies where an assertion already refuses.
    fn fold(&mut self, op: &Op, operands: &[NodeId]) -> Option<NodeId> {
        let is_signature = op.precondition() == Some(Precondition::Signature);
        if operands.is_empty() || is_signature || matches!(op, Op::Pin(_)) {
            return None;
        }
        let values: Vec<&Value> =
            operands.iter().map(|id| self.builder.value(*id)).collect::<Option<_>>()?;
        let ty = self.builder.graph.type_of(op, operands).ok()?;
        let value = op.apply(&values).unwrap_or_else(|_| ty.filler());
        Some(self.builder.constant(value, &ty))
    }

    fn not(&mut self, id: NodeId) -> NodeId {
        self.make(Op::Not, &[id])
    }

    /// The innermost region whose assumptions `id` rests on.
    fn region_of(&mut self, id: NodeId) -> RegionId {
        for index in self.regions.len()..=id.index() {
            let node = &self.builder.graph[NodeId(index as u32)];
            let own = match node.op {
                Op::Assume(_, region) | Op::Pin(region) => region,
                _ => RegionId::EVERYWHERE,
            };
            let inherited = node.operands.iter().map(|operand| self.regions[operand.index()]);
            self.regions.push(inherited.fold(own, RegionId::max));
        }
        self.regions[id.index()]
    }
}

#[cfg(test)]
mod tests;
