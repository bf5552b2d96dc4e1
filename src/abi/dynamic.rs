//! Values that carry their own names, for programs that have an artifact and no source.

use std::cell::LazyCell;
use std::fmt;

use dashu_int::IBig;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{Abi, DataSig, MethodOf, SharedSigner, Sig, Twin, ValueError, printed};
use crate::ir::{Field, RecordType, Signature, Type, Value};
use crate::text::escaped;
use crate::{Address, PubKey};

/// A value of any contract type, with its fields and variants by name.
///
/// ```
/// use covenantry::{Dynamic, named};
///
/// let state = named! { board: [0, 1, 2], is_alice_turn: true };
/// assert_eq!(state.to_string(), "{ board: [0, 1, 2], is_alice_turn: true }");
/// assert_eq!(state.get("board").and_then(|board| board.at(2)?.as_i64()), Some(2));
/// ```
#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "serde_json::Value")]
#[non_exhaustive]
pub enum Dynamic {
    /// True or false.
    Bool(bool),
    /// An integer.
    Int(IBig),
    /// A byte string, a public key, or a signature over data.
    Bytes(Vec<u8>),
    /// A signature over the transaction.
    Sig(Sig),
    /// A variant's name, or any other value as it is displayed. Bytes are hex, with or without
    /// `0x`, or an address.
    Text(String),
    /// An array's elements.
    Array(Vec<Dynamic>),
    /// A record's fields, in any order.
    Record(Vec<(String, Dynamic)>),
}

/// A [`Dynamic`] record: `named! { n: 4, player_sig: alice.sig() }`.
#[macro_export]
macro_rules! named {
    ($($name:ident $(: $value:expr)?),* $(,)?) => {
        $crate::Dynamic::Record(::std::vec![$((
            ::std::string::String::from($crate::__name!($name)),
            $crate::Dynamic::from($crate::__value_or_name!($name $($value)?)),
        )),*])
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __value_or_name {
    ($name:ident) => {
        $name
    };
    ($name:ident $value:expr) => {
        $value
    };
}

impl Dynamic {
    /// A record with these fields.
    pub fn record<N: Into<String>>(fields: impl IntoIterator<Item = (N, Dynamic)>) -> Dynamic {
        Dynamic::Record(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    /// `value`, with the names that `ty` gives it.
    pub fn of(ty: &Type, value: &Value) -> Dynamic {
        match (ty, value) {
            (_, Value::Bool(truth)) => Dynamic::Bool(*truth),
            (_, Value::Int(number)) => Dynamic::Int(number.clone()),
            (_, Value::Bytes(bytes)) => Dynamic::Bytes(bytes.clone()),
            (_, Value::Sig(signature)) => Dynamic::Sig(signature.clone().into()),
            (Type::Enum(shape), Value::Enum(variant)) if *variant < shape.variants.len() => {
                Dynamic::Text(shape.variants[*variant].clone())
            }
            (_, Value::Enum(variant)) => Dynamic::Int((*variant).into()),
            (Type::Record(shape), Value::List(parts)) => {
                let fields = shape.fields.iter().zip(parts.iter());
                Dynamic::record(
                    fields.map(|(field, part)| (&field.name, Dynamic::of(&field.ty, part))),
                )
            }
            (_, Value::List(parts)) => {
                let element: &Type = if let Type::Array(element, _) = ty { element } else { ty };
                Dynamic::Array(parts.iter().map(|part| Dynamic::of(element, part)).collect())
            }
        }
    }

    /// A record's field.
    pub fn get(&self, name: &str) -> Option<&Dynamic> {
        let Dynamic::Record(fields) = self else { return None };
        Some(&fields[printed::position_of(fields.iter().map(|field| &field.0), name)?].1)
    }

    /// An array's element.
    pub fn at(&self, index: usize) -> Option<&Dynamic> {
        if let Dynamic::Array(elements) = self { elements.get(index) } else { None }
    }

    /// The integer, if this is one that fits.
    pub fn as_i64(&self) -> Option<i64> {
        if let Dynamic::Int(number) = self { number.try_into().ok() } else { None }
    }

    /// The Boolean, if this is one.
    pub fn as_bool(&self) -> Option<bool> {
        if let Dynamic::Bool(truth) = self { Some(*truth) } else { None }
    }

    /// The bytes, if this is a byte string or a key.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Dynamic::Bytes(bytes) = self { Some(bytes) } else { None }
    }

    fn shaped(&self, ty: &Type) -> Result<Value, ValueError> {
        const MAX_DIGITS: usize = 2_500;
        let value: Option<Value> = match (ty, self) {
            (Type::Bool, Dynamic::Bool(truth)) => Some(Value::Bool(*truth)),
            (Type::Bool, Dynamic::Text(text)) => text.trim().parse().ok().map(Value::Bool),
            (Type::Int(_) | Type::Enum(_), Dynamic::Int(number)) => {
                Value::from_number(ty, number.clone())
            }
            (Type::Int(_), Dynamic::Text(text)) if text.len() <= MAX_DIGITS => {
                text.trim().parse().ok().map(Value::Int)
            }
            (Type::Enum(shape), Dynamic::Text(name)) => {
                printed::position_of(shape.variants.iter(), name).map(Value::Enum)
            }
            (Type::Bytes { .. } | Type::PubKey | Type::DataSig, Dynamic::Bytes(bytes)) => {
                Some(Value::Bytes(bytes.clone()))
            }
            (Type::Bytes { .. } | Type::PubKey | Type::DataSig, Dynamic::Text(text)) => {
                printed::bytes(text.trim()).map(Value::Bytes)
            }
            (Type::Sig(_), Dynamic::Sig(sig)) => Some(Value::Sig(sig.signature.clone())),
            (Type::Sig(_), _) => printed::signature(self).map(Value::Sig),
            (Type::Array(..) | Type::Record(_), Dynamic::Text(text)) => {
                printed::aggregate(ty, text).map(|parts| parts.shaped(ty)).transpose()?
            }
            (Type::Array(element, length), Dynamic::Array(parts)) if parts.len() == *length => {
                let shaped = parts.iter().enumerate().map(|(index, part)| {
                    part.shaped(element).map_err(|error| error.under(format!("[{index}]")))
                });
                Some(Value::List(shaped.collect::<Result<_, ValueError>>()?))
            }
            (Type::Record(shape), Dynamic::Record(given)) => Some(fields_in_order(shape, given)?),
            _ => None,
        };
        value.ok_or_else(|| {
            ValueError::new(format!("must be `{ty}`, not {:.200}", self.to_string()))
        })
    }
}

fn fields_in_order(shape: &RecordType, given: &[(String, Dynamic)]) -> Result<Value, ValueError> {
    let fault = |name: &str, problem: &str| ValueError::new(problem).under(format!(".{name}"));
    let names = || shape.fields.iter().map(|field| field.name.as_str()).zip(0..);
    let exact = LazyCell::new(|| names().collect::<FxHashMap<&str, usize>>());
    let canonical = LazyCell::new(|| {
        names().map(|(name, at)| (printed::canonical_name(name), at)).collect::<FxHashMap<_, _>>()
    });
    let mut found: Vec<Option<&Dynamic>> = vec![None; shape.fields.len()];
    for (position, (name, part)) in given.iter().enumerate() {
        let at = match shape.fields.get(position) {
            Some(field) if field.name == *name => Some(&position),
            _ => exact.get(name.as_str()).or_else(|| canonical.get(&printed::canonical_name(name))),
        };
        let at = at.ok_or_else(|| fault(name, "is not one of the fields"))?;
        if found[*at].replace(part).is_some() {
            return Err(fault(name, "is given twice"));
        }
    }
    let parts = shape.fields.iter().zip(found).map(|(Field { name, ty }, part)| {
        let part = part.ok_or_else(|| fault(name, "is missing"))?;
        part.shaped(ty).map_err(|error| error.under(format!(".{name}")))
    });
    Ok(Value::List(parts.collect::<Result<_, ValueError>>()?))
}

impl Twin for Dynamic {
    fn encode(&self, ty: &Type) -> Result<Value, ValueError> {
        self.shaped(ty).map_err(|error| error.under(ty))
    }

    fn decode(ty: &Type, value: &Value) -> Result<Dynamic, ValueError> {
        Ok(Dynamic::of(ty, value))
    }

    fn collect_signers(&self, signers: &mut Vec<SharedSigner>) {
        match self {
            Dynamic::Sig(sig) => signers.extend(sig.signer.clone()),
            Dynamic::Array(parts) => parts.iter().for_each(|part| part.collect_signers(signers)),
            Dynamic::Record(parts) => parts.iter().for_each(|part| part.1.collect_signers(signers)),
            _ => {}
        }
    }

    fn collect_addresses(&self, addresses: &mut Vec<Address>) {
        match self {
            Dynamic::Text(text) => addresses.extend(printed::addresses(text)),
            Dynamic::Array(parts) => parts.iter().for_each(|it| it.collect_addresses(addresses)),
            Dynamic::Record(parts) => parts.iter().for_each(|it| it.1.collect_addresses(addresses)),
            _ => {}
        }
    }
}

impl Abi for Dynamic {
    type Props = Dynamic;
    type State = Dynamic;
}

macro_rules! convert {
    ($($source:ty => |$value:ident| $result:expr;)*) => {$(
        impl From<$source> for Dynamic {
            fn from($value: $source) -> Dynamic {
                $result
            }
        }
    )*};
}

convert! {
    () => |_nothing| Dynamic::Record(Vec::new());
    bool => |truth| Dynamic::Bool(truth);
    i32 => |number| Dynamic::Int(number.into());
    i64 => |number| Dynamic::Int(number.into());
    u32 => |number| Dynamic::Int(number.into());
    u64 => |number| Dynamic::Int(number.into());
    usize => |number| Dynamic::Int(number.into());
    IBig => |number| Dynamic::Int(number);
    &str => |text| Dynamic::Text(text.to_owned());
    String => |text| Dynamic::Text(text);
    &[u8] => |bytes| Dynamic::Bytes(bytes.to_vec());
    Vec<u8> => |bytes| Dynamic::Bytes(bytes);
    PubKey => |key| Dynamic::Bytes(key.as_bytes().to_vec());
    Address => |address| Dynamic::Bytes(address.script().to_vec());
    Sig => |sig| Dynamic::Sig(sig);
    DataSig => |sig| Dynamic::Bytes(sig.0);
}

impl<const N: usize> From<[u8; N]> for Dynamic {
    fn from(bytes: [u8; N]) -> Dynamic {
        Dynamic::Bytes(bytes.to_vec())
    }
}

impl<T: Into<Dynamic>, const N: usize> From<[T; N]> for Dynamic {
    fn from(elements: [T; N]) -> Dynamic {
        Dynamic::Array(elements.into_iter().map(Into::into).collect())
    }
}

impl<T: Into<Dynamic>> From<Vec<T>> for Dynamic {
    fn from(elements: Vec<T>) -> Dynamic {
        Dynamic::Array(elements.into_iter().map(Into::into).collect())
    }
}

/// `null` is the absent signature.
impl From<serde_json::Value> for Dynamic {
    fn from(json: serde_json::Value) -> Dynamic {
        use serde_json::Value as Json;
        match json {
            Json::Null => Dynamic::Sig(Sig::absent()),
            Json::Bool(truth) => truth.into(),
            Json::Number(number) => match number.as_i128() {
                Some(integer) => Dynamic::Int(integer.into()),
                None => Dynamic::Text(number.to_string()),
            },
            Json::String(text) => text.into(),
            Json::Array(elements) => elements.into(),
            Json::Object(fields) => Dynamic::record(fields.into_iter().map(|(k, v)| (k, v.into()))),
        }
    }
}

/// Bytes are hex, and an integer that a JSON reader would round is a decimal string.
impl Serialize for Dynamic {
    fn serialize<S: Serializer>(&self, writer: S) -> Result<S::Ok, S::Error> {
        match self {
            Dynamic::Bool(truth) => writer.serialize_bool(*truth),
            Dynamic::Int(number) => match self.as_i64().filter(|n| n.unsigned_abs() < 1 << 53) {
                Some(small) => writer.serialize_i64(small),
                None => writer.collect_str(number),
            },
            Dynamic::Bytes(bytes) => writer.serialize_str(&hex::encode(bytes)),
            Dynamic::Sig(Sig { signature: Signature::Absent, .. }) => writer.serialize_none(),
            Dynamic::Sig(sig) => sig.signature.serialize(writer),
            Dynamic::Text(text) => writer.serialize_str(text),
            Dynamic::Array(elements) => writer.collect_seq(elements),
            Dynamic::Record(fields) => writer.collect_map(fields.iter().map(|(k, v)| (k, v))),
        }
    }
}

impl fmt::Display for Dynamic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Dynamic::Bool(truth) => write!(formatter, "{truth}"),
            Dynamic::Int(number) => write!(formatter, "{number}"),
            Dynamic::Bytes(bytes) => write!(formatter, "0x{}", hex::encode(bytes)),
            Dynamic::Sig(sig) => write!(formatter, "{sig:?}"),
            Dynamic::Text(text) => write!(formatter, "{}", escaped(text)),
            Dynamic::Array(elements) => formatter.write_fmt(format_args!("{elements:?}")),
            Dynamic::Record(fields) if fields.is_empty() => formatter.write_str("{}"),
            Dynamic::Record(fields) => {
                for (index, (name, value)) in fields.iter().enumerate() {
                    let before = if index == 0 { "{" } else { "," };
                    write!(formatter, "{before} {}: {value}", escaped(name))?;
                }
                formatter.write_str(" }")
            }
        }
    }
}

impl fmt::Debug for Dynamic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// A call of any contract's method, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DynamicCall {
    /// The method's name, as the artifact has it.
    pub method: String,
    /// A record of its arguments.
    pub args: Dynamic,
}

impl DynamicCall {
    /// A call of `method` with a record of arguments.
    pub fn new(method: impl Into<String>, args: impl Into<Dynamic>) -> DynamicCall {
        DynamicCall { method: method.into(), args: args.into() }
    }
}

impl Twin for DynamicCall {
    fn encode(&self, ty: &Type) -> Result<Value, ValueError> {
        self.args.encode(ty)
    }

    fn decode(ty: &Type, value: &Value) -> Result<DynamicCall, ValueError> {
        Ok(DynamicCall::new(ty.to_string(), Dynamic::of(ty, value)))
    }

    fn collect_signers(&self, signers: &mut Vec<SharedSigner>) {
        self.args.collect_signers(signers);
    }

    fn collect_addresses(&self, addresses: &mut Vec<Address>) {
        self.args.collect_addresses(addresses);
    }
}

impl<C> MethodOf<C> for DynamicCall {
    fn method(&self) -> &str {
        &self.method
    }
}

impl fmt::Display for DynamicCall {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", escaped(&self.method), self.args)
    }
}
