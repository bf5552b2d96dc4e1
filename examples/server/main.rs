//! TicTacToe over Socket.IO, with a page to play it on. The server holds both players' keys, on
//! simulated chains, and the covenant is the referee.

#[path = "../common/claim.rs"]
mod claim;
mod dealer;
mod events;
mod hall;
#[path = "../common/noughts.rs"]
mod noughts;
mod room;
mod saved;
mod seats;
mod sockets;
#[path = "../common/table.rs"]
mod table;
#[cfg(test)]
mod tests;

use std::io::{self, Write};
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::Html;
use axum::routing::get;
use axum::serve::ListenerExt;
use clap::Parser;
use tokio::net::TcpListener;
use tower_http::cors::CorsLayer;

use hall::Hall;
use table::{Fallible, Setup};

const PAGE: &str = concat!(
    include_str!("page/index.html"),
    "<style>\n",
    include_str!("page/style.css"),
    "</style>\n<script type=\"module\" src=\"/game.js\"></script>\n",
);
/// What `tsc` makes of the page's TypeScript. It is committed, so that the server needs only Rust.
const SCRIPTS: [(&str, &str); 4] = [
    ("/game.js", include_str!("page/built/game.js")),
    ("/seat.js", include_str!("page/built/seat.js")),
    ("/socket.js", include_str!("page/built/socket.js")),
    ("/view.js", include_str!("page/built/view.js")),
];
/// The page loads nothing from anywhere else.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; \
                      img-src data:; connect-src 'self' ws: wss:";

/// Serve TicTacToe over Socket.IO, and a page to play it on.
#[derive(Parser)]
#[command(name = "server")]
struct Options {
    /// The address to listen on
    #[arg(long, default_value = "127.0.0.1")]
    host: IpAddr,
    /// The port to listen on, or 0 for any free one
    #[arg(long, value_name = "N", default_value_t = 3000)]
    port: u16,
    /// Keep the matches and the seats in this file, and resume them from it
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    /// The most rooms at once
    #[arg(long, value_name = "N", default_value_t = 1_000)]
    rooms: usize,
    /// How long a match waits in an empty room
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    expiry: u64,
    /// How long a player may be away before the other can end the match
    #[arg(long, value_name = "SECONDS", default_value_t = 15)]
    grace: u64,
    #[command(flatten)]
    setup: Setup,
}

// On one thread the handlers run in the order that their events arrived.
#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    table::exit(run(Options::parse()).await)
}

async fn run(options: Options) -> Fallible {
    let address: SocketAddr = SocketAddr::new(options.host, options.port);
    let listener: TcpListener = TcpListener::bind(address)
        .await
        .map_err(|error| format!("cannot listen on {address}: {error}"))?;
    let hall: Hall = Hall::open(&options)?;
    // The players need no log, so a closed or full one stops nothing.
    drop(writeln!(io::stdout(), "Playing at http://{}/ {hall}", listener.local_addr()?));
    serve(listener, hall).await
}

async fn serve(listener: TcpListener, hall: Hall) -> Fallible {
    let (layer, hall_stopped) = sockets::layer(hall);
    let with_script = |app: Router, (path, script): (&str, &'static str)| {
        app.route(path, get(async move || ([(CONTENT_TYPE, "text/javascript")], script)))
    };
    let app: Router = SCRIPTS
        .into_iter()
        .fold(Router::new(), with_script)
        .route("/", get(async || ([(CONTENT_SECURITY_POLICY, POLICY)], Html(PAGE))))
        .layer(layer)
        // Older clients send credentials, which a wildcard would refuse.
        .layer(CorsLayer::very_permissive());
    tokio::select! {
        served = axum::serve(listener.tap_io(|stream| drop(stream.set_nodelay(true))), app) => Ok(served?),
        _ = hall_stopped => Err("the rooms have stopped".into()),
    }
}
