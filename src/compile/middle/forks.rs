//! Does once what both sides of a choice do. These rules run before totalising, so each keeps
//! exactly what is evaluated, and when.

use rustc_hash::FxHashSet;

use super::builder::Builder;
use super::region::{Assertion, Region, Tail};
use crate::ir::{NodeId, Op, Output, RegionId};

impl Region {
    /// With `may_merge`, the endings need not stay apart.
    pub(super) fn join_forks(&mut self, builder: &mut Builder, may_merge: bool) {
        self.join(builder, may_merge);
        self.number(&mut { RegionId::OUTERMOST });
    }

    fn join(&mut self, builder: &mut Builder, may_merge: bool) {
        let Tail::Fork { condition, then, otherwise } = &mut self.tail else { return };
        then.join(builder, may_merge);
        otherwise.join(builder, may_merge);
        let set =
            |region: &Region| region.assertions.iter().map(|(assertion, _)| *assertion).collect();
        let sets: [FxHashSet<Assertion>; 2] = [set(then), set(otherwise)];
        otherwise.assertions.retain(|(assertion, _)| !sets[0].contains(assertion));
        self.assertions
            .extend(then.assertions.extract_if(.., |(assertion, _)| sets[1].contains(assertion)));
        if !may_merge {
            return;
        }
        if let (Some(one), Some(other)) = (then.signed(builder), otherwise.signed(builder)) {
            let [mine, theirs] = [&then.assertions[one], &otherwise.assertions[other]]
                .map(|(assertion, _)| assertion.node());
            builder.here = then.assertions[one].1.clone();
            if let Some(check) = builder.one_signature(&[*condition, mine, theirs]) {
                self.assertions.push((Assertion::Holds(check), then.assertions.remove(one).1));
                otherwise.assertions.remove(other);
            }
        }
        if let Tail::Fork { condition: next, then: second, otherwise: rest } = &otherwise.tail
            && otherwise.assertions.is_empty()
            && then.ends_like(second)
        {
            builder.here = builder.graph[*condition].place.clone();
            *condition = builder.node(Op::Or, &[*condition, *next]);
            *otherwise = rest.clone();
        }
    }

    /// The position of its first assertion for a signature.
    fn signed(&self, builder: &Builder) -> Option<usize> {
        self.assertions.iter().position(|(assertion, _)| {
            matches!(assertion, Assertion::Holds(id) if builder.graph[*id].op == Op::CheckSig)
        })
    }

    fn ends_like(&self, other: &Region) -> bool {
        let (Tail::Ending(mine), Tail::Ending(theirs)) = (&self.tail, &other.tail) else {
            return false;
        };
        let is_same = |a: &Output, b: &Output| {
            (a.when, a.value, &a.payee, a.tokens) == (b.when, b.value, &b.payee, b.tokens)
        };
        self.assertions.iter().map(|each| each.0).eq(other.assertions.iter().map(|each| each.0))
            && (mine.rest, mine.outputs.len()) == (theirs.rest, theirs.outputs.len())
            && mine.outputs.iter().zip(&theirs.outputs).all(|(a, b)| is_same(a, b))
    }
}

impl Builder {
    /// A choice between two checks of one signature, as one check under a chosen key.
    pub(super) fn one_signature(&mut self, choice: &[NodeId]) -> Option<NodeId> {
        let [condition, then, otherwise]: [NodeId; 3] = choice.try_into().ok()?;
        let [signature, one] = self.operands(then, &Op::CheckSig)?;
        let [_, other] =
            self.operands(otherwise, &Op::CheckSig).filter(|[same, _]| *same == signature)?;
        let key = self.node(Op::Cond, &[condition, one, other]);
        Some(self.node(Op::CheckSig, &[signature, key]))
    }
}
