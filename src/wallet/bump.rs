//! Raising the fee of a transaction that waits.

use super::backlog::Backlog;
use super::sign::signature_weight;
use super::{Constraints, Funding, Wallet, WalletError, check_signer, sign_inputs};
use crate::chain::sighash::Sighashes;
use crate::chain::{Coin, Features, FeeRate, OutPoint, Transaction, TxIn, TxOut, Txid, standard};
use crate::provider::{MempoolEntry, TxStatus};
use crate::{Provider, Signer, Target};

/// What a replacement must add for its own relay.
const INCREMENT: FeeRate = FeeRate::per_vbyte(1);

/// Why nothing can hurry a transaction on `target`, if that is so.
fn obstacle(target: Target) -> Option<&'static str> {
    match target {
        Target::OpCatLayer => Some(
            "OP_CAT Layer has no replacement by fee, and mines in the order of arrival, so a \
             child's fee would not help: the transaction can only wait",
        ),
        Target::BitcoinCash => Some(
            "Bitcoin Cash has no replacement by fee, and its miners do not count a child's fee: \
             the transaction can only wait",
        ),
        Target::Tapscript => None,
    }
}

fn invalid(why: impl Into<String>) -> WalletError {
    WalletError::Invalid(why.into())
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Raises an unconfirmed transaction to `rate`, and gives the id of the one that does so.
    ///
    /// If all its coins are this wallet's and nothing spends its outputs, it is replaced: its change
    /// bears the difference, or a further coin if it has no change. Otherwise a child pays for it,
    /// from an output that this wallet can spend or from an anchor. No payee gets less. To replace
    /// a call, make it again at the higher rate.
    ///
    /// # Errors
    /// If it does not wait or pays the rate already, the chain heeds neither way, or it has no
    /// output for a child. Otherwise as [`pay`](Wallet::pay).
    pub fn bump(&self, txid: Txid, rate: FeeRate) -> Result<Txid, WalletError> {
        check_signer(self.provider.network(), &self.signer)?;
        let (transaction, entry) = self.waiting(txid, rate)?;
        let replacement = match self.replaceable_coins(&transaction, &entry)? {
            None => None,
            Some(coins) => {
                let own = self.scripts();
                match transaction.outputs.iter().rposition(|output| own.contains(&output.script)) {
                    Some(change) => self.reduced(&transaction, &entry, &coins, change, rate)?,
                    None => self.extended(&transaction, coins, rate)?,
                }
            }
        };
        match replacement {
            Some(replacement) => Ok(self.provider.broadcast_new(&replacement, &[txid])?),
            None => Ok(self.provider.broadcast_new(&self.child(&transaction, rate)?, &[])?),
        }
    }

    /// Replaces an unconfirmed [`sweep`](Wallet::sweep) with one at `rate`. Its payee gets less.
    ///
    /// # Errors
    /// If it has several outputs, a coin of another's or a child, or too little would be left.
    /// Otherwise as [`bump`](Wallet::bump).
    pub fn bump_sweep(&self, txid: Txid, rate: FeeRate) -> Result<Txid, WalletError> {
        check_signer(self.provider.network(), &self.signer)?;
        let (transaction, entry) = self.waiting(txid, rate)?;
        let coins = self.replaceable_coins(&transaction, &entry)?;
        let (Some(coins), [_]) = (coins, &transaction.outputs[..]) else {
            return Err(invalid(format!(
                "{txid} is no sweep to replace: that has this key's coins, one output and no child"
            )));
        };
        let replacement = self.reduced(&transaction, &entry, &coins, 0, rate)?;
        let too_little = || invalid(format!("at {rate}, the fee would leave only dust of {txid}"));
        Ok(self.provider.broadcast_new(&replacement.ok_or_else(too_little)?, &[txid])?)
    }

    /// The transaction and its entry, if raising it to `rate` could help it.
    pub(crate) fn waiting(
        &self,
        txid: Txid,
        rate: FeeRate,
    ) -> Result<(Transaction, MempoolEntry), WalletError> {
        if let TxStatus::Confirmed { height } = self.provider.status(txid)? {
            return Err(invalid(format!("{txid} does not wait: block {height} holds it")));
        }
        let found = self.provider.transaction(txid)?.zip(self.provider.mempool_entry(txid)?);
        let found = found.ok_or_else(|| invalid(format!(
            "the chain does not have {txid}. If it was raised, its replacement has another id: look \
             for that before you pay again")))?;
        if let Some(why) = obstacle(self.provider.target()) {
            return Err(invalid(why));
        }
        let mut backlog = Backlog::new(&self.provider, &[])?;
        for package in [txid].into_iter().chain(found.1.children.iter().copied()) {
            if backlog.top_up(vec![package], rate)? == 0 {
                return Err(invalid(format!("{txid} is paid for at {rate} or more already")));
            }
        }
        Ok(found)
    }

    /// What `old` spends, if it is this wallet's alone to replace.
    fn replaceable_coins(
        &self,
        old: &Transaction,
        entry: &MempoolEntry,
    ) -> Result<Option<Vec<TxOut>>, WalletError> {
        let (target, own) = (self.provider.target(), self.scripts());
        if !Features::of(target).replaces_by_fee || !entry.children.is_empty() {
            return Ok(None);
        }
        let mut prevouts = Vec::new();
        for TxIn { outpoint, .. } in &old.inputs {
            let outputs = self.provider.transaction(outpoint.txid)?.map(|parent| parent.outputs);
            match outputs.and_then(|outputs| outputs.into_iter().nth(outpoint.vout as usize)) {
                Some(spent) if own.contains(&spent.script) => prevouts.push(spent),
                _ => return Ok(None),
            }
        }
        Ok(Some(prevouts))
    }

    /// The same transaction with less in the output `payer`, if that can bear it.
    fn reduced(
        &self,
        old: &Transaction,
        entry: &MempoolEntry,
        prevouts: &[TxOut],
        payer: usize,
        rate: FeeRate,
    ) -> Result<Option<Transaction>, WalletError> {
        // A new signature may be a byte longer than the old.
        let vsize = entry.vsize + old.inputs.len();
        let parents = entry.parents.iter().copied().collect();
        let top_up = Backlog::new(&self.provider, &[])?.top_up(parents, rate)?;
        let least = entry.fee.saturating_add(INCREMENT.fee(vsize));
        let fee = rate.fee(vsize).saturating_add(top_up).max(least);
        self.fees.admit(fee)?;
        let mut new = old.clone();
        let output = &mut new.outputs[payer];
        match output.value.checked_sub(fee - entry.fee) {
            Some(left) if left >= output.dust_limit(self.provider.target()) => output.value = left,
            _ => return Ok(None),
        }
        self.signed(new, prevouts).map(Some)
    }

    /// The same transaction with a further coin and its change, if the wallet has one.
    fn extended(
        &self,
        old: &Transaction,
        prevouts: Vec<TxOut>,
        rate: FeeRate,
    ) -> Result<Option<Transaction>, WalletError> {
        // A contract's state must stay the last output.
        if old.outputs.last().is_some_and(|last| standard::is_data_carrier(&last.script)) {
            return Ok(None);
        }
        let unsigned =
            |input: &TxIn| TxIn { sequence: input.sequence, ..TxIn::new(input.outpoint) };
        let start =
            Transaction { inputs: old.inputs.iter().map(unsigned).collect(), ..old.clone() };
        let weight: usize = prevouts.iter().map(|coin| signature_weight(&coin.script)).sum();
        let funding = Funding::extending(start, prevouts, Constraints::NONE);
        let funding = funding.signed_here().fees(self.fees.rate(rate));
        match self.fund_measured(funding, &mut |_, _| weight) {
            Ok(payment) => self.signed(payment.transaction, &payment.prevouts).map(Some),
            Err(WalletError::InsufficientFunds { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// A payment to this wallet itself, whose fee brings its ancestors up to `rate`.
    fn child(&self, parent: &Transaction, rate: FeeRate) -> Result<Transaction, WalletError> {
        let Coin { outpoint, output } = self.handle(parent)?;
        let weight = if is_anchor(&output) { 0 } else { signature_weight(&output.script) };
        let start = Transaction::new(vec![TxIn::new(outpoint)], Vec::new());
        let funding = Funding::extending(start, vec![output], Constraints::NONE);
        let funding = funding.signed_here().fees(self.fees.rate(rate));
        let payment = self.fund_measured(funding, &mut |_, _| weight)?;
        self.signed(payment.transaction, &payment.prevouts)
    }

    /// The largest unspent output of `parent` that a child of this wallet's can spend.
    fn handle(&self, parent: &Transaction) -> Result<Coin, WalletError> {
        let (txid, own) = (parent.txid(self.provider.target()), self.scripts());
        let mut coins = Vec::new();
        for (vout, output) in (0..).zip(&parent.outputs) {
            if own.contains(&output.script) || is_anchor(output) {
                coins.extend(self.provider.coin(OutPoint::new(txid, vout))?);
            }
        }
        coins.into_iter().max_by_key(|coin| coin.output.value).ok_or_else(|| {
            invalid(format!(
                "this key can neither replace {txid} nor spend any of its outputs with a child; \
                 a sweep can be raised only at its payee's cost (`bump_sweep`, or `--sweep`)"
            ))
        })
    }

    fn signed(&self, mut new: Transaction, prevouts: &[TxOut]) -> Result<Transaction, WalletError> {
        let mut hashes = Sighashes::new(self.provider.target(), &new, prevouts);
        sign_inputs(&mut new, prevouts, &mut hashes, &self.signer)?;
        Ok(new)
    }
}

fn is_anchor(output: &TxOut) -> bool {
    standard::witness_program(&output.script) == Some(standard::ANCHOR)
}
