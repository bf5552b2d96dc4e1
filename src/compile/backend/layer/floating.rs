//! A floating method's place among the inputs and the outputs, and the sequence that states it.
//! `docs/floating.md` gives the argument.

use super::binding::{Covenant, bytes_field, number_field, sequences};
use super::counting::Counter;
use crate::artifact::recipe::{Function, Source};
use crate::compile::backend::splits::cut;
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::compile::lower::{
    Affine, Checks, Context, Lowerer, Piece, arithmetic, method_source, write_unsigned,
};
use crate::compile::middle::Ending;
use crate::ir::floating::{
    DEFERRING, MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS, NO_RELATIVE_LOCK, OUTPUT_BITS,
};
use crate::ir::{Aspect, Input, MARK_BYTES, Method, Range};
use crate::script::op;
use crate::target::Field;
use crate::target::layer::{ENTRY_BYTES, preimage};

pub(super) const SEQUENCE_BYTES: usize = 4;
pub(super) const HASH_BYTES: usize = 32;
/// A list that is as long as the spender likes.
pub(super) const ANY_LENGTH: Len = Len::up_to(u16::MAX as usize);

/// What all methods of a floating contract know of the transaction's inputs.
pub(super) struct Inputs<'a> {
    pub(super) covenant: &'a Covenant<'a>,
    /// The coin's own input.
    pub(super) index: Id,
    pub(super) sequences: Id,
    /// The hash of each input's script.
    pub(super) scripts: Id,
    /// Whether `scripts` starts with the coin's own by the way that it is joined.
    is_first_own: bool,
    is_data_ever_read: bool,
    /// What the root block must check.
    pub(super) effects: Vec<Id>,
}

/// Where one method stands.
#[derive(Clone, Copy)]
pub(super) struct Position {
    /// The number of outputs before its own, and those outputs.
    pub(super) start: Id,
    pub(super) earlier: Id,
    /// The number of inputs that it counts.
    counted: Id,
    defers: bool,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(lir: &mut Builder, covenant: &'a Covenant<'a>) -> Inputs<'a> {
        let methods = &covenant.contract.methods;
        let index = number_field(lir, covenant.preimage, preimage::INPUT_INDEX);
        let limit = lir.number(MAX_INPUTS);
        let is_early = lir.op(op::LESSTHAN, &[index, limit]);
        let effects = vec![lir.verify(is_early, Scope::ROOT)];
        let is_first_own = methods.iter().all(|method| method.seat.companions.is_empty());
        let list = lir.source(Source::Scripts, ANY_LENGTH);
        let scripts = if is_first_own {
            let copies = methods.iter().map(Method::most_kin).max().unwrap_or(0);
            starting_with(lir, list, covenant.script_hash, copies)
        } else {
            lir.item(list)
        };
        let (sequences, is_data_ever_read) = (sequences(lir), methods.iter().any(reads_data));
        Inputs { covenant, index, sequences, scripts, is_first_own, is_data_ever_read, effects }
    }

    /// The fields of the preimage that a floating script computes. `results` start with the
    /// method's sequence and its [`data_hash`](Self::data_hash).
    pub(super) fn pieces(&self, lir: &mut Builder, results: &[Id]) -> Vec<Piece> {
        let mut pieces = vec![
            (preimage::INPUT_INDEX, lir.padded(self.index, preimage::INPUT_INDEX.length)),
            (preimage::SEQUENCE, results[0]),
            (preimage::ALL_SCRIPTS, lir.op(op::HASH256, &[self.scripts])),
            (preimage::ALL_SEQUENCES, lir.op(op::HASH256, &[self.sequences])),
        ];
        if self.is_data_ever_read {
            pieces.push((preimage::ALL_DATA, results[1]));
        }
        pieces
    }

    /// The hash of all inputs' data, if any method reads that. One that does not is sent the hash
    /// alone.
    pub(super) fn data_hash(&self, lir: &mut Builder, method: &Method, scope: Scope) -> Option<Id> {
        self.is_data_ever_read.then(|| match reads_data(method) {
            true => {
                let list = method_list(lir, Source::DataHashes, scope);
                lir.op(op::HASH256, &[list])
            }
            false => self.method_field(lir, preimage::ALL_DATA, scope),
        })
    }

    /// A field of the preimage that only this method's spends send.
    fn method_field(&self, lir: &mut Builder, field: Field, scope: Scope) -> Id {
        let message = lir.confine(self.covenant.preimage, scope);
        bytes_field(lir, message, field)
    }

    /// The entries of `list` for the inputs before the coin's own, and those from there on.
    pub(super) fn around(&self, lir: &mut Builder, list: Id, size: usize) -> [Id; 2] {
        let offset = times(lir, self.index, size);
        cut(lir, list, offset)
    }

    /// Checks all that `method` says of the other inputs, and adds its kin to `context`.
    pub(super) fn position(
        &self,
        lir: &mut Builder,
        method: &Method,
        context: &mut Context,
        checks: &mut Checks,
    ) -> Position {
        if !self.is_first_own {
            self.check_first_floats(lir, context, checks);
        }
        let (mut start, mut earlier) = (lir.number(0), lir.constant(&[]));
        if method.needs_outputs() {
            start = self.earlier_outputs(lir);
            earlier = method_list(lir, Source::EarlierOutputs, checks.scope);
            let sizes = [lir.size(earlier), times(lir, start, ENTRY_BYTES)];
            require(lir, op::NUMEQUAL, &sizes, checks);
            checks.bound(lir, start, None, Some(MAX_EARLIER_OUTPUTS.into()));
        }
        let position = Position { start, earlier, counted: lir.number(0), defers: method.defers() };
        let counted = Counter { inputs: self, lir, checks, reads_data: reads_data(method) }
            .count(method, position, context);
        Position { counted, ..position }
    }

    fn check_first_floats(&self, lir: &mut Builder, context: &Context, checks: &mut Checks) {
        let length = lir.number(HASH_BYTES);
        let [first, _] = cut(lir, self.scripts, length);
        let mut is_known = lir.op(op::EQUAL, &[first, self.covenant.script_hash]);
        for (_, contract) in context.aspects(Aspect::Contract) {
            let contract = contract.bytes(lir);
            let is_this = lir.op(op::EQUAL, &[first, contract]);
            is_known = lir.op(op::BOOLOR, &[is_known, is_this]);
        }
        checks.effects.push(lir.verify(is_known, checks.scope));
    }

    /// The sum of the earlier inputs' counts of outputs. A number is the sum of its bytes modulo
    /// 255, and the counts cannot add up to that much.
    fn earlier_outputs(&self, lir: &mut Builder) -> Id {
        const _: () = assert!(MAX_INPUTS * MAX_OUTPUTS < 255);
        let [before, _] = self.around(lir, self.sequences, SEQUENCE_BYTES);
        // This moves only the top bit of the last byte, which is no part of a count.
        let before = lir.padded(before, MAX_INPUTS * SEQUENCE_BYTES);
        let mask = lir.constant(&[0, 0, 0, MAX_OUTPUTS as u8]);
        let masks = lir.repeated(mask, MAX_INPUTS);
        let counts = lir.op(op::AND, &[before, masks]);
        let operands = [lir.op(op::BIN2NUM, &[counts]), lir.number(255)];
        lir.op(op::MOD, &operands)
    }

    /// The hash of all outputs, given those up to the end of the method's own.
    pub(super) fn outputs_hash(
        &self,
        lir: &mut Builder,
        method: &Method,
        known: Id,
        scope: Scope,
    ) -> Id {
        if !method.needs_outputs() {
            return self.method_field(lir, preimage::OUTPUTS_HASH, scope);
        }
        let outputs = lir.cat(&[known, self.covenant.rest]);
        lir.op(op::HASH256, &[outputs])
    }
}

impl Position {
    /// The sequence of an input that takes `ending`. With `has_identity`, it marks the heirs.
    pub(super) fn sequence(
        &self,
        lowerer: &mut Lowerer<'_>,
        ending: &Ending,
        has_identity: bool,
    ) -> Id {
        if self.defers {
            return lowerer.lir.constant(&DEFERRING.to_le_bytes());
        }
        let (mut count, mut marks) = (Affine::constant(0), lowerer.lir.constant(&[0; MARK_BYTES]));
        let is_all_heirs = ending.outputs.iter().all(|output| output.is_heir());
        for output in ending.outputs.iter().rev() {
            let exists = output.when.map_or(Affine::constant(1), |when| lowerer.affine(when));
            count = count.plus(&exists, lowerer.lir);
            if has_identity && !is_all_heirs {
                marks = with_first_mark(lowerer.lir, marks, &exists, output.is_heir());
            }
        }
        let lir = &mut *lowerer.lir;
        let count = count.emit(lir);
        if has_identity && is_all_heirs && !ending.outputs.is_empty() {
            let ones = lir.constant(&[0xff; MARK_BYTES]);
            let others = lir.op(op::LSHIFT, &[ones, count]);
            marks = lir.op(op::INVERT, &[others]);
        }
        if has_identity && ending.outputs.iter().any(|output| output.is_heir()) {
            marks = lir.op(op::LSHIFT, &[marks, self.start]);
        }
        let counted = times(lir, self.counted, 1 << OUTPUT_BITS);
        let claim = lir.op(op::ADD, &[counted, count]);
        let last = match lir.as_count(claim) {
            Some(claim) => lir.constant(&[claim as u8 | NO_RELATIVE_LOCK]),
            None => {
                let operands = [lir.padded(claim, 1), lir.constant(&[NO_RELATIVE_LOCK])];
                lir.op(op::OR, &operands)
            }
        };
        lir.cat(&[marks, last])
    }
}

/// The marks of some outputs, once one more has been put before them if it `exists`.
fn with_first_mark(lir: &mut Builder, marks: Id, exists: &Affine, is_heir: bool) -> Id {
    if let (Some(&[0, 0, later]), Some(shift)) = (lir.as_bytes(marks), exists.as_constant()) {
        let moved = if shift.is_zero() { later } else { later << 1 | u8::from(is_heir) };
        return lir.constant(&[0, 0, moved]);
    }
    let shift = exists.emit(lir);
    let moved = lir.op(op::LSHIFT, &[marks, shift]);
    if !is_heir {
        return moved;
    }
    let bit = arithmetic(lir).within(exists.clone().into(), &Range::new(0, 1));
    let parts = [lir.constant(&[0; MARK_BYTES - 1]), write_unsigned(lir, &bit, 1)];
    let bit = lir.cat(&parts);
    lir.op(op::OR, &[moved, bit])
}

/// `list`, joined from `own`, up to `copies` more of it, and an item for the rest. So the first
/// entry is certain, and the spender need not send a run of one script.
fn starting_with(lir: &mut Builder, list: Id, own: Id, copies: usize) -> Id {
    let mut known = own;
    if copies > 0 {
        let length = lir.source(Source::OwnScripts(copies), Len::up_to(2));
        let (length, all) = (lir.item(length), lir.repeated(own, copies));
        let [run, _] = cut(lir, all, length);
        known = lir.cat(&[own, run]);
    }
    let mut rest = lir.after(list, HASH_BYTES);
    if copies > 0 {
        let length = lir.source(Source::OwnScripts(copies), Len::up_to(2));
        rest = lir.off_chain(Function::Skip, &[rest, length], ANY_LENGTH);
    }
    let rest = lir.item(rest);
    lir.cat(&[known, rest])
}

/// Whether `method` reads any other input's data.
pub(super) fn reads_data(method: &Method) -> bool {
    method.shown().into_keys().any(|input| match input {
        Input::Companion(_, aspect) => aspect.is_of_data(),
        Input::KinCount | Input::Kin(..) | Input::Keeper => true,
        Input::Props | Input::State | Input::Args | Input::Value => false,
        Input::Contract | Input::Identity | Input::Fee | Input::LockTime(_) | Input::Digest => {
            false
        }
        Input::Tokens(_) | Input::Category(_) | Input::LeastCoin => false,
    })
}

/// An item that only the spends of the method at `scope` have.
pub(super) fn method_list(lir: &mut Builder, source: Source, scope: Scope) -> Id {
    let list = method_source(lir, source, scope);
    lir.item(list)
}

pub(super) fn times(lir: &mut Builder, number: Id, factor: usize) -> Id {
    let factor = lir.number(factor);
    lir.op(op::MUL, &[number, factor])
}

pub(super) fn require(lir: &mut Builder, opcode: u8, operands: &[Id], checks: &mut Checks) {
    let holds = lir.op(opcode, operands);
    checks.effects.push(lir.verify(holds, checks.scope));
}
