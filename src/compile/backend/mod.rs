//! What is a target's own: how it binds a script to its transaction, how it computes with
//! integers, and how it cuts bytes and checks signatures.

mod cash;
mod dispatch;
mod flatten;
mod hoist;
mod layer;
mod native;
mod offsets;
mod reuse;
mod splits;
mod tapscript;
mod zeros;

use secp256k1::{PublicKey, SECP256K1, SecretKey};

use super::error::Errors;
use super::finish::Slices;
use super::lir::{Builder, Id};
use super::lower::{Affine, Arithmetic, Lowerer};
use super::script::Script;
use super::{Compilation, CompileError, Level};
use crate::Target;
use crate::artifact::program::Program;
use crate::ir::{Contract, Direction, Gate, Method, NodeId, Sighash};
use crate::target::BINDING_SECRET;

pub(super) fn of(target: Target) -> &'static dyn Backend {
    match target {
        Target::BitcoinCash => &cash::Cash,
        Target::OpCatLayer => &layer::Layer,
        Target::Tapscript => &tapscript::Tapscript,
    }
}

/// One target's part of the compiler. No method has a default, so a new target answers each.
pub(crate) trait Backend: Sync {
    /// The contract's scripts, each lowered with its covenant, scheduled and checked.
    fn scripts(&self, compilation: &mut Compilation<'_>) -> Result<Vec<Script>, Errors>;

    /// Those scripts as the artifact holds them, with the recipes that unlock them.
    fn link(&self, contract: &Contract, scripts: Vec<Script>) -> Program;

    /// Refuses a method that could never run beside the contract `other` at `input`.
    fn check_companion(
        &self,
        method: &Method,
        input: usize,
        other: &Contract,
    ) -> Result<(), CompileError>;

    fn arithmetic(&self) -> &'static dyn Arithmetic;

    /// `bytes` cut into a piece for each of `lengths`, and the rest. Using any piece checks that
    /// all the cuts lie within it.
    fn split(&self, lir: &mut Builder, bytes: Id, lengths: &[Id]) -> Vec<Id>;

    /// The bytes of each of these slices, whose places are all constants.
    fn take_slices(&self, lir: &mut Builder, slices: &Slices) -> Vec<Id>;

    /// Two strings of one known length, bit by bit.
    fn bitwise(&self, lir: &mut Builder, gate: Gate, operands: [Id; 2]) -> Id;

    /// `bytes` moved by `count`, which lies between 0 and the most bits that they may have.
    fn shift(&self, lir: &mut Builder, bytes: Id, direction: Direction, count: &Affine) -> Id;

    /// Whether `signature`, which has no type byte, is valid. With `is_required` the result is
    /// about to be verified, so the check may also refuse an absent signature.
    fn check_sig(
        &self,
        lir: &mut Builder,
        signature: Id,
        key: Id,
        sighash: Sighash,
        is_required: bool,
    ) -> Id;

    /// A compressed key, in the form that the opcodes which check `signature` take.
    fn signing_key(&self, lir: &mut Builder, signature: Id, key: Id, is_required: bool) -> Id;

    /// Removes the `clauses` that it can test at once in fewer bytes, and gives what stands for
    /// them. The caller asks whether any clause holds if `is_any`, and otherwise whether all do.
    fn test_together(
        &self,
        lowerer: &mut Lowerer<'_>,
        clauses: &mut Vec<NodeId>,
        is_any: bool,
    ) -> Vec<Affine>;

    /// The last rewrites of a graph that has no pins, slices or props left. Gives the new root.
    fn finish(&self, lir: &mut Builder, root: Id, level: Level) -> Id;
}

fn binding_key(lir: &mut Builder) -> Id {
    let secret = SecretKey::from_slice(&BINDING_SECRET).expect("it lies below the curve's order");
    lir.constant(&PublicKey::from_secret_key(SECP256K1, &secret).serialize())
}
