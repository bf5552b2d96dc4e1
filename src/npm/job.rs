//! One operation's memory, from each of its runs to the next.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::chain::Chain;
use crate::chain::{Coin, FeeRate, Network, OutPoint, Transaction, Txid};
use crate::provider::{MempoolEntry, Tip, TxStatus, hosted};
use crate::runtime::instance::Held;
use crate::runtime::observe::read;
use crate::{CallError, Provider, ProviderError, Receipt, Target};

#[derive(Default)]
pub(super) struct Job {
    pub(super) record: RefCell<hosted::Record>,
    /// The provider's answers, by question.
    answers: RefCell<FxHashMap<String, Box<dyn Any>>>,
    /// The coins that [`Asked::scout`] has yet to look at, once it has begun.
    frontier: RefCell<Option<VecDeque<Arc<Held>>>>,
}

/// A chain that answers each of a job's questions once, so that every run takes the same path. An
/// operation therefore broadcasts at most once, and asks nothing afterwards that it asked before.
#[derive(Clone)]
pub(super) struct Asked {
    pub(super) chain: Rc<Chain>,
    pub(super) job: Rc<Job>,
}

/// Which of a call's coins to go on with.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Heirs {
    Next,
    All,
}

impl Asked {
    fn once<T: Clone + 'static>(
        &self,
        question: std::fmt::Arguments<'_>,
        ask: impl FnOnce(&dyn Provider) -> T,
    ) -> T {
        let Chain::Remote(provider) = &*self.chain else { return ask(self.chain.provider()) };
        let question = question.to_string();
        if let Some(known) =
            self.job.answers.borrow().get(&question).and_then(|it| it.downcast_ref::<T>())
        {
            return known.clone();
        }
        let answer = ask(provider.as_ref());
        if !hosted::is_stopped() {
            hosted::forget_replies();
            self.job.answers.borrow_mut().insert(question, Box::new(answer.clone()));
        }
        answer
    }

    /// Gathers the answers that following `coins` needs, and says whether it has them all. It goes
    /// on from where the last run stopped, so a history is not read again for each of its calls.
    pub(super) fn scout<'a>(
        &self,
        coins: impl Iterator<Item = &'a Arc<Held>>,
        heirs: Heirs,
    ) -> bool {
        let Chain::Remote(_) = *self.chain else { return true };
        let mut frontier = self.job.frontier.borrow_mut();
        let frontier = frontier.get_or_insert_with(|| coins.cloned().collect());
        while let Some(coin) = frontier.front() {
            // The operation itself will meet any error again, and report it.
            let found = self.heirs_of(coin, heirs).unwrap_or_default();
            if hosted::is_stopped() {
                return false;
            }
            frontier.pop_front();
            frontier.extend(found);
        }
        true
    }

    fn heirs_of(&self, held: &Arc<Held>, heirs: Heirs) -> Result<Vec<Arc<Held>>, CallError> {
        let outpoint = held.coin.outpoint;
        let spender = if self.coin(outpoint)?.is_some() { None } else { self.spender(outpoint)? };
        let Some(transaction) = spender.map(|txid| self.transaction(txid)).transpose()?.flatten()
        else {
            return Ok(Vec::new());
        };
        let call: Receipt = read(held, transaction)?;
        if heirs == Heirs::Next {
            return Ok(call.next.into_iter().map(|next| next.held).collect());
        }
        self.status(call.txid)?;
        let minted = call.minted_coins().into_iter().map(Arc::new);
        Ok(call.successors().into_iter().map(|next| next.held).chain(minted).collect())
    }
}

type Answer<T> = Result<T, ProviderError>;

impl Provider for Asked {
    fn target(&self) -> Target {
        self.chain.provider().target()
    }

    fn network(&self) -> Network {
        self.chain.provider().network()
    }

    fn coins(&self, script: &[u8]) -> Answer<Vec<Coin>> {
        self.once(format_args!("coins {script:?}"), |chain| chain.coins(script))
    }

    fn largest_coins(&self, script: &[u8], count: usize) -> Answer<Vec<Coin>> {
        self.once(format_args!("{count} coins {script:?}"), |chain| {
            chain.largest_coins(script, count)
        })
    }

    fn coin(&self, outpoint: OutPoint) -> Answer<Option<Coin>> {
        self.once(format_args!("coin {outpoint}"), |chain| chain.coin(outpoint))
    }

    fn transaction(&self, txid: Txid) -> Answer<Option<Transaction>> {
        self.once(format_args!("transaction {txid}"), |chain| chain.transaction(txid))
    }

    fn spender(&self, outpoint: OutPoint) -> Answer<Option<Txid>> {
        self.once(format_args!("spender {outpoint}"), |chain| chain.spender(outpoint))
    }

    fn status(&self, txid: Txid) -> Answer<TxStatus> {
        self.once(format_args!("status {txid}"), |chain| chain.status(txid))
    }

    fn mempool_entry(&self, txid: Txid) -> Answer<Option<MempoolEntry>> {
        self.once(format_args!("entry {txid}"), |chain| chain.mempool_entry(txid))
    }

    fn tip(&self) -> Answer<Tip> {
        self.once(format_args!("tip"), |chain| chain.tip())
    }

    fn fee_rate(&self) -> Answer<FeeRate> {
        self.once(format_args!("rate"), |chain| chain.fee_rate())
    }

    fn broadcast(&self, transaction: &Transaction) -> Answer<Txid> {
        self.once(format_args!("broadcast"), |chain| chain.broadcast(transaction))
    }

    fn broadcast_new(&self, transaction: &Transaction, replacing: &[Txid]) -> Answer<Txid> {
        self.once(format_args!("broadcast"), |chain| chain.broadcast_new(transaction, replacing))
    }

    fn check_deployment(&self) -> Answer<()> {
        self.chain.provider().check_deployment()
    }

    fn has_policy(&self) -> bool {
        self.chain.provider().has_policy()
    }
}
