//! The states from which the coin cannot get out.

use super::report::{Edge, Graph};
use super::{Step, Stuck};
use crate::{Dynamic, PubKey};

fn is_signed_by(args: &Dynamic, key: PubKey) -> bool {
    match args {
        Dynamic::Sig(sig) => sig.key() == Some(key),
        Dynamic::Array(parts) => parts.iter().any(|part| is_signed_by(part, key)),
        Dynamic::Record(parts) => parts.iter().any(|(_, part)| is_signed_by(part, key)),
        _ => false,
    }
}

/// Whether each state has a way out by these calls. One that was not visited may have.
fn has_exit(graph: &Graph, visited: usize, is_usable: impl Fn(&Step) -> bool) -> Vec<bool> {
    let mut sources: Vec<Vec<usize>> = vec![Vec::new(); graph.nodes.len()];
    let mut pending: Vec<usize> = (visited..graph.nodes.len()).collect();
    for Edge { from, to, .. } in graph.edges.iter().filter(|edge| is_usable(&edge.step)) {
        to.map_or(&mut pending, |to| &mut sources[to]).push(*from);
    }
    let mut found: Vec<bool> = vec![false; graph.nodes.len()];
    while let Some(state) = pending.pop() {
        if !std::mem::replace(&mut found[state], true) {
            pending.extend(&sources[state]);
        }
    }
    found
}

/// The dead ends, and then the states that each party can freeze.
pub(super) fn find(graph: &Graph, visited: usize) -> Vec<Stuck> {
    let group = |silent: Option<&String>, states: Vec<usize>| {
        let first: usize = *states.first()?;
        let state: Dynamic = graph.nodes[first].state.clone();
        Some(Stuck {
            silent: silent.cloned(),
            count: states.len(),
            state,
            trail: graph.trail(first, None),
        })
    };
    let with_all: Vec<bool> = has_exit(graph, visited, |_| true);
    let mut stuck: Vec<Stuck> =
        Vec::from_iter(group(None, (0..visited).filter(|at| !with_all[*at]).collect()));
    for (name, key) in &graph.start.names.0 {
        let is_usable = |step: &Step| step.calls().all(|call| !is_signed_by(&call.args, *key));
        let without: Vec<bool> = has_exit(graph, visited, is_usable);
        stuck.extend(group(
            Some(name),
            (0..visited).filter(|at| with_all[*at] && !without[*at]).collect(),
        ));
    }
    stuck
}
