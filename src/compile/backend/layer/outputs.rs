//! An ending's outputs, in the hashed form that OP_CAT Layer signs.

use super::binding::{Covenant, Seating};
use super::identity::minted_identity;
use crate::compile::lir::{Builder, Id, Scope};
use crate::compile::lower::{Checks, Lowerer, pay_to_key_hash};
use crate::compile::middle::Ending;
use crate::hash;
use crate::ir::{MAX_MONEY, Output, Payee, Range, Rest, marking_sequence};
use crate::script::op;
use crate::target::layer::{ENTRY_BYTES, MAX_IDENTIFIED_FREE_OUTPUTS, preimage};

impl Covenant<'_> {
    /// The ending's outputs, and for a floating method its sequence.
    pub(super) fn ending(
        &self,
        lowerer: &mut Lowerer<'_>,
        ending: &Ending,
        seating: &Seating<'_>,
        checks: &mut Checks,
    ) -> Vec<Id> {
        let outputs: Vec<Id> = ending.outputs.iter().map(|it| self.output(lowerer, it)).collect();
        for output in ending.outputs.iter().filter(|output| output.when.is_none()) {
            // Consensus bounds an output's value. Written in eight bytes, a negative one is too great.
            let money = Range::new(0, MAX_MONEY);
            let value = lowerer.number(output.value, &money);
            let written = lowerer.amount(output.value);
            if lowerer.lir.operands(written, op::NUM2BIN).is_some_and(|[it, _]| it == value) {
                checks.waive(lowerer.lir, value, &money);
            }
        }
        let has_identity = self.contract.origin.is_some();
        let sequence = match seating {
            Seating::Floating(position) => Some(position.sequence(lowerer, ending, has_identity)),
            Seating::Fixed(_) => None,
        };
        let lir = &mut *lowerer.lir;
        if self.is_ever_free && ending.rest == Rest::Change {
            checks.effects.push(self.at_most_one_more(lir, checks.scope));
        }
        if ending.rest == Rest::Nothing {
            self.stand_alone(lir, checks);
        }
        if let (true, Seating::Fixed(seat)) = (has_identity, seating) {
            let marks = lir.constant(&marking_sequence(seat.first_output, &ending.outputs));
            self.expect(lir, preimage::SEQUENCE, marks, checks);
        }
        // The limit keeps heirs' proofs short, so a floating ending with no outputs needs none.
        let is_limited = has_identity && (sequence.is_none() || !outputs.is_empty());
        if is_limited && ending.rest == Rest::Free {
            let (size, most) = (lir.size(self.rest), MAX_IDENTIFIED_FREE_OUTPUTS * ENTRY_BYTES);
            checks.bound(lir, size, None, Some(most.into()));
        }
        [lir.cat(&outputs)].into_iter().chain(sequence).collect()
    }

    /// Hashed outputs have 72 bytes each, so a size that fits one byte means none or one.
    pub(super) fn at_most_one_more(&self, lir: &mut Builder, scope: Scope) -> Id {
        let size = lir.size(self.rest);
        let size = lir.confine(size, scope);
        lir.padded(size, 1)
    }

    fn output(&self, lowerer: &mut Lowerer<'_>, output: &Output) -> Id {
        lowerer.lir.here = output.place.clone();
        let nothing = lowerer.lir.constant(&[]);
        let hashed = |lir: &mut Builder, bytes: Id| lir.op(op::SHA256, &[bytes]);
        let (script_hash, data) = match &output.payee {
            Payee::Successor { state } => {
                let state = lowerer.next_state(*state, self.contract);
                (self.script_hash, lowerer.lir.cat(&[state, self.identity]))
            }
            Payee::Contract { id, state, layout, is_minted } => {
                let state = lowerer.stored(*state, layout);
                let identity = if *is_minted {
                    minted_identity(lowerer.lir, self.script_hash, self.identity)
                } else {
                    nothing
                };
                (lowerer.bytes(*id), lowerer.lir.cat(&[state, identity]))
            }
            Payee::KeyHash { hash } => {
                let hash = lowerer.bytes(*hash);
                let script = pay_to_key_hash(lowerer.lir, &[], hash);
                (hashed(lowerer.lir, script), nothing)
            }
            Payee::Script { script } => {
                let script = lowerer.bytes(*script);
                (hashed(lowerer.lir, script), nothing)
            }
            Payee::Anchor | Payee::Purse => unreachable!("the target is known to lack these"),
            Payee::Data { bytes } | Payee::Pushes { bytes } => {
                let script = lowerer.lir.constant(&[op::ZERO, op::RETURN]);
                (hashed(lowerer.lir, script), lowerer.bytes(*bytes))
            }
        };
        let data_hash = if data == nothing {
            lowerer.lir.constant(&hash::sha256(&[]))
        } else {
            hashed(lowerer.lir, data)
        };
        let (value, payee) =
            (lowerer.amount(output.value), lowerer.lir.cat(&[script_hash, data_hash]));
        let whole = lowerer.lir.cat(&[value, payee]);
        lowerer.optional(whole, output.when)
    }
}
