//! JSON-RPC calls to a node, and the forms of their answers.

use std::collections::BTreeSet;

use bitcoin::{Amount, BlockHash, Denomination};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::Target;
use crate::chain::{OutPoint, Transaction, TxOut, Txid, wire};
use crate::provider::remote::{self, Client, Failure, Reply, excerpt};
use crate::provider::token_json::{self, TokenJson};
use crate::provider::{MempoolEntry, ProviderError};

/// The node's code for a transaction or block that it does not have.
const NOT_FOUND: i64 = -5;
const MISCELLANEOUS: i64 = -1;
const INVALID_PARAMETER: i64 = -8;
const NOT_CONNECTED: i64 = -9;
const WARMING_UP: i64 = -28;

#[derive(Debug)]
pub(super) struct Node {
    pub(super) client: Client,
    pub(super) target: Target,
}

/// An error in the node's own words.
#[derive(Deserialize)]
pub(super) struct Complaint {
    pub(super) code: i64,
    pub(super) message: String,
}

impl Complaint {
    /// Whether the node is starting, stopping, or running its one scan for another client.
    fn will_pass(&self) -> bool {
        match self.code {
            WARMING_UP => true,
            NOT_CONNECTED => self.message.starts_with("Shutting down"),
            INVALID_PARAMETER => self.message.starts_with("Scan already in progress"),
            _ => false,
        }
    }

    fn is_pruned(&self) -> bool {
        self.code == MISCELLANEOUS && self.message.starts_with("Block not available")
    }

    pub(super) fn into_error(self, method: &str) -> ProviderError {
        ProviderError::Reply(format!("{method}: {} (code {})", excerpt(&self.message), self.code))
    }
}

/// An amount that is written in coins, read from its digits and never through a float.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Sats(pub(super) u64);

impl<'de> Deserialize<'de> for Sats {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Sats, D::Error> {
        let digits: Box<RawValue> = Deserialize::deserialize(source)?;
        let amount = Amount::from_str_in(digits.get(), Denomination::Bitcoin);
        amount.map(|amount| Sats(amount.to_sat())).map_err(D::Error::custom)
    }
}

#[derive(Deserialize)]
pub(super) struct ChainInfo {
    pub(super) chain: String,
    pub(super) blocks: u32,
    pub(super) mediantime: u32,
    pub(super) bestblockhash: BlockHash,
    /// The lowest block that a pruned node still has.
    #[serde(default)]
    pub(super) pruneheight: u32,
}

#[derive(Deserialize)]
pub(super) struct Unspent {
    pub(super) bestblock: BlockHash,
    pub(super) confirmations: u32,
    value: Sats,
    #[serde(rename = "scriptPubKey")]
    script: Script,
    #[serde(default, rename = "tokenData")]
    token: Option<TokenJson>,
    #[serde(default)]
    pub(super) coinbase: bool,
}

#[derive(Deserialize)]
struct Script {
    #[serde(with = "hex")]
    hex: Vec<u8>,
}

impl Unspent {
    pub(super) fn into_output(self) -> TxOut {
        token_json::output(self.value.0, &self.script.hex, self.token)
    }
}

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) height: u32,
    /// Negative on a branch that has lost.
    pub(super) confirmations: i64,
}

impl Node {
    /// Connects, and learns from the node's name which chain it serves.
    pub(super) fn connect(client: Client) -> Result<(Node, ChainInfo), ProviderError> {
        let mut node = Node { client, target: Target::Tapscript };
        let chain = node.chain()?;
        let call = json!({"jsonrpc": "2.0", "id": 0, "method": "getnetworkinfo", "params": []});
        let is_cash =
            node.client.request("", Some(("application/json", &call.to_string())), |reply| {
                let answer: Value = serde_json::from_str(&reply.body).unwrap_or_default();
                Ok(answer["result"]["subversion"]
                    .as_str()
                    .is_some_and(|name| name.starts_with("/Bitcoin Cash Node")))
            });
        match is_cash {
            Ok(true) => node.target = Target::BitcoinCash,
            // A login may be allowed only some of the calls.
            Ok(false) | Err(ProviderError::Unauthorized) => {}
            Err(other) => return Err(other),
        }
        Ok((node, chain))
    }

    /// Whether it is Bitcoin Cash Node, whose calls are those of an older Bitcoin Core.
    pub(super) fn is_cash(&self) -> bool {
        match self.target {
            Target::BitcoinCash => true,
            Target::Tapscript | Target::OpCatLayer => false,
        }
    }

    /// A transaction of a block. Bitcoin's reader leaves token prefixes in the scripts.
    pub(super) fn convert(&self, transaction: &bitcoin::Transaction) -> Transaction {
        let mut transaction = Transaction::from(transaction);
        if self.is_cash() {
            for output in &mut transaction.outputs {
                *output = wire::cash_output(output.value, &output.script);
            }
        }
        transaction
    }

    /// The result, or the node's complaint.
    pub(super) fn ask<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Result<T, Complaint>, ProviderError> {
        #[derive(Deserialize)]
        struct Answer<'a> {
            #[serde(borrow)]
            result: Option<&'a RawValue>,
            error: Option<Complaint>,
        }
        let call: Value = json!({"jsonrpc": "2.0", "id": 0, "method": method, "params": params});
        self.client.request("", Some(("application/json", &call.to_string())), |reply: Reply| {
            let unusable = |error: serde_json::Error| reply.unusable(method, error);
            match serde_json::from_str(&reply.body) {
                Ok(Answer { error: Some(complaint), .. }) if complaint.will_pass() => {
                    let why = format!(
                        "{method}: {} (code {})",
                        excerpt(&complaint.message),
                        complaint.code
                    );
                    Err(Failure::NotReady(ProviderError::Connection(why)))
                }
                Ok(Answer { error: Some(complaint), .. }) => Ok(Err(complaint)),
                _ if reply.status >= 500 => Err(reply.server_fault()),
                Err(error) => Err(unusable(error).into()),
                _ if reply.status != 200 => {
                    Err(reply.unusable(method, "the request failed").into())
                }
                Ok(Answer { result, .. }) => {
                    Ok(Ok(serde_json::from_str(result.map_or("null", RawValue::get))
                        .map_err(unusable)?))
                }
            }
        })
    }

    pub(super) fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, ProviderError> {
        self.ask(method, params)?.map_err(|complaint| complaint.into_error(method))
    }

    pub(super) fn chain(&self) -> Result<ChainInfo, ProviderError> {
        self.call("getblockchaininfo", json!([]))
    }

    pub(super) fn header(&self, hash: BlockHash) -> Result<Header, ProviderError> {
        self.call("getblockheader", json!([hash]))
    }

    pub(super) fn block(&self, hash: BlockHash) -> Result<bitcoin::Block, ProviderError> {
        let text: String = self.call("getblock", json!([hash, 0]))?;
        hex::decode(text)
            .ok()
            .and_then(|bytes| bitcoin::consensus::deserialize(&bytes).ok())
            .filter(|block: &bitcoin::Block| block.block_hash() == hash)
            .ok_or_else(|| ProviderError::Reply(format!("getblock: the answer is not {hash}")))
    }

    /// The output, unless a block or the mempool spends it.
    pub(super) fn unspent(&self, outpoint: OutPoint) -> Result<Option<Unspent>, ProviderError> {
        self.output(outpoint, true)
    }

    /// The output as the last block has it, whatever the mempool does.
    pub(super) fn confirmed(&self, outpoint: OutPoint) -> Result<Option<Unspent>, ProviderError> {
        self.output(outpoint, false)
    }

    /// Each of `outpoints` that the mempool spends, with its spender.
    pub(super) fn spending(
        &self,
        outpoints: impl Iterator<Item = OutPoint>,
    ) -> Result<Vec<(OutPoint, Txid)>, ProviderError> {
        #[derive(Deserialize)]
        struct Spending {
            txid: Txid,
            vout: u32,
            spendingtxid: Option<Txid>,
        }
        let asked: Value = outpoints.map(|at| json!({"txid": at.txid, "vout": at.vout})).collect();
        let answers: Vec<Spending> = self.call("gettxspendingprevout", json!([asked]))?;
        let spent = |one: Spending| Some((OutPoint::new(one.txid, one.vout), one.spendingtxid?));
        Ok(answers.into_iter().filter_map(spent).collect())
    }

    pub(super) fn mempool_entry(&self, txid: Txid) -> Result<Option<MempoolEntry>, ProviderError> {
        #[derive(Deserialize)]
        struct Entry {
            #[serde(alias = "size")]
            vsize: usize,
            fees: Fees,
            depends: BTreeSet<Txid>,
            spentby: BTreeSet<Txid>,
        }
        #[derive(Deserialize)]
        struct Fees {
            base: Sats,
        }
        match self.ask("getmempoolentry", json!([txid]))? {
            Ok(Entry { vsize, fees, depends, spentby }) => Ok(Some(MempoolEntry {
                fee: fees.base.0,
                vsize,
                parents: depends,
                children: spentby,
            })),
            Err(Complaint { code: NOT_FOUND, .. }) => Ok(None),
            Err(other) => Err(other.into_error("getmempoolentry")),
        }
    }

    fn output(
        &self,
        outpoint: OutPoint,
        with_mempool: bool,
    ) -> Result<Option<Unspent>, ProviderError> {
        // The node reads an index as a signed number.
        if i32::try_from(outpoint.vout).is_err() {
            return Ok(None);
        }
        self.call("gettxout", json!([outpoint.txid, outpoint.vout, with_mempool]))
    }

    /// A transaction from `block`; or from the mempool, and the node's index if it keeps one. It
    /// comes with its block.
    pub(super) fn transaction(
        &self,
        txid: Txid,
        block: Option<BlockHash>,
    ) -> Result<Option<(Transaction, Option<BlockHash>)>, ProviderError> {
        #[derive(Deserialize)]
        struct Found {
            hex: String,
            blockhash: Option<BlockHash>,
        }
        match self.ask("getrawtransaction", json!([txid, 1, block]))? {
            Ok(Found { hex, blockhash }) => {
                Ok(Some((remote::decode(self.target, &hex, txid)?, blockhash)))
            }
            Err(Complaint { code: NOT_FOUND, .. }) => Ok(None),
            Err(other) if other.is_pruned() => Ok(None),
            Err(other) => Err(other.into_error("getrawtransaction")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_read_exactly() {
        let read = |text| serde_json::from_str::<Sats>(text).ok();
        assert_eq!(read("20999999.99999999"), Some(Sats(2_099_999_999_999_999)));
        assert_eq!(read("0.00000001"), Some(Sats(1)));
        assert_eq!((read("0.000000001"), read("-1")), (None, None));
    }
}
