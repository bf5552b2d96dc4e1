//! From a contract's IR to script templates. `docs/architecture.md` walks through the passes.

mod error;

pub use error::CompileError;

use crate::Target;
use crate::artifact::program::Program;
use crate::ir::Contract;

/// How hard the compiler works. Every level accepts the same calls with the same outputs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Level {
    /// No rewriting and no search: the reference for differential tests.
    Plain,
    /// The smallest spend that the compiler can find.
    #[default]
    Optimised,
}

/// Compiles a contract that `ir::validate` accepts.
pub(crate) fn compile(contract: &Contract, _: Target, _: Level) -> Result<Program, CompileError> {
    Err(CompileError::new("no back end yet", &contract.place))
}
