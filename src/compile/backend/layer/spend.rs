//! Ties what a method reads of its own spend to the preimage.

use super::binding::{Covenant, number_field};
use crate::compile::lir::{Builder, Id, Scope};
use crate::compile::lower::Checks;
use crate::ir::Sighash;
use crate::script::op;
use crate::target::layer::preimage;

impl Covenant<'_> {
    /// Checks that the coin is the only input, and that no output follows the ending's own.
    pub(super) fn stand_alone(&self, lir: &mut Builder, checks: &mut Checks) {
        let value = lir.padded(self.value, preimage::VALUE.length);
        let values = lir.op(op::HASH256, &[value]);
        self.expect(lir, preimage::ALL_VALUES, values, checks);
        let operands = [self.rest, lir.constant(&[])];
        let is_last = lir.op(op::EQUAL, &operands);
        checks.effects.push(lir.verify(is_last, checks.scope));
    }

    /// The preimage's lock time and type, which are sent as a number.
    pub(super) fn tail(&self, lir: &mut Builder) -> Id {
        number_field(lir, self.preimage, preimage::LOCK_TIME_AND_TYPE)
    }

    pub(super) fn expect_lock_time(&self, lir: &mut Builder, shown: Id, checks: &mut Checks) {
        let parts = [shown, lir.constant(&(Sighash::All as u32).to_le_bytes())];
        let tail = self.tail(lir);
        let operands = [lir.padded(tail, preimage::LOCK_TIME_AND_TYPE.length), lir.cat(&parts)];
        let is_true = lir.op(op::EQUAL, &operands);
        checks.effects.push(lir.verify(is_true, checks.scope));
    }

    /// Checks the digest that a method was `shown`, given the preimage's SHA-256. A method that
    /// reads none gives no bytes, and one that does has checked that there are 32.
    pub(super) fn expect_digest(&self, lir: &mut Builder, shown: Id, message: Id) -> Id {
        let digest = lir.op(op::SHA256, &[message]);
        let mut is_true = lir.op(op::EQUAL, &[shown, digest]);
        if !self.contract.methods.iter().all(|method| method.reads_digest()) {
            let size = lir.size(shown);
            let is_unread = lir.op(op::NOT, &[size]);
            is_true = lir.op(op::BOOLOR, &[is_true, is_unread]);
        }
        lir.verify(is_true, Scope::ROOT)
    }
}
