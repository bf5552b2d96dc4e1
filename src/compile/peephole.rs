//! Replaces runs of stack shuffles with the shortest that have the same effect, from a table that
//! a breadth-first search makes.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::artifact::program::{Code, Instruction};
use crate::script::op;

/// How deep the table's shuffles reach, and the most bytes that one takes.
const DEPTH: u8 = 6;
const MAX_BYTES: usize = 3;
/// The most shuffles that are replaced at once.
const MAX_RUN: usize = 6;

/// An opcode, with the count before it for `OP_PICK` and `OP_ROLL`.
type Shuffle = (u8, Option<u8>);

/// What a run does to the top `DEPTH` items, and how many of them it needs.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Effect {
    items: Vec<u8>,
    reach: u8,
}

impl Effect {
    fn none() -> Effect {
        Effect { items: (0..DEPTH).rev().collect(), reach: 0 }
    }

    fn then(&self, (opcode, count): Shuffle) -> Option<Effect> {
        // The items taken, and those left, counted from the deepest taken.
        let (taken, left): (usize, Vec<usize>) = match (opcode, count.map(usize::from)) {
            (op::DROP, None) => (1, vec![]),
            (op::DROP2, None) => (2, vec![]),
            (op::DUP, None) => (1, vec![0, 0]),
            (op::DUP2, None) => (2, vec![0, 1, 0, 1]),
            (op::DUP3, None) => (3, vec![0, 1, 2, 0, 1, 2]),
            (op::NIP, None) => (2, vec![1]),
            (op::OVER, None) => (2, vec![0, 1, 0]),
            (op::OVER2, None) => (4, vec![0, 1, 2, 3, 0, 1]),
            (op::ROT, None) => (3, vec![1, 2, 0]),
            (op::ROT2, None) => (6, vec![2, 3, 4, 5, 0, 1]),
            (op::SWAP, None) => (2, vec![1, 0]),
            (op::SWAP2, None) => (4, vec![2, 3, 0, 1]),
            (op::TUCK, None) => (2, vec![1, 0, 1]),
            (op::PICK, Some(depth)) => (depth + 1, (0..=depth).chain([0]).collect()),
            (op::ROLL, Some(depth)) => (depth + 1, (1..=depth).chain([0]).collect()),
            _ => return None,
        };
        let (kept, moved) = self.items.split_at(self.items.len().checked_sub(taken)?);
        let items: Vec<u8> =
            kept.iter().copied().chain(left.into_iter().map(|at| moved[at])).collect();
        Some(Effect { items, reach: self.reach.max(DEPTH.saturating_sub(kept.len() as u8)) })
    }
}

fn size(run: &[Shuffle]) -> usize {
    run.iter().map(|(_, count)| 1 + usize::from(count.is_some())).sum()
}

/// For each effect's items, its shortest run and that run's reach.
type Table = FxHashMap<Vec<u8>, (Vec<Shuffle>, u8)>;

static SHORTEST: LazyLock<Table> = LazyLock::new(|| {
    let plain = (op::DROP2..=op::TUCK).map(|opcode| (opcode, None));
    let counted = (2..DEPTH).flat_map(|depth| [(op::PICK, Some(depth)), (op::ROLL, Some(depth))]);
    let shuffles: Vec<Shuffle> = plain.chain(counted).collect();
    let mut table: Table = FxHashMap::default();
    let mut by_size: Vec<Vec<(Effect, Vec<Shuffle>)>> = vec![Vec::new(); MAX_BYTES + 1];
    by_size[0].push((Effect::none(), Vec::new()));
    for bytes in 0..=MAX_BYTES {
        for (effect, run) in std::mem::take(&mut by_size[bytes]) {
            if table.contains_key(&effect.items) {
                continue;
            }
            for shuffle in shuffles.iter().filter(|shuffle| bytes + size(&[**shuffle]) <= MAX_BYTES)
            {
                let longer = [&run[..], &[*shuffle]].concat();
                by_size[size(&longer)].extend(effect.then(*shuffle).map(|effect| (effect, longer)));
            }
            table.insert(effect.items, (run, effect.reach));
        }
    }
    table
});

pub(super) fn shorten(instructions: Vec<Instruction>) -> Vec<Instruction> {
    let mut shortened: Vec<Instruction> = Vec::with_capacity(instructions.len());
    let mut rest: &[Instruction] = &instructions;
    while let Some(first) = rest.first() {
        let Some((length, run)) = best_replacement(rest) else {
            shortened.push(first.clone());
            rest = &rest[1..];
            continue;
        };
        let codes = run.iter().flat_map(|(opcode, count)| {
            count.map(|count| Code::Push(vec![count])).into_iter().chain([Code::Op(*opcode)])
        });
        shortened.extend(codes.map(|code| Instruction { code, place: first.place.clone() }));
        rest = &rest[length..];
    }
    shortened
}

/// The instructions at the start of `script` that a run saves most on, and that run.
fn best_replacement(script: &[Instruction]) -> Option<(usize, &'static [Shuffle])> {
    let (mut effect, mut length): (Effect, usize) = (Effect::none(), 0);
    let mut best: Option<(usize, &'static [Shuffle])> = None;
    for _ in 0..MAX_RUN {
        let code = |offset: usize| script.get(length + offset).map(|instruction| &instruction.code);
        let shuffle: Shuffle = match (code(0), code(1)) {
            (Some(Code::Push(count)), Some(Code::Op(opcode))) if count.len() == 1 => {
                (*opcode, Some(count[0]))
            }
            (Some(Code::Op(opcode)), _) => (*opcode, None),
            _ => break,
        };
        let Some(next) = effect.then(shuffle) else { break };
        (effect, length) = (next, length + size(&[shuffle]));
        // A commutative opcode takes its operands in either order.
        let is_unordered = matches!(
            script.get(length).map(|instruction| &instruction.code),
            Some(Code::Op(
                op::EQUAL | op::EQUALVERIFY | op::ADD | op::MUL | op::BOOLAND
                    ..=op::NUMNOTEQUAL | op::MIN | op::MAX
            ))
        );
        let exchanged = if is_unordered { effect.then((op::SWAP, None)) } else { None };
        for wanted in [&effect].into_iter().chain(&exchanged) {
            let saved = best.map_or(0, |(length, run)| length - size(run));
            if let Some((run, reach)) = SHORTEST.get(&wanted.items)
                && *reach <= wanted.reach
                && size(run) + saved < length
            {
                best = Some((length, run));
            }
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shortened(opcodes: &[u8]) -> Vec<Code> {
        let place = crate::dsl::Definition::new("Any").contract.place;
        let step = |opcode: &u8| Instruction { code: Code::Op(*opcode), place: place.clone() };
        shorten(opcodes.iter().map(step).collect()).into_iter().map(|step| step.code).collect()
    }

    #[test]
    fn runs_shrink_and_operands_change_places_only_before_a_commutative_opcode() {
        assert_eq!(shortened(&[op::ROT, op::ROT, op::ROT]), []);
        assert_eq!(shortened(&[op::DUP, op::ROT, op::ROT]), [Code::Op(op::TUCK)]);
        assert_eq!(shortened(&[op::SWAP, op::ADD]), [Code::Op(op::ADD)]);
        assert_eq!(shortened(&[op::SWAP, op::SUB]), [op::SWAP, op::SUB].map(Code::Op));
    }
}
