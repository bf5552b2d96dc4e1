//! Chains behind one trait, a chain in memory, and the networks behind the `rpc`, `http` and
//! `electrum` features.

#[cfg(any(feature = "electrum", feature = "npm"))]
#[cfg_attr(not(feature = "electrum"), allow(dead_code, reason = "`npm` uses a part"))]
mod electrum;
mod error;
#[cfg(feature = "npm")]
pub(crate) mod hosted;
#[cfg(any(feature = "http", feature = "npm"))]
#[cfg_attr(not(feature = "http"), allow(dead_code, reason = "`npm` uses a part"))]
mod http;
mod ledger_file;
mod memory;
mod mempool;
#[cfg(any(feature = "electrum", feature = "http", feature = "npm", feature = "rpc"))]
#[cfg_attr(feature = "npm", allow(dead_code, reason = "`npm` uses a part"))]
mod remote;
#[cfg(feature = "rpc")]
mod rpc;
#[cfg(feature = "serve")]
mod served;
#[cfg(any(feature = "electrum", feature = "npm", feature = "rpc"))]
mod token_json;

use std::sync::Arc;

#[cfg(feature = "electrum")]
pub use electrum::{ElectrumProvider, ElectrumServer};
pub use error::ProviderError;
#[cfg(feature = "http")]
pub use http::HttpProvider;
#[cfg(feature = "http")]
pub(crate) use http::probe;
pub use ledger_file::LedgerFile;
pub use memory::{LedgerError, MemoryProvider, SimulationError, Snapshot};
pub use mempool::MempoolEntry;
#[cfg(any(feature = "electrum", feature = "http", feature = "rpc"))]
pub use remote::Endpoint;
#[cfg(feature = "rpc")]
pub use rpc::RpcProvider;
#[cfg(feature = "serve")]
pub use served::HttpServer;

use crate::Target;
use crate::chain::{Coin, FeeRate, Network, OutPoint, Transaction, Txid};

/// A chain that can be asked about coins and given transactions.
///
/// Every answer includes unconfirmed transactions. A provider that cannot answer a kind of
/// question returns [`ProviderError::Unsupported`]; one that cannot be reached returns
/// [`ProviderError::Connection`].
pub trait Provider {
    /// The chain's rules and formats.
    fn target(&self) -> Target;

    /// What is at stake there.
    fn network(&self) -> Network;

    /// The unspent outputs with this locking script.
    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError>;

    /// The `count` most valuable of [`coins`](Provider::coins), largest first. Wallets ask this,
    /// so that a provider with an index need not list the rest.
    fn largest_coins(&self, script: &[u8], count: usize) -> Result<Vec<Coin>, ProviderError> {
        let mut coins: Vec<Coin> = self.coins(script)?;
        coins.sort_by_key(|coin| (std::cmp::Reverse(coin.output.value), coin.outpoint));
        coins.truncate(count);
        Ok(coins)
    }

    /// The output at `outpoint`, unless it is spent or unknown.
    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError>;

    /// The transaction with this id, if it is known.
    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError>;

    /// The transaction that spends `outpoint`, if there is one.
    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError>;

    /// How far a transaction has come.
    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError>;

    /// The fee, size and unconfirmed relatives of a transaction, if it waits in the mempool. Wallets
    /// choose coins by this. The default works it out from the other methods.
    fn mempool_entry(&self, txid: Txid) -> Result<Option<MempoolEntry>, ProviderError> {
        mempool::entry(self, txid, |transaction| mempool::children(self, txid, transaction))
    }

    /// The last block's height and median time.
    fn tip(&self) -> Result<Tip, ProviderError>;

    /// The rate that a new transaction should pay.
    fn fee_rate(&self) -> Result<FeeRate, ProviderError>;

    /// Submits a signed transaction. Submitting one that the chain already has succeeds and
    /// changes nothing, so a broadcast whose answer was lost can be repeated.
    ///
    /// # Errors
    /// [`ProviderError::Refused`] when the chain will not take it.
    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError>;

    /// As [`broadcast`](Provider::broadcast), but it succeeds only for a transaction that is new,
    /// and that displaces none but those of `replacing`. Wallets send by this, so that of two that
    /// race for a coin only one is told `Ok`.
    ///
    /// The default asks for each input's spender, while it keeps this process's other threads off
    /// those inputs.
    ///
    /// # Errors
    /// Also [`Reason::Spent`](crate::chain::Reason::Spent) or
    /// [`Reason::Conflict`](crate::chain::Reason::Conflict), and then nothing was sent.
    fn broadcast_new(
        &self,
        transaction: &Transaction,
        replacing: &[Txid],
    ) -> Result<Txid, ProviderError> {
        mempool::if_unspent(self, transaction, replacing, || self.broadcast(transaction))
    }

    /// Asked before money goes into a covenant: whether this chain is known to enforce one.
    ///
    /// # Errors
    /// [`ProviderError::UnsafeToDeploy`] when the coin could be taken by anyone, or by nobody; and on
    /// Bitcoin Cash's main network, unless the endpoint allows unaudited deployments.
    fn check_deployment(&self) -> Result<(), ProviderError>;

    /// Whether a transaction must pass relay policy, as it must unless a test plays a miner.
    fn has_policy(&self) -> bool {
        true
    }
}

/// The end of a chain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tip {
    /// The last block's height. The next block may hold lock times up to this.
    pub height: u32,
    /// Its median time past, in Unix seconds. The next block may hold lock times below this.
    pub median_time: u32,
}

/// How far a transaction has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TxStatus {
    /// The chain never had it, or has dropped it.
    Unknown,
    /// It waits in the mempool.
    Unconfirmed,
    /// A block holds it.
    Confirmed {
        /// That block's height.
        height: u32,
    },
}

/// Every method of [`Provider`] that sends nothing, handed on to another provider.
macro_rules! forward_questions {
    (|$this:ident| $inner:expr; $($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)+) => {$(
        fn $name(&self, $($argument: $kind),*) -> $answer {
            let $this = self;
            $inner.$name($($argument),*)
        }
    )*};
    (|$this:ident| $inner:expr) => {
        forward_questions! { |$this| $inner;
            target() -> Target;
            network() -> Network;
            coins(script: &[u8]) -> Result<Vec<Coin>, ProviderError>;
            largest_coins(script: &[u8], count: usize) -> Result<Vec<Coin>, ProviderError>;
            coin(outpoint: OutPoint) -> Result<Option<Coin>, ProviderError>;
            transaction(txid: Txid) -> Result<Option<Transaction>, ProviderError>;
            spender(outpoint: OutPoint) -> Result<Option<Txid>, ProviderError>;
            status(txid: Txid) -> Result<TxStatus, ProviderError>;
            mempool_entry(txid: Txid) -> Result<Option<MempoolEntry>, ProviderError>;
            tip() -> Result<Tip, ProviderError>;
            fee_rate() -> Result<FeeRate, ProviderError>;
            check_deployment() -> Result<(), ProviderError>;
            has_policy() -> bool;
        }
    };
}
#[cfg(feature = "operate")]
pub(crate) use forward_questions;

macro_rules! forward_provider {
    ($($pointer:ty),*) => {$(
        impl<P: Provider + ?Sized> Provider for $pointer {
            forward_questions!(|pointer| **pointer);

            fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
                (**self).broadcast(transaction)
            }

            fn broadcast_new(
                &self,
                transaction: &Transaction,
                replacing: &[Txid],
            ) -> Result<Txid, ProviderError> {
                (**self).broadcast_new(transaction, replacing)
            }
        }
    )*};
}

forward_provider!(&P, Box<P>, Arc<P>);
