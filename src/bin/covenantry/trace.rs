//! `covenantry trace`.

use std::io::{self, Write};
use std::path::PathBuf;

use covenantry::Artifact;
use covenantry::artifact::SourceMap;
use covenantry::chain::{Flags, ScriptFailure, ScriptKind, SpendCase, Step};
use covenantry::ir::Place;
use serde_json::{Value, json};

use crate::verify::{Upgrade, write_verdict};
use crate::{Error, Rules, Status, in_file, is_stdin, printable, read_artifact, read_cases};

#[derive(clap::Args)]
pub struct Options {
    /// Spend cases, one JSON object a line
    file: PathBuf,
    /// The case, by name or by position from 1 [default: the first that fails, or the first]
    #[arg(long, value_name = "NAME|N")]
    case: Option<String>,
    /// The input, from 0 [default: the one that fails, or 0]
    #[arg(long, value_name = "N")]
    input: Option<usize>,
    /// The contract's artifact, to show each opcode under its source line
    #[arg(long, value_name = "FILE")]
    artifact: Option<PathBuf>,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    upgrade: Upgrade,
    /// Also show the opcodes of branches that are not taken
    #[arg(long)]
    all: bool,
    /// Show long items and deep stacks whole
    #[arg(long)]
    full: bool,
}

/// The most of a stack that a step shows without `--full`, so that output follows the steps alone.
#[derive(Clone, Copy)]
struct Shown {
    items: usize,
    bytes: usize,
}

const IN_TEXT: Shown = Shown { items: 8, bytes: 8 };
const IN_JSON: Shown = Shown { items: 64, bytes: 1_024 };

/// Writes the steps of one run.
struct Printer<'a, W> {
    out: &'a mut W,
    json: bool,
    full: bool,
    source: Option<(&'a Artifact, SourceMap<'a>)>,
    /// Whether the contract is a redeem script, so that the locking script has no source.
    is_p2sh: bool,
    script: Option<ScriptKind>,
    line: Option<(&'a str, u32)>,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        if is_stdin(&self.file) && self.artifact.as_deref().is_some_and(is_stdin) {
            return Err(Error::Input("only one file can be standard input".to_owned()));
        }
        let case: SpendCase = self.choose_case()?;
        let failure = case.verify(self.rules.flags()).err();
        let input = self.input.or(failure.as_ref().map(|failure| failure.input)).unwrap_or(0);
        let inputs: usize = case.prevouts().len();
        if input >= inputs {
            let why: String = format!("there is no input {input}: the last is {}", inputs - 1);
            return Err(in_file(&self.file, why));
        }
        let artifact: Option<Artifact> = self.artifact.as_deref().map(read_artifact).transpose()?;
        let source = artifact.as_ref().map(|artifact| {
            let map: SourceMap<'_> = source_map(artifact, &case, input).ok_or_else(|| {
                let (name, target) = (printable(artifact.name()), artifact.target());
                Error::Input(format!("input {input} runs no script of `{name}` for {target}"))
            })?;
            Ok::<_, Error>((artifact, map))
        });
        let source: Option<(&Artifact, SourceMap<'_>)> = source.transpose()?;
        if !json {
            let name: String = match case.name.as_str() {
                "" => String::new(),
                name => format!(" \"{}\"", printable(name)),
            };
            writeln!(out, "case{name} on {}, input {input}", case.target())?;
        }
        let is_p2sh = redeem_script(&case, input).is_some();
        let mut printer =
            Printer { out, json, full: self.full, source, is_p2sh, script: None, line: None };
        let mut written: io::Result<()> = Ok(());
        let verdict = case.trace(input, self.rules.flags(), |step| {
            if written.is_ok() && (step.executed || self.all) {
                written = printer.write(step);
            }
        });
        written?;
        let verdict: Result<(), ScriptFailure> = verdict.expect("the input exists");
        // An input's run does not show the token rules, which may be why the case was chosen.
        let whole = failure.filter(|failure| failure.input_at_fault().is_none());
        let verdict = verdict.and(whole.map_or(Ok(()), Err));
        Ok(write_verdict(out, &case, &verdict, json, false)?)
    }

    fn choose_case(&self) -> Result<SpendCase, Error> {
        let cases = read_cases(&self.file)?.into_iter();
        let mut cases: Vec<_> =
            cases.map(|case| case.map(|case| self.upgrade.apply(case))).collect();
        let named = |name: &str| {
            cases.iter().position(|case| case.as_ref().is_ok_and(|case| case.name == name)).or_else(
                || {
                    cases.iter().position(|case| {
                        case.as_ref().is_ok_and(|case| printable(&case.name) == name)
                    })
                },
            )
        };
        let index: usize = match &self.case {
            Some(wanted) => named(wanted)
                .or_else(|| wanted.parse::<usize>().ok()?.checked_sub(1))
                .filter(|index| *index < cases.len())
                .ok_or_else(|| {
                    in_file(&self.file, format!("none of its {} cases is `{wanted}`", cases.len()))
                })?,
            None => {
                let passes = |case: &SpendCase| case.verify(self.rules.flags()).is_ok();
                cases.iter().position(|case| !case.as_ref().is_ok_and(passes)).unwrap_or(0)
            }
        };
        cases.swap_remove(index).map_err(|error| in_file(&self.file, error))
    }
}

/// The redeem script that `input` reveals, if it runs one.
fn redeem_script(case: &SpendCase, input: usize) -> Option<Vec<u8>> {
    let (mut pushed, mut is_run) = (None, false);
    let _verdict = case.trace(input, Flags::Loose, |step| match step.script {
        ScriptKind::Unlocking => pushed = step.stack().next_back().map(<[u8]>::to_vec),
        kind => is_run |= kind == ScriptKind::Redeem,
    });
    pushed.filter(|_| is_run)
}

fn source_map<'a>(artifact: &'a Artifact, case: &SpendCase, input: usize) -> Option<SourceMap<'a>> {
    if artifact.target() != case.target() {
        return None;
    }
    if let Some(redeem) = redeem_script(case, input) {
        return artifact.source_map(&redeem);
    }
    match case.transaction().inputs[input].witness.as_slice() {
        [] => artifact.source_map(&case.prevouts()[input].script),
        // The leaf lies under the control block, and under any annex.
        witness => witness.iter().rev().skip(1).take(2).find_map(|leaf| artifact.source_map(leaf)),
    }
}

impl<'a, W: Write> Printer<'a, W> {
    fn write(&mut self, step: &Step<'_>) -> io::Result<()> {
        let offset: Option<usize> = step.place.map(|place| place.offset);
        let opcode: Option<String> = step.place.map(|place| place.opcode_name());
        let has_source = match step.script {
            ScriptKind::Unlocking | ScriptKind::Function => false,
            ScriptKind::Locking => !self.is_p2sh,
            _ => true,
        };
        let source = self.source.as_ref().filter(|_| has_source);
        let source: Option<(&'a Place, Option<&'a str>)> = source.and_then(|(artifact, map)| {
            let place: &'a Place = map.place_at(offset?)?;
            Some((place, artifact.source_line(place).map(str::trim)))
        });
        if self.json {
            let mut line: Value = json!({
                "script": step.script,
                "offset": offset,
                "opcode": opcode,
                "executed": step.executed,
                "stack": self.top(step.stack(), IN_JSON),
                "altStack": self.top(step.alt_stack(), IN_JSON),
            });
            for (key, depth) in
                [("below", step.stack().len()), ("altBelow", step.alt_stack().len())]
            {
                if !self.full && depth > IN_JSON.items {
                    line[key] = json!(depth - IN_JSON.items);
                }
            }
            if let Some((place, text)) = source {
                (line["place"], line["source"]) = (json!(place), json!(text));
            }
            return writeln!(self.out, "{line}");
        }
        if self.script.replace(step.script) != Some(step.script) {
            writeln!(self.out, "{}", step.script)?;
        }
        if let Some((Place { file, line, .. }, text)) = source
            && self.line.replace((file, *line)) != Some((file, *line))
        {
            let heading: String = format!("# {file}:{line}  {}", text.unwrap_or_default());
            writeln!(self.out, "{}", printable(heading.trim_end()))?;
        }
        let offset: String = offset.map(|offset| offset.to_string()).unwrap_or_default();
        let opcode: &str = opcode.as_deref().unwrap_or("end");
        if !step.executed {
            return writeln!(self.out, "{offset:>6}  ({opcode})");
        }
        write!(self.out, "{offset:>6}  {opcode:<26} {}", self.stack(step.stack()))?;
        if step.alt_stack().len() > 0 {
            write!(self.out, "  alt {}", self.stack(step.alt_stack()))?;
        }
        writeln!(self.out)
    }

    /// The top items in hex, the deepest first, with the middle of a long one left out.
    fn top<'i>(
        &self,
        items: impl DoubleEndedIterator<Item = &'i [u8]>,
        most: Shown,
    ) -> Vec<String> {
        let show = |item: &[u8]| match item.len() {
            length if self.full || length <= most.bytes => hex::encode(item),
            length => {
                let (start, end) = (hex::encode(&item[..4]), hex::encode(&item[length - 2..]));
                format!("{start}..{end}({length})")
            }
        };
        let count = if self.full { usize::MAX } else { most.items };
        let mut shown: Vec<String> = items.rev().take(count).map(show).collect();
        shown.reverse();
        shown
    }

    /// A stack as text, from bottom to top.
    fn stack<'i>(
        &self,
        items: impl DoubleEndedIterator<Item = &'i [u8]> + ExactSizeIterator,
    ) -> String {
        let depth = items.len();
        let top = self.top(items, IN_TEXT);
        let below = (depth > top.len()).then(|| format!("+{}", depth - top.len()));
        let top = top.into_iter().map(|item| if item.is_empty() { "<>".to_owned() } else { item });
        format!("[{}]", below.into_iter().chain(top).collect::<Vec<String>>().join(" "))
    }
}
