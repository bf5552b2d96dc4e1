//! Refusing a deposit in a contract that has no ending which nodes would relay.

use super::{CallError, payees};
use crate::artifact::deposits::Dust;
use crate::chain::{TxOut, rules, standard};
use crate::ir::facts::Facts;
use crate::ir::terms::{Path, Terms};
use crate::ir::{Payee, Place, Value};

/// Only a reason that holds for every call counts, so no usable contract is refused.
pub(super) fn check_endings(dust: Dust<'_>, terms: &Terms<'_>) -> Result<(), CallError> {
    let Some(facts) = Facts::given(terms, &[], None) else { return Ok(()) };
    let mut first = None;
    for path in &terms.paths {
        match obstacle(dust, terms, &facts, path) {
            Some(found) => first = first.or(Some(found)),
            None if terms.is_possible(&path.conditions) => return Ok(()),
            None => {}
        }
    }
    let Some((place, why)) = first else { return Ok(()) };
    Err(payees::at(place, format!("{why}, and the contract has no ending that nodes relay")))
}

/// An output that keeps every call along `path` from being relayed, and why.
fn obstacle<'a>(
    dust: Dust<'_>,
    terms: &Terms<'_>,
    facts: &Facts<'_>,
    path: &Path<'a>,
) -> Option<(&'a Place, String)> {
    let id = |node| terms.bare(terms.id(path.method, node));
    let (target, mut data_outputs) = (dust.target, 0);
    for output in path.ending.outputs() {
        if output.when.is_some_and(|when| facts.truth(id(when)) != Some(true)) {
            continue;
        }
        let (least, is_data) = match output.payee {
            Payee::Script { script } => match terms.all[id(script)].known {
                Some(Value::Bytes(script)) if !rules::is_relayed_script(target, script) => {
                    return Some((&output.place, "has a script of no standard kind".into()));
                }
                Some(Value::Bytes(script)) => (
                    TxOut::new(0, script.clone()).dust_limit(target),
                    standard::is_data_carrier(script),
                ),
                _ => (0, false),
            },
            Payee::Data { .. } | Payee::Pushes { .. } => (0, true),
            Payee::Anchor
            | Payee::Purse
            | Payee::Successor { .. }
            | Payee::KeyHash { .. }
            | Payee::Contract { .. } => (dust.limit(output), false),
        };
        data_outputs += usize::from(is_data);
        if target.spec().limits.data_outputs.is_some_and(|most| data_outputs > most) {
            return Some((&output.place, "is one data output too many".into()));
        }
        if facts.range(id(output.value)).is_some_and(|amount| amount.max < least.into()) {
            return Some((
                &output.place,
                format!("is always under the dust limit of {least} sats"),
            ));
        }
    }
    None
}
