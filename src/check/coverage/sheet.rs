//! One contract's rows, and what a judged call adds to them.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::Target;
use crate::artifact::Parts;
use crate::chain::Reason;
use crate::check::refusing::{Refusing, first_impossible, never};
use crate::ir::eval::{Cause, Run, Timing};
use crate::ir::terms::Terms;
use crate::ir::{Block, End, Lock, Method, Place, Step};
use crate::runtime::unlock::Spend;
use crate::runtime::watch::Seen;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Sheet {
    pub(super) contract: String,
    pub(super) target: Target,
    pub(super) methods: Vec<MethodRows>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct MethodRows {
    pub(super) name: String,
    pub(super) place: Place,
    pub(super) rows: Vec<Row>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Row {
    pub(super) subject: Subject,
    pub(super) place: Place,
    /// Whether it is shown that the check cannot be false, or that the ending cannot be reached.
    pub(super) is_exempt: bool,
    pub(super) accepted: u64,
    pub(super) refused: u64,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Subject {
    Ending(usize),
    Check(String),
    TimeLock,
}

/// A row, and whether it let the call through.
pub(super) struct Mark(Subject, Place, bool);

fn subject_of(step: &Step) -> Option<(Subject, &Place)> {
    match step {
        Step::Check { label, place, .. } => Some((Subject::Check(label.clone()), place)),
        Step::Wait { place, .. } => Some((Subject::TimeLock, place)),
        _ => None,
    }
}

impl Sheet {
    pub(super) fn blank(Parts { contract, target, .. }: &Parts) -> Sheet {
        let terms: Terms<'_> = never::terms_of(contract);
        let refusing = Refusing::of(&terms);
        let rows_of = |(index, Method { name, place, .. }): (usize, &Method)| {
            let mut rows: Vec<Row> = Vec::new();
            let mut positions: FxHashMap<(Subject, Place), usize> = FxHashMap::default();
            let mut add = |subject: Subject, place: &Place, is_exempt: bool| {
                let position =
                    *positions.entry((subject.clone(), place.clone())).or_insert(rows.len());
                match rows.get_mut(position) {
                    Some(row) => row.is_exempt &= is_exempt,
                    None => {
                        let place: Place = place.clone();
                        rows.push(Row { subject, place, is_exempt, accepted: 0, refused: 0 });
                    }
                }
            };
            for (ending, path) in terms.paths.iter().filter(|path| path.method == index).enumerate()
            {
                for (step, _) in &path.steps {
                    if let Some((subject, place)) = subject_of(step) {
                        add(subject, place, !refusing.includes(step));
                    }
                }
                let is_dead: bool = first_impossible(&terms, &path.conditions).is_some();
                add(Subject::Ending(ending), &path.ending.place, is_dead);
            }
            MethodRows { name: name.clone(), place: place.clone(), rows }
        };
        let methods: Vec<MethodRows> = contract.methods.iter().enumerate().map(rows_of).collect();
        Sheet { contract: contract.name.clone(), target: *target, methods }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (&MethodRows, &Row)> {
        self.methods.iter().flat_map(|method| method.rows.iter().map(move |row| (method, row)))
    }

    /// Whether the two have the same rows.
    pub(super) fn is_like(&self, other: &Sheet) -> bool {
        fn shape(sheet: &Sheet) -> impl Iterator<Item = (&String, &Subject, &Place)> {
            sheet.rows().map(|(method, row)| (&method.name, &row.subject, &row.place))
        }
        (&self.contract, self.target, self.methods.len())
            == (&other.contract, other.target, other.methods.len())
            && shape(self).eq(shape(other))
    }

    pub(super) fn add(&mut self, other: &Sheet) {
        let own = self.methods.iter_mut().flat_map(|method| &mut method.rows);
        for (row, (_, more)) in own.zip(other.rows()) {
            row.is_exempt &= more.is_exempt;
            row.accepted = row.accepted.saturating_add(more.accepted);
            row.refused = row.refused.saturating_add(more.refused);
        }
    }

    pub(super) fn count(&mut self, method: usize, marks: &[Mark]) {
        let marks: FxHashMap<(&Subject, &Place), bool> =
            marks.iter().map(|Mark(subject, place, passed)| ((subject, place), *passed)).collect();
        for row in &mut self.methods[method].rows {
            if let Some(is_accepted) = marks.get(&(&row.subject, &row.place)) {
                let count: &mut u64 =
                    if *is_accepted { &mut row.accepted } else { &mut row.refused };
                *count = count.saturating_add(1);
            }
        }
    }
}

/// The steps on the way to an ending.
fn steps_toward(mut block: &Block, mut ending: usize) -> Vec<&Step> {
    let mut steps: Vec<&Step> = Vec::new();
    loop {
        steps.extend(&block.steps);
        let End::Branches { arms, default } = &block.end else { return steps };
        block = default;
        for arm in arms {
            let Some(later) = ending.checked_sub(arm.then.ending_count()) else {
                block = &arm.then;
                break;
            };
            ending = later;
        }
    }
}

/// What one covenant's part in a transaction shows. A check passes only in a call that the chain
/// accepts, and refuses only when it is the first fault at an input that the chain refused.
pub(super) fn marks(spend: &Spend, Seen { call, refusal, .. }: Seen<'_>) -> Vec<Mark> {
    let Ok(input) = crate::runtime::sign::input_of(&call.transaction, spend) else {
        return Vec::new();
    };
    let timing: Timing = Timing {
        lock_time: call.transaction.lock_time,
        sequence: call.transaction.inputs[input].sequence,
    };
    let run: Run<'_> = spend.held.evaluate(spend.method, &spend.args, Some(timing), None);
    let body: &Block = &spend.definition().body;
    let steps: Vec<&Step> = steps_toward(body, run.ending);
    let mark = |step: &Step, is_accepted: bool| {
        subject_of(step).map(|(subject, place)| Mark(subject, place.clone(), is_accepted))
    };
    let longest_wait = |locks: [Lock; 2]| {
        let waits = run.waits.iter().rev().filter(|wait| locks.contains(&wait.lock));
        let longest: &Place = waits.max_by_key(|wait| wait.until)?.place;
        steps.iter().find(|step| matches!(step, Step::Wait { place, .. } if place == longest))
    };
    let refusing: Option<&&Step> = match (refusal.map(|refusal| &refusal.reason), run.fault) {
        (None, None) => {
            let place: Place = body.endings()[run.ending].place.clone();
            let passed = steps.iter().filter_map(|step| mark(step, true));
            return passed.chain([Mark(Subject::Ending(run.ending), place, true)]).collect();
        }
        (Some(Reason::Script(failure)), Some(fault))
            if failure.input == input || crate::runtime::signed::refuses(call, input) =>
        {
            match fault.cause {
                Cause::Wait { .. } => (steps.iter())
                    .find(|step| matches!(step, Step::Wait { place, .. } if place == fault.place)),
                Cause::Check { .. } | Cause::Partial { check: Some(_), .. } => {
                    let mut checks = steps.iter().filter(|step| matches!(step, Step::Check { .. }));
                    checks.nth(run.passed.len())
                }
                _ => None,
            }
        }
        (Some(Reason::NotFinal { .. }), None) => longest_wait([Lock::Height, Lock::Time]),
        (Some(Reason::SequenceLocked { input: locked, .. }), None) if *locked == input => {
            longest_wait([Lock::Blocks, Lock::Intervals])
        }
        _ => None,
    };
    refusing.and_then(|step| mark(step, false)).into_iter().collect()
}
