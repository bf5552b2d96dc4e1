//! Choosing among one payer's coins: the safest kind that is enough, and of those the largest.

use std::collections::BTreeSet;

use super::backlog::Backlog;
use super::constraints::INPUT_SIZE;
use super::sign::signature_weight;
use super::{WalletError, scripts};
use crate::chain::{Coin, FeeRate, OutPoint, TxIn, TxOut, Txid, standard};
use crate::{Provider, ProviderError, PubKey, Target};

/// How many of each script's largest coins are considered.
const MAX_CANDIDATES: usize = 1_000;

/// Which of a payer's coins a transaction can take.
#[derive(Clone, Copy)]
pub(super) struct Purse<'a> {
    pub(super) target: Target,
    pub(super) key: PubKey,
    /// The payer's further keys.
    pub(super) relatives: &'a [PubKey],
    pub(super) most: usize,
    pub(super) segwit_only: bool,
    /// Whether to take as many coins as may be, and not as few.
    pub(super) sweep: bool,
    /// Whether the covenants' own coins may be enough.
    pub(super) may_be_empty: bool,
    /// Whether the transaction has coins of the payer's already, so that it is tried with no more.
    pub(super) has_own: bool,
    /// Coins that cost more than they bring at this rate are left alone.
    pub(super) rate: FeeRate,
    /// The inputs that the transaction has already.
    pub(super) taken: &'a [TxIn],
    /// The coins that other drafts mean to spend.
    pub(super) reserved: &'a BTreeSet<OutPoint>,
}

/// The kinds of coin that are tried, in this order.
#[derive(Clone, Copy, PartialEq)]
enum Tier {
    Confirmed,
    /// Within the limits on unconfirmed chains.
    Relayable,
    /// Any, so that the chain is the one to say why it waits.
    Any,
}

/// Coins to try, with the cost of their unconfirmed ancestors.
#[derive(Clone, Copy)]
pub(super) struct Offer<'a> {
    pub(super) coins: &'a [Coin],
    pub(super) top_up: u64,
    /// The most virtual bytes that the transaction may have.
    pub(super) room: usize,
}

/// Why an [`Offer`] will not do.
pub(super) enum Unfit {
    /// More coins may help.
    Missing(u64),
    /// Other coins may help.
    Other(WalletError),
}

type Attempt<'a, T> = dyn FnMut(Offer<'_>) -> Result<T, Unfit> + 'a;
type Tried<T> = Result<Result<T, Unfit>, ProviderError>;

impl Purse<'_> {
    /// Offers `attempt` coins until it takes some.
    pub(super) fn select<T>(
        self,
        backlog: &mut Backlog<'_, impl Provider + ?Sized>,
        attempt: &mut Attempt<'_, T>,
    ) -> Result<T, WalletError> {
        let Purse { target, key, most, segwit_only, sweep, .. } = self;
        let keys = [&key].into_iter().chain(self.relatives);
        let scripts: Vec<Vec<u8>> = keys.flat_map(|key| scripts(target, *key)).collect();
        if self.has_own
            && let Ok(found) = self.offer(Tier::Any, &[], backlog, attempt)?
        {
            return Ok(found);
        }
        // Nearly always the largest coin at the usual address is enough, and nothing else is read.
        if !sweep {
            let largest = backlog.provider.largest_coins(&scripts[0], 1)?;
            if largest
                .iter()
                .all(|coin| self.is_worthwhile(coin) && !self.reserved.contains(&coin.outpoint))
                && let Ok(found) = self.try_tier(Tier::Confirmed, &largest, backlog, attempt)?
            {
                return Ok(found);
            }
        }
        let mut coins = backlog.freed(&scripts)?;
        for script in &scripts {
            coins.extend(backlog.provider.largest_coins(script, MAX_CANDIDATES)?);
        }
        coins.sort_by_key(|coin| std::cmp::Reverse(coin.output.value));
        let mut seen = BTreeSet::new();
        coins.retain(|coin| {
            self.is_worthwhile(coin)
                && !backlog.is_doomed(coin.outpoint.txid)
                && seen.insert(coin.outpoint)
        });
        let owned = coins.len();
        coins.retain(|coin| !segwit_only || !standard::is_p2pkh(&coin.output.script));

        // The second round is the one that would be made if no draft were held.
        let mut unreserved = coins.clone();
        unreserved.retain(|coin| !self.reserved.contains(&coin.outpoint));
        let rounds: &[_] = if sweep || unreserved.len() == coins.len() {
            &[&coins]
        } else {
            &[&unreserved, &coins]
        };
        let tiers: &[_] =
            if sweep { &[Tier::Relayable] } else { &[Tier::Confirmed, Tier::Relayable] };
        for candidates in rounds {
            for tier in tiers {
                if let Ok(found) = self.try_tier(*tier, candidates, backlog, attempt)? {
                    return Ok(found);
                }
            }
        }
        if self.may_be_empty
            && let Ok(found) = self.offer(Tier::Any, &[], backlog, attempt)?
        {
            return Ok(found);
        }
        let missing = match self.try_tier(Tier::Any, &coins, backlog, attempt)? {
            Ok(found) => return Ok(found),
            Err(Unfit::Other(error)) => return Err(error),
            Err(Unfit::Missing(missing)) if !coins.is_empty() => missing,
            Err(Unfit::Missing(_)) => {
                let output = TxOut::new(0, scripts[0].clone());
                let nothing = [Coin { outpoint: OutPoint::null(), output }];
                let top_up = backlog.top_up(self.parents(&[]), self.rate)?;
                match attempt(Offer { coins: &nothing, top_up, room: usize::MAX }) {
                    Err(Unfit::Missing(missing)) => missing,
                    _ => 1,
                }
            }
        };
        Err(if coins.len().min(most) < owned {
            WalletError::UnusableCoins { payer: key, most, segwit_only, missing }
        } else {
            let available = sats(value_of(coins.iter().map(|coin| &coin.output)));
            WalletError::InsufficientFunds { payer: key, available, missing }
        })
    }

    fn is_worthwhile(self, coin: &Coin) -> bool {
        // Spending it for its satoshis would burn its tokens.
        if self.target.spec().tokens.is_ok() && !coin.output.data.is_empty() {
            return false;
        }
        let cost = self.rate.fee(INPUT_SIZE + signature_weight(&coin.output.script) / 4);
        coin.output.value > cost && self.taken.iter().all(|input| input.outpoint != coin.outpoint)
    }

    fn parents(self, coins: &[Coin]) -> Vec<Txid> {
        let taken = self.taken.iter().map(|input| input.outpoint.txid);
        taken.chain(coins.iter().map(|coin| coin.outpoint.txid)).collect()
    }

    /// Offers ever more of the `candidates` that belong to `tier`.
    fn try_tier<T>(
        self,
        tier: Tier,
        candidates: &[Coin],
        backlog: &mut Backlog<'_, impl Provider + ?Sized>,
        attempt: &mut Attempt<'_, T>,
    ) -> Tried<T> {
        let (mut chosen, mut outcome) = (Vec::new(), Err(Unfit::Missing(1)));
        for coin in candidates {
            if chosen.len() == self.most || !matches!(outcome, Err(Unfit::Missing(_))) {
                break;
            }
            if self.admits(tier, coin, &chosen, backlog)? {
                chosen.push(coin.clone());
                if !self.sweep {
                    outcome = self.offer(tier, &chosen, backlog, attempt)?;
                }
            }
        }
        if self.sweep && !chosen.is_empty() {
            return self.offer(tier, &chosen, backlog, attempt);
        }
        Ok(outcome)
    }

    fn admits(
        self,
        tier: Tier,
        coin: &Coin,
        chosen: &[Coin],
        backlog: &mut Backlog<'_, impl Provider + ?Sized>,
    ) -> Result<bool, ProviderError> {
        let parent = coin.outpoint.txid;
        if backlog.is_confirmed(parent)? {
            return Ok(true);
        } else if tier == Tier::Confirmed {
            return Ok(false);
        }
        // A coin whose ancestors cost more to hurry than it brings is a loss.
        let (before, mut after) = (self.parents(chosen), self.parents(chosen));
        after.push(parent);
        let cost = backlog.top_up(after.clone(), self.rate)?;
        let is_gain = coin.output.value > cost.saturating_sub(backlog.top_up(before, self.rate)?);
        Ok(tier == Tier::Any
            || (is_gain && backlog.may_build_on(parent) && backlog.room(after)? > 0))
    }

    fn offer<T>(
        self,
        tier: Tier,
        coins: &[Coin],
        backlog: &mut Backlog<'_, impl Provider + ?Sized>,
        attempt: &mut Attempt<'_, T>,
    ) -> Tried<T> {
        let room = match tier {
            // No choice of coins changes the room that the covenants' ancestors leave.
            Tier::Confirmed | Tier::Any => usize::MAX,
            Tier::Relayable => backlog.room(self.parents(coins))?,
        };
        Ok(attempt(Offer { coins, top_up: backlog.top_up(self.parents(coins), self.rate)?, room }))
    }
}

pub(super) fn value_of<'a>(outputs: impl IntoIterator<Item = &'a TxOut>) -> i128 {
    outputs.into_iter().map(|output| i128::from(output.value)).sum()
}

pub(super) fn sats(amount: i128) -> u64 {
    amount.max(0).try_into().unwrap_or(u64::MAX)
}
