//! A loopback HTTP or HTTPS server for the tests of the network providers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use covenantry::provider::Endpoint;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{ServerConfig, ServerConnection, StreamOwned};

#[derive(Default)]
pub struct Request {
    pub path: String,
    pub authorization: String,
    pub body: String,
    /// The address that a client asked for, if it took this server for a proxy.
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "one provider tests the proxy"))]
    pub tunnel: Option<String>,
}

/// A status and a body, or nothing to hang up. A body may start with a `Retry-After` line.
pub type Response = Option<(u16, String)>;

pub struct Server {
    address: SocketAddr,
    tls: bool,
    stopped: Arc<AtomicBool>,
}

impl Server {
    /// With `tls`, it shows a certificate for 127.0.0.1 from the authority in `fixtures/tls`.
    pub fn start(tls: bool, handler: impl Fn(&Request) -> Response + Send + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server =
            Server { address: listener.local_addr().unwrap(), tls, stopped: Arc::default() };
        let stopped = server.stopped.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    return;
                } else if tls {
                    answer(encrypted(stream), &handler);
                } else {
                    answer(stream, &handler);
                }
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls { "https" } else { "http" }, self.address)
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::new(self.url())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        TcpStream::connect(self.address).ok();
    }
}

pub fn encrypted(stream: TcpStream) -> impl Read + Write {
    let pem = include_bytes!("../fixtures/tls/server.pem");
    let (certificate, key) =
        (CertificateDer::from_pem_slice(pem), PrivateKeyDer::from_pem_slice(pem));
    #[allow(deprecated, reason = "the client uses ring too")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ServerConfig::builder_with_provider(provider);
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(vec![certificate.unwrap()], key.unwrap()).unwrap();
    StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), stream)
}

fn answer(mut stream: impl Read + Write, handler: impl Fn(&Request) -> Response) {
    let mut request = read(&mut stream);
    // As a proxy, it opens a tunnel to itself, whatever the address.
    if let Some(connect) = request.take_if(|request| !request.path.starts_with('/')) {
        stream.write_all(b"HTTP/1.1 200 -\r\n\r\n").and_then(|()| stream.flush()).ok();
        request = read(&mut stream).map(|inner| Request { tunnel: Some(connect.path), ..inner });
    }
    if let Some((status, body)) = request.and_then(|request| handler(&request)) {
        let header = body.starts_with("Retry-After:").then(|| body.find("\r\n").unwrap() + 2);
        let (header, body) = body.split_at(header.unwrap_or(0));
        let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\n{header}");
        let reply = format!("{head}Content-Length: {}\r\n\r\n{body}", body.len());
        stream.write_all(reply.as_bytes()).and_then(|()| stream.flush()).ok();
    }
}

fn read(stream: impl Read) -> Option<Request> {
    let (mut reader, mut request, mut length) = (BufReader::new(stream), Request::default(), 0);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
    request.path = lines.next()?.split(' ').nth(1)?.to_owned();
    for line in lines {
        match line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value))? {
            (name, value) if name == "content-length" => length = value.parse().ok()?,
            (name, value) if name == "authorization" => request.authorization = value.to_owned(),
            _ => {}
        }
    }
    reader.take(length).read_to_string(&mut request.body).ok()?;
    Some(request)
}
