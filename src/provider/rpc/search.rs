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
    /// Older blocks were left unread.
    OutOfReach,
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

    /// The first answer of `read`, which sees the transactions, newest first, of each block that
    /// may hold one of `marks`.
    fn find<T>(
        &mut self,
        node: &Node,
        marks: &[u32],
        read: impl Fn(&bitcoin::Transaction) -> Option<T>,
    ) -> Result<Found<T>, ProviderError> {
        let ChainInfo { blocks: tip, bestblockhash: mut hash, .. } = node.chain()?;
        let floor: u32 = tip.saturating_sub(self.depth);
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
                if let Some(answer) = block.txdata.iter().rev().find_map(&read) {
                    return Ok(Found::At(answer, height));
                }
            }
            hash = summary.previous;
        }
        Ok(if floor == 0 { Found::Nowhere } else { Found::OutOfReach })
    }

    /// A transaction of the mempool or of the best chain.
    pub(super) fn transaction(
        &mut self,
        node: &Node,
        txid: Txid,
    ) -> Result<Option<(Transaction, TxStatus)>, ProviderError> {
        /// A covenant and its change are among the first outputs.
        const OUTPUTS_TRIED: u32 = 4;
        let fetch = |block: Option<BlockHash>| match node.transaction(txid, block)? {
            Some((transaction, Some(block))) => {
                let Header { height, confirmations } = node.header(block)?;
                Ok((confirmations > 0).then_some((transaction, TxStatus::Confirmed { height })))
            }
            found => Ok::<_, ProviderError>(found.map(|(tx, _)| (tx, TxStatus::Unconfirmed))),
        };
        if let Some(found) = fetch(None)? {
            return Ok(Some(found));
        }
        // An unspent output gives away its block, however old that is.
        for vout in 0..OUTPUTS_TRIED {
            if let Some(coin) = node.unspent(OutPoint::new(txid, vout))?
                && let Some(depth) = coin.confirmations.checked_sub(1)
                && let Some(height) = node.header(coin.bestblock)?.height.checked_sub(depth)
                && let Some(found) = fetch(Some(node.call("getblockhash", json!([height]))?))?
            {
                return Ok(Some(found));
            }
        }
        let read = |tx: &bitcoin::Transaction| (tx.compute_txid() == txid).then(|| tx.into());
        Ok(match self.find(node, &[self.mark(txid)], read)? {
            Found::At(transaction, height) => Some((transaction, TxStatus::Confirmed { height })),
            Found::Nowhere | Found::OutOfReach => None,
        })
    }

    /// The mined spender of `outpoint`. The search ends at the transaction that made it.
    pub(super) fn spender(
        &mut self,
        node: &Node,
        outpoint: OutPoint,
    ) -> Result<Found<Option<Txid>>, ProviderError> {
        self.find(node, &[self.mark(outpoint), self.mark(outpoint.txid)], |transaction| {
            let txid: Txid = transaction.compute_txid();
            let spends: bool = transaction.input.iter().any(|at| at.previous_output == outpoint);
            (spends || txid == outpoint.txid).then_some(spends.then_some(txid))
        })
    }
}
