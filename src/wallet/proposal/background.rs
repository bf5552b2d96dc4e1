//! What a PSBT tells a device beyond the transaction: its coins' parents, and where its keys are from.

use std::collections::BTreeMap;
use std::sync::Arc;

use bitcoin::bip32::KeySource;

use crate::chain::{Transaction, TxOut, Txid, standard};
use crate::{Provider, ProviderError, PubKey, Signer};

/// The most bytes of parents in one proposal, which keeps it within the size that is read back.
const MAX_PARENTS: usize = 4 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Background {
    /// For each input that has one, without witnesses.
    pub(super) parents: BTreeMap<Txid, Arc<Transaction>>,
    pub(super) origins: BTreeMap<PubKey, KeySource>,
}

impl Background {
    /// Fetches the parents that the provider has. Only a taproot signature covers every amount, so
    /// a device checks any other coin against its parent.
    pub(in crate::wallet) fn fetch_parents(
        &mut self,
        provider: &(impl Provider + ?Sized),
        transaction: &Transaction,
        prevouts: &[TxOut],
    ) -> Result<(), ProviderError> {
        let target = provider.target();
        if !target.spec().has_psbt {
            return Ok(());
        }
        let mut uses: BTreeMap<Txid, usize> = BTreeMap::new();
        for (input, prevout) in transaction.inputs.iter().zip(prevouts) {
            if !matches!(standard::witness_program(&prevout.script), Some((1, _))) {
                *uses.entry(input.outpoint.txid).or_default() += 1;
            }
        }
        let mut room = MAX_PARENTS;
        for (txid, count) in uses {
            let found = provider.transaction(txid).or_else(ProviderError::unless_unsupported)?;
            let Some(mut parent) = found else { continue };
            parent.inputs.iter_mut().for_each(|input| input.witness.clear());
            if let Some(left) = room.checked_sub(count * parent.size(target)) {
                room = left;
                self.parents.insert(txid, Arc::new(parent));
            }
        }
        Ok(())
    }

    pub(crate) fn note_origin(&mut self, signer: &(impl Signer + ?Sized)) {
        if let Some(origin) = signer.origin() {
            self.origins.insert(signer.public(), origin);
        }
        let relatives = signer.relatives().into_iter();
        self.origins.extend(relatives.filter_map(|key| Some((key.public(), key.origin()?))));
    }
}
