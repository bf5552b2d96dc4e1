//! Decides which work on the props is done at deployment, and which in the script.

use super::{Flow, Id, Kind, Node, cost};
use crate::script::{op, push};

/// What it takes, roughly, to fetch an operand that is on the stack anyway and work on it.
const FETCH_AND_APPLY: usize = 3;
/// The most that one more use of a constant takes: a longer one is kept on the stack.
const SHARED_CONSTANT: usize = 5;

impl Flow {
    pub(super) fn make_holes(&mut self, root: Id, is_optimised: bool) -> Id {
        // No script can do these, so what they read does not count as used by it.
        let is_forced = |node: &Node| {
            node.is_fixed
                && matches!(node.kind, Kind::Source(_) | Kind::Calc(_) | Kind::Slice { .. })
        };
        let live: Vec<Id> = self.live(&[root]);
        let mut uses: Vec<u32> = vec![0; self.len()];
        uses[root.index()] = 1;
        for id in live.iter().rev().filter(|id| !is_forced(&self[**id])) {
            if uses[id.index()] > 0 {
                self[*id].operands.iter().for_each(|operand| uses[operand.index()] += 1);
            }
        }
        self.rewrite(root, |flow, id, operands| {
            let node: &Node = &flow[id];
            let is_hole: bool = is_forced(node)
                || node.is_fixed
                    && !operands.is_empty()
                    && flow.pays(id, operands, &uses, is_optimised);
            if is_hole {
                return Some(flow.node(Kind::Hole(id), &[], flow[id].len));
            }
            // A choice's count must show its own bound, and a hole does not.
            let (count, choices): (&Id, &[Id]) = operands.split_last()?;
            (node.kind == Kind::Choose && matches!(flow[*count].kind, Kind::Hole(_))).then(|| {
                let last: Id = flow.number(choices.len() - 1);
                let count: Id = flow.op(op::MIN, &[*count, last]);
                flow.scoped(
                    Kind::Choose,
                    &[choices, &[count]].concat(),
                    flow[id].len,
                    flow[id].scope,
                )
            })
        })
    }

    /// Whether pushing the result of `id` is no longer than pushing `operands` and computing it.
    fn pays(&self, id: Id, operands: &[Id], uses: &[u32], is_optimised: bool) -> bool {
        let mut computed: usize = 1;
        for (old, new) in self[id].operands.iter().zip(operands) {
            computed += match &self[*new].kind {
                Kind::Const(bytes) if uses[old.index()] == 1 => cost(self.target, bytes),
                Kind::Const(bytes) => cost(self.target, bytes).min(SHARED_CONSTANT),
                Kind::Hole(_) if uses[old.index()] == 1 => {
                    push::size_for_length(self[*new].len.max)
                }
                Kind::Hole(_) => FETCH_AND_APPLY - 1,
                _ => return false,
            };
        }
        // OP_CAT Layer's SDK lets these two write into the script's own literals.
        let alters_literal: bool = matches!(self[id].kind, Kind::Op(op::NUM2BIN | op::BIN2NUM));
        // Of two constants, neither would show which is a choice's bound.
        let hides_bound: bool = self[id].kind == Kind::Op(op::MIN);
        alters_literal
            || hides_bound
            || is_optimised && push::size_for_length(self[id].len.max) <= computed
    }
}
