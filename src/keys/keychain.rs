//! Secrets as people keep them: a phrase, an extended key or one key, in a file of its own.

use std::fmt;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::Path;

use bip39::{Language, Mnemonic};
use bitcoin::NetworkKind;
use bitcoin::bip32::{ChildNumber, DerivationPath, KeySource, Xpriv};
use secp256k1::SECP256K1;
use secp256k1::rand::RngCore;
use secp256k1::rand::rngs::OsRng;
use zeroize::Zeroizing;

use super::{Account, Key, KeyError};
use crate::Target;
use crate::chain::Network;
use crate::input::{self, InputError};

const MAX_SIZE: usize = 4_096;
const SHORTEST_PHRASE: usize = 12;
/// The version bytes of `xprv`, `tprv`, and of `zprv` and `vprv`, which name a segwit account.
const EXTENDED_VERSIONS: [u32; 4] = [0x0488_ade4, 0x0435_8394, 0x04b2_430c, 0x045f_18bc];

/// A BIP-39 phrase, an extended private key, or one key in wallet import format. Its secret is
/// overwritten when it is dropped, and neither `Debug` nor an error shows it.
///
/// ```
/// use covenantry::chain::Network;
/// use covenantry::{Keychain, Signer, Target};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("alice.key");
/// let made = Keychain::create(&path)?.account(Target::Tapscript, Network::Test)?;
/// let read = Keychain::load(&path)?.account(Target::Tapscript, Network::Test)?;
/// assert_eq!(made.public(), read.public());
/// assert_eq!(read.origin().unwrap().1.to_string(), "84'/1'/0'/0/0");
/// assert!(Keychain::create(&path).is_err());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Keychain(Root);

#[derive(Clone)]
enum Root {
    Single(Key),
    Extended(Extended),
}

/// An extended key that is overwritten when it is dropped.
#[derive(Clone)]
pub(super) struct Extended(Box<Xpriv>);

/// A secret that cannot be read, stored or derived from. It holds no part of the secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeychainError {
    /// The file cannot be read, is empty, is no text, or passes 4,096 bytes.
    #[error("cannot read the key: {0}")]
    Read(#[from] InputError),
    /// The file exists, or cannot be written.
    #[error("cannot write the key: {0}")]
    Write(#[from] io::Error),
    /// The text is no secret of a known kind; this says why.
    #[error("{0}")]
    Invalid(String),
    /// The derivation path is malformed, or this secret has no keys under it; this says which.
    #[error("the derivation path cannot be used: {0}")]
    Path(String),
}

impl Extended {
    fn new(mut key: Xpriv) -> Extended {
        let kept = Extended(Box::new(key));
        erase(&mut key);
        kept
    }

    pub(super) fn derive(&self, path: &[ChildNumber]) -> Result<Extended, KeychainError> {
        if usize::from(self.0.depth) + path.len() > u8::MAX.into() {
            return Err(KeychainError::Path("it is over 255 steps deep".to_owned()));
        }
        let derived = self.0.derive_priv(SECP256K1, &path);
        derived.map(Extended::new).map_err(|error| KeychainError::Path(error.to_string()))
    }

    pub(super) fn key(&self, origin: KeySource) -> Key {
        let mut key = Key::from(self.0.private_key);
        key.origin = Some(Box::new(origin));
        key
    }
}

fn erase(key: &mut Xpriv) {
    key.private_key.non_secure_erase();
    key.chain_code = [0; 32].into();
    // Otherwise the write above could be dropped as one that nothing reads.
    std::hint::black_box(key);
}

impl Drop for Extended {
    fn drop(&mut self) {
        erase(&mut self.0);
    }
}

impl Keychain {
    /// Writes a new phrase of 24 words to a new file, which on Unix only its owner can read.
    ///
    /// # Errors
    /// If there is anything at `path`, or the file cannot be written.
    pub fn create(path: impl AsRef<Path>) -> Result<Keychain, KeychainError> {
        let mut entropy = Zeroizing::new([0; 32]);
        OsRng.fill_bytes(&mut *entropy);
        let phrase = Mnemonic::from_entropy(&*entropy).expect("32 bytes make a phrase");
        // It never grows, which would leave a copy behind.
        let mut text = Zeroizing::new(Vec::with_capacity(MAX_SIZE));
        writeln!(text, "{phrase}")?;
        write_private(path.as_ref(), &text)?;
        Ok(Keychain::from_phrase(&phrase))
    }

    /// Reads a file that holds what [`parse`](Keychain::parse) takes.
    ///
    /// # Errors
    /// If it cannot be read, or as `parse`.
    pub fn load(path: impl AsRef<Path>) -> Result<Keychain, KeychainError> {
        let file = File::open(path).map_err(InputError::from)?;
        let mut bytes = Zeroizing::new(Vec::with_capacity(2 * MAX_SIZE));
        file.take(MAX_SIZE as u64 + 1).read_to_end(&mut bytes).map_err(InputError::from)?;
        match std::str::from_utf8(&bytes) {
            Ok(text) if bytes.len() <= MAX_SIZE => Keychain::parse(text),
            _ => Keychain::parse(&Zeroizing::new(input::read(&bytes[..], MAX_SIZE as u64)?)),
        }
    }

    /// Reads an English BIP-39 phrase with no passphrase, an `xprv`, `tprv`, `zprv` or `vprv`, or a
    /// compressed key in wallet import format. A line that starts with `#` is a comment, and the
    /// words of a phrase may be numbered.
    ///
    /// # Errors
    /// If `text` is none of these.
    pub fn parse(text: &str) -> Result<Keychain, KeychainError> {
        let lines = input::lines(text).map(|(_, line)| line).filter(|line| !line.starts_with('#'));
        let is_number = |word: &&str| word.len() <= 2 && word.parse::<u8>().is_ok();
        let words: Vec<&str> = lines.flat_map(words_of).filter(|word| !is_number(word)).collect();
        match words[..] {
            [] => Err(InputError::Empty.into()),
            [word] => Keychain::from_word(word),
            _ => {
                let mut phrase = Zeroizing::new(words.join(" "));
                phrase.make_ascii_lowercase();
                let phrase = Mnemonic::parse_in_normalized(Language::English, &phrase);
                Ok(Keychain::from_phrase(&phrase.map_err(phrase_fault)?))
            }
        }
    }

    /// Whether `text` has a secret of such a kind anywhere in it, and so must not be shown.
    pub fn is_secret_in(text: &str) -> bool {
        let is_listed =
            |word: &&str| Language::English.find_word(&word.to_ascii_lowercase()).is_some();
        // A secret with one wrong character gives nearly as much away.
        let is_key = |word: &&str| match word.len() {
            50..=53 => {
                word.starts_with(['5', '9', 'K', 'L', 'c'])
                    && hex::decode(word).is_err()
                    && is_base_58(word)
            }
            length => length > 100 && word.get(1..4) == Some("prv"),
        };
        let words: Vec<&str> = text.split(|it: char| !it.is_ascii_alphanumeric()).collect();
        let spaced: Vec<&str> =
            text.split([' ', '\t', '\r', '\n', '=']).filter(|it| !it.is_empty()).collect();
        let is_phrase =
            |run: &[&str]| run.iter().filter(|word| is_listed(word)).count() >= SHORTEST_PHRASE - 1;
        words.iter().any(is_key) || spaced.windows(SHORTEST_PHRASE).any(is_phrase)
    }

    fn from_phrase(phrase: &Mnemonic) -> Keychain {
        let seed = Zeroizing::new(phrase.to_seed_normalized(""));
        let master = Xpriv::new_master(NetworkKind::Main, &*seed);
        Keychain(Root::Extended(Extended::new(master.expect("all but one seed in 2^127 is valid"))))
    }

    fn from_word(word: &str) -> Result<Keychain, KeychainError> {
        let invalid = |why: &str| KeychainError::Invalid(why.to_owned());
        match word.get(1..4) {
            Some("pub") => Err(invalid("this is an extended public key, which cannot sign")),
            Some("prv") => {
                let damaged = || invalid("the extended key has a wrong character, length or kind");
                let mut bytes =
                    Zeroizing::new(bitcoin::base58::decode_check(word).map_err(|_| damaged())?);
                let version = bytes.first_chunk_mut::<4>().ok_or_else(damaged)?;
                if !EXTENDED_VERSIONS.contains(&u32::from_be_bytes(*version)) {
                    return Err(damaged());
                }
                *version = EXTENDED_VERSIONS[0].to_be_bytes();
                Ok(Keychain(Root::Extended(Extended::new(
                    Xpriv::decode(&bytes).map_err(|_| damaged())?,
                ))))
            }
            _ => match Key::from_wif(word) {
                Ok(key) => Ok(Keychain(Root::Single(key))),
                Err(KeyError::Wif) => Err(invalid(
                    "this is no BIP-39 phrase, extended private key or key in wallet import format",
                )),
                Err(other) => Err(invalid(&other.to_string())),
            },
        }
    }

    /// The first account at the chain's usual path. An extended key that is not a master key is
    /// taken to be the account, and a single key is an account of that key alone.
    ///
    /// | Target | Path |
    /// |---|---|
    /// | OP_CAT Layer | `m/44'/0'/0'` |
    /// | tapscript | `m/84'/1'/0'`, and on the main network `m/84'/0'/0'` |
    /// | Bitcoin Cash | `m/44'/145'/0'` |
    ///
    /// # Errors
    /// If an extended key is too deep to have keys under it.
    pub fn account(&self, target: Target, network: Network) -> Result<Account, KeychainError> {
        match &self.0 {
            Root::Single(key) => Ok(Account::single(key.clone())),
            Root::Extended(root) if root.0.depth > 0 => self.account_at("m"),
            Root::Extended(_) => self.account_at(match (target, network) {
                (Target::OpCatLayer, _) => "m/44'/0'/0'",
                (Target::Tapscript, Network::Main) => "m/84'/0'/0'",
                (Target::Tapscript, _) => "m/84'/1'/0'",
                (Target::BitcoinCash, _) => "m/44'/145'/0'",
            }),
        }
    }

    /// The account at `path`, such as `m/44'/0'/1'`. Its first key is at `0/0` below that.
    ///
    /// # Errors
    /// If the path is malformed, or this is a single key.
    pub fn account_at(&self, path: &str) -> Result<Account, KeychainError> {
        let Root::Extended(root) = &self.0 else {
            return Err(KeychainError::Path("a single key has no keys under it".to_owned()));
        };
        let malformed = |_| KeychainError::Path("it must be of the form m/44'/0'/0'".to_owned());
        let path: DerivationPath = path.trim().parse().map_err(malformed)?;
        Account::new(root.derive(path.as_ref())?, (root.0.fingerprint(SECP256K1), path))
    }
}

fn words_of(line: &str) -> impl Iterator<Item = &str> {
    line.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// It has capitals too, which the addresses of these lengths lack.
fn is_base_58(word: &str) -> bool {
    !word.contains(['0', 'O', 'I', 'l'])
        && word.contains(|it: char| it.is_ascii_uppercase())
        && word.contains(|it: char| it.is_ascii_lowercase())
}

fn phrase_fault(error: bip39::Error) -> KeychainError {
    KeychainError::Invalid(match error {
        bip39::Error::BadWordCount(count) => {
            format!("a BIP-39 phrase has 12, 15, 18, 21 or 24 words, and this has {count}")
        }
        bip39::Error::UnknownWord(index) => {
            format!("word {} of the phrase is not in BIP-39's English list", index + 1)
        }
        _ => "the phrase's checksum is wrong: a word is mistaken, or out of order".to_owned(),
    })
}

/// The file is on the disk before its key is shown to anyone who could pay it.
fn write_private(path: &Path, content: &[u8]) -> io::Result<()> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file =
        options.write(true).create_new(true).open(path).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => {
                io::Error::new(error.kind(), "the file exists, and is never overwritten")
            }
            _ => error,
        })?;
    file.write_all(content)
        .and_then(|()| file.sync_all())
        .inspect_err(|_| drop(fs::remove_file(path)))?;
    drop(File::open(path.with_file_name(".")).and_then(|folder| folder.sync_all()));
    Ok(())
}

impl fmt::Debug for Keychain {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Keychain").finish_non_exhaustive()
    }
}
