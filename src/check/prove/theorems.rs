//! The two theorems about a script, each for one ending of one method.

use super::machine::{Machine, Path};
use super::replay::{self, Found};
use super::search::{Doubt, Search};
use super::spend::{Call, List, Spend};
use super::terms::{self, Known, Term, all, assume};
use super::values::Symbolic;
use super::{Condition, Theorem, Unproved, Why, quotients, recipes, tree, witness};
use crate::artifact::Artifact;
use crate::artifact::program::{Template, Unlock};
use crate::artifact::recipe::{Formula, Recipe, Source};
use crate::ir::Type;
use crate::script::op;

/// The most bytes in a keeper's state, and in its lineage, that an honest spender shows.
const MAX_HINT: usize = 256;

pub(super) enum Outcome {
    Holds,
    /// It holds of no call, since there is none.
    Vacuous,
    /// It holds, and there is such a call.
    Witnessed,
    Refuted(Box<Found>),
}

fn holes(spend: &Spend<'_>, script: &Template) -> Result<Vec<Term>, Unproved> {
    let props = spend.props.items();
    recipes::run(&script.holes, |source| match source {
        Source::Prop(at) => props.get(at).copied(),
        _ => None,
    })
}

/// The item that names the method, if one script serves several. Whatever item this is, its
/// values divide the spends among the methods and [`other_selectors`].
fn selector(artifact: &Artifact, machine: &mut Machine<'_>) -> Option<Term> {
    let is_shared = !artifact.target().spec().has_script_per_ending && artifact.methods().len() > 1;
    let mut sources = artifact.parts.program.unlocks[0].items.sources();
    is_shared.then(|| machine.item(sources.any(|it| it == Source::Padding).into()).signed())
}

fn wishes(spend: &Spend<'_>) -> Vec<Term> {
    vec![
        spend.value.within(20_000, 1_000_000_000),
        spend.version.is(2),
        spend.count(List::Inputs).le(2),
        spend.count(List::Outputs).le(8),
    ]
}

fn passes(path: &Path<'_>) {
    path.conditions.iter().for_each(|condition| assume(*condition));
    path.demands.iter().for_each(|demand| assume(demand.holds));
}

/// The first refutation, or else the first reason that one of `cases` is not proved.
fn each<T>(
    cases: impl IntoIterator<Item = T>,
    mut prove: impl FnMut(T) -> Result<Option<Found>, Unproved>,
) -> Result<Outcome, Unproved> {
    let (known, mut outcome) = (Known::now(), Ok(Outcome::Holds));
    for case in cases {
        known.restore();
        match prove(case) {
            Ok(Some(found)) => return Ok(Outcome::Refuted(found.into())),
            result => outcome = outcome.and_then(|so_far| result.map(|_| so_far)),
        }
    }
    known.restore();
    outcome
}

/// Nothing, if the conditions follow. Otherwise a real spend that goes against `theorem`, or the
/// reason that they are not proved.
fn refutation(
    artifact: &Artifact,
    theorem: Theorem,
    (spend, call, method): (&Spend<'_>, &Call<'_>, usize),
    search: &Search<'_>,
    conditions: &[Condition],
) -> Result<Option<Found>, Unproved> {
    let replayed = |doubt: Option<Doubt>| {
        let Some(Doubt { condition, mut model }) = doubt else { return Ok(None) };
        let is_misled = terms::holds_sums() && model.errs_beside_a_product();
        let scene = replay::Scene::of(artifact, spend, call, method, &mut model);
        match scene.and_then(|scene| scene.disagreement(theorem)) {
            Some(found) => Ok(Some(Found { place: Some(condition.place), ..found })),
            None if is_misled => Err(Unproved::from(Why::Misled).about(&condition)),
            None => Err(Unproved::from(Why::Doubted).about(&condition)),
        }
    };
    let solved = |search: &Search<'_>| replayed(search.doubt(conditions, &call.cases())?);
    terms::settle();
    let known = Known::now();
    let sampled = replayed(search.sample(conditions));
    known.restore();
    match sampled {
        Ok(None) => solved(search),
        // Tests go on, to see that the solver would not have proved it.
        Ok(found) if !cfg!(test) => Ok(found),
        // What is sampled stands, but the solver's example may be easier to make real.
        sampled => {
            let second = solved(&search.briefly());
            assert!(!matches!(second, Ok(None)), "the solver proves what has a counterexample");
            second.or(sampled)
        }
    }
}

/// No opcode writes into a push, so the script runs as it is modelled. That may not rest on any
/// later demand, which such a write could change.
fn keeps_pushes(
    artifact: &Artifact,
    paths: &[Path<'_>],
    search: &Search<'_>,
) -> Result<Outcome, Unproved> {
    each(paths.iter().filter(|path| !path.literals.demands.is_empty()), |path| {
        path.conditions.iter().for_each(|condition| assume(*condition));
        let conditions = path.literals.demands.iter().map(|demand| {
            let name = op::name(artifact.target(), demand.opcode);
            let what = format!("{name} leaves the script's own pushes unchanged");
            Condition::new(what, demand.place, demand.holds)
        });
        let doubt = search.doubt(&Vec::from_iter(conditions), &[])?;
        doubt.map_or(Ok(None), |it| Err(Unproved::from(Why::AltersPush).about(&it.condition)))
    })
}

/// If the script of `unlock` accepts a spend that reads as a call of its method with this ending,
/// the source allows that spend.
pub(super) fn soundness(
    artifact: &Artifact,
    unlock: &Unlock,
    ending: usize,
    mut search: Search<'_>,
) -> Result<Outcome, Unproved> {
    let parts = &*artifact.parts;
    let (method, script) =
        (&parts.contract.methods[unlock.method], &parts.program.scripts[unlock.script]);
    let spend = Spend::new(parts, method, false);
    let mut machine = Machine::new(&spend);
    selector(artifact, &mut machine).into_iter().for_each(|it| assume(it.is(unlock.method)));
    let paths = machine.run(script, &holes(&spend, script)?, None)?;

    // A wrong recipe names the wrong arguments, and can only fail the proof.
    let count = unlock.items.results.len();
    let items = recipes::run(&unlock.args, |source| match source {
        Source::Item(at) => Some(machine.item(count - 1 - at)),
        _ => None,
    })?;
    let given = Symbolic::of_items(&method.given(), &items);
    let call = Call::new(&spend, (method, ending), given, |source| {
        let Recipe { steps, results } = &unlock.items;
        let at = results.iter().position(|at| steps[*at as usize] == Formula::Read(source));
        at.map_or(terms::bytes([]), |at| machine.item(count - 1 - at))
    })?;
    let mut conditions = spend.allows(&call)?;
    // A script that serves one ending must show that the call takes it.
    let way = Condition::new("the call takes this ending", call.meaning.place, call.meaning.way);
    let given_way = if unlock.ending.is_some() { true.into() } else { way.holds };
    conditions.insert(0, way);
    let quotients =
        quotients::lemmas(&conditions, &unlock.items, |at| machine.item(count - 1 - at));
    let cases = Vec::from_iter(paths.iter().map(|path| (path, spend.lemmas(path))));
    search.wishes = wishes(&spend);
    let outcome = each(cases, |(path, lemmas)| {
        passes(path);
        assume(given_way);
        search.apply(&lemmas)?;
        passes(&spend.respelled(path, &search)?);
        quotients::tell(&search, &quotients)?;
        let scene = (&spend, &call, unlock.method);
        refutation(artifact, Theorem::Soundness, scene, &search, &conditions)
    })?;
    let Outcome::Holds = outcome else { return Ok(outcome) };
    keeps_pushes(artifact, &paths, &search)
}

/// A script that serves several methods accepts no spend that names none of them.
pub(super) fn other_selectors(
    artifact: &Artifact,
    search: Search<'_>,
) -> Result<Outcome, Unproved> {
    let (contract, script) = (&artifact.parts.contract, &artifact.parts.program.scripts[0]);
    let spend = Spend::new(&artifact.parts, &contract.methods[0], false);
    let mut machine = Machine::new(&spend);
    let is_named =
        all(selector(artifact, &mut machine).map(|it| it.within(0, contract.methods.len() - 1)));
    let named = [Condition::new("the spend names a method", &contract.place, is_named)];
    let paths = machine.run(script, &holes(&spend, script)?, None)?;
    keeps_pushes(artifact, &paths, &search)?;
    each(&paths, |path| {
        passes(path);
        let doubt = search.doubt(&named, &[])?;
        doubt.map_or(Ok(None), |it| Err(Unproved::from(Why::Doubted).about(&it.condition)))
    })
}

/// If the source allows a call with this ending, the script accepts the items that the recipe of
/// `unlock` makes.
pub(super) fn converse(
    artifact: &Artifact,
    unlock: &Unlock,
    ending: usize,
    mut search: Search<'_>,
) -> Result<Outcome, Unproved> {
    let parts = &*artifact.parts;
    let (method, script) =
        (&parts.contract.methods[unlock.method], &parts.program.scripts[unlock.script]);
    let spend = Spend::new(parts, method, true);
    let given = Symbolic::any(&method.given());
    let call = Call::new(&spend, (method, ending), given, |source| {
        let most = if source == Source::KeeperDistance { 1 } else { MAX_HINT };
        Symbolic::any(&Type::Bytes { min: 0, max: most }).term()
    })?;
    let sources = spend.be_honest(&call)?;
    if terms::holds_sums() {
        // Each step is bounded as it is made, by all that is known.
        terms::settle();
    }
    if terms::is_absurd() {
        return Ok(Outcome::Vacuous);
    }
    let (read, of_source) = (|source| sources.get(&source).copied(), Known::now());
    recipes::learn_suggestions(&unlock.items, read, &search)?;
    let items = recipes::run(&unlock.items, read)?;
    let holes = holes(&spend, script)?;
    let paths = Machine::new(&spend).run(script, &holes, Some(items.clone()))?;
    let cases = Vec::from_iter(paths.iter().map(|path| (path, spend.lemmas(path))));
    search.wishes = wishes(&spend);
    let outcome = each(cases, |(path, lemmas)| {
        path.conditions.iter().for_each(|condition| assume(*condition));
        search.apply(&lemmas)?;
        let path = spend.respelled(path, &search)?;
        let demands = path.demands.iter().map(|demand| {
            let what = format!("{} passes", op::name(artifact.target(), demand.opcode));
            Condition::new(what, demand.place, demand.holds)
        });
        let budget = artifact.target().spec().has_script_per_ending.then(|| {
            let holds = tree::pays_for_signatures(script, &holes, &items, &path.checks);
            Condition::new("its witness pays for its signatures", &method.place, holds)
        });
        let conditions = Vec::from_iter(demands.chain(budget));
        let scene = (&spend, &call, unlock.method);
        refutation(artifact, Theorem::Converse, scene, &search, &conditions)
    })?;
    let Outcome::Holds = outcome else { return Ok(outcome) };
    keeps_pushes(artifact, &paths, &search)?;

    // The script accepts every such call, so an example needs none of the script's arithmetic.
    let asked = call.meaning.conditions.iter().map(|condition| condition.holds);
    // They are facts, so a term that joined them could fold to true with no digest computed.
    let asked = Vec::from_iter(asked.chain([call.meaning.way]));
    of_source.restore();
    let model = match search.example() {
        Ok(Some(model)) => model,
        Ok(None) => return Ok(Outcome::Vacuous),
        Err(_) => return Ok(outcome),
    };
    // A call with no kin and no keeper has the fewest digests to get right.
    let plainest = || {
        of_source.restore();
        call.cases().into_iter().for_each(assume);
        search.example().ok().flatten().is_some_and(|it| witness::is_found(&search, &asked, it))
    };
    let is_reached = witness::is_found(&search, &asked, model) || plainest();
    Ok(if is_reached { Outcome::Witnessed } else { outcome })
}
