//! Private keys held in memory.

use std::fmt;

use bitcoin::bip32::KeySource;
use secp256k1::{Keypair, Message, SECP256K1, SecretKey};

use super::{KeyError, PubKey, SignError, Signer, seeded};
use crate::hash::sha256;

/// A private key. Its signatures are deterministic, and `Debug` shows only its public half. Its
/// secret is overwritten when it is dropped.
///
/// ```
/// use covenantry::Key;
///
/// assert_eq!(Key::from_seed("alice").public(), Key::from_seed("alice").public());
/// assert_ne!(Key::random().public(), Key::random().public());
/// ```
#[derive(Clone)]
pub struct Key {
    pair: Secret,
    public: PubKey,
    from_seed: bool,
    pub(super) origin: Option<Box<KeySource>>,
}

/// Boxed, so that moving a key leaves no copy behind.
#[derive(Clone)]
struct Secret(Box<Keypair>);

impl Secret {
    /// Lends the secret as a scalar, and then overwrites that copy.
    fn with_scalar<T>(&self, work: impl FnOnce(&SecretKey) -> T) -> T {
        let mut scalar = self.0.secret_key();
        let result = work(&scalar);
        scalar.non_secure_erase();
        result
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.non_secure_erase();
    }
}

impl Key {
    /// A test key, which anyone who guesses `seed` also has. Public networks refuse it as a
    /// signer, and in a deployment's props or state.
    pub fn from_seed(seed: &str) -> Key {
        let bytes: [u8; 32] = sha256(format!("covenantry test key:{seed}").as_bytes());
        let secret: SecretKey =
            SecretKey::from_slice(&bytes).expect("all but one hash in 2^127 is a valid key");
        let key: Key = Key { from_seed: true, ..Key::from(secret) };
        seeded::record(key.public);
        key
    }

    /// Reads a compressed key in wallet import format.
    ///
    /// # Errors
    /// If `text` is anything else. The error holds no part of it.
    pub fn from_wif(text: &str) -> Result<Key, KeyError> {
        let key = bitcoin::PrivateKey::from_wif(text.trim()).map_err(|_| KeyError::Wif)?;
        if key.compressed { Ok(Key::from(key.inner)) } else { Err(KeyError::Uncompressed) }
    }

    /// A new key from the system's randomness.
    pub fn random() -> Key {
        Key::from(SecretKey::new(&mut secp256k1::rand::rngs::OsRng))
    }

    /// The same key, no longer refused on public networks for coming from a seed. Whoever guesses
    /// the seed can take its coins.
    #[must_use]
    pub fn allow_on_public_networks(self) -> Key {
        seeded::allow(self.public);
        Key { from_seed: false, ..self }
    }

    /// The secret in wallet import format, for its owner to store.
    pub fn reveal_wif(&self, network: crate::chain::Network) -> String {
        let prefixes = super::address::prefixes(network);
        self.pair.with_scalar(|scalar| bitcoin::PrivateKey::new(*scalar, prefixes).to_wif())
    }

    /// The public half.
    pub fn public(&self) -> PubKey {
        self.public
    }

    /// Signs a message as an oracle does, for `OP_CHECKSIGFROMSTACK`: bare DER over its SHA-256.
    pub fn sign_data(&self, message: &[u8]) -> Vec<u8> {
        self.der(&sha256(message))
    }

    fn der(&self, digest: &[u8; 32]) -> Vec<u8> {
        let message = Message::from_digest(*digest);
        let signature = self.pair.with_scalar(|scalar| SECP256K1.sign_ecdsa(&message, scalar));
        // There is room for the hash type that callers append.
        let mut der: Vec<u8> = Vec::with_capacity(73);
        der.extend_from_slice(&signature.serialize_der());
        der
    }
}

impl From<SecretKey> for Key {
    fn from(mut secret: SecretKey) -> Key {
        let pair = Secret(Box::new(Keypair::from_secret_key(SECP256K1, &secret)));
        secret.non_secure_erase();
        Key { public: pair.0.public_key().into(), pair, from_seed: false, origin: None }
    }
}

impl Signer for Key {
    fn public(&self) -> PubKey {
        self.public
    }

    fn sign_ecdsa(&self, digest: &[u8; 32]) -> Result<Vec<u8>, SignError> {
        Ok(self.der(digest))
    }

    fn sign_schnorr(&self, digest: &[u8; 32]) -> Result<[u8; 64], SignError> {
        let message: Message = Message::from_digest(*digest);
        Ok(SECP256K1.sign_schnorr_no_aux_rand(&message, &self.pair.0).serialize())
    }

    fn is_test_key(&self) -> bool {
        self.from_seed
    }

    fn origin(&self) -> Option<KeySource> {
        self.origin.as_deref().cloned()
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Key").field("public", &self.public).finish_non_exhaustive()
    }
}
