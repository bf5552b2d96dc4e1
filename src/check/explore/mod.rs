//! Visiting every reachable state through real, signed transactions.

mod attempt;
pub(super) mod domain;
pub(super) mod lineup;
mod progress;
mod report;
mod search;
mod stuck;
mod trail;
pub(super) mod world;

use std::fmt;
use std::num::NonZero;
use std::sync::Arc;

pub use report::{Exploration, Stuck, Violation};
pub use trail::Trail;
pub use world::{Coins, Step};

use super::CheckError;
use crate::chain::{MAX_MONEY, TxOut};
use crate::runtime::instance::Held;
use crate::text::escaped;
use crate::{Abi, Artifact, Dynamic, DynamicCall, Instance, Key, MemoryProvider, Receipt};

type StateRule<'a, C> = Box<dyn Fn(&Instance<C>) -> bool + Sync + 'a>;
type CoinsRule<'a> = Box<dyn Fn(&Coins) -> bool + Sync + 'a>;
type CallRule<'a, C> = Box<dyn Fn(&Instance<C>, &Receipt<C>) -> bool + Sync + 'a>;

/// A breadth-first search of a contract's states. In each it tries every call, legal or not, and
/// compares the script's verdict with the source's. Every time lock is waited out.
///
/// A state is the contract's state together with its coin's value. Where coins split, or others
/// are [added](Explorer::with), it is that of every coin.
pub struct Explorer<'a, C: Abi = Dynamic> {
    chain: MemoryProvider,
    pub(super) start: Arc<Held>,
    /// The first coins, with `start` among them.
    pub(super) coins: Coins,
    payer: Key,
    pub(super) signers: Vec<(String, Key)>,
    pub(super) domains: Vec<domain::Given>,
    state_rules: Vec<(String, StateRule<'a, C>)>,
    call_rules: Vec<(String, CallRule<'a, C>)>,
    coins_rules: Vec<(String, CoinsRule<'a>)>,
    max_states: usize,
    max_calls: u64,
    threads: usize,
}

impl<'a, C: Abi> Explorer<'a, C> {
    /// Starts from `instance`, on forks of `chain`, with a fee payer of its own.
    pub fn new(chain: &MemoryProvider, instance: &Instance<C>) -> Explorer<'a, C> {
        let (chain, payer): (MemoryProvider, Key) = (chain.fork(), Key::from_seed("the explorer"));
        chain.set_auto_mine(true);
        chain.fund(payer.public(), MAX_MONEY / 2).expect("the faucet has half of all money");
        Explorer {
            chain,
            start: instance.held.clone(),
            coins: Coins::only(instance.held.clone()),
            payer,
            signers: Vec::new(),
            domains: Vec::new(),
            state_rules: Vec::new(),
            call_rules: Vec::new(),
            coins_rules: Vec::new(),
            max_states: 100_000,
            max_calls: 10_000_000,
            threads: std::thread::available_parallelism().map_or(1, NonZero::get),
        }
    }

    /// Adds a coin of any contract to the first state. Its methods are tried too, alone and as
    /// companions.
    #[must_use]
    pub fn with<D: Abi>(mut self, instance: &Instance<D>) -> Self {
        self.coins.follow(instance.held.parts());
        self.coins.add(instance.held.clone());
        self
    }

    /// Follows the coins of `artifact` that calls mint, though there is none at first.
    #[must_use]
    pub fn following<D: Abi>(mut self, artifact: &Artifact<D>) -> Self {
        self.coins.follow(&artifact.parts);
        self
    }

    /// Adds a party. Each signature argument is tried with each party's, and absent; each key
    /// argument with each party's key.
    #[must_use]
    pub fn signer(mut self, name: impl Into<String>, key: &Key) -> Self {
        self.signers.push((name.into(), key.clone()));
        self
    }

    /// The values to try for one argument, such as `n` or `spot.row`. Booleans, enums, and integers
    /// of up to 256 values supply their own, the last with one more beyond each bound.
    #[must_use]
    pub fn domain<V: Into<Dynamic>>(
        mut self,
        method: &str,
        argument: &str,
        values: impl IntoIterator<Item = V>,
    ) -> Self {
        let values: Vec<Dynamic> =
            values.into_iter().take(domain::MAX_CALLS + 1).map(Into::into).collect();
        self.domains.push(domain::Given {
            method: method.to_owned(),
            argument: argument.to_owned(),
            values,
        });
        self
    }

    /// Something that must hold of every reachable coin of the explorer's own contract.
    #[must_use]
    pub fn invariant(
        mut self,
        name: impl Into<String>,
        holds: impl Fn(&Instance<C>) -> bool + Sync + 'a,
    ) -> Self {
        self.state_rules.push((name.into(), Box::new(holds)));
        self
    }

    /// Something that must hold of all the coins together, such as a constant supply.
    #[must_use]
    pub fn invariant_of_all(
        mut self,
        name: impl Into<String>,
        holds: impl Fn(&Coins) -> bool + Sync + 'a,
    ) -> Self {
        self.coins_rules.push((name.into(), Box::new(holds)));
        self
    }

    /// Something that must hold of every accepted call, given the coin that it spent.
    #[must_use]
    pub fn transition_invariant(
        mut self,
        name: impl Into<String>,
        holds: impl Fn(&Instance<C>, &Receipt<C>) -> bool + Sync + 'a,
    ) -> Self {
        self.call_rules.push((name.into(), Box::new(holds)));
        self
    }

    /// Something that must hold of the payouts of every call that has any, or that ends the contract.
    #[must_use]
    pub fn payout_invariant(
        self,
        name: impl Into<String>,
        holds: impl Fn(&Instance<C>, &[&TxOut]) -> bool + Sync + 'a,
    ) -> Self {
        self.transition_invariant(name, move |before, receipt| {
            let payouts: Vec<&TxOut> = receipt.payouts();
            (payouts.is_empty() && receipt.next.is_some()) || holds(before, &payouts)
        })
    }

    /// Shows `look` every accepted call, from any thread and in no fixed order.
    #[must_use]
    pub fn inspect(self, look: impl Fn(&Instance<C>, &Receipt<C>) + Sync + 'a) -> Self {
        self.transition_invariant("", move |before, receipt| {
            look(before, receipt);
            true
        })
    }

    /// The most states to visit: at first 100,000.
    #[must_use]
    pub fn max_states(self, max_states: usize) -> Self {
        Explorer { max_states, ..self }
    }

    /// The most calls to try: at first ten million.
    #[must_use]
    pub fn max_calls(self, max_calls: u64) -> Self {
        Explorer { max_calls, ..self }
    }

    /// The threads to use: at first one for each core. The result is the same with any number.
    #[must_use]
    pub fn threads(self, threads: usize) -> Self {
        Explorer { threads: threads.max(1), ..self }
    }

    /// Searches, and shows its progress if standard error is a terminal.
    ///
    /// # Errors
    /// If an argument has no domain or a domain no argument, a signature has no signer, a state has
    /// over 100,000 calls to try, or the first coin cannot be spent on this chain.
    pub fn run(&self) -> Result<Exploration, CheckError> {
        search::run(self)
    }

    /// Makes these calls in turn, with the same comparisons and invariants as a search. One that is
    /// refused, or that nobody could pay for, changes nothing, and the rest are left once the
    /// contract has ended. Gives the first violation, if there is one.
    ///
    /// # Errors
    /// If a call names no method, or its arguments have the wrong shape.
    pub fn play(&self, calls: &[DynamicCall]) -> Result<Option<Violation>, CheckError> {
        self.play_steps(&calls.iter().map(Step::alone).collect::<Vec<Step>>())
    }

    /// As [`play`](Explorer::play), for transactions that may call several coins. One for which
    /// there are too few coins changes nothing.
    ///
    /// # Errors
    /// As [`play`](Explorer::play).
    pub fn play_steps(&self, steps: &[Step]) -> Result<Option<Violation>, CheckError> {
        let mut position = self.first_position()?;
        let (mut made, mut broken) = (Vec::new(), self.broken_at(&position.coins)?);
        for step in steps {
            if !broken.is_empty() {
                break;
            }
            let tried = self.attempt(&position, step)?;
            broken = tried.broken;
            if !broken.is_empty() || matches!(tried.verdict, attempt::Verdict::Accepted(_)) {
                made.push(step.clone());
            }
            match tried.verdict {
                attempt::Verdict::Accepted(Some(next)) => position = next,
                attempt::Verdict::Accepted(None) => break,
                _ => {}
            }
        }
        let trail = Trail::new(made, self.names(), &self.coins, &self.start);
        Ok(broken.into_iter().next().map(|(rule, refusal)| Violation { rule, refusal, trail }))
    }

    fn names(&self) -> report::Names {
        report::Names(self.signers.iter().map(|(name, key)| (name.clone(), key.public())).collect())
    }
}

impl<C: Abi> fmt::Debug for Explorer<'_, C> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Explorer of {}", escaped(&self.start.contract().name))
    }
}
