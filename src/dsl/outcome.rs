//! What a method returns: its checks, its branches, and the outputs that each prescribes.

use std::fmt;
use std::marker::PhantomData;

use super::Int;
use super::expr::{Expr, IntoExpr, Like, handle};
use super::kind::{Enum, Kind};
use super::output::{Output, successor};
use super::scope::{self, Origin};
use crate::ir::{self, Block, End, Input, Lock, NodeId, Op, Rest, Step, Type};

/// What a call must do, in a contract whose state is `S`.
///
/// The checks, locks and logs that are added to it run in written order, before its outputs or
/// branches.
#[must_use = "an outcome does nothing until the method returns it"]
pub struct Outcome<S> {
    pub(super) block: Block,
    pub(super) origin: Origin,
    /// How deeply branches nest inside it.
    depth: usize,
    state: PhantomData<fn() -> S>,
}

/// One of the choices of [`branches`].
#[must_use = "an arm does nothing until `branches` takes it"]
pub struct Arm<S> {
    when: NodeId,
    then: Outcome<S>,
}

/// Continues the contract with a new state and the same value.
#[track_caller]
pub fn next<S: IntoExpr>(state: S) -> Outcome<S::Kind> {
    let value: Expr<Int> = Expr::apply(Op::Read(Input::Value, Type::amount()), &[]);
    outputs([successor(value, state)])
}

/// Requires these outputs first, in order and to the satoshi. At most one, the change, may follow.
#[track_caller]
pub fn outputs<S>(outputs: impl IntoIterator<Item = Output>) -> Outcome<S> {
    ending(outputs, Rest::Change)
}

/// Requires these outputs first, and leaves the rest to the spender.
#[track_caller]
pub fn outputs_then_any<S>(outputs: impl IntoIterator<Item = Output>) -> Outcome<S> {
    ending(outputs, Rest::Free)
}

/// Leaves every output to the spender. Guard it with a signature, or anyone can take the coin.
#[track_caller]
pub fn any_outputs<S>() -> Outcome<S> {
    ending([], Rest::Free)
}

#[track_caller]
pub(super) fn ending<S>(listed: impl IntoIterator<Item = Output>, rest: Rest) -> Outcome<S> {
    let mut outputs: Vec<ir::Output> = Vec::new();
    for output in listed {
        output.origin.claim();
        outputs.push(output.output);
    }
    Outcome::new(End::Outputs { outputs, rest }, 0)
}

/// An arm that is taken when `condition` holds.
#[track_caller]
pub fn when<S>(condition: impl Like<bool>, then: Outcome<S>) -> Arm<S> {
    then.origin.claim();
    Arm { when: handle(condition).id(), then }
}

/// The first arm whose condition holds decides, and `default` if none does. A check that fails in
/// the arm taken refuses the spend: it never falls through.
#[track_caller]
pub fn branches<S>(arms: impl IntoIterator<Item = Arm<S>>, default: Outcome<S>) -> Outcome<S> {
    default.origin.claim();
    let mut deepest: usize = default.depth;
    let mut taken: Vec<ir::Arm> = Vec::new();
    for Arm { when, then } in arms {
        then.origin.claim();
        deepest = deepest.max(then.depth);
        taken.push(ir::Arm { when, then: then.block });
    }
    if deepest >= Block::MAX_DEPTH {
        scope::fail(format!("branches nest deeper than the limit of {}", Block::MAX_DEPTH));
        return outputs([]);
    }
    Outcome::new(End::Branches { arms: taken, default: Box::new(default.block) }, deepest + 1)
}

impl<E: Enum> Expr<E> {
    /// A branch for each variant, as [`select`](Expr::select) gives a value for each.
    #[track_caller]
    pub fn branch<S>(self, mut arm: impl FnMut(E) -> Outcome<S>) -> Outcome<S> {
        let Some((last, others)) = E::VARIANTS.split_last() else {
            scope::fail("an enum needs a variant".into());
            return outputs([]);
        };
        let mut arms: Vec<Arm<S>> = Vec::new();
        for variant in others {
            arms.push(when(self.is(*variant), arm(*variant)));
        }
        branches(arms, arm(*last))
    }
}

impl<S> Outcome<S> {
    #[track_caller]
    fn new(end: End, depth: usize) -> Outcome<S> {
        let block: Block = Block { steps: Vec::new(), end, place: scope::place() };
        Outcome { block, origin: Origin::here(), depth, state: PhantomData }
    }

    fn then(mut self, step: Step) -> Outcome<S> {
        self.block.steps.push(step);
        self
    }

    /// Adds an output after its others, in each of its branches.
    #[track_caller]
    pub fn paying(mut self, output: Output) -> Outcome<S> {
        output.origin.claim();
        if self.block.endings().into_iter().any(Block::pays_own_fee) {
            scope::fail("`fee_from_coin` shares out the whole coin: list this output there".into());
        }
        append(&mut self.block, &output.output);
        self
    }

    /// Refuses the spend unless `condition` holds. A refusal names the check by its label.
    #[track_caller]
    pub fn check(self, label: impl Into<String>, condition: impl Like<bool>) -> Outcome<S> {
        let condition: NodeId = handle(condition).id();
        self.then(Step::Check { label: label.into(), condition, place: scope::place() })
    }

    /// Evaluates `value` only so that a conversion, index or division in it can refuse the spend.
    #[track_caller]
    pub fn evaluate(self, value: impl IntoExpr) -> Outcome<S> {
        self.then(Step::Evaluate { value: handle(value).id() })
    }

    /// Shows `value` in a simulated call's logs. It adds nothing to the script.
    #[track_caller]
    pub fn log(self, label: impl Into<String>, value: impl IntoExpr) -> Outcome<S> {
        let value: NodeId = handle(value).id();
        self.then(Step::Log { label: label.into(), value, place: scope::place() })
    }

    /// Raises an event: a record that observers derive from an accepted call. It adds nothing to
    /// the script.
    #[track_caller]
    pub fn emit<E: Kind>(self, event: Expr<E>) -> Outcome<S> {
        self.then(Step::Emit { event: event.handle.id(), place: scope::place() })
    }

    /// Accepts a kind of [audit](crate::check::audit) finding in this outcome, for a reason that the
    /// report shows. One about a whole method or contract can be allowed in any of its outcomes.
    #[track_caller]
    pub fn allow(self, code: ir::Code, reason: impl Into<String>) -> Outcome<S> {
        let reason: String = reason.into();
        if reason.trim().is_empty() {
            scope::fail(format!("allowing `{code}` needs a reason"));
        }
        self.then(Step::Allow { code, reason })
    }

    /// Requires a lock time of at least this height, so the spend is mined in a later block.
    #[track_caller]
    pub fn after_height(self, height: impl Like<Int>) -> Outcome<S> {
        self.wait(Lock::Height, height)
    }

    /// Requires a lock time of at least this Unix time, which the median time must have passed.
    #[track_caller]
    pub fn after_time(self, time: impl Like<Int>) -> Outcome<S> {
        self.wait(Lock::Time, time)
    }

    /// Requires the coin to be this many blocks old, at most 65,535. Not on OP_CAT Layer.
    #[track_caller]
    pub fn after_blocks(self, blocks: impl Like<Int>) -> Outcome<S> {
        self.wait(Lock::Blocks, blocks)
    }

    /// Requires the coin to be this many times 512 seconds old, at most 65,535. Not on OP_CAT Layer.
    #[track_caller]
    pub fn after_intervals(self, intervals: impl Like<Int>) -> Outcome<S> {
        self.wait(Lock::Intervals, intervals)
    }

    #[track_caller]
    fn wait(self, lock: Lock, until: impl Like<Int>) -> Outcome<S> {
        let until: NodeId = handle(until).bounded(&lock.bounds(), "this time lock").id();
        self.then(Step::Wait { lock, until, place: scope::place() })
    }
}

fn append(block: &mut Block, output: &ir::Output) {
    match &mut block.end {
        End::Outputs { outputs, .. } => outputs.push(output.clone()),
        End::Branches { arms, default } => {
            arms.iter_mut().for_each(|arm| append(&mut arm.then, output));
            append(default, output);
        }
    }
}

impl<S> Clone for Outcome<S> {
    fn clone(&self) -> Outcome<S> {
        Outcome { block: self.block.clone(), ..*self }
    }
}

impl<S> fmt::Debug for Outcome<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Outcome at {}", self.block.place)
    }
}

impl<S> fmt::Debug for Arm<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Arm at {}", self.then.block.place)
    }
}
