//! The type of each operator's result, and the limits on types.

use dashu_int::IBig;

use super::{HashKind, Op};
use crate::ir::{Range, Type, Value};

pub(in crate::ir) const MAX_INT_BITS: usize = 8_192;
pub(in crate::ir) const MAX_BYTES: usize = 65_536;
const MAX_SCALARS: usize = 65_536;
const MAX_NESTING: usize = 16;

/// Why an operation cannot join a graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TypeError {
    #[error("an operand is not an earlier expression")]
    UnknownOperand,
    #[error("`{op}` does not apply to ({operands})")]
    Mismatch { op: &'static str, operands: String },
    #[error("an array needs an element, an enum a variant, and a byte string a possible length")]
    Empty,
    #[error("this integer may need over {MAX_INT_BITS} bits, the limit; give an operand bounds")]
    TooWide,
    #[error("this byte string may be over the limit of {MAX_BYTES} bytes")]
    TooLong,
    #[error("this value is over the limit of {MAX_SCALARS} scalars or {MAX_NESTING} nested levels")]
    TooLarge,
}

impl Op {
    /// The type of its result, with the tightest bounds that these types of operands give.
    pub(in crate::ir) fn result_type(&self, operands: &[&Type]) -> Result<Type, TypeError> {
        // A type that is over a limit must be refused before anything is computed from it.
        match (self, operands) {
            (Op::Const(_, ty) | Op::Read(_, ty) | Op::Narrow(ty), _) => ty.check_limits()?,
            (Op::ToBytes(width), _) | (Op::FromBytes, [Type::Bytes { max: width, .. }])
                if *width > MAX_INT_BITS / 8 =>
            {
                return Err(TypeError::TooWide);
            }
            _ => {}
        }
        let ty = result(self, operands).ok_or_else(|| TypeError::Mismatch {
            op: self.name(),
            operands: operands.iter().map(ToString::to_string).collect::<Vec<_>>().join(", "),
        })?;
        ty.check_limits()?;
        Ok(ty)
    }
}

fn result(op: &Op, operands: &[&Type]) -> Option<Type> {
    use Type::{Array, Bool, Bytes, Int};
    /// The type after the arrow, if the operands match the pattern before it.
    macro_rules! takes {
        ($pattern:pat $(if $guard:expr)? => $result:expr) => {
            match operands {
                $pattern $(if $guard)? => Some($result),
                _ => None,
            }
        };
    }
    let integer = || {
        let ranges: Vec<Option<Range>> = operands.iter().map(|ty| ty.range()).collect();
        op.range(|at| ranges.get(at)?.as_ref()).map(Int)
    };
    match op {
        Op::Const(value, ty) => takes!([] if ty.admits(value) => tightest(value, ty)?),
        Op::Read(_, ty) => takes!([] => ty.clone()),
        Op::Record(ty) => {
            let Type::Record(record) = ty else { return None };
            let names = record.fields.iter().map(|field| &field.name);
            let fields = names.zip(operands.iter().map(|ty| (*ty).clone()));
            takes!(_ if record.fields.len() == operands.len() => Type::record(&record.name, fields))
        }
        Op::Field(index) => takes!([Type::Record(record)] => record.fields.get(*index)?.ty.clone()),
        Op::Array => takes!([first, rest @ ..] => {
            let element = rest.iter().try_fold((*first).clone(), |all, ty| all.join(ty))?;
            Type::array(element, operands.len())
        }),
        Op::At => takes!([Array(element, _), Int(_)] => (**element).clone()),
        Op::Set => {
            takes!([Array(old, length), Int(_), new] => Type::array(old.join(new)?, *length))
        }
        Op::Cond => takes!([Bool, then, otherwise] => then.join(otherwise)?),
        Op::And | Op::Or => takes!([Bool, Bool] => Bool),
        Op::Not => takes!([Bool] => Bool),
        Op::Eq => takes!([left, right] if !left.join(right)?.holds_signature() => Bool),
        Op::Lt | Op::Le => takes!([Int(_), Int(_)] => Bool),
        Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Rem | Op::Min | Op::Max => {
            takes!([Int(_), Int(_)] => integer()?)
        }
        Op::Abs => takes!([Int(_)] => integer()?),
        Op::Narrow(bounds) | Op::Assume(bounds, _) => takes!([ty] => ty.narrowed(bounds)?),
        Op::Pin(_) => takes!([ty] => (*ty).clone()),
        Op::Ordinal => takes!([Bool | Type::Enum(_)] => integer()?),
        Op::KeyBytes => takes!([Type::PubKey] => Type::bytes(33)),
        Op::Concat => takes!([Bytes { min: a, max: b }, Bytes { min: c, max: d }] => {
            Bytes { min: a + c, max: b + d }
        }),
        Op::Slice => takes!([Bytes { max, .. }, Int(_), Int(length)] => {
            let fit = |end: &IBig| end.clone().clamp(IBig::ZERO, (*max).into()).try_into().ok();
            Bytes { min: fit(&length.min)?, max: fit(&length.max)? }
        }),
        Op::Len => takes!([Bytes { min, max }] => Type::int(*min, *max)),
        Op::ToBytes(width) => takes!([Int(_)] => Type::bytes(*width)),
        Op::FromBytes => takes!([Bytes { max, .. }] => Int(Range::unsigned(*max))),
        Op::Hash(HashKind::Sha256 | HashKind::Hash256) => takes!([Bytes { .. }] => Type::bytes(32)),
        Op::Hash(HashKind::Ripemd160 | HashKind::Hash160) => {
            takes!([Bytes { .. }] => Type::bytes(20))
        }
        Op::Bitwise(_) => takes!([Bytes { min: a, max: b }, Bytes { min: c, max: d }] => {
            Bytes { min: *a.max(c), max: *b.max(d) }
        }),
        Op::Shift(_) => takes!([bytes @ Bytes { .. }, Int(_)] => (*bytes).clone()),
        Op::CheckSig => takes!([Type::Sig(_), Type::PubKey] => Bool),
        Op::CheckDataSig => takes!([Type::DataSig, Bytes { .. }, Type::PubKey] => Bool),
        Op::IsSigned => takes!([Type::Sig(_) | Type::DataSig] => Bool),
    }
}

fn tightest(value: &Value, ty: &Type) -> Option<Type> {
    Some(match (value, ty) {
        (Value::Int(number), _) => Type::Int(Range::point(number.clone())),
        (Value::Bytes(bytes), Type::Bytes { .. }) => Type::bytes(bytes.len()),
        (Value::List(values), Type::Array(..) | Type::Record(_)) => {
            let parts = values.iter().zip(ty.parts()).map(|(value, ty)| tightest(value, ty));
            let parts: Vec<Type> = parts.collect::<Option<_>>()?;
            let op = if let Type::Array(..) = ty { Op::Array } else { Op::Record(ty.clone()) };
            result(&op, &parts.iter().collect::<Vec<&Type>>())?
        }
        _ => ty.clone(),
    })
}

impl Type {
    pub(crate) fn holds_signature(&self) -> bool {
        match self {
            Type::Sig(_) | Type::DataSig => true,
            Type::Array(element, _) => element.holds_signature(),
            Type::Record(shape) => shape.fields.iter().any(|field| field.ty.holds_signature()),
            _ => false,
        }
    }

    pub(crate) fn check_limits(&self) -> Result<(), TypeError> {
        match self.checked_size(0)? {
            ..=MAX_SCALARS => Ok(()),
            _ => Err(TypeError::TooLarge),
        }
    }

    /// Counts an empty record as a scalar, so that arrays of them are bounded too.
    fn checked_size(&self, depth: usize) -> Result<usize, TypeError> {
        match self {
            _ if depth > MAX_NESTING => Err(TypeError::TooLarge),
            Type::Int(range) if range.bits() > MAX_INT_BITS => Err(TypeError::TooWide),
            Type::Bytes { max, .. } if *max > MAX_BYTES => Err(TypeError::TooLong),
            Type::Bytes { min, max } if min > max => Err(TypeError::Empty),
            Type::Enum(shape) if shape.variants.is_empty() => Err(TypeError::Empty),
            Type::Array(_, 0) => Err(TypeError::Empty),
            Type::Array(element, length) => {
                Ok(element.checked_size(depth + 1)?.saturating_mul(*length))
            }
            Type::Record(shape) if !shape.fields.is_empty() => {
                shape.fields.iter().try_fold(0_usize, |sum, field| match sum {
                    ..=MAX_SCALARS => Ok(sum.saturating_add(field.ty.checked_size(depth + 1)?)),
                    _ => Err(TypeError::TooLarge),
                })
            }
            _ => Ok(1),
        }
    }
}
