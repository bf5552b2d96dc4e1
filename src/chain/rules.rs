//! The rules on a transaction that need no ledger: consensus first, then relay policy.

use rustc_hash::FxHashSet;

use super::cash::relay;
use super::vm::{Verifier, split_annex};
use super::{Authority, FeeRate, Flags, MAX_MONEY, OutPoint, Reason, Refusal, ScriptFailure};
use super::{CashRules, Features, Transaction, TxIn, TxOut, standard, wire};
use crate::Target;
use crate::script::{op, push};

const MAX_BLOCK_WEIGHT: usize = 4_000_000;
const MAX_BLOCK_SIGOPS: usize = 80_000;
/// OP_CAT Layer's own limit is unknown, so it is given Bitcoin's: 100,000 bytes.
pub(crate) const MAX_STANDARD_WEIGHT: usize = 400_000;
const MAX_STANDARD_SIGOPS: usize = MAX_BLOCK_SIGOPS / 5;
/// The most transactions and virtual bytes in an unconfirmed chain that nodes relay.
pub(crate) const MAX_CHAIN: usize = 25;
pub(crate) const MAX_CHAIN_VSIZE: usize = 101_000;
const WEIGHT_PER_SIGOP: usize = 20;
const MIN_STANDARD_BASE_SIZE: usize = 65;
const MAX_STANDARD_SCRIPT_SIG: usize = 1650;
const MAX_STANDARD_WITNESS_ITEM: usize = 80;
const MAX_DATA_CARRIER: usize = 83;

pub(crate) fn consensus(reason: Reason) -> Refusal {
    Refusal::new(Authority::Consensus, reason)
}

pub(crate) fn policy(reason: Reason) -> Refusal {
    Refusal::new(Authority::Policy, reason)
}

/// The outputs' total, unless it is more than all the money there is.
pub(crate) fn total<'a>(outputs: impl IntoIterator<Item = &'a TxOut>) -> Option<u64> {
    let add = |sum: u64, output: &TxOut| sum.checked_add(output.value).filter(|n| *n <= MAX_MONEY);
    outputs.into_iter().try_fold(0, add)
}

/// Whether no script could ever spend `output`, so that nodes do not keep it.
pub(crate) fn is_unspendable(target: Target, output: &TxOut) -> bool {
    match target {
        // There a bare `OP_RETURN` ends the script and leaves the spender's stack standing.
        Target::OpCatLayer => standard::is_sealed_carrier(&output.script),
        Target::Tapscript | Target::BitcoinCash => {
            standard::is_data_carrier(&output.script) || output.script.len() > 10_000
        }
    }
}

/// What consensus asks of a transaction before it looks at any coin.
pub(crate) fn check_form(target: Target, transaction: &Transaction) -> Result<(), Refusal> {
    let malformed = |why: &str| Err(consensus(Reason::Malformed(why.to_owned())));
    let inputs: &[TxIn] = &transaction.inputs;
    if let Some(field) = transaction.foreign_field(target) {
        return malformed(&field);
    } else if inputs.is_empty() {
        return malformed("the transaction has no inputs");
    } else if transaction.outputs.is_empty() {
        return malformed("the transaction has no outputs");
    } else if transaction.weight(target) > MAX_BLOCK_WEIGHT {
        return malformed("the transaction is larger than a block of 1,000,000 virtual bytes");
    } else if total(&transaction.outputs).is_none() {
        return malformed("the outputs are worth more than 21 million coins");
    } else if inputs.iter().any(|input| input.outpoint.is_null()) {
        return malformed("an input spends the null outpoint, as only a coinbase may");
    }
    match target {
        Target::BitcoinCash if !(1..=2).contains(&transaction.version) => {
            return malformed("the transaction's version is neither 1 nor 2");
        }
        Target::BitcoinCash | Target::OpCatLayer | Target::Tapscript => {}
    }
    let mut seen: FxHashSet<&OutPoint> = FxHashSet::default();
    match inputs.iter().find(|input| !seen.insert(&input.outpoint)) {
        Some(input) => Err(consensus(Reason::RepeatedInput(input.outpoint))),
        None => Ok(()),
    }
}

/// The fee, if the inputs cover the outputs. [`check_form`] must have passed.
pub(crate) fn fee(transaction: &Transaction, prevouts: &[TxOut]) -> Result<u64, Refusal> {
    let outputs: u64 = total(&transaction.outputs).unwrap_or(u64::MAX);
    let inputs: u64 = total(prevouts).ok_or_else(|| {
        consensus(Reason::Malformed("the inputs are worth more than 21 million coins".to_owned()))
    })?;
    inputs.checked_sub(outputs).ok_or(consensus(Reason::Overspend { inputs, outputs }))
}

/// Runs every script, and says whose rule a failure breaks. It may be one of the VM's limits.
pub(crate) fn check_scripts(
    verifier: &mut Verifier<'_>,
    with_policy: bool,
) -> Result<(), (Authority, ScriptFailure)> {
    if !with_policy {
        return verifier.verify(Flags::Consensus).map_err(|fault| (Authority::Consensus, fault));
    }
    let Err(strict) = verifier.verify(Flags::Strict) else { return Ok(()) };
    if strict.limit().is_some() {
        return Err((Authority::Policy, strict));
    }
    match verifier.verify(Flags::Consensus) {
        Err(failure) if failure.limit().is_none() => Err((Authority::Consensus, failure)),
        _ => Err((Authority::Policy, strict)),
    }
}

/// The size that relay rules go by, which many signature operations can raise.
pub(crate) fn relay_size(target: Target, transaction: &Transaction, prevouts: &[TxOut]) -> usize {
    let by_sigops: usize = sigop_cost(target, transaction, prevouts) * WEIGHT_PER_SIGOP;
    transaction.weight(target).max(by_sigops).div_ceil(4)
}

/// What a block asks of a signed transaction's size, and of its count of signature operations.
pub(crate) fn check_bulk(
    target: Target,
    transaction: &Transaction,
    prevouts: &[TxOut],
) -> Result<(), Refusal> {
    let least_size = match target {
        Target::BitcoinCash => MIN_STANDARD_BASE_SIZE,
        Target::OpCatLayer | Target::Tapscript => 0,
    };
    let why = if transaction.size(target) < least_size {
        format!("the transaction has fewer than {least_size} bytes")
    } else if sigop_cost(target, transaction, prevouts) > MAX_BLOCK_SIGOPS {
        "the transaction has more signature operations than a block may".to_owned()
    } else {
        return Ok(());
    };
    Err(consensus(Reason::Malformed(why)))
}

fn sigop_cost(target: Target, transaction: &Transaction, prevouts: &[TxOut]) -> usize {
    if !Features::of(target).counts_sigops {
        return 0;
    }
    let cost = |read: push::Instruction<'_>| match read.opcode {
        op::CHECKSIG | op::CHECKSIGVERIFY => 4,
        op::CHECKMULTISIG | op::CHECKMULTISIGVERIFY => 80,
        _ => 0,
    };
    let unlocking = transaction.inputs.iter().map(|input| &input.script_sig);
    let scripts = unlocking.chain(transaction.outputs.iter().map(|output| &output.script));
    let p2wpkh = |prevout: &&TxOut| matches!(prevout.script.as_slice(), [op::ZERO, 20, ..]);
    scripts.flat_map(|script| push::read(script).flatten()).map(cost).sum::<usize>()
        + prevouts.iter().filter(p2wpkh).count()
}

/// What a node asks of a transaction that it relays, apart from its scripts and the mempool.
pub(crate) fn check_relay(
    target: Target,
    transaction: &Transaction,
    prevouts: &[TxOut],
    fee: u64,
    least_rate: FeeRate,
    cash_rules: CashRules,
) -> Result<(), Refusal> {
    let nonstandard = |why: String| policy(Reason::Nonstandard(why));
    if transaction.weight(target) > MAX_STANDARD_WEIGHT {
        let (vsize, limit): (usize, usize) = (transaction.vsize(target), MAX_STANDARD_WEIGHT / 4);
        return Err(nonstandard(format!("it has {vsize} virtual bytes, and the limit is {limit}")));
    }
    match target {
        Target::OpCatLayer => Ok(()),
        Target::Tapscript => check_bitcoin_form(target, transaction, prevouts),
        Target::BitcoinCash => relay::check_form(transaction, prevouts, cash_rules),
    }
    .map_err(nonstandard)?;
    for (index, output) in transaction.outputs.iter().enumerate() {
        let limit: u64 = output.dust_limit(target);
        if output.value < limit {
            return Err(policy(Reason::Dust { output: index, value: output.value, limit }));
        }
    }
    let required: u64 = least_rate.fee(relay_size(target, transaction, prevouts));
    if fee < required { Err(policy(Reason::FeeTooLow { paid: fee, required })) } else { Ok(()) }
}

fn check_bitcoin_form(
    target: Target,
    transaction: &Transaction,
    prevouts: &[TxOut],
) -> Result<(), String> {
    if !(1..=3).contains(&transaction.version) {
        return Err(format!("its version is {}, and 1 to 3 are relayed", transaction.version));
    }
    let base_size: usize = wire::base_size(target, transaction);
    if base_size < MIN_STANDARD_BASE_SIZE {
        return Err(format!(
            "it has {base_size} bytes without witnesses, and the least is {MIN_STANDARD_BASE_SIZE}"
        ));
    }
    if sigop_cost(target, transaction, prevouts) > MAX_STANDARD_SIGOPS {
        return Err("it has too many signature operations".to_owned());
    }
    for (index, (input, prevout)) in transaction.inputs.iter().zip(prevouts).enumerate() {
        check_bitcoin_input(input, prevout).map_err(|why| format!("input {index} {why}"))?;
    }
    let mut carriers: usize = 0;
    for (index, TxOut { script, .. }) in transaction.outputs.iter().enumerate() {
        let carrier: bool = standard::is_data_carrier(script);
        carriers += usize::from(carrier);
        if carrier && script.len() > MAX_DATA_CARRIER {
            return Err(format!(
                "output {index} is an OP_RETURN of {} bytes, and the limit is {MAX_DATA_CARRIER}",
                script.len()
            ));
        } else if carriers > 1 {
            return Err(format!("output {index} is a second OP_RETURN"));
        } else if !is_standard_script(script) {
            return Err(format!("output {index} has a script of no standard kind"));
        }
    }
    Ok(())
}

fn check_bitcoin_input(input: &TxIn, prevout: &TxOut) -> Result<(), String> {
    let program: Option<(u8, &[u8])> = standard::witness_program(&prevout.script);
    if input.script_sig.len() > MAX_STANDARD_SCRIPT_SIG {
        return Err(format!("has an unlocking script of over {MAX_STANDARD_SCRIPT_SIG} bytes"));
    } else if !standard::is_push_only(&input.script_sig) {
        return Err("has an unlocking script that does more than push".to_owned());
    } else if !is_standard_script(&prevout.script) {
        return Err("spends a script of no standard kind".to_owned());
    } else if program == Some(standard::ANCHOR) && !input.witness.is_empty() {
        return Err("spends an anchor with a witness".to_owned());
    } else if !matches!(program, Some((1, key)) if key.len() == 32) {
        return Ok(());
    }
    match split_annex(&input.witness) {
        (_, Some(_)) => Err("has an annex".to_owned()),
        ([items @ .., _script, _control], None) => {
            match items.iter().position(|item| item.len() > MAX_STANDARD_WITNESS_ITEM) {
                Some(item) => Err(format!(
                    "has {} bytes in witness item {item}, and the limit is \
                     {MAX_STANDARD_WITNESS_ITEM}",
                    items[item].len()
                )),
                None => Ok(()),
            }
        }
        _ => Ok(()),
    }
}

/// Whether nodes relay an output with a script of this kind.
pub(crate) fn is_relayed_script(target: Target, script: &[u8]) -> bool {
    match target {
        Target::OpCatLayer => true,
        Target::Tapscript => is_standard_script(script),
        Target::BitcoinCash => relay::is_standard(script, CashRules::default()),
    }
}

fn is_standard_script(script: &[u8]) -> bool {
    const CHECKTEMPLATEVERIFY: u8 = 0xb3;
    if let Some((version, program)) = standard::witness_program(script) {
        return version > 0 || matches!(program.len(), 20 | 32);
    }
    match script {
        _ if standard::is_p2pkh(script) || standard::is_p2sh(script) => true,
        [op::RETURN, data @ ..] => standard::is_push_only(data),
        [32, hash @ .., CHECKTEMPLATEVERIFY] => hash.len() == 32,
        _ => {
            standard::is_p2pk(script)
                || standard::multisig_keys(script).is_some_and(|keys| keys <= 3)
        }
    }
}
