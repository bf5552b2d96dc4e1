//! A proposal as OP_CAT Layer's wallets take it: a PSBT around a transaction in Bitcoin's form,
//! with the outputs' data and the spent coins under one key of its own.

use bitcoin::psbt::{Psbt, raw};
use serde_json::{Value, json};

use super::Proposal;
use super::psbt::read_unlocking;
use crate::chain::{sighash, wire};
use crate::{PubKey, WalletError};

fn own_key() -> raw::Key {
    raw::Key { type_value: 0xfe, key: b"cat\x01".to_vec() }
}

impl Proposal {
    /// The arguments of `signPsbt`, for the wallet that holds `key`.
    pub(crate) fn layer_request(&self, key: PubKey) -> Result<Value, WalletError> {
        let mut types = vec![None; self.prevouts.len()];
        self.inputs_of(key).into_iter().for_each(|input| types[input] = Some(sighash::ALL));
        for one in self.wanted.iter().filter(|one| one.is_by(self.target, key)) {
            if *types[one.input].get_or_insert(one.sighash_type) != one.sighash_type {
                let why =
                    format!("input {} needs two sighash types, and a PSBT holds one", one.input);
                return Err(WalletError::Invalid(why));
            }
        }
        let input = |(index, kind): (usize, Option<u8>)| {
            Some(json!({"index": index, "publicKey": key, "sighashTypes": [kind?]}))
        };
        let inputs = Vec::from_iter(types.into_iter().enumerate().filter_map(input));
        if inputs.is_empty() {
            return Err(WalletError::NothingToSign(key));
        }
        let mut psbt = Psbt::from_unsigned_tx(self.transaction.to_bitcoin_unsigned())
            .expect("its scripts and witnesses are empty");
        psbt.unknown.insert(own_key(), vec![1]);
        for (fields, spent) in psbt.inputs.iter_mut().zip(&self.prevouts) {
            let mut coin = spent.value.to_le_bytes().to_vec();
            wire::write_prefixed(&mut coin, &spent.script);
            wire::write_prefixed(&mut coin, &spent.data);
            fields.unknown.insert(own_key(), coin);
        }
        for (fields, output) in psbt.outputs.iter_mut().zip(&self.transaction.outputs) {
            fields.unknown.insert(own_key(), output.data.clone());
        }
        // A wallet cannot finalise a covenant's input.
        let options = json!({"autoFinalized": false, "toSignInputs": inputs});
        Ok(json!({"psbt": hex::encode(psbt.serialize()), "options": options}))
    }

    /// With the signatures in the PSBT that `signPsbt` gave back, each verified.
    pub(crate) fn with_layer_reply(
        &self,
        key: PubKey,
        reply: &str,
    ) -> Result<Proposal, WalletError> {
        let psbt = hex::decode(reply.trim()).ok().and_then(|bytes| Psbt::deserialize(&bytes).ok());
        let psbt = psbt.filter(|psbt| psbt.unsigned_tx == self.transaction.to_bitcoin_unsigned());
        let why = "the wallet's reply is not a PSBT of this transaction, in hex";
        let psbt = psbt.ok_or_else(|| WalletError::Invalid(why.into()))?;
        let mut transaction = self.transaction.clone();
        for at in self.inputs_of(key) {
            transaction.inputs[at].script_sig.clear();
            read_unlocking(
                &mut transaction.inputs[at],
                &psbt.inputs[at],
                &self.prevouts[at].script,
            );
        }
        let mut signed = self.with_coins_of(key, transaction)?;
        let mut hashes = sighash::Sighashes::new(self.target, &self.transaction, &self.prevouts);
        for one in signed.wanted.iter_mut().filter(|one| one.is_by(self.target, key)) {
            let mut made = psbt.inputs[one.input].partial_sigs.iter();
            let (_, made) = made
                .find(|(by, _)| by.to_bytes() == one.key)
                .ok_or(WalletError::Unsigned(one.input))?;
            one.signature = made.signature.serialize_der().to_vec();
            if !one.digest(&self.transaction, &mut hashes).is_some_and(|digest| one.signs(digest)) {
                return Err(WalletError::BadSignature(one.input));
            }
        }
        Ok(signed)
    }
}
