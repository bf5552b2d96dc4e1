//! OP_CAT Layer's HTTP API on loopback, backed by a chain in memory.

use std::sync::{Arc, Mutex};

use covenantry::chain::{Authority, Coin, Network, Transaction};
use covenantry::provider::{HttpProvider, TxStatus};
use covenantry::{Address, MemoryProvider, Provider, Target};
use serde_json::{Value, json};

use crate::server::{Request, Response, Server};

const TARGET: Target = Target::OpCatLayer;

/// Sees each request with the service's honest answer, which it may ask for, change or withhold.
type Fault = Box<dyn FnMut(&Request, &dyn Fn() -> Response) -> Response + Send>;

pub struct Service {
    pub chain: Arc<MemoryProvider>,
    pub server: Server,
    fault: Arc<Mutex<Fault>>,
}

impl Service {
    /// With `plain`, the routes that may answer in plain text do.
    pub fn start(plain: bool) -> Service {
        Service::start_with(plain, false)
    }

    pub fn start_with(plain: bool, tls: bool) -> Service {
        let chain = Arc::new(MemoryProvider::new(TARGET));
        let fault: Arc<Mutex<Fault>> = Arc::new(Mutex::new(Box::new(|_, honest| honest())));
        let (backing, hook) = (chain.clone(), fault.clone());
        let server = Server::start(tls, move |request| {
            hook.lock().unwrap()(request, &|| Some(respond(&backing, request, plain)))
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

fn respond(chain: &MemoryProvider, request: &Request, plain: bool) -> (u16, String) {
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let route: Vec<&str> = path.trim_start_matches("/api/v1/").split('/').collect();
    let plain = plain && matches!(route[..], ["tx"] | ["tx", _, "raw"] | ["block", "tip", _]);
    match (answer(chain, &route, query, &request.body), plain) {
        (Ok(data), false) => (200, json!({"code": 0, "msg": "OK", "data": data}).to_string()),
        (Ok(data), true) => (200, data.to_string().replace('"', "") + "\n"),
        (Err(why), false) => (200, json!({"code": 100, "msg": why, "data": null}).to_string()),
        (Err(why), true) => (if route == ["tx"] { 400 } else { 404 }, why),
    }
}

fn answer(
    chain: &MemoryProvider,
    route: &[&str],
    query: &str,
    body: &str,
) -> Result<Value, String> {
    let parameter = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
    Ok(match *route {
        ["fee-estimates"] => {
            json!({"feerate": chain.fee_rate().unwrap().sats_per_kvb() as f64 / 1000.0})
        }
        ["block", "tip", "height"] => json!(chain.height()),
        ["block", "tip", "hash"] => json!(format!("{:064x}", chain.height())),
        ["block", _] => json!({"mediantime": chain.median_time(), "size": 0}),
        ["address", address, "utxos"] => {
            let coins = chain.coins(address.parse::<Address>().unwrap().script()).unwrap();
            let after = parameter("after_txid=").zip(parameter("after_vout="));
            let after = after.map(|(txid, vout)| format!("{txid}:{vout}"));
            let last = coins.iter().position(|coin| Some(coin.outpoint.to_string()) == after);
            let listed = |Coin { outpoint, output }: &Coin| {
                let data = Some(hex::encode(&output.data)).filter(|data| !data.is_empty());
                json!({"txid": outpoint.txid, "vout": outpoint.vout, "value": output.value, "data": data})
            };
            let most = parameter("max_utxos=").unwrap().parse().unwrap();
            coins.iter().skip(last.map_or(0, |last| last + 1)).take(most).map(listed).collect()
        }
        ["tx", txid, "raw"] => {
            let transaction = chain.transaction(txid.parse().unwrap()).unwrap();
            json!(hex::encode(transaction.ok_or("Transaction not found")?.to_bytes(TARGET)))
        }
        ["tx", txid, "status"] => match chain.status(txid.parse().unwrap()).unwrap() {
            TxStatus::Confirmed { height } => json!({"confirmed": true, "blockHeight": height}),
            _ => json!({"confirmed": false, "blockHeight": -1}),
        },
        ["tx"] => {
            let transaction = Transaction::from_bytes(TARGET, &hex::decode(body).unwrap()).unwrap();
            if chain.status(transaction.txid(TARGET)) != Ok(TxStatus::Unknown) {
                return Err("txn-already-known".to_owned());
            }
            json!(chain.broadcast(&transaction).map_err(|error| match error.refusal() {
                Some(refusal) if refusal.authority == Authority::Consensus => {
                    format!("bad-txns: {}", refusal.reason)
                }
                _ => error.to_string(),
            })?)
        }
        _ => return Err("route not found".to_owned()),
    })
}
