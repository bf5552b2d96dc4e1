//! Funded parties on a simulated chain, and assertions on their calls.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, OnceLock};

use covenantry::prelude::*;
use covenantry::{Abi, Receipt};

/// It dereferences to the party's wallet.
pub struct Party {
    pub key: Key,
    wallet: Wallet<Arc<MemoryProvider>, Key>,
}

impl Party {
    pub fn public(&self) -> PubKey {
        self.key.public()
    }

    pub fn sig(&self) -> Sig {
        self.key.sig()
    }
}

impl Deref for Party {
    type Target = Wallet<Arc<MemoryProvider>, Key>;

    fn deref(&self) -> &Self::Target {
        &self.wallet
    }
}

pub const FUNDS: u64 = 100_000_000;

/// A new chain, on which Alice and Bob have one coin each.
pub fn world(target: Target) -> (Arc<MemoryProvider>, Party, Party) {
    let chain = Arc::new(MemoryProvider::new(target));
    let [alice, bob] = ["alice", "bob"].map(Key::from_seed).map(|key| {
        chain.fund(key.public(), FUNDS).unwrap();
        Party { wallet: Wallet::new(chain.clone(), key.clone()), key }
    });
    (chain, alice, bob)
}

/// Asserts that a script refused the call, and that the explanation names `check`.
#[track_caller]
pub fn assert_refused<C: Abi>(result: Result<Receipt<C>, CallError>, check: Check<'_>) {
    let error = result.expect_err("the call was accepted");
    assert!(error.script_failure().is_some(), "no script refused: {error}");
    assert_eq!(error.failed_check(), Some(check), "{error}");
}

/// A contract's artifact, compiled once for all tests.
pub fn built<C: Contract + 'static>(contract: C, target: Target) -> Artifact<C> {
    type Slot = Arc<OnceLock<Artifact>>;
    static SLOTS: Mutex<BTreeMap<(TypeId, Target), Slot>> = Mutex::new(BTreeMap::new());
    let slot = SLOTS.lock().unwrap().entry((TypeId::of::<C>(), target)).or_default().clone();
    slot.get_or_init(|| build_artifact(contract, target).unwrap().dynamic()).typed().unwrap()
}
