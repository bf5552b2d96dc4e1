//! Bitcoin Cash's own rules: its digest, its Schnorr signatures, its tokens and its relay policy.

pub(crate) mod digest;
pub(super) mod relay;
pub(crate) mod schnorr;
pub(crate) mod tokens;

pub use crate::target::CashRules;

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
