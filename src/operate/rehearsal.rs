//! A network as it would be after broadcasts that go nowhere.

use std::cell::RefCell;

use super::statement::prevouts;
use crate::chain::locks::FIRST_TIME;
use crate::chain::rules::{self, consensus};
use crate::chain::vm::Verifier;
use crate::chain::{Coin, FeeRate, Network, OutPoint, Reason, Transaction, TxIn, Txid};
use crate::provider::{Tip, TxStatus};
use crate::{Provider, ProviderError, Target};

/// It judges forms, amounts, scripts and the lock time. Relative locks and the mempool's own rules
/// are known only to the network.
pub(super) struct Rehearsal<'a> {
    real: &'a dyn Provider,
    held: RefCell<Vec<(Txid, Transaction)>>,
}

impl Rehearsal<'_> {
    pub(super) fn new(real: &dyn Provider) -> Rehearsal<'_> {
        Rehearsal { real, held: RefCell::default() }
    }

    fn held(&self, txid: Txid) -> Option<Transaction> {
        self.held.borrow().iter().find(|held| held.0 == txid).map(|held| held.1.clone())
    }

    fn held_spender(&self, outpoint: OutPoint) -> Option<Txid> {
        let spends = |tx: &Transaction| tx.inputs.iter().any(|input| input.outpoint == outpoint);
        self.held.borrow().iter().find(|held| spends(&held.1)).map(|held| held.0)
    }

    fn held_coins(&self) -> Vec<Coin> {
        let mut coins = Vec::new();
        for (txid, transaction) in self.held.borrow().iter() {
            let outpoints = (0..).map(|vout| OutPoint::new(*txid, vout));
            let outputs = transaction.outputs.iter().cloned();
            coins
                .extend(outpoints.zip(outputs).map(|(outpoint, output)| Coin { outpoint, output }));
        }
        coins
    }

    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        let target = self.target();
        rules::check_form(target, transaction)?;
        let spent =
            prevouts(self, transaction)?.map_err(|at| consensus(Reason::MissingCoin(at)))?;
        let fee = rules::fee(transaction, &spent)?;
        let (Tip { height, median_time }, lock_time) = (self.tip()?, transaction.lock_time);
        let allowed = if lock_time < FIRST_TIME { height } else { median_time.saturating_sub(1) };
        let is_in_force = |input: &TxIn| input.sequence != TxIn::FINAL_SEQUENCE;
        if lock_time > allowed && transaction.inputs.iter().any(is_in_force) {
            return Err(consensus(Reason::NotFinal { lock_time, allowed }).into());
        }
        let mut verifier = Verifier::new(target, transaction, &spent);
        rules::check_scripts(&mut verifier, true).map_err(ProviderError::from_script)?;
        Ok(rules::check_relay(
            target,
            transaction,
            &spent,
            fee,
            FeeRate::per_kvb(0),
            Default::default(),
        )?)
    }
}

impl Provider for Rehearsal<'_> {
    fn target(&self) -> Target {
        self.real.target()
    }

    fn network(&self) -> Network {
        self.real.network()
    }

    fn coins(&self, script: &[u8]) -> Result<Vec<Coin>, ProviderError> {
        let mut coins = self.real.coins(script)?;
        coins.extend(self.held_coins().into_iter().filter(|coin| coin.output.script == script));
        coins.retain(|coin| self.held_spender(coin.outpoint).is_none());
        Ok(coins)
    }

    fn coin(&self, outpoint: OutPoint) -> Result<Option<Coin>, ProviderError> {
        match self.held_coins().into_iter().find(|coin| coin.outpoint == outpoint) {
            _ if self.held_spender(outpoint).is_some() => Ok(None),
            Some(coin) => Ok(Some(coin)),
            None => self.real.coin(outpoint),
        }
    }

    fn transaction(&self, txid: Txid) -> Result<Option<Transaction>, ProviderError> {
        self.held(txid).map_or_else(|| self.real.transaction(txid), |held| Ok(Some(held)))
    }

    fn spender(&self, outpoint: OutPoint) -> Result<Option<Txid>, ProviderError> {
        match self.held_spender(outpoint) {
            None if self.held(outpoint.txid).is_none() => self.real.spender(outpoint),
            known => Ok(known),
        }
    }

    fn status(&self, txid: Txid) -> Result<TxStatus, ProviderError> {
        self.held(txid).map_or_else(|| self.real.status(txid), |_| Ok(TxStatus::Unconfirmed))
    }

    fn tip(&self) -> Result<Tip, ProviderError> {
        self.real.tip()
    }

    fn fee_rate(&self) -> Result<FeeRate, ProviderError> {
        self.real.fee_rate()
    }

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        self.judge(transaction)?;
        let txid = transaction.txid(self.target());
        self.held.borrow_mut().push((txid, transaction.clone()));
        Ok(txid)
    }

    fn check_deployment(&self) -> Result<(), ProviderError> {
        self.real.check_deployment()
    }

    fn has_policy(&self) -> bool {
        self.real.has_policy()
    }
}
