//! Cells that are no single byte, such as plain `Int`s and hashes, compared with one value.
//!
//! An XOR leaves zero in each cell that is equal, and one subtraction flags those. For groups such
//! as lines, a remainder then brings the flags together, a byte apart, where [`groups`] counts them.

use std::collections::{BTreeMap, BTreeSet};

use dashu_int::ops::Gcd;

use super::groups::{self, MAX_LANES, Pattern};
use super::program::shifted;
use super::reading::outer;
use super::{CELL_COST, any_set, cost};
use crate::artifact::layout;
use crate::compile::lir::{Builder, Id, Len};
use crate::compile::lower::{Affine, Lowerer, MAX_LITERALS, Repr, parts};
use crate::ir::{Gate, NodeId, Op, Type, Value};
use crate::script::op;

/// The most bytes that are worked on as one number.
const MAX_BYTES: usize = 512;
/// The bytes to compare a cell that has been cut out, and to join a truth to the others.
const COMPARE_COST: usize = 2;
const JOIN_COST: usize = 2;
const HIGHEST_BIT: u8 = 0x80;

/// What cells are compared with. A Boolean cell that stands alone is compared with a constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Wanted {
    Node(NodeId),
    Truth(bool),
}

/// That a cell of `array` equals `wanted`, or differs from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    array: NodeId,
    /// How many indexes lead to the cell.
    depth: usize,
    wanted: Wanted,
    is_equal: bool,
}

/// Removes the clauses that are shorter together, and gives for each kind whether any of them holds
/// if `is_any`, and otherwise whether any fails.
pub(super) fn any_of(
    lowerer: &mut Lowerer<'_>,
    clauses: &mut Vec<NodeId>,
    is_any: bool,
) -> Vec<Affine> {
    // For each test and size of group: the clauses, each with its places.
    let mut alike = BTreeMap::<(Test, usize), Vec<(NodeId, Vec<usize>)>>::new();
    for &id in clauses.iter().filter(|it| lowerer.on_cells[it.index()]) {
        if let Some((test, group)) = clause(lowerer, (id, is_any)) {
            alike.entry((test, group.len())).or_default().push((id, group));
        }
    }
    let mut truths = Vec::new();
    for ((test, _), members) in alike.into_iter().filter(|(_, members)| members.len() > 1) {
        let (members, groups): (Vec<NodeId>, Vec<Vec<usize>>) = members.into_iter().unzip();
        lowerer.lir.here = lowerer.graph[members[0]].place.clone();
        if let Some(truth) = any(lowerer, test, &groups) {
            let done = BTreeSet::from_iter(members);
            clauses.retain(|clause| !done.contains(clause));
            truths.push(truth);
        }
    }
    truths
}

/// The one test that a condition makes, and the places where it must hold.
fn clause(lowerer: &Lowerer<'_>, whole: (NodeId, bool)) -> Option<(Test, Vec<usize>)> {
    let literals = parts(lowerer.graph, whole, false, MAX_LITERALS)?.into_iter();
    let literals: Vec<(Test, usize)> =
        literals.map(|it| literal(lowerer, it)).collect::<Option<_>>()?;
    let test = literals.first()?.0;
    let places = BTreeSet::from_iter(literals.iter().map(|(_, place)| *place));
    literals.iter().all(|(own, _)| *own == test).then(|| (test, Vec::from_iter(places)))
}

fn literal(lowerer: &Lowerer<'_>, (id, truth): (NodeId, bool)) -> Option<(Test, usize)> {
    let graph = lowerer.graph;
    let (sides, is_equal) = match graph[id].operands[..] {
        [a, b] if graph[id].op == Op::Eq => {
            (vec![(b, Wanted::Node(a)), (a, Wanted::Node(b))], truth)
        }
        _ => (vec![(id, Wanted::Truth(!truth))], false),
    };
    sides.into_iter().find_map(|(mut array, wanted)| {
        let (mut place, mut stride, mut depth) = (0, 1, 0);
        while let Some((whole, index)) = outer(graph, array).filter(|_| graph[array].op == Op::At) {
            let Type::Array(_, length) = graph[whole].ty else { return None };
            (array, place, stride, depth) =
                (whole, place + index * stride, stride * length, depth + 1);
            (index < length).then_some(())?;
        }
        (depth > 0).then_some((Test { array, depth, wanted, is_equal }, place))
    })
}

/// Whether any of the groups passes the test, if that is shorter than cutting out the cells.
fn any(lowerer: &mut Lowerer<'_>, test: Test, groups: &[Vec<usize>]) -> Option<Affine> {
    let places = BTreeSet::from_iter(groups.iter().flatten().copied());
    let (first, count) = (*places.first()?, places.last()? + 1 - places.first()?);
    // With a gap among the places, a test of the whole run would ask too much.
    let is_each = groups[0].len() == 1 && places.len() == count;
    let (wanted, wanted_ty) = match test.wanted {
        Wanted::Node(id) => (lowerer.repr(id), &lowerer.graph[id].ty),
        Wanted::Truth(truth) => (Repr::literal(lowerer.lir, &Value::Bool(truth)), &Type::Bool),
    };
    let (stored, mut cell) = match lowerer.repr(test.array) {
        Repr::Stored { stored, ty, .. } => (stored, ty),
        Repr::Bits(bits) if is_each && !test.is_equal && count == bits.packing.length => {
            let same = Repr::Parts(std::iter::repeat_n(wanted, count).collect());
            let pair = [bits.stored, same.as_bits(&bits.packing, lowerer.lir)?];
            return Some(Affine::boolean(lowerer.lir, op::EQUAL, &pair).not());
        }
        _ => return None,
    };
    for _ in 0..test.depth {
        cell = (*cell.parts().first()?).clone();
    }
    let width = layout::width(lowerer.lir.target, &cell);
    if width < 2 || width * count > MAX_BYTES || !cell.covers(wanted_ty) {
        return None;
    }
    let lir = &mut *lowerer.lir;
    let (cells, unit) = (lir.slice(stored, first * width, count * width), wanted.store(&cell, lir));
    let copies = match lir.as_bytes(unit) {
        Some(bytes) => lir.constant(&bytes.repeat(count)),
        None => lir.repeated(unit, count),
    };
    let truth = match (test.is_equal, is_each) {
        (false, true) => Affine::boolean(lir, op::EQUAL, &[cells, copies]).not(),
        (true, true) => {
            let flags = equal_cells(lowerer, [cells, copies], width);
            let flags = lowerer.lir.op(op::BIN2NUM, &[flags]);
            Affine::boolean(lowerer.lir, op::NOTZERO, &[flags])
        }
        (true, false) if groups[0].len() > 1 => {
            // A cell that has just been given the wanted value is sure to be flagged.
            let array = &lowerer.graph[test.array];
            let is_written = |id: NodeId| array.op == Op::Set && array.operands[2] == id;
            let has_flag =
                cells == stored && matches!(test.wanted, Wanted::Node(it) if is_written(it));
            let flags = equal_cells(lowerer, [cells, copies], width);
            any_group(lowerer.lir, flags, (first, count, width), groups, has_flag)?
        }
        _ => return None,
    };
    let own = places.len() * (CELL_COST + COMPARE_COST) + JOIN_COST * groups.concat().len();
    truth.raw.is_none_or(|raw| cost(lowerer.lir, raw, &[stored, unit]) < own).then_some(truth)
}

/// The highest bit of each cell in which two arrays are equal, and one more byte of zero.
fn equal_cells(lowerer: &mut Lowerer<'_>, [cells, others]: [Id; 2], width: usize) -> Id {
    let length = lowerer.lir[cells].len.max;
    let is_zero = lowerer.lir.as_bytes(others).is_some_and(|it| it.iter().all(|byte| *byte == 0));
    let differences = if is_zero { cells } else { lowerer.bitwise(Gate::Xor, [cells, others]) };
    let lir = &mut *lowerer.lir;
    let highest = [vec![0; width - 1], vec![HIGHEST_BIT]].concat().repeat(length / width);
    // A last byte of 1 makes each a positive number of one length.
    let (highest, one) = (lir.constant(&highest), lir.constant(&[1]));
    let [differences, highest] = [differences, highest].map(|it| lir.op(op::CAT, &[it, one]));
    let raised = lowerer.bitwise(Gate::Or, [differences, highest]);
    // Taking a cell's lower bits from its highest leaves that set only if they are all clear.
    let negated = lowerer.lir.op(op::SUB, &[highest, raised]);
    let low_is_clear = lowerer.lir.op(op::ADD, &[negated, highest]);
    let low_is_clear = lowerer.lir.with_len(low_is_clear, Len::exactly(length + 1));
    let high_is_clear = lowerer.bitwise(Gate::Xor, [raised, differences]);
    lowerer.bitwise(Gate::And, [low_is_clear, high_is_clear])
}

/// Whether all cells of any group are flagged, among `count` cells from `first` on.
fn any_group(
    lir: &mut Builder,
    flags: Id,
    (first, count, width): (usize, usize, usize),
    groups: &[Vec<usize>],
    has_flag: bool,
) -> Option<Affine> {
    // The remainder by `256^lanes - 1` moves each byte to its position modulo `lanes`. Which byte of
    // its cell a flag is in decides where the groups wrap round.
    let counts = (count..=MAX_LANES.min(count + width)).filter(|lanes| lanes.gcd(width) == 1);
    let ways = counts.flat_map(|lanes| (0..=width).rev().map(move |byte| (lanes, byte)));
    let with_patterns = |(lanes, byte): (usize, usize)| {
        let moved = |group: &Vec<usize>| {
            let own = group.iter().map(|place| ((place - first) * width + byte) % lanes);
            Vec::from_iter(BTreeSet::from_iter(own))
        };
        (lanes, byte, Pattern::all(&Vec::from_iter(groups.iter().map(moved))))
    };
    let (lanes, byte, patterns) = ways.map(with_patterns).min_by_key(|(.., all)| all.len())?;
    let gathered = |lir: &mut Builder, may_be_second: bool| {
        let bit = usize::from(may_be_second);
        // Shifts count from the highest bit of the first byte.
        let (from, to) = (8 * (width - 1), 8 * byte + 7 - bit);
        let opcode = if from < to { op::RSHIFT } else { op::LSHIFT };
        let moved = shifted(lir, opcode, flags, from.abs_diff(to));
        let power = lir.constant(&[vec![0; lanes], vec![1]].concat());
        let operands = [lir.op(op::BIN2NUM, &[moved]), lir.op(op::SUB1, &[power])];
        let remainder = lir.op(op::MOD, &operands);
        (lir.with_len(remainder, Len::up_to(lanes)), bit)
    };
    let (mask, full) = groups::counted(lir, lanes, gathered, &patterns, has_flag)?;
    Some(any_set(lir, full, &mask))
}
