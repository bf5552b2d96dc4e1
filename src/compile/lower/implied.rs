//! Bounds that an opcode enforces as it runs, so that they need no check of their own.
//!
//! Such a bound is read from the opcodes alone. A range that lowering assumes may rest on the very
//! check that is to be dropped.

use dashu_int::IBig;
use dashu_int::ops::DivEuclid;

use super::Lowerer;
use crate::artifact::recipe::Source;
use crate::compile::lir::{Graph, Id, Kind, Look};
use crate::ir::Range;
use crate::script::op::{self, cash};

/// How many opcodes a bound is followed back through.
const MAX_STEPS: usize = 4;

impl Lowerer<'_> {
    /// Records that computing `enforcer` refuses the spend unless `number` lies in `range`.
    pub(super) fn note_implied(&mut self, number: Id, range: Range, enforcer: Id) {
        if !self.level.is_optimised() || self.lir[enforcer].is_fixed {
            return;
        }
        let first = (self.lir.unpinned(number), range);
        let bounded =
            std::iter::successors(Some(first), |(id, range)| undone(self.lir, *id, range));
        for (id, range) in bounded.take(MAX_STEPS) {
            self.implied.entry(id).or_default().push((range, enforcer));
        }
    }
}

/// The operand of `id`, and all its values for which `id` lies in `range`.
fn undone(lir: &Graph, id: Id, range: &Range) -> Option<(Id, Range)> {
    let Kind::Op(opcode) = lir[id].kind else { return None };
    let operands: &[Id] = &lir[id].operands;
    let known = |at: usize| operands.get(at).and_then(|id| lir.as_number(*id));
    let (at, range): (usize, Range) = match (opcode, known(0), known(1)) {
        (op::ADD1, ..) => (0, range.shifted(&IBig::NEG_ONE)),
        (op::SUB1, ..) => (0, range.shifted(&IBig::ONE)),
        (op::NEGATE, ..) => (0, Range::point(0).sub(range)),
        (op::ADD, _, Some(added)) => (0, range.shifted(&-added)),
        (op::SUB, _, Some(taken)) => (0, range.shifted(&taken)),
        (op::SUB, Some(whole), _) => (1, Range::point(whole).sub(range)),
        (op::MUL, _, Some(factor)) if factor > IBig::ZERO => {
            let floor = |end: &IBig| end.div_euclid(&factor);
            (0, Range::new(floor(&range.min), floor(&range.max)))
        }
        _ => return None,
    };
    Some((lir.unpinned(operands[at]), range))
}

/// Whether `id` has its stated length even if an argument is out of bounds.
pub(super) fn has_firm_length(lir: &Graph, mut id: Id) -> bool {
    loop {
        match lir[id].kind {
            _ if lir[id].is_fixed => return true,
            Kind::Pin(_) | Kind::Slice { .. } => id = lir[id].operands[0],
            Kind::Sized(_) | Kind::Look(Look::Own(cash::UTXOTOKENCOMMITMENT)) => return true,
            Kind::Item { value, .. } => return lir[value].kind == Kind::Source(Source::State),
            Kind::Part(0) => {
                let split = &lir[lir[id].operands[0]];
                return matches!(split.operands[..], [_, count] if lir.as_bytes(count).is_some());
            }
            _ => return false,
        }
    }
}
