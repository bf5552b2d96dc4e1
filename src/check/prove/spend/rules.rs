//! The script rules in which the chains differ.

use crate::Target;
use crate::check::prove::machine::Check;
use crate::check::prove::terms::{Oracle, Term, bytes, cat, int};
use crate::ir::{Sighash, Type};
use crate::script::op;
use crate::target::CashRules;

#[derive(Clone, Copy)]
pub(in crate::check::prove) struct Rules {
    pub(in crate::check::prove) target: Target,
    pub(in crate::check::prove) cash: CashRules,
    /// Whether the spender is honest, and so held to what nodes relay as well.
    pub(in crate::check::prove) is_honest: bool,
    /// The most bytes in an item, in a number, and in the count of a shift.
    pub(in crate::check::prove) item_bytes: Option<usize>,
    pub(in crate::check::prove) operand_bytes: Option<usize>,
    pub(in crate::check::prove) shift_bytes: Option<usize>,
    pub(in crate::check::prove) needs_minimal_numbers: bool,
    pub(in crate::check::prove) needs_clean_stack: bool,
    /// Whether `OP_IF` takes only 0 or 1.
    pub(in crate::check::prove) needs_plain_conditions: bool,
    /// Whether no opcode may write into a push of the script's.
    pub(in crate::check::prove) must_keep_literals: bool,
}

impl Rules {
    pub(in crate::check::prove) fn of(target: Target, cash: CashRules, is_honest: bool) -> Rules {
        let layer = Rules {
            target,
            cash,
            is_honest,
            item_bytes: None,
            operand_bytes: None,
            shift_bytes: Some(4),
            needs_minimal_numbers: true,
            needs_clean_stack: is_honest,
            needs_plain_conditions: false,
            must_keep_literals: false,
        };
        match target {
            Target::OpCatLayer => Rules { must_keep_literals: true, ..layer },
            Target::BitcoinCash => Rules {
                item_bytes: Some(10_000),
                shift_bytes: None,
                needs_clean_stack: true,
                ..layer
            },
            Target::Tapscript => Rules {
                item_bytes: Some(520),
                operand_bytes: Some(4),
                needs_minimal_numbers: is_honest,
                needs_clean_stack: true,
                needs_plain_conditions: true,
                ..layer
            },
        }
    }

    /// Whether the chain has this opcode, and the machine models it.
    pub(in crate::check::prove) fn knows(self, opcode: u8) -> bool {
        use op::*;
        let everywhere = matches!(opcode,
            NOP | IF | NOTIF | ELSE | ENDIF | VERIFY | TOALTSTACK..=SWAP2 | DROP..=CAT | SIZE
            | EQUAL | EQUALVERIFY | ADD1 | SUB1 | NEGATE..=SUB | BOOLAND..=RIPEMD160
            | SHA256..=HASH256 | CHECKSIG | CHECKSIGVERIFY | CHECKLOCKTIMEVERIFY
        );
        let is_restored = matches!(opcode,
            SPLIT..=BIN2NUM | AND..=XOR | MUL..=MOD | CHECKSIGFROMSTACK | CHECKSIGFROMSTACKVERIFY
        );
        let moves_bits = matches!(opcode, INVERT | LSHIFT | RSHIFT);
        let inspects = matches!(opcode,
            cash::INPUTINDEX | cash::TXINPUTCOUNT..=cash::OUTPOINTINDEX
            | cash::INPUTSEQUENCENUMBER..=cash::OUTPUTTOKENAMOUNT
        );
        let is_recent = matches!(
            opcode,
            cash::BEGIN
                | cash::UNTIL
                | cash::DEFINE
                | cash::INVOKE
                | cash::LSHIFTNUM
                | cash::RSHIFTNUM
        );
        everywhere
            || match self.target {
                Target::Tapscript => opcode == CHECKSEQUENCEVERIFY,
                Target::OpCatLayer => is_restored || moves_bits,
                Target::BitcoinCash => {
                    matches!(opcode, CHECKSEQUENCEVERIFY | cash::REVERSEBYTES)
                        || is_restored
                        || inspects
                        || self.cash.has_functions() && (moves_bits || is_recent)
                }
            }
    }

    /// Whether a signature that is not empty passes.
    pub(in crate::check::prove) fn passes(self, Check { signature, message, key }: Check) -> Term {
        let length = signature.len();
        match (self.target, message) {
            (Target::Tapscript, _) => {
                // The default type is never written out.
                let is_typed = length.is(65) & signature.skip(64).unsigned().truth();
                let is_valid =
                    (length.is(64) | is_typed) & Oracle::SignsSpend.holds(&[signature, key]);
                // Consensus lets any signature pass under a key of another length.
                key.len().is(32).choose(is_valid, key.len().truth() & !self.is_honest)
            }
            (Target::OpCatLayer | Target::BitcoinCash, None) => {
                length.within(9, 73) & Oracle::SignsSpend.holds(&[signature, key])
            }
            (Target::OpCatLayer | Target::BitcoinCash, Some(message)) => {
                length.within(8, 72) & Oracle::SignsData.holds(&[signature, message, key])
            }
        }
    }

    /// Whether an empty signature is false under this key, and does not fail the script.
    pub(in crate::check::prove) fn takes_key(self, key: Term) -> Term {
        let (first, length) = (key.take(1).unsigned(), key.len());
        match self.target {
            Target::Tapscript if self.is_honest => length.is(32),
            Target::Tapscript => length.truth(),
            Target::OpCatLayer => Oracle::IsPoint.holds(&[key]),
            Target::BitcoinCash => length.is(33) & first.within(2, 3) | length.is(65) & first.is(4),
        }
    }

    /// Whether an argument of type `ty` is a valid signature by a compressed key.
    pub(in crate::check::prove) fn is_valid(
        self,
        ty: &Type,
        signature: Term,
        message: Option<Term>,
        key: Term,
    ) -> Term {
        let typed =
            if let Type::Sig(sighash) = ty { self.typed(signature, *sighash) } else { signature };
        match self.target {
            Target::Tapscript if message.is_some() => int(0),
            Target::Tapscript => {
                let check = Check { signature: typed, message, key: key.skip(1) };
                signature.len().is(64) & key.len().is(33) & self.passes(check)
            }
            Target::OpCatLayer | Target::BitcoinCash => {
                self.passes(Check { signature: typed, message, key })
            }
        }
    }

    /// A signature with the byte that says what it covers.
    pub(in crate::check::prove) fn typed(self, signature: Term, sighash: Sighash) -> Term {
        const FORK_BIT: u8 = 0x40;
        match self.target {
            Target::Tapscript if sighash == Sighash::All => signature,
            Target::Tapscript | Target::OpCatLayer => cat([signature, bytes([sighash as u8])]),
            Target::BitcoinCash => cat([signature, bytes([sighash as u8 | FORK_BIT])]),
        }
    }
}
