//! The terms that a solver has no word for, in terms that it has.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};

use crate::check::prove::terms::{Node, Op, Term, int};
use crate::ir::{Direction, Gate};

/// The most cases into which one term is spelled out.
const MAX_CASES: usize = 600;

/// A slice of a tape is spelled out in bytes if it is no longer than a sequence, and else is one unknown.
const MAX_BYTEWISE: usize = 4;

/// What is read from a string, in terms of numbers. Nothing, if the string is an unknown or a
/// digest, or may be too long.
pub(super) fn read(term: Term) -> Option<Term> {
    let Node { op, of } = &*term.node();
    let first = *of.first()?;
    let inner = first.node();
    match (op, &inner.op) {
        (Op::Width, _) => {
            let (_, most) = term.range().counts().filter(|(_, most)| *most <= MAX_CASES)?;
            // One more case, so that a fact on the width still bounds the number.
            let limits = (0..=most).map(|width| IBig::ONE << (8 * width).saturating_sub(1));
            Some(limits.map(|limit| first.abs().ge(limit)).sum())
        }
        (Op::Same, _) => Some(first.len().is(of[1].len()) & first.unsigned().is(of[1].unsigned())),
        (Op::IsMinimal, _) => Some(first.len().is(first.signed().width())),
        (Op::Signed, Op::Run(_)) => None,
        (Op::Signed, _) => Some(first.signed_value()),
        (Op::Unsigned, Op::Cat) => Some(first.joined_value()),
        (Op::Unsigned, Op::Slice) if first.on_tape().is_some() => {
            let length = first.len().as_count().filter(|it| (2..=MAX_BYTEWISE).contains(it))?;
            Some(
                (0..length).map(|at| first.slice(at, 1).unsigned() * (IBig::ONE << (8 * at))).sum(),
            )
        }
        (Op::Unsigned, Op::Slice) => {
            let high = inner.of[0].unsigned().shifted(Direction::Right, inner.of[1], 8);
            Some(high.low(inner.of[2]))
        }
        (Op::Unsigned, Op::Reverse) => {
            let (value, length) = (inner.of[0].unsigned(), first.len());
            let (_, most) = length.range().counts().filter(|(_, most)| *most <= MAX_CASES)?;
            let byte = |at: usize| value.bits(8 * at, 8) * (IBig::ONE << (8 * (most - 1 - at)));
            Some((0..most).map(byte).sum::<Term>().shifted(Direction::Right, int(most) - length, 8))
        }
        _ => None,
    }
}

/// An operation on bits, in the arithmetic of integers.
pub(super) fn arithmetic(term: Term) -> Option<Term> {
    let Node { op, of } = &*term.node();
    let &[a, b] = &of[..] else { return None };
    let by_cases = |case: &dyn Fn(Term) -> Term| {
        let (least, most) = b.range().counts().filter(|(_, most)| *most <= MAX_CASES)?;
        let last = case(int(most));
        Some((least..most).rev().fold(last, |later, at| b.le(at).choose(case(int(at)), later)))
    };
    match op {
        Op::Shift(direction, unit) => by_cases(&|count| a.shifted(*direction, count, *unit)),
        Op::Low => by_cases(&|count| a.low(count)),
        Op::Gate(gate) => {
            let both = common_bits(a, b).or_else(|| common_bits(b, a)).or_else(|| {
                let count = a.range().bits()?.min(b.range().bits()?);
                let bit = |at: usize| (a.bits(at, 1) & b.bits(at, 1)) * (IBig::ONE << at);
                (count <= MAX_CASES).then(|| (0..count).map(bit).sum())
            })?;
            Some(match gate {
                Gate::And => both,
                Gate::Or => a + b - both,
                Gate::Xor => a + b - both * 2,
            })
        }
        _ => None,
    }
}

/// `number & mask`, if the mask is a constant.
fn common_bits(number: Term, mask: Term) -> Option<Term> {
    let mask = mask.as_int()?.unsigned_abs();
    let set = Vec::from_iter((0..mask.bit_len()).filter(|at| mask.bit(*at)));
    let runs = set.chunk_by(|one, next| one + 1 == *next);
    Some(runs.map(|run| number.bits(run[0], run.len()) * (IBig::ONE << run[0])).sum())
}
