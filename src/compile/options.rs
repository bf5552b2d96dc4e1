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
    /// A small spend, found in under a tenth of a second for a game like TicTacToe.
    #[default]
    Optimised,
    /// The smallest spend that the compiler can find in a few seconds: for what you deploy.
    Thorough,
}

impl Level {
    pub(super) fn is_optimised(self) -> bool {
        match self {
            Level::Plain => false,
            Level::Optimised | Level::Thorough => true,
        }
    }

    /// The budget of the search for a short schedule, in steps that it plays.
    fn search(self) -> usize {
        match self {
            Level::Plain => 0,
            Level::Optimised => 360_000,
            Level::Thorough => 30_000_000,
        }
    }
}

/// Choices between equal forms of a script, where neither is always the shorter.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Forms {
    /// Whether the spender's pieces of a preimage come as one item, which the script cuts.
    pub(super) is_bundled: bool,
    /// Whether a branch that only computes becomes a choice.
    pub(super) is_flattened: bool,
}

impl Forms {
    /// The one that is most often the shortest comes first.
    pub(super) fn all() -> impl Iterator<Item = Forms> {
        let pairs = [(true, true), (true, false), (false, true), (false, false)];
        pairs.into_iter().map(|(is_bundled, is_flattened)| Forms { is_bundled, is_flattened })
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub(crate) level: Level,
    /// About how many steps the search plays, for a contract of the size of TicTacToe.
    pub(crate) search: usize,
    /// Runs every opcode as early as its scope allows, which exposes a scope that is too wide.
    pub(crate) is_hasty: bool,
    pub(crate) cash_rules: CashRules,
    pub(crate) forms: Forms,
}

impl Options {
    /// The options of every build that a user asks for.
    pub(crate) fn at(level: Level) -> Options {
        let search = level.search();
        let forms = Forms::all().next().filter(|_| level.is_optimised()).unwrap_or_default();
        Options { level, search, is_hasty: false, cash_rules: CashRules::default(), forms }
    }
}
