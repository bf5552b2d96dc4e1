//! What each operation means, given the values of its operands.

use dashu_int::ops::Abs;
use dashu_int::{IBig, UBig};
use secp256k1::{Message, PublicKey, SECP256K1, ecdsa};

use super::{HashKind, Op, Signature, Value};
use crate::hash;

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

/// One operation on operands that have all been evaluated.
pub(crate) fn apply(op: &Op, operands: &[&Value]) -> Result<Value, Undefined> {
    use Value::{Bool, Bytes, Int, List};
    Ok(match (op, operands) {
        (Op::Const(value, _), []) => value.clone(),
        (Op::Record(_) | Op::Array, _) => List(operands.iter().copied().cloned().collect()),
        (Op::Field(index), [List(fields)]) => {
            fields.get(*index).ok_or(Undefined::Operands)?.clone()
        }
        (Op::At, [List(elements), Int(index)]) => elements[position(index, elements)?].clone(),
        (Op::Set, [List(elements), Int(index), new]) => {
            let index: usize = position(index, elements)?;
            let element = |at: usize| if at == index { *new } else { &elements[at] }.clone();
            List((0..elements.len()).map(element).collect())
        }
        (Op::Cond, [Bool(condition), then, otherwise]) => {
            if *condition { *then } else { *otherwise }.clone()
        }
        (Op::And, [Bool(left), Bool(right)]) => Bool(*left && *right),
        (Op::Or, [Bool(left), Bool(right)]) => Bool(*left || *right),
        (Op::Not, [Bool(truth)]) => Bool(!truth),
        (Op::Eq, [left, right]) => Bool(left == right),
        (Op::Lt, [Int(left), Int(right)]) => Bool(left < right),
        (Op::Le, [Int(left), Int(right)]) => Bool(left <= right),
        (Op::Add, [Int(left), Int(right)]) => Int(left + right),
        (Op::Sub, [Int(left), Int(right)]) => Int(left - right),
        (Op::Mul, [Int(left), Int(right)]) => Int(left * right),
        (Op::Div | Op::Rem, [Int(_), Int(divisor)]) if divisor.is_zero() => {
            return Err(Undefined::DivisionByZero);
        }
        (Op::Div, [Int(left), Int(right)]) => Int(left / right),
        (Op::Rem, [Int(left), Int(right)]) => Int(left % right),
        (Op::Abs, [Int(number)]) => Int(number.abs()),
        (Op::Min, [Int(left), Int(right)]) => Int(left.min(right).clone()),
        (Op::Max, [Int(left), Int(right)]) => Int(left.max(right).clone()),
        (Op::Narrow(bounds) | Op::Assume(bounds, _), [value]) => {
            bounds.admits(value).then(|| (*value).clone()).ok_or(Undefined::Bounds)?
        }
        (Op::Ordinal, [value]) => Int(value.number().ok_or(Undefined::Operands)?),
        (Op::KeyBytes, [same @ Bytes(_)]) | (Op::Pin(_), [same]) => (*same).clone(),
        (Op::Concat, [Bytes(left), Bytes(right)]) => Bytes([&left[..], right].concat()),
        (Op::Slice, [Bytes(bytes), Int(start), Int(length)]) => {
            Bytes(slice(bytes, start, length).ok_or(Undefined::Slice)?.to_vec())
        }
        (Op::Len, [Bytes(bytes)]) => Int(bytes.len().into()),
        (Op::ToBytes(width), [Int(number)]) => {
            Bytes(unsigned(number, *width).ok_or(Undefined::Width)?)
        }
        (Op::FromBytes, [Bytes(bytes)]) => Int(UBig::from_le_bytes(bytes).into()),
        (Op::Hash(kind), [Bytes(bytes)]) => Bytes(match kind {
            HashKind::Sha256 => hash::sha256(bytes).to_vec(),
            HashKind::Hash256 => hash::hash256(bytes).to_vec(),
            HashKind::Ripemd160 => hash::ripemd160(bytes).to_vec(),
            HashKind::Hash160 => hash::hash160(bytes).to_vec(),
        }),
        (Op::CheckSig, [Value::Sig(signature), Bytes(key)]) => match signature {
            Signature::Absent => Bool(false),
            Signature::By(signer) if signer == key.as_slice() => Bool(true),
            _ => return Err(Undefined::Signature),
        },
        (Op::CheckDataSig, [Bytes(signature), Bytes(message), Bytes(key)]) => {
            if !signature.is_empty() && !verifies(signature, &hash::sha256(message), key) {
                return Err(Undefined::Signature);
            }
            Bool(!signature.is_empty())
        }
        (Op::IsSigned, [Value::Sig(signature)]) => Bool(*signature != Signature::Absent),
        (Op::IsSigned, [Bytes(signature)]) => Bool(!signature.is_empty()),
        _ => return Err(Undefined::Operands),
    })
}

/// Whether `der` is a strictly encoded, low-S ECDSA signature of `digest` under `key`.
pub(crate) fn verifies(der: &[u8], digest: &[u8; 32], key: &[u8]) -> bool {
    let (Ok(signature), Ok(key)) = (ecdsa::Signature::from_der(der), PublicKey::from_slice(key))
    else {
        return false;
    };
    *signature.serialize_der() == *der
        && SECP256K1.verify_ecdsa(&Message::from_digest(*digest), &signature, &key).is_ok()
}

fn position(index: &IBig, elements: &[Value]) -> Result<usize, Undefined> {
    usize::try_from(index).ok().filter(|index| *index < elements.len()).ok_or(Undefined::Index)
}

fn slice<'a>(bytes: &'a [u8], start: &IBig, length: &IBig) -> Option<&'a [u8]> {
    bytes.get(usize::try_from(start).ok()?..)?.get(..usize::try_from(length).ok()?)
}

fn unsigned(number: &IBig, width: usize) -> Option<Vec<u8>> {
    let mut bytes: Vec<u8> = UBig::try_from(number.clone()).ok()?.to_le_bytes().into_vec();
    (bytes.len() <= width).then(|| {
        bytes.resize(width, 0);
        bytes
    })
}
