//! Why a transaction could not be paid for.

use crate::chain::{Category, Network};
use crate::{Address, ProviderError, PubKey, SignError};

/// A transaction could not be funded, signed or sent. No money has moved, unless the error is a
/// lost [connection](ProviderError::Connection).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum WalletError {
    /// A payer has too little money.
    #[error("{missing} sats are missing: {payer} has {available} to spend, and needs {}", available.saturating_add(*missing))]
    InsufficientFunds {
        /// Whose coins fall short.
        payer: PubKey,
        /// What they are worth, less those that would cost more to spend than they bring.
        available: u64,
        /// How much more they would have to be worth.
        missing: u64,
    },
    /// A payer has more coins, but the transaction cannot take so many, or not of their kind.
    #[error(
        "{missing} sats are missing: this transaction can take {most} {}coin(s) of {payer}; \
         `Wallet::sweep` joins the others into one",
        if *segwit_only { "native segwit " } else { "" }
    )]
    UnusableCoins {
        /// Whose coins fall short.
        payer: PubKey,
        /// How many the transaction can take.
        most: usize,
        /// Whether P2PKH coins are ruled out.
        segwit_only: bool,
        /// How much more those that it can take would have to be worth.
        missing: u64,
    },
    /// The fee is above the [ceiling](super::Fees::ceiling).
    #[error("the fee would be {fee} sats, and the ceiling is {ceiling}")]
    FeeTooHigh {
        /// The fee.
        fee: u64,
        /// The ceiling.
        ceiling: u64,
    },
    /// The request makes no valid transaction; the text says why.
    #[error("{0}")]
    Invalid(String),
    /// The next spend of a deployment could not read it back, so the money would be lost.
    #[error("the deployment would strand the contract: {0}")]
    WouldStrand(String),
    /// The address is for another network, or of a kind that the target lacks.
    #[error("{0} is not an address on this chain")]
    WrongChain(Address),
    /// A key from a test seed was to sign, or to be named in a contract, where strangers can spend.
    #[error(
        "a key from a test seed may not be used on a {0:?} network, where anyone can guess it: use \
         `Key::random`, or insist with `Key::allow_on_public_networks`"
    )]
    TestKey(Network),
    /// The signer owns none of the transaction's inputs.
    #[error("no input belongs to {0}")]
    NothingToSign(PubKey),
    /// This input still lacks its signature.
    #[error("input {0} is not signed")]
    Unsigned(usize),
    /// A signature that was made elsewhere, for this input, is wrong.
    #[error("the signature for input {0} does not verify")]
    BadSignature(usize),
    /// The signer declined.
    #[error(transparent)]
    Sign(#[from] SignError),
    /// The provider gave no answer, or the chain refused.
    #[error(transparent)]
    Provider(#[from] ProviderError),
    /// The payer has too few fungible tokens.
    #[error("{missing} tokens of category {category} are missing")]
    InsufficientTokens {
        /// Their kind.
        category: Category,
        /// How many more the payer would need.
        missing: u64,
    },
    /// The payer lacks an NFT of this category.
    #[error("the wallet has no such NFT of category {0}")]
    MissingNft(Category),
    /// Tokens were to go to an address that does not [accept them](Address::accepts_tokens).
    #[error(
        "{0} does not accept tokens, and its wallet may burn them: ask for a token-aware address"
    )]
    NotForTokens(Address),
    /// A proposal spends the signer's tokens of this category, and its outputs do not take them all.
    #[error("the transaction would burn tokens of category {0}")]
    WouldBurn(Category),
}
