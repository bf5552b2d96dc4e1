//! What a counterparty can find out about a coin.

use super::arguments::pasted;
use super::{Chain, OperateError, Terms};
use crate::chain::{OutPoint, Transaction, TxIn, Txid};
use crate::provider::TxStatus;
use crate::runtime::genesis;
use crate::{CallError, Dynamic, Instance, Provider};

/// No input that spends a key's own coin has more bytes to unlock it.
const PLAIN_UNLOCKING: usize = 110;

/// A coin that is an instance of a contract, and how it began.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Provenance {
    /// The coin, with its state and value.
    pub coin: Instance,
    /// How far its transaction has come.
    pub status: TxStatus,
    /// The transaction that spends it, if one does.
    pub spender: Option<Txid>,
    /// The earliest coin from which calls lead to it. Whoever made that one chose its state,
    /// unless the contract declares an initial state or is minted.
    pub began_at: OutPoint,
    /// That coin, unless the chain has only the hash of its state.
    pub first: Option<Instance>,
    /// How many calls lie between the two.
    pub calls: usize,
    /// False if the provider has forgotten a transaction that may hold a still earlier coin.
    pub is_whole: bool,
}

impl Terms {
    /// Checks that the coin at `outpoint` has this contract's script with these props, and traces
    /// it back. `state` is needed where the chain has only its hash, and is checked if it is given.
    ///
    /// This says nothing of what the script does: see [`is_reproducible`](crate::Artifact::is_reproducible).
    ///
    /// # Errors
    /// [`CallError::NotAnInstance`] says what is wrong with the coin; otherwise as
    /// [`attach`](crate::Artifact::attach).
    pub fn check_coin(
        &self,
        chain: &Chain,
        outpoint: OutPoint,
        state: Option<&Dynamic>,
    ) -> Result<Provenance, OperateError> {
        let (provider, artifact) = (&chain.provider(), self.artifact());
        let stated = state.map(|state| {
            artifact.attach_with_state(
                provider,
                self.props(),
                outpoint,
                pasted(artifact.state_type(), state),
            )
        });
        let coin = match stated.transpose()? {
            // Only `attach` proves a descent from the declared state.
            Some(coin) if artifact.initial_state().is_none() => {
                genesis::check(provider, &coin.held)?;
                coin
            }
            _ => artifact.attach(provider, self.props(), outpoint)?,
        };
        let (mut began_at, mut calls, mut is_whole) = (outpoint, 0, true);
        while let Some(earlier) = self.predecessor(provider, began_at, &mut is_whole)? {
            (began_at, calls, is_whole) = (earlier, calls + 1, true);
        }
        let first = match calls {
            0 => Some(coin.clone()),
            _ => artifact.attach(provider, self.props(), began_at).ok(),
        };
        Ok(Provenance {
            status: provider.status(outpoint.txid)?,
            spender: if provider.coin(outpoint)?.is_some() {
                None
            } else {
                provider.spender(outpoint)?
            },
            coin: self.with_payees(coin),
            began_at,
            first,
            calls,
            is_whole,
        })
    }

    /// The coin of this contract whose call prescribed the one at `outpoint`.
    fn predecessor(
        &self,
        provider: &impl Provider,
        outpoint: OutPoint,
        is_whole: &mut bool,
    ) -> Result<Option<OutPoint>, CallError> {
        let Some(parent) = provider.transaction(outpoint.txid)? else { return Ok(None) };
        for input @ TxIn { outpoint: spent, .. } in &parent.inputs {
            let unlocking =
                input.script_sig.len() + input.witness.iter().map(Vec::len).sum::<usize>();
            match provider.transaction(spent.txid)? {
                None => *is_whole &= unlocking <= PLAIN_UNLOCKING,
                Some(earlier) if self.locks(&earlier, spent.vout) => {
                    match self.artifact().attach_unproven(provider, self.props(), *spent) {
                        Ok(coin) if prescribes(&coin, &parent, outpoint) => {
                            return Ok(Some(*spent));
                        }
                        // With only its state's hash the call cannot be read, and the script
                        // alone vouches that a first output of its own is a successor.
                        Err(CallError::Invalid(_)) if outpoint.vout == 0 => {
                            return Ok(Some(*spent));
                        }
                        Err(error @ CallError::Wallet(_)) => return Err(error),
                        _ => {}
                    }
                }
                Some(_) => {}
            }
        }
        Ok(None)
    }

    fn locks(&self, transaction: &Transaction, vout: u32) -> bool {
        transaction
            .outputs
            .get(vout as usize)
            .is_some_and(|it| it.script == self.locking().script())
    }
}

fn prescribes(coin: &Instance, call: &Transaction, successor: OutPoint) -> bool {
    coin.observe(call)
        .is_ok_and(|call| call.successors().iter().any(|it| it.outpoint() == successor))
}
