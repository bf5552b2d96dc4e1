//! The chains that Covenantry compiles for and simulates, and what each can do.

pub(crate) mod cash;
pub(crate) mod layer;
mod spec;
pub(crate) mod tapscript;

use std::fmt;
use std::str::FromStr;

pub use cash::CashRules;
use serde::{Deserialize, Serialize};
pub(crate) use spec::{Field, Lack, Limits, Scheme, Spec, StatePlace};

/// A script with no signature of its own to bind the preimage checks one under this key. It
/// proves nobody's consent, since its secret is public: the inverse of 2 modulo the curve's order,
/// chosen because that point has a short x coordinate.
pub(crate) const BINDING_SECRET: [u8; 32] = [
    0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff,
    0x5d, 0x57, 0x6e, 0x73, 0x57, 0xa4, 0x50, 0x1d, 0xdf, 0xe9, 0x2f, 0x46, 0x68, 0x1b, 0x20, 0xa1,
];

/// A chain, with its script language and transaction format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Target {
    /// OP_CAT Layer: bare scripts, big integers, and a data field in each output.
    #[serde(rename = "opcat")]
    OpCatLayer,
    /// Bitcoin tapscript with OP_CAT (BIP-347). It is not active on Bitcoin's main network.
    #[serde(rename = "tapscript")]
    Tapscript,
    /// Bitcoin Cash under the rules of May 2026: opcodes that read the transaction, and CashTokens.
    #[serde(rename = "bch")]
    BitcoinCash,
}

impl Target {
    /// OP_CAT Layer and tapscript. It never grows, so that a loop over it keeps its meaning.
    #[deprecated(note = "leaves out Bitcoin Cash: use `Target::all()`")]
    pub const ALL: &'static [Target] = &[Target::OpCatLayer, Target::Tapscript];

    /// Every target, for tests that run on each. A later release may add to the list.
    pub const fn all() -> &'static [Target] {
        &[Target::OpCatLayer, Target::Tapscript, Target::BitcoinCash]
    }

    /// The name used in files and on command lines.
    pub fn name(self) -> &'static str {
        match self {
            Target::OpCatLayer => "opcat",
            Target::Tapscript => "tapscript",
            Target::BitcoinCash => "bch",
        }
    }

    pub(crate) fn spec(self) -> &'static Spec {
        match self {
            Target::OpCatLayer => &layer::SPEC,
            Target::Tapscript => &tapscript::SPEC,
            Target::BitcoinCash => &cash::SPEC,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(self.name())
    }
}

/// A name that is no [`Target`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("unknown target `{0}`: expected `opcat`, `tapscript` or `bch`")]
pub struct UnknownTarget(String);

impl FromStr for Target {
    type Err = UnknownTarget;

    fn from_str(name: &str) -> Result<Target, UnknownTarget> {
        let known = Target::all().iter().find(|target| target.name() == name);
        known.copied().ok_or_else(|| UnknownTarget(name.to_owned()))
    }
}
