//! The back end for OP_CAT Layer: one script for the whole contract, with native integers.

mod binding;
mod bits;
mod bundle;
mod counting;
mod floating;
mod identity;
mod outputs;
mod spend;

use super::native::{self, Native};
use super::{Backend, binding_key, splits};
use crate::artifact::program::Program;
use crate::compile::error::Errors;
use crate::compile::finish::Slices;
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, Arithmetic, Lowerer, is_signed, lanes, pick, with_type_byte};
use crate::compile::script::Script;
use crate::compile::{Compilation, CompileError, Level};
use crate::ir::{Contract, Direction, Gate, Method, NodeId, Sighash};
use crate::script::op;

pub(super) struct Layer;

impl Backend for Layer {
    fn scripts(&self, compilation: &mut Compilation<'_>) -> Result<Vec<Script>, Errors> {
        let bodies = compilation.supported_bodies()?;
        let lowered = binding::lower(compilation.contract, &bodies, compilation.options);
        Ok(vec![compilation.assemble("the script", lowered, compilation.options.search)?])
    }

    fn link(&self, contract: &Contract, mut scripts: Vec<Script>) -> Program {
        scripts.pop().expect("there is one script").serving_all(contract)
    }

    /// Each coin holds its own state, so no companion takes room from another.
    fn check_companion(&self, _: &Method, _: usize, _: &Contract) -> Result<(), CompileError> {
        Ok(())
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

    fn bitwise(&self, lir: &mut Builder, gate: Gate, operands: [Id; 2]) -> Id {
        bits::bitwise(lir, gate, operands)
    }

    fn shift(&self, lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id {
        bits::shift(lir, bytes, direction, count)
    }

    fn check_sig(
        &self,
        lir: &mut Builder,
        signature: Id,
        key: Id,
        sighash: Sighash,
        is_required: bool,
    ) -> Id {
        let typed = with_type_byte(lir, signature, sighash as u8, is_required);
        let key = self.signing_key(lir, signature, key, is_required);
        lir.op(op::CHECKSIG, &[typed, key])
    }

    /// The chain refuses a key off the curve even with an empty signature, so there a valid one
    /// stands in.
    fn signing_key(&self, lir: &mut Builder, signature: Id, key: Id, is_required: bool) -> Id {
        if is_required || lir.is_chosen_from_fixed(key) {
            return key;
        }
        let (is_signed, stand_in) = (is_signed(lir, signature), binding_key(lir));
        pick(lir, &is_signed, &[stand_in, key])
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
