//! The graph as the scheduler needs it: each task in the innermost block that holds all its uses.

use covenantry_schedule::{Action, Block, Problem, Task, TaskId};
use rustc_hash::FxHashMap;

use crate::compile::lir::{Graph, Id, Kind, is_introspection, push_cost, script_length};
use crate::script::{op, push};

/// The items that one task may push for itself, such as a depth, or the pieces of a constant.
const STACK_HEADROOM: usize = 8;

/// The method whose block this is, if it is one.
pub(super) fn method_of(lir: &Graph, block: Id) -> Option<usize> {
    if let Kind::Block { method, .. } = lir[block].kind { method } else { None }
}

/// The problem, with a task for each of the nodes `live`. The root is the last of those.
pub(super) fn problem(lir: &Graph, live: &[Id], selector: Option<Id>) -> Problem {
    let index: FxHashMap<Id, TaskId> = live.iter().copied().zip(0..).collect();
    let mut problem = Problem {
        tasks: Vec::with_capacity(live.len()),
        used: Vec::new(),
        blocks: vec![Block { end: live.len() - 1, ..Block::default() }],
        selector: selector.map(|id| index[&id]),
        items: 0,
        max_stack: lir.target.spec().limits.stack_items
            - STACK_HEADROOM
            - lir.inlines.iter().map(|inline| inline.scratch).max().unwrap_or(0),
    };
    for &id in live {
        let operands = Vec::from_iter(lir[id].operands.iter().map(|operand| index[operand]));
        let (after, taken, results) = match lir[id].kind {
            Kind::Block { effects, .. } => (&operands[..effects], &operands[effects..], Vec::new()),
            Kind::If => {
                (&[][..], &operands[..1], vec![None; lir.contents(lir[id].operands[1]).1.len()])
            }
            Kind::Part(position) => {
                problem.tasks[operands[0]].results[position] = Some(index[&id]);
                (&[][..], &[][..], Vec::new())
            }
            Kind::Verify => (&[][..], &operands[..], Vec::new()),
            Kind::Split => (&[][..], &operands[..], vec![None; 2]),
            _ => (&[][..], &operands[..], vec![Some(index[&id])]),
        };
        let first = problem.used.len();
        for &value in taken {
            problem.tasks[value].uses.push(problem.used.len());
            problem.used.push(value);
        }
        problem.tasks.push(Task {
            action: action(lir, id, &operands),
            operands: first..problem.used.len(),
            results,
            after: after.to_vec(),
            uses: Vec::new(),
            block: 0,
            outermost: 0,
            is_inner: false,
        });
    }
    place(&mut problem, lir, live, &index);
    place_items(&mut problem, lir, live);
    free(&mut problem, lir, live);
    problem
}

/// Users come after their operands, so one backward pass sees all the uses of each task first.
fn place(problem: &mut Problem, lir: &Graph, live: &[Id], index: &FxHashMap<Id, TaskId>) {
    let mut blocks_of: Vec<Option<usize>> = vec![None; live.len()];
    for (value, id) in live.iter().enumerate().rev() {
        let mut own = blocks_of[value].unwrap_or(0);
        let mut operands = Vec::from_iter(lir[*id].operands.iter().map(|operand| index[operand]));
        match lir[*id].kind {
            Kind::Block { .. } => problem.tasks[value].action = Action::End(own),
            Kind::Item { .. } => {
                while let Block { parent: Some((outer, _)), end, .. } = problem.blocks[own]
                    && method_of(lir, live[end]).is_none()
                {
                    own = outer;
                }
            }
            Kind::If => {
                let depth = problem.blocks[own].depth + 1;
                let arms = [1, 2].map(|side| {
                    let end = operands[side];
                    problem.blocks.push(Block { end, parent: Some((own, value)), depth });
                    *blocks_of[end].insert(problem.blocks.len() - 1)
                });
                problem.tasks[value].action = Action::If(arms);
                operands.truncate(1);
            }
            _ => {}
        }
        problem.tasks[value].block = own;
        for operand in operands {
            let mut common = blocks_of[operand].unwrap_or(own);
            let mut other = own;
            while common != other {
                // A later block is never around an earlier one.
                let later = if common > other { &mut common } else { &mut other };
                *later = problem.blocks[*later].parent.map_or(0, |(outer, _)| outer);
            }
            blocks_of[operand] = Some(common);
        }
    }
}

/// A method's own items lie beneath those of every spend, so those all have their places first.
fn place_items(problem: &mut Problem, lir: &Graph, live: &[Id]) {
    let (mut shared, mut counts) = (Vec::new(), vec![0; problem.blocks.len()]);
    for (value, task) in problem.tasks.iter().enumerate().filter(|it| it.1.action == Action::Item) {
        shared.extend((task.block == 0).then_some(value));
        counts[task.block] += 1;
    }
    problem.items = counts[0] + counts[1..].iter().max().unwrap_or(&0);
    let is_method = |block: &&Block| method_of(lir, live[block.end]).is_some();
    let outermost = problem.blocks.iter().filter(is_method).min_by_key(|block| block.depth);
    if let Some(&Block { parent: Some((_, dispatch)), .. }) = outermost {
        problem.tasks[dispatch].after = shared;
    }
}

/// Notes how far out each task's scope lets it run, and which tasks may be regrouped.
fn free(problem: &mut Problem, lir: &Graph, live: &[Id]) {
    let mut is_effect = vec![false; live.len()];
    problem.tasks.iter().flat_map(|task| &task.after).for_each(|it| is_effect[*it] = true);
    for (value, &id) in live.iter().enumerate() {
        let Task { action, block, ref operands, .. } = problem.tasks[value];
        let (mut outermost, operands) = (block, operands.clone());
        let is_work = !operands.is_empty() && !matches!(action, Action::If(_) | Action::End(_));
        while let Block { parent: Some((outer, _)), end, .. } = problem.blocks[outermost]
            && lir[live[end]].scope > lir[id].scope
            && (is_work && method_of(lir, live[end]).is_none()
                || matches!(action, Action::Literal(_)))
        {
            outermost = outer;
        }
        problem.tasks[value].outermost = outermost;
        if let Action::Op { opcode: op::CAT | op::BOOLAND | op::BOOLOR, .. } = action {
            for inner in operands.map(|at| problem.used[at]) {
                let task = &mut problem.tasks[inner];
                task.is_inner = (task.action, task.uses.len()) == (action, 1)
                    && lir[live[inner]].scope == lir[id].scope
                    && !is_effect[inner];
            }
        }
    }
}

/// Keeps these in the block that needs them, even where their types say that they cannot fail.
pub(super) fn confine_refusals(problem: &mut Problem) {
    for task in &mut problem.tasks {
        let may_refuse = match task.action {
            Action::Op { opcode: op::CHECKSIG | op::CHECKSIGFROMSTACK, .. } => true,
            Action::Op { opcode, .. } => is_introspection(opcode),
            action => matches!(action, Action::Sized(_)),
        };
        if may_refuse {
            task.outermost = task.block;
        }
    }
}

fn action(lir: &Graph, id: Id, operands: &[TaskId]) -> Action {
    let plain = |opcode: u8| Action::Op { opcode, mirror: None };
    match &lir[id].kind {
        Kind::Const(bytes) => Action::Literal(push_cost(lir.target, bytes)),
        Kind::Hole(_) => Action::Literal(push::size_for_length(lir[id].len.max)),
        Kind::Look(look) => Action::Literal(script_length(&look.codes())),
        Kind::Item { .. } => Action::Item,
        Kind::Op(opcode) => Action::Op { opcode: *opcode, mirror: mirror(lir, id, *opcode) },
        Kind::Choose => Action::Choose,
        Kind::Size => Action::Size,
        Kind::Sized(length) => Action::Sized(*length),
        Kind::Split => plain(op::SPLIT),
        Kind::Verify => plain(op::VERIFY),
        Kind::Wait(opcode) => plain(*opcode),
        Kind::Part(_) => Action::Part(operands[0]),
        // Their blocks are numbered once all tasks are known.
        Kind::If | Kind::Block { .. } => Action::End(0),
        other => unreachable!("finishing leaves no {other:?}"),
    }
}

fn mirror(lir: &Graph, id: Id, opcode: u8) -> Option<u8> {
    match opcode {
        op::LESSTHAN => Some(op::GREATERTHAN),
        op::LESSTHANOREQUAL => Some(op::GREATERTHANOREQUAL),
        op::EQUAL | op::ADD | op::MUL | op::BOOLAND..=op::NUMNOTEQUAL | op::MIN | op::MAX => {
            Some(opcode)
        }
        // OP_CAT Layer's SDK lets these write into their first operand, which must be no literal.
        op::AND | op::OR | op::XOR if !lir[lir[id].operands[1]].is_fixed => Some(opcode),
        _ => None,
    }
}
