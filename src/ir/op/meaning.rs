//! The value of each operator, given those of its operands.

use dashu_int::ops::{Abs as _, UnsignedAbs};
use dashu_int::{IBig, UBig};

use super::{Direction, HashKind, Op, Undefined};
use crate::hash;
use crate::ir::{Signature, Value};

impl Op {
    /// One operation on operands that have all been evaluated.
    #[inline]
    pub(crate) fn apply(&self, operands: &[&Value]) -> Result<Value, Undefined> {
        if let Some(precondition) = self.precondition() {
            precondition.check(operands)?;
        }
        self.value(Operands(operands)).ok_or(Undefined::Operands)
    }

    /// The precondition holds here.
    #[inline]
    fn value(&self, of: Operands<'_>) -> Option<Value> {
        use Value::{Bool, Bytes, Int, List};
        Some(match self {
            Op::Const(value, _) => value.clone(),
            Op::Read(..) => return None,
            Op::Record(_) | Op::Array => List(of.0.iter().copied().cloned().collect()),
            Op::Field(index) => of.list(0)?.get(*index)?.clone(),
            Op::At => of.list(0)?[of.count(1)?].clone(),
            Op::Set => {
                let mut elements = of.list(0)?.to_vec();
                elements[of.count(1)?] = of.any(2)?.clone();
                List(elements.into())
            }
            Op::Cond => of.any(if of.truth(0)? { 1 } else { 2 })?.clone(),
            Op::And => Bool(of.truth(0)? && of.truth(1)?),
            Op::Or => Bool(of.truth(0)? || of.truth(1)?),
            Op::Not => Bool(!of.truth(0)?),
            Op::Eq => Bool(of.any(0)? == of.any(1)?),
            Op::Lt => Bool(of.int(0)? < of.int(1)?),
            Op::Le => Bool(of.int(0)? <= of.int(1)?),
            Op::Add => Int(of.int(0)? + of.int(1)?),
            Op::Sub => Int(of.int(0)? - of.int(1)?),
            Op::Mul => Int(of.int(0)? * of.int(1)?),
            Op::Div => Int(of.int(0)? / of.int(1)?),
            Op::Rem => Int(of.int(0)? % of.int(1)?),
            Op::Abs => Int(of.int(0)?.abs()),
            Op::Min => Int(of.int(0)?.min(of.int(1)?).clone()),
            Op::Max => Int(of.int(0)?.max(of.int(1)?).clone()),
            Op::Narrow(_) | Op::KeyBytes | Op::Pin(_) => of.any(0)?.clone(),
            Op::Assume(bounds, _) => of.any(0).filter(|value| bounds.admits(value))?.clone(),
            Op::Ordinal => Int(of.any(0)?.number()?),
            Op::Concat => Bytes([of.bytes(0)?, of.bytes(1)?].concat()),
            Op::Slice => Bytes(of.bytes(0)?[of.count(1)?..][..of.count(2)?].to_vec()),
            Op::Len => Int(of.bytes(0)?.len().into()),
            Op::ToBytes(width) => {
                let mut bytes = of.int(0)?.unsigned_abs().to_le_bytes().into_vec();
                bytes.resize(*width, 0);
                Bytes(bytes)
            }
            Op::FromBytes => Int(UBig::from_le_bytes(of.bytes(0)?).into()),
            Op::Hash(HashKind::Sha256) => Bytes(hash::sha256(of.bytes(0)?).to_vec()),
            Op::Hash(HashKind::Hash256) => Bytes(hash::hash256(of.bytes(0)?).to_vec()),
            Op::Hash(HashKind::Ripemd160) => Bytes(hash::ripemd160(of.bytes(0)?).to_vec()),
            Op::Hash(HashKind::Hash160) => Bytes(hash::hash160(of.bytes(0)?).to_vec()),
            Op::Bitwise(gate) => Bytes(gate.apply(of.bytes(0)?, of.bytes(1)?)),
            Op::Shift(direction) => Bytes(shifted(of.bytes(0)?, *direction, of.int(1)?)?),
            Op::CheckSig | Op::CheckDataSig | Op::IsSigned => Bool(match of.any(0)? {
                Value::Sig(signature) => *signature != Signature::Absent,
                _ => !of.bytes(0)?.is_empty(),
            }),
        })
    }
}

fn shifted(bytes: &[u8], direction: Direction, count: &IBig) -> Option<Vec<u8>> {
    let count: usize = count.clone().clamp(IBig::ZERO, (8 * bytes.len()).into()).try_into().ok()?;
    let moved = match direction {
        Direction::Left => UBig::from_be_bytes(bytes) << count,
        Direction::Right => UBig::from_be_bytes(bytes) >> count,
    };
    let mut result = moved.to_le_bytes().into_vec();
    result.resize(bytes.len(), 0);
    result.reverse();
    Some(result)
}

/// Operands by position. Each method gives nothing for one of another kind.
#[derive(Clone, Copy)]
struct Operands<'a>(&'a [&'a Value]);

impl<'a> Operands<'a> {
    fn any(self, at: usize) -> Option<&'a Value> {
        self.0.get(at).copied()
    }

    fn truth(self, at: usize) -> Option<bool> {
        if let Value::Bool(truth) = self.any(at)? { Some(*truth) } else { None }
    }

    fn int(self, at: usize) -> Option<&'a IBig> {
        if let Value::Int(number) = self.any(at)? { Some(number) } else { None }
    }

    fn count(self, at: usize) -> Option<usize> {
        self.int(at)?.try_into().ok()
    }

    fn bytes(self, at: usize) -> Option<&'a [u8]> {
        if let Value::Bytes(bytes) = self.any(at)? { Some(bytes) } else { None }
    }

    fn list(self, at: usize) -> Option<&'a [Value]> {
        if let Value::List(parts) = self.any(at)? { Some(parts) } else { None }
    }
}
