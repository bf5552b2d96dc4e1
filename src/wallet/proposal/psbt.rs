//! A proposal on tapscript, in the standard fields of a PSBT (BIP-174 and BIP-371).

use bitcoin::psbt::{Input, Psbt, PsbtSighashType};
use bitcoin::taproot::{self, ControlBlock, LeafVersion, TapLeafHash};
use bitcoin::{ScriptBuf, TapSighashType, Witness};
use secp256k1::{XOnlyPublicKey, schnorr};

use super::{Proposal, Wanted};
use crate::Target;
use crate::chain::{Transaction, TxIn, TxOut, standard};
use crate::script::push;

pub(super) fn encode(Proposal { transaction, prevouts, wanted, .. }: &Proposal) -> String {
    let mut psbt: Psbt = Psbt::from_unsigned_tx(transaction.to_bitcoin_unsigned())
        .expect("its scripts and witnesses are empty");
    for ((fields, input), prevout) in psbt.inputs.iter_mut().zip(&transaction.inputs).zip(prevouts)
    {
        fields.witness_utxo = Some(prevout.to_bitcoin());
        let script_sig: ScriptBuf = input.script_sig.clone().into();
        fields.final_script_sig = Some(script_sig).filter(|script| !script.is_empty());
        let witness: Witness = Witness::from_slice(&input.witness);
        fields.final_script_witness = Some(witness).filter(|witness| !witness.is_empty());
    }
    for one in wanted {
        write_wanted(&mut psbt.inputs[one.input], one);
    }
    psbt.to_string()
}

/// A key that is not on the curve, which nobody can sign for, is left out.
fn write_wanted(fields: &mut Input, wanted: &Wanted) -> Option<()> {
    let ((script, control), leaf) = (wanted.leaf.as_ref()?, wanted.leaf_hash()?);
    let control: ControlBlock = ControlBlock::decode(control).ok()?;
    let key: XOnlyPublicKey = XOnlyPublicKey::from_slice(&wanted.key).ok()?;
    let sighash_type: TapSighashType =
        TapSighashType::from_consensus_u8(wanted.sighash_type).ok()?;
    fields.tap_internal_key = Some(control.internal_key);
    fields.tap_scripts.insert(control, (script.clone().into(), LeafVersion::TapScript));
    fields.tap_key_origins.insert(key, (vec![leaf], Default::default()));
    fields.sighash_type = (sighash_type != TapSighashType::Default).then(|| sighash_type.into());
    if let Ok(signature) = schnorr::Signature::from_slice(&wanted.signature) {
        fields.tap_script_sigs.insert((key, leaf), taproot::Signature { signature, sighash_type });
    }
    Some(())
}

pub(super) fn decode(text: &str) -> Result<Proposal, String> {
    let psbt: Psbt = text.parse().map_err(|error: bitcoin::psbt::PsbtParseError| {
        let cause = std::error::Error::source(&error).map(ToString::to_string);
        format!("it is not a PSBT in base 64: {}", cause.unwrap_or_else(|| error.to_string()))
    })?;
    let mut transaction: Transaction = Transaction::from(&psbt.unsigned_tx);
    let (mut prevouts, mut wanted): (Vec<TxOut>, Vec<Wanted>) = (Vec::new(), Vec::new());
    for (index, (input, fields)) in transaction.inputs.iter_mut().zip(&psbt.inputs).enumerate() {
        let prevout: TxOut = read_prevout(input, fields)
            .ok_or_else(|| format!("input {index} lacks the output that it spends"))?;
        read_unlocking(input, fields, &prevout);
        wanted.extend(read_wanted(index, fields)?);
        prevouts.push(prevout);
    }
    Proposal::new(Target::Tapscript, transaction, prevouts, wanted)
}

fn read_prevout(input: &TxIn, fields: &Input) -> Option<TxOut> {
    let Some(parent) = &fields.non_witness_utxo else {
        return fields.witness_utxo.as_ref().map(TxOut::from);
    };
    let output: Option<&bitcoin::TxOut> = parent.output.get(input.outpoint.vout as usize);
    output.filter(|_| parent.compute_txid() == input.outpoint.txid).map(TxOut::from)
}

/// A wallet may have finalised a coin that it signed, or left just the signature.
fn read_unlocking(input: &mut TxIn, fields: &Input, prevout: &TxOut) {
    if fields.final_script_sig.is_some() || fields.final_script_witness.is_some() {
        input.script_sig = fields.final_script_sig.clone().unwrap_or_default().into_bytes();
        input.witness =
            fields.final_script_witness.as_ref().map(Witness::to_vec).unwrap_or_default();
    } else if let Some(signature) = fields.tap_key_sig {
        input.witness = vec![signature.to_vec()];
    } else if let Some((key, signature)) = fields.partial_sigs.first_key_value() {
        let items: [Vec<u8>; 2] = [signature.to_vec(), key.to_bytes()];
        if standard::is_p2pkh(&prevout.script) {
            items.iter().for_each(|item| push::write(&mut input.script_sig, item));
        } else {
            input.witness = items.into();
        }
    }
}

fn read_wanted(input: usize, fields: &Input) -> Result<Vec<Wanted>, String> {
    let sighash_type: u8 = u8::try_from(fields.sighash_type.map_or(0, PsbtSighashType::to_u32))
        .map_err(|_| format!("input {input} has an undefined sighash type"))?;
    let mut leaves = fields.tap_scripts.iter();
    let Some((control, (script, version))) = leaves.next() else { return Ok(Vec::new()) };
    if leaves.next().is_some() || *version != LeafVersion::TapScript {
        return Err(format!("input {input} must name the one tapscript leaf that it runs"));
    }
    let leaf: TapLeafHash = TapLeafHash::from_script(script, *version);
    let named = fields.tap_key_origins.iter().filter(|(_, (leaves, _))| leaves.contains(&leaf));
    let wanted = named.map(|(key, _)| {
        let made: Option<&taproot::Signature> = fields.tap_script_sigs.get(&(*key, leaf));
        Wanted {
            input,
            key: key.serialize().to_vec(),
            sighash_type,
            signature: made.map(|made| made.signature.serialize().to_vec()).unwrap_or_default(),
            leaf: Some((script.to_bytes(), control.serialize())),
        }
    });
    Ok(wanted.collect())
}
