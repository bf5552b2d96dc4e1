//! Whether the coin can always get out.

use std::collections::BTreeSet;

use super::{Auditor, Scope};
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Code, Op, Payee};

/// The most conditions that choose a signer whose every combination is tried.
const MAX_SELECTORS: usize = 5;

fn is_exit(path: &Path<'_>) -> bool {
    let mut outputs = path.ending.outputs().iter();
    !outputs.any(|output| matches!(output.payee, Payee::Successor { .. }) && output.when.is_none())
}

impl Auditor<'_> {
    pub(super) fn exits(&mut self) {
        let (contract, terms) = (self.contract, self.terms);
        if !self.live.iter().any(|path| is_exit(path)) {
            let message: String = format!("no call ends `{}`", contract.name);
            return self.report(Code::NoExit, Scope::Contract, &contract.place, message);
        }
        let checks: Vec<(TermId, TermId)> = (0..terms.all.len())
            .filter(|id| matches!(terms.all[*id].op, Op::CheckSig | Op::CheckDataSig))
            .map(|check| (check, self.key_of(check)))
            .collect();
        let (mut parties, mut selectors): (BTreeSet<TermId>, BTreeSet<TermId>) = Default::default();
        for (_, key) in &checks {
            let (keys, conditions) = self.choices(*key);
            parties.extend(keys.into_iter().filter(|key| !self.reads_arguments(*key)));
            selectors.extend(conditions.into_iter().filter(|id| !self.reads_arguments(*id)));
        }
        let selectors: Vec<TermId> = selectors.into_iter().take(MAX_SELECTORS).collect();
        let case = |bits: usize| -> Vec<Condition> {
            selectors.iter().enumerate().map(|(bit, id)| (*id, bits >> bit & 1 == 1)).collect()
        };
        let cases: Vec<Vec<Condition>> = (0..1 << selectors.len()).map(case).collect();
        for party in parties {
            let (mut has_exit, mut is_ever_stuck): (bool, bool) = (false, false);
            for case in &cases {
                let silent = checks.iter().filter(|(_, key)| self.is_only(party, *key, case));
                let silence: Vec<Condition> = silent.map(|(id, _)| (*id, false)).collect();
                let is_open = |path: &Path<'_>, silence: &[Condition]| {
                    terms.is_possible(&[case, silence, &path.conditions].concat())
                };
                let open: Vec<&&Path<'_>> =
                    self.live.iter().filter(|path| is_open(path, &silence)).collect();
                has_exit |= open.iter().any(|path| is_exit(path));
                is_ever_stuck |= open.is_empty() && self.live.iter().any(|path| is_open(path, &[]));
            }
            let name: String =
                self.name(party).map_or("one key".to_owned(), |name| format!("`{name}`"));
            let message: String = match (has_exit, is_ever_stuck) {
                (false, _) => format!("every exit needs {name}, and there is no timeout"),
                (_, true) => {
                    format!("in some states only {name} can move, and there is no timeout")
                }
                _ => continue,
            };
            self.report(Code::SilentParty, Scope::Contract, &contract.place, message);
        }
    }

    /// The key of a signature check. An argument that is compared with one thing, hashed or not,
    /// stands for that.
    fn key_of(&self, check: TermId) -> TermId {
        let operands: &[TermId] = &self.terms.all[check].operands;
        let key: TermId = operands[operands.len() - 1];
        let is_chosen = |path: &&Path<'_>| {
            self.deciding(path).contains(&check) && self.chosen_key(path, check).is_some()
        };
        if !self.reads_arguments(key) || self.live.iter().any(is_chosen) {
            return key;
        }
        let comparisons = self.terms.all.iter().filter(|term| *term.op == Op::Eq);
        let sides = comparisons.flat_map(|Term { operands, .. }| {
            [(operands[0], operands[1]), (operands[1], operands[0])]
        });
        let mut others = sides.filter(|(own, _)| self.choices(*own).0 == [key]);
        match (others.next(), others.next()) {
            (Some((_, only)), None) => only,
            _ => key,
        }
    }

    /// Whether, in this case, nobody but `party` can sign for `key`.
    fn is_only(&self, party: TermId, mut key: TermId, case: &[Condition]) -> bool {
        while let (Op::Cond, [condition, then, otherwise]) =
            (self.terms.all[key].op, self.terms.all[key].operands.as_slice())
            && let Some((_, truth)) = case.iter().find(|(id, _)| id == condition)
        {
            key = if *truth { *then } else { *otherwise };
        }
        self.choices(key).0 == [party]
    }
}
