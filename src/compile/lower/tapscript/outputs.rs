//! The outputs of a tapscript spend, serialised: the ending's own, and those that may come before and after.

use super::{Leaf, TAPROOT, after, run, state_output, state_width};
use crate::artifact::layout::{self};
use crate::artifact::program::MAX_PARENT_MIDDLE;
use crate::artifact::recipe::{Function, Source};
use crate::compile::CompileError;
use crate::compile::flow::{Flow, Id, Len};
use crate::compile::lower::method::MAX_TAPSCRIPT_ITEM;
use crate::compile::lower::term::Term;
use crate::compile::region::Ending;
use crate::ir::{NodeId, Output, Payee, Place, Rest, Type};
use crate::script::op;

const MAX_STEP_CHANGE_SCRIPT: usize = 34;
const MAX_CHANGE_SCRIPT: usize = 75;
/// The longest that a companion can prescribe: a data output's.
const MAX_EARLIER_SCRIPT: usize = 77;
/// The most that may follow the outputs of an ending that leaves the rest to the signer.
const MAX_FREE_OUTPUTS: usize = 400;

impl Leaf<'_, '_> {
    /// The state that the transaction must carry, if an output pays a stateful contract.
    pub(super) fn carried_state(&mut self, ending: &Ending) -> Result<Option<Id>, CompileError> {
        let stateful = ending.outputs.iter().enumerate().filter_map(|(position, output)| {
            let (state, ty): (NodeId, &Type) =
                layout::carried(&output.payee, &self.contract.state)?;
            Some((position, output, state, ty))
        });
        let stateful: Vec<(usize, &Output, NodeId, &Type)> = stateful.collect();
        let Some(&(position, output, state, layout)) = stateful.last() else { return Ok(None) };
        let has_data: bool =
            ending.outputs.iter().any(|output| matches!(output.payee, Payee::Data { .. }));
        let faults: [(bool, &str, &str); 5] = [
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
        self.lowerer.flow.here = output.place.clone();
        Ok(Some(self.lowerer.stored(state, layout)))
    }

    pub(super) fn output(&mut self, output: &Output) -> Id {
        self.lowerer.flow.here = output.place.clone();
        let script: Id = match output.payee {
            Payee::Successor { .. } => self.own_script,
            Payee::Contract { id, .. } => {
                let parts: [Id; 2] = [self.lowerer.flow.constant(&TAPROOT), self.lowerer.bytes(id)];
                self.lowerer.flow.cat(&parts)
            }
            Payee::KeyHash { hash } => {
                let hash: Id = self.lowerer.bytes(hash);
                self.lowerer.flow.pay_to_key_hash(&[25], hash)
            }
            Payee::Script { script } => {
                let script: Id = self.lowerer.bytes(script);
                let length: Term = self.lowerer.flow.length(script);
                let length: Id = self.count(&length);
                self.lowerer.flow.cat(&[length, script])
            }
            Payee::Data { bytes } => {
                let bytes: Id = self.lowerer.bytes(bytes);
                let length: Term = self.lowerer.flow.length(bytes);
                let counts: [Id; 2] = [self.count(&length.shifted(&2.into())), self.count(&length)];
                let marker: Id = self.lowerer.flow.constant(&[op::RETURN]);
                self.lowerer.flow.cat(&[counts[0], marker, counts[1], bytes])
            }
        };
        let value: Id = self.lowerer.amount(output.value);
        let whole: Id = self.lowerer.flow.cat(&[value, script]);
        self.lowerer.optional(whole, output.when)
    }

    /// A count below 128 as one byte. Zero alone is not its own script number.
    fn count(&mut self, count: &Term) -> Id {
        let flow: &mut Flow = self.lowerer.flow;
        let (is_zero, zero): (Term, Id) =
            (flow.term_equal(count, &Term::constant(0)), flow.constant(&[0]));
        let number: Id = flow.materialise(count);
        let byte: Id = flow.pick(&is_zero, &[number, zero]);
        flow.pin(byte, 0, Len::exactly(1))
    }

    /// The outputs that companions answer for, before this method's own. Each is checked to be one.
    pub(super) fn earlier_outputs(&mut self) -> Vec<Id> {
        let mut rest: Id =
            self.lowerer.flow.source(Source::EarlierOutputs, Len::up_to(MAX_TAPSCRIPT_ITEM));
        let count: usize = self.seat.first_output;
        let output = |_| {
            let (value, is_given, script): (Id, Term, Id) =
                self.given_output(rest, MAX_EARLIER_SCRIPT, None);
            let flow: &mut Flow = self.lowerer.flow;
            self.checks.require(flow, &is_given);
            let whole: Id = flow.cat(&[value, script]);
            let size: Id = flow.size(whole);
            rest = flow.cut(rest, size)[1];
            whole
        };
        (0..count).map(output).collect()
    }

    fn change(&mut self, max: usize, implied: Option<Id>) -> (Id, Term, Id) {
        let rest: Id = self.lowerer.flow.source(Source::Outputs, Len::up_to(MAX_TAPSCRIPT_ITEM));
        self.given_output(rest, max, implied)
    }

    /// The first of `rest`, as the spender gives it: its value, whether it has a script, and that
    /// script after its length. A script that equals `implied` is left out.
    fn given_output(&mut self, rest: Id, max: usize, implied: Option<Id>) -> (Id, Term, Id) {
        let flow: &mut Flow = self.lowerer.flow;
        let zeros: Id = flow.constant(&[0; 8]);
        let filled: Id = flow.calc(Function::Cat, &[rest, zeros], Len::up_to(MAX_TAPSCRIPT_ITEM));
        let value: Id = flow.field(filled, 0, 8);
        let (length, tail): (Id, Id) = (flow.slice(rest, 8, 1), after(flow, rest, 9));
        let mut script: Id = flow.cut(tail, length)[0];
        if let Some(implied) = implied {
            let whole: Id = flow.calc(Function::Cat, &[length, script], Len::up_to(max));
            let is_implied: Id = flow.calc(Function::Equal, &[whole, implied], Len::up_to(1));
            let nothing: Id = flow.constant(&[]);
            script = flow.calc(Function::Choose, &[nothing, script, is_implied], Len::up_to(max));
        }
        let script: Id = run(flow, script, max);
        let size: Id = flow.size(script);
        self.checks.bound(flow, size, None, Some(max.into()));
        let is_given: Term = flow.boolean(op::NOTZERO, &[size]);
        let size: Id = flow.pin(size, 0, Len::up_to(1));
        (value, is_given, flow.cat(&[size, script]))
    }

    /// What follows a continuing spend's own outputs: the change, which returns to the fee coin's
    /// script unless another is given, and the state.
    pub(super) fn step_rest(
        &mut self,
        payouts: &[Id],
        state: Id,
        fee_script: Id,
        place: &Place,
    ) -> Result<Id, CompileError> {
        let (value, is_given, script): (Id, Term, Id) =
            self.change(MAX_STEP_CHANGE_SCRIPT, Some(fee_script));
        let flow: &mut Flow = self.lowerer.flow;
        let script: Id = flow.pick(&is_given, &[fee_script, script]);
        let middle: usize =
            payouts.iter().chain([&value, &script]).map(|id| flow[*id].len.max).sum();
        if middle > MAX_PARENT_MIDDLE {
            let message: String = format!(
                "these payouts and the change may take {middle} bytes, and the next spend can read past only {MAX_PARENT_MIDDLE}"
            );
            return Err(CompileError::new(message, place)
                .with_help("pay fewer outputs beside a stateful coin"));
        }
        let [header, state]: [Id; 2] = state_output(flow, state);
        Ok(flow.cat(&[value, script, header, state]))
    }

    pub(super) fn ending_rest(&mut self, own: &[Id], rest: Rest) -> Id {
        if rest == Rest::Free {
            let flow: &mut Flow = self.lowerer.flow;
            let room: usize =
                MAX_TAPSCRIPT_ITEM.saturating_sub(own.iter().map(|id| flow[*id].len.max).sum());
            let outputs: Id = flow.source(Source::Outputs, Len::up_to(MAX_TAPSCRIPT_ITEM));
            return run(flow, outputs, room.clamp(9 + MAX_STEP_CHANGE_SCRIPT, MAX_FREE_OUTPUTS));
        }
        let (value, is_given, script): (Id, Term, Id) = self.change(MAX_CHANGE_SCRIPT, None);
        let flow: &mut Flow = self.lowerer.flow;
        let choices: [Id; 2] = [flow.constant(&[]), flow.cat(&[value, script])];
        flow.pick(&is_given, &choices)
    }
}
