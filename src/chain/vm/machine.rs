//! The interpreter's loop, its conditionals and its time locks.

use bitcoin::TapLeafHash;
use secp256k1::PublicKey;
use secp256k1::ecdsa::Signature;

use super::dialect::{Dialect, Multisig};
use super::stack::Item;
use super::trace::{Observer, Step};
use super::{Fault, Flags};
use crate::chain::locks::{self, RelativeLock};
use crate::chain::sighash::{NO_SEPARATOR, Sighashes};
use crate::chain::{Limit, ScriptError, ScriptKind, ScriptPlace, Transaction, TxIn};
use crate::script::push::{self, Instruction, Truncated};
use crate::script::{number, op};

pub(super) type Outcome<T = ()> = Result<T, ScriptError>;

const MAX_LEGACY_SCRIPT: usize = 10_000;
const MAX_LEGACY_OPCODES: usize = 201;
pub(super) const OPCODE_WORK: usize = 20;
pub(super) const NOP1: u8 = 0xb0;
const CHECKTEMPLATEVERIFY: u8 = 0xb3;
pub(super) const NOP10: u8 = 0xb9;

/// The state of one input's run.
pub(super) struct Machine<'a> {
    pub(super) transaction: &'a Transaction,
    pub(super) index: usize,
    pub(super) hashes: &'a mut Sighashes,
    pub(super) flags: Flags,
    pub(super) dialect: &'static Dialect,
    pub(super) script: &'a [u8],
    pub(super) stack: Vec<Item<'a>>,
    pub(super) alt_stack: Vec<Item<'a>>,
    /// The bytes that both stacks hold.
    pub(super) memory: usize,
    /// The work that the transaction has taken so far.
    pub(super) work: &'a mut u64,
    /// The last digest computed, with its hash type.
    pub(super) digest: Option<(u8, [u8; 32])>,
    /// The last ECDSA signature that passed. A covenant checks one twice, to bind its preimage.
    pub(super) verified: Option<(Signature, PublicKey, [u8; 32])>,
    pub(super) annex: Option<&'a [u8]>,
    /// The leaf that is running, and the position of the last separator that it executed.
    pub(super) leaf: Option<(TapLeafHash, u32)>,
    /// How many more signatures the leaf may check.
    pub(super) signature_budget: usize,
}

/// The conditionals that are open.
#[derive(Default)]
struct Branches {
    /// For each: whether its current arm is taken, and whether it has had an `ELSE`.
    open: Vec<(bool, bool)>,
    not_taken: usize,
    /// OP_CAT Layer's `RETURN` inside a conditional: the rest is only checked for balance.
    returned: bool,
}

impl Branches {
    fn executes(&self, opcode: u8) -> bool {
        self.not_taken == 0 && (!self.returned || opcode == op::RETURN)
    }

    fn enter(&mut self, taken: bool, had_else: bool) {
        self.open.push((taken, had_else));
        self.not_taken += usize::from(!taken);
    }

    fn leave(&mut self) -> Outcome<(bool, bool)> {
        let (taken, had_else) = self.open.pop().ok_or(ScriptError::UnbalancedConditional)?;
        self.not_taken -= usize::from(!taken);
        Ok((taken, had_else))
    }
}

#[inline]
pub(super) fn is_shortest_push(opcode: u8, item: &[u8]) -> bool {
    match (opcode, item) {
        (op::NEGATIVE_ONE.., _) => true,
        (_, [1..=16 | 0x81]) => false,
        (op::PUSHDATA1, _) => item.len() > 75,
        (op::PUSHDATA2, _) => item.len() > 0xff,
        (op::PUSHDATA4, _) => item.len() > 0xffff,
        _ => true,
    }
}

impl<'a> Machine<'a> {
    pub(super) fn new(
        transaction: &'a Transaction,
        index: usize,
        hashes: &'a mut Sighashes,
        flags: Flags,
        work: &'a mut u64,
    ) -> Machine<'a> {
        Machine {
            transaction,
            index,
            hashes,
            flags,
            work,
            dialect: Dialect::LEGACY,
            script: &[],
            stack: Vec::with_capacity(24),
            alt_stack: Vec::new(),
            memory: 0,
            digest: None,
            verified: None,
            annex: None,
            leaf: None,
            signature_budget: 0,
        }
    }

    /// Whether the rules that Bitcoin keeps for policy apply. OP_CAT Layer's reference applies them always.
    pub(super) fn is_standard(&self) -> bool {
        match self.flags {
            Flags::Loose => false,
            Flags::Consensus => self.dialect.is_always_standard,
            Flags::Standard | Flags::Strict => true,
        }
    }

    /// Something that consensus lets pass, so that an upgrade can give it a meaning.
    pub(super) fn upgradable(&self) -> Outcome {
        if self.is_standard() { Err(ScriptError::Upgradable) } else { Ok(()) }
    }

    /// Runs `script` on the current stack, and gives the place of its last opcode.
    pub(super) fn run<O: Observer>(
        &mut self,
        kind: ScriptKind,
        script: &'a [u8],
        observer: &mut O,
    ) -> Result<Option<ScriptPlace>, Fault> {
        let Dialect { target, is_lax, has_legacy_limits, return_ends_script, .. } = *self.dialect;
        let place =
            |offset: usize| ScriptPlace { target, script: kind, offset, opcode: script[offset] };
        let always_check_depth: bool = !is_lax || self.flags == Flags::Strict;
        if has_legacy_limits && script.len() > MAX_LEGACY_SCRIPT {
            return Err(ScriptError::ScriptSize.into());
        }
        self.script = script;
        self.digest = None;
        self.clear_alt_stack();
        let mut branches: Branches = Branches::default();
        let mut counted: usize = 0;
        let mut last: Option<usize> = None;
        for (position, read) in push::read(script).enumerate() {
            let (Ok(Instruction { offset, .. }) | Err(Truncated { offset })) = read;
            let opcode: u8 = script[offset];
            let executed: bool = branches.executes(opcode);
            last = Some(offset);
            if O::WATCHING {
                observer.observe(&self.step(kind, Some(place(offset)), executed));
            }
            counted += usize::from(opcode > op::SIXTEEN);
            let outcome: Outcome = match read {
                _ if has_legacy_limits && counted > MAX_LEGACY_OPCODES => {
                    Err(ScriptError::OpcodeCount)
                }
                Err(_) if is_lax && !executed => Ok(()),
                Err(_) => Err(ScriptError::TruncatedPush),
                Ok(Instruction { item: Some(item), .. }) => self.literal(opcode, item, executed),
                _ if self.is_disabled(opcode) => Err(ScriptError::BadOpcode),
                _ => match opcode {
                    op::IF..=op::ENDIF => self.conditional(opcode, executed, &mut branches),
                    _ if !executed => Ok(()),
                    op::RETURN if return_ends_script && branches.open.is_empty() => break,
                    op::RETURN if return_ends_script => {
                        branches.returned = true;
                        Ok(())
                    }
                    op::CODESEPARATOR => self.separator(position),
                    _ => self.execute(opcode),
                },
            };
            outcome
                .and_then(|()| if always_check_depth { self.check_depth() } else { Ok(()) })
                .and_then(|()| self.charge(OPCODE_WORK))
                .map_err(|error| Fault(error, Some(place(offset))))?;
        }
        if O::WATCHING {
            observer.observe(&self.step(kind, None, true));
        }
        let last: Option<ScriptPlace> = last.map(place);
        if !(is_lax && self.flags == Flags::Loose) {
            self.check_depth().map_err(|error| Fault(error, last))?;
        }
        if branches.open.is_empty() {
            Ok(last)
        } else {
            Err(Fault(ScriptError::UnbalancedConditional, last))
        }
    }

    pub(super) fn step(
        &self,
        script: ScriptKind,
        place: Option<ScriptPlace>,
        executed: bool,
    ) -> Step<'_> {
        Step { script, place, executed, stack: &self.stack, alt_stack: &self.alt_stack }
    }

    /// Whether `opcode` fails even in a branch that is not taken.
    fn is_disabled(&self, opcode: u8) -> bool {
        match opcode {
            op::VERIF | op::VERNOTIF | op::MUL2 | op::DIV2 => true,
            // A leaf that holds any of the rest has already passed as `OP_SUCCESS`.
            _ if !self.dialect.has_legacy_limits => false,
            op::CAT..=op::BIN2NUM | op::INVERT..=op::XOR | op::MUL..=op::RSHIFT => true,
            op::CODESEPARATOR => self.dialect.has_legacy_digest && self.is_standard(),
            _ => false,
        }
    }

    fn literal(&mut self, opcode: u8, item: &'a [u8], executed: bool) -> Outcome {
        self.check_item_size(item.len())?;
        if !executed {
            return Ok(());
        }
        if !is_shortest_push(opcode, item) && self.is_standard() {
            return Err(ScriptError::NonMinimalPush);
        }
        self.push(Item::Borrowed(item))
    }

    fn conditional(&mut self, opcode: u8, executed: bool, branches: &mut Branches) -> Outcome {
        match opcode {
            op::IF | op::NOTIF if executed => {
                let condition: Item<'a> = self.pop()?;
                if self.dialect.is_leaf && !matches!(*condition, [] | [1]) {
                    return Err(ScriptError::NonMinimalCondition);
                }
                branches.enter(number::is_true(&condition) == (opcode == op::IF), false);
            }
            op::IF | op::NOTIF => branches.enter(false, false),
            op::ELSE => match branches.leave()? {
                (_, true) if self.dialect.has_one_else => {
                    return Err(ScriptError::UnbalancedConditional);
                }
                (taken, _) => branches.enter(!taken, true),
            },
            _ => drop(branches.leave()?),
        }
        Ok(())
    }

    fn separator(&mut self, position: usize) -> Outcome {
        if let Some((_, separator)) = &mut self.leaf {
            *separator = position.try_into().unwrap_or(NO_SEPARATOR);
            self.digest = None;
        }
        Ok(())
    }

    pub(super) fn execute(&mut self, opcode: u8) -> Outcome {
        match opcode {
            op::NOP => Ok(()),
            op::VERIFY => {
                let condition: bool = number::is_true(&self.pop()?);
                self.conclude(condition, true, ScriptError::Verify)
            }
            op::RETURN => Err(ScriptError::Return),
            op::TOALTSTACK..=op::TUCK => self.shuffle(opcode),
            op::CAT..=op::EQUALVERIFY | op::LSHIFT | op::RSHIFT => self.bytewise(opcode),
            op::ADD1..=op::NOTZERO => self.unary(opcode),
            op::ADD..=op::MAX => self.binary(opcode),
            op::WITHIN => self.within(),
            op::RIPEMD160..=op::HASH256 => self.hash(opcode),
            op::CHECKSIG | op::CHECKSIGVERIFY => self.check_sig(opcode == op::CHECKSIGVERIFY),
            op::CHECKMULTISIG | op::CHECKMULTISIGVERIFY => match self.dialect.multisig {
                Multisig::Run => self.check_multisig(opcode == op::CHECKMULTISIGVERIFY),
                Multisig::Disabled => Err(ScriptError::BadOpcode),
                Multisig::NotSimulated => {
                    Err(Limit::Unsupported("Bitcoin's OP_CHECKMULTISIG").into())
                }
            },
            op::CHECKLOCKTIMEVERIFY => self.check_lock_time(),
            op::CHECKSEQUENCEVERIFY => self.check_sequence(),
            CHECKTEMPLATEVERIFY if self.dialect.has_template_verify => match self.top()?.len() {
                32 => Err(Limit::Unsupported("OP_CHECKTEMPLATEVERIFY").into()),
                _ => self.upgradable(),
            },
            NOP1..=NOP10 => self.upgradable(),
            op::CHECKSIGFROMSTACK | op::CHECKSIGFROMSTACKVERIFY
                if self.dialect.has_data_signatures =>
            {
                self.check_data_sig(opcode == op::CHECKSIGFROMSTACKVERIFY)
            }
            op::CHECKSIGADD if self.dialect.is_leaf => self.check_sig_add(),
            _ => Err(ScriptError::BadOpcode),
        }
    }

    fn lock_operand(&self) -> Outcome<u64> {
        u64::try_from(self.number(self.top()?, 5)?).map_err(|_| ScriptError::NegativeLock)
    }

    /// BIP-65.
    fn check_lock_time(&self) -> Outcome {
        let wanted: u64 = self.lock_operand()?;
        let actual: u64 = self.transaction.lock_time.into();
        let threshold: u64 = locks::FIRST_TIME.into();
        let in_force: bool = self.transaction.inputs[self.index].sequence != TxIn::FINAL_SEQUENCE;
        let met: bool = (wanted < threshold) == (actual < threshold) && wanted <= actual;
        if in_force && met { Ok(()) } else { Err(ScriptError::LockTime) }
    }

    /// BIP-112, which ignores the operand's fifth byte.
    fn check_sequence(&self) -> Outcome {
        let Some(wanted) = RelativeLock::from_sequence(self.lock_operand()? as u32) else {
            return Ok(());
        };
        match RelativeLock::of(self.transaction, self.index) {
            Some(actual) if actual.seconds == wanted.seconds && actual.span >= wanted.span => {
                Ok(())
            }
            _ => Err(ScriptError::Sequence),
        }
    }
}
