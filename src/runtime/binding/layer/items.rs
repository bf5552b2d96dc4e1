//! An unlocking script may compute, so only running it shows its items.

use super::TARGET;
use crate::chain::vm::Verifier;
use crate::chain::{Flags, ScriptKind, Transaction, TxIn, TxOut};
use crate::script::{op, push};

/// The most keys, and so signatures, of one `OP_CHECKMULTISIG`.
const MAX_KEYS: usize = 20;
/// `OP_NOP1` to `OP_NOP10`. The time locks among them leave the stack as it is, too.
const NOPS: std::ops::RangeInclusive<u8> = 0xb0..=0xb9;
/// Turns a signature into its verdict: in a script that passes, only the empty one is false.
const IS_SIGNED: [u8; 3] = [op::SIZE, op::NIP, op::NOTZERO];

/// The stack that an unlocking script leaves, under the loosest rules that the chain may have.
pub(super) fn left_by(input: TxIn) -> Vec<Vec<u8>> {
    let (alone, coin) = (Transaction::new(vec![input], Vec::new()), [TxOut::new(0, [op::ONE])]);
    let mut items: Option<Vec<Vec<u8>>> = None;
    let _verdict = Verifier::new(TARGET, &alone, &coin).trace(0, Flags::Loose, &mut |step| {
        if step.script == ScriptKind::Locking {
            items.get_or_insert_with(|| step.stack().map(<[u8]>::to_vec).collect());
        }
    });
    items.unwrap_or_default()
}

/// A script that leaves the same stack as `script` did when it passed, and needs no transaction.
/// An observer may not have the coins that a signature in it covers.
pub(super) fn without_context(script: &[u8]) -> Vec<u8> {
    let mut plain = Vec::with_capacity(script.len());
    for push::Instruction { opcode, item, .. } in push::read(script).map_while(Result::ok) {
        match (item, opcode) {
            (Some(item), _) => push::write(&mut plain, item),
            (_, op::CHECKSIG) => plain.extend([op::DROP].iter().chain(&IS_SIGNED)),
            (_, op::CHECKSIGVERIFY) => plain.push(op::DROP2),
            (_, op::CHECKSIGFROMSTACK) => plain.extend([op::DROP2].iter().chain(&IS_SIGNED)),
            (_, op::CHECKSIGFROMSTACKVERIFY) => plain.extend([op::DROP2, op::DROP]),
            (_, op::CHECKMULTISIG) => {
                drop_list(&mut plain);
                // The signatures are all valid or all empty, and a list of none passes.
                plain.extend([op::DUP, op::IF, op::OVER].iter().chain(&IS_SIGNED));
                plain.extend([op::ELSE, op::ONE, op::ENDIF, op::TOALTSTACK]);
                drop_list(&mut plain);
                plain.push(op::FROMALTSTACK);
            }
            (_, op::CHECKMULTISIGVERIFY) => (0..2).for_each(|_| drop_list(&mut plain)),
            _ if NOPS.contains(&opcode) => {}
            _ => plain.push(opcode),
        }
    }
    plain
}

/// Drops a count, and that many items.
fn drop_list(script: &mut Vec<u8>) {
    script.extend([op::DUP, op::IF, op::NIP, op::SUB1, op::ENDIF].repeat(MAX_KEYS));
    script.push(op::DROP);
}
