//! Fee rates.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The most satoshis that one transaction pays, unless its sender allows more.
pub(crate) const DEFAULT_FEE_CEILING: u64 = 1_000_000;

/// A price for block space, in satoshis per 1,000 virtual bytes (plain bytes on OP_CAT Layer).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FeeRate(u64);

impl FeeRate {
    /// A rate in satoshis per virtual byte.
    pub const fn per_vbyte(sats: u64) -> FeeRate {
        FeeRate(sats.saturating_mul(1000))
    }

    /// A rate in satoshis per 1,000 virtual bytes.
    pub const fn per_kvb(sats: u64) -> FeeRate {
        FeeRate(sats)
    }

    /// Satoshis per 1,000 virtual bytes.
    pub const fn sats_per_kvb(self) -> u64 {
        self.0
    }

    /// The fee for `vsize` virtual bytes, rounded up.
    pub const fn fee(self, vsize: usize) -> u64 {
        self.0.saturating_mul(vsize as u64).div_ceil(1000)
    }
}

impl fmt::Display for FeeRate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}.{:03} sat/vB", self.0 / 1000, self.0 % 1000)
    }
}
