//! A spend that is being altered, beside the truth about its coins.

use std::sync::Arc;

use bitcoin::hashes::Hash;
use dashu_int::IBig;

use super::sample::sample;
use crate::chain::{Coin, OutPoint, Transaction, TxIn, TxOut, Txid};
use crate::check::explore::domain::parts;
use crate::hash::sha256;
use crate::ir::{Range, Signature, Type, Value};
use crate::runtime::call::{Plan, Request};
use crate::runtime::instance::Held;
use crate::runtime::signed::Sent;
use crate::runtime::unlock::Spend;
use crate::{Address, Draft, Key, Target};

#[derive(Clone)]
pub(in crate::check) struct Forgery {
    /// Its spends are what the scripts are told.
    pub(in crate::check) draft: Draft,
    /// Each spend's coin as it really is.
    pub(super) truths: Vec<Arc<Held>>,
}

/// An outpoint that no real transaction has.
pub(in crate::check) fn invented(number: usize) -> OutPoint {
    OutPoint::new(Txid::from_byte_array(sha256(&number.to_le_bytes())), 0)
}

pub(super) fn paying(target: Target, key: &Key, value: u64) -> TxOut {
    Address::for_key(target, key.public()).output(value)
}

impl Forgery {
    pub(in crate::check) fn of(draft: Draft) -> Forgery {
        Forgery { truths: draft.spends.iter().map(|spend| spend.held.clone()).collect(), draft }
    }

    pub(super) fn sign(&self) -> Option<Sent> {
        self.draft.clone().complete().ok().map(|signed| signed.call)
    }

    pub(super) fn add_coin(&mut self, output: TxOut) {
        self.draft.add_input(Coin { outpoint: invented(self.draft.coins.len()), output });
    }

    /// The number of outputs that the spends prescribe.
    pub(in crate::check) fn prescribed(&self) -> usize {
        self.draft.spends.iter().map(|spend| spend.own_outputs).sum()
    }

    fn input(&mut self, victim: usize) -> Option<&mut TxIn> {
        let outpoint: OutPoint = self.draft.spends[victim].held.coin.outpoint;
        self.draft.inputs.iter_mut().find(|input| input.outpoint == outpoint)
    }

    /// Puts another coin in the victim's place, and tells the script the truth about it.
    pub(super) fn substitute(&mut self, victim: usize, held: Held) -> Option<()> {
        self.input(victim)?.outpoint = held.coin.outpoint;
        self.draft.coins.insert(0, held.coin.clone());
        self.truths[victim] = Arc::new(held);
        self.draft.spends[victim].held = self.truths[victim].clone();
        Some(())
    }

    /// Changes what the victim's script is told, and rebuilds the outputs and time locks on that.
    pub(in crate::check) fn retell(
        &mut self,
        victim: usize,
        ending: Option<usize>,
        alter: impl FnOnce(&mut Held, &mut Value),
    ) -> Option<()> {
        let Spend { mut held, method, mut args, .. } = self.draft.spends[victim].clone();
        let plan_of = |spend: &Spend| {
            let request: Request = Request {
                held: spend.held.clone(),
                method: spend.method,
                args: spend.args.clone(),
                signers: Vec::new(),
            };
            Plan::new(request, Some(spend.ending)).ok()
        };
        let old: Plan = plan_of(&self.draft.spends[victim])?;
        alter(Arc::make_mut(&mut held), &mut args);
        let new: Plan =
            Plan::new(Request { held, method, args, signers: Vec::new() }, ending).ok()?;
        self.input(victim)?.sequence = new.timing.sequence;
        let transaction: &mut Transaction = &mut self.draft.transaction;
        if new.timing.lock_time != old.timing.lock_time {
            transaction.lock_time = new.timing.lock_time;
        }
        let own = old.ending.first..old.ending.first + old.ending.outputs.len();
        transaction.outputs.get(own.clone())?;
        transaction.outputs.splice(own, new.ending.outputs);
        if old.ending.state_output.is_some() {
            transaction.outputs.pop();
        }
        transaction.outputs.extend(new.ending.state_output);
        self.draft.spends[victim] = new.spend;
        Some(())
    }
}

/// `whole` with each scalar mapped, given its position.
pub(in crate::check) fn map_scalars(
    whole: &Value,
    change: &mut impl FnMut(usize, &Value) -> Value,
) -> Value {
    fn walk(
        value: &Value,
        count: &mut usize,
        change: &mut impl FnMut(usize, &Value) -> Value,
    ) -> Value {
        if let Value::List(parts) = value {
            return Value::List(parts.iter().map(|part| walk(part, count, change)).collect());
        }
        *count += 1;
        change(*count - 1, value)
    }
    walk(whole, &mut 0, change)
}

pub(super) fn scalar_paths(path: &str, ty: &Type) -> Vec<String> {
    match ty.is_aggregate() {
        true => parts(path, ty).iter().flat_map(|(path, part)| scalar_paths(path, part)).collect(),
        false => vec![path.to_owned()],
    }
}

/// `whole` with one scalar changed, in each way that `others` gives, and a description of each. At
/// most `most` of the scalars for which it gives any are changed.
pub(super) fn variants(
    name: &str,
    ty: &Type,
    whole: &Value,
    most: usize,
    others: impl Fn(&Type, &Value) -> Vec<Value>,
) -> Vec<(String, Value)> {
    let scalars = scalar_paths(name, ty).into_iter().zip(ty.scalars()).zip(whole.scalars());
    let changeable = scalars.enumerate().filter(|(_, ((_, ty), own))| !others(ty, own).is_empty());
    let mut all: Vec<(String, Value)> = Vec::new();
    for (position, ((path, ty), own)) in sample(changeable, most) {
        let mut seen: Vec<Value> = vec![own.clone()];
        for other in others(ty, own) {
            if !seen.contains(&other) {
                let mut change = |at: usize, scalar: &Value| {
                    if at == position { &other } else { scalar }.clone()
                };
                let shown: String = crate::Dynamic::of(ty, &other).to_string();
                all.push((
                    format!("`{path}` becomes {shown:.24}"),
                    map_scalars(whole, &mut change),
                ));
                seen.push(other);
            }
        }
    }
    all
}

/// Values to try in place of a scalar: its neighbours, its bounds and beyond, and the thief's own.
pub(super) fn neighbours(ty: &Type, own: &Value, thief: &Key) -> Vec<Value> {
    const MOST_IN_FULL: usize = 12;
    match (ty.range().zip(own.number()), own) {
        (Some((range @ Range { .. }, number)), _) => {
            let Range { min, max } = &range;
            let mut numbers: Vec<IBig> =
                vec![&number + 1, &number - 1, min - 1, min.clone(), max.clone(), max + 1];
            if range.span() < MOST_IN_FULL.into() {
                numbers.extend((0..MOST_IN_FULL).map(|step| min + step).filter(|n| n <= max));
            }
            let raw = |n: IBig| Value::from_number(ty, n.clone()).unwrap_or(Value::Int(n));
            numbers.into_iter().map(raw).collect()
        }
        (_, Value::Bytes(bytes)) => {
            let mut all: Vec<Vec<u8>> = vec![[bytes, &[0][..]].concat(), Vec::new()];
            if let [start @ .., last] = bytes.as_slice() {
                all.extend([[start, &[last ^ 1]].concat(), start.to_vec()]);
            }
            let own: [Vec<u8>; 3] = [
                thief.public().as_bytes().to_vec(),
                thief.public().hash160().to_vec(),
                TxOut::p2pkh(0, thief.public()).script,
            ];
            all.extend(
                own.into_iter().filter(|bytes| {
                    *ty != Type::DataSig && ty.admits(&Value::Bytes(bytes.clone()))
                }),
            );
            all.into_iter().map(Value::Bytes).collect()
        }
        (_, Value::Sig(_)) => {
            let by_thief: Signature = Signature::By(*thief.public().as_bytes());
            [Signature::Absent, by_thief, Signature::Unknown(vec![1; 64])].map(Value::Sig).into()
        }
        _ => Vec::new(),
    }
}

/// The first neighbour that lies within the scalar's bounds.
pub(super) fn nearest(ty: &Type, own: &Value, thief: &Key) -> Vec<Value> {
    Vec::from_iter(
        neighbours(ty, own, thief).into_iter().find(|other| other != own && ty.admits(other)),
    )
}
