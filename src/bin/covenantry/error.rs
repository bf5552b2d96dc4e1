//! Why a subcommand stopped, what the user can do about it, and the exit code.

use std::fmt::Display;
use std::io;

use covenantry::operate::OperateError;
use covenantry::{CallError, ProviderError, WalletError};

use crate::{Status, printable};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Input(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error(transparent)]
    Operate(#[from] OperateError),
}

macro_rules! through_operate_error {
    ($($source:ty),*) => {$(
        impl From<$source> for Error {
            fn from(error: $source) -> Error {
                Error::Operate(error.into())
            }
        }
    )*};
}

through_operate_error!(CallError, ProviderError, WalletError);

/// The library's advice names its own functions. These are the command's ways to the same end.
const ADVICE: [(&str, &str); 8] = [
    (
        "pass `key.sig()`, or sign the draft",
        "give that key with --key, or pass the call on with --export and `sign`",
    ),
    ("give its script with `Instance::paying`", "give its artifact and props with --payee"),
    ("`Wallet::sweep` joins", "`covenantry send OWN_ADDRESS all` joins"),
    ("use `attach_with_state`", "give the state with --state"),
    ("call `HttpProvider::probe`", "run `covenantry probe`, and give its result with --probe"),
    ("give the login to `Endpoint::password`", "put the login in COVENANTRY_LOGIN"),
    ("; to replace it on purpose, use `Provider::broadcast`", ""),
    ("name the network", "name it with --network"),
];

impl Error {
    /// A fault in the value of a flag or an argument.
    pub fn of(flag: &str, why: impl Display) -> Error {
        Error::Input(format!("{flag}: {why}"))
    }

    pub fn status(&self) -> Status {
        use ProviderError::*;
        let Error::Operate(error) = self else { return Status::Unreadable };
        match error {
            OperateError::Unmet(_) | OperateError::Declined => Status::Fail,
            OperateError::Call(error) => match error {
                CallError::Wallet(WalletError::Provider(Limit(_))) => Status::Limit,
                CallError::Wallet(WalletError::Provider(
                    Connection(_) | Endpoint(_) | Unauthorized | Reply(_),
                ))
                | CallError::Wallet(
                    WalletError::Invalid(_)
                    | WalletError::WrongChain(_)
                    | WalletError::NotForTokens(_),
                )
                | CallError::Value(_)
                | CallError::UnknownMethod { .. }
                | CallError::WrongTarget { .. }
                | CallError::UnknownPayee(_)
                | CallError::UnsafeDeposit { .. }
                | CallError::UnsafePayee { .. }
                | CallError::Invalid(_) => Status::Unreadable,
                _ => Status::Fail,
            },
            _ => Status::Unreadable,
        }
    }

    pub fn message(&self) -> String {
        let text = ADVICE.iter().fold(self.to_string(), |text, (old, new)| text.replace(old, new));
        match self {
            // It quotes the source on several lines, and has its own heading.
            Error::Operate(OperateError::Call(CallError::Refused(_)))
                if text.starts_with("error") =>
            {
                text
            }
            _ => format!("error: {}", printable(&text)),
        }
    }
}
