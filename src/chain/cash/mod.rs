//! Bitcoin Cash's own rules: its digest, its Schnorr signatures, its tokens and its relay policy.

pub(crate) mod digest;
pub(super) mod relay;
pub(super) mod schnorr;
pub(crate) mod tokens;

use serde::{Deserialize, Serialize};

/// The upgrade of Bitcoin Cash whose rules apply.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum CashRules {
    /// No loops, functions, shifts or `OP_INVERT`, and commitments of up to 40 bytes. Nodes relay
    /// unlocking scripts of up to 1,650 bytes, and only the usual kinds of locking script.
    #[serde(rename = "2025")]
    May2025,
    /// The rules of the main network.
    #[default]
    #[serde(rename = "2026")]
    May2026,
}

impl CashRules {
    /// Loops, functions, shifts and `OP_INVERT`.
    pub(crate) fn has_loops(self) -> bool {
        self != CashRules::May2025
    }

    pub(crate) fn max_commitment(self) -> usize {
        match self {
            CashRules::May2025 => 40,
            CashRules::May2026 => 128,
        }
    }

    fn max_relayed_unlocking(self) -> usize {
        match self {
            CashRules::May2025 => 1_650,
            CashRules::May2026 => 10_000,
        }
    }

    /// The longest locking script of no usual kind that nodes relay, if they relay any.
    fn max_relayed_bare(self) -> Option<usize> {
        match self {
            CashRules::May2025 => None,
            CashRules::May2026 => Some(201),
        }
    }
}
