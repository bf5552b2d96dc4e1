//! An output's tokens, as both Bitcoin Cash Node and Fulcrum write them.

use serde::{Deserialize, Serialize};

use crate::chain::{Capability, Nft, Token, TxOut};

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Fields", into = "Fields")]
pub(super) struct TokenJson(pub(super) Token);

#[derive(Serialize, Deserialize)]
struct Fields {
    category: String,
    /// In decimal digits, since JSON's numbers do not reach 2^63 everywhere.
    amount: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nft: Option<NftFields>,
}

#[derive(Serialize, Deserialize)]
struct NftFields {
    #[serde(with = "Named")]
    capability: Capability,
    #[serde(with = "hex")]
    commitment: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Capability", rename_all = "lowercase")]
enum Named {
    #[serde(rename = "none")]
    Immutable,
    Mutable,
    Minting,
}

/// An output from the parts that a server lists.
pub(super) fn output(value: u64, script: &[u8], token: Option<TokenJson>) -> TxOut {
    let data = token.map_or_else(Vec::new, |TokenJson(token)| token.to_prefix());
    TxOut { value, script: script.to_vec(), data }
}

impl TryFrom<Fields> for TokenJson {
    type Error = &'static str;

    fn try_from(Fields { category, amount, nft }: Fields) -> Result<TokenJson, &'static str> {
        let category = category.parse().map_err(|_| "a token's category is not 64 hex digits")?;
        let least = u64::from(nft.is_none());
        let amount =
            amount.parse().ok().filter(|amount| (least..=Token::MAX_AMOUNT).contains(amount));
        let amount = amount.ok_or("a token's amount is out of range")?;
        let nft = nft.map(|NftFields { capability, commitment }| Nft { capability, commitment });
        Ok(TokenJson(Token { category, amount, nft }))
    }
}

impl From<TokenJson> for Fields {
    fn from(TokenJson(Token { category, amount, nft }): TokenJson) -> Fields {
        let nft = nft.map(|Nft { capability, commitment }| NftFields { capability, commitment });
        Fields { category: category.to_string(), amount: amount.to_string(), nft }
    }
}
