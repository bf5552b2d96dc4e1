//! Asks the solver whether the facts imply a goal.
//!
//! A query may leave out facts, and may replace a term with an unknown in that term's range. Both
//! only add models. So "no model" is always a proof, and a model is only a suspicion.

mod chains;
mod expand;
mod print;
mod process;
mod sketch;
mod sums;
mod theories;
mod twins;

use std::cell::Cell;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

pub(super) use process::Solver;

use super::terms::{self, Model, Node, Op, Span, Term};
use super::{Unproved, Why};
use chains::Finding;
use print::{Digests, Query};
use process::{Reply, Tactic};
use theories::Theory;

/// Each theory first gets this long, and then four times as long as before.
const FIRST_TURN: Duration = Duration::from_secs(2);

/// A query of its own is worth asking if it leaves out this many facts.
const MIN_SAVED: usize = 30;

thread_local! {
    /// The theory that last answered where the other was too slow.
    static FASTER: Cell<Option<Theory>> = const { Cell::new(None) };
}

/// How hard to try.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Effort {
    /// One turn, with only the facts that share unknowns with the goal.
    Glance,
    /// All but tying every digest to every other, which is kept for the one condition that needs it.
    Untied,
    Full,
    /// The first model of all the facts will do.
    AnyModel,
}

/// What a query holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Scope {
    /// The facts on the goal's own unknowns alone.
    Own,
    Near,
    Whole,
    /// Also that equal strings have equal digests.
    WithHashes,
}

/// Gives a model of the facts in which `goal` is false, unless there is none.
pub(super) fn counterexample(
    solver: &Solver,
    goal: Term,
    effort: Effort,
    deadline: Instant,
) -> Result<Option<Model>, Unproved> {
    if goal.is_true() || terms::is_absurd() {
        return Ok(None);
    }
    terms::check_size()?;
    let facts = terms::facts();
    let sketched = sketch::counterexample(solver, goal, &facts, deadline);
    let has_tables = sketched.is_some();
    match sketched {
        Some(found @ Ok(None)) => return found,
        Some(found) if effort == Effort::Glance || effort == Effort::AnyModel && found.is_ok() => {
            return found;
        }
        _ => {}
    }
    let goal = twins::with_known_digests(solver, goal, &facts, deadline);
    if goal.is_true() {
        return Ok(None);
    }
    let goal = twins::beside_long_work(solver, goal, &facts, deadline);
    let goal = sums::without_plain(solver, goal, &facts, deadline)?;
    match chains::ask(solver, goal, &facts, (effort, deadline))? {
        Finding::Follows => Ok(None),
        Finding::Doubted(model) if effort != Effort::Full => Ok(Some(*model)),
        Finding::Doubted(model) => {
            let soon = deadline.min(Instant::now() + chains::SECOND_OPINION);
            Ok(by_scopes(solver, goal, facts, has_tables, effort, soon).unwrap_or(Some(*model)))
        }
        Finding::Nothing => by_scopes(solver, goal, facts, has_tables, effort, deadline),
    }
}

/// A model of these facts alone, if one is found at a glance.
pub(super) fn quick_model(
    solver: &Solver,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> Option<Model> {
    let query = Query::new(Theory::Integers, facts, false.into(), Digests::Free);
    race(solver, vec![query], Effort::Glance, deadline).ok()?
}

/// Asks with more and more of the facts. `has_tables` if the spend is read at computed positions.
fn by_scopes(
    solver: &Solver,
    goal: Term,
    facts: Vec<(Term, Span)>,
    has_tables: bool,
    effort: Effort,
    deadline: Instant,
) -> Result<Option<Model>, Unproved> {
    let near = near(goal, &facts);
    let own = own(goal, &near);
    let mut found = None;
    for scope in [Scope::Own, Scope::Near, Scope::Whole, Scope::WithHashes] {
        let is_same = near.len() == facts.len() || goal.is_false();
        let facts = match scope {
            Scope::Own if own.len() + MIN_SAVED > near.len() => continue,
            Scope::Own => &own,
            Scope::Near if is_same => continue,
            Scope::Near => &near,
            _ => &facts,
        };
        let digests = match scope {
            Scope::Own => Digests::Free,
            // Beside such reads, one function makes a model many times slower to find.
            Scope::Near | Scope::Whole if has_tables => Digests::Free,
            Scope::Near => Digests::at_first(goal),
            Scope::Whole if effort == Effort::AnyModel => Digests::Free,
            Scope::Whole => Digests::Functions,
            Scope::WithHashes => Digests::Tied,
        };
        let mut queries = [Theory::Integers, Theory::BitVectors]
            .map(|theory| Query::new(theory, facts, goal, digests));
        // Bits that have to be spelled out make the query in integers much the longer.
        let is_long = queries[0].text.len() > 2 * queries[1].text.len();
        let is_on_digests = Digests::at_first(goal) == Digests::Functions && !is_long;
        let is_faster = FASTER.get() == Some(Theory::BitVectors);
        if !is_on_digests && (queries[0].suits_bits || is_long || is_faster) {
            queries.reverse();
        }
        if scope == Scope::Own {
            match race(solver, queries.into(), Effort::Glance, deadline) {
                Ok(None) => return Ok(None),
                _ => continue,
            }
        }
        let is_last = match effort {
            Effort::Glance | Effort::AnyModel => true,
            Effort::Untied => scope == Scope::Whole,
            Effort::Full => scope == Scope::Whole && !queries[0].has_hashes,
        };
        match race(solver, queries.into(), effort, deadline)? {
            None => return Ok(None),
            model => found = model,
        }
        if is_last {
            break;
        }
    }
    Ok(found)
}

/// Gives each query a turn, until one has no model, or one that leaves nothing out has. Long sums are
/// asked in two ways by turns.
fn race(
    solver: &Solver,
    mut queries: Vec<Query>,
    effort: Effort,
    deadline: Instant,
) -> Result<Option<Model>, Unproved> {
    let (mut turn, mut round, mut found) = (FIRST_TURN, 0, None);
    loop {
        // A query that was late before is late at once, so the clock alone would not end this.
        let is_last = turn >= deadline.saturating_duration_since(Instant::now());
        let mut undecided: Vec<Query> = Vec::new();
        for query in queries {
            let left = deadline.saturating_duration_since(Instant::now());
            let is_direct =
                query.theory == Theory::Integers && terms::holds_sums() && round % 2 == 0;
            let tactic = if is_direct { Tactic::Direct } else { Tactic::Usual };
            match solver.ask(&solver.phrased(&query.text, tactic), left.min(turn))? {
                Reply::NoModel => {
                    FASTER.set((!undecided.is_empty()).then_some(query.theory).or(FASTER.get()));
                    return Ok(None);
                }
                Reply::Model(values) if query.is_exact || effort == Effort::AnyModel => {
                    return Ok(Some(query.model(&values)));
                }
                Reply::Model(values) => found = found.or(Some(query.model(&values))),
                Reply::Unknown => {}
                Reply::Late => undecided.push(query),
            }
        }
        let is_over = effort == Effort::Glance || is_last || Instant::now() >= deadline;
        // Once one theory has a model, the other gets only one more turn to refute it.
        if found.is_some() && (undecided.is_empty() || is_over || turn > FIRST_TURN) {
            return Ok(found);
        } else if undecided.is_empty() || is_over {
            return Err(Why::Undecided.into());
        }
        (queries, turn, round) = (undecided, 4 * turn, round + 1);
    }
}

/// The facts that have no unknown and no digest that `goal` lacks.
fn own(goal: Term, facts: &[(Term, Span)]) -> Vec<(Term, Span)> {
    fn is_within(term: Term, known: &mut FxHashMap<Term, bool>) -> bool {
        if let Some(answer) = known.get(&term) {
            return *answer;
        }
        let node = term.node();
        let is_unknown = matches!(node.op, Op::Var(_) | Op::Run(_) | Op::Hash(_));
        let answer = !is_unknown && node.of.iter().all(|operand| is_within(*operand, known));
        *known.entry(term).or_insert(answer)
    }
    let mut known = FxHashMap::default();
    goal.find(|term, _| known.insert(term, true));
    facts.iter().filter(|(term, _)| is_within(*term, &mut known)).cloned().collect()
}

/// The facts that are linked to `goal` by shared terms. A digest is linked to its input only
/// if the goal has one.
fn near(goal: Term, facts: &[(Term, Span)]) -> Vec<(Term, Span)> {
    linked(goal, facts, Digests::at_first(goal) == Digests::Functions)
}

fn linked(goal: Term, facts: &[(Term, Span)], asks_digest: bool) -> Vec<(Term, Span)> {
    let mut links: FxHashMap<Term, Vec<Term>> = FxHashMap::default();
    let mut pending = Vec::from_iter(facts.iter().map(|(term, _)| *term).chain([goal]));
    let (mut seen, mut oracles) = (rustc_hash::FxHashSet::default(), Vec::new());
    let is_oracle = |node: &Node| matches!(node.op, Op::Holds(_));
    let asks_oracle = goal.find(|_, node| is_oracle(node).then_some(())).is_some();
    while let Some(term) = pending.pop() {
        let node = term.node();
        let is_opaque = matches!(node.op, Op::Hash(_)) && !asks_digest;
        if !seen.insert(term) || is_opaque || is_oracle(&node) && !asks_oracle {
            continue;
        }
        let mut others = node.of.clone();
        if is_oracle(&node) && asks_oracle {
            others.extend(oracles.pop());
            oracles.push(term);
        }
        others.retain(|other| !matches!(other.node().op, Op::Int(_) | Op::Bytes(_)));
        for other in others {
            links.entry(term).or_default().push(other);
            links.entry(other).or_default().push(term);
            pending.push(other);
        }
    }
    let mut pending = vec![goal];
    while let Some(term) = pending.pop() {
        seen.remove(&term);
        pending.extend(links.remove(&term).unwrap_or_default());
    }
    facts.iter().filter(|(term, _)| !seen.contains(term)).cloned().collect()
}

/// For each theory: true if it proves `goal`, and false if it has a model that leaves nothing out.
#[cfg(test)]
pub(super) fn in_each_theory(solver: &Solver, goal: Term, limit: Duration) -> [Option<bool>; 2] {
    [Theory::Integers, Theory::BitVectors].map(|theory| {
        let query = Query::new(theory, &terms::facts(), goal, Digests::Tied);
        match solver.ask(&query.text, limit).ok().expect("the solver reads the query") {
            Reply::NoModel => Some(true),
            Reply::Model(_) if query.is_exact && !query.has_hashes => Some(false),
            _ => None,
        }
    })
}
