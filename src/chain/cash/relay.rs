//! The forms of transaction that Bitcoin Cash's nodes relay.

use super::CashRules;
use crate::chain::{Transaction, TxOut, standard};
use crate::script::op;

/// Over the scripts of all of a transaction's data outputs.
const MAX_DATA: usize = 223;
const MAX_NEW_MULTISIG_KEYS: u8 = 3;

/// Says why nodes would not relay a transaction of this form.
pub(crate) fn check_form(
    transaction: &Transaction,
    prevouts: &[TxOut],
    rules: CashRules,
) -> Result<(), String> {
    let limit = rules.max_relayed_unlocking();
    for (index, (input, prevout)) in transaction.inputs.iter().zip(prevouts).enumerate() {
        let (length, script) = (input.script_sig.len(), &prevout.script);
        if length > limit {
            return Err(format!(
                "input {index} has an unlocking script of {length} bytes, and the limit is {limit}"
            ));
        } else if !is_standard(script, rules) && standard::multisig_keys(script).is_none() {
            return Err(format!("input {index} spends {}", unusual(script, rules)));
        }
    }
    let mut data = 0;
    for (index, TxOut { script, .. }) in transaction.outputs.iter().enumerate() {
        if !is_standard(script, rules) {
            return Err(format!("output {index} has {}", unusual(script, rules)));
        }
        data += if is_data(script) { script.len() } else { 0 };
    }
    if data > MAX_DATA {
        return Err(format!("its data outputs have {data} bytes, and the limit is {MAX_DATA}"));
    }
    Ok(())
}

/// Whether nodes relay a new output with this script.
pub(crate) fn is_standard(script: &[u8], rules: CashRules) -> bool {
    rules.max_relayed_bare().is_some_and(|limit| script.len() <= limit)
        || standard::is_p2pkh(script)
        || standard::is_p2sh(script)
        || standard::is_p2sh32(script)
        || standard::is_p2pk(script)
        || is_data(script)
        || standard::multisig_keys(script).is_some_and(|keys| keys <= MAX_NEW_MULTISIG_KEYS)
}

fn is_data(script: &[u8]) -> bool {
    matches!(script, [op::RETURN, data @ ..] if standard::is_push_only(data))
}

fn unusual(script: &[u8], rules: CashRules) -> String {
    match rules.max_relayed_bare() {
        Some(limit) => format!("a bare script of {} bytes, and the limit is {limit}", script.len()),
        None => "a script of no standard kind".to_owned(),
    }
}
