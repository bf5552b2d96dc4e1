//! Drops the expressions that a method made and never used.

use crate::ir::{Block, Graph, NodeId, Step};

/// The part of `graph` that `body` needs, with `body` renumbered to match. Each of `conversions`
/// that nothing uses becomes a step of its own, so that its check is not lost.
pub(super) fn prune(graph: &Graph, body: &mut Block, conversions: &[NodeId]) -> Graph {
    let mut used: Vec<bool> = vec![false; graph.len()];
    body.visit_roots(&mut |id, _| used[id.index()] = true);
    let first_added: usize = body.steps.len();
    for (id, node) in graph.iter().rev() {
        if !used[id.index()] && conversions.binary_search(&id).is_ok() {
            used[id.index()] = true;
            body.steps.push(Step::Evaluate { value: id });
        }
        if used[id.index()] {
            node.operands.iter().for_each(|operand| used[operand.index()] = true);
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
