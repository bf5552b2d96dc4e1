//! Finding mined transactions and spenders on a node that indexes neither.

use std::hash::{BuildHasher, Hash, RandomState};

use bitcoin::BlockHash;
use rustc_hash::FxHashMap;
use serde_json::json;

use super::node::{ChainInfo, Header, Node};
use crate::chain::{OutPoint, Transaction, Txid};
use crate::provider::{ProviderError, TxStatus};

/// Searches the last blocks from the tip down, so a branch that has lost is never read.
#[derive(Debug)]
pub(super) struct Search {
    pub(super) depth: u32,
    /// Each block is fetched once, and again only when its summary matches.
    summaries: FxHashMap<BlockHash, Summary>,
    hasher: RandomState,
}

#[derive(Debug)]
struct Summary {
    previous: BlockHash,
    height: u32,
    /// Short hashes of the block's txids and of the outpoints that it spends, sorted.
    marks: Vec<u32>,
}

pub(super) enum Found<T> {
    At(T, u32),
    Nowhere,
    /// Older blocks were left unread, or are pruned.
    OutOfReach,
}

/// How far a transaction has come, and the transaction itself unless its block is pruned.
pub(super) type Located = (TxStatus, Option<Transaction>);

/// The height of the block that made one of these outputs, if no block has spent it.
fn height_by_coin(
    node: &Node,
    outpoints: impl IntoIterator<Item = OutPoint>,
) -> Result<Option<u32>, ProviderError> {
    for outpoint in outpoints {
        if let Some(coin) = node.confirmed(outpoint)? {
            let tip = node.header(coin.bestblock)?.height;
            return Ok(coin.confirmations.checked_sub(1).and_then(|depth| tip.checked_sub(depth)));
        }
    }
    Ok(None)
}

impl Search {
    pub(super) fn new(depth: u32) -> Search {
        Search { depth, summaries: FxHashMap::default(), hasher: RandomState::new() }
    }

    fn mark(&self, key: impl Hash) -> u32 {
        self.hasher.hash_one(key) as u32
    }

    fn summarise(&self, block: &bitcoin::Block, height: u32) -> Summary {
        let mut marks: Vec<u32> = Vec::new();
        for transaction in &block.txdata {
            marks.push(self.mark(transaction.compute_txid()));
            marks.extend(transaction.input.iter().map(|input| self.mark(input.previous_output)));
        }
        marks.sort_unstable();
        Summary { previous: block.header.prev_blockhash, height, marks }
    }

    /// The first answer of `read`, which sees the transactions of each block, newest first, that may
    /// hold one of `marks`.
    fn find<T>(
        &mut self,
        node: &Node,
        marks: &[u32],
        read: impl Fn(&[bitcoin::Transaction]) -> Option<T>,
    ) -> Result<Found<T>, ProviderError> {
        let ChainInfo { blocks: tip, bestblockhash: mut hash, pruneheight, .. } = node.chain()?;
        let floor: u32 = tip.saturating_sub(self.depth).max(pruneheight.saturating_sub(1));
        self.summaries.retain(|_, summary| summary.height > floor);
        for height in (floor + 1..=tip).rev() {
            let mut block: Option<bitcoin::Block> = None;
            if !self.summaries.contains_key(&hash) {
                let summary: Summary = self.summarise(block.insert(node.block(hash)?), height);
                self.summaries.insert(hash, summary);
            }
            let summary: &Summary = &self.summaries[&hash];
            if marks.iter().any(|mark| summary.marks.binary_search(mark).is_ok()) {
                let block: bitcoin::Block = block.map_or_else(|| node.block(hash), Ok)?;
                if let Some(answer) = read(&block.txdata) {
                    return Ok(Found::At(answer, height));
                }
            }
            hash = summary.previous;
        }
        Ok(if floor == 0 { Found::Nowhere } else { Found::OutOfReach })
    }

    /// A transaction of the mempool or of the best chain. `known` are outputs of it that may be unspent.
    pub(super) fn transaction(
        &mut self,
        node: &Node,
        txid: Txid,
        known: Vec<OutPoint>,
    ) -> Result<Located, ProviderError> {
        /// A covenant and its change are among the first outputs.
        const FIRST_OUTPUTS: u32 = 4;
        /// The mempool can be asked about many in one request.
        const SPENT_OUTPUTS: u32 = 1_000;
        match node.transaction(txid, None)? {
            Some((transaction, None)) => return Ok((TxStatus::Unconfirmed, Some(transaction))),
            Some((transaction, Some(block))) => {
                if let Header { height, confirmations: 1.. } = node.header(block)? {
                    return Ok((TxStatus::Confirmed { height }, Some(transaction)));
                }
            }
            None => {}
        }
        // An output that no block has spent gives away its block, however old that is.
        let outputs = |count| (0..count).map(move |vout| OutPoint::new(txid, vout));
        let mut height = height_by_coin(node, known.into_iter().chain(outputs(FIRST_OUTPUTS)))?;
        // Bitcoin Cash Node has already looked at every unspent output.
        if height.is_none() && !node.is_cash() {
            let spent = node.spending(outputs(SPENT_OUTPUTS))?;
            height = height_by_coin(node, spent.into_iter().map(|(outpoint, _)| outpoint))?;
        }
        if let Some(height) = height {
            let found =
                node.transaction(txid, Some(node.call("getblockhash", json!([height]))?))?;
            if found.is_some() || height < node.chain()?.pruneheight {
                return Ok((
                    TxStatus::Confirmed { height },
                    found.map(|(transaction, _)| transaction),
                ));
            }
        }
        let read = |block: &[bitcoin::Transaction]| {
            block.iter().find(|tx| tx.compute_txid() == txid).map(|tx| node.convert(tx))
        };
        Ok(match self.find(node, &[self.mark(txid)], read)? {
            Found::At(transaction, height) => (TxStatus::Confirmed { height }, Some(transaction)),
            Found::Nowhere | Found::OutOfReach => (TxStatus::Unknown, None),
        })
    }

    /// The mined spender of `outpoint`. The search ends at the transaction that made it.
    pub(super) fn spender(
        &mut self,
        node: &Node,
        outpoint: OutPoint,
    ) -> Result<Found<Option<Txid>>, ProviderError> {
        // Bitcoin Cash sorts a block by id, so a spender may come before its parent.
        self.find(node, &[self.mark(outpoint), self.mark(outpoint.txid)], |block| {
            let spends = |tx: &&bitcoin::Transaction| {
                tx.input.iter().any(|at| at.previous_output == outpoint)
            };
            let spender = block.iter().find(spends).map(bitcoin::Transaction::compute_txid);
            (spender.is_some() || block.iter().any(|tx| tx.compute_txid() == outpoint.txid))
                .then_some(spender)
        })
    }
}
