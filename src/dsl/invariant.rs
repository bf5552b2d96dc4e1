//! An author's claims, which add nothing to the script and which the prover proves.

use super::expr::{Expr, Like, handle};
use super::kind::Kind;
use super::{Any, Int, constant};
use crate::ir::{Op, Type};
use crate::{Dynamic, PubKey};

/// A coin, as an [invariant](super::Definition::invariant) sees it.
#[non_exhaustive]
pub struct Standing<S: Kind> {
    /// Its state.
    pub state: Expr<S>,
    /// Its amount, in satoshis.
    pub value: Expr<Int>,
    /// Its own fungible tokens, or 0 if the contract holds none there.
    pub tokens: Expr<Int>,
    /// The tokens in its purse, or 0 if it has none.
    pub purse_tokens: Expr<Int>,
}

/// A call and one of its successors, as a [transition](super::Definition::transition) sees them.
#[non_exhaustive]
pub struct Transition<S: Kind> {
    /// The coin that is spent.
    pub before: Standing<S>,
    /// The successor.
    pub after: Standing<S>,
    subject: Expr<Any>,
    methods: Type,
}

#[track_caller]
fn field<T: Kind>(record: Expr<Any>, index: usize) -> Expr<T> {
    Expr::apply(Op::Field(index), &[record.handle])
}

impl<S: Kind> Transition<S> {
    /// `subject` has the type [`Invariant::subject`](crate::ir::Invariant::subject).
    #[track_caller]
    pub(super) fn of(subject: Expr<Any>, methods: Vec<String>) -> Transition<S> {
        let (before, after) = (Standing::of(field(subject, 0)), Standing::of(field(subject, 1)));
        Transition { before, after, subject, methods: Type::enumeration("Method", methods) }
    }

    /// Whether it is a call of the method with this name, which must be declared earlier.
    #[track_caller]
    pub fn calls(&self, method: &str) -> Expr<bool> {
        let named = constant(&self.methods, Dynamic::from(method)).to_int();
        field::<Int>(self.subject, 2).eq(named)
    }

    /// Whether the call has a signature of the whole transaction by `key`, among those it checks.
    #[track_caller]
    pub fn is_signed_by(&self, key: impl Like<PubKey>) -> Expr<bool> {
        Expr::apply(Op::CheckSig, &[field::<Any>(self.subject, 3).handle, handle(key)])
    }
}

impl<S: Kind> Standing<S> {
    #[track_caller]
    fn of(coin: Expr<Any>) -> Standing<S> {
        let (state, value) = (field(coin, 0), field(coin, 1));
        Standing { state, value, tokens: field(coin, 2), purse_tokens: field(coin, 3) }
    }
}

impl<S: Kind> std::fmt::Debug for Standing<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Standing").finish_non_exhaustive()
    }
}

impl<S: Kind> std::fmt::Debug for Transition<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Transition").finish_non_exhaustive()
    }
}
