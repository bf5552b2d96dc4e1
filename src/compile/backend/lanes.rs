//! One test over many cells of a packed array, done on all its bytes at once.
//!
//! Each byte is a lane. Bitwise opcodes leave a flag in every lane. To find groups of flags, one
//! multiplication adds up shifted copies, so that each group has a counter in some lane.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::UBig;

use crate::artifact::layout::NumberLayout;
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, Integer, Lowerer, MAX_LITERALS, Repr, write_stored};
use crate::ir::{Graph, Node, NodeId, Op, Type};
use crate::script::op;

// Estimates, in bytes of script, that decide between lanes and cells taken one at a time.
/// To cut one cell out of its array and compare it.
const CELL_COST: usize = 6;
/// To fetch one cell's result and combine it with another.
const USE_COST: usize = 2;
/// The opcodes that flag every lane and test the flags against a mask. The mask itself takes a
/// byte for each lane.
const MASK_COST: usize = 18;
/// The opcodes that count the flags of one batch of patterns and test the counters.
const BATCH_COST: usize = 30;
/// The constants of one batch, each a byte a lane: the ones, the factor and the mask.
const BATCH_CONSTANTS: usize = 3;

/// "A cell of `array` equals `wanted`", or differs from it. Without `wanted`, the cell is true.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    array: NodeId,
    wanted: Option<NodeId>,
    is_equal: bool,
}

/// Sets of cells that are shifted copies of each other, such as the rows of a board.
struct Pattern {
    /// The distance of each cell of a set from its last.
    distances: Vec<usize>,
    /// The last cell of each set.
    lasts: Vec<usize>,
}

/// Removes the clauses that are shorter in lanes, and gives what stands for them.
pub(super) fn test_together(
    lowerer: &mut Lowerer<'_>,
    clauses: &mut Vec<NodeId>,
    is_any: bool,
) -> Vec<Affine> {
    let mut groups: BTreeMap<(Test, usize), Vec<_>> = BTreeMap::new();
    for &clause in clauses.iter() {
        if let Some((test, cells)) = cells_of(lowerer, clause, is_any) {
            groups.entry((test, cells.len())).or_default().push((clause, cells));
        }
    }
    let mut truths = Vec::new();
    for ((test, size), members) in groups {
        let (done, sets): (Vec<NodeId>, Vec<Vec<usize>>) = members.into_iter().unzip();
        lowerer.lir.here = lowerer.graph[done[0]].place.clone();
        let Some((flags, lanes)) = flags(lowerer, test) else { continue };
        let cells: BTreeSet<usize> = sets.iter().flatten().copied().collect();
        let cost = match size {
            1 => lanes + MASK_COST,
            _ => (BATCH_CONSTANTS * lanes + BATCH_COST) * batches(&sets).len(),
        };
        if cost < CELL_COST * cells.len() + USE_COST * size * sets.len() {
            let done = BTreeSet::from_iter(done);
            clauses.retain(|clause| !done.contains(clause));
            let lowest_bits = mask(lanes, cells.iter().map(|cell| (*cell, 0)));
            truths.push(match size {
                1 => masked(lowerer.lir, flags, &lowest_bits, is_any),
                _ => any_complete(lowerer.lir, flags, lanes, &sets),
            });
        }
    }
    truths
}

/// The one test that `clause` makes, and the cells that it makes it on, in order.
fn cells_of(lowerer: &Lowerer<'_>, clause: NodeId, is_any: bool) -> Option<(Test, Vec<usize>)> {
    let literals = if is_any {
        lowerer.flattened(clause, &Op::And, MAX_LITERALS, true)?
    } else {
        vec![clause]
    };
    let tests: Vec<(Test, usize)> =
        literals.into_iter().map(|id| test_of(lowerer.graph, id)).collect::<Option<_>>()?;
    let cells: BTreeSet<usize> = tests.iter().map(|(_, cell)| *cell).collect();
    tests.iter().all(|(test, _)| *test == tests[0].0).then(|| (tests[0].0, Vec::from_iter(cells)))
}

fn test_of(graph: &Graph, literal: NodeId) -> Option<(Test, usize)> {
    let is_equal = graph[literal].op != Op::Not;
    let id = if is_equal { literal } else { graph[literal].operands[0] };
    let cell = |id: NodeId, wanted: Option<NodeId>| {
        graph[id].ty.range()?;
        let (mut array, mut lane) = outer(graph, id)?;
        while let Some((outer, start)) = outer(graph, array) {
            (array, lane) = (outer, start + lane);
        }
        Some((Test { array, wanted, is_equal }, lane))
    };
    match (&graph[id].op, graph[id].operands.as_slice()) {
        (Op::Eq, &[a, b]) => cell(a, Some(b)).or_else(|| cell(b, Some(a))),
        _ => cell(id, None),
    }
}

/// For a read at a constant index: the array, and how many cells come before the element.
fn outer(graph: &Graph, id: NodeId) -> Option<(NodeId, usize)> {
    let Node { op: Op::At, operands, ty, .. } = &graph[id] else { return None };
    let index: usize = graph[operands[1]].ty.range()?.as_point()?.try_into().ok()?;
    let Type::Array(_, length) = graph[operands[0]].ty else { return None };
    (index < length).then(|| (operands[0], index * ty.scalar_count()))
}

/// Bytes whose lowest bits tell which cells pass, and how many there are.
fn flags(lowerer: &mut Lowerer<'_>, test: Test) -> Option<(Id, usize)> {
    let Repr::Packed { stored, ty: mut cell, .. } = lowerer.repr(test.array) else { return None };
    let lanes = cell.scalar_count();
    while let Type::Array(element, _) = cell {
        cell = (*element).clone();
    }
    let range = cell.range()?;
    let NumberLayout::Biased { width: 1, bias } = NumberLayout::of(lowerer.lir.target, &range)
    else {
        return None;
    };
    let wanted = Integer::from(test.wanted.map_or(Affine::constant(1), |it| lowerer.affine(it)));
    let lir = &mut *lowerer.lir;
    let byte = range.covers(&wanted.range).then(|| write_stored(lir, &wanted, &range))?;
    let ones = lir.constant(&vec![1; lanes]);
    let everywhere = match lir.as_bytes(byte).map(|byte| byte.repeat(lanes)) {
        Some(repeated) => lir.constant(&repeated),
        None => lir.op(op::MUL, &[byte, ones]),
    };
    // Gathers any bit that differs into the lowest of its lane.
    let mut differs = lir.op(op::XOR, &[stored, everywhere]);
    for shift in [1, 2, 4].into_iter().filter(|shift| *shift < range.shifted(&bias).bits()) {
        let moved = shifted_right(lir, differs, shift);
        differs = lir.op(op::OR, &[differs, moved]);
    }
    Some((if test.is_equal { lir.op(op::INVERT, &[differs]) } else { differs }, lanes))
}

/// `lanes` bytes with these bits of these lanes set.
fn mask(lanes: usize, bits: impl Iterator<Item = (usize, usize)>) -> Vec<u8> {
    let mut bytes = vec![0; lanes];
    bits.for_each(|(lane, bit)| bytes[lane] |= 1 << bit);
    bytes
}

fn counter_bits(size: usize) -> usize {
    size.ilog2() as usize + 1
}

/// The sets' patterns, in batches whose counters fit one byte.
fn batches(sets: &[Vec<usize>]) -> Vec<Vec<Pattern>> {
    let mut lasts: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
    for set in sets {
        let last = set[set.len() - 1];
        lasts.entry(set.iter().map(|cell| last - cell).collect()).or_default().push(last);
    }
    let (count, per_byte) = (lasts.len(), 8 / counter_bits(sets[0].len()));
    // The longest pattern takes the lowest counter, so that the factor needs no sign byte.
    let mut patterns =
        lasts.into_iter().rev().map(|(distances, lasts)| Pattern { distances, lasts });
    (0..count.div_ceil(per_byte)).map(|_| patterns.by_ref().take(per_byte).collect()).collect()
}

fn shifted_right(lir: &mut Builder, bytes: Id, bits: usize) -> Id {
    let bits = lir.number(bits);
    lir.op(op::RSHIFT, &[bytes, bits])
}

/// Whether any bit of `mask` is set in `bytes`, or else whether all are.
fn masked(lir: &mut Builder, bytes: Id, mask: &[u8], is_any: bool) -> Affine {
    let mask = lir.constant(mask);
    let kept = lir.op(op::AND, &[bytes, mask]);
    if !is_any {
        return Affine::boolean(lir, op::EQUAL, &[kept, mask]);
    }
    let number = lir.op(op::BIN2NUM, &[kept]);
    Affine::boolean(lir, op::NOTZERO, &[number])
}

/// Whether all the cells of any one set are flagged. The sets are of one size.
fn any_complete(lir: &mut Builder, flags: Id, lanes: usize, sets: &[Vec<usize>]) -> Affine {
    let (size, width) = (sets[0].len(), counter_bits(sets[0].len()));
    let ones = lir.constant(&vec![1; lanes]);
    let flags = lir.op(op::AND, &[flags, ones]);
    let flags = lir.op(op::BIN2NUM, &[flags]);
    let lowest = size.trailing_zeros() as usize;
    let batch = |patterns: Vec<Pattern>| {
        // One bit of each pattern's counter, in the lanes that `part` lists.
        let spread = |part: fn(&Pattern) -> &Vec<usize>, bit: usize| {
            let bits = patterns.iter().enumerate().flat_map(|(counter, pattern)| {
                part(pattern).iter().map(move |lane| (*lane, counter * width + bit))
            });
            mask(lanes, bits)
        };
        let factor = lir.number(UBig::from_le_bytes(&spread(|it| &it.distances, 0)));
        let product = lir.op(op::MUL, &[flags, factor]);
        let product = lir.padded(product, 2 * lanes);
        let counters = lir.slice(product, 0, lanes);
        // No counter passes the size, so one that has all the size's bits has reached it.
        let mut full = counters;
        for bit in (lowest + 1..width).filter(|bit| size >> bit & 1 == 1) {
            let moved = shifted_right(lir, counters, bit - lowest);
            full = lir.op(op::AND, &[full, moved]);
        }
        let mut wanted = spread(|it| &it.lasts, lowest);
        // A lone top bit would read as negative zero.
        if wanted[lanes - 1] >= 0x80 {
            wanted.iter_mut().for_each(|byte| *byte >>= 1);
            full = shifted_right(lir, full, 1);
        }
        masked(lir, full, &wanted, true)
    };
    let truths: Vec<Affine> = batches(sets).into_iter().map(batch).collect();
    Affine::connect(lir, op::BOOLOR, &truths)
}
