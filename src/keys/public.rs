//! Public keys.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::KeyError;
use crate::hash::hash160;

/// A compressed secp256k1 public key. It is written as hex.
///
/// It is on the curve unless it was read from a call or a state: no script checks that of a key that
/// it only stores. `PubKey::from_bytes(key.as_bytes())` tells, and nobody can sign for such a key.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PubKey([u8; 33]);

impl PubKey {
    /// Reads the 33 bytes of a compressed key.
    ///
    /// # Errors
    /// If the length is another, or the point is not on the curve.
    pub fn from_bytes(bytes: &[u8]) -> Result<PubKey, KeyError> {
        let bytes: [u8; 33] = bytes.try_into().map_err(|_| KeyError::Length(bytes.len()))?;
        secp256k1::PublicKey::from_slice(&bytes).map_err(|_| KeyError::NotOnCurve)?;
        Ok(PubKey(bytes))
    }

    /// Any bytes that a script takes for a key, on the curve or not.
    pub(crate) fn stored(bytes: &[u8]) -> Option<PubKey> {
        bytes.try_into().ok().filter(|bytes: &[u8; 33]| matches!(bytes[0], 2 | 3)).map(PubKey)
    }

    /// The compressed encoding.
    pub fn as_bytes(&self) -> &[u8; 33] {
        &self.0
    }

    /// The 32 bytes that tapscript checks signatures against.
    pub fn x_only(&self) -> [u8; 32] {
        let [_parity, x @ ..] = self.0;
        x
    }

    /// The hash that P2PKH and P2WPKH outputs pay to.
    pub fn hash160(&self) -> [u8; 20] {
        hash160(&self.0)
    }
}

impl From<secp256k1::PublicKey> for PubKey {
    fn from(key: secp256k1::PublicKey) -> PubKey {
        PubKey(key.serialize())
    }
}

impl FromStr for PubKey {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<PubKey, KeyError> {
        let digits = text.trim().strip_prefix("0x").unwrap_or(text.trim());
        PubKey::from_bytes(&hex::decode(digits).map_err(|_| KeyError::NotHex)?)
    }
}

impl TryFrom<String> for PubKey {
    type Error = KeyError;

    fn try_from(text: String) -> Result<PubKey, KeyError> {
        text.parse()
    }
}

impl From<PubKey> for String {
    fn from(key: PubKey) -> String {
        hex::encode(key.0)
    }
}

impl fmt::Display for PubKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&hex::encode(self.0))
    }
}

impl fmt::Debug for PubKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "PubKey({self})")
    }
}
