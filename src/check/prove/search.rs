//! Proves conditions from the facts: by simplifying, by cases, and by the solver.

use std::time::{Duration, Instant};

use super::smt::{self, Effort, Solver};
use super::terms::{self, Known, Model, Node, Op, Term, all, assume, settle};
use super::{Condition, Lemma, Unproved, Why};

/// A string of up to this many bytes is left to the solver, whatever the lengths of its pieces.
const MAX_PLAIN: usize = 40;

/// The most cases, one within another.
const MAX_CUTS: usize = 200;

/// How long several conditions are tried together, before they are halved.
const TOGETHER: Duration = Duration::from_secs(10);

/// A condition that the solver can make false. The facts are left as they were for its model.
pub(super) struct Doubt {
    pub(super) condition: Condition,
    pub(super) model: Model,
}

pub(super) struct Search<'a> {
    pub(super) solver: &'a Solver,
    pub(super) deadline: Instant,
    /// What a model should have if it can, to be easier to make real.
    pub(super) wishes: Vec<Term>,
}

impl Search<'_> {
    fn follows(&self, goal: Term, effort: Effort) -> Result<bool, Unproved> {
        match smt::counterexample(self.solver, goal, effort, self.deadline) {
            Err(Unproved { why: Why::Undecided, .. }) if effort == Effort::Glance => Ok(false),
            found => Ok(found?.is_none()),
        }
    }

    /// Assumes the conclusion of each lemma whose premise follows.
    pub(super) fn apply(&self, lemmas: &[Lemma]) -> Result<(), Unproved> {
        for lemma in lemmas.iter().filter(|lemma| !lemma.conclusion.is_true()) {
            settle();
            let premise = lemma.premise.rebuilt();
            if self.follows(premise, Effort::Glance)? || self.follows(premise, Effort::Full)? {
                assume(lemma.conclusion);
            }
        }
        Ok(())
    }

    /// A model of the facts, unless there is none.
    pub(super) fn example(&self) -> Result<Option<Model>, Unproved> {
        settle();
        smt::counterexample(self.solver, false.into(), Effort::Full, self.deadline)
    }

    /// Nothing, if every condition follows. It is first split by each of `cases`.
    pub(super) fn doubt(
        &self,
        conditions: &[Condition],
        cases: &[Term],
    ) -> Result<Option<Doubt>, Unproved> {
        settle();
        match cases.iter().position(|case| case.rebuilt().as_int().is_none()) {
            Some(at) if !terms::is_absurd() => {
                self.either(cases[at], || self.doubt(conditions, &cases[at + 1..]))
            }
            _ => self.untangle(conditions.to_vec(), Vec::new()),
        }
    }

    fn either(
        &self,
        cut: Term,
        then: impl Fn() -> Result<Option<Doubt>, Unproved>,
    ) -> Result<Option<Doubt>, Unproved> {
        let known = Known::now();
        for side in [cut, !cut] {
            known.restore();
            assume(side);
            if let Some(doubt) = then()? {
                return Ok(Some(doubt));
            }
        }
        Ok(None)
    }

    /// Proves first what needs no cases, since the rest is often simpler once that is known.
    fn untangle(
        &self,
        mut open: Vec<Condition>,
        mut cuts: Vec<Term>,
    ) -> Result<Option<Doubt>, Unproved> {
        loop {
            settle();
            open.iter_mut().for_each(|condition| condition.holds = condition.holds.rebuilt());
            open.retain(|condition| !condition.holds.is_true());
            if open.is_empty() || terms::is_absurd() {
                return Ok(None);
            } else if Instant::now() >= self.deadline {
                return Err(Unproved::from(Why::Undecided).about(&open[0]));
            }
            let cut_in = |term: Term| knot(term, &cuts).filter(|_| cuts.len() < MAX_CUTS);
            let (plain, knotted): (Vec<_>, Vec<_>) =
                open.iter().cloned().partition(|condition| cut_in(condition.holds).is_none());
            let cut = match self.prove(&plain)? {
                None if !plain.is_empty() => {
                    open = knotted;
                    continue;
                }
                None => cut_in(knotted[0].holds),
                Some(doubt) => {
                    match terms::facts().into_iter().find_map(|(fact, _)| cut_in(fact)) {
                        None => return Ok(Some(self.polished(doubt))),
                        cut => cut,
                    }
                }
            };
            let Some(cut) = cut else { continue };
            cuts.push(cut);
            if self.follows(cut, Effort::Glance)? {
                assume(cut);
            } else if self.follows(!cut, Effort::Glance)? {
                assume(!cut);
            } else {
                return self.either(cut, || self.untangle(open.clone(), cuts.clone()));
            }
        }
    }

    /// Assumes those that it proves.
    fn prove(&self, conditions: &[Condition]) -> Result<Option<Doubt>, Unproved> {
        let goal = all(conditions.iter().map(|condition| condition.holds.rebuilt()));
        let soon = (conditions.len() > 1).then(|| Instant::now() + TOGETHER);
        let deadline = soon.map_or(self.deadline, |soon| soon.min(self.deadline));
        match smt::counterexample(self.solver, goal, Effort::Full, deadline) {
            Ok(None) => assume(goal),
            Ok(Some(model)) if conditions.len() == 1 => {
                return Ok(Some(Doubt { condition: conditions[0].clone(), model }));
            }
            Err(unproved) if conditions.len() == 1 => return Err(unproved.about(&conditions[0])),
            Ok(Some(_)) | Err(_) => {
                let (first, second) = conditions.split_at(conditions.len() / 2);
                for half in [first, second] {
                    settle();
                    if let Some(doubt) = self.prove(half)? {
                        return Ok(Some(doubt));
                    }
                }
            }
        }
        Ok(None)
    }

    /// The same doubt, with as many of the wishes as can be had.
    fn polished(&self, mut doubt: Doubt) -> Doubt {
        assume(!doubt.condition.holds);
        let soon = Search { deadline: Instant::now() + TOGETHER, wishes: Vec::new(), ..*self };
        let (mut is_current, mut wishes) = (false, vec![all(self.wishes.iter().copied())]);
        while let Some(wish) = wishes.pop() {
            let known = Known::now();
            assume(wish);
            if let Ok(Some(model)) = soon.example() {
                (doubt.model, is_current) = (model, true);
                continue;
            }
            known.restore();
            if !is_current && wishes.is_empty() {
                wishes = self.wishes.iter().copied().chain([true.into()]).collect();
                is_current = true;
            }
        }
        doubt
    }
}

/// A truth that, if it were known, would help to line up the pieces of a long string in `term`.
fn knot(term: Term, tried: &[Term]) -> Option<Term> {
    let is_long = |string: &Term| string.is_string() && !string.len().le(MAX_PLAIN).is_true();
    term.find(|_, Node { op, of }| {
        if !matches!(op, Op::Same | Op::Slice) || !of.iter().any(is_long) {
            return None;
        }
        let lengths = of.iter().flat_map(|operand| match operand.is_string() {
            true => operand.pieces().into_iter().map(Term::len).collect(),
            false => vec![*operand],
        });
        let cuts = lengths.flat_map(cuts_in).filter(|cut| !tried.contains(cut));
        cuts.into_iter().next()
    })
}

/// The choices that a length depends on, the innermost first.
fn cuts_in(length: Term) -> Vec<Term> {
    const MAX_WIDTHS: usize = 8;
    let Node { op, of } = &*length.node();
    let own = match op {
        _ if length.is_formula() => return vec![length],
        Op::Ite => return vec![of[0]],
        Op::Width => {
            let counts = length.range().counts().filter(|(least, most)| most - least <= MAX_WIDTHS);
            return Vec::from_iter(counts.map(|(least, _)| length.le(least)));
        }
        Op::Var(_) => {
            length.range().counts().filter(|it| it.0 + 1 == it.1).map(|it| length.le(it.0))
        }
        Op::Min => Some(of[0].le(of[1])),
        Op::Sum(..) => None,
        _ => return Vec::new(),
    };
    of.iter().copied().flat_map(cuts_in).chain(own).filter(|cut| cut.as_int().is_none()).collect()
}
