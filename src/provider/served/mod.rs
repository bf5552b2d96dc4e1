//! A ledger file on loopback, in OP_CAT Layer's HTTP API.

mod routes;

use std::io;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::thread::JoinHandle;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{Method, StatusCode, Uri, header};
use axum::response::IntoResponse;
use serde_json::json;
use tokio::sync::oneshot;

use super::LedgerFile;
use routes::Routes;

/// The hex of a transaction of 8 MB, which is more than any of the chains relays.
const MAX_BODY: usize = 16 << 20;

/// A [`LedgerFile`] that answers as OP_CAT Layer's HTTP API does, whatever its target. It listens on
/// loopback until it is dropped. `HttpProvider::simulated` connects to it.
#[derive(Debug)]
pub struct HttpServer {
    address: SocketAddr,
    /// Dropping the sender stops the thread.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl HttpServer {
    /// Starts serving `ledger` on this port, or with 0 on any free one.
    ///
    /// # Errors
    /// If the port is taken.
    pub fn start(ledger: Arc<LedgerFile>, port: u16) -> io::Result<HttpServer> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        listener.set_nonblocking(true)?;
        let address = listener.local_addr()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
        let router = Router::new()
            .fallback(respond)
            .layer(DefaultBodyLimit::max(MAX_BODY))
            .with_state(Arc::new(Routes::new(ledger)));
        runtime.spawn(axum::serve(listener, router).into_future());
        let (stop, stopped) = oneshot::channel();
        let thread = std::thread::Builder::new().spawn(move || drop(runtime.block_on(stopped)))?;
        Ok(HttpServer { address, running: Some((stop, thread)) })
    }

    /// Where it listens, such as `http://127.0.0.1:3000`.
    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for HttpServer {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            drop(thread.join());
        }
    }
}

async fn respond(
    State(routes): State<Arc<Routes>>,
    method: Method,
    uri: Uri,
    body: String,
) -> impl IntoResponse {
    let answer = match method {
        // A browser asks this before it posts.
        Method::OPTIONS => Ok(Ok(json!(null))),
        _ => tokio::task::spawn_blocking(move || routes.answer(&method, &uri, &body)).await,
    };
    let (status, envelope) = match answer {
        Ok(Ok(data)) => (StatusCode::OK, json!({"code": 0, "msg": "OK", "data": data})),
        Ok(Err((status, why))) => (status, json!({"code": status.as_u16(), "msg": why})),
        Err(fault) => {
            (StatusCode::INTERNAL_SERVER_ERROR, json!({"code": 500, "msg": fault.to_string()}))
        }
    };
    let headers = [
        (header::CONTENT_TYPE, "application/json"),
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "content-type"),
    ];
    (status, headers, envelope.to_string())
}
