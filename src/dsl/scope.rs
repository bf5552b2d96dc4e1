//! The graph of the method being built. It is local to the thread, so that expressions are `Copy`
//! and need no lifetime.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;

use super::company::Seating;
use super::error::{BuildError, BuildErrorKind, MAX_ERRORS};
use super::files::Files;
use crate::ir::{Graph, NodeId, Op, Place, RecordType, Type, Value};

type Caller = &'static Location<'static>;

/// Stands for an expression that could not be made. Its scope holds the error.
const BROKEN: NodeId = NodeId(u32::MAX);

thread_local! {
    static SCOPES: RefCell<Vec<Scope>> = const { RefCell::new(Vec::new()) };
}

/// Which method body made something, and where.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    /// Never reused; 0 outside any body.
    scope: u64,
    at: Caller,
    not_send: PhantomData<*const ()>,
}

/// An untyped expression.
#[derive(Clone, Copy, Debug)]
pub struct Handle {
    origin: Origin,
    node: NodeId,
}

pub(super) struct Scope {
    id: u64,
    pub(super) graph: Graph,
    pub(super) files: Files,
    /// The contract's state type, which a successor must lie within.
    state: Type,
    /// The checked conversions that the author wrote.
    pub(super) conversions: Vec<NodeId>,
    pub(super) seating: Seating,
    pub(super) implied: Implied,
    /// For each record that has been read by name, the position of each field.
    fields: FxHashMap<*const RecordType, (Arc<RecordType>, FxHashMap<String, usize>)>,
    /// The mistakes so far, one for each place.
    pub(super) errors: Vec<BuildError>,
}

/// Steps that a method has on every path without listing them: before its own, and after those.
#[derive(Default)]
pub(super) struct Implied {
    pub(super) first: Vec<crate::ir::Step>,
    pub(super) last: Vec<crate::ir::Step>,
}

/// The current scope. Dropping it ends the scope, so a body that panics leaves none behind.
pub(super) struct Open(());

impl Open {
    pub(super) fn close(self) -> Scope {
        std::mem::forget(self);
        SCOPES.with_borrow_mut(Vec::pop).expect("scopes end in the order they began")
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        SCOPES.with_borrow_mut(Vec::pop);
    }
}

impl Scope {
    pub(super) fn open(files: Files, state: Type) -> Open {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let id: u64 = NEXT.fetch_add(1, Ordering::Relaxed);
        let graph: Graph = Graph::default();
        let scope: Scope = Scope {
            id,
            graph,
            files,
            state,
            conversions: Vec::new(),
            seating: Seating::default(),
            implied: Implied::default(),
            fields: FxHashMap::default(),
            errors: Vec::new(),
        };
        SCOPES.with_borrow_mut(|scopes| scopes.push(scope));
        Open(())
    }

    fn fail(&mut self, kind: BuildErrorKind, message: String, help: &str, at: Caller) {
        let place = self.files.place(at);
        if self.errors.len() < MAX_ERRORS && self.errors.iter().all(|error| *error.place() != place)
        {
            self.errors.push(BuildError::new(kind, message, place).with_help(help));
        }
    }

    fn owns(&mut self, origin: Origin, used: Caller) -> bool {
        if origin.scope != self.id {
            let made = self.files.place(origin.at);
            let owner = if origin.scope == 0 { "outside any method" } else { "in another method" };
            let message = format!("this was made {owner}, at {made}");
            let help = "share a function that makes the expression, not the expression";
            self.fail(BuildErrorKind::ForeignExpr, message, help, used);
        }
        origin.scope == self.id
    }

    /// What is made of a broken expression is broken too, and is no new mistake.
    fn push(&mut self, op: Op, operands: &[Handle], at: Caller) -> NodeId {
        if !operands.iter().all(|operand| self.owns(operand.origin, at) && operand.node != BROKEN) {
            return BROKEN;
        }
        let place: Place = self.files.place(at);
        let pushed: Result<NodeId, String> = match self.graph.len() {
            Graph::MAX_NODES.. if !self.errors.is_empty() => return BROKEN,
            Graph::MAX_NODES.. => {
                Err(format!("a method is over the limit of {} expressions", Graph::MAX_NODES))
            }
            _ => {
                let operands: Vec<NodeId> = operands.iter().map(|operand| operand.node).collect();
                self.graph.push(op, operands, place).map_err(|error| error.to_string())
            }
        };
        pushed.unwrap_or_else(|message| {
            self.fail(BuildErrorKind::Definition, message, "", at);
            BROKEN
        })
    }
}

fn current<R>(act: impl FnOnce(&mut Scope) -> R) -> Option<R> {
    SCOPES.with_borrow_mut(|scopes| scopes.last_mut().map(act))
}

/// Records a mistake at the caller's line, and stands in for what could not be made.
#[track_caller]
pub(super) fn fail(message: String) -> Handle {
    let at: Caller = Location::caller();
    current(|scope| scope.fail(BuildErrorKind::Definition, message, "", at));
    Handle { origin: Origin::here(), node: BROKEN }
}

/// As [`fail`], for a mistake that may only follow from an earlier one: a broken array has no
/// elements, and a broken record no fields.
#[track_caller]
pub(super) fn fail_unless_echo(message: String) -> Handle {
    match broken_after_mistake() {
        Some(broken) => broken,
        None => fail(message),
    }
}

/// A broken expression, if the method has a mistake already.
#[track_caller]
pub(super) fn broken_after_mistake() -> Option<Handle> {
    let broken = Handle { origin: Origin::here(), node: BROKEN };
    current(|scope| !scope.errors.is_empty())?.then_some(broken)
}

/// The position of a record's field.
pub(super) fn field_position(record: &Arc<RecordType>, name: &str) -> Option<usize> {
    let positions = || record.fields.iter().map(|field| field.name.clone()).zip(0..).collect();
    current(|scope| {
        let (_, known) = scope
            .fields
            .entry(Arc::as_ptr(record))
            .or_insert_with(|| (record.clone(), positions()));
        known.get(name).copied()
    })?
}

/// The caller's line.
#[track_caller]
pub(super) fn place() -> Place {
    let at: Caller = Location::caller();
    current(|scope| scope.files.place(at)).unwrap_or_else(|| Files::default().place(at))
}

pub(super) fn seating(declare: impl FnOnce(&mut Seating)) {
    current(|scope| declare(&mut scope.seating));
}

pub(super) fn implied(add: impl FnOnce(&mut Implied)) {
    current(|scope| add(&mut scope.implied));
}

pub(super) fn state_type() -> Option<Type> {
    current(|scope| scope.state.clone())
}

impl Origin {
    #[track_caller]
    pub(super) fn here() -> Origin {
        let scope: u64 = current(|scope| scope.id).unwrap_or(0);
        Origin { scope, at: Location::caller(), not_send: PhantomData }
    }

    /// Records a mistake unless the current method made this.
    #[track_caller]
    pub(super) fn claim(self) {
        let at: Caller = Location::caller();
        current(|scope| scope.owns(self, at));
    }
}

impl Handle {
    #[track_caller]
    pub(super) fn new(op: Op, operands: &[Handle]) -> Handle {
        let at: Caller = Location::caller();
        let node: NodeId = current(|scope| scope.push(op, operands, at)).unwrap_or(BROKEN);
        Handle { origin: Origin::here(), node }
    }

    #[track_caller]
    pub(super) fn constant(value: Value, ty: Type) -> Handle {
        Handle::new(Op::Const(value, ty), &[])
    }

    /// Its node in the current method.
    #[track_caller]
    pub(super) fn id(self) -> NodeId {
        self.origin.claim();
        self.node
    }

    /// Its type, unless it is broken.
    #[track_caller]
    pub(super) fn ty(self) -> Option<Type> {
        self.origin.claim();
        self.inspect(|node| node.ty.clone())
    }

    /// Its value, if it is written as a literal.
    pub(super) fn literal(self) -> Option<Value> {
        self.inspect(
            |node| if let Op::Const(value, _) = &node.op { Some(value.clone()) } else { None },
        )?
    }

    /// Whether it is the method's own state, as its body is given it.
    pub(super) fn is_own_state(self) -> bool {
        self.inspect(|node| matches!(node.op, Op::Read(crate::ir::Input::State, _))) != Some(false)
    }

    fn inspect<R>(self, read: impl FnOnce(&crate::ir::Node) -> R) -> Option<R> {
        current(|scope| {
            if scope.id == self.origin.scope { scope.graph.get(self.node).map(read) } else { None }
        })?
    }

    /// Marks a conversion that must be checked even if nothing uses its result.
    pub(super) fn kept(self) -> Handle {
        current(|scope| scope.conversions.push(self.node));
        self
    }

    /// This value as `role` needs it, with a check wherever its bounds are not proven.
    #[track_caller]
    pub(super) fn bounded(self, bounds: &Type, role: &str) -> Handle {
        let Some(ty) = self.ty() else { return self };
        let apart = |ty: &Type, bounds: &Type| match (ty, bounds) {
            (Type::Int(own), Type::Int(bounds)) => own.meet(bounds).is_none(),
            (Type::Bytes { min, max }, Type::Bytes { min: least, max: most }) => {
                max < least || min > most
            }
            _ => false,
        };
        if bounds.covers(&ty) {
            self
        } else if bounds.join(&ty).is_none() || apart(&ty, bounds) {
            fail(format!("{role} must be `{bounds}`, which this `{ty}` never is"))
        } else {
            Handle::new(Op::Narrow(bounds.clone()), &[self])
        }
    }
}
