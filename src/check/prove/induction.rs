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
use crate::ir::{Holder, Input, Invariant, Op, Sighash, Type};
use crate::{Artifact, Dynamic};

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
/// transition holds between the two.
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
    let had = of_coins(&spend, &before)?;

    let signatures = meaning.signings.iter().filter(|it| it.message.is_none());
    let signatures = Vec::from_iter(signatures.map(|it| it.signature));
    let purses = meaning.outputs.iter().filter(|paid| matches!(paid.to, Recipient::Purse));
    let purse: Term = purses.map(|paid| paid.amount).sum();
    let mut kept = Vec::new();
    for paid in &meaning.outputs {
        let Recipient::Successor(state) = &paid.to else { continue };
        let after = standing(state, [paid.value, paid.amount, purse]);
        let mut own = of_coins(&spend, &after)?;
        for transition in contract.invariants.iter().filter(|it| it.is_transition) {
            own.push(holds(&spend, transition, &subject(&before, &after, position), &signatures)?);
        }
        kept.extend(
            own.into_iter().map(|it| Condition { holds: paid.exists.implies(it.holds), ..it }),
        );
    }

    assume(meaning.way);
    had.iter().chain(&meaning.conditions).for_each(|condition| assume(condition.holds));
    let Some(Doubt { condition, mut model }) = search.doubt(&kept, &[])? else {
        return Ok(Outcome::Holds);
    };
    let (args, ty) = (&given.parts()[0], Invariant::subject(&contract.state));
    let mut shown = |ty: &Type, value: &Symbolic| Dynamic::of(ty, &concrete(ty, value, &mut model));
    let example = format!(
        "props: {}\ncoin:  {}\ncall:  {} {}",
        shown(&contract.props, &spend.props),
        shown(ty.parts()[0], &before),
        method.name,
        shown(&method.args, args),
    );
    Err(Unproved::from(Why::NotInductive(example)).about(&condition))
}
