//! What `contract!` expands to: a [`Definition`], with the contract's own Rust types.

use std::marker::PhantomData;
use std::panic::Location;

use super::definition::{ClaimKind, Contract, Ctx, Definition};
use super::expr::Expr;
use super::invariant::{Standing, Transition, WholeCall};
use super::kind::{Data, Record};
use super::outcome::Outcome;
use crate::abi::Abi;
use crate::ir::Type;

/// The typed builder that `contract!` calls, with a method for each of its keywords.
#[derive(Debug)]
pub struct Declaring<C>(Definition, PhantomData<C>);

impl<C: Contract> Declaring<C> {
    /// Starts on `C`, whose crate is in the folder `root`.
    #[track_caller]
    pub fn new(name: &str, root: Option<&'static str>) -> Declaring<C> {
        let mut definition: Definition =
            Definition::new(name).props(C::Props::ty()).state(C::State::ty());
        definition.files.root = root;
        definition.contract.origin = C::ORIGIN;
        Declaring(definition, PhantomData)
    }

    /// Checks that `R` is the only props.
    #[must_use]
    pub fn props<R>(self) -> Declaring<C>
    where
        C: Abi<Props = R>,
    {
        self
    }

    /// Checks that `R` is the only state.
    #[must_use]
    pub fn state<R>(self) -> Declaring<C>
    where
        C: Abi<State = R>,
    {
        self
    }

    /// Declares that its layout is private.
    #[must_use]
    pub fn private_layout(self) -> Declaring<C> {
        Declaring(self.0.private_layout(), PhantomData)
    }

    /// Declares the first state.
    #[must_use]
    #[track_caller]
    pub fn initial(self, state: C::State) -> Declaring<C> {
        Declaring(self.0.starting_in(&state), PhantomData)
    }

    /// Adds the method whose arguments are `A`, under that name in snake case.
    #[must_use]
    #[track_caller]
    pub fn method<A: Record>(
        mut self,
        body: impl FnOnce(Expr<C::Props>, Expr<C::State>, Expr<A>, Ctx) -> Outcome<C::State>,
    ) -> Declaring<C> {
        let args: Type = A::ty();
        self.0.files.enter_method(Location::caller(), &args.to_string());
        Declaring(self.0.add_method(snake_case(&args.to_string()), args, body), PhantomData)
    }

    /// Adds a claim on every coin.
    #[must_use]
    #[track_caller]
    pub fn invariant(
        self,
        name: &str,
        holds: impl FnOnce(Expr<C::Props>, Standing<C::State>) -> Expr<bool>,
    ) -> Declaring<C> {
        let holds = |props, coins: Transition<C::State>| holds(props, coins.before);
        Declaring(self.0.add_claim(name.into(), ClaimKind::Invariant, holds), PhantomData)
    }

    /// Adds a claim on every call.
    #[must_use]
    #[track_caller]
    pub fn transition(
        self,
        name: &str,
        holds: impl FnOnce(Expr<C::Props>, Transition<C::State>) -> Expr<bool>,
    ) -> Declaring<C> {
        Declaring(self.0.add_claim(name.into(), ClaimKind::Transition, holds), PhantomData)
    }

    /// Adds a claim on every call as a whole.
    #[must_use]
    #[track_caller]
    pub fn whole_call(
        self,
        name: &str,
        holds: impl FnOnce(Expr<C::Props>, WholeCall<C::State>) -> Expr<bool>,
    ) -> Declaring<C> {
        Declaring(self.0.add_whole_call(name.into(), holds), PhantomData)
    }

    /// The finished definition.
    pub fn finish(self) -> Definition {
        self.0
    }
}

fn snake_case(name: &str) -> String {
    let mut snake: String = String::new();
    let mut after_lower: bool = false;
    for character in name.chars() {
        if character.is_uppercase() && after_lower {
            snake.push('_');
        }
        after_lower = character.is_lowercase() || character.is_numeric();
        snake.extend(character.to_lowercase());
    }
    snake
}
