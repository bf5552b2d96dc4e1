//! What a region asks of a spend: its checks, its time locks, and the parts of its outputs.

use rustc_hash::FxHashSet;

use super::checks::Checks;
use super::method::Lowerer;
use super::number::Num;
use super::term::Term;
use super::value::Rep;
use crate::artifact::layout::{self, NumberLayout};
use crate::artifact::recipe::Function;
use crate::compile::CompileError;
use crate::compile::flow::{Id, Len};
use crate::compile::region::{Demand, Region};
use crate::ir::{Lock, Node, NodeId, Op, Range, Type};
use crate::script::op;

/// The flag of a sequence that counts time instead of blocks.
const IN_INTERVALS: u32 = 1 << 22;

impl Lowerer<'_> {
    /// Adds a region's own demands to `checks`, except that `elsewhere` holds.
    pub(super) fn demands(
        &mut self,
        region: &Region,
        elsewhere: Option<NodeId>,
        checks: &mut Checks,
    ) -> Result<(), CompileError> {
        let all: FxHashSet<Demand> = region.demands.iter().map(|(demand, _)| *demand).collect();
        let held = region.demands.iter().filter(|(demand, _)| matches!(demand, Demand::Holds(_)));
        let mut separate: Vec<NodeId> = held.map(|(demand, _)| demand.node()).collect();
        if self.is_optimised {
            for together in self.in_lanes(&mut separate, false) {
                checks.require(self.flow, &together);
            }
        }
        let separate: FxHashSet<NodeId> = separate.into_iter().collect();
        for (demand, place) in &region.demands {
            self.flow.here = place.clone();
            let node: &Node = &self.graph[demand.node()];
            match (*demand, &node.op) {
                (Demand::Holds(id), _) if Some(id) == elsewhere || !separate.contains(&id) => {}
                (Demand::Evaluate(id), _) if all.contains(&Demand::Holds(id)) => {}
                (Demand::Holds(_), Op::CheckSig | Op::CheckDataSig) => {
                    let is_valid: Id = self.signature(node, Some(checks.scope));
                    checks.effects.push(self.flow.verify(is_valid, checks.scope));
                }
                (Demand::Holds(id), _) => {
                    let condition: Term = self.term(id);
                    checks.require(self.flow, &condition);
                }
                (Demand::Evaluate(id), _) => checks.effects.extend(self.term(id).raw),
                (Demand::Wait(lock, until), _) => {
                    checks.effects.push(self.wait(lock, until, checks.scope)?)
                }
            }
        }
        Ok(())
    }

    fn wait(&mut self, lock: Lock, until: NodeId, scope: u32) -> Result<Id, CompileError> {
        let is_relative: bool = matches!(lock, Lock::Blocks | Lock::Intervals);
        let until: Rep = self.flow.assume(&self.rep(until), &lock.bounds(), scope);
        let until: Num = self.flow.num(&until);
        let flag: Num = self.flow.integer(if lock == Lock::Intervals { IN_INTERVALS } else { 0 });
        let until: Num = self.flow.add(&until, &flag);
        let whole: Id = self.flow.offstage(&until);
        let operand: Id = if self.flow[whole].is_fixed {
            self.flow.calc(Function::Trim, &[whole], Len::up_to(5))
        } else if self.flow.is_narrow(&until.range) {
            let until: Term = self.flow.single(&until);
            self.flow.materialise(&until)
        } else {
            // These opcodes alone take five bytes. A time's top limb is never zero, so after the
            // low bytes it makes a minimal number.
            let limbs: Vec<Term> = self.flow.normalised(&until, 2).limbs;
            let low: Id = self.flow.write_unsigned(&limbs[0].clone().into(), layout::LIMB_BYTES);
            let high: Id = self.flow.minimal(&limbs[1]);
            self.flow.cat(&[low, high])
        };
        let opcode: u8 =
            if is_relative { op::CHECKSEQUENCEVERIFY } else { op::CHECKLOCKTIMEVERIFY };
        Ok(self.flow.wait(opcode, operand, scope))
    }

    /// The stored form of a state.
    pub(super) fn stored(&mut self, state: NodeId, layout: &Type) -> Id {
        let rep: Rep = self.rep(state);
        self.note_widths(&rep, layout);
        self.flow.pack(&rep, layout)
    }

    /// `OP_NUM2BIN` refuses a number that is too wide, which is often all that its bounds ask.
    fn note_widths(&mut self, rep: &Rep, layout: &Type) {
        match (rep, layout) {
            (Rep::Parts(parts), _) => {
                parts.iter().zip(layout.parts()).for_each(|(part, ty)| self.note_widths(part, ty))
            }
            (Rep::Num(number), Type::Int(range)) => {
                if let NumberLayout::Padded { width } = NumberLayout::of(self.flow.target, range) {
                    let stored: Id = self.flow.write_stored(number, range);
                    if let Some([number, _]) = self.flow.operands(stored, op::NUM2BIN) {
                        self.note_implied(number, Range::signed(width), stored);
                    }
                }
            }
            _ => {}
        }
    }

    /// An amount of satoshis in eight bytes.
    pub(super) fn amount(&mut self, value: NodeId) -> Id {
        let number: Num = self.num(value);
        let number: Num = self.flow.tightened(number, &Range::new(0, crate::ir::MAX_MONEY));
        self.flow.write_unsigned(&number, 8)
    }

    /// `output`, or nothing where its condition does not hold.
    pub(super) fn optional(&mut self, output: Id, when: Option<NodeId>) -> Id {
        let Some(when) = when else { return output };
        let (exists, nothing): (Term, Id) = (self.term(when), self.flow.constant(&[]));
        self.flow.pick(&exists, &[nothing, output])
    }
}
