//! Keys, signers and addresses.

#[cfg(feature = "hd")]
mod account;
mod address;
mod cashaddr;
#[cfg(feature = "hd")]
mod keychain;
mod public;
mod secret;
mod seeded;
mod signer;

#[cfg(feature = "hd")]
pub use account::Account;
pub use address::Address;
pub(crate) use address::scripts;
#[cfg(feature = "hd")]
pub use keychain::{Keychain, KeychainError};
pub use public::PubKey;
pub use secret::Key;
pub(crate) use seeded::names_test_key;
pub(crate) use signer::{MAX_DER_BYTES, family, sign_for};
pub use signer::{SignError, Signer, WatchOnly};

/// Text or bytes that are not a key or an address. It never repeats a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum KeyError {
    /// A public key is not hexadecimal.
    #[error("a public key is written as 66 hex digits")]
    NotHex,
    /// A public key has this wrong length.
    #[error("a public key has 33 bytes, not {0}")]
    Length(usize),
    /// A public key is no point of the curve.
    #[error("the public key is not a compressed point of secp256k1")]
    NotOnCurve,
    /// A private key is not in wallet import format.
    #[error("the private key is not in wallet import format, or its checksum is wrong")]
    Wif,
    /// A private key is marked for an uncompressed public key.
    #[error("the private key is marked as uncompressed, and only compressed keys are supported")]
    Uncompressed,
    /// An address has a wrong character, length or checksum.
    #[error("the address has a wrong character, length or checksum")]
    Address,
    /// An address or script is of another kind.
    #[error("only P2PKH, P2SH, P2SH32, P2WPKH, P2WSH and P2TR addresses are supported")]
    AddressKind,
}
