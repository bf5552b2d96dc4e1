//! Gives a random contract CashTokens to hold, read and pay.

use super::dice::Dice;
use super::spends::Adder;
use super::{QUICK, run};
use crate::Target;
use crate::chain::Category;
use crate::dsl::Definition;
use crate::ir::{
    Block, End, Holder, Input, Method, NodeId, Op, Output, Payee, Rest, Tokens, Type, Value, tokens,
};

/// The seeds whose contracts get these additions, on a chain that has tokens.
pub const SEEDS: std::ops::Range<u64> = 600_000..700_000;
/// The seeds whose contracts are built and run under the rules of 2025.
pub const SEEDS_OF_2025: std::ops::Range<u64> = 650_000..750_000;
pub const GOLD: Category = Category::from_bytes([9; 32]);

pub fn add(dice: &mut Dice, definition: &mut Definition) {
    let holder = if definition.contract.has_data() { Holder::Purse } else { Holder::Coin };
    for method in &mut definition.contract.methods {
        let Method { graph, body, place, .. } = method;
        let mut adder = Adder { dice, graph, place };
        let held = adder.node(Op::Read(Input::Tokens(holder), tokens::amount()), &[]);
        let mut payer = Payer { adder, holder, held };
        payer.endings(body);
        if payer.adder.dice.one_in(2) {
            let category = payer.held_category();
            let length = payer.adder.node(Op::Len, &[category]);
            let sum = payer.adder.node(Op::Add, &[held, length]);
            body.steps.push(payer.adder.mostly_true(sum));
        }
    }
    definition.validate().unwrap();
}

struct Payer<'a> {
    adder: Adder<'a>,
    holder: Holder,
    /// How many tokens it has there.
    held: NodeId,
}

impl Payer<'_> {
    fn held_category(&mut self) -> NodeId {
        self.adder.node(Op::Read(Input::Category(self.holder), tokens::CATEGORY), &[])
    }

    fn bytes(&mut self, bytes: &[u8]) -> NodeId {
        self.adder.node(Op::Const(Value::Bytes(bytes.into()), Type::bytes(bytes.len())), &[])
    }

    /// As `Output::with_tokens` makes them. The amount may be none, or out of bounds.
    fn tokens(&mut self) -> Tokens {
        let (op, by) = (
            self.adder.dice.pick(&[Op::Add, Op::Sub, Op::Div, Op::Rem]),
            self.adder.dice.pick(&[1, 2, 128, 1 << 40]),
        );
        let operands = [self.held, self.adder.number(by)];
        let amount = self.adder.node(op, &operands);
        let amount = self.adder.node(Op::Narrow(tokens::amount()), &[amount]);
        let category = match self.adder.dice.one_in(3) {
            true => self.held_category(),
            false => self.bytes(&GOLD.to_bytes()),
        };
        let category = self.adder.node(Op::Narrow(Type::bytes(32)), &[category]);
        let zero = self.adder.number(0);
        let operands = [self.adder.node(Op::Lt, &[zero, amount]), category, self.bytes(&[])];
        Tokens { category: Some(self.adder.node(Op::Cond, &operands)), amount }
    }

    fn endings(&mut self, block: &mut Block) {
        let (outputs, rest) = match &mut block.end {
            End::Outputs { outputs, rest } => (outputs, rest),
            End::Branches { arms, default } => {
                arms.iter_mut().for_each(|arm| self.endings(&mut arm.then));
                return self.endings(default);
            }
        };
        for output in outputs.iter_mut() {
            let carries = match output.payee {
                Payee::Successor { .. } => self.holder == Holder::Coin,
                Payee::KeyHash { .. } | Payee::Script { .. } => self.adder.dice.one_in(2),
                _ => false,
            };
            output.tokens = carries.then(|| self.tokens());
        }
        if self.holder == Holder::Purse && outputs.first().is_some_and(Output::is_successor) {
            let value = self.adder.node(Op::Read(Input::LeastCoin, tokens::least_coin()), &[]);
            let tokens = Some(self.tokens());
            outputs.insert(1, Output { value, payee: Payee::Purse, tokens, ..outputs[0].clone() });
        }
        if self.adder.dice.one_in(3) || outputs.iter().all(|output| output.tokens.is_none()) {
            *rest = Rest::Free;
        }
    }
}

#[test]
fn contracts_with_tokens_agree_with_the_evaluator_under_both_rules() {
    for first in [SEEDS.start, SEEDS_OF_2025.start, SEEDS.end] {
        let tally = run(Target::BitcoinCash, first..first + 15, QUICK, 1);
        assert!(tally.accepted * 10 > tally.calls && tally.compiled > 5, "{tally:?}");
    }
}
