//! The keys that this process has made from test seeds. A public key does not show where it came
//! from, and a contract's props may hold only its bytes or its hash.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::PubKey;
use crate::hash::hash160;

/// Later keys go unrecorded, so that a program that makes them without end stays bounded.
const MAX_KEYS: usize = 4_096;

/// Each key's hash, and whether its owner has allowed it on public networks.
static KEYS: Mutex<BTreeMap<[u8; 20], bool>> = Mutex::new(BTreeMap::new());

fn keys() -> MutexGuard<'static, BTreeMap<[u8; 20], bool>> {
    KEYS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn record(key: PubKey) {
    let mut keys = keys();
    if keys.len() < MAX_KEYS {
        keys.entry(key.hash160()).or_insert(false);
    }
}

pub(super) fn allow(key: PubKey) {
    keys().entry(key.hash160()).and_modify(|is_allowed| *is_allowed = true);
}

/// Whether `bytes` are such a key, or hold its hash as an address does.
pub(crate) fn names_test_key(bytes: &[u8]) -> bool {
    let keys = keys();
    let is_refused = |hash: &[u8]| keys.get(hash) == Some(&false);
    is_refused(&hash160(bytes)) || bytes.windows(20).any(is_refused)
}
