//! OP_CAT Layer's HTTP API on loopback, backed by a chain in memory.
//!
//! Its paging, its errors and its optional routes follow the behaviour of the Layer's electrs.

use std::cmp::Reverse;
use std::sync::{Arc, Mutex};

use covenantry::chain::{Authority, Network, OutPoint, Transaction, TxOut, Txid};
use covenantry::provider::{HttpProvider, TxStatus};
use covenantry::{Address, MemoryProvider, Provider, Target};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::server::{Request, Response, Server};

const TARGET: Target = Target::OpCatLayer;

/// How much of the indexer a service lets through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Form {
    /// The routes that may answer in plain text do, and errors keep their HTTP status.
    pub plain: bool,
    /// It has the routes for spenders and script hashes, pages of up to 500, and each coin's status.
    pub indexed: bool,
    pub tls: bool,
}

impl Form {
    pub const INDEXED: Form = Form { plain: true, indexed: true, tls: false };

    pub fn all() -> impl Iterator<Item = Form> {
        [false, true]
            .into_iter()
            .flat_map(|plain| [false, true].map(|indexed| Form { plain, indexed, tls: false }))
    }
}

/// Sees each request with the service's honest answer, which it may ask for, change or withhold.
type Fault = Box<dyn FnMut(&Request, &dyn Fn() -> Response) -> Response + Send>;

pub struct Service {
    pub chain: Arc<MemoryProvider>,
    pub server: Server,
    fault: Arc<Mutex<Fault>>,
}

impl Service {
    pub fn start(form: Form) -> Service {
        let chain = Arc::new(MemoryProvider::new(TARGET));
        let fault: Arc<Mutex<Fault>> = Arc::new(Mutex::new(Box::new(|_, honest| honest())));
        let (backing, hook) = (chain.clone(), fault.clone());
        let server = Server::start(form.tls, move |request| {
            hook.lock().unwrap()(request, &|| Some(respond(&backing, request, form)))
        });
        Service { chain, server, fault }
    }

    pub fn connect(&self) -> HttpProvider {
        HttpProvider::connect(self.server.endpoint(), Network::Simulated).unwrap()
    }

    pub fn misbehave(
        &self,
        fault: impl FnMut(&Request, &dyn Fn() -> Response) -> Response + Send + 'static,
    ) {
        *self.fault.lock().unwrap() = Box::new(fault);
    }
}

type Answer = Result<Value, (u16, String)>;

fn respond(chain: &MemoryProvider, request: &Request, form: Form) -> (u16, String) {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let route: Vec<&str> = path.trim_start_matches("/api/v1/").split('/').collect();
    let is_text =
        form.plain && matches!(route[..], ["tx"] | ["tx", _, "raw"] | ["block", "tip", _]);
    match answer(chain, form, &route, query, &request.body) {
        Ok(data) if is_text => (200, data.to_string().replace('"', "") + "\n"),
        Ok(data) => (200, json!({"code": 0, "msg": "OK", "data": data}).to_string()),
        Err(error) if form.plain => error,
        Err((_, why)) => (200, json!({"code": 100, "msg": why, "data": null}).to_string()),
    }
}

fn answer(chain: &MemoryProvider, form: Form, route: &[&str], query: &str, body: &str) -> Answer {
    let unknown = || (404, "Transaction not found".to_owned());
    let transaction =
        |txid: &str| chain.transaction(txid.parse().unwrap()).unwrap().ok_or_else(unknown);
    let outspend =
        |txid: &str, vout| match chain.spender(OutPoint::new(txid.parse().unwrap(), vout)) {
            Ok(Some(spender)) => json!({"spent": true, "txid": spender}),
            _ => json!({"spent": false}),
        };
    let script = |address: &str| address.parse::<Address>().unwrap().script().to_vec();
    Ok(match *route {
        ["fee-estimates"] => {
            json!({"feerate": chain.fee_rate().unwrap().sats_per_kvb() as f64 / 1000.0})
        }
        ["block", "tip", "height"] => json!(chain.height()),
        ["block", "tip", "hash"] => json!(format!("{:064x}", chain.height())),
        ["block", _] => json!({"mediantime": chain.median_time(), "size": 0}),
        ["address", address, "utxos"] => page(chain, form, query, |own| own == script(address))?,
        ["scripthash", hash, "utxo"] if form.indexed => {
            page(chain, form, query, |own| hex::encode(Sha256::digest(own)) == hash)?
        }
        ["address", address, "txs", "mempool"] if form.indexed => {
            let (history, mempool) = (chain.history_of(&script(address)), chain.mempool());
            let listed = |txid: &Txid| {
                let inputs = chain.transaction(*txid).unwrap().unwrap().inputs.into_iter();
                let vin: Value = inputs
                    .map(|at| json!({"txid": at.outpoint.txid, "vout": at.outpoint.vout}))
                    .collect();
                json!({"txid": txid, "vin": vin})
            };
            history.iter().filter(|txid| mempool.contains(txid)).take(50).map(listed).collect()
        }
        ["tx", txid, "raw"] => json!(hex::encode(transaction(txid)?.to_bytes(TARGET))),
        ["tx", txid, "status"] => match chain.status(txid.parse().unwrap()).unwrap() {
            TxStatus::Confirmed { height } => json!({"confirmed": true, "blockHeight": height}),
            TxStatus::Unknown if form.indexed => return Err(unknown()),
            _ => json!({"confirmed": false, "blockHeight": -1}),
        },
        ["tx", txid, "outspend", vout] if form.indexed => outspend(txid, vout.parse().unwrap()),
        ["tx", txid, "outspends"] if form.indexed => {
            (0..transaction(txid)?.outputs.len() as u32).map(|vout| outspend(txid, vout)).collect()
        }
        ["tx"] => broadcast(chain, body)?,
        _ => return Err((404, format!("endpoint does not exist \"/{}\"", route.join("/")))),
    })
}

fn broadcast(chain: &MemoryProvider, body: &str) -> Answer {
    let refused = |code: i32, message: String| {
        (
            400,
            format!("sendrawtransaction RPC error: {}", json!({"code": code, "message": message})),
        )
    };
    let transaction = Transaction::from_bytes(TARGET, &hex::decode(body).unwrap()).unwrap();
    if chain.status(transaction.txid(TARGET)) != Ok(TxStatus::Unknown) {
        return Err(refused(-26, "txn-already-known".to_owned()));
    }
    chain.broadcast(&transaction).map(|txid| json!(txid)).map_err(|error| match error.refusal() {
        Some(refusal) if refusal.authority == Authority::Consensus => {
            refused(-26, format!("bad-txns: {}", refusal.reason))
        }
        _ => refused(-26, error.to_string()),
    })
}

/// A page of confirmed coins is cut first, and loses those that the mempool spends only afterwards.
/// Unconfirmed coins fill it up, from their start unless the cursor is one of them.
fn page(chain: &MemoryProvider, form: Form, query: &str, is_own: impl Fn(&[u8]) -> bool) -> Answer {
    let parameter = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
    let size: usize = parameter("max_utxos=").unwrap().parse().unwrap();
    let most = if form.indexed { 500 } else { 50 };
    if size > most {
        return Err((400, format!("max_utxos must not exceed {most}")));
    }
    let cursor = parameter("after_txid=").zip(parameter("after_vout="));
    let cursor =
        cursor.map(|(txid, vout)| OutPoint::new(txid.parse().unwrap(), vout.parse().unwrap()));
    if cursor.is_some_and(|cursor| chain.status(cursor.txid) == Ok(TxStatus::Unknown)) {
        return Err((422, "after_txid:after_vout not found".to_owned()));
    }

    let height = |txid| match chain.status(txid) {
        Ok(TxStatus::Confirmed { height }) => Some(height),
        _ => None,
    };
    let spender = |outpoint| chain.spender(outpoint).unwrap();
    let mut all: Vec<(OutPoint, TxOut)> = Vec::new();
    for txid in chain.history() {
        let outputs = chain.transaction(txid).unwrap().unwrap().outputs;
        all.extend(
            (0..)
                .map(|vout| OutPoint::new(txid, vout))
                .zip(outputs)
                .filter(|(_, out)| is_own(&out.script)),
        );
    }
    all.sort_by_cached_key(|(at, _)| Reverse((height(at.txid), *at)));
    let (mut confirmed, mut unconfirmed): (Vec<_>, Vec<_>) =
        all.iter().partition(|(at, _)| height(at.txid).is_some());
    confirmed.retain(|(at, _)| spender(*at).and_then(height).is_none());
    unconfirmed.retain(|(at, _)| spender(*at).is_none());
    let after = |list: &[&(OutPoint, TxOut)]| {
        list.iter().position(|(at, _)| Some(*at) == cursor).map(|at| at + 1)
    };
    let start = if cursor.is_some() { after(&confirmed).unwrap_or(usize::MAX) } else { 0 };
    let first = confirmed.iter().skip(start).take(size).filter(|(at, _)| spender(*at).is_none());
    let listed = |(at, output): &&(OutPoint, TxOut)| {
        let status = form.indexed.then(|| json!({"confirmed": height(at.txid).is_some()}));
        json!({"txid": at.txid, "vout": at.vout, "value": output.value, "data": hex::encode(&output.data), "status": status})
    };
    Ok(first
        .chain(&unconfirmed[after(&unconfirmed).unwrap_or(0)..])
        .take(size)
        .map(listed)
        .collect())
}
