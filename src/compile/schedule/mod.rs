//! Orders a finished graph's opcodes, and moves their operands about the stack.

mod homes;
mod plan;
mod problem;
mod search;
mod stack;
mod tape;

use problem::{Problem, Value};
use search::MAX_STACK;
pub(super) use search::MAX_WORK;
use stack::Stack;
use tape::Move;

use super::CompileError;
use super::flow::{Flow, Id, Kind, spell};
use crate::artifact::program::{Code, Instruction};

#[cfg(test)]
thread_local! {
    /// Runs every opcode as early as its scope allows, which exposes a scope that is too wide.
    pub(super) static IS_HASTY: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

#[cfg(test)]
fn is_hasty() -> bool {
    IS_HASTY.get()
}

#[cfg(not(test))]
fn is_hasty() -> bool {
    false
}

pub(super) struct Schedule {
    pub(super) instructions: Vec<Instruction>,
    /// What each `Code::Hole` pushes.
    pub(super) holes: Vec<Id>,
    /// The items of every spend, from the bottom up.
    pub(super) items: Vec<Id>,
    /// Where one script serves several methods, the items that each has beneath those.
    pub(super) own_items: Vec<(usize, Vec<Id>)>,
}

/// `work` bounds the search; with none, the first plan stands.
pub(super) fn schedule(
    flow: &Flow,
    root: Id,
    selector: Option<Id>,
    work: usize,
) -> Result<Schedule, CompileError> {
    let problem: Problem = Problem::new(flow, root, selector);
    let too_deep = || {
        CompileError::new(
            "this needs more than the 1,000 items that a script's stack holds",
            &flow[root].place,
        )
        .with_help("take fewer arguments, or work on fewer values at once")
    };
    if problem.blocks.iter().any(|block| block.items.len() > MAX_STACK) {
        return Err(too_deep());
    }
    let stack: Stack = search::search(&problem, if is_hasty() { 0 } else { work });
    let ids =
        |values: &[Value]| values.iter().map(|value| problem.tasks[*value].id).collect::<Vec<Id>>();
    let methods = problem.blocks.iter().zip(&stack.items);
    let own_items: Vec<(usize, Vec<Id>)> =
        methods.filter_map(|(block, items)| Some((block.method?, ids(items)))).collect();
    if stack.peak + own_items.iter().map(|(_, items)| items.len()).max().unwrap_or(0) > MAX_STACK {
        return Err(too_deep());
    }
    let mut schedule: Schedule =
        Schedule { instructions: vec![], holes: vec![], items: ids(&stack.items[0]), own_items };
    let mut holes: rustc_hash::FxHashMap<Id, usize> = rustc_hash::FxHashMap::default();
    for &(step, serving) in &stack.tape.moves {
        let codes: Vec<Code> = match step {
            Move::Literal(value, _) => match &flow[problem.tasks[value].id].kind {
                Kind::Const(bytes) => spell(flow.target, bytes),
                _ => vec![Code::Hole(*holes.entry(problem.tasks[value].id).or_insert_with_key(
                    |hole| {
                        schedule.holes.push(*hole);
                        schedule.holes.len() - 1
                    },
                ))],
            },
            _ => step.codes(),
        };
        let place: &crate::ir::Place = &flow[problem.tasks[serving].id].place;
        schedule
            .instructions
            .extend(codes.into_iter().map(|code| Instruction { code, place: place.clone() }));
    }
    Ok(schedule)
}
