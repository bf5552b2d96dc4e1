//! Signing a draft, by one party or by several in turn.

use super::binding::Signing;
use super::unlock::{Needed, Spend, View};
use super::{CallError, Draft, SignedCall};
use crate::artifact::recipe::Source;
use crate::chain::sighash::Sighashes;
use crate::chain::{Transaction, TxIn, TxOut};
use crate::ir::Sighash;
use crate::keys::sign_for;
use crate::{Abi, PubKey, Signer, Target, WalletError, wallet};

/// A signature that one of a call's arguments needs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SignatureRequest {
    /// The covenant's input.
    pub input: usize,
    /// The compressed key that must sign.
    pub key: [u8; 33],
    /// The sighash type, with 0 for tapscript's default.
    pub sighash_type: u8,
    /// What to sign: by BIP-340 on tapscript, and by ECDSA elsewhere.
    pub digest: [u8; 32],
}

impl<C: Abi> Draft<C> {
    /// The signatures that its arguments need. They hold until the transaction is changed.
    ///
    /// # Errors
    /// If an input spends a coin that the draft was not given.
    pub fn requests(&mut self) -> Result<Vec<SignatureRequest>, CallError> {
        let prevouts = self.settle()?;
        let mut hashes = Sighashes::new(self.target(), &self.transaction, &prevouts);
        let mut requests: Vec<SignatureRequest> = Vec::new();
        for spend in &self.spends {
            for needed in spend.needed() {
                requests.push(self.request(spend, &needed, &mut hashes)?);
            }
        }
        Ok(requests)
    }

    /// Takes a signature that was made elsewhere: 64 bytes on tapscript, and bare DER elsewhere.
    pub fn add_signature(&mut self, request: SignatureRequest, signature: Vec<u8>) {
        self.signatures.retain(|(earlier, _)| *earlier != request);
        self.signatures.push((request, signature));
    }

    /// Has one party sign now: each argument that names its key, and each coin that it owns.
    ///
    /// # Errors
    /// If it has nothing to sign, or declines.
    pub fn sign(&mut self, signer: &dyn Signer) -> Result<(), CallError> {
        wallet::check_signer(self.network, signer)?;
        let mut requests = self.requests()?;
        requests.retain(|request| request.key == *signer.public().as_bytes());
        let prevouts = self.prevouts(&self.transaction)?;
        let mut hashes = Sighashes::new(self.target(), &self.transaction, &prevouts);
        let coins = wallet::sign_inputs(&mut self.transaction, &prevouts, &mut hashes, signer)?;
        if coins == 0 && requests.is_empty() {
            return Err(WalletError::NothingToSign(signer.public()).into());
        }
        for request in requests {
            let signature = self.signature_by(signer, &request)?;
            self.add_signature(request, signature);
        }
        Ok(())
    }

    /// Finishes the call with the signatures that it has been given, and the signers that its
    /// arguments carry. [`Wallet::sign`](crate::Wallet::sign) also signs for the fee.
    ///
    /// # Errors
    /// If an argument's signature is missing or declined.
    pub fn complete(self) -> Result<SignedCall<C>, CallError> {
        self.complete_with(None)
    }

    pub(super) fn complete_with(
        mut self,
        payer: Option<&dyn Signer>,
    ) -> Result<SignedCall<C>, CallError> {
        let (prevouts, mut hashes) = self.unlock_covenants(payer)?;
        if let Some(payer) = payer {
            wallet::check_signer(self.network, payer)?;
            wallet::sign_inputs(&mut self.transaction, &prevouts, &mut hashes, payer)?;
        }
        Ok(SignedCall::new(self, prevouts))
    }

    /// Fills each covenant's input, and gives the prevouts and hashes that the coins are signed by.
    pub(super) fn unlock_covenants(
        &mut self,
        payer: Option<&dyn Signer>,
    ) -> Result<(Vec<TxOut>, Sighashes), CallError> {
        let prevouts = self.settle()?;
        let mut hashes = Sighashes::new(self.target(), &self.transaction, &prevouts);
        self.refresh_facts(&prevouts)?;
        for spend in &self.spends {
            let items = self.unlock(spend, &prevouts, &mut hashes, payer)?;
            let input = input_of(&self.transaction, spend)?;
            spend.install(&mut self.transaction.inputs[input], items);
        }
        Ok((prevouts, hashes))
    }

    pub(crate) fn target(&self) -> Target {
        self.spends[0].held.target()
    }

    fn prevouts(&self, transaction: &Transaction) -> Result<Vec<TxOut>, CallError> {
        let prevout = |TxIn { outpoint, .. }: &TxIn| {
            let coin = self.coins.iter().find(|coin| coin.outpoint == *outpoint);
            coin.map(|coin| coin.output.clone()).ok_or_else(|| {
                CallError::Invalid(format!(
                    "the draft does not know the coin {outpoint}: use `add_input`"
                ))
            })
        };
        transaction.inputs.iter().map(prevout).collect()
    }

    /// Makes the transaction final, and gives its prevouts. It is varied until every script can bind
    /// it, and one that is final already stays as it is.
    pub(crate) fn settle(&mut self) -> Result<Vec<TxOut>, CallError> {
        const TRIES: u32 = 1 << 14;
        let prevouts = self.prevouts(&self.transaction)?;
        if !self.spends.iter().any(|spend| spend.reads(Source::Challenge)) {
            return Ok(prevouts);
        }
        let binding = self.spends[0].held.binding();
        for attempt in 1..TRIES {
            let transaction = self.tampering.shown.as_ref().unwrap_or(&self.transaction);
            let shown = self.prevouts(transaction)?;
            let mut usable = true;
            for spend in &self.spends {
                let view =
                    View { transaction, prevouts: &shown, input: input_of(transaction, spend)? };
                usable &= binding.can_bind(spend, view);
            }
            if usable {
                return Ok(prevouts);
            }
            for transaction in [&mut self.transaction].into_iter().chain(&mut self.tampering.shown)
            {
                binding.vary(transaction, attempt);
            }
        }
        Err(CallError::Invalid("the transaction has too many covenants to suit them all".into()))
    }

    fn request(
        &self,
        spend: &Spend,
        needed: &Needed,
        hashes: &mut Sighashes,
    ) -> Result<SignatureRequest, CallError> {
        let input = input_of(&self.transaction, spend)?;
        let (sighash_type, _) =
            spend.held.binding().sighash_type(needed.sighash, self.tampering.sighash);
        let leaf = spend.leaf().map(|leaf| leaf.hash);
        let digest =
            hashes.script_digest(&self.transaction, input, sighash_type, leaf, spend.script());
        let lacking =
            || CallError::Invalid(format!("SIGHASH_SINGLE needs an output {input} to sign"));
        Ok(SignatureRequest {
            input,
            key: needed.key,
            sighash_type,
            digest: digest.ok_or_else(lacking)?,
        })
    }

    fn signature_by(
        &self,
        signer: &dyn Signer,
        request: &SignatureRequest,
    ) -> Result<Vec<u8>, CallError> {
        wallet::check_signer(self.network, signer)?;
        Ok(sign_for(self.target(), signer, &request.digest)?)
    }

    pub(crate) fn signature(
        &self,
        request: &SignatureRequest,
        payer: Option<&dyn Signer>,
    ) -> Result<Vec<u8>, CallError> {
        if let Some((_, signature)) = self.signatures.iter().find(|(made, _)| made == request) {
            return Ok(signature.clone());
        }
        let mut signers = self.signers.iter().map(|signer| signer as &dyn Signer).chain(payer);
        match signers.find(|signer| *signer.public().as_bytes() == request.key) {
            Some(signer) => self.signature_by(signer, request),
            None => Err(PubKey::from_bytes(&request.key).map_or_else(
                |error| CallError::Invalid(error.to_string()),
                CallError::MissingSignature,
            )),
        }
    }

    fn unlock(
        &self,
        spend: &Spend,
        prevouts: &[TxOut],
        hashes: &mut Sighashes,
        payer: Option<&dyn Signer>,
    ) -> Result<Vec<Vec<u8>>, CallError> {
        let (binding, forced) = (spend.held.binding(), self.tampering.sighash);
        let mut signatures = Vec::new();
        for needed in spend.needed() {
            let mut signature = self.signature(&self.request(spend, &needed, hashes)?, payer)?;
            if let (sighash_type, true) = binding.sighash_type(needed.sighash, forced) {
                signature.push(sighash_type);
            }
            signatures.push((Source::Arg(needed.scalar), signature));
        }
        let input = input_of(&self.transaction, spend)?;
        let real = View { transaction: &self.transaction, prevouts, input };
        let shown_prevouts;
        let shown = match &self.tampering.shown {
            None => None,
            Some(transaction) => {
                shown_prevouts = self.prevouts(transaction)?;
                let input = input_of(transaction, spend)?;
                Some(View { transaction, prevouts: &shown_prevouts, input })
            }
        };
        let sighash_type = forced.unwrap_or(Sighash::All) as u8;
        let signing = Signing { spend, real, hashes, shown, sighash_type };
        let signed = |source| match signatures.iter().find(|made| made.0 == source) {
            Some((_, signature)) => signature.clone(),
            None => binding.message_item(source, &signing).unwrap_or_default(),
        };
        Ok(spend.items(shown.unwrap_or(real), signed)?)
    }
}

/// The input that spends a covenant, wherever a test has moved it.
pub(crate) fn input_of(transaction: &Transaction, spend: &Spend) -> Result<usize, CallError> {
    let coin = spend.held.coin.outpoint;
    let found = transaction.inputs.iter().position(|input| input.outpoint == coin);
    found.ok_or_else(|| CallError::Invalid(format!("no input spends the contract's coin {coin}")))
}
