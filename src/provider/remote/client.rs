//! HTTP requests with a timeout, bounded retries and a cap on the reply.

use std::fmt;
use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant, SystemTime};

use bitcoin::base64::Engine;
use bitcoin::base64::engine::general_purpose::STANDARD;
use ureq::Agent;
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use super::endpoint::{Credentials, Endpoint};
use super::{MAX_TIMEOUT, bad_endpoint, excerpt};
use crate::input::{self, InputError};
use crate::provider::ProviderError;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_POLL: Duration = Duration::from_secs(1);
const MAX_COOKIE: u64 = 4096;

pub(in crate::provider) struct Client {
    agent: Agent,
    endpoint: Endpoint,
    /// Once the cookie has been read, its absence means that the node is restarting.
    has_had_cookie: AtomicBool,
}

/// Why one attempt gave no answer.
pub(in crate::provider) enum Failure {
    /// Trying again would not help.
    Final(ProviderError),
    /// Worth one of the endpoint's retries, after any pause that the server names.
    Passing(ProviderError, Option<Duration>),
    /// The node will be ready in its own time, which is waited for up to the timeout.
    NotReady(ProviderError),
}

impl From<ProviderError> for Failure {
    fn from(error: ProviderError) -> Failure {
        Failure::Final(error)
    }
}

pub(in crate::provider) struct Reply {
    pub(in crate::provider) status: u16,
    pub(in crate::provider) body: String,
    /// Whether an earlier attempt may have arrived, although it was not answered.
    #[cfg_attr(
        not(feature = "http"),
        expect(dead_code, reason = "a node can be asked what it has")
    )]
    pub(in crate::provider) is_repeat: bool,
}

impl Reply {
    /// A server's own failure, which says nothing of what became of the request.
    pub(in crate::provider) fn server_fault(&self) -> Failure {
        let why = format!("HTTP {}: {}", self.status, excerpt(&self.body));
        Failure::Passing(ProviderError::Connection(why), None)
    }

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

/// A `Retry-After` header, which holds seconds or a date.
fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    if let Ok(seconds) = value.trim().parse() {
        return Some(Duration::from_secs(seconds));
    }
    Some(httpdate::parse_http_date(value.trim()).ok()?.duration_since(now).unwrap_or_default())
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
        let uri: Uri = endpoint.url.parse().unwrap_or_default();
        let (Some("http" | "https"), Some(host)) = (uri.scheme_str(), uri.authority()) else {
            return Err(bad_endpoint("the address must be of the form http(s)://host[:port]"));
        };
        if host.as_str().contains('@') {
            return Err(bad_endpoint("give the login to `Endpoint::password`, not in the address"));
        }
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let roots: Option<RootCerts> =
            endpoint.roots.as_deref().map(root_certificates).transpose()?;
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and builds far faster")]
        let tls: TlsConfig = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()))
            .root_certs(roots.unwrap_or(RootCerts::WebPki))
            .build();
        let agent: Agent = Agent::config_builder()
            .tls_config(tls)
            .proxy(endpoint.route.proxy(&uri, variable)?)
            .timeout_global(Some(endpoint.timeout.min(MAX_TIMEOUT)))
            .http_status_as_error(false)
            .max_redirects(0)
            .build()
            .new_agent();
        Ok(Client { agent, endpoint, has_had_cookie: AtomicBool::new(false) })
    }

    #[cfg(feature = "rpc")]
    pub(in crate::provider) fn endpoint(&self) -> &Endpoint {
        &self.endpoint
    }

    pub(in crate::provider) fn fee_ceiling(&self) -> u64 {
        self.endpoint.fee_ceiling
    }

    /// Posts `body`, a content type and a text, or without one gets, until `read` takes the reply.
    /// The request must be safe to repeat.
    pub(in crate::provider) fn request<T>(
        &self,
        path: &str,
        body: Option<(&str, &str)>,
        read: impl Fn(Reply) -> Result<T, Failure>,
    ) -> Result<T, ProviderError> {
        let Endpoint { retries, timeout, .. } = self.endpoint;
        let (start, mut used, mut pause, mut is_repeat) = (Instant::now(), 0, FIRST_PAUSE, false);
        loop {
            let wait = match self.attempt(path, body, is_repeat).and_then(&read) {
                Ok(answer) => return Ok(answer),
                Err(Failure::Passing(error, Some(asked))) if asked > timeout.min(MAX_TIMEOUT) => {
                    let (ProviderError::Connection(why), seconds) = (&error, asked.as_secs())
                    else {
                        return Err(error);
                    };
                    return Err(ProviderError::Connection(format!(
                        "{why}; try again in {seconds} seconds"
                    )));
                }
                Err(Failure::Passing(error, asked)) if used < retries => {
                    is_repeat |= matches!(error, ProviderError::Connection(_));
                    used += 1;
                    pause.max(asked.unwrap_or_default())
                }
                Err(Failure::NotReady(_)) if retries > 0 && start.elapsed() < timeout => {
                    pause.min(LONGEST_POLL)
                }
                // What was posted before may have arrived, and only this error says so.
                Err(Failure::Final(
                    error @ (ProviderError::Unauthorized
                    | ProviderError::Endpoint(_)
                    | ProviderError::Reply(_)),
                )) if is_repeat && body.is_some() => {
                    return Err(ProviderError::Connection(format!(
                        "an answer was lost, and then {error}"
                    )));
                }
                Err(
                    Failure::Final(error) | Failure::Passing(error, _) | Failure::NotReady(error),
                ) => return Err(error),
            };
            std::thread::sleep(wait);
            pause = (2 * pause).min(64 * FIRST_PAUSE);
        }
    }

    fn attempt(
        &self,
        path: &str,
        body: Option<(&str, &str)>,
        is_repeat: bool,
    ) -> Result<Reply, Failure> {
        let mut request = Request::builder().uri(format!("{}{path}", self.endpoint.url));
        let login = self.login()?;
        if let Some(login) = &login {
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
        let limit = self.endpoint.max_reply;
        let lost = |error: ureq::Error| match error {
            ureq::Error::BodyExceedsLimit(_) => Failure::Final(ProviderError::Reply(format!(
                "it is longer than the limit of {limit} bytes"
            ))),
            other => Failure::Passing(ProviderError::Connection(excerpt(&other.to_string())), None),
        };
        let mut response = outcome.map_err(lost)?;
        let status = response.status().as_u16();
        if matches!(status, 401 | 403) {
            // A node that has just restarted has written another cookie.
            let is_stale = self.login()? != login;
            let error = ProviderError::Unauthorized;
            return Err(if is_stale { Failure::Passing(error, None) } else { error.into() });
        }
        let header = response.headers().get("Retry-After").and_then(|value| value.to_str().ok());
        let asked = header.and_then(|value| retry_after(value, SystemTime::now()));
        let reader = response.body_mut().with_config().limit(limit.saturating_add(1));
        let body = String::from_utf8_lossy(&reader.read_to_vec().map_err(lost)?).into_owned();
        if matches!(status, 408 | 429 | 502..=504) || (status >= 500 && asked.is_some()) {
            let why = format!("HTTP {status}: {}", excerpt(&body));
            return Err(Failure::Passing(ProviderError::Connection(why), asked));
        }
        Ok(Reply { status, body, is_repeat })
    }

    fn login(&self) -> Result<Option<String>, Failure> {
        let path = match &self.endpoint.credentials {
            None => return Ok(None),
            Some(Credentials::Password(login)) => return Ok(Some(login.clone())),
            Some(Credentials::Cookie(path)) => path,
        };
        let error = match input::read_file(path, MAX_COOKIE) {
            Ok(cookie) => {
                self.has_had_cookie.store(true, Ordering::Relaxed);
                return Ok(Some(cookie.trim().to_owned()));
            }
            Err(error) => error,
        };
        let why = format!("cannot read the cookie {}: {error}", path.display());
        let is_missing = matches!(&error, InputError::Io(io) if io.kind() == ErrorKind::NotFound);
        Err(match (is_missing, self.has_had_cookie.load(Ordering::Relaxed)) {
            (true, true) => Failure::NotReady(ProviderError::Connection(why)),
            (true, false) => Failure::Passing(bad_endpoint(why), None),
            (false, _) => bad_endpoint(why).into(),
        })
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.endpoint.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        let read = |value| retry_after(value, now).map(|wait| wait.as_secs());
        assert_eq!(read(" 7"), Some(7));
        assert_eq!(read("Thu, 01 Jan 1970 00:01:30 GMT"), Some(30));
        assert_eq!(read("Thu, 01 Jan 1970 00:00:30 GMT"), Some(0));
        assert_eq!(read("soon"), None);
    }
}
