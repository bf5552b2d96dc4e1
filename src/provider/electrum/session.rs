//! Requests to an Electrum server over one connection, which is opened again when it is lost.

use std::io::{self, ErrorKind};
use std::sync::Mutex;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::channel::Channel;
use super::protocol::{self, Complaint, Features};
use crate::chain::Network;
use crate::provider::ProviderError;
use crate::provider::remote::{Dialer, Endpoint, Stream, excerpt, lock};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(6);

pub(super) struct Session {
    dialer: Dialer,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    channel: Option<Channel<Box<dyn Stream>>>,
    requests: u64,
    /// As the first connection reported it.
    network: Option<Network>,
}

type Answer = Result<Result<Value, Complaint>, ProviderError>;

impl Session {
    pub(super) fn open(endpoint: Endpoint) -> Result<(Session, Network), ProviderError> {
        let session = Session { dialer: Dialer::new(endpoint)?, state: Mutex::default() };
        session.call::<Value>("server.ping", json!([]))?;
        let network = lock(&session.state).network.expect("an answer follows a greeting");
        Ok((session, network))
    }

    pub(super) fn endpoint(&self) -> &Endpoint {
        &self.dialer.endpoint
    }

    pub(super) fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<T, ProviderError> {
        protocol::read(method, self.ask(method, &params)?.map_err(|it| it.into_error(method))?)
    }

    /// As [`call`](Session::call), with nothing for a transaction that the server does not know.
    pub(super) fn look_up<T: DeserializeOwned>(
        &self,
        method: &str,
        params: Value,
    ) -> Result<Option<T>, ProviderError> {
        match self.ask(method, &params)? {
            Ok(result) => protocol::read(method, result),
            Err(complaint) if complaint.is_unknown_transaction() => Ok(None),
            Err(complaint) => Err(complaint.into_error(method)),
        }
    }

    /// The result, or the server's complaint. The request must be safe to repeat.
    fn ask(&self, method: &str, params: &Value) -> Answer {
        let mut state = lock(&self.state);
        // Servers hang up on an idle client, and finding that out uses up no retry.
        let mut is_stale = state.channel.is_some();
        let (mut retries, mut pause) = (self.endpoint().retries, FIRST_PAUSE);
        loop {
            self.dialer.start_clock();
            let outcome =
                self.greet(&mut state).and_then(|()| self.exchange(&mut state, method, params));
            if outcome.is_err() {
                state.channel = None;
            }
            let is_lost = matches!(outcome, Err(ProviderError::Connection(_)));
            let is_busy = matches!(&outcome, Ok(Err(complaint)) if complaint.may_pass());
            if std::mem::take(&mut is_stale) && is_lost && self.dialer.has_time_left() {
                continue;
            } else if retries == 0 || !(is_lost || is_busy) {
                return outcome;
            }
            std::thread::sleep(pause);
            (retries, pause) = (retries - 1, LONGEST_PAUSE.min(2 * pause));
        }
    }

    /// Connects if need be, agrees on a version, and learns the network.
    fn greet(&self, state: &mut State) -> Result<(), ProviderError> {
        if state.channel.is_some() {
            return Ok(());
        }
        let limit = usize::try_from(self.endpoint().max_reply).unwrap_or(usize::MAX);
        let opened = self.dialer.dial().and_then(|stream| match &self.dialer.websocket {
            Some(url) => Channel::websocket_to(url, stream, limit),
            None => Ok(Channel::lines(stream, limit)),
        });
        state.channel = Some(opened.map_err(|error| self.lost(&error))?);
        let mut call = |method, params| {
            self.exchange(state, method, &params)?.map_err(|it| it.into_error(method))
        };
        call("server.version", json!(["covenantry", protocol::VERSIONS]))?;
        let features: Features =
            protocol::read("server.features", call("server.features", json!([]))?)?;
        let network = features.network()?;
        if *state.network.get_or_insert(network) != network {
            return Err(ProviderError::Endpoint(
                "the server has moved to another network".to_owned(),
            ));
        }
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
            ErrorKind::FileTooLarge => ProviderError::Reply(format!(
                "it is longer than the limit of {} bytes",
                self.endpoint().max_reply
            )),
            _ => ProviderError::Connection(excerpt(&error.to_string())),
        }
    }
}
