//! Confirms that a script which groups an associative opcode otherwise than its program does has
//! the same operands, and for `OP_CAT` in the same order.

use rustc_hash::FxHashMap;

use super::Mismatch;
use crate::compile::lir::{Graph, Id, Kind};
use crate::script::op;

/// Each node that `root` needs, with its operands as the script has them, and after those.
pub(super) fn program<'a>(
    lir: &'a Graph,
    root: Id,
    regrouped: &'a FxHashMap<Id, Vec<Id>>,
) -> Result<Vec<(Id, &'a [Id])>, Mismatch> {
    let live = lir.live(&[root]);
    let now = |id: Id| &regrouped.get(&id).unwrap_or(&lir[id].operands)[..];
    let mut uses = vec![0_usize; lir.len()];
    live.iter().flat_map(|id| &lir[*id].operands).for_each(|it| uses[it.index()] += 1);
    let is_associative =
        |id: Id| matches!(lir[id].kind, Kind::Op(op::CAT | op::BOOLAND | op::BOOLOR));
    // Only a node whose value nothing else sees may come to stand for another.
    let mut is_inner = vec![false; lir.len()];
    for &id in live.iter().filter(|id| is_associative(**id)) {
        for &operand in &lir[id].operands {
            is_inner[operand.index()] =
                lir[operand].kind == lir[id].kind && uses[operand.index()] == 1;
        }
    }
    if !regrouped.iter().all(|(id, operands)| is_associative(*id) && operands.len() == 2) {
        return Err(Mismatch::Regrouped);
    }
    let mut program = Vec::with_capacity(live.len());
    for &id in live.iter().filter(|id| !is_inner[id.index()]) {
        if !is_associative(id) {
            program.push((id, now(id)));
            continue;
        }
        let (mut joins, mut leaves) = tree(id, &is_inner, usize::MAX, |id| &lir[id].operands);
        let (new_joins, mut new_leaves) = tree(id, &is_inner, joins.len(), now);
        program.extend(new_joins.iter().rev().map(|id| (*id, now(*id))));
        if lir[id].kind != Kind::Op(op::CAT) {
            leaves.sort_unstable();
            new_leaves.sort_unstable();
        }
        let mut same_joins = new_joins;
        joins.sort_unstable();
        same_joins.sort_unstable();
        if leaves != new_leaves || joins != same_joins {
            return Err(Mismatch::Regrouped);
        }
    }
    Ok(program)
}

/// `top` and at most `most` inner nodes in all, each before those beneath it, and the operands of
/// those from the last to the first.
fn tree<'a>(
    top: Id,
    is_inner: &[bool],
    most: usize,
    operands: impl Fn(Id) -> &'a [Id],
) -> (Vec<Id>, Vec<Id>) {
    let (mut pending, mut joins, mut leaves) = (operands(top).to_vec(), vec![top], Vec::new());
    while let Some(id) = pending.pop() {
        if is_inner[id.index()] && joins.len() < most {
            joins.push(id);
            pending.extend(operands(id));
        } else {
            leaves.push(id);
        }
    }
    (joins, leaves)
}
