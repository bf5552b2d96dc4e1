//! Byte strings and hashes.

use super::expr::{Expr, IntoExpr, Like, handle};
use super::kind::Kind;
use super::scope::Handle;
use super::{Bytes, Int};
use crate::ir::{HashKind, Op, Type, Value};
use crate::{Address, PubKey};

/// Whatever has bytes to join or hash: a byte string, or a public key's 33.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither a byte string nor a public key")]
pub trait ByteString: IntoExpr {}

impl<E: IntoExpr<Kind: HasBytes>> ByteString for E {}

#[diagnostic::on_unimplemented(message = "`{Self}` is neither a byte string nor a public key")]
pub trait HasBytes: Kind {}

impl HasBytes for Bytes {}
impl HasBytes for PubKey {}

#[track_caller]
pub(super) fn bytes(value: impl ByteString) -> Handle {
    let value: Handle = handle(value);
    if value.ty() == Some(Type::PubKey) { Handle::new(Op::KeyBytes, &[value]) } else { value }
}

/// `left`, and then `right`.
#[track_caller]
pub fn concat(left: impl ByteString, right: impl ByteString) -> Expr<Bytes> {
    Expr::apply(Op::Concat, &[bytes(left), bytes(right)])
}

macro_rules! hashes {
    ($($(#[$doc:meta])* $name:ident $kind:ident,)*) => {$(
        $(#[$doc])*
        #[track_caller]
        pub fn $name(data: impl ByteString) -> Expr<Bytes> {
            Expr::apply(Op::Hash(HashKind::$kind), &[bytes(data)])
        }
    )*};
}

hashes! {
    /// SHA-256: 32 bytes.
    sha256 Sha256,
    /// SHA-256 twice: 32 bytes.
    hash256 Hash256,
    /// RIPEMD-160: 20 bytes.
    ripemd160 Ripemd160,
    /// RIPEMD-160 of SHA-256: 20 bytes. Of a public key, it is what P2PKH pays to.
    hash160 Hash160,
}

impl Expr<Bytes> {
    /// See [`concat()`].
    #[track_caller]
    pub fn concat(self, other: impl ByteString) -> Expr<Bytes> {
        concat(self, other)
    }

    /// `length` bytes from `start`. A slice that does not lie within the string refuses the spend.
    #[track_caller]
    pub fn slice(self, start: impl Like<Int>, length: impl Like<Int>) -> Expr<Bytes> {
        Expr::apply(Op::Slice, &[self.handle, handle(start), handle(length)])
    }

    /// The number of bytes.
    #[track_caller]
    pub fn len(self) -> Expr<Int> {
        Expr::apply(Op::Len, &[self.handle])
    }

    /// Whether there are no bytes.
    #[track_caller]
    pub fn is_empty(self) -> Expr<bool> {
        self.len().eq(0)
    }

    /// These bytes as an unsigned little-endian number.
    #[track_caller]
    pub fn to_int(self) -> Expr<Int> {
        Expr::apply(Op::FromBytes, &[self.handle])
    }
}

impl Expr<PubKey> {
    /// The 33 bytes of the compressed key.
    #[track_caller]
    pub fn to_bytes(self) -> Expr<Bytes> {
        Expr::wrap(bytes(self))
    }
}

macro_rules! constants {
    ($([$($generics:tt)*] $host:ty,)*) => {$(
        impl<$($generics)*> IntoExpr for $host {
            type Kind = Bytes;

            fn into_expr(self) -> Expr<Bytes> {
                let bytes: &[u8] = self.as_ref();
                Expr::wrap(Handle::constant(Value::Bytes(bytes.to_vec()), Type::bytes(bytes.len())))
            }
        }
    )*};
}

constants! {
    [const N: usize] [u8; N],
    [const N: usize] &[u8; N],
    [] &[u8],
    [] Vec<u8>,
    [] Address,
    [] &Address,
}
