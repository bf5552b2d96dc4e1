//! Why a call was refused. The script gave the verdict; the source is replayed only to name the
//! cause, so an accepted call pays nothing for this.

mod diagnosis;
mod operands;
mod outputs;

use std::fmt;

use diagnosis::Diagnosis;

use super::sign::input_of;
use super::signed::Sent;
use super::unlock::Spend;
use super::{CallError, Log, Trace};
use crate::artifact::source::Diagnostic;
use crate::chain::{Reason, Refusal, ScriptError, ScriptFailure, Transaction};
use crate::ir::eval::{Run, Timing};
use crate::ir::{Place, Type, Value};
use crate::text::escaped;

/// The rule of a contract that a refused call broke.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Check<'a> {
    /// The author's check with this label.
    Named(&'a str),
    /// An argument is outside its bounds.
    Argument,
    /// Outside any check, an operation has no value: an index, a divisor, a conversion, a wrong
    /// signature, or a next state or an amount that is out of bounds.
    Operation,
    /// A time lock is not met, or not yet.
    TimeLock,
    /// The outputs are not those that the contract prescribes.
    Outputs,
    /// The call claims an ending that its branches do not lead to.
    Branch,
    /// The state that the call presents is not the coin's.
    State,
    /// The coin only looks like one that its genesis or its minter prescribed.
    Identity,
    /// The contract is not at its input, a companion is not as presented, or the other inputs, the
    /// sequence or the version are not as the script needs.
    Inputs,
    /// The unlocking items describe another transaction, or are signed with another sighash type.
    Preimage,
    /// An unlocking item, or the signed transaction, was altered in some other way.
    Unlocking,
}

/// Stands for any of the author's checks; the label is kept beside it.
const NAMED: Check<'static> = Check::Named("");

/// A refusal, in the contract's own terms. It displays as rustc's errors do.
#[derive(Clone)]
pub struct Explanation {
    check: Option<Check<'static>>,
    label: String,
    refusal: Refusal,
    diagnostic: Diagnostic,
    logs: Vec<Log>,
    #[cfg_attr(not(feature = "npm"), expect(dead_code, reason = "the message has them too"))]
    pub(crate) values: Vec<Named>,
    call: Sent,
    /// The spend, and the input, that it is about.
    subject: (usize, usize),
}

/// A cause, on its way to being an [`Explanation`].
struct Finding {
    check: Option<Check<'static>>,
    label: String,
    diagnostic: Diagnostic,
    values: Vec<Named>,
}

/// A prop, a state field or an argument that went into a failed check.
type Named = (String, Type, Value);

impl Spend {
    /// Whether its script failed for an opcode that came with an upgrade of the chain.
    fn is_ahead_of_chain(&self, failure: &ScriptFailure) -> bool {
        self.held.target().spec().has_introspection
            && self.held.cash_rules().has_functions()
            && failure.error == ScriptError::BadOpcode
    }
}

impl Explanation {
    pub(super) fn of(call: Sent, refusal: Refusal) -> CallError {
        let failure: Option<&ScriptFailure> =
            if let Reason::Script(failure) = &refusal.reason { Some(failure) } else { None };
        let inputs = call.spends.iter().map(|spend| input_of(&call.transaction, spend).ok());
        let blamed: Option<(usize, usize)> = failure.and_then(|failure| {
            Some((inputs.clone().position(|input| input == Some(failure.input))?, failure.input))
        });
        let subject: (usize, usize) =
            blamed.unwrap_or((0, inputs.clone().next().flatten().unwrap_or(0)));
        let spend: &Spend = &call.spends[subject.0];
        let timing: Option<Timing> = call.transaction.inputs.get(subject.1).map(|input| Timing {
            lock_time: call.transaction.lock_time,
            sequence: input.sequence,
        });
        let run: Run<'_> = spend.held.evaluate(spend.method, &spend.args, timing, None);
        let diagnosis: Diagnosis<'_> =
            Diagnosis { call: &call, spend, input: subject.1, run: &run };
        let Finding { check, label, mut diagnostic, values } = match (failure, blamed) {
            (Some(failure), Some(_)) if spend.is_ahead_of_chain(failure) => {
                let mut finding = diagnosis.ledger(&refusal.reason);
                let note = "the script needs the rules of May 2026, and this chain lacks them; \
                            `build_artifact_under` builds for older ones";
                finding.diagnostic.notes.push(note.into());
                finding
            }
            (Some(failure), Some(_)) => diagnosis.script(failure),
            _ => diagnosis.ledger(&refusal.reason),
        };
        let logs: Vec<Log> = run.logs.iter().map(Log::of).collect();
        diagnostic.notes.extend(logs.iter().map(|log| format!("log {}", escaped(log))));
        let (contract, method): (&str, &str) =
            (&spend.held.contract().name, &spend.definition().name);
        diagnostic.notes.push(escaped(format!("`{contract}.{method}` was {refusal}")).to_string());
        if check == Some(Check::Unlocking) && !call.tampering.any {
            diagnostic.title = "the script refused a call that the contract allows".into();
            return CallError::Internal(diagnostic.to_string());
        }
        CallError::Refused(Box::new(Explanation {
            check,
            label,
            refusal,
            diagnostic,
            logs,
            values,
            call,
            subject,
        }))
    }

    /// The contract's rule that the call broke. There is none when it was something else that the
    /// chain refused, such as a spent coin or too low a fee.
    pub fn check(&self) -> Option<Check<'_>> {
        self.check.map(|check| if check == NAMED { Check::Named(&self.label) } else { check })
    }

    /// The cause, in one line.
    pub fn message(&self) -> &str {
        &self.diagnostic.title
    }

    /// Where in the contract's source.
    pub fn place(&self) -> Option<&Place> {
        self.diagnostic.place()
    }

    /// The text of that line, if the artifact has it.
    pub fn source_line(&self) -> Option<&str> {
        self.call.spends[self.subject.0].held.parts().sources.line(self.place()?)
    }

    /// The chain's own verdict.
    pub fn refusal(&self) -> &Refusal {
        &self.refusal
    }

    /// What the contract logged before the fault.
    pub fn logs(&self) -> &[Log] {
        &self.logs
    }

    /// The transaction that was refused.
    pub fn transaction(&self) -> &Transaction {
        &self.call.transaction
    }

    /// The covenant's script again, opcode by opcode, unless the transaction is too malformed to run.
    pub fn trace(&self) -> Option<Trace> {
        Some(Trace::of(
            &self.call.spends[self.subject.0],
            &self.call.spend_case().ok()?,
            self.subject.1,
        ))
    }
}

impl fmt::Display for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.diagnostic.fmt(formatter)
    }
}

impl fmt::Debug for Explanation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}
