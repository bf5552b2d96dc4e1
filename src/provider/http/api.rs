//! The routes of OP_CAT Layer's HTTP API, and both forms of their replies.

use std::str::FromStr;

use rustc_hash::FxHashSet;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::chain::{Coin, FeeRate, OutPoint, Transaction, TxOut, Txid};
use crate::provider::remote::{self, Client, Reply, excerpt};
use crate::provider::{ProviderError, Tip, TxStatus};
use crate::{Address, Target};

const PAGE: usize = 50;
const MAX_COINS: usize = 100_000;

#[derive(Debug)]
pub(super) struct Api(pub(super) Client);

#[derive(Deserialize)]
struct Envelope {
    code: i64,
    msg: Option<String>,
    #[serde(default)]
    data: Value,
}

/// The data of a JSON reply or the whole of a plain one; or the service's complaint.
fn open(reply: &Reply) -> Result<Value, String> {
    let text: &str = reply.body.trim();
    match serde_json::from_str::<Envelope>(text) {
        Ok(Envelope { code: 0, data, .. }) if reply.status == 200 => Ok(data),
        Ok(Envelope { code, msg, .. }) => Err(format!("{} (code {code})", msg.unwrap_or_default())),
        Err(_) if reply.status == 200 => Ok(text.trim_matches('"').into()),
        Err(_) => Err(format!("{text} (HTTP {})", reply.status)),
    }
}

/// The service's codes are not published, so absence is told from its words.
fn means_absent(complaint: &str) -> bool {
    let complaint: String = complaint.to_lowercase();
    ["not found", "no such", "not exist", "http 404"].iter().any(|words| complaint.contains(words))
}

impl Api {
    /// The data at `route`, unless the service says that there is no such thing.
    fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>, ProviderError> {
        let reply: Reply = self.0.request(&format!("/api/v1{route}"), None)?;
        match open(&reply) {
            Ok(data) => serde_json::from_value(data).map_err(|error| reply.unusable(route, error)),
            Err(complaint) if reply.status == 404 || means_absent(&complaint) => Ok(None),
            Err(complaint) => {
                Err(ProviderError::Reply(format!("{route}: {}", excerpt(&complaint))))
            }
        }
    }

    fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ProviderError> {
        self.find(route)?.ok_or_else(|| ProviderError::Reply(format!("{route}: nothing is there")))
    }

    /// A value that may come as a JSON number, a JSON string or plain text.
    fn scalar<T: FromStr>(&self, route: &str) -> Result<T, ProviderError> {
        let value: Value = self.get(route)?;
        let text: String = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let unusable = |_| ProviderError::Reply(format!("{route}: cannot read {}", excerpt(&text)));
        text.parse().map_err(unusable)
    }

    pub(super) fn tip(&self) -> Result<Tip, ProviderError> {
        #[derive(Deserialize)]
        struct Block {
            mediantime: u32,
        }
        let height: u32 = self.scalar("/block/tip/height")?;
        let hash: bitcoin::BlockHash = self.scalar("/block/tip/hash")?;
        let block: Block = self.get(&format!("/block/{hash}"))?;
        Ok(Tip { height, median_time: block.mediantime })
    }

    pub(super) fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        #[derive(Deserialize)]
        struct Estimate {
            feerate: f64,
        }
        let Estimate { feerate: per_byte } = self.get("/fee-estimates")?;
        if per_byte <= 0.0 {
            return Err(ProviderError::Reply(format!("/fee-estimates: the rate is {per_byte}")));
        }
        // Rounded up, but not for a float's own error: 1.1 is 1,100 and not 1,101.
        Ok(FeeRate::per_kvb(((per_byte * 1000.0 - 1e-6).ceil() as u64).max(1)))
    }

    pub(super) fn coins(&self, address: &Address) -> Result<Vec<Coin>, ProviderError> {
        #[derive(Deserialize)]
        struct Listed {
            txid: Txid,
            vout: u32,
            value: u64,
            data: Option<String>,
        }
        let unusable = |why: String| ProviderError::Reply(format!("the coins of {address}: {why}"));
        let mut coins: Vec<Coin> = Vec::new();
        let mut seen: FxHashSet<OutPoint> = FxHashSet::default();
        let mut after: String = String::new();
        loop {
            let route: String = format!("/address/{address}/utxos?max_utxos={PAGE}{after}");
            let page: Vec<Listed> = self.find(&route)?.unwrap_or_default();
            let (is_last, before): (bool, usize) = (page.len() < PAGE, coins.len());
            for Listed { txid, vout, value, data } in page {
                let data: Vec<u8> = hex::decode(data.unwrap_or_default())
                    .map_err(|error| unusable(format!("data: {error}")))?;
                let outpoint: OutPoint = OutPoint::new(txid, vout);
                if seen.insert(outpoint) {
                    coins.push(Coin { outpoint, output: TxOut { data, ..address.output(value) } });
                }
                after = format!("&after_txid={txid}&after_vout={vout}");
            }
            if is_last {
                return Ok(coins);
            } else if coins.len() == before {
                return Err(unusable("the pages repeat".to_owned()));
            } else if coins.len() > MAX_COINS {
                return Err(unusable(format!("there are more than the limit of {MAX_COINS}")));
            }
        }
    }

    pub(super) fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        let text: Option<String> = self.find(&format!("/tx/{txid}/raw"))?;
        let text: Option<String> = text.filter(|text| !means_absent(text));
        text.map(|text| remote::decode(Target::OpCatLayer, &text, txid)).transpose()
    }

    pub(super) fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        #[derive(Deserialize)]
        struct Status {
            confirmed: bool,
            #[serde(rename = "blockHeight")]
            height: Option<i64>,
        }
        Ok(match self.find(&format!("/tx/{txid}/status"))? {
            Some(Status { confirmed: true, height }) => TxStatus::Confirmed {
                height: height.and_then(|height| height.try_into().ok()).ok_or_else(|| {
                    ProviderError::Reply(format!("{txid} is confirmed at no height"))
                })?,
            },
            // Services of this kind also call unconfirmed what they have never seen.
            Some(_) if self.transaction(txid)?.is_some() => TxStatus::Unconfirmed,
            _ => TxStatus::Unknown,
        })
    }

    pub(super) fn send(&self, transaction: &Transaction, txid: Txid) -> Result<(), ProviderError> {
        let text: String = hex::encode(transaction.to_bytes(Target::OpCatLayer));
        let reply: Reply = self.0.request("/api/v1/tx", Some(("text/plain", &text)))?;
        match open(&reply) {
            Ok(Value::String(answer)) => match answer.parse::<Txid>() {
                Ok(named) if named == txid => Ok(()),
                Ok(_) => Err(reply.unusable("/tx", format!("the transaction's id is {txid}"))),
                Err(_) => Err(remote::refusal(&answer)),
            },
            Err(complaint) if !matches!(reply.status, 300..400 | 404 | 405) => {
                Err(remote::refusal(&complaint))
            }
            _ => Err(reply.unusable("/tx", "there is no txid")),
        }
    }
}
