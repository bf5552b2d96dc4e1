//! The network providers, over a host that cannot block, as JavaScript cannot.
//!
//! Work runs against a [`Record`] of the host's replies. At the first request that has none, the
//! work is stopped: that request and every later one fail. The host makes the request, adds its
//! reply, and runs the work again.

use std::cell::RefCell;
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::{Value, json};

use super::electrum::session::{self, Answer, Link};
use super::electrum::{ElectrumProvider, protocol};
use super::http::HttpProvider;
pub(crate) use super::remote::Endpoint;
use super::remote::client::{Carrier, Response, retry_after};
use super::remote::{Client, Clock, Failure, excerpt};
use super::{Provider, ProviderError};
use crate::PubKey;
use crate::chain::{Network, Txid};

/// What came of a request.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Given {
    /// Why no reply came.
    lost: Option<String>,
    text: String,
    /// The id under which an Electrum request went out.
    id: u64,
    status: u16,
    retry_after: Option<String>,
    /// Milliseconds since 1970, against which `retry_after` is read.
    now: u64,
}

#[derive(Default)]
pub(crate) struct Record {
    /// By request. One that is made again gets the next reply.
    replies: FxHashMap<String, Vec<Given>>,
    /// How many of those this run has taken.
    taken: FxHashMap<String, usize>,
    /// The pauses of this run, which are all the time that it sees pass.
    slept: Duration,
    /// The request at which it stopped.
    need: Option<Value>,
}

thread_local! {
    static RECORD: RefCell<Record> = RefCell::default();
}

impl Record {
    /// Runs `work` from its start. If it is stopped, this also gives the request that it needs.
    pub(crate) fn run<T>(
        &mut self,
        given: Option<Given>,
        work: impl FnOnce() -> T,
    ) -> (T, Option<Value>) {
        if let Some((need, given)) = self.need.take().zip(given) {
            self.replies.entry(need.to_string()).or_default().push(given);
        }
        RECORD.set(Record { replies: std::mem::take(&mut self.replies), ..Record::default() });
        let outcome = work();
        *self = RECORD.take();
        (outcome, self.need.clone())
    }
}

/// Whether the work has been stopped, so that nothing it has found since can be believed.
pub(crate) fn is_stopped() -> bool {
    RECORD.with_borrow(|record| record.need.is_some())
}

/// Drops the replies so far, which served a part of the work that will not run again.
pub(crate) fn forget_replies() {
    RECORD.set(Record::default());
}

fn request(need: Value) -> Result<Given, ProviderError> {
    let key = need.to_string();
    let given = RECORD.with_borrow_mut(|record| {
        let taken = record.taken.entry(key.clone()).or_default();
        let given = record.replies.get(&key).and_then(|replies| replies.get(*taken));
        *taken += 1;
        if given.is_none() {
            record.need.get_or_insert(need);
        }
        given.filter(|_| record.need.is_none()).cloned()
    });
    match given {
        Some(Given { lost: Some(why), .. }) => Err(ProviderError::Connection(excerpt(&why))),
        given => given.ok_or_else(|| ProviderError::Connection("the host has yet to reply".into())),
    }
}

struct Host(Endpoint);

impl Host {
    fn bounded(&self, given: Given) -> Result<Given, ProviderError> {
        let fits = given.text.len() as u64 <= self.0.max_reply;
        if fits { Ok(given) } else { Err(self.0.reply_too_long()) }
    }

    fn client(endpoint: &Endpoint) -> Client {
        Client::over(Host(endpoint.clone()), endpoint.clone())
    }
}

impl Clock for Host {
    fn now(&self) -> Duration {
        RECORD.with_borrow(|record| record.slept)
    }

    fn sleep(&self, pause: Duration) {
        drop(request(json!({"pause": pause.as_millis() as u64})));
        RECORD.with_borrow_mut(|record| record.slept += pause);
    }
}

impl Link for Host {
    fn endpoint(&self) -> &Endpoint {
        &self.0
    }

    fn attempt(&self, method: &str, params: &Value) -> Answer {
        let Given { text, id, .. } =
            self.bounded(request(json!({"method": method, "params": params}))?)?;
        let stray = || ProviderError::Reply(format!("it answers no request: {}", excerpt(&text)));
        protocol::answer(text.as_bytes(), id)?.ok_or_else(stray)
    }
}

impl Carrier for Host {
    fn carry(
        &self,
        _: &Endpoint,
        path: &str,
        body: Option<(&str, &str)>,
    ) -> Result<Response, Failure> {
        let given = request(json!({"path": path, "post": body}));
        let given = self.bounded(given.map_err(|lost| Failure::Passing(lost, None))?)?;
        let now = SystemTime::UNIX_EPOCH + Duration::from_millis(given.now);
        let retry_after = given.retry_after.and_then(|value| retry_after(&value, now));
        Ok(Response { status: given.status, retry_after, body: given.text })
    }
}

/// What the host does first on each connection to an Electrum server.
pub(crate) fn greet(endpoint: Endpoint, known: Option<Network>) -> Result<Network, ProviderError> {
    let host = Host(endpoint);
    session::greet(known, |method, params| host.attempt(method, params))
}

pub(crate) fn electrum(endpoint: Endpoint, network: Network) -> impl Provider {
    ElectrumProvider::over(Host(endpoint), network)
}

/// Unless `network` is given, the service is a simulated ledger that says so, or on the main network.
pub(crate) fn http(
    endpoint: &Endpoint,
    network: Option<Network>,
    probe: Option<Txid>,
    watched: &[PubKey],
) -> Result<impl Provider + use<>, ProviderError> {
    if network.is_none()
        && let Some(simulated) = HttpProvider::simulated_by(Host::client(endpoint))?
    {
        return Ok(simulated);
    }
    let provider =
        HttpProvider::connect_by(Host::client(endpoint), network.unwrap_or(Network::Main))?;
    probe.map(|txid| provider.accept_probe(txid)).transpose()?;
    watched.iter().for_each(|key| provider.watch(*key));
    Ok(provider)
}
