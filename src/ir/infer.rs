//! Type and range inference for one operation, and the limits on types.

use dashu_int::IBig;

use super::{HashKind, Op, Range, Type, Value};

pub(super) const MAX_INT_BITS: usize = 8_192;
pub(super) const MAX_BYTES: usize = 65_536;
const MAX_SCALARS: usize = 65_536;
const MAX_NESTING: usize = 16;

/// Why an operation cannot join a graph.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TypeError {
    #[error("an operand is not an earlier expression")]
    UnknownOperand,
    #[error("`{op}` does not apply to ({operands})")]
    Mismatch { op: String, operands: String },
    #[error("an array needs an element, an enum a variant, and a byte string a possible length")]
    Empty,
    #[error("this integer may need over {MAX_INT_BITS} bits, the limit; give an operand bounds")]
    TooWide,
    #[error("this byte string may be over the limit of {MAX_BYTES} bytes")]
    TooLong,
    #[error("this value is over the limit of {MAX_SCALARS} scalars or {MAX_NESTING} nested levels")]
    TooLarge,
}

pub(super) fn infer(op: &Op, operands: &[&Type]) -> Result<Type, TypeError> {
    match op {
        Op::Const(_, ty) | Op::Read(_, ty) | Op::Narrow(ty) => ty.check_limits()?,
        Op::ToBytes(width) if *width > MAX_INT_BITS / 8 => return Err(TypeError::TooWide),
        Op::FromBytes if matches!(operands, [Type::Bytes { max, .. }] if *max > MAX_INT_BITS / 8) =>
        {
            return Err(TypeError::TooWide);
        }
        _ => {}
    }
    let ty: Type = result(op, operands).ok_or_else(|| TypeError::Mismatch {
        op: format!("{op:?}").split('(').next().unwrap_or_default().to_lowercase(),
        operands: operands.iter().map(ToString::to_string).collect::<Vec<String>>().join(", "),
    })?;
    ty.check_limits()?;
    Ok(ty)
}

fn result(op: &Op, operands: &[&Type]) -> Option<Type> {
    use Type::{Array, Bool, Bytes, Int};
    Some(match (op, operands) {
        (Op::Const(value, ty), []) if ty.admits(value) => tightest(value, ty)?,
        (Op::Read(_, ty), []) => ty.clone(),
        (Op::Record(Type::Record(shape)), _) if shape.fields.len() == operands.len() => {
            let names = shape.fields.iter().map(|field| &field.name);
            Type::record(&shape.name, names.zip(operands.iter().map(|ty| (*ty).clone())))
        }
        (Op::Field(index), [Type::Record(shape)]) => shape.fields.get(*index)?.ty.clone(),
        (Op::Array, [first, rest @ ..]) => {
            let element: Type = rest.iter().try_fold((*first).clone(), |all, ty| all.join(ty))?;
            Type::array(element, operands.len())
        }
        (Op::At, [Array(element, _), Int(_)]) => (**element).clone(),
        (Op::Set, [Array(old, length), Int(_), new]) => Type::array(old.join(new)?, *length),
        (Op::Cond, [Bool, then, otherwise]) => then.join(otherwise)?,
        (Op::And | Op::Or, [Bool, Bool]) | (Op::Not, [Bool]) => Bool,
        (Op::Eq, [left, right]) if !left.join(right)?.holds_signature() => Bool,
        (Op::Lt | Op::Le, [Int(_), Int(_)]) => Bool,
        (Op::Add, [Int(left), Int(right)]) => Int(left.add(right)),
        (Op::Sub, [Int(left), Int(right)]) => Int(left.sub(right)),
        (Op::Mul, [Int(left), Int(right)]) => Int(left.mul(right)),
        (Op::Div, [Int(left), Int(right)]) => Int(left.div(right)),
        (Op::Rem, [Int(left), Int(right)]) => Int(left.rem(right)),
        (Op::Min, [Int(left), Int(right)]) => Int(left.lesser(right)),
        (Op::Max, [Int(left), Int(right)]) => Int(left.greater(right)),
        (Op::Abs, [Int(range)]) => Int(range.abs()),
        (Op::Narrow(bounds) | Op::Assume(bounds, _), [ty]) => ty.narrowed(bounds)?,
        (Op::Pin(_), [ty]) => (*ty).clone(),
        (Op::Ordinal, [ty @ (Bool | Type::Enum(_))]) => Int(ty.range()?),
        (Op::KeyBytes, [Type::PubKey]) => Type::bytes(33),
        (Op::Concat, [Bytes { min: a, max: b }, Bytes { min: c, max: d }]) => {
            Bytes { min: a + c, max: b + d }
        }
        (Op::Slice, [Bytes { max, .. }, Int(_), Int(length)]) => {
            let fit =
                |length: &IBig| length.clone().clamp(IBig::ZERO, (*max).into()).try_into().ok();
            Bytes { min: fit(&length.min)?, max: fit(&length.max)? }
        }
        (Op::Len, [Bytes { min, max }]) => Type::int(*min, *max),
        (Op::ToBytes(width), [Int(_)]) => Type::bytes(*width),
        (Op::FromBytes, [Bytes { max, .. }]) => Int(Range::unsigned(*max)),
        (Op::Hash(HashKind::Sha256 | HashKind::Hash256), [Bytes { .. }]) => Type::bytes(32),
        (Op::Hash(HashKind::Ripemd160 | HashKind::Hash160), [Bytes { .. }]) => Type::bytes(20),
        (Op::CheckSig, [Type::Sig(_), Type::PubKey])
        | (Op::CheckDataSig, [Type::DataSig, Bytes { .. }, Type::PubKey])
        | (Op::IsSigned, [Type::Sig(_) | Type::DataSig]) => Bool,
        _ => return None,
    })
}

fn tightest(value: &Value, ty: &Type) -> Option<Type> {
    Some(match (value, ty) {
        (Value::Int(number), _) => Type::Int(Range::point(number.clone())),
        (Value::Bytes(bytes), Type::Bytes { .. }) => Type::bytes(bytes.len()),
        (Value::List(values), Type::Array(..) | Type::Record(_)) => {
            let parts = values.iter().zip(ty.parts()).map(|(value, ty)| tightest(value, ty));
            let parts: Vec<Type> = parts.collect::<Option<_>>()?;
            let op: Op = if let Type::Array(..) = ty { Op::Array } else { Op::Record(ty.clone()) };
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
