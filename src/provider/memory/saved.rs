//! A simulated chain as one file.

use std::io;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::admit::Candidate;
use super::control::faucet_input;
use super::ledger::{Entry, Ledger, MAX_HEIGHT};
use super::{MemoryProvider, Settings, Snapshot};
use crate::Target;
use crate::chain::{CashRules, Features, OutPoint, Transaction, TxOut, Txid, rules};
use crate::hash::sha256;
use crate::input::{self, InputError};
use crate::replace::replace_file;

const FORMAT: &str = "covenantry-ledger";
const VERSION: u64 = 1;
const MAX_SIZE: u64 = 1 << 30;

/// A ledger that could not be saved or loaded. The file is as it was.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LedgerError {
    /// The file cannot be read, is cut short, or lacks a field.
    #[error("cannot read the ledger: {0}")]
    Read(#[from] InputError),
    /// The file cannot be written.
    #[error("cannot save the ledger: {0}")]
    Write(#[from] io::Error),
    /// The file is JSON of another kind.
    #[error("this is not a saved ledger: its `format` is not \"{FORMAT}\"")]
    NotALedger,
    /// The file has a version that this release does not know.
    #[error("the ledger has version {0}, and the newest that this release reads is {VERSION}")]
    Version(u64),
    /// The content has changed since it was saved.
    #[error("the ledger has been altered: its content does not match its checksum")]
    Altered,
    /// The content is no valid chain; the text says where and why.
    #[error("the ledger does not verify: {0}")]
    Invalid(String),
}

/// Read first, since a newer file may differ in everything else.
#[derive(Deserialize)]
#[serde(expecting = "a saved ledger")]
struct Header {
    format: Option<String>,
    version: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Document {
    format: String,
    version: u64,
    /// Of `chain` as this release writes it, so that layout and the order of keys do not matter.
    #[serde(with = "hex")]
    checksum: [u8; 32],
    chain: Chain,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Chain {
    target: Target,
    /// Absent on the chains that have no such choice.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cash_rules: Option<CashRules>,
    settings: Settings,
    height: u32,
    /// Heights, each with its median time.
    time_jumps: Vec<(u32, u32)>,
    horizon: Option<u32>,
    mints: u64,
    transactions: Vec<Record>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record {
    /// None in the mempool.
    height: Option<u32>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    minted: bool,
    #[serde(with = "hex")]
    tx: Vec<u8>,
    /// At or below the horizon, where parents and spenders may be forgotten.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    settled: Option<Settled>,
}

#[derive(Serialize, Deserialize)]
struct Settled {
    fee: u64,
    /// The outputs that were spent at or below the horizon, each with its spender.
    spent: Vec<(u32, Txid)>,
}

impl Chain {
    fn new(Snapshot { ledger, settings }: Snapshot) -> Chain {
        let settled_spend = |(outpoint, _): (OutPoint, &TxOut)| {
            Some((outpoint.vout, ledger.spender(outpoint).filter(|by| ledger.is_settled(*by))?))
        };
        let record = |(height, entry): (Option<u32>, &Arc<Entry>)| Record {
            height,
            minted: entry.minted,
            tx: entry.transaction.to_bytes(ledger.target),
            settled: ledger.is_settled(entry.txid).then(|| Settled {
                fee: entry.fee,
                spent: entry.created().filter_map(settled_spend).collect(),
            }),
        };
        Chain {
            target: ledger.target,
            cash_rules: Features::of(ledger.target).has_tokens.then_some(ledger.cash_rules),
            settings,
            height: ledger.height,
            time_jumps: ledger.jumps.iter().map(|(height, time)| (*height, *time)).collect(),
            horizon: ledger.horizon,
            mints: ledger.mints,
            transactions: ledger.since(0).map(record).collect(),
        }
    }

    fn checksum(&self) -> [u8; 32] {
        sha256(&serde_json::to_vec(self).expect("a chain has only plain fields"))
    }

    /// Builds the ledger again, judging each transaction by consensus at its own height.
    fn replay(self) -> Result<Ledger, String> {
        if !(1..=MAX_HEIGHT).contains(&self.height) || self.horizon >= Some(self.height) {
            return Err(format!("the height {} is out of range", self.height));
        } else if self.mints > u64::MAX / 2 {
            return Err("the faucet's count is out of range".to_owned());
        }
        let mut ledger: Ledger = Ledger::new(self.target);
        ledger.cash_rules = self.cash_rules.unwrap_or_default();
        (ledger.horizon, ledger.mints) = (self.horizon, self.mints);
        let mut last: u32 = 0;
        for (height, time) in self.time_jumps {
            if height <= last || height > self.height || time < ledger.median_time(height) {
                return Err(format!("the median time of block {height} is out of order"));
            }
            ledger.jumps.insert_mut(height, time);
            last = height;
        }
        let mut last: Option<u32> = Some(1);
        for (index, record) in self.transactions.into_iter().enumerate() {
            let in_order =
                |height: u32| last.is_some_and(|at| (at..=self.height).contains(&height));
            if !record.height.is_none_or(in_order) {
                return Err(format!("transaction {index}: its height is out of order"));
            }
            last = record.height;
            // At the greatest height, further blocks share one number.
            ledger.height = last.filter(|at| *at < MAX_HEIGHT).map_or(self.height, |at| at - 1);
            record.replay(&mut ledger).map_err(|why| format!("transaction {index}: {why}"))?;
        }
        ledger.height = self.height;
        Ok(ledger)
    }
}

impl Record {
    fn replay(self, ledger: &mut Ledger) -> Result<(), Box<dyn std::error::Error>> {
        let transaction: Transaction = Transaction::from_bytes(ledger.target, &self.tx)?;
        rules::check_form(ledger.target, &transaction)?;
        let txid: Txid = transaction.txid(ledger.target);
        if ledger.entry(txid).is_some() {
            return Err("it appears twice".into());
        } else if self.settled.is_some() != (self.height.is_some() && self.height <= ledger.horizon)
        {
            return Err("it is on the wrong side of the horizon".into());
        } else if self.minted && !(self.height.is_some() && is_minted(&transaction, ledger.mints)) {
            return Err("the faucet did not make it".into());
        }
        if self.minted || self.settled.is_some() {
            let Settled { fee, spent } = self.settled.unwrap_or(Settled { fee: 0, spent: vec![] });
            let entry: Entry = Entry { txid, transaction, minted: self.minted, fee, vsize: 0 };
            ledger.insert_outputs(Arc::new(entry), self.height);
            spent.into_iter().for_each(|(vout, by)| ledger.spend(OutPoint::new(txid, vout), by));
            return Ok(());
        }
        let prevouts: Vec<TxOut> = ledger.prevouts(&transaction)?;
        let candidate: Candidate =
            Candidate::new(ledger.target, ledger.cash_rules, transaction, &prevouts, None)?;
        if let Some(other) = ledger.admit(&candidate, false)?.first() {
            return Err(format!("it conflicts with {}", other.txid).into());
        }
        ledger.insert(candidate.entry, self.height);
        Ok(())
    }
}

fn is_minted(transaction: &Transaction, mints: u64) -> bool {
    let [input] = transaction.inputs.as_slice() else { return false };
    let txid: &[u8; 32] = input.outpoint.txid.as_ref();
    let count: u64 = u64::from_le_bytes(std::array::from_fn(|at| txid[at]));
    count < mints && *input == faucet_input(count)
}

impl MemoryProvider {
    /// The chain and its settings as a versioned JSON document.
    pub fn to_json(&self) -> String {
        let chain: Chain = Chain::new(self.snapshot());
        let (format, checksum): (String, [u8; 32]) = (FORMAT.to_owned(), chain.checksum());
        let document: Document = Document { format, version: VERSION, checksum, chain };
        serde_json::to_string_pretty(&document).expect("a chain has only plain fields") + "\n"
    }

    /// Reads what [`to_json`](MemoryProvider::to_json) wrote, and judges every transaction again
    /// by consensus. Only those older than a [history limit](MemoryProvider::set_history_limit)
    /// rest on the checksum alone.
    ///
    /// # Errors
    /// If the text is cut short, altered, of a newer version, over 1 GiB, or no valid chain.
    pub fn from_json(text: &str) -> Result<MemoryProvider, LedgerError> {
        let header: Header = input::json(text, MAX_SIZE)?;
        if header.format.as_deref() != Some(FORMAT) {
            return Err(LedgerError::NotALedger);
        } else if let Some(version) = header.version.filter(|version| *version != VERSION) {
            return Err(LedgerError::Version(version));
        }
        let Document { checksum, chain, .. } = input::json(text, MAX_SIZE)?;
        if checksum != chain.checksum() {
            return Err(LedgerError::Altered);
        }
        let settings: Settings = chain.settings;
        Ok(MemoryProvider::from_parts(chain.replay().map_err(LedgerError::Invalid)?, settings))
    }

    /// Saves to a file. A reader, or a crash, finds the old content or the new, never a mix.
    ///
    /// # Errors
    /// If the file cannot be written, or would be too large to load.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<(), LedgerError> {
        Ok(replace_file(path.as_ref(), self.to_json().as_bytes(), MAX_SIZE)?)
    }

    /// Loads a file that [`save`](MemoryProvider::save) wrote.
    ///
    /// # Errors
    /// If it cannot be read, or as [`from_json`](MemoryProvider::from_json).
    pub fn load(path: impl AsRef<Path>) -> Result<MemoryProvider, LedgerError> {
        MemoryProvider::from_json(&input::read_file(path.as_ref(), MAX_SIZE)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Address, Key, Wallet};

    /// Whoever edits a file can also write its checksum, so the replay must stand alone.
    #[test]
    fn a_forged_chain_with_a_right_checksum_does_not_verify() {
        type Forgery = fn(&mut Chain);
        let forgeries: [(Forgery, &str); 8] = [
            (|chain| chain.transactions[1].tx[100] ^= 1, "transaction 1: refused by consensus"),
            (|chain| drop(chain.transactions.remove(0)), "there is no coin"),
            (|chain| chain.transactions[1].minted = true, "the faucet did not make it"),
            (|chain| chain.transactions[1].height = Some(5), "out of order"),
            (|chain| chain.transactions[1].height = Some(u32::MAX), "out of order"),
            (|chain| chain.horizon = Some(1000), "horizon"),
            (|chain| chain.height = 0, "out of range"),
            (|chain| chain.time_jumps.push((1001, 0)), "median time"),
        ];
        for &target in Target::all() {
            let (provider, key) = (MemoryProvider::new(target), Key::from_seed("alice"));
            provider.fund(key.public(), 10_000).unwrap();
            Wallet::new(&provider, &key).pay(&Address::p2pkh(key.public()), 1000).unwrap();
            for (forge, cause) in forgeries {
                let mut document: Document = serde_json::from_str(&provider.to_json()).unwrap();
                forge(&mut document.chain);
                document.checksum = document.chain.checksum();
                let text = serde_json::to_string(&document).unwrap();
                let error = MemoryProvider::from_json(&text).unwrap_err().to_string();
                assert!(error.contains(cause), "{error}");
            }
        }
    }
}
