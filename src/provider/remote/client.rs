//! HTTP requests with a timeout, bounded retries and a cap on the reply.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use bitcoin::base64::Engine;
use bitcoin::base64::engine::general_purpose::STANDARD;
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::endpoint::{Credentials, Endpoint};
use crate::input;
use crate::provider::ProviderError;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const MAX_TIMEOUT: Duration = Duration::from_secs(86_400);
const MAX_COOKIE: u64 = 4096;

pub(in crate::provider) struct Client {
    agent: Agent,
    endpoint: Endpoint,
}

pub(in crate::provider) struct Reply {
    pub(in crate::provider) status: u16,
    pub(in crate::provider) body: String,
}

impl Reply {
    /// The error for a reply that could not be read.
    pub(in crate::provider) fn unusable(
        &self,
        request: &str,
        why: impl fmt::Display,
    ) -> ProviderError {
        let (why, body): (String, String) = (excerpt(&why.to_string()), excerpt(&self.body));
        ProviderError::Reply(format!("{request}: {why} (HTTP {}: {body})", self.status))
    }
}

/// The start of a stranger's text, fit to print.
pub(in crate::provider) fn excerpt(text: &str) -> String {
    text.trim().chars().take(300).map(|c| if c.is_control() { ' ' } else { c }).collect()
}

fn bad_endpoint(why: impl Into<String>) -> ProviderError {
    ProviderError::Endpoint(why.into())
}

fn root_certificates(pem: &[u8]) -> Result<RootCerts, ProviderError> {
    let certificate = |item: Result<PemItem<'static>, ureq::Error>| match item {
        Ok(PemItem::Certificate(certificate)) => Some(certificate),
        _ => None,
    };
    let roots: Vec<Certificate<'static>> =
        ureq::tls::parse_pem(pem).take_while(Result::is_ok).filter_map(certificate).collect();
    if roots.is_empty() {
        return Err(bad_endpoint("the root certificates are not in PEM form"));
    }
    Ok(RootCerts::new_with_certs(&roots))
}

impl Client {
    pub(in crate::provider) fn new(endpoint: Endpoint) -> Result<Client, ProviderError> {
        let uri: Option<Uri> = endpoint.url.parse().ok();
        let Some((Some("http" | "https"), Some(host))) =
            uri.as_ref().map(|uri| (uri.scheme_str(), uri.authority()))
        else {
            return Err(bad_endpoint("the address must be of the form http(s)://host[:port]"));
        };
        if host.as_str().contains('@') {
            return Err(bad_endpoint("give the login to `Endpoint::password`, not in the address"));
        }
        let ip: Option<IpAddr> = host.host().trim_matches(['[', ']']).parse().ok();
        let local: bool = host.host() == "localhost" || ip.is_some_and(|ip| ip.is_loopback());
        let roots: Option<RootCerts> =
            endpoint.roots.as_deref().map(root_certificates).transpose()?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and builds far faster")]
        let tls: TlsConfig = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(roots.unwrap_or(RootCerts::WebPki))
            .build();
        let agent: Agent = Agent::config_builder()
            .tls_config(tls)
            .proxy(if local { None } else { Proxy::try_from_env() })
            .timeout_global(Some(endpoint.timeout.min(MAX_TIMEOUT)))
            .http_status_as_error(false)
            .max_redirects(0)
            .build()
            .new_agent();
        Ok(Client { agent, endpoint })
    }

    pub(in crate::provider) fn fee_ceiling(&self) -> u64 {
        self.endpoint.fee_ceiling
    }

    /// Posts `body`, a content type and a text, or without one gets. It must be safe to repeat.
    pub(in crate::provider) fn request(
        &self,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Reply, ProviderError> {
        let mut retries: u32 = 0;
        loop {
            match self.attempt(path, body) {
                Err(ProviderError::Connection(_)) if retries < self.endpoint.retries => {
                    std::thread::sleep(FIRST_PAUSE * (1 << retries.min(6)));
                    retries += 1;
                }
                outcome => return outcome,
            }
        }
    }

    fn attempt(&self, path: &str, body: Option<(&str, &str)>) -> Result<Reply, ProviderError> {
        let mut request = Request::builder().uri(format!("{}{path}", self.endpoint.url));
        if let Some(login) = self.login()? {
            request = request.header("Authorization", format!("Basic {}", STANDARD.encode(login)));
        }
        let unsendable = |_| bad_endpoint("the address makes no valid request");
        let outcome = match body {
            None => self.agent.run(request.body(()).map_err(unsendable)?),
            Some((kind, text)) => {
                let request = request.method("POST").header("Content-Type", kind);
                self.agent.run(request.body(text).map_err(unsendable)?)
            }
        };
        let limit: u64 = self.endpoint.max_reply;
        let lost = |error: ureq::Error| match error {
            ureq::Error::BodyExceedsLimit(_) => {
                ProviderError::Reply(format!("it is longer than the limit of {limit} bytes"))
            }
            other => ProviderError::Connection(other.to_string()),
        };
        let mut response = outcome.map_err(lost)?;
        let status: u16 = response.status().as_u16();
        if matches!(status, 401 | 403) {
            return Err(ProviderError::Unauthorized);
        }
        let reader = response.body_mut().with_config().limit(limit.saturating_add(1));
        let body: String =
            String::from_utf8_lossy(&reader.read_to_vec().map_err(lost)?).into_owned();
        if matches!(status, 408 | 429 | 502..=504) {
            return Err(ProviderError::Connection(format!("HTTP {status}: {}", excerpt(&body))));
        }
        Ok(Reply { status, body })
    }

    fn login(&self) -> Result<Option<String>, ProviderError> {
        Ok(match &self.endpoint.credentials {
            None => None,
            Some(Credentials::Password(login)) => Some(login.clone()),
            Some(Credentials::Cookie(path)) => {
                let cookie: String = input::read_file(path, MAX_COOKIE).map_err(|error| {
                    bad_endpoint(format!("cannot read the cookie {}: {error}", path.display()))
                })?;
                Some(cookie.trim().to_owned())
            }
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(formatter)
    }
}
