//! Locking money in a contract.

use super::binding::{self, Contents};
use super::fund::Purpose;
use super::instance::{Held, State, check_target};
use super::{CallError, Instance, identity, payees, relay};
use crate::abi::check_bounds;
use crate::artifact::Locking;
use crate::chain::{Network, OutPoint, Transaction};
use crate::ir::{IDENTITY_BYTES, Origin, Value};
use crate::keys::names_test_key;
use crate::wallet::{Funding, Payment, until_sent};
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
        let (locking, first) = self.check_deployment(artifact, &props, &state, value)?;
        let attempt = || {
            let mut deployment =
                self.fund_deployment(&locking, &first, value, &[], Purpose::Send)?;
            deployment.sign(&self.signer)?;
            deployment.send(&self.provider)
        };
        until_sent(attempt, CallError::refusal)
    }

    /// Builds a deployment without signing it. Each of `stakes` is another party and its part of
    /// `value`; the wallet brings the rest and the fee, all in one transaction.
    ///
    /// # Errors
    /// If the props or state are out of bounds, the state is not the declared initial one, the
    /// value is not a [safe deposit](Locking::safe_deposits), a party cannot pay,
    /// the chain is not known to enforce covenants, or the coin would be stranded: by an
    /// [unsafe payee](CallError::UnsafePayee), or a call [over budget](CallError::OverBudget).
    pub fn draft_deployment<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        state: C::State,
        value: u64,
        stakes: &[(PubKey, u64)],
    ) -> Result<Deployment<C>, CallError> {
        let (locking, first) = self.check_deployment(artifact, &props, &state, value)?;
        self.fund_deployment(&locking, &first, value, stakes, Purpose::Hold)
    }

    /// The script and the first state, if money that goes into them can come out.
    fn check_deployment<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: &C::Props,
        state: &C::State,
        value: u64,
    ) -> Result<(Locking, Value), CallError> {
        check_target(&artifact.parts, &self.provider)?;
        let locking = artifact.locking(props)?;
        let first = state.encode(artifact.state_type())?;
        check_bounds(artifact.state_type(), &first)?;
        if let Some(initial) =
            artifact.parts.contract.initial.as_ref().filter(|initial| **initial != first)
        {
            let initial = Dynamic::of(artifact.state_type(), initial);
            return Err(CallError::Invalid(format!(
                "`{}` must start in the state {initial}",
                artifact.name()
            )));
        }
        if artifact.parts.contract.origin == Some(Origin::Minted) {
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
        let (terms, network) = (locking.terms(), self.provider.network());
        let mut given = Vec::new();
        props.collect_addresses(&mut given);
        state.collect_addresses(&mut given);
        payees::check_deployment(&locking, &terms, &first, &given, network)?;
        if self.provider.has_policy() {
            relay::check_endings(artifact.target(), &terms)?;
        }
        locking.check_budget(self.provider.has_policy())?;
        self.provider.check_deployment()?;
        check_keys(network, [&locking.0.props, &first])?;
        Ok((locking, first))
    }

    fn fund_deployment<C: Abi>(
        &self,
        locking: &Locking,
        first: &Value,
        value: u64,
        stakes: &[(PubKey, u64)],
        purpose: Purpose,
    ) -> Result<Deployment<C>, CallError> {
        let parts = &locking.0.parts;
        let origin = parts.contract.origin;
        let twin = Twin::decode(&parts.contract.state, first)?;
        let state = State::new(parts, first.clone());
        let binding = binding::of(parts.target);
        let (mut coin, last) = binding.coin_outputs(value, locking.script(), &state.stored);
        coin.data.extend(origin.iter().flat_map(|_| [0; IDENTITY_BYTES]));
        let contents =
            Contents { has_state_output: last.is_some(), has_identity: origin.is_some() };
        let constraints = binding.deployment_constraints(contents);
        let mut funding =
            Funding::extending(Transaction::new(Vec::new(), vec![coin]), Vec::new(), constraints)
                .last_output(last);
        for (party, stake) in stakes {
            funding = funding.share(*party, *stake);
        }
        if purpose == Purpose::Send {
            funding = self.made_unique(funding.signed_here());
        }
        let mut payment = self.fund(funding)?;
        if origin.is_some() {
            // The identity is known only once the coins are chosen.
            let Transaction { inputs, outputs, .. } = &mut payment.transaction;
            outputs[0].data =
                [&state.stored[..], &identity::of_genesis(&inputs[0].outpoint)].concat();
        }
        Ok(Deployment { payment, locking: locking.clone(), state, twin })
    }
}

/// Keeps money on a public network from depending on a key that anyone can guess.
fn check_keys(network: Network, values: [&Value; 2]) -> Result<(), WalletError> {
    let is_test_key = |value: &Value| matches!(value, Value::Bytes(bytes) if names_test_key(bytes));
    let is_exposed =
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
        let txid = self.payment.send(provider)?;
        let held = Held::new(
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
