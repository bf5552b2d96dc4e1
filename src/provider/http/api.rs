//! The routes of OP_CAT Layer's HTTP API, and both forms of their replies.

use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::answer::{self, Complaint};
use crate::Target;
use crate::chain::{FeeRate, OutPoint, Transaction, Txid};
use crate::provider::remote::{self, Client, excerpt};
use crate::provider::{ProviderError, Tip, TxStatus};

#[derive(Debug)]
pub(super) struct Api {
    pub(super) client: Client,
    /// OP_CAT Layer, unless the service is a simulated ledger of another chain.
    pub(super) target: Target,
    /// Once the service has named spenders, losing that route is an error, and not a lack of spends.
    has_spenders: AtomicBool,
}

#[derive(Default, Deserialize)]
struct Outspend {
    spent: bool,
    txid: Option<Txid>,
}

impl Complaint {
    pub(super) fn into_error(self, route: &str) -> ProviderError {
        ProviderError::Reply(format!("{route}: {}", excerpt(&self.text)))
    }
}

impl Api {
    pub(super) fn new(client: Client) -> Api {
        Api { client, target: Target::OpCatLayer, has_spenders: AtomicBool::new(false) }
    }

    /// The data at `route`, or the service's complaint.
    pub(super) fn ask<T: DeserializeOwned>(
        &self,
        route: &str,
    ) -> Result<Result<T, Complaint>, ProviderError> {
        self.client.request(&format!("/api/v1{route}"), None, |reply| {
            Ok(match answer::open(&reply)? {
                Ok(data) => {
                    Ok(serde_json::from_value(data)
                        .map_err(|error| reply.unusable(route, error))?)
                }
                Err(complaint) => Err(complaint),
            })
        })
    }

    fn get<T: DeserializeOwned>(&self, route: &str) -> Result<T, ProviderError> {
        self.ask(route)?.map_err(|complaint| complaint.into_error(route))
    }

    /// The data at a transaction's route, unless the service says that it has no such transaction.
    fn find<T: DeserializeOwned>(&self, route: &str) -> Result<Option<T>, ProviderError> {
        match self.ask(route)? {
            Err(complaint) if complaint.is_unknown_transaction() => Ok(None),
            answer => answer.map_err(|complaint| complaint.into_error(route)),
        }
    }

    /// A value that may come as a JSON number, a JSON string or plain text.
    fn scalar<T: FromStr>(&self, route: &str) -> Result<T, ProviderError> {
        let value: Value = self.get(route)?;
        let text: String = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let unusable = |_| ProviderError::Reply(format!("{route}: cannot read {}", excerpt(&text)));
        text.parse().map_err(unusable)
    }

    /// The target of a simulated ledger. No other service has this route.
    pub(super) fn simulated_target(&self) -> Result<Option<Target>, ProviderError> {
        let answer = self.ask::<Value>("/simulated")?.unwrap_or_default();
        Ok(Target::deserialize(&answer["target"]).ok())
    }

    pub(super) fn tip_hash(&self) -> Result<bitcoin::BlockHash, ProviderError> {
        self.scalar("/block/tip/hash")
    }

    pub(super) fn tip(&self) -> Result<Tip, ProviderError> {
        #[derive(Deserialize)]
        struct Block {
            mediantime: u32,
        }
        let height: u32 = self.scalar("/block/tip/height")?;
        let block: Block = self.get(&format!("/block/{}", self.tip_hash()?))?;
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

    /// The data at a route that names spenders, if the service has such routes.
    fn spends<T: DeserializeOwned + Default>(
        &self,
        route: &str,
    ) -> Result<Option<T>, ProviderError> {
        let has_spenders = self.has_spenders.load(Ordering::Relaxed);
        match self.ask(route)? {
            Ok(data) => {
                self.has_spenders.store(true, Ordering::Relaxed);
                Ok(Some(data))
            }
            Err(complaint) if complaint.is_unknown_transaction() => {
                Ok(has_spenders.then(T::default))
            }
            Err(complaint) if complaint.is_unknown_route() && !has_spenders => Ok(None),
            Err(complaint) => Err(complaint.into_error(route)),
        }
    }

    /// The spender of an output or the lack of one, if the service can tell.
    pub(super) fn outspend(
        &self,
        outpoint: OutPoint,
    ) -> Result<Option<Option<Txid>>, ProviderError> {
        let route = format!("/tx/{}/outspend/{}", outpoint.txid, outpoint.vout);
        match self.spends(&route)? {
            Some(Outspend { spent: true, txid: None }) => {
                Err(ProviderError::Reply(format!("{route}: no spender is named")))
            }
            answer => Ok(answer.map(|Outspend { spent, txid }| if spent { txid } else { None })),
        }
    }

    /// The spenders of a transaction's outputs, if the service can list them.
    pub(super) fn outspends(&self, txid: Txid) -> Result<BTreeSet<Txid>, ProviderError> {
        let spends: Vec<Outspend> = self.ask(&format!("/tx/{txid}/outspends"))?.unwrap_or_default();
        Ok(spends.into_iter().filter_map(|spend| spend.txid).collect())
    }

    pub(super) fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        let text: Option<String> = self.find(&format!("/tx/{txid}/raw"))?;
        let text: Option<String> =
            text.filter(|text| !Complaint::plain(text.clone()).is_unknown_transaction());
        text.map(|text| remote::decode(self.target, &text, txid)).transpose()
    }

    pub(super) fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        #[derive(Deserialize)]
        struct Status {
            confirmed: bool,
            #[serde(rename = "blockHeight", alias = "block_height")]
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
        let text = hex::encode(transaction.to_bytes(self.target));
        self.client.request("/api/v1/tx", Some(("text/plain", &text)), |reply| {
            let doubt = || Err(reply.server_fault());
            let complaint = match answer::open(&reply)? {
                Ok(Value::String(answer)) => match answer.parse::<Txid>() {
                    Ok(named) if named == txid => return Ok(()),
                    Err(_) if !answer.is_empty() => Complaint::plain(answer),
                    _ => return doubt(),
                },
                Ok(_) => return doubt(),
                Err(complaint) => complaint,
            };
            if complaint.is_already_known() {
                Ok(())
            } else if (300..400).contains(&reply.status) || complaint.is_unknown_route() {
                Err(complaint.into_error("/tx").into())
            } else if complaint.leaves_doubt() || (reply.is_repeat && complaint.blames_inputs()) {
                doubt()
            } else {
                Err(remote::refusal(&complaint.text).into())
            }
        })
    }
}
