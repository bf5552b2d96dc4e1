//! The `covenantry` command: deploys, calls and follows contracts, and judges artifacts and spends.

mod audit;
mod call;
mod deploy;
mod error;
mod follow;
mod inspect;
mod key;
mod money;
mod offer;
mod options;
mod pick;
mod progress;
mod prove;
mod report;
mod secrets;
mod sim;
mod start;
mod trace;
mod trust;
mod types;
mod unambiguous;
mod values;
mod verify;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{Args, Parser, Subcommand};
use covenantry::chain::{Flags, ScriptFailure, SpendCase};
use covenantry::{Artifact, InputError};
use error::Error;

/// Deploys, calls and follows covenants, and judges their artifacts and spends.
#[derive(Parser)]
#[command(name = "covenantry", version, after_help = EXIT_CODES)]
struct Cli {
    /// Print JSON in place of text
    #[arg(long, global = true)]
    json: bool,
    /// Print only this field of the JSON, such as `outpoint` or `state.count`
    #[arg(long, global = true, value_name = "FIELD")]
    get: Option<String>,
    #[command(subcommand)]
    command: Command,
}

const EXIT_CODES: &str = "\
An artifact or a file of spend cases named - is standard input.

Exit codes:
  0  all is well
  1  the answer is no: a script fails, the chain refuses, money is short, or a check finds a fault
  2  the arguments or the input cannot be read, or the chain cannot be reached
  3  no script fails, but one met a limit of Covenantry's own, or is neither proved nor refuted";

#[derive(Subcommand)]
enum Command {
    /// Make a crate with a contract, its tests, and a binary that writes its artifacts
    New(start::New),
    /// Make, fund, mine and serve a simulated chain
    #[command(subcommand)]
    Sim(sim::Command),
    /// Make and read key files
    #[command(subcommand)]
    Key(key::Command),
    /// Lock money in a new instance of a contract
    Deploy(deploy::Options),
    /// Call a method of an instance
    Call(call::Options),
    /// Show where an instance stands
    State(follow::Options),
    /// List an instance's calls
    History(follow::Options),
    /// Print an instance's calls and events as they come, until it ends
    Watch(follow::Watch),
    /// Show the address of a key or a contract
    Address(money::AddressOf),
    /// Show what a key, an address or an instance holds
    Balance(money::Balance),
    /// Pay an address
    Send(money::Send),
    /// Raise the fee of a transaction that waits
    Bump(money::Bump),
    /// Read and sign an offer that another party has exported
    Sign(offer::Sign),
    /// Send an offer that has all of its signatures
    Submit(offer::Submit),
    /// Tell whether a coin is this contract with these props, its state, and how it began
    CheckCoin(trust::CheckCoin),
    /// Print what an artifact's contract allows, as readable source
    Explain(trust::Explain),
    /// Print one verdict a line for a file of spend cases
    Verify(verify::Options),
    /// Step through one input of a spend case
    Trace(trace::Options),
    /// Show an artifact's ABI, state layout, assembly and bytes by source line
    Inspect(inspect::Options),
    /// Look for known kinds of mistake in an artifact
    Audit(audit::Options),
    /// Prove with z3 that an artifact's scripts do just what its source says
    Prove(prove::Options),
    /// Print TypeScript for an artifact's props, state, methods and events
    Types(types::Options),
    /// Show that an OP_CAT Layer network runs covenants, which deploying there needs
    Probe(deploy::Probe),
    /// Print the script that completes this command in a shell
    Completions(start::Completions),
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

fn run() -> Result<Status, Error> {
    secrets::check_arguments()?;
    let Cli { json, get, command } = Cli::parse();
    let (json, stdout) = (json || get.is_some(), BufWriter::new(io::stdout().lock()));
    let mut out: Box<dyn Write> = match get {
        Some(field) => Box::new(pick::Picker::new(field, stdout)),
        None => Box::new(stdout),
    };
    let outcome = dispatch(command, json, &mut out);
    out.flush().map_err(Error::from).and(outcome)
}

fn dispatch(command: Command, json: bool, out: &mut impl Write) -> Result<Status, Error> {
    match command {
        Command::New(options) => options.run(json, out),
        Command::Sim(options) => options.run(json, out),
        Command::Key(options) => options.run(json, out),
        Command::Deploy(options) => options.run(json, out),
        Command::Call(options) => options.run(json, out),
        Command::State(options) => options.state(json, out),
        Command::History(options) => options.history(json, out),
        Command::Watch(options) => options.run(json, out),
        Command::Address(options) => options.run(json, out),
        Command::Balance(options) => options.run(json, out),
        Command::Send(options) => options.run(json, out),
        Command::Bump(options) => options.run(json, out),
        Command::Sign(options) => options.run(json, out),
        Command::Submit(options) => options.run(json, out),
        Command::CheckCoin(options) => options.run(json, out),
        Command::Explain(options) => options.run(json, out),
        Command::Verify(options) => options.run(json, out),
        Command::Trace(options) => options.run(json, out),
        Command::Inspect(options) => options.run(json, out),
        Command::Audit(options) => options.run(json, out),
        Command::Types(options) => options.run(json, out),
        Command::Prove(options) => options.run(json, out),
        Command::Probe(options) => options.run(json, out),
        Command::Completions(options) => options.run(out),
    }
}

fn main() -> ExitCode {
    match run() {
        Ok(status) => status.code(),
        // The reader has gone, as `head` does. The code is the one that a shell gives for that.
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => 141.into(),
        Err(error) => {
            // If this cannot be written either, the code still tells.
            drop(writeln!(io::stderr(), "{}", error.message()));
            error.status().code()
        }
    }
}
