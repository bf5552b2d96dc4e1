//! Which endings were taken, and which checks were seen both to pass and to refuse.

mod lcov;
mod report;
mod sheet;

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use sheet::Sheet;

use super::CheckError;
use crate::Artifact;
use crate::artifact::Parts;
use crate::input::{self, InputError};
use crate::runtime::watch::{self, Seen, Watcher};

const VERSION: u32 = 1;

/// A tally of the calls that scripts have judged, for each contract and target. It displays as a
/// table. Clones share one tally, so tests and threads can add to it together.
///
/// ```
/// use covenantry::check::Coverage;
/// use covenantry::contracts::counter::{Count, Counter, Increment};
/// use covenantry::prelude::*;
///
/// let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("alice"));
/// chain.fund(key.public(), 100_000)?;
/// let (wallet, artifact) = (Wallet::new(&chain, &key), build_artifact(Counter, chain.target())?);
/// let counter = wallet.deploy(&artifact, (), Count { count: 0 }, 1_000)?;
///
/// let coverage = Coverage::new();
/// coverage.record(|| wallet.call(&counter, Increment {}))?;
/// coverage.assert_complete();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Coverage(Arc<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    sheets: Vec<Sheet>,
    /// The artifacts seen so far, each with its sheet.
    known: Vec<(Arc<Parts>, usize)>,
}

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    contracts: Vec<Sheet>,
}

/// Read first, since a newer file may differ in everything else.
#[derive(Deserialize)]
#[serde(expecting = "saved coverage: an object with a `version`")]
struct Header {
    version: u32,
}

fn unreadable(error: InputError) -> CheckError {
    CheckError::Format(error.to_string())
}

impl Tally {
    fn add(&mut self, sheet: Sheet) -> usize {
        match self.sheets.iter().position(|own| own.is_like(&sheet)) {
            Some(index) => {
                self.sheets[index].add(&sheet);
                index
            }
            None => {
                self.sheets.push(sheet);
                self.sheets.len() - 1
            }
        }
    }

    fn sheet(&mut self, parts: &Arc<Parts>) -> &mut Sheet {
        let found = self.known.iter().find(|(known, _)| Arc::ptr_eq(known, parts));
        let index: usize = found.map(|(_, index)| *index).unwrap_or_else(|| {
            let index: usize = self.add(Sheet::blank(parts));
            self.known.push((parts.clone(), index));
            index
        });
        &mut self.sheets[index]
    }
}

impl Coverage {
    /// An empty tally. A contract joins it with its first call.
    pub fn new() -> Coverage {
        Coverage::default()
    }

    /// Lists `artifact` from the start, so that it is missed if nothing calls it.
    #[must_use]
    pub fn expecting<C>(self, artifact: &Artifact<C>) -> Coverage {
        self.tally().sheet(&artifact.parts);
        self
    }

    /// Runs `body`, and counts every call that it sends on this thread, through any provider, and
    /// those of any exploration that it runs. Each covenant of a joint transaction counts.
    pub fn record<T>(&self, body: impl FnOnce() -> T) -> T {
        let coverage: Coverage = self.clone();
        let watcher: Watcher = Arc::new(move |seen: Seen<'_>| {
            for spend in &seen.call.spends {
                let marks: Vec<sheet::Mark> = sheet::marks(spend, seen);
                coverage.tally().sheet(spend.held.parts()).count(spend.method, &marks);
            }
        });
        watch::during(vec![watcher], body)
    }

    /// Adds another tally's counts to this one.
    pub fn merge(&self, other: &Coverage) {
        for sheet in other.sheets() {
            self.tally().add(sheet);
        }
    }

    /// The counts, to merge with those of another test binary.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&Saved { version: VERSION, contracts: self.sheets() })
            .expect("a tally has only strings and numbers")
    }

    /// Reads what [`to_json`](Coverage::to_json) wrote.
    ///
    /// # Errors
    /// If `json` is anything else, or is of another version.
    pub fn from_json(json: &str) -> Result<Coverage, CheckError> {
        let Header { version } = input::json(json, input::MAX_SIZE).map_err(unreadable)?;
        if version != VERSION {
            return Err(CheckError::Format(format!("it has version {version}, not {VERSION}")));
        }
        let Saved { contracts, .. } = input::json(json, input::MAX_SIZE).map_err(unreadable)?;
        Ok(Coverage(Arc::new(Mutex::new(Tally { sheets: contracts, known: Vec::new() }))))
    }

    /// Reads a file that holds what [`to_json`](Coverage::to_json) wrote.
    ///
    /// # Errors
    /// If the file cannot be read, or as [`from_json`](Coverage::from_json).
    pub fn load(path: impl AsRef<Path>) -> Result<Coverage, CheckError> {
        Coverage::from_json(&input::read_file(path.as_ref(), input::MAX_SIZE).map_err(unreadable)?)
    }

    fn sheets(&self) -> Vec<Sheet> {
        let mut sheets: Vec<Sheet> = self.tally().sheets.clone();
        sheets.sort_by(|a, b| (&a.contract, a.target).cmp(&(&b.contract, b.target)));
        sheets
    }

    fn tally(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
