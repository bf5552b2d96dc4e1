//! The proof that a coin is genuine, on OP_CAT Layer: it looks two transactions back.
//!
//! The parent shows one of its inputs, whose sequence marks this coin's output. The grandparent
//! shows that input's script. If that is this script or the minter's, it ran, checked its own
//! coin in the same way, prescribed each output that it marked, and marked no other.

use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::flow::{Flow, Id, Len};
use crate::ir::{Contract, IDENTITY_BYTES, MARK_BYTES, Origin};
use crate::script::op;

/// A hashed input or output, in the bytes that a transaction's id covers.
const ENTRY: usize = 72;
const VERSION: usize = 4;
/// A greater count takes more than one byte.
const MAX_COUNT: usize = 252;
const MAX_TRANSACTION: Len = Len::up_to(10 + 2 * MAX_COUNT * ENTRY);

/// What the signed preimage shows of the coin.
pub(super) struct Coin {
    pub(super) outpoint: Id,
    pub(super) script_hash: Id,
    pub(super) state: Id,
    pub(super) identity: Id,
}

/// The transaction that made the coin.
struct Parent {
    /// The input that the spender points to.
    entry: Id,
    /// The coin's position among the outputs.
    index: Id,
    /// The number of inputs, and all that follows that number.
    count: Id,
    inputs: Id,
}

struct Proof<'a> {
    flow: &'a mut Flow,
    scope: u32,
    effects: Vec<Id>,
}

/// The root's effects. `free_scope` and the one after it belong to no other block.
pub(super) fn prove(flow: &mut Flow, contract: &Contract, coin: &Coin, free_scope: u32) -> Vec<Id> {
    let mut root: Proof<'_> = Proof { flow, scope: 0, effects: Vec::new() };
    let Parent { entry, index, count, inputs } = root.parent(coin.outpoint);
    let grandparent: Id = root.flow.source(Source::Grandparent, MAX_TRANSACTION);
    let grandparent: Id = root.flow.item(grandparent);
    if contract.origin == Some(Origin::Minted) {
        let script: Id = root.marking_script(entry, index, grandparent);
        let minter: Id = root.flow.source(Source::Minter, Len::exactly(IDENTITY_BYTES));
        let minter: Id = root.flow.field(minter, 0, IDENTITY_BYTES);
        let minted: Id = root.flow.minted_identity(script, minter);
        let ways: [Id; 2] = [[script, coin.script_hash], [minted, coin.identity]]
            .map(|pair| root.flow.op(op::EQUAL, &pair));
        root.require(op::BOOLOR, &ways);
        return root.effects;
    }
    let mut heir: Proof<'_> = Proof { flow: root.flow, scope: free_scope, effects: Vec::new() };
    // A first coin shows no grandparent, so nothing may read one outside this block.
    let shown: Id = heir.flow.pin(grandparent, free_scope, MAX_TRANSACTION);
    let script: Id = heir.marking_script(entry, index, shown);
    heir.require(op::EQUAL, &[script, coin.script_hash]);
    let heir: Id = heir.block();
    let mut first: Proof<'_> =
        Proof { flow: root.flow, scope: free_scope + 1, effects: Vec::new() };
    first.genesis(contract, coin, entry, index);
    // The successor must read this transaction's outputs, and no covenant has bounded them.
    first.outputs(count, inputs);
    let first: Id = first.block();
    let has_grandparent: Id = root.flow.size(grandparent);
    root.effects.push(root.flow.branch(has_grandparent, [heir, first], 0).0);
    root.effects
}

impl Flow {
    pub(super) fn minted_identity(&mut self, contract: Id, identity: Id) -> Id {
        let both: Id = self.cat(&[contract, identity]);
        self.op(op::SHA256, &[both])
    }
}

impl Proof<'_> {
    fn require(&mut self, opcode: u8, operands: &[Id]) {
        let holds: Id = self.flow.op(opcode, operands);
        self.effects.push(self.flow.verify(holds, self.scope));
    }

    fn block(self) -> Id {
        self.flow.block(self.scope, None, &self.effects, &[])
    }

    /// Checks that `transaction` is the one that `outpoint` names, and gives the output's index.
    fn follow(&mut self, outpoint: Id, transaction: Id) -> Id {
        let txids: [Id; 2] =
            [self.flow.op(op::HASH256, &[transaction]), self.flow.slice(outpoint, 0, 32)];
        self.require(op::EQUAL, &txids);
        let index: Id = self.flow.slice(outpoint, 32, 4);
        self.flow.op(op::BIN2NUM, &[index])
    }

    /// The count that follows `skipped` bytes, and the entries after it.
    fn list(&mut self, bytes: Id, skipped: Id) -> (Id, Id) {
        let one: Id = self.flow.number(1);
        let pieces: Vec<Id> = self.flow.pieces(bytes, &[skipped, one]);
        let byte: Id = self.flow.pin(pieces[1], 0, Len::exactly(1));
        let count: crate::compile::lower::number::Num = self.flow.read_unsigned(byte);
        let operands: [Id; 2] =
            [self.flow.materialise(&count.limbs[0]), self.flow.number(MAX_COUNT)];
        self.require(op::LESSTHANOREQUAL, &operands);
        (operands[0], pieces[2])
    }

    fn offset(&mut self, position: Id) -> Id {
        let size: Id = self.flow.number(ENTRY);
        self.flow.op(op::MUL, &[position, size])
    }

    fn entry(&mut self, entries: Id, position: Id) -> Id {
        let lengths: [Id; 2] = [self.offset(position), self.flow.number(ENTRY)];
        let entry: Id = self.flow.pieces(entries, &lengths)[1];
        self.flow.pin(entry, 0, Len::exactly(ENTRY))
    }

    /// The outputs that follow `count` inputs.
    fn outputs(&mut self, count: Id, inputs: Id) -> Id {
        let length: Id = self.offset(count);
        self.list(inputs, length).1
    }

    fn parent(&mut self, outpoint: Id) -> Parent {
        let halves: [Id; 2] = [Source::ParentHead, Source::ParentTail]
            .map(|half| self.flow.source(half, MAX_TRANSACTION));
        let parent: Id = self.flow.calc(Function::Cat, &halves, MAX_TRANSACTION);
        let parent: Id = self.flow.item(parent);
        let index: Id = self.follow(outpoint, parent);
        let version: Id = self.flow.number(VERSION);
        let (count, inputs): (Id, Id) = self.list(parent, version);
        let position: Id = self.flow.source(Source::ParentInput, Len::up_to(2));
        let position: Id = self.flow.item(position);
        // The split refuses a negative one.
        self.require(op::LESSTHAN, &[position, count]);
        Parent { entry: self.entry(inputs, position), index, count, inputs }
    }

    /// Checks that the parent's input marks output `index`, and gives that input's script hash.
    fn marking_script(&mut self, input: Id, index: Id, grandparent: Id) -> Id {
        let marks: Id = self.flow.slice(input, ENTRY - 4, MARK_BYTES);
        let (shifted, lowest): (Id, Id) =
            (self.flow.op(op::RSHIFT, &[marks, index]), self.flow.constant(&[0, 0, 1]));
        self.require(op::AND, &[shifted, lowest]);
        let spent: Id = self.follow(input, grandparent);
        let version: Id = self.flow.number(VERSION);
        let (count, inputs): (Id, Id) = self.list(grandparent, version);
        let outputs: Id = self.outputs(count, inputs);
        let output: Id = self.entry(outputs, spent);
        self.flow.slice(output, 8, 32)
    }

    /// The coin is output 0 of the transaction that spent its genesis outpoint, in its first state.
    fn genesis(&mut self, contract: &Contract, coin: &Coin, input: Id, index: Id) {
        let outpoint: Id = self.flow.slice(input, 0, 36);
        let identity: Id = self.flow.op(op::SHA256, &[outpoint]);
        self.require(op::EQUAL, &[identity, coin.identity]);
        self.require(op::NOT, &[index]);
        if let Some(initial) = &contract.initial {
            let initial: Id =
                self.flow.constant(&layout::encode(self.flow.target, &contract.state, initial));
            self.require(op::EQUAL, &[coin.state, initial]);
        }
    }
}
