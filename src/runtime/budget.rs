//! The largest transaction that each ending may need, worked out before money goes in.

use super::CallError;
use crate::Target;
use crate::artifact::program::{MAX_PARENT_HEAD, MAX_PARENT_MIDDLE, Unlock};
use crate::artifact::recipe::Source;
use crate::artifact::{Locking, layout};
use crate::ir::{Block, Contract, End, IDENTITY_BYTES, Method, Output, Payee, Rest, Type};
use crate::script::push;

/// The most virtual bytes that nodes relay, and that a block holds.
const MAX_RELAYED: usize = 100_000;
const MAX_MINED: usize = 1_000_000;
/// A transaction's frame, a P2PKH fee input, and change, in bytes.
const FEE_AND_CHANGE: usize = 14 + 148 + 44;
/// An input without its unlocking items, and an output without its script and data, at their longest.
const INPUT_FRAME: usize = 36 + 5 + 4;
const OUTPUT_FRAME: usize = 8 + 5 + 5;
/// A hashed input or output on OP_CAT Layer.
const ENTRY: usize = 72;
/// What the script of a coin with an identity allows beside its own outputs: inputs, and free outputs.
const IDENTIFIED_INPUTS: usize = 31;
const IDENTIFIED_FREE_OUTPUTS: usize = 32;
const MAX_SIGNATURE: usize = 72;
const MAX_WITNESS_ITEM: usize = 80;

impl Locking {
    /// Refuses a contract with an ending whose largest call the chain would not take.
    pub(super) fn check_budget(&self, has_policy: bool) -> Result<(), CallError> {
        let limit = if has_policy { MAX_RELAYED } else { MAX_MINED };
        let parts = &self.0.parts;
        for unlock in &parts.program.unlocks {
            let method = &parts.contract.methods[unlock.method];
            let input = self.largest_input(unlock, method);
            let endings = method.body.endings().into_iter().enumerate();
            for (_, ending) in endings.filter(|(at, _)| unlock.ending.is_none_or(|it| it == *at)) {
                let outputs = ending.outputs().iter().map(|it| self.largest_output(method, it));
                let others = method.seat.companions.len() * INPUT_FRAME + FEE_AND_CHANGE;
                let size = input + outputs.sum::<usize>() + others;
                if size > limit {
                    let (method, place) = (method.name.clone(), ending.place.clone());
                    return Err(CallError::OverBudget { method, place, size, limit });
                }
            }
        }
        Ok(())
    }

    /// In virtual bytes.
    fn largest_input(&self, unlock: &Unlock, method: &Method) -> usize {
        let given = method.given();
        let arguments: Vec<usize> = given.scalars().into_iter().map(longest_item).collect();
        let items = unlock.items.longest(|source| match source {
            Source::Arg(index) => arguments[index],
            _ => self.longest_source(source, method),
        });
        match self.0.parts.target {
            Target::OpCatLayer => {
                INPUT_FRAME + items.into_iter().map(push::size_for_length).sum::<usize>()
            }
            Target::Tapscript => {
                let leaf = &self.0.leaves[unlock.script];
                let items = items.into_iter().map(|length| length.min(MAX_WITNESS_ITEM));
                let witness = items.chain([leaf.script.len(), leaf.control_block.len()]);
                INPUT_FRAME + witness.map(push::size_for_length).sum::<usize>().div_ceil(4)
            }
        }
    }

    fn longest_source(&self, source: Source, method: &Method) -> usize {
        let (contract, target) = (&self.0.parts.contract, self.0.parts.target);
        let inputs = method.seat.companions.len() + 2;
        match source {
            Source::Prop(index) => self.0.prop_items[index].len(),
            Source::State => layout::width(target, &contract.state),
            Source::Data(input) => {
                let state = method.seat.companion(input).map(|it| layout::width(target, &it.state));
                state.unwrap_or(0) + IDENTITY_BYTES
            }
            Source::Preimage => 320,
            Source::Outputs => 2 * ENTRY,
            Source::EarlierOutputs => (MAX_WITNESS_ITEM + 8) * method.seat.first_output,
            Source::Outpoints | Source::Scripts | Source::DataHashes => 36 * inputs,
            Source::Amounts | Source::Sequences => 8 * inputs,
            Source::ParentHead | Source::ParentTail if contract.origin.is_none() => {
                MAX_PARENT_HEAD + MAX_PARENT_MIDDLE
            }
            Source::ParentHead => IDENTIFIED_INPUTS * ENTRY + 10,
            Source::ParentTail => most_outputs(contract) * ENTRY,
            Source::Grandparent => (IDENTIFIED_INPUTS + most_outputs(contract)) * ENTRY + 10,
            Source::BindingSignature | Source::Arg(_) | Source::Item(_) => MAX_SIGNATURE,
            Source::Challenge | Source::Identity | Source::Minter | Source::ParentInput => 32,
        }
    }

    /// In bytes. Another contract's script is not known here, and counts as short.
    fn largest_output(&self, method: &Method, output: &Output) -> usize {
        let (contract, target) = (&self.0.parts.contract, self.0.parts.target);
        let stored = |state: &Type| layout::width(target, state) + IDENTITY_BYTES;
        OUTPUT_FRAME
            + match &output.payee {
                Payee::Successor { .. } => self.script().len() + stored(&contract.state),
                Payee::Contract { layout, .. } => 34 + stored(layout),
                Payee::KeyHash { .. } => 25,
                Payee::Script { script: bytes } | Payee::Data { bytes } => {
                    2 + longest_item(&method.graph[*bytes].ty)
                }
            }
    }
}

fn longest_item(scalar: &Type) -> usize {
    let number = scalar.range().map(|range| range.bits() / 8 + 1);
    number.or(scalar.lengths().map(|(_, max)| max)).unwrap_or(MAX_SIGNATURE)
}

/// The most outputs in any call of a contract with an identity, which its successor must show.
fn most_outputs(contract: &Contract) -> usize {
    let after = |ending: &Block| match ending.end {
        End::Outputs { rest: Rest::Free, .. } => IDENTIFIED_FREE_OUTPUTS,
        _ => 1,
    };
    let most = |method: &Method| {
        method.output_span().end + method.body.endings().into_iter().map(after).max().unwrap_or(0)
    };
    contract.methods.iter().map(most).max().unwrap_or(0)
}
