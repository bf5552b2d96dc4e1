//! The rules that keep a transaction from making tokens out of nothing.

use rustc_hash::FxHashMap;

use super::CashRules;
use crate::chain::token::{PREFIX, Prefix};
use crate::chain::{Capability, Category, Token, Transaction, TxOut};

/// How a transaction breaks the rules of CashTokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// An output's script starts as a token prefix does.
    #[error("output {output} starts with the byte ef, and has no well-formed token prefix")]
    Prefix {
        /// The output's index.
        output: usize,
    },
    /// An NFT's commitment is too long.
    #[error("the NFT of output {output} has a commitment of over {limit} bytes")]
    Commitment {
        /// The output's index.
        output: usize,
        /// The most bytes that a commitment may have.
        limit: usize,
    },
    /// A spent output has tokens that no valid transaction could have given it.
    #[error("input {input} spends a coin whose tokens cannot exist")]
    Impossible {
        /// The input's index.
        input: usize,
    },
    /// An output's category comes from nowhere.
    #[error(
        "output {output} has tokens of a category that no input holds; to make a category, spend \
         output 0 of the transaction that has its id"
    )]
    Category {
        /// The output's index.
        output: usize,
    },
    /// The outputs take more fungible tokens than the inputs hold, or than a category can have.
    #[error("output {output} takes more fungible tokens than the {left} that are left for it")]
    Amount {
        /// The index of the first output that finds too few.
        output: usize,
        /// What the outputs before it leave.
        left: u64,
    },
    /// No input's NFT can become an output's.
    #[error(
        "no input is left to give output {output} its NFT: an immutable one can only move, a \
         mutable one becomes one NFT, and only a minting one makes more"
    )]
    Nft {
        /// The output's index.
        output: usize,
    },
}

/// What the inputs bring of one category, less what the outputs so far have taken.
#[derive(Default)]
struct Supply<'a> {
    amount: u64,
    can_mint: bool,
    mutable: usize,
    immutable: FxHashMap<&'a [u8], usize>,
}

impl Supply<'_> {
    /// Whether the inputs have an NFT left that can become `nft`.
    fn take(&mut self, (capability, commitment): (Capability, &[u8])) -> bool {
        let same = self.immutable.get_mut(commitment).filter(|count| **count > 0);
        let source = match (capability, same) {
            _ if self.can_mint => return true,
            (Capability::Minting, _) => return false,
            (Capability::Immutable, Some(count)) => count,
            _ => &mut self.mutable,
        };
        source.checked_sub(1).map(|left| *source = left).is_some()
    }
}

/// `prevouts` are the outputs that the inputs spend, one each, in order.
pub(crate) fn check(
    transaction: &Transaction,
    prevouts: &[TxOut],
    rules: CashRules,
) -> Result<(), TokenError> {
    check_outputs(&transaction.outputs, rules)?;
    let limit = rules.max_commitment();
    let mut supplies: FxHashMap<Category, Supply<'_>> = FxHashMap::default();
    for (input, prevout) in prevouts.iter().enumerate() {
        let Some(Prefix { category, amount, nft }) = prevout.prefix() else { continue };
        let supply = supplies.entry(category).or_default();
        supply.amount += amount;
        if supply.amount > Token::MAX_AMOUNT || is_too_long(nft, limit) {
            return Err(TokenError::Impossible { input });
        }
        let Some((capability, commitment)) = nft else { continue };
        match capability {
            Capability::Immutable => *supply.immutable.entry(commitment).or_default() += 1,
            Capability::Mutable => supply.mutable += 1,
            Capability::Minting => supply.can_mint = true,
        }
    }
    for input in transaction.inputs.iter().filter(|input| input.outpoint.vout == 0) {
        let genesis = Supply { amount: Token::MAX_AMOUNT, can_mint: true, ..Supply::default() };
        supplies.entry(input.outpoint.txid.into()).or_insert(genesis);
    }
    for (output, made) in transaction.outputs.iter().enumerate() {
        let Some(Prefix { category, amount, nft }) = made.prefix() else { continue };
        let supply = supplies.get_mut(&category).ok_or(TokenError::Category { output })?;
        let left = supply.amount;
        supply.amount = left.checked_sub(amount).ok_or(TokenError::Amount { output, left })?;
        if nft.is_some_and(|nft| !supply.take(nft)) {
            return Err(TokenError::Nft { output });
        }
    }
    Ok(())
}

/// The rules on each output by itself.
pub(crate) fn check_outputs(outputs: &[TxOut], rules: CashRules) -> Result<(), TokenError> {
    let limit = rules.max_commitment();
    outputs.iter().enumerate().try_for_each(|(output, made)| match made.prefix() {
        Some(token) if is_too_long(token.nft, limit) => {
            Err(TokenError::Commitment { output, limit })
        }
        None if !made.data.is_empty() || made.script.first() == Some(&PREFIX) => {
            Err(TokenError::Prefix { output })
        }
        _ => Ok(()),
    })
}

fn is_too_long(nft: Option<(Capability, &[u8])>, limit: usize) -> bool {
    nft.is_some_and(|(_, commitment)| commitment.len() > limit)
}
