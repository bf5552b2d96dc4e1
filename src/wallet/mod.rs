//! Paying for transactions: choosing coins, fees and change, and signing for the coins.

mod backlog;
mod bump;
mod constraints;
#[cfg(feature = "hd")]
mod discover;
mod error;
mod fees;
mod funding;
mod payment;
#[cfg(feature = "http")]
mod probe;
mod proposal;
mod reservation;
mod selection;
mod sign;
mod token_change;
mod tokens;

pub use bitcoin::bip32::KeySource;
pub(crate) use constraints::{Constraints, INPUT_SIZE};
pub use error::WalletError;
pub use fees::Fees;
pub use funding::Funding;
pub(crate) use payment::send_again;
pub use payment::{Payment, Quote};
pub(crate) use proposal::{Background, Wanted, signing_key};
pub use proposal::{Proposal, ProposalError};
pub(crate) use reservation::Reservation;
pub(crate) use sign::{check_signer, pushed_weight, sign_inputs, witness_weight};
pub use tokens::Holding;

use funding::Measure;
use reservation::Reservations;
use secp256k1::rand::Rng;

use crate::chain::{Coin, Network, Reason, Refusal, TxOut, Txid, locks};
use crate::keys::family;
pub(crate) use crate::keys::scripts;
use crate::{Address, Provider, Signer};

/// How often a transaction is built again because another took its coin first.
pub(crate) const MAX_RACES: usize = 1_000;
/// Lock times that passed before any chain's first block, which for regtest is in 2011.
const LONG_AGO: std::ops::Range<u32> = locks::FIRST_TIME..1_200_000_000;

/// The coins of one key and its [relatives](Signer::relatives) on one chain, for plain payments.
///
/// It spends P2PKH coins on any target, and on Bitcoin also P2WPKH coins and P2TR coins whose
/// output key is the signer's own. On Bitcoin Cash it spends a coin that has tokens only to
/// [move them](Wallet::send_tokens), and never for its satoshis.
///
/// Each `Ok` is one transaction of its own: a wallet that loses a coin to another thread, or to
/// another wallet for the key, builds its transaction again.
///
/// ```
/// use covenantry::{Address, Key, MemoryProvider, Target, Wallet};
///
/// let chain = MemoryProvider::new(Target::OpCatLayer);
/// let alice = Key::from_seed("alice");
/// chain.fund(alice.public(), 10_000)?;
///
/// let wallet = Wallet::new(&chain, &alice);
/// let bob = Address::p2pkh(Key::from_seed("bob").public());
/// let quote = wallet.quote(&bob, 4_000)?;
/// wallet.pay(&bob, 4_000)?;
/// assert_eq!(wallet.balance()?, 6_000 - quote.fee);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Wallet<P, S> {
    pub(crate) provider: P,
    pub(crate) signer: S,
    pub(crate) fees: Fees,
    reservations: Reservations,
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// A wallet that pays the provider's fee rate.
    pub fn new(provider: P, signer: S) -> Wallet<P, S> {
        Wallet { provider, signer, fees: Fees::default(), reservations: Reservations::default() }
    }

    /// The same wallet with another fee rate or ceiling.
    #[must_use]
    pub fn fees(self, fees: Fees) -> Wallet<P, S> {
        Wallet { fees, ..self }
    }

    /// Where it receives money and change.
    pub fn address(&self) -> Address {
        Address::for_key(self.provider.target(), self.signer.public()).on(self.provider.network())
    }

    /// Every coin that it can spend.
    ///
    /// # Errors
    /// If the provider gives no answer.
    pub fn coins(&self) -> Result<Vec<Coin>, WalletError> {
        let mut coins: Vec<Coin> = Vec::new();
        for script in self.scripts() {
            coins.extend(self.provider.coins(&script)?);
        }
        Ok(coins)
    }

    /// The locking scripts that it can spend.
    pub(crate) fn scripts(&self) -> Vec<Vec<u8>> {
        let target = self.provider.target();
        family(&self.signer).into_iter().flat_map(|key| scripts(target, key)).collect()
    }

    /// The total of its [`coins`](Wallet::coins), with the satoshis that its tokens ride on.
    ///
    /// # Errors
    /// If the provider gives no answer.
    pub fn balance(&self) -> Result<u64, WalletError> {
        Ok(self.coins()?.iter().map(|coin| coin.output.value).fold(0, u64::saturating_add))
    }

    /// What [`pay`](Wallet::pay) would cost. Nothing is signed.
    ///
    /// # Errors
    /// If the address is for another chain, or as [`Funding::build`].
    pub fn quote(&self, to: &Address, value: u64) -> Result<Quote, WalletError> {
        Ok(self.fund(Funding::new(vec![self.output(to, value)?]).signed_here())?.quote())
    }

    /// Pays `value` to an address.
    ///
    /// # Errors
    /// Those of [`quote`](Wallet::quote), or if the signer or the chain refuses.
    pub fn pay(&self, to: &Address, value: u64) -> Result<Txid, WalletError> {
        self.send(vec![self.output(to, value)?])
    }

    /// Makes a transaction that starts with these outputs, and takes any change after them.
    ///
    /// # Errors
    /// As [`Funding::build`], or if the signer or the chain refuses.
    pub fn send(&self, outputs: Vec<TxOut>) -> Result<Txid, WalletError> {
        self.pay_for(Funding::new(outputs))
    }

    /// Moves every coin that is worth its fee, up to 500, into one. Sweeping to the wallet's own
    /// address joins small coins, and turns P2PKH winnings into a coin that can pay for a call.
    /// Coins with tokens stay where they are.
    ///
    /// # Errors
    /// Those of [`pay`](Wallet::pay).
    pub fn sweep(&self, to: &Address) -> Result<Txid, WalletError> {
        self.pay_for(Funding::sweep(self.output(to, 0)?.script))
    }

    fn output(&self, to: &Address, value: u64) -> Result<TxOut, WalletError> {
        let suits: bool = to.suits(self.provider.target(), self.provider.network());
        if suits { Ok(to.output(value)) } else { Err(WalletError::WrongChain(to.clone())) }
    }

    /// Builds `funding` with this wallet's fees, and reserves its coins while it is held.
    pub(crate) fn fund(&self, funding: Funding) -> Result<Payment, WalletError> {
        self.fund_measured(funding.fees(self.fees), &mut |_, _| 0)
    }

    /// As [`Funding::build_measured`], clear of the coins of this wallet's other drafts.
    pub(crate) fn fund_measured(
        &self,
        mut funding: Funding,
        measure: &mut Measure<'_>,
    ) -> Result<Payment, WalletError> {
        funding.reserved = self.reservations.against(&funding.transaction.inputs);
        funding.relatives = family(&self.signer).split_off(1);
        let mut payment = funding.build_measured(&self.provider, self.signer.public(), measure)?;
        self.reservations.add(&payment.reservation);
        payment.background.note_origin(&self.signer);
        Ok(payment)
    }

    /// Keeps two processes that make equal payments at once from making the same transaction.
    pub(crate) fn made_unique(&self, mut funding: Funding) -> Funding {
        if self.provider.network() != Network::Simulated {
            funding.transaction.lock_time = secp256k1::rand::thread_rng().gen_range(LONG_AGO);
        }
        funding
    }

    fn pay_for(&self, funding: Funding) -> Result<Txid, WalletError> {
        Ok(self.pay_for_plan(|| Ok(funding.clone()))?.0)
    }

    /// Asks `plan` again each time that a coin is lost, and gives the outputs that were sent.
    fn pay_for_plan(
        &self,
        mut plan: impl FnMut() -> Result<Funding, WalletError>,
    ) -> Result<(Txid, Vec<TxOut>), WalletError> {
        let attempt = || {
            let mut payment = self.fund(self.made_unique(plan()?.signed_here()))?;
            payment.sign(&self.signer)?;
            Ok((payment.send(&self.provider)?, payment.transaction.outputs))
        };
        until_sent(attempt, |error| match error {
            WalletError::Provider(error) => error.refusal(),
            _ => None,
        })
    }
}

/// Repeats `attempt`, which chooses coins and sends, for as long as it loses races for them.
pub(crate) fn until_sent<T, E>(
    mut attempt: impl FnMut() -> Result<T, E>,
    refusal: fn(&E) -> Option<&Refusal>,
) -> Result<T, E> {
    let mut lost = None;
    for _ in 0..MAX_RACES {
        let outcome = attempt();
        match outcome.as_ref().err().and_then(refusal) {
            // The same refusal twice is no race: the provider lists a coin that is gone.
            Some(new) if is_coin_taken(new) && lost.as_ref() != Some(new) => {
                lost = Some(new.clone())
            }
            _ => return outcome,
        }
    }
    attempt()
}

/// Whether a transaction was held back because one of its inputs is gone. A node's own words do
/// not count, since they may answer the repeat of an attempt that arrived.
pub(crate) fn is_coin_taken(refusal: &Refusal) -> bool {
    matches!(
        refusal.reason,
        Reason::Spent { .. } | Reason::Conflict { .. } | Reason::MissingCoin(_)
    )
}
