//! The values that contracts compute with.

use std::sync::Arc;

use dashu_int::IBig;
use serde::{Deserialize, Serialize};

use super::Type;

/// A value of some [`Type`], which supplies the names of its fields and variants.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Value {
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(#[serde(with = "decimal")] IBig),
    /// A byte string, a public key, or a signature over data.
    Bytes(#[serde(with = "hex")] Vec<u8>),
    /// A signature over the spending transaction.
    Sig(Signature),
    /// An enum's variant, by position.
    Enum(usize),
    /// An array's elements or a record's fields, in order.
    List(Arc<[Value]>),
}

/// A signature argument. Its bytes exist only once the transaction is final.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Signature {
    /// The empty signature: the only one for which `check_sig` is false.
    Absent,
    /// A valid signature by this compressed public key.
    By(#[serde(with = "hex")] [u8; 33]),
    /// Bytes that are no valid signature by any key that the contract knows.
    Unknown(#[serde(with = "hex")] Vec<u8>),
}

impl Value {
    /// The number that stands for this value: false is 0, and a variant is its position.
    pub(crate) fn number(&self) -> Option<IBig> {
        match self {
            Value::Bool(truth) => Some(IBig::from(*truth)),
            Value::Int(number) => Some(number.clone()),
            Value::Enum(variant) => Some(IBig::from(*variant)),
            _ => None,
        }
    }

    /// The value of `ty`'s kind that `number` stands for, whether or not it is within bounds.
    pub(crate) fn from_number(ty: &Type, number: IBig) -> Option<Value> {
        match ty {
            Type::Bool if number.is_zero() || number.is_one() => Some(Value::Bool(number.is_one())),
            Type::Int(_) => Some(Value::Int(number)),
            Type::Enum(_) => number.try_into().ok().map(Value::Enum),
            _ => None,
        }
    }

    /// Every scalar inside, depth first.
    pub(crate) fn scalars(&self) -> Vec<&Value> {
        let mut scalars = Vec::new();
        self.visit_scalars(&mut |scalar| scalars.push(scalar));
        scalars
    }

    fn visit_scalars<'a>(&'a self, visit: &mut impl FnMut(&'a Value)) {
        match self {
            Value::List(parts) => parts.iter().for_each(|part| part.visit_scalars(visit)),
            scalar => visit(scalar),
        }
    }
}

/// Integers as decimal strings, since JSON readers round large numbers.
pub(super) mod decimal {
    use dashu_int::IBig;
    use serde::de::Error;
    use serde::{Deserialize, Deserializer, Serializer};

    /// Enough for the widest integer that a contract may hold.
    const MAX_DIGITS: usize = 2_500;

    pub(crate) fn serialize<S: Serializer>(number: &IBig, writer: S) -> Result<S::Ok, S::Error> {
        writer.collect_str(number)
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(reader: D) -> Result<IBig, D::Error> {
        let text = String::deserialize(reader)?;
        if text.len() > MAX_DIGITS {
            return Err(D::Error::custom(format!("an integer has over {MAX_DIGITS} digits")));
        }
        text.parse().map_err(|_| D::Error::custom(format!("`{text}` is not a decimal integer")))
    }
}
