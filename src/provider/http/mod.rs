//! OP_CAT Layer, by its HTTP API.

mod answer;
mod api;
mod listing;
pub(crate) mod probe;

use std::collections::{BTreeMap, VecDeque};
use std::fmt;
use std::sync::Mutex;

use rustc_hash::FxHashSet;

use api::Api;

#[cfg(feature = "http")]
use super::Endpoint;
use super::remote::{self, Client, lock};
use super::{MempoolEntry, Provider, ProviderError, Tip, TxStatus, mempool};
use crate::chain::rules::{self, consensus};
use crate::chain::vm::Verifier;
use crate::chain::{Coin, FeeRate, Network, OutPoint, Reason, Transaction, TxIn, TxOut};
use crate::chain::{Flags, Txid, standard};
use crate::{Address, PubKey, Target};

/// The most spends of a covenant that one notice is traced back through.
const MAX_TRACE: usize = 1000;

/// OP_CAT Layer's HTTP API. It has been tested against a simulated service, and never against
/// the live one.
///
/// It uses the indexer's `outspend` and `scripthash` routes where the service has them. Elsewhere
/// coins are listed by address alone, and [`spender`](Provider::spender) knows only of transactions that this provider has sent, has
/// been [handed](HttpProvider::import), or has found through a [watched](HttpProvider::watch) key;
/// and a covenant's [`coin`](Provider::coin) counts as unspent until its spender is known.
///
/// ```no_run
/// use covenantry::Key;
/// use covenantry::chain::Network;
/// use covenantry::provider::{Endpoint, HttpProvider};
///
/// let key = Key::from_wif(&std::env::var("WIF")?)?;
/// let chain = HttpProvider::connect(Endpoint::new("http://127.0.0.1:3000"), Network::Test)?;
/// chain.probe(&key)?;
/// chain.watch(key.public());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct HttpProvider {
    api: Api,
    network: Network,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    probed: bool,
    watched: Vec<Address>,
    /// The transactions whose inputs are in `spenders`.
    read: FxHashSet<Txid>,
    /// More than one only after a reorganisation.
    spenders: BTreeMap<OutPoint, Vec<Txid>>,
    /// Our unconfirmed transactions, which the service's lists of coins may not show yet.
    pending: Vec<Pending>,
    /// The inputs whose scripts have passed, each with its transaction.
    judged: FxHashSet<(OutPoint, Txid)>,
}

#[derive(Clone)]
struct Pending {
    txid: Txid,
    spent: Vec<OutPoint>,
    change: Vec<Coin>,
}

impl Memory {
    fn note(&mut self, txid: Txid, transaction: &Transaction) {
        if self.read.insert(txid) {
            for input in &transaction.inputs {
                self.spenders.entry(input.outpoint).or_default().push(txid);
            }
        }
    }
}

impl HttpProvider {
    /// Connects to the service at `endpoint`, the address before `/api/v1`. The service does not
    /// say which `network` it is on.
    ///
    /// # Errors
    /// If the endpoint is malformed, or does not answer as this API does.
    #[cfg(feature = "http")]
    pub fn connect(endpoint: Endpoint, network: Network) -> Result<HttpProvider, ProviderError> {
        HttpProvider::connect_by(Client::new(endpoint)?, network)
    }

    pub(super) fn connect_by(client: Client, network: Network) -> Result<Self, ProviderError> {
        let api = Api::new(client);
        api.tip()?;
        Ok(HttpProvider { api, network, memory: Mutex::default() })
    }

    /// Connects to a ledger that `covenantry sim serve` shares, of whichever target. It needs no
    /// probe. There is none if the service at `endpoint` is something else.
    ///
    /// # Errors
    /// If the endpoint is malformed or silent.
    #[cfg(feature = "http")]
    pub fn simulated(endpoint: Endpoint) -> Result<Option<HttpProvider>, ProviderError> {
        HttpProvider::simulated_by(Client::new(endpoint)?)
    }

    pub(super) fn simulated_by(client: Client) -> Result<Option<Self>, ProviderError> {
        let mut api = Api::new(client);
        let Some(target) = api.simulated_target()? else { return Ok(None) };
        api.target = target;
        let memory = Mutex::new(Memory { probed: true, ..Memory::default() });
        Ok(Some(HttpProvider { api, network: Network::Simulated, memory }))
    }

    /// Allows deploying on the evidence of an earlier [`probe`](HttpProvider::probe), by anyone.
    ///
    /// # Errors
    /// Unless this network has `txid`, and that is a valid spend of a probe.
    pub fn accept_probe(&self, txid: Txid) -> Result<(), ProviderError> {
        if let Some(transaction) = self.api.transaction(txid)?
            && self.judge_history(&transaction, 0..1)?.first().is_some_and(probe::is_probe)
        {
            lock(&self.memory).probed = true;
            return Ok(());
        }
        Err(ProviderError::UnsafeToDeploy(format!("{txid} spends no probe on this network")))
    }

    /// For a service that cannot name spenders: looks for them among the transactions that pay
    /// `key`, and among the covenant spends before those.
    /// A contract that pays a notice to the waiting player can be followed so.
    pub fn watch(&self, key: PubKey) {
        let address: Address = Address::p2pkh(key).on(self.network);
        let watched: &mut Vec<Address> = &mut lock(&self.memory).watched;
        if !watched.contains(&address) {
            watched.push(address);
        }
    }

    /// Learns of a transaction that another party has sent and handed over.
    ///
    /// # Errors
    /// If its scripts fail, or the network does not have it.
    pub fn import(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        self.judge_history(transaction, 0..transaction.inputs.len())?;
        let txid: Txid = transaction.txid(self.api.target);
        if self.api.status(txid)? == TxStatus::Unknown {
            return Err(ProviderError::NotOnChain(txid));
        }
        lock(&self.memory).note(txid, transaction);
        Ok(txid)
    }

    /// An output, spent or not, from a parent that hashes to its txid.
    fn output(&self, outpoint: OutPoint) -> Result<Option<TxOut>, ProviderError> {
        let parent: Option<Transaction> = self.api.transaction(outpoint.txid)?;
        Ok(parent.and_then(|parent| parent.outputs.into_iter().nth(outpoint.vout as usize)))
    }

    fn prevouts(&self, transaction: &Transaction) -> Result<Vec<TxOut>, ProviderError> {
        let prevout = |&TxIn { outpoint, .. }| {
            Ok(self.output(outpoint)?.ok_or(consensus(Reason::MissingCoin(outpoint)))?)
        };
        transaction.inputs.iter().map(prevout).collect()
    }

    /// Runs these inputs of a transaction that the network is said to have, and gives its prevouts.
    /// Any rule of ours that the network may lack would let a player move unseen, so the loosest
    /// apply, and at one of the VM's limits the network's word stands.
    fn judge_history(
        &self,
        transaction: &Transaction,
        inputs: std::ops::Range<usize>,
    ) -> Result<Vec<TxOut>, ProviderError> {
        let prevouts = self.prevouts(transaction)?;
        let mut verifier = Verifier::new(self.api.target, transaction, &prevouts);
        for input in inputs.take_while(|input| *input < prevouts.len()) {
            if let Err(failure) = verifier.trace(input, Flags::Loose, &mut |_| {})
                && failure.limit().is_none()
            {
                return Err(consensus(Reason::Script(failure)).into());
            }
        }
        Ok(prevouts)
    }

    /// Believes that `txid` spends a covenant only if the covenant's script agrees. Its other inputs
    /// are the spender's choice, and are not run.
    fn check_spender(&self, outpoint: OutPoint, txid: Txid) -> Result<(), ProviderError> {
        if lock(&self.memory).judged.contains(&(outpoint, txid)) {
            return Ok(());
        }
        let false_claim =
            |why| ProviderError::Reply(format!("{txid} is said to spend {outpoint}, but {why}"));
        let transaction =
            self.api.transaction(txid)?.ok_or_else(|| false_claim("it is unknown".to_owned()))?;
        let input = transaction.inputs.iter().position(|input| input.outpoint == outpoint);
        let input = input.ok_or_else(|| false_claim("it has no such input".to_owned()))?;
        if self.output(outpoint)?.is_some_and(|spent| !standard::is_p2pkh(&spent.script)) {
            match self.judge_history(&transaction, input..input + 1) {
                Err(ProviderError::Refused(refusal)) => {
                    return Err(false_claim(refusal.reason.to_string()));
                }
                outcome => outcome?,
            };
        }
        lock(&self.memory).judged.insert((outpoint, txid));
        Ok(())
    }

    /// The spender that the service names, or else one that this provider has come across.
    fn named_spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        let indexed = self.api.outspend(outpoint)?;
        if let Some(Some(txid)) = indexed {
            return Ok(Some(txid));
        }
        // The index may not have caught up with a transaction that was sent a moment ago.
        let noted = self.noted_spender(outpoint)?;
        if noted.is_some() || indexed.is_some() {
            return Ok(noted);
        }
        let watched = lock(&self.memory).watched.clone();
        for address in &watched {
            self.coins(address.script())?
                .iter()
                .try_for_each(|coin| self.trace(coin.outpoint.txid))?;
        }
        self.noted_spender(outpoint)
    }

    fn send(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        let prevouts = self.prevouts(transaction)?;
        remote::verify(self.api.target, transaction, &prevouts, self.api.client.fee_ceiling())?;
        let txid = transaction.txid(self.api.target);
        self.api.send(transaction, txid)?;
        let change = (0..)
            .zip(&transaction.outputs)
            .filter(|(_, output)| prevouts.iter().any(|spent| spent.script == output.script))
            .map(|(vout, output)| Coin {
                outpoint: OutPoint::new(txid, vout),
                output: output.clone(),
            })
            .collect();
        let spent = transaction.inputs.iter().map(|input| input.outpoint).collect();
        let memory = &mut lock(&self.memory);
        if !memory.read.contains(&txid) {
            memory.pending.push(Pending { txid, spent, change });
        }
        memory.note(txid, transaction);
        Ok(txid)
    }

    /// The spender among those noted that the network has now.
    fn noted_spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        let noted: Option<Vec<Txid>> = lock(&self.memory).spenders.get(&outpoint).cloned();
        for txid in noted.into_iter().flatten().rev() {
            if self.api.status(txid)? != TxStatus::Unknown {
                return Ok(Some(txid));
            }
        }
        Ok(None)
    }

    /// Notes `txid` and the spends before it, back through each input that is a covenant.
    fn trace(&self, txid: Txid) -> Result<(), ProviderError> {
        let (mut pending, mut found) = (VecDeque::from([txid]), BTreeMap::new());
        while let Some(txid) = pending.pop_front()
            && found.len() < MAX_TRACE
        {
            if found.contains_key(&txid) || lock(&self.memory).read.contains(&txid) {
                continue;
            }
            let Some(transaction) = self.api.transaction(txid)? else { continue };
            // Covenants take a transaction's first inputs.
            for TxIn { outpoint, .. } in &transaction.inputs {
                if self.output(*outpoint)?.is_none_or(|spent| standard::is_p2pkh(&spent.script)) {
                    break;
                }
                pending.push_back(outpoint.txid);
            }
            found.insert(txid, transaction);
        }
        // All at once, so that an error above leaves the whole trail to be read again.
        found.iter().for_each(|(txid, transaction)| lock(&self.memory).note(*txid, transaction));
        Ok(())
    }
}

impl Provider for HttpProvider {
    fn target(&self) -> Target {
        self.api.target
    }

    fn network(&self) -> Network {
        self.network
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        let mut pending: Vec<Pending> = Vec::new();
        let sent: Vec<Pending> = lock(&self.memory).pending.clone();
        for sent in sent {
            match self.api.status(sent.txid)? {
                TxStatus::Unconfirmed => pending.push(sent),
                _ => lock(&self.memory).pending.retain(|other| other.txid != sent.txid),
            }
        }
        let spent: Vec<OutPoint> = pending.iter().flat_map(|sent| sent.spent.clone()).collect();
        let mut coins: Vec<Coin> = listing::coins(&self.api, script, self.network, &spent)?;
        // Once the list has dropped a transaction's inputs it knows best: the change may be spent.
        for sent in &pending {
            let listed = coins.len();
            coins.retain(|coin| !sent.spent.contains(&coin.outpoint));
            if coins.len() < listed {
                coins.retain(|coin| !sent.change.contains(coin));
                coins.extend(
                    sent.change.iter().filter(|coin| coin.output.script == script).cloned(),
                );
            }
        }
        Ok(coins)
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        let Some(output) = self.output(outpoint)? else { return Ok(None) };
        let unspent: bool = if rules::is_unspendable(self.api.target, &output) {
            false
        } else if standard::is_p2pkh(&output.script) {
            self.coins(&output.script)?.iter().any(|coin| coin.outpoint == outpoint)
        } else {
            self.spender(outpoint)?.is_none()
        };
        Ok(unspent.then_some(Coin { outpoint, output }))
    }

    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        self.api.transaction(txid)
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        let spender = self.named_spender(outpoint)?;
        spender.map(|txid| self.check_spender(outpoint, txid).map(|()| txid)).transpose()
    }

    fn mempool_entry(&self, txid: Txid) -> Result<Option<MempoolEntry>, ProviderError> {
        mempool::entry(self, txid, |_| {
            let mut children = self.api.outspends(txid)?;
            let outputs = OutPoint::new(txid, 0)..=OutPoint::new(txid, u32::MAX);
            children
                .extend(lock(&self.memory).spenders.range(outputs).filter_map(|(_, by)| by.last()));
            Ok(children)
        })
    }

    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        self.api.status(txid)
    }

    fn tip(&self) -> Result<Tip, ProviderError> {
        self.api.tip()
    }

    fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        self.api.fee_rate()
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        rules::check_form(self.api.target, transaction)?;
        self.send(transaction).or_else(|error| remote::unless_known(self, transaction, error))
    }

    fn broadcast_new(
        &self,
        transaction: &Transaction,
        replacing: &[Txid],
    ) -> Result<Txid, ProviderError> {
        let txid = transaction.txid(self.api.target);
        mempool::if_unspent(self, transaction, replacing, || {
            // A service that cannot name spenders still knows a transaction by its id.
            match self.api.status(txid)? {
                TxStatus::Unknown => self.broadcast(transaction),
                _ => Err(mempool::already_sent(transaction, txid)),
            }
        })
    }

    fn check_deployment(&self) -> Result<(), ProviderError> {
        let why: &str = "no probe covenant has been spent on this network, and one with another \
                         signature preimage would lock the deposit; call `HttpProvider::probe`";
        let probed: bool = lock(&self.memory).probed;
        if probed { Ok(()) } else { Err(ProviderError::UnsafeToDeploy(why.to_owned())) }
    }
}

impl fmt::Debug for HttpProvider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("HttpProvider").field(&self.network).field(&self.api.client).finish()
    }
}
