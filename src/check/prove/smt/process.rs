//! The solver as a child process: one for each query, which it reads from standard input.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::Duration;

use dashu_int::IBig;
use rustc_hash::FxHashSet;

use crate::check::prove::{ProveError, Unproved, Why};
use crate::hash::sha256;

/// How long the solver may take to say what it is.
const START: Duration = Duration::from_secs(60);

pub(in crate::check::prove) struct Solver {
    program: PathBuf,
    /// The digest of each query that has been found to have no model.
    proved: Mutex<FxHashSet<[u8; 32]>>,
    /// What it calls itself.
    pub(in crate::check::prove) version: String,
}

pub(super) enum Reply {
    NoModel,
    /// The value of each name that was asked for. True is 1.
    Model(Vec<(String, IBig)>),
    /// It gave up.
    Unknown,
    /// It was stopped.
    Late,
}

impl Solver {
    /// Checks that `program` runs, and can tell a true query from a false one.
    pub(in crate::check::prove) fn start(program: &Path) -> Result<Solver, ProveError> {
        let mut solver = Solver {
            program: program.to_owned(),
            proved: Mutex::default(),
            version: String::new(),
        };
        let failed = |why: String| ProveError::Solver { program: program.to_owned(), why };
        let query = "(get-info :version)\n(check-sat)\n(assert false)\n(check-sat)\n";
        let said = solver.run(query, START).map_err(|error| failed(error.to_string()))?;
        match Vec::from_iter(said.unwrap_or_default().lines().map(str::trim))[..] {
            [version, "sat", "unsat"] => {
                solver.version = version.split('"').nth(1).unwrap_or(version).to_owned();
                Ok(solver)
            }
            _ => Err(failed("it does not answer as z3 does".into())),
        }
    }

    pub(super) fn ask(&self, query: &str, limit: Duration) -> Result<Reply, Unproved> {
        let digest = sha256(query.as_bytes());
        let proved = || self.proved.lock().unwrap_or_else(PoisonError::into_inner);
        if proved().contains(&digest) {
            return Ok(Reply::NoModel);
        }
        let said = self.run(query, limit).map_err(|error| Why::Solver(error.to_string()))?;
        let Some(said) = said else { return Ok(Reply::Late) };
        // An error in the query comes first, so it is never taken for an answer.
        match said.split_once('\n').map(|(first, rest)| (first.trim(), rest)) {
            Some(("unsat", _)) => {
                proved().insert(digest);
                Ok(Reply::NoModel)
            }
            Some(("sat", values)) => Ok(Reply::Model(read_values(values))),
            Some(("unknown", _)) => Ok(Reply::Unknown),
            Some(("timeout", _)) => Ok(Reply::Late),
            _ => Err(Why::Solver(format!("it said `{:.200}`", said.trim())).into()),
        }
    }

    /// All that it prints, unless it takes longer than `limit`.
    fn run(&self, input: &str, limit: Duration) -> std::io::Result<Option<String>> {
        if limit.is_zero() {
            return Ok(None);
        }
        // Its own limit ends it even if this process is killed first.
        let own_limit = format!("-T:{}", limit.as_secs().min(1 << 21) + 2);
        let mut child = Command::new(&self.program)
            .args(["-smt2", "-in", "-memory:4096", &own_limit])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()?;
        let (stdin, stdout) = (child.stdin.take(), child.stdout.take());
        let (sender, receiver) = mpsc::channel();
        let input = input.to_owned();
        // If it stops reading, what it prints says why.
        std::thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(input.as_bytes())));
        std::thread::spawn(move || {
            let mut said = String::new();
            let read = stdout.map_or(Ok(0), |mut pipe| pipe.read_to_string(&mut said));
            sender.send(read.map(|_| said))
        });
        let said = receiver.recv_timeout(limit).ok();
        drop(child.kill());
        child.wait()?;
        said.transpose()
    }
}

/// Reads the reply to `get-value`. A bit-vector whose name starts with `s` has a sign.
fn read_values(reply: &str) -> Vec<(String, IBig)> {
    let mut words = reply.split(|it: char| it.is_whitespace() || "()".contains(it));
    let mut next = || words.find(|word| !word.is_empty());
    let mut values = Vec::new();
    while let Some((name, word)) = next().zip(next()) {
        let vector = |digits: &str, bits: usize| {
            let value = IBig::from_str_radix(digits, 1 << bits).ok()?;
            let room = IBig::ONE << (bits * digits.len());
            Some(if name.starts_with('s') && &value * 2 >= room { value - room } else { value })
        };
        let value = match word.split_at_checked(2) {
            Some(("#x", digits)) => vector(digits, 4),
            Some(("#b", digits)) => vector(digits, 1),
            _ if word == "-" => next().and_then(|size| size.parse().ok()).map(|size: IBig| -size),
            _ => word.parse().ok().or(word.parse::<bool>().ok().map(IBig::from)),
        };
        values.extend(value.map(|value| (name.to_owned(), value)));
    }
    values
}
