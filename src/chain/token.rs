//! CashTokens: what an output of Bitcoin Cash can carry beside its satoshis.

use std::fmt;
use std::str::FromStr;

use bitcoin::Txid;
use bitcoin::hashes::Hash;

use super::{TxOut, wire};

pub(crate) const PREFIX: u8 = 0xef;
const HAS_COMMITMENT: u8 = 0x40;
const HAS_NFT: u8 = 0x20;
const HAS_AMOUNT: u8 = 0x10;

/// A kind of token: the id of the transaction whose first output its genesis spent.
///
/// It prints as wallets and explorers show it, which is the reverse of its bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Category([u8; 32]);

/// What spending an NFT allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Capability {
    /// It can only move.
    Immutable,
    /// It can become one NFT with any commitment.
    Mutable,
    /// It can become any number of NFTs, with any capability.
    Minting,
}

/// A token that is one of a kind.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Nft {
    /// What spending it allows.
    pub capability: Capability,
    /// The bytes that it carries.
    pub commitment: Vec<u8>,
}

/// The tokens of one output: a fungible amount, an NFT, or both.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Token {
    /// Their kind.
    pub category: Category,
    /// How many fungible tokens.
    pub amount: u64,
    /// The NFT, if there is one.
    pub nft: Option<Nft>,
}

impl Category {
    /// From the bytes that a transaction holds and a script reads.
    pub const fn from_bytes(bytes: [u8; 32]) -> Category {
        Category(bytes)
    }

    /// The bytes that a transaction holds and a script reads.
    pub fn to_bytes(self) -> [u8; 32] {
        self.0
    }
}

impl From<Txid> for Category {
    /// The category that a spend of this transaction's first output can make.
    fn from(txid: Txid) -> Category {
        Category(txid.to_byte_array())
    }
}

impl fmt::Display for Category {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Txid::from_byte_array(self.0).fmt(formatter)
    }
}

impl fmt::Debug for Category {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// Text that is no [`Category`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("a token category is 64 hex digits")]
#[non_exhaustive]
pub struct InvalidCategory;

impl FromStr for Category {
    type Err = InvalidCategory;

    fn from_str(text: &str) -> Result<Category, InvalidCategory> {
        text.parse::<Txid>().map(Category::from).map_err(|_| InvalidCategory)
    }
}

impl Token {
    /// The most fungible tokens that a category can have.
    pub const MAX_AMOUNT: u64 = i64::MAX as u64;

    /// Fungible tokens alone.
    pub fn fungible(category: Category, amount: u64) -> Token {
        Token { category, amount, nft: None }
    }

    /// An NFT alone.
    pub fn nft(category: Category, capability: Capability, commitment: Vec<u8>) -> Token {
        Token { category, amount: 0, nft: Some(Nft { capability, commitment }) }
    }

    /// The bytes before an output's script. No amount and no NFT take no bytes.
    pub(crate) fn to_prefix(&self) -> Vec<u8> {
        if self.amount == 0 && self.nft.is_none() {
            return Vec::new();
        }
        let commitment = self.nft.as_ref().map_or(&[][..], |nft| &nft.commitment);
        let flags = self.nft.as_ref().map_or(0, |nft| HAS_NFT | nft.capability as u8)
            | if commitment.is_empty() { 0 } else { HAS_COMMITMENT }
            | if self.amount == 0 { 0 } else { HAS_AMOUNT };
        let mut bytes = [&[PREFIX], &self.category.0[..], &[flags]].concat();
        if !commitment.is_empty() {
            wire::write_prefixed(&mut bytes, commitment);
        }
        if self.amount > 0 {
            bytes.extend(bitcoin::consensus::serialize(&bitcoin::VarInt(self.amount)));
        }
        bytes
    }
}

/// A [`Token`] whose commitment stays where it is written.
#[derive(Clone, Copy)]
pub(crate) struct Prefix<'a> {
    pub(crate) category: Category,
    pub(crate) amount: u64,
    pub(crate) nft: Option<(Capability, &'a [u8])>,
}

impl<'a> Prefix<'a> {
    /// Reads the prefix that `bytes` start with, and gives what follows it. The error says why
    /// they start with none.
    pub(crate) fn read(bytes: &'a [u8]) -> Result<(Prefix<'a>, &'a [u8]), &'static str> {
        const CUT_SHORT: &str = "is cut short";
        let [PREFIX, rest @ ..] = bytes else { return Err("does not start with ef") };
        let (category, rest) = rest.split_first_chunk::<32>().ok_or(CUT_SHORT)?;
        let (&flags, mut rest) = rest.split_first().ok_or(CUT_SHORT)?;
        let capability = match flags & !(HAS_COMMITMENT | HAS_NFT | HAS_AMOUNT) {
            0 => Capability::Immutable,
            1 => Capability::Mutable,
            2 => Capability::Minting,
            _ => return Err("has an undefined flag"),
        };
        if flags & HAS_NFT == 0 && flags != HAS_AMOUNT {
            return Err("has no NFT, and more or less than an amount");
        }
        let mut commitment: &[u8] = &[];
        if flags & HAS_COMMITMENT != 0 {
            let length = usize::try_from(positive(&mut rest)?).map_err(|_| CUT_SHORT)?;
            (commitment, rest) = rest.split_at_checked(length).ok_or(CUT_SHORT)?;
        }
        let amount = if flags & HAS_AMOUNT == 0 { 0 } else { positive(&mut rest)? };
        if amount > Token::MAX_AMOUNT {
            return Err("has an amount of 2^63 or more");
        }
        let nft = (flags & HAS_NFT != 0).then_some((capability, commitment));
        Ok((Prefix { category: Category(*category), amount, nft }, rest))
    }
}

/// Takes a length or an amount from the front of `bytes`.
fn positive(bytes: &mut &[u8]) -> Result<u64, &'static str> {
    match bitcoin::consensus::Decodable::consensus_decode(bytes) {
        Ok(bitcoin::VarInt(0)) => Err("has a length or an amount of zero"),
        Ok(bitcoin::VarInt(number)) => Ok(number),
        Err(_) => Err("has a number that is cut short, or is not in its shortest form"),
    }
}

impl TxOut {
    /// The tokens that it carries on Bitcoin Cash, where `data` holds their encoding.
    pub fn token(&self) -> Option<Token> {
        let Prefix { category, amount, nft } = self.prefix()?;
        let nft = nft.map(|(capability, bytes)| Nft { capability, commitment: bytes.into() });
        Some(Token { category, amount, nft })
    }

    pub(crate) fn prefix(&self) -> Option<Prefix<'_>> {
        match Prefix::read(&self.data) {
            Ok((prefix, [])) => Some(prefix),
            _ => None,
        }
    }

    /// The same output carrying `token`, in place of any other. For Bitcoin Cash only.
    #[must_use]
    pub fn with_token(self, token: &Token) -> TxOut {
        TxOut { data: token.to_prefix(), ..self }
    }
}
