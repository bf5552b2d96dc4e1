//! `covenantry verify`.

use std::io::{self, Write};
use std::path::PathBuf;

use covenantry::chain::{CashRules, ScriptFailure, SpendCase};
use serde_json::{Value, json};

use crate::{Error, Rules, Status, printable, read_cases};

#[derive(clap::Args)]
pub struct Options {
    /// Spend cases, one JSON object a line
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    #[command(flatten)]
    rules: Rules,
    #[command(flatten)]
    upgrade: Upgrade,
    /// End each line with the case's name
    #[arg(long)]
    names: bool,
}

#[derive(clap::Args)]
pub struct Upgrade {
    /// Judge Bitcoin Cash by the rules of May 2025, and not May 2026
    #[arg(long)]
    bch_2025: bool,
}

impl Upgrade {
    pub fn apply(&self, case: SpendCase) -> SpendCase {
        if self.bch_2025 { case.under(CashRules::May2025) } else { case }
    }
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let mut worst: Status = Status::Ok;
        for path in &self.files {
            for case in read_cases(path)? {
                let status: Status = match case.map(|case| self.upgrade.apply(case)) {
                    Ok(case) => {
                        let verdict: Result<(), ScriptFailure> = case.verify(self.rules.flags());
                        write_verdict(out, &case, &verdict, json, self.names)?
                    }
                    Err(error) => {
                        let reason: String = crate::in_file(path, error).to_string();
                        match json {
                            true => {
                                writeln!(out, "{}", json!({"verdict": "error", "reason": reason}))?
                            }
                            false => writeln!(out, "error {}", printable(&reason))?,
                        }
                        Status::Unreadable
                    }
                };
                worst = worst.max(status);
            }
        }
        Ok(worst)
    }
}

/// One line: the verdict, and for a failure its input and reason.
pub fn write_verdict(
    out: &mut impl Write,
    case: &SpendCase,
    verdict: &Result<(), ScriptFailure>,
    json: bool,
    named: bool,
) -> io::Result<Status> {
    let status: Status = Status::of(verdict);
    // The token rules judge the whole transaction, which is written as input -1.
    let input = |failure: &ScriptFailure| failure.input_at_fault().map_or(-1, |input| input as i64);
    if json {
        let mut line: Value = json!({"name": case.name, "verdict": status.word()});
        if let Err(failure @ ScriptFailure { error, place, .. }) = verdict {
            (line["input"], line["reason"]) = (json!(input(failure)), json!(error.to_string()));
            if let Some(place) = place {
                (line["script"], line["offset"]) = (json!(place.script), json!(place.offset));
                line["opcode"] = json!(place.opcode_name());
            }
        }
        writeln!(out, "{line}")?;
        return Ok(status);
    }
    write!(out, "{}", status.word())?;
    if let Err(failure @ ScriptFailure { error, place, .. }) = verdict {
        write!(out, " {} {error}", input(failure))?;
        place.map_or(Ok(()), |place| write!(out, " ({place})"))?;
    }
    if named {
        write!(out, "\t{}", printable(&case.name))?;
    }
    writeln!(out).map(|()| status)
}
