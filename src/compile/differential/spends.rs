//! Adds to a random contract what it may read of its own spend, and the outputs that go with that.

use super::dice::Dice;
use super::{QUICK, run};
use crate::dsl::Definition;
use crate::ir::{
    Block, End, Graph, Input, Lock, Method, NodeId, Op, Output, Payee, Place, Rest, Step, Type,
    Value, spend,
};
use crate::{Instance, Target};

/// The seeds whose contracts get these additions.
pub const SEEDS: std::ops::Range<u64> = 500_000..600_000;

pub fn add(dice: &mut Dice, definition: &mut Definition, target: Target) {
    for method in &mut definition.contract.methods {
        let Method { graph, body, place, .. } = method;
        let mut adder = Adder { dice, graph, place };
        adder.endings(body, target.spec().anchors.is_ok());
        if adder.dice.one_in(2) {
            let lock = adder.dice.pick(&[Lock::Height, Lock::Time]);
            let lock_time = adder.read(Input::LockTime(lock));
            body.steps.push(adder.mostly_true(lock_time));
        }
        if adder.dice.one_in(2) {
            let operands = [adder.read(Input::Digest), adder.number(7), adder.number(2)];
            let bytes = adder.node(Op::Slice, &operands);
            let number = adder.node(Op::FromBytes, &[bytes]);
            body.steps.push(adder.mostly_true(number));
        }
        method.enforce_lock_read();
    }
    definition.validate().unwrap();
}

/// `instance`, with choices for what `method` reads. It rolls no dice if that is nothing.
pub fn choose(dice: &mut Dice, method: &Method, instance: &Instance) -> Instance {
    method.facts().fold(instance.clone(), |instance, (input, _)| match input {
        Input::Fee if dice.one_in(2) => instance.with_fee(dice.pick(&[0, 128, 20_000, 20_001])),
        Input::LockTime(_) => instance.with_lock_time(dice.pick(&[
            0,
            128,
            499_999_998,
            499_999_999,
            500_000_000,
            1 << 31,
            u32::MAX - 1,
            u32::MAX,
        ])),
        _ => instance,
    })
}

/// Adds to one method.
pub struct Adder<'a> {
    pub dice: &'a mut Dice,
    pub graph: &'a mut Graph,
    pub place: &'a Place,
}

impl Adder<'_> {
    pub fn node(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.graph.push(op, operands.to_vec(), self.place.clone()).unwrap()
    }

    fn read(&mut self, input: Input) -> NodeId {
        self.node(Op::Read(input, spend::type_of(input).unwrap()), &[])
    }

    pub fn number(&mut self, number: i64) -> NodeId {
        self.node(Op::Const(Value::Int(number.into()), Type::int(number, number)), &[])
    }

    fn check(&mut self, op: Op, operands: [NodeId; 2]) -> Step {
        let condition = self.node(op, &operands);
        Step::Check { label: "holds".into(), condition, place: self.place.clone() }
    }

    pub fn mostly_true(&mut self, number: NodeId) -> Step {
        let five = self.number(5);
        let operands = [self.node(Op::Rem, &[number, five]), self.number(3)];
        self.check(Op::Le, operands)
    }

    fn endings(&mut self, block: &mut Block, has_anchors: bool) {
        let (outputs, rest) = match &mut block.end {
            End::Outputs { outputs, rest } => (outputs, rest),
            End::Branches { arms, default } => {
                arms.iter_mut().for_each(|arm| self.endings(&mut arm.then, has_anchors));
                return self.endings(default, has_anchors);
            }
        };
        for output in outputs.iter_mut() {
            match output.payee {
                _ if self.dice.one_in(2) => {}
                Payee::Data { bytes } => output.payee = Payee::Pushes { bytes },
                Payee::KeyHash { .. } if has_anchors => output.payee = Payee::Anchor,
                _ => {}
            }
        }
        if let [Output { when: None, value, .. }, ..] = outputs.as_mut_slice()
            && self.dice.one_in(2)
        {
            let fee = self.read(Input::Fee);
            let coin = self.node(Op::Read(Input::Value, Type::amount()), &[]);
            let left = self.node(Op::Sub, &[coin, fee]);
            *value = self.node(Op::Narrow(Type::amount()), &[left]);
            let operands = [fee, self.number(20_000)];
            block.steps.push(self.check(Op::Le, operands));
            *rest = Rest::Nothing;
        }
    }
}

#[test]
fn contracts_that_read_their_spends_agree_with_the_evaluator() {
    for &target in Target::all() {
        let tally = run(target, SEEDS.start..SEEDS.start + 30, QUICK, 1);
        assert!(tally.accepted * 10 > tally.calls && tally.compiled > 20, "{tally:?}");
    }
}
