//! From a contract's IR to script templates. `docs/architecture.md` walks through the passes.

mod builder;
mod checker;
#[cfg(test)]
mod differential;
mod error;
mod filler;
mod flow;
mod forks;
mod lower;
mod peephole;
mod region;
mod schedule;
mod simplify;
mod total;
mod tree;
mod updates;

use builder::Builder;
pub use error::CompileError;
use flow::{Flow, Id};
use lower::{Body, Lowered};
use region::Region;
use schedule::Schedule;

use crate::Target;
use crate::artifact::program::{Program, Template, Unlock};
use crate::ir::{Contract, Method, Payee};

/// How hard the compiler works. Every level accepts the same calls with the same outputs.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Level {
    /// No rewriting and no search: the reference for differential tests.
    Plain,
    /// The smallest spend that the compiler can find.
    #[default]
    Optimised,
}

/// How much more often a leaf that continues the contract is taken to be spent than one that ends it.
const CONTINUING_WEIGHT: u64 = 8;

/// Compiles a contract that `ir::validate` accepts.
pub(crate) fn compile(
    contract: &Contract,
    target: Target,
    level: Level,
) -> Result<Program, Vec<CompileError>> {
    let is_optimised: bool = level == Level::Optimised;
    let methods = contract.methods.iter().map(|method| prepare(method, target, is_optimised));
    let methods: Vec<(Builder, Region)> = error::all(methods)?;
    match target {
        Target::OpCatLayer => one_script(contract, &methods, is_optimised),
        Target::Tapscript => leaves(contract, methods, is_optimised),
    }
}

/// The passes over expressions, before any opcode is chosen.
fn prepare(
    method: &Method,
    target: Target,
    is_optimised: bool,
) -> Result<(Builder, Region), CompileError> {
    let (mut builder, mut root): (Builder, Region) = Region::of(method, is_optimised);
    if is_optimised {
        root.join_forks(&mut builder, target == Target::OpCatLayer);
    }
    total::totalise(&mut builder, &mut root);
    builder.status()?;
    if is_optimised {
        (builder, root) = simplify::simplify(&builder.graph, &root);
    }
    builder.status().map(|()| (builder, root))
}

fn one_script(
    contract: &Contract,
    methods: &[(Builder, Region)],
    is_optimised: bool,
) -> Result<Program, Vec<CompileError>> {
    let bodies: Vec<Body<'_>> =
        methods.iter().map(|(builder, root)| Body { graph: &builder.graph, root }).collect();
    let mut lowered: Lowered = lower::layer::lower(contract, &bodies, is_optimised)?;
    let schedule: Schedule = assemble(&mut lowered, is_optimised.then_some(schedule::MAX_WORK))?;
    let unlocks: Vec<Unlock> =
        (0..methods.len()).map(|method| unlock(&mut lowered, &schedule, method, method)).collect();
    Ok(Program { scripts: vec![template(&lowered.flow, schedule)], unlocks })
}

fn leaves(
    contract: &Contract,
    methods: Vec<(Builder, Region)>,
    is_optimised: bool,
) -> Result<Program, Vec<CompileError>> {
    let weight = |ending: &region::Ending| {
        let continues: bool =
            ending.outputs.iter().any(|output| matches!(output.payee, Payee::Successor { .. }));
        if continues { CONTINUING_WEIGHT } else { 1 }
    };
    let weights: Vec<u64> =
        methods.iter().flat_map(|(_, root)| root.endings()).map(weight).collect();
    let total: u64 = weights.iter().sum();
    let (mut templates, mut unlocks): (Vec<Option<Template>>, Vec<Unlock>) =
        (Vec::new(), Vec::new());
    let mut errors: Vec<CompileError> = Vec::new();
    for (method, (mut builder, root)) in methods.into_iter().enumerate() {
        for (ending, path) in root.paths(&mut builder).iter().enumerate() {
            let mut leaf = || -> Result<(), Vec<CompileError>> {
                let simpler: Option<(Builder, Region)> =
                    is_optimised.then(|| simplify::simplify(&builder.graph, path));
                let (builder, root): (&Builder, &Region) =
                    simpler.as_ref().map_or((&builder, path), |(builder, root)| (builder, root));
                builder.status()?;
                let mut lowered: Lowered = lower::tapscript::lower(
                    contract,
                    method,
                    &Body { graph: &builder.graph, root },
                    is_optimised,
                )?;
                let share: usize =
                    (schedule::MAX_WORK as u64 * weights[templates.len()] / total) as usize;
                let mut schedule: Schedule = assemble(&mut lowered, is_optimised.then_some(share))?;
                filler::pay_for_signatures(&lowered.flow, lowered.root, &mut schedule);
                unlocks.push(Unlock {
                    ending: Some(ending),
                    ..unlock(&mut lowered, &schedule, method, 0)
                });
                templates.push(Some(template(&lowered.flow, schedule)));
                Ok(())
            };
            errors.extend(leaf().err().into_iter().flatten());
        }
    }
    error::none(errors)?;
    let mut scripts: Vec<Template> = Vec::with_capacity(templates.len());
    for (leaf, depth) in tree::arrange(&weights) {
        unlocks[leaf].script = scripts.len();
        scripts.extend(templates[leaf].take().map(|template| Template { depth, ..template }));
    }
    filler::tell_apart(&mut scripts);
    Ok(Program { scripts, unlocks })
}

/// Finishes, schedules and checks one script. `work` is the search's budget, if it is optimised.
fn assemble(lowered: &mut Lowered, work: Option<usize>) -> Result<Schedule, CompileError> {
    lowered.root = lowered.flow.finish(lowered.root, work.is_some());
    let Lowered { flow, root, selector, .. } = lowered;
    let mut schedule: Schedule = schedule::schedule(flow, *root, *selector, work.unwrap_or(0))?;
    if work.is_some() {
        schedule.instructions = peephole::shorten(schedule.instructions);
    }
    checker::check(flow, *root, &schedule)
        .map_err(|mismatch| CompileError::internal(mismatch, &flow[*root].place))?;
    Ok(schedule)
}

fn template(flow: &Flow, schedule: Schedule) -> Template {
    Template { depth: 0, holes: flow.recipe(&schedule.holes), instructions: schedule.instructions }
}

/// `position` is the method's among those that the script serves.
fn unlock(lowered: &mut Lowered, schedule: &Schedule, method: usize, position: usize) -> Unlock {
    let own = schedule
        .own_items
        .iter()
        .filter(|(owner, _)| *owner == method)
        .flat_map(|(_, items)| items);
    let items: Vec<Id> = own.chain(&schedule.items).copied().collect();
    let number: Id = lowered.flow.number(method);
    let sent: Vec<Id> = items
        .iter()
        .map(|item| if Some(*item) == lowered.selector { number } else { *item })
        .collect();
    let args: crate::artifact::recipe::Recipe =
        lowered.flow.recovery(&lowered.recovered[position], &items);
    Unlock { method, ending: None, script: 0, items: lowered.flow.recipe(&sent), args }
}
