//! A method as the passes see it: a binary tree of regions, each a set of demands.
//!
//! A spend is allowed when every demand on its path is met, so their order carries no meaning.

use super::builder::Builder;
use crate::ir::{Block, End, Graph, Lock, Method, NodeId, Op, Output, Place, Rest, Step};

/// The tag of an assumption that holds everywhere.
pub(super) const EVERYWHERE: u32 = 0;
/// The tag of a method's outermost region. Inner ones are numbered on from it, parents first.
pub(super) const OUTERMOST: u32 = 1;

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub(super) tag: u32,
    pub(super) demands: Vec<(Demand, Place)>,
    pub(super) tail: Tail,
    pub(super) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Demand {
    Holds(NodeId),
    /// Its partial operations succeed.
    Evaluate(NodeId),
    Wait(Lock, NodeId),
}

#[derive(Clone, Debug)]
pub(super) enum Tail {
    Fork { condition: NodeId, then: Box<Region>, otherwise: Box<Region> },
    Ending(Ending),
}

#[derive(Clone, Debug)]
pub(super) struct Ending {
    pub(super) outputs: Vec<Output>,
    pub(super) rest: Rest,
}

impl Demand {
    pub(super) fn node(self) -> NodeId {
        let (Demand::Holds(id) | Demand::Evaluate(id) | Demand::Wait(_, id)) = self;
        id
    }

    pub(super) fn on(self, id: NodeId) -> Demand {
        match self {
            Demand::Holds(_) => Demand::Holds(id),
            Demand::Evaluate(_) => Demand::Evaluate(id),
            Demand::Wait(lock, _) => Demand::Wait(lock, id),
        }
    }

    /// This demand, with a conjunction taken apart from left to right.
    pub(super) fn conjuncts(self, builder: &Builder) -> Vec<Demand> {
        let Demand::Holds(whole) = self else { return vec![self] };
        let mut seen: rustc_hash::FxHashSet<NodeId> = rustc_hash::FxHashSet::default();
        let mut pending: Vec<NodeId> = vec![whole];
        let mut parts: Vec<Demand> = Vec::new();
        while let Some(id) = pending.pop() {
            match builder.operands(id, &Op::And) {
                _ if !seen.insert(id) || builder.as_truth(id) == Some(true) => {}
                Some([left, right]) => pending.extend([right, left]),
                None => parts.push(Demand::Holds(id)),
            }
        }
        parts
    }
}

impl Region {
    /// A method's body, over a graph in which equal expressions are shared.
    pub(super) fn of(method: &Method, is_optimised: bool) -> (Builder, Region) {
        let mut builder: Builder = Builder::new(&method.place);
        let mut copies: Vec<NodeId> = Vec::with_capacity(method.graph.len());
        for (_, node) in method.graph.iter() {
            let operands: Vec<NodeId> = node.operands.iter().map(|id| copies[id.index()]).collect();
            builder.here = node.place.clone();
            copies.push(match &node.op {
                Op::Const(value, ty) => builder.constant(value.clone(), ty),
                Op::Narrow(bounds) => builder.narrow(operands[0], bounds),
                Op::Cond if is_optimised && let Some(check) = builder.one_signature(&operands) => {
                    check
                }
                Op::Cond if let Some(update) = builder.chosen_update(&operands) => update,
                op => builder.node(op.clone(), &operands),
            });
        }
        let mut root: Region = Region::from_block(&method.body, &builder, &copies);
        root.number(&mut { OUTERMOST });
        (builder, root)
    }

    fn from_block(block: &Block, builder: &Builder, copies: &[NodeId]) -> Region {
        let copy = |id: NodeId| copies[id.index()];
        let bare =
            |tail: Tail| Region { tag: 0, demands: vec![], tail, place: block.place.clone() };
        let mut region: Region = match &block.end {
            End::Outputs { outputs, rest } => {
                let outputs: Vec<Output> = outputs.iter().map(|output| output.map(copy)).collect();
                bare(Tail::Ending(Ending { outputs, rest: *rest }))
            }
            End::Branches { arms, default } => {
                let default: Region = Region::from_block(default, builder, copies);
                arms.iter().rev().fold(default, |otherwise, arm| {
                    bare(Tail::Fork {
                        condition: copy(arm.when),
                        then: Box::new(Region::from_block(&arm.then, builder, copies)),
                        otherwise: Box::new(otherwise),
                    })
                })
            }
        };
        let own = block.steps.iter().filter_map(|step| match step {
            Step::Check { condition, place, .. } => Some((Demand::Holds(copy(*condition)), place)),
            Step::Evaluate { value } => Some((Demand::Evaluate(copy(*value)), &block.place)),
            Step::Wait { lock, until, place } => Some((Demand::Wait(*lock, copy(*until)), place)),
            _ => None,
        });
        let own = own.flat_map(|(demand, place)| {
            demand.conjuncts(builder).into_iter().map(|part| (part, place.clone()))
        });
        region.demands.splice(0..0, own);
        region
    }

    pub(super) fn number(&mut self, next: &mut u32) {
        self.tag = std::mem::replace(next, *next + 1);
        if let Tail::Fork { then, otherwise, .. } = &mut self.tail {
            then.number(next);
            otherwise.number(next);
        }
    }

    /// For each ending in order, one region that demands all that leads to it.
    pub(super) fn paths(&self, builder: &mut Builder) -> Vec<Region> {
        let mut paths: Vec<Region> = match &self.tail {
            Tail::Ending(_) => return vec![self.clone()],
            Tail::Fork { condition, then, otherwise } => {
                let place: Place = builder.graph[*condition].place.clone();
                builder.here = place.clone();
                let opposite: NodeId = builder.node(Op::Not, &[*condition]);
                let mut paths: Vec<Region> = Vec::new();
                for (side, holds) in [(then, *condition), (otherwise, opposite)] {
                    for mut path in side.paths(builder) {
                        path.demands.insert(0, (Demand::Holds(holds), place.clone()));
                        paths.push(path);
                    }
                }
                paths
            }
        };
        for path in &mut paths {
            path.demands.splice(0..0, self.demands.iter().cloned());
        }
        paths
    }

    /// The endings, arms before their default.
    pub(super) fn endings(&self) -> Vec<&Ending> {
        match &self.tail {
            Tail::Ending(ending) => vec![ending],
            Tail::Fork { then, otherwise, .. } => [then.endings(), otherwise.endings()].concat(),
        }
    }

    /// The nodes that this region itself names, each with the condition that guards it.
    pub(super) fn roots(&self) -> Vec<(NodeId, Option<NodeId>)> {
        let mut roots: Vec<(NodeId, Option<NodeId>)> =
            self.demands.iter().map(|(demand, _)| (demand.node(), None)).collect();
        match &self.tail {
            Tail::Fork { condition, .. } => roots.push((*condition, None)),
            Tail::Ending(ending) => {
                for output in &ending.outputs {
                    roots.extend(output.when.map(|when| (when, None)));
                    roots.extend(output.parts().into_iter().map(|part| (part, output.when)));
                }
            }
        }
        roots
    }

    /// How often each node is used by this region and those inside it; zero for a dead node.
    pub(super) fn uses(&self, graph: &Graph) -> Vec<u32> {
        let mut uses: Vec<u32> = vec![0; graph.len()];
        let mut pending: Vec<&Region> = vec![self];
        while let Some(region) = pending.pop() {
            region.roots().iter().for_each(|(id, _)| uses[id.index()] += 1);
            if let Tail::Fork { then, otherwise, .. } = &region.tail {
                pending.extend([&**then, &**otherwise]);
            }
        }
        for (id, node) in graph.iter().rev() {
            if uses[id.index()] > 0 {
                node.operands.iter().for_each(|operand| uses[operand.index()] += 1);
            }
        }
        uses
    }
}
