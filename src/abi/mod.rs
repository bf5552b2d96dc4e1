//! How a program's own values stand for a contract's props, state and arguments.

mod dynamic;
mod printed;
mod sig;

use std::fmt::Debug;

pub use dynamic::{Dynamic, DynamicCall};
pub use printed::plain_name;
pub use sig::{DataSig, SharedSigner, Sig};

use crate::Address;
use crate::ir::{Type, Value};
use crate::text::escaped;

/// A Rust value that stands for one of a contract's records: a struct made by
/// [`record!`](crate::record), `()`, or a [`Dynamic`].
pub trait Twin: Clone + Debug {
    /// This value in the shape of `ty`. Bounds are not checked, so that a script can refuse it.
    ///
    /// # Errors
    /// If a part is missing, unknown or of another kind.
    fn encode(&self, ty: &Type) -> Result<Value, ValueError>;

    /// The twin of `value`, which has type `ty`.
    ///
    /// # Errors
    /// If this Rust type cannot hold it.
    fn decode(ty: &Type, value: &Value) -> Result<Self, ValueError>;

    /// Adds the signers that its signatures carry.
    fn collect_signers(&self, signers: &mut Vec<SharedSigner>);

    /// Adds the addresses in it, which know their network.
    #[doc(hidden)]
    fn collect_addresses(&self, _addresses: &mut Vec<Address>) {}
}

/// The Rust types of a contract's props and state. [`Dynamic`] serves for any contract.
pub trait Abi {
    /// What is fixed at deployment.
    type Props: Twin;
    /// What changes with each call.
    type State: Twin;
}

/// A call of one of `C`'s methods, with its arguments.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a method of `{C}`")]
pub trait MethodOf<C>: Twin {
    /// The method's name, or that of its record of arguments.
    fn method(&self) -> &str;
}

/// A value that does not suit a contract's type.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{}` {}", escaped(.path), escaped(.problem))]
#[non_exhaustive]
pub struct ValueError {
    /// The part at fault, such as `Game.board[3]`.
    pub path: String,
    /// What is wrong with it.
    pub problem: String,
}

impl ValueError {
    pub(crate) fn new(problem: impl Into<String>) -> ValueError {
        ValueError { path: String::new(), problem: problem.into() }
    }

    /// The same fault, seen from one level further out.
    pub(crate) fn under(mut self, step: impl std::fmt::Display) -> ValueError {
        self.path = format!("{step}{}", self.path);
        self
    }
}

/// Checks that `value` lies within `ty`'s bounds, and that its keys are on the curve.
pub(crate) fn check_bounds(ty: &Type, value: &Value) -> Result<(), ValueError> {
    check_part(ty, value).map_err(|error| error.under(ty))
}

fn check_part(ty: &Type, value: &Value) -> Result<(), ValueError> {
    match (ty, value) {
        (Type::Record(shape), Value::List(parts)) if shape.fields.len() == parts.len() => {
            shape.fields.iter().zip(parts.iter()).try_for_each(|(field, part)| {
                check_part(&field.ty, part).map_err(|error| error.under(format!(".{}", field.name)))
            })
        }
        (Type::Array(element, length), Value::List(parts)) if *length == parts.len() => {
            parts.iter().enumerate().try_for_each(|(index, part)| {
                check_part(element, part).map_err(|error| error.under(format!("[{index}]")))
            })
        }
        (Type::PubKey, Value::Bytes(key)) => match crate::PubKey::from_bytes(key) {
            Ok(_) => Ok(()),
            Err(error) => Err(ValueError::new(format!("is no usable key: {error}"))),
        },
        _ if ty.admits(value) => Ok(()),
        (_, Value::Bytes(bytes)) => {
            Err(ValueError::new(format!("has {} bytes, outside `{ty}`", bytes.len())))
        }
        _ => Err(ValueError::new(format!("is {}, outside `{ty}`", Dynamic::of(ty, value)))),
    }
}
