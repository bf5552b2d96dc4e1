//! Five ways for `cargo test` to show that a contract is safe. `docs/checking.md` says what each
//! does and does not establish.
//!
//! | Tool | Asks |
//! |---|---|
//! | [`Coverage`] | which endings and checks the tests never exercised |
//! | [`Explorer`] | what holds in every reachable state |
//! | [`Adversary`] | whether the script accepts a cheat |
//! | [`audit`] | whether the source has a known kind of mistake |
//! | `prove`, with that feature | whether the script does just what the source says, for every input |

mod adversary;
mod audit;
mod coverage;
mod error;
mod explore;
#[cfg(feature = "prove")]
mod prove;
mod refusing;
mod shuffles;
#[cfg(feature = "proptest")]
pub mod strategy;

pub use adversary::{Adversary, Attack, Survivor};
pub use audit::{Audit, Finding, audit};
pub use coverage::Coverage;
pub use error::CheckError;
pub use explore::{Coins, Exploration, Explorer, Step, Stuck, Trail, Violation};
#[cfg(feature = "prove")]
pub use prove::{Proof, ProveError, Prover, Theorem, Verdict, prove};

pub use crate::ir::Code;
