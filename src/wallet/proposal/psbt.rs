//! A proposal on tapscript, in the standard fields of a PSBT (BIP-174 and BIP-371).
//!
//! The PSBT is kept as it came, and signing only adds to it.

use bitcoin::bip32::KeySource;
use bitcoin::psbt::{Input, Psbt, PsbtSighashType};
use bitcoin::taproot::{self, ControlBlock, LeafVersion, TapLeafHash};
use bitcoin::{ScriptBuf, TapSighashType, Witness};
use secp256k1::{PublicKey, XOnlyPublicKey, schnorr};

use super::{Background, Proposal, Wanted, v2};
use crate::chain::{Transaction, TxIn, TxOut, standard};
use crate::hash::hash160;
use crate::keys::scripts;
use crate::script::push;
use crate::{PubKey, Target};

/// A PSBT names no chain, and is read as this one's.
pub(super) const TARGET: Target = Target::Tapscript;
pub(super) const MAGIC: &[u8] = b"psbt\xff";

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Fields {
    psbt: Psbt,
    is_version_2: bool,
}

impl Fields {
    pub(super) fn new(proposal: &Proposal, background: &Background) -> Fields {
        let Proposal { transaction, prevouts, wanted, .. } = proposal;
        let mut psbt = Psbt::from_unsigned_tx(transaction.to_bitcoin_unsigned())
            .expect("its scripts and witnesses are empty");
        for (index, fields) in psbt.inputs.iter_mut().enumerate() {
            let (input, prevout) = (&transaction.inputs[index], prevouts.get(index));
            let parent = background.parents.get(&input.outpoint.txid);
            fields.non_witness_utxo = parent.map(|parent| parent.to_bitcoin());
            // BIP-174 keeps this field for segwit, but without a parent nothing else has the amount.
            if let Some(prevout) = prevout
                && (parent.is_none() || standard::witness_program(&prevout.script).is_some())
            {
                fields.witness_utxo = Some(prevout.to_bitcoin());
            }
            write_unlocking(fields, input);
        }
        for one in wanted {
            write_request(&mut psbt.inputs[one.input], one);
            write_signature(&mut psbt.inputs[one.input], one);
        }
        let mut fields = Fields { psbt, is_version_2: false };
        for (key, origin) in &background.origins {
            fields.add_origin(prevouts, *key, origin);
        }
        fields
    }

    pub(super) fn to_bytes(&self) -> Vec<u8> {
        if self.is_version_2 { v2::upgrade(&self.psbt) } else { self.psbt.serialize() }
    }

    /// Records what signing has changed from `old` to `new`.
    pub(super) fn update(&mut self, old: &Proposal, new: &Proposal) {
        let inputs = old.transaction.inputs.iter().zip(&new.transaction.inputs);
        for (fields, (old, new)) in self.psbt.inputs.iter_mut().zip(inputs) {
            if old != new {
                write_unlocking(fields, new);
            }
        }
        for (old, new) in old.wanted.iter().zip(&new.wanted) {
            if old != new {
                write_signature(&mut self.psbt.inputs[new.input], new);
            }
        }
        if self.is_version_2 {
            v2::freeze(&mut self.psbt);
        }
    }

    /// Marks each coin, output and covenant argument of `key` with its origin.
    pub(super) fn add_origin(&mut self, prevouts: &[TxOut], key: PubKey, origin: &KeySource) {
        let Ok(full) = PublicKey::from_slice(key.as_bytes()) else { return };
        let x_only = full.x_only_public_key().0;
        let own: Vec<Vec<u8>> = scripts(TARGET, key).collect();
        let taproot = standard::p2tr(&key.x_only());
        for (fields, prevout) in self.psbt.inputs.iter_mut().zip(prevouts) {
            if let Some((_, known)) = fields.tap_key_origins.get_mut(&x_only) {
                known.clone_from(origin);
            } else if prevout.script == taproot {
                fields.tap_key_origins.insert(x_only, (Vec::new(), origin.clone()));
            } else if own.contains(&prevout.script) {
                fields.bip32_derivation.insert(full, origin.clone());
            }
        }
        for (fields, output) in self.psbt.outputs.iter_mut().zip(&self.psbt.unsigned_tx.output) {
            let script = output.script_pubkey.to_bytes();
            if script == taproot {
                fields.tap_key_origins.insert(x_only, (Vec::new(), origin.clone()));
            } else if own.contains(&script) {
                fields.bip32_derivation.insert(full, origin.clone());
            }
        }
    }

    /// The transaction, with each input that is fully signed filled in. An input's signatures are
    /// read by what it spends, so those past the end of `prevouts` count only if finalised.
    pub(super) fn transaction(&self, prevouts: &[TxOut]) -> Transaction {
        let mut transaction = Transaction::from(&self.psbt.unsigned_tx);
        for (index, fields) in self.psbt.inputs.iter().enumerate() {
            let script = prevouts.get(index).map_or(&[][..], |prevout| &prevout.script);
            read_unlocking(&mut transaction.inputs[index], fields, script);
        }
        transaction
    }

    /// A signature for a covenant's leaf. A reply may hold it without the leaf itself.
    pub(super) fn signature(&self, request: &Wanted) -> Option<Vec<u8>> {
        let key = XOnlyPublicKey::from_slice(&request.key).ok()?;
        let made = self
            .psbt
            .inputs
            .get(request.input)?
            .tap_script_sigs
            .get(&(key, request.leaf_hash()?))?;
        Some(made.signature.serialize().to_vec())
    }
}

fn write_unlocking(fields: &mut Input, input: &TxIn) {
    fields.final_script_sig =
        (!input.script_sig.is_empty()).then(|| ScriptBuf::from(input.script_sig.clone()));
    fields.final_script_witness =
        (!input.witness.is_empty()).then(|| Witness::from_slice(&input.witness));
}

/// A key that is not on the curve, which nobody can sign for, is left out.
fn write_request(fields: &mut Input, wanted: &Wanted) -> Option<()> {
    let ((script, control), leaf) = (wanted.leaf.as_ref()?, wanted.leaf_hash()?);
    let control = ControlBlock::decode(control).ok()?;
    let key = XOnlyPublicKey::from_slice(&wanted.key).ok()?;
    let sighash_type = TapSighashType::from_consensus_u8(wanted.sighash_type).ok()?;
    fields.tap_internal_key = Some(control.internal_key);
    fields.tap_scripts.insert(control, (script.clone().into(), LeafVersion::TapScript));
    fields.tap_key_origins.insert(key, (vec![leaf], Default::default()));
    fields.sighash_type = (sighash_type != TapSighashType::Default).then(|| sighash_type.into());
    Some(())
}

fn write_signature(fields: &mut Input, wanted: &Wanted) -> Option<()> {
    let key = XOnlyPublicKey::from_slice(&wanted.key).ok()?;
    let signature = taproot::Signature {
        signature: schnorr::Signature::from_slice(&wanted.signature).ok()?,
        sighash_type: TapSighashType::from_consensus_u8(wanted.sighash_type).ok()?,
    };
    fields.tap_script_sigs.insert((key, wanted.leaf_hash()?), signature);
    Some(())
}

pub(super) fn decode(bytes: &[u8]) -> Result<Proposal, String> {
    let downgraded = v2::downgrade(bytes)?;
    let mut rest = downgraded.as_deref().unwrap_or(bytes);
    let psbt = Psbt::deserialize_from_reader(&mut rest).map_err(|error| {
        let cause = std::error::Error::source(&error).map(|cause| format!(": {cause}"));
        format!("the PSBT is damaged or cut short: {error}{}", cause.unwrap_or_default())
    })?;
    if !rest.trim_ascii().is_empty() {
        return Err(format!("{} more bytes follow the PSBT", rest.len()));
    }
    let (mut prevouts, mut wanted) = (Vec::new(), Vec::new());
    for (index, (input, fields)) in psbt.unsigned_tx.input.iter().zip(&psbt.inputs).enumerate() {
        prevouts.extend(read_prevout(index, input, fields)?);
        wanted.extend(read_wanted(index, fields)?);
    }
    if prevouts.len() < psbt.inputs.len() {
        (prevouts, wanted) = (Vec::new(), Vec::new());
    }
    let fields = Fields { psbt, is_version_2: downgraded.is_some() };
    let bare = Proposal::bare(TARGET, fields.transaction(&prevouts), prevouts, wanted)?;
    Ok(Proposal { psbt: Some(fields), ..bare })
}

fn read_prevout(
    index: usize,
    input: &bitcoin::TxIn,
    fields: &Input,
) -> Result<Option<TxOut>, String> {
    let Some(parent) = &fields.non_witness_utxo else {
        return Ok(fields.witness_utxo.as_ref().map(TxOut::from));
    };
    match parent.output.get(input.previous_output.vout as usize) {
        Some(output) if parent.compute_txid() == input.previous_output.txid => {
            Ok(Some(output.into()))
        }
        _ => Err(format!("input {index} comes with a transaction that is not its parent")),
    }
}

/// A wallet may have finalised a coin that it signed, or left just the signature. That completes
/// only a coin of one key: any other needs a finaliser that knows its script.
pub(super) fn read_unlocking(input: &mut TxIn, fields: &Input, script: &[u8]) {
    if fields.final_script_sig.is_some() || fields.final_script_witness.is_some() {
        input.script_sig = fields.final_script_sig.clone().unwrap_or_default().into_bytes();
        input.witness =
            fields.final_script_witness.as_ref().map(Witness::to_vec).unwrap_or_default();
    } else if let (Some(signature), Some((1, _))) =
        (fields.tap_key_sig, standard::witness_program(script))
    {
        input.witness = vec![signature.to_vec()];
    } else {
        for (key, signature) in &fields.partial_sigs {
            let items = [signature.to_vec(), key.to_bytes()];
            let hash = hash160(&items[1]);
            if script == standard::p2pkh(&hash) {
                items.iter().for_each(|item| push::write(&mut input.script_sig, item));
            } else if script == standard::p2wpkh(&hash) {
                input.witness = items.into();
            }
        }
    }
}

/// A covenant's input names the one leaf that it runs. An input with several is another party's.
fn read_wanted(input: usize, fields: &Input) -> Result<Vec<Wanted>, String> {
    let mut leaves = fields.tap_scripts.iter();
    let (Some((control, (script, LeafVersion::TapScript))), None) = (leaves.next(), leaves.next())
    else {
        return Ok(Vec::new());
    };
    let sighash_type = u8::try_from(fields.sighash_type.map_or(0, PsbtSighashType::to_u32))
        .map_err(|_| format!("input {input} has an undefined sighash type"))?;
    let leaf = TapLeafHash::from_script(script, LeafVersion::TapScript);
    let named = fields.tap_key_origins.iter().filter(|(_, (leaves, _))| leaves.contains(&leaf));
    let wanted = named.map(|(key, _)| {
        let made = fields.tap_script_sigs.get(&(*key, leaf));
        Wanted {
            input,
            key: key.serialize().to_vec(),
            sighash_type,
            signature: made.map(|made| made.signature.serialize().to_vec()).unwrap_or_default(),
            leaf: Some((script.to_bytes(), control.serialize())),
            redeem_script: Vec::new(),
        }
    });
    Ok(wanted.collect())
}
