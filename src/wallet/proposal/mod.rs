//! A transaction that travels to be read and signed where its keys are.

mod background;
mod forms;
mod json;
#[cfg(feature = "npm")]
mod layer_psbt;
mod psbt;
mod summary;
mod v2;
#[cfg(feature = "npm")]
mod wallet_connect;

use bitcoin::bip32::KeySource;
use bitcoin::taproot::{LeafVersion, TapLeafHash};
use secp256k1::{Message, PublicKey, SECP256K1, XOnlyPublicKey, ecdsa, schnorr};
use serde::{Deserialize, Serialize};

pub(crate) use background::Background;

use super::token_change::burnt;
use super::{Payment, WalletError, check_signer, scripts, sign_inputs};
use crate::chain::sighash::Sighashes;
use crate::chain::vm::Verifier;
use crate::chain::{Category, Flags, Network, Transaction, TxIn, TxOut, rules, standard};
use crate::input::InputError;
use crate::keys::{family, sign_for};
use crate::target::Scheme;
use crate::text::escaped;
use crate::{Provider, PubKey, Signer, Target};

const MAX_SIZE: u64 = 16 << 20;

/// A payment, deployment or call that waits for signatures made elsewhere. As
/// [text](Proposal::encode) it is a PSBT on tapscript, and JSON on the other chains. It displays as a
/// summary for the signer to read.
///
/// A signer works each digest out from the transaction itself, so it signs what it was shown.
///
/// ```
/// use covenantry::chain::{Network, TxOut};
/// use covenantry::wallet::{Funding, Proposal};
/// use covenantry::{Key, MemoryProvider, Target};
///
/// let chain = MemoryProvider::new(Target::Tapscript);
/// let [alice, bob] = ["alice", "bob"].map(Key::from_seed);
/// chain.fund(alice.public(), 50_000)?;
/// let funding = Funding::new(vec![TxOut::p2pkh(20_000, bob.public())]);
/// let mut payment = funding.build(&chain, alice.public())?;
/// let text = payment.export().encode();
///
/// // Where the key is:
/// let mut proposal = Proposal::decode(&text)?;
/// assert_eq!(proposal.gain(bob.public()), 20_000);
/// proposal.sign(&alice, Network::Simulated)?;
/// let text = proposal.encode();
///
/// payment.import(&Proposal::decode(&text)?)?;
/// payment.send(&chain)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    target: Target,
    /// The inputs that spend plain coins hold their signatures.
    transaction: Transaction,
    /// One for each input, or none in a reply that holds only signatures.
    prevouts: Vec<TxOut>,
    wanted: Vec<Wanted>,
    /// On tapscript, every field that it came with.
    psbt: Option<psbt::Fields>,
}

/// A signature that is an argument of a covenant's method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Wanted {
    pub(crate) input: usize,
    /// Compressed, but x-only on tapscript.
    #[serde(with = "hex")]
    pub(crate) key: Vec<u8>,
    pub(crate) sighash_type: u8,
    /// Without its type byte; empty until it is made.
    #[serde(with = "hex", default)]
    pub(crate) signature: Vec<u8>,
    /// On tapscript, the leaf's script and control block.
    #[serde(skip)]
    pub(crate) leaf: Option<(Vec<u8>, Vec<u8>)>,
    /// On Bitcoin Cash, the script that the digest covers.
    #[serde(with = "hex", default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) redeem_script: Vec<u8>,
}

/// Text that is no [`Proposal`].
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ProposalError {
    /// It is empty, too long, or JSON of the wrong form.
    #[error("cannot read the proposal: {0}")]
    Read(#[from] InputError),
    /// It has a version that this release does not know.
    #[error("the proposal has version {0}, which this release does not read")]
    Version(u64),
    /// It is no PSBT, or its parts do not fit together; the text says why.
    #[error("the proposal cannot be used: {}", escaped(.0))]
    Invalid(String),
}

fn is_signed(input: &TxIn) -> bool {
    !(input.script_sig.is_empty() && input.witness.is_empty())
}

/// A key as `target`'s covenants check it.
pub(crate) fn signing_key(target: Target, compressed: &[u8; 33]) -> &[u8] {
    match target.spec().signatures {
        Scheme::Ecdsa => compressed,
        Scheme::Schnorr => &compressed[1..],
    }
}

impl Wanted {
    fn is_by(&self, target: Target, key: PubKey) -> bool {
        self.key == signing_key(target, key.as_bytes())
    }

    fn leaf_hash(&self) -> Option<TapLeafHash> {
        let script: &bitcoin::Script = bitcoin::Script::from_bytes(&self.leaf.as_ref()?.0);
        Some(TapLeafHash::from_script(script, LeafVersion::TapScript))
    }

    fn digest(&self, transaction: &Transaction, hashes: &mut Sighashes) -> Option<[u8; 32]> {
        let Wanted { input, sighash_type, .. } = *self;
        if input >= transaction.inputs.len() {
            return None;
        }
        hashes.script_digest(
            transaction,
            input,
            sighash_type,
            self.leaf_hash(),
            &self.redeem_script,
        )
    }

    /// Whether it holds a signature of `digest`.
    pub(crate) fn signs(&self, digest: [u8; 32]) -> bool {
        let message: Message = Message::from_digest(digest);
        let check = || match XOnlyPublicKey::from_slice(&self.key) {
            Ok(key) => {
                let signature = schnorr::Signature::from_slice(&self.signature)?;
                SECP256K1.verify_schnorr(&signature, &message, &key)
            }
            Err(_) => {
                let signature = ecdsa::Signature::from_der(&self.signature)?;
                SECP256K1.verify_ecdsa(&message, &signature, &PublicKey::from_slice(&self.key)?)
            }
        };
        check().is_ok()
    }
}

impl Proposal {
    /// Whether a covenant at `input` takes a signature from one of the parties.
    #[cfg(feature = "operate")]
    pub(crate) fn asks_argument_at(&self, input: usize) -> bool {
        self.wanted.iter().any(|wanted| wanted.input == input)
    }

    /// Checks that the parts fit together. On tapscript it still needs its PSBT.
    pub(crate) fn bare(
        target: Target,
        transaction: Transaction,
        prevouts: Vec<TxOut>,
        wanted: Vec<Wanted>,
    ) -> Result<Proposal, String> {
        rules::check_form(target, &transaction).map_err(|refusal| refusal.reason.to_string())?;
        if prevouts.is_empty() {
            return Ok(Proposal { target, transaction, prevouts, wanted, psbt: None });
        } else if prevouts.len() != transaction.inputs.len() {
            return Err("each input needs the output that it spends".to_owned());
        }
        let has_tokens = target.spec().tokens.is_ok();
        if let Some(why) =
            prevouts.iter().find_map(|it| it.foreign_data(target)).filter(|_| has_tokens)
        {
            return Err(format!("a spent output {why}"));
        }
        rules::fee(&transaction, &prevouts).map_err(|refusal| refusal.reason.to_string())?;
        let mut hashes: Sighashes = Sighashes::new(target, &transaction, &prevouts);
        for (index, one) in wanted.iter().enumerate() {
            let input: usize = one.input;
            let differs = |other: &Wanted| other.sighash_type != one.sighash_type;
            let before: Option<&Wanted> = wanted[..index].last().filter(|w| w.input == input);
            if one.digest(&transaction, &mut hashes).is_none() {
                return Err(format!("input {input} is missing, or cannot be signed as asked"));
            } else if has_tokens && prevouts[input].script != standard::p2sh32(&one.redeem_script) {
                return Err(format!(
                    "input {input} does not spend the script that is to be signed"
                ));
            } else if target.spec().has_psbt && before.is_some_and(differs) {
                return Err(format!("input {input} needs two sighash types, and a PSBT holds one"));
            }
        }
        Ok(Proposal { target, transaction, prevouts, wanted, psbt: None })
    }

    /// The proposal, ready to travel.
    pub(crate) fn with(mut self, background: &Background) -> Proposal {
        if self.target.spec().has_psbt {
            self.psbt = Some(psbt::Fields::new(&self, background));
        }
        self
    }

    /// Fails for a reply that holds only signatures, which nobody can judge.
    pub(crate) fn check_whole(&self) -> Result<(), WalletError> {
        if self.prevouts.is_empty() {
            let why =
                "the proposal does not say what each input spends, so it can only be imported";
            return Err(WalletError::Invalid(why.to_owned()));
        }
        Ok(())
    }

    /// Tells a device where `key` comes from: its master fingerprint and BIP-32 path. A PSBT then
    /// marks that key's coins, change and arguments. The JSON form has no place for it.
    pub fn add_origin(&mut self, key: PubKey, origin: &KeySource) {
        if let Some(psbt) = &mut self.psbt {
            psbt.add_origin(&self.prevouts, key, origin);
        }
    }

    /// The chain that it is for.
    pub fn target(&self) -> Target {
        self.target
    }

    /// The transaction. A covenant's input is empty until the call is completed.
    pub fn transaction(&self) -> &Transaction {
        &self.transaction
    }

    /// The outputs that it says its inputs spend, in order: none, if it does not say so of each.
    pub fn prevouts(&self) -> &[TxOut] {
        &self.prevouts
    }

    /// The fee in satoshis, or 0 without [`prevouts`](Proposal::prevouts).
    pub fn fee(&self) -> u64 {
        rules::fee(&self.transaction, &self.prevouts).unwrap_or(0)
    }

    /// By how much it changes what `key` owns. A stake or a fee makes this negative. It is 0
    /// without [`prevouts`](Proposal::prevouts).
    pub fn gain(&self, key: PubKey) -> i64 {
        if self.prevouts.is_empty() {
            return 0;
        }
        let own: Vec<Vec<u8>> = scripts(self.target, key).collect();
        let total = |outputs: &[TxOut]| {
            rules::total(outputs.iter().filter(|output| own.contains(&output.script))).unwrap_or(0)
        };
        total(&self.transaction.outputs).cast_signed() - total(&self.prevouts).cast_signed()
    }

    /// By how many fungible tokens of `category` it changes what `key` owns, as
    /// [`gain`](Proposal::gain) does for satoshis.
    pub fn token_gain(&self, key: PubKey, category: Category) -> i128 {
        if self.prevouts.is_empty() || self.target.spec().tokens.is_err() {
            return 0;
        }
        let own: Vec<Vec<u8>> = scripts(self.target, key).collect();
        let total = |outputs: &[TxOut]| {
            let held =
                outputs.iter().filter(|it| own.contains(&it.script)).filter_map(TxOut::token);
            held.filter(|it| it.category == category).map(|it| i128::from(it.amount)).sum::<i128>()
        };
        total(&self.transaction.outputs) - total(&self.prevouts)
    }

    /// Checks the [`prevouts`](Proposal::prevouts) against the chain. Bitcoin's P2PKH and P2WPKH
    /// signatures do not cover every amount, so without this the fee and gain rest on trust.
    ///
    /// # Errors
    /// If one is spent, unknown or stated wrongly, or the provider gives no answer.
    pub fn check_coins(&self, provider: &(impl Provider + ?Sized)) -> Result<(), WalletError> {
        self.check_whole()?;
        for (TxIn { outpoint, .. }, stated) in self.transaction.inputs.iter().zip(&self.prevouts) {
            if provider.coin(*outpoint)?.is_none_or(|coin| coin.output != *stated) {
                let why: String =
                    format!("the chain has no coin {outpoint} as the proposal has it");
                return Err(WalletError::Invalid(why));
            }
        }
        Ok(())
    }

    /// Signs each coin that `signer` owns, and each argument that names its key. `network` is where
    /// the signer means it to be spent.
    ///
    /// # Errors
    /// If there is nothing to sign, the signer declines, its tokens would be burnt, or a test key
    /// would sign on a public network. The proposal is then unchanged.
    pub fn sign(
        &mut self,
        signer: &(impl Signer + ?Sized),
        network: Network,
    ) -> Result<(), WalletError> {
        check_signer(network, signer)?;
        self.check_safe_for(signer)?;
        let Proposal { target, mut transaction, prevouts, mut wanted, mut psbt } = self.clone();
        let mut hashes: Sighashes = Sighashes::new(target, &transaction, &prevouts);
        let mut signed: usize = sign_inputs(&mut transaction, &prevouts, &mut hashes, signer)?;
        let key: PubKey = signer.public();
        for one in wanted.iter_mut().filter(|one| one.is_by(target, key)) {
            let digest: [u8; 32] =
                one.digest(&transaction, &mut hashes).expect("`bare` checked it");
            one.signature = sign_for(target, signer, &digest)?;
            signed += 1;
        }
        if signed == 0 {
            return Err(WalletError::NothingToSign(key));
        }
        let signed = Proposal { target, transaction, prevouts, wanted, psbt: None };
        if let Some(psbt) = &mut psbt {
            psbt.update(self, &signed);
        }
        *self = Proposal { psbt, ..signed };
        Ok(())
    }

    /// Fails if signing would cost `signer` more than the proposal shows.
    pub(crate) fn check_safe_for(
        &self,
        signer: &(impl Signer + ?Sized),
    ) -> Result<(), WalletError> {
        self.check_whole()?;
        let Proposal { target, transaction, prevouts, wanted, .. } = self;
        let own = Vec::from_iter(family(signer).into_iter().flat_map(|key| scripts(*target, key)));
        if target.spec().tokens.is_ok()
            && let Some(category) = burnt(transaction, prevouts, &own)
        {
            return Err(WalletError::WouldBurn(category));
        }
        for one in wanted.iter().filter(|one| one.is_by(*target, signer.public())) {
            // Such a signature would unlock the signer's own coin, under a type of the sender's choice.
            if own.contains(&prevouts[one.input].script) || own.contains(&one.redeem_script) {
                let why = format!("input {} is a plain coin, and no covenant", one.input);
                return Err(WalletError::Invalid(why));
            }
        }
        Ok(())
    }

    /// The inputs that spend `key`'s plain coins.
    #[cfg(feature = "npm")]
    fn inputs_of(&self, key: PubKey) -> Vec<usize> {
        let is_own =
            |at: &usize| scripts(self.target, key).any(|own| own == self.prevouts[*at].script);
        (0..self.prevouts.len()).filter(is_own).collect()
    }

    /// With the coins that `key`'s wallet has signed in `signed`, which must be all of them.
    #[cfg(feature = "npm")]
    fn with_coins_of(&self, key: PubKey, signed: Transaction) -> Result<Proposal, WalletError> {
        let reply = Proposal { transaction: signed, ..self.clone() };
        let transaction = reply.merged(self.target, &self.transaction, &self.prevouts)?;
        match self.inputs_of(key).into_iter().find(|at| !is_signed(&transaction.inputs[*at])) {
            Some(input) => Err(WalletError::Unsigned(input)),
            None => Ok(Proposal { transaction, ..reply }),
        }
    }

    /// The signature that it holds in answer to `request`, not yet verified.
    pub(crate) fn signature(&self, request: &Wanted) -> Option<Vec<u8>> {
        if let Some(psbt) = &self.psbt {
            return psbt.signature(request);
        }
        let answers = |made: &&Wanted| {
            (made.input, made.sighash_type) == (request.input, request.sighash_type)
                && made.key == request.key
                && !made.signature.is_empty()
        };
        self.wanted.iter().find(answers).map(|made| made.signature.clone())
    }

    /// `transaction` with this proposal's signed coins, each verified against `prevouts`.
    pub(crate) fn merged(
        &self,
        target: Target,
        transaction: &Transaction,
        prevouts: &[TxOut],
    ) -> Result<Transaction, WalletError> {
        let own = &self
            .psbt
            .as_ref()
            .map_or_else(|| self.transaction.clone(), |psbt| psbt.transaction(prevouts));
        let same: bool = own.to_bitcoin_unsigned() == transaction.to_bitcoin_unsigned();
        if !same || target != self.target || own.outputs != transaction.outputs {
            return Err(WalletError::Invalid("the proposal is for another transaction".to_owned()));
        }
        let mut merged: Transaction = transaction.clone();
        let mut verifier: Verifier<'_> = Verifier::new(target, own, prevouts);
        for (index, input) in own.inputs.iter().enumerate().filter(|(_, input)| is_signed(input)) {
            let verdict = verifier.trace(index, Flags::Strict, &mut |_| {});
            verdict.map_err(|_| WalletError::BadSignature(index))?;
            merged.inputs[index] = input.clone();
        }
        Ok(merged)
    }
}

impl Payment {
    /// The payment, for payers whose keys are elsewhere.
    pub fn export(&self) -> Proposal {
        let (transaction, prevouts) = (self.transaction.clone(), self.prevouts.clone());
        self.departure.note();
        Proposal { target: self.target, transaction, prevouts, wanted: Vec::new(), psbt: None }
            .with(&self.background)
    }

    /// Takes the signatures from an [exported](Payment::export) copy.
    ///
    /// # Errors
    /// If it is for another transaction, or a signature does not verify. Nothing is then taken.
    pub fn import(&mut self, signed: &Proposal) -> Result<(), WalletError> {
        self.transaction = signed.merged(self.target, &self.transaction, &self.prevouts)?;
        Ok(())
    }
}
