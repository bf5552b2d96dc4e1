//! A sign of life on standard error, while a slow chain is read.

use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use covenantry::operate::Chain;

/// Whether a line of progress stands on the terminal. Whoever holds this may write there.
static IS_SHOWN: Mutex<bool> = Mutex::new(false);

/// Clears the line, and shows no more until the result is dropped.
pub fn pause() -> MutexGuard<'static, bool> {
    let mut is_shown = IS_SHOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if std::mem::take(&mut *is_shown) {
        drop(write!(io::stderr(), "\r\x1b[K"));
    }
    is_shown
}

/// Runs `work`. A terminal gets one line that changes each second, and a log a line every ten.
pub fn during<T>(chain: Option<&Chain>, work: impl FnOnce() -> T) -> T {
    let (is_terminal, start) = (io::stderr().is_terminal(), Instant::now());
    let period = Duration::from_secs(if is_terminal { 1 } else { 10 });
    let (done, waiting) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            while waiting.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                let task = match chain.and_then(Chain::scan_progress) {
                    Some(percent) => format!("the node is scanning its coins: {percent:.0}%"),
                    None => "reading the chain".to_owned(),
                };
                let (mut is_shown, end) = (pause(), if is_terminal { "" } else { "\n" });
                drop(write!(io::stderr(), "{task} ({} s){end}", start.elapsed().as_secs()));
                *is_shown = is_terminal;
            }
            drop(pause());
        });
        let _done = done;
        work()
    })
}
