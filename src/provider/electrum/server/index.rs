//! A simulated chain as Electrum's protocol sees it: by the hashes of scripts, and with headers.

use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use crate::chain::{OutPoint, Txid};
use crate::hash::sha256;
use crate::provider::electrum::protocol::{
    Entry, HEADER_SIZE, TIME_IN_HEADER, TIME_SPAN, Unspent, script_hash,
};
use crate::provider::remote::lock;
use crate::provider::token_json::TokenJson;
use crate::provider::{LedgerFile, MemoryProvider, Provider, ProviderError, TxStatus};

pub(super) struct Indexer {
    pub(super) ledger: Arc<LedgerFile>,
    index: Mutex<Arc<Index>>,
}

#[derive(Clone, Default)]
struct Index {
    /// The transactions that have been read, in the chain's order.
    history: Vec<Txid>,
    /// By its hash, each script with the transactions that pay it or spend from it.
    scripts: FxHashMap<String, (Vec<u8>, Vec<Txid>)>,
    /// The hash of each output's script.
    outputs: FxHashMap<OutPoint, String>,
}

/// The chain at one moment.
pub(super) struct View {
    pub(super) chain: MemoryProvider,
    index: Arc<Index>,
}

impl Index {
    fn add(&mut self, chain: &MemoryProvider, txid: Txid) -> Result<(), ProviderError> {
        self.history.push(txid);
        let Some(transaction) = chain.transaction(txid)? else { return Ok(()) };
        let spent = transaction.inputs.iter().filter_map(|input| self.outputs.get(&input.outpoint));
        let mut touched: Vec<String> = spent.cloned().collect();
        for (vout, output) in (0..).zip(transaction.outputs) {
            let hash = script_hash(&output.script);
            self.outputs.insert(OutPoint::new(txid, vout), hash.clone());
            self.scripts.entry(hash.clone()).or_insert((output.script, Vec::new()));
            touched.push(hash);
        }
        for hash in touched {
            let (_, txids) = self.scripts.entry(hash).or_default();
            if txids.last() != Some(&txid) {
                txids.push(txid);
            }
        }
        Ok(())
    }
}

impl Indexer {
    pub(super) fn new(ledger: Arc<LedgerFile>) -> Indexer {
        Indexer { ledger, index: Mutex::default() }
    }

    pub(super) fn view(&self) -> Result<View, ProviderError> {
        let mut index = lock(&self.index);
        let chain =
            self.ledger.view().map_err(|error| ProviderError::Connection(error.to_string()))?;
        let history = chain.history();
        if !history.starts_with(&index.history) {
            *index = Arc::default();
        }
        for txid in &history[index.history.len()..] {
            Arc::make_mut(&mut index).add(&chain, *txid)?;
        }
        Ok(View { chain, index: index.clone() })
    }
}

impl View {
    /// The height of the block that holds `txid`, or 0 in the mempool.
    pub(super) fn height_of(&self, txid: Txid) -> Option<i64> {
        match self.chain.status(txid).ok()? {
            TxStatus::Confirmed { height } => Some(height.into()),
            TxStatus::Unconfirmed => Some(0),
            TxStatus::Unknown => None,
        }
    }

    pub(super) fn history(&self, hash: &str) -> Vec<Entry> {
        let entry = |&tx_hash: &Txid| match self.chain.mempool_entry(tx_hash).ok().flatten() {
            Some(waiting) => {
                let height = if waiting.parents.is_empty() { 0 } else { -1 };
                Entry { tx_hash, height, fee: Some(waiting.fee) }
            }
            None => Entry { tx_hash, height: self.height_of(tx_hash).unwrap_or(0), fee: None },
        };
        self.index.scripts.get(hash).into_iter().flat_map(|(_, txids)| txids).map(entry).collect()
    }

    /// The digest of a script's history that subscribers are sent, if it has any.
    pub(super) fn status(&self, hash: &str) -> Option<String> {
        let entries = self.history(hash).into_iter();
        let text: String =
            entries.map(|entry| format!("{}:{}:", entry.tx_hash, entry.height)).collect();
        (!text.is_empty()).then(|| hex::encode(sha256(text.as_bytes())))
    }

    pub(super) fn unspent(&self, hash: &str) -> Result<Vec<Unspent>, ProviderError> {
        let Some((script, _)) = self.index.scripts.get(hash) else { return Ok(Vec::new()) };
        let listed = self.chain.coins(script)?.into_iter().map(|coin| Unspent {
            tx_hash: coin.outpoint.txid,
            tx_pos: coin.outpoint.vout,
            height: self.height_of(coin.outpoint.txid).unwrap_or(0),
            value: coin.output.value,
            token_data: coin.output.token().map(TokenJson),
        });
        Ok(listed.collect())
    }

    /// A header in hex with nothing but a time. The times rise by one second, so that the middle
    /// one of the last eleven is the chain's median time.
    pub(super) fn header(&self, height: u32) -> String {
        let last = self.chain.median_time().saturating_add(TIME_SPAN / 2);
        let time = last.saturating_sub(self.chain.height().saturating_sub(height));
        let mut header = [0; HEADER_SIZE];
        header[TIME_IN_HEADER].copy_from_slice(&time.to_le_bytes());
        hex::encode(header)
    }
}
