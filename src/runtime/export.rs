//! Calls and deployments whose signatures are made in another process.

use super::attach::{holding, stored_state, wrong};
use super::binding::Contents;
use super::sign::input_of;
use super::{CallError, Deployment, Draft, Instance, SignatureRequest, genesis};
use crate::artifact::Locking;
use crate::chain::{OutPoint, TxOut, standard};
use crate::ir::Value;
use crate::target::StatePlace;
use crate::wallet::{Proposal, Wanted, signing_key};
use crate::{Abi, Artifact, Target, Twin, WalletError};

impl<C: Abi> Draft<C> {
    /// The call, for signers whose keys are elsewhere. Name each with [`Sig::of`](crate::Sig::of),
    /// and do not change the draft afterwards.
    ///
    /// # Errors
    /// If the transaction could be valid on no chain, or on tapscript one covenant needs signatures
    /// of different sighash types, which only [`requests`](Draft::requests) can express.
    pub fn export(&mut self) -> Result<Proposal, CallError> {
        let requests = self.requests()?;
        let (wanted, prevouts) = (self.wanted(&requests), self.settle()?);
        let mut background = self.background.clone();
        self.signers.iter().for_each(|signer| background.note_origin(signer));
        let bare = Proposal::bare(self.target(), self.transaction.clone(), prevouts, wanted);
        Ok(bare.map_err(CallError::Invalid)?.with(&background))
    }

    fn wanted(&self, requests: &[SignatureRequest]) -> Vec<Wanted> {
        let mut wanted: Vec<Wanted> = Vec::new();
        for request in requests {
            let runs = |spend: &&_| input_of(&self.transaction, spend).ok() == Some(request.input);
            let leaf = self.spends.iter().find(runs).and_then(|spend| {
                let leaf = spend.leaf()?;
                Some((leaf.script.clone(), leaf.control_block.clone()))
            });
            let is_redeemed = self.target().spec().has_introspection;
            let redeemed = if is_redeemed { self.spends.iter().find(runs) } else { None };
            let made = self.signatures.iter().find(|(made, _)| made == request);
            wanted.push(Wanted {
                input: request.input,
                key: signing_key(self.target(), &request.key).to_vec(),
                sighash_type: request.sighash_type,
                signature: made.map(|(_, signature)| signature.clone()).unwrap_or_default(),
                leaf,
                redeem_script: redeemed.map_or_else(Vec::new, |spend| spend.script().to_vec()),
            });
        }
        wanted
    }

    /// Takes the signatures from an [exported](Draft::export) copy. The same call drafted again on
    /// the same coins takes them too, so a process need not keep its draft.
    ///
    /// # Errors
    /// If the copy is for another transaction, or a signature does not verify. Nothing is then taken.
    pub fn import(&mut self, signed: &Proposal) -> Result<(), CallError> {
        let (target, prevouts): (Target, Vec<TxOut>) = (self.target(), self.settle()?);
        let merged = signed.merged(target, &self.transaction, &prevouts)?;
        let mut taken: Vec<(SignatureRequest, Vec<u8>)> = Vec::new();
        let requests = self.requests()?;
        for (wanted, request) in self.wanted(&requests).into_iter().zip(requests) {
            let Some(signature) = signed.signature(&wanted) else { continue };
            let made = Wanted { signature, ..wanted };
            if !made.signs(request.digest) {
                return Err(WalletError::BadSignature(request.input).into());
            }
            taken.push((request, made.signature));
        }
        self.transaction = merged;
        taken.into_iter().for_each(|(request, signature)| self.add_signature(request, signature));
        Ok(())
    }
}

impl<C: Abi> Deployment<C> {
    /// The deployment, for parties whose keys are elsewhere. Each should
    /// [read](Artifact::read_deployment) it before signing.
    pub fn export(&self) -> Proposal {
        self.payment.export()
    }

    /// Takes the signatures from an [exported](Deployment::export) copy.
    ///
    /// # Errors
    /// If the copy is for another transaction, or a signature does not verify. Nothing is then taken.
    pub fn import(&mut self, signed: &Proposal) -> Result<(), CallError> {
        Ok(self.payment.import(signed)?)
    }
}

impl<C: Abi> Artifact<C> {
    /// The value that `proposal` locks in this contract, if it deploys it with exactly these props
    /// and this state, in a coin that can be spent.
    ///
    /// # Errors
    /// [`CallError::NotAnInstance`] says how it differs.
    pub fn read_deployment(
        &self,
        proposal: &Proposal,
        props: C::Props,
        state: C::State,
    ) -> Result<u64, CallError> {
        let (artifact, provider): (Target, Target) = (self.target(), proposal.target());
        if artifact != provider {
            return Err(CallError::WrongTarget { artifact, provider });
        }
        proposal.check_whole()?;
        let transaction = proposal.transaction();
        let outpoint = OutPoint::new(transaction.txid(artifact), 0);
        let (locking, state): (Locking, Value) =
            (self.locking(&props)?, state.encode(self.state_type())?);
        crate::abi::check_bounds(self.state_type(), &state)?;
        let held = holding(
            locking,
            transaction,
            outpoint,
            (state, None),
            "it has other props, or another state",
        )?;
        if let Some((category, _)) = held.badge.nft {
            let is_first = |at: OutPoint| at.vout == 0 && category == at.txid.into();
            if !transaction.inputs.iter().any(|input| is_first(input.outpoint)) {
                return Err(wrong(outpoint, "its NFT is of a category that exists already"));
            }
            genesis::judge(transaction, &held).map_err(|why| wrong(outpoint, why))?;
        }
        let is_legacy = |prevout: &TxOut| standard::witness_program(&prevout.script).is_none();
        let contents = Contents {
            has_state_output: artifact.spec().state_place == StatePlace::LastOutput
                && !held.state.stored.is_empty(),
            has_identity: held.identity().is_some(),
        };
        if held.binding().deployment_constraints(contents).segwit_only
            && proposal.prevouts().iter().any(is_legacy)
        {
            let why = "a legacy input's script could grow until the coin can never be spent";
            return Err(CallError::NotAnInstance { outpoint, why: why.to_owned() });
        }
        Ok(held.coin.output.value)
    }
}

impl<C: Abi> Instance<C> {
    /// The state in which `proposal` leaves this instance, or none if it ends the contract.
    ///
    /// # Errors
    /// If it does not spend this coin, or the state is malformed or stored only as its hash.
    pub fn read_call(&self, proposal: &Proposal) -> Result<Option<C::State>, CallError> {
        proposal.check_whole()?;
        let (transaction, parts) = (proposal.transaction(), self.held.parts());
        let mut spent = transaction.inputs.iter().zip(proposal.prevouts());
        if !spent
            .any(|(at, output)| (at.outpoint, output) == (self.outpoint(), &self.coin().output))
        {
            return Err(CallError::NotACall("no input spends this coin".into()));
        }
        let continues = |output: &TxOut| output.script == self.locking().script();
        let Some(vout) = transaction.outputs.iter().position(continues) else { return Ok(None) };
        let outpoint = OutPoint::new(transaction.txid(parts.target), vout as u32);
        let state = stored_state(parts, transaction, outpoint)?;
        Ok(Some(Twin::decode(&parts.contract.state, &state)?))
    }
}
