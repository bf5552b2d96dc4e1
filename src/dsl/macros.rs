//! `contract!`, `record!` and `expr!`, and the functions that they expand to.

use super::expr::{Expr, Like, handle};
use super::kind::{Enum, Kind, Record};
use super::scope::Handle;
use crate::ir::Op;

/// Declares a contract: a unit struct, and a [`record!`](crate::record) for each line.
///
/// - `props Name { .. }` is fixed at deployment, and `state Name { .. }` changes with each call.
///   Either may be left out, and is then `()`.
/// - `state Name { .. } = value;` also declares the state that every deployment starts in.
/// - `method Name { .. } => body;` takes its arguments as that record, and is `name` in the
///   artifact. `body` is a function or closure of the props, state, arguments and [`Ctx`](super::Ctx).
/// - `identity Genesis;` or `identity Minted;` gives the contract an [identity](crate::ir::Origin).
/// - `layout Private;` lets the thorough level [choose how the state is stored](super::Definition::private_layout).
/// - `invariant name => holds;` and `transition name => holds;` are claims for the prover, on
///   [every coin](super::Definition::invariant) and on [every call](super::Definition::transition).
///   `whole_call name => holds;` is one on [all the coins of a call](super::Definition::whole_call).
/// - A name without braces, as in `props Name;`, uses a record that is declared elsewhere.
///
/// The [`dsl`](crate::dsl) module has an example.
#[macro_export]
macro_rules! contract {
    (
        $(#[$meta:meta])*
        $vis:vis $contract:ident {$(
            $(#[$part_meta:meta])*
            $keyword:ident $name:ident $({ $($fields:tt)* })?
            $(= $initial:expr;)? $(=> $body:expr;)? $(;)?
        )*}
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis struct $contract;

        $(
            $crate::__contract! { @record [$(#[$part_meta])*] $vis $name $({ $($fields)* })? }
            $crate::__contract! { @role $keyword $name $contract }
        )*

        impl $crate::Abi for $contract {
            type Props = $crate::__contract!(@props $($keyword $name)*);
            type State = $crate::__contract!(@state $($keyword $name)*);
        }

        impl $crate::dsl::Contract for $contract {
            const NAME: &'static str = $crate::__name!($contract);
            const ORIGIN: ::core::option::Option<$crate::ir::Origin> =
                $crate::__contract!(@origin $($keyword $name)*);

            fn definition() -> $crate::dsl::Definition {
                let declaring = $crate::dsl::internal::Declaring::<$contract>::new(
                    $crate::__name!($contract),
                    ::core::option_env!("CARGO_MANIFEST_DIR"),
                );
                $(
                    let declaring = $crate::__contract!(@declare declaring $keyword $name $($body)?)
                        $(.initial($initial))?;
                )*
                declaring.finish()
            }
        }
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __contract {
    (@record [$($meta:tt)*] $vis:vis $name:ident) => {};
    (@record [$($meta:tt)*] $vis:vis $name:ident $fields:tt) => {
        $crate::record! { $($meta)* $vis $name $fields }
    };
    (@role method $name:ident $contract:ident) => {
        impl $crate::MethodOf<$contract> for $name {
            fn method(&self) -> &str {
                $crate::__name!($name)
            }
        }
    };
    (@role $keyword:ident $name:ident $contract:ident) => {};
    (@declare $declaring:ident identity $name:ident) => { $declaring };
    (@declare $declaring:ident layout Private) => { $declaring.private_layout() };
    (@declare $declaring:ident invariant $name:ident $body:expr) => {
        $declaring.invariant($crate::__name!($name), $body)
    };
    (@declare $declaring:ident transition $name:ident $body:expr) => {
        $declaring.transition($crate::__name!($name), $body)
    };
    (@declare $declaring:ident whole_call $name:ident $body:expr) => {
        $declaring.whole_call($crate::__name!($name), $body)
    };
    (@declare $declaring:ident $keyword:ident $name:ident $($body:expr)?) => {
        $declaring.$keyword::<$name>($($body)?)
    };
    (@origin) => { ::core::option::Option::None };
    (@origin identity $name:ident $($rest:ident)*) => {
        ::core::option::Option::Some($crate::ir::Origin::$name)
    };
    (@props props $name:ident $($rest:ident)*) => { $name };
    (@state state $name:ident $($rest:ident)*) => { $name };
    (@$wanted:ident $keyword:ident $name:ident $($rest:ident)*) => {
        $crate::__contract!(@$wanted $($rest)*)
    };
    (@$wanted:ident) => { () };
}

/// Declares records: for each, a plain struct of the fields' twins, which is also a contract type.
///
/// ```
/// use covenantry::prelude::*;
///
/// record! {
///     pub Point { x: Int<0, 7>, y: Int<0, 7> }
///     pub Path { steps: [Point; 2], closed: bool }
/// }
///
/// let origin = Point { x: 0, y: 0 };
/// assert_eq!(Path { steps: [origin.clone(), origin], closed: true }.steps[1].x, 0_i64);
/// ```
#[macro_export]
macro_rules! record {
    ($(
        $(#[$meta:meta])*
        $vis:vis $name:ident { $($(#[$field_meta:meta])* $field:ident: $ty:ty),* $(,)? }
    )*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        $vis struct $name {$(
            $(#[$field_meta])*
            #[doc = ::core::concat!("\n\nIn the contract: `", ::core::stringify!($ty), "`.")]
            pub $field: <$ty as $crate::dsl::Data>::Host,
        )*}

        #[allow(unused, private_interfaces, non_local_definitions, clippy::unused_unit)]
        const _: () = {
            use $crate::dsl::{Data as __Data, internal as __internal};
            use $crate::ir::{Type as __Type, Value as __Value};

            $($crate::__holdable!($ty);)*

            // The fields' struct has the record's own name, which is what rustc's errors then show.
            type __Record = $name;

            const _: () = {
                #[derive(Clone, Copy)]
                $vis struct $name {
                    $(pub $field: $crate::dsl::Expr<<$ty as $crate::dsl::Shape>::Read>,)*
                }

                impl __internal::Fields for $name {
                    fn of(record: __internal::Handle) -> Self {
                        let mut index: usize = 0;
                        $name { $($field: __internal::field(record, &mut index),)* }
                    }
                }

                impl $crate::dsl::IntoExpr for $name {
                    type Kind = __Record;

                    fn into_expr(self) -> $crate::dsl::Expr<__Record> {
                        __internal::assemble(&[$(self.$field.any(),)*])
                    }
                }

                impl $crate::dsl::Kind for __Record {
                    type Plain = __Record;
                    type Fields = $name;

                    fn describes(ty: &__Type) -> bool {
                        <__Record as __Data>::ty().has_shape_of(ty)
                    }
                }
            };

            impl $crate::dsl::IntoExpr for $name {
                type Kind = $name;

                fn into_expr(self) -> $crate::dsl::Expr<$name> {
                    let ty: __Type = <$name as __Data>::ty();
                    let value: __Value = <$name as __Data>::to_value(&self);
                    $crate::dsl::constant(&ty, $crate::Dynamic::of(&ty, &value)).cast()
                }
            }

            impl $crate::dsl::Shape for $name {
                type Read = $name;
            }

            impl __Data for $name {
                type Host = $name;

                fn ty() -> __Type {
                    __Type::record::<&str>(
                        $crate::__name!($name),
                        [$(($crate::__name!($field), <$ty as __Data>::ty()),)*],
                    )
                }

                fn to_value(host: &$name) -> __Value {
                    __Value::List([$(<$ty as __Data>::to_value(&host.$field),)*].into())
                }

                fn from_value(value: &__Value) -> ::core::option::Option<$name> {
                    let __Value::List(parts) = value else { return ::core::option::Option::None };
                    let mut parts = parts.iter();
                    let host: $name =
                        $name { $($field: <$ty as __Data>::from_value(parts.next()?)?,)* };
                    parts.next().is_none().then_some(host)
                }

                fn signers(host: &$name, signers: &mut ::std::vec::Vec<$crate::SharedSigner>) {
                    $(<$ty as __Data>::signers(&host.$field, signers);)*
                }

                fn addresses(host: &$name, addresses: &mut ::std::vec::Vec<$crate::Address>) {
                    $(<$ty as __Data>::addresses(&host.$field, addresses);)*
                }
            }

            impl $crate::dsl::Record for $name {}
        };
    )*};
}

/// A record of expressions, written as its struct is: `expr!(Game { board, turn: 1 })`, or
/// `expr!(Game { board, ..state })`. Likewise a variant with a payload: `expr!(Order::Trade(size))`,
/// `expr!(Some(size))` or `expr!(None)`.
#[macro_export]
macro_rules! expr {
    (None) => { $crate::dsl::internal::absent() };
    (Some($payload:expr)) => { $crate::dsl::internal::present($payload) };
    ($($path:ident)::+($payload:expr)) => {
        $crate::dsl::internal::case($($path)::+($crate::dsl::internal::fit($payload)))
    };
    ($($path:ident)::+ { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        type __Fields<T> = <T as $crate::dsl::Kind>::Fields;
        $crate::dsl::IntoExpr::into_expr(__Fields::<$($path)::+> {
            $($field: $crate::dsl::internal::fit($crate::__value_or_name!($field $($value)?)),)*
        })
    }};
    ($($path:ident)::+ { $($field:ident $(: $value:expr)?,)* ..$rest:expr }) => {{
        type __Fields<T> = <T as $crate::dsl::Kind>::Fields;
        $crate::dsl::IntoExpr::into_expr(__Fields::<$($path)::+> {
            $($field: $crate::dsl::internal::fit($crate::__value_or_name!($field $($value)?)),)*
            ..*$rest
        })
    }};
}

/// Reads the field at `index`, and moves `index` on.
#[track_caller]
pub fn field<T: Kind>(record: Handle, index: &mut usize) -> Expr<T> {
    *index += 1;
    Expr::apply(Op::Field(*index - 1), &[record])
}

/// A record of these fields.
#[track_caller]
pub fn assemble<R: Record>(fields: &[Expr<super::Any>]) -> Expr<R> {
    let operands: Vec<Handle> = fields.iter().map(|field| field.handle).collect();
    Expr::apply(Op::Record(R::ty()), &operands)
}

/// `value` as the kind of the field that it fills.
#[track_caller]
pub fn fit<T: Kind>(value: impl Like<T>) -> Expr<T> {
    Expr::wrap(handle(value))
}

/// A constant variant.
#[track_caller]
pub fn variant<E: Enum>(variant: E) -> Expr<E> {
    Expr::wrap(Handle::constant(E::to_value(&variant), E::ty()))
}
