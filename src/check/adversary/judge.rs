//! The scripts' verdict on a cheat, and the source's.

use std::sync::Arc;

use super::forgery::{Forgery, map_scalars};
use crate::chain::cash::tokens;
use crate::chain::vm::Verifier;
use crate::chain::{Flags, Transaction, TxOut};
use crate::ir::eval::{Run, Timing};
use crate::ir::{Aspect, Input, Method, Signature, Type, Value};
use crate::runtime::ending::Ending;
use crate::runtime::instance::Held;
use crate::runtime::observe;
use crate::runtime::sign::input_of;
use crate::runtime::signed::Sent;
use crate::runtime::tokens::is_visible;
use crate::runtime::unlock::{Spend, View};
use crate::{CallError, Dynamic};

pub(in crate::check) enum Ruling {
    Refused,
    /// Accepted, as the source says it should be.
    Lawful,
    Unlawful(String),
}

fn inputs(sent: &Sent) -> Option<Vec<usize>> {
    sent.spends.iter().map(|spend| input_of(&sent.transaction, spend).ok()).collect()
}

fn is_accepted(sent: &Sent, inputs: &[usize]) -> bool {
    let mut verifier: Verifier<'_> =
        Verifier::new(sent.target(), &sent.transaction, &sent.prevouts);
    // The scripts rely on the token rules, as they do on nobody making money.
    let rules = sent.spends[0].held.cash_rules();
    let keeps_tokens = sent.target().spec().tokens.is_err()
        || tokens::check(&sent.transaction, &sent.prevouts, rules).is_ok();
    keeps_tokens && inputs.iter().all(|input| verifier.passes(*input, Flags::Consensus))
}

/// Whether an output that no call prescribes has an NFT of `held`'s category, which only the
/// calls that are judged could have given it.
fn leaks(sent: &Sent, inputs: &[usize], held: &Held) -> bool {
    let Some((category, _)) = held.badge.nft else { return false };
    let has_nft = |output: &TxOut| {
        let own = output.token().filter(|token| token.category == category);
        own.and_then(|token| token.nft).is_some_and(|nft| is_visible(&nft))
    };
    let is_prescribed = |at: usize| {
        let first = |spend: &Spend| spend.position().first_output;
        sent.spends.iter().any(|it| (first(it)..first(it) + it.own_outputs).contains(&at))
    };
    let (mut coins, mut outputs) =
        (sent.prevouts.iter().enumerate(), sent.transaction.outputs.iter().enumerate());
    coins.all(|(at, coin)| inputs.contains(&at) || !has_nft(coin))
        && outputs.any(|(at, output)| !is_prescribed(at) && has_nft(output))
}

/// Judges the calls that the forgery tells its scripts of.
pub(in crate::check) fn rule(forgery: &Forgery, sent: &Sent) -> Ruling {
    if !inputs(sent).is_some_and(|inputs| is_accepted(sent, &inputs)) {
        return Ruling::Refused;
    }
    allows(forgery, sent).map_or_else(Ruling::Unlawful, |()| Ruling::Lawful)
}

/// Whether the source allows the transaction, whatever the scripts say; if not, why.
pub(in crate::check) fn allows(forgery: &Forgery, sent: &Sent) -> Result<(), String> {
    let inputs = inputs(sent).ok_or("no input spends the coin")?;
    (0..inputs.len()).try_for_each(|index| fault(forgery, sent, &inputs, index))
}

/// Judges a spend whose items were edited, by the calls that an observer reads from them.
pub(super) fn rule_by_items(forgery: &Forgery, sent: &Sent) -> Ruling {
    if !inputs(sent).is_some_and(|inputs| is_accepted(sent, &inputs)) {
        return Ruling::Refused;
    }
    let fault = |truth: &Arc<Held>| match observe::read_doubting::<Dynamic>(
        truth,
        sent.transaction.clone(),
        0,
    ) {
        Err(CallError::NotACall(why)) => Some(why),
        _ => None,
    };
    forgery.truths.iter().find_map(fault).map_or(Ruling::Lawful, Ruling::Unlawful)
}

/// A coin with what it would truly read of the coins around it.
fn among_companions(forgery: &Forgery, inputs: &[usize], index: usize, method: &Method) -> Held {
    let mut held: Held = (*forgery.truths[index]).clone();
    held.companions.clear();
    for companion in &method.seat.companions {
        let Some(other) = inputs.iter().position(|input| *input == companion.input) else {
            continue;
        };
        for aspect in [Aspect::Contract, Aspect::Value, Aspect::State, Aspect::Identity] {
            let value: Option<Value> =
                companion.type_of(aspect).and_then(|ty| forgery.truths[other].aspect(aspect, &ty));
            held.companions
                .extend(value.map(|value| (Input::Companion(companion.input, aspect), value)));
        }
    }
    held
}

/// A floating coin with what it would truly read, if it may run there at all.
fn floating(truth: &Held, spend: &Spend, view: View<'_>) -> Result<Held, String> {
    view.broken_rule(truth, spend.method).map_or(Ok(()), Err)?;
    let mut held = view.surround(truth, spend.method);
    // Which keeper to show, if any, is the spender's choice.
    let told = spend.held.companions.iter().find(|(input, _)| *input == Input::Keeper);
    held.companions.splice(0..0, told.filter(|(_, name)| view.is_keeper(truth, name)).cloned());
    Ok(held)
}

fn fault(forgery: &Forgery, sent: &Sent, inputs: &[usize], index: usize) -> Result<(), String> {
    let (spend, input): (&Spend, usize) = (&sent.spends[index], inputs[index]);
    let (method, transaction): (&Method, &Transaction) = (spend.definition(), &sent.transaction);
    let require =
        |holds: bool, otherwise: &str| if holds { Ok(()) } else { Err(otherwise.to_owned()) };
    let mut held = if method.seat.floating.is_some() {
        floating(
            &forgery.truths[index],
            spend,
            View { transaction, prevouts: &sent.prevouts, input },
        )?
    } else {
        require(
            input == method.seat.input,
            "the coin runs at another input, so one set of outputs can satisfy two",
        )?;
        among_companions(forgery, inputs, index, method)
    };
    held.facts = spend.true_facts(View { transaction, prevouts: &sent.prevouts, input });
    require(!held.is_forged(), "a look-alike is spent")?;
    let types: Vec<&Type> = method.args.scalars();
    let args: Value = map_scalars(&spend.args, &mut |at, scalar| match (
        types[at],
        scalar,
        sent.tampering.sighash,
    ) {
        (Type::Sig(declared), Value::Sig(Signature::By(_)), Some(used)) if *declared != used => {
            Value::Sig(Signature::Unknown(vec![used as u8]))
        }
        _ => scalar.clone(),
    });
    let timing: Timing =
        Timing { lock_time: transaction.lock_time, sequence: transaction.inputs[input].sequence };
    let run: Run<'_> = held.evaluate(spend.method, &args, Some(timing), None);
    run.fault.map_or(Ok(()), |fault| Err(format!("the source refuses at {}", fault.place)))?;
    let ending: Ending = Ending::of(&held, spend.method, &run, &transaction.outputs)
        .map_err(|error| error.to_string())?;
    require(
        ending.mismatch(&transaction.outputs).is_none(),
        "the outputs are not those that the source prescribes",
    )?;
    require(
        !ending.has_stray_input(transaction.inputs.len()),
        "a coin that pays its own fee is not the only input",
    )?;
    if ending.state_output.is_some() {
        held.binding()
            .check_parent(transaction, 0)
            .map_err(|why| format!("the successor is stranded: {why}"))?;
    }
    require(
        !leaks(sent, inputs, &held),
        "the coin's NFT goes to an output that nobody prescribed",
    )?;
    require(
        !spend.lacks_purse(View { transaction, prevouts: &sent.prevouts, input }),
        "the coin is spent without its own purse",
    )?;
    if let Some(marks) = ending.marks {
        require(
            marks.are_in(timing.sequence),
            "the sequence does not mark exactly the coins that the call prescribes",
        )?;
        let has_heirs =
            held.identity().is_some() && (ending.successor.is_some() || !ending.minted.is_empty());
        require(
            !has_heirs || held.binding().can_show_ancestor(transaction),
            "the heirs can never prove their identity",
        )?;
    }
    Ok(())
}
