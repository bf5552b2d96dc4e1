//! Opening a provider, and its plain questions.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::job::{Asked, Job};
use super::{Error, Outcome, Request, objects, shown};
use crate::chain::Coin;
use crate::provider::TxStatus;
use crate::provider::hosted::{self, Endpoint};
use crate::{MemoryProvider, Provider, PubKey};

pub(super) enum Chain {
    Simulator(Box<MemoryProvider>),
    Remote(Box<dyn Provider>),
}

impl Chain {
    pub(super) fn provider(&self) -> &dyn Provider {
        match self {
            Chain::Simulator(chain) => chain,
            Chain::Remote(provider) => provider,
        }
    }

    /// Hands it to JavaScript.
    pub(super) fn opened(self) -> Value {
        let (target, network) = (self.provider().target(), self.provider().network());
        json!({"target": target, "network": shown::network(network), "handle": objects::keep(self)})
    }
}

impl Request {
    pub(super) fn provider(&self, job: &Rc<Job>) -> Outcome<Asked> {
        Ok(Asked { chain: self.object("provider")?, job: job.clone() })
    }

    /// The host has the address, so this holds only the limits.
    fn endpoint(&self) -> Outcome<Endpoint> {
        let mut endpoint =
            Endpoint::new("").timeout(Duration::from_millis(self.get::<u32>("timeout")?.into()));
        if let Some(retries) = self.get("retries")? {
            endpoint = endpoint.retries(retries);
        }
        if let Some(ceiling) = self.optional("feeCeiling", Request::sats)? {
            endpoint = endpoint.fee_ceiling(ceiling);
        }
        if self.get::<Option<bool>>("allowUnaudited")? == Some(true) {
            endpoint = endpoint.allow_unaudited_deployments();
        }
        Ok(endpoint)
    }
}

pub(super) fn provider(verb: &str, request: &Request, job: &Rc<Job>) -> Outcome {
    let network = || request.optional("network", Request::network);
    Ok(match verb {
        "greet" => shown::network(hosted::greet(request.endpoint()?, network()?)?),
        "electrum" => {
            let provider = hosted::electrum(request.endpoint()?, request.network("network")?);
            Chain::Remote(Box::new(provider)).opened()
        }
        "http" => {
            let watched: Vec<PubKey> = request.get::<Option<_>>("watch")?.unwrap_or_default();
            let probe = request.optional("probe", Request::parsed)?;
            let network = network()?;
            Chain::Remote(Box::new(hosted::http(&request.endpoint()?, network, probe, &watched)?))
                .opened()
        }
        _ => question(verb, request, &request.provider(job)?)?,
    })
}

fn question(verb: &str, request: &Request, chain: &Asked) -> Outcome {
    let described =
        |Coin { outpoint, output }| shown::coin(outpoint, &output, chain.target(), chain.network());
    Ok(match verb {
        "tip" => {
            chain.tip().map(|tip| json!({"height": tip.height, "medianTime": tip.median_time}))?
        }
        "address" => request.address("owner", chain)?.to_string().into(),
        "coins" => chain
            .coins(request.address("owner", chain)?.script())?
            .into_iter()
            .map(described)
            .collect(),
        "scriptCoins" => {
            let script =
                hex::decode(request.text("script")?).map_err(|why| Error::field("script", why))?;
            chain.coins(&script)?.into_iter().map(described).collect()
        }
        "coin" => chain.coin(request.parsed("outpoint")?)?.map(described).into(),
        "spender" => json!(chain.spender(request.parsed("outpoint")?)?),
        "status" => match chain.status(request.parsed("txid")?)? {
            TxStatus::Unknown => json!({"stage": "unknown"}),
            TxStatus::Unconfirmed => json!({"stage": "unconfirmed"}),
            TxStatus::Confirmed { height } => json!({"stage": "confirmed", "height": height}),
        },
        "transaction" => {
            let found = chain.transaction(request.parsed("txid")?)?;
            found.map(|found| hex::encode(found.to_bytes(chain.target()))).into()
        }
        _ => return Err(request.unknown()),
    })
}
