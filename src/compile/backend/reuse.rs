//! Turns `f(choose(a, b))` into `choose(f(a), f(b))` where the script computes both of those anyway.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::finish::rewrite;
use crate::compile::lir::{Builder, Graph, Id, Kind};

/// From this many bytes on, choosing again is shorter than computing again.
const MIN_BYTES: usize = 5;
/// What one more use of a constant takes.
const CONSTANT_BYTES: usize = 2;

/// A node as a choice among others.
struct Lifted {
    /// The candidates, and then the count.
    operands: Vec<Id>,
    /// About how many bytes lie between the node and a real choice.
    bytes: usize,
}

pub(super) fn reuse_candidates(lir: &mut Builder, root: Id) -> Id {
    let order = lir.live(&[root]);
    let live: FxHashSet<Id> = order.iter().copied().collect();
    let mut lifted: FxHashMap<Id, Lifted> = FxHashMap::default();
    for id in order {
        let found = match lir[id].kind {
            Kind::Choose => Some(Lifted { operands: lir[id].operands.clone(), bytes: 0 }),
            Kind::Op(_) => lift(lir, id, &lifted, &live),
            _ => None,
        };
        lifted.extend(found.map(|found| (id, found)));
    }
    rewrite(lir, root, |lir, id, _| {
        let Lifted { operands, .. } = lifted.get(&id).filter(|it| it.bytes >= MIN_BYTES)?;
        let (len, scope) = (lir[id].len, lir[id].scope);
        Some(lir.scoped(Kind::Choose, operands, len, scope))
    })
}

fn lift(
    lir: &Graph,
    id: Id,
    lifted: &FxHashMap<Id, Lifted>,
    live: &FxHashSet<Id>,
) -> Option<Lifted> {
    let node = &lir[id];
    let (at, inner) =
        node.operands.iter().enumerate().find_map(|(at, id)| Some((at, lifted.get(id)?)))?;
    let (count, candidates) = inner.operands.split_last()?;
    let result = |candidate: &Id| {
        let mut operands = node.operands.clone();
        operands[at] = *candidate;
        lir.find(&node.kind, &operands).filter(|id| live.contains(id))
    };
    let operands = candidates.iter().map(result).chain([Some(*count)]).collect::<Option<_>>()?;
    let constants = node.operands.iter().filter(|id| lir.as_bytes(**id).is_some()).count();
    Some(Lifted { operands, bytes: inner.bytes + 1 + CONSTANT_BYTES * constants })
}
