//! Why a contract could not be deployed, attached to or called.

use std::fmt;
use std::ops::RangeInclusive;

use super::{Check, Explanation};
use crate::artifact::deposits;
use crate::artifact::recipe::OverLimit;
use crate::chain::{OutPoint, Reason, Refusal, ScriptFailure};
use crate::ir::Place;
use crate::text::escaped;
use crate::{ProviderError, PubKey, SignError, Target, ValueError, WalletError};

/// A deployment or a call that did not go through. `Debug` prints it as `Display` does, so that
/// `unwrap()` is readable.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum CallError {
    /// The chain refused the call. Nothing has changed.
    #[error("{0}")]
    Refused(Box<Explanation>),
    /// A prop, a state field or an argument does not suit its type.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// The contract has no such method.
    #[error("there is no method `{}`; the methods are `{}`", escaped(.name), escaped(.known.join("`, `")))]
    UnknownMethod {
        /// The name that was asked for.
        name: String,
        /// The contract's methods.
        known: Vec<String>,
    },
    /// The artifact was compiled for another chain.
    #[error("the artifact is for {artifact}, and the provider for {provider}")]
    WrongTarget {
        /// The artifact's target.
        artifact: Target,
        /// The provider's.
        provider: Target,
    },
    /// A signature argument names this key, and nobody has signed with it.
    #[error("the call needs a signature by {0}: pass `key.sig()`, or sign the draft")]
    MissingSignature(PubKey),
    /// The call pays the contract with this id, whose script the instance has not been given.
    #[error("the call pays the contract {}: give its script with `Instance::paying`", hex::encode(.0))]
    UnknownPayee(Vec<u8>),
    /// With this deposit, a payout would be dust or a number would not fit.
    #[error("a coin of {deposit} sats could be stuck at {}: {}", escaped(.place), deposits::describe(safe))]
    UnsafeDeposit {
        /// The amount that was to be locked.
        deposit: u64,
        /// The output that it could not pay, or the check that it could not pass.
        place: Place,
        /// As [`Locking::safe_deposits`](crate::artifact::Locking::safe_deposits).
        safe: Option<RangeInclusive<u64>>,
    },
    /// An ending's largest call would be more than the chain takes, so a coin could be stuck.
    #[error(
        "a call of `{}` that ends at {place} may take {size} virtual bytes, and the chain takes \
         {limit}: make the state, the arguments or the outputs smaller",
        escaped(method)
    )]
    #[non_exhaustive]
    OverBudget {
        /// The method's name.
        method: String,
        /// The ending.
        place: Place,
        /// Its largest transaction, with a fee input and change.
        size: usize,
        /// The most that nodes relay or, with relay policy off, that a block holds. On Bitcoin Cash
        /// both figures may be of the unlocking script instead.
        limit: usize,
    },
    /// A payment would be lost: nobody could spend it, or anybody could.
    #[error("{what} {why}")]
    #[non_exhaustive]
    UnsafePayee {
        /// The field that names the payee, or the place of the output.
        what: String,
        /// What is wrong with it.
        why: String,
    },
    /// The coin is not a usable instance of this contract.
    #[error("{outpoint} is not an instance of this contract: {why}")]
    NotAnInstance {
        /// The coin.
        outpoint: OutPoint,
        /// What is wrong with it.
        why: String,
    },
    /// The transaction is no call that the contract allows on this instance; the text says why.
    #[error("the transaction is not a call of this instance: {0}")]
    NotACall(String),
    /// The request makes no transaction; the text says why.
    #[error("{}", escaped(.0))]
    Invalid(String),
    /// The transaction could not be paid for or signed, or the provider gave no answer.
    #[error(transparent)]
    Wallet(#[from] WalletError),
    /// The script and the contract's source disagree; the text says how.
    #[error("{0}\nThis is a fault in Covenantry, not in the contract. Please report it.")]
    Internal(String),
}

impl CallError {
    /// Why the chain refused, if it did.
    pub fn explanation(&self) -> Option<&Explanation> {
        if let CallError::Refused(explanation) = self { Some(explanation) } else { None }
    }

    /// The contract's rule that the call broke, if it broke one.
    pub fn failed_check(&self) -> Option<Check<'_>> {
        self.explanation()?.check()
    }

    /// The chain's own refusal, if there is one.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            CallError::Wallet(WalletError::Provider(error)) => error.refusal(),
            _ => self.explanation().map(Explanation::refusal),
        }
    }

    /// The failure, if it was a script that refused.
    pub fn script_failure(&self) -> Option<&ScriptFailure> {
        if let Reason::Script(failure) = &self.refusal()?.reason { Some(failure) } else { None }
    }
}

impl From<ProviderError> for CallError {
    fn from(error: ProviderError) -> CallError {
        CallError::Wallet(error.into())
    }
}

impl From<OverLimit> for CallError {
    fn from(limit: OverLimit) -> CallError {
        CallError::Invalid(format!("the call's unlocking items cannot be made: {limit}"))
    }
}

impl From<SignError> for CallError {
    fn from(error: SignError) -> CallError {
        CallError::Wallet(error.into())
    }
}

impl fmt::Debug for CallError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
