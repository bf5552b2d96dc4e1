//! The scripts' verdict on a cheat, and the source's.

use std::sync::Arc;

use super::forgery::{Forgery, map_scalars};
use crate::chain::Flags;
use crate::chain::cash::tokens;
use crate::chain::vm::Verifier;
use crate::ir::{Signature, Type, Value};
use crate::runtime::allowed::Truth;
use crate::runtime::instance::Held;
use crate::runtime::observe;
use crate::runtime::sign::input_of;
use crate::runtime::signed::Sent;
use crate::runtime::unlock::Spend;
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
    let coins = inputs.into_iter().zip(forgery.truths.iter().map(Arc::as_ref)).collect();
    let truth = Truth { sent, coins };
    sent.spends.iter().enumerate().try_for_each(|(position, spend)| {
        truth.allows(position, &true_args(sent, spend)).map_err(|breach| breach.to_string())
    })
}

/// A signature that was made with another sighash type than its own is nobody's.
fn true_args(sent: &Sent, spend: &Spend) -> Value {
    let types = spend.definition().args.scalars();
    map_scalars(&spend.args, &mut |at, scalar| match (types[at], scalar, sent.tampering.sighash) {
        (Type::Sig(declared), Value::Sig(Signature::By(_)), Some(used)) if *declared != used => {
            Value::Sig(Signature::Unknown(vec![used as u8]))
        }
        _ => scalar.clone(),
    })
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
