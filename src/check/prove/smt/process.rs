//! The solver as a child process: one for each query, which it reads from standard input.

use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::check::prove::{ProveError, Unproved, Why};
use crate::hash::sha256;

/// How long the solver may take to say what it is.
const START: Duration = Duration::from_secs(60);
/// The most by which a query's time is stretched because the machine is busy.
const MAX_QUEUED: Duration = Duration::from_secs(6);
/// Added to each wait, so that ever shorter ones do not follow each other.
const LAST_LOOK: Duration = Duration::from_millis(20);

pub(in crate::check::prove) struct Solver {
    program: PathBuf,
    is_cvc5: bool,
    /// By each query's digest: its last reply, and how long it was given for that.
    replies: Mutex<FxHashMap<[u8; 32], (Reply, Duration)>>,
    /// What it calls itself.
    pub(in crate::check::prove) version: String,
}

/// z3's ways to search for whole numbers. Each is sometimes lost where another is not.
#[derive(Clone, Copy)]
pub(super) enum Tactic {
    Usual,
    /// With the query as it stands, and no variable solved for beforehand.
    Direct,
    Older,
}

#[derive(Clone)]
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
        let failed = |why: String| ProveError::Solver { program: program.to_owned(), why };
        let banner = run(Command::new(program).arg("--version"), "", START);
        let banner = banner.map_err(|error| failed(error.to_string()))?.unwrap_or_default();
        let (is_cvc5, mut words) = (banner.contains("cvc5"), banner.split_whitespace());
        let number = words.find(|word| word.starts_with(|it: char| it.is_ascii_digit()));
        let version = format!("{}{}", if is_cvc5 { "cvc5 " } else { "" }, number.unwrap_or("?"));
        let solver =
            Solver { program: program.to_owned(), is_cvc5, replies: Mutex::default(), version };
        let answer = |truth: bool| {
            solver.ask(&format!("(set-logic ALL)\n(assert {truth})\n(check-sat)\n"), START).ok()
        };
        match [true, false].map(answer) {
            [Some(Reply::Model(_)), Some(Reply::NoModel)] => Ok(solver),
            _ => Err(failed("it does not answer as z3 or cvc5 does".into())),
        }
    }

    pub(super) fn ask(&self, query: &str, limit: Duration) -> Result<Reply, Unproved> {
        let digest = sha256(query.as_bytes());
        let replies = || self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        match replies().get(&digest) {
            Some((Reply::Late, given)) if *given < limit => {}
            Some((reply, _)) => return Ok(reply.clone()),
            None => {}
        }
        let said = run(&mut self.command(limit), query, limit);
        let said = said.map_err(|error| Why::Solver(error.to_string()))?;
        let said = said.unwrap_or("timeout\n".into());
        // An error in the query comes first, so it is never taken for an answer.
        let reply = match said.split_once('\n').map(|(first, rest)| (first.trim(), rest)) {
            Some(("unsat", _)) => Reply::NoModel,
            Some(("sat", values)) => Reply::Model(read_values(values)),
            Some(("unknown", _)) => Reply::Unknown,
            Some(("timeout", _)) => Reply::Late,
            _ => return Err(Why::Solver(format!("it said `{:.200}`", said.trim())).into()),
        };
        replies().insert(digest, (reply.clone(), limit));
        Ok(reply)
    }

    /// `query`, to be answered in this way.
    pub(super) fn phrased(&self, query: &str, tactic: Tactic) -> String {
        match tactic {
            _ if self.is_cvc5 => query.to_owned(),
            Tactic::Usual => query.to_owned(),
            Tactic::Direct => query.replace("(check-sat)", "(check-sat-using smt)"),
            Tactic::Older => format!("(set-option :smt.arith.solver 2)\n{query}"),
        }
    }

    /// Its own limit on time ends it even if this process is killed first.
    fn command(&self, limit: Duration) -> Command {
        let (mut command, seconds) =
            (Command::new(&self.program), limit.as_secs().min(1 << 21) + MAX_QUEUED.as_secs() + 2);
        match self.is_cvc5 {
            true => command.args(["--lang=smt2", &format!("--tlimit={seconds}000")]),
            false => command.args(["-smt2", "-in", "-memory:4096", &format!("-T:{seconds}")]),
        };
        command
    }
}

/// All that `command` prints, unless it takes longer than `limit`.
fn run(command: &mut Command, input: &str, limit: Duration) -> std::io::Result<Option<String>> {
    if limit.is_zero() {
        return Ok(None);
    }
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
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
    let (start, mut said) = (Instant::now(), None);
    while said.is_none()
        && let Some(left) =
            limit.saturating_add(time_queued(child.id())).checked_sub(start.elapsed())
    {
        said = match receiver.recv_timeout(left.saturating_add(LAST_LOOK)) {
            Err(RecvTimeoutError::Disconnected) => Some(Err(ErrorKind::BrokenPipe.into())),
            received => received.ok(),
        };
    }
    drop(child.kill());
    child.wait()?;
    said.transpose()
}

/// How long the process has waited for a core, where Linux tells. That is not counted against its
/// turn, or a busy machine would stop queries that were about to be answered.
fn time_queued(process: u32) -> Duration {
    let figures = std::fs::read_to_string(format!("/proc/{process}/schedstat")).unwrap_or_default();
    let nanoseconds = figures.split(' ').nth(1).and_then(|it| it.parse().ok());
    Duration::from_nanos(nanoseconds.unwrap_or(0)).min(MAX_QUEUED)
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
