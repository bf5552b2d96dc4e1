//! Write stateful covenants in Rust, compile them to small scripts, and test them on a strict
//! in-memory chain.

mod artifact;
pub mod chain;
mod compile;
mod hash;
mod input;
pub mod ir;
mod keys;
pub mod provider;
mod script;
mod target;
pub mod wallet;

pub use compile::{CompileError, Level};
pub use input::InputError;
pub use keys::{Address, Key, KeyError, PubKey, SignError, Signer};
pub use provider::{MemoryProvider, Provider, ProviderError};
pub use target::{Target, UnknownTarget};
pub use wallet::{Fees, Quote, Wallet, WalletError};
