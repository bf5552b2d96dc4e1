//! Finds a signature that one call could try against two keys: the wrong key would refuse the spend.

use std::collections::BTreeMap;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::validate::Invalid;
use super::{Block, End, Graph, Method, NodeId, Op, Precondition, Step};

/// For each signature that an expression may check: what stands for its key, and where.
type Trials = Rc<BTreeMap<NodeId, (NodeId, NodeId)>>;

pub(super) fn one_key_each(method: &Method) -> Result<(), Invalid> {
    let graph = &method.graph;
    if graph.iter().filter(|(_, node)| is_trial(&node.op)).nth(1).is_none() {
        return Ok(());
    }
    let first = first_equals(graph);
    let none = Trials::default();
    // A conflict counts only if a block uses the node, so it is kept as that node's result.
    let mut trials: Vec<Result<Trials, NodeId>> = Vec::with_capacity(graph.len());
    for (id, node) in graph.iter() {
        let of = |at: usize| trials[node.operands[at].index()].clone();
        let name = |at: usize| first[node.operands[at].index()];
        let all = || (0..node.operands.len()).try_fold(none.clone(), |all, at| both(all, of(at)?));
        let found = || match node.op {
            Op::Cond => both(of(0)?, either(of(1)?, &of(2)?, first[id.index()])),
            _ if is_trial(&node.op) => {
                both(all()?, Rc::new([(name(0), (name(node.operands.len() - 1), id))].into()))
            }
            _ => all(),
        };
        trials.push(found());
    }
    along_paths(&method.body, none, &trials).map_err(|at| Invalid {
        message: "one signature is tried against several keys, and a wrong key refuses the spend"
            .into(),
        place: graph[at].place.clone(),
        help: Some(
            "for m-of-n, take a signature for each key and use `check_multisig`; \
             or choose the one key with `cond`"
                .into(),
        ),
    })
}

fn is_trial(op: &Op) -> bool {
    op.precondition() == Some(Precondition::Signature)
}

/// For each node, the first that is written the same way.
fn first_equals(graph: &Graph) -> Vec<NodeId> {
    let mut known: FxHashMap<(&Op, Vec<NodeId>), NodeId> = FxHashMap::default();
    let mut first: Vec<NodeId> = Vec::with_capacity(graph.len());
    for (id, node) in graph.iter() {
        let operands: Vec<NodeId> = node.operands.iter().map(|id| first[id.index()]).collect();
        first.push(*known.entry((&node.op, operands)).or_insert(id));
    }
    first
}

/// The trials of two things that one call may both evaluate, or the check that conflicts.
fn both(mut earlier: Trials, later: Trials) -> Result<Trials, NodeId> {
    if earlier.is_empty() {
        return Ok(later);
    }
    for (signature, trial) in later.iter() {
        match earlier.get(signature) {
            Some(other) if other.0 != trial.0 => return Err(trial.1),
            Some(_) => {}
            None => drop(Rc::make_mut(&mut earlier).insert(*signature, *trial)),
        }
    }
    Ok(earlier)
}

/// The trials of two arms. Where their keys differ, the choice itself stands for the key.
fn either(mut one: Trials, other: &Trials, choice: NodeId) -> Trials {
    for (signature, trial) in other.iter() {
        let key: NodeId = match one.get(signature) {
            Some(same) if same.0 == trial.0 => continue,
            Some(_) => choice,
            None => trial.0,
        };
        Rc::make_mut(&mut one).insert(*signature, (key, trial.1));
    }
    one
}

fn along_paths(
    block: &Block,
    mut before: Trials,
    trials: &[Result<Trials, NodeId>],
) -> Result<(), NodeId> {
    let add = |before: Trials, id: NodeId| both(before, trials[id.index()].clone()?);
    before = block.steps.iter().filter_map(Step::enforced).try_fold(before, add)?;
    match &block.end {
        End::Branches { arms, default } => {
            for arm in arms {
                before = add(before, arm.when)?;
                along_paths(&arm.then, before.clone(), trials)?;
            }
            along_paths(default, before, trials)
        }
        End::Outputs { outputs, .. } => {
            let parts = outputs.iter().flat_map(|out| out.when.into_iter().chain(out.parts()));
            parts.into_iter().try_fold(before, add).map(drop)
        }
    }
}
