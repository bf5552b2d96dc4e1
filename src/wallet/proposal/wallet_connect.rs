//! A proposal as Bitcoin Cash's wallets take it over WalletConnect: libauth's objects, written as
//! its `stringify` writes them.

use serde_json::{Value, json};

use super::Proposal;
use crate::chain::{Capability, Nft, Transaction, TxIn, TxOut};
use crate::{PubKey, WalletError};

fn bytes(digits: impl std::fmt::Display) -> Value {
    format!("<Uint8Array: 0x{digits}>").into()
}

fn amount(amount: u64) -> Value {
    format!("<bigint: {amount}n>").into()
}

/// Adds an input's fields to `object`.
fn input(mut object: Value, input: &TxIn) -> Value {
    object["outpointIndex"] = input.outpoint.vout.into();
    object["outpointTransactionHash"] = bytes(input.outpoint.txid);
    object["sequenceNumber"] = input.sequence.into();
    object["unlockingBytecode"] = bytes(hex::encode(&input.script_sig));
    object
}

fn output(output: &TxOut) -> Value {
    let script = bytes(hex::encode(&output.script));
    let mut object = json!({"lockingBytecode": script, "valueSatoshis": amount(output.value)});
    let Some(token) = output.token() else { return object };
    object["token"] = json!({"amount": amount(token.amount), "category": bytes(token.category)});
    if let Some(Nft { capability, commitment }) = token.nft {
        let capability = match capability {
            Capability::Immutable => "none",
            Capability::Mutable => "mutable",
            Capability::Minting => "minting",
        };
        let commitment = bytes(hex::encode(commitment));
        object["token"]["nft"] = json!({"capability": capability, "commitment": commitment});
    }
    object
}

impl Proposal {
    /// The parameters of `bch_signTransaction`, for the wallet that holds `key`.
    pub(crate) fn wallet_connect_request(&self, key: PubKey) -> Result<Value, WalletError> {
        if let Some(one) = self.wanted.iter().find(|one| one.is_by(self.target, key)) {
            return Err(WalletError::Invalid(format!(
                "a WalletConnect wallet cannot sign the argument of the covenant at input {}: it \
                 chooses its own sighash type, and the script fixes another",
                one.input
            )));
        } else if self.inputs_of(key).is_empty() {
            return Err(WalletError::NothingToSign(key));
        }
        let Transaction { version, inputs, outputs, lock_time } = &self.transaction;
        let source = |(spending, spent)| input(output(spent), spending);
        Ok(json!({
            "transaction": {
                "version": version,
                "inputs": Value::from_iter(inputs.iter().map(|spending| input(json!({}), spending))),
                "outputs": Value::from_iter(outputs.iter().map(output)),
                "locktime": lock_time,
            },
            "sourceOutputs": Value::from_iter(inputs.iter().zip(&self.prevouts).map(source)),
            // The covenants' inputs are filled afterwards.
            "broadcast": false,
        }))
    }

    /// With the signatures in the `signedTransaction` that the wallet gave back, each verified.
    pub(crate) fn with_wallet_connect_reply(
        &self,
        key: PubKey,
        reply: &str,
    ) -> Result<Proposal, WalletError> {
        let signed = hex::decode(reply.trim()).ok();
        let signed = signed.and_then(|bytes| Transaction::from_bytes(self.target, &bytes).ok());
        let why = "the wallet's reply is not a transaction in hex";
        self.with_coins_of(key, signed.ok_or_else(|| WalletError::Invalid(why.into()))?)
    }
}
