//! Adds opcodes and choices, with constant folding and a few identities.

use super::inline::is_inline;
use super::{Builder, Id, Kind, Len, is_introspection, push_cost};
use crate::artifact::recipe::MAX_NUMBER;
use crate::compile::recipes;
use crate::script::op;

/// The longest constant that is joined beforehand. The script joins a longer one itself.
pub(super) const MAX_FOLDED: usize = 1 << 17;

/// Whether a recipe can compute what this opcode does with operands of these lengths.
pub(super) fn is_foldable(opcode: u8, mut operands: impl Iterator<Item = Len>) -> bool {
    match opcode {
        op::INVERT | op::AND | op::OR | op::XOR | op::LSHIFT | op::RSHIFT => false,
        op::CHECKSIG | op::CHECKSIGFROMSTACK | op::cash::RSHIFTNUM => false,
        _ if is_introspection(opcode) || is_inline(opcode) => false,
        op::CAT => operands.map(|len| len.max).sum::<usize>() <= MAX_FOLDED,
        op::EQUAL | op::RIPEMD160..=op::HASH256 => true,
        _ => operands.all(|len| len.min <= MAX_NUMBER),
    }
}

fn gives_boolean(opcode: u8) -> bool {
    matches!(
        opcode,
        op::EQUAL
            | op::NOT
            | op::NOTZERO
            | op::BOOLAND..=op::NUMEQUAL
            | op::NUMNOTEQUAL..=op::GREATERTHANOREQUAL
            | op::WITHIN
            | op::CHECKSIG
            | op::CHECKSIGFROMSTACK
    )
}

/// The length given to a result that nothing else bounds.
const UNBOUNDED: usize = u16::MAX as usize;

impl Builder {
    /// Whether `id` is 0 or 1 whatever the spender supplies.
    pub(in crate::compile) fn is_boolean(&self, id: Id) -> bool {
        matches!(self[id].kind, Kind::Op(opcode) if gives_boolean(opcode))
    }

    /// An item that is true exactly when `id` is.
    pub(super) fn truthy(&mut self, id: Id) -> Id {
        let id = self.nonzero_when(id);
        self.operands(id, op::BIN2NUM).map_or(id, |[inner]| inner)
    }

    /// A number that is not zero exactly when `id` is not.
    fn nonzero_when(&mut self, id: Id) -> Id {
        match self.operands(id, op::NUMNOTEQUAL) {
            Some([number, one]) if self.as_bytes(one) == Some(&[1]) => self.op(op::SUB1, &[number]),
            _ => self.operands(id, op::NOTZERO).map_or(id, |[inner]| inner),
        }
    }

    pub(in crate::compile) fn op(&mut self, opcode: u8, operands: &[Id]) -> Id {
        let mut operands = operands.to_vec();
        if let op::BOOLAND | op::BOOLOR = opcode {
            operands.iter_mut().for_each(|operand| *operand = self.nonzero_when(*operand));
        }
        if let op::EQUAL | op::ADD | op::MUL | op::BOOLAND..=op::NUMNOTEQUAL | op::MIN | op::MAX =
            opcode
        {
            operands.sort_by_key(|id| (self[*id].is_fixed, *id));
        }
        if let Some(simpler) = self.simpler(opcode, &operands) {
            return simpler;
        }
        let id = self.node(Kind::Op(opcode), &operands, self.result_len(opcode, &operands));
        self.folded(id)
    }

    fn simpler(&mut self, opcode: u8, operands: &[Id]) -> Option<Id> {
        match (opcode, operands) {
            (op::NOTZERO, &[inner]) => self.is_boolean(inner).then_some(inner),
            (op::NOT, &[inner]) => match (&self[inner].kind, self[inner].operands.as_slice()) {
                (Kind::Op(op::NOTZERO), &[a]) => Some(self.op(op::NOT, &[a])),
                (Kind::Op(op::NOT), &[a]) => Some(self.op(op::NOTZERO, &[a])),
                (Kind::Op(op::NUMEQUAL), &[a, b]) => Some(self.op(op::NUMNOTEQUAL, &[a, b])),
                (Kind::Op(op::NUMNOTEQUAL), &[a, b]) => Some(self.op(op::NUMEQUAL, &[a, b])),
                (Kind::Op(op::LESSTHAN), &[a, b]) => Some(self.op(op::LESSTHANOREQUAL, &[b, a])),
                (Kind::Op(op::LESSTHANOREQUAL), &[a, b]) => Some(self.op(op::LESSTHAN, &[b, a])),
                _ => None,
            },
            (op::NUMEQUAL, &[a, zero] | &[zero, a]) if self.as_bytes(zero) == Some(&[]) => {
                Some(self.op(op::NOT, &[a]))
            }
            (op::BOOLAND, &[a, b]) => [(a, b), (b, a)].into_iter().find_map(|(lower, upper)| {
                let [min, value] = self.operands(lower, op::LESSTHANOREQUAL)?;
                let [_, end] =
                    self.operands(upper, op::LESSTHAN).filter(|[same, _]| *same == value)?;
                Some(self.op(op::WITHIN, &[value, min, end]))
            }),
            (op::SHA256, &[inner]) => {
                self.operands::<1>(inner, op::SHA256).map(|once| self.op(op::HASH256, &once))
            }
            (op::RIPEMD160, &[inner]) => {
                self.operands::<1>(inner, op::SHA256).map(|once| self.op(op::HASH160, &once))
            }
            (op::HASH160, &[inner]) => {
                self.through_fixed_choice(inner, |lir, key| lir.op(opcode, &[key]))
            }
            _ => None,
        }
    }

    fn result_len(&self, opcode: u8, operands: &[Id]) -> Len {
        let (first, last) = (self[operands[0]].len, self[operands[operands.len() - 1]].len);
        match opcode {
            _ if gives_boolean(opcode) => Len::up_to(1),
            op::CAT => Len { min: first.min + last.min, max: first.max + last.max },
            op::SHA256 | op::HASH256 => Len::exactly(32),
            op::RIPEMD160 | op::HASH160 => Len::exactly(20),
            op::INVERT | op::AND | op::OR | op::XOR | op::LSHIFT | op::RSHIFT => first,
            op::NUM2BIN => self.as_count(operands[1]).map_or(Len::up_to(UNBOUNDED), Len::exactly),
            op::MUL => Len::up_to((first.max + last.max).min(UNBOUNDED)),
            op::ADD | op::SUB => Len::up_to(first.max.max(last.max) + 1),
            op::MIN | op::MAX => Len::up_to(first.max.max(last.max)),
            _ => Len::up_to(first.max),
        }
    }

    /// The constant that `id` computes from constants, unless that is longer to write.
    pub(super) fn folded(&mut self, id: Id) -> Id {
        let operands: Option<Vec<&[u8]>> =
            self[id].operands.iter().map(|id| self.as_bytes(*id)).collect();
        let (Some(mut operands), true) = (operands, self[id].is_fixed) else { return id };
        // A constant that is joined to itself is better kept whole, for its other uses.
        operands.dedup();
        let pushes: usize = operands.iter().map(|bytes| push_cost(self.target, bytes)).sum();
        let Ok(results) = recipes::computing(self, &[id]).run(|_| Vec::new()) else {
            return id;
        };
        let value = results.concat();
        let is_opcode = matches!(self[id].kind, Kind::Op(_));
        if is_opcode && push_cost(self.target, &value) > pushes + 1 {
            return id;
        }
        self.constant(&value)
    }

    /// `choices[position]`, where `count_back` is the distance of `position` from the last.
    pub(in crate::compile) fn choose(&mut self, choices: &[Id], count_back: Id) -> Id {
        if choices.iter().all(|choice| *choice == choices[0]) {
            return choices[0];
        }
        if let Some(count) = self.as_count(count_back) {
            return choices[(choices.len() - 1).saturating_sub(count)];
        }
        if let &[first, last] = choices
            && let Some([opposite]) =
                self.operands(count_back, op::NOT).filter(|[id]| self.is_boolean(*id))
        {
            return self.choose(&[last, first], opposite);
        }
        self.node(Kind::Choose, &[choices, &[count_back]].concat(), self.widest(choices))
    }

    /// Without `OP_SPLIT`, cutting a key takes hints. Work on a choice among props is then done on
    /// each prop at deployment, and the script chooses among the results.
    pub(super) fn through_fixed_choice(
        &mut self,
        id: Id,
        work: impl Fn(&mut Builder, Id) -> Id,
    ) -> Option<Id> {
        let node = &self[self.unpinned(id)];
        let (&count, choices) = node.operands.split_last()?;
        if self.target.spec().has_split
            || node.kind != Kind::Choose
            || !self.is_chosen_from_fixed(id)
            || choices.iter().any(|choice| self[*choice].len != self[id].len)
        {
            return None;
        }
        let mut results = choices.to_vec();
        results.iter_mut().for_each(|choice| *choice = work(self, *choice));
        Some(self.choose(&results, count))
    }
}
