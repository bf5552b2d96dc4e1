//! What can go wrong between a caller and a chain.

use crate::chain::{Authority, Reason, Refusal, ScriptError, ScriptFailure, Txid};
use crate::text::escaped;

/// A [`Provider`](super::Provider) gave no answer, or the answer was no.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProviderError {
    /// The chain will not take the transaction. Nothing has changed.
    #[error(transparent)]
    Refused(#[from] Refusal),
    /// One of Covenantry's own limits stopped a script, so the chain's verdict is unknown.
    #[error("not judged: {0}")]
    Limit(ScriptFailure),
    /// The chain is not known to enforce covenants; the text says why.
    #[error("it is not safe to deploy here: {}", escaped(.0))]
    UnsafeToDeploy(String),
    /// The fee is above the provider's ceiling, so the transaction was not sent.
    #[error("the fee would be {fee} sats, and the endpoint's ceiling is {ceiling}")]
    FeeTooHigh {
        /// The fee.
        fee: u64,
        /// The ceiling.
        ceiling: u64,
    },
    /// A transaction that was handed over is valid, but the chain does not have it.
    #[error("the chain does not have {0}: broadcast it first")]
    NotOnChain(Txid),
    /// The address, certificates, proxy or cookie cannot be used; the text says why.
    #[error("the endpoint cannot be used: {}", escaped(.0))]
    Endpoint(String),
    /// The service wants a login, or another one.
    #[error("the provider refused the login: check the cookie or the password")]
    Unauthorized,
    /// The provider cannot do this.
    #[error("this provider cannot {0}")]
    Unsupported(&'static str),
    /// No answer came, or none that settles the matter. A broadcast may have arrived all the same, and is safe to repeat.
    #[error("the provider could not be reached: {}", escaped(.0))]
    Connection(String),
    /// The answer was an error of the service's own, or made no sense.
    #[error("the provider's reply cannot be used: {}", escaped(.0))]
    Reply(String),
}

impl ProviderError {
    pub(crate) fn from_script((authority, failure): (Authority, ScriptFailure)) -> ProviderError {
        match failure.error {
            ScriptError::Limit(_) => ProviderError::Limit(failure),
            ScriptError::Tokens(error) => Refusal::new(authority, Reason::Tokens(error)).into(),
            _ => Refusal::new(authority, Reason::Script(failure)).into(),
        }
    }

    /// The chain's refusal, if this is one.
    pub fn refusal(&self) -> Option<&Refusal> {
        match self {
            ProviderError::Refused(refusal) => Some(refusal),
            _ => None,
        }
    }

    /// The failure, if it was a script that refused the transaction.
    pub fn script_failure(&self) -> Option<&ScriptFailure> {
        match &self.refusal()?.reason {
            Reason::Script(failure) => Some(failure),
            _ => None,
        }
    }
}
