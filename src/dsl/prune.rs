//! Drops the expressions that a method made and never used.

use crate::ir::{Block, Graph, NodeId, Step};

/// The part of `graph` that `body` needs, with `body` renumbered to match. Each of `conversions`
/// that the script would not evaluate becomes a step of its own, so that its check is not lost.
/// A log or an event does not count as a use, since the script has none.
pub(super) fn prune(graph: &Graph, body: &mut Block, conversions: &[NodeId]) -> Graph {
    let (mut enforced, mut used) = (vec![false; graph.len()], vec![false; graph.len()]);
    body.visit_roots(&mut |id, is_enforced| {
        used[id.index()] = true;
        enforced[id.index()] |= is_enforced;
    });
    let first_added = body.steps.len();
    for (id, node) in graph.iter().rev() {
        if !enforced[id.index()] && conversions.binary_search(&id).is_ok() {
            (enforced[id.index()], used[id.index()]) = (true, true);
            body.steps.push(Step::Evaluate { value: id });
        }
        for operand in &node.operands {
            enforced[operand.index()] |= enforced[id.index()];
            used[operand.index()] |= used[id.index()];
        }
    }
    body.steps[first_added..].reverse();

    let mut kept: Graph = Graph::default();
    let mut renamed: Vec<NodeId> = vec![NodeId(0); graph.len()];
    for (id, node) in graph.iter().filter(|(id, _)| used[id.index()]) {
        let operands: Vec<NodeId> = node.operands.iter().map(|id| renamed[id.index()]).collect();
        renamed[id.index()] = kept
            .push(node.op.clone(), operands, node.place.clone())
            .expect("a node keeps its operands' types");
    }
    body.visit_roots(&mut |id, _| *id = renamed[id.index()]);
    kept
}
