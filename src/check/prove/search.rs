//! Proves conditions from the facts: by simplifying, by cases, and by the solver.

use std::time::{Duration, Instant};

use super::cuts::{knot, position, seam, selector};
use super::smt::{self, Effort, Solver};
use super::terms::{self, Known, Model, Op, Term, all, assume, int, settle};
use super::{Condition, Lemma, Unproved, Why, sampling};

/// The most cases, one within another.
const MAX_CUTS: usize = 200;

/// The most cases that indexes into arrays are taken in.
const MAX_POSITIONS: usize = 128;

/// How long several conditions are tried together, before they are halved.
const TOGETHER: Duration = Duration::from_secs(10);

/// A condition that the solver can make false. The facts are left as they were for its model.
pub(super) struct Doubt {
    pub(super) condition: Condition,
    pub(super) model: Model,
}

impl Doubt {
    /// The first of `conditions` that `model` refutes. No further case could remove that doubt.
    pub(super) fn sure(conditions: &[Condition], model: &Model) -> Option<Doubt> {
        let at = model.clone().first_refuted(conditions.iter().map(|condition| condition.holds))?;
        Some(Doubt { condition: conditions[at].clone(), model: model.clone() })
    }
}

pub(super) struct Search<'a> {
    pub(super) solver: &'a Solver,
    pub(super) deadline: Instant,
    /// What a model should have if it can, to be easier to make real.
    pub(super) wishes: Vec<Term>,
    /// How long a doubt's model may be sought again, with those wishes.
    pub(super) polishing: Duration,
}

impl<'a> Search<'a> {
    pub(super) fn new(solver: &'a Solver, deadline: Instant) -> Search<'a> {
        Search { solver, deadline, wishes: Vec::new(), polishing: 6 * TOGETHER }
    }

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
            let (known, mut follows) = (Known::now(), true);
            for side in [lemma.case, !lemma.case] {
                assume(side);
                settle();
                follows = follows && self.follows(lemma.premise.rebuilt(), Effort::Full)?;
                known.restore();
            }
            if follows {
                assume(lemma.conclusion);
            }
        }
        Ok(())
    }

    /// Whether `truth` is soon seen to follow. If so, it is assumed.
    pub(super) fn learns(&self, truth: Term) -> Result<bool, Unproved> {
        let follows = self.follows(truth, Effort::Glance)?;
        assume(int(follows).implies(truth));
        Ok(follows)
    }

    /// A model of the facts, unless there is none.
    pub(super) fn example(&self) -> Result<Option<Model>, Unproved> {
        settle();
        smt::counterexample(self.solver, false.into(), Effort::AnyModel, self.deadline)
    }

    /// A doubt that has every wish, if values that are tried at random come upon one. It assumes
    /// the wishes.
    pub(super) fn sample(&self, conditions: &[Condition]) -> Option<Doubt> {
        (Instant::now() < self.deadline).then_some(())?;
        self.wishes.iter().copied().for_each(assume);
        settle();
        let solve = |facts: &[_]| smt::quick_model(self.solver, facts, self.deadline);
        (!terms::is_absurd()).then(|| sampling::doubt(conditions, self.deadline, solve))?
    }

    /// The same search, with only the time that it has for a better model.
    pub(super) fn briefly(&self) -> Search<'a> {
        let deadline = self.deadline.min(Instant::now() + self.polishing);
        Search { deadline, wishes: self.wishes.clone(), ..*self }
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
                self.prove_shared(conditions, &cases[at..])?;
                self.either(cases[at], || self.doubt(conditions, &cases[at + 1..]))
            }
            _ => self.by_selector(conditions),
        }
    }

    /// Assumes what follows at a glance and does not depend on `cases`, so that no case asks again.
    fn prove_shared(&self, conditions: &[Condition], cases: &[Term]) -> Result<(), Unproved> {
        const MAX_TRIES: usize = 3;
        let mut subjects = Vec::new();
        for case in cases.iter().map(|case| case.rebuilt()) {
            case.find(|term, node| {
                matches!(node.op, Op::Var(_)).then(|| subjects.push(term)).and(None::<()>)
            });
        }
        let whole = all(conditions.iter().map(|condition| condition.holds.rebuilt()));
        let mut parts =
            if whole.node().op == Op::All { whole.node().of.clone() } else { vec![whole] };
        parts.retain(|part| {
            !subjects.iter().any(|it| part.mentions(*it)) && knot(*part, &[]).is_none()
        });
        for _ in 0..MAX_TRIES {
            let (goal, count) = (all(parts.iter().copied()), parts.len());
            match smt::counterexample(self.solver, goal, Effort::Glance, self.deadline) {
                Ok(None) => assume(goal),
                Ok(Some(model)) => parts.retain(|part| model.claims(*part) != Some(false)),
                Err(Unproved { why: Why::Undecided, .. }) => {}
                Err(unproved) => return Err(unproved),
            }
            if parts.len() == count {
                break;
            }
        }
        Ok(())
    }

    /// Takes in turn each row of a table of lengths, for the conditions that need no other cases.
    fn by_selector(&self, conditions: &[Condition]) -> Result<Option<Doubt>, Unproved> {
        let facts = terms::facts().into_iter().map(|(fact, _)| fact);
        let terms = facts.chain(conditions.iter().map(|condition| condition.holds.rebuilt()));
        let mut terms = terms.filter(|_| terms::holds_sums() && !terms::is_absurd());
        let Some((row, values)) = terms.find_map(|term| selector(term, MAX_POSITIONS)) else {
            return self.by_position(conditions, MAX_POSITIONS);
        };
        let is_plain = |condition: &Condition| knot(condition.holds.rebuilt(), &[]).is_none();
        let (plain, knotted): (Vec<_>, Vec<_>) = conditions.iter().cloned().partition(is_plain);
        let known = Known::now();
        for value in values {
            assume(row.is(value));
            if let Some(doubt) = self.by_position(&plain, MAX_POSITIONS)? {
                return Ok(Some(doubt));
            }
            known.restore();
        }
        plain.iter().for_each(|condition| assume(condition.holds.rebuilt()));
        self.by_position(&knotted, MAX_POSITIONS)
    }

    /// Takes in turn each value of an index into a long array, in at most `most` cases.
    fn by_position(
        &self,
        conditions: &[Condition],
        most: usize,
    ) -> Result<Option<Doubt>, Unproved> {
        settle();
        let facts = terms::facts().into_iter().map(|(fact, _)| fact);
        let mut terms = facts.chain(conditions.iter().map(|condition| condition.holds.rebuilt()));
        let Some((index, values)) =
            terms.find_map(|term| position(term, most)).filter(|_| !terms::is_absurd())
        else {
            return self.untangle(conditions.to_vec(), Vec::new());
        };
        let (known, left) = (Known::now(), most / values.len());
        for value in values {
            known.restore();
            assume(index.is(value));
            if let Some(doubt) = self.by_position(conditions, left)? {
                return Ok(Some(doubt));
            }
        }
        Ok(None)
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
                Some(doubt)
                    if Doubt::sure(std::slice::from_ref(&doubt.condition), &doubt.model)
                        .is_some() =>
                {
                    return Ok(Some(self.polished(doubt)));
                }
                Some(doubt) => {
                    let in_goal = seam(doubt.condition.holds.rebuilt(), &cuts);
                    let in_facts = || terms::facts().into_iter().find_map(|(fact, _)| cut_in(fact));
                    match in_goal.filter(|_| cuts.len() < MAX_CUTS).or_else(in_facts) {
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
        if conditions.is_empty() {
            return Ok(None);
        }
        let goal = all(conditions.iter().map(|condition| condition.holds.rebuilt()));
        let soon = (conditions.len() > 1).then(|| Instant::now() + TOGETHER);
        let deadline = soon.map_or(self.deadline, |soon| soon.min(self.deadline));
        let effort = if soon.is_some() { Effort::Untied } else { Effort::Full };
        match smt::counterexample(self.solver, goal, effort, deadline) {
            Ok(None) => assume(goal),
            Ok(Some(model)) if conditions.len() == 1 => {
                return Ok(Some(Doubt { condition: conditions[0].clone(), model }));
            }
            Err(unproved) if conditions.len() == 1 || Instant::now() >= self.deadline => {
                return Err(unproved.about(&conditions[0]));
            }
            unsure => {
                if let Ok(Some(model)) = &unsure
                    && let Some(doubt) = Doubt::sure(conditions, model)
                {
                    return Ok(Some(doubt));
                }
                let is_denied = |condition: &Condition| {
                    let (holds, Ok(Some(model))) = (condition.holds.rebuilt(), &unsure) else {
                        return false;
                    };
                    let parts = if holds.node().op == Op::All {
                        holds.node().of.clone()
                    } else {
                        vec![holds]
                    };
                    parts.into_iter().any(|part| model.claims(part) == Some(false))
                };
                let at = conditions.iter().position(is_denied).unwrap_or(conditions.len() / 2);
                for part in [&conditions[..at], &conditions[at..=at], &conditions[at + 1..]] {
                    settle();
                    if let Some(doubt) = self.prove(part)? {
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
        let soon = self.briefly();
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
