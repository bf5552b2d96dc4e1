//! Has a finished graph scheduled: its opcodes put in order, and their operands moved about the
//! stack. The crate `covenantry-schedule` does the search.

mod tasks;

use covenantry_schedule::{Move, TaskId, solve};
use rustc_hash::FxHashMap;

use super::CompileError;
use super::lir::{Graph, Id, Kind, shortest_push};
use crate::Target;
use crate::artifact::program::{Code, Instruction};
use crate::script::{number, op};

pub(super) struct Schedule {
    pub(super) instructions: Vec<Instruction>,
    /// What each `Code::Hole` pushes.
    pub(super) holes: Vec<Id>,
    /// The items of every spend, from the bottom up.
    pub(super) items: Vec<Id>,
    /// Where one script serves several methods, the items that each has beneath those.
    pub(super) own_items: Vec<(usize, Vec<Id>)>,
    /// The operands that the script gives each node of an associative opcode that it has regrouped.
    pub(super) regrouped: FxHashMap<Id, Vec<Id>>,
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
    let live = lir.live(&[root]);
    let mut problem = tasks::problem(lir, &live, selector);
    if !is_hasty {
        tasks::confine_refusals(&mut problem);
    }
    let Some(solution) = solve(&problem, work, is_hasty) else {
        let most = lir.target.spec().limits.stack_items;
        let message = format!("this needs more than the {most} items that a script's stack holds");
        return Err(CompileError::new(message, &lir[root].place)
            .with_help("take fewer arguments, or work on fewer values at once"));
    };
    let mut items = vec![Vec::new(); problem.blocks.len()];
    solution.items.iter().for_each(|item| items[problem.tasks[*item].block].push(live[*item]));
    let methods = problem.blocks.iter().map(|block| tasks::method_of(lir, live[block.end]));
    let own_items =
        methods.zip(&items).filter_map(|(method, items)| Some((method?, items.clone())));
    let operands = |task: TaskId| {
        let (before, now) = (problem.tasks[task].operands.clone(), &solution.operands);
        let operands = || now[before.clone()].iter().map(|it| live[problem.used[*it]]).collect();
        before.clone().any(|at| now[at] != at).then(|| (live[task], operands()))
    };
    let mut schedule = Schedule {
        instructions: Vec::new(),
        holes: Vec::new(),
        own_items: own_items.collect(),
        items: items.swap_remove(0),
        regrouped: (0..live.len()).filter_map(operands).collect(),
    };
    let mut holes: FxHashMap<Id, usize> = FxHashMap::default();
    for (played, serving) in solution.moves {
        let codes = codes(played, |literal| match &lir[live[literal]].kind {
            Kind::Const(bytes) => shortest_push(lir.target, bytes),
            Kind::Look(look) => look.codes(),
            _ => vec![Code::Hole(*holes.entry(live[literal]).or_insert_with_key(|hole| {
                schedule.holes.push(*hole);
                schedule.holes.len() - 1
            }))],
        });
        let place = &lir[live[serving]].place;
        let placed = codes.into_iter().map(|code| Instruction { code, place: place.clone() });
        schedule.instructions.extend(placed);
    }
    Ok(schedule)
}

fn codes(played: Move, literal: impl FnOnce(TaskId) -> Vec<Code>) -> Vec<Code> {
    let push = |value: usize| Code::Push(number::encode(&value.into()));
    match played {
        Move::Op(opcode) => vec![Code::Op(opcode)],
        Move::Pick(0) => vec![Code::Op(op::DUP)],
        Move::Pick(1) => vec![Code::Op(op::OVER)],
        Move::Roll(1) => vec![Code::Op(op::SWAP)],
        Move::Roll(2) => vec![Code::Op(op::ROT)],
        Move::Pick(depth) => vec![push(depth), Code::Op(op::PICK)],
        Move::Roll(depth) => vec![push(depth), Code::Op(op::ROLL)],
        Move::Number(value) => vec![push(value)],
        Move::Literal(task, _) => literal(task),
    }
}
