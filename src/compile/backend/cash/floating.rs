//! A floating method's place, and what it proves of the inputs that it counts and of the one that
//! counts it. `docs/floating.md` gives the argument.

use super::coin::{CATEGORY_BYTES, Coin, LINEAGE, commitment, cut_at, id_in, require};
use super::company::Neighbour;
use super::covenant::method_item;
use super::guard::bits;
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::lir::{Builder, Id, Len, Look, Routine};
use crate::compile::lower::{Affine, Checks, Context, Repr};
use crate::ir::floating::{MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS};
use crate::ir::{Aspect, Companion, Input, KIN_STATES, Method, Range};
use crate::script::op::{self, cash};
use crate::target::cash::sequence::{self, Bits};

/// Where a method stands.
pub(super) struct Position {
    /// The number of outputs before its own.
    pub(super) start: Affine,
    /// The number of inputs that it counts.
    pub(super) counted: Affine,
}

/// Adds checks to one method's block.
struct Counter<'a> {
    lir: &'a mut Builder,
    coin: &'a Coin<'a>,
    checks: &'a mut Checks,
    /// The coin's own input.
    own: Id,
}

impl Position {
    /// The bits [`sequence::CLAIM`] of an input that prescribes this many `outputs`.
    pub(super) fn claim(&self, lir: &mut Builder, method: &Method, outputs: &Affine) -> Id {
        if method.defers() {
            return lir.number(0);
        }
        let mut claim = Affine::constant(1);
        for (number, bits) in [(outputs, sequence::OUTPUTS), (&self.counted, sequence::COUNTED)] {
            let weight = 1_u32 << (bits.lowest - sequence::CLAIM.lowest);
            claim = claim.plus(&number.scaled(&weight.into(), lir), lir);
        }
        claim.emit(lir)
    }
}

pub(super) fn check_input(lir: &mut Builder, checks: &mut Checks) {
    let pair = [lir.look(Look::Whole(cash::INPUTINDEX)), lir.number(MAX_INPUTS)];
    require(lir, op::LESSTHAN, &pair, checks);
}

/// Checks all that `method` says of the other inputs, and adds its kin to `context`.
pub(super) fn position(
    lir: &mut Builder,
    coin: &Coin<'_>,
    method: &Method,
    context: &mut Context,
    checks: &mut Checks,
) -> Position {
    let own = lir.look(Look::Whole(cash::INPUTINDEX));
    let mut counter = Counter { lir, coin, checks, own };
    counter.check_first_floats(method);
    let start = counter.start(method);
    let keeper = context.read(Input::Keeper).map(|name| name.bytes(counter.lir));
    if method.defers() || keeper.is_some() {
        counter.counting_input(method.defers(), keeper);
    }
    if method.most_kin() > 0 {
        return Position { start, counted: counter.kin(method.most_kin(), context) };
    }
    let mut companions: Vec<&Companion> = method.seat.companions.iter().collect();
    companions.sort_by_key(|companion| companion.input);
    let mut end = start.emit(counter.lir);
    for companion in &companions {
        end = counter.companion(companion, context, end);
    }
    Position { start, counted: Affine::constant(companions.len()) }
}

impl Counter<'_> {
    fn require(&mut self, opcode: u8, operands: &[Id]) {
        require(self.lir, opcode, operands, self.checks);
    }

    fn read(&mut self, opcode: u8, index: Id) -> Id {
        self.lir.look_at(opcode, index, self.checks.scope)
    }

    fn expect(&mut self, opcode: u8, index: Id, expected: Id) {
        let actual = self.read(opcode, index);
        self.require(op::EQUAL, &[actual, expected]);
    }

    fn claimed(&mut self, input: Id, wanted: Bits) -> Id {
        let sequence = self.read(cash::INPUTSEQUENCENUMBER, input);
        bits(self.lir, sequence, wanted)
    }

    /// The input `distance` before the coin's own. Reading one before the first is refused.
    fn back(&mut self, distance: &Affine) -> Id {
        let own = Affine::of(self.own, Range::new(0, MAX_INPUTS));
        own.plus(&distance.negated(), self.lir).emit(self.lir)
    }

    fn check_first_floats(&mut self, method: &Method) {
        let first = self.lir.look(Look::At(cash::UTXOBYTECODE, 0));
        let mut is_known = self.lir.op(op::EQUAL, &[first, self.coin.script]);
        for companion in &method.seat.companions {
            let input = self.back(&Affine::constant(companion.input));
            let script = self.read(cash::UTXOBYTECODE, input);
            let is_this = self.lir.op(op::EQUAL, &[first, script]);
            is_known = self.lir.op(op::BOOLOR, &[is_known, is_this]);
        }
        self.checks.effects.push(self.lir.verify(is_known, self.checks.scope));
    }

    fn start(&mut self, method: &Method) -> Affine {
        if !method.needs_outputs() {
            return Affine::constant(0);
        }
        let start = self.lir.inspect(Routine::OutputsBefore as u8, &[self.own], self.checks.scope);
        self.checks.bound(self.lir, start, None, Some(MAX_EARLIER_OUTPUTS.into()));
        Affine::of(start, Range::new(0, MAX_EARLIER_OUTPUTS))
    }

    /// Gives their number. A place past that number is compared with the coin itself.
    fn kin(&mut self, most: usize, context: &mut Context) -> Affine {
        let (coin, ty) = (self.coin, &self.coin.contract.state);
        let shown = |input: Input| context.read(input).expect("a spend shows its kin").clone();
        let count = shown(Input::KinCount).affine(self.lir);
        let (stored, width) =
            (shown(KIN_STATES).bytes(self.lir), layout::width(self.lir.target, ty));
        let sizes = [self.lir.size(stored), count.scaled(&width.into(), self.lir).emit(self.lir)];
        self.require(op::EQUAL, &sizes);
        let (mut input, mut rest) = (self.back(&count), stored);
        for slot in 0..most {
            if slot > 0 {
                let operands = [self.lir.op(op::ADD1, &[input]), self.own];
                input = self.lir.op(op::MIN, &operands);
            }
            let filled = self.lir.op(op::CAT, &[rest, coin.state]);
            let [state, others] = cut_at(self.lir, filled, width);
            rest = others;
            context.inputs.push((Input::Kin(slot, Aspect::State), Repr::stored(state, ty)));
            self.expect(cash::UTXOBYTECODE, input, coin.script);
            if coin.contract.origin.is_some() {
                self.expect(cash::UTXOTOKENCATEGORY, input, coin.nft);
            }
            if coin.cargo.has_nft {
                let committed =
                    commitment(self.lir, [state, coin.lineage], coin.is_hashed(self.lir));
                self.expect(cash::UTXOTOKENCOMMITMENT, input, committed);
            }
            let is_kin = self.lir.op(op::LESSTHAN, &[input, self.own]);
            let (claim, zero) = (self.claimed(input, sequence::CLAIM), self.lir.number(0));
            let acts = self.lir.op(op::BOOLAND, &[is_kin, claim]);
            self.require(op::EQUAL, &[acts, zero]);
            if let Some(value) = context.read(Input::Kin(slot, Aspect::Value)) {
                let operands = [self.read(cash::UTXOVALUE, input), is_kin];
                let pair = [self.lir.op(op::MUL, &operands), value.affine(self.lir).emit(self.lir)];
                self.require(op::EQUAL, &pair);
            }
        }
        count
    }

    /// Checks the later input that the spender points to. If the method `defers`, that has the
    /// same script. If it is shown a `keeper`, that is its name, or empty.
    fn counting_input(&mut self, defers: bool, keeper: Option<Id>) {
        let distance = self.lir.source(Source::KeeperDistance, Len::up_to(1));
        let distance = self.lir.item(distance);
        let input = self.lir.op(op::ADD, &[self.own, distance]);
        let operands = [distance, self.claimed(input, sequence::COUNTED)];
        self.require(op::LESSTHANOREQUAL, &operands);
        if defers {
            self.require(op::LESSTHAN, &[self.own, input]);
            self.expect(cash::UTXOBYTECODE, input, self.coin.script);
        }
        let Some(name) = keeper else { return };
        let outer = self.checks.scope;
        let state = method_item(self.lir, Source::KeeperState, LINEAGE, outer);
        let lineage = method_item(self.lir, Source::KeeperIdentity, LINEAGE, outer);
        let data = self.lir.cat(&[state, lineage]);

        let mut named = Checks::new(self.lir.scopes.open(outer));
        Counter { lir: self.lir, checks: &mut named, ..*self }.keeper(input, [data, lineage], name);
        // Without a keeper the items mean nothing, so nobody may change them.
        let mut idle = Checks::new(self.lir.scopes.open(outer));
        let nothing = self.lir.constant(&[]);
        for item in [data].into_iter().chain((!defers).then_some(distance)) {
            require(self.lir, op::EQUAL, &[item, nothing], &mut idle);
        }
        let arms = [named, idle].map(|it| self.lir.block(it.scope, None, &it.effects, &[]));
        let is_named = self.lir.size(name);
        self.checks.effects.push(self.lir.branch(is_named, arms, outer).0);
    }

    /// Checks that the coin at `input` has this name. Its `data` is shown only if it has a lineage.
    ///
    /// The script cannot tell where a stranger's lineage starts. But a true one starts with its
    /// genesis, which comes nowhere else, so any other cut gives a name that no coin has.
    fn keeper(&mut self, input: Id, [data, lineage]: [Id; 2], name: Id) {
        self.require(op::LESSTHAN, &[self.own, input]);
        let actual = self.read(cash::UTXOTOKENCOMMITMENT, input);
        let (hashed, nothing) = (self.lir.op(op::SHA256, &[data]), self.lir.constant(&[]));
        let ways = [[data, actual], [hashed, actual], [data, nothing]]
            .map(|pair| Affine::boolean(self.lir, op::EQUAL, &pair));
        let is_true = Affine::connect(self.lir, op::BOOLOR, &ways).emit(self.lir);
        self.checks.effects.push(self.lir.verify(is_true, self.checks.scope));

        let nft = self.read(cash::UTXOTOKENCATEGORY, input);
        let script = self.read(cash::UTXOBYTECODE, input);
        let [category, capability] = cut_at(self.lir, nft, CATEGORY_BYTES);
        self.checks.effects.push(self.lir.verify(capability, self.checks.scope));
        // A coin that has the NFT of a true name is a covenant, so its script is P2SH32.
        let parts = [lineage, id_in(self.lir, script)];
        let operands = [category, self.lir.cat(&parts)];
        let actual = self.lir.inspect(Routine::Descend as u8, &operands, self.checks.scope);
        self.require(op::EQUAL, &[actual, name]);
    }

    /// Checks what is shown of a companion whose outputs stop at `end`, and gives their start.
    fn companion(&mut self, companion: &Companion, context: &Context, end: Id) -> Id {
        let input = self.back(&Affine::constant(companion.input));
        let data = Source::DataBefore(companion.input);
        let neighbour = Neighbour { companion, context, input, data };
        let lineage = neighbour.check(self.lir, self.checks);
        let count = self.claimed(input, sequence::OUTPUTS);
        if let Some(shown) = neighbour.shown(Aspect::OutputCount) {
            let shown = shown.affine(self.lir).emit(self.lir);
            self.require(op::EQUAL, &[shown, count]);
        }
        let start = self.lir.op(op::SUB, &[end, count]);
        for at in (0..MAX_OUTPUTS).filter(|at| neighbour.shown(Aspect::NextState(*at)).is_some()) {
            let offset = self.lir.number(at);
            self.require(op::LESSTHAN, &[offset, count]);
            let index = if at == 0 { start } else { self.lir.op(op::ADD, &[start, offset]) };
            neighbour.check_successor(self.lir, (at, index), lineage, self.checks);
        }
        start
    }
}
