//! One program at a time for each saved file, so that none overwrites another's moves.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use same_file::Handle;

/// A lock on `FILE.lock`, since a save replaces `FILE` itself. The system releases it when the
/// program ends, however that happens.
pub struct Claim {
    path: PathBuf,
    _locked: File,
}

impl Claim {
    pub fn on(file: &Path) -> io::Result<Claim> {
        let path = followed(file).with_added_extension("lock");
        loop {
            let locked = File::options().append(true).create(true).open(&path)?;
            locked.try_lock().map_err(|error| match error {
                TryLockError::WouldBlock => io::Error::other("another program is playing from it"),
                TryLockError::Error(error) => error,
            })?;
            // The last holder may have removed this file between the opening and the locking.
            let own = Handle::from_file(locked.try_clone()?)?;
            if Handle::from_path(&path).is_ok_and(|named| named == own) {
                return Ok(Claim { path, _locked: locked });
            }
        }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

/// Where `path` leads, whether or not a file is there yet.
pub fn followed(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let step = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    std::iter::successors(Some(path.to_owned()), step).take(MOST_LINKS).last().unwrap_or_default()
}
