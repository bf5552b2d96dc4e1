//! Write stateful covenants in Rust, compile them to small scripts, and test them on a strict
//! in-memory chain.

mod abi;
pub mod artifact;
pub mod chain;
pub mod check;
mod compile;
pub mod contracts;
pub mod dsl;
mod hash;
mod input;
pub mod ir;
mod keys;
#[cfg(doctest)]
mod manual;
pub mod prelude;
pub mod provider;
pub mod runtime;
mod script;
mod target;
pub mod wallet;

pub use abi::{Abi, DataSig, Dynamic, DynamicCall, MethodOf, SharedSigner, Sig, Twin, ValueError};
pub use artifact::{Artifact, ArtifactError};
pub use compile::{CompileError, Level};
pub use dashu_int::IBig;
pub use dsl::{BuildError, build_artifact, build_artifact_at};
pub use input::InputError;
pub use keys::{Address, Key, KeyError, PubKey, SignError, Signer, WatchOnly};
pub use provider::{MemoryProvider, Provider, ProviderError};
pub use runtime::{CallError, Check, Draft, Instance, Receipt};
pub use target::{Target, UnknownTarget};
pub use wallet::{Fees, Quote, Wallet, WalletError};
