//! Where keys come from: a file or the environment, and never an argument.

use std::path::Path;
use std::sync::Arc;

use covenantry::chain::Network;
use covenantry::operate::Chain;
use covenantry::{Account, Keychain, SharedSigner, Target, WatchOnly};
use zeroize::Zeroizing;

use crate::{Error, in_file};

const KEY_VARIABLE: &str = "COVENANTRY_KEY";
/// What most wallets take.
const USUAL_GAP: u32 = 20;

/// Refuses a command line with a secret in it, before any error can repeat that.
pub fn check_arguments() -> Result<(), Error> {
    let words: Vec<String> =
        std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
    // Subcommands and their values are English words too, but never so many in a row.
    if words
        .split(|word| word.starts_with("--") && !word.contains('='))
        .any(|run| Keychain::is_secret_in(&run.join(" ")))
    {
        return Err(Error::Input(format!(
            "an argument holds a private key or a phrase, where other programs and the shell's \
             history can see it: put it in a file or in {KEY_VARIABLE}, and move its coins"
        )));
    }
    Ok(())
}

/// A long word that is no file's name may be a secret of a kind that is not recognised.
pub fn no_such_file(name: &str) -> Error {
    if name.len() >= 32 && !name.contains(['.', '/', '\\']) {
        return Error::Input(
            "there is no such key file, and a key itself is never an argument".to_owned(),
        );
    }
    in_file(Path::new(name), "there is no such file")
}

/// A file, `env:NAME`, or without either the usual variable.
fn keychain(source: Option<&str>) -> Result<Keychain, Error> {
    let variable = match source {
        Some(path) if !path.starts_with("env:") => {
            if !Path::new(path).exists() {
                return Err(no_such_file(path));
            }
            return Keychain::load(path).map_err(|why| in_file(Path::new(path), why));
        }
        Some(named) => &named["env:".len()..],
        None => KEY_VARIABLE,
    };
    let secret = Zeroizing::new(std::env::var(variable).map_err(|_| match source {
        Some(_) => Error::of(variable, "the variable is not set"),
        None => Error::of("--key", format!("name a key file, or put the secret in {KEY_VARIABLE}")),
    })?);
    Keychain::parse(&secret).map_err(|why| Error::of(variable, why))
}

#[derive(clap::Args, Default)]
pub struct Derivation {
    /// The account's BIP-32 path, in place of the chain's usual one
    #[arg(long, value_name = "m/44'/0'/0'")]
    path: Option<String>,
    /// Look for coins at further keys, until so many in a row have none [default: 20, or 0 over HTTP]
    #[arg(long, value_name = "KEYS", value_parser = clap::value_parser!(u32).range(..=100_000))]
    gap: Option<u32>,
}

impl Derivation {
    pub fn account(
        &self,
        source: Option<&str>,
        target: Target,
        network: Network,
    ) -> Result<Account, Error> {
        let keychain = keychain(source)?;
        let account = self
            .path
            .as_ref()
            .map_or_else(|| keychain.account(target, network), |path| keychain.account_at(path));
        account.map_err(|why| Error::of("--path", why))
    }

    /// A public key stands for one that is kept elsewhere.
    pub fn signer(
        &self,
        source: Option<&str>,
        target: Target,
        network: Network,
        chain: Option<&Chain>,
    ) -> Result<SharedSigner, Error> {
        if let Some(key) = source.and_then(|text| text.parse().ok()) {
            return Ok(Arc::new(WatchOnly(key)));
        }
        let mut account = self.account(source, target, network)?;
        if let Some(chain) = chain {
            // A node scans all of its coins for each address, and the API takes several requests.
            let usual = if matches!(chain, Chain::Rpc(_) | Chain::Http(_)) { 0 } else { USUAL_GAP };
            account.discover(&chain.provider(), self.gap.unwrap_or(usual))?;
        }
        Ok(Arc::new(account))
    }
}
