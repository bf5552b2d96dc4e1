//! The `covenantry` command: judges and traces spend cases, and shows what an artifact holds.

mod audit;
mod inspect;
mod trace;
mod verify;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use covenantry::chain::{Flags, ScriptFailure, SpendCase};
use covenantry::{Artifact, InputError};

/// Judges and traces spend cases, and shows what a compiled contract holds.
#[derive(Parser)]
#[command(name = "covenantry", version, after_help = EXIT_CODES)]
struct Cli {
    /// Print JSON in place of text
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "\
A file named - is standard input.

Exit codes:
  0  all is well
  1  a script fails, or an audit has a finding that is not allowed
  2  the arguments or the input cannot be read
  3  no script fails, but one met a limit of Covenantry's own";

#[derive(Subcommand)]
enum Command {
    /// Print one verdict a line for a file of spend cases
    Verify(verify::Options),
    /// Step through one input of a spend case
    Trace(trace::Options),
    /// Show an artifact's ABI, state layout, assembly and bytes by source line
    Inspect(inspect::Options),
    /// Look for known kinds of mistake in an artifact
    Audit(audit::Options),
}

#[derive(Args)]
struct Rules {
    /// Apply only the rules that a block must obey
    #[arg(long)]
    consensus: bool,
    /// Read OP_CAT Layer's unknown rules strictly, as the simulator does
    #[arg(long, conflicts_with = "consensus")]
    strict: bool,
}

impl Rules {
    fn flags(&self) -> Flags {
        match (self.consensus, self.strict) {
            (true, _) => Flags::Consensus,
            (_, true) => Flags::Strict,
            _ => Flags::Standard,
        }
    }
}

/// How a run ended, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Ok,
    Limit,
    Fail,
    Unreadable,
}

impl Status {
    fn of(verdict: &Result<(), ScriptFailure>) -> Status {
        match verdict {
            Ok(()) => Status::Ok,
            Err(failure) if failure.limit().is_some() => Status::Limit,
            Err(_) => Status::Fail,
        }
    }

    fn word(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::Limit => "limit",
            Status::Fail => "fail",
            Status::Unreadable => "error",
        }
    }

    fn code(self) -> ExitCode {
        ExitCode::from(match self {
            Status::Ok => 0,
            Status::Fail => 1,
            Status::Unreadable => 2,
            Status::Limit => 3,
        })
    }
}

#[derive(Debug, thiserror::Error)]
enum Error {
    #[error("{0}")]
    Input(String),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
}

fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn in_file(path: &Path, why: impl Display) -> Error {
    let name: PathBuf = if is_stdin(path) { "standard input".into() } else { path.into() };
    Error::Input(format!("{}: {why}", name.display()))
}

fn open(path: &Path) -> Result<Box<dyn Read>, Error> {
    if is_stdin(path) {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).map_err(|error| in_file(path, error))?))
}

/// One result for each line, and at least one.
fn read_cases(path: &Path) -> Result<Vec<Result<SpendCase, InputError>>, Error> {
    match SpendCase::read(open(path)?) {
        Ok(cases) if cases.is_empty() => Err(in_file(path, InputError::Empty)),
        cases => cases.map_err(|error| in_file(path, error)),
    }
}

fn read_artifact(path: &Path) -> Result<Artifact, Error> {
    Artifact::read(open(path)?).map_err(|error| in_file(path, error))
}

/// Text from a file, kept from breaking lines or driving the terminal.
fn printable(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.replace(|c: char| c.is_control() || reorders(c), " ")
}

fn main() -> ExitCode {
    let Cli { json, command } = Cli::parse();
    let mut out: BufWriter<io::StdoutLock<'_>> = BufWriter::new(io::stdout().lock());
    let outcome: Result<Status, Error> = match command {
        Command::Verify(options) => options.run(json, &mut out),
        Command::Trace(options) => options.run(json, &mut out),
        Command::Audit(options) => options.run(json, &mut out),
        Command::Inspect(options) => options.run(json, &mut out),
    };
    match out.flush().map_err(Error::from).and(outcome) {
        Ok(status) => status.code(),
        // The reader has gone, as `head` does. The code is the one that a shell gives for that.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => 141.into(),
        Err(error) => {
            // If this cannot be written either, the code still tells.
            drop(writeln!(io::stderr(), "error: {}", printable(&error.to_string())));
            Status::Unreadable.code()
        }
    }
}
