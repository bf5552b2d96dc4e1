//! OP_CAT Layer, by its HTTP API.

mod api;
pub(crate) mod probe;

use std::fmt;
use std::sync::Mutex;

use rustc_hash::{FxHashMap, FxHashSet};

use api::Api;

use super::remote::{self, Client, Endpoint, lock};
use super::{Provider, ProviderError, Tip, TxStatus};
use crate::chain::rules::{self, consensus};
use crate::chain::{Coin, FeeRate, Network, OutPoint, Reason, Transaction, TxIn, TxOut};
use crate::chain::{Txid, standard};
use crate::{Address, PubKey, Target};

const TARGET: Target = Target::OpCatLayer;
/// The most spends of a covenant that one notice is traced back through.
const MAX_TRACE: usize = 1000;

/// OP_CAT Layer's HTTP API. It has been tested against a simulated service, and never against
/// the live one.
///
/// The API lists coins by address alone, and cannot say who spent an output. So
/// [`spender`](Provider::spender) knows only of transactions that this provider has sent, has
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
    spenders: FxHashMap<OutPoint, Vec<Txid>>,
    /// Our unconfirmed transactions, which the service's lists of coins may not show yet.
    pending: Vec<Pending>,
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
    pub fn connect(endpoint: Endpoint, network: Network) -> Result<HttpProvider, ProviderError> {
        let api: Api = Api(Client::new(endpoint)?);
        api.tip()?;
        Ok(HttpProvider { api, network, memory: Mutex::default() })
    }

    /// Allows deploying on the evidence of an earlier [`probe`](HttpProvider::probe), by anyone.
    ///
    /// # Errors
    /// Unless this network has `txid`, and that is a valid spend of a probe.
    pub fn accept_probe(&self, txid: Txid) -> Result<(), ProviderError> {
        if let Some(transaction) = self.api.transaction(txid)?
            && self.verify(&transaction, u64::MAX)?.first().is_some_and(probe::is_probe)
        {
            lock(&self.memory).probed = true;
            return Ok(());
        }
        Err(ProviderError::UnsafeToDeploy(format!("{txid} spends no probe on this network")))
    }

    /// Looks for spenders among the transactions that pay `key`, and among the covenant spends
    /// before those. A contract that pays a notice to the waiting player can be followed so.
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
        self.verify(transaction, u64::MAX)?;
        let txid: Txid = transaction.txid(TARGET);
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

    /// Judges amounts and scripts, and gives the outputs that are spent.
    fn verify(&self, transaction: &Transaction, ceiling: u64) -> Result<Vec<TxOut>, ProviderError> {
        rules::check_form(TARGET, transaction)?;
        let mut prevouts: Vec<TxOut> = Vec::new();
        for &TxIn { outpoint, .. } in &transaction.inputs {
            prevouts.push(self.output(outpoint)?.ok_or(consensus(Reason::MissingCoin(outpoint)))?);
        }
        remote::verify(TARGET, transaction, &prevouts, ceiling)?;
        Ok(prevouts)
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

    /// Notes `txid` and the spends before it, for as long as input 0 is a covenant.
    fn trace(&self, mut txid: Txid) -> Result<(), ProviderError> {
        let mut found: Vec<(Txid, Transaction)> = Vec::new();
        while found.len() < MAX_TRACE && !lock(&self.memory).read.contains(&txid) {
            let Some(transaction) = self.api.transaction(txid)? else { break };
            let Some(&TxIn { outpoint, .. }) = transaction.inputs.first() else { break };
            let spent: Option<TxOut> = self.output(outpoint)?;
            let is_covenant: bool = spent.is_some_and(|spent| !standard::is_p2pkh(&spent.script));
            match if is_covenant { self.verify(&transaction, u64::MAX).map(drop) } else { Ok(()) } {
                Ok(()) => found.push((txid, transaction)),
                // Anyone can pay a watched key, so a strange payment must not block the rest.
                Err(ProviderError::Refused(_) | ProviderError::Limit(_)) => break,
                Err(error) => return Err(error),
            }
            if !is_covenant {
                break;
            }
            txid = outpoint.txid;
        }
        // All at once, so that an error above leaves the whole trail to be read again.
        found.iter().for_each(|(txid, transaction)| lock(&self.memory).note(*txid, transaction));
        Ok(())
    }
}

impl Provider for HttpProvider {
    fn target(&self) -> Target {
        TARGET
    }

    fn network(&self) -> Network {
        self.network
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        let address: Address = Address::from_script(script)
            .ok()
            .filter(|_| standard::is_p2pkh(script))
            .ok_or(ProviderError::Unsupported("list the coins of a script that is not P2PKH"))?;
        let mut pending: Vec<Pending> = Vec::new();
        let sent: Vec<Pending> = lock(&self.memory).pending.clone();
        for sent in sent {
            match self.api.status(sent.txid)? {
                TxStatus::Unconfirmed => pending.push(sent),
                _ => lock(&self.memory).pending.retain(|other| other.txid != sent.txid),
            }
        }
        let mut coins: Vec<Coin> = self.api.coins(&address.on(self.network))?;
        for change in pending.iter().flat_map(|sent| &sent.change) {
            if change.output.script == script && !coins.contains(change) {
                coins.push(change.clone());
            }
        }
        coins.retain(|coin| pending.iter().all(|sent| !sent.spent.contains(&coin.outpoint)));
        Ok(coins)
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        let Some(output) = self.output(outpoint)? else { return Ok(None) };
        let unspent: bool = if standard::is_p2pkh(&output.script) {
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
        if let Some(txid) = self.noted_spender(outpoint)? {
            return Ok(Some(txid));
        }
        let watched: Vec<Address> = lock(&self.memory).watched.clone();
        for address in &watched {
            self.api.coins(address)?.iter().try_for_each(|coin| self.trace(coin.outpoint.txid))?;
        }
        self.noted_spender(outpoint)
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
        let prevouts: Vec<TxOut> = self.verify(transaction, self.api.0.fee_ceiling())?;
        let txid: Txid = transaction.txid(TARGET);
        match self.api.send(transaction, txid) {
            // An earlier attempt may have arrived, and a service may call the repeat an error.
            Err(ProviderError::Refused(_)) if matches!(self.transaction(txid), Ok(Some(_))) => {}
            outcome => outcome?,
        }
        let change: Vec<Coin> = (0..)
            .zip(&transaction.outputs)
            .filter(|(_, output)| prevouts.iter().any(|spent| spent.script == output.script))
            .map(|(vout, output)| Coin {
                outpoint: OutPoint::new(txid, vout),
                output: output.clone(),
            })
            .collect();
        let spent: Vec<OutPoint> = transaction.inputs.iter().map(|input| input.outpoint).collect();
        let memory: &mut Memory = &mut lock(&self.memory);
        if !memory.read.contains(&txid) {
            memory.pending.push(Pending { txid, spent, change });
        }
        memory.note(txid, transaction);
        Ok(txid)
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
        formatter.debug_tuple("HttpProvider").field(&self.network).field(&self.api.0).finish()
    }
}
