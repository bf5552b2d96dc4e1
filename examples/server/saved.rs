//! The file of rooms. Keys and moves determine a match's transactions, so only they are
//! kept, and the file stays small enough to write before every answer.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use covenantry::{Target, read_json};
use serde::{Deserialize, Serialize};

use crate::claim::followed;
use crate::table::Fallible;

const FORMAT: &str = "covenantry-rooms";
const VERSION: u64 = 2;
const LARGEST: u64 = 64 << 20;

/// Read first, since a newer file may differ in everything else.
#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Saved<Room = SavedRoom> {
    #[serde(flatten)]
    header: Header,
    pub target: Target,
    pub rooms: BTreeMap<String, Room>,
}

/// In version 1, a room is only its running match.
#[derive(Default, Serialize, Deserialize)]
pub struct SavedRoom {
    pub running: Option<SavedMatch>,
    pub last: Option<SavedMatch>,
    /// The token that holds each seat.
    pub owners: [Option<String>; 2],
    pub score: [u32; 3],
    pub ready: [bool; 2],
}

#[derive(Serialize, Deserialize)]
pub struct SavedMatch {
    pub keys: String,
    /// The cells, in the order that they were marked.
    pub moves: Vec<i64>,
}

impl Saved {
    pub fn new(target: Target, rooms: BTreeMap<String, SavedRoom>) -> Saved {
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
        let Header { format, version } = read_json(path, LARGEST)?;
        if format != FORMAT {
            return Err(format!("its `format` is not \"{FORMAT}\"").into());
        }
        match version {
            1 => {
                let Saved::<SavedMatch> { target, rooms, .. } = read_json(path, LARGEST)?;
                let room =
                    |(name, game)| (name, SavedRoom { running: Some(game), ..Default::default() });
                Ok(Some(Saved::new(target, rooms.into_iter().map(room).collect())))
            }
            VERSION => Ok(Some(read_json(path, LARGEST)?)),
            _ => {
                Err(format!("it has version {version}, and this server reads up to {VERSION}")
                    .into())
            }
        }
    }

    /// Writes beside the file and renames, so that a kill leaves the old content or the new. The
    /// caller has claimed the file, so the next write can take over what a killed one has left.
    pub fn write(&self, path: &Path) -> Fallible {
        let path: PathBuf = followed(path);
        let temporary: PathBuf = path.with_added_extension("new");
        let write = || {
            let mut file: File = File::create(&temporary)?;
            if let Ok(old) = fs::metadata(&path) {
                file.set_permissions(old.permissions())?;
            }
            file.write_all(&serde_json::to_vec(self)?)?;
            file.sync_all()?;
            fs::rename(&temporary, &path)
        };
        Ok(write().inspect_err(|_| drop(fs::remove_file(&temporary)))?)
    }
}
