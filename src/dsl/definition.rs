//! A whole contract: declared with `contract!`, or shaped at run time.

use std::panic::Location;

use super::choice::blank_elsewhere;
use super::company::{Neighbour, Seating, check_shares};
use super::error::{BuildError, BuildErrorKind};
use super::expr::Expr;
use super::files::Files;
use super::invariant::{Standing, Transition, WholeCall};
use super::kind::{Data, Kind, Record};
use super::outcome::Outcome;
use super::prune::prune;
use super::scope::Scope;
use super::{Any, Int};
use crate::abi::{self, Abi, Dynamic, Twin, ValueError};
use crate::ir::{self, Block, Graph, Input, Invalid, Invariant, Method, Op, Place, Type, Value};

/// A contract declared with [`contract!`](crate::contract).
pub trait Contract: Abi<Props: Record, State: Record> {
    /// Its name.
    const NAME: &'static str;
    /// Where its coins come from, if it declares an identity.
    const ORIGIN: Option<ir::Origin>;

    /// Runs its method bodies.
    fn definition() -> Definition;
}

/// What a method knows of the coin that it spends.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Ctx {
    /// The coin's amount, in satoshis.
    pub value: Expr<Int>,
}

/// The kinds of claim that the prover proves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ClaimKind {
    Invariant,
    Transition,
    WholeCall,
}

/// A contract before it is compiled. Build one directly to shape a contract at run time.
///
/// ```
/// use covenantry::prelude::*;
///
/// fn safe(signers: usize, needed: usize) -> Definition {
///     let keys = Type::record("Keys", [("keys", Type::array(Type::PubKey, signers))]);
///     let sigs = Type::record("Open", [("sigs", Type::array(Sig::<1>::ty(), signers))]);
///     Definition::new("Safe").props(keys).method("open", sigs, |props, _, args, _| {
///         let keys = props.field::<Vec<PubKey>>("keys");
///         let enough = check_multisig(needed, args.field::<Vec<Sig>>("sigs"), keys);
///         any_outputs().check("enough signed", enough)
///     })
/// }
///
/// safe(5, 3).validate()?;
/// # Ok::<(), covenantry::BuildError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Definition {
    pub(crate) contract: ir::Contract,
    pub(crate) files: Files,
    /// Each companion, with the method that names it.
    pub(crate) neighbours: Vec<(usize, Neighbour)>,
    /// The mistakes that were seen as it was written. A method with one is not in `contract`.
    errors: Vec<BuildError>,
}

impl Definition {
    /// A contract with no props, no state and, so far, no method.
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Definition {
        let mut files: Files = Files::default();
        let contract: ir::Contract = ir::Contract {
            name: name.into(),
            props: <()>::ty(),
            state: <()>::ty(),
            initial: None,
            origin: None,
            private_layout: None,
            methods: Vec::new(),
            invariants: Vec::new(),
            place: files.place(Location::caller()),
        };
        Definition { contract, files, neighbours: Vec::new(), errors: Vec::new() }
    }

    /// Sets the record that is fixed at deployment. It comes before the methods.
    #[track_caller]
    pub fn props(mut self, ty: Type) -> Definition {
        self.contract.props = ty;
        self.before_methods("props")
    }

    /// Sets the record that changes with each call. It comes before the methods.
    #[track_caller]
    pub fn state(mut self, ty: Type) -> Definition {
        self.contract.state = ty;
        self.before_methods("state")
    }

    /// Gives the contract an identity, so that a look-alike of its coins cannot be spent.
    pub fn identity(mut self, origin: ir::Origin) -> Definition {
        self.contract.origin = Some(origin);
        self
    }

    /// Declares that no other contract pays this one, or has it as a companion.
    /// [`Level::Thorough`](crate::Level) may then pack the small cells of its arrays into bits.
    pub fn private_layout(mut self) -> Definition {
        self.contract.private_layout = Some(Vec::new());
        self
    }

    /// Declares the state that every deployment starts in.
    #[track_caller]
    pub fn initial(self, state: impl Into<Dynamic>) -> Definition {
        self.starting_in(&state.into())
    }

    /// Adds a method whose arguments are the record `args`. `body` runs at once, with the props,
    /// the state, the arguments and the context.
    #[track_caller]
    pub fn method(
        self,
        name: impl Into<String>,
        args: Type,
        body: impl FnOnce(Expr<Any>, Expr<Any>, Expr<Any>, Ctx) -> Outcome<Any>,
    ) -> Definition {
        self.add_method(name.into(), args, body)
    }

    /// Claims that `holds` is true of every coin, given the props and the coin. It adds nothing to
    /// the script, and refuses no call. The prover proves it by induction: see `docs/proving.md`.
    #[track_caller]
    pub fn invariant(
        self,
        name: impl Into<String>,
        holds: impl FnOnce(Expr<Any>, Standing<Any>) -> Expr<bool>,
    ) -> Definition {
        self.add_claim(name.into(), ClaimKind::Invariant, |props, coins| holds(props, coins.before))
    }

    /// As [`invariant`](Definition::invariant), for a claim on every call and each successor that
    /// it makes.
    #[track_caller]
    pub fn transition(
        self,
        name: impl Into<String>,
        holds: impl FnOnce(Expr<Any>, Transition<Any>) -> Expr<bool>,
    ) -> Definition {
        self.add_claim(name.into(), ClaimKind::Transition, holds)
    }

    /// As [`invariant`](Definition::invariant), for a claim on every call as a whole: the coins that
    /// it counts, all its successors, and its arguments. It must come after every method.
    #[track_caller]
    pub fn whole_call(
        self,
        name: impl Into<String>,
        holds: impl FnOnce(Expr<Any>, WholeCall<Any>) -> Expr<bool>,
    ) -> Definition {
        self.add_whole_call(name.into(), holds)
    }

    /// Looks for the mistakes that do not depend on a target.
    ///
    /// # Errors
    /// [Each independent mistake](BuildError::all), with its place.
    pub fn validate(&self) -> Result<(), BuildError> {
        BuildError::report(self.mistakes().0, &self.files)
    }

    /// Its mistakes, and the positions of the methods that can be compiled in spite of them.
    pub(crate) fn mistakes(&self) -> (Vec<BuildError>, Vec<usize>) {
        let mut found: Vec<Invalid> = Vec::new();
        let mut sound = Vec::new();
        if self.errors.is_empty() || !self.contract.methods.is_empty() {
            found = ir::declaration_mistakes(&self.contract);
        }
        if found.is_empty() {
            for (index, method) in self.contract.methods.iter().enumerate() {
                let mut own = ir::method_mistakes(&self.contract, method);
                let neighbours = self.neighbours.iter().filter(|(owner, _)| *owner == index);
                own.extend(neighbours.filter_map(|(_, other)| check_shares(method, *other).err()));
                sound.extend(own.is_empty().then_some(index));
                found.extend(own);
            }
        }
        if found.is_empty() {
            found = ir::payee_mistakes(&self.contract);
            found.extend(ir::token_mistakes(&self.contract));
        }
        let located = found.into_iter().map(|Invalid { message, place, help }| {
            BuildError::new(BuildErrorKind::Definition, message, place)
                .with_help(help.unwrap_or_default())
        });
        (self.errors.iter().cloned().chain(located).collect(), sound)
    }

    #[track_caller]
    fn fail(mut self, message: String) -> Definition {
        let place: Place = self.files.place(Location::caller());
        self.errors.push(BuildError::new(BuildErrorKind::Definition, message, place));
        self
    }

    #[track_caller]
    fn before_methods(self, part: &str) -> Definition {
        match self.contract.methods.is_empty() {
            true => self,
            false => self.fail(format!("the {part} must be declared before the methods")),
        }
    }

    #[track_caller]
    pub(super) fn starting_in(mut self, state: &impl Twin) -> Definition {
        let ty: &Type = &self.contract.state;
        let checked: Result<Value, ValueError> =
            state.encode(ty).and_then(|value| abi::check_bounds(ty, &value).map(|()| value));
        match checked {
            Ok(value) => self.contract.initial = Some(value),
            Err(error) => return self.fail(format!("in the initial state, {error}")),
        }
        self
    }

    #[track_caller]
    pub(super) fn add_claim<P: Kind, S: Kind>(
        self,
        name: String,
        claim: ClaimKind,
        holds: impl FnOnce(Expr<P>, Transition<S>) -> Expr<bool>,
    ) -> Definition {
        self.add_rule(name, claim, |props, subject, contract| {
            holds(props, Transition::of(subject, contract))
        })
    }

    #[track_caller]
    pub(super) fn add_whole_call<P: Kind, S: Kind>(
        self,
        name: String,
        holds: impl FnOnce(Expr<P>, WholeCall<S>) -> Expr<bool>,
    ) -> Definition {
        self.add_rule(name, ClaimKind::WholeCall, |props, subject, contract| {
            holds(props, WholeCall::of(subject, contract))
        })
    }

    #[track_caller]
    fn add_rule<P: Kind>(
        mut self,
        name: String,
        claim: ClaimKind,
        holds: impl FnOnce(Expr<P>, Expr<Any>, &ir::Contract) -> Expr<bool>,
    ) -> Definition {
        let (is_transition, is_whole) =
            (claim != ClaimKind::Invariant, claim == ClaimKind::WholeCall);
        let place = self.files.place(Location::caller());
        let contract @ ir::Contract { props, state, .. } = &self.contract;
        let open = Scope::open(self.files.clone(), state.clone());
        let args =
            if is_whole { Invariant::whole_subject(contract) } else { Invariant::subject(state) };
        let subject = Expr::apply(Op::Read(Input::Args, args.clone()), &[]);
        let props = Expr::apply(Op::Read(Input::Props, props.clone()), &[]);
        let holds = holds(props, subject, contract);
        let mut body = super::any_outputs::<Any>().check(&name, holds).block;
        let scope = open.close();
        self.files = scope.files;
        if scope.errors.is_empty() {
            let graph = prune(&scope.graph, &mut body, &scope.conversions);
            let rule = Method { name, args, seat: Default::default(), graph, body, place };
            self.contract.invariants.push(Invariant { is_transition, is_whole, rule });
        }
        self.errors.extend(scope.errors);
        self
    }

    #[track_caller]
    pub(super) fn add_method<P: Kind, S: Kind, A: Kind>(
        mut self,
        name: String,
        args: Type,
        body: impl FnOnce(Expr<P>, Expr<S>, Expr<A>, Ctx) -> Outcome<S>,
    ) -> Definition {
        let place: Place = self.files.place(Location::caller());
        let ir::Contract { props, state, .. } = &self.contract;
        let open = Scope::open(self.files.clone(), state.clone());
        let outcome: Outcome<S> = body(
            Expr::apply(Op::Read(Input::Props, props.clone()), &[]),
            Expr::apply(Op::Read(Input::State, state.clone()), &[]),
            Expr::apply(Op::Read(Input::Args, args.clone()), &[]),
            Ctx { value: Expr::apply(Op::Read(Input::Value, Type::amount()), &[]) },
        );
        outcome.origin.claim();
        let given = Expr::<Any>::apply(Op::Read(Input::Args, args.clone()), &[]);
        let blanks = blank_elsewhere(given.handle, &args).map(|holds| ir::Step::Check {
            label: "unused payloads are blank".into(),
            condition: holds.handle.id(),
            place: place.clone(),
        });
        super::floating::check_seating(&outcome.block);
        let scope: Scope = open.close();
        self.files = scope.files;
        if scope.errors.is_empty() {
            let mut body: Block = outcome.block;
            let Seating { seat, checks, definitions, .. } = scope.seating;
            body.steps.splice(0..0, scope.implied.first.into_iter().chain(checks).chain(blanks));
            body.steps.extend(scope.implied.last);
            self.neighbours.extend(
                definitions.into_iter().map(|neighbour| (self.contract.methods.len(), neighbour)),
            );
            let graph: Graph = prune(&scope.graph, &mut body, &scope.conversions);
            let mut method = Method { name, args, seat, graph, body, place };
            method.enforce_lock_read();
            self.contract.methods.push(method);
        }
        self.errors.extend(scope.errors);
        self
    }
}
