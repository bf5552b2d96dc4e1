//! The calls that lead to a state.

use std::fmt;
use std::sync::Arc;

use super::attempt::wait_for;
use super::report::Names;
use super::world::{Coins, Step, is_same};
use crate::runtime::instance::Held;
use crate::{Abi, CallError, DynamicCall, Instance, MemoryProvider, Receipt, Signer, Wallet};

/// Calls from the first state, with their signers.
#[derive(Clone)]
pub struct Trail {
    /// In order. Where a transaction calls several coins, its calls follow each other.
    pub calls: Vec<DynamicCall>,
    steps: Vec<Step>,
    pub(super) names: Names,
    /// The first coins, but for the explorer's own.
    others: Coins,
}

impl Trail {
    pub(super) fn new(steps: Vec<Step>, names: Names, first: &Coins, own: &Arc<Held>) -> Trail {
        let mut others = first.clone();
        others.held.retain(|held| !Arc::ptr_eq(held, own));
        Trail { calls: Vec::new(), steps: Vec::new(), names, others }.along(steps)
    }

    /// A trail from the same start.
    pub(super) fn along(&self, steps: Vec<Step>) -> Trail {
        let calls = steps.iter().flat_map(Step::calls).cloned().collect();
        Trail { calls, steps, names: self.names.clone(), others: self.others.clone() }
    }

    /// Its transactions. If `calls` has been edited, each of those is one.
    pub fn steps(&self) -> Vec<Step> {
        if self.steps.iter().flat_map(Step::calls).eq(&self.calls) {
            return self.steps.clone();
        }
        self.calls.iter().map(Step::alone).collect()
    }

    /// Makes the calls on `chain`, which is moved on past each time lock, and gives the receipts of
    /// those on `first`'s contract. Coins that were [added](super::Explorer::with) must be on it.
    ///
    /// # Errors
    /// The first refusal, or if the contract ends with calls left.
    pub fn replay<C: Abi>(
        &self,
        chain: &MemoryProvider,
        payer: &impl Signer,
        first: &Instance<C>,
    ) -> Result<Vec<Receipt<C>>, CallError> {
        let (wallet, mut coins) = (Wallet::new(chain, payer), self.others.clone());
        Arc::make_mut(&mut coins.contracts)[0] = first.held.parts().clone();
        coins.add(first.held.clone());
        let mut receipts = Vec::new();
        for step in self.steps() {
            let ended = || CallError::Invalid(format!("the contract ended before `{step}`"));
            let spent = coins.spent_by(&step).ok_or_else(ended)?;
            let draft = wallet.draft_requests(step.requests(&spent)?)?;
            wait_for(chain, &draft);
            let sent = wallet.submit(draft)?;
            for held in spent.iter().filter(|held| is_same(held.parts(), first.held.parts())) {
                let mut receipt = Instance::<C>::sharing(held)?.observe(&sent.transaction)?;
                receipt.fee = sent.fee;
                receipts.push(receipt);
            }
            coins = coins.after(&spent, &sent.transaction)?;
        }
        Ok(receipts)
    }
}

impl PartialEq for Trail {
    fn eq(&self, other: &Trail) -> bool {
        (self.steps(), &self.names) == (other.steps(), &other.names)
    }
}

impl Eq for Trail {}

impl fmt::Display for Trail {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.calls.is_empty() {
            return formatter.write_str(" at the start");
        }
        formatter.write_str(" after")?;
        (1..).zip(self.steps()).try_for_each(|(number, step)| {
            write!(formatter, "\n  {number}. {}", self.names.put_in(step))
        })
    }
}

impl fmt::Debug for Trail {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let steps = self.steps().into_iter().map(|step| self.names.put_in(step));
        formatter.debug_list().entries(steps).finish()
    }
}
