//! Sending what is signed already: an offer, or what an instance file has recorded.

use std::path::Path;

use super::attempt::landed;
use super::call::{Ready, joint};
use super::gate::GatedWallet;
use super::instance_file::{Start, lock};
use super::offer::{Offered, Purpose};
use super::terms::Mark;
use super::{InstanceFile, Offer, OperateError, Operator, Outcome, Statement};
use crate::chain::{Coin, FeeRate, OutPoint, Transaction};
use crate::wallet::{Proposal, send_again};
use crate::{Instance, PubKey, Receipt, Wallet, WalletError, WatchOnly};

/// The offer's transaction with the signatures of all its copies, if each input is then unlocked.
fn signed(offer: &Offer, replies: &[Proposal]) -> Result<Transaction, OperateError> {
    let (target, spent) = (offer.proposal.target(), offer.proposal.prevouts());
    let mut transaction = offer.proposal.transaction().clone();
    for copy in [&offer.proposal].into_iter().chain(replies) {
        transaction = copy.merged(target, &transaction, spent)?;
    }
    check_signed(&transaction)?;
    Ok(transaction)
}

fn check_signed(transaction: &Transaction) -> Result<(), WalletError> {
    let bare =
        transaction.inputs.iter().position(|it| it.script_sig.is_empty() && it.witness.is_empty());
    bare.map_or(Ok(()), |input| Err(WalletError::Unsigned(input)))
}

impl Operator<'_> {
    /// Completes an offer with its own signatures and those in `replies`, and sends it. It uses
    /// none of this operator's keys, and is safe to repeat. For a deployment it writes an instance
    /// file at `path` first, if one is given.
    ///
    /// # Errors
    /// If a signature is missing or wrong, the offer fails its [check](Offer::check), or the chain
    /// refuses.
    pub fn submit(
        &self,
        offer: &Offer,
        replies: &[Proposal],
        path: Option<&Path>,
    ) -> Result<Outcome, OperateError> {
        let provider = self.chain.provider();
        offer.check(provider.network(), None)?;
        let is_on_target = offer.proposal.target() == provider.target();
        let earlier =
            if is_on_target { landed(provider, offer.proposal.transaction())? } else { None };
        if earlier.is_none() {
            offer.check(provider.network(), Some(self.chain))?;
        }
        let is_repeat = earlier.is_some();
        let whole = || earlier.clone().map_or_else(|| signed(offer, replies), Ok);
        let outcome = match (offer.purpose(), path) {
            (Purpose::Deployment { contract, state }, path) => {
                provider.check_deployment()?;
                let transaction = whole()?;
                let send = |wallet: &GatedWallet<'_>| -> Result<Instance, OperateError> {
                    let outpoint =
                        OutPoint::new(send_again(wallet.provider, &transaction, &[])?, 0);
                    Ok(contract
                        .attach(wallet.provider, &Mark { outpoint, state: state.clone() })?)
                };
                match path {
                    Some(path) => self.deploying(
                        contract,
                        state,
                        &transaction.outputs[0].value.into(),
                        path,
                        send,
                    )?,
                    None => {
                        let (coin, statements) =
                            self.sending(&offer.scripts(), |_| Ok(()), send)?;
                        Outcome { coin: Some(coin), ..Outcome::of(statements, false) }
                    }
                }
            }
            (_, Some(_)) => {
                return Err(OperateError::Invalid(
                    "only a deployment makes an instance file".to_owned(),
                ));
            }
            (Purpose::Payment, None) => {
                let transaction = whole()?;
                let send =
                    |wallet: &GatedWallet<'_>| Ok(send_again(wallet.provider, &transaction, &[])?);
                Outcome::of(self.sending(&[], |_| Ok(()), send)?.1, false)
            }
            (Purpose::Calls { calls, .. }, None) if let Some(sent) = &earlier => {
                let sent =
                    provider.transaction(sent.txid(provider.target()))?.unwrap_or(sent.clone());
                let statement =
                    Statement::read(provider, &sent, &self.own_scripts(), &offer.scripts())?;
                let coin = calls[0].contract.attach(provider, &calls[0].coin)?;
                Outcome::of(vec![statement], true).calling(coin.observe(&sent)?)
            }
            (Purpose::Calls { payer, calls }, None) => {
                let send = |wallet: &GatedWallet<'_>| {
                    complete(wallet, &offer.proposal, replies, *payer, calls)
                };
                let (receipt, statements) = self.sending(&offer.scripts(), |_| Ok(()), send)?;
                Outcome::of(statements, false).calling(receipt)
            }
        };
        Ok(Outcome { is_repeat: is_repeat || outcome.is_repeat, ..outcome })
    }

    /// Sends the deployment or call that an instance file has recorded and the chain lacks. It needs
    /// no key.
    ///
    /// # Errors
    /// If there is none that the chain will take.
    pub fn resend(&self, path: impl AsRef<Path>) -> Result<Outcome, OperateError> {
        let path = path.as_ref();
        let _lock = (!self.is_dry_run).then(|| lock(path)).transpose()?;
        let file = InstanceFile::load(path)?;
        if let (None, Start::Deployment { attempt, .. }) =
            (file.first(self.chain)?, &file.content.start)
            && let Some((_, statement)) = self.resume(attempt, &file.terms().scripts())?
        {
            let coin = file.standing(self.chain).ok().and_then(|it| it.coins.into_iter().next());
            return Ok(Outcome { coin, ..Outcome::of(vec![statement], true) });
        }
        for call in &file.content.calls {
            if self.chain.provider().coin(call.coin.outpoint)?.is_some()
                && let Some(outcome) = self.resume_call(file.terms(), call)?
            {
                return Ok(outcome);
            }
        }
        let why = "it holds no transaction that the chain lacks and would take";
        Err(OperateError::Unmet(format!("{}: {why}", path.display())))
    }
}

/// Drafts the calls again for their unlocking items, and gives them the proposal's transaction.
fn complete(
    wallet: &GatedWallet<'_>,
    proposal: &Proposal,
    replies: &[Proposal],
    payer: PubKey,
    calls: &[Offered],
) -> Result<Receipt, OperateError> {
    let transaction = proposal.transaction();
    let ready = calls.iter().map(|Offered { coin, call, contract }| {
        let coin = contract.attach(wallet.provider, coin)?;
        let coin = coin.with_lock_time(transaction.lock_time).with_fee(proposal.fee());
        Ok(Ready { terms: contract.clone(), coin, call: call.clone() })
    });
    let ready: Vec<Ready> = ready.collect::<Result<_, OperateError>>()?;
    let fees = wallet.fees.rate(FeeRate::per_kvb(0)).ceiling(u64::MAX);
    let drafter = Wallet::new(wallet.provider, WatchOnly(payer)).fees(fees);
    let mut draft = joint(&drafter, &ready).draft()?;
    for (input, output) in transaction.inputs.iter().zip(proposal.prevouts()) {
        draft.add_input(Coin { outpoint: input.outpoint, output: output.clone() });
    }
    *draft = transaction.clone();
    [proposal].into_iter().chain(replies).try_for_each(|copy| draft.import(copy))?;
    let call = draft.complete()?;
    check_signed(&call)?;
    Ok(call.send(wallet.provider)?)
}
