//! The answers to one client's requests, and the news for its subscriptions.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::index::{Indexer, View};
use crate::Address;
use crate::chain::{OutPoint, Transaction, Txid};
use crate::provider::electrum::TARGET;
use crate::provider::electrum::protocol::{
    BAD_REQUEST, Complaint, DAEMON_ERROR, INTERNAL_ERROR, NOT_IN_INDEX, NOT_IN_NODE, REJECTED,
    SATS_PER_COIN, SIMULATED, Unspent, VERSIONS, script_hash,
};
use crate::provider::token_json::TokenJson;
use crate::provider::{Provider, ProviderError};

const PARSE_ERROR: i64 = -32_700;
const INVALID_REQUEST: i64 = -32_600;
const NO_SUCH_METHOD: i64 = -32_601;
const INVALID_PARAMS: i64 = -32_602;
const LIMIT_EXCEEDED: i64 = 4;

const NAME: &str = concat!("covenantry ", env!("CARGO_PKG_VERSION"));
const OLDEST_VERSION: &str = "1.4";
const MAX_BATCH: usize = 345;
const MAX_HEADERS: u32 = 2_016;
const MAX_SUBSCRIPTIONS: usize = 10_000;

pub(super) struct Client<'a> {
    indexer: &'a Indexer,
    /// Whether its version has tokens. If not, it is shown them only when it asks, lest it burn them.
    knows_tokens: bool,
    /// By the family of methods and what it names, what the client was last told.
    subscriptions: BTreeMap<(String, Option<String>), (Topic, Value)>,
}

enum Topic {
    Tip,
    Script(String),
    Transaction(Txid),
}

fn complaint(code: i64, message: impl Into<String>) -> Complaint {
    Complaint { code, message: message.into() }
}

impl From<ProviderError> for Complaint {
    fn from(error: ProviderError) -> Complaint {
        match error {
            ProviderError::Refused(_) | ProviderError::Limit(_) => {
                complaint(BAD_REQUEST, format!("{REJECTED}\n\n{error}\n"))
            }
            other => complaint(INTERNAL_ERROR, other.to_string()),
        }
    }
}

/// The parameter at `index`. One that is absent reads as `null`.
fn param<T: DeserializeOwned>(params: &Value, index: usize) -> Result<T, Complaint> {
    T::deserialize(&params[index])
        .map_err(|error| complaint(INVALID_PARAMS, format!("parameter {index}: {error}")))
}

impl Topic {
    fn state(&self, view: &View) -> Value {
        match self {
            Topic::Tip => {
                json!({"height": view.chain.height(), "hex": view.header(view.chain.height())})
            }
            Topic::Script(hash) => json!(view.status(hash)),
            Topic::Transaction(txid) => json!(view.height_of(*txid)),
        }
    }
}

impl Client<'_> {
    pub(super) fn new(indexer: &Indexer) -> Client<'_> {
        Client { indexer, knows_tokens: false, subscriptions: BTreeMap::new() }
    }

    /// The answer to a request or a batch. A blank line has none.
    pub(super) fn answer(&mut self, message: &[u8]) -> Option<Value> {
        let failed = |error: Complaint| json!({"jsonrpc": "2.0", "id": null, "error": error});
        (!message.trim_ascii().is_empty()).then(|| match serde_json::from_slice(message) {
            Ok(Value::Array(batch)) if (1..=MAX_BATCH).contains(&batch.len()) => {
                batch.iter().map(|request| self.answer_one(request)).collect()
            }
            Ok(Value::Array(_)) => {
                failed(complaint(LIMIT_EXCEEDED, format!("a batch has 1 to {MAX_BATCH} requests")))
            }
            Ok(request) => self.answer_one(&request),
            Err(error) => failed(complaint(PARSE_ERROR, error.to_string())),
        })
    }

    /// A notification for each subscription whose state has changed.
    pub(super) fn news(&mut self) -> Vec<Value> {
        let view = (!self.subscriptions.is_empty()).then(|| self.indexer.view());
        let Some(Ok(view)) = view else { return Vec::new() };
        let mut news = Vec::new();
        for ((family, name), (topic, told)) in &mut self.subscriptions {
            let state = topic.state(&view);
            if state != *told {
                let params: Value =
                    name.iter().map(|name| json!(name)).chain([state.clone()]).collect();
                let method = format!("blockchain.{family}.subscribe");
                news.push(json!({"jsonrpc": "2.0", "method": method, "params": params}));
                *told = state;
            }
        }
        news
    }

    fn answer_one(&mut self, request: &Value) -> Value {
        let method = request["method"]
            .as_str()
            .ok_or(complaint(INVALID_REQUEST, "the request has no method"));
        match method.and_then(|method| self.result(method, &request["params"])) {
            Ok(result) => json!({"jsonrpc": "2.0", "id": request["id"], "result": result}),
            Err(error) => json!({"jsonrpc": "2.0", "id": request["id"], "error": error}),
        }
    }

    fn result(&mut self, method: &str, params: &Value) -> Result<Value, Complaint> {
        let view = self.indexer.view()?;
        let answer = match method.splitn(4, '.').collect::<Vec<_>>()[..] {
            ["server", "version"] => Some(json!([NAME, self.agree_on_version(&params[1])?])),
            ["server", "ping"] => Some(Value::Null),
            ["server", "features"] => Some(json!({
                "genesis_hash": SIMULATED, "hash_function": "sha256", "server_version": NAME,
                "protocol_min": OLDEST_VERSION, "protocol_max": VERSIONS[1],
                "cashtokens": true, "pruning": null, "hosts": {},
            })),
            ["blockchain", "relayfee" | "estimatefee"] => {
                Some(json!(view.chain.fee_rate()?.sats_per_kvb() as f64 / SATS_PER_COIN))
            }
            ["blockchain", "headers", "get_tip"] => Some(Topic::Tip.state(&view)),
            ["blockchain", "block", "headers"] => {
                Some(headers(&view, param(params, 0)?, param(params, 1)?))
            }
            ["blockchain", "utxo", "get_info"] => {
                Some(coin(&view, OutPoint::new(param(params, 0)?, param(params, 1)?))?)
            }
            ["blockchain", "transaction", "broadcast"] => {
                Some(self.broadcast(&param::<String>(params, 0)?)?)
            }
            ["blockchain", family, verb] => self.about_topic(&view, family, verb, params)?,
            _ => None,
        };
        answer.ok_or_else(|| complaint(NO_SUCH_METHOD, "a simulated chain has no such method"))
    }

    /// The newest version that both speak. The client names one, or its oldest and its newest.
    fn agree_on_version<'v>(&mut self, offer: &'v Value) -> Result<&'v str, Complaint> {
        let numbers = |version: &str| {
            let mut parts = version.split('.').map(|part| part.parse().unwrap_or(u32::MAX));
            [(); 3].map(|()| parts.next().unwrap_or(0))
        };
        let [oldest, newest] =
            [0, 1].map(|end| offer[end].as_str().or(offer.as_str()).unwrap_or(OLDEST_VERSION));
        let agreed = std::cmp::min_by_key(newest, VERSIONS[1], |version| numbers(version));
        if numbers(agreed) < numbers(oldest).max(numbers(OLDEST_VERSION)) {
            return Err(complaint(BAD_REQUEST, "Unsupported protocol version"));
        }
        self.knows_tokens = numbers(agreed) >= numbers("1.5");
        Ok(agreed)
    }

    fn about_topic(
        &mut self,
        view: &View,
        family: &str,
        verb: &str,
        params: &Value,
    ) -> Result<Option<Value>, Complaint> {
        let topic = match family {
            "headers" => Topic::Tip,
            "transaction" => Topic::Transaction(param(params, 0)?),
            "address" => Topic::Script(script_hash(param::<Address>(params, 0)?.script())),
            "scripthash" => Topic::Script(param::<Txid>(params, 0)?.to_string()),
            _ => return Ok(None),
        };
        let key = (
            family.to_owned(),
            params[0].as_str().filter(|_| family != "headers").map(str::to_owned),
        );
        Ok(Some(match (verb, &topic) {
            ("subscribe", _) if self.subscriptions.len() >= MAX_SUBSCRIPTIONS => {
                return Err(complaint(
                    LIMIT_EXCEEDED,
                    format!("a client may have {MAX_SUBSCRIPTIONS} subscriptions"),
                ));
            }
            ("subscribe", _) => {
                let state = topic.state(view);
                self.subscriptions.insert(key, (topic, state.clone()));
                state
            }
            ("unsubscribe", _) => json!(self.subscriptions.remove(&key).is_some()),
            ("get", Topic::Transaction(_)) if param::<Option<bool>>(params, 1)? == Some(true) => {
                return Err(complaint(
                    BAD_REQUEST,
                    "a simulated chain gives transactions only as hex",
                ));
            }
            ("get", Topic::Transaction(txid)) => {
                let transaction =
                    view.chain.transaction(*txid)?.ok_or(complaint(DAEMON_ERROR, NOT_IN_NODE))?;
                json!(hex::encode(transaction.to_bytes(TARGET)))
            }
            ("get_height", Topic::Transaction(txid)) => {
                json!(view.height_of(*txid).ok_or(complaint(BAD_REQUEST, NOT_IN_INDEX))?)
            }
            (_, Topic::Script(hash)) => {
                return about_script(view, hash, verb, params, self.knows_tokens);
            }
            _ => return Ok(None),
        }))
    }

    fn broadcast(&self, text: &str) -> Result<Value, Complaint> {
        let rejected = |why: String| complaint(BAD_REQUEST, format!("{REJECTED}\n\n{why}\n"));
        let bytes = hex::decode(text).map_err(|error| rejected(error.to_string()))?;
        let transaction =
            Transaction::from_bytes(TARGET, &bytes).map_err(|error| rejected(error.to_string()))?;
        Ok(json!(self.indexer.ledger.broadcast(&transaction)?))
    }
}

fn headers(view: &View, first: u32, count: u32) -> Value {
    let heights = (first..=view.chain.height()).take(count.min(MAX_HEADERS) as usize);
    let headers: Vec<String> = heights.map(|height| view.header(height)).collect();
    json!({"count": headers.len(), "hex": headers.concat(), "max": MAX_HEADERS})
}

fn coin(view: &View, outpoint: OutPoint) -> Result<Value, Complaint> {
    let Some(coin) = view.chain.coin(outpoint)? else { return Ok(Value::Null) };
    let mut about =
        json!({"value": coin.output.value, "scripthash": script_hash(&coin.output.script)});
    if let Some(height @ 1..) = view.height_of(outpoint.txid) {
        about["confirmed_height"] = json!(height);
    }
    if let Some(token) = coin.output.token() {
        about["token_data"] = json!(TokenJson(token));
    }
    Ok(about)
}

fn about_script(
    view: &View,
    hash: &str,
    verb: &str,
    params: &Value,
    knows_tokens: bool,
) -> Result<Option<Value>, Complaint> {
    let unspent = || {
        let (plain, tokens) = match param::<Option<String>>(params, 1)?.as_deref() {
            None => (true, knows_tokens),
            Some("include_tokens") => (true, true),
            Some("exclude_tokens") => (true, false),
            Some("tokens_only") => (false, true),
            Some(_) => return Err(complaint(INVALID_PARAMS, "parameter 1 is no filter of tokens")),
        };
        let is_wanted = |coin: &Unspent| if coin.token_data.is_some() { tokens } else { plain };
        Ok(view.unspent(hash)?.into_iter().filter(is_wanted).collect::<Vec<_>>())
    };
    let history = |is_wanted: &dyn Fn(i64) -> bool| {
        json!(
            view.history(hash)
                .into_iter()
                .filter(|entry| is_wanted(entry.height))
                .collect::<Vec<_>>()
        )
    };
    Ok(Some(match verb {
        "listunspent" => json!(unspent()?),
        "get_balance" => {
            let coins = unspent()?;
            let total = |is_mined: bool| {
                let values = coins.iter().filter(|coin| (coin.height > 0) == is_mined);
                values.map(|coin| coin.value).fold(0, u64::saturating_add)
            };
            json!({"confirmed": total(true), "unconfirmed": total(false)})
        }
        "get_status" => json!(view.status(hash)),
        "get_mempool" => history(&|height| height <= 0),
        "get_history" => {
            let from = param::<Option<i64>>(params, 1)?.unwrap_or(0);
            // With no end, the mempool is included.
            match param::<Option<i64>>(params, 2)?.filter(|end| *end >= 0) {
                Some(end) => history(&|height| (from.max(1)..end).contains(&height)),
                None => history(&|height| height <= 0 || height >= from),
            }
        }
        _ => return Ok(None),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::{Category, Token};
    use crate::provider::{LedgerFile, MemoryProvider};

    #[test]
    fn a_client_gets_the_version_that_it_asks_for_and_tokens_only_if_that_has_them() {
        let (folder, chain) = (tempfile::tempdir().unwrap(), MemoryProvider::new(TARGET));
        let address = Address::for_key(TARGET, crate::Key::from_seed("alice").public());
        let token = Token::fungible(Category::from_bytes([7; 32]), 1);
        chain.mint(vec![address.output(1_000).with_token(&token)]).unwrap();
        let indexer =
            Indexer::new(LedgerFile::create(folder.path().join("c"), &chain).unwrap().into());
        let cases = [
            (json!("1.4.1"), Some("1.4.1"), 0),
            (json!("1.5"), Some("1.5"), 1),
            (json!(["1.4", "1.10"]), Some("1.5.3"), 1),
            (json!("1.6"), None, 0),
            (json!(["1.0", "1.2"]), None, 0),
        ];
        for (offer, agreed, coins) in cases {
            let mut client = Client::new(&indexer);
            let answer =
                client.result("server.version", &json!(["test", offer])).unwrap_or_default();
            let listed =
                client.result("blockchain.address.listunspent", &json!([address])).unwrap();
            assert_eq!((answer[1].as_str(), listed.as_array().unwrap().len()), (agreed, coins));
        }
    }
}
