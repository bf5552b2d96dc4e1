//! The coins that a wallet's unsent transactions mean to spend.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::chain::{OutPoint, TxIn, Txid};

/// One transaction's inputs. It lasts as long as any copy of that transaction's draft.
#[derive(Debug, Default)]
pub(crate) struct Reservation {
    pub(super) covenants: Vec<OutPoint>,
    pub(super) coins: Vec<OutPoint>,
    /// The unconfirmed transactions that it was built to replace.
    pub(crate) replacing: Vec<Txid>,
}

/// The reservations of a wallet and its clones. They are a preference: a reserved coin is still
/// taken when no other will do.
#[derive(Clone, Debug, Default)]
pub(super) struct Reservations(Arc<Mutex<Vec<Weak<Reservation>>>>);

impl Reservations {
    fn lock(&self) -> MutexGuard<'_, Vec<Weak<Reservation>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn add(&self, reservation: &Arc<Reservation>) {
        let mut all = self.lock();
        all.retain(|other| other.strong_count() > 0);
        all.push(Arc::downgrade(reservation));
    }

    /// The coins that a transaction with these covenants should leave alone. Only one call of a
    /// covenant can stand, so its drafts may share a coin, and come out the same each time.
    pub(super) fn against(&self, covenants: &[TxIn]) -> BTreeSet<OutPoint> {
        let mut coins = BTreeSet::new();
        for other in self.lock().iter().filter_map(Weak::upgrade) {
            if !covenants.iter().any(|input| other.covenants.contains(&input.outpoint)) {
                coins.extend(&other.coins);
            }
        }
        coins
    }
}
