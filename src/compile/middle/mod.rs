//! The middle end: passes over a method's expressions, before any opcode is chosen.

mod builder;
mod forks;
mod print;
mod region;
mod simplify;
mod total;
mod updates;

use builder::Builder;
pub(super) use region::{Assertion, Ending, Region, Tail};
pub(super) use simplify::Learning;
pub(super) use updates::MAX_COMPARED_UPDATES;

use super::{CompileError, Level};
use crate::ir::{Graph, Method};

/// A method's body: a tree of regions, over a graph in which equal expressions are one node.
#[derive(Clone)]
pub(crate) struct Body {
    builder: Builder,
    pub(crate) root: Region,
}

impl Body {
    pub(super) fn of(method: &Method, level: Level) -> Body {
        let (builder, root) = Region::of(method, level.is_optimised());
        Body { builder, root }
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.builder.graph
    }

    /// Does once what both sides of a fork do. With `may_merge`, two endings may become one.
    pub(super) fn join_forks(&mut self, may_merge: bool) {
        self.root.join_forks(&mut self.builder, may_merge);
    }

    /// Makes every expression total, and asserts that each partial operation succeeds.
    pub(super) fn totalise(&mut self) -> Result<(), CompileError> {
        total::totalise(&mut self.builder, &mut self.root);
        self.builder.status()
    }

    /// A smaller body that means the same as `root`, which is this one's own or a path through it.
    pub(super) fn simplified(
        &self,
        root: &Region,
        learning: Learning,
    ) -> Result<Body, CompileError> {
        let (builder, root) = simplify::simplify(self.graph(), root, learning);
        builder.status().map(|()| Body { builder, root })
    }

    /// This body's expressions, under one of its paths.
    pub(super) fn with_root(&self, root: Region) -> Body {
        Body { builder: self.builder.clone(), root }
    }

    /// For each ending in order, one region that asserts all that leads to it.
    pub(crate) fn paths(&mut self) -> Vec<Region> {
        self.root.paths(&mut self.builder)
    }
}
