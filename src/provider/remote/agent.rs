//! Carrying HTTP requests over this machine's own network, with TLS, a proxy and a login.

use std::io::ErrorKind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use bitcoin::base64::Engine;
use bitcoin::base64::engine::general_purpose::STANDARD;
use ureq::Agent;
use ureq::http::{Request, Uri};
use ureq::tls::{Certificate, PemItem, RootCerts, TlsConfig};

use super::client::{Carrier, Client, Failure, Response, retry_after};
use super::endpoint::{Credentials, Endpoint};
use super::{Clock, MAX_TIMEOUT, bad_endpoint, excerpt};
use crate::input::{self, InputError};
use crate::provider::ProviderError;

const MAX_COOKIE: u64 = 4096;

struct Native {
    agent: Agent,
    /// Once the cookie has been read, its absence means that the node is restarting.
    has_had_cookie: AtomicBool,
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
        Ok(Client::over(Native { agent, has_had_cookie: AtomicBool::new(false) }, endpoint))
    }
}

impl Clock for Native {}

impl Carrier for Native {
    fn carry(
        &self,
        endpoint: &Endpoint,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Response, Failure> {
        let mut request = Request::builder().uri(format!("{}{path}", endpoint.url));
        let login = self.login(endpoint)?;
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
        let lost = |error: ureq::Error| match error {
            ureq::Error::BodyExceedsLimit(_) => Failure::Final(endpoint.reply_too_long()),
            other => Failure::Passing(ProviderError::Connection(excerpt(&other.to_string())), None),
        };
        let mut response = outcome.map_err(lost)?;
        let status = response.status().as_u16();
        if matches!(status, 401 | 403) {
            // A node that has just restarted has written another cookie.
            let is_stale = self.login(endpoint)? != login;
            let error = ProviderError::Unauthorized;
            return Err(if is_stale { Failure::Passing(error, None) } else { error.into() });
        }
        let header = response.headers().get("Retry-After").and_then(|value| value.to_str().ok());
        let retry_after = header.and_then(|value| retry_after(value, SystemTime::now()));
        let reader = response.body_mut().with_config().limit(endpoint.max_reply.saturating_add(1));
        let body = String::from_utf8_lossy(&reader.read_to_vec().map_err(lost)?).into_owned();
        Ok(Response { status, retry_after, body })
    }
}

impl Native {
    fn login(&self, endpoint: &Endpoint) -> Result<Option<String>, Failure> {
        let path = match &endpoint.credentials {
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
