//! When an operator refuses the spend.

use dashu_int::IBig;
use secp256k1::{Message, PublicKey, SECP256K1, ecdsa};

use super::Op;
use crate::hash::sha256;
use crate::ir::{Range, Signature, Type, Value};

/// What a partial operator asks of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Precondition<'a> {
    /// The second operand is a position in the first, an array.
    Index,
    /// The second operand is not zero.
    Divisor,
    /// The first operand lies within these bounds.
    Within(&'a Type),
    /// The first operand fits this many bytes, without a sign.
    Fits(usize),
    /// The second and third operands, a start and a length, lie within the first, a byte string.
    Inside,
    /// The first operand is absent, or is a valid signature under the last.
    Signature,
}

/// Why an operation has no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Undefined {
    #[error("the index is out of range")]
    Index,
    #[error("the divisor is zero")]
    DivisionByZero,
    #[error("the value is outside its bounds")]
    Bounds,
    #[error("the slice does not lie within its bytes")]
    Slice,
    #[error("the number does not fit in that many bytes")]
    Width,
    #[error("the signature is not valid for this key")]
    Signature,
    /// Also `Op::Read`, whose value only a call can give.
    #[error("the operands do not suit the operation")]
    Operands,
}

impl Op {
    /// None for a total operator, which has a value for all operands of the right types.
    pub(crate) fn precondition(&self) -> Option<Precondition<'_>> {
        use Op::*;
        match self {
            At | Set => Some(Precondition::Index),
            Div | Rem => Some(Precondition::Divisor),
            Narrow(bounds) => Some(Precondition::Within(bounds)),
            ToBytes(width) => Some(Precondition::Fits(*width)),
            Slice => Some(Precondition::Inside),
            CheckSig | CheckDataSig => Some(Precondition::Signature),
            Const(..) | Read(..) | Record(_) | Field(_) | Array | Cond | And | Or | Not => None,
            Eq | Lt | Le | Add | Sub | Mul | Abs | Min | Max => None,
            Ordinal | KeyBytes | Concat | Len | FromBytes | Hash(_) => None,
            Bitwise(_) | Shift(_) | IsSigned | Assume(..) | Pin(_) => None,
        }
    }

    /// Whether operands of these types leave room for it to refuse.
    pub(crate) fn may_refuse(&self, operands: &[&Type]) -> bool {
        self.precondition().is_some_and(|precondition| precondition.may_fail(operands))
    }
}

impl Precondition<'_> {
    /// The position of the one operand that it bounds, and the bounds, if that is all it asks.
    /// `first` is the type of the first operand.
    pub(crate) fn bounds(self, first: &Type) -> Option<(usize, Type)> {
        match (self, first) {
            (Precondition::Index, Type::Array(_, length)) => Some((1, Type::int(0, length - 1))),
            (Precondition::Within(bounds), _) => Some((0, bounds.clone())),
            (Precondition::Fits(width), _) => Some((0, Type::Int(Range::unsigned(width)))),
            (Precondition::Index | Precondition::Divisor, _) => None,
            (Precondition::Inside | Precondition::Signature, _) => None,
        }
    }

    /// Whether some operands of these types fail it.
    pub(crate) fn may_fail(self, operands: &[&Type]) -> bool {
        match (self, self.bounds(operands[0]), operands) {
            (_, Some((position, bounds)), _) => !bounds.covers(operands[position]),
            (Precondition::Divisor, _, [_, Type::Int(divisor)]) => divisor.contains(&IBig::ZERO),
            (
                Precondition::Inside,
                _,
                [Type::Bytes { min, .. }, Type::Int(start), Type::Int(length)],
            ) => !Range::new(0, *min).covers(&start.add(length).join(start).join(length)),
            _ => true,
        }
    }

    /// Judges these values.
    pub(crate) fn check(self, operands: &[&Value]) -> Result<(), Undefined> {
        use Value::{Bytes, Int, List, Sig};
        let up_to = |most: usize, number: &IBig| Range::new(0, most).contains(number);
        let (holds, otherwise) = match (self, operands) {
            (Precondition::Index, [List(elements), Int(index), ..]) => {
                (usize::try_from(index).is_ok_and(|at| at < elements.len()), Undefined::Index)
            }
            (Precondition::Divisor, [_, Int(divisor)]) => {
                (!divisor.is_zero(), Undefined::DivisionByZero)
            }
            (Precondition::Within(bounds), [value]) => (bounds.admits(value), Undefined::Bounds),
            (Precondition::Fits(width), [Int(number)]) => {
                (Range::unsigned(width).contains(number), Undefined::Width)
            }
            (Precondition::Inside, [Bytes(bytes), Int(start), Int(length)]) => {
                let ends = [start, length, &(start + length)];
                (ends.iter().all(|end| up_to(bytes.len(), end)), Undefined::Slice)
            }
            (Precondition::Signature, [Sig(signature), Bytes(key)]) => {
                let is_own = matches!(signature, Signature::By(signer) if signer == key.as_slice());
                (is_own || *signature == Signature::Absent, Undefined::Signature)
            }
            (Precondition::Signature, [Bytes(der), Bytes(message), Bytes(key)]) => {
                (der.is_empty() || verifies(der, &sha256(message), key), Undefined::Signature)
            }
            _ => (false, Undefined::Operands),
        };
        if holds { Ok(()) } else { Err(otherwise) }
    }
}

/// Whether `der` is a strictly encoded, low-S ECDSA signature of `digest` under `key`.
fn verifies(der: &[u8], digest: &[u8; 32], key: &[u8]) -> bool {
    let (Ok(signature), Ok(key)) = (ecdsa::Signature::from_der(der), PublicKey::from_slice(key))
    else {
        return false;
    };
    *signature.serialize_der() == *der
        && SECP256K1.verify_ecdsa(&Message::from_digest(*digest), &signature, &key).is_ok()
}
