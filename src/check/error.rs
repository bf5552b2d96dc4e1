//! Why a tool could not run.

use std::fmt;

use crate::text::escaped;
use crate::{CallError, ValueError};

/// A tool was given something that it cannot work with. What a tool finds is never an error.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum CheckError {
    /// An argument's domain is missing, misnamed or too large; the text says which.
    #[error("{}", escaped(.0))]
    Domain(String),
    /// The spend that was to be attacked is not a valid one; the text says why.
    #[error("the adversary needs a valid spend, and {}", escaped(.0))]
    InvalidSpend(String),
    /// Saved coverage cannot be read; the text says why.
    #[error("the coverage cannot be read: {}", escaped(.0))]
    Format(String),
    /// A value does not suit its type.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// A call could not be built or signed.
    #[error(transparent)]
    Call(#[from] CallError),
}

impl fmt::Debug for CheckError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
