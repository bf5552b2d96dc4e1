//! Hashes that each thread remembers for a moment.
//!
//! A spend's scripts and digests are hashed to sign it, and then again to verify it. Whole
//! messages are compared, so the answer is always the plain hash.

use std::cell::RefCell;
use std::collections::VecDeque;

use crate::hash;

/// A little more than one spend needs.
const SLOTS: usize = 20;
const MAX_MESSAGE: usize = 1 << 16;

#[derive(Default)]
struct Slot {
    twice: bool,
    message: Vec<u8>,
    digest: [u8; 32],
}

pub(super) fn sha256(message: &[u8]) -> [u8; 32] {
    digest(message, false)
}

pub(super) fn hash256(message: &[u8]) -> [u8; 32] {
    digest(message, true)
}

fn digest(message: &[u8], twice: bool) -> [u8; 32] {
    thread_local!(static RECENT: RefCell<VecDeque<Slot>> = const { RefCell::new(VecDeque::new()) });
    let compute = || if twice { hash::hash256(message) } else { hash::sha256(message) };
    if message.len() > MAX_MESSAGE {
        return compute();
    }
    RECENT.with_borrow_mut(|recent| {
        let found = recent.iter().position(|slot| slot.twice == twice && slot.message == message);
        let slot: Slot = found.and_then(|at| recent.remove(at)).unwrap_or_else(|| {
            let mut oldest: Slot = recent.remove(SLOTS - 1).unwrap_or_default();
            message.clone_into(&mut oldest.message);
            Slot { twice, digest: compute(), ..oldest }
        });
        let digest: [u8; 32] = slot.digest;
        recent.push_front(slot);
        digest
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remembered_and_forgotten_hashes_are_the_plain_ones() {
        for step in 0..500usize {
            let message = vec![7; step * step % 37];
            assert_eq!(sha256(&message), hash::sha256(&message));
            assert_eq!(hash256(&message), hash::hash256(&message));
        }
    }
}
