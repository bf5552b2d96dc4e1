//! The back end for tapscript with OP_CAT: a leaf for each ending. Wide integers are limbs, and
//! whatever no opcode computes is a hint, which the spender supplies and the script checks.

mod binding;
mod bits;
mod clauses;
mod digits;
mod filler;
mod hints;
mod known;
mod limbs;
mod outputs;
mod product;
mod quotient;
mod scan;
mod schnorr;
mod shift;
mod suggestions;
mod tree;

use super::Backend;
use crate::artifact::layout;
use crate::artifact::program::{Program, Template, Unlock};
use crate::compile::error::{self, Errors};
use crate::compile::finish::{Slices, with_attached_checks};
use crate::compile::lir::{Builder, Id, Scope};
use crate::compile::lower::{Affine, Arithmetic, Lowerer, with_type_byte};
use crate::compile::middle::{Body, Region};
use crate::compile::script::Script;
use crate::compile::{Compilation, CompileError, Level, Options};
use crate::ir::{
    Block, Contract, Direction, End, Gate, Method, NodeId, Output, Payee, Rest, Sighash,
};
use crate::script::op;
use crate::target::tapscript::SIGNATURE_BYTES;

/// How much more often a leaf that continues the contract is taken to be spent than one that ends
/// it. A leaf's weight decides its depth in the tree, and its share of the search.
const CONTINUING_WEIGHT: u64 = 8;

/// A byte of witness costs less than another, so the default level searches one part in so many.
const WITNESS_PARTS: usize = 2;

pub(super) struct Tapscript;

impl Backend for Tapscript {
    fn scripts(&self, compilation: &mut Compilation<'_>) -> Result<Vec<Script>, Errors> {
        let contract = compilation.contract;
        let mut bodies = error::all(contract.methods.iter().map(|it| compilation.prepare(it)))?;
        let paths: Vec<Region> = bodies.iter_mut().flat_map(Body::paths).collect();
        let leaves = leaves(contract);
        let total: u64 = leaves.iter().map(|leaf| leaf.weight).sum();
        error::all(leaves.into_iter().zip(paths).map(|(leaf, path)| -> Result<Script, Errors> {
            let (method, Options { level, search, .. }) =
                (&contract.methods[leaf.method], compilation.options);
            let search = if level == Level::Thorough { search } else { search / WITNESS_PARTS };
            let name = format!("ending {} of `{}`", leaf.ending, method.name);
            let body = compilation.simplify_path(&name, &bodies[leaf.method], path)?;
            let body = compilation.fitted(&name, method, body)?;
            let lowered = binding::lower(contract, leaf.method, &body, level)?;
            Ok(compilation.assemble(
                &name,
                lowered,
                (search as u64 * leaf.weight / total) as usize,
            )?)
        }))
    }

    fn link(&self, contract: &Contract, scripts: Vec<Script>) -> Program {
        let leaves = leaves(contract);
        let (mut templates, mut unlocks) = (Vec::new(), Vec::new());
        for (leaf, mut script) in leaves.iter().zip(scripts) {
            filler::pay_for_signatures(
                &script.lowered.lir,
                script.lowered.root,
                &mut script.schedule,
            );
            unlocks.push(Unlock { ending: Some(leaf.ending), ..script.unlock(leaf.method, 0) });
            templates.push(Some(script.template()));
        }
        let weights: Vec<u64> = leaves.iter().map(|leaf| leaf.weight).collect();
        let mut scripts = Vec::new();
        for (leaf, depth) in tree::arrange(&weights) {
            unlocks[leaf].script = scripts.len();
            scripts.extend(templates[leaf].take().map(|template| Template { depth, ..template }));
        }
        filler::tell_apart(&mut scripts);
        Program { scripts, unlocks, cash_rules: Default::default() }
    }

    /// A companion's state is a second output after the change, which an ending that allows only
    /// change would always refuse.
    fn check_companion(
        &self,
        method: &Method,
        input: usize,
        other: &Contract,
    ) -> Result<(), CompileError> {
        let has_state = |output: &Output| layout::carried(&output.payee, &other.state).is_some();
        let beside = other.methods.iter().filter(|it| it.seat.input == input);
        for earlier in beside.clone().filter(|it| it.seat.first_output < method.seat.first_output) {
            let is_long = |output: &Output| {
                let Payee::Pushes { bytes } = output.payee else { return false };
                let longest = earlier.graph[bytes].ty.lengths().map_or(0, |(_, max)| max);
                longest >= outputs::MAX_EARLIER_SCRIPT
            };
            if earlier.body.endings().iter().any(|ending| ending.outputs().iter().any(is_long)) {
                let name = &other.name;
                let message =
                    format!("on tapscript a method cannot follow the long pushes of `{name}`");
                return Err(CompileError::new(message, &method.place)
                    .with_help("let this method's outputs come first"));
            }
        }
        let mut endings = beside.flat_map(|it| it.body.endings());
        let always_has_state = endings.all(|ending| ending.outputs().iter().any(has_state));
        let is_closed = |it: &&Block| matches!(it.end, End::Outputs { rest: Rest::Change, .. });
        match method.body.endings().into_iter().find(is_closed) {
            Some(ending) if always_has_state => {
                let name = &other.name;
                let message =
                    format!("on tapscript this ending leaves no room for the state of `{name}`");
                Err(CompileError::new(message, &ending.place)
                    .with_help("use `outputs_then_any` or `any_outputs`"))
            }
            _ => Ok(()),
        }
    }

    fn arithmetic(&self) -> &'static dyn Arithmetic {
        &limbs::Limbs
    }

    fn split(&self, lir: &mut Builder, bytes: Id, lengths: &[Id]) -> Vec<Id> {
        hints::split(lir, bytes, lengths)
    }

    fn take_slices(&self, lir: &mut Builder, slices: &Slices) -> Vec<Id> {
        hints::take_slices(lir, slices)
    }

    fn bitwise(&self, lir: &mut Builder, gate: Gate, operands: [Id; 2]) -> Id {
        bits::bitwise(lir, gate, operands)
    }

    fn shift(&self, lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
        shift::shift(lir, bytes, direction, count)
    }

    /// A signature must have 64 bytes. One more could be a type of the spender's choice. With one
    /// less, the script's own type byte would complete a signature of the default type.
    fn check_sig(
        &self,
        lir: &mut Builder,
        signature: Id,
        key: Id,
        sighash: Sighash,
        is_required: bool,
    ) -> Id {
        let is_default = sighash == Sighash::All;
        let mut typed = if is_required { lir.sized(signature, SIGNATURE_BYTES) } else { signature };
        if !is_default {
            typed = with_type_byte(lir, typed, sighash as u8, is_required);
        }
        let key = self.signing_key(lir, signature, key, is_required);
        let is_valid = lir.op(op::CHECKSIG, &[typed, key]);
        if !is_required {
            let (opcode, size) = if is_default {
                (op::LESSTHANOREQUAL, SIGNATURE_BYTES)
            } else {
                (op::NUMNOTEQUAL, SIGNATURE_BYTES - 1)
            };
            let operands = [lir.size(signature), lir.number(size)];
            let is_untyped = lir.op(opcode, &operands);
            let check = lir.verify(is_untyped, Scope::ROOT);
            lir.attach(is_valid, check);
        }
        is_valid
    }

    /// The x coordinate alone: under a key of 33 bytes, any signature would pass.
    fn signing_key(&self, lir: &mut Builder, _: Id, key: Id, _: bool) -> Id {
        lir.slice(key, 1, 32)
    }

    /// No opcode works on several bytes at once.
    fn test_together(&self, _: &mut Lowerer<'_>, _: &mut Vec<NodeId>, _: bool) -> Vec<Affine> {
        Vec::new()
    }

    fn finish(&self, lir: &mut Builder, root: Id, _: Level) -> Id {
        let root = with_attached_checks(lir, root);
        let root = hints::join_items(lir, root);
        hints::chunk_items(lir, root)
    }
}

/// One ending of one method, each by its position.
struct Leaf {
    method: usize,
    ending: usize,
    weight: u64,
}

fn leaves(contract: &Contract) -> Vec<Leaf> {
    let is_successor = |output: &Output| matches!(output.payee, Payee::Successor { .. });
    let mut leaves = Vec::new();
    for (method, definition) in contract.methods.iter().enumerate() {
        for (ending, block) in definition.body.endings().into_iter().enumerate() {
            let weight =
                if block.outputs().iter().any(is_successor) { CONTINUING_WEIGHT } else { 1 };
            leaves.push(Leaf { method, ending, weight });
        }
    }
    leaves
}
