//! Proves, with a solver, that a script does what its source says. `docs/proving.md` is its manual.
//!
//! It shares no code with the compiler. The [`machine`] runs a script on [`terms`], [`meaning`]
//! reads the source, and [`spend`] says what a transaction is and when the source allows one.
//! [`theorems`] puts those together, [`search`] and [`smt`] decide, [`sampling`] looks for a quick
//! counterexample, and [`replay`] tries to make one real.

#[cfg(test)]
mod bending;
mod cache;
mod cuts;
mod induction;
mod jobs;
mod machine;
mod meaning;
mod quotients;
mod recipes;
mod replay;
mod report;
mod sampling;
mod search;
mod smt;
mod spend;
mod terms;
#[cfg(test)]
mod tests;
mod theorems;
mod tree;
mod values;
mod witness;

use std::fmt;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use report::{Proof, Theorem, Verdict};

use crate::Artifact;
use crate::ir::Place;
use crate::text::escaped;
use jobs::Job;
use report::Part;
use search::Search;
use smt::Solver;
use terms::Term;

/// Room for a walk over the deepest term. Only what is used is ever backed by memory.
const STACK_BYTES: usize = 512 << 20;

/// Proves all that it can of an artifact, as a default [`Prover`] does.
///
/// # Errors
/// If there is no solver.
pub fn prove<C>(artifact: &Artifact<C>) -> Result<Proof, ProveError> {
    Prover::new().prove(artifact)
}

/// Why the prover could not start. What it finds, or fails to find, is never an error.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ProveError {
    /// The solver cannot be run.
    #[error(
        "cannot run the solver `{}`: {why}. Install z3, version 5, with `pip install z3-solver`, \
         or give its path in COVENANTRY_SOLVER",
        escaped(program.display())
    )]
    #[non_exhaustive]
    Solver {
        /// What was run.
        program: PathBuf,
        /// What went wrong.
        why: String,
    },
}

/// How to prove: with which solver, for how long, and what.
#[derive(Clone)]
#[must_use]
pub struct Prover {
    solver: PathBuf,
    timeout: Duration,
    theorems: Vec<Theorem>,
    cache: Option<PathBuf>,
    progress: Arc<dyn Fn(usize, usize) + Send + Sync>,
}

impl Prover {
    /// Every theorem, with no cache, by the z3 that `COVENANTRY_SOLVER` names or that is on the path.
    pub fn new() -> Prover {
        let named = std::env::var_os("COVENANTRY_SOLVER").filter(|name| !name.is_empty());
        Prover {
            solver: named.map_or("z3".into(), PathBuf::from),
            timeout: Duration::from_secs(600),
            theorems: vec![Theorem::Soundness, Theorem::Converse, Theorem::Invariants],
            cache: None,
            progress: Arc::new(|_, _| {}),
        }
    }

    /// Runs this z3, or for a second opinion this cvc5.
    pub fn solver(self, program: impl Into<PathBuf>) -> Prover {
        Prover { solver: program.into(), ..self }
    }

    /// Gives up on all that is left after this long. The default is ten minutes.
    pub fn timeout(self, timeout: Duration) -> Prover {
        // Longer than any run, and short enough to add to the clock.
        Prover { timeout: timeout.min(Duration::from_secs(1 << 30)), ..self }
    }

    /// Proves this theorem and no other.
    pub fn only(self, theorem: Theorem) -> Prover {
        Prover { theorems: vec![theorem], ..self }
    }

    /// Keeps each finished proof in this folder, and believes what it finds there.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Prover {
        Prover { cache: Some(folder.into()), ..self }
    }

    /// Calls `report` with the number of parts that are done, and of all parts, as each is done.
    pub fn progress(self, report: impl Fn(usize, usize) + Send + Sync + 'static) -> Prover {
        Prover { progress: Arc::new(report), ..self }
    }

    /// Proves what it can, on every core.
    ///
    /// # Errors
    /// If there is no solver.
    pub fn prove<C>(&self, artifact: &Artifact<C>) -> Result<Proof, ProveError> {
        let (artifact, solver) = (artifact.dynamic(), Solver::start(&self.solver)?);
        let slot = self
            .cache
            .as_ref()
            .map(|it| cache::Slot::new(it, &artifact, &self.theorems, &solver.version));
        let cached = slot.as_ref().and_then(cache::Slot::load);
        let is_cached = cached.is_some();
        let parts = cached.unwrap_or_else(|| self.parts(&artifact, &solver));
        slot.filter(|_| !is_cached).into_iter().for_each(|slot| slot.save(&parts));
        let mut proof = Proof {
            contract: artifact.name().to_owned(),
            target: artifact.target(),
            // Asking only for invariants that nobody wrote proves nothing.
            verdict: parts.iter().map(|part| part.verdict).max().unwrap_or(Verdict::NotProved),
            solver: solver.version,
            is_cached,
            parts,
            assumptions: Vec::new(),
        };
        let is_proved = |theorem| proof.verdict_on(theorem) == Some(Verdict::Proved);
        proof.assumptions = report::assumptions(proof.target, is_proved);
        Ok(proof)
    }

    fn parts(&self, artifact: &Artifact, solver: &Solver) -> Vec<Part> {
        let jobs = Vec::from_iter(self.theorems.iter().flat_map(|it| Job::all_of(artifact, *it)));
        let mut parts = Vec::from_iter(jobs.iter().map(|job| job.part(artifact)));
        let (deadline, next) = (Instant::now() + self.timeout, AtomicUsize::new(0));
        let work =
            |done: mpsc::Sender<(usize, Part)>| {
                while let Some(at) =
                    Some(next.fetch_add(1, Ordering::Relaxed)).filter(|at| *at < jobs.len())
                {
                    let run = || jobs[at].run(artifact, Search::new(solver, deadline));
                    let why = Some("The prover failed, by a fault of its own.".to_owned());
                    let part = catch_unwind(AssertUnwindSafe(run));
                    drop(done.send((
                        at,
                        part.unwrap_or_else(|_| Part { why, ..jobs[at].part(artifact) }),
                    )));
                }
            };
        std::thread::scope(|scope| {
            let (done, results) = mpsc::channel();
            for _ in 0..std::thread::available_parallelism().map_or(1, NonZero::get).min(jobs.len())
            {
                let (done, worker) =
                    (done.clone(), std::thread::Builder::new().stack_size(STACK_BYTES));
                // A part that no thread takes stays not proved.
                drop(worker.spawn_scoped(scope, move || work(done)));
            }
            drop(done);
            (self.progress)(0, jobs.len());
            for (count, (at, part)) in results.into_iter().enumerate() {
                parts[at] = part;
                (self.progress)(count + 1, jobs.len());
            }
        });
        parts
    }
}

impl Default for Prover {
    fn default() -> Prover {
        Prover::new()
    }
}

impl fmt::Debug for Prover {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = formatter.debug_struct("Prover");
        shown.field("solver", &self.solver).field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// Something to prove, with the words and the place by which a report names it.
#[derive(Clone)]
struct Condition {
    what: String,
    place: Place,
    holds: Term,
}

impl Condition {
    fn new(what: impl Into<String>, place: &Place, holds: Term) -> Condition {
        Condition { what: what.into(), place: place.clone(), holds: holds.truth() }
    }
}

/// An implication that is known to be true. It is used only once its premise is proved.
struct Lemma {
    premise: Term,
    /// A truth on each side of which the premise is plain.
    case: Term,
    conclusion: Term,
}

/// Why a part is not proved, and the condition at which that showed.
struct Unproved {
    why: Why,
    condition: Option<Condition>,
}

enum Why {
    Unmodelled(String),
    Undecided,
    /// The solver has a counterexample, which may be no real spend.
    Doubted,
    /// The same, but its arithmetic is wrong, beside a product that the solver may take as unknown.
    Misled,
    /// The opcode that the condition names may write into one of the script's own pushes.
    AltersPush,
    /// A coin that has the invariants, and a call that may not keep them.
    NotInductive(String),
    /// What is wrong with the taproot tree, which no solver is asked about.
    Tree(&'static str),
    Solver(String),
}

impl Unproved {
    fn unmodelled(what: impl Into<String>) -> Unproved {
        Why::Unmodelled(what.into()).into()
    }

    fn about(self, condition: &Condition) -> Unproved {
        Unproved { condition: Some(condition.clone()), ..self }
    }
}

impl From<Why> for Unproved {
    fn from(why: Why) -> Unproved {
        Unproved { why, condition: None }
    }
}
