//! The breadth-first search. Threads try a batch of calls, whose results are then taken in order,
//! so that the outcome does not depend on them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use super::attempt::{Broken, Position, Tried, Verdict};
use super::progress::Progress;
use super::report::{Edge, Graph, Node};
use super::world::{CoinKey, Step, key_of};
use super::{Exploration, Explorer, Trail, Violation, stuck};
use crate::Abi;
use crate::check::CheckError;
use crate::runtime::watch;

/// About how many calls are tried between two looks at the budgets and the terminal.
const BATCH: usize = 4_096;

struct Search {
    report: Exploration,
    known: FxHashMap<Vec<CoinKey>, usize>,
    /// The states that are found and not yet visited, in the order of their numbers.
    waiting: VecDeque<Position>,
    /// The first call that could not be tried, and how many there were.
    untried: Option<(String, u64)>,
}

pub(super) fn run<C: Abi>(explorer: &Explorer<'_, C>) -> Result<Exploration, CheckError> {
    let (name, menu) = (&explorer.start.contract().name, explorer.menu()?);
    let graph = Graph {
        start: Trail::new(Vec::new(), explorer.names(), &explorer.coins, &explorer.start),
        nodes: Vec::new(),
        edges: Vec::new(),
    };
    let mut search = Search {
        report: Exploration::new(name, explorer.start.target(), graph),
        known: FxHashMap::default(),
        waiting: VecDeque::new(),
        untried: None,
    };
    search.find(explorer.first_position()?, None);
    search.note(explorer.broken_at(&explorer.coins)?, 0, None);
    let (mut progress, mut spent, mut exhausted) = (Progress::new(), 0, None);
    while !search.waiting.is_empty() && exhausted.is_none() {
        let Exploration { states, accepted, refused, .. } = search.report;
        progress.show(states, search.known.len(), accepted + refused);
        let (mut batch, mut jobs) = (Vec::new(), Vec::new());
        while let (Some(next), true) = (search.waiting.front(), jobs.len() < BATCH) {
            let steps = menu.steps(&next.coins)?;
            spent += steps.len().max(1) as u64;
            if spent > explorer.max_calls {
                exhausted = Some(format!("{} calls", explorer.max_calls));
            } else if states + batch.len() == explorer.max_states {
                exhausted = Some(format!("{} states", explorer.max_states));
            }
            if exhausted.is_some() {
                break;
            }
            jobs.extend(steps.into_iter().map(|step| (batch.len(), step)));
            batch.extend(search.waiting.pop_front());
        }
        let results = try_all(explorer, &batch, &jobs)?;
        for ((at, step), (_, tried)) in jobs.into_iter().zip(results) {
            search.take(states + at, step, tried);
        }
        search.report.states += batch.len();
    }
    let left = search.waiting.len();
    search.report.gaps.extend(
        exhausted
            .map(|it| format!("the budget of {it} ran out, with {left} found and not visited")),
    );
    let mut report: Exploration = search.report;
    report.gaps.extend(
        search
            .untried
            .map(|(first, count)| format!("{count} calls could not be tried, such as {first}")),
    );
    let declined = explorer.left_out(&menu.lineups).into_iter();
    report.gaps.extend(
        declined.map(|method| {
            format!("`{}` runs beside other contracts, and was not tried", method.name)
        }),
    );
    // A call that was not tried may be the way out.
    if report.gaps.len() == usize::from(!search.waiting.is_empty()) {
        report.stuck = stuck::find(&report.graph, report.states);
    }
    if report.accepted == 0 && report.gaps.is_empty() {
        report.gaps.push("no call was accepted, so a signer or a value may be missing".to_owned());
    }
    Ok(report)
}

/// Each step in its position of the batch, in order.
fn try_all<C: Abi>(
    explorer: &Explorer<'_, C>,
    batch: &[Position],
    steps: &[(usize, Step)],
) -> Result<Vec<(usize, Tried)>, CheckError> {
    let (next, jobs): (AtomicUsize, usize) = (AtomicUsize::new(0), steps.len());
    let work = || -> Result<Vec<(usize, Tried)>, CheckError> {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let attempt = |job: usize| {
            let (position, step) = &steps[job];
            Ok((job, explorer.attempt(&batch[*position], step)?))
        };
        mine.take_while(|job| *job < jobs).map(attempt).collect()
    };
    let watchers: Vec<watch::Watcher> = watch::current();
    let mut all: Vec<(usize, Tried)> = std::thread::scope(|scope| {
        let spawn = |_| scope.spawn(|| watch::during(watchers.clone(), work));
        let others: Vec<_> = (1..explorer.threads.min(jobs)).map(spawn).collect();
        let mut all: Vec<(usize, Tried)> = work()?;
        for other in others {
            all.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok::<_, CheckError>(all)
    })?;
    all.sort_by_key(|(job, _)| *job);
    Ok(all)
}

impl Search {
    /// The number of a position's state. `via` is the state and the call that led there.
    fn find(&mut self, position: Position, via: Option<(usize, Step)>) -> usize {
        let (coins, nodes) = (&position.coins, &mut self.report.graph.nodes);
        let key = coins.held.iter().map(|held| key_of(held)).collect();
        let number = *self.known.entry(key).or_insert(nodes.len());
        if number == nodes.len() {
            let value = coins.held.iter().map(|held| held.coin.output.value).sum();
            nodes.push(Node { state: coins.states(), value, via });
            self.waiting.push_back(position);
        }
        number
    }

    fn take(&mut self, from: usize, step: Step, Tried { verdict, broken }: Tried) {
        self.note(broken, from, Some(&step));
        match verdict {
            Verdict::Refused => self.report.refused += 1,
            Verdict::Untried(why) => {
                self.untried.get_or_insert_with(|| (format!("`{step}`: {why}"), 0)).1 += 1;
            }
            Verdict::Accepted(next) => {
                self.report.accepted += 1;
                self.report.exits += u64::from(next.is_none());
                let to: Option<usize> =
                    next.map(|next| self.find(next, Some((from, step.clone()))));
                self.report.graph.edges.push(Edge { from, step, to });
            }
        }
    }

    /// Keeps the first violation of each rule, which has the shortest trail.
    fn note(&mut self, broken: Vec<Broken>, state: usize, step: Option<&Step>) {
        let Exploration { violations, graph, .. } = &mut self.report;
        for (rule, refusal) in broken {
            if violations.iter().all(|known| known.rule != rule) {
                violations.push(Violation { rule, refusal, trail: graph.trail(state, step) });
            }
        }
    }
}
