//! Byte strings, as ropes of whole pieces whose lengths are numbers like any other.

use dashu_int::IBig;

use super::cells::{in_cells, is_array};
use super::numbers::decided;
use super::{Hash, Node, Op, Oracle, Span, Term, int, make, raw, same, store};
use crate::ir::{Direction, Gate};

/// A choice between strings of at most this many bytes is a choice between numbers.
const MAX_NUMERIC: usize = 16;

/// The first bytes of a constant of at most this many are read as a choice between numbers.
const MAX_LISTED: usize = 4;

/// The longest string that is turned round byte by byte.
const MAX_REVERSED: usize = 600;

pub(in crate::check::prove) fn bytes(bytes: impl Into<Vec<u8>>) -> Term {
    raw(Op::Bytes(bytes.into()), &[])
}

pub(in crate::check::prove) fn cat(parts: impl IntoIterator<Item = Term>) -> Term {
    make(Op::Cat, &Vec::from_iter(parts))
}

impl Term {
    pub(in crate::check::prove) fn len(self) -> Term {
        if let Some(length) = store(|store| store.round.lengths.get(&self).copied()) {
            return length.folded();
        }
        let Node { op, of } = &*self.node();
        let length = match op {
            Op::Bytes(bytes) => int(bytes.len()),
            Op::Hash(Hash::Sha256 | Hash::Descent) => int(32),
            Op::Hash(Hash::Ripemd160) => int(20),
            Op::Cat => of.iter().map(|piece| piece.len()).sum(),
            Op::Choice => of[0].choose(of[1].len(), of[2].len()),
            Op::Reverse => of[0].len(),
            _ => of[of.len() - 1].folded(),
        };
        store(|store| store.round.lengths.insert(self, length));
        length
    }

    pub(in crate::check::prove) fn pieces(self) -> Vec<Term> {
        match &*self.node() {
            Node { op: Op::Cat, of } => of.clone(),
            _ if self.len().is_false() => Vec::new(),
            _ => vec![self],
        }
    }

    pub(in crate::check::prove) fn unsigned(self) -> Term {
        make(Op::Unsigned, &[self])
    }

    pub(in crate::check::prove) fn signed(self) -> Term {
        make(Op::Signed, &[self])
    }

    pub(in crate::check::prove) fn is_minimal(self) -> Term {
        make(Op::IsMinimal, &[self])
    }

    /// A number in its shortest form.
    pub(in crate::check::prove) fn encoded(self) -> Term {
        make(Op::Padded, &[self, self.width()])
    }

    /// A number in sign and magnitude. It takes more than `length` bytes if it needs them.
    pub(in crate::check::prove) fn padded(self, length: impl Into<Term>) -> Term {
        make(Op::Padded, &[self, self.width().greatest(length)])
    }

    /// A number's lowest `length` bytes. `length` must not be negative.
    pub(in crate::check::prove) fn little(self, length: impl Into<Term>) -> Term {
        let length = length.into();
        make(Op::Little, &[self.low(length), length])
    }

    /// `start` and `length` must lie within it.
    pub(in crate::check::prove) fn slice(
        self,
        start: impl Into<Term>,
        length: impl Into<Term>,
    ) -> Term {
        make(Op::Slice, &[self, start.into(), length.into()])
    }

    /// The first `count` bytes, or as near to that many as it has.
    pub(in crate::check::prove) fn take(self, count: impl Into<Term>) -> Term {
        self.slice(0, count.into().greatest(0).least(self.len()))
    }

    /// What [`take`](Term::take) leaves.
    pub(in crate::check::prove) fn skip(self, count: impl Into<Term>) -> Term {
        let start = count.into().greatest(0).least(self.len());
        self.slice(start, self.len() - start)
    }

    pub(in crate::check::prove) fn hashed(self, kind: Hash) -> Term {
        make(Op::Hash(kind), &[self])
    }

    pub(in crate::check::prove) fn sha256(self) -> Term {
        self.hashed(Hash::Sha256)
    }

    pub(in crate::check::prove) fn reversed(self) -> Term {
        make(Op::Reverse, &[self])
    }

    /// Two strings, bit by bit. The shorter is taken to end in zeros.
    pub(in crate::check::prove) fn bitwise(self, gate: Gate, other: Term) -> Term {
        let value = self.unsigned().gate(gate, other.unsigned());
        make(Op::Little, &[value, self.len().greatest(other.len())])
    }

    /// A string's bits, moved within its length. The leftmost is the first byte's highest.
    pub(in crate::check::prove) fn slid(self, direction: Direction, count: Term) -> Term {
        let count = count.greatest(0).least(self.len() * 8);
        self.reversed().unsigned().shifted(direction, count, 1).little(self.len()).reversed()
    }

    /// The number that a string's bytes make, from those of its pieces.
    pub(in crate::check::prove) fn joined_value(self) -> Term {
        let mut offset = int(0);
        let placed = self.pieces().into_iter().map(|piece| {
            let value = piece.unsigned().shifted(Direction::Left, offset, 8);
            offset = offset + piece.len();
            value
        });
        placed.sum()
    }

    /// A string as a script number, from its unsigned value.
    pub(in crate::check::prove) fn signed_value(self) -> Term {
        let (value, sign) = (self.unsigned(), sign_bit(self.len()));
        value.ge(sign).choose(sign - value, value)
    }
}

impl Oracle {
    pub(in crate::check::prove) fn holds(self, of: &[Term]) -> Term {
        make(Op::Holds(self), of)
    }
}

/// The weight of the sign in a number of `length` bytes.
fn sign_bit(length: Term) -> Term {
    int(0x80).shifted(Direction::Left, (length - 1).greatest(0), 8)
}

/// A simpler form of a string, or of what is read from one, if there is one.
pub(super) fn simplified(Node { op, of }: &Node) -> Option<Term> {
    match (op, &of[..]) {
        (Op::Run(_) | Op::Little | Op::Padded | Op::Slice, [.., length]) if length.is_false() => {
            Some(bytes([]))
        }
        (Op::Cat, _) => Some(joined(of)),
        (Op::Padded, &[number, length]) => {
            let is_plain = number.is_false()
                || length.as_int().is_some() && number.reaches(0) && length.reaches(number.width());
            is_plain.then(|| make(Op::Little, of))
        }
        (Op::Slice, &[whole, start, length]) => sliced(whole, start, length).or_else(|| {
            (start.as_int().is_none() || !is_array(whole)).then(|| in_cells(raw(Op::Slice, of)))?
        }),
        (Op::Reverse, &[whole]) => {
            let length = whole.len().as_count().filter(|length| *length <= MAX_REVERSED)?;
            Some(cat((0..length).rev().map(|at| whole.slice(at, 1))))
        }
        (Op::Choice, &[condition, then, otherwise]) => chosen(condition, then, otherwise),
        (Op::Same, &[a, b]) => Some(same::same(a, b)),
        (Op::Hash(_) | Op::Unsigned | Op::Signed | Op::IsMinimal | Op::Holds(_), &[only])
            if only.node().op == Op::Choice =>
        {
            let sides = &only.node().of;
            Some(sides[0].choose(make(op.clone(), &sides[1..2]), make(op.clone(), &sides[2..])))
        }
        (Op::Unsigned | Op::Signed, &[string]) if let Some(all) = begun_by(string) => {
            let value = |count: usize| make(op.clone(), &[bytes(&all[..count])]);
            let choice = |longer, count| string.len().le(count).choose(value(count), longer);
            Some((0..all.len()).rfold(value(all.len()), choice))
        }
        (Op::Unsigned, &[string]) => unsigned(string),
        (Op::Signed, &[string]) => signed(string),
        (Op::IsMinimal, &[string]) => (!matches!(string.node().op, Op::Run(_))
            || string.len().as_int().is_some())
        .then(|| string.len().is(string.signed().width())),
        _ => None,
    }
}

/// The short constant that `string` is the first bytes of.
fn begun_by(string: Term) -> Option<Vec<u8>> {
    let node = Some(string.node()).filter(|it| it.op == Op::Slice && it.of[1].is_false())?;
    node.of[0].as_bytes().filter(|all| all.len() <= MAX_LISTED)
}

fn joined(parts: &[Term]) -> Term {
    let mut pieces: Vec<Term> = Vec::new();
    for piece in parts.iter().flat_map(|part| part.pieces()) {
        match pieces.last().and_then(|last| merged(*last, piece)) {
            Some(both) => {
                pieces.pop();
                pieces.extend(both.pieces());
            }
            None => pieces.push(piece),
        }
    }
    // Pieces of unknown lengths that are together of a known one may be an array with a new cell.
    let is_open = |piece: &Term| piece.len().as_int().is_none();
    if let Some(first) = pieces.iter().position(|it| is_open(it) && it.node().op == Op::Slice) {
        let mut length = int(0);
        let closes = |piece: &Term| {
            length = length + piece.len();
            length.as_int().is_some()
        };
        if let Some(more) = pieces[first..].iter().position(closes)
            && let Some(cells) = in_cells(raw(Op::Cat, &pieces[first..=first + more]))
        {
            pieces.splice(first..=first + more, [cells]);
            return cat(pieces);
        }
    }
    match pieces[..] {
        [] => bytes([]),
        [only] => only,
        _ => raw(Op::Cat, &pieces),
    }
}

/// Two neighbours as one piece.
fn merged(first: Term, second: Term) -> Option<Term> {
    let (a, b) = (first.node(), second.node());
    match (&a.op, &b.op) {
        (Op::Bytes(a), Op::Bytes(b)) => Some(bytes([&a[..], b].concat())),
        (Op::Slice, Op::Slice) if a.of[0] == b.of[0] && (a.of[1] + a.of[2]) == b.of[1] => {
            Some(a.of[0].slice(a.of[1], a.of[2] + b.of[2]))
        }
        _ => None,
    }
}

fn sliced(whole: Term, start: Term, length: Term) -> Option<Term> {
    if length == whole.len() {
        return Some(whole);
    }
    let Node { op, of } = &*whole.node();
    let (end, is_fixed) = (start + length, start.as_int().and(length.as_int()).is_some());
    match op {
        Op::Slice => Some(of[0].slice(of[1] + start, length)),
        Op::Little if is_fixed || of[0].is_false() => {
            Some(of[0].shifted(Direction::Right, start, 8).little(length))
        }
        // The sign is in the last byte.
        Op::Padded if is_fixed && (of[0].reaches(0) || of[1].reaches(end + 1)) => {
            Some(of[0].abs().shifted(Direction::Right, start, 8).little(length))
        }
        Op::Choice if of[1..].iter().all(|side| side.len().reaches(end)) => {
            Some(of[0].choose(of[1].slice(start, length), of[2].slice(start, length)))
        }
        Op::Cat => {
            let [first, last] = [of[0], of[of.len() - 1]];
            let but_first = || cat(of[1..].iter().copied());
            let but_last = || cat(of[..of.len() - 1].iter().copied());
            let last_start = whole.len() - last.len();
            if start.reaches(first.len()) {
                Some(but_first().slice(start - first.len(), length))
            } else if first.len().reaches(end) {
                Some(first.slice(start, length))
            } else if last_start.reaches(end) {
                Some(but_last().slice(start, length))
            } else if first.len().reaches(start) && end.reaches(first.len()) {
                let head = first.slice(start, first.len() - start);
                Some(cat([head, but_first().slice(0, end - first.len())]))
            } else if last_start.reaches(start) && end.reaches(last_start) {
                let head = but_last().slice(start, last_start - start);
                Some(cat([head, last.slice(0, end - last_start)]))
            } else {
                None
            }
        }
        _ => None,
    }
}

pub(super) fn is_numeric(piece: Term) -> bool {
    matches!(piece.node().op, Op::Bytes(_) | Op::Little | Op::Padded)
}

fn chosen(condition: Term, then: Term, otherwise: Term) -> Option<Term> {
    decided(Op::Choice, condition, then, otherwise).or_else(|| {
        // One digest of chosen pieces, so that either way of writing it comes to one term.
        if let (Node { op: op @ Op::Hash(_), of }, other) = (&*then.node(), otherwise.node())
            && other.op == *op
        {
            let input = condition.choose(of[0], other.of[0]);
            return (input.node().op == Op::Cat).then(|| make(op.clone(), &[input]));
        }
        let (left, right) = (then.pieces(), otherwise.pieces());
        let pairs = || left.iter().zip(&right);
        if left.len() != right.len() || pairs().any(|(a, b)| a.len() != b.len()) {
            None
        } else if left.len() > 1 {
            Some(cat(pairs().map(|(a, b)| condition.choose(*a, *b))))
        } else {
            let length = then.len().as_count().filter(|length| *length <= MAX_NUMERIC)?;
            let is_signed = [then, otherwise].iter().any(|side| side.node().op == Op::Padded);
            if is_signed && let (Some(one), Some(other)) = (padded(then), padded(otherwise)) {
                return Some(make(Op::Padded, &[condition.choose(one, other), int(length)]));
            }
            let value = || condition.choose(then.unsigned(), otherwise.unsigned());
            (is_numeric(then) && is_numeric(otherwise))
                .then(|| make(Op::Little, &[value(), int(length)]))
        }
    })
}

/// The number that a piece of known length writes in sign and magnitude, if that is plain to see.
fn padded(piece: Term) -> Option<Term> {
    if piece.node().op == Op::Padded {
        return Some(piece.signed());
    }
    let value = is_numeric(piece).then(|| piece.unsigned())?;
    value.lt(sign_bit(piece.len())).is_true().then_some(value)
}

fn unsigned(string: Term) -> Option<Term> {
    let Node { op, of } = &*string.node();
    let is_fixed = |piece: &Term| piece.len().as_int().is_some();
    match op {
        Op::Little => Some(of[0]),
        Op::Padded => Some(of[0].abs() + of[0].lt(0).choose(sign_bit(of[1]), 0)),
        Op::Cat if of[of.len() - 1].unsigned().is_false() => {
            Some(cat(of[..of.len() - 1].iter().copied()).unsigned())
        }
        Op::Cat if of[..of.len() - 1].iter().all(is_fixed) => Some(string.joined_value()),
        _ => None,
    }
}

fn signed(string: Term) -> Option<Term> {
    let node = string.node();
    let last_byte = string.pieces().last().and_then(|last| last.as_bytes()?.pop());
    if node.op == Op::Padded {
        Some(node.of[0])
    } else if node.op == Op::Cat
        && node.of[0].as_bytes().is_some_and(|low| low.iter().all(|it| *it == 0))
    {
        // Zeros before a number multiply it, whatever its length and its sign.
        Some(cat(node.of[1..].iter().copied()).signed().shifted(
            Direction::Left,
            node.of[0].len(),
            8,
        ))
    } else if last_byte.is_some_and(|byte| byte < 0x80) {
        Some(string.unsigned())
    } else {
        let is_short = Span::new(IBig::ZERO, MAX_REVERSED).covers(&string.len().range());
        (is_short && string.len().as_int().is_some()).then(|| string.signed_value())
    }
}
