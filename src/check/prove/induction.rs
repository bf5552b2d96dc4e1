//! An author's invariants, by induction over calls. It needs the source alone, and soundness
//! carries it to the chain.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::meaning::{Meaning, Recipient};
use super::replay::{Found, concrete, real_keys};
use super::search::{Doubt, Search};
use super::spend::Spend;
use super::terms::{Term, all, any, assume, bytes, int};
use super::theorems::Outcome;
use super::values::Symbolic;
use super::{Condition, Unproved, Why};
use crate::ir::eval::{self, Call};
use crate::ir::{Aspect, Contract, Holder, Input, Invariant, Method, Op, Sighash, Type, tokens};
use crate::{Artifact, Dynamic};

impl Condition {
    fn only_if(self, premise: Term) -> Condition {
        Condition { holds: premise.implies(self.holds), ..self }
    }
}

/// A coin, in the form of [`Invariant::subject`].
fn standing(state: &Symbolic, amounts: [Term; 3]) -> Symbolic {
    Symbolic::List([state.clone()].into_iter().chain(amounts.map(Symbolic::Scalar)).collect())
}

/// The coin that is spent, with this state.
fn spent(spend: &Spend<'_>, state: &Symbolic) -> Symbolic {
    let [own, purse] = [Holder::Coin, Holder::Purse].map(|holder| {
        let held =
            spend.contract.holds_tokens(holder).then(|| spend.token_input(Input::Tokens(holder)));
        held.flatten().unwrap_or(int(0))
    });
    standing(state, [spend.value, own, purse])
}

fn subject(before: &Symbolic, after: &Symbolic, method: usize) -> Symbolic {
    let call = [int(method), bytes([])].map(Symbolic::Scalar);
    Symbolic::List([before.clone(), after.clone()].into_iter().chain(call).collect())
}

/// A call in the form of [`Invariant::whole_subject`]. Each coin comes with whether there is one.
fn whole_subject(
    contract: &Contract,
    coins: [&[(Term, Symbolic)]; 2],
    (method, args): (usize, &Symbolic),
) -> Symbolic {
    let ty = Invariant::whole_subject(contract);
    let list = |parts: Vec<Symbolic>| Symbolic::List(parts.into());
    let [spent, made] = [0, 1].map(|side| {
        let place = |(at, ty): (usize, &Type)| {
            let vacant = || (int(0), Symbolic::any(ty.parts()[1]));
            let (exists, coin) = coins[side].get(at).cloned().unwrap_or_else(vacant);
            list(vec![Symbolic::Scalar(exists), coin])
        };
        list(ty.parts()[side].parts().into_iter().enumerate().map(place).collect())
    });
    let mut each = Vec::from_iter(contract.methods.iter().map(|it| Symbolic::any(&it.args)));
    each[method] = args.clone();
    let [method, signature] = [int(method), bytes([])].map(Symbolic::Scalar);
    list(vec![spent, made, method, signature, list(each)])
}

/// Each coin that a call may count as its kin, with whether it does.
fn kin(
    spend: &Spend<'_>,
    method: &Method,
    given: &Symbolic,
) -> Result<Vec<(Term, Symbolic)>, Unproved> {
    let one = |slot: usize| {
        let read = |input| spend.input(method, given, input);
        let value = read(Input::Kin(slot, Aspect::Value))
            .unwrap_or_else(|_| Symbolic::any(&Type::amount()));
        let [own, purse] =
            [Holder::Coin, Holder::Purse].map(|holder| match spend.contract.holds_tokens(holder) {
                true => Symbolic::any(&tokens::amount()).term(),
                false => int(0),
            });
        let coin = standing(&read(Input::Kin(slot, Aspect::State))?, [value.term(), own, purse]);
        Ok((read(Input::KinCount)?.term().ge(slot + 1), coin))
    };
    (0..method.most_kin()).map(one).collect()
}

/// That `invariant` holds, in a call that has these signatures.
fn holds(
    spend: &Spend<'_>,
    Invariant { rule, .. }: &Invariant,
    subject: &Symbolic,
    signatures: &[Term],
) -> Result<Condition, Unproved> {
    let is_signed_by = |key: Term| {
        let is_valid = |it: &Term| spend.rules.is_valid(&Type::Sig(Sighash::All), *it, None, key);
        any(signatures.iter().map(is_valid))
    };
    let read = |input| Ok(if input == Input::Props { &spend.props } else { subject }.clone());
    let meaning = Meaning::of_rule(spend, rule, &read, &is_signed_by)?;
    let holds = all(meaning.conditions.iter().map(|it| it.holds).chain([meaning.way]));
    Ok(Condition::new(format!("`{}` holds", rule.name), &rule.place, holds))
}

fn of_coins(spend: &Spend<'_>, coin: &Symbolic) -> Result<Vec<Condition>, Unproved> {
    let own = spend.contract.invariants.iter().filter(|it| !it.is_transition);
    own.map(|invariant| holds(spend, invariant, &subject(coin, coin, 0), &[])).collect()
}

/// Every deployment in the declared first state has the invariants.
pub(super) fn base(artifact: &Artifact, search: Search<'_>) -> Result<Outcome, Unproved> {
    let contract = &artifact.parts.contract;
    let spend = Spend::new(&artifact.parts, &contract.methods[0], false);
    let first = contract.initial.as_ref().map_or(spend.state.clone(), Symbolic::constant);
    let coin = spent(&spend, &first);
    let Some(Doubt { condition, mut model }) = search.doubt(&of_coins(&spend, &coin)?, &[])? else {
        return Ok(Outcome::Holds);
    };
    real_keys(&[(&contract.props, &spend.props)], &mut model);
    let (props, ty) =
        (concrete(&contract.props, &spend.props, &mut model), Invariant::subject(&contract.state));
    let args = concrete(&ty, &subject(&coin, &coin, 0), &mut model);
    let (around, is_data_signed) = (&|_| None, |_: [&[u8]; 3]| false);
    let call = Call {
        props: &props,
        state: &args,
        args: &args,
        value: 0,
        timing: None,
        around,
        is_data_signed,
    };
    let is_broken = |it: &&Invariant| {
        !it.is_transition && eval::evaluate_toward(&it.rule, &call, None).fault.is_some()
    };
    let Some(Invariant { rule, .. }) = contract.invariants.iter().find(is_broken) else {
        return Err(Unproved::from(Why::Doubted).about(&condition));
    };
    let story = format!(
        "A deployment can start without `{}`.\nprops: {}\ncoin:  {}",
        rule.name,
        Dynamic::of(&contract.props, &props),
        Dynamic::of(ty.parts()[0], &concrete(ty.parts()[0], &coin, &mut model)),
    );
    Ok(Outcome::Refuted(Found { story, place: Some(rule.place.clone()), case: None }.into()))
}

/// If a coin has the invariants, each successor of a call with this ending has them, and each
/// transition holds between the two, and each claim on a whole call holds.
pub(super) fn step(
    artifact: &Artifact,
    position: usize,
    ending: usize,
    search: Search<'_>,
) -> Result<Outcome, Unproved> {
    let contract = &artifact.parts.contract;
    let method = &contract.methods[position];
    let spend = Spend::new(&artifact.parts, method, false);
    let given = Symbolic::any(&method.given());
    // Whatever else it reads of the transaction may be anything.
    let unknown = RefCell::new(FxHashMap::default());
    let read = |input: Input| {
        spend.input(method, &given, input).or_else(|unproved| {
            let is_read = |op: &Op| matches!(op, Op::Read(read, _) if *read == input);
            let (_, node) =
                method.graph.iter().find(|(_, node)| is_read(&node.op)).ok_or(unproved)?;
            Ok(unknown.borrow_mut().entry(input).or_insert_with(|| Symbolic::any(&node.ty)).clone())
        })
    };
    let meaning = Meaning::reading(&spend, method, ending, &read)?;
    let before = spent(&spend, &spend.state);
    let (mut had, mut counted) = (of_coins(&spend, &before)?, kin(&spend, method, &given)?);
    // Only an identity shows that the kin descend from coins that had the invariants.
    for (exists, coin) in counted.iter().filter(|_| contract.origin.is_some()) {
        had.extend(of_coins(&spend, coin)?.into_iter().map(|it| it.only_if(*exists)));
    }
    counted.insert(0, (int(!method.defers()), before.clone()));

    let signatures = meaning.signings.iter().filter(|it| it.message.is_none());
    let signatures = Vec::from_iter(signatures.map(|it| it.signature));
    let purses = meaning.outputs.iter().filter(|paid| matches!(paid.to, Recipient::Purse));
    let purse: Term = purses.map(|paid| paid.amount).sum();
    let (mut kept, mut made) = (Vec::new(), Vec::new());
    for paid in &meaning.outputs {
        let Recipient::Successor(state) = &paid.to else { continue };
        let after = standing(state, [paid.value, paid.amount, purse]);
        let mut own = of_coins(&spend, &after)?;
        for transition in contract.invariants.iter().filter(|it| it.is_transition && !it.is_whole) {
            own.push(holds(&spend, transition, &subject(&before, &after, position), &signatures)?);
        }
        kept.extend(own.into_iter().map(|it| it.only_if(paid.exists)));
        made.push((paid.exists, after));
    }
    for claim in contract.invariants.iter().filter(|it| it.is_whole) {
        let whole = whole_subject(contract, [&counted, &made], (position, &given.parts()[0]));
        kept.push(holds(&spend, claim, &whole, &signatures)?);
    }

    assume(meaning.way);
    had.iter().chain(&meaning.conditions).for_each(|condition| assume(condition.holds));
    let Some(Doubt { condition, mut model }) = search.doubt(&kept, &[])? else {
        return Ok(Outcome::Holds);
    };
    let (args, ty) = (&given.parts()[0], Invariant::subject(&contract.state));
    counted.retain(|(exists, _)| model.holds(*exists));
    let others = counted.iter().skip(1).map(|(_, coin)| coin);
    let mut shown = |ty: &Type, value: &Symbolic| Dynamic::of(ty, &concrete(ty, value, &mut model));
    let kin: String =
        others.map(|coin| format!("\nkin:   {}", shown(ty.parts()[0], coin))).collect();
    let example = format!(
        "props: {}\ncoin:  {}{kin}\ncall:  {} {}",
        shown(&contract.props, &spend.props),
        shown(ty.parts()[0], &before),
        method.name,
        shown(&method.args, args),
    );
    Err(Unproved::from(Why::NotInductive(example)).about(&condition))
}
