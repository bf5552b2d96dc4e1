//! How a contract's coins use CashTokens. The compiler and the runtime both go by this.
//!
//! A coin's *data* is its state, and then its *lineage*: for a minted coin, the id of each contract
//! from its category's genesis down to its minter. The data is the commitment of the coin's NFT, or
//! its SHA-256 is.

use crate::Target;
use crate::chain::standard;
use crate::ir::{Block, Contract, Holder, Origin, Output};
use crate::script::op::{self, cash};
use crate::target::CashRules;

/// The bytes that each generation adds to a lineage.
pub(crate) const GENERATION_BYTES: usize = 32;
/// A minted coin's data is hashed unless its commitment has room for this many generations.
const LEAST_GENERATIONS: usize = 2;

/// The purse's redeem script: input 0 is the first output of the transaction that made the purse.
pub(crate) const PURSE: [u8; 8] = [
    op::ZERO,
    cash::OUTPOINTTXHASH,
    cash::INPUTINDEX,
    cash::OUTPOINTTXHASH,
    op::EQUALVERIFY,
    op::ZERO,
    cash::OUTPOINTINDEX,
    op::NOT,
];

pub(crate) fn purse_script() -> Vec<u8> {
    standard::p2sh32(&PURSE)
}

/// What the coins of one contract carry. On a target without tokens, nothing is set.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cargo {
    pub(crate) has_nft: bool,
    /// Whether that NFT is a minting one. If not, it is mutable.
    pub(crate) is_minting: bool,
    pub(crate) has_tokens: bool,
    pub(crate) has_purse: bool,
}

impl Cargo {
    pub(crate) fn of(target: Target, contract: &Contract) -> Cargo {
        if target.spec().tokens.is_err() {
            return Cargo::default();
        }
        let has_nft = contract.has_data();
        let multiplies = |ending: &Block| {
            let heirs = Vec::from_iter(ending.outputs().iter().filter(|it| it.is_heir()));
            heirs.len() > 1 || !heirs.into_iter().all(Output::is_successor)
        };
        // A minter cannot tell what its payee needs, so every minted coin gets a minting NFT.
        let is_minting = contract.origin == Some(Origin::Minted)
            || contract.methods.iter().flat_map(|method| method.body.endings()).any(multiplies);
        Cargo {
            has_nft,
            is_minting: has_nft && is_minting,
            has_tokens: contract.holds_tokens(Holder::Coin),
            has_purse: contract.holds_tokens(Holder::Purse),
        }
    }
}

/// Whether the commitment of a coin with `width` bytes of state holds only its data's hash.
pub(crate) fn is_hashed(rules: CashRules, width: usize, is_minted: bool) -> bool {
    let lineage = if is_minted { LEAST_GENERATIONS * GENERATION_BYTES } else { 0 };
    width + lineage > rules.commitment_bytes()
}

/// The least bytes in the commitment of a coin with `width` bytes of state.
pub(crate) fn shortest_commitment(width: usize, is_minted: bool) -> usize {
    match width {
        width if is_hashed(CashRules::default(), width, is_minted) => 32,
        width if is_minted => width + GENERATION_BYTES,
        width => width,
    }
}
