//! Orders a finished graph's opcodes, and moves their operands about the stack.

mod assembler;
mod placement;
mod plan;
mod problem;
mod search;
mod stack;

use assembler::Move;
use problem::{Problem, TaskId};

use super::CompileError;
use super::lir::{Graph, Id, Kind, shortest_push};
use crate::Target;
use crate::artifact::program::{Code, Instruction};

pub(super) struct Schedule {
    pub(super) instructions: Vec<Instruction>,
    /// What each `Code::Hole` pushes.
    pub(super) holes: Vec<Id>,
    /// The items of every spend, from the bottom up.
    pub(super) items: Vec<Id>,
    /// Where one script serves several methods, the items that each has beneath those.
    pub(super) own_items: Vec<(usize, Vec<Id>)>,
}

impl Schedule {
    /// The items from the bottom up, what fills each hole, and the script.
    pub(super) fn listing(&self, target: Target) -> String {
        let names = |ids: &[Id]| ids.iter().map(Id::to_string).collect::<Vec<_>>().join(" ");
        let mut lines = vec![format!("items: {}", names(&self.items))];
        for (method, items) in &self.own_items {
            lines.push(format!("items of method {method}, beneath those: {}", names(items)));
        }
        lines.push(format!("holes: {}", names(&self.holes)));
        for run in self.instructions.chunk_by(|a, b| a.place == b.place) {
            let codes: Vec<String> = run.iter().map(|it| it.code.assembly(target)).collect();
            lines.push(format!("{}  // {}", codes.join(" "), run[0].place));
        }
        lines.join("\n") + "\n"
    }
}

/// `work` bounds the search; with none, the first plan stands. With `is_hasty`, every opcode runs
/// as early as its scope allows.
pub(super) fn schedule(
    lir: &Graph,
    root: Id,
    selector: Option<Id>,
    work: usize,
    is_hasty: bool,
) -> Result<Schedule, CompileError> {
    let problem = Problem::new(lir, root, selector, is_hasty);
    let too_deep = || {
        let most = lir.target.spec().limits.stack_items;
        CompileError::new(
            format!("this needs more than the {most} items that a script's stack holds"),
            &lir[root].place,
        )
        .with_help("take fewer arguments, or work on fewer values at once")
    };
    if problem.blocks.iter().any(|block| block.items.len() > problem.max_stack) {
        return Err(too_deep());
    }
    let stack = search::search(&problem, if is_hasty { 0 } else { work });
    let ids = |values: &[TaskId]| {
        values.iter().map(|value| problem.tasks[*value].id).collect::<Vec<Id>>()
    };
    let methods = problem.blocks.iter().zip(&stack.items);
    let own_items: Vec<(usize, Vec<Id>)> =
        methods.filter_map(|(block, items)| Some((block.method?, ids(items)))).collect();
    if stack.peak + own_items.iter().map(|(_, items)| items.len()).max().unwrap_or(0)
        > problem.max_stack
    {
        return Err(too_deep());
    }
    let mut schedule =
        Schedule { instructions: vec![], holes: vec![], items: ids(&stack.items[0]), own_items };
    let mut holes: rustc_hash::FxHashMap<Id, usize> = rustc_hash::FxHashMap::default();
    for &(played, serving) in &stack.assembler.moves {
        let codes = match played {
            Move::Literal(value, _) => match &lir[problem.tasks[value].id].kind {
                Kind::Const(bytes) => shortest_push(lir.target, bytes),
                Kind::Look(look) => look.codes(),
                _ => vec![Code::Hole(*holes.entry(problem.tasks[value].id).or_insert_with_key(
                    |hole| {
                        schedule.holes.push(*hole);
                        schedule.holes.len() - 1
                    },
                ))],
            },
            _ => played.codes(),
        };
        let place = &lir[problem.tasks[serving].id].place;
        schedule
            .instructions
            .extend(codes.into_iter().map(|code| Instruction { code, place: place.clone() }));
    }
    Ok(schedule)
}
