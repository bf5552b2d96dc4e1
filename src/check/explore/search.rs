//! The breadth-first search. Threads try a batch of calls, whose results are then taken in order,
//! so that the outcome does not depend on them.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use super::attempt::{Broken, Position, Tried, Verdict};
use super::progress::Progress;
use super::report::{Edge, Graph, Node};
use super::{Exploration, Explorer, Violation, stuck};
use crate::check::CheckError;
use crate::ir::Value;
use crate::runtime::watch;
use crate::{Abi, Dynamic, DynamicCall, Instance};

/// About how many calls are tried between two looks at the budgets and the terminal.
const BATCH: usize = 4_096;

struct Search {
    report: Exploration,
    known: FxHashMap<(Value, u64), usize>,
    /// The states that are found and not yet visited, in the order of their numbers.
    waiting: VecDeque<Position>,
    /// The first call that could not be tried, and how many there were.
    untried: Option<(String, u64)>,
}

pub(super) fn run<C: Abi>(explorer: &Explorer<'_, C>) -> Result<Exploration, CheckError> {
    let contract = explorer.start.contract();
    let calls: Vec<DynamicCall> = explorer.calls()?;
    let graph: Graph = Graph { calls: calls.clone(), names: explorer.names(), ..Graph::default() };
    let mut search: Search = Search {
        report: Exploration::new(&contract.name, explorer.start.target(), graph),
        known: FxHashMap::default(),
        waiting: VecDeque::new(),
        untried: None,
    };
    search.find(explorer.first_position()?, None);
    search.note(explorer.broken_at(&Instance::sharing(&explorer.start)?), 0, None);
    let mut progress: Progress = Progress::new();
    while !search.waiting.is_empty() {
        let Exploration { states, accepted, refused, .. } = search.report;
        let each: usize = calls.len().max(1);
        let affordable: u64 = explorer.max_calls / each as u64 - states as u64;
        let room: usize =
            (explorer.max_states - states).min(affordable.try_into().unwrap_or(usize::MAX));
        if room == 0 {
            let budget: String = match affordable {
                0 => format!("{} calls", explorer.max_calls),
                _ => format!("{} states", explorer.max_states),
            };
            let left: usize = search.waiting.len();
            search
                .report
                .gaps
                .push(format!("the budget of {budget} ran out, with {left} found and not visited"));
            break;
        }
        progress.show(states, search.known.len(), accepted + refused);
        let count: usize = BATCH.div_ceil(each).min(room).min(search.waiting.len());
        let batch: Vec<Position> = search.waiting.drain(..count).collect();
        for (job, tried) in try_all(explorer, &batch, &calls)? {
            search.take(states + job / each, job % each, tried);
        }
        search.report.states += count;
    }
    let mut report: Exploration = search.report;
    report.gaps.extend(
        search
            .untried
            .map(|(first, count)| format!("{count} calls could not be tried, such as {first}")),
    );
    let declined = contract.methods.iter().filter(|method| !method.seat.is_alone());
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

/// Each call in each position, in order.
fn try_all<C: Abi>(
    explorer: &Explorer<'_, C>,
    batch: &[Position],
    calls: &[DynamicCall],
) -> Result<Vec<(usize, Tried)>, CheckError> {
    let (next, jobs): (AtomicUsize, usize) = (AtomicUsize::new(0), batch.len() * calls.len());
    let work = || -> Result<Vec<(usize, Tried)>, CheckError> {
        let mine = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        let attempt = |job: usize| {
            let position: &Position = &batch[job / calls.len()];
            let before: Instance<C> = Instance::sharing(&position.held)?;
            Ok((job, explorer.attempt(position, &before, &calls[job % calls.len()])?))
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
    fn find(&mut self, position: Position, via: Option<(usize, usize)>) -> usize {
        let (state, value): (&Value, u64) =
            (&position.held.state.value, position.held.coin.output.value);
        let nodes: &mut Vec<Node> = &mut self.report.graph.nodes;
        let number: usize = *self.known.entry((state.clone(), value)).or_insert(nodes.len());
        if number == nodes.len() {
            nodes.push(Node {
                state: Dynamic::of(&position.held.contract().state, state),
                value,
                via,
            });
            self.waiting.push_back(position);
        }
        number
    }

    fn take(&mut self, from: usize, call: usize, Tried { verdict, broken }: Tried) {
        self.note(broken, from, Some(call));
        match verdict {
            Verdict::Refused => self.report.refused += 1,
            Verdict::Untried(why) => {
                let call: &DynamicCall = &self.report.graph.calls[call];
                self.untried.get_or_insert_with(|| (format!("`{call}`: {why}"), 0)).1 += 1;
            }
            Verdict::Accepted(next) => {
                self.report.accepted += 1;
                self.report.exits += u64::from(next.is_none());
                let to: Option<usize> = next.map(|next| self.find(next, Some((from, call))));
                self.report.graph.edges.push(Edge { from, call, to });
            }
        }
    }

    /// Keeps the first violation of each rule, which has the shortest trail.
    fn note(&mut self, broken: Vec<Broken>, state: usize, call: Option<usize>) {
        let Exploration { violations, graph, .. } = &mut self.report;
        for (rule, refusal) in broken {
            if violations.iter().all(|known| known.rule != rule) {
                violations.push(Violation { rule, refusal, trail: graph.trail(state, call) });
            }
        }
    }
}
