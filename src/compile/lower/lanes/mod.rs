//! Arrays as vectors: one operation on many cells of a stored array, done on all its bytes at once.
//!
//! Each byte is a *lane*. [`reading`] finds the function that an expression applies to its cells,
//! and [`program`] the opcodes that apply it in every lane. [`clauses`] and [`groups`] ask whether it
//! holds anywhere, and [`sums`] add it up or store it. [`wide`] has the cells of several bytes. Each
//! way is built and measured, and is taken only if it beats taking the cells one at a time. What is
//! not taken is never emitted.

mod clauses;
mod groups;
mod program;
mod reading;
mod sums;
mod wide;

use std::collections::BTreeSet;

pub(crate) use clauses::test_together;
pub(super) use reading::on_cells;
use reading::{Function, greatest_byte};
pub(super) use sums::{store_together, sum_together};

use super::{Affine, Lowerer, Repr};
use crate::compile::lir::{Builder, Id, Kind, Len, push_cost};
use crate::script::op;

/// The bytes to cut one cell out of its array and bring it to the top.
const CELL_COST: usize = 3;

/// The chain must cut strings, and shift their bits.
fn is_available(lowerer: &Lowerer<'_>) -> bool {
    let spec = lowerer.lir.target.spec();
    let has_shifts = !spec.has_introspection || lowerer.lir.cash_rules.has_functions();
    lowerer.level.is_optimised() && spec.has_split && has_shifts
}

/// The operands of a function at some neighbouring places, as vectors of one length.
struct View {
    /// For each of the function's cells. Each is both bytes and a positive number.
    cells: Vec<Id>,
    /// The greatest byte in the first of those, and in the last.
    greatest: [i64; 2],
    /// How far the function's scalar lies above its least value.
    scalar: Option<Affine>,
    scalar_values: usize,
    /// The first place, and how many there are.
    start: usize,
    lanes: usize,
    /// Whether it has every place that the arrays have.
    is_whole: bool,
    /// What is on the stack anyway.
    given: Vec<Id>,
}

impl View {
    /// Those that hold `places`: of the whole arrays, and of no more than it takes.
    fn all(
        lowerer: &mut Lowerer<'_>,
        function: &Function,
        places: &BTreeSet<usize>,
    ) -> Option<Vec<View>> {
        let (mut arrays, mut greatest, mut room) = (Vec::new(), Vec::new(), usize::MAX);
        for cell in function.cells.get(..2).unwrap_or(&function.cells) {
            let Repr::Stored { stored, ty, .. } = lowerer.repr(cell.array) else { return None };
            greatest.push(greatest_byte(lowerer, &ty)? as i64);
            room = room.min(lowerer.lir[stored].len.exact()? - cell.lane);
            arrays.push((stored, cell.lane));
        }
        if arrays.len() < function.cells.len() {
            return None;
        }
        let scalar = function.scalar.and_then(|scalar| {
            let least = lowerer.graph[scalar.id].ty.range()?.min;
            Some(lowerer.affine(scalar.id).shifted(&-least))
        });
        let given = arrays.iter().map(|(stored, _)| *stored);
        let given = Vec::from_iter(given.chain(scalar.as_ref().and_then(|it| it.raw)));
        let spans = BTreeSet::from([(0, room), (*places.first()?, places.last()? + 1)]);
        let view = |(start, end): (usize, usize)| {
            let cells =
                arrays.iter().map(|(all, lane)| lowerer.lir.slice(*all, start + lane, end - start));
            View {
                cells: cells.collect(),
                greatest: [greatest[0], greatest[greatest.len() - 1]],
                scalar: scalar.clone(),
                scalar_values: function.scalar_values(),
                start,
                lanes: end - start,
                is_whole: (start, end) == (0, room),
                given: given.clone(),
            }
        };
        Some(spans.into_iter().map(view).collect())
    }

    /// `vector`, which is known to have a byte for each lane.
    fn whole(&self, lir: &mut Builder, vector: Id) -> Id {
        lir.with_len(vector, Len::exactly(self.lanes))
    }

    /// `bits` at each of these places, and nothing at the others.
    fn mask(&self, places: impl Iterator<Item = usize>, bits: u8) -> Vec<u8> {
        let mut mask = vec![0; self.lanes];
        places.for_each(|place| mask[place - self.start] = bits);
        mask
    }
}

/// About the bytes that `result` takes, where `given` are on the stack anyway.
fn cost(lir: &Builder, result: Id, given: &[Id]) -> usize {
    let (mut pending, mut seen, mut cost) = (vec![result], BTreeSet::new(), 0);
    while let Some(id) = pending.pop() {
        if given.contains(&id) || !seen.insert(id) {
            cost += 1;
            continue;
        }
        pending.extend(&lir[id].operands);
        cost += match lir[id].kind {
            Kind::Const(ref bytes) => push_cost(lir.target, bytes),
            // A count, `OP_SPLIT` and a drop for each end that is cut off.
            Kind::Slice { start, length, whole } => {
                3 * (usize::from(start > 0) + usize::from(start + length < whole))
            }
            Kind::Pin(_) => 0,
            _ => 1,
        };
    }
    cost
}

/// The shortest of the `ways` to apply `function` at `places`, if it beats cutting out each cell
/// and spending `own` bytes on them.
fn shortest<const N: usize>(
    lowerer: &mut Lowerer<'_>,
    function: &Function,
    places: &BTreeSet<usize>,
    own: usize,
    ways: impl Fn(&mut Lowerer<'_>, &View) -> [Option<Affine>; N],
) -> Option<Affine> {
    let read =
        places.iter().flat_map(|at| function.cells.iter().map(move |it| (it.array, at + it.lane)));
    let (mut least, mut best) = (own + CELL_COST * BTreeSet::from_iter(read).len(), None);
    for view in View::all(lowerer, function, places)? {
        for way in ways(lowerer, &view).into_iter().flatten() {
            let cost = way.raw.map_or(0, |raw| cost(lowerer.lir, raw, &view.given));
            if cost < least {
                (least, best) = (cost, Some(way));
            }
        }
    }
    best
}

/// Whether every bit of `mask` is set in `bytes`.
fn all_set(lir: &mut Builder, bytes: Id, mask: &[u8]) -> Affine {
    let mask = lir.constant(mask);
    let kept = lir.op(op::AND, &[bytes, mask]);
    Affine::boolean(lir, op::EQUAL, &[kept, mask])
}

fn any_set(lir: &mut Builder, bytes: Id, mask: &[u8]) -> Affine {
    // As a number, the last bit alone would be a negative zero.
    if mask.last().is_some_and(|last| *last >= 0x80) {
        let clear = lir.op(op::INVERT, &[bytes]);
        return all_set(lir, clear, mask).not();
    }
    let mask = lir.constant(mask);
    let kept = lir.op(op::AND, &[bytes, mask]);
    let number = lir.op(op::BIN2NUM, &[kept]);
    Affine::boolean(lir, op::NOTZERO, &[number])
}
