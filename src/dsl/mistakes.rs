//! Impls that exist only so that rustc reports a common mistake once, with its remedy.
//! `tests/mistakes` pins the texts.

use std::ops::Index;

use super::array::Array;
use super::expr::Expr;
use super::kind::{Data, Kind, Shape};
use super::{Bytes, Int};
use crate::ir::{Type, Value};

/// Refuses a field's type, if it is one of those below.
#[doc(hidden)]
#[macro_export]
macro_rules! __holdable {
    ($ty:ty) => {
        const _: () =
            if let ::core::option::Option::Some(remedy) = <$ty as $crate::dsl::Data>::MISTAKE {
                ::core::panic!("{}", remedy)
            };
    };
}

/// Without these, each use of such a field in what `record!` writes would be an error of its own.
macro_rules! mistaken {
    ($([$($generics:tt)*] $host:ty => $meant:ty, $remedy:expr;)*) => {$(
        #[doc(hidden)]
        impl<$($generics)*> Data for $host {
            type Host = <$meant as Data>::Host;
            const MISTAKE: Option<&'static str> = Some($remedy);

            fn ty() -> Type {
                <$meant>::ty()
            }

            fn to_value(host: &Self::Host) -> Value {
                <$meant>::to_value(host)
            }

            fn from_value(value: &Value) -> Option<Self::Host> {
                <$meant>::from_value(value)
            }
        }
    )*};
}

macro_rules! scalars {
    ($meant:ty, $remedy:literal: $($host:ty),*) => {$(
        #[doc(hidden)]
        impl Shape for $host {
            type Read = $meant;
        }

        mistaken! {
            [] $host => $meant, concat!("a contract cannot hold a `", stringify!($host), "`: ", $remedy);
        }
    )*};
}

scalars!(Int, "write an integer with its bounds, such as `Int<0, 100>` or `Amount`":
    i8, i16, i32, i64, i128, isize, u16, u32, u64, u128, usize, f32, f64);
scalars!(Bytes, "write a byte string with its bounds, such as `Bytes<0, 32>`":
    String, &'static str, Vec<u8>);
mistaken! {
    [T: Data] Vec<T> => [T; 1], "a contract cannot hold a `Vec`: write an array, such as `[Int; 4]`";
}

/// Nothing has this, so `cells[0]` gives its message.
#[diagnostic::on_unimplemented(
    message = "an array in a contract cannot be indexed with `[]`",
    label = "write `.at(index)` to read an element, or `.set(index, value)` to change one"
)]
pub trait Subscript {}

#[doc(hidden)]
impl<A: Array, I: Subscript> Index<I> for Expr<A> {
    type Output = Expr<A::Element>;

    fn index(&self, _: I) -> &Self::Output {
        unreachable!("nothing is a `Subscript`")
    }
}

/// Nothing has this. rustc gives `==` no message of ours, and does name a missing trait.
#[allow(non_camel_case_types)]
pub trait write_a_dot_eq_b_or_a_dot_ne_b {}

/// Likewise for `<`.
#[allow(non_camel_case_types)]
pub trait write_a_dot_lt_le_gt_or_ge_b {}

#[doc(hidden)]
impl<T: Kind + write_a_dot_eq_b_or_a_dot_ne_b, R> PartialEq<R> for Expr<T> {
    fn eq(&self, _: &R) -> bool {
        unreachable!("no kind has the bound")
    }
}

#[doc(hidden)]
impl<T, R> PartialOrd<R> for Expr<T>
where
    T: Kind + write_a_dot_lt_le_gt_or_ge_b + write_a_dot_eq_b_or_a_dot_ne_b,
{
    fn partial_cmp(&self, _: &R) -> Option<std::cmp::Ordering> {
        unreachable!("no kind has the bounds")
    }
}
