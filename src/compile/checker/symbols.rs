//! Symbolic values. Equal computations are one symbol, so comparing two costs nothing.

use rustc_hash::FxHashMap;

use crate::compile::lir::Id;
use crate::hash;
use crate::script::{number, op};

/// The longest constant that a script is seen to build. Lowering makes no longer one.
const MAX_JOINED: usize = 1 << 17;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Symbol(u32);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Bytes(Vec<u8>),
    /// An item or a hole.
    Unknown(Id),
    Apply(u8, Vec<Symbol>),
    /// The left or right result of a split.
    Side(bool, Symbol),
    /// The candidates of a computed `OP_ROLL` or `OP_PICK`, and its count.
    Rolled(Vec<Symbol>),
    /// One of the candidates that a computed `OP_ROLL` left behind.
    Leftover,
    /// `condition, then, otherwise`, where two branches meet.
    Merged([Symbol; 3]),
}

#[derive(Default)]
pub(super) struct Symbols {
    forms: Vec<Form>,
    known: FxHashMap<Form, Symbol>,
}

impl Symbols {
    pub(super) fn symbol(&mut self, form: Form) -> Symbol {
        *self.known.entry(form).or_insert_with_key(|form| {
            self.forms.push(form.clone());
            Symbol(self.forms.len() as u32 - 1)
        })
    }

    pub(super) fn form(&self, symbol: Symbol) -> &Form {
        &self.forms[symbol.0 as usize]
    }

    pub(super) fn bytes(&self, symbol: Symbol) -> Option<&[u8]> {
        match self.form(symbol) {
            Form::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub(super) fn count(&self, symbol: Symbol) -> Option<usize> {
        let bytes: &[u8] = self.bytes(symbol)?;
        let count: u16 = number::decode(bytes).try_into().ok()?;
        (number::encode(&count.into()) == bytes).then_some(count.into())
    }

    pub(super) fn apply(&mut self, mut opcode: u8, mut operands: Vec<Symbol>) -> Symbol {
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
        let known: Option<Vec<&[u8]>> = operands.iter().map(|symbol| self.bytes(*symbol)).collect();
        let built: Option<Vec<u8>> = match (opcode, known.as_deref()) {
            (op::CAT, Some([left, right])) if left.len() + right.len() <= MAX_JOINED => {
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
        self.symbol(built.map_or(Form::Apply(opcode, operands), Form::Bytes))
    }

    pub(super) fn merged(&mut self, condition: Symbol, then: Symbol, otherwise: Symbol) -> Symbol {
        if then == otherwise {
            then
        } else {
            self.symbol(Form::Merged([condition, then, otherwise]))
        }
    }

    /// The most that `symbol` can be, whatever the spender supplies.
    pub(super) fn ceiling(&self, symbol: Symbol) -> Option<usize> {
        match self.form(symbol) {
            Form::Apply(op::MIN, operands) => {
                operands.iter().find_map(|operand| self.count(*operand))
            }
            Form::Apply(
                op::EQUAL | op::NOT | op::NOTZERO | op::BOOLAND..=op::GREATERTHANOREQUAL,
                _,
            )
            | Form::Apply(op::WITHIN | op::CHECKSIG | op::CHECKSIGFROMSTACK, _) => Some(1),
            _ => None,
        }
    }
}
