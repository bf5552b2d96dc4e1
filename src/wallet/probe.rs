//! Paying for the probe that shows whether a network runs the preimage we compile for.

use super::{Constraints, Funding, Payment, Wallet, WalletError, pushed_weight, sign_inputs};
use crate::chain::sighash::{ALL, Sighashes};
use crate::chain::{OutPoint, Transaction, TxIn, TxOut, Txid, layer};
use crate::hash::hash256;
use crate::keys::MAX_DER_BYTES;
use crate::provider::{HttpProvider, probe};
use crate::script::push;
use crate::{Provider, Signer};

impl HttpProvider {
    /// Deploys a covenant of one satoshi and spends it again, at the cost of two small fees. Until
    /// then deploying is refused, since a network with another signature preimage would lock every
    /// deposit. The returned id serves [`accept_probe`](HttpProvider::accept_probe) from then on.
    ///
    /// # Errors
    /// If `signer` cannot pay, or the network refuses either transaction.
    pub fn probe(&self, signer: &impl Signer) -> Result<Txid, WalletError> {
        let txid: Txid = run(self, signer)?;
        self.accept_probe(txid)?;
        Ok(txid)
    }
}

/// Deploys the probe and spends it, and gives the spend's id.
fn run(provider: &impl Provider, signer: &impl Signer) -> Result<Txid, WalletError> {
    let coin: TxOut = probe::output(signer.public());
    let deployment: Txid = Wallet::new(provider, signer).send(vec![coin.clone()])?;
    let input: TxIn = TxIn::new(OutPoint::new(deployment, 0));
    let items: [usize; 2] = [MAX_DER_BYTES, layer::PREIMAGE_SIZE];
    let weight: usize = pushed_weight(items.into_iter());
    let Payment { mut transaction, prevouts, .. } = Funding::extending(
        Transaction::new(vec![input], Vec::new()),
        vec![coin],
        Constraints::NONE,
    )
    .build_measured(provider, signer.public(), &mut |_, _| weight)?;
    let hashes: layer::Hashes = layer::Hashes::new(&transaction, &prevouts);
    let preimage: [u8; layer::PREIMAGE_SIZE] = hashes.preimage(&transaction, 0, ALL);
    let script_sig: &mut Vec<u8> = &mut transaction.inputs[0].script_sig;
    push::write(script_sig, &signer.sign_ecdsa(&hash256(&preimage))?);
    push::write(script_sig, &preimage);
    sign_inputs(&mut transaction, &prevouts, &mut Sighashes::Layer(hashes.into()), signer)?;
    Ok(provider.broadcast(&transaction)?)
}
