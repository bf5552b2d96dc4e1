//! Symbolic values. Equal computations are one term, so comparing two costs nothing.

use rustc_hash::FxHashMap;

use crate::compile::flow::Id;
use crate::hash;
use crate::script::{number, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Shape {
    Bytes(Vec<u8>),
    /// An item or a hole.
    Unknown(Id),
    Apply(u8, Vec<Term>),
    /// The left or right result of a split.
    Side(bool, Term),
    /// The candidates of a computed `OP_ROLL`, and its count.
    Rolled(Vec<Term>),
    /// One of the candidates that a computed `OP_ROLL` left behind.
    Leftover,
    /// `condition, then, otherwise`, where two branches meet.
    Merged([Term; 3]),
}

#[derive(Default)]
pub(super) struct Terms {
    shapes: Vec<Shape>,
    known: FxHashMap<Shape, Term>,
}

impl Terms {
    pub(super) fn term(&mut self, shape: Shape) -> Term {
        *self.known.entry(shape).or_insert_with_key(|shape| {
            self.shapes.push(shape.clone());
            Term(self.shapes.len() as u32 - 1)
        })
    }

    pub(super) fn shape(&self, term: Term) -> &Shape {
        &self.shapes[term.0 as usize]
    }

    pub(super) fn bytes(&self, term: Term) -> Option<&[u8]> {
        match self.shape(term) {
            Shape::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn count(&self, term: Term) -> Option<usize> {
        let bytes: &[u8] = self.bytes(term)?;
        let count: u16 = number::decode(bytes).try_into().ok()?;
        (number::encode(&count.into()) == bytes).then_some(count.into())
    }

    pub(super) fn apply(&mut self, mut opcode: u8, mut operands: Vec<Term>) -> Term {
        match opcode {
            op::GREATERTHAN | op::GREATERTHANOREQUAL => {
                opcode = if opcode == op::GREATERTHAN { op::LESSTHAN } else { op::LESSTHANOREQUAL };
                operands.reverse();
            }
            op::AND
            | op::OR
            | op::XOR
            | op::EQUAL
            | op::ADD
            | op::MUL
            | op::BOOLAND
            | op::BOOLOR => operands.sort(),
            op::NUMEQUAL | op::NUMNOTEQUAL | op::MIN | op::MAX => operands.sort(),
            _ => {}
        }
        // A script may build a long constant from short ones, and a check of a true one is none.
        let known: Option<Vec<&[u8]>> = operands.iter().map(|term| self.bytes(*term)).collect();
        let built: Option<Vec<u8>> = match (opcode, known.as_deref()) {
            (op::CAT, Some([left, right])) if left.len() + right.len() <= 1 << 17 => {
                Some([*left, *right].concat())
            }
            (op::VERIFY, Some([truth])) if number::is_true(truth) => Some(Vec::new()),
            (op::SHA256, Some([bytes])) => Some(hash::sha256(bytes).to_vec()),
            (op::NUM2BIN, Some(_)) => self
                .count(operands[0])
                .zip(self.count(operands[1]))
                .and_then(|(value, width)| number::encode_padded(&value.into(), width)),
            _ => None,
        };
        self.term(built.map_or(Shape::Apply(opcode, operands), Shape::Bytes))
    }

    pub(super) fn merged(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if then == otherwise {
            then
        } else {
            self.term(Shape::Merged([condition, then, otherwise]))
        }
    }

    /// The most that `term` can be, whatever the spender supplies.
    pub(super) fn ceiling(&self, term: Term) -> Option<usize> {
        match self.shape(term) {
            Shape::Apply(op::MIN, operands) => {
                operands.iter().find_map(|operand| self.count(*operand))
            }
            Shape::Apply(
                op::EQUAL | op::NOT | op::NOTZERO | op::BOOLAND..=op::GREATERTHANOREQUAL,
                _,
            )
            | Shape::Apply(op::WITHIN | op::CHECKSIG | op::CHECKSIGFROMSTACK, _) => Some(1),
            _ => None,
        }
    }
}
