//! What is to be scheduled: tasks, the values that they use, and the blocks in which they may run.

use std::ops::Range;

/// A task's position in [`Problem::tasks`]. It also names the task's value.
pub type TaskId = usize;
/// One use of a value, by its position in [`Problem::used`].
pub type UseId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// A constant, a hole or a look, which takes this many bytes to push.
    Literal(usize),
    /// It lies on the stack from the start, just beneath the items that the script reaches before it.
    Item,
    /// Takes its operands, and has this opcode if they are exchanged.
    Op { opcode: u8, mirror: Option<u8> },
    /// Its last operand picks one of the others, counting back.
    Choose,
    /// `OP_SIZE`, which leaves its operand.
    Size,
    /// Its operand, checked to have this length.
    Sized(usize),
    /// Takes a condition, and starts the first of these blocks.
    If([usize; 2]),
    /// One of the values that this task leaves.
    Part(TaskId),
    /// Takes the results of this block, and ends it.
    End(usize),
}

pub struct Task {
    pub action: Action,
    /// Its operands, as the graph has them.
    pub operands: Range<UseId>,
    /// What it leaves on the stack; none for a part that nothing uses.
    pub results: Vec<Option<TaskId>>,
    /// The tasks that must come before it, though it takes no value from them.
    pub after: Vec<TaskId>,
    pub uses: Vec<UseId>,
    /// The innermost block that holds all its uses, and the outermost in which it may run.
    pub block: usize,
    pub outermost: usize,
    /// Whether it and its only user apply one associative opcode, so that they may be regrouped.
    pub is_inner: bool,
}

#[derive(Default)]
pub struct Block {
    pub end: TaskId,
    /// The block around it, and the `If` that runs it.
    pub parent: Option<(usize, TaskId)>,
    /// How many blocks are around it.
    pub depth: usize,
}

pub struct Problem {
    pub tasks: Vec<Task>,
    /// The value of each use.
    pub used: Vec<TaskId>,
    /// The root comes first, and each block before those inside it.
    pub blocks: Vec<Block>,
    /// The item that must be on top.
    pub selector: Option<TaskId>,
    /// The most items that a spend starts with.
    pub items: usize,
    /// The most values that a schedule may keep on the two stacks.
    pub max_stack: usize,
}

impl Problem {
    /// Whether `outer` is `inner`, or lies around it.
    pub(crate) fn encloses(&self, outer: usize, mut inner: usize) -> bool {
        while inner > outer {
            inner = self.blocks[inner].parent.map_or(0, |(around, _)| around);
        }
        inner == outer
    }

    /// The two blocks of which `block` is one.
    pub(crate) fn arms(&self, block: usize) -> Option<[usize; 2]> {
        match self.tasks[self.blocks[block].parent?.1].action {
            Action::If(arms) => Some(arms),
            _ => None,
        }
    }

    /// The task after which `value` is on the stack. A literal is pushed where it is needed.
    pub(crate) fn maker(&self, value: TaskId) -> Option<TaskId> {
        match self.tasks[value].action {
            Action::Literal(_) => None,
            Action::Part(maker) => self.maker(maker),
            Action::If([_, last]) => Some(self.blocks[last].end),
            _ => Some(value),
        }
    }
}
