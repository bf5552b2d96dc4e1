//! One call in one state: built, signed, judged by the chain, and compared with the source.

use std::sync::Arc;

use super::Explorer;
use super::world::{Coins, Step, is_same};
use crate::chain::locks::{FIRST_TIME, RelativeLock};
use crate::chain::{Reason, Refusal, Transaction, TxOut};
use crate::check::CheckError;
use crate::ir::Lock;
use crate::ir::eval::{Timing, Waited};
use crate::provider::Snapshot;
use crate::runtime::SignedCall;
use crate::runtime::ending::Ending;
use crate::runtime::instance::Held;
use crate::runtime::unlock::View;
use crate::runtime::watch::{self, Seen};
use crate::{
    Abi, CallError, Draft, Instance, Key, MemoryProvider, Provider, ProviderError, Receipt, Wallet,
};

const ACCEPTS_TOO_MUCH: &str = "the script accepts only what the source allows";
const REFUSES_TOO_MUCH: &str = "the script accepts all that the source allows";
const NOT_RELAYED: &str = "every call that the source allows is relayed";

/// Some coins, and a chain on which they are unspent.
pub(super) struct Position {
    pub(super) coins: Coins,
    chain: Snapshot,
}

pub(super) enum Verdict {
    /// With the coins that are left, if there are any.
    Accepted(Option<Position>),
    Refused,
    /// No script judged it, for this reason.
    Untried(String),
}

/// A rule that does not hold, and the chain's refusal if that is what broke it.
pub(super) type Broken = (String, Option<Refusal>);

pub(super) struct Tried {
    pub(super) verdict: Verdict,
    /// The rules that the call, or the state that it leads to, breaks.
    pub(super) broken: Vec<Broken>,
}

/// Moves the chain on until it has reached a call's time locks.
pub(super) fn wait_for(chain: &MemoryProvider, transaction: &Transaction) {
    match transaction.lock_time {
        height @ ..FIRST_TIME => chain.advance_to_height(height),
        time => chain.advance_to_time(time.saturating_add(1)),
    }
    for lock in (0..transaction.inputs.len()).filter_map(|at| RelativeLock::of(transaction, at)) {
        match lock {
            RelativeLock { span, seconds: true } => chain.advance_time(span),
            RelativeLock { span, .. } => chain.mine(span),
        }
    }
}

/// For each time lock of an allowed call, the call with that one just unmet.
fn hasty(draft: &Draft) -> Vec<Draft> {
    let is_locked = |input: usize| RelativeLock::of(draft, input).is_some();
    if !draft.is_allowed() || (draft.lock_time == 0 && !(0..draft.spends.len()).any(is_locked)) {
        return Vec::new();
    }
    let unmet = |input: usize, wait: Waited<'_>| {
        let until = wait.until.checked_sub(1)?;
        let mut hasty = draft.clone();
        match wait.lock {
            Lock::Height | Lock::Time => hasty.lock_time = until,
            Lock::Blocks | Lock::Intervals => {
                hasty.inputs[input].sequence =
                    Timing::earliest(&[Waited { until, ..wait }]).sequence
            }
        }
        Some(hasty)
    };
    let mut all = Vec::new();
    for spend in &draft.spends {
        let waits = spend.held.evaluate(spend.method, &spend.args, None, None).waits;
        // A method that reads the lock time first waits for that, which any lock time meets.
        let own = usize::from(spend.definition().lock_read().is_some());
        all.extend(
            waits.into_iter().skip(own).filter_map(|wait| unmet(spend.position().input, wait)),
        );
    }
    all
}

/// Whether the transaction suits each of its calls. Calls that are allowed one by one may leave no
/// room for each other's inputs or outputs.
fn fit_together(draft: &Draft) -> bool {
    let prevouts: Vec<TxOut> = draft.coins.iter().map(|coin| coin.output.clone()).collect();
    draft.spends.iter().all(|spend| {
        let run = spend.held.evaluate(spend.method, &spend.args, None, None);
        let view = View { transaction: draft, prevouts: &prevouts, input: spend.position().input };
        Ending::of(&spend.held, spend.method, &run, &draft.outputs).is_ok_and(|ending| {
            let has_state = ending.state_output.is_some();
            ending.mismatch(&draft.outputs).is_none()
                && spend.held.binding().broken_rule(spend, view, has_state).is_none()
        })
    })
}

fn broadcast<C: Abi>(chain: &MemoryProvider, signed: &SignedCall<C>) -> Result<(), ProviderError> {
    let verdict: Result<(), ProviderError> = chain.broadcast(signed).map(drop);
    if let Ok(()) | Err(ProviderError::Refused(_)) = verdict {
        let refusal = verdict.as_ref().err().and_then(ProviderError::refusal);
        watch::notify(Seen { call: &signed.call, draft: signed.draft.as_deref(), refusal });
    }
    verdict
}

impl<C: Abi> Explorer<'_, C> {
    pub(super) fn first_position(&self) -> Result<Position, CheckError> {
        for outpoint in self.coins.held.iter().map(|held| held.coin.outpoint) {
            if self.chain.coin(outpoint).map_err(CallError::from)?.is_none() {
                let why = "the chain has no such unspent coin".into();
                return Err(CallError::NotAnInstance { outpoint, why }.into());
            }
        }
        Ok(Position { coins: self.coins.clone(), chain: self.chain.snapshot() })
    }

    /// Those of `held` that are coins of the explorer's own contract.
    fn own(&self, held: &[Arc<Held>]) -> Result<Vec<Instance<C>>, CallError> {
        let own = held.iter().filter(|held| is_same(held.parts(), self.start.parts()));
        own.map(Instance::sharing).collect()
    }

    pub(super) fn broken_at(&self, coins: &Coins) -> Result<Vec<Broken>, CallError> {
        let own = self.own(&coins.held)?;
        let by_one = self.state_rules.iter().filter(|(_, holds)| !own.iter().all(holds));
        let by_all = self.coins_rules.iter().filter(|(_, holds)| !holds(coins));
        let names = by_one.map(|(name, _)| name).chain(by_all.map(|(name, _)| name));
        Ok(names.map(|name| (name.clone(), None)).collect())
    }

    pub(super) fn attempt(&self, position: &Position, step: &Step) -> Result<Tried, CheckError> {
        let chain: MemoryProvider = position.chain.clone().into();
        let wallet: Wallet<&MemoryProvider, &Key> = Wallet::new(&chain, &self.payer);
        let untried =
            |why: String| Ok(Tried { verdict: Verdict::Untried(why), broken: Vec::new() });
        let Some(spent) = position.coins.spent_by(step) else {
            return untried("there are too few coins".into());
        };
        let draft = match wallet.draft_requests(step.requests(&spent)?) {
            Ok(draft) => draft,
            Err(error @ CallError::Wallet(_)) => return untried(error.to_string()),
            // A call that nobody could pay for, and that both the source and the script refuse.
            Err(error) if error.script_failure().is_some() => {
                return Ok(Tried { verdict: Verdict::Refused, broken: Vec::new() });
            }
            Err(error) => return Err(error.into()),
        };
        let is_allowed = draft.is_allowed() && (spent.len() == 1 || fit_together(&draft));
        let mut broken: Vec<Broken> = Vec::new();
        wait_for(&chain, &draft);
        for hasty in hasty(&draft) {
            if broadcast(&chain.fork(), &wallet.sign(hasty)?).is_ok() {
                broken.push((ACCEPTS_TOO_MUCH.to_owned(), None));
            }
        }
        let signed = wallet.sign(draft)?;
        let verdict: Verdict = match (broadcast(&chain, &signed), is_allowed) {
            (Ok(()), true) => {
                let watched = if self.call_rules.is_empty() { &[] } else { &spent[..] };
                for before in self.own(watched)? {
                    let receipt: Receipt<C> = before.observe(&signed)?;
                    let rules =
                        self.call_rules.iter().filter(|(_, holds)| !holds(&before, &receipt));
                    broken.extend(rules.map(|(name, _)| (name.clone(), None)));
                }
                let coins = position.coins.after(&spent, &signed)?;
                broken.extend(self.broken_at(&coins)?);
                let has_coins = !coins.held.is_empty();
                Verdict::Accepted(has_coins.then(|| Position { coins, chain: chain.snapshot() }))
            }
            (Ok(()), false) => {
                broken.push((ACCEPTS_TOO_MUCH.to_owned(), None));
                Verdict::Accepted(None)
            }
            (Err(ProviderError::Refused(refusal)), _) => {
                let is_by_script: bool = matches!(refusal.reason, Reason::Script(_))
                    || (0..spent.len())
                        .any(|input| crate::runtime::signed::refuses(&signed.call, input));
                // No chain gets past the last second that a lock time can name.
                let is_never_due: bool = chain.median_time() == u32::MAX
                    && matches!(
                        refusal.reason,
                        Reason::NotFinal { .. } | Reason::SequenceLocked { .. }
                    );
                let rule: Option<&str> = match (is_by_script, is_allowed) {
                    (true, false) => None,
                    (true, true) => Some(REFUSES_TOO_MUCH),
                    (false, false) => Some(ACCEPTS_TOO_MUCH),
                    (false, true) => (!is_never_due).then_some(NOT_RELAYED),
                };
                broken.extend(rule.map(|rule| (rule.to_owned(), Some(refusal))));
                Verdict::Refused
            }
            (Err(error), _) => return untried(error.to_string()),
        };
        Ok(Tried { verdict, broken })
    }
}
