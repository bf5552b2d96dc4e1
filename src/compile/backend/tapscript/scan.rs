//! Checks `x * y + d == q * c + r` in one pass, and computes neither product.
//!
//! The spender gives `x` and `q` as *places* of one or two bits. From the highest place down, the
//! script keeps `x' * y - q' * c`, where `x'` and `q'` are the places so far. If the equation holds,
//! that is about as small as `y` and `c`, so it fits one operand and needs no carry. It needs no
//! check on the way either: an operand that does not fit fails the script.

use dashu_int::IBig;

use super::digits::off_chain_bits;
use super::limbs::{LIMB_BITS, Limbs, limb_count, normalised};
use super::suggestions::{all_of, in_range, suggest};
use crate::artifact::program::Code;
use crate::artifact::recipe::Function;
use crate::compile::lir::{Builder, Id, Inline};
use crate::compile::lower::{Affine, Arithmetic, Integer};
use crate::ir::Range;
use crate::script::{number, op};

/// The bits of an operand's magnitude.
const OPERAND_BITS: usize = 31;
/// The bits in a place: wider ones would need longer tables of multiples.
const PLACE_BITS: [usize; 2] = [2, 1];

/// `products[0] + rests[0] == products[1] + rests[1]`. The first factor of each is cut into places.
pub(super) struct Equation<'a> {
    pub(super) products: [[&'a Integer; 2]; 2],
    pub(super) rests: [&'a Integer; 2],
}

/// Whether the equation holds. Nothing, if its numbers are too wide for one pass, or of either sign.
pub(super) fn holds(
    lir: &mut Builder,
    Equation { products, rests }: &Equation<'_>,
) -> Option<Affine> {
    let is_natural = |number: &&Integer| number.range.min >= IBig::ZERO;
    let is_open = products.iter().all(|[wide, _]| wide.range.as_point().is_none());
    let ends = rests[1].range.sub(&rests[0].range);
    if !products.iter().flatten().all(is_natural) || !is_open {
        return None;
    }
    // The running value is a weighted mean of `r - d`, and of a number between `-y` and `c`.
    let running =
        ends.join(&Range::new(-&products[0][1].range.max, products[1][1].range.max.clone()));
    let bits = PLACE_BITS.into_iter().find(|bits| running.bits() + bits <= OPERAND_BITS)?;
    let end = Limbs.add(lir, rests[1], &rests[0].negated());
    let [y, c, end] = [products[0][1], products[1][1], &end].map(|it| Limbs.single(lir, it));
    let limbs = products.map(|[wide, _]| normalised(lir, wide, limb_count(&wide.range)).limbs);
    let bounds = in_range(lir, [&y, &c, &end].into_iter().chain(limbs.iter().flatten()));
    let bounds = all_of(lir, bounds);
    let sides = limbs.map(|limbs| places(lir, &limbs, bits));

    // The operands are listed as they are used, and lie on the stack in the opposite order.
    let mut operands = vec![];
    let mut pass = Pass::new(bits);
    for at in (0..sides[0].len().max(sides[1].len())).rev() {
        let own = sides.each_ref().map(|side| side.get(at));
        operands.extend(own.iter().flatten().flat_map(|it| [Some(it.hint), it.ends]).flatten());
        pass.step(own.map(|place| place.map(|it| it.ends.is_some())));
    }
    operands.push(end.emit(lir));
    operands.reverse();
    operands.extend([y, c].map(|narrow| narrow.emit(lir)));
    let inline = pass.finish(operands.len());
    let holds = lir.run_inline(inline, &operands)?;
    suggest(lir, bounds, [holds]);
    Some(Affine::of(holds, Range::new(0, 1)))
}

struct Place {
    hint: Id,
    /// The limb whose lowest place this is.
    ends: Option<Id>,
}

/// The places of a number that is not negative, lowest first.
fn places(lir: &mut Builder, limbs: &[Affine], bits: usize) -> Vec<Place> {
    let mut places = Vec::new();
    for (index, limb) in limbs.iter().enumerate() {
        let width = if index + 1 < limbs.len() { LIMB_BITS } else { limb.range.bits().max(1) };
        let whole = limb.emit(lir);
        for shift in (0..width).step_by(bits) {
            let value = off_chain_bits(lir, whole, shift, Some(bits));
            // Long multiplication checks the same bits in its own way, which this need not pay for.
            let value = lir.off_chain(Function::Trim, &[value], lir[value].len);
            places.push(Place { hint: lir.item(value), ends: (shift == 0).then_some(whole) });
        }
    }
    places
}

/// What the pass keeps on top of the stack. Beneath these lie its tables, and then its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Slot {
    /// The places so far of one side's present limb.
    Limb(usize),
    /// What one side adds in this step.
    Part(usize),
    Running,
}

struct Pass {
    bits: usize,
    codes: Vec<Code>,
    slots: Vec<Slot>,
}

impl Pass {
    /// Turns `y` and `c` into tables of the multiples of `y` and of `-c`, each with 0 on top.
    fn new(bits: usize) -> Pass {
        let table: &[u8] = match bits {
            1 => &[],
            _ => &[op::DUP, op::DUP, op::ADD, op::DUP2, op::ADD, op::SWAP, op::ROT],
        };
        let mut pass = Pass { bits, codes: Vec::new(), slots: Vec::new() };
        for before in [op::TOALTSTACK, op::FROMALTSTACK] {
            pass.ops(&[before]);
            pass.ops((before == op::FROMALTSTACK).then_some(op::NEGATE).as_slice());
            pass.ops(table);
            pass.number(0);
        }
        pass
    }

    fn table_length(&self) -> usize {
        1 << self.bits
    }

    fn ops(&mut self, opcodes: &[u8]) {
        self.codes.extend(opcodes.iter().copied().map(Code::Op));
    }

    fn number(&mut self, value: usize) {
        self.codes.push(Code::Push(number::encode(&value.into())));
    }

    fn roll(&mut self, depth: usize) {
        match depth {
            0 => {}
            1 => self.ops(&[op::SWAP]),
            2 => self.ops(&[op::ROT]),
            _ => {
                self.number(depth);
                self.ops(&[op::ROLL]);
            }
        }
    }

    /// Brings `slot` to the top, if there is one, and stops tracking it.
    fn take(&mut self, slot: Slot) -> bool {
        let at = self.slots.iter().position(|other| *other == slot);
        at.inspect(|at| {
            self.slots.remove(*at);
            self.roll(self.slots.len() - at);
        })
        .is_some()
    }

    /// Brings up the next operand, from beneath the tables, the slots, and `loose` other items.
    fn fetch(&mut self, loose: usize) {
        self.roll(2 * self.table_length() + self.slots.len() + loose);
    }

    fn shift(&mut self) {
        (0..self.bits).for_each(|_| self.ops(&[op::DUP, op::ADD]));
    }

    /// One place. For each side that has one here, it is told whether a limb ends with it.
    fn step(&mut self, sides: [Option<bool>; 2]) {
        for (side, ends) in sides.into_iter().enumerate().filter_map(|(at, it)| Some((at, it?))) {
            let is_begun = self.take(Slot::Limb(side));
            if is_begun {
                self.shift();
            }
            // Whatever the spender gives becomes a place, so it picks only from the table.
            self.fetch(is_begun.into());
            if self.bits == 1 {
                self.ops(&[op::NOTZERO]);
            } else {
                self.ops(&[op::ABS]);
                self.number(self.table_length() - 1);
                self.ops(&[op::MIN]);
            }
            self.ops(if is_begun { &[op::TUCK, op::ADD] } else { &[op::DUP] });
            if ends {
                self.fetch(2);
                self.ops(&[op::NUMEQUALVERIFY]);
            } else {
                self.ops(is_begun.then_some(op::SWAP).as_slice());
                self.slots.push(Slot::Limb(side));
            }
            let table = self.slots.len() + (1 - side) * self.table_length();
            if table > 0 {
                self.number(table);
                self.ops(&[op::ADD]);
            }
            self.ops(&[op::PICK]);
            self.slots.push(Slot::Part(side));
        }
        // The parts have opposite signs, so their sum fits where the running value's might not.
        if sides.iter().all(Option::is_some) {
            self.take(Slot::Part(0));
            self.ops(&[op::ADD]);
        }
        if self.take(Slot::Running) {
            self.shift();
            self.ops(&[op::ADD]);
        }
        self.slots.pop();
        self.slots.push(Slot::Running);
    }

    fn finish(mut self, operands: usize) -> Inline {
        self.ops(&[op::TOALTSTACK]);
        self.ops(&vec![op::DROP2; self.table_length()]);
        self.ops(&[op::FROMALTSTACK, op::NUMEQUAL]);
        // The tables, the slots, and a depth.
        Inline { operands, scratch: 2 * self.table_length() + 6, codes: self.codes }
    }
}
