//! What a transaction pays, and to whom.

use std::fmt;

use serde::Serialize;

use crate::chain::{Network, OutPoint, Token, Transaction, TxOut, Txid, rules};
use crate::hash::sha256;
use crate::{Address, Provider, ProviderError, Target};

/// What a transaction pays, and to whom. It displays as a table, for a person to approve.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Statement {
    /// The transaction's id. On a chain without witnesses it changes until all is signed.
    pub txid: Txid,
    /// The fee in satoshis, unless the provider has forgotten a coin that it spends.
    pub fee: Option<u64>,
    /// By how much it changes what the operator's keys own, the fee included.
    pub gain: Option<i64>,
    /// Its virtual bytes, with the signatures that it has.
    pub vsize: usize,
    /// Its outputs, in order.
    pub outputs: Vec<Payout>,
}

/// One output of a [`Statement`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Payout {
    /// The satoshis.
    pub value: u64,
    /// Whose it is.
    pub to: Payee,
    /// Its script as an address, if it is one.
    pub address: Option<String>,
    /// The CashTokens that it carries.
    #[serde(serialize_with = "token_fields", skip_serializing_if = "Option::is_none")]
    pub token: Option<Token>,
    /// The output itself.
    #[serde(skip)]
    pub output: TxOut,
}

/// Whose an output is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Payee {
    /// A contract that takes part.
    Contract,
    /// One of the operator's keys.
    Own,
    /// Nobody's: it holds data, and cannot be spent.
    Data,
    /// Somebody else's.
    Other,
}

/// The outputs that `transaction` spends, or the first that the provider does not know.
pub(super) fn prevouts(
    provider: &dyn Provider,
    transaction: &Transaction,
) -> Result<Result<Vec<TxOut>, OutPoint>, ProviderError> {
    let mut spent = Vec::new();
    for outpoint in transaction.inputs.iter().map(|input| input.outpoint) {
        let found = match provider.transaction(outpoint.txid)? {
            Some(parent) => parent.outputs.into_iter().nth(outpoint.vout as usize),
            None => provider.coin(outpoint)?.map(|coin| coin.output),
        };
        let Some(output) = found else { return Ok(Err(outpoint)) };
        spent.push(output);
    }
    Ok(Ok(spent))
}

/// The amount is a string, since JSON readers round large numbers.
fn token_fields<S: serde::Serializer>(token: &Option<Token>, writer: S) -> Result<S::Ok, S::Error> {
    let fields = token.as_ref().map(|Token { category, amount, nft }| {
        let nft = nft.as_ref().map(|nft| hex::encode(&nft.commitment));
        serde_json::json!({"category": category.to_string(), "amount": amount.to_string(), "nft": nft})
    });
    fields.serialize(writer)
}

impl Payout {
    /// `output`, as somebody else's unless it is data.
    pub fn of(target: Target, network: Network, output: &TxOut) -> Payout {
        let address =
            Address::from_script(&output.script).ok().map(|it| it.written_for(target).on(network));
        let token = output.token().filter(|_| target.spec().tokens.is_ok());
        let address = address.map(|it| if token.is_some() { it.for_tokens() } else { it });
        Payout {
            value: output.value,
            to: if rules::is_unspendable(target, output) { Payee::Data } else { Payee::Other },
            address: address.filter(|it| it.suits(target, network)).map(String::from),
            token,
            output: output.clone(),
        }
    }
}

impl Statement {
    pub(super) fn read(
        provider: &dyn Provider,
        transaction: &Transaction,
        own: &[Vec<u8>],
        contracts: &[Vec<u8>],
    ) -> Result<Statement, ProviderError> {
        let spent = prevouts(provider, transaction)?.ok();
        let chain = (provider.target(), provider.network());
        Ok(Statement::new(chain, transaction, spent.as_deref(), own, contracts))
    }

    pub(super) fn new(
        (target, network): (Target, Network),
        transaction: &Transaction,
        spent: Option<&[TxOut]>,
        own: &[Vec<u8>],
        contracts: &[Vec<u8>],
    ) -> Statement {
        let payout = |output: &TxOut| match Payout::of(target, network, output) {
            payout if contracts.contains(&output.script) => {
                Payout { to: Payee::Contract, ..payout }
            }
            payout if own.contains(&output.script) => Payout { to: Payee::Own, ..payout },
            payout => payout,
        };
        let owned = |outputs: &[TxOut]| {
            rules::total(outputs.iter().filter(|it| own.contains(&it.script))).map(u64::cast_signed)
        };
        Statement {
            txid: transaction.txid(target),
            fee: spent.and_then(|spent| rules::fee(transaction, spent).ok()),
            gain: spent.and_then(|spent| Some(owned(&transaction.outputs)? - owned(spent)?)),
            vsize: transaction.vsize(target),
            outputs: transaction.outputs.iter().map(payout).collect(),
        }
    }
}

impl fmt::Display for Payout {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} sats", self.value)?;
        match &self.token {
            Some(Token { category, amount: 0, .. }) => {
                write!(formatter, " and an NFT of {category}")?
            }
            Some(Token { category, amount, nft: None }) => {
                write!(formatter, " and {amount} tokens of {category}")?
            }
            Some(Token { category, amount, .. }) => {
                write!(formatter, ", an NFT and {amount} tokens of {category}")?
            }
            None => {}
        }
        formatter.write_str(" to ")?;
        match (self.to, &self.address) {
            (Payee::Contract, _) => write!(formatter, "the contract"),
            (Payee::Data, _) => write!(formatter, "nobody, with data"),
            (Payee::Own, Some(address)) => write!(formatter, "{address} (yours)"),
            (_, Some(address)) => write!(formatter, "{address}"),
            (_, None) => {
                write!(
                    formatter,
                    "the script with SHA-256 {}",
                    hex::encode(sha256(&self.output.script))
                )
            }
        }
    }
}

impl fmt::Display for Statement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lines: Vec<String> =
            self.outputs.iter().map(|it| format!("pays      {it}")).collect();
        lines.extend(self.fee.map(|fee| format!("fee       {fee} sats")));
        lines.extend(
            self.gain.filter(|gain| *gain != 0).map(|gain| format!("balance   {gain:+} sats")),
        );
        formatter.write_str(&lines.join("\n"))
    }
}
