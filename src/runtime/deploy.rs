//! Locking money in a contract.

use super::binding::{self, Contents};
use super::data::{Badge, CoinData};
use super::fund::Purpose;
use super::instance::{Held, State, check_target};
use super::{CallError, Instance, identity, payees, relay, tokens};
use crate::abi::check_bounds;
use crate::artifact::deposits::Dust;
use crate::artifact::{Locking, nft};
use crate::chain::{Capability, Category, Network, OutPoint, Token, Transaction, TxOut};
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

/// What goes into a new instance.
struct Deposit<'a> {
    value: u64,
    tokens: Option<Token>,
    /// The other parties, and what each brings of the value.
    stakes: &'a [(PubKey, u64)],
}

impl Deposit<'_> {
    /// The contract's `coin` with its fungible tokens, and its purse if it has one.
    fn outputs(&self, locking: &Locking, coin: TxOut) -> Vec<TxOut> {
        let filled = |output: TxOut| match &self.tokens {
            Some(tokens) => output.with_token(tokens),
            None => output,
        };
        let cargo = locking.0.cargo;
        let coin = match (cargo.has_nft, cargo.has_tokens) {
            (true, true) => tokens::carrying(coin, &(Token::MAX_AMOUNT, Vec::new())),
            (true, false) => coin,
            (false, _) => filled(coin),
        };
        let purse = TxOut::new(locking.0.parts.target.spec().least_coin, nft::purse_script());
        [coin].into_iter().chain(cargo.has_purse.then(|| filled(purse))).collect()
    }
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Locks `value` satoshis in a new instance of a contract.
    ///
    /// On Bitcoin Cash a state or an identity needs a new token category, which only the first
    /// output of a transaction can make. A wallet that has no such coin pays itself first.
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
        self.send_deployment(&locking, &first, Deposit { value, tokens: None, stakes: &[] })
    }

    /// As [`deploy`](Wallet::deploy), with `amount` of the wallet's fungible tokens too. They go
    /// into the contract's [purse](crate::dsl::purse_output), or its coin if it has no state or
    /// identity. Bitcoin Cash only.
    ///
    /// # Errors
    /// If the contract has no place for them, the wallet has too few, or as [`deploy`](Wallet::deploy).
    pub fn deploy_with_tokens<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        state: C::State,
        value: u64,
        (category, amount): (Category, u64),
    ) -> Result<Instance<C>, CallError> {
        let (locking, first) = self.check_deployment(artifact, &props, &state, value)?;
        let cargo = locking.0.cargo;
        if !cargo.has_purse && (cargo.has_nft || !cargo.has_tokens) {
            let why = format!("`{}` has no place for such tokens", artifact.name());
            return Err(CallError::Invalid(why));
        } else if amount > Token::MAX_AMOUNT {
            return Err(CallError::Invalid("a category has fewer than 2^63 tokens".into()));
        }
        let tokens = Some(Token::fungible(category, amount));
        self.send_deployment(&locking, &first, Deposit { value, tokens, stakes: &[] })
    }

    fn send_deployment<C: Abi>(
        &self,
        locking: &Locking,
        first: &Value,
        deposit: Deposit<'_>,
    ) -> Result<Instance<C>, CallError> {
        let attempt = || {
            let mut deployment = self.fund_deployment(locking, first, &deposit, Purpose::Send)?;
            deployment.sign(&self.signer)?;
            deployment.send(&self.provider)
        };
        until_sent(attempt, CallError::refusal)
    }

    /// Builds a deployment without signing it. Each of `stakes` is another party and its part of
    /// `value`; the wallet brings the rest and the fee, all in one transaction. On Bitcoin Cash
    /// it may have to pay itself first, as [`deploy`](Wallet::deploy) does, and sends that at once.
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
        self.fund_deployment(
            &locking,
            &first,
            &Deposit { value, tokens: None, stakes },
            Purpose::Hold,
        )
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
            relay::check_endings(Dust::of(&artifact.parts), &terms)?;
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
        deposit: &Deposit<'_>,
        purpose: Purpose,
    ) -> Result<Deployment<C>, CallError> {
        let parts = &locking.0.parts;
        let origin = parts.contract.origin;
        let twin = Twin::decode(&parts.contract.state, first)?;
        let state = State::new(parts, first.clone());
        let binding = binding::of(parts.target);
        let (cargo, mut badge, mut genesis) = (locking.0.cargo, Badge::default(), None);
        if cargo.has_nft {
            let coin = genesis.insert(self.genesis_coin()?);
            let capability =
                if cargo.is_minting { Capability::Minting } else { Capability::Mutable };
            badge.nft = Some((coin.outpoint.txid.into(), capability));
        } else if origin.is_some() {
            badge.tail = vec![0; IDENTITY_BYTES];
        }
        let data = CoinData { stored: state.stored.clone(), badge };
        let (coin, last) =
            binding.coin_outputs(deposit.value, locking.script(), &data, parts.program.cash_rules);
        let contents =
            Contents { has_state_output: last.is_some(), has_identity: origin.is_some() };
        let transaction = Transaction::new(Vec::new(), deposit.outputs(locking, coin));
        let mut funding =
            Funding::extending(transaction, Vec::new(), binding.deployment_constraints(contents))
                .last_output(last);
        if let Some(coin) = genesis {
            funding = funding.spending_first(coin);
        }
        for (party, stake) in deposit.stakes {
            funding = funding.share(*party, *stake);
        }
        if purpose == Purpose::Send {
            funding = self.made_unique(funding.signed_here());
        }
        let mut payment = self.fund(funding)?;
        if origin.is_some() && !cargo.has_nft {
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
