//! Bitcoin Cash's VM. It has a loop of its own, for its loops, functions and budgets, and leaves
//! the opcodes that it shares with the other chains to the [`Machine`].

mod budget;
mod control;
mod inspect;
mod operations;
mod signatures;

use std::rc::Rc;

use rustc_hash::FxHashMap;

use budget::Budget;

use super::dialect::Dialect;
use super::machine::Machine;
use super::stack::Item;
use super::trace::Observer;
use super::{Fault, Flags};
use crate::Target;
use crate::chain::sighash::Sighashes;
use crate::chain::{CashRules, ScriptError, ScriptKind, ScriptPlace, Transaction, TxOut, standard};
use crate::script::number;

/// The most bytes in a script, and in an item.
const MAX_SIZE: usize = 10_000;
/// The most signature checks in one transaction.
pub(super) const MAX_SIGNATURE_CHECKS: usize = 3_000;

/// The state of one input's run.
pub(super) struct Run<'a> {
    machine: Machine<'a>,
    prevouts: &'a [TxOut],
    rules: CashRules,
    budget: Budget,
    /// Whether a signature passes just by not being empty.
    is_draft: bool,
    /// The script that is running, or that invoked the function that is.
    script: (ScriptKind, &'a [u8]),
    functions: FxHashMap<Vec<u8>, Rc<Item<'a>>>,
}

/// The least length of unlocking script whose standard budgets cover the run of input `index`,
/// which must exist. Each signature is counted, and passes unless it is empty, so a draft with
/// blanks will do. A script that fails is measured up to its failure.
///
/// Padding costs something to push and to drop, so measure again once it is added. A result above
/// 10,000 says that no length is enough.
pub(crate) fn least_unlocking_length(
    transaction: &Transaction,
    prevouts: &[TxOut],
    index: usize,
) -> usize {
    let (mut hashes, mut work) = (Sighashes::new(Target::BitcoinCash, transaction, prevouts), 0);
    let machine = Machine::new(transaction, index, &mut hashes, Flags::Standard, &mut work);
    let mut run = Run::new(machine, prevouts, CashRules::default());
    (run.budget, run.is_draft) = (Budget::new(MAX_SIZE, true), true);
    let _verdict = run.spend(&mut ());
    run.budget.least_length()
}

impl<'a> Run<'a> {
    pub(super) fn new(mut machine: Machine<'a>, prevouts: &'a [TxOut], rules: CashRules) -> Self {
        let is_standard = matches!(machine.flags, Flags::Standard | Flags::Strict);
        machine.flags = if is_standard { Flags::Standard } else { Flags::Consensus };
        machine.dialect = Dialect::CASH;
        let unlocking = &machine.transaction.inputs[machine.index].script_sig;
        Run {
            budget: Budget::new(unlocking.len(), is_standard),
            script: (ScriptKind::Unlocking, unlocking),
            machine,
            prevouts,
            rules,
            is_draft: false,
            functions: FxHashMap::default(),
        }
    }

    pub(super) fn signature_checks(&self) -> usize {
        self.budget.signature_checks
    }

    fn has_policy(&self) -> bool {
        self.machine.flags == Flags::Standard
    }

    /// The unlocking script, the locking script, and any redeem script.
    pub(super) fn spend(&mut self, observer: &mut impl Observer) -> Result<(), Fault> {
        let input = &self.machine.transaction.inputs[self.machine.index];
        let locking: &'a [u8] = &self.prevouts[self.machine.index].script;
        if !input.witness.is_empty() {
            return Err(ScriptError::UnexpectedWitness.into());
        } else if !standard::is_push_only(&input.script_sig) {
            return Err(ScriptError::NotPushOnly.into());
        }
        self.run(ScriptKind::Unlocking, &input.script_sig, observer)?;
        let is_p2sh = standard::is_p2sh(locking) || standard::is_p2sh32(locking);
        let top = self.machine.stack.last().filter(|_| is_p2sh).cloned();
        let last = self.run(ScriptKind::Locking, locking, observer)?;
        // An unlocking script only pushes, so each of its items is a part of it, or a constant.
        let Some(Item::Borrowed(redeem)) = top else { return self.machine.finish(true, last) };
        if !number::is_true(&self.machine.pop()?) {
            return Err(Fault(ScriptError::WrongRedeemScript, last));
        }
        // Miners may recover what was sent to a Bitcoin segwit address by mistake.
        let is_recovery = standard::is_p2sh(locking)
            && self.machine.stack.is_empty()
            && standard::witness_program(redeem).is_some();
        if is_recovery && !self.has_policy() {
            return Ok(());
        }
        let last = self.run(ScriptKind::Redeem, redeem, observer)?;
        self.machine.finish(true, last)
    }

    /// Runs `script` on the current stack, and gives the place of its last opcode.
    fn run(
        &mut self,
        kind: ScriptKind,
        script: &'a [u8],
        observer: &mut impl Observer,
    ) -> Result<Option<ScriptPlace>, Fault> {
        if script.len() > MAX_SIZE {
            return Err(ScriptError::ScriptSize.into());
        }
        self.script = (kind, script);
        self.functions.clear();
        self.machine.clear_alt_stack();
        self.run_script(observer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::vm::Verifier;
    use crate::chain::{OutPoint, TxIn};
    use crate::script::{op, push};

    /// A spend of a bare script that first drops an unlocking item of `padding` bytes.
    fn padded(script: &[u8], padding: usize) -> (Transaction, [TxOut; 1]) {
        let mut input = TxIn::new(OutPoint::null());
        push::write(&mut input.script_sig, &vec![0xee; padding]);
        (Transaction::new(vec![input], Vec::new()), [TxOut::new(1, [&[op::DROP], script].concat())])
    }

    #[test]
    fn the_least_length_is_where_the_vm_starts_to_pass() {
        let costly = [vec![op::ONE], vec![op::NOP; 900]].concat();
        let hashing = [vec![op::ONE], vec![op::SHA256; 70]].concat();
        for script in [costly, hashing] {
            let verdicts = (0..150).map(|padding| {
                let (transaction, prevouts) = padded(&script, padding);
                let least = least_unlocking_length(&transaction, &prevouts, 0);
                let mut verifier = Verifier::new(Target::BitcoinCash, &transaction, &prevouts);
                let passes = verifier.passes(0, Flags::Standard);
                assert_eq!(passes, transaction.inputs[0].script_sig.len() >= least);
                passes
            });
            let verdicts: Vec<bool> = verdicts.collect();
            assert!(!verdicts[0] && verdicts[149]);
        }
    }

    #[test]
    fn blank_signatures_are_counted_and_an_endless_loop_ends() {
        let least = |script: &[u8]| {
            let (transaction, prevouts) = padded(script, 0);
            least_unlocking_length(&transaction, &prevouts, 0)
        };
        let check = [&[72], &[0; 72][..], &[33], &[2; 33], &[op::CHECKSIGVERIFY]].concat();
        assert!(least(&check.repeat(10)) >= 10 * 43 - 60);
        assert!(least(&[op::cash::BEGIN, op::ZERO, op::cash::UNTIL]) > MAX_SIZE);
    }
}
