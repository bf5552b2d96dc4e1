//! A covenant of one satoshi, whose spend shows that a network runs the preimage we compile for.

use crate::chain::sighash::{ALL, Sighashes};
use crate::chain::{OutPoint, Transaction, TxIn, TxOut, Txid, layer};
use crate::hash::{hash256, sha256};
use crate::script::{op, push};
use crate::wallet::{self, Funding, Payment, Shape};
use crate::{Provider, PubKey, Signer, Target, Wallet, WalletError};

const DATA: &[u8] = b"covenantry probe";
/// Where the preimage has the hash of the spent output's data.
const DATA_HASH_OFFSET: u8 = 108;
const MAX_DER_SIZE: usize = 71;

/// Takes a bare signature and a preimage. It reads the coin's own data from the preimage, and
/// binds that preimage as compiled covenants do.
fn output(key: PubKey) -> TxOut {
    let mut script: Vec<u8> = Vec::new();
    push::write(&mut script, key.as_bytes());
    script.extend([op::SWAP, op::DUP, 1, DATA_HASH_OFFSET, op::SPLIT, op::NIP]);
    script.extend([1, 32, op::SPLIT, op::DROP]);
    push::write(&mut script, &sha256(DATA));
    script.extend([op::EQUALVERIFY, op::SHA256, op::SWAP, op::DUP3, op::CHECKSIGFROMSTACKVERIFY]);
    script.extend([op::NIP, op::SWAP, op::ONE, op::CAT, op::SWAP, op::CHECKSIG]);
    TxOut { value: 1, script, data: DATA.to_vec() }
}

pub(super) fn is_probe(spent: &TxOut) -> bool {
    let key: Option<PubKey> = spent.script.get(1..34).and_then(|key| PubKey::from_bytes(key).ok());
    key.is_some_and(|key| *spent == output(key))
}

/// Deploys the probe and spends it, and gives the spend's id.
pub(super) fn run(provider: &impl Provider, signer: &impl Signer) -> Result<Txid, WalletError> {
    let coin: TxOut = output(signer.public());
    let deployment: Txid = Wallet::new(provider, signer).send(vec![coin.clone()])?;
    let input: TxIn = TxIn::new(OutPoint::new(deployment, 0));
    let items: [usize; 2] = [MAX_DER_SIZE, layer::PREIMAGE_SIZE];
    let weight: usize = wallet::unlock_weight(Target::OpCatLayer, items.into_iter());
    let Payment { mut transaction, prevouts, .. } =
        Funding::extending(Transaction::new(vec![input], Vec::new()), vec![coin], Shape::FREE)
            .build_measured(provider, signer.public(), &mut |_, _| weight)?;
    let hashes: layer::Hashes = layer::Hashes::new(&transaction, &prevouts);
    let preimage: [u8; layer::PREIMAGE_SIZE] = hashes.preimage(&transaction, 0, ALL);
    let script_sig: &mut Vec<u8> = &mut transaction.inputs[0].script_sig;
    push::write(script_sig, &signer.sign_ecdsa(&hash256(&preimage))?);
    push::write(script_sig, &preimage);
    wallet::sign_inputs(&mut transaction, &prevouts, &mut Sighashes::Layer(hashes.into()), signer)?;
    Ok(provider.broadcast(&transaction)?)
}
