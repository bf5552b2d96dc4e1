//! The coin that is being spent, and the forms of its NFT.

use crate::artifact::nft::{self, Cargo, GENERATION_BYTES};
use crate::artifact::recipe::Source;
use crate::artifact::{layout, storage};
use crate::compile::backend::splits::cut;
use crate::compile::lir::{Builder, Id, Len, Look, Routine, Scope};
use crate::compile::lower::{Affine, Checks, Context, Repr, own_state, props};
use crate::ir::tokens::MAX_TOKENS;
use crate::ir::{Contract, Holder, Input, MAX_MONEY, Op, Origin, Range, Type};
use crate::script::op::{self, cash};

/// The bytes of a category. Its capability follows, if it has one.
pub(super) const CATEGORY_BYTES: usize = 32;
pub(super) const MUTABLE: u8 = 1;
const MINTING: u8 = 2;
/// A lineage that is sent as an item. A longer one only costs its spender more.
pub(super) const LINEAGE: Len = Len::up_to(8 * GENERATION_BYTES);
/// The purse is this input, and was this output of the coin's parent.
pub(super) const PURSE_INDEX: usize = 1;

/// What all methods read of their coin.
pub(super) struct Coin<'a> {
    pub(super) contract: &'a Contract,
    pub(super) cargo: Cargo,
    pub(super) script: Id,
    pub(super) id: Id,
    /// Its category with its capability, and without.
    pub(super) nft: Id,
    pub(super) category: Id,
    pub(super) state: Id,
    /// Empty unless it is minted.
    pub(super) lineage: Id,
}

pub(super) fn require(lir: &mut Builder, opcode: u8, operands: &[Id], checks: &mut Checks) {
    let holds = lir.op(opcode, operands);
    checks.effects.push(lir.verify(holds, checks.scope));
}

/// The first `length` bytes, and the rest.
pub(super) fn cut_at(lir: &mut Builder, bytes: Id, length: usize) -> [Id; 2] {
    let at = lir.number(length);
    let [start, rest] = cut(lir, bytes, at);
    [lir.with_len(start, Len::exactly(length)), rest]
}

pub(super) fn is_hashed(lir: &Builder, state: &Type, is_minted: bool) -> bool {
    nft::is_hashed(lir.cash_rules, layout::width(lir.target, state), is_minted)
}

/// The commitment of a coin with this state and this lineage.
pub(super) fn commitment(lir: &mut Builder, data: [Id; 2], is_hashed: bool) -> Id {
    let data = lir.cat(&data);
    if is_hashed { lir.op(op::SHA256, &[data]) } else { data }
}

/// The locking script of the contract with this id.
pub(super) fn script_of(lir: &mut Builder, id: Id) -> Id {
    let parts = [lir.constant(&[op::HASH256, 32]), id, lir.constant(&[op::EQUAL])];
    lir.cat(&parts)
}

/// The id in a locking script, if that is P2SH32.
pub(super) fn id_in(lir: &mut Builder, script: Id) -> Id {
    let [_, rest] = cut_at(lir, script, 2);
    cut_at(lir, rest, 32)[0]
}

impl<'a> Coin<'a> {
    /// Adds to the root's `checks` that the coin has the NFT and the purse that it should.
    pub(super) fn new(lir: &mut Builder, contract: &'a Contract, checks: &mut Checks) -> Coin<'a> {
        let (cargo, nothing) = (Cargo::of(lir.target, contract), lir.constant(&[]));
        let script = lir.look(Look::Own(cash::UTXOBYTECODE));
        let nft = lir.look(Look::Own(cash::UTXOTOKENCATEGORY));
        let id = id_in(lir, script);
        let mut coin = Coin {
            contract,
            cargo,
            script,
            id,
            nft,
            category: nft,
            state: nothing,
            lineage: nothing,
        };
        if cargo.has_nft {
            let [category, capability] = cut_at(lir, nft, CATEGORY_BYTES);
            let wanted = lir.constant(&[if cargo.is_minting { MINTING } else { MUTABLE }]);
            require(lir, op::EQUAL, &[capability, wanted], checks);
            coin.category = category;
            [coin.state, coin.lineage] = coin.data(lir, checks);
        }
        if cargo.has_purse {
            let (purse, scope) = (lir.number(PURSE_INDEX), checks.scope);
            let own = lir.look(Look::Own(cash::OUTPOINTTXHASH));
            let pair = [lir.look_at(cash::OUTPOINTTXHASH, purse, scope), own];
            require(lir, op::EQUAL, &pair, checks);
            let pair = [lir.look_at(cash::OUTPOINTINDEX, purse, scope), purse];
            require(lir, op::EQUAL, &pair, checks);
        }
        coin
    }

    pub(super) fn is_minted(&self) -> bool {
        self.contract.origin == Some(Origin::Minted)
    }

    pub(super) fn is_hashed(&self, lir: &Builder) -> bool {
        nft::is_hashed(lir.cash_rules, storage::width(lir.target, self.contract), self.is_minted())
    }

    /// Its state and its lineage.
    fn data(&self, lir: &mut Builder, checks: &mut Checks) -> [Id; 2] {
        let width = storage::width(lir.target, self.contract);
        let (own, nothing) = (lir.look(Look::Own(cash::UTXOTOKENCOMMITMENT)), lir.constant(&[]));
        match (self.is_hashed(lir), self.is_minted()) {
            (false, false) if width == 0 => [nothing; 2],
            (false, false) => [lir.with_len(own, Len::exactly(width)), nothing],
            (false, true) => cut_at(lir, own, width),
            (true, is_minted) => {
                let state = lir.source(Source::State, Len::exactly(width));
                let lineage = lir.source(Source::Identity, LINEAGE);
                let data = match is_minted {
                    true => [lir.sized_item(state, 0, width), lir.item(lineage)],
                    false => [lir.item(state), nothing],
                };
                let shown = commitment(lir, data, true);
                require(lir, op::EQUAL, &[shown, own], checks);
                data
            }
        }
    }

    /// What every method can read. It adds to the root's `checks`.
    pub(super) fn context(&self, lir: &mut Builder, checks: &mut Checks) -> Context {
        let value = lir.look(Look::Own(cash::UTXOVALUE));
        let identity = match self.is_minted() {
            true => {
                lir.inspect(Routine::Descend as u8, &[self.category, self.lineage], Scope::ROOT)
            }
            false => self.category,
        };
        let mut inputs = vec![
            (Input::Props, props(lir, &self.contract.props)),
            (Input::State, own_state(lir, self.state, self.contract)),
            (Input::Value, Affine::of(value, Range::new(0, MAX_MONEY)).into()),
            (Input::Contract, Repr::Bytes(self.id)),
            (Input::Identity, Repr::Bytes(identity)),
        ];
        let mut holders = vec![(Holder::Coin, self.category, Look::Own(cash::UTXOTOKENAMOUNT))];
        if self.cargo.has_purse {
            let category = lir.look(Look::At(cash::UTXOTOKENCATEGORY, PURSE_INDEX));
            holders.push((Holder::Purse, category, Look::At(cash::UTXOTOKENAMOUNT, PURSE_INDEX)));
        }
        for (holder, mut category, amount) in holders {
            if lir[category].len.max > CATEGORY_BYTES && self.reads(Input::Category(holder)) {
                // A capability would make it longer than its type allows.
                let size = lir.size(category);
                checks.bound(lir, size, None, Some(CATEGORY_BYTES.into()));
                category = lir.with_len(category, Len::up_to(CATEGORY_BYTES));
            }
            let amount = Affine::of(lir.look(amount), Range::new(0, MAX_TOKENS));
            inputs.push((Input::Tokens(holder), amount.into()));
            inputs.push((Input::Category(holder), Repr::Bytes(category)));
        }
        Context { inputs }
    }

    fn reads(&self, wanted: Input) -> bool {
        let mut nodes = self.contract.methods.iter().flat_map(|method| method.graph.iter());
        nodes.any(|(_, node)| matches!(node.op, Op::Read(input, _) if input == wanted))
    }
}
