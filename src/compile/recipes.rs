//! Writes out the spender's side of the graph: how to fill holes, make items and read them back.

use rustc_hash::FxHashMap;

use super::lir::{Graph, Id, Kind};
use crate::artifact::recipe::{Formula, Function, Recipe, Source};
use crate::script::{number, op};

/// What an honest spender computes for these nodes.
pub(super) fn computing(lir: &Graph, results: &[Id]) -> Recipe {
    export(lir, results, None)
}

/// The same, after a step for each of the graph's suggestions.
pub(super) fn suggesting(lir: &Graph, results: &[Id]) -> Recipe {
    let suggested = lir.suggestions.iter().map(|(truth, _)| *truth);
    let mut recipe = computing(lir, &Vec::from_iter(suggested.chain(results.iter().copied())));
    recipe.results.drain(..lir.suggestions.len());
    recipe
}

/// These nodes as computed from an unlocking stack that holds `items`.
pub(super) fn recovering(lir: &Graph, results: &[Id], items: &[Id]) -> Recipe {
    export(lir, results, Some(&items.iter().copied().zip(0..).collect()))
}

fn export(lir: &Graph, results: &[Id], stack: Option<&FxHashMap<Id, usize>>) -> Recipe {
    let mut writer = Writer::default();
    let mut written: FxHashMap<Id, u32> = FxHashMap::default();
    let mut pending: Vec<Id> = results.iter().rev().copied().collect();
    while let Some(&id) = pending.last() {
        if written.contains_key(&id) {
            pending.pop();
            continue;
        }
        let needs: &[Id] = match &lir[id].kind {
            Kind::Item { .. } if stack.is_some() => {
                lir.joined.get(&id).map_or(&[], std::slice::from_ref)
            }
            Kind::Item { value, .. } | Kind::Hole(value) => std::slice::from_ref(value),
            _ => &lir[id].operands,
        };
        let Some(operands) =
            needs.iter().map(|id| written.get(id).copied()).collect::<Option<Vec<u32>>>()
        else {
            pending.extend(needs.iter().rev());
            continue;
        };
        let step: u32 = match stack.and_then(|stack| stack.get(&id)) {
            Some(position) => writer.step(Formula::Read(Source::Item(*position))),
            None => writer.node(&lir[id].kind, &operands),
        };
        written.insert(id, step);
    }
    Recipe { steps: writer.steps, results: results.iter().map(|id| written[id]).collect() }
}

#[derive(Default)]
struct Writer {
    steps: Vec<Formula>,
    known: FxHashMap<Formula, u32>,
}

impl Writer {
    fn step(&mut self, step: Formula) -> u32 {
        *self.known.entry(step).or_insert_with_key(|step| {
            self.steps.push(step.clone());
            self.steps.len() as u32 - 1
        })
    }

    fn apply(&mut self, function: Function, operands: &[u32]) -> u32 {
        self.step(Formula::Apply(function, operands.to_vec()))
    }

    fn number(&mut self, value: usize) -> u32 {
        self.step(Formula::Bytes(number::encode(&value.into())))
    }

    fn with(&mut self, function: Function, operand: u32, constant: usize) -> u32 {
        let constant = self.number(constant);
        self.apply(function, &[operand, constant])
    }

    fn node(&mut self, kind: &Kind, operands: &[u32]) -> u32 {
        match (kind, operands) {
            (Kind::Const(bytes), _) => self.step(Formula::Bytes(bytes.clone())),
            (Kind::Source(source), _) => self.step(Formula::Read(*source)),
            (Kind::OffChain(function), _) => self.apply(*function, operands),
            (Kind::Choose, _) => self.apply(Function::Choose, operands),
            (Kind::Size, _) => self.apply(Function::Size, operands),
            (Kind::Op(opcode), _) => self.opcode(*opcode, operands),
            (Kind::Slice { start: 0, length, .. }, &[whole]) => {
                self.with(Function::Take, whole, *length)
            }
            (Kind::Slice { start, length, .. }, &[whole]) => {
                let rest = self.with(Function::Skip, whole, *start);
                self.with(Function::Take, rest, *length)
            }
            (_, &[same]) => same,
            // An item that is never sent.
            _ => self.number(0),
        }
    }

    fn opcode(&mut self, opcode: u8, operands: &[u32]) -> u32 {
        let (a, b): (u32, u32) = (operands[0], operands[operands.len() - 1]);
        let (function, operands): (Function, Vec<u32>) = match opcode {
            op::CAT => (Function::Cat, vec![a, b]),
            op::NUM2BIN => (Function::Pad, vec![a, b]),
            op::BIN2NUM => (Function::Trim, vec![a]),
            op::EQUAL => (Function::Equal, vec![a, b]),
            op::ADD => (Function::Add, vec![a, b]),
            op::SUB => (Function::Sub, vec![a, b]),
            op::MUL => (Function::Mul, vec![a, b]),
            op::DIV => (Function::Div, vec![a, b]),
            op::MOD => (Function::Rem, vec![a, b]),
            op::MIN => (Function::Min, vec![a, b]),
            op::MAX => (Function::Max, vec![a, b]),
            op::ABS => (Function::Abs, vec![a]),
            op::LESSTHAN => (Function::Less, vec![a, b]),
            op::SHA256 => (Function::Sha256, vec![a]),
            op::RIPEMD160 => (Function::Ripemd160, vec![a]),
            op::ADD1 => (Function::Add, vec![a, self.number(1)]),
            op::SUB1 => (Function::Sub, vec![a, self.number(1)]),
            op::NEGATE => (Function::Sub, vec![self.number(0), a]),
            op::NOT => (Function::Less, vec![self.opcode(op::ABS, &[a]), self.number(1)]),
            op::NOTZERO => (Function::Less, vec![self.number(0), self.opcode(op::ABS, &[a])]),
            op::BOOLAND => (Function::Min, [a, b].map(|id| self.opcode(op::NOTZERO, &[id])).into()),
            op::BOOLOR => (Function::Max, [a, b].map(|id| self.opcode(op::NOTZERO, &[id])).into()),
            op::NUMEQUAL => {
                (Function::Equal, [a, b].map(|id| self.opcode(op::BIN2NUM, &[id])).into())
            }
            op::NUMNOTEQUAL => {
                (Function::Less, vec![self.opcode(op::NUMEQUAL, &[a, b]), self.number(1)])
            }
            op::LESSTHANOREQUAL => (Function::Less, vec![a, self.opcode(op::ADD1, &[b])]),
            op::WITHIN => {
                let above = self.opcode(op::LESSTHANOREQUAL, &[operands[1], a]);
                (Function::Min, vec![above, self.opcode(op::LESSTHAN, &[a, b])])
            }
            op::HASH256 => (Function::Sha256, vec![self.opcode(op::SHA256, &[a])]),
            op::HASH160 => (Function::Ripemd160, vec![self.opcode(op::SHA256, &[a])]),
            // In a spend that passes, a signature check tells only whether there is a signature.
            op::CHECKSIG => {
                (Function::Less, vec![self.number(0), self.apply(Function::Size, &[a])])
            }
            _ => unreachable!(
                "opcode {opcode:#x} is not foldable, and no target with it takes hints"
            ),
        };
        self.apply(function, &operands)
    }
}
