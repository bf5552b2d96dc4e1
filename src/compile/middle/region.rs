//! A method as the passes see it: a binary tree of regions, each a set of assertions.
//!
//! A spend is allowed when every assertion on its path is met, so their order carries no meaning.

use super::builder::Builder;
use crate::ir::{Block, End, Graph, Lock, Method, NodeId, Op, Output, Place, RegionId, Rest, Step};

#[derive(Clone, Debug)]
pub(crate) struct Region {
    pub(crate) id: RegionId,
    pub(crate) assertions: Vec<(Assertion, Place)>,
    pub(crate) tail: Tail,
    pub(crate) place: Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Assertion {
    Holds(NodeId),
    /// Its partial operations succeed.
    Evaluate(NodeId),
    Wait(Lock, NodeId),
}

#[derive(Clone, Debug)]
pub(crate) enum Tail {
    Fork { condition: NodeId, then: Box<Region>, otherwise: Box<Region> },
    Ending(Ending),
}

#[derive(Clone, Debug)]
pub(crate) struct Ending {
    pub(crate) outputs: Vec<Output>,
    pub(crate) rest: Rest,
}

impl Assertion {
    pub(crate) fn node(self) -> NodeId {
        let (Assertion::Holds(id) | Assertion::Evaluate(id) | Assertion::Wait(_, id)) = self;
        id
    }

    pub(super) fn on(self, id: NodeId) -> Assertion {
        match self {
            Assertion::Holds(_) => Assertion::Holds(id),
            Assertion::Evaluate(_) => Assertion::Evaluate(id),
            Assertion::Wait(lock, _) => Assertion::Wait(lock, id),
        }
    }

    /// This assertion, with a conjunction taken apart from left to right.
    pub(super) fn conjuncts(self, builder: &Builder) -> Vec<Assertion> {
        let Assertion::Holds(whole) = self else { return vec![self] };
        let mut seen: rustc_hash::FxHashSet<NodeId> = rustc_hash::FxHashSet::default();
        let mut pending = vec![whole];
        let mut parts: Vec<Assertion> = Vec::new();
        while let Some(id) = pending.pop() {
            match builder.operands(id, &Op::And) {
                _ if !seen.insert(id) || builder.as_truth(id) == Some(true) => {}
                Some([left, right]) => pending.extend([right, left]),
                None => parts.push(Assertion::Holds(id)),
            }
        }
        parts
    }
}

impl Region {
    /// A method's body, over a graph in which equal expressions are shared.
    pub(super) fn of(method: &Method, is_optimised: bool) -> (Builder, Region) {
        let mut builder = Builder::new(&method.place);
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
        let mut root = Region::from_block(&method.body, &builder, &copies);
        root.number(&mut { RegionId::OUTERMOST });
        (builder, root)
    }

    fn from_block(block: &Block, builder: &Builder, copies: &[NodeId]) -> Region {
        let copy = |id: NodeId| copies[id.index()];
        let bare = |tail: Tail| Region {
            id: RegionId::OUTERMOST,
            assertions: vec![],
            tail,
            place: block.place.clone(),
        };
        let mut region: Region = match &block.end {
            End::Outputs { outputs, rest } => {
                let outputs: Vec<Output> = outputs.iter().map(|output| output.map(copy)).collect();
                bare(Tail::Ending(Ending { outputs, rest: *rest }))
            }
            End::Branches { arms, default } => {
                let default = Region::from_block(default, builder, copies);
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
            Step::Check { condition, place, .. } => {
                Some((Assertion::Holds(copy(*condition)), place))
            }
            Step::Evaluate { value } => Some((Assertion::Evaluate(copy(*value)), &block.place)),
            Step::Wait { lock, until, place } => {
                Some((Assertion::Wait(*lock, copy(*until)), place))
            }
            Step::Log { .. } | Step::Emit { .. } | Step::Allow { .. } => None,
        });
        let own = own.flat_map(|(assertion, place)| {
            assertion.conjuncts(builder).into_iter().map(|part| (part, place.clone()))
        });
        region.assertions.splice(0..0, own);
        region
    }

    /// Numbers this region and those inside it from `next` on, each before its own.
    pub(super) fn number(&mut self, next: &mut RegionId) {
        self.id = std::mem::replace(next, next.next());
        if let Tail::Fork { then, otherwise, .. } = &mut self.tail {
            then.number(next);
            otherwise.number(next);
        }
    }

    /// For each ending in order, one region that asserts all that leads to it.
    pub(super) fn paths(&self, builder: &mut Builder) -> Vec<Region> {
        let mut paths: Vec<Region> = match &self.tail {
            Tail::Ending(_) => return vec![self.clone()],
            Tail::Fork { condition, then, otherwise } => {
                let place = builder.graph[*condition].place.clone();
                builder.here = place.clone();
                let opposite = builder.node(Op::Not, &[*condition]);
                let mut paths: Vec<Region> = Vec::new();
                for (side, holds) in [(then, *condition), (otherwise, opposite)] {
                    for mut path in side.paths(builder) {
                        path.assertions.insert(0, (Assertion::Holds(holds), place.clone()));
                        paths.push(path);
                    }
                }
                paths
            }
        };
        for path in &mut paths {
            path.assertions.splice(0..0, self.assertions.iter().cloned());
        }
        paths
    }

    /// The endings, arms before their default.
    pub(crate) fn endings(&self) -> Vec<&Ending> {
        match &self.tail {
            Tail::Ending(ending) => vec![ending],
            Tail::Fork { then, otherwise, .. } => [then.endings(), otherwise.endings()].concat(),
        }
    }

    /// The nodes that this region itself names, each with the condition that guards it.
    pub(super) fn roots(&self) -> Vec<(NodeId, Option<NodeId>)> {
        let mut roots: Vec<(NodeId, Option<NodeId>)> =
            self.assertions.iter().map(|(assertion, _)| (assertion.node(), None)).collect();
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
    pub(crate) fn uses(&self, graph: &Graph) -> Vec<u32> {
        let mut uses: Vec<u32> = vec![0; graph.len()];
        let mut pending = vec![self];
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
