//! Amounts, JSON and parties, as people type them.

use std::io::{self, Read};
use std::path::Path;

use covenantry::chain::{FeeRate, MAX_MONEY, Network};
use covenantry::operate::Terms;
use covenantry::{Address, Artifact, Dynamic, Keychain, PubKey, Signer, Target, read_json};

use crate::secrets::Derivation;
use crate::unambiguous::Unambiguous;
use crate::{Error, read_artifact};

const MAX_JSON: u64 = 16 << 20;

pub fn count(text: &str) -> Result<u64, String> {
    text.trim()
        .replace('_', "")
        .parse()
        .map_err(|_| "it must be a whole number, with no sign or unit".to_owned())
}

pub fn sats(text: &str) -> Result<u64, String> {
    match count(text) {
        Ok(sats) if sats <= MAX_MONEY => Ok(sats),
        _ => Err(format!("it must be a whole number of satoshis, at most {MAX_MONEY}")),
    }
}

pub fn fee_rate(text: &str) -> Result<FeeRate, String> {
    match text.trim().parse::<f64>() {
        Ok(rate) if (0.001..=1e6).contains(&rate) => {
            Ok(FeeRate::per_kvb((rate * 1000.0).round() as u64))
        }
        _ => Err("it must be 0.001 to 1000000 satoshis a virtual byte".to_owned()),
    }
}

/// JSON that is given inline, in a file with or without `@` before its name, or with `-` on
/// standard input. Without any, it is the record with no fields.
pub fn json(flag: &str, given: Option<&str>) -> Result<Dynamic, Error> {
    let inline = |text: &str| {
        serde_json::from_str(text.trim_start_matches('\u{feff}'))
            .map_err(|why| Error::of(flag, format!("the JSON is malformed: {why}")))
    };
    let Unambiguous(value) = match given.map(str::trim) {
        None => return Ok(().into()),
        Some(text) if text.starts_with(['{', '[']) || text.is_empty() => inline(text)?,
        Some("-") => {
            let mut text = String::new();
            io::stdin()
                .take(MAX_JSON)
                .read_to_string(&mut text)
                .map_err(|why| Error::of(flag, why))?;
            inline(&text)?
        }
        Some(name) => {
            let path = name.strip_prefix('@').unwrap_or(name);
            read_json(path, MAX_JSON).map_err(|why| Error::of(flag, format!("{path}: {why}")))?
        }
    };
    if Keychain::is_secret_in(&value.to_string().replace('"', " ")) {
        return Err(Error::of(
            flag,
            "it holds a private key or a phrase, where only public values belong",
        ));
    }
    Ok(value.into())
}

/// An artifact with its props. `flag` is where the props came from.
pub fn terms(artifact: Artifact, flag: &str, props: Option<&str>) -> Result<Terms, Error> {
    Terms::new(artifact, &json(flag, props)?).map_err(|why| Error::of(flag, why))
}

#[derive(clap::Args)]
pub struct Payees {
    /// Another contract that this one may pay
    #[arg(long, num_args = 2, value_names = ["ARTIFACT", "PROPS"])]
    payee: Vec<String>,
}

impl Payees {
    pub fn read(&self) -> Result<Vec<Terms>, Error> {
        let pairs = self.payee.as_chunks().0.iter();
        pairs
            .map(|[path, props]| terms(read_artifact(Path::new(path))?, "--payee", Some(props)))
            .collect()
    }
}

/// A public key, or the first key of a key file.
pub fn public_key(text: &str, target: Target, network: Network) -> Result<PubKey, Error> {
    let is_hex = text.trim().trim_start_matches("0x").chars().all(|it| it.is_ascii_hexdigit());
    match text.parse() {
        Ok(key) => Ok(key),
        Err(why) if is_hex && !Path::new(text).exists() => Err(Error::Input(why.to_string())),
        Err(_) => Ok(Derivation::default().account(Some(text), target, network)?.public()),
    }
}

/// An address of this chain, or the usual address of a public key or of a key file.
pub fn address(text: &str, target: Target, network: Network) -> Result<Address, Error> {
    if is_key_source(text) {
        // This command's own wallet takes tokens.
        let address = Address::for_key(target, public_key(text, target, network)?).on(network);
        return Ok(address.for_tokens().written_for(target));
    }
    let address = match text.parse() {
        Ok(key) => Address::for_key(target, key).on(network),
        Err(_) => text.parse::<Address>().map_err(|why| {
            // Hex of this length may be a private key.
            let shown = if text.len() == 64 { "that" } else { text };
            Error::Input(format!("{shown} is no file, public key or address: {why}"))
        })?,
    };
    if address.suits(target, network) {
        Ok(address)
    } else {
        Err(covenantry::WalletError::WrongChain(address).into())
    }
}

pub fn is_key_source(text: &str) -> bool {
    text.starts_with("env:") || Path::new(text).exists()
}
