//! What any provider can say of its mempool, from its answers about coins and transactions.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};

use super::{Provider, ProviderError, TxStatus};
use crate::chain::rules::{self, consensus, policy};
use crate::chain::{OutPoint, Reason, Transaction, Txid};

/// A transaction that waits for a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MempoolEntry {
    /// Its fee in satoshis.
    pub fee: u64,
    /// The size that its fee is paid on.
    pub vsize: usize,
    /// The unconfirmed transactions whose outputs it spends.
    pub parents: BTreeSet<Txid>,
    /// The transactions that spend its outputs.
    pub children: BTreeSet<Txid>,
}

impl ProviderError {
    /// For `or_else`: a question that the provider cannot answer has the empty answer.
    pub(crate) fn unless_unsupported<T: Default>(self) -> Result<T, ProviderError> {
        if let ProviderError::Unsupported(_) = self { Ok(T::default()) } else { Err(self) }
    }
}

pub(super) fn entry(
    provider: &(impl Provider + ?Sized),
    txid: Txid,
    children: impl FnOnce(&Transaction) -> Result<BTreeSet<Txid>, ProviderError>,
) -> Result<Option<MempoolEntry>, ProviderError> {
    if provider.status(txid)? != TxStatus::Unconfirmed {
        return Ok(None);
    }
    let Some(transaction) = provider.transaction(txid)? else { return Ok(None) };
    let spent: BTreeSet<OutPoint> = transaction.inputs.iter().map(|input| input.outpoint).collect();
    let (mut brought, mut parents) = (0_u64, BTreeSet::new());
    for id in spent.iter().map(|outpoint| outpoint.txid).collect::<BTreeSet<_>>() {
        // The fee is then understated, so a child errs toward paying more.
        let Some(parent) = provider.transaction(id)? else { continue };
        for outpoint in spent.range(OutPoint::new(id, 0)..=OutPoint::new(id, u32::MAX)) {
            let value = parent.outputs.get(outpoint.vout as usize).map_or(0, |output| output.value);
            brought = brought.saturating_add(value);
        }
        if provider.status(id)? == TxStatus::Unconfirmed {
            parents.insert(id);
        }
    }
    Ok(Some(MempoolEntry {
        fee: brought.saturating_sub(rules::total(&transaction.outputs).unwrap_or(u64::MAX)),
        vsize: transaction.vsize(provider.target()),
        parents,
        children: children(&transaction)?,
    }))
}

pub(super) fn children(
    provider: &(impl Provider + ?Sized),
    txid: Txid,
    transaction: &Transaction,
) -> Result<BTreeSet<Txid>, ProviderError> {
    let mut children = BTreeSet::new();
    for vout in 0..transaction.outputs.len() as u32 {
        let spender = provider.spender(OutPoint::new(txid, vout));
        children.extend(spender.or_else(ProviderError::unless_unsupported)?);
    }
    Ok(children)
}

/// The refusal of a transaction that the chain had before it was sent.
pub(super) fn already_sent(transaction: &Transaction, txid: Txid) -> ProviderError {
    let outpoint = transaction.inputs.first().map_or(OutPoint::null(), |input| input.outpoint);
    consensus(Reason::Spent { outpoint, by: txid }).into()
}

/// The refusal of a transaction that would displace the unconfirmed `with`.
pub(super) fn would_undo(with: Txid) -> ProviderError {
    let why = "would undo it; to replace it on purpose, use `Provider::broadcast`".to_owned();
    policy(Reason::Conflict { with, why }).into()
}

/// Runs `send` if no input is spent, other than by one of `replacing`.
pub(super) fn if_unspent(
    provider: &(impl Provider + ?Sized),
    transaction: &Transaction,
    replacing: &[Txid],
    send: impl FnOnce() -> Result<Txid, ProviderError>,
) -> Result<Txid, ProviderError> {
    let claim = Claim::wait_for(transaction.inputs.iter().map(|input| input.outpoint).collect());
    let txid = transaction.txid(provider.target());
    for &outpoint in &claim.0 {
        match provider.spender(outpoint).or_else(ProviderError::unless_unsupported)? {
            Some(by) if by == txid => return Err(already_sent(transaction, txid)),
            Some(by) if replacing.contains(&by) => {}
            Some(by) if provider.status(by)? == TxStatus::Unconfirmed => {
                return Err(would_undo(by));
            }
            Some(by) => return Err(consensus(Reason::Spent { outpoint, by }).into()),
            None => {}
        }
    }
    for &doomed in replacing {
        let children = provider.mempool_entry(doomed)?.map(|entry| entry.children);
        if let Some(late) = children.into_iter().flatten().find(|child| !replacing.contains(child))
        {
            return Err(would_undo(late));
        }
    }
    send()
}

/// Outputs that this thread alone may check and spend, through any connection.
struct Claim(BTreeSet<OutPoint>);

static CLAIMED: Mutex<BTreeSet<OutPoint>> = Mutex::new(BTreeSet::new());
static RELEASED: Condvar = Condvar::new();

impl Claim {
    fn wait_for(outpoints: BTreeSet<OutPoint>) -> Claim {
        let claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        let free = RELEASED.wait_while(claimed, |claimed| !claimed.is_disjoint(&outpoints));
        free.unwrap_or_else(PoisonError::into_inner).extend(&outpoints);
        Claim(outpoints)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        claimed.retain(|outpoint| !self.0.contains(outpoint));
        RELEASED.notify_all();
    }
}
