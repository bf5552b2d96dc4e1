//! The back end for Bitcoin Cash: one redeem script, which reads its transaction with opcodes.

mod budget;
mod coin;
mod company;
mod covenant;
mod floating;
mod functions;
mod guard;
mod limits;
mod outputs;
mod routines;

use super::native::{self, Native};
use super::{Backend, splits};
use crate::artifact::program::{Code, Instruction, Program};
use crate::artifact::recipe::{Formula, Source};
use crate::compile::checker::check_functions;
use crate::compile::error::{self, Errors};
use crate::compile::finish::Slices;
use crate::compile::lir::{Builder, Id, script_length};
use crate::compile::lower::{Affine, Arithmetic, Lowerer, lanes, with_type_byte};
use crate::compile::middle::Body;
use crate::compile::script::Script;
use crate::compile::{Compilation, CompileError, Level, Options};
use crate::ir::{Contract, Direction, Gate, Method, NodeId, Sighash};
use crate::script::op::{self, cash};
use crate::target::cash::FORK_BIT;

pub(super) struct Cash;

/// The redeem script, with its loops written out and its functions cut out.
fn script(
    compilation: &mut Compilation<'_>,
    bodies: &[Body],
    search: usize,
) -> Result<Script, Errors> {
    let (contract, Options { level, cash_rules, .. }) = (compilation.contract, compilation.options);
    let lowered = covenant::lower(contract, bodies, compilation.options);
    let mut script = compilation.assemble("the script", lowered, search)?;

    let need = budget::Need::of(&script);
    let plain = routines::written_out(&script.schedule.instructions, cash_rules);
    limits::check_nesting(contract, &plain)?;
    script.schedule.instructions = if level.is_optimised() && cash_rules.has_functions() {
        functions::folded(&plain)
    } else {
        plain.clone()
    };
    check_functions(&plain, &script.schedule.instructions)
        .map_err(|mismatch| CompileError::internal(mismatch, &contract.place))?;
    if need.may_exceed(&script) {
        let drop = Instruction { code: Code::Op(op::DROP), place: contract.place.clone() };
        script.schedule.instructions.insert(0, drop);
        script.is_padded = true;
    }
    compilation
        .show("functions", "the script", || script.schedule.listing(script.lowered.lir.target));
    limits::check_script(contract, &script)?;
    Ok(script)
}

/// Its bytes, with each hole as one.
fn size(script: &Script) -> usize {
    script_length(&Vec::from_iter(script.schedule.instructions.iter().map(|it| it.code.clone())))
}

impl Backend for Cash {
    fn scripts(&self, compilation: &mut Compilation<'_>) -> Result<Vec<Script>, Errors> {
        let Options { search, cash_rules, .. } = compilation.options;
        let (contract, bodies) = (compilation.contract, compilation.supported_bodies()?);
        error::none(limits::unsupported(contract, &bodies, cash_rules))?;
        let shown = compilation.stages.as_ref().map(Vec::len);
        let mut with_search = |search: usize| {
            compilation.stages.iter_mut().zip(shown).for_each(|(all, count)| all.truncate(count));
            script(compilation, &bodies, search)
        };
        // The search makes alike runs of opcodes differ, and then no function can stand for them.
        let unsearched = (search > 0).then(|| with_search(0).ok()).flatten().map(|it| size(&it));
        match with_search(search) {
            Ok(script) if unsearched.is_none_or(|bytes| size(&script) <= bytes) => Ok(vec![script]),
            Err(errors) if unsearched.is_none() => Err(errors),
            _ => Ok(vec![with_search(0)?]),
        }
    }

    fn link(&self, contract: &Contract, mut scripts: Vec<Script>) -> Program {
        let script = scripts.pop().expect("there is one script");
        let is_padded = script.is_padded;
        let mut program = script.serving_all(contract);
        if is_padded {
            for items in program.unlocks.iter_mut().map(|unlock| &mut unlock.items) {
                items.results.push(items.steps.len() as u32);
                items.steps.push(Formula::Read(Source::Padding));
            }
        }
        program
    }

    fn check_companion(
        &self,
        method: &Method,
        input: usize,
        other: &Contract,
    ) -> Result<(), CompileError> {
        limits::check_companion(method, input, other)
    }

    fn arithmetic(&self) -> &'static dyn Arithmetic {
        &Native
    }

    fn split(&self, lir: &mut Builder, bytes: Id, lengths: &[Id]) -> Vec<Id> {
        splits::split(lir, bytes, lengths)
    }

    fn take_slices(&self, lir: &mut Builder, slices: &Slices) -> Vec<Id> {
        splits::take_slices(lir, slices)
    }

    fn bitwise(&self, lir: &mut Builder, gate: Gate, mut operands: [Id; 2]) -> Id {
        operands.sort_by_key(|id| lir[*id].is_fixed);
        let is_all_ones = lir.as_bytes(operands[1]).is_some_and(|it| it.iter().all(|b| *b == 0xff));
        match gate {
            Gate::Xor if is_all_ones && lir.cash_rules.has_functions() => {
                lir.op(op::INVERT, &operands[..1])
            }
            Gate::Xor => lir.op(op::XOR, &operands),
            Gate::And => lir.op(op::AND, &operands),
            Gate::Or => lir.op(op::OR, &operands),
        }
    }

    fn shift(&self, lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
        let opcode = match direction {
            Direction::Left => cash::LSHIFTBIN,
            Direction::Right => cash::RSHIFTBIN,
        };
        let count = count.emit(lir);
        lir.op(opcode, &[bytes, count])
    }

    fn check_sig(
        &self,
        lir: &mut Builder,
        signature: Id,
        key: Id,
        sighash: Sighash,
        is_required: bool,
    ) -> Id {
        let typed = with_type_byte(lir, signature, sighash as u8 | FORK_BIT, is_required);
        lir.op(op::CHECKSIG, &[typed, key])
    }

    /// With an empty signature, the chain looks only at the key's length and its first byte.
    fn signing_key(&self, _: &mut Builder, _: Id, key: Id, _: bool) -> Id {
        key
    }

    fn test_together(
        &self,
        lowerer: &mut Lowerer<'_>,
        clauses: &mut Vec<NodeId>,
        is_any: bool,
    ) -> Vec<Affine> {
        lanes::test_together(lowerer, clauses, is_any)
    }

    fn finish(&self, lir: &mut Builder, root: Id, level: Level) -> Id {
        native::finish(lir, root, level)
    }
}
