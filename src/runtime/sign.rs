//! Signing a draft, by one party or by several in turn.

use super::unlock::{Needed, Spend, View, binding_key, challenge};
use super::{CallError, Draft, SignedCall};
use crate::artifact::recipe::Source;
use crate::chain::sighash::{self, Sighashes};
use crate::chain::{Coin, OutPoint, Transaction, TxIn, TxOut};
use crate::ir::Sighash;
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
    /// What to sign: by ECDSA on OP_CAT Layer, and by BIP-340 on tapscript.
    pub digest: [u8; 32],
}

impl<C: Abi> Draft<C> {
    /// The signatures that its arguments need. They hold until the transaction is changed.
    ///
    /// # Errors
    /// If an input spends a coin that the draft was not given.
    pub fn requests(&mut self) -> Result<Vec<SignatureRequest>, CallError> {
        let prevouts: Vec<TxOut> = self.settle()?;
        let mut hashes: Sighashes = Sighashes::new(self.target(), &self.transaction, &prevouts);
        let mut requests: Vec<SignatureRequest> = Vec::new();
        for spend in &self.spends {
            for needed in spend.needed() {
                requests.push(self.request(spend, &needed, &mut hashes)?);
            }
        }
        Ok(requests)
    }

    /// Takes a signature that was made elsewhere: bare DER on OP_CAT Layer, 64 bytes on tapscript.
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
        let mut requests: Vec<SignatureRequest> = self.requests()?;
        requests.retain(|request| request.key == *signer.public().as_bytes());
        let prevouts: Vec<TxOut> = self.prevouts(&self.transaction)?;
        let mut hashes: Sighashes = Sighashes::new(self.target(), &self.transaction, &prevouts);
        let coins: usize =
            wallet::sign_inputs(&mut self.transaction, &prevouts, &mut hashes, signer)?;
        if coins == 0 && requests.is_empty() {
            return Err(WalletError::NothingToSign(signer.public()).into());
        }
        for request in requests {
            let signature: Vec<u8> = self.signature_by(signer, &request)?;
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
            let coin: Option<&Coin> = self.coins.iter().find(|coin| coin.outpoint == *outpoint);
            coin.map(|coin| coin.output.clone()).ok_or_else(|| {
                CallError::Invalid(format!(
                    "the draft does not know the coin {outpoint}: use `add_input`"
                ))
            })
        };
        transaction.inputs.iter().map(prevout).collect()
    }

    /// Makes the transaction final, and gives its prevouts. A tapscript leaf can add one to its
    /// challenge only if the last byte lies in `01..=7e`, so this varies the bits of the last input's
    /// sequence that no time lock reads. A transaction that is final already stays as it is.
    pub(crate) fn settle(&mut self) -> Result<Vec<TxOut>, CallError> {
        const TRIES: u32 = 1 << 14;
        let prevouts: Vec<TxOut> = self.prevouts(&self.transaction)?;
        if !self.spends.iter().any(|spend| spend.reads(Source::Challenge)) {
            return Ok(prevouts);
        }
        let free_bits = |count: u32| (count & 0xff) << 23 | (count >> 8) << 16;
        for count in 1..TRIES {
            let transaction: &Transaction =
                self.tampering.shown.as_ref().unwrap_or(&self.transaction);
            let shown: Vec<TxOut> = self.prevouts(transaction)?;
            let mut usable: bool = true;
            for spend in &self.spends {
                let view: View<'_> =
                    View { transaction, prevouts: &shown, input: input_of(transaction, spend)? };
                usable &=
                    matches!(challenge(&spend.preimage(view, sighash::DEFAULT)), [.., 0x01..=0x7e]);
            }
            if usable {
                return Ok(prevouts);
            }
            for transaction in [&mut self.transaction].into_iter().chain(&mut self.tampering.shown)
            {
                if let Some(last) = transaction.inputs.last_mut() {
                    last.sequence ^= free_bits(count) ^ free_bits(count - 1);
                }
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
        let input: usize = input_of(&self.transaction, spend)?;
        let mut sighash_type: u8 = self.tampering.sighash.unwrap_or(needed.sighash) as u8;
        let digest: Option<[u8; 32]> = match hashes {
            Sighashes::Layer(hashes) => Some(hashes.digest(&self.transaction, input, sighash_type)),
            Sighashes::Bitcoin(hashes) => {
                if (self.tampering.sighash, needed.sighash) == (None, Sighash::All) {
                    sighash_type = sighash::DEFAULT;
                }
                let leaf = spend.held.locking.0.leaves[spend.unlock().script].hash;
                hashes.taproot(input, sighash_type, Some((leaf, sighash::NO_SEPARATOR)), None)
            }
        };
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
        Ok(match self.target() {
            Target::OpCatLayer => signer.sign_ecdsa(&request.digest)?,
            Target::Tapscript => signer.sign_schnorr(&request.digest)?.to_vec(),
        })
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
        let mut signatures: Vec<(Source, Vec<u8>)> = Vec::new();
        for needed in spend.needed() {
            let request: SignatureRequest = self.request(spend, &needed, hashes)?;
            let mut signature: Vec<u8> = self.signature(&request, payer)?;
            // The script supplies the type that it expects; a witness can only spell out another.
            let unexpected: bool =
                self.tampering.sighash.is_some_and(|kind| kind != needed.sighash);
            signature.extend(
                (unexpected && self.target() == Target::Tapscript).then_some(request.sighash_type),
            );
            signatures.push((Source::Arg(needed.scalar), signature));
        }
        let input: usize = input_of(&self.transaction, spend)?;
        let shown: Vec<TxOut>;
        let view: View<'_> = match &self.tampering.shown {
            None => View { transaction: &self.transaction, prevouts, input },
            Some(transaction) => {
                shown = self.prevouts(transaction)?;
                View { transaction, prevouts: &shown, input: input_of(transaction, spend)? }
            }
        };
        let kind: u8 = self.tampering.sighash.unwrap_or(Sighash::All) as u8;
        Ok(spend.items(view, |source| match (source, &*hashes) {
            (Source::Preimage, Sighashes::Layer(hashes)) if self.tampering.shown.is_none() => {
                hashes.preimage(&self.transaction, input, kind).to_vec()
            }
            (Source::Preimage, _) => spend.preimage(view, kind),
            (Source::Challenge, _) => challenge(&spend.preimage(view, kind)).to_vec(),
            (Source::BindingSignature, Sighashes::Layer(hashes)) => binding_key()
                .sign_ecdsa(&hashes.digest(&self.transaction, input, kind))
                .unwrap_or_default(),
            _ => signatures
                .iter()
                .find(|made| made.0 == source)
                .map(|made| made.1.clone())
                .unwrap_or_default(),
        })?)
    }
}

/// The input that spends a covenant, wherever a test has moved it.
pub(crate) fn input_of(transaction: &Transaction, spend: &Spend) -> Result<usize, CallError> {
    let coin: OutPoint = spend.held.coin.outpoint;
    let found: Option<usize> = transaction.inputs.iter().position(|input| input.outpoint == coin);
    found.ok_or_else(|| CallError::Invalid(format!("no input spends the contract's coin {coin}")))
}
