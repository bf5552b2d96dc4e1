//! A covenant's script, opcode by opcode, beside its source.

use std::fmt;

use super::unlock::Spend;
use crate::Artifact;
use crate::artifact::SourceMap;
use crate::chain::{Flags, ScriptFailure, SpendCase};
use crate::ir::Place;
use crate::text::escaped;

/// One run of a covenant's script. It displays a line for each opcode, under its source line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trace {
    /// The opcodes that ran, in order.
    pub steps: Vec<TraceStep>,
    /// The input's verdict.
    pub verdict: Result<(), ScriptFailure>,
}

/// An opcode, and the stacks just before it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TraceStep {
    /// Its offset in the script, in bytes.
    pub offset: usize,
    /// Its name.
    pub opcode: String,
    /// The stack, bottom first.
    pub stack: Vec<Vec<u8>>,
    /// The alt stack, bottom first.
    pub alt_stack: Vec<Vec<u8>>,
    /// The source that it serves.
    pub place: Option<Place>,
    /// That line's text.
    pub line: Option<String>,
}

impl Trace {
    pub(super) fn of(spend: &Spend, case: &SpendCase, input: usize) -> Trace {
        let artifact: Artifact = Artifact::sharing(spend.held.parts());
        let map: Option<SourceMap<'_>> = artifact.source_map(spend.script());
        let mut steps: Vec<TraceStep> = Vec::new();
        let mut latest: Option<&Place> = None;
        let verdict = case.trace(input, Flags::Strict, |step| {
            let Some(at) = step.place else { return };
            if !step.executed || !spend.runs_in(step.script) {
                return;
            }
            // An opcode of a function serves the source of its call.
            let place = map.as_ref().and_then(|map| map.place_at(at.offset)).or(latest);
            latest = place;
            steps.push(TraceStep {
                offset: at.offset,
                opcode: at.opcode_name(),
                stack: step.stack().map(<[u8]>::to_vec).collect(),
                alt_stack: step.alt_stack().map(<[u8]>::to_vec).collect(),
                line: place.and_then(|place| artifact.source_line(place)).map(str::to_owned),
                place: place.cloned(),
            });
        });
        Trace { steps, verdict: verdict.unwrap_or(Ok(())) }
    }
}

/// An item in hex, with the middle of a long one left out.
pub(super) fn abridged(item: &[u8], most: usize) -> String {
    match item.len() {
        0 => "<>".to_owned(),
        length if length <= most => hex::encode(item),
        length => format!(
            "{}..{}({length})",
            hex::encode(&item[..most / 2]),
            hex::encode(&item[length - 2..])
        ),
    }
}

impl fmt::Display for Trace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |stack: &[Vec<u8>]| {
            stack.iter().map(|item| abridged(item, 8)).collect::<Vec<String>>().join(" ")
        };
        let mut current: Option<(&str, u32)> = None;
        for TraceStep { offset, opcode, stack, alt_stack, place, line } in &self.steps {
            if let Some(Place { file, line: number, .. }) = place
                && current.replace((file, *number)) != Some((file, *number))
            {
                writeln!(
                    formatter,
                    "# {}:{number}  {}",
                    escaped(file),
                    escaped(line.as_deref().unwrap_or_default().trim())
                )?;
            }
            writeln!(
                formatter,
                "{offset:>6}  {opcode:<22} [{}] alt [{}]",
                shown(stack),
                shown(alt_stack)
            )?;
        }
        match &self.verdict {
            Ok(()) => formatter.write_str("ok"),
            Err(failure) => write!(formatter, "fail: {failure}"),
        }
    }
}
