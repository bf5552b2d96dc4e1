//! Typed expressions, and what converts to them.

use std::fmt;
use std::ops::Deref;

use super::Int;
use super::any::Any;
use super::kind::{Data, Enum, Fields, Kind};
use super::logic::cond;
use super::scope::{self, Handle};
use crate::PubKey;
use crate::ir::{Op, Type};

/// A value that the script will compute. It is `Copy`, and a record's fields read as `state.board`.
///
/// It belongs to the method body that made it, and using it in another is a build error.
#[must_use = "an expression does nothing until an outcome uses it"]
pub struct Expr<T: Kind> {
    pub(super) handle: Handle,
    fields: T::Fields,
}

/// An expression, or a Rust value that stands for a constant one.
#[diagnostic::on_unimplemented(message = "`{Self}` is neither an expression nor a literal")]
pub trait IntoExpr {
    /// The kind of expression.
    type Kind: Kind;

    /// The expression.
    #[track_caller]
    fn into_expr(self) -> Expr<Self::Kind>;
}

/// Whatever converts to an expression of kind `T`, bounds aside.
#[diagnostic::on_unimplemented(message = "expected an expression of `{T}`, found `{Self}`")]
pub trait Like<T: Kind>: IntoExpr {}

impl<T: Kind, E: IntoExpr<Kind: Kind<Plain = T::Plain>>> Like<T> for E {}

#[track_caller]
pub(super) fn handle(value: impl IntoExpr) -> Handle {
    value.into_expr().handle
}

/// A constant: `lit(3)`, `lit(true)`, `lit(b"bytes")`. Most places take the bare literal too.
#[track_caller]
pub fn lit<E: IntoExpr>(value: E) -> Expr<E::Kind> {
    value.into_expr()
}

impl<T: Kind> Expr<T> {
    #[track_caller]
    pub(super) fn wrap(handle: Handle) -> Expr<T> {
        Expr { handle, fields: T::Fields::of(handle) }
    }

    #[track_caller]
    pub(super) fn apply(op: Op, operands: &[Handle]) -> Expr<T> {
        Expr::wrap(Handle::new(op, operands))
    }

    /// Whether the two are equal, part by part. Signatures cannot be compared.
    #[track_caller]
    pub fn eq(self, other: impl Like<T>) -> Expr<bool> {
        Expr::apply(Op::Eq, &[self.handle, handle(other)])
    }

    /// Whether the two differ.
    #[track_caller]
    pub fn ne(self, other: impl Like<T>) -> Expr<bool> {
        !self.eq(other)
    }

    /// This value, if it lies within `D`'s bounds; otherwise the spend is refused. The check is
    /// made where the result is used, or on every call if it is never used.
    #[track_caller]
    pub fn narrow<D: Data<Read: Kind<Plain = T::Plain>>>(self) -> Expr<D::Read> {
        Expr::wrap(self.narrow_to(&D::ty()).handle)
    }

    /// As [`narrow`](Expr::narrow), for bounds that are chosen at run time.
    #[track_caller]
    pub fn narrow_to(self, bounds: &Type) -> Expr<T> {
        Expr::wrap(Handle::new(Op::Narrow(bounds.clone()), &[self.handle]).kept())
    }

    /// The same expression as another kind: `[Int; 9]` as `[Int<0, 2>; 9]`, or [`Any`] as what it
    /// is. It costs nothing and checks no bounds; a kind of another shape is a build error.
    #[track_caller]
    pub fn cast<U: Kind>(self) -> Expr<U> {
        match self.handle.ty() {
            Some(ty) if !U::describes(&ty) => {
                let wanted: String = short_name::<U>();
                Expr::wrap(scope::fail(format!("this is a `{ty}`, and is used as a `{wanted}`")))
            }
            _ => Expr::wrap(self.handle),
        }
    }

    /// The same expression with its kind forgotten, for contracts that are shaped at run time.
    #[track_caller]
    pub fn any(self) -> Expr<Any> {
        Expr::wrap(self.handle)
    }

    /// Its type, with the bounds inferred so far. There is none if it is made of a mistake.
    #[track_caller]
    pub fn ty(self) -> Option<Type> {
        self.handle.ty()
    }
}

/// A type's name without its paths.
fn short_name<T>() -> String {
    let segments = std::any::type_name::<T>().split_inclusive("::");
    let is_name = |character: char| character.is_alphanumeric() || character == '_';
    segments
        .map(|part| part.strip_suffix("::").map_or(part, |path| path.trim_end_matches(is_name)))
        .collect()
}

impl<E: Enum> Expr<E> {
    /// The variant's position, from 0.
    #[track_caller]
    pub fn to_int(self) -> Expr<Int> {
        Expr::apply(Op::Ordinal, &[self.handle])
    }

    /// Matches on the variant. `arm` runs once for each, so rustc checks that none is forgotten:
    /// `side.select(|side| match side { Side::Buy => price, Side::Sell => -price })`.
    #[track_caller]
    pub fn select<R: IntoExpr>(self, mut arm: impl FnMut(E) -> R) -> Expr<R::Kind> {
        let Some((last, others)) = E::VARIANTS.split_last() else {
            return Expr::wrap(scope::fail("an enum needs a variant".into()));
        };
        let mut result: Expr<R::Kind> = arm(*last).into_expr();
        for variant in others.iter().rev() {
            result = cond(self.is(*variant), arm(*variant), result);
        }
        result
    }

    /// Whether it is this variant.
    #[track_caller]
    pub fn is(self, variant: E) -> Expr<bool> {
        Expr::apply(Op::Eq, &[self.handle, Handle::constant(E::to_value(&variant), E::ty())])
    }
}

impl<T: Kind> IntoExpr for Expr<T> {
    type Kind = T;

    fn into_expr(self) -> Expr<T> {
        self
    }
}

macro_rules! constants {
    ($($host:ty),*) => {$(
        impl IntoExpr for $host {
            type Kind = $host;

            fn into_expr(self) -> Expr<$host> {
                Expr::wrap(Handle::constant(<$host>::to_value(&self), <$host>::ty()))
            }
        }
    )*};
}

constants!(bool, PubKey, ());

impl<T: Kind> Clone for Expr<T> {
    fn clone(&self) -> Expr<T> {
        *self
    }
}

impl<T: Kind> Copy for Expr<T> {}

impl<T: Kind> Deref for Expr<T> {
    type Target = T::Fields;

    fn deref(&self) -> &T::Fields {
        &self.fields
    }
}

impl<T: Kind> fmt::Debug for Expr<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Expr<{}>", short_name::<T>())
    }
}
