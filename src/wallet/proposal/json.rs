//! A proposal on a chain that has no PSBT.

use serde::{Deserialize, Serialize};

use super::{MAX_SIZE, Proposal, ProposalError, Wanted};
use crate::chain::{Transaction, TxOut};
use crate::{Target, input};

const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(expecting = "a proposal")]
struct Header {
    version: u64,
}

#[derive(Serialize, Deserialize)]
struct Document {
    version: u64,
    target: Target,
    #[serde(with = "hex")]
    tx: Vec<u8>,
    #[serde(default)]
    prevouts: Vec<TxOut>,
    signatures: Vec<Wanted>,
}

pub(super) fn encode(Proposal { target, transaction, prevouts, wanted, .. }: &Proposal) -> String {
    let document: Document = Document {
        version: VERSION,
        target: *target,
        tx: transaction.to_bytes(*target),
        prevouts: prevouts.clone(),
        signatures: wanted.clone(),
    };
    serde_json::to_string(&document).expect("a proposal has only plain fields")
}

pub(super) fn decode(text: &str) -> Result<Proposal, ProposalError> {
    let Header { version } = input::json(text, MAX_SIZE)?;
    if version != VERSION {
        return Err(ProposalError::Version(version));
    }
    let Document { target, tx, prevouts, signatures, .. } = input::json(text, MAX_SIZE)?;
    if target.spec().has_psbt {
        return Err(ProposalError::Invalid(format!("on {target} it must be a PSBT")));
    }
    Transaction::from_bytes(target, &tx)
        .map_err(|error| error.to_string())
        .and_then(|transaction| Proposal::bare(target, transaction, prevouts, signatures))
        .map_err(ProposalError::Invalid)
}
