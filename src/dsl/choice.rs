//! Enums with payloads, and `Option`.
//!
//! Each is a record: the variant, and then a field for each variant that has a payload. The
//! payloads of the other variants are blank, so equal values have equal parts.

use std::marker::PhantomData;

use super::expr::{Expr, IntoExpr, Like, handle};
use super::kind::{Data, Fields, Kind, Shape};
use super::logic::{cond, every};
use super::outcome::{Outcome, branches, when};
use super::scope::Handle;
use crate::Address;
use crate::abi::SharedSigner;
use crate::ir::{Op, Type, Value};

/// The name of the field that says which variant it is.
const TAG: &str = "variant";

/// An enum with payloads, made by [`enumeration!`](crate::enumeration), or an `Option`.
pub trait Choice: Data + Kind {
    /// The same enum with an expression for each payload.
    type Case;

    /// Each variant in order, given a way to read the payload of the variant with a name.
    #[doc(hidden)]
    #[track_caller]
    fn cases(payloads: Payloads) -> Vec<Self::Case>;
}

/// Says what an enum's payloads are: Rust values, or expressions.
pub trait Form {
    /// The payload of a variant that is declared with `D`.
    type Of<D: Data>;
}

/// Payloads that are plain Rust twins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Twins {}

/// Payloads that are expressions.
#[derive(Clone, Copy, Debug)]
pub enum Exprs {}

impl Form for Twins {
    type Of<D: Data> = D::Host;
}

impl Form for Exprs {
    type Of<D: Data> = Expr<D::Read>;
}

/// An enum whose payload is an expression.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a variant of an `enumeration!`")]
pub trait Case {
    /// The enum as a kind of expression.
    type Choice: Choice;

    /// The variant's name, and its payload.
    #[track_caller]
    fn split(self) -> (&'static str, Option<Handle>);
}

/// The type of a choice among these variants.
pub fn choice_type(name: &str, variants: &[(&str, Option<Type>)]) -> Type {
    let tag = Type::enumeration(name, variants.iter().map(|(name, _)| *name));
    let payloads = variants.iter().filter_map(|(name, ty)| Some((*name, ty.clone()?)));
    Type::record(name, [(TAG, tag)].into_iter().chain(payloads))
}

/// For the type of a choice: each variant's name, and its payload's position and type.
fn variants(ty: &Type) -> Option<Vec<Variant<'_>>> {
    let Type::Record(record) = ty else { return None };
    let tag = record.fields.first().filter(|field| field.name == TAG)?;
    let Type::Enum(shape) = &tag.ty else { return None };
    let payload = |name: &String| {
        let at = record.fields.iter().skip(1).position(|field| field.name == *name)? + 1;
        Some((at, &record.fields[at].ty))
    };
    let all = shape.variants.iter().map(|name| Variant { name, payload: payload(name) });
    (shape.name == record.name).then(|| all.collect())
}

struct Variant<'a> {
    name: &'a str,
    payload: Option<(usize, &'a Type)>,
}

/// The position of the variant with this name, and of its payload.
fn positions(ty: &Type, name: &str) -> (usize, Option<usize>) {
    let all = variants(ty).unwrap_or_default();
    let at = all.iter().position(|it| it.name == name).expect("its own macro names it");
    (at, all[at].payload.map(|(field, _)| field))
}

/// The value of a variant.
pub fn choice_value<C: Data>(name: &str, payload: Option<Value>) -> Value {
    let ty = C::ty();
    let (variant, field) = positions(&ty, name);
    let mut parts: Vec<Value> = ty.parts().into_iter().map(Type::filler).collect();
    parts[0] = Value::Enum(variant);
    field.zip(payload).into_iter().for_each(|(field, payload)| parts[field] = payload);
    Value::List(parts.into())
}

/// If `value` is the variant with this name, its payload, or else the variant itself.
pub fn payload_of<'a, C: Data>(value: &'a Value, name: &str) -> Option<&'a Value> {
    let (Value::List(parts), (variant, field)) = (value, positions(&C::ty(), name)) else {
        return None;
    };
    (*parts.first()? == Value::Enum(variant)).then(|| parts.get(field.unwrap_or(0)))?
}

/// A variant as an expression. A payload outside its bounds refuses the spend.
#[track_caller]
fn variant<C: Choice>(name: &str, payload: Option<Handle>) -> Expr<C> {
    let ty = C::ty();
    let (variant, field) = positions(&ty, name);
    let mut parts = Vec::new();
    for (at, part) in ty.parts().into_iter().enumerate() {
        parts.push(match payload {
            _ if at == 0 => Handle::constant(Value::Enum(variant), part.clone()),
            Some(payload) if field == Some(at) => payload.bounded(part, "this payload"),
            _ => Handle::constant(part.filler(), part.clone()),
        });
    }
    Expr::apply(Op::Record(ty.clone()), &parts)
}

/// `expr!(Enum::Variant(payload))`.
#[track_caller]
pub fn case<C: Case>(case: C) -> Expr<C::Choice> {
    let (name, payload) = case.split();
    variant(name, payload)
}

/// `expr!(Some(payload))`.
#[track_caller]
pub fn present<D: Data>(payload: impl Like<D::Read>) -> Expr<Option<D>> {
    variant("Some", Some(handle(payload)))
}

/// `expr!(None)`.
#[track_caller]
pub fn absent<D: Data>() -> Expr<Option<D>> {
    variant("None", None)
}

/// Reads the payloads of one expression.
#[derive(Clone, Copy, Debug)]
pub struct Payloads(Handle);

impl Payloads {
    /// The payload of `C`'s variant with this name.
    #[track_caller]
    pub fn of<C: Data, D: Data>(self, name: &str) -> Expr<D::Read> {
        Expr::apply(Op::Field(positions(&C::ty(), name).1.unwrap_or(0)), &[self.0])
    }
}

/// The untyped form of a payload.
pub fn payload<T: Kind>(payload: Expr<T>) -> Handle {
    payload.handle
}

/// What an `Expr` of a [`Choice`] dereferences to, for its methods.
pub struct Variants<C>(Handle, PhantomData<fn() -> C>);

impl<C> Fields for Variants<C> {
    fn of(choice: Handle) -> Variants<C> {
        Variants(choice, PhantomData)
    }
}

#[track_caller]
fn is_variant(choice: Handle, ty: &Type, variant: usize) -> Expr<bool> {
    let wanted = Handle::constant(Value::Enum(variant), ty.parts()[0].clone());
    Expr::apply(Op::Eq, &[Handle::new(Op::Field(0), &[choice]), wanted])
}

/// The condition that a choice is some variant, and that variant.
type Guarded<C> = (Expr<bool>, <C as Choice>::Case);

impl<C: Choice> Variants<C> {
    /// The last variant, and the others.
    #[track_caller]
    fn cases(self) -> (C::Case, Vec<Guarded<C>>) {
        let (mut cases, ty) = (C::cases(Payloads(self.0)), C::ty());
        let (last, mut others) = (cases.pop().expect("an enum has a variant"), Vec::new());
        for (variant, case) in cases.into_iter().enumerate() {
            others.push((is_variant(self.0, &ty, variant), case));
        }
        (last, others)
    }

    /// Matches on the variant. `arm` runs once for each, with its payload as an expression.
    #[track_caller]
    pub fn select<R: IntoExpr>(self, mut arm: impl FnMut(C::Case) -> R) -> Expr<R::Kind> {
        let (last, others) = self.cases();
        let mut result = arm(last).into_expr();
        for (is_this, case) in others.into_iter().rev() {
            result = cond(is_this, arm(case), result);
        }
        result
    }

    /// A branch for each variant, as [`select`](Variants::select) gives a value for each.
    #[track_caller]
    pub fn branch<S>(self, mut arm: impl FnMut(C::Case) -> Outcome<S>) -> Outcome<S> {
        let ((last, others), mut arms) = (self.cases(), Vec::new());
        for (is_this, case) in others {
            arms.push(when(is_this, arm(case)));
        }
        branches(arms, arm(last))
    }
}

impl<D: Data> Variants<Option<D>> {
    /// Whether it has a value.
    #[track_caller]
    pub fn is_some(self) -> Expr<bool> {
        is_variant(self.0, &Option::<D>::ty(), 1)
    }

    /// Whether it has none.
    #[track_caller]
    pub fn is_none(self) -> Expr<bool> {
        is_variant(self.0, &Option::<D>::ty(), 0)
    }

    /// Its value, or `otherwise`.
    #[track_caller]
    pub fn unwrap_or(self, otherwise: impl Like<D::Read>) -> Expr<D::Read> {
        cond(self.is_some(), Payloads(self.0).of::<Option<D>, D>("Some"), otherwise)
    }
}

impl<C> Clone for Variants<C> {
    fn clone(&self) -> Variants<C> {
        *self
    }
}

impl<C> Copy for Variants<C> {}

impl<C> std::fmt::Debug for Variants<C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Variants")
    }
}

impl<D: Data> Shape for Option<D> {
    type Read = Option<D>;
}

impl<D: Data> Kind for Option<D> {
    // A blank depends on the bounds, so options with other bounds do not mix.
    type Plain = Option<D>;
    type Fields = Variants<Option<D>>;

    fn describes(ty: &Type) -> bool {
        Self::ty().has_shape_of(ty)
    }
}

impl<D: Data> Data for Option<D> {
    type Host = Option<D::Host>;
    const MISTAKE: Option<&'static str> = D::MISTAKE;

    fn ty() -> Type {
        choice_type("Option", &[("None", None), ("Some", Some(D::ty()))])
    }

    fn to_value(host: &Self::Host) -> Value {
        let name = if host.is_some() { "Some" } else { "None" };
        choice_value::<Self>(name, host.as_ref().map(D::to_value))
    }

    fn from_value(value: &Value) -> Option<Self::Host> {
        match payload_of::<Self>(value, "Some") {
            Some(payload) => D::from_value(payload).map(Some),
            None => payload_of::<Self>(value, "None").map(|_| None),
        }
    }

    fn signers(host: &Self::Host, signers: &mut Vec<SharedSigner>) {
        host.iter().for_each(|host| D::signers(host, signers));
    }

    fn addresses(host: &Self::Host, addresses: &mut Vec<Address>) {
        host.iter().for_each(|host| D::addresses(host, addresses));
    }
}

impl<D: Data> Choice for Option<D> {
    type Case = Option<Expr<D::Read>>;

    fn cases(payloads: Payloads) -> Vec<Self::Case> {
        vec![None, Some(payloads.of::<Self, D>("Some"))]
    }
}

/// That every choice within `value` leaves its other payloads blank, if there is any choice. A
/// spender could otherwise make two `None`s differ.
#[track_caller]
pub(super) fn blank_elsewhere(value: Handle, ty: &Type) -> Option<Expr<bool>> {
    if !has_choice(ty) {
        return None;
    }
    let mut conditions = Vec::new();
    for (variant, Variant { payload, .. }) in variants(ty).into_iter().flatten().enumerate() {
        if let Some((field, payload)) = payload {
            let is_blank = is_blank(part(value, ty, field), payload);
            conditions.push(is_variant(value, ty, variant) | is_blank);
        }
    }
    for (at, inner) in ty.parts().into_iter().enumerate().filter(|(_, it)| has_choice(it)) {
        conditions.extend(blank_elsewhere(part(value, ty, at), inner));
    }
    Some(every(conditions, |holds| holds))
}

fn has_choice(ty: &Type) -> bool {
    match ty {
        Type::Array(element, _) => has_choice(element),
        _ => variants(ty).is_some() || ty.parts().into_iter().any(has_choice),
    }
}

#[track_caller]
pub(super) fn part(value: Handle, ty: &Type, at: usize) -> Handle {
    match ty {
        Type::Array(..) => Handle::new(Op::At, &[value, handle(at)]),
        _ => Handle::new(Op::Field(at), &[value]),
    }
}

/// Signatures are left out, since they can be neither compared nor stored.
#[track_caller]
fn is_blank(value: Handle, ty: &Type) -> Expr<bool> {
    if !ty.holds_signature() {
        return Expr::apply(Op::Eq, &[value, Handle::constant(ty.filler(), ty.clone())]);
    }
    let mut conditions = Vec::new();
    for (at, inner) in ty.parts().into_iter().enumerate() {
        conditions.push(is_blank(part(value, ty, at), inner));
    }
    every(conditions, |holds| holds)
}
