//! All that is needed to find a deployed contract again, as one file.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::chain::network_name;
use super::terms::Mark;
use super::{Chain, OperateError, Provenance, Terms};
use crate::artifact::outline;
use crate::input::{self, MAX_SIZE};
use crate::replace::{Lock, replace_file, replace_file_hastily};
use crate::{CallError, Dynamic, PubKey};

const FORMAT: &str = "covenantry-instance";
const VERSION: u64 = 1;

/// One deployed contract: its artifact and props, where its coins were last seen, and each
/// transaction that has been made for it and may not have arrived. It holds no secret.
#[derive(Clone, Debug)]
pub struct InstanceFile {
    pub(super) path: PathBuf,
    pub(super) content: Content,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Content {
    format: String,
    version: u64,
    network: String,
    pub(super) start: Start,
    /// The contract's coins at earlier looks, oldest first. The older ones serve after a
    /// replacement or a reorganisation.
    #[serde(default)]
    pub(super) seen: Vec<Vec<Mark>>,
    /// The calls that their makers have not acknowledged.
    #[serde(default)]
    pub(super) calls: Vec<Unacknowledged>,
    pub(super) contract: Terms,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Start {
    /// Its coin is the first output of whichever of these transactions stands.
    Deployment { state: Dynamic, attempt: Attempt },
    /// Somebody else deployed it.
    Coin(Mark),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Unacknowledged {
    pub(super) payer: PubKey,
    pub(super) coin: Mark,
    pub(super) attempt: Attempt,
}

/// Read first, since a newer file may differ in everything else.
#[derive(Deserialize)]
#[serde(expecting = "an object with a `format`")]
pub(super) struct Header {
    format: Option<String>,
    version: Option<u64>,
}

impl Header {
    pub(super) fn check(text: &str, format: &str, known: u64) -> Result<(), String> {
        let header: Header = input::json(text, MAX_SIZE).map_err(|why| why.to_string())?;
        match header.version {
            _ if header.format.as_deref() != Some(format) => {
                Err(format!("this is another kind of file: its `format` is not \"{format}\""))
            }
            Some(version) if version != known => Err(format!(
                "it has version {version}, and the newest that this release reads is {known}"
            )),
            _ => Ok(()),
        }
    }
}

pub(super) fn lock(path: &Path) -> Result<Lock, OperateError> {
    Lock::on(path).map_err(|why| OperateError::in_file(path, why))
}

pub(super) fn exists(path: &Path) -> Result<bool, OperateError> {
    path.try_exists().map_err(|why| OperateError::in_file(path, why))
}

pub(super) fn in_the_way(path: &Path) -> OperateError {
    OperateError::in_file(
        path,
        "the file exists and holds something else, and is never overwritten",
    )
}

impl InstanceFile {
    pub(super) fn new(path: &Path, chain: &Chain, contract: Terms, start: Start) -> InstanceFile {
        let content = Content {
            format: FORMAT.to_owned(),
            version: VERSION,
            network: network_name(chain.provider().network()).to_owned(),
            start,
            seen: Vec::new(),
            calls: Vec::new(),
            contract,
        };
        InstanceFile { path: path.to_owned(), content }
    }

    /// Writes a new file for a coin that has been [checked](Terms::check_coin). A file that
    /// follows the same contract already is left as it is.
    ///
    /// # Errors
    /// If another file is at `path`, or none can be written.
    pub fn create(
        path: impl AsRef<Path>,
        chain: &Chain,
        terms: &Terms,
        checked: &Provenance,
    ) -> Result<InstanceFile, OperateError> {
        let (path, first) = (path.as_ref(), checked.first.as_ref().unwrap_or(&checked.coin));
        let _lock = lock(path)?;
        if exists(path)? {
            let is_same = |file: &InstanceFile| {
                file.first(chain)
                    .is_ok_and(|mark| mark.is_some_and(|it| it.outpoint == first.outpoint()))
            };
            return InstanceFile::load(path).ok().filter(is_same).ok_or_else(|| in_the_way(path));
        }
        let mut file = InstanceFile::new(path, chain, terms.clone(), Start::Coin(Mark::of(first)));
        file.content.seen.push(vec![Mark::of(&checked.coin)]);
        file.save().map(|()| file)
    }

    /// Reads a file.
    ///
    /// # Errors
    /// If it cannot be read, is of another kind or a newer version, or passes 256 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<InstanceFile, OperateError> {
        let path = path.as_ref();
        let read = || -> Result<Content, Box<dyn std::error::Error>> {
            let text = input::read_file(path, MAX_SIZE)?;
            Header::check(&text, FORMAT, VERSION)?;
            Ok(input::json(&text, MAX_SIZE)?)
        };
        let content = read().map_err(|why| OperateError::in_file(path, why))?;
        Ok(InstanceFile { path: path.to_owned(), content })
    }

    /// Whether the file at `path` says that it is an instance file, sound or not.
    pub fn is_at(path: impl AsRef<Path>) -> bool {
        let header = crate::read_json::<Header>(path, MAX_SIZE);
        header.is_ok_and(|header| header.format.as_deref() == Some(FORMAT))
    }

    /// The contract and its props.
    pub fn terms(&self) -> &Terms {
        &self.content.contract
    }

    pub(super) fn check_chain(&self, chain: &Chain) -> Result<(), OperateError> {
        let (artifact, provider) = (self.terms().artifact().target(), chain.provider().target());
        let (own, found) = (&self.content.network, network_name(chain.provider().network()));
        if artifact != provider {
            Err(CallError::WrongTarget { artifact, provider }.into())
        } else if own != found {
            let why = format!("its network is `{own}`, and the chain's is `{found}`");
            Err(OperateError::in_file(&self.path, why))
        } else {
            Ok(())
        }
    }

    fn text(&self) -> String {
        outline(&serde_json::to_string(&self.content).expect("every key is a string")) + "\n"
    }

    /// The caller holds the file's lock.
    pub(super) fn save(&self) -> Result<(), OperateError> {
        let saved = replace_file(&self.path, self.text().as_bytes(), MAX_SIZE);
        saved.map_err(|why| OperateError::in_file(&self.path, why))
    }

    /// As [`save`](InstanceFile::save), for a change that a power cut may undo.
    pub(super) fn save_hastily(&self) -> Result<(), OperateError> {
        let saved = replace_file_hastily(&self.path, self.text().as_bytes(), MAX_SIZE);
        saved.map_err(|why| OperateError::in_file(&self.path, why))
    }
}
