//! What a floating method proves of the inputs that it counts, and of the one that counts it.

use super::floating::{
    ANY_LENGTH, HASH_BYTES, Inputs, Position, SEQUENCE_BYTES, method_list, require, times,
};
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::backend::splits::cut;
use crate::compile::lir::{Builder, Id, Len};
use crate::compile::lower::{Checks, Context, Repr, amount_bytes};
use crate::ir::floating::{DEFERRING, MAX_OUTPUTS, OUTPUT_BITS};
use crate::ir::{Aspect, Companion, IDENTITY_BYTES, Input, KIN_STATES, MARK_BYTES, Method};
use crate::script::op;
use crate::target::layer::{ENTRY_BYTES, preimage};

const AMOUNT_BYTES: usize = preimage::VALUE.length;

/// Adds checks to one method's block.
pub(super) struct Counter<'a> {
    pub(super) inputs: &'a Inputs<'a>,
    pub(super) lir: &'a mut Builder,
    pub(super) checks: &'a mut Checks,
    pub(super) reads_data: bool,
}

impl Counter<'_> {
    /// Gives the number of inputs that the method counts.
    pub(super) fn count(mut self, method: &Method, at: Position, context: &mut Context) -> Id {
        if method.defers() {
            self.defer();
        }
        if let Some(name) = context.read(Input::Keeper) {
            let name = name.bytes(self.lir);
            self.keeper(name);
        }
        if method.most_kin() > 0 {
            return self.kin(method.most_kin(), context);
        }
        let mut companions: Vec<&Companion> = method.seat.companions.iter().collect();
        companions.sort_by_key(|companion| companion.input);
        let mut end = at.start;
        for companion in &companions {
            end = self.companion(companion, context, at.earlier, end);
        }
        self.lir.number(companions.len())
    }

    fn require(&mut self, opcode: u8, operands: &[Id]) {
        require(self.lir, opcode, operands, self.checks);
    }

    /// Each input's value, checked against their hash in the preimage.
    fn amounts(&mut self) -> Id {
        let list = method_list(self.lir, Source::Amounts, self.checks.scope);
        let hash = self.lir.op(op::HASH256, &[list]);
        self.inputs.covenant.expect(self.lir, preimage::ALL_VALUES, hash, self.checks);
        list
    }

    /// The hash of each input's data. [`Inputs::data_hash`] ties it to the preimage.
    fn data_hashes(&mut self) -> Id {
        assert!(self.reads_data, "the list would go unchecked");
        method_list(self.lir, Source::DataHashes, self.checks.scope)
    }

    /// The `length` bytes of `bytes` that start at `offset`.
    fn bytes_at(&mut self, bytes: Id, offset: Id, length: usize) -> Id {
        let count = self.lir.number(length);
        let [_, rest] = cut(self.lir, bytes, offset);
        let [piece, _] = cut(self.lir, rest, count);
        self.lir.with_len(piece, Len::exactly(length))
    }

    fn entry(&mut self, list: Id, position: Id, size: usize) -> Id {
        let offset = times(self.lir, position, size);
        self.bytes_at(list, offset, size)
    }

    /// The input `distance` before the coin's own. A cut there refuses one before the first.
    fn back(&mut self, distance: Id) -> Id {
        let distance = self.lir.confine(distance, self.checks.scope);
        self.lir.op(op::SUB, &[self.inputs.index, distance])
    }

    /// The entries of `list` from input `first` up to the coin's own.
    fn run(&mut self, list: Id, first: Id, size: usize) -> Id {
        let [before, _] = self.inputs.around(self.lir, list, size);
        let offset = times(self.lir, first, size);
        cut(self.lir, before, offset)[1]
    }

    /// Two strings can swap places in their join only if both repeat one piece. So this checks
    /// that `run`, whose length is a multiple of `unit`'s, is all copies of `unit`.
    fn require_copies(&mut self, run: Id, unit: Id) {
        let joins = [[run, unit], [unit, run]].map(|pair| self.lir.op(op::CAT, &pair));
        self.require(op::EQUAL, &joins);
    }

    /// Checks that `entries`, joined, start with `run`.
    fn require_start(&mut self, entries: &[Id], run: Id) {
        let (all, length) = (self.lir.cat(entries), self.lir.size(run));
        let [start, _] = cut(self.lir, all, length);
        self.require(op::EQUAL, &[start, run]);
    }

    fn kin(&mut self, most: usize, context: &mut Context) -> Id {
        let covenant = self.inputs.covenant;
        let shown = |input: Input| context.read(input).expect("a spend shows its kin").clone();
        let count = shown(Input::KinCount).affine(self.lir).emit(self.lir);
        let first = self.back(count);

        let scripts = self.run(self.inputs.scripts, first, HASH_BYTES);
        self.require_copies(scripts, covenant.script_hash);
        let sequences = self.run(self.inputs.sequences, first, SEQUENCE_BYTES);
        let deferring = self.lir.constant(&DEFERRING.to_le_bytes());
        self.require_copies(sequences, deferring);

        let state = &covenant.contract.state;
        let (stored, width) =
            (shown(KIN_STATES).bytes(self.lir), layout::width(self.lir.target, state));
        let sizes = [self.lir.size(stored), times(self.lir, count, width)];
        self.require(op::NUMEQUAL, &sizes);
        // The coin's own state fills the places that are left, so that each has a valid one.
        let filler = self.lir.repeated(covenant.state, most);
        let mut rest = self.lir.op(op::CAT, &[stored, filler]);
        let mut hashes = Vec::new();
        for slot in 0..most {
            let length = self.lir.number(width);
            let [one, others] = cut(self.lir, rest, length);
            let one = self.lir.with_len(one, Len::exactly(width));
            context.inputs.push((Input::Kin(slot, Aspect::State), Repr::stored(one, state)));
            let data = self.lir.cat(&[one, covenant.identity]);
            hashes.push(self.lir.op(op::SHA256, &[data]));
            rest = others;
        }
        let list = self.data_hashes();
        let run = self.run(list, first, HASH_BYTES);
        self.require_start(&hashes, run);

        let values = (0..most).map(|slot| context.read(Input::Kin(slot, Aspect::Value)));
        if let Some(values) = values.collect::<Option<Vec<&Repr>>>() {
            let amounts: Vec<Id> = values.iter().map(|it| amount_bytes(self.lir, it)).collect();
            let list = self.amounts();
            let run = self.run(list, first, AMOUNT_BYTES);
            self.require_start(&amounts, run);
        }
        count
    }

    /// The distance to the input that the spender points to, that input, and its script. The
    /// input counts this one, unless the distance is zero.
    fn counting_input(&mut self) -> [Id; 3] {
        let distance = self.lir.source(Source::KeeperDistance, Len::up_to(1));
        let distance = self.lir.item(distance);
        let distance = self.lir.op(op::ABS, &[distance]);
        let input = self.lir.op(op::ADD, &[self.inputs.index, distance]);
        let sequence = self.entry(self.inputs.sequences, input, SEQUENCE_BYTES);
        // Its top bit is set, so the last byte reads as the negative of the claim.
        let last = self.lir.slice(sequence, MARK_BYTES, 1);
        let (claim, least) =
            (self.lir.op(op::BIN2NUM, &[last]), times(self.lir, distance, 1 << OUTPUT_BITS));
        let claim = self.lir.op(op::NEGATE, &[claim]);
        self.require(op::LESSTHANOREQUAL, &[least, claim]);
        [distance, input, self.entry(self.inputs.scripts, input, HASH_BYTES)]
    }

    fn defer(&mut self) {
        let [distance, _, script] = self.counting_input();
        self.checks.effects.push(self.lir.verify(distance, self.checks.scope));
        self.require(op::EQUAL, &[script, self.inputs.covenant.script_hash]);
    }

    /// Checks that `name` is empty, or that of a coin which counts this one.
    fn keeper(&mut self, name: Id) {
        let [distance, input, script] = self.counting_input();
        let (list, outer) = (self.data_hashes(), self.checks.scope);
        let mut checks = Checks::new(self.lir.scopes.open(outer));
        let (scope, lir) = (checks.scope, &mut *self.lir);
        let [state, identity] = [Source::KeeperState, Source::KeeperIdentity].map(|source| {
            let source = lir.source(source, ANY_LENGTH);
            // Both are empty without a keeper, so no check of theirs may run outside this block.
            let item = lir.item(source);
            lir.confine(item, scope)
        });
        let identity = lir.sized(identity, IDENTITY_BYTES);
        let [data, named] = [state, script].map(|first| {
            let both = lir.cat(&[first, identity]);
            lir.op(op::SHA256, &[both])
        });
        checks.effects.push(lir.verify(distance, scope));
        let input = lir.confine(input, scope);
        let mut inner =
            Counter { inputs: self.inputs, lir, checks: &mut checks, reads_data: false };
        let entry = inner.entry(list, input, HASH_BYTES);
        inner.require(op::EQUAL, &[entry, data]);
        inner.require(op::EQUAL, &[named, name]);

        let idle = self.lir.scopes.open(outer);
        let arms = [(scope, &checks.effects[..]), (idle, &[])]
            .map(|(scope, effects)| self.lir.block(scope, None, effects, &[]));
        let is_named = self.lir.size(name);
        self.checks.effects.push(self.lir.branch(is_named, arms, outer).0);
    }

    /// Checks what is read of a companion whose outputs stop at `end`, and gives their start.
    fn companion(&mut self, companion: &Companion, context: &Context, earlier: Id, end: Id) -> Id {
        let read = |aspect: Aspect| context.read(Input::Companion(companion.input, aspect));
        let distance = self.lir.number(companion.input);
        let input = self.back(distance);
        let script = read(Aspect::Contract).expect("a spend shows it").bytes(self.lir);
        let entry = self.entry(self.inputs.scripts, input, HASH_BYTES);
        self.require(op::EQUAL, &[entry, script]);
        if let Some(value) = read(Aspect::Value) {
            let list = self.amounts();
            let pair = [self.entry(list, input, AMOUNT_BYTES), amount_bytes(self.lir, value)];
            self.require(op::EQUAL, &pair);
        }
        let has_successors = (0..MAX_OUTPUTS)
            .any(|at| read(Aspect::NextState(at)).or(read(Aspect::NextValue(at))).is_some());
        let mut identity = self.lir.constant(&[]);
        if has_successors || read(Aspect::State).or(read(Aspect::Identity)).is_some() {
            let source = Source::DataBefore(companion.input);
            let data = context.data(self.lir, companion, source, self.checks.scope);
            let (list, whole) = (self.data_hashes(), self.lir.cat(&data));
            let pair = [self.entry(list, input, HASH_BYTES), self.lir.op(op::SHA256, &[whole])];
            self.require(op::EQUAL, &pair);
            identity = data[1];
        }

        let sequence = self.entry(self.inputs.sequences, input, SEQUENCE_BYTES);
        let operands =
            [self.lir.slice(sequence, MARK_BYTES, 1), self.lir.constant(&[MAX_OUTPUTS as u8])];
        let count = self.lir.op(op::AND, &operands);
        let count = self.lir.op(op::BIN2NUM, &[count]);
        if let Some(shown) = read(Aspect::OutputCount) {
            let shown = shown.affine(self.lir).emit(self.lir);
            self.require(op::NUMEQUAL, &[shown, count]);
        }
        let start = self.lir.op(op::SUB, &[end, count]);
        for at in 0..MAX_OUTPUTS {
            let Some(state) = read(Aspect::NextState(at)) else { continue };
            let offset = self.lir.number(at);
            let position = if at == 0 { start } else { self.lir.op(op::ADD, &[start, offset]) };
            if companion.has_identity {
                let marks = self.lir.slice(sequence, 0, MARK_BYTES);
                let operands =
                    [self.lir.op(op::RSHIFT, &[marks, position]), self.lir.constant(&[0, 0, 1])];
                // It marks only outputs of its own.
                self.require(op::AND, &operands);
            } else {
                self.require(op::LESSTHAN, &[offset, count]);
            }
            let data = [state.store(&companion.state, self.lir), identity];
            let data = self.lir.cat(&data);
            let mut expected = vec![script, self.lir.op(op::SHA256, &[data])];
            let mut output = self.entry(earlier, position, ENTRY_BYTES);
            match read(Aspect::NextValue(at)) {
                Some(value) => expected.insert(0, amount_bytes(self.lir, value)),
                None => output = self.lir.slice(output, AMOUNT_BYTES, ENTRY_BYTES - AMOUNT_BYTES),
            }
            let expected = self.lir.cat(&expected);
            self.require(op::EQUAL, &[output, expected]);
        }
        start
    }
}
