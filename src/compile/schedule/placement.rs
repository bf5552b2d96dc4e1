//! The block in which each task runs, and so what each `If` must carry into its blocks.

use super::problem::{Action, Problem, Task, TaskId};

pub(super) struct Placement {
    /// The tasks that run further out than their uses need, each with its block.
    lifts: Vec<(TaskId, usize)>,
    pub(super) block_of: Vec<usize>,
    /// For the first block of each `If`, the values from outside that either of its blocks needs.
    captures: Vec<Vec<TaskId>>,
    /// How often each block itself uses each value. A block inside it counts once.
    pub(super) uses: Vec<Vec<(TaskId, u32)>>,
}

impl Placement {
    pub(super) fn first(problem: &Problem) -> Placement {
        if !problem.is_hasty {
            return Placement::new(problem, Vec::new());
        }
        let lifted = problem.tasks.iter().enumerate().filter(|(_, task)| task.can_lift());
        Placement::new(problem, lifted.map(|(at, task)| (at, task.outermost)).collect())
    }

    fn new(problem: &Problem, lifts: Vec<(TaskId, usize)>) -> Placement {
        let mut block_of: Vec<usize> = problem.tasks.iter().map(|task| task.block).collect();
        lifts.iter().for_each(|(value, block)| block_of[*value] = *block);
        for (value, task) in problem.tasks.iter().enumerate().rev() {
            if task.action == Action::Block {
                continue;
            }
            for &operand in &task.operands {
                // Both lie around the task, and an outer block has the smaller index.
                block_of[operand] = block_of[operand].min(block_of[value]);
            }
        }
        for (value, task) in problem.tasks.iter().enumerate() {
            if task.action == Action::Part {
                block_of[value] = block_of[task.operands[0]];
            }
        }
        let count = problem.blocks.len();
        let mut placement =
            Placement { lifts, block_of, captures: vec![vec![]; count], uses: vec![vec![]; count] };
        placement.count_uses(problem);
        placement
    }

    /// This placement with `value` one block further out, or else back where its uses put it.
    pub(super) fn with_lift(&self, problem: &Problem, value: TaskId, is_undone: bool) -> Placement {
        let mut lifts = self.lifts.clone();
        lifts.retain(|(lifted, _)| *lifted != value);
        let own_block = self.block_of[value];
        if own_block != problem.tasks[value].outermost && !(is_undone && lifts != self.lifts) {
            lifts.extend(problem.blocks[own_block].parent.map(|(outer, _)| (value, outer)));
        }
        Placement::new(problem, lifts)
    }

    pub(super) fn captures(&self, task: &Task) -> &[TaskId] {
        match task.action {
            Action::If([first, _]) => &self.captures[first],
            _ => &[],
        }
    }

    fn count_uses(&mut self, problem: &Problem) {
        let mut used: Vec<Vec<TaskId>> =
            problem.blocks.iter().map(|block| block.results.clone()).collect();
        for (task, own_block) in problem.tasks.iter().zip(&self.block_of) {
            if !matches!(task.action, Action::Part | Action::Block) {
                used[*own_block].extend(&task.operands);
            }
        }
        for (index, block) in problem.blocks.iter().enumerate().rev() {
            let mut own = std::mem::take(&mut used[index]);
            own.sort_unstable();
            self.uses[index] =
                own.chunk_by(|a, b| a == b).map(|same| (same[0], same.len() as u32)).collect();
            let Some((outer, branch)) = block.parent else { continue };
            let Action::If([first, _]) = problem.tasks[branch].action else { continue };
            let needed = own.iter().chain(&block.effects);
            self.captures[first].extend(needed.filter(|value| self.block_of[**value] != index));
            if index == first {
                self.captures[first].sort_unstable();
                self.captures[first].dedup();
                used[outer].extend(&self.captures[first]);
            }
        }
    }
}
