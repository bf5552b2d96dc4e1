//! `covenantry prove`.

use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use covenantry::check::{Prover, Theorem, Verdict};

use crate::{Error, Status, read_artifact};

#[derive(clap::Args)]
pub struct Options {
    /// A compiled contract
    artifact: PathBuf,
    /// Prove this and nothing else
    #[arg(long, value_enum)]
    only: Option<Only>,
    /// Give up on all that is left after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u64,
    /// The z3 to run, or a cvc5 [default: COVENANTRY_SOLVER, or else z3]
    #[arg(long, value_name = "PATH")]
    solver: Option<PathBuf>,
    /// Where finished proofs are kept [default: covenantry/proofs in the user's cache]
    #[arg(long, value_name = "FOLDER")]
    cache: Option<PathBuf>,
    /// Neither believe nor keep an earlier proof
    #[arg(long, conflicts_with = "cache")]
    no_cache: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Only {
    /// The script accepts only what the source allows
    Soundness,
    /// The script accepts all that the source allows
    Converse,
    /// Every call keeps the author's invariants
    Invariants,
}

fn usual_cache() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let root = named("XDG_CACHE_HOME").or_else(|| named("LOCALAPPDATA"));
    Some(root.or_else(|| Some(named("HOME")?.join(".cache")))?.join("covenantry/proofs"))
}

/// A terminal gets one line that changes. A log gets a line for each part, once the proof is slow.
fn show_progress(start: Instant, done: usize, all: usize) {
    let (line, mut out) = (format!("proving: {done} of {all} parts done"), io::stderr());
    drop(match out.is_terminal() {
        true if done == all => write!(out, "\r\x1b[K"),
        true => write!(out, "\r{line}"),
        false if start.elapsed() > Duration::from_secs(10) => writeln!(out, "{line}"),
        false => Ok(()),
    });
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let (artifact, start) = (read_artifact(&self.artifact)?, Instant::now());
        let mut prover = Prover::new()
            .timeout(Duration::from_secs(self.timeout))
            .progress(move |done, all| show_progress(start, done, all));
        if let Some(solver) = self.solver {
            prover = prover.solver(solver);
        }
        if let Some(folder) = self.cache.or_else(usual_cache).filter(|_| !self.no_cache) {
            prover = prover.cache(folder);
        }
        if let Some(only) = self.only {
            prover = prover.only(match only {
                Only::Soundness => Theorem::Soundness,
                Only::Converse => Theorem::Converse,
                Only::Invariants => Theorem::Invariants,
            });
        }
        let proof = prover.prove(&artifact).map_err(|error| Error::Input(error.to_string()))?;
        if json {
            writeln!(out, "{:#}", serde_json::json!(proof))?;
        } else {
            writeln!(out, "{proof}")?;
        }
        Ok(match proof.verdict() {
            Verdict::Proved => Status::Ok,
            Verdict::Refuted => Status::Fail,
            _ => Status::Limit,
        })
    }
}
