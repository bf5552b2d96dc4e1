//! Work on a choice, where the script does the same work on every candidate anyway, becomes a
//! choice among the results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Flow, Id, Kind};

/// From this many opcodes on, choosing again is shorter than computing again.
const MIN_STEPS: usize = 5;

/// A node as a choice among others, and how many opcodes lie between it and a real choice.
struct Lifted {
    /// The candidates, and then the count.
    operands: Vec<Id>,
    steps: usize,
}

impl Flow {
    pub(super) fn reuse_candidates(&mut self, root: Id) -> Id {
        let order: Vec<Id> = self.live(&[root]);
        let live: FxHashSet<Id> = order.iter().copied().collect();
        let mut lifted: FxHashMap<Id, Lifted> = FxHashMap::default();
        for id in order {
            let found: Option<Lifted> = match self[id].kind {
                Kind::Choose => Some(Lifted { operands: self[id].operands.clone(), steps: 0 }),
                Kind::Op(_) => self.lift(id, &lifted, &live),
                _ => None,
            };
            lifted.extend(found.map(|found| (id, found)));
        }
        self.rewrite(root, |flow, id, _| {
            let Lifted { operands, .. } = lifted.get(&id).filter(|it| it.steps >= MIN_STEPS)?;
            Some(flow.scoped(Kind::Choose, operands, flow[id].len, flow[id].scope))
        })
    }

    fn lift(&self, id: Id, lifted: &FxHashMap<Id, Lifted>, live: &FxHashSet<Id>) -> Option<Lifted> {
        let (at, inner): (usize, &Lifted) = self[id]
            .operands
            .iter()
            .enumerate()
            .find_map(|(at, id)| Some((at, lifted.get(id)?)))?;
        let (count, candidates): (&Id, &[Id]) = inner.operands.split_last()?;
        let result = |candidate: &Id| {
            let mut operands: Vec<Id> = self[id].operands.clone();
            operands[at] = *candidate;
            let scope: u32 = self.inherited_scope(&operands);
            self.known.get(&(self[id].kind.clone(), operands, scope)).filter(|id| live.contains(id))
        };
        let operands: Option<Vec<&Id>> =
            candidates.iter().map(result).chain([Some(count)]).collect();
        Some(Lifted { operands: operands?.into_iter().copied().collect(), steps: inner.steps + 1 })
    }
}
