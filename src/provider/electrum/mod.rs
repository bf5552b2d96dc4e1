//! Bitcoin Cash through an Electrum server, and a simulated chain served in the same protocol.

#[cfg(feature = "electrum")]
mod channel;
pub(super) mod protocol;
#[cfg(feature = "electrum")]
mod server;
pub(super) mod session;
#[cfg(feature = "electrum")]
mod socket;

use std::fmt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use protocol::{Entry, Headers, Height, TIME_SPAN, script_hash};
#[cfg(feature = "electrum")]
pub use server::ElectrumServer;
use session::Session;

#[cfg(feature = "electrum")]
use super::Endpoint;
use super::remote::{self, lock};
use super::{Provider, ProviderError, Tip, TxStatus};
use crate::Target;
use crate::chain::rules::{self, consensus};
use crate::chain::{Coin, FeeRate, Network, OutPoint, Reason, Transaction, TxOut, Txid};

const TARGET: Target = Target::BitcoinCash;
/// The most bytes of transactions that are remembered.
const MAX_CACHE: usize = 32 << 20;
/// How often a question of several requests is put, when the chain changes between them.
const ATTEMPTS: usize = 3;

/// Bitcoin Cash through Fulcrum, the Electrum server that its wallets use.
///
/// The address starts with `tcp://`, `ssl://`, `ws://` or `wss://`. A transaction is believed only
/// if it has the id that was asked for. For which ones are on the chain, and which coins are
/// unspent, the server is trusted, so use your own where money is at stake.
///
/// ```no_run
/// use covenantry::Provider;
/// use covenantry::provider::{ElectrumProvider, Endpoint};
///
/// let chain = ElectrumProvider::connect(Endpoint::new("tcp://127.0.0.1:50001"))?;
/// println!("{:?} at height {}", chain.network(), chain.tip()?.height);
/// # Ok::<(), covenantry::ProviderError>(())
/// ```
pub struct ElectrumProvider {
    session: Session,
    network: Network,
    cache: Mutex<Cache>,
}

/// Transactions by id. That one is here does not say that the chain still has it.
#[derive(Default)]
struct Cache {
    transactions: FxHashMap<Txid, Arc<Transaction>>,
    size: usize,
}

/// What a script's history says of one of its coins that is not unspent.
enum Search {
    Spender(Txid),
    /// It has the coin's own transaction, and no spender.
    Fruitless,
    /// It lacks even that.
    Incomplete,
}

impl ElectrumProvider {
    /// Connects, and asks the server which network it is on.
    ///
    /// # Errors
    /// If the endpoint is malformed or silent, speaks no protocol from 1.5.1 to 1.5.3, or does not
    /// serve Bitcoin Cash.
    #[cfg(feature = "electrum")]
    pub fn connect(endpoint: Endpoint) -> Result<ElectrumProvider, ProviderError> {
        let (session, network) = socket::open(endpoint)?;
        Ok(ElectrumProvider { session, network, cache: Mutex::default() })
    }

    /// Over a link that has greeted a server on `network`.
    #[cfg(feature = "npm")]
    pub(super) fn over(link: impl session::Link + 'static, network: Network) -> ElectrumProvider {
        let session = Session { link: Box::new(link) };
        ElectrumProvider { session, network, cache: Mutex::default() }
    }

    /// Makes any other request. It is sent again if its answer is lost.
    ///
    /// # Errors
    /// With the server's message, or if it gives no answer.
    pub fn call(&self, method: &str, params: Value) -> Result<Value, ProviderError> {
        self.session.call(method, params)
    }

    fn remember(&self, txid: Txid, transaction: Transaction) -> Arc<Transaction> {
        let (mut cache, transaction) = (lock(&self.cache), Arc::new(transaction));
        if cache.size > MAX_CACHE {
            *cache = Cache::default();
        }
        if cache.transactions.insert(txid, transaction.clone()).is_none() {
            cache.size += transaction.size(TARGET);
        }
        transaction
    }

    fn fetch(&self, txid: Txid) -> Result<Option<Arc<Transaction>>, ProviderError> {
        let text: Option<String> =
            self.session.look_up("blockchain.transaction.get", json!([txid]))?;
        text.map(|text| Ok(self.remember(txid, remote::decode(TARGET, &text, txid)?))).transpose()
    }

    /// The transaction, even if the chain has since dropped it.
    fn recall(&self, txid: Txid) -> Result<Option<Arc<Transaction>>, ProviderError> {
        let known = lock(&self.cache).transactions.get(&txid).cloned();
        known.map_or_else(|| self.fetch(txid), |known| Ok(Some(known)))
    }

    /// An output that is, or once was, a coin.
    fn output(&self, outpoint: OutPoint) -> Result<Option<TxOut>, ProviderError> {
        let parent = self.recall(outpoint.txid)?;
        let output = parent.and_then(|parent| parent.outputs.get(outpoint.vout as usize).cloned());
        Ok(output.filter(|output| !rules::is_unspendable(TARGET, output)))
    }

    fn is_unspent(&self, OutPoint { txid, vout }: OutPoint) -> Result<bool, ProviderError> {
        // No transaction has room for more outputs, and the server takes no greater index.
        const MAX_OUTPUTS: u32 = 1 << 17;
        let ask = || {
            self.session.call::<Option<IgnoredAny>>("blockchain.utxo.get_info", json!([txid, vout]))
        };
        Ok(vout < MAX_OUTPUTS && ask()?.is_some())
    }

    /// A spend is in the history of the script that it spends from, no earlier than the coin.
    fn search(
        &self,
        outpoint: OutPoint,
        script: &[u8],
        made: TxStatus,
    ) -> Result<Search, ProviderError> {
        /// Most coins move soon, so following a long history does not fetch it whole at each step.
        const SOON: u32 = 16;
        let hash = script_hash(script);
        let requests = match made {
            TxStatus::Confirmed { height } => {
                let later = height.saturating_add(SOON);
                vec![
                    ("get_history", json!([hash, height, later])),
                    ("get_history", json!([hash, later, -1])),
                ]
            }
            _ => vec![("get_mempool", json!([hash]))],
        };
        let mut found = Search::Incomplete;
        for (method, params) in requests {
            let history: Vec<Entry> =
                self.session.call(&format!("blockchain.scripthash.{method}"), params)?;
            for Entry { tx_hash, .. } in history {
                let spends =
                    |tx: Arc<Transaction>| tx.inputs.iter().any(|input| input.outpoint == outpoint);
                if tx_hash == outpoint.txid {
                    found = Search::Fruitless;
                } else if self.recall(tx_hash)?.is_some_and(spends) {
                    return Ok(Search::Spender(tx_hash));
                }
            }
        }
        Ok(found)
    }

    fn send(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        let mut prevouts = Vec::new();
        for input in &transaction.inputs {
            prevouts.push(
                self.output(input.outpoint)?
                    .ok_or(consensus(Reason::MissingCoin(input.outpoint)))?,
            );
        }
        remote::verify(TARGET, transaction, &prevouts, self.session.endpoint().fee_ceiling)?;
        let text = hex::encode(transaction.to_bytes(TARGET));
        match self.session.call::<IgnoredAny>("blockchain.transaction.broadcast", json!([text])) {
            // Only a refusal says that the transaction did not arrive.
            Err(error @ (ProviderError::Reply(_) | ProviderError::Endpoint(_))) => Err(
                ProviderError::Connection(format!("the broadcast has no clear answer: {error}")),
            ),
            outcome => outcome.map(drop),
        }
    }

    /// The server passes a broadcast to its node, and learns of it only when it next asks the node.
    /// Until then it would list the spent coins, and not the new ones.
    fn wait_until_indexed(&self, txid: Txid) {
        const LONGEST: Duration = Duration::from_secs(30);
        let clock = &self.session.link;
        let end = clock.now() + LONGEST.min(self.session.endpoint().timeout);
        let mut pause = Duration::from_millis(20);
        while self.status(txid) == Ok(TxStatus::Unknown) && clock.now() < end {
            clock.sleep(pause);
            pause = (2 * pause).min(Duration::from_millis(250));
        }
    }
}

impl Provider for ElectrumProvider {
    fn target(&self) -> Target {
        TARGET
    }

    fn network(&self) -> Network {
        self.network
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        let params = json!([script_hash(script), "include_tokens"]);
        protocol::coins(self.session.call("blockchain.scripthash.listunspent", params)?, script)
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        let output = if self.is_unspent(outpoint)? { self.output(outpoint)? } else { None };
        Ok(output.map(|output| Coin { outpoint, output }))
    }

    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        Ok(self.fetch(txid)?.map(Arc::unwrap_or_clone))
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        let mut last = Search::Incomplete;
        for _ in 0..ATTEMPTS {
            if self.is_unspent(outpoint)? {
                return Ok(None);
            }
            let made = self.status(outpoint.txid)?;
            let output = if made == TxStatus::Unknown { None } else { self.output(outpoint)? };
            let Some(output) = output else { return Ok(None) };
            last = self.search(outpoint, &output.script, made)?;
            if let Search::Spender(txid) = last {
                return Ok(Some(txid));
            }
        }
        // Past its `max_history`, Fulcrum gives an empty history and no error.
        Err(ProviderError::Reply(match last {
            Search::Incomplete => format!(
                "{outpoint} is spent, and the server withholds its script's history, which may be longer than its `max_history`"
            ),
            _ => format!("{outpoint} is spent, and its script's history has no spender"),
        }))
    }

    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        self.session
            .look_up("blockchain.transaction.get_height", json!([txid]))
            .map(protocol::status)
    }

    fn tip(&self) -> Result<Tip, ProviderError> {
        for _ in 0..ATTEMPTS {
            let Height { height } = self.session.call("blockchain.headers.get_tip", json!([]))?;
            let first = height.saturating_sub(TIME_SPAN - 1);
            let count = height - first + 1;
            let headers: Headers =
                self.session.call("blockchain.block.headers", json!([first, count]))?;
            if let Some(median_time) = headers.median_time(count) {
                return Ok(Tip { height, median_time });
            }
        }
        Err(ProviderError::Reply("the server does not give the headers up to its tip".to_owned()))
    }

    fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        let least = self.session.call("blockchain.relayfee", json!([]))?;
        let estimate = self.session.call("blockchain.estimatefee", json!([1]))?;
        Ok(protocol::fee_rate(least).max(protocol::fee_rate(estimate)))
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        rules::check_form(TARGET, transaction)?;
        let txid = match self.send(transaction) {
            Ok(()) => transaction.txid(TARGET),
            Err(error) => remote::unless_known(self, transaction, error)?,
        };
        self.remember(txid, transaction.clone());
        self.wait_until_indexed(txid);
        Ok(txid)
    }

    fn check_deployment(&self) -> Result<(), ProviderError> {
        self.session.endpoint().check_unaudited(self.network)
    }
}

impl fmt::Debug for ElectrumProvider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut tuple = formatter.debug_tuple("ElectrumProvider");
        tuple.field(&self.network).field(self.session.endpoint()).finish()
    }
}
