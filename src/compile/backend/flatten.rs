//! Replaces an `OP_IF` whose sides only compute, and cannot refuse, with a choice between their
//! results. Neither side then has to clear away what only the other needs.

use rustc_hash::FxHashMap;

use crate::compile::finish::rewrite;
use crate::compile::lir::{Builder, Id, Kind, Scope};
use crate::script::op;

pub(super) fn flatten_branches(lir: &mut Builder, root: Id) -> Id {
    // For each `If` that is taken away: its count for `OP_ROLL`, and the results of its sides.
    let mut flat: FxHashMap<Id, (Id, [Id; 2])> = FxHashMap::default();
    rewrite(lir, root, |lir, id, operands| match lir[id].kind {
        Kind::If => {
            let (&[condition, then, otherwise], scope) = (operands, lir[id].scope) else {
                return None;
            };
            let sides = [free_result(lir, otherwise, scope)?, free_result(lir, then, scope)?];
            // The two shifts lie among the opcodes of arithmetic, and give bytes.
            let is_number = matches!(
                lir[condition].kind,
                Kind::Op(op::ADD1..=op::MOD | op::BOOLAND..=op::WITHIN)
            );
            let is_number = is_number || lir.is_boolean(condition);
            let number = if is_number { condition } else { lir.op(op::BIN2NUM, &[condition]) };
            flat.insert(id, (lir.op(op::NOTZERO, &[number]), sides));
            Some(lir.constant(&[]))
        }
        Kind::Part(_) => {
            let &(holds, [otherwise, then]) = flat.get(&lir[id].operands[0])?;
            Some(lir.choose(&[then, otherwise], holds))
        }
        Kind::Block { effects, method } => {
            let is_left = |at: &usize| !flat.contains_key(&lir[id].operands[*at]);
            let left = Vec::from_iter((0..effects).filter(is_left).map(|at| operands[at]));
            let scope = lir[id].scope;
            Some(lir.block(scope, method, &left, &operands[effects..]))
        }
        _ => None,
    })
}

/// The one result of a block that checks nothing, if it may be computed in `scope`.
fn free_result(lir: &Builder, block: Id, scope: Scope) -> Option<Id> {
    let (Kind::Block { method: None, .. }, ([], &[result])) =
        (&lir[block].kind, lir.contents(block))
    else {
        return None;
    };
    (lir[result].scope <= scope).then_some(result)
}
