//! Does once what both sides of a choice do. These rules run before totalising, so each keeps
//! exactly what is evaluated, and when.

use rustc_hash::FxHashSet;

use super::builder::Builder;
use super::region::{Demand, OUTERMOST, Region, Tail};
use crate::ir::{NodeId, Op, Output};

impl Region {
    /// With `is_one_script`, the endings need not stay apart.
    pub(super) fn join_forks(&mut self, builder: &mut Builder, is_one_script: bool) {
        self.join(builder, is_one_script);
        self.number(&mut { OUTERMOST });
    }

    fn join(&mut self, builder: &mut Builder, is_one_script: bool) {
        let Tail::Fork { condition, then, otherwise } = &mut self.tail else { return };
        then.join(builder, is_one_script);
        otherwise.join(builder, is_one_script);
        let set = |region: &Region| region.demands.iter().map(|(demand, _)| *demand).collect();
        let sets: [FxHashSet<Demand>; 2] = [set(then), set(otherwise)];
        otherwise.demands.retain(|(demand, _)| !sets[0].contains(demand));
        self.demands.extend(then.demands.extract_if(.., |(demand, _)| sets[1].contains(demand)));
        if !is_one_script {
            return;
        }
        if let (Some(one), Some(other)) = (then.signed(builder), otherwise.signed(builder)) {
            let [mine, theirs] =
                [&then.demands[one], &otherwise.demands[other]].map(|(demand, _)| demand.node());
            builder.here = then.demands[one].1.clone();
            if let Some(check) = builder.one_signature(&[*condition, mine, theirs]) {
                self.demands.push((Demand::Holds(check), then.demands.remove(one).1));
                otherwise.demands.remove(other);
            }
        }
        if let Tail::Fork { condition: next, then: second, otherwise: rest } = &otherwise.tail
            && otherwise.demands.is_empty()
            && then.ends_like(second)
        {
            builder.here = builder.graph[*condition].place.clone();
            *condition = builder.node(Op::Or, &[*condition, *next]);
            *otherwise = rest.clone();
        }
    }

    /// The position of its first demand for a signature.
    fn signed(&self, builder: &Builder) -> Option<usize> {
        self.demands.iter().position(|(demand, _)| {
            matches!(demand, Demand::Holds(id) if builder.graph[*id].op == Op::CheckSig)
        })
    }

    fn ends_like(&self, other: &Region) -> bool {
        let (Tail::Ending(mine), Tail::Ending(theirs)) = (&self.tail, &other.tail) else {
            return false;
        };
        let is_same =
            |a: &Output, b: &Output| (a.when, a.value, &a.payee) == (b.when, b.value, &b.payee);
        self.demands.iter().map(|each| each.0).eq(other.demands.iter().map(|each| each.0))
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
        let key: NodeId = self.node(Op::Cond, &[condition, one, other]);
        Some(self.node(Op::CheckSig, &[signature, key]))
    }
}
