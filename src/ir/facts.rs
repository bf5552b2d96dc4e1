//! What follows from a path's conditions, by intervals. It errs only toward "possible".

use dashu_int::IBig;

use super::terms::{Condition, Path, Term, TermId, Terms};
use super::{Input, Op, Range, Step, Value};

/// Each round carries what is known one step further between conditions.
const ROUNDS: usize = 4;

/// The numbers that each scalar term can stand for, wherever it has a value.
pub(crate) struct Facts<'a> {
    terms: &'a Terms<'a>,
    /// Each term's position in the two lists below. All that are left out share position 0.
    slots: Vec<u32>,
    ranges: Vec<Option<Range>>,
    /// The terms that the conditions are known to evaluate.
    is_evaluated: Vec<bool>,
    has_changed: bool,
}

impl<'a> Facts<'a> {
    /// Nothing, if the conditions cannot all hold on a coin of `value` satoshis.
    pub(crate) fn given(
        terms: &'a Terms<'a>,
        conditions: &[Condition],
        value: Option<u64>,
    ) -> Option<Facts<'a>> {
        Facts::about(terms, 0..terms.all.len(), conditions, value)
    }

    /// As [`Facts::given`], but only about `subjects`, the conditions, and what they are computed
    /// from. The rest of the contract costs nothing, and has no range.
    pub(crate) fn about(
        terms: &'a Terms<'a>,
        subjects: impl IntoIterator<Item = TermId>,
        conditions: &[Condition],
        value: Option<u64>,
    ) -> Option<Facts<'a>> {
        let ids = terms.beneath(conditions.iter().map(|(id, _)| *id).chain(subjects));
        let first = |term: &Term<'_>| match (term.op, value) {
            (Op::Read(Input::Value, _), Some(value)) => Some(Range::point(value)),
            _ => match term.known {
                Some(known) => known.number().map(Range::point),
                None => term.ty.range(),
            },
        };
        let mut slots = vec![0; terms.all.len()];
        ids.iter().zip(1..).for_each(|(id, slot)| slots[*id] = slot);
        let mut facts = Facts {
            terms,
            slots,
            ranges: [None].into_iter().chain(ids.iter().map(|id| first(&terms.all[*id]))).collect(),
            is_evaluated: vec![false; ids.len() + 1],
            has_changed: false,
        };
        for (id, truth) in conditions {
            facts.require(*id, &Range::point(*truth))?;
        }
        for _ in 0..ROUNDS {
            facts.has_changed = false;
            ids.iter().try_for_each(|id| facts.backward(*id))?;
            ids.iter().rev().try_for_each(|id| facts.forward(*id))?;
            if !facts.has_changed || conditions.is_empty() {
                break;
            }
        }
        Some(facts)
    }

    /// The range of an integer, a Boolean or a variant.
    pub(crate) fn range(&self, id: TermId) -> Option<&Range> {
        self.ranges[self.slot(id)].as_ref()
    }

    fn slot(&self, id: TermId) -> usize {
        self.slots[id] as usize
    }

    pub(crate) fn truth(&self, id: TermId) -> Option<bool> {
        self.range(id)?.as_point().map(IBig::is_one)
    }

    fn require(&mut self, id: TermId, range: &Range) -> Option<()> {
        let slot = self.slot(id);
        self.has_changed |= !std::mem::replace(&mut self.is_evaluated[slot], true);
        self.tighten(id, range)
    }

    /// A term that may never be evaluated contradicts nothing.
    fn tighten(&mut self, id: TermId, range: &Range) -> Option<()> {
        let slot = self.slot(id);
        let Some(known) = &mut self.ranges[slot] else { return Some(()) };
        match known.meet(range) {
            Some(both) => {
                self.has_changed |= both != *known;
                *known = both;
                Some(())
            }
            None => (!self.is_evaluated[slot]).then_some(()),
        }
    }

    fn forward(&mut self, id: TermId) -> Option<()> {
        self.computed(id).map_or(Some(()), |range| self.tighten(id, &range))
    }

    fn computed(&self, id: TermId) -> Option<Range> {
        let Term { op, operands, .. } = &self.terms.all[id];
        let at = |position: usize| self.range(*operands.get(position)?);
        match op {
            Op::Eq | Op::Le if operands[0] == operands[1] => Some(Range::point(true)),
            Op::Lt if operands[0] == operands[1] => Some(Range::point(false)),
            _ => self.exact(id).or_else(|| op.range(at)),
        }
    }

    /// The value of an operation on two integers that are both known. Ranges alone may miss it.
    fn exact(&self, id: TermId) -> Option<Range> {
        let Term { op, operands, .. } = &self.terms.all[id];
        let &[left, right] = operands.as_slice() else { return None };
        let known = |id: TermId| Some(Value::Int(self.range(id)?.as_point()?.clone()));
        op.apply(&[&known(left)?, &known(right)?]).ok()?.number().map(Range::point)
    }

    /// Passes what is required of a term on to its operands.
    fn backward(&mut self, id: TermId) -> Option<()> {
        let (Some(own), true) = (self.range(id).cloned(), self.is_evaluated[self.slot(id)]) else {
            return Some(());
        };
        let Term { op, operands, .. } = &self.terms.all[id];
        match (op, operands.as_slice(), self.truth(id)) {
            (Op::Narrow(_) | Op::Ordinal, &[only], _) => self.require(only, &own),
            (Op::Not, &[only], _) => self.require(only, &Range::point(1).sub(&own)),
            (Op::Cond, &[condition, then, otherwise], _) => match self.truth(condition) {
                Some(truth) => self.require(if truth { then } else { otherwise }, &own),
                None => Some(()),
            },
            (Op::And, &[a, b], Some(true)) | (Op::Or, &[a, b], Some(false)) => {
                self.require(a, &own).and(self.require(b, &own))
            }
            (Op::And | Op::Or, &[a, b], Some(truth)) => match (self.truth(a), self.truth(b)) {
                (Some(first), _) if first != truth => self.require(b, &own),
                (_, Some(second)) if second != truth => self.require(a, &own),
                _ => Some(()),
            },
            (Op::Lt, &[a, b], Some(true)) | (Op::Le, &[b, a], Some(false)) => self.order(a, b, 1),
            (Op::Le, &[a, b], Some(true)) | (Op::Lt, &[b, a], Some(false)) => self.order(a, b, 0),
            (Op::Eq, &[a, b], Some(true)) => self.order(a, b, 0).and(self.order(b, a, 0)),
            (Op::Eq, &[a, b], Some(false)) => self.exclude(a, b).and(self.exclude(b, a)),
            _ => Some(()),
        }
    }

    /// Requires `low + gap <= high`.
    fn order(&mut self, low: TermId, high: TermId, gap: u8) -> Option<()> {
        let (Some(a), Some(b)) = (self.range(low), self.range(high)) else { return Some(()) };
        let (least, most) = (&a.min + gap, &b.max - gap);
        (least <= b.max).then_some(())?;
        let bounds = [Range::new(a.min.clone(), most), Range::new(least, b.max.clone())];
        self.require(low, &bounds[0]).and(self.require(high, &bounds[1]))
    }

    /// Takes `other`, if it is one number, off either end of `id`.
    fn exclude(&mut self, id: TermId, other: TermId) -> Option<()> {
        match (self.range(id), self.range(other).and_then(Range::as_point)) {
            (Some(range), Some(point)) if range.min == *point => self.order(other, id, 1),
            (Some(range), Some(point)) if range.max == *point => self.order(id, other, 1),
            _ => Some(()),
        }
    }
}

impl<'a> Terms<'a> {
    pub(crate) fn is_possible(&self, conditions: &[Condition]) -> bool {
        Facts::about(self, [], conditions, None).is_some()
    }

    /// Whether a call can come as far as the step at `position` of `path`, and be refused there.
    pub(crate) fn can_refuse(&self, path: &Path<'_>, position: usize) -> bool {
        let (step, before) = path.steps[position];
        let before: &[Condition] = &path.conditions[..before];
        match step {
            Step::Check { condition, .. } => {
                self.is_possible(&[before, &[(self.id(path.method, *condition), false)]].concat())
            }
            _ => self.is_possible(before),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prelude::*;

    #[test]
    fn facts_about_one_path_leave_out_the_other_methods() {
        let args = Type::record("Args", [("x", Type::int(0, 99))]);
        let definition = (0..20_i64).fold(Definition::new("Methods"), |contract, least| {
            contract.method(format!("m{least}"), args.clone(), move |_, _, args, _| {
                any_outputs().check("x", args.field::<Int>("x").ge(least))
            })
        });
        let artifact = build_artifact(definition, Target::OpCatLayer).unwrap();
        let terms = Terms::of(&artifact.parts.contract);
        let conditions = &terms.paths[7].conditions;
        let own = Facts::about(&terms, [], conditions, None).unwrap();
        let whole = Facts::given(&terms, conditions, None).unwrap();

        // The bound, the argument and their comparison.
        assert_eq!(own.ranges.iter().flatten().count(), 3);
        assert!(own.ranges.iter().flatten().any(|range| *range == Range::new(7, 99)));
        assert!(
            (0..terms.all.len())
                .all(|id| own.range(id).is_none_or(|it| whole.range(id) == Some(it)))
        );
    }
}
