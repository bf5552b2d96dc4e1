//! Write stateful covenants in Rust, compile them to small scripts, and test them on a strict
//! in-memory chain.

mod artifact;
pub mod chain;
mod hash;
mod input;
pub mod ir;
mod keys;
pub mod provider;
mod script;
mod target;

pub use input::InputError;
pub use keys::{Address, Key, KeyError, PubKey, SignError, Signer};
pub use provider::{Provider, ProviderError};
pub use target::{Target, UnknownTarget};
