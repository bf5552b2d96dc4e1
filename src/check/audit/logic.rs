//! Logic that does nothing: dead branches, and idle checks and locks.

use std::collections::BTreeMap;

use super::{Auditor, Scope};
use crate::check::refusing::can_refuse;
use crate::ir::facts::Facts;
use crate::ir::terms::{Path, TermId};
use crate::ir::{Code, Place, Step};

impl Auditor<'_> {
    pub(super) fn logic(&mut self) {
        let (contract, terms) = (self.contract, self.terms);
        for path in terms
            .paths
            .iter()
            .filter(|path| !self.live.iter().any(|live| std::ptr::eq(*live, *path)))
        {
            let message: String =
                format!("no call of `{}` can end here", contract.methods[path.method].name);
            self.report(Code::DeadBranch, Scope::Path(path), &path.ending.place, message);
        }
        self.idle_steps();
    }

    fn idle_steps(&mut self) {
        let terms = self.terms;
        // A check that several paths share is idle only if it is so on all of them.
        let mut checks: BTreeMap<(usize, &Place, &str), bool> = BTreeMap::new();
        for path in self.live {
            for (position, (step, _)) in path.steps.iter().enumerate() {
                match step {
                    Step::Check { label, place, .. } => {
                        let can_fail: &mut bool =
                            checks.entry((path.method, place, label)).or_default();
                        *can_fail = *can_fail || can_refuse(terms, path, position);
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
            if Facts::given(self.terms, &path.conditions, None).is_some_and(is_zero) {
                format!("`{name}` waits for nothing")
            } else if self.is_unconstrained(path, self.terms.bare(until)) {
                format!("the caller of `{name}` chooses how long to wait")
            } else {
                return;
            };
        self.report(Code::IdleLock, Scope::Path(path), place, message);
    }
}
