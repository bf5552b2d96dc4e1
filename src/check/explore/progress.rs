//! A line on a terminal that shows how far a search has come.

use std::io::{IsTerminal, Write, stderr};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(250);
const ERASE_LINE: &str = "\r\x1b[K";

pub(super) struct Progress {
    last: Instant,
    is_shown: bool,
}

impl Progress {
    pub(super) fn new() -> Progress {
        Progress { last: Instant::now(), is_shown: false }
    }

    pub(super) fn show(&mut self, visited: usize, found: usize, calls: u64) {
        if self.last.elapsed() >= INTERVAL && stderr().is_terminal() {
            (self.last, self.is_shown) = (Instant::now(), true);
            let _cosmetic = write!(
                stderr(),
                "{ERASE_LINE}exploring: {visited} of {found} states, {calls} calls"
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_shown {
            let _cosmetic = write!(stderr(), "{ERASE_LINE}");
        }
    }
}
