//! One test over many cells of a packed array, done on all its bytes at once (OP_CAT Layer).
//!
//! Each byte is a lane. Bitwise opcodes leave a flag in every lane. To find groups of flags, one
//! multiplication adds up shifted copies, so that each group has a counter in some lane.

use std::collections::{BTreeMap, BTreeSet};

use super::formula::MAX_LITERALS;
use super::method::Lowerer;
use super::number::Num;
use super::term::Term;
use super::value::Rep;
use crate::artifact::layout;
use crate::compile::flow::{Flow, Id};
use crate::ir::{Node, NodeId, Op, Range, Type};
use crate::script::op;

/// "A cell of `array` equals `wanted`", or differs from it. Without `wanted`, the cell is true.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    array: NodeId,
    wanted: Option<NodeId>,
    is_equal: bool,
}

/// A clause, and the cells that it tests.
type Clause = (NodeId, Vec<usize>);

/// Rough bytes of the scalar form: to cut out and test one cell, and to use one result.
const CELL_COST: usize = 6;
const USE_COST: usize = 2;

impl Lowerer<'_> {
    /// Removes the clauses that are shorter in lanes, and gives terms that stand for them.
    pub(super) fn in_lanes(&mut self, clauses: &mut Vec<NodeId>, is_any: bool) -> Vec<Term> {
        let mut groups: BTreeMap<(Test, usize), Vec<Clause>> = BTreeMap::new();
        for &clause in clauses.iter().filter(|_| !self.flow.is_tapscript()) {
            let literals: Option<Vec<NodeId>> = if is_any {
                self.flattened(clause, &Op::And, MAX_LITERALS, true)
            } else {
                Some(vec![clause])
            };
            let tests: Option<Vec<(Test, usize)>> =
                literals.and_then(|all| all.iter().map(|id| self.test(*id)).collect());
            if let Some(tests) =
                tests.filter(|tests| tests.iter().all(|(test, _)| *test == tests[0].0))
            {
                let cells: BTreeSet<usize> = tests.iter().map(|(_, cell)| *cell).collect();
                groups
                    .entry((tests[0].0, cells.len()))
                    .or_default()
                    .push((clause, cells.into_iter().collect()));
            }
        }
        let mut terms: Vec<Term> = Vec::new();
        for ((test, size), members) in groups {
            let (done, sets): (Vec<NodeId>, Vec<Vec<usize>>) = members.into_iter().unzip();
            self.flow.here = self.graph[done[0]].place.clone();
            let Some((flags, lanes)) = self.flags(test) else { continue };
            let cells: BTreeSet<usize> = sets.iter().flatten().copied().collect();
            let cost: usize =
                if size == 1 { lanes + 18 } else { (3 * lanes + 30) * shape_batches(&sets).len() };
            if cost < CELL_COST * cells.len() + USE_COST * size * sets.len() {
                let done: BTreeSet<NodeId> = done.into_iter().collect();
                clauses.retain(|clause| !done.contains(clause));
                terms.push(match size {
                    1 => self.flow.masked(
                        flags,
                        &mask(lanes, cells.iter().map(|cell| (*cell, 0))),
                        is_any,
                    ),
                    _ => self.flow.any_complete(flags, lanes, &sets),
                });
            }
        }
        terms
    }

    fn test(&self, literal: NodeId) -> Option<(Test, usize)> {
        let is_equal: bool = self.graph[literal].op != Op::Not;
        let id: NodeId = if is_equal { literal } else { self.graph[literal].operands[0] };
        let cell = |id: NodeId, wanted: Option<NodeId>| {
            self.graph[id].ty.range()?;
            let (mut array, mut lane): (NodeId, usize) = self.outer(id)?;
            while let Some((outer, start)) = self.outer(array) {
                (array, lane) = (outer, start + lane);
            }
            Some((Test { array, wanted, is_equal }, lane))
        };
        match (&self.graph[id].op, self.graph[id].operands.as_slice()) {
            (Op::Eq, &[a, b]) => cell(a, Some(b)).or_else(|| cell(b, Some(a))),
            _ => cell(id, None),
        }
    }

    /// For a read at a constant index: the array, and how many cells come before the element.
    fn outer(&self, id: NodeId) -> Option<(NodeId, usize)> {
        let Node { op: Op::At, operands, ty, .. } = &self.graph[id] else { return None };
        let index: usize = self.graph[operands[1]].ty.range()?.as_point()?.try_into().ok()?;
        let Type::Array(_, length) = self.graph[operands[0]].ty else { return None };
        (index < length).then(|| (operands[0], index * ty.scalar_count()))
    }

    /// Bytes whose lowest bits tell which cells pass, and how many there are.
    fn flags(&mut self, test: Test) -> Option<(Id, usize)> {
        let Rep::Packed(stored, mut cell) = self.rep(test.array) else { return None };
        let lanes: usize = cell.scalar_count();
        while let Type::Array(element, _) = cell {
            cell = (*element).clone();
        }
        let range: Range = cell.range().filter(|_| layout::width(self.flow.target, &cell) == 1)?;
        let layout::NumberLayout::Biased { bias, .. } =
            layout::NumberLayout::of(self.flow.target, &range)
        else {
            return None;
        };
        let wanted: Num = test.wanted.map_or(Term::constant(1), |wanted| self.term(wanted)).into();
        let byte: Id =
            range.covers(&wanted.range).then(|| self.flow.write_stored(&wanted, &range))?;
        let ones: Id = self.flow.constant(&vec![1; lanes]);
        let everywhere: Id = match self.flow.as_bytes(byte) {
            Some(byte) => self.flow.constant(&byte.repeat(lanes)),
            None => self.flow.op(op::MUL, &[byte, ones]),
        };
        let mut differs: Id = self.flow.op(op::XOR, &[stored, everywhere]);
        for shift in
            [1_usize, 2, 4].into_iter().filter(|shift| *shift < range.shifted(&bias).bits())
        {
            let moved: Id = self.flow.shifted_right(differs, shift);
            differs = self.flow.op(op::OR, &[differs, moved]);
        }
        Some((if test.is_equal { self.flow.op(op::INVERT, &[differs]) } else { differs }, lanes))
    }
}

/// `lanes` bytes with these bits of these lanes set.
fn mask(lanes: usize, bits: impl Iterator<Item = (usize, usize)>) -> Vec<u8> {
    let mut bytes: Vec<u8> = vec![0; lanes];
    bits.for_each(|(lane, bit)| bytes[lane] |= 1 << bit);
    bytes
}

/// A shape is the distances of a set's cells from its last, with the last cell of each such set.
type Shape = (Vec<usize>, Vec<usize>);

fn counter_bits(size: usize) -> usize {
    size.ilog2() as usize + 1
}

/// The sets' shapes, in batches whose counters fit one byte.
fn shape_batches(sets: &[Vec<usize>]) -> Vec<Vec<Shape>> {
    let mut shapes: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for set in sets {
        let last: usize = set[set.len() - 1];
        shapes.entry(set.iter().map(|cell| last - cell).collect()).or_default().push(last);
    }
    // The longest shape takes the lowest counter, so that the factor needs no sign byte.
    let shapes: Vec<Shape> = shapes.into_iter().rev().collect();
    shapes.chunks(8 / counter_bits(sets[0].len())).map(<[Shape]>::to_vec).collect()
}

impl Flow {
    fn shifted_right(&mut self, bytes: Id, bits: usize) -> Id {
        let bits: Id = self.number(bits);
        self.op(op::RSHIFT, &[bytes, bits])
    }

    /// Whether any bit of `mask` is set in `bytes`, or else whether all are.
    fn masked(&mut self, bytes: Id, mask: &[u8], is_any: bool) -> Term {
        let mask: Id = self.constant(mask);
        let kept: Id = self.op(op::AND, &[bytes, mask]);
        if !is_any {
            return self.boolean(op::EQUAL, &[kept, mask]);
        }
        let number: Id = self.op(op::BIN2NUM, &[kept]);
        self.boolean(op::NOTZERO, &[number])
    }

    /// Whether all the cells of any one set are flagged. The sets are of one size.
    fn any_complete(&mut self, flags: Id, lanes: usize, sets: &[Vec<usize>]) -> Term {
        let (size, width): (usize, usize) = (sets[0].len(), counter_bits(sets[0].len()));
        let ones: Id = self.constant(&vec![1; lanes]);
        let flags: Id = self.op(op::AND, &[flags, ones]);
        let flags: Id = self.op(op::BIN2NUM, &[flags]);
        let lowest: usize = size.trailing_zeros() as usize;
        let batch = |shapes: Vec<Shape>| {
            let spread = |side: fn(&Shape) -> &Vec<usize>, bit: usize| {
                let bits = shapes.iter().enumerate().flat_map(|(counter, shape)| {
                    side(shape).iter().map(move |lane| (*lane, counter * width + bit))
                });
                mask(lanes, bits)
            };
            let factor: Id =
                self.number(dashu_int::UBig::from_le_bytes(&spread(|shape| &shape.0, 0)));
            let product: Id = self.op(op::MUL, &[flags, factor]);
            let product: Id = self.padded(product, 2 * lanes);
            let counters: Id = self.slice(product, 0, lanes);
            // No counter passes the size, so one that has all the size's bits has reached it.
            let full: Id = (lowest + 1..width).filter(|bit| size >> bit & 1 == 1).fold(
                counters,
                |all, bit| {
                    let moved: Id = self.shifted_right(counters, bit - lowest);
                    self.op(op::AND, &[all, moved])
                },
            );
            let mut wanted: Vec<u8> = spread(|shape| &shape.1, lowest);
            if wanted[lanes - 1] < 0x80 {
                return self.masked(full, &wanted, true);
            }
            // A lone top bit would read as negative zero.
            wanted.iter_mut().for_each(|byte| *byte >>= 1);
            let full: Id = self.shifted_right(full, 1);
            self.masked(full, &wanted, true)
        };
        let batches: Vec<Term> = shape_batches(sets).into_iter().map(batch).collect();
        self.connect(op::BOOLOR, &batches)
    }
}
