//! The keys of one BIP-32 account.

use std::fmt;

use bitcoin::bip32::{ChildNumber, KeySource};

use super::keychain::Extended;
use super::{Key, KeychainError, PubKey, SignError, Signer};

/// One account of a [`Keychain`](super::Keychain), as a signer. It is its first receiving key, and
/// the further keys that [`discover`](Account::discover) finds are its
/// [relatives](Signer::relatives). Each knows its origin, which a PSBT records.
#[derive(Clone)]
pub struct Account {
    /// None for a single key.
    root: Option<(Extended, KeySource)>,
    first: Key,
    pub(crate) further: Vec<Key>,
}

fn derive(
    (root, (master, path)): &(Extended, KeySource),
    steps: [u32; 2],
) -> Result<Key, KeychainError> {
    let step = |index| {
        ChildNumber::from_normal_idx(index).map_err(|why| KeychainError::Path(why.to_string()))
    };
    let steps = [step(steps[0])?, step(steps[1])?];
    Ok(root.derive(&steps)?.key((*master, path.extend(steps))))
}

impl Account {
    pub(super) fn new(root: Extended, origin: KeySource) -> Result<Account, KeychainError> {
        let root = (root, origin);
        Ok(Account { first: derive(&root, [0, 0])?, root: Some(root), further: Vec::new() })
    }

    pub(super) fn single(key: Key) -> Account {
        Account { root: None, first: key, further: Vec::new() }
    }

    /// The receiving key with this index. There is none from 2³¹ on, and a single key has only 0.
    pub fn receiving_key(&self, index: u32) -> Option<Key> {
        if index == 0 { Some(self.first.clone()) } else { self.key(0, index) }
    }

    /// `branch` is 0 for receiving and 1 for change.
    pub(crate) fn key(&self, branch: u32, index: u32) -> Option<Key> {
        derive(self.root.as_ref()?, [branch, index]).ok()
    }
}

impl Signer for Account {
    fn public(&self) -> PubKey {
        self.first.public()
    }

    fn sign_ecdsa(&self, digest: &[u8; 32]) -> Result<Vec<u8>, SignError> {
        self.first.sign_ecdsa(digest)
    }

    fn sign_schnorr(&self, digest: &[u8; 32]) -> Result<[u8; 64], SignError> {
        self.first.sign_schnorr(digest)
    }

    fn origin(&self) -> Option<KeySource> {
        self.first.origin()
    }

    fn relatives(&self) -> Vec<&dyn Signer> {
        self.further.iter().map(|key| key as &dyn Signer).collect()
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = formatter.debug_struct("Account");
        shown.field("first", &self.first).field("further", &self.further).finish_non_exhaustive()
    }
}
