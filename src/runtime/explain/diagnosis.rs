//! Looks for the first rule that a refused call broke.

use super::operands::Operands;
use super::{Check, Finding, NAMED};
use crate::abi::check_bounds;
use crate::artifact::source::Diagnostic;
use crate::chain::{Reason, ScriptFailure, Transaction};
use crate::ir::eval::{Cause, Fault, Run};
use crate::ir::{Lock, NodeId, Place, Seat, Value};
use crate::runtime::ending::Ending;
use crate::runtime::instance::Held;
use crate::runtime::sign::input_of;
use crate::runtime::signed::Sent;
use crate::runtime::unlock::{Spend, View};
use crate::text::escaped;
use crate::{Artifact, Dynamic};

pub(super) struct Diagnosis<'a> {
    pub(super) call: &'a Sent,
    pub(super) spend: &'a Spend,
    pub(super) input: usize,
    pub(super) run: &'a Run<'a>,
}

impl<'a> Diagnosis<'a> {
    pub(super) fn finding(
        &self,
        check: Check<'static>,
        title: impl Into<String>,
        place: &Place,
        label: impl Into<String>,
    ) -> Finding {
        let mut finding: Finding = Finding {
            check: Some(check),
            label: String::new(),
            diagnostic: Diagnostic::new(title),
            values: Vec::new(),
        };
        self.point(&mut finding, place, label);
        finding
    }

    fn point(&self, finding: &mut Finding, place: &Place, label: impl Into<String>) {
        finding.diagnostic.point(place, self.spend.held.parts().sources.line(place), label);
    }

    /// A rule that every method has, so it has no line of its own.
    fn covenant(&self, check: Check<'static>, title: impl Into<String>) -> Finding {
        self.finding(check, title, &self.spend.definition().place, "")
    }

    /// The covenant's script did not fail: the ledger, or another input, refused.
    pub(super) fn ledger(&self, reason: &Reason) -> Finding {
        let is_absolute = |lock: Lock| matches!(lock, Lock::Height | Lock::Time);
        let mut waits = self.run.waits.iter().filter(|wait| match reason {
            Reason::NotFinal { .. } => is_absolute(wait.lock),
            Reason::SequenceLocked { input, .. } => *input == self.input && !is_absolute(wait.lock),
            _ => false,
        });
        match waits.next() {
            Some(wait) => self.finding(
                Check::TimeLock,
                "it is too early for this call",
                wait.place,
                waiting(wait.lock, wait.until),
            ),
            None => Finding {
                check: None,
                label: String::new(),
                diagnostic: Diagnostic::new(reason.to_string()),
                values: Vec::new(),
            },
        }
    }

    pub(super) fn script(&self, failure: &ScriptFailure) -> Finding {
        let held: &Held = &self.spend.held;
        let Sent { transaction, tampering, .. } = self.call;
        let seat: &Seat = &self.spend.definition().seat;
        let view = View { transaction, prevouts: &self.call.prevouts, input: self.input };
        if seat.floating.is_some() {
            if let Some(rule) = view.broken_rule(held, self.spend.method) {
                return self.covenant(Check::Inputs, rule.to_string());
            }
        } else if self.input != seat.input {
            return self.covenant(
                Check::Inputs,
                format!("the contract must be input {}, and is input {}", seat.input, self.input),
            );
        }
        if held.is_forged() {
            return self.covenant(
                Check::Identity,
                "the coin is a look-alike: no genesis or genuine call prescribed it",
            );
        }
        if seat.floating.is_some() {
            if let Some(lie) = view.misreport(held, self.spend.method) {
                return self.covenant(Check::Inputs, lie);
            }
        } else if let Some(input) = self.false_companion() {
            return self.covenant(
                Check::Inputs,
                format!("the coin at input {input} is not the companion that the call presents"),
            );
        }
        if let Some(own) = &held.true_state {
            let shown = |state: &Value| Dynamic::of(&held.contract().state, state);
            let mut finding: Finding =
                self.covenant(Check::State, "the call presents a false state");
            finding.diagnostic.notes.push(format!(
                "the coin's: {}\n presented: {}",
                shown(own),
                shown(&held.state.value)
            ));
            return finding;
        }
        if tampering.shown.is_some() {
            return self
                .covenant(Check::Preimage, "the unlocking items describe another transaction");
        }
        if let Some(fault) = self.run.fault {
            let mut finding: Finding = self.fault(fault);
            if self.call.spends.len() <= seat.companions.len() {
                let note: &str = "a companion is missing: call them together, with `Wallet::joint`";
                finding.diagnostic.notes.push(note.into());
            }
            return finding;
        }
        let ending: Option<Ending> =
            Ending::of(held, self.spend.method, self.run, &transaction.outputs).ok();
        if let Some(finding) = ending.as_ref().and_then(|ending| self.outputs(ending)) {
            return finding;
        }
        if ending.as_ref().is_some_and(|it| it.has_stray_input(transaction.inputs.len())) {
            let title = "a coin that pays its own fee must be the only input";
            return self.finding(Check::Inputs, title, self.ending_place(), "this ending applies");
        }
        if self.spend.ending != self.run.ending {
            let title: String = format!(
                "the call claims ending {}, and its branches lead to {}",
                self.spend.ending, self.run.ending
            );
            return self.finding(Check::Branch, title, self.ending_place(), "this ending applies");
        }
        if let Some(sighash) = tampering.sighash {
            return self.covenant(
                Check::Preimage,
                format!("the call is signed with the sighash type {sighash:?}"),
            );
        }
        if let Some(rule) =
            self.broken_rule(ending.is_some_and(|ending| ending.state_output.is_some()))
        {
            return self.covenant(Check::Inputs, &rule);
        }
        let artifact: Artifact = Artifact::sharing(held.parts());
        let map = artifact.source_map(self.spend.script());
        let place: Option<&Place> = failure.place.and_then(|at| map?.place_at(at.offset));
        let place: &Place = place.unwrap_or(&self.spend.definition().place);
        self.finding(
            Check::Unlocking,
            "the unlocking items do not suit the call",
            place,
            failure.error.to_string(),
        )
    }

    fn false_companion(&self) -> Option<usize> {
        let Sent { transaction, spends, .. } = self.call;
        let is_true = |input: usize| {
            let is_there = |spend: &&Spend| input_of(transaction, spend).ok() == Some(input);
            spends.iter().find(is_there).is_some_and(|spend| {
                spend.held.true_state.is_none() && spend.definition().seat.input == input
            })
        };
        let mut inputs =
            self.spend.definition().seat.companions.iter().map(|companion| companion.input);
        if self.run.fault.is_some() { None } else { inputs.find(|input| !is_true(*input)) }
    }

    pub(super) fn ending_place(&self) -> &'a Place {
        &self.spend.definition().body.endings()[self.run.ending].place
    }

    fn broken_rule(&self, has_state_output: bool) -> Option<String> {
        let Sent { transaction, prevouts, .. } = self.call;
        let view = View { transaction, prevouts, input: self.input };
        self.spend.held.binding().broken_rule(self.spend, view, has_state_output)
    }

    fn fault(&self, Fault { cause, place }: Fault<'a>) -> Finding {
        let method = self.spend.definition();
        let operands: Operands<'_> = Operands {
            graph: &method.graph,
            is_floating: method.seat.floating.is_some(),
            run: self.run,
        };
        let (mut finding, node): (Finding, NodeId) = match cause {
            Cause::Argument => {
                let why = check_bounds(&method.args, &self.spend.args)
                    .err()
                    .map(|error| error.to_string());
                let title = "an argument is outside its bounds";
                let values = vec![("args".into(), method.args.clone(), self.spend.args.clone())];
                let finding = self.finding(Check::Argument, title, place, why.unwrap_or_default());
                return Finding { values, ..finding };
            }
            Cause::Wait { lock, until } => {
                let mut finding: Finding = self.finding(
                    Check::TimeLock,
                    "the transaction does not wait as long as it must",
                    place,
                    waiting(lock, until),
                );
                let transaction: &Transaction = &self.call.transaction;
                let (lock_time, sequence): (u32, u32) =
                    (transaction.lock_time, transaction.inputs[self.input].sequence);
                finding.diagnostic.notes.push(format!(
                    "its lock time is {lock_time}, and the input's sequence {sequence:#010x}"
                ));
                return finding;
            }
            Cause::Check { label, condition } => {
                let mut finding: Finding =
                    self.finding(NAMED, format!("the check \"{label}\" failed"), place, "");
                let culprit: NodeId = operands.culprit(condition);
                // A field's place is where its record was read, which says nothing.
                if !matches!(method.graph[culprit].op, crate::ir::Op::Field(_)) {
                    self.point(
                        &mut finding,
                        &method.graph[culprit].place,
                        operands.verdict(culprit),
                    );
                }
                (finding, culprit)
            }
            Cause::Partial { node, why, check } => {
                let title: String = check.map_or(why.to_string(), |label| {
                    format!("the check \"{label}\" failed: {why}")
                });
                (
                    self.finding(
                        check.map_or(Check::Operation, |_| NAMED),
                        title,
                        place,
                        operands.undefined(node),
                    ),
                    node,
                )
            }
        };
        if let Cause::Check { label, .. } | Cause::Partial { check: Some(label), .. } = cause {
            finding.label = label.to_owned();
        }
        finding.values = operands.inputs(node);
        for (name, ty, value) in &finding.values {
            finding.diagnostic.notes.push(format!(
                "{} = {}",
                escaped(name),
                Dynamic::of(ty, value)
            ));
        }
        finding
    }
}

fn waiting(lock: Lock, until: u32) -> String {
    match lock {
        Lock::Height => format!("waits for height {until}"),
        Lock::Time => format!("waits for the time {until}"),
        Lock::Blocks => format!("waits until the coin is {until} blocks old"),
        Lock::Intervals => {
            format!("waits until the coin is {} seconds old", until.saturating_mul(512))
        }
    }
}
