//! The proof that a coin is genuine, on OP_CAT Layer: it looks two transactions back.
//!
//! The parent shows one of its inputs, whose sequence marks this coin's output. The grandparent
//! shows that input's script. If that is this script or the minter's, it ran, checked its own
//! coin in the same way, prescribed each output that it marked, and marked no other.

use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::backend::splits::split;
use crate::compile::lir::{Builder, Id, Len, Scope};
use crate::compile::lower::read_unsigned;
use crate::ir::{Contract, IDENTITY_BYTES, MARK_BYTES, Origin};
use crate::script::op;
use crate::target::layer::{ENTRY_BYTES, MAX_ANCESTOR_ENTRIES};

const VERSION_BYTES: usize = 4;
/// A version, a lock time, and two lists with their counts.
const MAX_TRANSACTION: Len = Len::up_to(8 + 2 * (1 + MAX_ANCESTOR_ENTRIES * ENTRY_BYTES));

/// What the signed preimage shows of the coin.
pub(super) struct Coin {
    /// Its position among its parent's outputs.
    pub(super) index: Id,
    pub(super) parent: Id,
    pub(super) script_hash: Id,
    pub(super) state: Id,
    pub(super) identity: Id,
}

/// The transaction that made the coin.
struct Parent {
    /// The input that the spender points to.
    entry: Id,
    /// The number of inputs, and all that follows that number.
    count: Id,
    inputs: Id,
}

/// The checks of one block.
struct Proof<'a> {
    lir: &'a mut Builder,
    scope: Scope,
    effects: Vec<Id>,
}

/// The item that has the transaction which made the coin.
pub(super) fn parent(lir: &mut Builder) -> Id {
    let halves =
        [Source::ParentHead, Source::ParentTail].map(|half| lir.source(half, MAX_TRANSACTION));
    let parent = lir.off_chain(Function::Cat, &halves, MAX_TRANSACTION);
    lir.item(parent)
}

/// The identity of the coin that minted this one. A successor needs none and sends no bytes, which
/// `OP_NUM2BIN` makes 32 zeros. It leaves an identity as it is.
fn minter(lir: &mut Builder) -> Id {
    let [minter, own] =
        [Source::Minter, Source::Identity].map(|it| lir.source(it, Len::exactly(IDENTITY_BYTES)));
    let is_successor = lir.off_chain(Function::Equal, &[minter, own], Len::up_to(1));
    let choices = [lir.constant(&[]), minter, is_successor];
    let sent = lir.off_chain(Function::Choose, &choices, Len::up_to(IDENTITY_BYTES));
    let sent = lir.item(sent);
    lir.padded(sent, IDENTITY_BYTES)
}

/// The effects that the root block needs.
pub(super) fn prove(lir: &mut Builder, contract: &Contract, coin: &Coin) -> Vec<Id> {
    let mut root = Proof { lir, scope: Scope::ROOT, effects: Vec::new() };
    let (Parent { entry, count, inputs }, index) = (root.parent(coin.parent), coin.index);
    let grandparent = root.lir.source(Source::Grandparent, MAX_TRANSACTION);
    let grandparent = root.lir.item(grandparent);
    if contract.origin == Some(Origin::Minted) {
        let script = root.marking_script(entry, index, grandparent);
        let minter = minter(root.lir);
        let minted = minted_identity(root.lir, script, minter);
        let ways = [[script, coin.script_hash], [minted, coin.identity]]
            .map(|pair| root.lir.op(op::EQUAL, &pair));
        root.require(op::BOOLOR, &ways);
        return root.effects;
    }
    let mut heir = root.inner();
    // A first coin shows no grandparent, so nothing may read one outside this block.
    let shown = heir.lir.confine(grandparent, heir.scope);
    let script = heir.marking_script(entry, index, shown);
    heir.require(op::EQUAL, &[script, coin.script_hash]);
    let heir = heir.block();

    let mut first = root.inner();
    first.genesis(contract, coin, entry, index);
    // The successor must read this transaction's outputs, and no covenant has bounded them.
    first.outputs(count, inputs);
    let first = first.block();

    let has_grandparent = root.lir.size(grandparent);
    root.effects.push(root.lir.branch(has_grandparent, [heir, first], Scope::ROOT).0);
    root.effects
}

pub(super) fn minted_identity(lir: &mut Builder, contract: Id, identity: Id) -> Id {
    let both = lir.cat(&[contract, identity]);
    lir.op(op::SHA256, &[both])
}

impl Proof<'_> {
    /// A block inside this one.
    fn inner(&mut self) -> Proof<'_> {
        Proof { scope: self.lir.scopes.open(self.scope), lir: self.lir, effects: Vec::new() }
    }

    fn require(&mut self, opcode: u8, operands: &[Id]) {
        let holds = self.lir.op(opcode, operands);
        self.effects.push(self.lir.verify(holds, self.scope));
    }

    fn block(self) -> Id {
        self.lir.block(self.scope, None, &self.effects, &[])
    }

    /// Checks that `transaction` is the one that `outpoint` names, and gives the output's index.
    fn follow(&mut self, outpoint: Id, transaction: Id) -> Id {
        let txids = [self.lir.op(op::HASH256, &[transaction]), self.lir.slice(outpoint, 0, 32)];
        self.require(op::EQUAL, &txids);
        let index = self.lir.slice(outpoint, 32, 4);
        self.lir.op(op::BIN2NUM, &[index])
    }

    /// The count that follows `skipped` bytes, and the entries after it.
    fn list(&mut self, bytes: Id, skipped: Id) -> (Id, Id) {
        let one = self.lir.number(1);
        let pieces = split(self.lir, bytes, &[skipped, one]);
        let byte = self.lir.with_len(pieces[1], Len::exactly(1));
        let count = read_unsigned(self.lir, byte);
        let operands = [count.limbs[0].emit(self.lir), self.lir.number(MAX_ANCESTOR_ENTRIES)];
        self.require(op::LESSTHANOREQUAL, &operands);
        (operands[0], pieces[2])
    }

    fn offset(&mut self, position: Id) -> Id {
        let size = self.lir.number(ENTRY_BYTES);
        self.lir.op(op::MUL, &[position, size])
    }

    fn entry(&mut self, entries: Id, position: Id) -> Id {
        let lengths = [self.offset(position), self.lir.number(ENTRY_BYTES)];
        let entry = split(self.lir, entries, &lengths)[1];
        self.lir.with_len(entry, Len::exactly(ENTRY_BYTES))
    }

    /// The outputs that follow `count` inputs.
    fn outputs(&mut self, count: Id, inputs: Id) -> Id {
        let length = self.offset(count);
        self.list(inputs, length).1
    }

    fn parent(&mut self, parent: Id) -> Parent {
        let version = self.lir.number(VERSION_BYTES);
        let (count, inputs) = self.list(parent, version);
        let position = self.lir.source(Source::ParentInput, Len::up_to(2));
        let position = self.lir.item(position);
        // The split refuses a negative one.
        self.require(op::LESSTHAN, &[position, count]);
        Parent { entry: self.entry(inputs, position), count, inputs }
    }

    /// Checks that the parent's input marks output `index`, and gives that input's script hash.
    fn marking_script(&mut self, input: Id, index: Id, grandparent: Id) -> Id {
        let marks = self.lir.slice(input, ENTRY_BYTES - 4, MARK_BYTES);
        let (shifted, lowest) =
            (self.lir.op(op::RSHIFT, &[marks, index]), self.lir.constant(&[0, 0, 1]));
        self.require(op::AND, &[shifted, lowest]);
        let spent = self.follow(input, grandparent);
        let version = self.lir.number(VERSION_BYTES);
        let (count, inputs) = self.list(grandparent, version);
        let outputs = self.outputs(count, inputs);
        let output = self.entry(outputs, spent);
        self.lir.slice(output, 8, 32)
    }

    /// The coin is output 0 of the transaction that spent its genesis outpoint, in its first state.
    fn genesis(&mut self, contract: &Contract, coin: &Coin, input: Id, index: Id) {
        let outpoint = self.lir.slice(input, 0, 36);
        let identity = self.lir.op(op::SHA256, &[outpoint]);
        self.require(op::EQUAL, &[identity, coin.identity]);
        self.require(op::NOT, &[index]);
        if let Some(initial) = &contract.initial {
            let initial = layout::encode(self.lir.target, &contract.state, initial);
            let initial = self.lir.constant(&initial);
            self.require(op::EQUAL, &[coin.state, initial]);
        }
    }
}
