//! Checks at once that several numbers which the chain gives are all zero.

use crate::compile::finish::rewrite;
use crate::compile::lir::{Builder, Id, Kind, Look};
use crate::script::op::{self, cash};

pub(super) fn merge_checks(lir: &mut Builder, root: Id) -> Id {
    rewrite(lir, root, |lir, id, operands| {
        let (Kind::Block { effects, method }, scope) = (lir[id].kind.clone(), lir[id].scope) else {
            return None;
        };
        let (numbers, mut others): (Vec<Id>, Vec<Id>) =
            operands[..effects].iter().partition(|it| checked_zero(lir, **it).is_some());
        let numbers = Vec::from_iter(numbers.into_iter().filter_map(|it| checked_zero(lir, it)));
        let any = numbers.into_iter().reduce(|any, number| lir.op(op::BOOLOR, &[any, number]))?;
        let is_zero = lir.op(op::NOT, &[any]);
        others.push(lir.verify(is_zero, scope));
        Some(lir.block(scope, method, &others, &operands[effects..]))
    })
}

/// The number that `check` holds to zero, if an opcode reads it from the transaction.
fn checked_zero(lir: &Builder, check: Id) -> Option<Id> {
    let [number, zero] = lir.operands(lir.verified(check)?, op::EQUAL)?;
    let is_number = matches!(
        lir[number].kind,
        Kind::Look(Look::Whole(_) | Look::At(cash::OUTPUTTOKENAMOUNT | cash::OUTPUTVALUE, _))
    );
    (is_number && lir.as_bytes(zero) == Some(&[])).then_some(number)
}
