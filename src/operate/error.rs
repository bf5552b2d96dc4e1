//! Why an operation did not go through.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use crate::text::escaped;
use crate::{CallError, ProviderError, ValueError, WalletError};

/// An operation that did not go through. After a lost [connection](ProviderError::Connection) its
/// transaction may have arrived: make the same request again.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OperateError {
    /// A file cannot be read or written, or holds something else than it should.
    #[error("{}: {}", escaped(.path.display()), escaped(.why))]
    #[non_exhaustive]
    File {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        why: String,
    },
    /// The request makes no sense; the text says why.
    #[error("{}", escaped(.0))]
    Invalid(String),
    /// The request is sound, and things do not stand so that it can be met; the text says why.
    #[error("{}", escaped(.0))]
    Unmet(String),
    /// The [approval](super::Operator::approval) said no.
    #[error("the transaction was not approved, so nothing was done")]
    Declined,
    /// The contract, the wallet or the chain has its own reason.
    #[error(transparent)]
    Call(#[from] CallError),
}

impl OperateError {
    pub(super) fn in_file(path: &Path, why: impl Display) -> OperateError {
        OperateError::File { path: path.to_owned(), why: why.to_string() }
    }

    /// Whether the chain has refused the transaction for certain.
    pub(super) fn is_refusal(&self) -> bool {
        matches!(self, OperateError::Call(error) if error.refusal().is_some())
    }
}

macro_rules! through_call_error {
    ($($source:ty),*) => {$(
        impl From<$source> for OperateError {
            fn from(error: $source) -> OperateError {
                OperateError::Call(error.into())
            }
        }
    )*};
}

through_call_error!(ProviderError, ValueError, WalletError);
