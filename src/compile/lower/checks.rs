//! The checks of one block. Bounds on one number are merged, and dropped where an operation that
//! runs anyway refuses the same values.

use std::collections::BTreeMap;

use dashu_int::IBig;

use super::method::Lowerer;
use super::term::Term;
use crate::compile::flow::{Flow, Id};
use crate::ir::{Place, Range};
use crate::script::op;

pub(super) struct Checks {
    pub(super) scope: u32,
    pub(super) effects: Vec<Id>,
    bounds: BTreeMap<Id, Bounds>,
}

struct Bounds {
    min: Option<IBig>,
    max: Option<IBig>,
    place: Place,
}

impl Checks {
    pub(super) fn new(scope: u32) -> Checks {
        Checks { scope, effects: Vec::new(), bounds: BTreeMap::new() }
    }

    pub(super) fn bound(&mut self, flow: &Flow, id: Id, min: Option<IBig>, max: Option<IBig>) {
        let unbounded = || Bounds { min: None, max: None, place: flow.here.clone() };
        let bounds: &mut Bounds = self.bounds.entry(flow.unpinned(id)).or_insert_with(unbounded);
        bounds.min = bounds.min.take().into_iter().chain(min).max();
        bounds.max = bounds.max.take().into_iter().chain(max).min();
    }

    pub(super) fn require(&mut self, flow: &mut Flow, condition: &Term) {
        if *condition == Term::constant(1) {
            return;
        }
        let holds: Id = flow.nonzero(condition);
        for part in flow.conjuncts(holds) {
            let comparison = [(op::LESSTHAN, 1_u8), (op::LESSTHANOREQUAL, 0)]
                .into_iter()
                .find_map(|(opcode, gap)| Some((flow.operands::<2>(part, opcode)?, gap)));
            match comparison.map(|([low, high], gap)| {
                (low, flow.as_number(low), high, flow.as_number(high), gap)
            }) {
                Some((low, None, _, Some(limit), gap)) => {
                    self.bound(flow, low, None, Some(limit - gap))
                }
                Some((_, Some(limit), high, None, gap)) => {
                    self.bound(flow, high, Some(limit + gap), None)
                }
                _ => self.effects.push(flow.verify(part, self.scope)),
            }
        }
    }
}

impl Flow {
    /// The operands of a tree of `OP_BOOLAND`s, which can be verified one by one.
    pub(super) fn conjuncts(&self, id: Id) -> Vec<Id> {
        const MAX_PARTS: usize = 1_024;
        let (mut pending, mut parts): (Vec<Id>, Vec<Id>) = (vec![id], Vec::new());
        while let Some(id) = pending.pop() {
            match self.operands(id, op::BOOLAND).filter(|_| pending.len() + parts.len() < MAX_PARTS)
            {
                Some([left, right]) => pending.extend([right, left]),
                None => parts.push(id),
            }
        }
        parts
    }
}

impl Lowerer<'_> {
    /// The block's effects. `open` holds its scope and those of the blocks around it.
    pub(super) fn close(&mut self, checks: Checks, open: &[u32]) -> Vec<Id> {
        let mut effects: Vec<Id> = Vec::new();
        for (id, bounds) in checks.bounds {
            self.flow.here = bounds.place.clone();
            let suffices = |(range, witness): &&(Range, Id)| {
                open.contains(&self.flow[*witness].scope)
                    && bounds.min.iter().all(|min| *min <= range.min)
                    && bounds.max.iter().all(|max| range.max <= *max)
            };
            let witness: Option<Id> = self
                .implied
                .get(&id)
                .and_then(|all| all.iter().find(suffices))
                .map(|found| found.1);
            effects.push(witness.unwrap_or_else(|| bounds.check(self.flow, id, checks.scope)));
        }
        effects.extend(checks.effects);
        effects
    }
}

impl Bounds {
    fn check(self, flow: &mut Flow, id: Id, scope: u32) -> Id {
        let (opcode, operands): (u8, Vec<Id>) = match (self.min, self.max) {
            (Some(min), Some(max)) => {
                let range: Range = Range::new(min.clone(), max.clone());
                let width: usize = range.bits() / 8 + 1;
                if !flow.is_tapscript()
                    && !flow[id].is_fixed
                    && min < max
                    && range == Range::signed(width)
                {
                    let pinned: Id = flow.pin(id, scope, flow[id].len);
                    return flow.padded_signed(pinned, width);
                }
                match min == max {
                    true => (op::NUMEQUAL, vec![id, flow.number(min)]),
                    false => (op::WITHIN, vec![id, flow.number(min), flow.number(max + 1)]),
                }
            }
            (Some(min), None) => (op::LESSTHANOREQUAL, vec![flow.number(min), id]),
            (None, max) => (op::LESSTHANOREQUAL, vec![id, flow.number(max.unwrap_or_default())]),
        };
        let holds: Id = flow.op(opcode, &operands);
        flow.verify(holds, scope)
    }
}
