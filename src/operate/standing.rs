//! Following an instance file's contract on the chain.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::instance_file::Start;
use super::terms::Mark;
use super::{Chain, InstanceFile, OperateError};
use crate::chain::{OutPoint, Txid};
use crate::provider::TxStatus;
use crate::replace::Lock;
use crate::{CallError, Instance, Provider, ProviderError, Receipt};

/// How many looks a file remembers.
const MAX_SEEN: usize = 8;
/// Under this many blocks, a coin's end is taken as final.
const BURIED: u32 = 100;

/// Where a contract stands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Standing {
    /// The calls that were read, each after those that led to it.
    pub calls: Vec<Receipt>,
    /// Whether those start at the file's first coin.
    pub is_whole: bool,
    /// The unspent coins: one, or none once the contract has ended, or several if it splits.
    pub coins: Vec<Instance>,
    /// The coins whose calls left no successor.
    ended: Vec<(Instance, Txid)>,
}

impl Standing {
    /// Follows `coins` through their successors, and with `is_minting` the coins that they mint.
    /// There is none if the chain has lost one of them.
    fn from(
        provider: &dyn Provider,
        coins: Vec<Instance>,
        is_minting: bool,
    ) -> Result<Option<Standing>, CallError> {
        let (mut standing, mut pending) = (Standing::default(), VecDeque::from(coins));
        while let Some(coin) = pending.pop_front() {
            if provider.coin(coin.outpoint())?.is_some() {
                standing.coins.push(coin);
                continue;
            }
            let Some(txid) = provider.spender(coin.outpoint())? else { return Ok(None) };
            let Some(transaction) = provider.transaction(txid)? else { return Ok(None) };
            let call = coin.observe(&transaction)?;
            if call.next.is_none() {
                standing.ended.push((coin, txid));
            }
            pending.extend(call.successors());
            if is_minting {
                pending.extend(call.minted_coins().into_iter().flat_map(Instance::new));
            }
            standing.calls.push(call);
        }
        Ok(Some(standing))
    }

    /// The coins from which a later look can go on.
    fn marks(&self, provider: &dyn Provider) -> Result<Vec<Mark>, ProviderError> {
        let mut marks: Vec<Mark> = self.coins.iter().map(Mark::of).collect();
        for (coin, txid) in &self.ended {
            let is_final = match provider.status(*txid)? {
                TxStatus::Confirmed { height } => {
                    provider.tip()?.height.saturating_sub(height) >= BURIED
                }
                _ => false,
            };
            if !is_final || marks.is_empty() {
                marks.push(Mark::of(coin));
            }
        }
        Ok(marks)
    }
}

impl InstanceFile {
    /// Finds the contract's coins, from where they were last seen, and notes them in the file if
    /// that can be written. It sends nothing.
    ///
    /// # Errors
    /// If the chain has none of the coins that the file knows, or gives no answer.
    pub fn catch_up(&self, chain: &Chain) -> Result<Standing, OperateError> {
        let standing = self.standing(chain)?;
        let marks = standing.marks(chain.provider())?;
        // The note only saves time, so it neither waits for another writer nor fails the look.
        if self.is_news(&marks)
            && let Ok(_lock) = Lock::if_free(&self.path)
            && let Ok(mut fresh) = InstanceFile::load(&self.path)
        {
            fresh.note(marks);
            drop(fresh.save());
        }
        Ok(standing)
    }

    /// Reads every call, from as far back as the provider remembers.
    ///
    /// # Errors
    /// As [`catch_up`](InstanceFile::catch_up).
    pub fn history(&self, chain: &Chain) -> Result<Standing, OperateError> {
        self.follow(chain, Order::OldestFirst, false)
    }

    /// A watch over the contract, and over the coins that it mints of its payees.
    pub fn watch(&self) -> Watch {
        Watch { file: self.clone(), known: None }
    }

    /// The recorded calls that the chain does not have, and could still take.
    ///
    /// # Errors
    /// If the provider gives no answer.
    pub fn unsent(&self, chain: &Chain) -> Result<Vec<Txid>, OperateError> {
        let (provider, mut unsent) = (chain.provider(), Vec::new());
        for call in &self.content.calls {
            if provider.coin(call.coin.outpoint)?.is_some() {
                let last = call.attempt.transactions(provider.target())?.pop();
                unsent.extend(last.map(|transaction| transaction.txid(provider.target())));
            }
        }
        Ok(unsent)
    }

    pub(super) fn standing(&self, chain: &Chain) -> Result<Standing, OperateError> {
        self.follow(chain, Order::NewestFirst, false)
    }

    /// The first coin, unless the chain lacks its deployment.
    pub(super) fn first(&self, chain: &Chain) -> Result<Option<Mark>, OperateError> {
        self.check_chain(chain)?;
        let provider = chain.provider();
        Ok(match &self.content.start {
            Start::Coin(mark) => Some(mark.clone()),
            Start::Deployment { state, attempt } => {
                attempt.landed(provider)?.map(|deployment| Mark {
                    outpoint: OutPoint::new(deployment.txid(provider.target()), 0),
                    state: state.clone(),
                })
            }
        })
    }

    fn follow(
        &self,
        chain: &Chain,
        order: Order,
        is_minting: bool,
    ) -> Result<Standing, OperateError> {
        self.check_chain(chain)?;
        let provider = chain.provider();
        // None stands for the first coin, which takes questions to find.
        let mut starts: Vec<_> =
            [None].into_iter().chain(self.content.seen.iter().map(Some)).collect();
        if order == Order::NewestFirst {
            starts.reverse();
        }
        let mut forgotten = None;
        for start in starts {
            let attempt = || -> Result<Option<Standing>, OperateError> {
                let marks = match start {
                    Some(marks) => marks.clone(),
                    None => Vec::from_iter(self.first(chain)?),
                };
                let coins = marks.iter().map(|mark| self.terms().attach(provider, mark));
                match coins.collect::<Result<Vec<_>, _>>() {
                    Err(CallError::NotAnInstance { .. }) => Ok(None),
                    Ok(coins) if coins.is_empty() => Ok(None),
                    coins => Ok(Standing::from(provider, coins?, is_minting)?),
                }
            };
            match attempt() {
                Ok(Some(standing)) => {
                    return Ok(Standing { is_whole: start.is_none(), ..standing });
                }
                Ok(None) => {}
                Err(error) if is_out_of_reach(&error) => forgotten = Some(error),
                Err(error) => return Err(error),
            }
        }
        Err(forgotten.unwrap_or_else(|| self.lacking()))
    }

    fn lacking(&self) -> OperateError {
        let why = match (&self.content.start, &self.content.seen[..]) {
            (Start::Deployment { .. }, []) => {
                "the chain does not have its deployment: deploy it again, or submit it"
            }
            _ => {
                "the chain has none of its coins: this is another chain, or one that has forgotten them"
            }
        };
        OperateError::Unmet(format!("{}: {why}", self.path.display()))
    }

    fn is_news(&self, marks: &[Mark]) -> bool {
        let outpoints = |marks: &[Mark]| marks.iter().map(|mark| mark.outpoint).collect::<Vec<_>>();
        self.content.seen.last().is_none_or(|last| outpoints(last) != outpoints(marks))
    }

    fn note(&mut self, marks: Vec<Mark>) {
        if self.is_news(&marks) {
            let seen = &mut self.content.seen;
            seen.push(marks);
            seen.drain(..seen.len().saturating_sub(MAX_SEEN));
        }
    }

    /// As [`standing`](InstanceFile::standing), and notes the coins without saving.
    pub(super) fn advance(&mut self, chain: &Chain) -> Result<Standing, OperateError> {
        let standing = self.standing(chain)?;
        self.note(standing.marks(chain.provider())?);
        Ok(standing)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Order {
    OldestFirst,
    NewestFirst,
}

fn is_out_of_reach(error: &OperateError) -> bool {
    use crate::WalletError::Provider;
    matches!(error, OperateError::Call(CallError::Wallet(Provider(ProviderError::Unsupported(_)))))
}

/// The calls of a contract, with their events, as they come and as they are undone.
#[derive(Debug)]
pub struct Watch {
    file: InstanceFile,
    known: Option<Standing>,
}

/// A change in what a [`Watch`] has seen.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum News {
    /// The chain has taken this call.
    Called(Receipt),
    /// The chain no longer has this call.
    Undone(Receipt),
}

impl Watch {
    /// What has changed since the last poll: first the calls that are undone, latest first, and
    /// then the new ones. The first poll gives the whole history. After an error, poll again.
    ///
    /// # Errors
    /// As [`InstanceFile::catch_up`].
    pub fn poll(&mut self, chain: &Chain) -> Result<Vec<News>, OperateError> {
        let provider = chain.provider();
        if let Some(known) = &mut self.known {
            let mut is_intact = true;
            for (_, txid) in &known.ended {
                is_intact &= provider.status(*txid)? != TxStatus::Unknown;
            }
            if is_intact && let Some(new) = Standing::from(provider, known.coins.clone(), true)? {
                known.calls.extend(new.calls.iter().cloned());
                known.ended.extend(new.ended);
                known.coins = new.coins;
                return Ok(new.calls.into_iter().map(News::Called).collect());
            }
        }
        let fresh = self.file.follow(chain, Order::OldestFirst, true)?;
        let txids =
            |calls: &[Receipt]| calls.iter().map(|call| call.txid).collect::<FxHashSet<_>>();
        let old = self.known.as_ref().map_or(&[][..], |known| &known.calls);
        let (before, after) = (txids(old), txids(&fresh.calls));
        let undone = old.iter().rev().filter(|call| !after.contains(&call.txid)).cloned();
        let called = fresh.calls.iter().filter(|call| !before.contains(&call.txid)).cloned();
        let news = undone.map(News::Undone).chain(called.map(News::Called)).collect();
        self.known = Some(fresh);
        Ok(news)
    }

    /// Whether no coin was left at the last poll.
    pub fn has_ended(&self) -> bool {
        self.known.as_ref().is_some_and(|known| known.coins.is_empty())
    }
}
