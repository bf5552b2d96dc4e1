//! An ending's outputs, each compared part by part with the transaction's.

use super::coin::{
    CATEGORY_BYTES, Coin, MUTABLE, PURSE_INDEX, commitment, cut_at, is_hashed, require, script_of,
};
use super::covenant::{Covenant, method_item};
use super::guard;
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::compile::backend::splits::cut;
use crate::compile::lir::{Builder, Id, Look};
use crate::compile::lower::{Affine, Checks, Lowerer, pay_to_key_hash, write_unsigned};
use crate::compile::middle::{Body, Ending};
use crate::ir::tokens::MAX_TOKENS;
use crate::ir::{Block, MAX_MONEY, Output, Payee, Range, Rest};
use crate::script::op::{self, cash};
use crate::target::cash::sequence;

/// A check of the transaction, for which an ending supplies one operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Demand {
    /// What this opcode reads of output 0.
    First(u8),
    /// At most one output follows this many, and it has no token.
    Change,
    /// The bits of its own sequence that a floating coin sets.
    Claim,
    /// Those that a coin with a minting NFT sets.
    Heirs,
}

/// The demands that every ending leaves to the root.
pub(super) struct Shared {
    pub(super) demands: Vec<Demand>,
}

/// What an ending has asked for so far.
struct Asked<'a> {
    shared: &'a Shared,
    /// The operand of each shared demand.
    operands: Vec<Id>,
    checks: &'a mut Checks,
}

/// What one output must be.
struct Wanted {
    /// Each opcode that reads a part of it, and that part.
    parts: Vec<(u8, Id)>,
    /// Whether it has an NFT whose category the spender chooses.
    is_fresh: bool,
    /// The data behind its commitment, if nobody else could work that out.
    published: Option<Id>,
}

impl Demand {
    pub(super) fn check(self, lir: &mut Builder, operand: Id, checks: &mut Checks) {
        let own = lir.look(Look::Own(cash::INPUTSEQUENCENUMBER));
        let actual = match self {
            Demand::First(opcode) => lir.look(Look::At(opcode, 0)),
            Demand::Change => return guard::check_change(lir, operand, checks),
            Demand::Claim => guard::bits(lir, own, sequence::CLAIM),
            Demand::Heirs => guard::bits(lir, own, sequence::HEIRS),
        };
        require(lir, op::EQUAL, &[actual, operand], checks);
    }
}

impl Shared {
    pub(super) fn of(coin: &Coin<'_>, bodies: &[Body]) -> Shared {
        let (contract, mut demands) = (coin.contract, Vec::new());
        let endings = Vec::from_iter(bodies.iter().flat_map(|body| body.root.endings()));
        let firsts: Option<Vec<&Output>> = endings
            .iter()
            .map(|ending| ending.outputs.first().filter(|output| output.when.is_none()))
            .collect();
        if let Some(firsts) = firsts
            && !contract.floats()
            && contract.methods.iter().all(|method| method.seat.first_output == 0)
        {
            let always = [cash::OUTPUTVALUE, cash::OUTPUTBYTECODE, cash::OUTPUTTOKENCATEGORY];
            demands.extend(always.map(Demand::First));
            let is_carrying = |output: &&&Output| {
                output.tokens.is_some()
                    || output.is_heir() && coin.cargo.has_nft
                    || layout::carried(&output.payee, &contract.state).is_some()
            };
            // A check in an ending takes three bytes. A shared one takes three, and one more in
            // each ending that has no need of it.
            let carrying = firsts.iter().filter(is_carrying).count();
            let is_shorter = 3 * carrying > 3 + firsts.len() - carrying;
            if is_shorter {
                demands.push(Demand::First(cash::OUTPUTTOKENCOMMITMENT));
            }
            if is_shorter || carrying > 0 && firsts.iter().all(|output| output.tokens.is_none()) {
                demands.push(Demand::First(cash::OUTPUTTOKENAMOUNT));
            }
        }
        let wanted = [
            (Demand::Change, endings.iter().all(|ending| ending.rest == Rest::Change)),
            (Demand::Claim, contract.floats()),
            (Demand::Heirs, coin.cargo.is_minting),
        ];
        demands.extend(wanted.into_iter().filter_map(|(it, is_wanted)| is_wanted.then_some(it)));
        Shared { demands }
    }
}

impl Asked<'_> {
    /// Leaves `operand` for the root, if the demand is a shared one.
    fn share(&mut self, demand: Demand, operand: Id) -> bool {
        let found = self.shared.demands.iter().position(|shared| *shared == demand);
        found.map(|at| self.operands[at] = operand).is_some()
    }

    /// Checks the output at `index`, which always exists.
    fn output(&mut self, lir: &mut Builder, index: Id, wanted: &Wanted) {
        let (is_first, scope) = (lir.as_count(index) == Some(0), self.checks.scope);
        for &(opcode, part) in &wanted.parts {
            if !(is_first && self.share(Demand::First(opcode), part)) {
                let actual = lir.look_at(opcode, index, scope);
                require(lir, op::EQUAL, &[actual, part], self.checks);
            }
        }
        if wanted.is_fresh {
            let category = lir.look_at(cash::OUTPUTTOKENCATEGORY, index, scope);
            if is_first {
                self.share(Demand::First(cash::OUTPUTTOKENCATEGORY), category);
            }
            let confined = lir.confine(category, scope);
            let pair = [cut_at(lir, confined, CATEGORY_BYTES)[1], lir.constant(&[MUTABLE])];
            require(lir, op::EQUAL, &pair, self.checks);
        }
    }

    /// Checks the output at `index` if it `exists`. If not, output 0 is read, to no effect.
    fn optional_output(&mut self, lir: &mut Builder, index: Id, exists: &Affine, wanted: &Wanted) {
        let (exists, scope) = (exists.emit(lir), self.checks.scope);
        let index =
            if lir.as_count(index) == Some(0) { index } else { lir.op(op::MUL, &[index, exists]) };
        let mut pairs: Vec<[Id; 2]> =
            wanted.parts.iter().map(|it| [lir.look_at(it.0, index, scope), it.1]).collect();
        if wanted.is_fresh {
            let category = lir.look_at(cash::OUTPUTTOKENCATEGORY, index, scope);
            let (size, length) = (lir.size(category), lir.number(CATEGORY_BYTES));
            let length = lir.op(op::MIN, &[size, length]);
            let [_, capability] = cut(lir, category, length);
            pairs.push([capability, lir.constant(&[MUTABLE])]);
        }
        let equal: Vec<Affine> =
            pairs.iter().map(|it| Affine::boolean(lir, op::EQUAL, it)).collect();
        let is_right = Affine::connect(lir, op::BOOLAND, &equal).emit(lir);
        require(lir, op::LESSTHANOREQUAL, &[exists, is_right], self.checks);
    }
}

impl Covenant<'_> {
    /// Checks an ending, and gives its operand for each of the shared demands.
    pub(super) fn ending(
        &self,
        lowerer: &mut Lowerer<'_>,
        ending: &Ending,
        checks: &mut Checks,
    ) -> Vec<Id> {
        let nothing = lowerer.lir.constant(&[]);
        let operands = vec![nothing; self.shared.demands.len()];
        let mut asked = Asked { shared: self.shared, operands, checks };
        let (mut count, mut heirs) = (Affine::constant(0), Affine::constant(0));
        let mut published = Vec::new();
        for output in &ending.outputs {
            lowerer.lir.here = output.place.clone();
            let wanted = self.wanted(lowerer, output);
            let exists = output.when.map_or(Affine::constant(1), |when| lowerer.affine(when));
            published.extend(wanted.published.map(|data| lowerer.optional(data, output.when)));
            let lir = &mut *lowerer.lir;
            let index = self.position.start.plus(&count, lir).emit(lir);
            if output.when.is_none() {
                asked.output(lir, index, &wanted);
                waive_bounds(lir, &wanted, asked.checks);
            } else {
                asked.optional_output(lir, index, &exists, &wanted);
            }
            count = count.plus(&exists, lir);
            if output.is_heir() {
                heirs = heirs.plus(&exists, lir);
            }
        }
        let lir = &mut *lowerer.lir;
        lir.here = self.method.place.clone();
        if self.publishes(lir) {
            let published = lir.cat(&published);
            let shown = method_item(lir, Source::Published, lir[published].len, self.scope);
            require(lir, op::EQUAL, &[shown, published], asked.checks);
        }
        let end = self.position.start.plus(&count, lir).emit(lir);
        match ending.rest {
            Rest::Change if asked.share(Demand::Change, end) => {}
            Rest::Change => guard::check_change(lir, end, asked.checks),
            Rest::Nothing => guard::check_alone(lir, end, asked.checks),
            Rest::Free => {}
        }
        if self.coin.contract.floats() {
            let claim = self.position.claim(lir, self.method, &count);
            asked.share(Demand::Claim, claim);
        }
        let claimed = heirs.emit(lir);
        asked.share(Demand::Heirs, claimed);
        guard::check_family(lir, self, ending, &heirs, asked.checks);
        asked.operands
    }

    /// Whether any ending of the method makes a coin of another contract with a hashed commitment.
    fn publishes(&self, lir: &Builder) -> bool {
        self.method.body.endings().into_iter().flat_map(Block::outputs).any(|output| {
            matches!(&output.payee, Payee::Contract { layout, is_minted, .. }
                if is_hashed(lir, layout, *is_minted))
        })
    }

    fn wanted(&self, lowerer: &mut Lowerer<'_>, output: &Output) -> Wanted {
        let (coin, nothing) = (self.coin, lowerer.lir.constant(&[]));
        let value = lowerer.number(output.value, &Range::new(0, MAX_MONEY));
        let script = self.script(lowerer, &output.payee);
        let amount = output.tokens.map(|it| lowerer.number(it.amount, &Range::new(0, MAX_TOKENS)));
        let mut wanted = Wanted {
            parts: vec![(cash::OUTPUTVALUE, value), (cash::OUTPUTBYTECODE, script)],
            is_fresh: false,
            published: None,
        };
        let (category, committed) = match &output.payee {
            Payee::Successor { state } if coin.cargo.has_nft => {
                let data = [lowerer.next_state(*state, coin.contract), coin.lineage];
                let is_hashed = coin.is_hashed(lowerer.lir);
                (Some(coin.nft), commitment(lowerer.lir, data, is_hashed))
            }
            Payee::Contract { state, layout, is_minted, .. }
                if *is_minted || layout.takes_room() =>
            {
                let state = lowerer.stored(*state, layout);
                let lir = &mut *lowerer.lir;
                let lineage = if *is_minted { lir.cat(&[coin.lineage, coin.id]) } else { nothing };
                let is_hashed = is_hashed(lir, layout, *is_minted);
                wanted.published = is_hashed.then(|| lir.cat(&[state, lineage]));
                wanted.is_fresh = !is_minted;
                (is_minted.then_some(coin.nft), commitment(lir, [state, lineage], is_hashed))
            }
            _ => match output.tokens.and_then(|tokens| tokens.category) {
                Some(category) => (Some(lowerer.bytes(category)), nothing),
                // An output with no category has no commitment and no amount.
                None => {
                    wanted.parts.push((cash::OUTPUTTOKENCATEGORY, nothing));
                    return wanted;
                }
            },
        };
        wanted.parts.extend(category.map(|category| (cash::OUTPUTTOKENCATEGORY, category)));
        wanted.parts.push((cash::OUTPUTTOKENCOMMITMENT, committed));
        wanted.parts.push((cash::OUTPUTTOKENAMOUNT, amount.unwrap_or(nothing)));
        wanted
    }

    fn script(&self, lowerer: &mut Lowerer<'_>, payee: &Payee) -> Id {
        match *payee {
            Payee::Successor { .. } => self.coin.script,
            Payee::Purse => lowerer.lir.look(Look::At(cash::UTXOBYTECODE, PURSE_INDEX)),
            Payee::Script { script } => lowerer.bytes(script),
            Payee::KeyHash { hash } => {
                let hash = lowerer.bytes(hash);
                pay_to_key_hash(lowerer.lir, &[], hash)
            }
            Payee::Contract { id, .. } => {
                let id = lowerer.bytes(id);
                if id == self.coin.id { self.coin.script } else { script_of(lowerer.lir, id) }
            }
            Payee::Data { bytes } => {
                let bytes = lowerer.bytes(bytes);
                let lir = &mut *lowerer.lir;
                let count = Affine::length_of(lir, bytes).into();
                let parts = [lir.constant(&[op::RETURN]), write_unsigned(lir, &count, 1), bytes];
                lir.cat(&parts)
            }
            Payee::Pushes { bytes } => {
                let parts = [lowerer.lir.constant(&[op::RETURN]), lowerer.bytes(bytes)];
                lowerer.lir.cat(&parts)
            }
            Payee::Anchor => unreachable!("the target is known to lack anchors"),
        }
    }
}

/// Consensus bounds an output's amounts, and so any number that is equal to one of them.
fn waive_bounds(lir: &Builder, wanted: &Wanted, checks: &mut Checks) {
    for &(opcode, part) in &wanted.parts {
        match opcode {
            cash::OUTPUTVALUE => checks.waive(lir, part, &Range::new(0, MAX_MONEY)),
            cash::OUTPUTTOKENAMOUNT => checks.waive(lir, part, &Range::new(0, MAX_TOKENS)),
            _ => {}
        }
    }
}
