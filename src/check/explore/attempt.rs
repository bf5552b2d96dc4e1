//! One call in one state: built, signed, judged by the chain, and compared with the source.

use std::sync::Arc;

use super::Explorer;
use crate::chain::locks::{FIRST_TIME, RelativeLock};
use crate::chain::{Reason, Refusal, Transaction};
use crate::check::CheckError;
use crate::ir::Lock;
use crate::ir::eval::{Timing, Waited};
use crate::provider::Snapshot;
use crate::runtime::SignedCall;
use crate::runtime::instance::Held;
use crate::runtime::unlock::Spend;
use crate::runtime::watch::{self, Seen};
use crate::{
    Abi, CallError, Draft, DynamicCall, Instance, Key, MemoryProvider, Provider, ProviderError,
    Receipt, Wallet,
};

const ACCEPTS_TOO_MUCH: &str = "the script accepts only what the source allows";
const REFUSES_TOO_MUCH: &str = "the script accepts all that the source allows";
const NOT_RELAYED: &str = "every call that the source allows is relayed";

/// A coin, and a chain on which it is unspent.
pub(super) struct Position {
    pub(super) held: Arc<Held>,
    chain: Snapshot,
}

pub(super) enum Verdict {
    /// With the successor, if there is one.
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
    match RelativeLock::of(transaction, 0) {
        Some(RelativeLock { span, seconds: true }) => chain.advance_time(span),
        Some(RelativeLock { span, .. }) => chain.mine(span),
        None => {}
    }
}

/// For each time lock of an allowed call, the call with that one just unmet.
fn hasty<C: Abi>(draft: &Draft<C>) -> Vec<Draft<C>> {
    if !draft.is_allowed() || (draft.lock_time == 0 && RelativeLock::of(draft, 0).is_none()) {
        return Vec::new();
    }
    let Spend { held, method, args, .. } = &draft.spends[0];
    let unmet = |wait: Waited<'_>| {
        let until: u32 = wait.until.checked_sub(1)?;
        let mut hasty: Draft<C> = draft.clone();
        match wait.lock {
            Lock::Height | Lock::Time => hasty.lock_time = until,
            Lock::Blocks | Lock::Intervals => {
                hasty.inputs[0].sequence = Timing::earliest(&[Waited { until, ..wait }]).sequence
            }
        }
        Some(hasty)
    };
    // A method that reads the lock time first waits for that, which any lock time meets.
    let own = usize::from(draft.spends[0].definition().lock_read().is_some());
    held.evaluate(*method, args, None, None).waits.into_iter().skip(own).filter_map(unmet).collect()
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
        let outpoint = self.start.coin.outpoint;
        if self.chain.coin(outpoint).map_err(CallError::from)?.is_none() {
            let why: String = "the chain has no such unspent coin".into();
            return Err(CallError::NotAnInstance { outpoint, why }.into());
        }
        Ok(Position { held: self.start.clone(), chain: self.chain.snapshot() })
    }

    pub(super) fn broken_at(&self, instance: &Instance<C>) -> Vec<Broken> {
        let broken = self.state_rules.iter().filter(|(_, holds)| !holds(instance));
        broken.map(|(name, _)| (name.clone(), None)).collect()
    }

    pub(super) fn attempt(
        &self,
        position: &Position,
        before: &Instance<C>,
        call: &DynamicCall,
    ) -> Result<Tried, CheckError> {
        let chain: MemoryProvider = position.chain.clone().into();
        let wallet: Wallet<&MemoryProvider, &Key> = Wallet::new(&chain, &self.payer);
        let untried =
            |why: String| Ok(Tried { verdict: Verdict::Untried(why), broken: Vec::new() });
        let draft: Draft<C> = match wallet.draft(before, call.clone()) {
            Ok(draft) => draft,
            Err(error @ CallError::Wallet(_)) => return untried(error.to_string()),
            Err(error) => return Err(error.into()),
        };
        let is_allowed: bool = draft.is_allowed();
        let mut broken: Vec<Broken> = Vec::new();
        wait_for(&chain, &draft);
        for hasty in hasty(&draft) {
            if broadcast(&chain.fork(), &wallet.sign(hasty)?).is_ok() {
                broken.push((ACCEPTS_TOO_MUCH.to_owned(), None));
            }
        }
        let signed: SignedCall<C> = wallet.sign(draft)?;
        let verdict: Verdict = match (broadcast(&chain, &signed), is_allowed) {
            (Ok(()), true) => {
                let receipt: Receipt<C> = before.observe(&signed)?;
                let rules = self.call_rules.iter().filter(|(_, holds)| !holds(before, &receipt));
                broken.extend(rules.map(|(name, _)| (name.clone(), None)));
                broken.extend(receipt.next.iter().flat_map(|next| self.broken_at(next)));
                Verdict::Accepted(
                    receipt.next.map(|next| Position { held: next.held, chain: chain.snapshot() }),
                )
            }
            (Ok(()), false) => {
                broken.push((ACCEPTS_TOO_MUCH.to_owned(), None));
                Verdict::Accepted(None)
            }
            (Err(ProviderError::Refused(refusal)), _) => {
                let is_by_script: bool = matches!(refusal.reason, Reason::Script(_))
                    || crate::runtime::signed::refuses(&signed.call, 0);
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
