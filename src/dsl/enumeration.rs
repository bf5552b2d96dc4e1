//! `enumeration!`.

/// Declares enums: for each, a plain Rust enum, which is also a contract type. A variant may have
/// one payload; use a [`record!`](crate::record) for several values.
///
/// ```
/// use covenantry::prelude::*;
///
/// enumeration! {
///     pub Side { Buy, Sell }
///     pub Order { Wait, Trade(Int<1, 100>) }
/// }
///
/// fn signed(side: Expr<Side>, order: Expr<Order>) -> Expr<Int> {
///     let size = order.select(|order| match order {
///         Order::Wait => lit(0),
///         Order::Trade(size) => size,
///     });
///     side.select(|side| match side {
///         Side::Buy => size,
///         Side::Sell => -size,
///     })
/// }
///
/// fn doubled(size: Expr<Int>) -> Expr<Order> {
///     expr!(Order::Trade(size * 2))
/// }
/// ```
#[macro_export]
macro_rules! enumeration {
    ($($(#[$meta:meta])* $vis:vis $name:ident { $($variants:tt)+ })*) => {$(
        $crate::__enumeration! { $(#[$meta])* $vis $name { $($variants)+ } }
    )*};
}

#[doc(hidden)]
#[macro_export]
macro_rules! __enumeration {
    (
        $(#[$meta:meta])*
        $vis:vis $name:ident { $($(#[$variant_meta:meta])* $variant:ident),+ $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $vis enum $name {
            $($(#[$variant_meta])* $variant,)+
        }

        const _: () = {
            use $crate::ir::{Type as __Type, Value as __Value};

            impl $crate::dsl::Shape for $name {
                type Read = $name;
            }

            impl $crate::dsl::Kind for $name {
                type Plain = $name;
                type Fields = ();

                fn describes(ty: &__Type) -> bool {
                    *ty == <$name as $crate::dsl::Data>::ty()
                }
            }

            impl $crate::dsl::Data for $name {
                type Host = $name;

                fn ty() -> __Type {
                    __Type::enumeration($crate::__name!($name), [$($crate::__name!($variant)),+])
                }

                fn to_value(host: &$name) -> __Value {
                    __Value::Enum(*host as usize)
                }

                fn from_value(value: &__Value) -> ::core::option::Option<$name> {
                    let __Value::Enum(at) = value else { return ::core::option::Option::None };
                    <$name as $crate::dsl::Enum>::VARIANTS.get(*at).copied()
                }
            }

            impl $crate::dsl::Enum for $name {
                const VARIANTS: &'static [$name] = &[$($name::$variant),+];
            }

            impl $crate::dsl::IntoExpr for $name {
                type Kind = $name;

                fn into_expr(self) -> $crate::dsl::Expr<$name> {
                    $crate::dsl::internal::variant(self)
                }
            }
        };
    };
    (
        $(#[$meta:meta])*
        $vis:vis $name:ident { $($(#[$variant_meta:meta])* $variant:ident $(($ty:ty))?),+ $(,)? }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        $vis enum $name<__Form: $crate::dsl::internal::Form = $crate::dsl::internal::Twins> {
            $($(#[$variant_meta])* $variant $((__Form::Of<$ty>))?,)+
        }

        #[allow(unused, private_interfaces, irrefutable_let_patterns)]
        const _: () = {
            use ::core::option::Option::{self as __Option, None as __None};
            use $crate::dsl::{Data as __Data, internal as __internal};
            use $crate::ir::{Type as __Type, Value as __Value};

            $($($crate::__holdable!($ty);)?)+

            impl $crate::dsl::Shape for $name {
                type Read = $name;
            }

            impl $crate::dsl::Kind for $name {
                type Plain = $name;
                type Fields = $crate::dsl::Variants<$name>;

                fn describes(ty: &__Type) -> bool {
                    <$name as __Data>::ty().has_shape_of(ty)
                }
            }

            impl __Data for $name {
                type Host = $name;

                fn ty() -> __Type {
                    __internal::choice_type($crate::__name!($name), &[$((
                        $crate::__name!($variant),
                        __None$(.or(__Option::Some(<$ty as __Data>::ty())))?,
                    )),+])
                }

                fn to_value(host: &$name) -> __Value {
                    match host {$(
                        $name::$variant $(($crate::__as_if!($ty, payload)))? => {
                            let payload = __None$(.or(__Option::Some(<$ty as __Data>::to_value(payload))))?;
                            __internal::choice_value::<$name>($crate::__name!($variant), payload)
                        }
                    )+}
                }

                fn from_value(value: &__Value) -> __Option<$name> {
                    $(if let __Option::Some(payload) =
                        __internal::payload_of::<$name>(value, $crate::__name!($variant))
                    {
                        return __Option::Some($name::$variant $((<$ty as __Data>::from_value(payload)?))?);
                    })+
                    __None
                }

                fn signers(host: &$name, signers: &mut ::std::vec::Vec<$crate::SharedSigner>) {
                    $($(if let $name::$variant(payload) = host {
                        <$ty as __Data>::signers(payload, signers);
                    })?)+
                }

                fn addresses(host: &$name, addresses: &mut ::std::vec::Vec<$crate::Address>) {
                    $($(if let $name::$variant(payload) = host {
                        <$ty as __Data>::addresses(payload, addresses);
                    })?)+
                }
            }

            impl $crate::dsl::Choice for $name {
                type Case = $name<__internal::Exprs>;

                fn cases(payloads: __internal::Payloads) -> ::std::vec::Vec<Self::Case> {
                    ::std::vec![$(
                        $name::$variant $((payloads.of::<$name, $ty>($crate::__name!($variant))))?
                    ),+]
                }
            }

            impl __internal::Case for $name<__internal::Exprs> {
                type Choice = $name;

                fn split(self) -> (&'static str, __Option<__internal::Handle>) {
                    match self {$(
                        $name::$variant $(($crate::__as_if!($ty, payload)))? => (
                            $crate::__name!($variant),
                            __None$(.or(__Option::Some(__internal::payload($crate::__as_if!($ty, payload)))))?,
                        ),
                    )+}
                }
            }

            impl $crate::dsl::IntoExpr for $name {
                type Kind = $name;

                fn into_expr(self) -> $crate::dsl::Expr<$name> {
                    let (ty, value) = (<$name as __Data>::ty(), <$name as __Data>::to_value(&self));
                    $crate::dsl::constant(&ty, $crate::Dynamic::of(&ty, &value)).cast()
                }
            }
        };
    };
}

/// Its second argument. Naming the first puts it in a repetition that has that.
#[doc(hidden)]
#[macro_export]
macro_rules! __as_if {
    ($ty:ty, $name:ident) => {
        $name
    };
}
