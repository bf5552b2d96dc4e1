//! Errors, with the fields from which the package makes its own.

use std::fmt::Display;

use serde_json::{Value, json};

use super::shown;
use crate::chain::{Authority, Reason, Refusal};
use crate::runtime::Explanation;
use crate::wallet::is_coin_taken;
use crate::{CallError, Check, ProviderError, ValueError, WalletError};

pub(super) struct Error(pub(super) Value);

impl Error {
    pub(super) fn new(code: &str, message: impl Display) -> Error {
        Error(json!({"code": code, "message": message.to_string()}))
    }

    pub(super) fn invalid(why: impl Display) -> Error {
        Error::new("invalid", why)
    }

    pub(super) fn field(name: &str, why: impl Display) -> Error {
        Error::new("value", format!("`{name}` cannot be used: {why}")).with("path", name)
    }

    fn with(mut self, name: &str, value: impl Into<Value>) -> Error {
        self.0[name] = value.into();
        self
    }

    fn refused(refusal: &Refusal, message: impl Display) -> Error {
        let reason = match refusal.reason {
            Reason::Script(_) => "script",
            _ if is_coin_taken(refusal) => "coin-taken",
            _ => "ledger",
        };
        let error = Error::new("refused", message).with("reason", reason);
        error
            .with("byPolicy", refusal.authority == Authority::Policy)
            .with("title", refusal.reason.to_string())
    }

    fn explained(explanation: &Explanation) -> Error {
        let rule = explanation.check().map(|check| match check {
            Check::Named(_) => "check",
            Check::Argument => "argument",
            Check::Operation => "operation",
            Check::TimeLock => "time-lock",
            Check::Outputs => "outputs",
            Check::Branch => "branch",
            Check::State => "state",
            Check::Identity => "identity",
            Check::Inputs => "inputs",
            Check::Preimage => "preimage",
            Check::Unlocking => "unlocking",
        });
        let label =
            if let Some(Check::Named(label)) = explanation.check() { Some(label) } else { None };
        let source = explanation.place().map(|place| {
            json!({"file": &*place.file, "line": place.line, "column": place.column, "text": explanation.source_line()})
        });
        let values = explanation
            .values
            .iter()
            .map(|(name, ty, value)| (name.as_str(), shown::value(ty, value)));
        Error::refused(explanation.refusal(), explanation)
            .with("title", explanation.message())
            .with("rule", rule)
            .with("check", label)
            .with("source", source)
            .with("values", shown::object(values))
    }
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Error {
        let code = match error {
            CallError::Refused(explanation) => return Error::explained(&explanation),
            CallError::Value(error) => return error.into(),
            CallError::Wallet(error) => return error.into(),
            CallError::MissingSignature(key) => {
                let why = format!("the call needs a signature by {key}, and has been given none");
                return Error::new("signature", why);
            }
            CallError::NotAnInstance { .. } => "not-an-instance",
            CallError::UnsafeDeposit { .. }
            | CallError::UnsafePayee { .. }
            | CallError::OverBudget { .. } => "unsafe",
            CallError::Internal(_) => "internal",
            _ => "invalid",
        };
        Error::new(code, error)
    }
}

impl From<ValueError> for Error {
    fn from(error: ValueError) -> Error {
        Error::new("value", &error).with("path", error.path)
    }
}

impl From<WalletError> for Error {
    fn from(error: WalletError) -> Error {
        let code = match error {
            WalletError::Provider(error) => return error.into(),
            WalletError::InsufficientFunds { payer, missing, .. }
            | WalletError::UnusableCoins { payer, missing, .. } => {
                return Error::new("funds", error)
                    .with("payer", payer.to_string())
                    .with("missing", shown::big(missing));
            }
            WalletError::FeeTooHigh { .. }
            | WalletError::WouldStrand(_)
            | WalletError::TestKey(_)
            | WalletError::WouldBurn(_) => "unsafe",
            WalletError::NothingToSign(_)
            | WalletError::Unsigned(_)
            | WalletError::BadSignature(_) => "signature",
            _ => "invalid",
        };
        Error::new(code, error)
    }
}

impl From<ProviderError> for Error {
    fn from(error: ProviderError) -> Error {
        let code = match &error {
            ProviderError::Refused(refusal) => return Error::refused(refusal, &error),
            ProviderError::Connection(_) => "connection",
            ProviderError::UnsafeToDeploy(_) => {
                let hint = "in this package, see the provider's option `allowUnaudited` or `probe`";
                return Error::new("unsafe", format!("{error} ({hint})"));
            }
            ProviderError::FeeTooHigh { .. } => "unsafe",
            _ => "provider",
        };
        Error::new(code, error)
    }
}
