//! Keeps a coin's NFT from the outputs that its ending does not prescribe.

use super::coin::require;
use super::covenant::Covenant;
use crate::compile::lir::{Builder, Id, Look, Routine, Scope};
use crate::compile::lower::{Affine, Checks};
use crate::compile::middle::Ending;
use crate::ir::{Output, Payee, Range, Rest};
use crate::script::op::{self, cash};
use crate::target::cash::sequence::Bits;

/// These bits of a sequence, as a number.
pub(super) fn bits(lir: &mut Builder, sequence: Id, bits: Bits) -> Id {
    let (opcode, by) = shift(lir.cash_rules.has_functions(), bits);
    let by = lir.number(by);
    let operands = [lir.op(opcode, &[sequence, by]), lir.number(bits.most() + 1)];
    lir.op(op::MOD, &operands)
}

/// The opcode and the operand that make `bits` the lowest of a number.
pub(super) fn shift(has_shifts: bool, bits: Bits) -> (u8, u32) {
    if has_shifts { (cash::RSHIFTNUM, bits.lowest) } else { (op::DIV, 1 << bits.lowest) }
}

/// Checks that at most one output follows the first `end`, and that it has no token.
pub(super) fn check_change(lir: &mut Builder, end: Id, checks: &mut Checks) {
    let count = lir.look(Look::Whole(cash::TXOUTPUTCOUNT));
    let last = lir.op(op::SUB1, &[count]);
    let operands = [lir.look_at(cash::OUTPUTTOKENCATEGORY, last, Scope::ROOT), lir.constant(&[])];
    let is_plain = Affine::boolean(lir, op::EQUAL, &operands);
    let most = match lir.as_count(end) {
        Some(end) => is_plain.shifted(&end.into()).emit(lir),
        None => {
            let is_plain = is_plain.emit(lir);
            lir.op(op::ADD, &[end, is_plain])
        }
    };
    require(lir, op::LESSTHANOREQUAL, &[count, most], checks);
}

/// Checks that the coin is the only input, and that there are `end` outputs.
pub(super) fn check_alone(lir: &mut Builder, end: Id, checks: &mut Checks) {
    let one = lir.number(1);
    for (opcode, count) in [(cash::TXINPUTCOUNT, one), (cash::TXOUTPUTCOUNT, end)] {
        let actual = lir.look(Look::Whole(opcode));
        require(lir, op::EQUAL, &[actual, count], checks);
    }
}

/// Checks that the outputs have no more NFTs of the coin's category than its family prescribes,
/// unless that follows from the ending's other checks. The ending itself has `heirs`.
pub(super) fn check_family(
    lir: &mut Builder,
    covenant: &Covenant<'_>,
    ending: &Ending,
    heirs: &Affine,
    checks: &mut Checks,
) {
    let coin = covenant.coin;
    let has_any_category = |output: &Output| matches!(&output.payee, Payee::Contract { layout, is_minted: false, .. } if layout.takes_room());
    let sees_every_output = ending.rest != Rest::Free
        && covenant.position.start == Affine::constant(0)
        && !ending.outputs.iter().any(has_any_category);
    // A mutable NFT can become only one other.
    let is_used_up = !coin.cargo.is_minting && *heirs == Affine::constant(1);
    if !coin.cargo.has_nft || sees_every_output || is_used_up {
        return;
    }
    let mut count =
        |routine: Routine, category: Id| lir.inspect(routine as u8, &[category], Scope::ROOT);
    let made = count(Routine::Family, coin.category);
    let allowed = if coin.cargo.is_minting {
        count(Routine::Heirs, coin.nft)
    } else if coin.contract.origin.is_some() {
        heirs.emit(lir)
    } else {
        // Coins that one call paid share a category, and each of the others may go on.
        let holders = Affine::of(count(Routine::Holders, coin.nft), Range::new(1, u32::MAX));
        holders.plus(&heirs.shifted(&(-1).into()), lir).emit(lir)
    };
    require(lir, op::LESSTHANOREQUAL, &[made, allowed], checks);
}
