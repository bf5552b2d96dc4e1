//! The script VM: one interpreter, parameterised by a chain's rules.
//!
//! This file decides which scripts an input runs. `machine` runs one, and its siblings hold the
//! opcodes by family. `cash` adds what only Bitcoin Cash has.

mod bytes;
mod cash;
mod dialect;
mod machine;
mod numbers;
mod signatures;
mod stack;
mod taproot;
mod trace;

pub(crate) use cash::least_unlocking_length;
use dialect::Dialect;
use machine::Machine;
pub(crate) use taproot::split_annex;
use trace::Observer;
pub use trace::Step;

use super::cash::tokens;
use super::sighash::Sighashes;
use super::{CashRules, Features, Txid, standard};
use super::{Limit, ScriptError, ScriptFailure, ScriptKind, ScriptPlace, Transaction, TxIn, TxOut};
use crate::Target;
use crate::script::number;

/// Which of a chain's script rules apply.
///
/// It is not known which of OP_CAT Layer's rules are only policy, so there `Consensus` and
/// `Standard` are both the reference interpreter's defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Flags {
    /// What a block must obey.
    Consensus,
    /// What a node asks of a transaction that it relays.
    #[default]
    Standard,
    /// `Standard`, with OP_CAT Layer's unknown rules read strictly: push-only unlocking, a clean
    /// stack, the stack limit after every opcode, and only the six defined hash types.
    Strict,
    /// `Consensus`, with OP_CAT Layer's unknown rules read loosely: whatever Bitcoin leaves to
    /// policy passes, and the stack has no limit on its items. It suits transactions already mined.
    Loose,
}

/// A failure that does not yet know its input.
struct Fault(ScriptError, Option<ScriptPlace>);

impl<E: Into<ScriptError>> From<E> for Fault {
    fn from(error: E) -> Fault {
        Fault(error.into(), None)
    }
}

/// Judges the inputs of one transaction, sharing its hashes among them.
pub(crate) struct Verifier<'a> {
    target: Target,
    transaction: &'a Transaction,
    prevouts: &'a [TxOut],
    hashes: Sighashes,
    cash_rules: CashRules,
    /// On Bitcoin Cash, those of the inputs that have run.
    signature_checks: usize,
}

impl<'a> Verifier<'a> {
    /// `prevouts` are the outputs that the inputs spend, one each, in order.
    pub(crate) fn new(target: Target, transaction: &'a Transaction, prevouts: &'a [TxOut]) -> Self {
        let hashes: Sighashes = Sighashes::new(target, transaction, prevouts);
        Verifier {
            target,
            transaction,
            prevouts,
            hashes,
            cash_rules: CashRules::default(),
            signature_checks: 0,
        }
    }

    pub(crate) fn under(self, cash_rules: CashRules) -> Self {
        Verifier { cash_rules, ..self }
    }

    pub(crate) fn txid(&self) -> Txid {
        match &self.hashes {
            Sighashes::Layer(hashes) => hashes.txid(self.transaction),
            Sighashes::Bitcoin(_) | Sighashes::Cash(_) => self.transaction.txid(self.target),
        }
    }

    /// The first input that fails, or a broken token rule; or else the first input that could not
    /// be judged.
    pub(crate) fn verify(&mut self, flags: Flags) -> Result<(), ScriptFailure> {
        let mut work: u64 = 0;
        let mut verdict: Result<(), ScriptFailure> = Ok(());
        let failure = |input, error| ScriptFailure { input, error, place: None };
        self.signature_checks = 0;
        for index in 0..self.prevouts.len() {
            match self.input(index, flags, &mut work, &mut ()) {
                Err(failure) if failure.limit().is_none() => return Err(failure),
                outcome => verdict = verdict.and(outcome),
            }
            if self.signature_checks > cash::MAX_SIGNATURE_CHECKS {
                return Err(failure(index, ScriptError::SignatureCount));
            }
        }
        if Features::of(self.target).has_tokens {
            tokens::check(self.transaction, self.prevouts, self.cash_rules)
                .map_err(|error| failure(0, ScriptError::Tokens(error)))?;
        }
        verdict
    }

    /// Whether input `index`, which must exist, passes.
    pub(crate) fn passes(&mut self, index: usize, flags: Flags) -> bool {
        self.input(index, flags, &mut 0, &mut ()).is_ok()
    }

    /// Runs input `index`, which must exist, and shows `observer` each step.
    pub(crate) fn trace(
        &mut self,
        index: usize,
        flags: Flags,
        mut observer: &mut dyn FnMut(&Step<'_>),
    ) -> Result<(), ScriptFailure> {
        self.input(index, flags, &mut 0, &mut observer)
    }

    fn input(
        &mut self,
        index: usize,
        flags: Flags,
        work: &mut u64,
        observer: &mut impl Observer,
    ) -> Result<(), ScriptFailure> {
        let input: &TxIn = &self.transaction.inputs[index];
        let locking: &[u8] = &self.prevouts[index].script;
        let implied: Vec<u8>;
        let mut machine: Machine<'_> =
            Machine::new(self.transaction, index, &mut self.hashes, flags, work);
        let outcome: Result<(), Fault> = match self.target {
            Target::BitcoinCash => {
                let mut run = cash::Run::new(machine, self.prevouts, self.cash_rules);
                let outcome = run.spend(observer);
                self.signature_checks += run.signature_checks();
                outcome
            }
            Target::OpCatLayer => machine.bare(Dialect::LAYER, input, locking, observer),
            Target::Tapscript => match standard::witness_program(locking) {
                None if standard::is_p2sh(locking) => Err(Limit::Unsupported("P2SH").into()),
                None => machine.bare(Dialect::LEGACY, input, locking, observer),
                _ if !input.script_sig.is_empty() => {
                    Err(ScriptError::UnexpectedUnlockingScript.into())
                }
                // The locking script runs first like any other, and leaves its program on top.
                Some((_, program)) if !number::is_true(program) => Err(ScriptError::False.into()),
                Some((0, program)) => match <&[u8; 20]>::try_from(program) {
                    Ok(key_hash) if input.witness.len() == 2 => {
                        implied = standard::p2pkh(key_hash);
                        machine.witness_script(Dialect::SEGWIT, &implied, &input.witness, observer)
                    }
                    _ if program.len() == 32 => Err(Limit::Unsupported("P2WSH").into()),
                    _ => Err(ScriptError::WitnessShape.into()),
                },
                Some((1, key)) if key.len() == 32 => machine.taproot(key, &input.witness, observer),
                Some(standard::ANCHOR) => Ok(()),
                Some(_) => machine.upgradable().map_err(Fault::from),
            },
        };
        outcome.map_err(|Fault(error, place)| ScriptFailure { input: index, error, place })
    }
}

impl<'a> Machine<'a> {
    /// An unlocking script, and then a locking script on the same stack.
    fn bare(
        &mut self,
        dialect: &'static Dialect,
        input: &'a TxIn,
        locking: &'a [u8],
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        self.dialect = dialect;
        if dialect.is_lax
            && self.flags == Flags::Strict
            && !standard::is_push_only(&input.script_sig)
        {
            return Err(ScriptError::NotPushOnly.into());
        }
        self.run(ScriptKind::Unlocking, &input.script_sig, observer)?;
        let last: Option<ScriptPlace> = self.run(ScriptKind::Locking, locking, observer)?;
        self.finish(
            if dialect.is_lax { self.flags == Flags::Strict } else { self.is_standard() },
            last,
        )?;
        if input.witness.is_empty() { Ok(()) } else { Err(ScriptError::UnexpectedWitness.into()) }
    }

    /// A script whose first stack is `items`.
    fn witness_script(
        &mut self,
        dialect: &'static Dialect,
        script: &'a [u8],
        items: &'a [Vec<u8>],
        observer: &mut impl Observer,
    ) -> Result<(), Fault> {
        self.dialect = dialect;
        for item in items {
            self.check_item_size(item.len())?;
            self.push(stack::Item::Borrowed(item))?;
            self.check_depth()?;
        }
        let kind = if dialect.is_leaf { ScriptKind::Leaf } else { ScriptKind::Locking };
        let last: Option<ScriptPlace> = self.run(kind, script, observer)?;
        self.finish(true, last)
    }

    fn finish(&self, clean: bool, last: Option<ScriptPlace>) -> Result<(), Fault> {
        if !self.stack.last().is_some_and(|top| number::is_true(top)) {
            Err(Fault(ScriptError::False, last))
        } else if clean && self.stack.len() > 1 {
            Err(Fault(ScriptError::UncleanStack, last))
        } else {
            Ok(())
        }
    }
}
