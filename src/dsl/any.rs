//! Expressions whose types are known only when the contract is shaped.

use rustc_hash::FxHashMap;

use super::Int;
use super::expr::Expr;
use super::kind::{Kind, Shape};
use super::scope::{self, Handle};
use crate::abi::{Dynamic, Twin, plain_name};
use crate::ir::{Op, Type};

/// The kind of an expression that rustc knows nothing about. Misusing one is a build error.
#[derive(Clone, Copy, Debug)]
pub enum Any {}

impl Shape for Any {
    type Read = Any;
}

impl Kind for Any {
    type Plain = Any;
    type Fields = ();

    fn describes(_: &Type) -> bool {
        true
    }
}

impl Expr<Any> {
    /// A record's field, read as one of type `T` is: `state.field::<Vec<Int>>("board")`.
    #[track_caller]
    pub fn field<T: Shape>(self, name: &str) -> Expr<T::Read> {
        match self.position(name) {
            Some(index) => Expr::<Any>::apply(Op::Field(index), &[self.handle]).cast(),
            None => Expr::wrap(self.no_field(name)),
        }
    }

    /// This record with one field replaced.
    #[track_caller]
    pub fn with(self, name: &str, value: impl super::IntoExpr) -> Expr<Any> {
        let (Some(ty), Some(replaced)) = (self.ty(), self.position(name)) else {
            return Expr::wrap(self.no_field(name));
        };
        let mut operands: Vec<Handle> = Vec::new();
        for index in 0..ty.parts().len() {
            operands.push(Handle::new(Op::Field(index), &[self.handle]));
        }
        operands[replaced] = value.into_expr().handle;
        Expr::apply(Op::Record(ty), &operands)
    }

    /// A Boolean as 0 or 1, or a variant as its position.
    #[track_caller]
    pub fn to_int(self) -> Expr<Int> {
        Expr::apply(Op::Ordinal, &[self.handle])
    }

    #[track_caller]
    fn position(self, name: &str) -> Option<usize> {
        let Type::Record(shape) = self.ty()? else { return None };
        scope::field_position(&shape, name)
            .or_else(|| scope::field_position(&shape, plain_name(name)))
    }

    #[track_caller]
    fn no_field(self, name: &str) -> Handle {
        let Some(ty) = self.ty() else { return self.handle };
        scope::fail(format!("`{ty}` has no field `{name}`"))
    }
}

/// A record of type `ty`, with each of its fields given once, in any order.
#[track_caller]
pub fn record_of<N: AsRef<str>>(
    ty: &Type,
    fields: impl IntoIterator<Item = (N, Expr<Any>)>,
) -> Expr<Any> {
    let given: Vec<(N, Expr<Any>)> = fields.into_iter().collect();
    let Type::Record(shape) = ty else {
        return Expr::wrap(scope::fail(format!("`{ty}` is not a record")));
    };
    let mut operands: Vec<Handle> = Vec::new();
    let by_name: FxHashMap<&str, Handle> =
        given.iter().rev().map(|(name, value)| (name.as_ref(), value.handle)).collect();
    for field in &shape.fields {
        let raw = || by_name.get(format!("r#{}", field.name).as_str());
        operands.push(match by_name.get(field.name.as_str()).or_else(raw) {
            Some(value) => *value,
            None => scope::fail(format!("the field `{}` of `{ty}` is missing", field.name)),
        });
    }
    if given.len() > operands.len() {
        scope::fail(format!("`{ty}` has {} fields, and {} are given", operands.len(), given.len()));
    }
    Expr::apply(Op::Record(ty.clone()), &operands)
}

/// A constant of any type: `constant(&status_type, "Open")`.
#[track_caller]
pub fn constant(ty: &Type, value: impl Into<Dynamic>) -> Expr<Any> {
    let shaped = value.into().encode(ty);
    Expr::wrap(
        match shaped.and_then(|value| crate::abi::check_bounds(ty, &value).map(|()| value)) {
            Ok(value) => Handle::constant(value, ty.clone()),
            Err(error) => scope::fail(error.to_string()),
        },
    )
}
