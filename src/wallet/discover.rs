//! Finding the keys of an account that hold coins.

use super::scripts;
use crate::{Account, Provider, ProviderError};

impl Account {
    /// Looks for coins at the account's receiving and change keys, and takes on each key that has
    /// some. A [`Wallet`](super::Wallet) with this signer then spends them all.
    ///
    /// Each branch is read until `gap` keys in a row have no coin; most wallets take 20. A provider
    /// cannot tell an emptied key from an unused one, so a much used account needs more.
    ///
    /// # Errors
    /// If the provider gives no answer. The account is then as it was.
    pub fn discover(&mut self, provider: &impl Provider, gap: u32) -> Result<(), ProviderError> {
        let mut found = Vec::new();
        // The first receiving key is the account's own.
        for (branch, first) in [(0, 1), (1, 0)] {
            let mut empty = 0;
            for key in (first..).map_while(|index| self.key(branch, index)) {
                if empty == gap {
                    break;
                }
                empty += 1;
                for script in scripts(provider.target(), key.public()) {
                    if !provider.largest_coins(&script, 1)?.is_empty() {
                        empty = 0;
                        found.push(key);
                        break;
                    }
                }
            }
        }
        self.further = found;
        Ok(())
    }
}
