//! An array of integers after many updates that its stored form cannot hold.
//!
//! Widening every cell would take bytes for each. The stored array stays as it is, and the updates
//! go to a second, wider one, whose cells all start as a number that means "not written".

use rustc_hash::FxHashMap;

use super::{Integer, Lowerer, Repr, arithmetic};
use crate::artifact::layout::{self, NumberLayout};
use crate::compile::lir::Builder;
use crate::compile::middle::MAX_COMPARED_UPDATES;
use crate::ir::{Graph, NodeId, Op, Range, Type};

/// After a few updates, an array of at most this many cells is shorter taken apart.
const MAX_TAKEN_APART: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Overlay {
    /// Both are stored.
    pub(super) base: Repr,
    pub(super) written: Repr,
    pub(super) length: usize,
    /// What a cell may be. One below this is "not written".
    pub(super) cells: Range,
}

/// The longest run of updates that starts with a given one.
#[derive(Clone, Copy)]
pub(super) struct Chain {
    updates: usize,
    last: NodeId,
}

/// The chain of each update that is in use.
pub(super) fn chains(graph: &Graph, uses: &[u32]) -> FxHashMap<NodeId, Chain> {
    let mut chains: FxHashMap<NodeId, Chain> = FxHashMap::default();
    for (id, node) in graph.iter().rev() {
        if node.op == Op::Set && uses[id.index()] > 0 {
            let own = *chains.entry(id).or_insert(Chain { updates: 1, last: id });
            let longer = Chain { updates: own.updates + 1, ..own };
            let before = chains.entry(node.operands[0]).or_insert(longer);
            if before.updates < longer.updates {
                *before = longer;
            }
        }
    }
    chains
}

impl Overlay {
    pub(super) fn holds(&self, cell: &Type) -> bool {
        cell.range().is_some_and(|range| self.cells.covers(&range))
    }

    /// One cell, from that cell in each of the two arrays.
    pub(super) fn cell(&self, cells: [Repr; 2], lir: &mut Builder) -> Repr {
        let arithmetic = arithmetic(lir);
        let [base, written] = cells.map(|cell| cell.integer(lir));
        let least = arithmetic.constant(self.cells.min.clone());
        let is_unwritten = arithmetic.less(lir, &written, &least);
        let cell = Integer::pick(lir, &is_unwritten, &[written, base]);
        Repr::Integer(arithmetic.within(cell, &self.cells))
    }
}

impl Lowerer<'_> {
    /// `array`, with an overlay if the updates from `update` on need one.
    pub(super) fn with_room(&mut self, array: &Repr, update: NodeId) -> Repr {
        let Chain { updates, last } = self.chains[&update];
        let (Repr::Stored { ty: stored, .. }, Type::Array(cell, length)) =
            (array, &self.graph[last].ty)
        else {
            return array.clone();
        };
        let is_computed = |id: NodeId| self.graph[id].ty.range().is_some_and(|it| it.min != it.max);
        let Type::Int(cells) = &**cell else { return array.clone() };
        let room = Range::new(&cells.min - 1, cells.max.clone());
        let wide = Type::array(Type::Int(room.clone()), *length);
        let width = layout::width(self.lir.target, &wide);
        let fits = self.lir.target.spec().limits.item_bytes.is_none_or(|most| width <= most);
        if updates <= MAX_COMPARED_UPDATES && *length <= MAX_TAKEN_APART
            || stored.covers(&self.graph[update].ty)
            || !is_computed(self.graph[update].operands[1])
            || !fits
        {
            return array.clone();
        }
        let unwritten = NumberLayout::of(self.lir.target, &room).encode(&room.min);
        let unwritten = self.lir.constant(&unwritten);
        let written = Repr::stored(self.lir.repeated(unwritten, *length), &wide);
        let (base, cells) = (array.clone(), cells.clone());
        Repr::Overlaid(Overlay { base, written, length: *length, cells }.into())
    }
}
