//! The forms of transaction that covenants enforce, or must be able to read.

use crate::parent::MAX_PARENT_HEAD;

/// As many P2PKH inputs as leave a transaction room to be relayed.
const MAX_COINS: usize = 500;
/// An input's outpoint, empty script and sequence.
pub(super) const INPUT_SIZE: usize = 41;

/// What covenants ask of the coins and change that are added to a transaction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Shape {
    /// The most coins to add, over all payers.
    pub(crate) max_coins: usize,
    pub(crate) segwit_only: bool,
    pub(crate) needs_change: bool,
    /// Whether a tapscript covenant at output 0 must be able to read this transaction back.
    pub(crate) is_parent: bool,
}

impl Shape {
    /// A payment; anything on OP_CAT Layer; a stateless deployment.
    pub(crate) const FREE: Shape =
        Shape { max_coins: MAX_COINS, segwit_only: false, needs_change: false, is_parent: false };
    /// OP_CAT Layer: a transaction that makes or spends a coin with an identity, which allows 31 inputs.
    pub(crate) const IDENTIFIED: Shape = Shape { max_coins: 15, ..Shape::FREE };
    /// Tapscript: a spend with no stateful successor.
    pub(crate) const ENDING: Shape = Shape { max_coins: 4, ..Shape::FREE };
    /// Tapscript: a spend with a stateful successor. Change returns to the fee coin's own script.
    pub(crate) const STEP: Shape =
        Shape { max_coins: 1, segwit_only: true, needs_change: true, is_parent: false };
    /// Tapscript: a stateful deployment.
    pub(crate) const DEPLOYMENT: Shape = Shape {
        max_coins: (MAX_PARENT_HEAD - 6) / INPUT_SIZE,
        segwit_only: true,
        needs_change: false,
        is_parent: true,
    };
}
