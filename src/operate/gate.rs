//! The one place where an operator's transactions leave: each is approved and recorded first.

use std::cell::RefCell;

use super::{OperateError, Operator, Statement};
use crate::chain::{Coin, FeeRate, Network, OutPoint, Transaction, Txid};
use crate::provider::{MempoolEntry, Tip, TxStatus, forward_questions};
use crate::{Provider, ProviderError, SharedSigner, Target, Wallet};

type Record<'a> = &'a mut dyn FnMut(&Transaction) -> Result<(), OperateError>;

/// A provider that stands between a wallet and the chain, so that the wallet's own checks, retries
/// and explanations all apply.
pub(super) struct Gate<'a> {
    operator: &'a Operator<'a>,
    provider: &'a dyn Provider,
    /// The scripts of the contracts that take part.
    contracts: &'a [Vec<u8>],
    record: RefCell<Record<'a>>,
    sent: RefCell<Vec<Statement>>,
    /// Why a transaction was held back, which no `ProviderError` can carry.
    stopped: RefCell<Option<OperateError>>,
}

pub(super) type GatedWallet<'a> = Wallet<&'a Gate<'a>, &'a SharedSigner>;

impl Operator<'_> {
    /// Runs `work` with a wallet, and gives its result with a statement of each transaction that
    /// it sent. `record` sees each one first, unless this is a dry run.
    pub(super) fn sending<T>(
        &self,
        contracts: &[Vec<u8>],
        mut record: impl FnMut(&Transaction) -> Result<(), OperateError>,
        work: impl FnOnce(&GatedWallet<'_>) -> Result<T, OperateError>,
    ) -> Result<(T, Vec<Statement>), OperateError> {
        let rehearsal = self.is_dry_run.then(|| self.chain.rehearsal()).transpose()?;
        let gate = Gate {
            operator: self,
            provider: rehearsal.as_deref().unwrap_or(self.chain.provider()),
            contracts,
            record: RefCell::new(&mut record),
            sent: RefCell::default(),
            stopped: RefCell::default(),
        };
        let result = work(&Wallet::new(&gate, self.payer()).fees(self.fees));
        match gate.stopped.take() {
            Some(error) => Err(error),
            None => Ok((result?, gate.sent.take())),
        }
    }
}

impl Gate<'_> {
    fn pass(
        &self,
        transaction: &Transaction,
        send: impl FnOnce() -> Result<Txid, ProviderError>,
    ) -> Result<Txid, ProviderError> {
        let own = self.operator.own_scripts();
        let statement = Statement::read(self.provider, transaction, &own, self.contracts)?;
        let record = |()| match self.operator.is_dry_run {
            true => Ok(()),
            false => self.record.borrow_mut()(transaction),
        };
        if let Err(error) = self.operator.approve(&statement).and_then(record) {
            self.stopped.replace(Some(error));
            return Err(ProviderError::Unsupported("send a transaction that was held back"));
        }
        let txid = send()?;
        self.sent.borrow_mut().push(statement);
        Ok(txid)
    }
}

impl Provider for Gate<'_> {
    forward_questions!(|gate| gate.provider);

    fn broadcast(&self, transaction: &Transaction) -> Result<Txid, ProviderError> {
        self.pass(transaction, || self.provider.broadcast(transaction))
    }

    fn broadcast_new(
        &self,
        transaction: &Transaction,
        replacing: &[Txid],
    ) -> Result<Txid, ProviderError> {
        self.pass(transaction, || self.provider.broadcast_new(transaction, replacing))
    }
}
