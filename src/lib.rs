//! Write stateful covenants in Rust, compile them to small scripts, and test them on a strict
//! in-memory chain.
//!
//! A covenant is a coin whose script dictates the transaction that spends it. The same source compiles
//! for OP_CAT Layer and for Bitcoin tapscript with OP_CAT; see [`Target`]. **OP_CAT is not active on
//! Bitcoin's main network**, where anyone could take such a coin, and nothing here has been audited.
//!
//! ```
//! use covenantry::prelude::*;
//!
//! contract! {
//!     /// A total that only its owner can raise, by at most ten at a time.
//!     pub Tally {
//!         props Owner { owner: PubKey }
//!         state Total { total: Int<0, 1_000> }
//!         method Add { sig: Sig, amount: Int<1, 10> } => |props, state, args, _| {
//!             next(expr!(Total { total: state.total + args.amount }))
//!                 .check("owner signed", check_sig(args.sig, props.owner))
//!         };
//!     }
//! }
//!
//! let (chain, alice) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
//! chain.fund(alice.public(), 100_000)?;
//! let wallet = Wallet::new(&chain, &alice);
//!
//! let artifact = build_artifact(Tally, chain.target())?;
//! let tally = wallet.deploy(&artifact, Owner { owner: alice.public() }, Total { total: 0 }, 1_000)?;
//! let tally = wallet.call(&tally, Add { sig: alice.sig(), amount: 7 })?.next.unwrap();
//! assert_eq!(tally.state().total, 7);
//!
//! // The script refuses a stranger, and the error names the check.
//! let stranger = Key::from_seed("mallory");
//! let refusal = wallet.call(&tally, Add { sig: stranger.sig(), amount: 1 }).unwrap_err();
//! assert_eq!(refusal.failed_check(), Some(Check::Named("owner signed")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | write a contract | [`contract!`], [`dsl`], and the gallery in [`contracts`] |
//! | compile, save and load it | [`build_artifact`], [`Artifact`] |
//! | deploy and call it | [`Wallet`], [`Instance`], [`Receipt`] |
//! | try to cheat it | [`Draft`], [`CallError`], [`check`] |
//! | call several at once, or follow events | [`Wallet::joint`], [`runtime::Subscription`] |
//! | simulate a chain, or reach one | [`MemoryProvider`], [`provider`] |
//! | sign elsewhere | [`Signer`], [`wallet::Proposal`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `cli` | the `covenantry` command |
//! | `rpc`, `http` | providers for a Bitcoin Inquisition node or Bitcoin Cash Node, and for OP_CAT Layer's API |
//! | `electrum` | a provider for Bitcoin Cash's Electrum servers, and a simulated one |
//! | `operate` | what the command does, as functions: instance files, offers and checks of coins |
//! | `hd` | `Keychain`: BIP-39 phrases, extended keys and hierarchical wallets |
//! | `serve` | a saved ledger on loopback |
//! | `npm` | nothing to this API: it is what the npm package's WebAssembly exports |
//! | `proptest` | strategies for values and call sequences |
//!
//! The manual, with a tutorial and the language reference, is in the package's `docs` folder.

mod abi;
pub mod artifact;
mod build;
pub mod chain;
pub mod check;
mod compile;
pub mod contracts;
pub mod dsl;
mod hash;
mod input;
pub mod ir;
mod keyed_map;
mod keys;
#[cfg(doctest)]
mod manual;
#[cfg(feature = "npm")]
mod npm;
#[cfg(feature = "operate")]
pub mod operate;
pub mod prelude;
pub mod provider;
mod replace;
pub mod runtime;
mod script;
mod target;
mod text;
mod typed;
pub mod wallet;

#[doc(hidden)]
pub use abi::plain_name as __plain_name;
pub use abi::{Abi, DataSig, Dynamic, DynamicCall, MethodOf, SharedSigner, Sig, Twin, ValueError};
pub use artifact::{Artifact, ArtifactError};
pub use build::{build_artifact, build_artifact_at, build_artifact_under, build_stages};
pub use compile::{CompileError, Level, Stage};
pub use dashu_int::IBig;
pub use dsl::BuildError;
pub use input::{InputError, read_json};
pub use keyed_map::KeyedMap;
#[cfg(feature = "hd")]
pub use keys::{Account, Keychain, KeychainError};
pub use keys::{Address, Key, KeyError, PubKey, SignError, Signer, WatchOnly};
pub use provider::{MemoryProvider, Provider, ProviderError};
pub use runtime::{CallError, Check, Draft, Instance, Receipt};
pub use target::{Target, UnknownTarget};
pub use wallet::{Fees, Quote, Wallet, WalletError};
