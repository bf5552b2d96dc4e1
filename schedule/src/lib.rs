//! Orders the opcodes of a script, and moves their operands about the stack.
//!
//! This is a part of Covenantry's compiler, and may change in any release. It is a crate of its own
//! so that a debug build can optimise the search alone. The compiler checks every script that it
//! gets from here.
//!
//! A *plan* answers a [`Problem`], and playing the plan on a model of the stack gives the script.
//! A search improves a first plan by one small change after another.

#![allow(missing_docs, reason = "only the compiler uses it, and the fields' types say enough")]

mod assembler;
mod change;
mod dice;
mod op;
mod operands;
mod order;
mod plan;
mod player;
mod problem;
mod search;
mod shift;
mod stack;
mod trial;

pub use assembler::Move;
use order::{Pace, first_plan};
use plan::Plan;
pub use problem::{Action, Block, Problem, Task, TaskId, UseId};

/// With more values than this on the stack, working level by level is tried too.
const CROWDED: usize = 64;
/// The search keeps the stack before each step. It is left out if those would have more slots.
const MAX_SLOTS: usize = 1 << 22;
/// A script of this many steps gets the work that is asked for, and any other in proportion.
const USUAL_STEPS: usize = 80;
/// The work for a longer script is not raised beyond this.
const MAX_RAISED_WORK: usize = 1_600_000;

pub struct Solution {
    /// Each with the task that it serves.
    pub moves: Vec<(Move, TaskId)>,
    /// From the bottom of the stack up.
    pub items: Vec<TaskId>,
    /// The use that stands in the place of each, now that associative opcodes are regrouped.
    pub operands: Vec<UseId>,
}

/// Nothing, if no plan that is tried fits the stack. The search plays about `work` steps. With
/// `is_hasty` there is none, and every task runs as far out as it may.
pub fn solve(problem: &Problem, work: usize, is_hasty: bool) -> Option<Solution> {
    let measured = |plan: Plan| {
        let (script, peak) = search::play(problem, &plan);
        (if peak > problem.max_stack { usize::MAX } else { script.size }, peak, plan)
    };
    let first = |pace: Pace| measured(first_plan(problem, pace, is_hasty));
    let mut tried =
        Vec::from([Pace::InTurn, Pace::AsNeeded(false), Pace::AsNeeded(true)].map(first));
    if tried[0].1 > CROWDED {
        tried.extend([Pace::InStep, Pace::InStepLate].map(first));
    }
    tried.retain(|(size, ..)| *size < usize::MAX);
    let (size, peak, mut plan) = tried.into_iter().min_by_key(|(size, ..)| *size)?;
    let steps = plan.steps.len();
    let work = (work / USUAL_STEPS).saturating_mul(steps).min(work.max(MAX_RAISED_WORK));
    if !is_hasty && work > steps && steps.saturating_mul(peak) <= MAX_SLOTS {
        let (found, _, better) = measured(search::improve(problem, plan.clone(), work));
        plan = if found < size { better } else { plan };
    }
    let is_item = |it: &TaskId| problem.tasks.get(*it).is_some_and(|it| it.action == Action::Item);
    Some(Solution {
        moves: search::play(problem, &plan).0.moves,
        items: plan.steps.iter().copied().rev().filter(is_item).collect(),
        operands: plan.operands,
    })
}
