//! Decides which work on the props is done at deployment, to fill a hole, and which in the script.

use super::rewrite;
use crate::compile::Level;
use crate::compile::lir::{Builder, Graph, Id, Kind, Node, push_cost};
use crate::script::{op, push};

/// Bytes to fetch an operand that is on the stack anyway: a depth, and `OP_PICK`.
const FETCH_COST: usize = 2;
/// The most bytes that one more use of a constant takes. A longer one is kept on the stack.
const SHARED_CONSTANT_COST: usize = 5;

pub(super) fn make_holes(lir: &mut Builder, root: Id, level: Level) -> Id {
    let mut uses = vec![0_u32; lir.len()];
    uses[root.index()] = 1;
    for id in lir.live(&[root]).into_iter().rev() {
        if uses[id.index()] > 0 && !must_be_hole(&lir[id]) {
            lir[id].operands.iter().for_each(|operand| uses[operand.index()] += 1);
        }
    }
    rewrite(lir, root, |lir, id, operands| {
        let Node { kind, len, scope, is_fixed, .. } = &lir[id];
        let may_be_hole = *is_fixed && !operands.is_empty();
        if must_be_hole(&lir[id])
            || may_be_hole && is_better_as_hole(lir, id, operands, &uses, level)
        {
            let len = *len;
            return Some(lir.node(Kind::Hole(id), &[], len));
        }
        // A choice's count must show its own bound, and a hole does not.
        let (&count, choices) = operands.split_last()?;
        if *kind != Kind::Choose || !matches!(lir[count].kind, Kind::Hole(_)) {
            return None;
        }
        let (len, scope) = (*len, *scope);
        let last = lir.number(choices.len() - 1);
        let count = lir.op(op::MIN, &[count, last]);
        Some(lir.scoped(Kind::Choose, &[choices, &[count]].concat(), len, scope))
    })
}

/// No script can compute these, so what they read does not count as used by it.
fn must_be_hole(node: &Node) -> bool {
    node.is_fixed && matches!(node.kind, Kind::Source(_) | Kind::OffChain(_) | Kind::Slice { .. })
}

/// Whether pushing the result of `id` is no longer than pushing `operands` and computing it.
fn is_better_as_hole(lir: &Graph, id: Id, operands: &[Id], uses: &[u32], level: Level) -> bool {
    let mut computed = 1;
    for (old, new) in lir[id].operands.iter().zip(operands) {
        let is_only_use = uses[old.index()] == 1;
        computed += match &lir[*new].kind {
            Kind::Const(bytes) if is_only_use => push_cost(lir.target, bytes),
            Kind::Const(bytes) => push_cost(lir.target, bytes).min(SHARED_CONSTANT_COST),
            Kind::Hole(_) if is_only_use => push::size_for_length(lir[*new].len.max),
            Kind::Hole(_) => FETCH_COST,
            _ => return false,
        };
    }
    // OP_CAT Layer's SDK lets these two write into the script's own literals.
    let alters_literal = matches!(lir[id].kind, Kind::Op(op::NUM2BIN | op::BIN2NUM));
    // Of two constants, neither would show which is a choice's bound.
    let hides_bound = lir[id].kind == Kind::Op(op::MIN);
    let is_no_longer = push::size_for_length(lir[id].len.max) <= computed;
    alters_literal || hides_bound || level.is_optimised() && is_no_longer
}
