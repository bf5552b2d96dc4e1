//! The cheats that depend on how one target's scripts see a transaction.

mod cash;
mod layer;
mod tapscript;

use super::Trial;
use crate::Target;
use crate::chain::TxOut;
use crate::ir::Value;

/// Finds the bytes that have a given SHA-256, among those that the spend shows.
pub(super) type Unhash<'a> = dyn Fn(&[u8]) -> Option<Vec<u8>> + 'a;

pub(super) trait Tricks {
    /// A script that the owner of `key` might have in place of a contract's.
    fn thief_script(&self, key: [u8; 32]) -> Vec<u8>;

    /// Takes what follows an output's value off `bytes`, in the form that a script hashes.
    fn read_output(&self, value: u64, bytes: &mut &[u8], unhash: &Unhash<'_>) -> Option<TxOut>;

    /// Tries to have the script take `state` for its own. `change` says how it is false.
    fn false_state(&self, trial: &mut Trial, change: &str, state: Value);

    /// Tries to have the script take something else for the outputs.
    fn false_outputs(&self, trial: &mut Trial);
}

impl Trial {
    pub(super) fn tricks(&self) -> &'static dyn Tricks {
        match self.target() {
            Target::BitcoinCash => &cash::Cash,
            Target::OpCatLayer => &layer::Layer,
            Target::Tapscript => &tapscript::Tapscript,
        }
    }
}
