//! Raising the fee of a contract's waiting transaction.

use std::path::Path;

use super::gate::GatedWallet;
use super::instance_file::lock;
use super::statement::prevouts;
use super::{InstanceFile, OperateError, Operator, Outcome, Statement};
use crate::chain::{Features, FeeRate, Transaction, Txid};
use crate::{CallError, Instance, Receipt, Signer, Wallet, WalletError};

impl Operator<'_> {
    /// Raises a waiting transaction to `rate`, as [`Wallet::bump`] does.
    ///
    /// # Errors
    /// As that.
    pub fn bump(&self, txid: Txid, rate: FeeRate) -> Result<Outcome, OperateError> {
        let bump = |wallet: &GatedWallet<'_>| wallet.bump(txid, rate).map_err(unmet);
        Ok(Outcome::of(self.sending(&[], |_| Ok(()), bump)?.1, false))
    }

    /// Raises a waiting sweep to `rate`, as [`Wallet::bump_sweep`] does.
    ///
    /// # Errors
    /// As that.
    pub fn bump_sweep(&self, txid: Txid, rate: FeeRate) -> Result<Outcome, OperateError> {
        let bump = |wallet: &GatedWallet<'_>| wallet.bump_sweep(txid, rate).map_err(unmet);
        Ok(Outcome::of(self.sending(&[], |_| Ok(()), bump)?.1, false))
    }

    /// Raises the latest transaction of an instance file's contract to `rate`. A call that these
    /// keys can make again is replaced. For anything else see [`Wallet::bump`].
    ///
    /// # Errors
    /// As that, or as [`InstanceFile::catch_up`].
    pub fn bump_latest(
        &self,
        path: impl AsRef<Path>,
        rate: FeeRate,
    ) -> Result<Outcome, OperateError> {
        let (path, provider) = (path.as_ref(), self.chain.provider());
        let _lock = (!self.is_dry_run).then(|| lock(path)).transpose()?;
        let mut file = InstanceFile::load(path)?;
        let history = file.history(self.chain)?;
        let contracts = file.terms().scripts();
        let last = history.calls.last();
        let txid = match (last, history.coins.first()) {
            (Some(call), _) => call.txid,
            (None, Some(coin)) => coin.outpoint().txid,
            (None, None) => unreachable!("a coin that is not left was called"),
        };
        let (_, entry) = Wallet::new(provider, self.payer()).waiting(txid, rate).map_err(unmet)?;
        if let Some(call) = last
            && entry.children.is_empty()
            && Features::of(provider.target()).replaces_by_fee
            && let Some(outcome) = self.replace(&mut file, call, rate)?
        {
            return Ok(outcome);
        }
        let bump = |wallet: &GatedWallet<'_>| wallet.bump(txid, rate).map_err(unmet);
        Ok(Outcome::of(self.sending(&contracts, |_| Ok(()), bump)?.1, false))
    }

    /// The same call at `rate`, if it is this operator's alone and the chain takes it.
    fn replace(
        &self,
        file: &mut InstanceFile,
        old: &Receipt,
        rate: FeeRate,
    ) -> Result<Option<Outcome>, OperateError> {
        let (provider, own) = (self.chain.provider(), self.own_scripts());
        // Somebody else's call may pay from their coins what this key would then have to.
        let spent = prevouts(provider, &old.transaction)?.unwrap_or_default();
        if !spent.get(1..).is_some_and(|rest| rest.iter().all(|coin| own.contains(&coin.script))) {
            return Ok(None);
        }
        let mut held = (*old.spend.held).clone();
        held.facts = Default::default();
        let coin: Instance = Instance::new(held)?.with_lock_time(old.transaction.lock_time);
        let contracts = file.terms().scripts();
        // A repeat of the interrupted call must know its replacement.
        let record = |new: &Transaction| {
            let is_of_coin = |call: &&mut super::instance_file::Unacknowledged| {
                call.coin.outpoint == coin.outpoint()
            };
            for call in file.content.calls.iter_mut().filter(is_of_coin) {
                if call.attempt.landed(provider)?.is_some() {
                    call.attempt.add(provider.target(), new);
                }
            }
            file.save()
        };
        let again = |wallet: &GatedWallet<'_>| {
            let wallet = wallet.clone().fees(self.fees.rate(rate));
            let mut draft = wallet.draft(&coin, old.call())?;
            for request in draft.requests()? {
                let mut cosigners = self.signers[1..].iter();
                if let Some(signer) = cosigners.find(|it| *it.public().as_bytes() == request.key) {
                    draft.sign(signer)?;
                }
            }
            Ok(wallet.sign(draft)?.send(wallet.provider)?)
        };
        let sent: Result<(Receipt, Vec<Statement>), _> = self.sending(&contracts, record, again);
        match sent {
            Ok((receipt, statements)) => Ok(Some(Outcome::of(statements, false).calling(receipt))),
            Err(OperateError::Call(CallError::MissingSignature(_))) => Ok(None),
            Err(error) if error.is_refusal() => Ok(None),
            Err(error) => Err(error),
        }
    }
}

/// A bump that cannot be made is no fault of the request.
fn unmet(error: WalletError) -> OperateError {
    match error {
        WalletError::Invalid(why) => OperateError::Unmet(why),
        other => other.into(),
    }
}
