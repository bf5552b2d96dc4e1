//! Anything that can sign.

use std::sync::Arc;

use bitcoin::bip32::KeySource;

use super::PubKey;
use crate::Target;
use crate::target::Scheme;
use crate::text::escaped;

/// The longest ECDSA signature in DER with low S, without a type byte.
pub(crate) const MAX_DER_BYTES: usize = 71;

/// The holder of one private key: a [`Key`](super::Key), a device or another process.
pub trait Signer {
    /// The key that its signatures verify under.
    fn public(&self) -> PubKey;

    /// An ECDSA signature of `digest` in strict DER, with low S and no hash type byte.
    ///
    /// # Errors
    /// If the holder declines or cannot be reached.
    fn sign_ecdsa(&self, digest: &[u8; 32]) -> Result<Vec<u8>, SignError>;

    /// A BIP-340 signature of `digest` under the untweaked key.
    ///
    /// # Errors
    /// If the holder declines or cannot be reached.
    fn sign_schnorr(&self, digest: &[u8; 32]) -> Result<[u8; 64], SignError>;

    /// Whether the key comes from a guessable seed, and so must stay off public networks.
    fn is_test_key(&self) -> bool {
        false
    }

    /// The master fingerprint and BIP-32 path of the key, by which a device finds it in a PSBT.
    fn origin(&self) -> Option<KeySource> {
        None
    }

    /// Further keys of the same owner, as a hierarchical wallet has. A [`Wallet`](crate::Wallet)
    /// spends their coins too.
    fn relatives(&self) -> Vec<&dyn Signer> {
        Vec::new()
    }
}

/// The public keys of `signer` and of its relatives, its own first.
pub(crate) fn family(signer: &(impl Signer + ?Sized)) -> Vec<PubKey> {
    [signer.public()].into_iter().chain(signer.relatives().iter().map(Signer::public)).collect()
}

/// A signature of the kind that `target`'s covenants check.
pub(crate) fn sign_for(
    target: Target,
    signer: &(impl Signer + ?Sized),
    digest: &[u8; 32],
) -> Result<Vec<u8>, SignError> {
    match target.spec().signatures {
        Scheme::Ecdsa => signer.sign_ecdsa(digest),
        Scheme::Schnorr => Ok(signer.sign_schnorr(digest)?.to_vec()),
    }
}

/// A key that is held elsewhere. A wallet with it can quote and draft, and signs nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WatchOnly(pub PubKey);

impl WatchOnly {
    fn decline<T>(self) -> Result<T, SignError> {
        Err(SignError(format!("the key {} is held elsewhere: export the transaction", self.0)))
    }
}

impl Signer for WatchOnly {
    fn public(&self) -> PubKey {
        self.0
    }

    fn sign_ecdsa(&self, _: &[u8; 32]) -> Result<Vec<u8>, SignError> {
        self.decline()
    }

    fn sign_schnorr(&self, _: &[u8; 32]) -> Result<[u8; 64], SignError> {
        self.decline()
    }
}

/// A [`Signer`] gave no signature.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the signer gave no signature: {}", escaped(.0))]
pub struct SignError(String);

impl SignError {
    /// An error with the signer's own reason, which must hold no secret.
    pub fn new(reason: impl Into<String>) -> SignError {
        SignError(reason.into())
    }
}

macro_rules! forward_signer {
    ($($pointer:ty),*) => {$(
        impl<S: Signer + ?Sized> Signer for $pointer {
            fn public(&self) -> PubKey {
                (**self).public()
            }
            fn sign_ecdsa(&self, digest: &[u8; 32]) -> Result<Vec<u8>, SignError> {
                (**self).sign_ecdsa(digest)
            }
            fn sign_schnorr(&self, digest: &[u8; 32]) -> Result<[u8; 64], SignError> {
                (**self).sign_schnorr(digest)
            }
            fn is_test_key(&self) -> bool {
                (**self).is_test_key()
            }
            fn origin(&self) -> Option<KeySource> {
                (**self).origin()
            }
            fn relatives(&self) -> Vec<&dyn Signer> {
                (**self).relatives()
            }
        }
    )*};
}

forward_signer!(&S, Box<S>, Arc<S>);
