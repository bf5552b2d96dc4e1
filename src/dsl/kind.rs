//! The traits that tie Rust types to a contract's types.

use std::fmt::Debug;
use std::hash::Hash;

use super::scope::Handle;
use crate::Address;
use crate::abi::{SharedSigner, Twin, ValueError};
use crate::ir::{Type, Value};

/// Anything that can be read from a field or an array. Reading drops its bounds: an `Int<0, 8>`
/// reads as an `Expr<Int>`, and the compiler keeps track of the range.
#[diagnostic::on_unimplemented(
    message = "a contract has no type `{Self}`",
    note = "an integer is `Int`; a byte string of any length, a hash too, reads as `Expr<Bytes>`"
)]
pub trait Shape: 'static {
    /// The kind of expression that reading it gives.
    type Read: Kind;
}

/// What an [`Expr`](super::Expr) may be.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of expression",
    note = "bounds belong on fields: write `Expr<Int>` or `Expr<Bytes>`"
)]
pub trait Kind: Shape + Sized {
    /// The same kind with no bounds on its elements. Kinds that share this can be mixed.
    type Plain: Kind;

    /// A record's fields, as expressions.
    #[doc(hidden)]
    type Fields: Fields;

    /// Whether an expression of type `ty` is of this kind.
    #[doc(hidden)]
    fn describes(ty: &Type) -> bool;
}

/// The expressions for the fields of a record.
pub trait Fields: Copy {
    /// Reads each field.
    #[track_caller]
    fn of(record: Handle) -> Self;
}

impl Fields for () {
    fn of(_: Handle) {}
}

/// What a prop, a state field or an argument may be.
#[diagnostic::on_unimplemented(
    message = "a contract cannot hold a `{Self}`",
    note = "use `Int`, `bool`, `Bytes`, `[u8; N]`, `PubKey`, `Sig`, an array, an `Option`, a `record!` or an `enumeration!`"
)]
pub trait Data: Shape {
    /// Its plain Rust twin.
    type Host: Clone + Debug + Eq + Hash;

    /// For a Rust type that is often written by mistake, what to write in its place.
    #[doc(hidden)]
    const MISTAKE: Option<&'static str> = None;

    /// Its type, with bounds.
    fn ty() -> Type;

    /// The twin as a value, within bounds or not.
    fn to_value(host: &Self::Host) -> Value;

    /// The twin of a value, if it has one.
    fn from_value(value: &Value) -> Option<Self::Host>;

    /// Adds the signers that the twin's signatures carry.
    #[doc(hidden)]
    fn signers(_host: &Self::Host, _signers: &mut Vec<SharedSigner>) {}

    /// Adds the addresses in the twin.
    #[doc(hidden)]
    fn addresses(_host: &Self::Host, _addresses: &mut Vec<Address>) {}
}

/// A struct made by [`record!`](crate::record), or `()`, the record with no fields.
pub trait Record: Data<Host = Self> + Kind + Clone + Debug {}

/// An enum made by [`enumeration!`](crate::enumeration).
pub trait Enum: Data<Host = Self> + Kind + Copy {
    /// Every variant, in order.
    const VARIANTS: &'static [Self];
}

impl<R: Record> Twin for R {
    fn encode(&self, _: &Type) -> Result<Value, ValueError> {
        Ok(R::to_value(self))
    }

    fn decode(ty: &Type, value: &Value) -> Result<R, ValueError> {
        R::from_value(value).ok_or_else(|| {
            let found: Option<ValueError> = crate::abi::check_bounds(&R::ty(), value).err();
            found.unwrap_or_else(|| {
                ValueError::new("has a part that its Rust twin cannot hold").under(ty)
            })
        })
    }

    fn collect_signers(&self, signers: &mut Vec<SharedSigner>) {
        R::signers(self, signers);
    }

    fn collect_addresses(&self, addresses: &mut Vec<Address>) {
        R::addresses(self, addresses);
    }
}
