//! Conversions between integers and bytes, as the source and the state layout ask for them.

use dashu_int::IBig;

use super::number::Num;
use super::term::Term;
use crate::artifact::layout::{LIMB_BYTES, NumberLayout};
use crate::artifact::recipe::Function;
use crate::compile::flow::{Flow, Id, Kind, Len, Node};
use crate::ir::Range;
use crate::script::op;

impl Flow {
    pub(super) fn padded(&mut self, number: Id, width: usize) -> Id {
        let width: Id = self.number(width);
        self.op(op::NUM2BIN, &[number, width])
    }

    /// OP_CAT Layer's SDK lets `OP_NUM2BIN` clear a sign in the script's own literal, so a number
    /// that may be one is copied first.
    pub(super) fn padded_signed(&mut self, mut number: Id, width: usize) -> Id {
        if self.may_be_negative_literal(number) {
            let zero: Id = self.number(0);
            number = self.op(op::ADD, &[number, zero]);
        }
        self.padded(number, width)
    }

    fn may_be_negative_literal(&self, id: Id) -> bool {
        let node: &Node = &self[self.unpinned(id)];
        let is_suspect = |choice: &Id| match self.as_number(self.unpinned(*choice)) {
            Some(number) => number < IBig::ZERO,
            None => self[*choice].is_fixed || self[self.unpinned(*choice)].kind == Kind::Choose,
        };
        !node.is_fixed && node.kind == Kind::Choose && node.operands.iter().any(is_suspect)
    }

    /// `bytes` followed by as many zeros as make `width`.
    pub(super) fn zero_filled(&mut self, bytes: Id, width: usize) -> Id {
        let len: Len = self[bytes].len;
        let zeros: Id = self.constant(&vec![0; width.saturating_sub(len.min)]);
        let filler: Id = if len.exact().is_some() {
            zeros
        } else {
            let operands: [Id; 2] = [self.number(width), self.size(bytes)];
            let missing: Id = self.op(op::SUB, &operands);
            let nothing: Id = self.number(0);
            if self.is_tapscript() {
                self.pieces(zeros, &[missing])[0]
            } else {
                self.op(op::NUM2BIN, &[nothing, missing])
            }
        };
        let filled: Id = self.cat(&[bytes, filler]);
        self.pin(filled, 0, Len::exactly(width))
    }

    /// The number that at most three bytes spell: a 1 after them makes a minimal script number.
    pub(super) fn digit(&mut self, bytes: Id, width: usize) -> Term {
        let marker: Id = self.number(1);
        let marked: Id = self.op(op::CAT, &[bytes, marker]);
        let base: IBig = IBig::ONE << (8 * width);
        Term::of(marked, Range::unsigned(width).shifted(&base)).shifted(&-base)
    }

    pub(super) fn offstage_bytes(&mut self, value: Id, width: usize) -> Id {
        let room: Id = self.number(width + 1);
        let padded: Id = self.calc(Function::Pad, &[value, room], Len::exactly(width + 1));
        self.slice(padded, 0, width)
    }

    /// The inverse of [`Flow::digit`], by a hint unless the term came from bytes.
    fn digit_bytes(&mut self, term: &Term, width: usize) -> Id {
        if let Some([bytes, _]) = term.raw.and_then(|raw| self.operands(raw, op::CAT))
            && self[bytes].len == Len::exactly(width)
            && *term == self.digit(bytes, width).within(&term.range)
        {
            return bytes;
        }
        let number: Id = self.materialise(term);
        let value: Id = self.offstage_bytes(number, width);
        if self[value].is_fixed {
            return value;
        }
        let item: Id = self.item(value);
        let bytes: Id = self.sized(item, width);
        let spelled: Term = self.digit(bytes, width);
        let is_right: Term = self.term_equal(&spelled, term);
        let is_right: Id = self.nonzero(&is_right);
        let check: Id = self.verify(is_right, 0);
        self.oblige(item, check);
        bytes
    }

    pub(super) fn read_unsigned(&mut self, bytes: Id) -> Num {
        let width: usize = self[bytes].len.max;
        if width == 0 {
            return self.integer(0);
        }
        if !self.is_tapscript() {
            let sign: Id = self.constant(&[0]);
            let signed: Id = self.cat(&[bytes, sign]);
            return Term::of(self.op(op::BIN2NUM, &[signed]), Range::unsigned(width)).into();
        }
        let bytes: Id = self.zero_filled(bytes, width);
        let limb = |start: usize| {
            let length: usize = LIMB_BYTES.min(width - start);
            let piece: Id = self.slice(bytes, start, length);
            self.digit(piece, length)
        };
        Num::from_limbs((0..width).step_by(LIMB_BYTES).map(limb).collect())
    }

    /// A number that is known to fit, as `width` bytes.
    pub(super) fn write_unsigned(&mut self, number: &Num, width: usize) -> Id {
        let number: Num = self.tightened(number.clone(), &Range::unsigned(width));
        if let Some(only) = number.range.as_point() {
            return self.constant(&NumberLayout::Unsigned { width, bias: IBig::ZERO }.encode(only));
        }
        if !self.is_tapscript() {
            let raw: Id = self.materialise(&number.limbs[0]);
            let signed: Id = self.padded(raw, width.max(number.range.bits() / 8 + 1));
            return self.slice(signed, 0, width);
        }
        let limbs: Vec<Term> = self.normalised(&number, width.div_ceil(LIMB_BYTES)).limbs;
        let piece = |(index, limb): (usize, &Term)| {
            self.digit_bytes(limb, LIMB_BYTES.min(width - LIMB_BYTES * index))
        };
        let pieces: Vec<Id> = limbs.iter().enumerate().map(piece).collect();
        self.cat(&pieces)
    }

    /// The number that state holds in `stored`.
    pub(super) fn read_stored(&mut self, stored: Id, range: &Range) -> Num {
        let (number, bias): (Num, IBig) = match NumberLayout::of(self.target, range) {
            NumberLayout::Padded { .. } => {
                return Term::of(self.op(op::BIN2NUM, &[stored]), range.clone()).into();
            }
            NumberLayout::Unsigned { bias, .. } => (self.read_unsigned(stored), bias),
            NumberLayout::Biased { bias, .. } => {
                let term: Term = Term::of(stored, range.shifted(&bias));
                if self.is_narrow(range) && self.is_narrow(&Range::point(bias.clone())) {
                    return term.shifted(&-bias).into();
                }
                let least: IBig = term.range.min.clone();
                (term.shifted(&-least).into(), -&range.min)
            }
        };
        let number: Num = self.add(&number, &self.integer(-bias));
        self.tightened(number, range)
    }

    /// The stored form of a number that is known to lie in `range`.
    pub(super) fn write_stored(&mut self, number: &Num, range: &Range) -> Id {
        let layout: NumberLayout = NumberLayout::of(self.target, range);
        let number: Num = self.tightened(number.clone(), range);
        if let Some(only) = number.range.as_point() {
            return self.constant(&layout.encode(only));
        }
        match layout {
            NumberLayout::Unsigned { .. } if number.range.span().is_one() => {
                let ends: [Id; 2] = [&number.range.min, &number.range.max]
                    .map(|end| self.constant(&layout.encode(end)));
                let is_greater: Num = self.add(&number, &self.integer(-&number.range.min));
                let is_greater: Term = self.single(&is_greater);
                self.pick(&is_greater, &ends)
            }
            NumberLayout::Padded { width } => {
                let raw: Id = self.materialise(&number.limbs[0]);
                match number.range.min < IBig::ZERO {
                    true => self.padded_signed(raw, width),
                    false => self.padded(raw, width),
                }
            }
            NumberLayout::Unsigned { width, bias } => {
                let biased: Num = self.add(&number, &self.integer(bias));
                self.write_unsigned(&biased, width)
            }
            NumberLayout::Biased { width, bias } => {
                let excess: Num = self.add(&number, &self.integer(-&range.min));
                let excess: Term = self.single(&excess);
                let biased: Term = self.plus(&excess, &Term::constant(bias + &range.min));
                let stored: Id = self.minimal(&biased);
                self.pin(stored, 0, Len::exactly(width))
            }
        }
    }
}
