//! Looks through a contract's source for the mistakes that authors are known to make.

mod advice;
mod authority;
mod cost;
mod exits;
mod index;
mod logic;
mod money;
mod parts;
mod sums;
mod unused;

use std::fmt;
use std::ops::RangeInclusive;

use advice::advice;
use index::Index;
use rustc_hash::FxHashMap;
use serde::Serialize;

use super::refusing::{first_impossible, never};
use crate::artifact::{Parts, Script, deposits};
use crate::ir::terms::{Path, TermId, Terms};
use crate::ir::{Code, Contract, Input, Method, NodeId, Op, Place, Step};
use crate::text::escaped;
use crate::{Artifact, Target};

/// What [`audit`] found. It displays each finding, and then the safe deposits.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Audit {
    /// The contract's name.
    pub contract: String,
    /// The chain whose dust limits were used.
    pub target: Target,
    /// In the order of their places, allowed ones included.
    pub findings: Vec<Finding>,
    /// As [`Artifact::safe_deposits`].
    pub deposits: Option<RangeInclusive<u64>>,
}

/// Something in a contract that is often a mistake.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub code: Code,
    /// Where it is.
    pub place: Place,
    /// The text of that line, if the artifact has it.
    pub line: Option<String>,
    /// What was found.
    pub message: String,
    /// What can come of it.
    pub consequence: &'static str,
    /// What to do about it.
    pub remedy: &'static str,
    /// Why it is acceptable, if the source [allows](crate::dsl::Outcome::allow) it or the library
    /// guards against it.
    pub allowed: Option<String>,
}

/// Audits a contract. It reads the source's meaning in the artifact, and runs no script.
///
/// ```
/// use covenantry::check::{Code, audit};
/// use covenantry::contracts::counter::Counter;
/// use covenantry::prelude::*;
///
/// let report = audit(&build_artifact(Counter, Target::OpCatLayer)?);
/// assert!(report.unexplained().any(|finding| finding.code == Code::NoExit));
/// # Ok::<(), covenantry::BuildError>(())
/// ```
pub fn audit<C>(artifact: &Artifact<C>) -> Audit {
    let Parts { contract, target, sources, .. } = &*artifact.parts;
    let mut report: Audit = examine(contract, *target, &artifact.scripts().collect::<Vec<_>>());
    for finding in &mut report.findings {
        finding.line = sources.line(&finding.place).map(|line| line.trim().to_owned());
    }
    report
}

fn examine(contract: &Contract, target: Target, scripts: &[Script<'_>]) -> Audit {
    let terms: Terms<'_> = never::terms_of(contract);
    let is_live = |path: &&Path<'_>| {
        path.clashing_wait().is_none() && first_impossible(&terms, &path.conditions).is_none()
    };
    let live: Vec<&Path<'_>> = terms.paths.iter().filter(is_live).collect();
    let mut auditor: Auditor<'_> = Auditor {
        contract,
        target,
        terms: &terms,
        live: &live,
        value: terms.value(),
        index: Index::of(contract, &terms),
        findings: Vec::new(),
        reported: FxHashMap::default(),
    };
    auditor.authority();
    auditor.exits();
    let deposits: Option<RangeInclusive<u64>> = auditor.money();
    auditor.logic();
    auditor.unused();
    auditor.costs(scripts);
    let mut findings: Vec<Finding> = auditor.findings;
    findings.sort_by(|a, b| (&a.place, a.code).cmp(&(&b.place, b.code)));
    Audit { contract: contract.name.clone(), target, findings, deposits }
}

struct Auditor<'a> {
    contract: &'a Contract,
    target: Target,
    terms: &'a Terms<'a>,
    /// The paths that a call may take.
    live: &'a [&'a Path<'a>],
    /// The coin's value, if the contract reads it.
    value: Option<TermId>,
    index: Index<'a>,
    findings: Vec<Finding>,
    /// The position of each finding.
    reported: FxHashMap<(Code, Place, String), usize>,
}

/// Where an `allow` has to stand to cover a finding.
#[derive(Clone, Copy)]
enum Scope<'a> {
    Path(&'a Path<'a>),
    Method(usize),
    Contract,
}

impl<'a> Auditor<'a> {
    fn report(&mut self, code: Code, scope: Scope<'_>, place: &Place, message: String) {
        self.report_unless(None, code, scope, place, message);
    }

    /// `guard` is a reason that allows the finding without the author's word.
    fn report_unless(
        &mut self,
        guard: Option<&str>,
        code: Code,
        scope: Scope<'_>,
        place: &Place,
        message: String,
    ) {
        let allowed: Option<String> =
            self.index.allowance(code, scope).or(guard).map(str::to_owned);
        let next = self.findings.len();
        let position = *self.reported.entry((code, place.clone(), message.clone())).or_insert(next);
        if let Some(known) = self.findings.get_mut(position) {
            // Each path that has it must allow it.
            known.allowed = known.allowed.take().and(allowed);
            return;
        }
        let (consequence, remedy): (&str, &str) = advice(code);
        let place: Place = place.clone();
        self.findings.push(Finding {
            code,
            place,
            line: None,
            message,
            consequence,
            remedy,
            allowed,
        });
    }

    fn method(&self, path: &Path<'_>) -> &'a Method {
        &self.contract.methods[path.method]
    }

    /// Where a path's method first computes `term`.
    fn place_of(&self, path: &Path<'_>, term: TermId) -> &'a Place {
        self.index.place(path.method, term).unwrap_or(&self.method(path).place)
    }

    /// All that a path's conditions are computed from.
    fn deciding(&self, path: &Path<'_>) -> Vec<TermId> {
        self.terms.beneath(path.conditions.iter().map(|(id, _)| *id))
    }

    /// What a path's time locks and outputs are.
    fn results(&self, path: &Path<'_>) -> Vec<TermId> {
        let waits = path.steps.iter().filter_map(|(step, _)| match step {
            Step::Wait { until, .. } => Some(*until),
            _ => None,
        });
        let outputs = path.ending.outputs().iter();
        let parts = outputs.flat_map(|output| output.parts().into_iter().chain(output.when));
        waits.chain(parts).map(|node: NodeId| self.terms.id(path.method, node)).collect()
    }

    fn reads_arguments(&self, id: TermId) -> bool {
        self.index.reads(id, |input| input == Input::Args)
    }

    /// The terms that `id` can turn out to be, and the conditions that choose among them.
    fn choices(&self, id: TermId) -> (Vec<TermId>, Vec<TermId>) {
        let (mut leaves, mut conditions): (Vec<TermId>, Vec<TermId>) = (Vec::new(), Vec::new());
        let mut pending: std::collections::BTreeSet<TermId> = [id].into();
        while let Some(id) = pending.pop_last() {
            match (self.terms.all[id].op, self.terms.all[id].operands.as_slice()) {
                (Op::Cond, [condition, arms @ ..]) => {
                    conditions.push(*condition);
                    pending.extend(arms);
                }
                (Op::Narrow(_) | Op::KeyBytes | Op::Hash(_), [inner]) => pending.extend([*inner]),
                _ => leaves.push(id),
            }
        }
        (leaves, conditions)
    }
}

impl Audit {
    /// The findings that nothing allows.
    pub fn unexplained(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.allowed.is_none())
    }

    /// # Panics
    /// If any finding is [`unexplained`](Audit::unexplained), with the whole report.
    #[track_caller]
    pub fn assert_clean(&self) {
        assert!(self.unexplained().next().is_none(), "the audit has findings:\n{self}");
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Finding { code, place, line, message, consequence, remedy, allowed } = self;
        let level: &str = if allowed.is_some() { "allowed" } else { "warning" };
        write!(formatter, "{level}[{code}]: {}\n  --> {}", escaped(message), escaped(place))?;
        line.iter().try_for_each(|line| write!(formatter, "\n   | {}", escaped(line)))?;
        match allowed {
            Some(reason) => write!(formatter, "\n   = reason: {}", escaped(reason)),
            None => write!(formatter, "\n   = so: {consequence}\n   = remedy: {remedy}"),
        }
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.findings.iter().try_for_each(|finding| write!(formatter, "{finding}\n\n"))?;
        let open: usize = self.unexplained().count();
        write!(
            formatter,
            "{} on {}: {open} unexplained, {} allowed; {}",
            escaped(&self.contract),
            self.target,
            self.findings.len() - open,
            deposits::describe(&self.deposits)
        )
    }
}

impl fmt::Debug for Audit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
