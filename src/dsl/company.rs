//! Running beside other contracts, and coins that cannot be forged.

use super::definition::{Contract, Ctx, Definition};
use super::expr::{Expr, IntoExpr, Like, handle};
use super::kind::{Data, Kind};
use super::output::{Output, contract_output_as};
use super::scope::{self, Handle};
use super::{Bytes, Int, concat, sha256};
use crate::ir::{
    self, Aspect, IDENTITY_BYTES, Input, Method, NodeId, Op, Origin, Payee, Seat, Step, Type,
};

/// A coin of the contract `C` that the same transaction spends. The script authenticates all that
/// is read of it.
pub struct Companion<C> {
    input: usize,
    origin: scope::Origin,
    contract: std::marker::PhantomData<fn() -> C>,
}

/// What a method body has said of its place in the transaction.
#[derive(Default)]
pub(super) struct Seating {
    pub(super) seat: Seat,
    /// That each companion is the contract that it should be.
    pub(super) checks: Vec<Step>,
    pub(super) definitions: Vec<Neighbour>,
    /// Whether it has named a companion by a fixed input.
    pub(super) is_fixed: bool,
    /// Where each of its `defer`s is.
    pub(super) deferrals: Vec<ir::Place>,
}

/// A companion's input, and its definition. That is made only once the method's own is complete,
/// since the two may name each other.
pub(crate) type Neighbour = (usize, fn() -> Definition);

impl Ctx {
    /// This contract's own id: its [`Locking::id`](crate::artifact::Locking::id). Written into the
    /// state of a coin that it pays, it lets two contracts name each other.
    #[track_caller]
    pub fn contract(self) -> Expr<Bytes> {
        Expr::apply(Op::Read(Input::Contract, Type::bytes(32)), &[])
    }

    /// This coin's identity, in a contract that declares one.
    #[track_caller]
    pub fn identity(self) -> Expr<Bytes> {
        Expr::apply(Op::Read(Input::Identity, Type::bytes(IDENTITY_BYTES)), &[])
    }

    /// Runs the method as input `input`, answering for the outputs from `first_output` on. Every
    /// earlier input must be a [companion](Ctx::companion).
    pub fn seat(self, input: usize, first_output: usize) {
        scope::seating(|seating| {
            (seating.seat.input, seating.seat.first_output) = (input, first_output)
        });
    }

    /// Requires input `input` to spend a coin of `C`, whose [`Locking::id`](crate::artifact::Locking::id)
    /// is `contract`. Building fails if `C`, at that input, could answer for one of this method's outputs.
    #[track_caller]
    pub fn companion<C: Contract>(self, input: usize, contract: impl Like<Bytes>) -> Companion<C> {
        scope::seating(|seating| seating.is_fixed = true);
        Companion::named(input, contract, format!("input {input} is a {}", C::NAME))
    }
}

impl<C: Contract> Companion<C> {
    #[track_caller]
    pub(super) fn named(input: usize, contract: impl Like<Bytes>, label: String) -> Companion<C> {
        let companion: Companion<C> =
            Companion { input, origin: scope::Origin::here(), contract: std::marker::PhantomData };
        let expected: Handle = handle(contract).bounded(&Type::bytes(32), "a contract's id");
        let condition: NodeId = Handle::new(Op::Eq, &[companion.contract().handle, expected]).id();
        let place: ir::Place = scope::place();
        scope::seating(|seating| {
            seating.checks.push(Step::Check { label, condition, place: place.clone() });
            let (state, has_identity): (Type, bool) = (C::State::ty(), C::ORIGIN.is_some());
            let is_minted = C::ORIGIN == Some(Origin::Minted);
            let companion = ir::Companion { input, state, has_identity, is_minted, place };
            seating.seat.companions.push(companion);
            seating.definitions.push((input, C::definition));
        });
        companion
    }

    #[track_caller]
    pub(super) fn read<T: Kind>(&self, aspect: Aspect, ty: Type) -> Expr<T> {
        self.origin.claim();
        Expr::apply(Op::Read(Input::Companion(self.input, aspect), ty), &[])
    }

    /// Its contract's id.
    #[track_caller]
    pub fn contract(&self) -> Expr<Bytes> {
        self.read(Aspect::Contract, Type::bytes(32))
    }

    /// Its amount, in satoshis.
    #[track_caller]
    pub fn value(&self) -> Expr<Int> {
        self.read(Aspect::Value, Type::amount())
    }

    /// Its state. Unless `C` has an identity, anyone can have made it up. Not on tapscript.
    #[track_caller]
    pub fn state(&self) -> Expr<C::State> {
        self.read(Aspect::State, C::State::ty())
    }

    /// Its identity, which nobody can forge. Not on tapscript.
    #[track_caller]
    pub fn identity(&self) -> Expr<Bytes> {
        self.read(Aspect::Identity, Type::bytes(IDENTITY_BYTES))
    }
}

impl<C> std::fmt::Debug for Companion<C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Companion at input {}", self.input)
    }
}

/// A new coin of `C`, which declares `identity Minted`. Its identity is the [`minted_identity`] of
/// this contract and this coin. `contract` is `C`'s [`Locking::id`](crate::artifact::Locking::id).
#[track_caller]
pub fn mint<C: Contract>(
    value: impl Like<Int>,
    contract: impl Like<Bytes>,
    state: impl IntoExpr<Kind = C::State>,
) -> Output {
    if C::ORIGIN != Some(Origin::Minted) {
        scope::fail(format!(
            "`{}` cannot be minted, since it does not declare `identity Minted`",
            C::NAME
        ));
    }
    let mut output: Output = contract_output_as(value, contract, &C::State::ty(), state);
    if let Payee::Contract { is_minted, .. } = &mut output.output.payee {
        *is_minted = true;
    }
    output
}

/// The identity of the coins that a coin with this contract id and this identity mints.
///
/// On Bitcoin Cash whoever makes a category can write any lineage in it, so a match shows that
/// `contract` ran only if you trust `identity`. Never take that from an argument.
#[track_caller]
pub fn minted_identity(contract: Expr<Bytes>, identity: Expr<Bytes>) -> Expr<Bytes> {
    sha256(concat(contract, identity))
}

/// Each coin names all the coins before it, so checking each against its companions shows that no
/// two of a transaction's coins answer for one output.
pub(super) fn check_shares(
    method: &Method,
    (input, definition): Neighbour,
) -> Result<(), ir::Invalid> {
    let other: ir::Contract = definition().contract;
    let own: std::ops::Range<usize> = method.output_span();
    let place: &ir::Place =
        method.seat.companion(input).map_or(&method.place, |companion| &companion.place);
    let invalid = |message: String, help: &str| {
        Err(ir::Invalid { message, place: place.clone(), help: Some(help.into()) })
    };
    if let Some(message) = other.why_no_companion() {
        return invalid(message, "remove `layout Private` from it");
    }
    match (method.seat.floating.is_some(), other.floats()) {
        (true, true) => return Ok(()),
        (false, false) => {}
        (true, false) => {
            let message = format!("`{}` has fixed seats, so it could share an output", other.name);
            return invalid(message, "call `ctx.float()` in each of its methods");
        }
        (false, true) => {
            let message = format!("`{}` floats, so it could share an output", other.name);
            return invalid(message, "name it with `ctx.before`");
        }
    }
    let rivals: Vec<&Method> =
        other.methods.iter().filter(|rival| rival.seat.input == input).collect();
    if rivals.is_empty() {
        return invalid(
            format!("no method of `{}` runs as input {input}", other.name),
            "give one that place with `ctx.seat`",
        );
    }
    for rival in rivals {
        let shared: usize = own.start.max(rival.output_span().start);
        if shared < own.end.min(rival.output_span().end) {
            let message: String = format!(
                "output {shared} could satisfy both this method and `{}::{}`",
                other.name, rival.name
            );
            return invalid(
                message,
                "give each its own outputs with `ctx.seat`; if that method is not meant to run beside this one, give the one that is another input",
            );
        }
    }
    Ok(())
}
