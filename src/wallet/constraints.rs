//! What the caller asks of the coins and change that the wallet adds to a transaction.

use crate::chain::Transaction;

/// As many P2PKH inputs as leave a transaction room to be relayed.
const MAX_COINS: usize = 500;
/// An input's outpoint, empty script and sequence.
pub(crate) const INPUT_SIZE: usize = 41;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Constraints {
    /// The most coins to add, over all payers.
    pub(crate) max_coins: usize,
    pub(crate) segwit_only: bool,
    pub(crate) needs_change: bool,
    /// Says why a finished transaction would strand the coin that it makes.
    pub(crate) check: fn(&Transaction) -> Result<(), String>,
}

impl Constraints {
    /// Those of a plain payment.
    pub(crate) const NONE: Constraints = Constraints {
        max_coins: MAX_COINS,
        segwit_only: false,
        needs_change: false,
        check: |_| Ok(()),
    };
}
