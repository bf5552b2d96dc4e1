//! The largest transaction that each ending may need, worked out before money goes in.

use super::CallError;
use super::binding::{self, Longest};
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::artifact::{Locking, layout, storage};
use crate::ir::{Block, IDENTITY_BYTES, KIN_STATES, Method, Output, Payee, Type, floating};
use crate::keys::MAX_DER_BYTES;

/// A transaction's frame, a P2PKH fee input, and change, in bytes.
const FEE_AND_CHANGE: usize = 14 + 148 + 44;
/// An input without its unlocking items, and an output without its script and data, at their longest.
const INPUT_FRAME: usize = 36 + 5 + 4;
const OUTPUT_FRAME: usize = 8 + 5 + 5;
/// Room for one output in any target's signed message: an amount, and 80 bytes.
const LISTED_OUTPUT: usize = 8 + 80;
/// Room there for the change and one more output, each as an amount and two hashes.
const LISTED_CHANGE: usize = 2 * (8 + 32 + 32);
/// With a type byte.
const MAX_SIGNATURE: usize = MAX_DER_BYTES + 1;

impl Locking {
    /// Refuses a contract with an ending whose largest call the chain would not take.
    pub(super) fn check_budget(&self, has_policy: bool) -> Result<(), CallError> {
        let parts = &self.0.parts;
        let limits = &parts.target.spec().limits;
        let limit = if has_policy { limits.relayed_size } else { limits.block_size };
        let longest = binding::of(parts.target).longest(&parts.contract);
        for unlock in &parts.program.unlocks {
            let method = &parts.contract.methods[unlock.method];
            let input = self.largest_input(unlock, method, &longest);
            if let Some(limit) = limits.unlocking_bytes.filter(|most| input > INPUT_FRAME + most) {
                let (method, place) = (method.name.clone(), method.place.clone());
                return Err(CallError::OverBudget {
                    method,
                    place,
                    size: input - INPUT_FRAME,
                    limit,
                });
            }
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
    fn largest_input(&self, unlock: &Unlock, method: &Method, longest: &Longest) -> usize {
        let given = method.given();
        let arguments: Vec<usize> = given.scalars().into_iter().map(longest_item).collect();
        let before = method.shown().into_iter().take_while(|(input, _)| *input != KIN_STATES);
        let before: usize = before.map(|(_, ty)| ty.scalar_count()).sum();
        let kin_states = (method.most_kin() > 0).then(|| method.args.scalar_count() + before);
        let items = unlock.items.longest(|source| match source {
            // Only the kin's stored states have a type that says nothing of their length.
            Source::Arg(index) if Some(index) == kin_states => {
                method.most_kin() * self.longest_source(Source::State, method, longest)
            }
            Source::Arg(index) => arguments[index],
            _ => self.longest_source(source, method, longest),
        });
        INPUT_FRAME + binding::of(self.0.parts.target).largest_unlocking(self, unlock, items)
    }

    fn longest_source(&self, source: Source, method: &Method, longest: &Longest) -> usize {
        let (contract, target) = (&self.0.parts.contract, self.0.parts.target);
        let (inputs, earlier) = match method.seat.floating {
            Some(_) => (floating::MAX_INPUTS + 1, floating::MAX_EARLIER_OUTPUTS),
            None => (method.seat.companions.len() + 2, method.seat.first_output),
        };
        match source {
            Source::Prop(index) => self.0.prop_items[index].len(),
            Source::State => storage::width(target, contract),
            Source::Data(input) | Source::DataBefore(input) => {
                let state = method.seat.companion(input).map(|it| layout::width(target, &it.state));
                state.unwrap_or(0) + IDENTITY_BYTES
            }
            Source::Preimage => longest.preimage,
            Source::Outputs => LISTED_CHANGE,
            Source::EarlierOutputs => LISTED_OUTPUT * earlier,
            Source::Outpoints | Source::Scripts | Source::DataHashes => 36 * inputs,
            Source::Amounts | Source::Sequences => 8 * inputs,
            Source::ParentHead => longest.parent_head,
            Source::ParentTail => longest.parent_tail,
            Source::Grandparent => longest.grandparent,
            Source::BindingSignature | Source::Arg(_) | Source::Item(_) => MAX_SIGNATURE,
            Source::Challenge | Source::Identity | Source::Minter | Source::ParentInput => 32,
            Source::KeeperIdentity | Source::KeeperDistance | Source::OwnScripts(_) => 32,
            // Another contract's state is not known here, and counts as short.
            Source::KeeperState => 32,
            Source::Published => {
                let outputs = |ending: &Block| {
                    ending.outputs().iter().map(|it| self.largest_output(method, it)).sum()
                };
                method.body.endings().into_iter().map(outputs).max().unwrap_or(0)
            }
            // How much is known only once a call is measured.
            Source::Padding => 0,
        }
    }

    /// In bytes. Another contract's script is not known here, and counts as short.
    fn largest_output(&self, method: &Method, output: &Output) -> usize {
        let (contract, target) = (&self.0.parts.contract, self.0.parts.target);
        let stored = |state: &Type| layout::width(target, state) + IDENTITY_BYTES;
        OUTPUT_FRAME
            + match &output.payee {
                Payee::Successor { .. } => {
                    self.script().len() + storage::width(target, contract) + IDENTITY_BYTES
                }
                Payee::Contract { layout, .. } => 34 + stored(layout),
                Payee::KeyHash { .. } => 25,
                Payee::Purse => 35,
                Payee::Anchor => Payee::ANCHOR.len(),
                Payee::Script { script: bytes }
                | Payee::Data { bytes }
                | Payee::Pushes { bytes } => 2 + longest_item(&method.graph[*bytes].ty),
            }
    }
}

fn longest_item(scalar: &Type) -> usize {
    Source::longest_scalar(scalar) + usize::from(matches!(scalar, Type::Sig(_)))
}
