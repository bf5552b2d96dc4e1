//! The graph as the scheduler needs it: each task in the innermost block that holds all its uses.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::lir::{Graph, Id, Kind, Scope, is_introspection, push_cost, script_length};
use crate::script::{op, push};

/// The items that one task may push for itself, such as a depth, or the pieces of a constant.
const STACK_HEADROOM: usize = 4;

/// A task's position in [`Problem::tasks`]. It also names the task's value.
pub(super) type TaskId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// A constant, a hole or a look, which takes this many bytes to push.
    Literal(usize),
    Item,
    /// Takes its operands, and has this opcode if they are exchanged.
    Op {
        opcode: u8,
        mirror: Option<u8>,
    },
    Choose,
    Size,
    Sized(usize),
    /// The blocks to run when the condition holds, and when it does not.
    If([usize; 2]),
    /// Made by its one operand.
    Part,
    Block,
}

impl Action {
    /// These stay in the block that needs them, even where their types say that they cannot fail.
    fn may_refuse(self) -> bool {
        if matches!(self, Action::Op { opcode, .. } if is_introspection(opcode)) {
            return true;
        }
        matches!(
            self,
            Action::Sized(_)
                | Action::Op {
                    opcode: op::SPLIT
                        | op::NUM2BIN
                        | op::DIV
                        | op::MOD
                        | op::CHECKSIG
                        | op::CHECKSIGFROMSTACK,
                    ..
                }
        )
    }
}

pub(super) struct Task {
    pub(super) id: Id,
    pub(super) action: Action,
    /// The values that it takes from the top of the stack.
    pub(super) operands: Vec<TaskId>,
    /// What it leaves on the stack; none for a part that nothing uses.
    pub(super) results: Vec<Option<TaskId>>,
    pub(super) block: usize,
    /// The outermost block in which it may run.
    pub(super) outermost: usize,
    pub(super) users: Vec<TaskId>,
}

impl Task {
    pub(super) fn can_lift(&self) -> bool {
        self.outermost != self.block
            && !matches!(self.action, Action::Item | Action::Literal(_) | Action::Block)
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub(super) effects: Vec<TaskId>,
    pub(super) results: Vec<TaskId>,
    /// The items that join the bottom of the stack here.
    pub(super) items: Vec<TaskId>,
    pub(super) method: Option<usize>,
    /// The block around it, and the `If` that runs it.
    pub(super) parent: Option<(usize, TaskId)>,
    scope: Scope,
}

pub(super) struct Problem {
    pub(super) tasks: Vec<Task>,
    /// The root comes first, and each block before those inside it.
    pub(super) blocks: Vec<Block>,
    /// The item that must be on top.
    pub(super) selector: Option<TaskId>,
    /// The most values that a schedule may keep on the two stacks.
    pub(super) max_stack: usize,
    /// Whether every task runs as far out as its scope allows.
    pub(super) is_hasty: bool,
}

impl Problem {
    pub(super) fn new(lir: &Graph, root: Id, selector: Option<Id>, is_hasty: bool) -> Problem {
        let live = lir.live(&[root]);
        let index: FxHashMap<Id, TaskId> =
            live.iter().enumerate().map(|(at, id)| (*id, at)).collect();
        let task = |id: &Id| {
            let operands: Vec<TaskId> =
                lir[*id].operands.iter().map(|operand| index[operand]).collect();
            let results: Vec<Option<TaskId>> = match lir[*id].kind {
                Kind::Verify => Vec::new(),
                Kind::Split => vec![None; 2],
                Kind::If => vec![None; lir.contents(lir[*id].operands[1]).1.len()],
                _ => vec![Some(index[id])],
            };
            Task {
                id: *id,
                action: action(lir, *id),
                operands,
                results,
                block: 0,
                outermost: 0,
                users: vec![],
            }
        };
        let selector = selector.map(|id| index[&id]);
        let mut problem = Problem {
            tasks: live.iter().map(task).collect(),
            blocks: vec![Block::default()],
            selector,
            max_stack: lir.target.spec().limits.stack_items
                - STACK_HEADROOM
                - lir.inlines.iter().map(|inline| inline.scratch).max().unwrap_or(0),
            is_hasty,
        };
        problem.place(lir);
        problem.connect(lir);
        problem
    }

    /// Users come after their operands, so one backward pass sees all the uses of each task first.
    fn place(&mut self, lir: &Graph) {
        let mut blocks_of: Vec<Option<usize>> = vec![None; self.tasks.len()];
        for value in (0..self.tasks.len()).rev() {
            let mut own_block = blocks_of[value].unwrap_or(0);
            let operands = self.tasks[value].operands.clone();
            match lir[self.tasks[value].id].kind {
                Kind::Block { effects, method } => {
                    let block = &mut self.blocks[own_block];
                    let mut seen: FxHashSet<TaskId> = FxHashSet::default();
                    block.effects =
                        operands[..effects].iter().copied().filter(|id| seen.insert(*id)).collect();
                    (block.results, block.method) = (operands[effects..].to_vec(), method);
                    block.scope = lir[self.tasks[value].id].scope;
                }
                Kind::Item { .. } => {
                    while let (None, Some((outer, _))) =
                        (self.blocks[own_block].method, self.blocks[own_block].parent)
                    {
                        own_block = outer;
                    }
                    self.blocks[own_block].items.push(value);
                }
                Kind::Part(position) => self.tasks[operands[0]].results[position] = Some(value),
                Kind::If => {
                    let arms: [usize; 2] = [1, 2].map(|side| {
                        self.blocks
                            .push(Block { parent: Some((own_block, value)), ..Block::default() });
                        *blocks_of[operands[side]].insert(self.blocks.len() - 1)
                    });
                    self.tasks[value].action = Action::If(arms);
                    self.tasks[value].operands.truncate(1);
                }
                _ => {}
            }
            self.tasks[value].block = own_block;
            for &operand in &self.tasks[value].operands {
                blocks_of[operand] = Some(
                    blocks_of[operand]
                        .map_or(own_block, |other| self.common_block(own_block, other)),
                );
            }
        }
        // A part is made where its maker runs, wherever it is used.
        for value in 0..self.tasks.len() {
            if self.tasks[value].action == Action::Part {
                self.tasks[value].block = self.tasks[self.tasks[value].operands[0]].block;
            }
        }
    }

    fn common_block(&self, mut one: usize, mut other: usize) -> usize {
        while one != other {
            // A later block is never around an earlier one.
            let later: &mut usize = if one > other { &mut one } else { &mut other };
            *later = self.blocks[*later].parent.map_or(0, |(outer, _)| outer);
        }
        one
    }

    /// Notes each task's users, and how far out its scope and its operands let it run.
    fn connect(&mut self, lir: &Graph) {
        for value in 0..self.tasks.len() {
            let Task { id, action, block, .. } = self.tasks[value];
            let mut outermost = block;
            while let Block { parent: Some((outer, _)), method: None, scope, .. } =
                self.blocks[outermost]
                && scope > lir[id].scope
                && (!action.may_refuse() || self.is_hasty)
            {
                outermost = outer;
            }
            for operand in self.tasks[value].operands.clone() {
                outermost = outermost.max(self.tasks[operand].outermost);
                if !matches!(action, Action::Part | Action::Block) {
                    self.tasks[operand].users.push(value);
                }
            }
            self.tasks[value].outermost = outermost;
        }
    }
}

fn action(lir: &Graph, id: Id) -> Action {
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
        Kind::Part(_) => Action::Part,
        Kind::If | Kind::Block { .. } => Action::Block,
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
