//! A lasting connection to an endpoint: TCP, through any proxy, perhaps with TLS, and with a deadline.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bitcoin::base64::Engine;
use bitcoin::base64::engine::general_purpose::STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use ureq::http::Uri;
use ureq::{Proxy, ProxyProtocol};

use super::{Endpoint, MAX_TIMEOUT, bad_endpoint, lock};
use crate::provider::ProviderError;

pub(in crate::provider) trait Stream: Read + Write + Send {}

impl<S: Read + Write + Send> Stream for S {}

/// Opens connections to an Electrum server's address.
pub(in crate::provider) struct Dialer {
    pub(in crate::provider) endpoint: Endpoint,
    host: String,
    port: u16,
    /// The address to ask for, if it is a WebSocket's.
    pub(in crate::provider) websocket: Option<String>,
    tls: Option<(Arc<ClientConfig>, ServerName<'static>)>,
    proxy: Option<Proxy>,
    deadline: Arc<Mutex<Instant>>,
}

/// A socket on which no read or write outlasts the deadline, however slowly the bytes come.
struct Timed {
    socket: TcpStream,
    deadline: Arc<Mutex<Instant>>,
}

fn time_left(deadline: &Mutex<Instant>) -> io::Result<Duration> {
    let left = lock(deadline).saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

impl Read for Timed {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(Some(time_left(&self.deadline)?))?;
        // A socket reports its timeout as if it were non-blocking.
        self.socket.read(buffer).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => ErrorKind::TimedOut.into(),
            _ => error,
        })
    }
}

impl Write for Timed {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(Some(time_left(&self.deadline)?))?;
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.socket.flush()
    }
}

fn tls_config(roots: Option<&[u8]>) -> Result<Arc<ClientConfig>, ProviderError> {
    let mut store = RootCertStore::empty();
    match roots {
        None => store.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
        Some(pem) => {
            store.add_parsable_certificates(
                CertificateDer::pem_slice_iter(pem).map_while(Result::ok),
            );
        }
    }
    if store.is_empty() {
        return Err(bad_endpoint("the root certificates are not in PEM form"));
    }
    #[allow(deprecated, reason = "ring lacks post-quantum key exchange, and builds far faster")]
    let builder =
        ClientConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder =
        builder.with_safe_default_protocol_versions().expect("ring has the usual versions");
    Ok(Arc::new(builder.with_root_certificates(store).with_no_client_auth()))
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}

impl Dialer {
    pub(in crate::provider) fn new(endpoint: Endpoint) -> Result<Dialer, ProviderError> {
        let malformed = || {
            bad_endpoint("the address must be host[:port] after tcp://, ssl://, ws:// or wss://")
        };
        let uri: Uri = endpoint.url.parse().map_err(|_| malformed())?;
        let (usual_port, is_secure, is_websocket) = match uri.scheme_str() {
            Some("tcp") => (50_001, false, false),
            Some("ssl" | "tls") => (50_002, true, false),
            Some("ws") => (50_003, false, true),
            Some("wss") => (50_004, true, true),
            _ => return Err(malformed()),
        };
        let authority = uri.authority().ok_or_else(malformed)?;
        if authority.as_str().contains('@') || endpoint.credentials.is_some() {
            return Err(bad_endpoint("Electrum's protocol has no login"));
        }
        let host = authority.host().to_owned();
        let has_port = authority.as_str().len() > host.len();
        let port = if has_port { authority.port_u16().ok_or_else(malformed)? } else { usual_port };
        let name = ServerName::try_from(unbracketed(&host).to_owned()).map_err(|_| malformed())?;
        let tls = is_secure.then(|| tls_config(endpoint.roots.as_deref())).transpose()?;

        let like_http = format!("{}://{host}", if is_secure { "https" } else { "http" });
        let variable = |name: &str| Some(std::env::var_os(name)?.to_string_lossy().into_owned());
        let proxy = endpoint.route.proxy(&like_http.parse().map_err(|_| malformed())?, variable)?;
        if proxy.as_ref().is_some_and(|proxy| proxy.protocol() != ProxyProtocol::Http) {
            return Err(bad_endpoint(
                "an Electrum server can be reached only through an http:// proxy",
            ));
        }
        Ok(Dialer {
            websocket: is_websocket.then(|| {
                format!(
                    "ws://{host}:{port}{}",
                    uri.path_and_query().map_or("/", |path| path.as_str())
                )
            }),
            tls: tls.map(|config| (config, name)),
            deadline: Arc::new(Mutex::new(Instant::now())),
            endpoint,
            host,
            port,
            proxy,
        })
    }

    /// Gives its connections the endpoint's timeout, from this moment.
    pub(in crate::provider) fn start_clock(&self) {
        *lock(&self.deadline) = Instant::now() + self.endpoint.timeout.min(MAX_TIMEOUT);
    }

    pub(in crate::provider) fn has_time_left(&self) -> bool {
        time_left(&self.deadline).is_ok()
    }

    pub(in crate::provider) fn dial(&self) -> io::Result<Box<dyn Stream>> {
        let first_hop = match &self.proxy {
            Some(proxy) => (unbracketed(proxy.host()), proxy.port()),
            None => (unbracketed(&self.host), self.port),
        };
        let mut socket = Err(io::Error::from(ErrorKind::AddrNotAvailable));
        for address in first_hop.to_socket_addrs()? {
            socket = socket
                .or_else(|_| TcpStream::connect_timeout(&address, time_left(&self.deadline)?));
        }
        let mut stream = Timed { socket: socket?, deadline: self.deadline.clone() };
        stream.socket.set_nodelay(true)?;
        if let Some(proxy) = &self.proxy {
            self.tunnel(&mut stream, proxy)?;
        }
        let Some((config, name)) = self.tls.clone() else { return Ok(Box::new(stream)) };
        let connection = ClientConnection::new(config, name).map_err(io::Error::other)?;
        Ok(Box::new(StreamOwned::new(connection, stream)))
    }

    fn tunnel(&self, stream: &mut Timed, proxy: &Proxy) -> io::Result<()> {
        const MAX_HEAD: usize = 16 << 10;
        let login = proxy.username().map(|user| {
            let pair = format!("{user}:{}", proxy.password().unwrap_or_default());
            format!("Proxy-Authorization: Basic {}\r\n", STANDARD.encode(pair))
        });
        let (to, login) = (format!("{}:{}", self.host, self.port), login.unwrap_or_default());
        stream
            .write_all(format!("CONNECT {to} HTTP/1.1\r\nHost: {to}\r\n{login}\r\n").as_bytes())?;
        // A byte at a time, so that none of the server's is taken.
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") && head.len() < MAX_HEAD {
            let mut byte = [0];
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let head = String::from_utf8_lossy(&head);
        match head.split_whitespace().nth(1) {
            Some("200") => Ok(()),
            _ => Err(io::Error::other(format!(
                "the proxy says {}",
                head.lines().next().unwrap_or_default()
            ))),
        }
    }
}
