//! Four ways for `cargo test` to show that a contract is safe. `docs/checking.md` says what each
//! does and does not establish.
//!
//! | Tool | Asks |
//! |---|---|
//! | [`Coverage`] | which endings and checks the tests never exercised |
//! | [`Explorer`] | what holds in every reachable state |
//! | [`Adversary`] | whether the script accepts a cheat |
//! | [`audit`] | whether the source has a known kind of mistake |

mod adversary;
mod audit;
mod coverage;
mod error;
mod explore;
mod refusing;
#[cfg(feature = "proptest")]
pub mod strategy;

pub use adversary::{Adversary, Attack, Survivor};
pub use audit::{Audit, Finding, audit};
pub use coverage::Coverage;
pub use error::CheckError;
pub use explore::{Coins, Exploration, Explorer, Step, Stuck, Trail, Violation};

pub use crate::ir::Code;
