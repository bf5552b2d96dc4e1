//! What a value may be, and how types relate.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{MAX_MONEY, Range, Signature, Value};

/// The type of a prop, a state field, an argument or an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Type {
    /// True or false.
    Bool,
    /// An integer in a range.
    Int(Range),
    /// A byte string.
    Bytes {
        /// Its least length.
        min: usize,
        /// Its greatest length.
        max: usize,
    },
    /// A compressed public key: 33 bytes, the first of them 2 or 3.
    PubKey,
    /// A signature over the spending transaction, or the absence of one.
    Sig(Sighash),
    /// A signature over data, or the absence of one.
    DataSig,
    /// One of several named variants.
    Enum(Arc<EnumType>),
    /// A fixed number of elements, at least one.
    Array(Arc<Type>, usize),
    /// Named fields, in order.
    Record(Arc<RecordType>),
}

/// The variants of a [`Type::Enum`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EnumType {
    /// The enum's name.
    pub name: String,
    /// Its variants' names, in order.
    pub variants: Vec<String>,
}

/// The fields of a [`Type::Record`].
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RecordType {
    /// The record's name.
    pub name: String,
    /// Its fields, in order.
    pub fields: Vec<Field>,
}

/// A named part of a record.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Field {
    /// The field's name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// How much of the transaction a signature covers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Sighash {
    /// Every input and output.
    All = 0x01,
    /// Every input and no output.
    None = 0x02,
    /// Every input, and the output at this input's index.
    Single = 0x03,
    /// This input and every output.
    AllAnyoneCanPay = 0x81,
    /// This input alone.
    NoneAnyoneCanPay = 0x82,
    /// This input, and the output at its index.
    SingleAnyoneCanPay = 0x83,
}

impl Type {
    /// An integer between two bounds, both included.
    pub fn int(min: impl Into<dashu_int::IBig>, max: impl Into<dashu_int::IBig>) -> Type {
        Type::Int(Range::new(min, max))
    }

    /// A byte string of exactly `length` bytes.
    pub fn bytes(length: usize) -> Type {
        Type::Bytes { min: length, max: length }
    }

    /// `length` elements of one type.
    pub fn array(element: Type, length: usize) -> Type {
        Type::Array(Arc::new(element), length)
    }

    /// A record with these fields.
    pub fn record<N: Into<String>>(
        name: &str,
        fields: impl IntoIterator<Item = (N, Type)>,
    ) -> Type {
        let fields: Vec<Field> =
            fields.into_iter().map(|(name, ty)| Field { name: name.into(), ty }).collect();
        Type::Record(Arc::new(RecordType { name: name.to_owned(), fields }))
    }

    /// An enum with these variants.
    pub fn enumeration<N: Into<String>>(name: &str, variants: impl IntoIterator<Item = N>) -> Type {
        let variants: Vec<String> = variants.into_iter().map(Into::into).collect();
        Type::Enum(Arc::new(EnumType { name: name.to_owned(), variants }))
    }

    /// Whether the two are the same but for their bounds.
    #[doc(hidden)]
    pub fn has_shape_of(&self, other: &Type) -> bool {
        self.join(other).is_some()
    }

    /// A number of satoshis.
    pub(crate) fn amount() -> Type {
        Type::int(0, MAX_MONEY)
    }

    /// The numbers that stand for this type's values: false is 0, and a variant is its position.
    pub(crate) fn range(&self) -> Option<Range> {
        match self {
            Type::Bool => Some(Range::new(0, 1)),
            Type::Int(range) => Some(range.clone()),
            Type::Enum(shape) => Some(Range::new(0, shape.variants.len().saturating_sub(1))),
            _ => None,
        }
    }

    /// The least and greatest length of a type that is a byte string.
    pub(crate) fn lengths(&self) -> Option<(usize, usize)> {
        match self {
            Type::Bytes { min, max } => Some((*min, *max)),
            Type::PubKey => Some((33, 33)),
            _ => None,
        }
    }

    pub(crate) fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Record(_))
    }

    /// An array's elements or a record's fields; none for a scalar.
    pub(crate) fn parts(&self) -> Vec<&Type> {
        match self {
            Type::Array(element, length) => vec![element; *length],
            Type::Record(shape) => shape.fields.iter().map(|field| &field.ty).collect(),
            _ => Vec::new(),
        }
    }

    /// Every scalar inside, depth first: the order of [`Value::scalars`].
    pub(crate) fn scalars(&self) -> Vec<&Type> {
        let mut scalars = Vec::new();
        self.visit_scalars(&mut |scalar| scalars.push(scalar));
        scalars
    }

    fn visit_scalars<'a>(&'a self, visit: &mut impl FnMut(&'a Type)) {
        match self {
            Type::Array(element, length) => (0..*length).for_each(|_| element.visit_scalars(visit)),
            Type::Record(shape) => shape.fields.iter().for_each(|it| it.ty.visit_scalars(visit)),
            scalar => visit(scalar),
        }
    }

    /// The number of scalars inside, without listing them.
    pub(crate) fn scalar_count(&self) -> usize {
        match self {
            Type::Array(element, length) => element.scalar_count().saturating_mul(*length),
            Type::Record(shape) => shape
                .fields
                .iter()
                .fold(0, |sum, field| sum.saturating_add(field.ty.scalar_count())),
            _ => 1,
        }
    }

    /// The narrowest type that holds both, if they have one shape.
    pub(crate) fn join(&self, other: &Type) -> Option<Type> {
        self.combine(other, &|one, other| one.join(other))
    }

    /// The values of this type that lie in `bounds`; where there are none, `bounds` itself.
    pub(crate) fn narrowed(&self, bounds: &Type) -> Option<Type> {
        self.combine(bounds, &|own, bounds| own.meet(bounds).unwrap_or_else(|| bounds.clone()))
    }

    /// Whether every value of `other` is one of this type.
    pub(crate) fn covers(&self, other: &Type) -> bool {
        self.join(other).as_ref() == Some(self)
    }

    fn combine(&self, other: &Type, ranges: &impl Fn(&Range, &Range) -> Range) -> Option<Type> {
        match (self, other) {
            _ if self == other => Some(self.clone()),
            (Type::Int(one), Type::Int(other)) => Some(Type::Int(ranges(one, other))),
            (Type::Bytes { min: a, max: b }, Type::Bytes { min: c, max: d }) => {
                let Range { min, max } = ranges(&Range::new(*a, *b), &Range::new(*c, *d));
                Some(Type::Bytes { min: min.try_into().ok()?, max: max.try_into().ok()? })
            }
            (Type::Array(one, length), Type::Array(other, same)) if length == same => {
                Some(Type::array(one.combine(other, ranges)?, *length))
            }
            (Type::Record(one), Type::Record(other))
                if one.name == other.name && one.fields.len() == other.fields.len() =>
            {
                let fields = one.fields.iter().zip(&other.fields).map(|(one, other)| {
                    let ty = one.ty.combine(&other.ty, ranges)?;
                    (one.name == other.name).then_some((&one.name, ty))
                });
                Some(Type::record(&one.name, fields.collect::<Option<Vec<_>>>()?))
            }
            _ => None,
        }
    }

    /// Whether `value` has this shape and lies within these bounds.
    pub(crate) fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Type::Bool, Value::Bool(_)) | (Type::Sig(_), Value::Sig(_)) => true,
            (Type::Int(range), Value::Int(number)) => range.contains(number),
            (Type::Bytes { min, max }, Value::Bytes(bytes)) => (*min..=*max).contains(&bytes.len()),
            (Type::PubKey, Value::Bytes(key)) => key.len() == 33 && matches!(key[0], 2 | 3),
            (Type::DataSig, Value::Bytes(_)) => true,
            (Type::Enum(shape), Value::Enum(variant)) => *variant < shape.variants.len(),
            (Type::Array(element, length), Value::List(values)) => {
                values.len() == *length && values.iter().all(|value| element.admits(value))
            }
            (Type::Record(shape), Value::List(values)) => {
                values.len() == shape.fields.len()
                    && shape
                        .fields
                        .iter()
                        .zip(values.iter())
                        .all(|(field, value)| field.ty.admits(value))
            }
            _ => false,
        }
    }

    /// A small value of this type, to stand in where any would do.
    pub(crate) fn filler(&self) -> Value {
        match self {
            Type::Bool => Value::Bool(false),
            Type::Int(Range { min, max }) => {
                Value::Int(dashu_int::IBig::ZERO.clamp(min.clone(), max.clone()))
            }
            Type::Bytes { min, .. } => Value::Bytes(vec![0; *min]),
            Type::PubKey => Value::Bytes([&[2], &secp256k1::constants::GENERATOR_X[..]].concat()),
            Type::Sig(_) => Value::Sig(Signature::Absent),
            Type::DataSig => Value::Bytes(Vec::new()),
            Type::Enum(_) => Value::Enum(0),
            Type::Array(..) | Type::Record(_) => {
                Value::List(self.parts().into_iter().map(Type::filler).collect())
            }
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Bool => formatter.write_str("bool"),
            Type::Int(range) if *range == Range::signed(8) => formatter.write_str("Int"),
            Type::Int(Range { min, max }) => write!(formatter, "Int<{min}, {max}>"),
            Type::Bytes { min, max } if min == max => write!(formatter, "Bytes<{min}>"),
            Type::Bytes { min, max } => write!(formatter, "Bytes<{min}, {max}>"),
            Type::PubKey => formatter.write_str("PubKey"),
            Type::Sig(Sighash::All) => formatter.write_str("Sig"),
            Type::Sig(sighash) => write!(formatter, "Sig<{sighash:?}>"),
            Type::DataSig => formatter.write_str("DataSig"),
            Type::Enum(shape) => formatter.write_str(&shape.name),
            Type::Array(element, length) => write!(formatter, "[{element}; {length}]"),
            Type::Record(shape) => formatter.write_str(&shape.name),
        }
    }
}
