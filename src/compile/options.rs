//! How hard the compiler works.

use serde::{Deserialize, Serialize};

use crate::target::CashRules;

/// How hard the compiler works. Every level accepts the same calls with the same outputs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Level {
    /// No rewriting and no search: the reference for differential tests.
    Plain,
    /// The smallest spend that the compiler can find.
    #[default]
    Optimised,
}

impl Level {
    pub(super) fn is_optimised(self) -> bool {
        match self {
            Level::Plain => false,
            Level::Optimised => true,
        }
    }
}

/// The budget of the search for a short schedule. It keeps a build of TicTacToe within a few
/// hundredths of a second.
const SEARCH: usize = 400_000;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) level: Level,
    /// The most opcodes that the search schedules, in all its tries for all of a contract's scripts.
    pub(crate) search: usize,
    /// Runs every opcode as early as its scope allows, which exposes a scope that is too wide.
    pub(crate) is_hasty: bool,
    pub(crate) cash_rules: CashRules,
}

impl Options {
    /// The options of every build that a user asks for.
    pub(crate) fn at(level: Level) -> Options {
        let search = if level.is_optimised() { SEARCH } else { 0 };
        Options { level, search, is_hasty: false, cash_rules: CashRules::default() }
    }
}
