//! Bitwise operations, for which tapscript has no opcode.
//!
//! For a bit `x` of a byte `a`, and the same bit `y` of a byte `b`, the spender gives a *tally*:
//! `x + 2y` bytes of 1. Read as a number, its three bytes are `x | y`, `y` and `x & y`. So doubling
//! and adding eight tallies makes the three bytes `a | b`, `b` and `a & b` at once.
//!
//! The script checks three things, which leave the spender no choice:
//! 1. The tallies hold only bytes of 1. Joined, they are the same with a 1 before as after.
//! 2. Their sum is the three bytes `or`, `b` and `and`. Eight bits carry nothing into the next
//!    byte, and a longer tally would show in a fourth. So the tallies give `b` its true bits, and
//!    `or` and `and` are right for the byte `a'` that they give as the other operand.
//! 3. `or + and == a + b`. The left side is `a' + b`, so `a'` is `a`.

use super::digits::{digit, off_chain_bits};
use super::limbs::LIMB_BYTES;
use crate::artifact::recipe::Function;
use crate::compile::lir::{Builder, Id, Kind, Len, Scope};
use crate::compile::lower::{Affine, write_unsigned};
use crate::ir::{Gate, Range};
use crate::script::op;

/// The tally of two bits that are both set.
const FULL_TALLY: [u8; 3] = [1; 3];
/// The seven doublings of a sum of tallies turn this into a fourth byte of 1, which makes the sum
/// a minimal number whatever its other bytes are.
const MARKER: i64 = 1 << (24 - 7);

pub(super) fn bitwise(lir: &mut Builder, gate: Gate, mut operands: [Id; 2]) -> Id {
    // The second is cut into single bytes, which costs nothing if it is fixed.
    operands.sort_by_key(|id| lir[*id].is_fixed);
    let length = lir[operands[0]].len.max;
    let mut work = Work { lir, hints: Vec::new(), steps: Vec::new() };
    let mut joined = [work.lir.constant(&[]); 3];
    for start in (0..length).step_by(LIMB_BYTES) {
        let width = LIMB_BYTES.min(length - start);
        let a = work.piece(operands[0], start, width);
        let bytes: Vec<Id> = (0..width).map(|at| work.piece(operands[1], start + at, 1)).collect();
        let (result, b) = work.limb(gate, a, &bytes);
        for (all, piece) in joined.iter_mut().zip([a, b, result]) {
            *all = work.lir.cat(&[*all, piece]);
            work.steps.push(*all);
        }
    }
    for (whole, pieces) in operands.into_iter().zip(joined) {
        if is_hinted(work.lir, whole) {
            work.steps.push(work.lir.node(Kind::JoinsTo, &[pieces, whole], Len::exactly(0)));
        }
    }
    work.attach();
    joined[2]
}

/// Whether an operand's pieces are hints of this operation's own. Ordinary slices would all be on
/// the stack before the first is used, and make every other item dear to reach.
fn is_hinted(lir: &Builder, whole: Id) -> bool {
    !lir[whole].is_fixed && lir[whole].len.max > LIMB_BYTES
}

/// One operation under construction.
struct Work<'a> {
    lir: &'a mut Builder,
    hints: Vec<Id>,
    /// The checks, and the joins that clear the stack between them. They run in this order.
    steps: Vec<Id>,
}

impl Work<'_> {
    /// Makes a script that uses any hint run all the steps.
    fn attach(mut self) {
        self.steps.retain(|step| !self.lir[*step].is_fixed);
        let Some(last) = self.steps.pop() else { return };
        if self.hints.is_empty() {
            return;
        }
        self.steps.iter().for_each(|step| self.lir.attach(last, *step));
        self.hints.iter().for_each(|hint| self.lir.attach(*hint, last));
    }

    fn hint(&mut self, value: Id) -> Id {
        let item = self.lir.item(value);
        self.hints.push(item);
        item
    }

    fn require(&mut self, condition: &Affine) {
        let holds = condition.emit_truth(self.lir);
        self.steps.push(self.lir.verify(holds, Scope::ROOT));
    }

    fn piece(&mut self, whole: Id, start: usize, length: usize) -> Id {
        let value = self.lir.slice(whole, start, length);
        if !is_hinted(self.lir, whole) {
            return value;
        }
        let item = self.hint(value);
        self.lir.sized(item, length)
    }

    /// The result for up to three bytes, and the second operand's `bytes` joined.
    fn limb(&mut self, gate: Gate, a: Id, bytes: &[Id]) -> (Id, Id) {
        let width = bytes.len();
        let is_all = |wanted: u8| bytes.iter().all(|id| self.lir.as_bytes(*id) == Some(&[wanted]));
        let (is_clear, is_set) = (is_all(0), is_all(0xff));
        let b = self.lir.cat(bytes);
        let difference = match gate {
            _ if self.lir[a].is_fixed && self.lir[b].is_fixed => {
                let len = Len::exactly(width);
                return (self.lir.off_chain(Function::Bitwise(gate), &[a, b], len), b);
            }
            Gate::And if is_clear || is_set => return (if is_set { a } else { b }, b),
            Gate::Or if is_clear || is_set => return (if is_set { b } else { a }, b),
            Gate::Xor if is_clear => return (a, b),
            Gate::Xor if is_set => {
                digit(self.lir, a, width).negated().shifted(&Range::unsigned(width).max)
            }
            Gate::Or => return (self.or_and([a, b], bytes)[0], b),
            Gate::And => return (self.or_and([a, b], bytes)[1], b),
            Gate::Xor => {
                let [or, and] = self.or_and([a, b], bytes).map(|id| digit(self.lir, id, width));
                or.plus(&and.negated(), self.lir)
            }
        };
        (write_unsigned(self.lir, &difference.into(), width), b)
    }

    /// `a | b` and `a & b`, where `b` is the joined `bytes`.
    fn or_and(&mut self, [a, b]: [Id; 2], bytes: &[Id]) -> [Id; 2] {
        let (one, nothing) = (self.lir.number(1), self.lir.constant(&[]));
        let (mut results, mut joined) = ([nothing; 2], nothing);
        for (at, &byte) in bytes.iter().enumerate() {
            let pair = [self.lir.slice(a, at, 1), byte];
            let tallies = [7, 6, 5, 4, 3, 2, 1, 0].map(|bit| {
                let value = tally(self.lir, pair, bit);
                self.hint(value)
            });
            let [or, and] = [Gate::Or, Gate::And].map(|gate| {
                let value = self.lir.off_chain(Function::Bitwise(gate), &pair, Len::exactly(1));
                self.hint(value)
            });
            // The sum has four bytes, so the length of `and` follows from those of the others.
            let or = self.lir.sized(or, 1);
            let (sum, expected) =
                (doubled_sum(self.lir, tallies), self.lir.cat(&[or, byte, and, one]));
            let is_right = Affine::boolean(self.lir, op::EQUAL, &[sum, expected]);
            self.require(&is_right);
            joined = self.lir.cat(&[&[joined], &tallies[..]].concat());
            results = [self.lir.cat(&[results[0], or]), self.lir.cat(&[results[1], and])];
            self.steps.push(joined);
        }
        let sides = [[joined, one], [one, joined]].map(|side| self.lir.op(op::CAT, &side));
        let is_all_ones = Affine::boolean(self.lir, op::EQUAL, &sides);
        self.require(&is_all_ones);
        let [hinted, given] = [results, [a, b]].map(|pair| {
            let [left, right] = pair.map(|id| digit(self.lir, id, bytes.len()));
            left.plus(&right, self.lir)
        });
        let is_right = hinted.equal(&given, self.lir);
        self.require(&is_right);
        results
    }
}

/// The tallies of a byte, the highest bit's first, each counted by its bit's worth.
fn doubled_sum(lir: &mut Builder, tallies: [Id; 8]) -> Id {
    let marker = lir.number(MARKER);
    let first = lir.op(op::ADD, &[marker, tallies[0]]);
    tallies[1..].iter().fold(first, |sum, tally| {
        let doubled = lir.op(op::ADD, &[sum, sum]);
        lir.op(op::ADD, &[doubled, *tally])
    })
}

/// What an honest spender gives for this bit of two bytes.
fn tally(lir: &mut Builder, bytes: [Id; 2], bit: usize) -> Id {
    let [one, full] = [lir.number(1), lir.constant(&FULL_TALLY)];
    let [x, y] = bytes.map(|byte| {
        let number = lir.off_chain(Function::Cat, &[byte, one], Len::exactly(2));
        off_chain_bits(lir, number, bit, Some(1))
    });
    let length =
        [y, y].iter().fold(x, |sum, y| lir.off_chain(Function::Add, &[sum, *y], Len::up_to(1)));
    lir.off_chain(Function::Take, &[full, length], Len::up_to(FULL_TALLY.len()))
}
