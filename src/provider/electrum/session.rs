//! Requests to an Electrum server, repeated when it is lost or busy.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::protocol::{self, Complaint, Features};
use crate::chain::Network;
use crate::provider::ProviderError;
use crate::provider::remote::{Clock, Endpoint};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(6);

/// The result, or the server's complaint.
pub(in crate::provider) type Answer = Result<Result<Value, Complaint>, ProviderError>;

/// A connection that opens again when it is lost, and [`greet`]s the server each time.
pub(in crate::provider) trait Link: Clock {
    fn endpoint(&self) -> &Endpoint;

    fn attempt(&self, method: &str, params: &Value) -> Answer;
}

pub(super) struct Session {
    pub(super) link: Box<dyn Link>,
}

/// Agrees on a version, and learns the network. It must be the one that was `known` before.
pub(in crate::provider) fn greet(
    known: Option<Network>,
    mut exchange: impl FnMut(&str, &Value) -> Answer,
) -> Result<Network, ProviderError> {
    let mut call = |method, params| exchange(method, &params)?.map_err(|it| it.into_error(method));
    call("server.version", json!(["covenantry", protocol::VERSIONS]))?;
    let features: Features =
        protocol::read("server.features", call("server.features", json!([]))?)?;
    let network = features.network()?;
    if known.is_some_and(|known| known != network) {
        return Err(ProviderError::Endpoint("the server has moved to another network".to_owned()));
    }
    Ok(network)
}

impl Session {
    pub(super) fn endpoint(&self) -> &Endpoint {
        self.link.endpoint()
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

    /// The request must be safe to repeat.
    fn ask(&self, method: &str, params: &Value) -> Answer {
        let (mut retries, mut pause) = (self.endpoint().retries, FIRST_PAUSE);
        loop {
            let outcome = self.link.attempt(method, params);
            let is_lost = matches!(outcome, Err(ProviderError::Connection(_)));
            let is_busy = matches!(&outcome, Ok(Err(complaint)) if complaint.may_pass());
            if retries == 0 || !(is_lost || is_busy) {
                return outcome;
            }
            self.link.sleep(pause);
            (retries, pause) = (retries - 1, LONGEST_PAUSE.min(2 * pause));
        }
    }
}
