//! What the network providers share: the connection, and the checks before a broadcast.

#[cfg(any(feature = "http", feature = "rpc"))]
mod agent;
#[cfg(any(feature = "http", feature = "npm", feature = "rpc"))]
pub(super) mod client;
mod endpoint;
#[cfg(any(feature = "electrum", feature = "http", feature = "rpc"))]
mod proxy;
#[cfg(feature = "electrum")]
mod stream;

use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

#[cfg(any(feature = "http", feature = "npm", feature = "rpc"))]
pub(super) use client::{Client, Failure, Reply};
pub use endpoint::Endpoint;
#[cfg(feature = "electrum")]
pub(super) use stream::{Dialer, Stream};

use super::{Provider, ProviderError, TxStatus};
use crate::Target;
use crate::chain::vm::Verifier;
use crate::chain::{Authority, Reason, Refusal, Transaction, TxOut, Txid, rules};
use crate::text::escaped;

const MAX_TIMEOUT: Duration = Duration::from_secs(86_400);

/// The time that a connection waits by. The system's is the default.
pub(super) trait Clock: Send + Sync {
    /// The time since some fixed moment.
    fn now(&self) -> Duration {
        static START: LazyLock<Instant> = LazyLock::new(Instant::now);
        START.elapsed()
    }

    fn sleep(&self, pause: Duration) {
        std::thread::sleep(pause);
    }
}

/// The start of a stranger's text, fit to print.
pub(super) fn excerpt(text: &str) -> String {
    escaped(text.trim().chars().take(300).collect::<String>()).to_string()
}

fn bad_endpoint(why: impl Into<String>) -> ProviderError {
    ProviderError::Endpoint(why.into())
}

/// Locks a cache, which is whole between any two statements that change it.
pub(super) fn lock<T>(cache: &Mutex<T>) -> MutexGuard<'_, T> {
    cache.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Judges amounts and scripts here, so that nothing doubtful is sent.
pub(super) fn verify(
    target: Target,
    transaction: &Transaction,
    prevouts: &[TxOut],
    ceiling: u64,
) -> Result<(), ProviderError> {
    let fee: u64 = rules::fee(transaction, prevouts)?;
    let mut verifier: Verifier<'_> = Verifier::new(target, transaction, prevouts);
    rules::check_scripts(&mut verifier, true).map_err(ProviderError::from_script)?;
    if fee > ceiling { Err(ProviderError::FeeTooHigh { fee, ceiling }) } else { Ok(()) }
}

/// Reads a transaction that a service sent as `txid`, and believes it only if that is its id.
pub(super) fn decode(target: Target, text: &str, txid: Txid) -> Result<Transaction, ProviderError> {
    let bad = |why: String| ProviderError::Reply(format!("transaction {txid}: {why}"));
    let bytes: Vec<u8> = hex::decode(text.trim()).map_err(|error| bad(error.to_string()))?;
    match Transaction::from_bytes(target, &bytes) {
        Ok(transaction) if transaction.txid(target) == txid => Ok(transaction),
        Ok(_) => Err(bad("the bytes are those of another transaction".to_owned())),
        Err(error) => Err(bad(error.to_string())),
    }
}

/// The outcome of a broadcast that ended in `error`. An earlier attempt may have arrived and even
/// been mined, so a refusal stands only once the chain is known to lack the transaction.
pub(super) fn unless_known(
    provider: &impl Provider,
    transaction: &Transaction,
    error: ProviderError,
) -> Result<Txid, ProviderError> {
    let txid = transaction.txid(provider.target());
    let ProviderError::Refused(refusal) = &error else { return Err(error) };
    match provider.transaction(txid) {
        Ok(Some(known)) if known == *transaction => Ok(txid),
        // A pruned node has the outputs, and no bytes to compare.
        Ok(None) if matches!(provider.status(txid), Ok(TxStatus::Confirmed { .. })) => Ok(txid),
        Err(silence) if !matches!(refusal.reason, Reason::Script(_)) => {
            let why = format!("{refusal}, and whether it arrived before is unknown: {silence}");
            Err(ProviderError::Connection(why))
        }
        _ => Err(error),
    }
}

/// A node's refusal in its own words, which also say whose rule it is.
pub(super) fn refusal(words: &str) -> ProviderError {
    let has = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let consensus: bool = has(&[
        "bad-txns",
        "missing-inputs",
        "Missing inputs",
        "non-final",
        "non-BIP68",
        "mandatory",
    ]) && !has(&["non-mandatory", "nonstandard", "too-many-sigops"]);
    let authority: Authority = if consensus { Authority::Consensus } else { Authority::Policy };
    Refusal::new(authority, Reason::Node(excerpt(words))).into()
}
