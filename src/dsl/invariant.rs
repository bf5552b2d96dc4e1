//! An author's claims, which add nothing to the script and which the prover proves.

use super::expr::{Expr, Like, handle};
use super::kind::Kind;
use super::{Any, Int, cond, constant, lit};
use crate::ir::{Contract, Invariant, Op, Type};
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
    call: Called,
}

/// A call with all its coins, as a [claim on a whole call](super::Definition::whole_call) sees it.
pub struct WholeCall<S: Kind> {
    /// Each coin that may be spent, and each that may be made, with whether there is one.
    coins: [Vec<(Expr<bool>, Expr<Any>)>; 2],
    call: Called,
    state: std::marker::PhantomData<S>,
}

/// What both kinds of claim know of the call itself.
struct Called {
    subject: Expr<Any>,
    methods: Vec<String>,
}

#[track_caller]
fn field<T: Kind>(record: Expr<Any>, index: usize) -> Expr<T> {
    Expr::apply(Op::Field(index), &[record.handle])
}

impl Called {
    fn of(subject: Expr<Any>, contract: &Contract) -> Called {
        Called { subject, methods: contract.methods.iter().map(|it| it.name.clone()).collect() }
    }

    #[track_caller]
    fn calls(&self, method: &str) -> Expr<bool> {
        let methods = Type::enumeration("Method", self.methods.clone());
        field::<Int>(self.subject, 2).eq(constant(&methods, Dynamic::from(method)).to_int())
    }

    #[track_caller]
    fn is_signed_by(&self, key: impl Like<PubKey>) -> Expr<bool> {
        Expr::apply(Op::CheckSig, &[field::<Any>(self.subject, 3).handle, handle(key)])
    }
}

impl<S: Kind> Transition<S> {
    /// `subject` has the type [`Invariant::subject`].
    #[track_caller]
    pub(super) fn of(subject: Expr<Any>, contract: &Contract) -> Transition<S> {
        let (before, after) = (Standing::of(field(subject, 0)), Standing::of(field(subject, 1)));
        Transition { before, after, call: Called::of(subject, contract) }
    }

    /// Whether it is a call of the method with this name, which must be declared earlier.
    #[track_caller]
    pub fn calls(&self, method: &str) -> Expr<bool> {
        self.call.calls(method)
    }

    /// Whether the call has a signature of the whole transaction by `key`, among those it checks.
    #[track_caller]
    pub fn is_signed_by(&self, key: impl Like<PubKey>) -> Expr<bool> {
        self.call.is_signed_by(key)
    }
}

impl<S: Kind> WholeCall<S> {
    /// `subject` has the type [`Invariant::whole_subject`].
    pub(super) fn of(subject: Expr<Any>, contract: &Contract) -> WholeCall<S> {
        let counts = Invariant::places(contract);
        let coins = [0, 1].map(|side| {
            let places = (0..counts[side]).map(|at| field(field(subject, side), at));
            places.map(|place| (field(place, 0), field(place, 1))).collect()
        });
        WholeCall { coins, call: Called::of(subject, contract), state: std::marker::PhantomData }
    }

    #[track_caller]
    fn sum<N: Like<Int>>(&self, side: usize, mut term: impl FnMut(Standing<S>) -> N) -> Expr<Int> {
        let mut total = lit(0);
        for &(exists, coin) in &self.coins[side] {
            total = total + cond(exists, Expr::<Int>::wrap(handle(term(Standing::of(coin)))), 0);
        }
        total
    }

    /// The sum of `term` over the coin and its [kin](super::Ctx::kin). It is 0 for a call that
    /// [defers](super::Ctx::defer), whose coin another call counts.
    #[track_caller]
    pub fn spent<N: Like<Int>>(&self, term: impl FnMut(Standing<S>) -> N) -> Expr<Int> {
        self.sum(0, term)
    }

    /// The sum of `term` over the call's successors, of which there may be none.
    #[track_caller]
    pub fn made<N: Like<Int>>(&self, term: impl FnMut(Standing<S>) -> N) -> Expr<Int> {
        self.sum(1, term)
    }

    /// Whether it is a call of the method with this name.
    #[track_caller]
    pub fn calls(&self, method: &str) -> Expr<bool> {
        self.call.calls(method)
    }

    /// The arguments of the method with this name. In a call of another they may be anything.
    #[track_caller]
    pub fn args(&self, method: &str) -> Expr<Any> {
        field::<Any>(self.call.subject, 4).field::<Any>(method)
    }

    /// Whether the call has a signature of the whole transaction by `key`, among those it checks.
    #[track_caller]
    pub fn is_signed_by(&self, key: impl Like<PubKey>) -> Expr<bool> {
        self.call.is_signed_by(key)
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

impl<S: Kind> std::fmt::Debug for WholeCall<S> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("WholeCall").finish_non_exhaustive()
    }
}
