//! A bot's process, and all that can go wrong with it.

use std::io::{self, Write};
use std::process::{ExitStatus, Stdio};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::time::timeout;

use crate::protocol::{ANSWER, Square, quoted};

/// The most that a program may write for one move, on both of its outputs together.
const MOST_OUTPUT: usize = 1 << 20;
/// How long a program has to take in a line, and to leave once its input has ended.
const GRACE: Duration = Duration::from_millis(500);
/// The shell's exit codes for a command that it cannot run, or cannot find.
const NOT_RUN: [i32; 2] = [126, 127];

/// Why a bot gave no move.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    #[error("it gave no answer in {} ms", .0.as_millis())]
    Slow(Duration),
    #[error("it wrote over {MOST_OUTPUT} bytes without an answer")]
    Flood,
    #[error("it died ({0})")]
    Died(String),
    #[error("{0}")]
    Nonsense(String),
    /// The command line is at fault, so further games would be no different.
    #[error("it is no stock bot, and cannot be run ({0})")]
    NotRun(String),
}

pub struct Program {
    child: Child,
    input: Option<ChildStdin>,
    output: Lines<ChildStdout>,
    errors: Lines<ChildStderr>,
    last_error: String,
    /// What marks its log on standard error, if that is shown.
    log: Option<String>,
    pub has_answered: bool,
}

impl Program {
    pub fn start(line: &str, log: Option<String>) -> io::Result<Program> {
        let (shell, flag): (&str, &str) = if cfg!(unix) { ("sh", "-c") } else { ("cmd", "/C") };
        let mut command: Command = Command::new(shell);
        command.args([flag, line]).kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it can be ended with all that it starts.
        #[cfg(unix)]
        command.process_group(0);
        let mut child: Child = command.spawn()?;
        Ok(Program {
            input: child.stdin.take(),
            output: Lines::new(child.stdout.take().expect("it is piped")),
            errors: Lines::new(child.stderr.take().expect("it is piped")),
            child,
            last_error: String::new(),
            log,
            has_answered: false,
        })
    }

    /// A program that does not listen is found out when its answer is due.
    pub async fn tell(&mut self, line: &str) {
        let Some(input) = &mut self.input else { return };
        let line: String = format!("{line}\n");
        if !matches!(timeout(GRACE, input.write_all(line.as_bytes())).await, Ok(Ok(()))) {
            self.input = None;
        }
    }

    pub async fn answer(&mut self, patience: Duration) -> Result<Square, Fault> {
        match timeout(patience, self.read_answer()).await {
            Err(_) => Err(Fault::Slow(patience)),
            Ok(Ok(None)) => Err(self.obituary().await),
            Ok(Ok(Some(answer))) => {
                self.has_answered = true;
                answer.trim().parse().map_err(Fault::Nonsense)
            }
            Ok(Err(fault)) => Err(fault),
        }
    }

    /// Ends its input, gives it a moment to leave, and then ends it. The exit status is there if
    /// it left by itself.
    pub async fn stop(&mut self) -> Option<ExitStatus> {
        self.input = None;
        let drain = async { while let Ok(Some(_)) = self.read_answer().await {} };
        let has_left: bool = timeout(GRACE, drain).await.is_ok();
        let last_words = async {
            while has_left && !self.errors.has_ended && self.errors.unanswered <= MOST_OUTPUT {
                self.errors.fill().await;
                self.log_errors();
            }
        };
        drop(timeout(GRACE, last_words).await);
        self.kill();
        self.child.wait().await.ok().filter(|status| status.code().is_some() || has_left)
    }

    /// The text of the next answer, unless the output ends first.
    async fn read_answer(&mut self) -> Result<Option<String>, Fault> {
        loop {
            self.log_errors();
            while let Some(line) = self.output.next() {
                if let Some(answer) = line.strip_prefix(ANSWER) {
                    (self.output.unanswered, self.errors.unanswered) = (0, 0);
                    return Ok(Some(answer.to_owned()));
                }
                self.show(&line);
            }
            if self.output.unanswered + self.errors.unanswered > MOST_OUTPUT {
                return Err(Fault::Flood);
            } else if self.output.has_ended {
                return Ok(None);
            }
            tokio::select! {
                () = self.output.fill() => {}
                () = self.errors.fill(), if !self.errors.has_ended => {}
            }
        }
    }

    async fn obituary(&mut self) -> Fault {
        let status: Option<ExitStatus> = self.stop().await;
        let mut how: String = status.map_or("it closed its output".into(), |it| it.to_string());
        if !self.last_error.is_empty() {
            how += &format!(", after {}", quoted(&self.last_error));
        }
        match status.and_then(|status| status.code()) {
            Some(code) if NOT_RUN.contains(&code) && !self.has_answered => Fault::NotRun(how),
            _ => Fault::Died(how),
        }
    }

    fn log_errors(&mut self) {
        while let Some(line) = self.errors.next() {
            self.show(&line);
            if !line.is_empty() {
                self.last_error = line;
            }
        }
    }

    fn show(&self, line: &str) {
        if let Some(name) = &self.log {
            drop(writeln!(io::stderr(), "[{name}] {line}"));
        }
    }

    fn kill(&mut self) {
        // There is an id only until the child is reaped, so it cannot be another's by now.
        #[cfg(unix)]
        if let Some(group) =
            self.child.id().and_then(|id| rustix::process::Pid::from_raw(id as i32))
        {
            let _ = rustix::process::kill_process_group(group, rustix::process::Signal::KILL);
        }
        drop(self.child.start_kill());
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        self.kill();
    }
}

/// The lines of a pipe, with a count of its bytes, so that an endless line is noticed too.
struct Lines<R> {
    pipe: R,
    partial: Vec<u8>,
    whole: std::collections::VecDeque<String>,
    /// The bytes since the last answer.
    unanswered: usize,
    has_ended: bool,
}

impl<R: AsyncRead + Unpin> Lines<R> {
    fn new(pipe: R) -> Lines<R> {
        Lines { pipe, partial: Vec::new(), whole: [].into(), unanswered: 0, has_ended: false }
    }

    async fn fill(&mut self) {
        let mut chunk: [u8; 8192] = [0; 8192];
        let length: usize = self.pipe.read(&mut chunk).await.unwrap_or(0);
        (self.unanswered, self.has_ended) = (self.unanswered + length, length == 0);
        for piece in chunk[..length].split_inclusive(|&byte| byte == b'\n') {
            self.partial.extend(piece);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
        if self.has_ended && !self.partial.is_empty() {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        self.whole.push_back(String::from_utf8_lossy(&self.partial).trim_end().to_owned());
        self.partial.clear();
    }

    fn next(&mut self) -> Option<String> {
        self.whole.pop_front()
    }
}
