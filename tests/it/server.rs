//! A loopback HTTP server for the tests of the network providers.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use covenantry::provider::Endpoint;

#[derive(Default)]
pub struct Request {
    pub path: String,
    pub authorization: String,
    pub body: String,
}

/// A status and a body, or nothing to hang up.
pub type Response = Option<(u16, String)>;

pub struct Server {
    address: SocketAddr,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handler: impl Fn(&Request) -> Response + Send + 'static) -> Server {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Server { address: listener.local_addr().unwrap(), stopped: Arc::default() };
        let stopped = server.stopped.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                if stopped.load(Ordering::SeqCst) {
                    return;
                } else if let Some((status, body)) = read(&stream).and_then(|r| handler(&r)) {
                    let head = format!("HTTP/1.1 {status} -\r\nConnection: close\r\n");
                    let reply = format!("{head}Content-Length: {}\r\n\r\n{body}", body.len());
                    stream.write_all(reply.as_bytes()).ok();
                }
            }
        });
        server
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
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

fn read(stream: &TcpStream) -> Option<Request> {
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
