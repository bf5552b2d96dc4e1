//! The operators, and all that is true of each on any target.
//!
//! Each file here answers one question with one exhaustive match, so rustc lists what a new
//! operator has yet to say: its type, the range of its result, when it refuses, and its value.

mod meaning;
mod precondition;
mod range;
mod typing;

pub(crate) use precondition::{Precondition, Undefined};
use serde::{Deserialize, Serialize};
pub(crate) use typing::TypeError;
pub(super) use typing::{MAX_BYTES, MAX_INT_BITS};

use super::{Input, Type, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum HashKind {
    Sha256,
    Hash256,
    Ripemd160,
    Hash160,
}

/// What makes a bit of two others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Gate {
    And,
    Or,
    Xor,
}

impl Gate {
    /// The shorter string is taken to end in zeros.
    pub(crate) fn apply(self, left: &[u8], right: &[u8]) -> Vec<u8> {
        let byte = |at: usize| {
            let [a, b] = [left, right].map(|bytes| bytes.get(at).copied().unwrap_or(0));
            match self {
                Gate::And => a & b,
                Gate::Or => a | b,
                Gate::Xor => a ^ b,
            }
        };
        (0..left.len().max(right.len())).map(byte).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Direction {
    Left,
    Right,
}

/// One of the regions into which the compiler divides a method. A region is numbered after those
/// around it, so the greater of two nested ones is the inner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct RegionId(u32);

impl RegionId {
    /// Not a region: what holds there needs no check at all.
    pub(crate) const EVERYWHERE: RegionId = RegionId(0);
    /// A method's whole body.
    pub(crate) const OUTERMOST: RegionId = RegionId(1);

    pub(crate) fn next(self) -> RegionId {
        RegionId(self.0 + 1)
    }
}

impl std::fmt::Display for RegionId {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "region {}", self.0)
    }
}

macro_rules! operators {
    ($($(#[$meta:meta])* $variant:ident $(($($field:ty),*))? = $name:literal,)*) => {
        /// An operation. It evaluates its operands from left to right, but for those that it
        /// [guards](Op::guard). A *partial* one has a [precondition](Op::precondition).
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(rename_all = "camelCase")]
        pub(crate) enum Op {
            $($(#[$meta])* $variant $(($($field),*))?,)*
        }

        impl Op {
            #[cfg(test)]
            pub(crate) const NAMES: &[&str] = &[$($name),*];

            /// How messages and listings name it.
            pub(crate) fn name(&self) -> &'static str {
                match self {
                    $(Op::$variant { .. } => $name,)*
                }
            }
        }
    };
}

operators! {
    /// A value, and a type that gives its shape. The node's own bounds are the value's.
    Const(Value, Type) = "const",
    Read(Input, Type) = "read",
    /// A record with this type's names, and an operand for each field.
    Record(Type) = "record",
    Field(usize) = "field",
    /// An operand for each element.
    Array = "array",
    /// `array, index`.
    At = "at",
    /// `array, index, element`.
    Set = "set",
    /// `condition, then, otherwise`.
    Cond = "cond",
    And = "and",
    Or = "or",
    Not = "not",
    /// On any two values of one shape that hold no signature.
    Eq = "eq",
    Lt = "lt",
    Le = "le",
    Add = "add",
    Sub = "sub",
    Mul = "mul",
    /// Truncates toward zero.
    Div = "div",
    /// Takes the dividend's sign.
    Rem = "rem",
    Abs = "abs",
    Min = "min",
    Max = "max",
    /// Its operand, which must lie within this type's bounds.
    Narrow(Type) = "narrow",
    /// A Boolean as 0 or 1, a variant as its position.
    Ordinal = "ordinal",
    /// A public key's 33 bytes.
    KeyBytes = "key_bytes",
    Concat = "concat",
    /// `bytes, start, length`.
    Slice = "slice",
    Len = "len",
    /// An integer as this many bytes, little-endian and unsigned.
    ToBytes(usize) = "to_bytes",
    /// A byte string as an integer, little-endian and unsigned.
    FromBytes = "from_bytes",
    Hash(HashKind) = "hash",
    /// Two byte strings, bit by bit. The shorter is taken to end in zeros.
    Bitwise(Gate) = "bitwise",
    /// `bytes, count`: the bits move that far, and zeros fill the same length. The leftmost bit is
    /// the first byte's highest. A negative count moves nothing.
    Shift(Direction) = "shift",
    /// `signature, key`: false for an absent signature. Any other wrong one refuses.
    CheckSig = "check_sig",
    /// `signature, message, key`, likewise. The digest is the message's SHA-256.
    CheckDataSig = "check_data_sig",
    /// Whether a signature of either kind is present. Only the compiler makes it.
    #[serde(skip)]
    IsSigned = "is_signed",
    /// Its operand, known to lie within this type's bounds wherever the region runs. Only the
    /// compiler makes it.
    #[serde(skip)]
    Assume(Type, RegionId) = "assume",
    /// Its operand, for a partial operation that is known to succeed wherever the region runs, and
    /// so must not be moved out of it. Only the compiler makes it.
    #[serde(skip)]
    Pin(RegionId) = "pin",
}

impl Op {
    /// The truth that the first operand must have for the one at `position` to be evaluated. An
    /// operator with guards has the value of the last operand that it evaluates.
    pub(crate) fn guard(&self, position: usize) -> Option<bool> {
        use Op::*;
        match self {
            Cond if position > 0 => Some(position == 1),
            And if position > 0 => Some(true),
            Or if position > 0 => Some(false),
            Cond | And | Or => None,
            Const(..) | Read(..) | Record(_) | Field(_) | Array | At | Set => None,
            Not | Eq | Lt | Le | Add | Sub | Mul | Div | Rem | Abs | Min | Max => None,
            Narrow(_) | Ordinal | KeyBytes | Concat | Slice | Len | ToBytes(_) | FromBytes => None,
            Bitwise(_) | Shift(_) => None,
            Hash(_) | CheckSig | CheckDataSig | IsSigned | Assume(..) | Pin(_) => None,
        }
    }

    /// Whether it may skip an operand.
    pub(crate) fn is_lazy(&self) -> bool {
        self.guard(1).is_some()
    }
}
