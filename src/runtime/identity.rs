//! Coins with an identity: what each needs to prove itself, and telling it from a look-alike.

use std::sync::Arc;

use super::attach::{holding, parent_of, recovered};
use super::data::Shape;
use super::instance::{Held, Parent};
use super::{CallError, Instance, Receipt, binding, genesis};
use crate::artifact::{Locking, layout};
use crate::chain::{Coin, OutPoint, Transaction, TxOut, wire};
use crate::hash::sha256;
use crate::ir::{IDENTITY_BYTES, Origin, marks};
use crate::{Abi, Artifact, Provider};

/// How a coin came from its parent. The default is a genesis.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ancestry {
    /// The parent's input that prescribed the coin.
    pub(crate) input: usize,
    /// The transaction that made that input's coin, as its id covers it.
    pub(crate) grandparent: Vec<u8>,
    /// That coin's identity.
    pub(crate) minter: [u8; IDENTITY_BYTES],
    /// Whether the coin only looks like one that was prescribed.
    pub(crate) is_forged: bool,
}

pub(crate) fn of_genesis(spent: &OutPoint) -> [u8; IDENTITY_BYTES] {
    sha256(&wire::outpoint_bytes(spent))
}

pub(super) fn minted_by(
    contract: &[u8; 32],
    identity: &[u8; IDENTITY_BYTES],
) -> [u8; IDENTITY_BYTES] {
    sha256([*contract, *identity].as_flattened())
}

fn carried_by(output: &TxOut) -> Option<[u8; IDENTITY_BYTES]> {
    output.data.last_chunk().copied()
}

impl Locking {
    /// The identity of the coins that this contract mints, when its own coin has `identity`.
    pub fn minted_identity(&self, identity: [u8; 32]) -> [u8; 32] {
        minted_by(&self.id(), &identity)
    }
}

impl Held {
    pub(crate) fn identity(&self) -> Option<[u8; IDENTITY_BYTES]> {
        self.contract().origin.and_then(|_| self.binding().identity(&self.badge))
    }

    pub(crate) fn is_forged(&self) -> bool {
        self.ancestry.as_ref().is_some_and(|ancestry| ancestry.is_forged)
    }

    /// The ancestry of the coins that this one prescribes, when it is spent as `input`.
    pub(super) fn ancestry_of_heirs(&self, input: usize) -> Option<Arc<Ancestry>> {
        let (minter, Parent { head, tail }) = self.identity().zip(self.parent.as_ref())?;
        Some(Arc::new(Ancestry {
            input,
            grandparent: [&head[..], tail].concat(),
            minter,
            is_forged: false,
        }))
    }

    /// Finds the coin's ancestry as its script will check it; failing that, the nearest thing.
    pub(super) fn trace_ancestry(
        &mut self,
        provider: &impl Provider,
        parent: &Transaction,
    ) -> Result<(), CallError> {
        let (Some(origin), Some(identity)) = (self.contract().origin, self.identity()) else {
            return Ok(());
        };
        // The chain itself keeps a category.
        if self.badge.nft.is_some() {
            return Ok(());
        }
        let index = self.coin.outpoint.vout;
        let mut best = Ancestry { is_forged: true, ..Ancestry::default() };
        for (input, spending) in parent.inputs.iter().enumerate() {
            if origin == Origin::Genesis && of_genesis(&spending.outpoint) == identity {
                let is_first = index == 0
                    && self.contract().initial.iter().all(|state| *state == self.state.value);
                best = Ancestry { input, is_forged: !is_first, ..Ancestry::default() };
                break;
            }
            let found = provider.transaction(spending.outpoint.txid)?;
            let Some(earlier) =
                found.filter(|found| found.txid(self.target()) == spending.outpoint.txid)
            else {
                continue;
            };
            let Some(spent) = earlier.outputs.get(spending.outpoint.vout as usize) else {
                continue;
            };
            let minter: [u8; IDENTITY_BYTES] = carried_by(spent).unwrap_or_default();
            let is_minter =
                origin == Origin::Minted && minted_by(&sha256(&spent.script), &minter) == identity;
            if best.is_forged && (is_minter || spent.script == self.locking.script()) {
                let is_marked = marks(spending.sequence, index as usize);
                let is_forged = !is_marked || !self.binding().can_show_ancestor(&earlier);
                best = Ancestry {
                    input,
                    grandparent: self.binding().id_preimage(&earlier).0,
                    minter,
                    is_forged,
                };
            }
        }
        best.is_forged |= !self.binding().can_show_ancestor(parent);
        self.ancestry = Some(Arc::new(best));
        Ok(())
    }
}

impl<C: Abi> Instance<C> {
    /// Its identity, if its contract declares one. Successors keep it.
    pub fn identity(&self) -> Option<[u8; 32]> {
        self.held.identity()
    }

    /// The 32 bytes by which it can own other coins: [`Ctx::name`](crate::dsl::Ctx::name). They
    /// are also the identity of the coins that it mints.
    pub fn name(&self) -> Option<[u8; 32]> {
        self.identity().map(|identity| self.locking().minted_identity(identity))
    }
}

impl<C: Abi> Artifact<C> {
    /// The unspent, genuine coins of this contract that have this identity: the successors of
    /// one genesis, or of the coins that one coin has minted.
    ///
    /// # Errors
    /// If the props are out of bounds, or the provider cannot list a script's coins.
    pub fn find(
        &self,
        provider: &impl Provider,
        props: C::Props,
        identity: [u8; 32],
    ) -> Result<Vec<Instance<C>>, CallError> {
        let locking = self.locking(&props)?;
        let mut found: Vec<Instance<C>> = Vec::new();
        let (shape, binding) = (Shape::of(&self.parts), binding::of(self.target()));
        // A lineage that is hashed shows only once the coin's data has been recovered.
        let may_match = |coin: &&Coin| {
            binding.badge(shape, &coin.output).is_some_and(|badge| {
                binding.identity(&badge) == Some(identity)
                    || shape.is_minted() && badge.tail.is_empty()
            })
        };
        for coin in provider.coins(locking.script())?.iter().filter(may_match) {
            let judged = traced(provider, locking.clone(), coin.outpoint).and_then(|held| {
                let is_wanted = held.identity() == Some(identity) && !held.is_forged();
                if is_wanted {
                    genesis::check(provider, &held).map(|()| Some(held))
                } else {
                    Ok(None)
                }
            });
            match judged {
                Ok(Some(held)) => found.push(Instance::new(held)?),
                Ok(None) | Err(CallError::NotAnInstance { .. } | CallError::Invalid(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(found)
    }

    /// For tests: the coin at `outpoint` even if it is a look-alike, so that its script can refuse it.
    ///
    /// # Errors
    /// If the coin has another script, or its state is malformed.
    pub fn attach_unproven(
        &self,
        provider: &impl Provider,
        props: C::Props,
        outpoint: OutPoint,
    ) -> Result<Instance<C>, CallError> {
        Instance::new(traced(provider, self.locking(&props)?, outpoint)?)
    }
}

pub(super) fn traced(
    provider: &impl Provider,
    locking: Locking,
    outpoint: OutPoint,
) -> Result<Held, CallError> {
    let parent = parent_of(provider, &locking, outpoint)?;
    let state = recovered(provider, &locking, &parent, outpoint)?;
    let mut held = holding(locking, &parent, outpoint, state, "its state is malformed")?;
    held.trace_ancestry(provider, &parent)?;
    Ok(held)
}

impl<C: Abi> Receipt<C> {
    /// The coins of `artifact` that the call minted, in order. The caller must have been
    /// [`paying`](Instance::paying) that contract.
    pub fn minted<D: Abi>(&self, artifact: &Artifact<D>) -> Vec<Instance<D>> {
        let is_wanted = |held: &Held| {
            Arc::ptr_eq(held.parts(), &artifact.parts)
                || *held.contract() == artifact.parts.contract
        };
        self.minted_coins()
            .into_iter()
            .filter(is_wanted)
            .filter_map(|held| Instance::new(held).ok())
            .collect()
    }

    pub(crate) fn minted_coins(&self) -> Vec<Held> {
        let minter: &Held = &self.spend.held;
        let coin = |index: &usize| {
            let script: &[u8] = &self.transaction.outputs[*index].script;
            let locking = minter
                .payees
                .iter()
                .chain([&minter.locking])
                .find(|payee| payee.script() == script)?;
            let outpoint = OutPoint::new(self.txid, *index as u32);
            let (_, data) = self.coins.iter().find(|(at, _)| at == index)?;
            let state =
                layout::decode(minter.target(), &locking.0.parts.contract.state, &data.stored)?;
            let state = (state, Some(data.badge.clone()));
            let held = holding(locking.clone(), &self.transaction, outpoint, state, "").ok()?;
            let ancestry = minter.ancestry_of_heirs(self.spend.position().input);
            Some(Held { ancestry, payees: minter.payees.clone(), ..held })
        };
        self.minted.iter().filter_map(coin).collect()
    }
}
