//! A Bitcoin Inquisition node or Bitcoin Cash Node, by JSON-RPC.

mod coins;
mod node;
mod search;

use std::fmt;
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::{Value, json};

use coins::Coins;
use node::{ChainInfo, Complaint, Node, Sats};
use search::{Found, Located, Search};

use super::remote::{self, Client, Endpoint, lock};
use super::{MempoolEntry, Provider, ProviderError, Tip, TxStatus};
use crate::Target;
use crate::chain::rules::{self, consensus};
use crate::chain::{Coin, FeeRate, Network, OutPoint, Reason, Transaction, TxOut, Txid};

const WEEK_OF_BLOCKS: u32 = 1008;
/// The node's codes for a transaction that it will not take, and for one that is already mined.
const REFUSED: [i64; 3] = [-22, -25, -26];
const ALREADY_MINED: i64 = -27;
/// All the coins that there are, as a limit on what an unspendable output may hold.
const ANY_BURN: u32 = 21_000_000;

/// A Bitcoin Inquisition node or Bitcoin Cash Node. It needs neither a wallet nor a transaction index.
///
/// Every answer is read from the node's mempool and best chain as they are then, so it follows
/// replacements and reorganisations.
///
/// ```no_run
/// use covenantry::Provider;
/// use covenantry::provider::{Endpoint, RpcProvider};
///
/// let endpoint = Endpoint::new("http://127.0.0.1:18443").cookie("node/regtest/.cookie");
/// let chain = RpcProvider::connect(endpoint)?;
/// chain.check_deployment()?;
/// # Ok::<(), covenantry::ProviderError>(())
/// ```
pub struct RpcProvider {
    node: Node,
    network: Network,
    coins: Mutex<Coins>,
    search: Mutex<Search>,
}

impl RpcProvider {
    /// Connects, and asks the node which chain and network it is on.
    ///
    /// # Errors
    /// If the endpoint is malformed or silent, or refuses the login.
    pub fn connect(endpoint: Endpoint) -> Result<RpcProvider, ProviderError> {
        let (node, chain) = Node::connect(Client::new(endpoint)?)?;
        let network: Network = match chain.chain.as_str() {
            "regtest" => Network::Regtest,
            "signet" | "test" | "testnet4" | "test4" | "chip" | "scale" => Network::Test,
            _ => Network::Main,
        };
        let search: Mutex<Search> = Mutex::new(Search::new(WEEK_OF_BLOCKS));
        Ok(RpcProvider { node, network, coins: Mutex::default(), search })
    }

    /// How many of the last blocks are searched for a spender, or for a spent transaction that the
    /// node does not index: at first 1,008, about a week's.
    #[must_use]
    pub fn search_depth(self, blocks: u32) -> RpcProvider {
        lock(&self.search).depth = blocks;
        self
    }

    /// Whether the node's mempool would take `transaction`, by the node's judgement alone.
    /// Nothing is relayed.
    ///
    /// # Errors
    /// [`ProviderError::Refused`] with the node's reason, or if it gives no answer.
    pub fn check(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        #[derive(Deserialize)]
        struct Verdict {
            txid: Txid,
            #[serde(default)]
            allowed: bool,
            #[serde(default, rename = "reject-reason")]
            reason: String,
        }
        let text: String = hex::encode(transaction.to_bytes(self.target()));
        let params = if self.node.is_cash() { json!([[text], true]) } else { json!([[text], 0]) };
        let [verdict]: [Verdict; 1] = self.node.call("testmempoolaccept", params)?;
        if verdict.allowed { Ok(verdict.txid) } else { Err(remote::refusal(&verdict.reason)) }
    }

    /// Makes any other call, such as `generatetoaddress` on regtest. It is sent again if its
    /// answer is lost.
    ///
    /// # Errors
    /// With the node's message, or if it gives no answer.
    pub fn call(&self, method: &str, params: Value) -> Result<Value, ProviderError> {
        self.node.call(method, params)
    }

    fn locate(&self, txid: Txid) -> Result<Located, ProviderError> {
        let known = lock(&self.coins).outputs_of(txid);
        lock(&self.search).transaction(&self.node, txid, known)
    }

    /// The output, unless a block spends it: a spend in the mempool may yet be replaced.
    fn prevout(&self, outpoint: OutPoint) -> Result<TxOut, ProviderError> {
        if let Some(coin) = self.coin(outpoint)? {
            return Ok(coin.output);
        }
        if let Some(by) = self.spender(outpoint)? {
            if self.status(by)? != TxStatus::Unconfirmed {
                return Err(consensus(Reason::Spent { outpoint, by }).into());
            }
            let parent: Option<Transaction> = self.transaction(outpoint.txid)?;
            if let Some(output) =
                parent.and_then(|mut tx| tx.outputs.drain(..).nth(outpoint.vout as usize))
            {
                return Ok(output);
            }
            if let Some(coin) = self.node.confirmed(outpoint)? {
                return Ok(coin.into_output());
            }
        }
        Err(consensus(Reason::MissingCoin(outpoint)).into())
    }

    fn send(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        let prevouts = transaction.inputs.iter().map(|input| self.prevout(input.outpoint));
        let prevouts: Vec<TxOut> = prevouts.collect::<Result<_, _>>()?;
        remote::verify(self.target(), transaction, &prevouts, self.node.client.fee_ceiling())?;
        let text: String = hex::encode(transaction.to_bytes(self.target()));
        // The second lifts the node's own ceiling, since the endpoint's has been applied. An
        // OP_RETURN may hold value, as it may in the simulator and in every other node's mempool.
        let params =
            if self.node.is_cash() { json!([text, true]) } else { json!([text, 0, ANY_BURN]) };
        match self.node.ask::<Txid>("sendrawtransaction", params)? {
            Ok(_) | Err(Complaint { code: ALREADY_MINED, .. }) => Ok(()),
            Err(Complaint { code, message }) if REFUSED.contains(&code) => {
                Err(remote::refusal(&message))
            }
            Err(other) => Err(other.into_error("sendrawtransaction")),
        }
    }
}

impl Provider for RpcProvider {
    fn target(&self) -> Target {
        self.node.target
    }

    fn network(&self) -> Network {
        self.network
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        lock(&self.coins).of(&self.node, script)
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        Ok(self.node.unspent(outpoint)?.map(|coin| Coin { outpoint, output: coin.into_output() }))
    }

    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        Ok(self.locate(txid)?.1)
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        if i32::try_from(outpoint.vout).is_err() || self.node.unspent(outpoint)?.is_some() {
            return Ok(None);
        }
        let unconfirmed = match self.node.is_cash() {
            true => lock(&self.coins).spender(&self.node, outpoint)?,
            false => self.node.spending([outpoint].into_iter())?.pop().map(|(_, spender)| spender),
        };
        if unconfirmed.is_some() {
            return Ok(unconfirmed);
        }
        let found = lock(&self.search).spender(&self.node, outpoint)?;
        let was_a_coin = |(status, parent): Located| {
            let is_spendable = |parent: Transaction| {
                let output = parent.outputs.get(outpoint.vout as usize);
                output.is_some_and(|output| !rules::is_unspendable(self.target(), output))
            };
            matches!(status, TxStatus::Confirmed { .. }) && parent.is_none_or(is_spendable)
        };
        match found {
            Found::At(spender, _) => Ok(spender),
            Found::OutOfReach if was_a_coin(self.locate(outpoint.txid)?) => {
                Err(ProviderError::Unsupported(
                    "find a spender that is pruned, or past its `search_depth`",
                ))
            }
            Found::OutOfReach | Found::Nowhere => Ok(None),
        }
    }

    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        Ok(self.locate(txid)?.0)
    }

    fn mempool_entry(&self, txid: Txid) -> Result<Option<MempoolEntry>, ProviderError> {
        self.node.mempool_entry(txid)
    }

    fn tip(&self) -> Result<Tip, ProviderError> {
        let ChainInfo { blocks, mediantime, .. } = self.node.chain()?;
        Ok(Tip { height: blocks, median_time: mediantime })
    }

    fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        const BLOCKS_TO_WAIT: u32 = 6;
        #[derive(Deserialize)]
        struct Mempool {
            mempoolminfee: Sats,
        }
        #[derive(Deserialize)]
        struct Estimate {
            #[serde(default)]
            feerate: Sats,
        }
        let mempool: Mempool = self.node.call("getmempoolinfo", json!([]))?;
        // A node that has seen too few blocks, or keeps no statistics, has no estimate.
        let estimate = self.node.ask::<Estimate>("estimatesmartfee", json!([BLOCKS_TO_WAIT]))?;
        Ok(FeeRate::per_kvb(mempool.mempoolminfee.0.max(estimate.map_or(0, |e| e.feerate.0))))
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        rules::check_form(self.target(), transaction)?;
        match self.send(transaction) {
            Ok(()) => Ok(transaction.txid(self.target())),
            Err(error) => remote::unless_known(self, transaction, error),
        }
    }

    fn check_deployment(&self) -> Result<(), ProviderError> {
        #[derive(Deserialize)]
        struct Deployments {
            #[serde(default)]
            script_flags: Vec<String>,
        }
        if self.node.is_cash() {
            return self.node.client.endpoint().check_unaudited(self.network);
        }
        let active: Deployments = self.node.call("getdeploymentinfo", json!([]))?;
        if active.script_flags.iter().any(|flag| flag == "OP_CAT") {
            return Ok(());
        }
        let why: &str = "the node does not report OP_CAT as active, so anyone could take the coin";
        Err(ProviderError::UnsafeToDeploy(why.to_owned()))
    }
}

impl fmt::Debug for RpcProvider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("RpcProvider").field(&self.network).field(&self.node.client).finish()
    }
}
