//! Arithmetic in SMT-LIB, over integers and over bit-vectors.
//!
//! A bit-vector is signed, and has room for every value that its term can have. Sums and products
//! are computed modulo that room, which is then exact.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, PowerOfTwo, UnsignedAbs};

use crate::check::prove::terms::{Op, Span};
use crate::ir::{Direction, Gate};

/// The widest bit-vector.
const MAX_WIDTH: usize = 8 * 600;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Theory {
    Integers,
    BitVectors,
}

/// A number as the solver reads it. `width` means nothing for an integer.
#[derive(Clone)]
pub(super) struct Number {
    pub(super) text: String,
    pub(super) width: usize,
}

impl Theory {
    /// Nothing, if no bit-vector has room for `range`.
    pub(super) fn width(self, range: &Span) -> Option<usize> {
        match self {
            Theory::Integers => Some(0),
            Theory::BitVectors => range.bits().map(|bits| bits + 1).filter(|it| *it <= MAX_WIDTH),
        }
    }

    pub(super) fn sort(self, width: usize) -> String {
        match self {
            Theory::Integers => "Int".into(),
            Theory::BitVectors => format!("(_ BitVec {width})"),
        }
    }

    pub(super) fn constant(self, value: &IBig) -> Number {
        let width = value.unsigned_abs().bit_len() + 1;
        let text = match self {
            Theory::Integers if *value < IBig::ZERO => format!("(- {})", -value),
            Theory::Integers => value.to_string(),
            Theory::BitVectors => format!("(_ bv{} {width})", value & ((IBig::ONE << width) - 1)),
        };
        Number { text, width }
    }

    /// `number` at another width. A narrower one keeps its lowest bits.
    fn at(self, Number { text, width }: &Number, wanted: usize) -> String {
        match self {
            Theory::BitVectors if wanted > *width => {
                format!("((_ sign_extend {}) {text})", wanted - width)
            }
            Theory::BitVectors if wanted < *width => {
                format!("((_ extract {} 0) {text})", wanted - 1)
            }
            _ => text.clone(),
        }
    }

    /// The name of an operator that both theories have.
    fn word(self, [integers, vectors]: [&'static str; 2]) -> &'static str {
        if self == Theory::Integers { integers } else { vectors }
    }

    fn pair(self, name: &str, a: &Number, b: &Number) -> String {
        let width = a.width.max(b.width);
        format!("({name} {} {})", self.at(a, width), self.at(b, width))
    }

    pub(super) fn at_most(self, a: &Number, b: &Number) -> String {
        self.pair(self.word(["<=", "bvsle"]), a, b)
    }

    pub(super) fn equal(self, a: &Number, b: &Number) -> String {
        self.pair("=", a, b)
    }

    pub(super) fn choose(self, condition: &str, then: &Number, otherwise: &Number) -> Number {
        let text = self.pair(&format!("ite {condition}"), then, otherwise);
        Number { text, width: then.width.max(otherwise.width) }
    }

    /// `constant`, and each number times its factor.
    fn sum<'a>(
        self,
        constant: &IBig,
        parts: impl Iterator<Item = (&'a Number, &'a IBig)>,
        width: usize,
    ) -> Number {
        let mut sides = [vec![self.at(&self.constant(constant), width)], Vec::new()];
        for (number, factor) in parts {
            let (number, size) = (self.at(number, width), factor.unsigned_abs());
            sides[usize::from(*factor < IBig::ZERO)].push(match size.is_one() {
                true => number,
                false => {
                    let size = self.at(&self.constant(&size.into()), width);
                    format!("({} {size} {number})", self.word(["*", "bvmul"]))
                }
            });
        }
        let text = match sides.map(|side| match side.len() {
            0 | 1 => side.concat(),
            _ => format!("({} {})", self.word(["+", "bvadd"]), side.join(" ")),
        }) {
            [added, taken] if taken.is_empty() => added,
            [added, taken] => format!("({} {added} {taken})", self.word(["-", "bvsub"])),
        };
        Number { text, width }
    }

    /// As [`sum`](Theory::sum), where each part has its count of bits if it is never negative.
    /// Multiples of powers of two that do not overlap are laid side by side, and need no adder.
    pub(super) fn packed_sum(
        self,
        constant: &IBig,
        parts: Vec<(Number, &IBig, Option<usize>)>,
        width: usize,
    ) -> Number {
        let (mut fields, mut others) = (Vec::new(), Vec::new());
        for (number, factor, bits) in parts {
            let size = factor.unsigned_abs();
            match size.trailing_zeros().zip(bits) {
                Some((at, bits @ 1..)) if self == Theory::BitVectors && size.is_power_of_two() => {
                    fields.push((at, bits, number, factor.signum()));
                }
                _ => others.push((number, factor.clone())),
            }
        }
        fields.sort_by_key(|(at, ..)| *at);
        // Each row has its sign, and its pieces from the lowest with their width in all.
        let mut rows: Vec<(IBig, Vec<String>, usize)> = Vec::new();
        for (at, bits, number, sign) in fields {
            let free = rows.iter().position(|(own, _, end)| *own == sign && *end <= at);
            let row = free.unwrap_or(rows.len());
            rows.extend(free.is_none().then(|| (sign, Vec::new(), 0)));
            let (_, pieces, end) = &mut rows[row];
            pieces.extend((at > *end).then(|| format!("(_ bv0 {})", at - *end)));
            pieces.push(self.at(&number, bits));
            *end = at + bits;
        }
        others.extend(rows.into_iter().map(|(sign, pieces, end)| {
            let text = pieces.iter().rev().fold("(concat #b0".to_owned(), |all, it| all + " " + it);
            (Number { text: text + ")", width: end + 1 }, sign)
        }));
        self.sum(constant, others.iter().map(|(number, factor)| (number, factor)), width)
    }

    /// An operation whose result fits `width`, if the theory has it.
    pub(super) fn apply(self, op: &Op, of: &[Number], width: usize) -> Option<Number> {
        let zero = self.constant(&IBig::ZERO);
        let negated =
            |a: &Number| self.sum(&IBig::ZERO, [(a, &IBig::NEG_ONE)].into_iter(), a.width + 1);
        Some(match (op, of) {
            (Op::Mul, [a, b]) => {
                let name = self.word(["*", "bvmul"]);
                let text = format!("({name} {} {})", self.at(a, width), self.at(b, width));
                Number { text, width }
            }
            (Op::Sealed, [a]) => a.clone(),
            (Op::Min, [a, b]) => self.choose(&self.at_most(a, b), a, b),
            (Op::Abs, [a]) => self.choose(&self.at_most(&zero, a), a, &negated(a)),
            (Op::Quot | Op::Rem, [a, b]) => {
                let words = if *op == Op::Quot { ["div", "bvudiv"] } else { ["mod", "bvurem"] };
                let [size, divisor] =
                    [a, b].map(|it| self.apply(&Op::Abs, std::slice::from_ref(it), 0));
                let (size, divisor) = (size?, divisor?);
                let text = self.pair(self.word(words), &size, &divisor);
                let result = Number { text, width: size.width.max(divisor.width) };
                let is_plus = match op {
                    Op::Quot => {
                        format!("(= {} {})", self.at_most(&zero, a), self.at_most(&zero, b))
                    }
                    _ => self.at_most(&zero, a),
                };
                let signed = self.choose(&is_plus, &result, &negated(&result));
                self.choose(&self.equal(b, &zero), &zero, &signed)
            }
            (Op::Bits(from, count), [a]) if self == Theory::Integers => {
                let high = |from: usize| match from {
                    0 => a.text.clone(),
                    _ => format!("(div {} {})", a.text, IBig::ONE << from),
                };
                // In this form, the parts of one number add up to it with no search.
                let text = count.map_or(high(*from), |count| {
                    format!("(- {} (* {} {}))", high(*from), IBig::ONE << count, high(from + count))
                });
                Number { text, width }
            }
            _ if self == Theory::Integers => return None,
            _ => self.on_bits(op, of, width)?,
        })
    }

    fn on_bits(self, op: &Op, of: &[Number], width: usize) -> Option<Number> {
        // A count of units, as one of bits.
        let in_bits = |count: &Number, unit: usize| {
            self.sum(&IBig::ZERO, [(count, &IBig::from(unit))].into_iter(), count.width + 4)
        };
        let (name, a, b) = match (op, of) {
            (Op::Bits(from, count), [a]) => {
                let width = count.map_or(width, |count| count + 1);
                let kept = format!("((_ extract {} {from}) ", from + width - 1);
                let text = match count {
                    None => format!("{kept}{})", self.at(a, from + width)),
                    Some(count) => {
                        let (top, a) = ((from + count).checked_sub(1)?, self.at(a, from + count));
                        format!("(concat #b0 ((_ extract {top} {from}) {a}))")
                    }
                };
                return Some(Number { text, width });
            }
            (Op::Gate(Gate::And), [a, b]) => ("bvand", a, b.clone()),
            (Op::Gate(Gate::Or), [a, b]) => ("bvor", a, b.clone()),
            (Op::Gate(Gate::Xor), [a, b]) => ("bvxor", a, b.clone()),
            (Op::Shift(Direction::Left, unit), [a, b]) => ("bvshl", a, in_bits(b, *unit)),
            (Op::Shift(Direction::Right, unit), [a, b]) => ("bvashr", a, in_bits(b, *unit)),
            (Op::Low, [a, b]) => {
                let ones = self.constant(&IBig::NEG_ONE);
                let high = self.on_bits(
                    &Op::Shift(Direction::Left, 8),
                    &[ones, b.clone()],
                    width.max(a.width),
                )?;
                ("bvand", a, Number { text: format!("(bvnot {})", high.text), ..high })
            }
            _ => return None,
        };
        let width = width.max(a.width).max(b.width);
        let text = format!("({name} {} {})", self.at(a, width), self.at(&b, width));
        Some(Number { text, width })
    }
}
