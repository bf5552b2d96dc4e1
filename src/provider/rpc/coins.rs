//! The coins of a script, from a node with no wallet.
//!
//! The node scans all of its coins once for each script. After that, new blocks are read here.

use std::collections::BTreeMap;

use bitcoin::BlockHash;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde_json::json;

use super::node::{ChainInfo, Node, Sats};
use crate::chain::{Coin, OutPoint, Transaction, TxOut, Txid};
use crate::provider::ProviderError;
use crate::provider::token_json::{self, TokenJson};

const COINBASE_MATURITY: u32 = 100;
/// Further behind than this, a new scan is quicker than reading the blocks.
const MAX_CATCH_UP: u32 = 200;
const MAX_SCRIPTS: usize = 1000;
const ATTEMPTS: usize = 10;

#[derive(Debug, Default)]
pub(super) struct Coins {
    scripts: FxHashMap<Vec<u8>, Confirmed>,
    mempool: FxHashMap<Txid, Transaction>,
}

/// One script's coins as of one block.
#[derive(Debug)]
struct Confirmed {
    block: BlockHash,
    height: u32,
    /// Each output, with the first height at which it can be spent.
    coins: BTreeMap<OutPoint, (TxOut, u32)>,
}

fn maturity(coinbase: bool, height: u32) -> u32 {
    if coinbase { height.saturating_add(COINBASE_MATURITY) } else { 0 }
}

impl Confirmed {
    /// Bitcoin Cash Node does not say which block it scanned at. That is `tip`, unless the tip has
    /// moved, which the caller checks.
    fn scan(node: &Node, script: &[u8], tip: &ChainInfo) -> Result<Confirmed, ProviderError> {
        #[derive(Deserialize)]
        struct Scan {
            success: bool,
            bestblock: Option<BlockHash>,
            height: Option<u32>,
            unspents: Vec<Found>,
        }
        #[derive(Deserialize)]
        struct Found {
            txid: Txid,
            vout: u32,
            amount: Sats,
            coinbase: Option<bool>,
            height: u32,
            #[serde(default, rename = "tokenData")]
            token: Option<TokenJson>,
        }
        let descriptor: String = format!("raw({})", hex::encode(script));
        let scan: Scan = node.call("scantxoutset", json!(["start", [descriptor]]))?;
        if !scan.success {
            return Err(ProviderError::Reply("scantxoutset: the scan was stopped".to_owned()));
        }
        let mut coins = BTreeMap::new();
        for Found { txid, vout, amount, coinbase, height, token } in scan.unspents {
            let outpoint = OutPoint::new(txid, vout);
            // Nor does it say which coins are a miner's.
            let coinbase = match coinbase {
                None if maturity(true, height) > tip.blocks => {
                    node.confirmed(outpoint)?.is_some_and(|coin| coin.coinbase)
                }
                known => known.unwrap_or(false),
            };
            coins.insert(
                outpoint,
                (token_json::output(amount.0, script, token), maturity(coinbase, height)),
            );
        }
        let block = scan.bestblock.unwrap_or(tip.bestblockhash);
        Ok(Confirmed { block, height: scan.height.unwrap_or(tip.blocks), coins })
    }

    /// Reads the blocks up to `tip`. It gives nothing after a reorganisation or a long absence.
    fn catch_up(
        mut self,
        node: &Node,
        script: &[u8],
        tip: u32,
    ) -> Result<Option<Confirmed>, ProviderError> {
        if !(self.height..=self.height.saturating_add(MAX_CATCH_UP)).contains(&tip) {
            return Ok(None);
        }
        while self.height < tip {
            let hash: BlockHash = node.call("getblockhash", json!([self.height + 1]))?;
            let block: bitcoin::Block = node.block(hash)?;
            if block.header.prev_blockhash != self.block {
                return Ok(None);
            }
            (self.block, self.height) = (hash, self.height + 1);
            for transaction in &block.txdata {
                let mature: u32 = maturity(transaction.is_coinbase(), self.height);
                for (vout, output) in (0..).zip(node.convert(transaction).outputs) {
                    if output.script == script {
                        self.coins.insert(
                            OutPoint::new(transaction.compute_txid(), vout),
                            (output, mature),
                        );
                    }
                }
            }
            // Only now, since Bitcoin Cash sorts a block by id, and not parents first.
            for input in block.txdata.iter().flat_map(|transaction| &transaction.input) {
                self.coins.remove(&input.previous_output);
            }
        }
        Ok(Some(self))
    }
}

impl Coins {
    /// The coins that the next block could spend, unconfirmed ones among them.
    pub(super) fn of(&mut self, node: &Node, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        if self.scripts.len() > MAX_SCRIPTS {
            self.scripts.clear();
        }
        let mut known: Option<Confirmed> = self.scripts.remove(script);
        for _ in 0..ATTEMPTS {
            let tip = node.chain()?;
            let caught_up = known.take().map(|old| old.catch_up(node, script, tip.blocks));
            let current = caught_up.transpose()?.flatten().filter(|c| c.block == tip.bestblockhash);
            let confirmed: Confirmed =
                current.map_or_else(|| Confirmed::scan(node, script, &tip), Ok)?;
            self.refresh_mempool(node)?;
            // Had a block come meanwhile, its transactions would be in neither list.
            if node.chain()?.bestblockhash == confirmed.block {
                let coins: Vec<Coin> = self.join(&confirmed, script);
                self.scripts.insert(script.to_vec(), confirmed);
                return Ok(coins);
            }
            known = Some(confirmed);
        }
        Err(ProviderError::Reply("the node's tip keeps moving; let it finish syncing".to_owned()))
    }

    /// An output of `txid` for each script that was last seen to have one.
    pub(super) fn outputs_of(&self, txid: Txid) -> Vec<OutPoint> {
        let all = OutPoint::new(txid, 0)..=OutPoint::new(txid, u32::MAX);
        let first = |script: &Confirmed| script.coins.range(all.clone()).next().map(|(at, _)| *at);
        self.scripts.values().filter_map(first).collect()
    }

    /// The unconfirmed spender of `outpoint`, on a node that cannot be asked for it.
    pub(super) fn spender(
        &mut self,
        node: &Node,
        outpoint: OutPoint,
    ) -> Result<Option<Txid>, ProviderError> {
        self.refresh_mempool(node)?;
        let spends =
            |transaction: &Transaction| transaction.inputs.iter().any(|at| at.outpoint == outpoint);
        Ok(self.mempool.iter().find(|(_, transaction)| spends(transaction)).map(|(txid, _)| *txid))
    }

    fn refresh_mempool(&mut self, node: &Node) -> Result<(), ProviderError> {
        let txids: FxHashSet<Txid> = node.call("getrawmempool", json!([]))?;
        self.mempool.retain(|txid, _| txids.contains(txid));
        for txid in txids {
            if !self.mempool.contains_key(&txid)
                && let Some((mut transaction, _)) = node.transaction(txid, None)?
            {
                transaction.inputs.iter_mut().for_each(|input| input.witness = Vec::new());
                self.mempool.insert(txid, transaction);
            }
        }
        Ok(())
    }

    fn join(&self, confirmed: &Confirmed, script: &[u8]) -> Vec<Coin> {
        let mature = confirmed
            .coins
            .iter()
            .filter(|(_, (_, from))| from.saturating_sub(1) <= confirmed.height);
        let mut outputs: BTreeMap<OutPoint, &TxOut> =
            mature.map(|(at, (out, _))| (*at, out)).collect();
        for (txid, transaction) in &self.mempool {
            let own = (0..).zip(&transaction.outputs).filter(|(_, out)| out.script == script);
            outputs.extend(own.map(|(vout, output)| (OutPoint::new(*txid, vout), output)));
        }
        for input in self.mempool.values().flat_map(|transaction| &transaction.inputs) {
            outputs.remove(&input.outpoint);
        }
        outputs
            .into_iter()
            .map(|(outpoint, output)| Coin { outpoint, output: output.clone() })
            .collect()
    }
}
