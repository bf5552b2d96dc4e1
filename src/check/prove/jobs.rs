//! Divides the theorems into parts that are proved apart, and words each result.

use super::report::{Part, Reach};
use super::search::Search;
use super::spend::Spend;
use super::theorems::{self, Outcome};
use super::{Theorem, Unproved, Verdict, Why, induction, terms, tree};
use crate::Artifact;
use crate::artifact::Parts;
use crate::artifact::program::Unlock;
use crate::ir::Contract;

#[derive(Clone, Copy)]
pub(super) enum Job<'a> {
    Tree,
    OtherSelectors,
    /// The spends of this unlock's script: those with this ending, or all if it serves no other.
    Soundness(&'a Unlock, usize),
    Converse(&'a Unlock, usize),
    FirstState,
    /// A method and an ending.
    Step(usize, usize),
}

impl<'a> Job<'a> {
    /// Together they cover every script, every method and every ending.
    pub(super) fn all_of(artifact: &'a Artifact, theorem: Theorem) -> Vec<Job<'a>> {
        let Parts { contract: Contract { methods, invariants, initial, .. }, program, .. } =
            &*artifact.parts;
        let endings = |method: usize| 0..methods[method].body.ending_count();
        let every_ending = (0..methods.len()).flat_map(|it| endings(it).map(move |at| (it, at)));
        let find = |suits: &dyn Fn(&Unlock) -> bool| {
            program.unlocks.iter().find(|it| suits(it)).expect("a consistent artifact has one")
        };
        let (of_method, mut jobs) = (|method: usize| find(&|it| it.method == method), Vec::new());
        match theorem {
            Theorem::Soundness => {
                let unlocks: Vec<&Unlock> = if artifact.target().spec().has_script_per_ending {
                    jobs.push(Job::Tree);
                    (0..program.scripts.len()).map(|at| find(&|it| it.script == at)).collect()
                } else {
                    jobs.extend((methods.len() > 1).then_some(Job::OtherSelectors));
                    (0..methods.len()).map(of_method).collect()
                };
                for unlock in unlocks {
                    let own = unlock.ending.map_or(endings(unlock.method), |only| only..only + 1);
                    jobs.extend(own.map(|ending| Job::Soundness(unlock, ending)));
                }
            }
            Theorem::Converse => {
                for (method, ending) in every_ending {
                    let is_own = |it: &&Unlock| (it.method, it.ending) == (method, Some(ending));
                    let unlock = program.unlocks.iter().find(is_own).unwrap_or(of_method(method));
                    jobs.push(Job::Converse(unlock, ending));
                }
            }
            Theorem::Invariants if invariants.is_empty() => {}
            Theorem::Invariants => {
                let has_base = initial.is_some() && invariants.iter().any(|it| !it.is_transition);
                jobs.extend(has_base.then_some(Job::FirstState));
                jobs.extend(every_ending.map(|(method, ending)| Job::Step(method, ending)));
            }
        }
        jobs
    }

    /// Its part of the report, with no verdict yet.
    pub(super) fn part(self, artifact: &Artifact) -> Part {
        let named = |method: usize, ending: usize| {
            let method = &artifact.parts.contract.methods[method];
            match method.body.ending_count() {
                1 => format!("`{}`", method.name),
                _ => format!("ending {ending} of `{}`", method.name),
            }
        };
        let (theorem, subject) = match self {
            Job::Tree => (Theorem::Soundness, "the tree, and its internal key".into()),
            Job::OtherSelectors => (Theorem::Soundness, "a spend that names no method".into()),
            Job::Soundness(unlock, ending) => (Theorem::Soundness, named(unlock.method, ending)),
            Job::Converse(unlock, ending) => (Theorem::Converse, named(unlock.method, ending)),
            Job::FirstState => (Theorem::Invariants, "the first state".into()),
            Job::Step(method, ending) => (Theorem::Invariants, named(method, ending)),
        };
        let verdict = Verdict::NotProved;
        Part { theorem, subject, verdict, reach: None, why: None, place: None, spend_case: None }
    }

    pub(super) fn outcome(
        self,
        artifact: &Artifact,
        search: Search<'_>,
    ) -> Result<Outcome, Unproved> {
        terms::reset();
        match (self, Spend::check_modelled(&artifact.parts)) {
            (Job::FirstState, _) => induction::base(artifact, search),
            (Job::Step(method, ending), _) => induction::step(artifact, method, ending, search),
            (_, Err(unproved)) => Err(unproved),
            (Job::Tree, _) => tree::check(artifact),
            (Job::OtherSelectors, _) => theorems::other_selectors(artifact, search),
            (Job::Soundness(unlock, ending), _) => {
                theorems::soundness(artifact, unlock, ending, search)
            }
            (Job::Converse(unlock, ending), _) => {
                theorems::converse(artifact, unlock, ending, search)
            }
        }
    }

    pub(super) fn run(self, artifact: &Artifact, search: Search<'_>) -> Part {
        let part = self.part(artifact);
        let reach = match self.outcome(artifact, search) {
            Ok(Outcome::Holds) => Reach::Unknown,
            Ok(Outcome::Vacuous) => Reach::Dead,
            Ok(Outcome::Witnessed) => Reach::Reachable,
            Ok(Outcome::Refuted(found)) => {
                let spend_case = found.case.map(|case| case.to_string());
                let (why, place) = (Some(found.story), found.place);
                return Part { verdict: Verdict::Refuted, why, place, spend_case, ..part };
            }
            Err(unproved) => {
                let why = Some(unproved.words(part.theorem));
                return Part { why, place: unproved.condition.map(|it| it.place), ..part };
            }
        };
        let reach = (part.theorem == Theorem::Converse).then_some(reach);
        Part { verdict: Verdict::Proved, reach, ..part }
    }
}

impl Unproved {
    fn words(&self, theorem: Theorem) -> String {
        let what = self.condition.as_ref().map_or("it holds", |condition| &condition.what);
        let unreal = match self.why {
            Why::Misled => {
                "The solver's example gets arithmetic wrong beside a product, so the script may be \
                 right or wrong."
            }
            _ => "The solver's example could not be made a real spend.",
        };
        match (&self.why, theorem) {
            (Why::Unmodelled(what), _) => format!("The prover does not model {what}."),
            (Why::Undecided, _) => format!("The solver did not decide in time whether {what}."),
            (Why::NotInductive(example), _) => format!(
                "After this call it may be untrue that {what}.\n{example}\n\
                 Play may never reach that coin. If it cannot, add an invariant that says why."
            ),
            (Why::AltersPush, _) => format!(
                "It may be untrue that {what}.\n\
                 The chain's SDK would then check signatures against the altered script."
            ),
            (Why::Tree(why), _) => format!("The taproot tree is faulty: {why}."),
            (Why::Solver(why), _) => format!("The solver failed: {why}."),
            (Why::Doubted | Why::Misled, Theorem::Soundness) => {
                format!("The script may fail to enforce that {what}.\n{unreal}")
            }
            (Why::Doubted | Why::Misled, _) => {
                format!("It may be untrue of an allowed call that {what}.\n{unreal}")
            }
        }
    }
}
