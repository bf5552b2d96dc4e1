//! Where a network provider connects, and within what limits.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::chain::DEFAULT_FEE_CEILING;

/// The address of a node or service, with its credentials and limits. `Debug` shows no secret.
///
/// ```
/// use std::time::Duration;
/// use covenantry::provider::Endpoint;
///
/// let node = Endpoint::new("http://127.0.0.1:18443")
///     .password("alice", "hunter2")
///     .timeout(Duration::from_secs(10))
///     .fee_ceiling(20_000);
/// assert!(!format!("{node:?}").contains("hunter2"));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Endpoint {
    pub(super) url: String,
    pub(super) credentials: Option<Credentials>,
    pub(super) roots: Option<Vec<u8>>,
    pub(super) route: Route,
    pub(in crate::provider) timeout: Duration,
    pub(in crate::provider) retries: u32,
    pub(in crate::provider) max_reply: u64,
    pub(in crate::provider) fee_ceiling: u64,
    allows_unaudited: bool,
}

#[derive(Clone)]
#[cfg_attr(
    not(any(feature = "http", feature = "rpc")),
    allow(dead_code, reason = "only HTTP has a login")
)]
pub(super) enum Credentials {
    Cookie(PathBuf),
    /// The user and the password, joined by a colon.
    Password(String),
}

#[derive(Clone)]
pub(super) enum Route {
    Environment,
    Direct,
    Through(String),
}

impl Endpoint {
    /// An `http://` or `https://` address, or for Electrum `tcp://`, `ssl://`, `ws://` or `wss://`.
    /// It is checked on connecting.
    pub fn new(url: impl Into<String>) -> Endpoint {
        Endpoint {
            url: url.into().trim().trim_end_matches('/').to_owned(),
            credentials: None,
            roots: None,
            route: Route::Environment,
            timeout: Duration::from_secs(120),
            retries: 3,
            max_reply: 32 << 20,
            fee_ceiling: DEFAULT_FEE_CEILING,
            allows_unaudited: false,
        }
    }

    /// Logs in with a node's cookie file. It is read for each request, so the node may restart.
    pub fn cookie(self, path: impl Into<PathBuf>) -> Endpoint {
        Endpoint { credentials: Some(Credentials::Cookie(path.into())), ..self }
    }

    /// Logs in with a user name and password.
    pub fn password(self, user: &str, password: &str) -> Endpoint {
        Endpoint { credentials: Some(Credentials::Password(format!("{user}:{password}"))), ..self }
    }

    /// For TLS, trusts these PEM certificates in place of the public authorities.
    pub fn root_certificates(self, pem: impl Into<Vec<u8>>) -> Endpoint {
        Endpoint { roots: Some(pem.into()), ..self }
    }

    /// Connects through this `http://` or `https://` proxy, whatever the environment says. The
    /// proxy can read all that is sent to an `http://` endpoint, its password too.
    pub fn proxy(self, url: impl Into<String>) -> Endpoint {
        Endpoint { route: Route::Through(url.into()), ..self }
    }

    /// Connects directly, whatever proxy the environment names.
    pub fn no_proxy(self) -> Endpoint {
        Endpoint { route: Route::Direct, ..self }
    }

    /// The longest that one attempt at a request may take: at first 120 seconds, since a node
    /// scans all of its coins to find an address's. It also bounds the wait for a node that is
    /// starting or scanning for another client, and for a server's `Retry-After`.
    pub fn timeout(self, timeout: Duration) -> Endpoint {
        Endpoint { timeout, ..self }
    }

    /// How often a request is repeated after a lost connection or a busy server: at first 3.
    /// With 0 nothing is waited for.
    pub fn retries(self, retries: u32) -> Endpoint {
        Endpoint { retries, ..self }
    }

    /// The most bytes in one reply: at first 32 MiB.
    pub fn max_reply(self, bytes: u64) -> Endpoint {
        Endpoint { max_reply: bytes, ..self }
    }

    /// The most satoshis that a broadcast may pay in fees: at first 1,000,000.
    pub fn fee_ceiling(self, sats: u64) -> Endpoint {
        Endpoint { fee_ceiling: sats, ..self }
    }

    /// Lets contracts be deployed on Bitcoin Cash's main network, which is otherwise refused.
    ///
    /// **Nothing here has been audited**: not the compiler, the scripts that it emits, the gallery
    /// or the wallet. A fault in any of them can lose every coin in a contract, for good.
    pub fn allow_unaudited_deployments(self) -> Endpoint {
        Endpoint { allows_unaudited: true, ..self }
    }

    pub(in crate::provider) fn reply_too_long(&self) -> crate::ProviderError {
        let why = format!("it is longer than the limit of {} bytes", self.max_reply);
        crate::ProviderError::Reply(why)
    }

    /// Keeps real money out of covenants until the caller has accepted the risk.
    #[cfg(any(feature = "electrum", feature = "npm", feature = "rpc"))]
    pub(in crate::provider) fn check_unaudited(
        &self,
        network: crate::chain::Network,
    ) -> Result<(), crate::ProviderError> {
        if network != crate::chain::Network::Main || self.allows_unaudited {
            return Ok(());
        }
        let why = "this is the main network, and Covenantry has not been audited; to accept that risk, use `Endpoint::allow_unaudited_deployments` or `--allow-unaudited`";
        Err(crate::ProviderError::UnsafeToDeploy(why.to_owned()))
    }
}

impl fmt::Debug for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Hosted nodes put their access tokens in the path.
        let address: &str = self.url.rsplit(['@']).next().unwrap_or_default();
        let address: &str = address.split_once("://").map_or(address, |(_, rest)| rest);
        formatter
            .debug_struct("Endpoint")
            .field("host", &address.split(['/', '?']).next().unwrap_or_default())
            .field("timeout", &self.timeout)
            .field("retries", &self.retries)
            .field("max_reply", &self.max_reply)
            .field("fee_ceiling", &self.fee_ceiling)
            .field("allows_unaudited", &self.allows_unaudited)
            .finish_non_exhaustive()
    }
}
