//! Choices without a branch: every candidate is on the stack, and `OP_ROLL` takes one.

use dashu_int::ops::{BitTest, UnsignedAbs};

use super::Affine;
use crate::compile::lir::{Builder, Id};
use crate::ir::Range;
use crate::script::op;

/// Without multiplication, a step of more bits than this takes more doublings than a choice.
const MAX_DOUBLED_STEP_BITS: usize = 2;

/// The one of `choices` at `position`. It stays among them whatever the spender does.
pub(crate) fn pick(lir: &mut Builder, position: &Affine, choices: &[Id]) -> Id {
    let (count, is_from_first) = match (position.raw, choices) {
        (Some(raw), [_, _]) => {
            let least = position.raw_range(&Range::new(0, 1)).min;
            if least.is_zero() && lir.is_boolean(raw) {
                (raw, !position.is_negated)
            } else {
                let least = lir.number(least);
                (lir.op(op::NUMEQUAL, &[raw, least]), position.is_negated)
            }
        }
        _ => {
            let operands = [position.emit(lir), lir.number(choices.len() - 1)];
            (lir.op(op::MIN, &operands), true)
        }
    };
    // `OP_ROLL` counts from the last.
    let mut choices = choices.to_vec();
    if is_from_first {
        choices.reverse();
    }
    lir.choose(&choices, count)
}

/// As [`pick`]. Numbers with one sign and offset are chosen raw, and keep them.
pub(super) fn pick_affine(lir: &mut Builder, position: &Affine, choices: &[Affine]) -> Affine {
    let range = choices.iter().fold(choices[0].range.clone(), |all, it| all.join(&it.range));
    match choices.iter().find(|choice| choice.raw.is_some()) {
        Some(model) => {
            let shared = Affine { range: range.clone(), ..model.clone() };
            let is_alike = |it: &Affine| {
                it.raw.is_none() || (it.is_negated, &it.offset) == (model.is_negated, &model.offset)
            };
            if shared.fits(lir) && choices.iter().all(is_alike) {
                let raw = |it: &Affine| {
                    it.raw.unwrap_or_else(|| lir.number(shared.raw_range(&it.range).min))
                };
                let raws: Vec<Id> = choices.iter().map(raw).collect();
                return Affine { raw: Some(pick(lir, position, &raws)), ..shared };
            }
        }
        // Constants in even steps are a multiple of the position.
        None => {
            let step = &choices[choices.len().min(2) - 1].offset - &choices[0].offset;
            let is_even = choices.windows(2).all(|pair| &pair[1].offset - &pair[0].offset == step);
            let is_cheap = lir.target.spec().has_multiplication
                || (&step).unsigned_abs().bit_len() <= MAX_DOUBLED_STEP_BITS;
            if is_even && is_cheap {
                return position.scaled(&step, lir).plus_within(&choices[0], &range, lir);
            }
        }
    }
    let numbers: Vec<Id> = choices.iter().map(|choice| choice.emit(lir)).collect();
    Affine::of(pick(lir, position, &numbers), range)
}
