//! The standard coins that one key owns: their scripts, their signatures and their sizes.

use secp256k1::constants::SCHNORR_SIGNATURE_SIZE;

use super::WalletError;
use crate::chain::sighash::{self, Sighashes};
use crate::chain::{Network, Transaction, TxOut, standard, wire};
use crate::keys::{MAX_DER_BYTES, scripts};
use crate::script::push;
use crate::{PubKey, SignError, Signer};

/// A signature with its type byte.
const MAX_ECDSA_SIZE: usize = MAX_DER_BYTES + 1;

/// The weight that a witness with items of these lengths adds to an unsigned input.
pub(crate) fn witness_weight(lengths: impl ExactSizeIterator<Item = usize>) -> usize {
    wire::stack_size(lengths) - 1
}

/// The most weight that pushing items of these lengths adds to an unsigned input.
pub(crate) fn pushed_weight(lengths: impl Iterator<Item = usize>) -> usize {
    4 * (wire::prefixed_size(lengths.map(push::size_for_length).sum()) - 1)
}

/// The most weight that signing adds to an input that spends one of [`scripts`].
pub(super) fn signature_weight(script: &[u8]) -> usize {
    match standard::witness_program(script) {
        None => pushed_weight([MAX_ECDSA_SIZE, 33].into_iter()),
        Some((0, _)) => witness_weight([MAX_ECDSA_SIZE, 33].into_iter()),
        Some(_) => witness_weight([SCHNORR_SIGNATURE_SIZE].into_iter()),
    }
}

/// Keeps keys from test seeds off networks where strangers can spend.
pub(crate) fn check_signer(
    network: Network,
    signer: &(impl Signer + ?Sized),
) -> Result<(), WalletError> {
    let exposed: bool = network.is_public() && signer.is_test_key();
    if exposed { Err(WalletError::TestKey(network)) } else { Ok(()) }
}

/// Signs, over the whole transaction, each input that spends one of the [`scripts`] of the signer
/// or its relatives, and says how many there were. `hashes` must be of this transaction and these
/// prevouts.
pub(crate) fn sign_inputs(
    transaction: &mut Transaction,
    prevouts: &[TxOut],
    hashes: &mut Sighashes,
    signer: &(impl Signer + ?Sized),
) -> Result<usize, SignError> {
    let mut signed = sign_own_inputs(transaction, prevouts, hashes, signer)?;
    for relative in signer.relatives() {
        signed += sign_own_inputs(transaction, prevouts, hashes, relative)?;
    }
    Ok(signed)
}

fn sign_own_inputs(
    transaction: &mut Transaction,
    prevouts: &[TxOut],
    hashes: &mut Sighashes,
    signer: &(impl Signer + ?Sized),
) -> Result<usize, SignError> {
    let key: PubKey = signer.public();
    let own: Vec<Vec<u8>> = scripts(hashes.target(), key).collect();
    let p2pkh: &[u8] = &own[own.len() - 1];
    let kind = if hashes.cash().is_some() { sighash::ALL | sighash::FORK_ID } else { sighash::ALL };
    let ecdsa = |digest: [u8; 32]| {
        let mut signature: Vec<u8> = signer.sign_ecdsa(&digest)?;
        signature.push(kind);
        Ok::<Vec<u8>, SignError>(signature)
    };
    let mut signed: usize = 0;
    for (index, prevout) in prevouts.iter().enumerate().take(transaction.inputs.len()) {
        if !own.contains(&prevout.script) {
            continue;
        }
        signed += 1;
        let digest: [u8; 32] = match (&mut *hashes, standard::witness_program(&prevout.script)) {
            (Sighashes::Layer(hashes), _) => hashes.digest(transaction, index, sighash::ALL),
            (Sighashes::Cash(hashes), _) => hashes.digest(transaction, index, p2pkh, kind),
            (Sighashes::Bitcoin(hashes), None) => hashes.legacy(index, p2pkh, sighash::ALL),
            (Sighashes::Bitcoin(hashes), Some((0, _))) => {
                let signature: Vec<u8> = ecdsa(hashes.segwit(index, p2pkh, sighash::ALL))?;
                transaction.inputs[index].witness = vec![signature, key.as_bytes().to_vec()];
                continue;
            }
            (Sighashes::Bitcoin(hashes), Some(_)) => {
                let digest: [u8; 32] = hashes
                    .taproot(index, sighash::DEFAULT, None, None)
                    .ok_or_else(|| SignError::new("each input needs the output that it spends"))?;
                transaction.inputs[index].witness = vec![signer.sign_schnorr(&digest)?.to_vec()];
                continue;
            }
        };
        let mut script_sig: Vec<u8> = Vec::with_capacity(MAX_ECDSA_SIZE + 35);
        push::write(&mut script_sig, &ecdsa(digest)?);
        push::write(&mut script_sig, key.as_bytes());
        transaction.inputs[index].script_sig = script_sig;
    }
    Ok(signed)
}
