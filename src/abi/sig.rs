//! Signature arguments.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use crate::ir::Signature;
use crate::{Key, PubKey, Signer};

/// A signer that a call can keep until its transaction is final.
pub type SharedSigner = Arc<dyn Signer + Send + Sync>;

/// A signature over the spending transaction. As an argument it names who will sign, since the
/// bytes exist only once the transaction is final.
///
/// As a field's type, `Sig` covers the whole transaction. To accept less, give a
/// [`Sighash`](crate::ir::Sighash): `Sig<{ Sighash::Single as u8 }>`.
#[derive(Clone)]
pub struct Sig<const SIGHASH: u8 = 1> {
    pub(crate) signature: Signature,
    pub(crate) signer: Option<SharedSigner>,
}

impl Sig {
    /// A signature that `signer` will make.
    pub fn by(signer: impl Signer + Send + Sync + 'static) -> Sig {
        Sig {
            signature: Signature::By(*signer.public().as_bytes()),
            signer: Some(Arc::new(signer)),
        }
    }

    /// A signature by the holder of `key`, who is given to the draft later.
    pub fn of(key: PubKey) -> Sig {
        Signature::By(*key.as_bytes()).into()
    }

    /// The empty signature: the only one for which `check_sig` is false.
    pub fn absent() -> Sig {
        Signature::Absent.into()
    }

    /// These bytes, sent as they are. They have no sighash type at their end.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Sig {
        let bytes: Vec<u8> = bytes.into();
        if bytes.is_empty() { Sig::absent() } else { Signature::Unknown(bytes).into() }
    }

    /// Whose signature it is, where that is known.
    pub fn key(&self) -> Option<PubKey> {
        match &self.signature {
            Signature::By(key) => PubKey::from_bytes(key).ok(),
            _ => None,
        }
    }
}

impl Key {
    /// A signature argument that this key will make.
    pub fn sig(&self) -> Sig {
        Sig::by(self.clone())
    }
}

impl From<Signature> for Sig {
    fn from(signature: Signature) -> Sig {
        Sig { signature, signer: None }
    }
}

impl PartialEq for Sig {
    fn eq(&self, other: &Sig) -> bool {
        self.signature == other.signature
    }
}

impl Eq for Sig {}

impl Hash for Sig {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.signature.hash(state);
    }
}

impl fmt::Debug for Sig {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.signature {
            Signature::Absent => formatter.write_str("no signature"),
            Signature::By(key) => write!(formatter, "signature by {}", hex::encode(key)),
            Signature::Unknown(bytes) => {
                write!(
                    formatter,
                    "{} bytes signed by no known key: {}",
                    bytes.len(),
                    hex::encode(bytes)
                )
            }
        }
    }
}

/// An oracle's signature over data: bare DER, of the message's SHA-256. Not on tapscript.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DataSig(pub Vec<u8>);

impl DataSig {
    /// `key`'s signature of `message`.
    pub fn by(key: &Key, message: &[u8]) -> DataSig {
        DataSig(key.sign_data(message))
    }

    /// The empty signature: the only one for which `check_data_sig` is false.
    pub fn absent() -> DataSig {
        DataSig::default()
    }
}
