//! One connection to an Electrum server over this machine's own network.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::{Value, json};

use super::channel::Channel;
use super::protocol;
use super::session::{Answer, Link, Session, greet};
use crate::chain::Network;
use crate::provider::ProviderError;
use crate::provider::remote::{Clock, Dialer, Endpoint, Stream, excerpt, lock};

struct Socket {
    dialer: Dialer,
    state: Mutex<State>,
    /// As the first connection reported it.
    network: Arc<OnceLock<Network>>,
}

#[derive(Default)]
struct State {
    channel: Option<Channel<Box<dyn Stream>>>,
    requests: u64,
}

pub(super) fn open(endpoint: Endpoint) -> Result<(Session, Network), ProviderError> {
    let (dialer, network) = (Dialer::new(endpoint)?, Arc::new(OnceLock::new()));
    let socket = Socket { dialer, state: Mutex::default(), network: network.clone() };
    let session = Session { link: Box::new(socket) };
    session.call::<Value>("server.ping", json!([]))?;
    Ok((session, *network.get().expect("an answer follows a greeting")))
}

impl Clock for Socket {}

impl Link for Socket {
    fn endpoint(&self) -> &Endpoint {
        &self.dialer.endpoint
    }

    fn attempt(&self, method: &str, params: &Value) -> Answer {
        let mut state = lock(&self.state);
        loop {
            let was_open = state.channel.is_some();
            self.dialer.start_clock();
            let outcome =
                self.connect(&mut state).and_then(|()| self.exchange(&mut state, method, params));
            if outcome.is_err() {
                state.channel = None;
            }
            // Servers hang up on an idle client, and finding that out uses up no retry.
            let is_lost = matches!(outcome, Err(ProviderError::Connection(_)));
            if !(was_open && is_lost && self.dialer.has_time_left()) {
                return outcome;
            }
        }
    }
}

impl Socket {
    fn connect(&self, state: &mut State) -> Result<(), ProviderError> {
        if state.channel.is_some() {
            return Ok(());
        }
        let limit = usize::try_from(self.endpoint().max_reply).unwrap_or(usize::MAX);
        let opened = self.dialer.dial().and_then(|stream| match &self.dialer.websocket {
            Some(url) => Channel::websocket_to(url, stream, limit),
            None => Ok(Channel::lines(stream, limit)),
        });
        state.channel = Some(opened.map_err(|error| self.lost(&error))?);
        let known = self.network.get().copied();
        let network = greet(known, |method, params| self.exchange(state, method, params))?;
        self.network.get_or_init(|| network);
        Ok(())
    }

    fn exchange(&self, state: &mut State, method: &str, params: &Value) -> Answer {
        state.requests += 1;
        let channel = state.channel.as_mut().expect("the caller has connected");
        let request =
            json!({"jsonrpc": "2.0", "id": state.requests, "method": method, "params": params});
        channel.send(&request.to_string()).map_err(|error| self.lost(&error))?;
        loop {
            let message = channel.receive().map_err(|error| self.lost(&error))?;
            if let Some(answer) = protocol::answer(&message, state.requests)? {
                return Ok(answer);
            }
        }
    }

    fn lost(&self, error: &io::Error) -> ProviderError {
        match error.kind() {
            ErrorKind::FileTooLarge => self.endpoint().reply_too_long(),
            _ => ProviderError::Connection(excerpt(&error.to_string())),
        }
    }
}
