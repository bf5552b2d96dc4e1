//! The file of running matches. Keys and moves determine a match's transactions, so only they are
//! kept, and the file stays small enough to write before every answer.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use covenantry::Target;
use serde::{Deserialize, Serialize};

use crate::table::Fallible;

const FORMAT: &str = "covenantry-rooms";
const VERSION: u64 = 1;
const LARGEST: u64 = 64 << 20;

/// Read first, since a newer file may differ in everything else.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Saved {
    #[serde(flatten)]
    header: Header,
    pub target: Target,
    pub rooms: BTreeMap<String, SavedMatch>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedMatch {
    pub keys: String,
    /// The cells, in the order that they were marked.
    pub moves: Vec<i64>,
}

impl Saved {
    pub fn new(target: Target, rooms: BTreeMap<String, SavedMatch>) -> Saved {
        Saved { header: Header { format: FORMAT.into(), version: VERSION }, target, rooms }
    }

    /// Gives nothing if there is no such file yet.
    pub fn load(path: &Path) -> Fallible<Option<Saved>> {
        match fs::metadata(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(error.into()),
            Ok(file) if file.is_file() && file.len() <= LARGEST => {}
            Ok(_) => return Err(format!("it is no plain file of at most {LARGEST} bytes").into()),
        }
        let text: String = fs::read_to_string(path)?;
        let text: &str = text.trim_start_matches('\u{feff}');
        let Header { format, version } = serde_json::from_str(text)?;
        if format != FORMAT {
            return Err(format!("its `format` is not \"{FORMAT}\"").into());
        } else if version != VERSION {
            return Err(format!("it has version {version}, and this server reads {VERSION}").into());
        }
        Ok(Some(serde_json::from_str(text)?))
    }

    /// Writes beside the file and renames, so that a kill leaves the old content or the new.
    pub fn write(&self, path: &Path) -> Fallible {
        let path: PathBuf = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let temporary: PathBuf = path.with_added_extension("new");
        let mut file: File = File::create(&temporary)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.sync_all()?;
        Ok(fs::rename(temporary, path)?)
    }
}
