//! A script being written. It fuses neighbouring opcodes as they arrive, so that the search sees
//! nearly the final size.

use crate::op;
use crate::problem::TaskId;

/// An instruction or two of a script.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Move {
    Op(u8),
    Pick(usize),
    Roll(usize),
    Number(usize),
    /// A constant or a hole, and the bytes that it takes.
    Literal(TaskId, usize),
}

/// Opcodes, and their forms that verify the result.
const VERIFYING: [(u8, u8); 4] = [
    (op::EQUAL, op::EQUALVERIFY),
    (op::NUMEQUAL, op::NUMEQUALVERIFY),
    (op::CHECKSIG, op::CHECKSIGVERIFY),
    (op::CHECKSIGFROMSTACK, op::CHECKSIGFROMSTACKVERIFY),
];

#[derive(Default)]
pub(crate) struct Assembler {
    /// Each move, with the task that it serves. Unless `keeps_all`, only those that may yet fuse.
    pub(crate) moves: Vec<(Move, TaskId)>,
    pub(crate) keeps_all: bool,
    pub(crate) serving: TaskId,
    pub(crate) size: usize,
}

impl Move {
    #[inline]
    pub(crate) fn size(self) -> usize {
        let number = |value: usize| {
            1 + usize::from(value > 16) + usize::from(value > 127) + usize::from(value > 32_767)
        };
        match self {
            Move::Op(_) | Move::Pick(..=1) | Move::Roll(..=2) => 1,
            Move::Pick(depth) | Move::Roll(depth) => number(depth) + 1,
            Move::Number(value) => number(value),
            Move::Literal(_, size) => size,
        }
    }
}

impl Assembler {
    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Assembler) {
        self.moves.clone_from(&other.moves);
        self.size = other.size;
    }

    #[inline]
    pub(crate) fn is_like(&self, other: &Assembler) -> bool {
        self.moves.iter().map(|it| it.0).eq(other.moves.iter().map(|it| it.0))
    }

    /// Adds an opcode that is no shuffle. Nothing before it can fuse with what follows.
    #[inline]
    pub(crate) fn op(&mut self, opcode: u8) {
        if let op::VERIFY | op::ELSE | op::ENDIF = opcode {
            self.push(Move::Op(opcode));
        } else {
            self.size += 1;
            self.moves.push((Move::Op(opcode), self.serving));
        }
        if !self.keeps_all {
            self.moves[0] = self.moves[self.moves.len() - 1];
            self.moves.truncate(1);
        }
    }

    /// Adds a push, which fuses with nothing.
    #[inline]
    pub(crate) fn literal(&mut self, value: TaskId, size: usize) {
        self.size += size;
        self.moves.push((Move::Literal(value, size), self.serving));
    }

    pub(crate) fn push(&mut self, next: Move) {
        let before =
            |distance: usize| self.moves.len().checked_sub(distance).map(|at| self.moves[at].0);
        let (replaced, fused): (usize, Move) = match (before(1), next) {
            (_, Move::Roll(0)) | (Some(Move::Pick(0)), Move::Roll(1)) => return,
            (Some(Move::Op(op::TOALTSTACK)), Move::Op(op::FROMALTSTACK))
            | (Some(Move::Roll(1)), Move::Roll(1)) => (1, Move::Roll(0)),
            (Some(Move::Roll(1)), Move::Pick(1)) => (1, Move::Op(op::TUCK)),
            (Some(Move::Pick(1)), Move::Pick(1)) => (1, Move::Op(op::DUP2)),
            (Some(Move::Pick(3)), Move::Pick(3)) => (1, Move::Op(op::OVER2)),
            (Some(Move::Roll(3)), Move::Roll(3)) => (1, Move::Op(op::SWAP2)),
            (Some(Move::Roll(5)), Move::Roll(5)) => (1, Move::Op(op::ROT2)),
            (Some(Move::Pick(2)), Move::Pick(2)) if before(2) == Some(next) => {
                (2, Move::Op(op::DUP3))
            }
            (Some(Move::Roll(1)), Move::Op(op::DROP)) => (1, Move::Op(op::NIP)),
            (Some(Move::Op(op::DROP | op::NIP)), Move::Op(op::DROP)) => (1, Move::Op(op::DROP2)),
            (Some(Move::Op(op::ELSE)), Move::Op(op::ENDIF)) => (1, next),
            (Some(Move::Op(op::IF)), Move::Op(op::ELSE)) => (1, Move::Op(op::NOTIF)),
            (Some(Move::Op(last)), Move::Op(op::VERIFY)) => {
                match VERIFYING.iter().find(|(plain, _)| *plain == last) {
                    Some((_, verifying)) => (1, Move::Op(*verifying)),
                    None => (0, next),
                }
            }
            _ => (0, next),
        };
        if replaced == 0 {
            self.size += next.size();
            return self.moves.push((next, self.serving));
        }
        (0..replaced).for_each(|_| self.pop());
        self.push(fused);
    }

    fn pop(&mut self) {
        self.size -= self.moves.pop().map_or(0, |(last, _)| last.size());
    }

    /// Removes `count` neighbours, of which the nearest is at this depth.
    pub(crate) fn discard_run(&mut self, depth: usize, count: usize) {
        // The bytes to remove them where they lie, against those to park what is above them.
        let in_place: usize = match depth {
            0 => 0,
            // `NIP` for each.
            1 => count,
            // `2SWAP 2DROP` for each pair, and `ROT DROP` for one left over.
            2 => count + count % 2,
            // `2ROT 2DROP` for each pair, and `4 ROLL DROP` for one left over.
            4 => count + count % 2 * 2,
            // `n ROLL n ROLL 2DROP` for each pair.
            _ => count * 5 / 2,
        };
        if 2 * depth + count.div_ceil(2) < in_place {
            (0..depth).for_each(|_| self.push(Move::Op(op::TOALTSTACK)));
            (0..count).for_each(|_| self.push(Move::Op(op::DROP)));
            return (0..depth).for_each(|_| self.push(Move::Op(op::FROMALTSTACK)));
        }
        let pairs: usize = if depth > 1 { count / 2 } else { 0 };
        for _ in 0..pairs {
            (0..2).for_each(|_| self.push(Move::Roll(depth + 1)));
            self.push(Move::Op(op::DROP2));
        }
        for _ in 2 * pairs..count {
            self.push(Move::Roll(depth));
            self.push(Move::Op(op::DROP));
        }
    }

    /// The stack is empty now, and a script must leave one true item: its last check's, if it can.
    pub(crate) fn conclude(&mut self) {
        let last: Option<u8> = match self.moves.last() {
            Some((Move::Op(opcode), _)) => Some(*opcode),
            _ => None,
        };
        match VERIFYING.iter().find(|(_, verifying)| Some(*verifying) == last) {
            Some((plain, _)) => {
                let last = self.moves.len() - 1;
                self.moves[last].0 = Move::Op(*plain);
            }
            None if last == Some(op::VERIFY) => self.pop(),
            None => self.push(Move::Number(1)),
        }
    }
}
