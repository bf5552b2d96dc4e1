//! The built-in types, and their plain Rust twins.

use dashu_int::IBig;

use super::kind::{Data, Kind, Record, Shape};
use crate::abi::{DataSig, SharedSigner, Sig};
use crate::ir::{MAX_MONEY, Sighash, Type, Value};
use crate::{Address, PubKey};

/// An integer from `MIN` to `MAX`, both included. Its twin is `i64`, and arithmetic never wraps.
#[derive(Clone, Copy, Debug)]
pub enum Int<
    const MIN: i64 = -9_223_372_036_854_775_807,
    const MAX: i64 = 9_223_372_036_854_775_807,
> {}

/// An integer whose magnitude has at most `BITS` bits. Its twin is [`IBig`].
#[derive(Clone, Copy, Debug)]
pub enum BigInt<const BITS: usize> {}

/// A byte string, whose twin is `Vec<u8>`: `Bytes<2, 8>` has 2 to 8 bytes, `Bytes<8>` exactly 8,
/// and plain `Bytes` up to 520. A fixed length can also be written `[u8; 8]`.
#[derive(Clone, Copy, Debug)]
pub enum Bytes<const MIN: usize = 0, const MAX: usize = { usize::MAX }> {}

/// An [`Address`], which is its twin, with room for the 35 bytes of Bitcoin Cash's P2SH32. A field
/// of the type `Address` has room for 34.
#[derive(Clone, Copy, Debug)]
pub enum WideAddress {}

/// A number of satoshis.
pub type Amount = Int<0, { MAX_MONEY as i64 }>;
/// A block height, as a lock time holds it.
pub type Height = Int<0, 499_999_999>;
/// A Unix time, as a lock time holds it.
pub type Time = Int<500_000_000, { u32::MAX as i64 }>;
/// The `hash160` of a public key.
pub type KeyHash = [u8; 20];
/// The result of `sha256` or `hash256`.
pub type Hash256 = [u8; 32];

macro_rules! kinds {
    ($($kind:ty => $pattern:pat,)*) => {$(
        impl Kind for $kind {
            type Plain = $kind;
            type Fields = ();

            fn describes(ty: &Type) -> bool {
                matches!(ty, $pattern)
            }
        }
    )*};
}

kinds! {
    bool => Type::Bool,
    Int => Type::Int(_),
    Bytes => Type::Bytes { .. },
    PubKey => Type::PubKey,
    Sig => Type::Sig(_),
    DataSig => Type::DataSig,
}

/// Each entry gives the kind that is read, the twin, the type, and the conversions both ways.
macro_rules! scalars {
    ($([$($generics:tt)*] $data:ty => $read:ty, $host:ty, $ty:expr,
        |$from:ident| $value:expr, |$pattern:pat_param| $twin:expr;)*) => {$(
        impl<$($generics)*> Shape for $data {
            type Read = $read;
        }

        impl<$($generics)*> Data for $data {
            type Host = $host;

            fn ty() -> Type {
                $ty
            }

            fn to_value($from: &$host) -> Value {
                $value
            }

            fn from_value(value: &Value) -> Option<$host> {
                if let $pattern = value { $twin } else { None }
            }
        }
    )*};
}

scalars! {
    [] bool => bool, bool, Type::Bool,
        |truth| Value::Bool(*truth), |Value::Bool(truth)| Some(*truth);
    [const MIN: i64, const MAX: i64] Int<MIN, MAX> => Int, i64, int_type::<MIN, MAX>(),
        |number| Value::Int((*number).into()), |Value::Int(number)| number.try_into().ok();
    [const BITS: usize] BigInt<BITS> => Int, IBig, big_type(BITS),
        |number| Value::Int(number.clone()), |Value::Int(number)| Some(number.clone());
    [const MIN: usize, const MAX: usize] Bytes<MIN, MAX> => Bytes, Vec<u8>, bytes_type(MIN, MAX),
        |bytes| Value::Bytes(bytes.clone()), |Value::Bytes(bytes)| Some(bytes.clone());
    [const N: usize] [u8; N] => Bytes, [u8; N], Type::bytes(N),
        |bytes| Value::Bytes(bytes.to_vec()), |Value::Bytes(bytes)| bytes[..].try_into().ok();
    [] PubKey => PubKey, PubKey, Type::PubKey,
        |key| Value::Bytes(key.as_bytes().to_vec()), |Value::Bytes(key)| PubKey::stored(key);
    [] DataSig => DataSig, DataSig, Type::DataSig,
        |sig| Value::Bytes(sig.0.clone()), |Value::Bytes(der)| Some(DataSig(der.clone()));
    [] () => (), (), Type::record::<&str>("()", []),
        |_nothing| Value::List([].into()), |Value::List(parts)| parts.is_empty().then_some(());
}

fn int_type<const MIN: i64, const MAX: i64>() -> Type {
    const { assert!(MIN <= MAX, "an `Int`'s least value comes first") };
    Type::int(MIN, MAX)
}

fn big_type(bits: usize) -> Type {
    // Anything past the limit on integers is refused alike, and need not be computed.
    let most: IBig = (IBig::ONE << bits.min(1 << 16)) - 1;
    Type::int(-&most, most)
}

fn bytes_type(min: usize, max: usize) -> Type {
    match (min, max) {
        (0, usize::MAX) => Type::Bytes { min: 0, max: 520 },
        (_, usize::MAX) => Type::bytes(min),
        _ => Type::Bytes { min, max },
    }
}

impl Kind for () {
    type Plain = ();
    type Fields = ();

    fn describes(ty: &Type) -> bool {
        matches!(ty, Type::Record(shape) if shape.fields.is_empty())
    }
}

impl Record for () {}

/// Each entry gives a type whose twin is an [`Address`], and the lengths of its script.
macro_rules! addresses {
    ($($data:ty => $lengths:expr,)*) => {$(
        impl Shape for $data {
            type Read = Bytes;
        }

        impl Data for $data {
            type Host = Address;

            fn ty() -> Type {
                let (min, max) = $lengths;
                Type::Bytes { min, max }
            }

            fn to_value(address: &Address) -> Value {
                Value::Bytes(address.script().to_vec())
            }

            fn from_value(value: &Value) -> Option<Address> {
                if let Value::Bytes(script) = value { Some(Address::stored(script)) } else { None }
            }

            fn addresses(address: &Address, addresses: &mut Vec<Address>) {
                addresses.push(address.clone());
            }
        }
    )*};
}

addresses! {
    Address => Address::LENGTHS,
    WideAddress => Address::WIDE_LENGTHS,
}

impl<const SIGHASH: u8> Shape for Sig<SIGHASH> {
    type Read = Sig;
}

impl<const SIGHASH: u8> Data for Sig<SIGHASH> {
    type Host = Sig;

    fn ty() -> Type {
        Type::Sig(
            const {
                match SIGHASH {
                    0x01 => Sighash::All,
                    0x02 => Sighash::None,
                    0x03 => Sighash::Single,
                    0x81 => Sighash::AllAnyoneCanPay,
                    0x82 => Sighash::NoneAnyoneCanPay,
                    0x83 => Sighash::SingleAnyoneCanPay,
                    _ => panic!("a `Sig`'s parameter is a `Sighash`, cast to `u8`"),
                }
            },
        )
    }

    fn to_value(sig: &Sig) -> Value {
        Value::Sig(sig.signature.clone())
    }

    fn from_value(value: &Value) -> Option<Sig> {
        if let Value::Sig(signature) = value { Some(signature.clone().into()) } else { None }
    }

    fn signers(sig: &Sig, signers: &mut Vec<SharedSigner>) {
        signers.extend(sig.signer.clone());
    }
}

impl<T: Data, const N: usize> Data for [T; N] {
    type Host = [T::Host; N];
    const MISTAKE: Option<&'static str> = T::MISTAKE;

    fn ty() -> Type {
        Type::array(T::ty(), N)
    }

    fn to_value(elements: &[T::Host; N]) -> Value {
        Value::List(elements.iter().map(T::to_value).collect())
    }

    fn from_value(value: &Value) -> Option<[T::Host; N]> {
        let Value::List(elements) = value else { return None };
        elements.iter().map(T::from_value).collect::<Option<Vec<T::Host>>>()?.try_into().ok()
    }

    fn signers(elements: &[T::Host; N], signers: &mut Vec<SharedSigner>) {
        elements.iter().for_each(|element| T::signers(element, signers));
    }

    fn addresses(elements: &[T::Host; N], addresses: &mut Vec<Address>) {
        elements.iter().for_each(|element| T::addresses(element, addresses));
    }
}
