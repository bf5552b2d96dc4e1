//! What a region asks of a spend: its checks, its time locks, and the parts of its outputs.

use rustc_hash::FxHashSet;

use super::checks::is_loose;
use super::{Checks, Lowerer, Repr, lanes, pick, write_stored, write_unsigned};
use crate::artifact::layout::NumberLayout;
use crate::artifact::recipe::Function;
use crate::compile::lir::{Id, Len, Scope};
use crate::compile::middle::{Assertion, Region};
use crate::ir::eval::Timing;
use crate::ir::{Lock, MAX_MONEY, NodeId, Op, Precondition, Range, Type};
use crate::script::op;

/// The longest operand of a time-lock opcode.
const LOCK_BYTES: usize = 5;

impl Lowerer<'_> {
    /// Adds a region's own assertions to `checks`, but for one that the caller checks `elsewhere`.
    pub(crate) fn assertions(
        &mut self,
        region: &Region,
        elsewhere: Option<NodeId>,
        checks: &mut Checks,
    ) {
        let all = region.assertions.iter().map(|(assertion, _)| *assertion);
        let held = all.clone().filter(|assertion| matches!(assertion, Assertion::Holds(_)));
        let mut separate: Vec<NodeId> = held.map(Assertion::node).collect();
        if self.level.is_optimised() {
            for together in self.backend.test_together(self, &mut separate, false) {
                checks.require(self.lir, &together);
            }
        }
        let (all, separate) = (FxHashSet::from_iter(all), FxHashSet::from_iter(separate));
        for (assertion, place) in &region.assertions {
            self.lir.here = place.clone();
            let node = &self.graph[assertion.node()];
            match *assertion {
                Assertion::Holds(id) if Some(id) == elsewhere || !separate.contains(&id) => {}
                Assertion::Holds(_) if node.op.precondition() == Some(Precondition::Signature) => {
                    let is_valid = self.signature(node, Some(checks.scope));
                    checks.effects.push(self.lir.verify(is_valid, checks.scope));
                }
                Assertion::Holds(id) => {
                    let condition = self.affine(id);
                    checks.require(self.lir, &condition);
                }
                Assertion::Evaluate(id) if all.contains(&Assertion::Holds(id)) => {}
                Assertion::Evaluate(id) => checks.effects.extend(self.affine(id).raw),
                Assertion::Wait(lock, until) => {
                    checks.effects.push(self.wait(lock, until, checks.scope));
                }
            }
        }
    }

    fn wait(&mut self, lock: Lock, until: NodeId, scope: Scope) -> Id {
        let (opcode, flag) = match lock {
            Lock::Height | Lock::Time => (op::CHECKLOCKTIMEVERIFY, 0),
            Lock::Blocks => (op::CHECKSEQUENCEVERIFY, 0),
            Lock::Intervals => (op::CHECKSEQUENCEVERIFY, Timing::IN_INTERVALS),
        };
        let until = self.repr(until).assume(&lock.bounds(), scope, self.lir).integer(self.lir);
        let until = until.shifted(flag.into(), self.lir);
        let whole = until.off_chain(self.lir);
        let operand = if self.lir[whole].is_fixed {
            self.lir.off_chain(Function::Trim, &[whole], Len::up_to(LOCK_BYTES))
        } else {
            self.backend.arithmetic().lock_operand(self.lir, &until)
        };
        self.lir.wait(opcode, operand, scope)
    }

    /// The stored form of a state.
    pub(crate) fn stored(&mut self, state: NodeId, layout: &Type) -> Id {
        let repr = self.with_arrays_stored(state, layout);
        self.note_widths(&repr, layout);
        repr.store(layout, self.lir)
    }

    /// The value, with each array that is best computed as a whole in its stored form.
    fn with_arrays_stored(&mut self, id: NodeId, layout: &Type) -> Repr {
        let node = &self.graph[id];
        if let (Op::Array, Type::Array(element, _)) = (&node.op, layout)
            && let Some(stored) = lanes::store_together(self, &node.operands, element)
        {
            return Repr::stored(stored, layout);
        } else if !matches!(node.op, Op::Array | Op::Record(_)) {
            return self.repr(id);
        }
        let parts = node.operands.iter().zip(layout.parts());
        Repr::Parts(parts.map(|(part, layout)| self.with_arrays_stored(*part, layout)).collect())
    }

    /// `OP_NUM2BIN` refuses a number that is too wide, which is often all that its bounds ask.
    fn note_widths(&mut self, repr: &Repr, layout: &Type) {
        match (repr, layout) {
            (Repr::Parts(parts), _) => {
                parts.iter().zip(layout.parts()).for_each(|(part, ty)| self.note_widths(part, ty));
            }
            (Repr::Integer(number), Type::Int(range)) => {
                if let NumberLayout::Padded { width } = NumberLayout::of(self.lir.target, range) {
                    let stored = write_stored(self.lir, number, range);
                    if let Some([number, _]) = self.lir.operands(stored, op::NUM2BIN)
                        && !is_loose(self.lir, number)
                    {
                        self.note_implied(number, Range::signed(width), stored);
                    }
                }
            }
            _ => {}
        }
    }

    /// An amount of satoshis or tokens, as a number that is known to lie in `range`.
    pub(crate) fn number(&mut self, value: NodeId, range: &Range) -> Id {
        self.affine(value).within(range).emit(self.lir)
    }

    /// An amount of satoshis, in eight bytes.
    pub(crate) fn amount(&mut self, value: NodeId) -> Id {
        let number = self.integer(value);
        let number = self.backend.arithmetic().within(number, &Range::new(0, MAX_MONEY));
        write_unsigned(self.lir, &number, 8)
    }

    /// `output`, or nothing where its condition does not hold.
    pub(crate) fn optional(&mut self, output: Id, when: Option<NodeId>) -> Id {
        let Some(when) = when else { return output };
        let (exists, nothing) = (self.affine(when), self.lir.constant(&[]));
        pick(self.lir, &exists, &[nothing, output])
    }
}
