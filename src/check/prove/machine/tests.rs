//! Short random scripts on random items, run on terms and by the VM.

use std::time::Duration;

use fastrand::Rng;

use super::*;
use crate::artifact::Parts;
use crate::artifact::program::{Code, Instruction};
use crate::chain::{Flags, OutPoint, SpendCase, Token, Transaction, TxIn, TxOut};
use crate::check::prove::smt::{self, Solver};
use crate::check::prove::terms::{Constant, Model, all, cat};
use crate::contracts::counter::Counter;
use crate::script::{number, push};
use crate::{Artifact, Dynamic, Level, Target, build_artifact, build_artifact_at};

const ITEMS: usize = 7;

/// A script, and the values on which it is tried.
struct Trial {
    parts: Parts,
    codes: Vec<Code>,
    /// From the top.
    items: Vec<Vec<u8>>,
    lock_time: u32,
    sequence: u32,
    version: u32,
}

/// What the machine makes of a trial.
struct Outcome {
    model: Model,
    /// That each unknown has the trial's value.
    pins: Vec<(Term, Constant)>,
    demands: Term,
    /// From the top, down to the last item that was reached.
    stack: Vec<Term>,
    drawn: usize,
}

fn item(rng: &mut Rng) -> Vec<u8> {
    const EDGES: [u8; 8] = [0, 0, 1, 2, 0x7f, 0x80, 0x81, 0xff];
    match rng.u8(..8) {
        0..3 => number::encode(&rng.i32(-2..9).into()),
        3 => number::encode(&(rng.i64(..) >> rng.u8(20..60)).into()),
        4 => number::encode(&(499_999_999 + rng.i32(0..3)).into()),
        5 => (0..rng.usize(..10)).map(|_| rng.u8(..)).collect(),
        _ => (0..rng.usize(1..4)).map(|_| EDGES[rng.usize(..8)]).collect(),
    }
}

/// The opcodes that need no signature, no other opcode and no more of the transaction than a trial has.
fn plain_opcodes(rules: super::super::spend::Rules) -> Vec<u8> {
    let is_plain = |opcode: &u8| {
        !matches!(*opcode,
            op::IF..=op::ENDIF | cash::DEFINE | cash::INVOKE | op::CHECKSIG | op::CHECKSIGVERIFY
            | op::CHECKSIGFROMSTACK | op::CHECKSIGFROMSTACKVERIFY | cash::INPUTINDEX..
        )
    };
    (op::NOP..=u8::MAX).filter(|opcode| rules.knows(*opcode)).filter(is_plain).collect()
}

impl Trial {
    fn new(parts: &Parts, last: u8, rng: &mut Rng) -> Trial {
        let rules = super::super::spend::Rules::of(parts.target, Default::default(), false);
        let (opcodes, mut codes) = (plain_opcodes(rules), Vec::new());
        for _ in 0..rng.usize(..4) {
            let opcode = Code::Op(opcodes[rng.usize(..opcodes.len())]);
            match rng.u8(..8) {
                0 | 1 => codes.push(Code::Push(item(rng))),
                2 => codes.extend([Code::Op(op::IF + rng.u8(..2)), opcode, Code::Op(op::ENDIF)]),
                3 => codes.push(Code::Op(op::CAT)),
                _ => codes.push(opcode),
            }
        }
        if last == op::FROMALTSTACK && rng.bool() {
            codes.insert(0, Code::Op(op::TOALTSTACK));
        } else if let (op::EQUALVERIFY | op::NUMEQUALVERIFY, true) = (last, rng.bool()) {
            codes.push(Code::Op(op::DUP));
        }
        // These need a count that is seen to be small.
        if let op::PICK | op::ROLL | cash::LSHIFTNUM | cash::RSHIFTNUM = last {
            codes.extend([Code::Push(vec![3]), Code::Op(op::MIN)]);
        }
        codes.push(Code::Op(last));
        let mut field = || [0, 5, 1 << 22 | 5, 499_999_999, 500_000_001, u32::MAX][rng.usize(..6)];
        let (lock_time, sequence, version) = (field(), field(), rng.u32(1..3));
        let items = (0..ITEMS).map(|_| item(rng)).collect();
        Trial { parts: parts.clone(), codes, items, lock_time, sequence, version }
    }

    fn template(&self, codes: impl IntoIterator<Item = Code>) -> Template {
        let place = &self.parts.contract.place;
        let instructions = codes.into_iter().map(|code| Instruction { code, place: place.clone() });
        Template { depth: 0, instructions: instructions.collect(), holes: Default::default() }
    }

    /// Each item's length is known, bounded or free, so that every kind of rule is used.
    fn on_terms(&self, rng: &mut Rng, is_bounded: bool) -> Option<Outcome> {
        terms::reset();
        let spend = Spend::new(&self.parts, &self.parts.contract.methods[0], false);
        let (template, mut machine) = (self.template(self.codes.clone()), Machine::new(&spend));
        let fields = [
            (spend.lock_time, self.lock_time),
            (spend.sequence, self.sequence),
            (spend.version, self.version),
        ];
        let mut pins =
            Vec::from_iter(fields.map(|(term, value)| (term, Constant::Int(value.into()))));
        for (depth, value) in self.items.iter().enumerate() {
            let item = machine.item(depth);
            pins.extend([
                (item.len(), Constant::Int(value.len().into())),
                (item, Constant::Bytes(value.clone())),
            ]);
            match rng.u8(u8::from(is_bounded)..3) {
                0 => {}
                1 => terms::assume(item.len().le(value.len() + 1)),
                _ => terms::assume(item.len().is(value.len())),
            }
        }
        terms::settle();
        let mut model = Model::default();
        pins.iter().for_each(|(term, value)| model.give(*term, value.clone()));
        let code = code::of_script(spend.rules, &template, &[]).ok()?;
        let paths = machine.block(vec![Path::default()], &code, 0).ok()?;
        let mut taken =
            paths.into_iter().filter(|path| path.conditions.iter().all(|it| model.holds(*it)));
        let (path, other) = (taken.next().expect("one path is taken"), taken.next());
        assert!(other.is_none());
        let demands = all(path.demands.iter().map(|it| it.holds).chain(path.conditions));
        let stack = path.stack.into_iter().rev().collect();
        (path.drawn <= ITEMS).then_some(Outcome { model, pins, demands, stack, drawn: path.drawn })
    }

    /// The stack that the VM has after the last opcode, from the top, unless it fails before.
    fn on_vm(&self) -> Option<Vec<Vec<u8>>> {
        let Parts { contract, target, mut program, sources, .. } = self.parts.clone();
        program.scripts =
            vec![self.template(self.codes.iter().cloned().chain([Code::Op(op::RETURN)]))];
        let artifact: Artifact = Artifact::assemble(contract, target, program, sources, None);
        let locking = artifact.locking(&Dynamic::record::<&str>([])).unwrap();
        let (script, mut input) = (locking.covenant_scripts()[0], TxIn::new(OutPoint::null()));
        let mut items = Vec::from_iter(self.items.iter().rev().cloned());
        items.extend((script != locking.script()).then(|| script.to_vec()));
        match locking.0.leaves.first() {
            Some(leaf) => input.witness = [items, vec![leaf.control_block.clone()]].concat(),
            None => items.iter().for_each(|item| push::write(&mut input.script_sig, item)),
        }
        input.sequence = self.sequence;
        let (version, lock_time) = (self.version, self.lock_time);
        let transaction =
            Transaction { version, lock_time, inputs: vec![input], outputs: Vec::new() };
        let case =
            SpendCase::new(target, transaction, vec![TxOut::new(1, locking.script())]).unwrap();
        let mut left = None;
        let _verdict = case.trace(0, Flags::Consensus, |step| {
            if step.place.is_some_and(|it| (it.opcode, it.offset + 1) == (op::RETURN, script.len()))
            {
                left = Some(Vec::from_iter(step.stack().map(<[u8]>::to_vec)));
            }
        });
        left.map(|stack| stack.into_iter().rev().collect())
    }
}

fn pinned((term, value): &(Term, Constant)) -> Term {
    match value {
        Constant::Int(number) => term.is(number.clone()),
        Constant::Bytes(value) => term.is(bytes(&value[..])),
    }
}

/// Gives `check` each trial that the VM passes, once the machine has agreed on it.
fn trials(each: usize, is_bounded: bool, mut check: impl FnMut(&Trial, Outcome, &[Vec<u8>])) {
    for &target in Target::all() {
        let (artifact, mut rng) =
            (build_artifact_at(Counter, target, Level::Plain).unwrap(), Rng::with_seed(19));
        let rules = super::super::spend::Rules::of(target, Default::default(), false);
        for opcode in plain_opcodes(rules) {
            let mut passed = 0;
            for _ in 0..200 {
                let trial = Trial::new(&artifact.parts, opcode, &mut rng);
                let Some(mut outcome) = trial.on_terms(&mut rng, is_bounded) else { continue };
                // A count of millions takes long, and shows no more.
                let made = cat(outcome.stack.iter().copied().chain([outcome.demands.encoded()]));
                let huge = made.find(|_, node| {
                    let is_sized = matches!(node.op, terms::Op::Padded | terms::Op::Little);
                    (is_sized && outcome.model.int(node.of[1]) > 600.into()).then_some(())
                });
                if huge.is_some() {
                    continue;
                }
                let name = format!("{target}: {:02x?} on {:02x?}", trial.codes, trial.items);
                let left = trial.on_vm();
                assert_eq!(outcome.model.holds(outcome.demands), left.is_some(), "{name}");
                let Some(left) = left else { continue };
                let made = outcome.stack.iter().map(|item| outcome.model.bytes(*item));
                let made = Vec::from_iter(made.chain(trial.items[outcome.drawn..].iter().cloned()));
                assert_eq!(made, left, "{name}");
                check(&trial, outcome, &left);
                passed += 1;
                if passed == each {
                    break;
                }
            }
            assert!(passed > 0, "no trial of {} passes on {target}", op::name(target, opcode));
        }
    }
}

#[test]
fn each_opcode_agrees_with_the_vm_before_and_after_its_demands_are_assumed() {
    trials(6, false, |trial, outcome, left| {
        terms::assume(outcome.demands);
        terms::settle();
        let stack = Vec::from_iter(outcome.stack.iter().map(|item| item.rebuilt()));
        outcome.pins.iter().for_each(|pin| terms::assume(pinned(pin)));
        terms::settle();
        assert!(!terms::is_absurd(), "{:02x?} on {:02x?}", trial.codes, trial.items);
        for (item, expected) in stack.into_iter().zip(left) {
            let is_right = item.is(bytes(&expected[..])).rebuilt();
            assert!(!is_right.is_false(), "{:02x?} on {:02x?}", trial.codes, trial.items);
        }
    });
}

/// A query that ruled out a real run would prove what is false.
#[test]
#[ignore = "needs z3"]
fn with_z3_each_theory_allows_the_vms_run_and_no_other() {
    let solver = Solver::start(&super::super::Prover::new().solver).unwrap();
    trials(1, true, |trial, outcome, left| {
        let made = outcome.stack.iter().zip(left).map(|(item, left)| item.is(bytes(&left[..])));
        let (pins, is_right) = (all(outcome.pins.iter().map(pinned)), outcome.demands & all(made));
        let ask = |goal: Term| smt::in_each_theory(&solver, goal, Duration::from_secs(60));
        let name = format!("{:02x?} on {:02x?}", trial.codes, trial.items);
        assert!(ask(!(pins & is_right)).iter().all(|it| *it != Some(true)), "{name}");
        assert!(ask(pins.implies(is_right)).iter().all(|it| *it != Some(false)), "{name}");
    });
}

#[test]
fn the_inspecting_opcodes_read_what_the_vm_reads() {
    use crate::chain::{Capability, Category};
    let artifact = build_artifact(Counter, Target::BitcoinCash).unwrap();
    let category = Category::from_bytes([7; 32]);
    let tokens = [
        Token::fungible(category, 9),
        Token::nft(category, Capability::Immutable, vec![1]),
        Token { amount: 3, ..Token::nft(category, Capability::Mutable, vec![]) },
        Token::nft(category, Capability::Minting, vec![2; 128]),
    ];
    let plain = TxOut::new(5, [op::ONE]);
    for output in tokens.iter().map(|it| plain.clone().with_token(it)).chain([plain.clone()]) {
        terms::reset();
        let spend = Spend::new(&artifact.parts, &artifact.parts.contract.methods[0], false);
        for opcode in cash::OUTPUTVALUE..=cash::OUTPUTTOKENAMOUNT {
            let coin = TxOut::new(1, [op::ZERO, opcode]);
            let transaction =
                Transaction::new(vec![TxIn::new(OutPoint::null())], vec![output.clone()]);
            let (case, mut top) =
                (SpendCase::new(artifact.target(), transaction, vec![coin]), Vec::new());
            let _verdict = case.unwrap().trace(0, Flags::Consensus, |step| {
                top = step.stack().last().unwrap_or_default().to_vec();
            });
            if List::read_by(opcode) == List::Outputs {
                let part = spend.read(opcode, 0);
                terms::assume(if part.is_string() { part } else { part.encoded() }.is(bytes(top)));
            }
        }
        terms::settle();
        assert!(!terms::is_absurd(), "the model of an output rules out {output:?}");
        assert_eq!(spend.token_in(&mut Model::default(), List::Outputs, 0), output.token());
    }
}

/// Doublings, sums, comparisons, zeros before a number, and picks from a table of multiples.
fn chain(rng: &mut Rng) -> Vec<Code> {
    let (ops, push) = (|ops: &[u8]| Vec::from_iter(ops.iter().copied().map(Code::Op)), Code::Push);
    let mut codes = Vec::new();
    for _ in 0..rng.usize(4..12) {
        let other = [vec![push(vec![rng.u8(1..4)])], ops(&[op::PICK])].concat();
        codes.extend(match rng.u8(..7) {
            0 => ops(&[op::DUP, op::ADD]),
            1 | 2 => [other, ops(&[op::ADD + rng.u8(..2)])].concat(),
            3 => [other, vec![push(vec![0])], ops(&[op::SWAP, op::CAT, op::SUB])].concat(),
            4 => [other, ops(&[op::DUP2, op::LESSTHAN, op::ROLL, op::NIP])].concat(),
            5 => ops(&[op::DUP, op::DUP, op::ADD, op::ROT, op::ADD]),
            _ => {
                let table = ops(&[op::DUP, op::DUP, op::ADD, op::DUP2, op::ADD, op::SWAP, op::ROT]);
                let place = [
                    push(vec![]),
                    push(vec![5]),
                    Code::Op(op::PICK),
                    Code::Op(op::ABS),
                    push(vec![3]),
                ];
                [table, place.into(), ops(&[op::MIN, op::PICK])].concat()
            }
        });
    }
    codes
}

#[test]
fn a_chain_that_is_multiplied_out_agrees_with_the_vm() {
    let artifact = build_artifact_at(Counter, Target::Tapscript, Level::Plain).unwrap();
    let (mut rng, mut compared) = (Rng::with_seed(19), 0);
    for _ in 0..80 {
        let items =
            (0..ITEMS).map(|_| number::encode(&(rng.i32(-9_000..9_000) >> rng.u8(..14)).into()));
        let items = items.collect();
        let trial = Trial {
            items,
            codes: chain(&mut rng),
            ..Trial::new(&artifact.parts, op::NOP, &mut rng)
        };
        let Some(mut outcome) = trial.on_terms(&mut rng, false) else { continue };
        let (name, left) = (format!("{:02x?} on {:02x?}", trial.codes, trial.items), trial.on_vm());
        assert_eq!(outcome.model.holds(outcome.demands), left.is_some(), "{name}");
        let Some(left) = left else { continue };
        terms::assume(outcome.demands);
        terms::settle();
        // Only beside a wide product is so short a chain multiplied out.
        let (top, wide) =
            (outcome.stack[0].signed().rebuilt(), terms::number_in(Span::at_least(1)));
        let is_right = (top * wide).is(wide * number::decode(&left[0]));
        if let Some((_, goal)) = terms::multiplied_out(&terms::facts(), is_right) {
            assert!(outcome.model.holds(goal), "{name}");
            compared += 1;
        }
    }
    assert!(compared > 30, "{compared}");
}
