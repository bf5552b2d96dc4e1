//! A chain by the name that a person gives it: a ledger's path, or a URL.

use std::fmt;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::OperateError;
use super::rehearsal::Rehearsal;
use crate::chain::{Network, Txid};
use crate::provider::{ElectrumProvider, Endpoint, HttpProvider, LedgerFile, RpcProvider};
use crate::{MemoryProvider, Provider, ProviderError};

/// Any provider, with its kind still known.
#[non_exhaustive]
pub enum Chain {
    /// A chain in this process's memory.
    Memory(MemoryProvider),
    /// A saved ledger.
    File(LedgerFile),
    /// OP_CAT Layer's API, or a served ledger.
    Http(HttpProvider),
    /// A node.
    Rpc(RpcProvider),
    /// An Electrum server, or a served ledger of Bitcoin Cash.
    Electrum(ElectrumProvider),
    /// A provider of your own.
    Other(Box<dyn Provider + Send + Sync>),
}

/// What a URL does not say. `Debug` shows no secret.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Access {
    /// The network that the chain must be on. OP_CAT Layer's API does not tell, and so needs it.
    pub network: Option<Network>,
    /// A node's cookie file.
    pub cookie: Option<PathBuf>,
    /// A user name and a password.
    pub login: Option<(String, String)>,
    /// PEM certificates to [trust](Endpoint::root_certificates) in place of the public authorities.
    pub certificates: Option<Vec<u8>>,
    /// An earlier [probe](HttpProvider::probe), which allows deploying on OP_CAT Layer.
    pub probe: Option<Txid>,
    /// The most satoshis that a broadcast may pay in fees.
    pub fee_ceiling: Option<u64>,
    /// Whether to [deploy on Bitcoin Cash's main network](Endpoint::allow_unaudited_deployments),
    /// although nothing here has been audited.
    pub allows_unaudited: bool,
}

pub(super) fn network_name(network: Network) -> &'static str {
    match network {
        Network::Simulated => "simulated",
        Network::Regtest => "regtest",
        Network::Test => "test",
        Network::Main => "main",
    }
}

impl Chain {
    /// Opens a saved ledger by its path, or connects to a URL. At an `http://` or `https://` URL it
    /// finds out whether a node, OP_CAT Layer's API or a served ledger answers. A `tcp://`, `ssl://`,
    /// `ws://` or `wss://` URL is an Electrum server's.
    ///
    /// # Errors
    /// If nothing of the kind is there, or it is on another network than `access` names.
    pub fn open(location: &str, access: &Access) -> Result<Chain, OperateError> {
        let chain = match location.trim().split_once("://") {
            None => Chain::File(
                LedgerFile::open(location)
                    .map_err(|why| OperateError::in_file(Path::new(location), why))?,
            ),
            Some(("http" | "https", _)) => Chain::over_http(access.endpoint(location), access)?,
            Some(("tcp" | "ssl" | "tls" | "ws" | "wss", _)) => {
                // A login in the environment is meant for a node.
                let access = Access { cookie: None, login: None, ..access.clone() };
                Chain::Electrum(ElectrumProvider::connect(access.endpoint(location))?)
            }
            Some(_) => {
                let why = "a chain's URL starts with http:// or https://, or for Electrum with tcp://, ssl://, ws:// or wss://";
                return Err(OperateError::Invalid(why.to_owned()));
            }
        };
        match (access.network, chain.provider().network()) {
            (Some(named), found) if named != found => Err(OperateError::Invalid(format!(
                "the chain's network is `{}`, not `{}`",
                network_name(found),
                network_name(named)
            ))),
            _ => Ok(chain),
        }
    }

    fn over_http(endpoint: Endpoint, access: &Access) -> Result<Chain, OperateError> {
        // A node answers only a login, so with one it is asked first.
        if (access.cookie.is_some() || access.login.is_some())
            && let Ok(node) = RpcProvider::connect(endpoint.clone())
        {
            return Ok(Chain::Rpc(node));
        }
        match HttpProvider::simulated(endpoint.clone()) {
            Ok(Some(ledger)) => return Ok(Chain::Http(ledger)),
            Err(error @ (ProviderError::Connection(_) | ProviderError::Endpoint(_))) => {
                return Err(error.into());
            }
            _ => {}
        }
        let service = match HttpProvider::connect(
            endpoint.clone(),
            access.network.unwrap_or(Network::Main),
        ) {
            Ok(service) => service,
            Err(_) => return Ok(Chain::Rpc(RpcProvider::connect(endpoint)?)),
        };
        if access.network.is_none() {
            let why = "OP_CAT Layer's API does not say which network it is on: name the network";
            return Err(OperateError::Invalid(why.to_owned()));
        }
        access.probe.map_or(Ok(()), |probe| service.accept_probe(probe))?;
        Ok(Chain::Http(service))
    }

    /// The chain as any provider.
    pub fn provider(&self) -> &(dyn Provider + Send + Sync) {
        match self {
            Chain::Memory(provider) => provider,
            Chain::File(provider) => provider,
            Chain::Http(provider) => provider,
            Chain::Rpc(provider) => provider,
            Chain::Electrum(provider) => provider,
            Chain::Other(provider) => provider,
        }
    }

    /// The percentage of its coins that a node has read, while it scans them for an address. Ask
    /// from another thread than the one that waits.
    pub fn scan_progress(&self) -> Option<f64> {
        let Chain::Rpc(node) = self else { return None };
        node.call("scantxoutset", json!(["status"])).ok()?["progress"].as_f64()
    }

    /// The chain as it would be after broadcasts that go nowhere.
    pub(super) fn rehearsal(&self) -> Result<Box<dyn Provider + '_>, ProviderError> {
        Ok(match self {
            Chain::Memory(chain) => Box::new(chain.fork()),
            Chain::File(file) => {
                Box::new(file.view().map_err(|why| ProviderError::Connection(why.to_string()))?)
            }
            _ => Box::new(Rehearsal::new(self.provider())),
        })
    }
}

impl Access {
    fn endpoint(&self, url: &str) -> Endpoint {
        let endpoint = match (&self.cookie, &self.login) {
            (Some(path), _) => Endpoint::new(url).cookie(path),
            (None, Some((user, password))) => Endpoint::new(url).password(user, password),
            (None, None) => Endpoint::new(url),
        };
        let endpoint =
            if self.allows_unaudited { endpoint.allow_unaudited_deployments() } else { endpoint };
        let endpoint =
            self.certificates.iter().cloned().fold(endpoint, Endpoint::root_certificates);
        self.fee_ceiling.into_iter().fold(endpoint, Endpoint::fee_ceiling)
    }
}

impl fmt::Debug for Chain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Chain({}, {:?})", self.provider().target(), self.provider().network())
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Access").field("network", &self.network).finish_non_exhaustive()
    }
}
