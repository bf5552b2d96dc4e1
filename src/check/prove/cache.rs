//! Remembers what has been proved. Anything else is worked out again.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::report::Part;
use super::{Theorem, Verdict};
use crate::Artifact;
use crate::hash::sha256;
use crate::input;
use crate::replace::replace_file;

/// Of the file, and of what the prover means by a proof. It rises whenever either changes.
const VERSION: u32 = 7;

#[derive(Serialize, Deserialize)]
struct Saved {
    version: u32,
    key: String,
    parts: Vec<Part>,
}

pub(super) struct Slot {
    key: String,
    path: PathBuf,
}

impl Slot {
    pub(super) fn new(
        folder: &Path,
        artifact: &Artifact,
        theorems: &[Theorem],
        solver: &str,
    ) -> Slot {
        let all = format!(
            "{VERSION} {} {theorems:?} {solver:?} {}",
            env!("CARGO_PKG_VERSION"),
            artifact.to_json()
        );
        let key = hex::encode(sha256(all.as_bytes()));
        Slot { path: folder.join(format!("{key}.json")), key }
    }

    /// A file that cannot be read is as good as none.
    pub(super) fn load(&self) -> Option<Vec<Part>> {
        let text = input::read_file(&self.path, input::MAX_SIZE).ok()?;
        let Saved { version, key, parts } = input::json(&text, input::MAX_SIZE).ok()?;
        (version == VERSION && key == self.key && is_proved(&parts)).then_some(parts)
    }

    /// A proof that cannot be saved is still a proof.
    pub(super) fn save(self, parts: &[Part]) {
        let saved = Saved { version: VERSION, key: self.key, parts: parts.to_vec() };
        if let (true, Ok(text), Some(folder)) =
            (is_proved(parts), serde_json::to_vec(&saved), self.path.parent())
        {
            drop(
                std::fs::create_dir_all(folder)
                    .and_then(|()| replace_file(&self.path, &text, input::MAX_SIZE)),
            );
        }
    }
}

fn is_proved(parts: &[Part]) -> bool {
    !parts.is_empty() && parts.iter().all(|part| part.verdict == Verdict::Proved)
}
