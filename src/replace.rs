//! Writing a file so that a reader, a crash or a full disk finds the old content or the new.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::hash::sha256;

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Writes beside the file, and then renames over it. A link is followed, and permissions are kept.
/// Content of over `limit` bytes, which could not be read back, is refused.
pub(crate) fn replace_file(path: &Path, content: &[u8], limit: u64) -> io::Result<()> {
    replace_file_hastily(path, content, limit)?;
    // This makes the rename outlast a power cut, on the systems that can sync a folder.
    drop(File::open(followed(path).with_file_name(".")).and_then(|folder| folder.sync_all()));
    Ok(())
}

/// As [`replace_file`], with the rename as its last act. A power cut may bring the old content back.
pub(crate) fn replace_file_hastily(path: &Path, content: &[u8], limit: u64) -> io::Result<()> {
    if content.len() as u64 > limit {
        let why = format!("it would pass the limit of {limit} bytes");
        return Err(io::Error::new(ErrorKind::FileTooLarge, why));
    }
    let old = match fs::metadata(path) {
        Ok(old) if old.is_file() => Some(old),
        Ok(_) => {
            return Err(io::Error::new(ErrorKind::InvalidInput, "the path is not a plain file"));
        }
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let path = followed(path);
    let temporary = temporary_for(&path);
    let mut file = claim(&temporary, File::lock)?;
    let mut write = || {
        if let Some(old) = &old {
            file.set_permissions(old.permissions())?;
        }
        file.write_all(content)?;
        file.sync_all()?;
        fs::rename(&temporary, &path)
    };
    write().inspect_err(|_| drop(fs::remove_file(&temporary)))
}

/// The right to change a file, which one thread of one process has at a time. Readers need none.
#[derive(Debug)]
pub(crate) struct Lock {
    path: PathBuf,
    _held: File,
}

impl Lock {
    /// Waits for it. The system frees the lock of a process that is killed.
    pub(crate) fn on(path: &Path) -> io::Result<Lock> {
        Lock::by(path, File::lock)
    }

    /// Fails where [`on`](Lock::on) would wait.
    #[cfg(feature = "operate")]
    pub(crate) fn if_free(path: &Path) -> io::Result<Lock> {
        Lock::by(path, |file| Ok(file.try_lock()?))
    }

    fn by(path: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<Lock> {
        let path = temporary_for(&followed(path)).with_extension("lock");
        Ok(Lock { _held: claim(&path, lock)?, path })
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.path));
    }
}

/// Where `path` leads, whether or not a file is there yet.
fn followed(path: &Path) -> PathBuf {
    let step = |link: &PathBuf| Some(link.with_file_name("").join(fs::read_link(link).ok()?));
    let links = std::iter::successors(Some(path.to_owned()), step);
    links.take(MAX_LINKS + 1).last().unwrap_or_default()
}

/// Each file has one, so the next save finds what a killed one has left.
fn temporary_for(path: &Path) -> PathBuf {
    let name = sha256(path.file_name().unwrap_or_default().as_encoded_bytes());
    path.with_file_name(format!(".covenantry-{}.tmp", hex::encode(&name[..8])))
}

/// Makes a new file at `path`, and locks it. Only the holder of its lock may rename or remove it, so
/// this waits for a save that is under way, and removes the file of one that was killed.
fn claim(path: &Path, lock: fn(&File) -> io::Result<()>) -> io::Result<File> {
    loop {
        let (file, is_new) = match File::create_new(path) {
            Ok(file) => (file, true),
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            Err(_) if fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()) => {
                let why = format!("{} is in the way", crate::text::escaped(path.display()));
                return Err(io::Error::new(ErrorKind::AlreadyExists, why));
            }
            Err(_) => match File::open(path) {
                Ok(file) => (file, false),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => return Err(error),
            },
        };
        match lock(&file) {
            Err(error) if error.kind() != ErrorKind::Unsupported => return Err(error),
            _ => {}
        }
        let own = Handle::from_file(file.try_clone()?)?;
        match Handle::from_path(path) {
            Ok(named) if named == own && is_new => return Ok(file),
            Ok(named) if named == own => fs::remove_file(path)?,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_killed_saves_file_is_removed_by_the_next() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a".repeat(255));
        fs::write(temporary_for(&path), "half of a long file").unwrap();
        replace_file(&path, b"whole", 9).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"whole");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn a_save_that_fails_leaves_the_old_file() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        replace_file(&path, b"old", 3).unwrap();
        assert_eq!(replace_file(&path, b"long", 3).unwrap_err().kind(), ErrorKind::FileTooLarge);
        fs::create_dir(temporary_for(&path)).unwrap();
        assert!(replace_file(&path, b"new", 3).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"old");
    }

    #[test]
    fn racing_saves_never_mix() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("file");
        std::thread::scope(|scope| {
            for mark in 1..=4_u8 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        replace_file(path, &vec![mark; 1000 * usize::from(mark)], 4000).unwrap();
                        let found = fs::read(path).unwrap();
                        assert_eq!(found, vec![found[0]; 1000 * usize::from(found[0])]);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn a_link_to_no_file_yet_stays_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let link = folder.path().join("link");
        std::os::unix::fs::symlink("real", &link).unwrap();
        replace_file(&link, b"new", 3).unwrap();
        assert!(link.is_symlink());
        assert_eq!(fs::read(folder.path().join("real")).unwrap(), b"new");
    }
}
