//! Whether a check or a time lock can ever be what refuses a call, and whether it can ever pass.

pub(super) mod never;

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, Term, TermId, Terms};
use crate::ir::{Precondition, Range, Step, Type};

/// The terms that all checks of a contract may look at together. Most contracts are so small that
/// each check sees all of them.
const SHARED_TERMS: usize = 50_000;
/// The terms around it that a check sees however many checks there are.
const OWN_TERMS: usize = 48;

/// The position of the first of `conditions` that cannot hold with those before it.
pub(super) fn first_impossible(terms: &Terms<'_>, conditions: &[Condition]) -> Option<usize> {
    let is_possible = |count: usize| {
        terms.is_possible(&conditions[..count]) && !never::pins_twice(terms, &conditions[..count])
    };
    if is_possible(conditions.len()) {
        return None;
    }
    Some(Vec::from_iter(1..conditions.len()).partition_point(|count| is_possible(*count)))
}

/// The checks and time locks at which a call can arrive and be refused. It errs only toward that.
pub(super) struct Refusing(FxHashMap<*const Step, bool>);

impl Refusing {
    pub(super) fn of(terms: &Terms<'_>) -> Refusing {
        let steps = terms.paths.iter().flat_map(|path| &path.steps);
        let checks: FxHashSet<*const Step> = steps
            .filter(|(step, _)| matches!(step, Step::Check { .. }))
            .map(|(step, _)| std::ptr::from_ref(*step))
            .collect();
        let budget = OWN_TERMS.max(SHARED_TERMS / checks.len().max(1));
        // All paths through a step are the same up to it, so each is judged once.
        let mut verdicts: FxHashMap<*const Step, bool> = FxHashMap::default();
        for path in &terms.paths {
            let reach = first_impossible(terms, &path.conditions).unwrap_or(usize::MAX);
            let uses = std::cell::LazyCell::new(|| Uses::of(terms, path));
            for (position, &(step, before)) in path.steps.iter().enumerate() {
                verdicts.entry(step).or_insert_with(|| match step {
                    _ if before > reach => false,
                    Step::Check { .. } => {
                        (terms.all.len() <= budget && terms.can_refuse(path, position))
                            || uses.can_refuse(before, budget)
                    }
                    _ => true,
                });
            }
        }
        Refusing(verdicts)
    }

    pub(super) fn includes(&self, step: &Step) -> bool {
        self.0[&std::ptr::from_ref(step)]
    }
}

/// How a path's conditions use the terms. Conditions are named by their positions.
struct Uses<'a> {
    terms: &'a Terms<'a>,
    conditions: &'a [Condition],
    /// For each term, those that are computed from it, each with the first condition that needs it.
    users: Vec<Vec<(usize, TermId)>>,
    /// For each condition, the terms that no earlier one needs.
    fresh: Vec<Vec<TermId>>,
    /// The first condition that is this term.
    stated: FxHashMap<TermId, usize>,
}

impl<'a> Uses<'a> {
    fn of(terms: &'a Terms<'a>, path: &'a Path<'a>) -> Uses<'a> {
        let mut users = vec![Vec::new(); terms.all.len()];
        let mut is_seen = vec![false; terms.all.len()];
        let (mut fresh, mut stated) = (Vec::new(), FxHashMap::default());
        for (position, (root, _)) in path.conditions.iter().enumerate() {
            stated.entry(*root).or_insert(position);
            let (mut own, mut pending) = (Vec::new(), vec![*root]);
            while let Some(id) = pending.pop() {
                if !is_seen[id] {
                    is_seen[id] = true;
                    own.push(id);
                    for operand in &terms.all[id].operands {
                        users[*operand].push((position, id));
                        pending.push(*operand);
                    }
                }
            }
            fresh.push(own);
        }
        Uses { terms, conditions: &path.conditions, users, fresh, stated }
    }

    /// Whether the condition at `position` can refuse a call that meets those before it. One that
    /// cannot be false still refuses when an operation in it has no value.
    fn can_refuse(&self, position: usize, budget: usize) -> bool {
        let ids = self.around(position, budget);
        let stated = ids.iter().filter_map(|id| self.stated.get(id).copied());
        let mut earlier: Vec<usize> = stated.filter(|at| *at < position).collect();
        earlier.sort_unstable();
        let (terms, moved) = self.terms.excerpt(ids);
        let condition = |at: usize| (moved[&self.conditions[at].0], self.conditions[at].1);
        let before: Vec<Condition> = earlier.into_iter().map(condition).collect();
        if terms.is_possible(&[&before[..], &[(condition(position).0, false)]].concat()) {
            return true;
        }
        let Some(facts) = Facts::given(&terms, &before, None) else { return false };
        let range = |id: TermId| match moved.get(&id) {
            Some(id) => facts.range(*id).cloned(),
            None => self.terms.all[id].ty.range(),
        };
        self.fresh[position].iter().any(|id| may_have_no_value(self.terms, &range, *id))
    }

    /// At most `budget` terms: those nearest to a condition, in it and in the ones before it.
    fn around(&self, position: usize, budget: usize) -> Vec<TermId> {
        if self.terms.all.len() <= budget {
            return (0..self.terms.all.len()).collect();
        }
        let root = self.conditions[position].0;
        let (mut found, mut pending) = (FxHashSet::from_iter([root]), VecDeque::from([root]));
        while let Some(id) = pending.pop_front() {
            let term = &self.terms.all[id];
            // Only a number passes a bound on. Of many users, the first and the latest are taken.
            let users = if term.ty.range().is_some() { &self.users[id][..] } else { &[] };
            let users = &users[..users.partition_point(|(first, _)| *first < position)];
            let ends = users.iter().take(budget / 16).chain(users.iter().rev().take(budget / 16));
            for next in term.operands.iter().chain(ends.map(|(_, user)| user)) {
                if found.len() == budget {
                    return found.into_iter().collect();
                } else if found.insert(*next) {
                    pending.push_back(*next);
                }
            }
        }
        found.into_iter().collect()
    }
}

/// A wrong signature does not count: a check that passes with none guards nothing.
fn may_have_no_value(
    terms: &Terms<'_>,
    range_of: &impl Fn(TermId) -> Option<Range>,
    id: TermId,
) -> bool {
    let Term { op, operands, .. } = &terms.all[id];
    let known = |id: &TermId| match (terms.all[*id].ty, range_of(*id)) {
        (Type::Int(_), Some(range)) => Type::Int(range),
        (ty, _) => ty.clone(),
    };
    let types: Vec<Type> = operands.iter().map(known).collect();
    op.precondition() != Some(Precondition::Signature) && op.may_refuse(&Vec::from_iter(&types))
}
