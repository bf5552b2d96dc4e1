//! Each chain's transactions, signature hashes and rules, and the script VM that judges spends.
//!
//! Nothing here knows of contracts or of the compiler.

mod case;
pub(crate) mod cash;
mod failure;
mod features;
mod fee;
pub(crate) mod layer;
pub(crate) mod locks;
mod network;
mod recent;
mod refusal;
pub(crate) mod rules;
pub(crate) mod sighash;
pub(crate) mod standard;
pub(crate) mod token;
mod transaction;
pub(crate) mod vm;
pub(crate) mod wire;

pub use bitcoin::{OutPoint, Txid};
pub use case::{CaseError, SpendCase};
pub use cash::CashRules;
pub use cash::tokens::TokenError;
pub use failure::{Limit, ScriptError, ScriptFailure, ScriptKind, ScriptPlace};
pub(crate) use features::Features;
pub(crate) use fee::DEFAULT_FEE_CEILING;
pub use fee::FeeRate;
pub use network::Network;
pub use refusal::{Authority, Reason, Refusal};
pub use token::{Capability, Category, InvalidCategory, Nft, Token};
pub use transaction::{Coin, MAX_MONEY, Transaction, TxIn, TxOut};
pub use vm::{Flags, Step};
pub use wire::DecodeError;
