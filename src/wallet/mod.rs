//! Paying for transactions: choosing coins, fees and change, and signing for the coins.

mod error;
mod fees;
mod funding;
mod payment;
mod proposal;
mod selection;
mod shape;
mod sign;

pub use error::WalletError;
pub use fees::Fees;
pub use funding::Funding;
pub use payment::{Payment, Quote};
pub use proposal::{Proposal, ProposalError};
pub(crate) use proposal::{Wanted, signing_key};
pub(crate) use shape::{Shape, check_parent};
pub(crate) use sign::{check_signer, scripts, sign_inputs, unlock_weight};

use crate::chain::{Coin, TxOut, Txid};
use crate::{Address, Provider, Signer};

/// One key's coins on one chain, for plain payments.
///
/// It spends P2PKH coins on either target, and on Bitcoin also P2WPKH coins and P2TR coins whose
/// output key is the signer's own.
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
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// A wallet that pays the provider's fee rate.
    pub fn new(provider: P, signer: S) -> Wallet<P, S> {
        Wallet { provider, signer, fees: Fees::default() }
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
        for script in scripts(self.provider.target(), self.signer.public()) {
            coins.extend(self.provider.coins(&script)?);
        }
        Ok(coins)
    }

    /// The total of its [`coins`](Wallet::coins).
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
        Ok(self.payment(vec![self.output(to, value)?])?.quote())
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
        self.finish(self.payment(outputs)?)
    }

    /// Moves every coin that is worth its fee, up to 500, into one. Sweeping to the wallet's own
    /// address joins small coins, and turns P2PKH winnings into a coin that can pay for a call.
    ///
    /// # Errors
    /// Those of [`pay`](Wallet::pay).
    pub fn sweep(&self, to: &Address) -> Result<Txid, WalletError> {
        let funding: Funding = Funding::sweep(self.output(to, 0)?.script).fees(self.fees);
        self.finish(funding.build(&self.provider, self.signer.public())?)
    }

    fn output(&self, to: &Address, value: u64) -> Result<TxOut, WalletError> {
        let suits: bool = to.suits(self.provider.target(), self.provider.network());
        if suits { Ok(to.output(value)) } else { Err(WalletError::WrongChain(to.clone())) }
    }

    fn payment(&self, outputs: Vec<TxOut>) -> Result<Payment, WalletError> {
        Funding::new(outputs).fees(self.fees).build(&self.provider, self.signer.public())
    }

    fn finish(&self, mut payment: Payment) -> Result<Txid, WalletError> {
        payment.sign(&self.signer)?;
        payment.send(&self.provider)
    }
}
