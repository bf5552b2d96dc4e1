//! The outputs of a tapscript spend, serialised: the ending's own, and those before and after.

use super::binding::{Covenant, TAPROOT, state_output, state_width, unsized_item};
use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::CompileError;
use crate::compile::lir::{Id, Len};
use crate::compile::lower::{Affine, pay_to_key_hash, pick};
use crate::compile::middle::Ending;
use crate::ir::{NodeId, Output, Payee, Place, Rest, Type};
use crate::script::op;
use crate::target::tapscript::{
    MAX_CHANGE_SCRIPT, MAX_FREE_OUTPUT_BYTES, MAX_ITEM_BYTES, MAX_PARENT_MIDDLE,
    MAX_STEP_CHANGE_SCRIPT,
};

/// The longest script of an output that a companion prescribes: that of a `data_output`.
pub(super) const MAX_EARLIER_SCRIPT: usize = 77;
/// An output's value, and the length of its script.
const OUTPUT_HEADER: usize = 9;

impl Covenant<'_> {
    /// The state that the transaction must carry, if an output pays a stateful contract.
    pub(super) fn carried_state(&mut self, ending: &Ending) -> Result<Option<Id>, CompileError> {
        let stateful = ending.outputs.iter().enumerate().filter_map(|(position, output)| {
            let (state, ty) = layout::carried(&output.payee, &self.contract.state)?;
            Some((position, output, state, ty))
        });
        let stateful: Vec<(usize, &Output, NodeId, &Type)> = stateful.collect();
        let Some(&(position, output, state, layout)) = stateful.last() else { return Ok(None) };
        let has_data = ending
            .outputs
            .iter()
            .any(|output| matches!(output.payee, Payee::Data { .. } | Payee::Pushes { .. }));
        let faults = [
            (
                stateful.len() > 1,
                "a tapscript transaction has room for one state, and this is a second",
                "pay the other contract in a spend of its own",
            ),
            (
                has_data,
                "a tapscript transaction has room for one state or data output, and this ending has both",
                "keep the data in the state",
            ),
            (
                position + self.seat.first_output > 0,
                "on tapscript a stateful coin must be the first output",
                "list it before the payouts",
            ),
            (
                output.when.is_some(),
                "on tapscript a stateful output cannot be conditional",
                "put the condition in `branches`",
            ),
            (
                ending.rest == Rest::Free,
                "on tapscript, outputs chosen by the signer could strand a stateful coin",
                "list every output",
            ),
        ];
        if let Some((_, message, help)) = faults.into_iter().find(|(is_fault, ..)| *is_fault) {
            return Err(CompileError::new(message, &output.place).with_help(help));
        }
        state_width(layout, &output.place)?;
        self.lowerer.lir.here = output.place.clone();
        Ok(Some(self.lowerer.stored(state, layout)))
    }

    pub(super) fn output(&mut self, output: &Output) -> Id {
        self.lowerer.lir.here = output.place.clone();
        let script: Id = match output.payee {
            Payee::Successor { .. } => self.own_script,
            Payee::Contract { id, .. } => {
                let parts = [self.lowerer.lir.constant(&TAPROOT), self.lowerer.bytes(id)];
                self.lowerer.lir.cat(&parts)
            }
            Payee::KeyHash { hash } => {
                let hash = self.lowerer.bytes(hash);
                pay_to_key_hash(self.lowerer.lir, &[25], hash)
            }
            Payee::Script { script } => {
                let script = self.lowerer.bytes(script);
                let length = Affine::length_of(self.lowerer.lir, script);
                let length = self.count(&length);
                self.lowerer.lir.cat(&[length, script])
            }
            Payee::Data { bytes } => {
                let bytes = self.lowerer.bytes(bytes);
                let length = Affine::length_of(self.lowerer.lir, bytes);
                let counts: [Id; 2] = [self.count(&length.shifted(&2.into())), self.count(&length)];
                let marker = self.lowerer.lir.constant(&[op::RETURN]);
                self.lowerer.lir.cat(&[counts[0], marker, counts[1], bytes])
            }
            Payee::Pushes { bytes } => {
                let bytes = self.lowerer.bytes(bytes);
                let length = Affine::length_of(self.lowerer.lir, bytes);
                let count = self.count(&length.shifted(&1.into()));
                let marker = self.lowerer.lir.constant(&[op::RETURN]);
                self.lowerer.lir.cat(&[count, marker, bytes])
            }
            Payee::Purse => unreachable!("the target is known to lack tokens"),
            Payee::Anchor => {
                let length = [Payee::ANCHOR.len() as u8];
                self.lowerer.lir.constant(&[&length[..], &Payee::ANCHOR].concat())
            }
        };
        let value = self.lowerer.amount(output.value);
        let whole = self.lowerer.lir.cat(&[value, script]);
        self.lowerer.optional(whole, output.when)
    }

    /// A count below 128 as one byte. Zero alone is not its own script number.
    fn count(&mut self, count: &Affine) -> Id {
        let lir = &mut *self.lowerer.lir;
        let (is_zero, zero) = (count.equal(&Affine::constant(0), lir), lir.constant(&[0]));
        let number = count.emit(lir);
        let byte = pick(lir, &is_zero, &[number, zero]);
        lir.with_len(byte, Len::exactly(1))
    }

    /// The outputs that companions answer for, before this method's own. Each is checked to be one.
    pub(super) fn earlier_outputs(&mut self) -> Vec<Id> {
        let mut rest = self.lowerer.lir.source(Source::EarlierOutputs, Len::up_to(MAX_ITEM_BYTES));
        let count = self.seat.first_output;
        let output = |_| {
            let (value, is_given, script): (Id, Affine, Id) =
                self.given_output(rest, MAX_EARLIER_SCRIPT, None);
            let lir = &mut *self.lowerer.lir;
            self.checks.require(lir, &is_given);
            let whole = lir.cat(&[value, script]);
            let size = lir.size(whole);
            rest = lir.cut(rest, size)[1];
            whole
        };
        (0..count).map(output).collect()
    }

    fn change(&mut self, max: usize, implied: Option<Id>) -> (Id, Affine, Id) {
        let rest = self.lowerer.lir.source(Source::Outputs, Len::up_to(MAX_ITEM_BYTES));
        self.given_output(rest, max, implied)
    }

    /// The first of `rest`, as the spender gives it: its value, whether it has a script, and that
    /// script after its length. A script that equals `implied` is left out.
    fn given_output(&mut self, rest: Id, max: usize, implied: Option<Id>) -> (Id, Affine, Id) {
        let lir = &mut *self.lowerer.lir;
        let zeros = lir.constant(&[0; 8]);
        let filled = lir.off_chain(Function::Cat, &[rest, zeros], Len::up_to(MAX_ITEM_BYTES));
        let value = lir.sized_item(filled, 0, 8);
        let (length, tail) = (lir.slice(rest, 8, 1), lir.after(rest, OUTPUT_HEADER));
        let mut script = lir.cut(tail, length)[0];
        if let Some(implied) = implied {
            let whole = lir.off_chain(Function::Cat, &[length, script], Len::up_to(max));
            let is_implied = lir.off_chain(Function::Equal, &[whole, implied], Len::up_to(1));
            let nothing = lir.constant(&[]);
            script =
                lir.off_chain(Function::Choose, &[nothing, script, is_implied], Len::up_to(max));
        }
        let script = unsized_item(lir, script, max);
        let size = lir.size(script);
        self.checks.bound(lir, size, None, Some(max.into()));
        let is_given = Affine::boolean(lir, op::NOTZERO, &[size]);
        let size = lir.with_len(size, Len::up_to(1));
        (value, is_given, lir.cat(&[size, script]))
    }

    /// What follows a continuing spend's own outputs: the change, which returns to the fee coin's
    /// script unless another is given, and the state. With no fee coin there is no change.
    pub(super) fn step_rest(
        &mut self,
        payouts: &[Id],
        state: Id,
        fee_script: Option<Id>,
        place: &Place,
    ) -> Result<Id, CompileError> {
        let [value, script] = match fee_script {
            Some(implied) => {
                let (value, is_given, script) = self.change(MAX_STEP_CHANGE_SCRIPT, fee_script);
                [value, pick(self.lowerer.lir, &is_given, &[implied, script])]
            }
            None => [self.lowerer.lir.constant(&[]); 2],
        };
        let lir = &mut *self.lowerer.lir;
        let middle: usize =
            payouts.iter().chain([&value, &script]).map(|id| lir[*id].len.max).sum();
        if middle > MAX_PARENT_MIDDLE {
            let message = format!(
                "these payouts and the change may take {middle} bytes, and the next spend can read past only {MAX_PARENT_MIDDLE}"
            );
            return Err(CompileError::new(message, place)
                .with_help("pay fewer outputs beside a stateful coin"));
        }
        let [header, state] = state_output(lir, state);
        Ok(lir.cat(&[value, script, header, state]))
    }

    pub(super) fn ending_rest(&mut self, own: &[Id], rest: Rest) -> Id {
        if rest == Rest::Nothing {
            return self.lowerer.lir.constant(&[]);
        }
        if rest == Rest::Free {
            let lir = &mut *self.lowerer.lir;
            let room: usize =
                MAX_ITEM_BYTES.saturating_sub(own.iter().map(|id| lir[*id].len.max).sum());
            let outputs = lir.source(Source::Outputs, Len::up_to(MAX_ITEM_BYTES));
            return unsized_item(
                lir,
                outputs,
                room.clamp(OUTPUT_HEADER + MAX_STEP_CHANGE_SCRIPT, MAX_FREE_OUTPUT_BYTES),
            );
        }
        let (value, is_given, script): (Id, Affine, Id) = self.change(MAX_CHANGE_SCRIPT, None);
        let lir = &mut *self.lowerer.lir;
        let choices = [lir.constant(&[]), lir.cat(&[value, script])];
        pick(lir, &is_given, &choices)
    }
}
