//! Finds the digests in a goal that the facts have in other words.
//!
//! A script and its source may write one leaf of a Merkle tree in two ways. Once the two are shown
//! to be equal, every digest above them is one term, and the solver need not climb the tree.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use rustc_hash::{FxHashMap, FxHashSet};

use super::print::{Digests, Query};
use super::theories::Theory;
use super::{Effort, FIRST_TURN, Solver, counterexample, linked, near, race};
use crate::check::prove::terms::{self, Op, Span, Term};

/// A goal with fewer digests of its own is left to the solver.
const MIN_DIGESTS: usize = 12;
/// The most pairs that are tried in vain.
const MAX_MISSES: usize = 12;

type Strings = Rc<BTreeSet<u32>>;

/// The unknowns of a digest's length that `term` is made of. Shorter ones may be a script's hints.
fn strings_in(term: Term, known: &mut FxHashMap<Term, Strings>) -> Strings {
    if let Some(strings) = known.get(&term) {
        return strings.clone();
    }
    let node = term.node();
    let mut strings = match node.op {
        Op::Run(id) if term.len().as_count() == Some(32) => BTreeSet::from([id]),
        _ => BTreeSet::new(),
    };
    node.of.iter().for_each(|operand| strings.extend(strings_in(*operand, known).iter()));
    known.entry(term).or_insert(strings.into()).clone()
}

fn digests_in(terms: impl Iterator<Item = Term>) -> BTreeSet<Term> {
    let (mut pending, mut seen) = (Vec::from_iter(terms), FxHashSet::default());
    while let Some(term) = pending.pop() {
        pending.extend(term.node().of.iter().filter(|operand| seen.insert(**operand)));
    }
    seen.into_iter().filter(|term| matches!(term.node().op, Op::Hash(_))).collect()
}

/// A goal that holds exactly where `goal` does, given the facts.
pub(super) fn with_known_digests(
    solver: &Solver,
    mut goal: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> Term {
    let known = digests_in(facts.iter().map(|(term, _)| *term));
    let own =
        |goal: Term| Vec::from_iter(digests_in([goal].into_iter()).difference(&known).copied());
    if own(goal).len() < MIN_DIGESTS {
        return goal;
    }
    let (mut strings, mut misses) = (FxHashMap::default(), FxHashSet::<[Term; 2]>::default());
    // Two digests may differ only where the one above them does not count. After two levels that
    // differ, those above are not tried.
    let mut hopeless: Vec<Term> = Vec::new();
    while misses.len() < MAX_MISSES {
        let mut shape = |digest: Term| {
            let node = digest.node();
            (node.op.clone(), node.of[0].len(), strings_in(digest, &mut strings))
        };
        let shapes = Vec::from_iter(known.iter().map(|it| (*it, shape(*it))));
        // A term is made after its operands, so the innermost digests come first.
        let untried = |digest: Term| {
            let own = shape(digest);
            let mut alike = shapes.iter().filter(|(_, shape)| *shape == own);
            alike.find_map(|(twin, _)| Some([digest, *twin]).filter(|it| !misses.contains(it)))
        };
        let is_above = |digest: Term, lower: Term| digest != lower && digest.mentions(lower);
        let open =
            own(goal).into_iter().filter(|it| !hopeless.iter().any(|low| is_above(*it, *low)));
        let Some([digest, twin]) = open.into_iter().find_map(untried) else { break };
        let is_same = digest.node().of[0].is(twin.node().of[0]);
        let query =
            Query::new(Theory::Integers, &near(is_same, facts), is_same, Digests::Functions);
        if let Ok(None) = race(solver, vec![query], Effort::Glance, deadline) {
            goal = goal.replaced(&mut FxHashMap::from_iter([(digest, twin)]));
        } else {
            let is_second = misses.iter().any(|[lower, _]| is_above(digest, *lower));
            hopeless.extend(is_second.then_some(digest));
            misses.insert([digest, twin]);
        }
    }
    goal
}

/// The same, where a script with small numbers does long work before a hash, or after it. The solver
/// could not follow that work and the digests' inputs at once.
pub(super) fn beside_long_work(
    solver: &Solver,
    mut goal: Term,
    facts: &[(Term, Span)],
    deadline: Instant,
) -> Term {
    const MAX_TRIES: usize = 4;
    let input = |digest: Term| digest.node().of[0];
    let is_work =
        |op: &Op| matches!(op, Op::Gate(_) | Op::Shift(_, 1) | Op::Mul | Op::Quot | Op::Rem);
    let has_work = || goal.find(|_, node| is_work(&node.op).then_some(())).is_some();
    if !terms::holds_sums() || Digests::at_first(goal) == Digests::Free || !has_work() {
        return goal;
    }
    let (near, mut tried) = (linked(goal, facts, false), FxHashSet::default());
    while tried.len() < MAX_TRIES {
        let all = outer_digests(near.iter().map(|(term, _)| *term).chain([goal]));
        let own = outer_digests([goal].into_iter());
        let mut pairs = own.into_iter().flat_map(|it| all.iter().map(move |twin| [it, *twin]));
        let is_likely = |&[digest, twin]: &[Term; 2]| {
            digest.node().op == twin.node().op
                && !input(digest).is(input(twin)).is_false()
                && !twin.mentions(digest)
                && !digest.mentions(twin)
                && !tried.contains(&[digest.min(twin), digest.max(twin)])
        };
        let Some([digest, twin]) = pairs.find(is_likely) else { break };
        tried.insert([digest.min(twin), digest.max(twin)]);
        let soon = deadline.min(Instant::now() + 2 * FIRST_TURN);
        if let Ok(None) = counterexample(solver, input(digest).is(input(twin)), Effort::Full, soon)
        {
            goal = goal.replaced(&mut FxHashMap::from_iter([(digest, twin)]));
        }
    }
    goal
}

/// Those that are not only within another.
fn outer_digests(terms: impl Iterator<Item = Term>) -> BTreeSet<Term> {
    let (mut pending, mut seen) = (Vec::from_iter(terms), FxHashSet::default());
    let is_digest = |term: &Term| matches!(term.node().op, Op::Hash(_));
    while let Some(term) = pending.pop() {
        if seen.insert(term) && !is_digest(&term) {
            pending.extend(&term.node().of);
        }
    }
    seen.into_iter().filter(is_digest).collect()
}
