//! The plans that a search starts from.

use std::collections::BTreeSet;

use crate::plan::{KEEP, Plan, StepId};
use crate::problem::{Action, Problem, TaskId, UseId};

/// At first, a literal of more bytes than this is pushed once and kept. Keeping one takes about
/// two bytes to fetch it for each use, and two to clear it away.
const MAX_REPEATED_COST: usize = 4;

/// In which order tasks are first tried.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pace {
    /// One check, or one result, after another.
    InTurn,
    /// Likewise, but an item is checked when it is first needed. With `true`, an operand that lies
    /// ready is fetched before the next is computed.
    AsNeeded(bool),
    /// Level by level from the inputs, so that chains which feed each other keep in step where
    /// finishing one first would fill the stack.
    InStep,
    /// Likewise, but each task waits until just before its first user.
    InStepLate,
}

struct Walk<'a> {
    problem: &'a Problem,
    /// The block in which each task runs.
    blocks: Vec<usize>,
    /// For each block, the tasks to finish in this order, and its steps so far.
    goals: Vec<Vec<TaskId>>,
    steps: Vec<Vec<StepId>>,
    is_done: Vec<bool>,
    /// For each item, the effects that wait until it is needed.
    checks: Vec<Vec<TaskId>>,
    is_waiting: Vec<bool>,
    fetches_early: bool,
    fetched: BTreeSet<UseId>,
}

/// What is left to do for a goal.
enum Errand {
    Prepare(TaskId),
    Run(TaskId),
    /// Fetches this operand of a task.
    Fetch(TaskId, UseId),
}

/// With `is_hasty`, every task runs as far out as its scope allows.
pub(crate) fn first_plan(problem: &Problem, pace: Pace, is_hasty: bool) -> Plan {
    let mut blocks: Vec<usize> = Vec::with_capacity(problem.tasks.len());
    for task in &problem.tasks {
        let operands = task.operands.clone().map(|at| blocks[problem.used[at]]);
        blocks.push(match task.action {
            Action::Part(maker) => blocks[maker],
            Action::Literal(_) => 0,
            // Both lie around the task, and an inner block has the greater number.
            _ if is_hasty => operands.fold(task.outermost, usize::max),
            _ => task.block,
        });
    }
    let mut goals = vec![Vec::new(); problem.blocks.len()];
    if let Pace::InStep | Pace::InStepLate = pace {
        let levels = levels(problem, pace == Pace::InStepLate);
        let is_work =
            |it: &TaskId| !problem.tasks[*it].operands.is_empty() && !problem.is_boundary(*it);
        (0..problem.tasks.len()).filter(is_work).for_each(|it| goals[blocks[it]].push(it));
        goals.iter_mut().for_each(|goals| goals.sort_by_key(|it| levels[*it]));
    }
    let (steps, is_done) = (vec![Vec::new(); goals.len()], vec![false; blocks.len()]);
    let (mut checks, mut is_waiting) = (vec![Vec::new(); blocks.len()], is_done.clone());
    if let Pace::AsNeeded(_) = pace {
        let items = sole_items(problem);
        for &effect in problem.blocks.iter().flat_map(|block| &problem.tasks[block.end].after) {
            if let Sources::Item(item) = items[effect] {
                checks[item].push(effect);
                is_waiting[effect] = true;
            }
        }
    }
    let fetches_early = pace == Pace::AsNeeded(true);
    let mut walk = Walk {
        problem,
        blocks,
        goals,
        steps,
        is_done,
        checks,
        is_waiting,
        fetches_early,
        fetched: BTreeSet::default(),
    };
    problem.selector.into_iter().for_each(|selector| walk.finish(selector));
    walk.block(0);
    let mut plan = Plan::new(problem, with_early_literals(problem, &walk.steps[0]));
    for task in &problem.tasks {
        if matches!(task.action, Action::Literal(cost) if cost > MAX_REPEATED_COST) {
            task.uses.iter().for_each(|it| plan.modes[problem.fetch(*it)] = KEEP);
        }
    }
    plan
}

/// Pushes a long literal that several blocks use before the `If` that parts them. The search can
/// undo that, but would hardly find it: the bytes are spent long before they are saved.
fn with_early_literals(problem: &Problem, steps: &[StepId]) -> Vec<StepId> {
    let mut early: Vec<Vec<StepId>> = vec![Vec::new(); problem.tasks.len()];
    let mut is_seen = vec![false; problem.tasks.len()];
    for task in steps.iter().filter_map(|step| problem.tasks.get(*step)) {
        for value in task.operands.clone().map(|at| problem.used[at]) {
            let (literal, mut block) = (&problem.tasks[value], task.block);
            let is_long =
                matches!(literal.action, Action::Literal(cost) if cost > MAX_REPEATED_COST);
            if !is_long || std::mem::replace(&mut is_seen[value], true) {
                continue;
            }
            while let Some((outer, branch)) = problem.blocks[block].parent {
                if outer == literal.block {
                    early[branch].push(problem.raise(value));
                }
                block = outer;
            }
        }
    }
    let with_early = |step: &StepId| early.get(*step).into_iter().flatten().copied().chain([*step]);
    steps.iter().flat_map(with_early).collect()
}

/// The items from which a value is computed.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Sources {
    None,
    Item(TaskId),
    Several,
}

fn sole_items(problem: &Problem) -> Vec<Sources> {
    let mut all: Vec<Sources> = Vec::with_capacity(problem.tasks.len());
    for (id, task) in problem.tasks.iter().enumerate() {
        let joined = |so_far: Sources, at: UseId| match (so_far, all[problem.used[at]]) {
            (Sources::None, only) | (only, Sources::None) => only,
            (one, other) if one == other => one,
            _ => Sources::Several,
        };
        all.push(match task.action {
            Action::Item if problem.selector != Some(id) => Sources::Item(id),
            Action::Item | Action::If(_) | Action::End(_) => Sources::Several,
            Action::Part(maker) => all[maker],
            _ => task.operands.clone().fold(Sources::None, joined),
        });
    }
    all
}

fn levels(problem: &Problem, is_late: bool) -> Vec<usize> {
    let needs = |task: TaskId| {
        let maker =
            if let Action::Part(maker) = problem.tasks[task].action { Some(maker) } else { None };
        problem.tasks[task].operands.clone().map(|at| problem.used[at]).chain(maker)
    };
    let mut levels: Vec<usize> = Vec::with_capacity(problem.tasks.len());
    for task in 0..problem.tasks.len() {
        levels.push(needs(task).map(|need| levels[need] + 1).max().unwrap_or(0));
    }
    let mut latest: Vec<Option<usize>> = vec![None; levels.len()];
    for task in (0..levels.len()).rev().filter(|it| is_late && !problem.is_boundary(*it)) {
        levels[task] = latest[task].unwrap_or(levels[task]);
        for need in needs(task) {
            latest[need] = Some(latest[need].unwrap_or(usize::MAX).min(levels[task] - 1));
        }
    }
    levels
}

impl Walk<'_> {
    fn block(&mut self, block: usize) {
        for goal in std::mem::take(&mut self.goals[block]) {
            self.finish(goal);
        }
        self.finish(self.problem.blocks[block].end);
    }

    /// Adds `goal`, after all that it needs. What runs in a block around this one goes before the
    /// `If` that leads here, since that is not yet among its block's steps.
    fn finish(&mut self, goal: TaskId) {
        let problem = self.problem;
        let mut pending = vec![Errand::Prepare(goal)];
        while let Some(errand) = pending.pop() {
            match errand {
                Errand::Prepare(id) | Errand::Run(id) if self.is_done[id] => {}
                Errand::Fetch(id, of) if self.is_done[id] || !self.fetched.insert(of) => {}
                Errand::Prepare(id) => pending.extend(self.errands(id).into_iter().rev()),
                Errand::Fetch(id, of) => self.steps[self.blocks[id]].push(problem.fetch(of)),
                Errand::Run(id) => {
                    let (task, mut inside) = (&problem.tasks[id], Vec::new());
                    if let Action::If(arms) = task.action {
                        arms.into_iter().for_each(|arm| self.block(arm));
                        task.after.iter().for_each(|item| self.finish(*item));
                        inside = arms.map(|arm| std::mem::take(&mut self.steps[arm])).concat();
                    }
                    let checks = std::mem::take(&mut self.checks[id]);
                    // An item that is checked and then used is first brought to the top.
                    let is_reused = !checks.is_empty() && task.uses.len() > 1;
                    inside.extend(is_reused.then(|| problem.raise(id)));
                    self.steps[self.blocks[id]].extend([id].into_iter().chain(inside));
                    self.is_done[id] = true;
                    pending.extend(checks.into_iter().map(Errand::Prepare));
                }
            }
        }
    }

    /// What it takes to finish a task, in order.
    fn errands(&self, id: TaskId) -> Vec<Errand> {
        let (problem, task) = (self.problem, &self.problem.tasks[id]);
        let mut effects = match task.action {
            Action::Literal(_) => return Vec::new(),
            Action::Part(maker) => return vec![Errand::Prepare(maker)],
            Action::End(_) => task.after.clone(),
            _ => Vec::new(),
        };
        let waiting = Vec::from_iter(effects.extract_if(.., |it| self.is_waiting[*it]));
        let mut errands = Vec::from_iter(effects.into_iter().map(Errand::Prepare));
        let is_ready = |of: &UseId| {
            let maker = problem.maker(problem.used[*of]);
            maker.is_none_or(|it| self.is_done[it] || problem.tasks[it].action == Action::Item)
        };
        let last_made = task.operands.clone().rfind(|it| !is_ready(it)).unwrap_or(0);
        let is_ordered = matches!(task.action, Action::Op { mirror: None, .. } | Action::Choose);
        let mut later = Vec::new();
        for of in task.operands.clone() {
            let is_early = self.fetches_early && is_ordered && of < last_made;
            let own = if is_ready(&of) && !is_early { &mut later } else { &mut errands };
            own.push(Errand::Prepare(problem.used[of]));
            own.extend((is_early && is_ready(&of)).then_some(Errand::Fetch(id, of)));
        }
        // The last operand is wanted on top, so it takes the highest item.
        errands.extend(later.into_iter().rev());
        errands.extend(waiting.into_iter().map(Errand::Prepare).chain([Errand::Run(id)]));
        errands
    }
}
