//! The block in which each task runs, and so what each `If` must carry into its blocks.

use super::problem::{Action, Problem, Task, Value};

pub(super) struct Homes {
    /// The tasks that run further out than their uses need, each with its block.
    lifts: Vec<(Value, usize)>,
    pub(super) block_of: Vec<usize>,
    /// For the first block of each `If`, the values from outside that either of its blocks needs.
    captures: Vec<Vec<Value>>,
    /// How often each block itself uses each value. A block inside it counts once.
    pub(super) uses: Vec<Vec<(Value, u32)>>,
}

impl Homes {
    pub(super) fn first(problem: &Problem) -> Homes {
        let tasks = problem.tasks.iter().enumerate().filter(|_| super::is_hasty());
        let lifts =
            tasks.filter(|(_, task)| task.can_lift()).map(|(at, task)| (at, task.outermost));
        Homes::new(problem, lifts.collect())
    }

    fn new(problem: &Problem, lifts: Vec<(Value, usize)>) -> Homes {
        let mut block_of: Vec<usize> = problem.tasks.iter().map(|task| task.block).collect();
        lifts.iter().for_each(|(value, block)| block_of[*value] = *block);
        for (value, task) in problem.tasks.iter().enumerate().rev() {
            for &operand in task.operands.iter().filter(|_| task.action != Action::Block) {
                // Both lie around the task, and an outer block has the smaller index.
                block_of[operand] = block_of[operand].min(block_of[value]);
            }
        }
        for (value, task) in problem.tasks.iter().enumerate() {
            if task.action == Action::Part {
                block_of[value] = block_of[task.operands[0]];
            }
        }
        let count: usize = problem.blocks.len();
        let mut homes: Homes =
            Homes { lifts, block_of, captures: vec![vec![]; count], uses: vec![vec![]; count] };
        homes.count_uses(problem);
        homes
    }

    /// These homes with `value` one block further out, or else back where its uses put it.
    pub(super) fn with_lift(&self, problem: &Problem, value: Value, is_undone: bool) -> Homes {
        let mut lifts: Vec<(Value, usize)> = self.lifts.clone();
        lifts.retain(|(lifted, _)| *lifted != value);
        let home: usize = self.block_of[value];
        if home != problem.tasks[value].outermost && !(is_undone && lifts != self.lifts) {
            lifts.extend(problem.blocks[home].parent.map(|(outer, _)| (value, outer)));
        }
        Homes::new(problem, lifts)
    }

    pub(super) fn captures(&self, task: &Task) -> &[Value] {
        match task.action {
            Action::If([first, _]) => &self.captures[first],
            _ => &[],
        }
    }

    fn count_uses(&mut self, problem: &Problem) {
        let mut used: Vec<Vec<Value>> =
            problem.blocks.iter().map(|block| block.results.clone()).collect();
        for (task, home) in problem.tasks.iter().zip(&self.block_of) {
            if !matches!(task.action, Action::Part | Action::Block) {
                used[*home].extend(&task.operands);
            }
        }
        for (index, block) in problem.blocks.iter().enumerate().rev() {
            let mut own: Vec<Value> = std::mem::take(&mut used[index]);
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
