//! What each route answers.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};

use axum::http::{Method, StatusCode, Uri};
use rustc_hash::{FxHashMap, FxHashSet};
use serde_json::{Value, json};

use crate::chain::{Authority, Coin, OutPoint, Transaction, Txid};
use crate::hash::sha256;
use crate::provider::{LedgerFile, TxStatus};
use crate::{Address, MemoryProvider, Provider, ProviderError};

const MAX_PAGE: usize = 500;

type Complaint = (StatusCode, String);
type Answer<T = Value> = Result<T, Complaint>;

pub(super) struct Routes {
    ledger: Arc<LedgerFile>,
    scripts: Mutex<Scripts>,
}

/// Each script that the ledger has paid, by its hash.
#[derive(Default)]
struct Scripts {
    read: FxHashSet<Txid>,
    by_hash: FxHashMap<[u8; 32], Vec<u8>>,
}

fn fault(error: impl Display) -> Complaint {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

fn bad(why: impl Display) -> Complaint {
    (StatusCode::BAD_REQUEST, why.to_string())
}

fn parsed<T: FromStr>(text: &str, kind: &str) -> Answer<T> {
    text.parse().map_err(|_| bad(format!("`{text:.100}` is not {kind}")))
}

fn transaction(chain: &MemoryProvider, txid: Txid) -> Answer<Transaction> {
    let unknown = || (StatusCode::NOT_FOUND, "Transaction not found".to_owned());
    chain.transaction(txid).map_err(fault)?.ok_or_else(unknown)
}

fn status(chain: &MemoryProvider, txid: Txid) -> Value {
    match chain.status(txid) {
        Ok(TxStatus::Confirmed { height }) => json!({"confirmed": true, "blockHeight": height}),
        _ => json!({"confirmed": false, "blockHeight": -1}),
    }
}

fn outspend(chain: &MemoryProvider, outpoint: OutPoint) -> Value {
    match chain.spender(outpoint) {
        Ok(Some(txid)) => json!({"spent": true, "txid": txid}),
        _ => json!({"spent": false}),
    }
}

impl Routes {
    pub(super) fn new(ledger: Arc<LedgerFile>) -> Routes {
        Routes { ledger, scripts: Mutex::default() }
    }

    pub(super) fn answer(&self, method: &Method, uri: &Uri, body: &str) -> Answer {
        let route: Vec<&str> =
            uri.path().strip_prefix("/api/v1/").unwrap_or("").split('/').collect();
        let chain = &self.ledger.view().map_err(fault)?;
        let query = uri.query().unwrap_or_default();
        let txid = |text| parsed::<Txid>(text, "a transaction's id");
        Ok(match (method.as_str(), &route[..]) {
            ("POST", ["tx"]) => json!(self.broadcast(body)?),
            ("GET", ["simulated"]) => json!({"target": chain.target()}),
            ("GET", ["fee-estimates"]) => {
                let rate = chain.fee_rate().map_err(fault)?.sats_per_kvb().max(1);
                json!({"feerate": rate as f64 / 1000.0})
            }
            ("GET", ["block", "tip", "height"]) => json!(chain.height()),
            // A simulated block has no header, so its height stands for its hash.
            ("GET", ["block", "tip", "hash"]) => json!(format!("{:064x}", chain.height())),
            ("GET", ["block", _]) => {
                json!({"height": chain.height(), "mediantime": chain.median_time()})
            }
            ("GET", ["address", address, "utxos" | "utxo"]) => {
                page(chain, parsed::<Address>(address, "an address")?.script(), query)?
            }
            ("GET", ["scripthash", hash, "utxos" | "utxo"]) => match self.script(chain, hash)? {
                Some(script) => page(chain, &script, query)?,
                None => json!([]),
            },
            ("GET", ["tx", id, "raw"]) => {
                json!(hex::encode(transaction(chain, txid(id)?)?.to_bytes(chain.target())))
            }
            ("GET", ["tx", id, "status"]) => {
                transaction(chain, txid(id)?)?;
                status(chain, txid(id)?)
            }
            ("GET", ["tx", id, "outspend", vout]) => {
                outspend(chain, OutPoint::new(txid(id)?, parsed(vout, "an output's index")?))
            }
            ("GET", ["tx", id, "outspends"]) => {
                let id = txid(id)?;
                let count = transaction(chain, id)?.outputs.len() as u32;
                (0..count).map(|vout| outspend(chain, OutPoint::new(id, vout))).collect()
            }
            _ => return Err((StatusCode::NOT_FOUND, "this endpoint does not exist".to_owned())),
        })
    }

    fn script(&self, chain: &MemoryProvider, hash: &str) -> Answer<Option<Vec<u8>>> {
        let hash: [u8; 32] = hex::FromHex::from_hex(hash).map_err(bad)?;
        let scripts = &mut *self.scripts.lock().unwrap_or_else(PoisonError::into_inner);
        if !scripts.by_hash.contains_key(&hash) {
            for txid in chain.history().into_iter().filter(|txid| scripts.read.insert(*txid)) {
                let outputs = transaction(chain, txid)?.outputs.into_iter();
                scripts.by_hash.extend(outputs.map(|paid| (sha256(&paid.script), paid.script)));
            }
        }
        Ok(scripts.by_hash.get(&hash).cloned())
    }

    /// A refusal has the form in which the indexer passes on a node's.
    fn broadcast(&self, body: &str) -> Answer<Txid> {
        let refused = |code: i32, message: String| {
            bad(format!(
                "sendrawtransaction RPC error: {}",
                json!({"code": code, "message": message})
            ))
        };
        let bytes = hex::decode(body.trim()).map_err(|error| refused(-22, error.to_string()))?;
        let transaction = Transaction::from_bytes(self.ledger.target(), &bytes)
            .map_err(|error| refused(-22, error.to_string()))?;
        self.ledger.broadcast(&transaction).map_err(|error| match error {
            ProviderError::Refused(refusal) if refusal.authority == Authority::Consensus => {
                refused(-26, format!("bad-txns: {}", refusal.reason))
            }
            ProviderError::Connection(why) => fault(why),
            other => refused(-26, other.to_string()),
        })
    }
}

/// The coins of `script` after the query's cursor, the confirmed ones first.
fn page(chain: &MemoryProvider, script: &[u8], query: &str) -> Answer {
    let parameter = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
    let size = parameter("max_utxos=").map_or(Ok(MAX_PAGE), |size| parsed(size, "a count"))?;
    if size > MAX_PAGE {
        return Err(bad(format!("max_utxos must not exceed {MAX_PAGE}")));
    }
    let rank = |at: OutPoint| (chain.status(at.txid) == Ok(TxStatus::Unconfirmed), at);
    let mut coins = chain.coins(script).map_err(fault)?;
    if let Some((txid, vout)) = parameter("after_txid=").zip(parameter("after_vout=")) {
        let cursor = OutPoint::new(parsed(txid, "a transaction's id")?, parsed(vout, "an index")?);
        if chain.status(cursor.txid) == Ok(TxStatus::Unknown) {
            let why = "after_txid:after_vout not found".to_owned();
            return Err((StatusCode::UNPROCESSABLE_ENTITY, why));
        }
        coins.retain(|coin| rank(coin.outpoint) > rank(cursor));
    }
    coins.sort_by_cached_key(|coin| rank(coin.outpoint));
    let listed = |Coin { outpoint: OutPoint { txid, vout }, output }| {
        let (data, status) = (hex::encode(output.data), status(chain, txid));
        json!({"txid": txid, "vout": vout, "value": output.value, "data": data, "status": status})
    };
    Ok(coins.into_iter().take(size).map(listed).collect())
}
