//! Locking money in a contract.

use super::ending::coin_outputs;
use super::instance::{Held, State, check_target};
use super::{CallError, Instance, identity};
use crate::abi::check_bounds;
use crate::artifact::Locking;
use crate::chain::{Network, OutPoint, Transaction, Txid};
use crate::ir::{IDENTITY_BYTES, Origin, Value};
use crate::keys::names_test_key;
use crate::wallet::{Funding, Payment, Shape};
use crate::{Abi, Artifact, Dynamic, Provider, PubKey, Quote, Signer, Twin, Wallet, WalletError};

/// A deployment with its coins settled, which each party that stakes must sign.
pub struct Deployment<C: Abi = Dynamic> {
    pub(crate) payment: Payment,
    pub(crate) locking: Locking,
    pub(crate) state: State,
    twin: C::State,
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Locks `value` satoshis in a new instance of a contract.
    ///
    /// # Errors
    /// As [`draft_deployment`](Wallet::draft_deployment), or if the signer or the chain refuses.
    pub fn deploy<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        state: C::State,
        value: u64,
    ) -> Result<Instance<C>, CallError> {
        let mut deployment: Deployment<C> =
            self.draft_deployment(artifact, props, state, value, &[])?;
        deployment.sign(&self.signer)?;
        deployment.send(&self.provider)
    }

    /// Builds a deployment without signing it. Each of `stakes` is another party and its part of
    /// `value`; the wallet brings the rest and the fee, all in one transaction.
    ///
    /// # Errors
    /// If the props or state are out of bounds, the state is not the declared initial one, the
    /// value is not a [safe deposit](Locking::safe_deposits), a party cannot pay,
    /// the chain is not known to enforce covenants, or the coin would be stranded.
    pub fn draft_deployment<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        state: C::State,
        value: u64,
        stakes: &[(PubKey, u64)],
    ) -> Result<Deployment<C>, CallError> {
        check_target(&artifact.parts, &self.provider)?;
        let locking: Locking = artifact.locking(&props)?;
        let first: Value = state.encode(artifact.state_type())?;
        check_bounds(artifact.state_type(), &first)?;
        if let Some(initial) =
            artifact.parts.contract.initial.as_ref().filter(|initial| **initial != first)
        {
            let initial: Dynamic = Dynamic::of(artifact.state_type(), initial);
            return Err(CallError::Invalid(format!(
                "`{}` must start in the state {initial}",
                artifact.name()
            )));
        }
        let origin: Option<Origin> = artifact.parts.contract.origin;
        if origin == Some(Origin::Minted) {
            return Err(CallError::Invalid(format!(
                "a `{}` is minted by another contract, not deployed",
                artifact.name()
            )));
        }
        if self.provider.has_policy()
            && let Some(place) = locking.obstacle(value)
        {
            let safe = locking.safe_deposits();
            return Err(CallError::UnsafeDeposit { deposit: value, place, safe });
        }
        locking.check_budget(self.provider.has_policy())?;
        self.provider.check_deployment()?;
        check_keys(self.provider.network(), [&locking.0.props, &first])?;
        let twin: C::State = Twin::decode(artifact.state_type(), &first)?;
        let state: State = State::new(&artifact.parts, first);
        let (mut coin, last) =
            coin_outputs(artifact.target(), value, locking.script(), &state.stored);
        coin.data.extend(origin.iter().flat_map(|_| [0; IDENTITY_BYTES]));
        let shape: Shape = match (&last, origin) {
            (Some(_), _) => Shape::DEPLOYMENT,
            (_, Some(_)) => Shape::IDENTIFIED,
            _ => Shape::FREE,
        };
        let funding: Funding =
            Funding::extending(Transaction::new(Vec::new(), vec![coin]), Vec::new(), shape)
                .last_output(last);
        let mut payment: Payment = stakes
            .iter()
            .fold(funding.fees(self.fees), |funding, (party, stake)| funding.share(*party, *stake))
            .build(&self.provider, self.signer.public())?;
        if origin.is_some() {
            // The identity is known only once the coins are chosen.
            let Transaction { inputs, outputs, .. } = &mut payment.transaction;
            outputs[0].data =
                [&state.stored[..], &identity::of_genesis(&inputs[0].outpoint)].concat();
        }
        Ok(Deployment { payment, locking, state, twin })
    }
}

/// Keeps money on a public network from depending on a key that anyone can guess.
fn check_keys(network: Network, values: [&Value; 2]) -> Result<(), WalletError> {
    let is_test_key = |value: &Value| matches!(value, Value::Bytes(bytes) if names_test_key(bytes));
    let is_exposed: bool =
        network.is_public() && values.into_iter().flat_map(Value::scalars).any(is_test_key);
    if is_exposed { Err(WalletError::TestKey(network)) } else { Ok(()) }
}

impl<C: Abi> Deployment<C> {
    /// The transaction, with the signatures that it has so far. The contract is its first output.
    pub fn transaction(&self) -> &Transaction {
        self.payment.transaction()
    }

    /// Its fee, size and change.
    pub fn quote(&self) -> Quote {
        self.payment.quote()
    }

    /// Signs for one party's coins.
    ///
    /// # Errors
    /// If `signer` has none among them, or declines.
    pub fn sign(&mut self, signer: &impl Signer) -> Result<(), CallError> {
        Ok(self.payment.sign(signer)?)
    }

    /// Broadcasts it. That is safe to repeat.
    ///
    /// # Errors
    /// If a party has not signed, or the chain refuses.
    pub fn send(&self, provider: &impl Provider) -> Result<Instance<C>, CallError> {
        check_target(&self.locking.0.parts, provider)?;
        let txid: Txid = self.payment.send(provider)?;
        let held: Held = Held::new(
            self.locking.clone(),
            self.transaction(),
            OutPoint::new(txid, 0),
            self.state.clone(),
        );
        Ok(Instance::with_twin(held, self.twin.clone()))
    }
}

impl<C: Abi> std::fmt::Debug for Deployment<C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Deployment").field(&self.locking).field(self.transaction()).finish()
    }
}
