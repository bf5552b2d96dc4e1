//! The few opcodes that compute a function in every lane at once, found by trying them on its table.

use dashu_int::IBig;

use super::View;
use super::reading::Function;
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, pick};
use crate::script::op;

/// The greatest byte that is a positive script number.
const MAX_PLAIN: i64 = 0x7f;
/// The greatest factor: one opcode pushes it.
const MAX_FACTOR: i64 = 16;
/// About the bytes that a number takes to spread over the lanes.
const SPREAD_COST: usize = 8;

/// A number for every lane: `constant`, and the function's scalar so many times.
#[derive(Clone, Copy)]
struct Uniform {
    constant: i64,
    scalars: i64,
}

/// What a program starts with.
#[derive(Clone, Copy)]
enum Start {
    First,
    /// The first cell, or the second, by a scalar with two values.
    Chosen {
        is_swapped: bool,
    },
    /// `OP_AND`, `OP_OR` or `OP_XOR` of two cells.
    Gate(u8),
    /// The bits in which the first cell differs from a number.
    Differences(Uniform),
}

/// `start × factor + seconds × second cell + addend`, and then bits gathered into the lowest.
#[derive(Clone, Copy)]
pub(super) struct Program {
    start: Start,
    factor: Option<Uniform>,
    seconds: i64,
    addend: Option<Uniform>,
    /// How often the bits are moved down and joined, each time twice as far.
    gatherings: usize,
}

/// A row of a table: two cells' bytes, the scalar's distance from its least, and the result.
type Case = [i64; 4];

/// A bit of each lane that tells whether a function holds there.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    pub(super) bytes: Id,
    pub(super) bit: usize,
    /// Whether the bit is set where the function does not hold.
    pub(super) is_inverted: bool,
}

/// The least and the greatest of some numbers.
#[derive(Clone, Copy)]
struct Bounds(i64, i64);

impl Bounds {
    fn plus(self, other: Bounds) -> Bounds {
        Bounds(self.0 + other.0, self.1 + other.1)
    }

    fn times(self, other: Bounds) -> Bounds {
        let ends = [self.0 * other.0, self.0 * other.1, self.1 * other.0, self.1 * other.1];
        Bounds(ends.into_iter().fold(ends[0], i64::min), ends.into_iter().fold(ends[0], i64::max))
    }

    fn lie_in(self, least: i64, greatest: i64) -> bool {
        least <= self.0 && self.1 <= greatest
    }
}

impl Uniform {
    fn at(self, scalar: i64) -> i64 {
        self.constant + self.scalars * scalar
    }

    fn bounds(self, view: &View) -> Bounds {
        let ends = [self.at(0), self.at(view.scalar_values as i64 - 1)];
        Bounds(ends[0].min(ends[1]), ends[0].max(ends[1]))
    }

    /// All that lie within these bounds.
    fn all(view: &View, least: i64, greatest: i64) -> impl Iterator<Item = Uniform> {
        let signs: &[i64] = if view.scalar.is_some() { &[0, 1, -1, 2, -2] } else { &[0] };
        let with =
            move |&scalars| (least..=greatest).map(move |constant| Uniform { constant, scalars });
        signs.iter().flat_map(with).filter(move |it| it.bounds(view).lie_in(least, greatest))
    }

    fn emit(self, lir: &mut Builder, view: &View) -> Id {
        let scalar = view.scalar.clone().unwrap_or(Affine::constant(0));
        scalar.scaled(&self.scalars.into(), lir).shifted(&self.constant.into()).emit(lir)
    }

    /// As one number, with this in each lane.
    fn spread(self, lir: &mut Builder, view: &View) -> Id {
        if self.scalars == 0 && (1..=MAX_PLAIN).contains(&self.constant) {
            return lir.constant(&vec![self.constant as u8; view.lanes]);
        }
        let operands = [self.emit(lir, view), lir.constant(&vec![1; view.lanes])];
        lir.op(op::MUL, &operands)
    }

    fn cost(self) -> usize {
        1 + self.scalars.unsigned_abs() as usize
    }
}

impl Program {
    const FIRST: Program =
        Program { start: Start::First, factor: None, seconds: 0, addend: None, gatherings: 0 };

    /// Every program that is worth a try.
    fn all(view: &View) -> Vec<Program> {
        let has_second = view.cells.len() > 1;
        let mut starts = vec![Start::First];
        if has_second {
            starts.extend([op::AND, op::OR, op::XOR].map(Start::Gate));
            let is_binary = view.scalar_values == 2;
            let choices = [false, true].map(|is_swapped| Start::Chosen { is_swapped });
            starts.extend(choices.into_iter().filter(|_| is_binary));
        } else {
            starts.extend(Uniform::all(view, 1, view.greatest[0]).map(Start::Differences));
        }
        let mut programs = Vec::new();
        for start in starts {
            let plain = Program { start, ..Program::FIRST };
            programs.extend((0..=3).map(|gatherings| Program { gatherings, ..plain }));
            // Adding these carries into a bit unless all those below it are clear.
            let ones = (1..8).map(|bit| Uniform { constant: (1 << bit) - 1, scalars: 0 });
            programs.extend(ones.map(|addend| Program { addend: Some(addend), ..plain }));
        }
        for &seconds in if has_second { &[1, -1][..] } else { &[0] } {
            let plain = Program { seconds, ..Program::FIRST };
            let addends = Uniform::all(view, -MAX_PLAIN, u8::MAX.into()).map(Some).chain([None]);
            programs.extend(addends.map(|addend| Program { addend, ..plain }));
            for factor in Uniform::all(view, -1, MAX_FACTOR).map(Some) {
                let addends = Uniform::all(view, -MAX_FACTOR, MAX_FACTOR);
                let addends = addends.filter(|it| it.scalars == 0).map(Some).chain([None]);
                programs.extend(addends.map(|addend| Program { factor, addend, ..plain }));
            }
        }
        programs
    }

    fn computes(&self) -> bool {
        self.factor.is_some() || self.seconds != 0 || self.addend.is_some()
    }

    fn value(&self, [first, second, scalar, _]: Case) -> i64 {
        let start = match self.start {
            Start::First => first,
            Start::Chosen { is_swapped } => {
                [first, second][scalar as usize ^ usize::from(is_swapped)]
            }
            Start::Gate(op::AND) => first & second,
            Start::Gate(op::OR) => first | second,
            Start::Gate(_) => first ^ second,
            Start::Differences(other) => first ^ other.at(scalar),
        };
        let sum = start * self.factor.map_or(1, |it| it.at(scalar))
            + self.seconds * second
            + self.addend.map_or(0, |it| it.at(scalar));
        (0..self.gatherings).fold(sum, |bits, turn| bits | bits >> (1 << turn))
    }

    /// What any lane can hold at the start, and after the arithmetic.
    fn bounds(&self, view: &View) -> [Bounds; 2] {
        let [first, second] = view.greatest;
        let start = match self.start {
            Start::First | Start::Chosen { .. } => Bounds(1, first.max(second)),
            Start::Gate(_) | Start::Differences(_) => {
                Bounds(0, (2 << first.max(second).ilog2()) - 1)
            }
        };
        let product = self.factor.map_or(start, |factor| start.times(factor.bounds(view)));
        let sum = product.plus(Bounds(1, second).times(Bounds(self.seconds, self.seconds)));
        [start, self.addend.map_or(sum, |addend| sum.plus(addend.bounds(view)))]
    }

    /// About its bytes.
    fn cost(&self, view: &View) -> usize {
        let [start, sum] = self.bounds(view);
        let own = match self.start {
            Start::First => 0,
            Start::Gate(_) => 1,
            Start::Chosen { .. } => 5,
            Start::Differences(other) => SPREAD_COST + other.cost(),
        };
        // `OP_BIN2NUM` before the arithmetic; `OP_NUM2BIN` after it, and a cut of the sign's byte.
        let conversions = usize::from(start.0 < 1)
            + 2 * usize::from(!sum.lie_in(1, MAX_PLAIN))
            + 3 * usize::from(sum.1 > MAX_PLAIN);
        own + self.factor.map_or(0, |it| 1 + it.cost())
            + usize::from(self.seconds != 0)
            + self.addend.map_or(0, |it| SPREAD_COST + it.cost())
            + usize::from(self.computes()) * conversions
            + 4 * self.gatherings
    }

    /// The lanes as bytes, given that the arithmetic leaves them within `sum`.
    fn emit(&self, lir: &mut Builder, view: &View, sum: Bounds) -> Id {
        let (first, second) = (view.cells[0], view.cells[view.cells.len() - 1]);
        let mut lanes = match (self.start, &view.scalar) {
            (Start::Chosen { is_swapped }, Some(scalar)) => {
                pick(lir, scalar, &if is_swapped { [second, first] } else { [first, second] })
            }
            (Start::Gate(opcode), _) => lir.op(opcode, &[first, second]),
            (Start::Differences(other), _) => {
                let other = other.spread(lir, view);
                lir.op(op::XOR, &[first, other])
            }
            _ => first,
        };
        if self.computes() {
            if self.bounds(view)[0].0 < 1 {
                lanes = lir.op(op::BIN2NUM, &[lanes]);
            }
            if let Some(factor) = self.factor {
                let factor = factor.emit(lir, view);
                lanes = lir.op(op::MUL, &[lanes, factor]);
            }
            if self.seconds != 0 {
                lanes = lir.op(if self.seconds > 0 { op::ADD } else { op::SUB }, &[lanes, second]);
            }
            if let Some(addend) = self.addend {
                let is_taken = addend.bounds(view).1 < 0;
                let size = Uniform { constant: -addend.constant, scalars: -addend.scalars };
                let other = if is_taken { size } else { addend }.spread(lir, view);
                lanes = lir.op(if is_taken { op::SUB } else { op::ADD }, &[lanes, other]);
            }
            if !sum.lie_in(1, MAX_PLAIN) {
                lanes = lir.padded(lanes, view.lanes + usize::from(sum.1 > MAX_PLAIN));
                lanes = lir.slice(lanes, 0, view.lanes);
            }
            lanes = view.whole(lir, lanes);
        }
        (0..self.gatherings).fold(lanes, |bits, turn| {
            let moved = shifted(lir, op::RSHIFT, bits, 1 << turn);
            lir.op(op::OR, &[bits, moved])
        })
    }
}

pub(super) fn shifted(lir: &mut Builder, opcode: u8, bytes: Id, bits: usize) -> Id {
    if bits == 0 {
        return bytes;
    }
    let bits = lir.number(IBig::from(bits));
    lir.op(opcode, &[bytes, bits])
}

/// The table's rows, in an order that soon shows a wrong program to be wrong.
fn cases(function: &Function) -> Vec<Case> {
    let mut cases = Vec::from_iter(function.rows().map(|row| {
        let (first, second) = (row.bytes[0], row.bytes[row.bytes.len() - 1]);
        [first as i64, second as i64, row.scalar as i64, row.result]
    }));
    // Scattered, and then with each result taking its turn.
    const SCATTER: i64 = 7_919;
    cases.sort_by_key(|[first, second, scalar, _]| {
        (first + 41 * second + 83 * scalar) * SCATTER % 251
    });
    let mut seen = rustc_hash::FxHashMap::<i64, usize>::default();
    let mut turn = |result: i64| *seen.entry(result).and_modify(|count| *count += 1).or_default();
    let mut turns = Vec::from_iter(cases.into_iter().map(|case| (turn(case[3]), case)));
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, case)| case).collect()
}

/// The shortest flags for a function whose results are 0 and 1. `surcharge` gives the bytes that
/// its user would need for a flag in this bit, inverted or not.
pub(super) fn flags(
    lir: &mut Builder,
    view: &View,
    function: &Function,
    surcharge: impl Fn(usize, bool) -> usize,
) -> Option<Flags> {
    let (cases, mut best) = (cases(function), None);
    let mut least = usize::MAX;
    for program in Program::all(view) {
        let cost = program.cost(view);
        if cost >= least || !program.bounds(view)[1].lie_in(0, u8::MAX.into()) {
            continue;
        }
        // The bits that agree with every result so far, and those that oppose every one. Gathering
        // moves a neighbour's bits into the higher ones.
        let mut open = [if program.gatherings > 0 { 1 } else { 0xff }; 2];
        for &case in &cases {
            let agreeing = if case[3] == 0 { !program.value(case) } else { program.value(case) };
            open = [open[0] & agreeing, open[1] & !agreeing];
            if open == [0; 2] {
                break;
            }
        }
        for (bit, is_inverted) in (0..8).flat_map(|bit| [(bit, false), (bit, true)]) {
            let is_right = open[usize::from(is_inverted)] >> bit & 1 == 1;
            if is_right && cost + surcharge(bit, is_inverted) < least {
                least = cost + surcharge(bit, is_inverted);
                best = Some((program, bit, is_inverted));
            }
        }
    }
    let (program, bit, is_inverted) = best?;
    Some(Flags { bytes: program.emit(lir, view, program.bounds(view)[1]), bit, is_inverted })
}

/// The function's results themselves. Only those in `1..=greatest` need be right, since a spend
/// with any other is refused anyway.
pub(super) fn exactly(
    lir: &mut Builder,
    view: &View,
    function: &Function,
    greatest: i64,
) -> Option<Id> {
    let mut cases = cases(function);
    cases.retain(|case| (1..=greatest).contains(&case[3]));
    let is_right =
        |it: &Program| it.gatherings == 0 && cases.iter().all(|case| it.value(*case) == case[3]);
    let best = Program::all(view).into_iter().filter(is_right).min_by_key(|it| it.cost(view))?;
    Some(best.emit(lir, view, Bounds(1, greatest)))
}

impl Flags {
    /// The same flags, set where the function holds.
    pub(super) fn upright(self, lir: &mut Builder) -> Flags {
        let bytes = if self.is_inverted { lir.op(op::INVERT, &[self.bytes]) } else { self.bytes };
        Flags { bytes, is_inverted: false, ..self }
    }

    /// The same flags, in the lowest bit.
    pub(super) fn lowered(self, lir: &mut Builder) -> Flags {
        Flags { bytes: shifted(lir, op::RSHIFT, self.bytes, self.bit), bit: 0, ..self }
    }

    /// The flags that `mask` keeps, as one number. The mask must lack the highest bit.
    pub(super) fn number(self, lir: &mut Builder, mask: &[u8]) -> Id {
        let mask = lir.constant(mask);
        let kept = lir.op(op::AND, &[self.bytes, mask]);
        lir.op(op::BIN2NUM, &[kept])
    }
}
