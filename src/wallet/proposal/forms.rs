//! The forms in which wallets save a proposal, or hand one back.

use std::io::Read;

use bitcoin::base64::Engine;
use bitcoin::base64::alphabet::STANDARD as ALPHABET;
use bitcoin::base64::engine::general_purpose::STANDARD;
use bitcoin::base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde::Deserialize;

use super::psbt::{self, MAGIC, TARGET};
use super::{Background, MAX_SIZE, Proposal, ProposalError, json};
use crate::chain::Transaction;
use crate::input::{self, InputError};

const BASE_64: GeneralPurpose = GeneralPurpose::new(
    &ALPHABET,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// What a node's `walletprocesspsbt` or `finalizepsbt` prints.
#[derive(Deserialize)]
#[serde(expecting = "a proposal")]
struct Printed {
    psbt: Option<String>,
    hex: Option<String>,
}

impl Proposal {
    /// Reads a file or bytes: a binary PSBT, or any text that [`decode`](Proposal::decode) takes.
    ///
    /// # Errors
    /// If `source` cannot be read, or as `decode`.
    pub fn read(source: impl Read) -> Result<Proposal, ProposalError> {
        let mut bytes = Vec::new();
        source.take(MAX_SIZE + 1).read_to_end(&mut bytes).map_err(InputError::from)?;
        if bytes.len() as u64 > MAX_SIZE {
            Err(InputError::TooLarge(MAX_SIZE).into())
        } else if bytes.starts_with(MAGIC) {
            psbt::decode(&bytes).map_err(ProposalError::Invalid)
        } else if let Ok(transaction) = Transaction::from_bytes(TARGET, &bytes) {
            finished(transaction)
        } else {
            Proposal::decode(&input::read(bytes.as_slice(), MAX_SIZE)?)
        }
    }

    /// Reads our own JSON, or a PSBT of version 0 or 2: in base 64 or hex, on any number of
    /// lines, or within the JSON that a node prints.
    ///
    /// A signer's reply may leave out what its inputs spend, or be the finished transaction. Such a
    /// proposal can be imported, but not signed, and has no [`prevouts`](Proposal::prevouts).
    ///
    /// # Errors
    /// If `text` is none of these, or passes 16 MiB.
    pub fn decode(text: &str) -> Result<Proposal, ProposalError> {
        if text.len() as u64 > MAX_SIZE {
            return Err(InputError::TooLarge(MAX_SIZE).into());
        } else if !text.contains('{') {
            return from_digits(text);
        }
        match input::json(text, MAX_SIZE)? {
            Printed { psbt: Some(inner), .. } | Printed { hex: Some(inner), .. } => {
                from_digits(&inner)
            }
            _ => json::decode(text),
        }
    }

    /// One line of text, with the signatures so far.
    pub fn encode(&self) -> String {
        self.psbt
            .as_ref()
            .map_or_else(|| json::encode(self), |psbt| STANDARD.encode(psbt.to_bytes()))
    }

    /// The contents of a file: a binary PSBT on tapscript, and elsewhere the JSON.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.psbt.as_ref().map_or_else(|| json::encode(self).into_bytes(), psbt::Fields::to_bytes)
    }
}

fn from_digits(text: &str) -> Result<Proposal, ProposalError> {
    let words = input::lines(text).flat_map(|(_, line)| line.split_whitespace());
    let digits = words.collect::<String>();
    let digits = digits.trim_matches(['"', '\'']);
    if digits.is_empty() {
        return Err(InputError::Empty.into());
    }
    let invalid =
        |why| ProposalError::Invalid(format!("it is not a PSBT in base 64 or hex: {why}"));
    let bytes = hex::decode(digits).or_else(|_| BASE_64.decode(digits));
    let bytes = bytes.map_err(|error| invalid(error.to_string()))?;
    if bytes.starts_with(MAGIC) {
        return psbt::decode(&bytes).map_err(ProposalError::Invalid);
    }
    let transaction = Transaction::from_bytes(TARGET, &bytes);
    finished(transaction.map_err(|_| invalid("it does not start as one does".to_owned()))?)
}

fn finished(transaction: Transaction) -> Result<Proposal, ProposalError> {
    let bare = Proposal::bare(TARGET, transaction, Vec::new(), Vec::new());
    Ok(bare.map_err(ProposalError::Invalid)?.with(&Background::default()))
}
