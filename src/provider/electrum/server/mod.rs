//! A ledger file on loopback, in Electrum's protocol.

mod client;
mod index;

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use client::Client;
use index::Indexer;

use super::channel::Channel;
use crate::provider::{LedgerFile, Provider};

/// How often a connection looks for changes to tell its subscriptions of.
const POLL: Duration = Duration::from_millis(100);
/// The longest wait for a client that is in the middle of a handshake, or does not read.
const PATIENCE: Duration = Duration::from_secs(5);
/// The hex of the largest transaction, and as much again.
const MAX_REQUEST: usize = 4 << 20;
const MAX_CONNECTIONS: usize = 256;

/// A [`LedgerFile`] of Bitcoin Cash that answers as Fulcrum does, with subscriptions. It listens on
/// one loopback port, for both TCP and WebSocket, until it is dropped.
///
/// Its block headers hold only a time, and it gives no Merkle proofs, so a wallet that checks proof
/// of work will not follow it.
///
/// ```
/// use covenantry::provider::{ElectrumProvider, ElectrumServer, Endpoint, LedgerFile};
/// use covenantry::{Key, MemoryProvider, Target, Wallet};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("chain.json");
/// let (chain, key) = (MemoryProvider::new(Target::BitcoinCash), Key::random());
/// chain.fund(key.public(), 5_000)?;
/// let server = ElectrumServer::start(LedgerFile::create(&path, &chain)?.into(), 0)?;
///
/// let remote = ElectrumProvider::connect(Endpoint::new(server.websocket_url()))?;
/// assert_eq!(Wallet::new(&remote, &key).balance()?, 5_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ElectrumServer {
    address: SocketAddr,
    is_stopped: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl ElectrumServer {
    /// Starts serving `ledger` on this port, or with 0 on any free one.
    ///
    /// # Errors
    /// If the port is taken; or with [`ErrorKind::InvalidInput`], if the ledger is of another chain.
    pub fn start(ledger: Arc<LedgerFile>, port: u16) -> io::Result<ElectrumServer> {
        if ledger.target() != super::TARGET {
            let why = format!(
                "only a ledger for bch is served as Electrum, not one for {}",
                ledger.target()
            );
            return Err(io::Error::new(ErrorKind::InvalidInput, why));
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let (address, is_stopped) = (listener.local_addr()?, Arc::new(AtomicBool::new(false)));
        let flag = is_stopped.clone();
        let thread = thread::Builder::new()
            .spawn(move || listen(&listener, &Indexer::new(ledger), &flag))?;
        Ok(ElectrumServer { address, is_stopped, thread: Some(thread) })
    }

    /// Where it listens, such as `tcp://127.0.0.1:50001`.
    pub fn url(&self) -> String {
        format!("tcp://{}", self.address)
    }

    /// The same port for a web page, such as `ws://127.0.0.1:50001`.
    pub fn websocket_url(&self) -> String {
        format!("ws://{}", self.address)
    }
}

impl Drop for ElectrumServer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        // A connection wakes the listener.
        if let (Ok(_), Some(thread)) = (TcpStream::connect(self.address), self.thread.take()) {
            drop(thread.join());
        }
    }
}

fn listen(listener: &TcpListener, indexer: &Indexer, is_stopped: &AtomicBool) {
    thread::scope(|scope| {
        let mut connections = Vec::new();
        for socket in listener.incoming().take_while(|_| !is_stopped.load(Ordering::SeqCst)) {
            connections
                .retain(|connection: &thread::ScopedJoinHandle<'_, _>| !connection.is_finished());
            match socket {
                Ok(socket) if connections.len() < MAX_CONNECTIONS => {
                    let serve = move || converse(&socket, indexer, is_stopped);
                    connections.extend(thread::Builder::new().spawn_scoped(scope, serve));
                }
                _ => thread::sleep(POLL),
            }
        }
    });
}

/// What `read` gives, or nothing if the client has been silent for a while.
fn unless_silent<T>(read: io::Result<T>) -> io::Result<Option<T>> {
    match read {
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn converse(socket: &TcpStream, indexer: &Indexer, is_stopped: &AtomicBool) -> io::Result<()> {
    let is_running = || !is_stopped.load(Ordering::SeqCst);
    socket.set_nodelay(true)?;
    socket.set_write_timeout(Some(PATIENCE))?;
    socket.set_read_timeout(Some(POLL))?;
    let mut first = [0];
    while is_running() && unless_silent(socket.peek(&mut first))?.is_none() {}
    // A WebSocket opens with `GET`, and no JSON does.
    let mut channel = if first == *b"G" {
        socket.set_read_timeout(Some(PATIENCE))?;
        Channel::accept_websocket(socket, MAX_REQUEST)?
    } else {
        Channel::lines(socket, MAX_REQUEST)
    };
    socket.set_read_timeout(Some(POLL))?;
    let mut client = Client::new(indexer);
    while is_running() {
        let answer = unless_silent(channel.receive())?.and_then(|request| client.answer(&request));
        for message in answer.into_iter().chain(client.news()) {
            channel.send(&message.to_string())?;
        }
    }
    Ok(())
}
