//! Boolean structure: an "any of these, all of those" formula is factored, or handed to
//! the back end to test at once.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{Affine, Lowerer};
use crate::ir::{Graph, NodeId, Op};
use crate::script::op;

/// A formula of more clauses is lowered as it is written.
const MAX_CLAUSES: usize = 4_096;
/// The most clauses that are factored, since that takes time by their square.
const MAX_FACTORED: usize = 256;
/// The most literals in a clause that is looked into.
pub(crate) const MAX_LITERALS: usize = 16;

impl Lowerer<'_> {
    /// A shorter form of the `And` or `Or` at `root`, if there is one.
    pub(super) fn formula(&mut self, root: NodeId) -> Option<Affine> {
        let (outer, inner, opcodes): (Op, Op, [u8; 2]) = match self.graph[root].op {
            Op::Or => (Op::Or, Op::And, [op::BOOLOR, op::BOOLAND]),
            _ => (Op::And, Op::Or, [op::BOOLAND, op::BOOLOR]),
        };
        let halves = self.graph[root]
            .operands
            .iter()
            .map(|half| self.flattened(*half, &outer, MAX_CLAUSES, false));
        let mut clauses = halves.collect::<Option<Vec<Vec<NodeId>>>>()?.concat();
        let mut truths = self.backend.test_together(self, &mut clauses, outer == Op::Or);
        let literals = |clause: NodeId| {
            self.flattened(clause, &inner, MAX_LITERALS, false).unwrap_or(vec![clause])
        };
        let clauses: Vec<Vec<NodeId>> = clauses.into_iter().map(literals).collect();
        if truths.is_empty() && most_shared(&clauses).is_none() {
            return None;
        }
        truths.push(self.factored(clauses, opcodes));
        Some(Affine::connect(self.lir, opcodes[0], &truths))
    }

    /// The operands of a tree of `op`s, if there are at most `limit`.
    pub(crate) fn flattened(
        &self,
        root: NodeId,
        op: &Op,
        limit: usize,
        opens_shared: bool,
    ) -> Option<Vec<NodeId>> {
        let (mut pending, mut leaves): (Vec<NodeId>, Vec<NodeId>) = (vec![root], Vec::new());
        while let Some(id) = pending.pop() {
            let node = &self.graph[id];
            if pending.len() + leaves.len() >= limit {
                return None;
            } else if node.op == *op && (opens_shared || self.uses[id.index()] == 1) {
                pending.extend(node.operands.iter().rev());
            } else {
                leaves.push(id);
            }
        }
        let mut seen: rustc_hash::FxHashSet<NodeId> = rustc_hash::FxHashSet::default();
        leaves.retain(|leaf| seen.insert(*leaf));
        Some(leaves)
    }

    /// Takes out the literal that most clauses share, again and again.
    fn factored(&mut self, mut clauses: Vec<Vec<NodeId>>, [outer, inner]: [u8; 2]) -> Affine {
        let mut truths: Vec<Affine> = Vec::new();
        while let Some(shared) = most_shared(&clauses) {
            let mut rest: Vec<Vec<NodeId>> =
                clauses.extract_if(.., |clause| clause.contains(&shared)).collect();
            rest.iter_mut().for_each(|clause| clause.retain(|literal| *literal != shared));
            let pair = [self.factored(rest, [outer, inner]), self.affine(shared)];
            truths.push(Affine::connect(self.lir, inner, &pair));
        }
        for clause in clauses {
            let literals: Vec<Affine> =
                clause.into_iter().map(|literal| self.affine(literal)).collect();
            truths.push(Affine::connect(self.lir, inner, &literals));
        }
        Affine::connect(self.lir, outer, &truths)
    }
}

/// The parts of a condition, each with the truth that it is to have: those of which any will do if
/// `is_any`, and otherwise those that are all needed.
pub(crate) fn parts(
    graph: &Graph,
    whole: (NodeId, bool),
    is_any: bool,
    most: usize,
) -> Option<Vec<(NodeId, bool)>> {
    let (mut pending, mut parts) = (vec![whole], Vec::new());
    while let Some((id, truth)) = pending.pop() {
        let node = &graph[id];
        match node.op {
            _ if pending.len() + parts.len() >= most => return None,
            Op::Not => pending.push((node.operands[0], !truth)),
            Op::And | Op::Or if ((node.op == Op::Or) == truth) == is_any => {
                pending.extend(node.operands.iter().rev().map(|operand| (*operand, truth)));
            }
            _ => parts.push((id, truth)),
        }
    }
    Some(parts)
}

fn most_shared(clauses: &[Vec<NodeId>]) -> Option<NodeId> {
    if clauses.len() > MAX_FACTORED {
        return None;
    }
    let mut counts: BTreeMap<NodeId, usize> = BTreeMap::new();
    clauses.iter().flatten().for_each(|literal| *counts.entry(*literal).or_default() += 1);
    let most = counts.into_iter().max_by_key(|(literal, count)| (*count, Reverse(*literal)));
    most.filter(|(_, count)| *count > 1).map(|(literal, _)| literal)
}
