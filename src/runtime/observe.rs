//! Reading other people's calls from the chain.

use std::sync::Arc;

use super::allowed::{self, Rule};
use super::binding::{self, Unlocking};
use super::floating::Position;
use super::instance::{Held, check_target};
use super::receipt::Effects;
use super::unlock::Spend;
use super::{CallError, Instance, Receipt};
use crate::artifact::Locking;
use crate::artifact::program::Unlock;
use crate::artifact::recipe::Source;
use crate::chain::{Transaction, TxIn, Txid};
use crate::ir::eval::{Cause, Run, Timing};
use crate::ir::{Graph, Input, Op, Signature, Type, Value};
use crate::script::number;
use crate::{Abi, Dynamic, Provider, ProviderError};

/// The most signatures of one call whose every combination of right and wrong is tried.
const MAX_DOUBTED: usize = 10;

/// What has happened to an instance.
#[non_exhaustive]
pub struct Followed<C: Abi = Dynamic> {
    /// The calls since, oldest first.
    pub calls: Vec<Receipt<C>>,
    /// The unspent coin that they lead to, unless one of them ended the contract.
    pub current: Option<Instance<C>>,
}

impl<C: Abi> std::fmt::Debug for Followed<C> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Followed")
            .field("calls", &self.calls)
            .field("current", &self.current)
            .finish()
    }
}

impl<C: Abi> Instance<C> {
    /// Recovers the method, arguments, events and successor from a transaction that spends this
    /// coin. No script is run and no signature checked: the transaction must be one that the chain
    /// has accepted.
    ///
    /// # Errors
    /// If it does not spend this coin in a way that the contract allows.
    pub fn observe(&self, transaction: &Transaction) -> Result<Receipt<C>, CallError> {
        read(&self.held, transaction.clone())
    }

    /// Follows the coin through every spend that the provider knows. It goes by outpoint, so after a
    /// replacement or a reorganisation, follow again from an instance that still stands.
    ///
    /// # Errors
    /// If the chain no longer has this coin's own transaction, or the provider cannot find spenders.
    pub fn follow(&self, provider: &impl Provider) -> Result<Followed<C>, CallError> {
        check_target(self.held.parts(), provider)?;
        let mut followed: Followed<C> = Followed { calls: Vec::new(), current: Some(self.clone()) };
        while let Some(current) = &followed.current {
            let outpoint = current.outpoint();
            if provider.coin(outpoint)?.is_some() {
                break;
            }
            let why = "the chain has no such coin, or has forgotten that part of its history";
            let gone = || CallError::NotAnInstance { outpoint, why: why.into() };
            let spender: Txid = provider.spender(outpoint)?.ok_or_else(gone)?;
            let receipt: Receipt<C> = read(&current.held, fetch(provider, spender)?)?;
            followed.current.clone_from(&receipt.next);
            followed.calls.push(receipt);
        }
        Ok(followed)
    }
}

/// A transaction that the provider has named, checked against its id.
pub(super) fn fetch(provider: &impl Provider, txid: Txid) -> Result<Transaction, CallError> {
    let found: Option<Transaction> = provider.transaction(txid)?;
    let lacking =
        || ProviderError::Reply(format!("it does not have the transaction {txid}")).into();
    found.filter(|found| found.txid(provider.target()) == txid).ok_or_else(lacking)
}

/// Reads a call that the chain has accepted, under whichever rules.
pub(crate) fn read<C: Abi>(
    held: &Arc<Held>,
    transaction: Transaction,
) -> Result<Receipt<C>, CallError> {
    let is_loose = held.binding().may_pass_wrong_signatures();
    read_doubting(held, transaction, if is_loose { MAX_DOUBTED } else { 0 })
}

/// Reads a call. If it makes no sense with every signature valid, it is tried with each choice
/// among the first `doubted` taken as absent.
pub(crate) fn read_doubting<C: Abi>(
    held: &Arc<Held>,
    transaction: Transaction,
    doubted: usize,
) -> Result<Receipt<C>, CallError> {
    let held: Arc<Held> = match &held.true_state {
        Some(state) => Arc::new(held.claiming(state.clone())),
        None => held.clone(),
    };
    let found: Option<usize> =
        transaction.inputs.iter().position(|input| input.outpoint == held.coin.outpoint);
    let position: usize =
        found.ok_or_else(|| CallError::NotACall("no input spends this coin".into()))?;
    let input: &TxIn = &transaction.inputs[position];
    let unlocking = held.binding().accepted(input);
    let mut outcome: Result<(Spend, Effects), String> = Err("no method is unlocked".into());
    for unlock in selected(&held.locking, &unlocking) {
        outcome = outcome
            .or_else(|_| replay(&held, unlock, &unlocking.items, &transaction, position, doubted));
    }
    let (spend, effects) = outcome.map_err(CallError::NotACall)?;
    let txid: Txid = transaction.txid(held.target());
    Receipt::new(spend, effects, transaction, txid, None)
}

/// The unlocks that an input's items or leaf select, by position.
pub(super) fn selected(locking: &Locking, unlocking: &Unlocking<'_>) -> Vec<usize> {
    let (unlocks, binding) =
        (&locking.0.parts.program.unlocks, binding::of(locking.0.parts.target));
    (0..unlocks.len()).filter(|at| binding.selects(locking, &unlocks[*at], unlocking)).collect()
}

/// A signature over data as the evaluator takes it. A miner may accept a high S, or loose DER.
fn canonical(der: Vec<u8>) -> Vec<u8> {
    let Ok(mut signature) = secp256k1::ecdsa::Signature::from_der_lax(&der) else { return der };
    signature.normalize_s();
    signature.serialize_der().to_vec()
}

fn replay(
    held: &Arc<Held>,
    unlock: usize,
    stack: &[Vec<u8>],
    transaction: &Transaction,
    input: usize,
    doubted: usize,
) -> Result<(Spend, Effects), String> {
    let Unlock { method, items, args: recipe, .. } = &held.parts().program.unlocks[unlock];
    let definition = &held.contract().methods[*method];
    let is_floating = definition.seat.floating.is_some();
    // Without a clean-stack rule, anything may lie under the items.
    let under: usize = stack.len().checked_sub(items.results.len()).ok_or("items are missing")?;
    let recovered = recipe.run(|source| match source {
        Source::Item(index) => stack.get(under + index).cloned().unwrap_or_default(),
        _ => Vec::new(),
    });
    let recovered = recovered.map_err(|limit| format!("its arguments cannot be read: {limit}"))?;
    let given: Type = definition.given();
    let scalars = given.scalars().into_iter().zip(recovered).map(|(ty, item)| match ty {
        Type::Sig(_) if item.is_empty() => Some(Value::Sig(Signature::Absent)),
        Type::Sig(_) => Some(Value::Sig(Signature::Unknown(item))),
        Type::DataSig if held.binding().may_pass_wrong_signatures() => {
            Some(Value::Bytes(canonical(item)))
        }
        Type::Bool | Type::Int(_) | Type::Enum(_) => Value::from_number(ty, number::decode(&item)),
        _ => Some(Value::Bytes(item)),
    });
    let mut scalars: Vec<Value> =
        scalars.collect::<Option<_>>().ok_or("an argument is malformed")?;
    let mut shown = scalars.split_off(definition.args.scalar_count()).into_iter();
    let read = |(input, ty): (Input, Type)| (input, assemble(&ty, &mut shown));
    let companions: Vec<(Input, Value)> = definition.shown().into_iter().map(read).collect();
    let held: &Arc<Held> = &if companions.is_empty() && !is_floating {
        held.clone()
    } else {
        let floating_at = Position::floating(transaction, input);
        Arc::new(Held { companions, floating_at, ..(**held).clone() })
    };
    let types = definition.args.scalars();
    let is_signature = |at: &usize| {
        matches!(types[*at], Type::Sig(_) | Type::DataSig) && scalars[*at] != types[*at].filler()
    };
    let signatures: Vec<usize> = (0..scalars.len()).filter(is_signature).take(doubted).collect();
    let without = |wrong: usize| {
        let mut scalars = scalars.clone();
        for (_, at) in signatures.iter().enumerate().filter(|(bit, _)| wrong >> bit & 1 == 1) {
            scalars[*at] = types[*at].filler();
        }
        judge(held, unlock, scalars, transaction, input)
    };
    without(0)
        .or_else(|why| (1..1 << signatures.len()).find_map(|wrong| without(wrong).ok()).ok_or(why))
}

/// What the source says of a call with these scalar arguments, if it allows this transaction.
fn judge(
    held: &Arc<Held>,
    unlock: usize,
    mut scalars: Vec<Value>,
    transaction: &Transaction,
    input: usize,
) -> Result<(Spend, Effects), String> {
    let method = &held.parts().program.unlocks[unlock].method;
    let definition = &held.contract().methods[*method];
    let timing: Timing =
        Timing { lock_time: transaction.lock_time, sequence: transaction.inputs[input].sequence };
    loop {
        let args: Value = assemble(&definition.args, &mut scalars.iter().cloned());
        match allowed::by_transaction(held, (*method, &args), transaction, input) {
            Ok((run, ending)) => {
                let spend = Spend::new(held.clone(), unlock, args, run.ending, &ending);
                return Ok((spend, Effects::of(&run, &ending)));
            }
            Err(breach) if breach.rule == Rule::Method => {
                let numbered: Value = assemble(&definition.args, &mut numbered(&scalars));
                let run: Run<'_> = held.evaluate(*method, &numbered, Some(timing), None);
                name_signer(&definition.graph, &run, &mut scalars)
                    .ok_or_else(|| breach.to_string())?;
            }
            Err(breach) => return Err(breach.to_string()),
        }
    }
}

/// `scalars`, with each unnamed signature's position in place of its bytes. The same bytes can be
/// given twice, and be valid under two keys.
fn numbered(scalars: &[Value]) -> impl Iterator<Item = Value> {
    scalars.iter().enumerate().map(|(position, scalar)| match scalar {
        Value::Sig(Signature::Unknown(_)) => {
            Value::Sig(Signature::Unknown(position.to_le_bytes().into()))
        }
        other => other.clone(),
    })
}

/// In an accepted spend, a signature that is checked is by the key that it is checked against. If
/// the run on [`numbered`] scalars stopped at a signature that has no name yet, this gives it one.
fn name_signer(graph: &Graph, run: &Run<'_>, scalars: &mut [Value]) -> Option<()> {
    let Cause::Partial { node, .. } = run.fault?.cause else { return None };
    let operand = |at: usize| run.values[graph[node].operands.get(at)?.index()].as_ref();
    let (Op::CheckSig, Some(unnamed @ Value::Sig(Signature::Unknown(_))), Some(Value::Bytes(key))) =
        (&graph[node].op, operand(0), operand(1))
    else {
        return None;
    };
    let position: usize = numbered(scalars).position(|scalar| scalar == *unnamed)?;
    scalars[position] = Value::Sig(Signature::By(key.as_slice().try_into().ok()?));
    Some(())
}

fn assemble(ty: &Type, scalars: &mut impl Iterator<Item = Value>) -> Value {
    match ty.is_aggregate() {
        true => Value::List(ty.parts().into_iter().map(|part| assemble(part, scalars)).collect()),
        false => scalars.next().unwrap_or_else(|| ty.filler()),
    }
}
