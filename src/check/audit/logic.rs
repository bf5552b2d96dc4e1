//! Logic that does nothing: dead branches and expressions, and idle checks and locks.

use std::collections::{BTreeMap, BTreeSet};

use super::{Auditor, Scope};
use crate::check::refusing::{Refusing, first_impossible, never};
use crate::ir::facts::Facts;
use crate::ir::terms::{Path, Term, TermId};
use crate::ir::{Code, Input, Op, Place, Step};

impl Auditor<'_> {
    pub(super) fn logic(&mut self) {
        // A path's own conditions would also be held against an arm of `cond` that it never takes.
        let Some(facts) = Facts::given(self.terms, &[], None) else { return };
        for path in &self.terms.paths {
            if let Some(place) = path.clashing_wait() {
                let message = "no transaction can wait both in blocks and in seconds".to_owned();
                self.report(Code::DeadBranch, Scope::Path(path), place, message);
            }
            match first_impossible(self.terms, &path.conditions) {
                Some(position) => self.dead_path(path, position),
                None => self.dead_expressions(path, &facts),
            }
        }
        self.idle_steps();
        self.live.iter().for_each(|path| self.false_deadlines(path));
    }

    /// Checks that hold the lock time below something.
    fn false_deadlines(&mut self, path: &Path<'_>) {
        let terms = self.terms;
        for (step, _) in &path.steps {
            let Step::Check { label, condition, place } = step else { continue };
            let mut pending = vec![(terms.id(path.method, *condition), true)];
            let mut seen = BTreeSet::new();
            while let Some((id, holds)) = pending.pop() {
                let Term { op, operands, .. } = &terms.all[id];
                match (op, holds) {
                    _ if !seen.insert((id, holds)) => {}
                    (Op::And | Op::Or, _) => pending.extend(operands.iter().map(|it| (*it, holds))),
                    (Op::Not, _) => pending.push((operands[0], !holds)),
                    (Op::Lt | Op::Le, _) => {
                        let lower = &terms.all[terms.bare(operands[usize::from(!holds)])];
                        if let Op::Read(Input::LockTime(_), _) = lower.op {
                            let message = format!("the check \"{label}\" limits the lock time");
                            self.report(Code::FalseDeadline, Scope::Path(path), place, message);
                        }
                    }
                    _ => {}
                }
            }
        }
    }

    /// No call meets the condition at `position`.
    fn dead_path(&mut self, path: &Path<'_>, position: usize) {
        let terms = self.terms;
        let check = path.steps.iter().find_map(|(step, before)| match step {
            Step::Check { label, place, .. } if *before == position => Some((label, place)),
            _ => None,
        });
        let (mut message, place) = match check {
            Some((label, place)) => (format!("the check \"{label}\" can never hold"), place),
            None => (
                format!("no call of `{}` can end here", self.method(path).name),
                &path.ending.place,
            ),
        };
        let parts = terms.beneath([path.conditions[position].0]);
        if let Some(why) = parts.into_iter().find_map(|id| self.never_equal(id)) {
            message = format!("{message}: {why}");
        }
        self.report(Code::DeadBranch, Scope::Path(path), place, message);
    }

    /// Intervals do not see these stop a path, or they stop only a part of a condition.
    fn dead_expressions(&mut self, path: &Path<'_>, facts: &Facts<'_>) {
        let terms = self.terms;
        let evaluated = path.steps.iter().filter_map(|(step, _)| step.enforced());
        let roots = (evaluated.map(|node| terms.id(path.method, node)))
            .chain(path.conditions.iter().map(|(id, _)| *id))
            .chain(self.results(path));
        for id in self.evaluated(facts, roots) {
            if let Some(why) = self.never_equal(id).or_else(|| never::undefined(terms, facts, id)) {
                self.report(Code::DeadBranch, Scope::Path(path), self.place_of(path, id), why);
            }
        }
    }

    /// `roots` and what they are computed from, but for the operands that a constant skips.
    fn evaluated(&self, facts: &Facts<'_>, roots: impl Iterator<Item = TermId>) -> Vec<TermId> {
        let (mut pending, mut found): (BTreeSet<TermId>, Vec<TermId>) =
            (roots.collect(), Vec::new());
        while let Some(id) = pending.pop_last() {
            let Term { op, operands, .. } = &self.terms.all[id];
            match (op, operands.first().and_then(|first| facts.truth(*first))) {
                (Op::And, Some(false)) | (Op::Or, Some(true)) => pending.extend([operands[0]]),
                (Op::Cond, Some(truth)) => {
                    pending.extend([operands[0], operands[if truth { 1 } else { 2 }]]);
                }
                _ => pending.extend(operands),
            }
            found.push(id);
        }
        found
    }

    fn never_equal(&self, id: TermId) -> Option<String> {
        let [one, other] = never::mismatch(self.terms, id)?;
        Some(format!("a `{one}` never equals a `{other}`"))
    }

    fn idle_steps(&mut self) {
        let terms = self.terms;
        let refusing = Refusing::of(terms);
        // A check that several paths share is idle only if it is so on all of them.
        let mut checks: BTreeMap<(usize, &Place, &str), bool> = BTreeMap::new();
        for path in self.live {
            for (step, _) in &path.steps {
                match step {
                    Step::Check { label, place, .. } => {
                        let can_fail: &mut bool =
                            checks.entry((path.method, place, label)).or_default();
                        *can_fail |= refusing.includes(step);
                    }
                    Step::Wait { until, place, .. } => {
                        self.idle_lock(path, terms.id(path.method, *until), place)
                    }
                    _ => {}
                }
            }
        }
        for ((method, place, label), _) in checks.into_iter().filter(|(_, can_fail)| !can_fail) {
            self.report(
                Code::AlwaysHolds,
                Scope::Method(method),
                place,
                format!("the check \"{label}\" cannot be false"),
            );
        }
    }

    fn idle_lock(&mut self, path: &Path<'_>, until: TermId, place: &Place) {
        let is_zero =
            |facts: Facts<'_>| facts.range(until).is_some_and(|range| range.max.is_zero());
        let name: &str = &self.method(path).name;
        let message: String =
            if Facts::about(self.terms, [until], &path.conditions, None).is_some_and(is_zero) {
                format!("`{name}` waits for nothing")
            } else if self.is_unconstrained(path, self.terms.bare(until)) {
                format!("the caller of `{name}` chooses how long to wait")
            } else {
                return;
            };
        self.report(Code::IdleLock, Scope::Path(path), place, message);
    }
}
