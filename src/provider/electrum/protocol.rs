//! Electrum's messages as Fulcrum writes them, and the checks on them. Nothing here does I/O.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::chain::{Authority, Coin, FeeRate, MAX_MONEY, Network, OutPoint, Reason, Refusal, Txid};
use crate::hash::sha256;
use crate::provider::remote::{self, excerpt};
use crate::provider::token_json::{self, TokenJson};
use crate::provider::{ProviderError, TxStatus};

/// The first with tokens and with ranges of history, and the last that joins headers in one string.
pub(super) const VERSIONS: [&str; 2] = ["1.5.1", "1.5.3"];

pub(super) const BAD_REQUEST: i64 = 1;
/// The node behind the server complained.
pub(super) const DAEMON_ERROR: i64 = 2;
const FLOOD: i64 = 3;
pub(super) const INTERNAL_ERROR: i64 = -32_603;
pub(super) const REJECTED: &str = "the transaction was rejected by network rules.";
pub(super) const NOT_IN_INDEX: &str = "No transaction matching the requested hash was found";
pub(super) const NOT_IN_NODE: &str = "No such mempool or blockchain transaction";

/// The hash that a simulated chain gives for its first block.
pub(super) const SIMULATED: &str =
    "0000000000000000000000000000000000000000000000000000000000000000";
const REGTEST: &str = "0f9188f13cb7b2c71f2a335e3a4fc328bf5beb436012afca590b1a11466e2206";
/// Testnet3; testnet4, which chipnet forked from; and scalenet.
const TEST_NETWORKS: [&str; 3] = [
    "000000000933ea01ad0ee984209779baaec3ced90fa3f408719526f8d77f4943",
    "000000001dd410c49a788668ce26751718cc797474d3152a5fc073dd44fd9f7b",
    "00000000e6453dc2dfe1ffa19023f86002eb11dbb8e87d0291a4599f0430be52",
];

pub(super) const HEADER_SIZE: usize = 80;
pub(super) const TIME_IN_HEADER: std::ops::Range<usize> = 68..72;
/// The median time is of this many blocks.
pub(super) const TIME_SPAN: u32 = 11;

/// An error in the server's own words.
#[derive(Debug, Serialize, Deserialize)]
pub(in crate::provider) struct Complaint {
    pub(super) code: i64,
    pub(super) message: String,
}

impl Complaint {
    /// Whether the server is overloaded, or has lost its node.
    pub(super) fn may_pass(&self) -> bool {
        matches!(self.code, FLOOD | INTERNAL_ERROR)
    }

    pub(super) fn is_unknown_transaction(&self) -> bool {
        [NOT_IN_INDEX, NOT_IN_NODE].iter().any(|words| self.message.contains(words))
    }

    pub(super) fn into_error(self, method: &str) -> ProviderError {
        let why = format!("{method}: {} (code {})", excerpt(&self.message), self.code);
        let Some(words) = self.message.strip_prefix(REJECTED).map(str::trim) else {
            return if self.may_pass() {
                ProviderError::Connection(why)
            } else {
                ProviderError::Reply(why)
            };
        };
        // A simulated chain says outright whose rule it is.
        let stated = [Authority::Consensus, Authority::Policy].into_iter().find_map(|authority| {
            let reason = words.strip_prefix(&format!("refused by {authority}: "))?;
            Some(Refusal::new(authority, Reason::Node(excerpt(reason))).into())
        });
        stated.unwrap_or_else(|| remote::refusal(words))
    }
}

/// The answer to request `id`, or nothing if the message is about something else.
pub(in crate::provider) fn answer(
    message: &[u8],
    id: u64,
) -> Result<Option<Result<Value, Complaint>>, ProviderError> {
    #[derive(Deserialize)]
    struct Envelope {
        #[serde(default)]
        id: Value,
        method: Option<String>,
        #[serde(default, deserialize_with = "present")]
        result: Option<Value>,
        error: Option<Complaint>,
    }
    fn present<'de, D: serde::Deserializer<'de>>(source: D) -> Result<Option<Value>, D::Error> {
        Value::deserialize(source).map(Some)
    }
    let unusable = |why: &str| {
        ProviderError::Reply(format!("{why}: {}", excerpt(&String::from_utf8_lossy(message))))
    };
    let envelope: Envelope =
        serde_json::from_slice(message).map_err(|_| unusable("it is not JSON-RPC"))?;
    match envelope {
        Envelope { method: Some(_), .. } => Ok(None),
        // A complaint about the connection as a whole names no request.
        Envelope { error: Some(complaint), id: named, .. } if named == id || named.is_null() => {
            Ok(Some(Err(complaint)))
        }
        Envelope { id: named, .. } if named != id => Ok(None),
        Envelope { result, .. } => {
            result.map(|it| Some(Ok(it))).ok_or_else(|| unusable("it has no result"))
        }
    }
}

pub(super) fn read<T: DeserializeOwned>(method: &str, result: Value) -> Result<T, ProviderError> {
    serde_json::from_value(result)
        .map_err(|error| ProviderError::Reply(format!("{method}: {}", excerpt(&error.to_string()))))
}

/// The name by which a server indexes a locking script.
pub(super) fn script_hash(script: &[u8]) -> String {
    hex::encode(sha256(script).into_iter().rev().collect::<Vec<u8>>())
}

#[derive(Deserialize)]
pub(super) struct Features {
    genesis_hash: String,
    #[serde(default)]
    cashtokens: bool,
}

impl Features {
    /// A network that is not known is taken to hold real money.
    pub(super) fn network(&self) -> Result<Network, ProviderError> {
        // Bitcoin has the same first block, and there anyone could spend a P2SH32 coin.
        if !self.cashtokens {
            let why = "the server does not report CashTokens, so its chain may not be Bitcoin Cash";
            return Err(ProviderError::Endpoint(why.to_owned()));
        }
        Ok(match self.genesis_hash.to_ascii_lowercase().as_str() {
            SIMULATED => Network::Simulated,
            REGTEST => Network::Regtest,
            hash if TEST_NETWORKS.contains(&hash) => Network::Test,
            _ => Network::Main,
        })
    }
}

/// A member of a list of coins.
#[derive(Serialize, Deserialize)]
pub(super) struct Unspent {
    pub(super) tx_hash: Txid,
    pub(super) tx_pos: u32,
    pub(super) height: i64,
    pub(super) value: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) token_data: Option<TokenJson>,
}

pub(super) fn coins(listed: Vec<Unspent>, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
    let coin = |Unspent { tx_hash, tx_pos, value, token_data, .. }| Coin {
        outpoint: OutPoint::new(tx_hash, tx_pos),
        output: token_json::output(value, script, token_data),
    };
    let mut coins: Vec<Coin> = listed.into_iter().map(coin).collect();
    coins.sort_by_key(|coin| coin.outpoint);
    coins.dedup_by_key(|coin| coin.outpoint);
    if coins.iter().any(|coin| coin.output.value > MAX_MONEY) {
        return Err(ProviderError::Reply(
            "a coin is worth more than all the money there is".to_owned(),
        ));
    }
    Ok(coins)
}

/// A member of a script's history.
#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) tx_hash: Txid,
    /// In the mempool 0, or -1 with an unconfirmed parent.
    pub(super) height: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) fee: Option<u64>,
}

pub(super) fn status(height: Option<u32>) -> TxStatus {
    match height {
        None => TxStatus::Unknown,
        Some(0) => TxStatus::Unconfirmed,
        Some(height) => TxStatus::Confirmed { height },
    }
}

#[derive(Deserialize)]
pub(super) struct Height {
    pub(super) height: u32,
}

#[derive(Deserialize)]
pub(super) struct Headers {
    #[serde(with = "hex")]
    hex: Vec<u8>,
}

impl Headers {
    /// The median of their times, if there are `count` of them.
    pub(super) fn median_time(&self, count: u32) -> Option<u32> {
        let (headers, []) = self.hex.as_chunks::<HEADER_SIZE>() else { return None };
        let time = |header: &[u8; HEADER_SIZE]| {
            Some(u32::from_le_bytes(header[TIME_IN_HEADER].try_into().ok()?))
        };
        let mut times: Vec<u32> = headers.iter().map(time).collect::<Option<_>>()?;
        times.sort_unstable();
        times.get(times.len() / 2).copied().filter(|_| times.len() == count as usize)
    }
}

pub(super) const SATS_PER_COIN: f64 = 1e8;

/// From coins for 1,000 bytes. A server with no estimate says -1, which counts as nothing.
pub(super) fn fee_rate(coins: f64) -> FeeRate {
    FeeRate::per_kvb((coins * SATS_PER_COIN).round() as u64)
}
