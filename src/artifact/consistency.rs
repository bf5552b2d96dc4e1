//! What a loaded program must have in common with its contract.

use rustc_hash::FxHashSet;

use super::program::{Code, Program, Template, Unlock};
use super::recipe::{Recipe, Source};
use crate::Target;
use crate::ir::{Contract, Method};
use crate::script::op;

/// BIP-341 allows no deeper leaf.
const MAX_DEPTH: u8 = 128;

fn require(holds: bool, fault: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(fault.to_owned()) }
}

pub(super) fn check(contract: &Contract, target: Target, program: &Program) -> Result<(), String> {
    let Program { scripts, unlocks, .. } = program;
    require(is_whole_tree(scripts), "the scripts' depths do not make one tree")?;
    let spec = target.spec();
    require(
        spec.has_script_per_ending || scripts.len() == 1,
        &format!("{} takes one script", spec.title),
    )?;
    require(
        spec.has_split || !contract.packs_cells(),
        &format!("no script on {} reads cells that share bytes", spec.title),
    )?;
    let used: FxHashSet<usize> = unlocks.iter().map(|unlock| unlock.script).collect();
    for (index, script) in scripts.iter().enumerate() {
        check_script(contract, target, script, used.contains(&index))
            .map_err(|why| format!("in script {index}, {why}"))?;
    }
    for (index, unlock) in unlocks.iter().enumerate() {
        check_unlock(contract, program, unlock)
            .map_err(|why| format!("in unlock {index}, {why}"))?;
    }
    let lacks_unlock = |index: &usize| unlocks.iter().all(|unlock| unlock.method != *index);
    match (0..contract.methods.len()).find(lacks_unlock) {
        Some(index) => Err(format!("the method `{}` has no unlock", contract.methods[index].name)),
        None => Ok(()),
    }
}

fn is_whole_tree(scripts: &[Template]) -> bool {
    let mut waiting: Vec<u8> = Vec::new();
    for script in scripts {
        let mut depth: u8 = script.depth;
        if depth > MAX_DEPTH || waiting.last().is_some_and(|left| *left == 0 || *left > depth) {
            return false;
        }
        while waiting.pop_if(|left| *left == depth).is_some() {
            depth -= 1;
        }
        waiting.push(depth);
    }
    waiting == [0]
}

fn check_script(
    contract: &Contract,
    target: Target,
    script: &Template,
    used: bool,
) -> Result<(), String> {
    require(used, "no unlock uses it")?;
    let props: usize = contract.props.scalar_count();
    reads_only(&script.holes, |source| matches!(source, Source::Prop(index) if index < props))?;
    script.codes().try_for_each(|code| match code {
        Code::Hole(hole) => require(*hole < script.holes.results.len(), "a hole has no recipe"),
        Code::Op(opcode) => require(
            !target.spec().has_success_opcodes || !op::is_success(*opcode),
            "an OP_SUCCESS opcode would let anyone spend",
        ),
        Code::Push(_) => Ok(()),
    })
}

fn check_unlock(contract: &Contract, program: &Program, unlock: &Unlock) -> Result<(), String> {
    let method: &Method = contract.methods.get(unlock.method).ok_or("the method does not exist")?;
    require(unlock.script < program.scripts.len(), "the script does not exist")?;
    let endings: usize = method.body.ending_count();
    require(unlock.ending.is_none_or(|ending| ending < endings), "the ending does not exist")?;
    let (props, args): (usize, usize) =
        (contract.props.scalar_count(), method.given().scalar_count());
    reads_only(&unlock.items, |source| match source {
        Source::Prop(index) => index < props,
        Source::Arg(index) => index < args,
        Source::Item(_) => false,
        _ => true,
    })?;
    let items: usize = unlock.items.results.len();
    reads_only(&unlock.args, |source| matches!(source, Source::Item(index) if index < items))?;
    require(unlock.args.results.len() == args, "`args` does not recover each argument")
}

fn reads_only(recipe: &Recipe, allowed: impl Fn(Source) -> bool) -> Result<(), String> {
    require(recipe.is_ordered(), "a recipe uses a step before it is made")?;
    match recipe.sources().find(|source| !allowed(*source)) {
        Some(source) => Err(format!("a recipe reads {source:?}, which it cannot have")),
        None => Ok(()),
    }
}
