//! The fee rate and ceiling that a payer chooses.

use super::WalletError;
use crate::chain::{DEFAULT_FEE_CEILING, FeeRate};

/// How much to pay in fees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fees {
    pub(super) rate: Option<FeeRate>,
    pub(super) ceiling: u64,
}

impl Fees {
    /// The most that one transaction pays unless a ceiling is set, in satoshis.
    pub const DEFAULT_CEILING: u64 = DEFAULT_FEE_CEILING;

    /// Pays this rate, and not the provider's. Unconfirmed ancestors that pay less are topped up to it.
    #[must_use]
    pub fn rate(self, rate: FeeRate) -> Fees {
        Fees { rate: Some(rate), ..self }
    }

    /// Refuses to build a transaction whose fee is above this many satoshis.
    #[must_use]
    pub fn ceiling(self, ceiling: u64) -> Fees {
        Fees { ceiling, ..self }
    }

    /// Refuses a fee above the ceiling.
    pub(crate) fn admit(self, fee: u64) -> Result<(), WalletError> {
        if fee > self.ceiling {
            return Err(WalletError::FeeTooHigh { fee, ceiling: self.ceiling });
        }
        Ok(())
    }
}

impl Default for Fees {
    fn default() -> Fees {
        Fees { rate: None, ceiling: Fees::DEFAULT_CEILING }
    }
}
