//! A simulated chain that lives in a file, which processes share.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use same_file::Handle;

use super::{LedgerError, MemoryProvider, MempoolEntry, Provider, ProviderError, Tip, TxStatus};
use crate::Target;
use crate::chain::{Coin, FeeRate, Network, OutPoint, Transaction, Txid};
use crate::input::InputError;
use crate::replace::Lock;

/// A [saved ledger](MemoryProvider::save) as a provider. Each answer is of the file as it is then,
/// and each accepted transaction is in the file before the broadcast returns. Any number of threads
/// and processes can use one file, and none loses another's change.
///
/// ```
/// use covenantry::provider::LedgerFile;
/// use covenantry::{Key, MemoryProvider, Target, Wallet};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("chain.json");
/// let (mine, key) = (LedgerFile::create(&path, &MemoryProvider::new(Target::Tapscript))?, Key::random());
/// let theirs = LedgerFile::open(&path)?;
/// mine.update(|chain| chain.fund(key.public(), 5_000))??;
/// assert_eq!(Wallet::new(&theirs, &key).balance()?, 5_000);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct LedgerFile {
    path: PathBuf,
    target: Target,
    loaded: Mutex<Loaded>,
}

#[derive(Debug)]
struct Loaded {
    edition: Edition,
    chain: MemoryProvider,
}

/// Tells one content of the file from the next. Each save is a new file, and holding the old one
/// open keeps the system from giving its identity to another.
#[derive(Debug, PartialEq)]
struct Edition {
    file: Handle,
    size: u64,
    modified: Option<SystemTime>,
}

impl Edition {
    fn of(path: &Path) -> Result<Edition, InputError> {
        let file = File::open(path)?;
        let about: Metadata = file.metadata()?;
        let file = Handle::from_file(file)?;
        Ok(Edition { file, size: about.len(), modified: about.modified().ok() })
    }
}

impl Loaded {
    /// A save between the two reads makes the edition look old, which only costs another load.
    fn from(path: &Path) -> Result<Loaded, LedgerError> {
        Ok(Loaded { edition: Edition::of(path)?, chain: MemoryProvider::load(path)? })
    }
}

impl LedgerFile {
    /// Saves `chain` as a new file.
    ///
    /// # Errors
    /// If there is a file at `path`, or none can be written.
    pub fn create(path: impl AsRef<Path>, chain: &MemoryProvider) -> Result<Self, LedgerError> {
        let path = path.as_ref();
        let _lock = Lock::on(path)?;
        if path.try_exists()? {
            return Err(io::Error::new(ErrorKind::AlreadyExists, "the file exists").into());
        }
        chain.save(path)?;
        Ok(LedgerFile::holding(path, Loaded { edition: Edition::of(path)?, chain: chain.fork() }))
    }

    /// Opens a saved ledger.
    ///
    /// # Errors
    /// As [`MemoryProvider::load`].
    pub fn open(path: impl AsRef<Path>) -> Result<LedgerFile, LedgerError> {
        Ok(LedgerFile::holding(path.as_ref(), Loaded::from(path.as_ref())?))
    }

    fn holding(path: &Path, loaded: Loaded) -> LedgerFile {
        let target = loaded.chain.target();
        LedgerFile { path: path.to_owned(), target, loaded: Mutex::new(loaded) }
    }

    /// The chain as the file has it now. What is done to this copy is not saved.
    ///
    /// # Errors
    /// If the file has gone, is damaged, or has become another target's.
    pub fn view(&self) -> Result<MemoryProvider, LedgerError> {
        let mut loaded = self.loaded();
        if Edition::of(&self.path)? != loaded.edition {
            *loaded = Loaded::from(&self.path)?;
        }
        match loaded.chain.target() {
            same if same == self.target => Ok(loaded.chain.fork()),
            other => {
                Err(LedgerError::Invalid(format!("it was for {}, and is for {other}", self.target)))
            }
        }
    }

    /// Lets `change` fund, mine or set the chain, and saves the result. Other writers wait.
    ///
    /// # Errors
    /// As [`view`](LedgerFile::view), or if the file cannot be written. It is then as it was.
    pub fn update<T>(&self, change: impl FnOnce(&MemoryProvider) -> T) -> Result<T, LedgerError> {
        self.save_if(change, |_| true)
    }

    fn save_if<T>(
        &self,
        change: impl FnOnce(&MemoryProvider) -> T,
        is_changed: fn(&T) -> bool,
    ) -> Result<T, LedgerError> {
        let _lock = Lock::on(&self.path)?;
        let chain = self.view()?;
        let result = change(&chain);
        if is_changed(&result) {
            chain.save(&self.path)?;
            *self.loaded() = Loaded { edition: Edition::of(&self.path)?, chain };
        }
        Ok(result)
    }

    fn loaded(&self) -> MutexGuard<'_, Loaded> {
        self.loaded.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unreachable(&self, error: LedgerError) -> ProviderError {
        ProviderError::Connection(format!("{}: {error}", self.path.display()))
    }
}

macro_rules! ask_the_view {
    ($($name:ident($($argument:ident: $kind:ty),*) -> $answer:ty;)*) => {$(
        fn $name(&self, $($argument: $kind),*) -> Result<$answer, ProviderError> {
            self.view().map_err(|error| self.unreachable(error))?.$name($($argument),*)
        }
    )*};
}

impl Provider for LedgerFile {
    fn target(&self) -> Target {
        self.target
    }

    fn network(&self) -> Network {
        Network::Simulated
    }

    ask_the_view! {
        coins(script: &[u8]) -> Vec<Coin>;
        largest_coins(script: &[u8], count: usize) -> Vec<Coin>;
        coin(outpoint: OutPoint) -> Option<Coin>;
        transaction(txid: Txid) -> Option<Transaction>;
        spender(outpoint: OutPoint) -> Option<Txid>;
        status(txid: Txid) -> TxStatus;
        mempool_entry(txid: Txid) -> Option<MempoolEntry>;
        tip() -> Tip;
        fee_rate() -> FeeRate;
        check_deployment() -> ();
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        let sent = self.save_if(|chain| chain.broadcast(transaction), Result::is_ok);
        sent.map_err(|error| self.unreachable(error))?
    }

    fn broadcast_new(
        &self,
        transaction: &Transaction,
        replacing: &[Txid],
    ) -> Result<Txid, ProviderError> {
        let sent = self.save_if(|chain| chain.broadcast_new(transaction, replacing), Result::is_ok);
        sent.map_err(|error| self.unreachable(error))?
    }

    fn has_policy(&self) -> bool {
        self.loaded().chain.has_policy()
    }
}
