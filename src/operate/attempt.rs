//! The transactions that were made for one request, kept so that a repeat can finish it.

use serde::{Deserialize, Deserializer, Serialize};

use super::{OperateError, Operator, Statement};
use crate::chain::{Reason, Transaction};
use crate::hash::sha256;
use crate::provider::TxStatus;
use crate::wallet::send_again;
use crate::{Provider, ProviderError, Target};

/// All but the last of its transactions were refused or replaced, so at most one can stand.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Attempt {
    /// The hash of what was asked for.
    #[serde(with = "hex")]
    request: [u8; 32],
    #[serde(deserialize_with = "at_least_one")]
    transactions: Vec<Raw>,
}

/// No attempt is saved before it has a transaction. To take an emptied one for "nothing was sent"
/// could pay twice.
fn at_least_one<'de, D: Deserializer<'de>>(reader: D) -> Result<Vec<Raw>, D::Error> {
    let all = Vec::deserialize(reader)?;
    if all.is_empty() {
        return Err(serde::de::Error::custom("the record has lost its transactions"));
    }
    Ok(all)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
struct Raw(#[serde(with = "hex")] Vec<u8>);

/// Whether `other` is `own` but for its signatures and its fee. A higher fee comes from the change,
/// from a further coin, or from the only output of a sweep.
fn stands_in(own: &Transaction, other: &Transaction) -> bool {
    let coins = |it: &Transaction| Vec::from_iter(it.inputs.iter().map(|input| input.outpoint));
    let payees = |it: &Transaction| {
        Vec::from_iter(it.outputs.iter().map(|output| (output.script.clone(), output.data.clone())))
    };
    let first_value = |it: &Transaction| it.outputs.first().map(|output| output.value);
    let is_sweep = coins(own) == coins(other) && other.outputs.len() == 1;
    own.lock_time == other.lock_time
        && coins(other).starts_with(&coins(own))
        && payees(other).starts_with(&payees(own))
        && (is_sweep || first_value(own) == first_value(other))
}

/// `transaction` or its stand-in, if the chain has either.
pub(super) fn landed(
    provider: &dyn Provider,
    transaction: &Transaction,
) -> Result<Option<Transaction>, ProviderError> {
    if provider.status(transaction.txid(provider.target()))? != TxStatus::Unknown {
        return Ok(Some(transaction.clone()));
    }
    let Some(input) = transaction.inputs.first() else { return Ok(None) };
    let Some(spender) = provider.spender(input.outpoint)? else { return Ok(None) };
    Ok(provider.transaction(spender)?.filter(|other| stands_in(transaction, other)))
}

impl Attempt {
    pub(super) fn new(request: &serde_json::Value) -> Attempt {
        Attempt { request: sha256(request.to_string().as_bytes()), transactions: Vec::new() }
    }

    pub(super) fn repeats(&self, other: &Attempt) -> bool {
        self.request == other.request
    }

    pub(super) fn add(&mut self, target: Target, transaction: &Transaction) {
        self.transactions.push(Raw(transaction.to_bytes(target)));
    }

    /// Oldest first.
    pub(super) fn transactions(&self, target: Target) -> Result<Vec<Transaction>, OperateError> {
        let decode = |Raw(bytes): &Raw| Transaction::from_bytes(target, bytes);
        let all: Result<_, _> = self.transactions.iter().map(decode).collect();
        all.map_err(|why| {
            OperateError::Invalid(format!("a recorded transaction is damaged: {why}"))
        })
    }

    /// Whether the chain could take both `other` and one of these.
    pub(super) fn could_stand_beside(
        &self,
        provider: &dyn Provider,
        other: &Transaction,
    ) -> Result<bool, OperateError> {
        for own in self.transactions(provider.target())? {
            let mut is_free = true;
            for input in &own.inputs {
                is_free &= other.inputs.iter().all(|it| it.outpoint != input.outpoint)
                    && provider.coin(input.outpoint)?.is_some();
            }
            if is_free {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The one that the chain has, if any.
    pub(super) fn landed(
        &self,
        provider: &dyn Provider,
    ) -> Result<Option<Transaction>, OperateError> {
        for transaction in self.transactions(provider.target())?.iter().rev() {
            if let Some(found) = landed(provider, transaction)? {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }
}

impl Operator<'_> {
    /// Finds an earlier attempt's transaction on the chain, or sends it again. There is none if the
    /// chain refuses it, and then a new one may be made.
    pub(super) fn resume(
        &self,
        attempt: &Attempt,
        contracts: &[Vec<u8>],
    ) -> Result<Option<(Transaction, Statement)>, OperateError> {
        let provider = self.chain.provider();
        let describe = |transaction: Transaction| {
            let statement =
                Statement::read(provider, &transaction, &self.own_scripts(), contracts)?;
            Ok((transaction, statement))
        };
        if let Some(found) = attempt.landed(provider)? {
            return describe(found).map(Some);
        }
        let Some(last) = attempt.transactions(provider.target())?.pop() else { return Ok(None) };
        let sent = self.sending(
            contracts,
            |_| Ok(()),
            |wallet| Ok(send_again(wallet.provider, &last, &[])?),
        );
        let Err(error) = sent else { return describe(last).map(Some) };
        match &error {
            OperateError::Call(cause) => match cause.refusal().map(|refusal| &refusal.reason) {
                // A provider that has forgotten the transaction would say just this.
                Some(Reason::MissingCoin(coin)) => Err(OperateError::Unmet(format!(
                    "the chain has neither the recorded transaction {} nor its coin {coin}: this is \
                     another chain, or one that has dropped or forgotten both",
                    last.txid(provider.target())
                ))),
                // It may have arrived since the first look.
                Some(_) => attempt.landed(provider)?.map(describe).transpose(),
                None => Err(error),
            },
            _ => Err(error),
        }
    }
}
