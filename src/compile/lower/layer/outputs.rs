//! An ending's outputs, in the hashed form that OP_CAT Layer signs.

use super::{Covenant, HASHED_OUTPUT, SEQUENCE};
use crate::compile::flow::{Flow, Id};
use crate::compile::lower::checks::Checks;
use crate::compile::lower::method::Lowerer;
use crate::compile::region::Ending;
use crate::hash;
use crate::ir::{Output, Payee, Rest, Seat, marking_sequence};
use crate::script::op;

/// The most outputs that a contract with an identity leaves to the signer, so that its heirs' proofs stay short.
const MAX_FREE_OUTPUTS: usize = 32;

impl Covenant<'_> {
    pub(super) fn ending(
        &self,
        lowerer: &mut Lowerer<'_>,
        ending: &Ending,
        seat: &Seat,
        checks: &mut Checks,
    ) -> Id {
        let outputs: Vec<Id> =
            ending.outputs.iter().map(|output| self.output(lowerer, output)).collect();
        if self.is_ever_free && ending.rest == Rest::Change {
            checks.effects.push(self.at_most_one_more(lowerer.flow, checks.scope));
        }
        if self.contract.origin.is_some() {
            let marks: Id =
                lowerer.flow.constant(&marking_sequence(seat.first_output, &ending.outputs));
            self.expect(lowerer.flow, SEQUENCE, marks, checks);
            if ending.rest == Rest::Free {
                let size: Id = lowerer.flow.size(self.rest);
                checks.bound(
                    lowerer.flow,
                    size,
                    None,
                    Some((MAX_FREE_OUTPUTS * HASHED_OUTPUT).into()),
                );
            }
        }
        lowerer.flow.cat(&outputs)
    }

    /// Hashed outputs have 72 bytes each, so a size that fits one byte means none or one.
    pub(super) fn at_most_one_more(&self, flow: &mut Flow, scope: u32) -> Id {
        let size: Id = flow.size(self.rest);
        let size: Id = flow.pin(size, scope, flow[size].len);
        flow.padded(size, 1)
    }

    fn output(&self, lowerer: &mut Lowerer<'_>, output: &Output) -> Id {
        lowerer.flow.here = output.place.clone();
        let nothing: Id = lowerer.flow.constant(&[]);
        let hashed = |lowerer: &mut Lowerer<'_>, script: Id| lowerer.flow.op(op::SHA256, &[script]);
        let (script_hash, data): (Id, Id) = match &output.payee {
            Payee::Successor { state } => {
                let state: Id = lowerer.stored(*state, &self.contract.state);
                (self.script_hash, lowerer.flow.cat(&[state, self.identity]))
            }
            Payee::Contract { id, state, layout, is_minted } => {
                let state: Id = lowerer.stored(*state, layout);
                let identity: Id = if *is_minted {
                    lowerer.flow.minted_identity(self.script_hash, self.identity)
                } else {
                    nothing
                };
                (lowerer.bytes(*id), lowerer.flow.cat(&[state, identity]))
            }
            Payee::KeyHash { hash } => {
                let hash: Id = lowerer.bytes(*hash);
                let script: Id = lowerer.flow.pay_to_key_hash(&[], hash);
                (hashed(lowerer, script), nothing)
            }
            Payee::Script { script } => {
                let script: Id = lowerer.bytes(*script);
                (hashed(lowerer, script), nothing)
            }
            Payee::Data { bytes } => {
                let script: Id = lowerer.flow.constant(&[op::ZERO, op::RETURN]);
                (hashed(lowerer, script), lowerer.bytes(*bytes))
            }
        };
        let data_hash: Id = match data == nothing {
            true => lowerer.flow.constant(&hash::sha256(&[])),
            false => hashed(lowerer, data),
        };
        let (value, payee): (Id, Id) =
            (lowerer.amount(output.value), lowerer.flow.cat(&[script_hash, data_hash]));
        let whole: Id = lowerer.flow.cat(&[value, payee]);
        lowerer.optional(whole, output.when)
    }
}
