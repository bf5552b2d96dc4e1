//! Tapes: unknown bytes without end, for what a script reads at computed positions.
//!
//! A rope lines pieces up by their lengths, which fails when an entry may be anywhere. So a tape is
//! never solved for. Whatever is found equal to a stretch of it is cut into slices of it, and two
//! slices are equal if they start at the same place.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, RemEuclid, UnsignedAbs};
use rustc_hash::FxHashMap;

use super::{Node, Op, Term, all, assume, int, make, next_unknown, raw, run, store};
use crate::ir::Gate;

/// Further than any transaction reaches. A tape is this long, and the size of an entry longer.
const ENDLESS: u128 = 1 << 64;

/// Unknown entries of `size` bytes each.
pub(in crate::check::prove) fn tape(size: usize) -> Term {
    store(|store| store.has_tapes = true);
    run(IBig::from(ENDLESS) + size)
}

impl Term {
    /// The size of its entries, if it is a tape.
    fn entry_size(self) -> Option<usize> {
        let Node { op: Op::Run(_), of } = &*self.node() else { return None };
        usize::try_from(of[0].as_int()? - ENDLESS).ok().filter(|size| *size > 0)
    }

    pub(super) fn is_tape(self) -> bool {
        self.entry_size().is_some()
    }

    /// The tape, the start and the length, if it is a slice of one.
    pub(in crate::check::prove) fn on_tape(self) -> Option<[Term; 3]> {
        let Node { op, of } = &*self.node();
        (*op == Op::Slice && of[0].is_tape()).then(|| [of[0], of[1], of[2]])
    }

    /// The same number, which stays one part of any sum, and which no search takes case by case.
    pub(in crate::check::prove) fn sealed(self) -> Term {
        make(Op::Sealed, &[self])
    }

    /// With each key of `done` replaced by its value. `done` gains every term that is met.
    pub(in crate::check::prove) fn replaced(self, done: &mut FxHashMap<Term, Term>) -> Term {
        if let Some(known) = done.get(&self) {
            return *known;
        }
        let Node { op, of } = &*self.node();
        let operands = Vec::from_iter(of.iter().map(|operand| operand.replaced(done)));
        let new = if operands == *of { self } else { make(op.clone(), &operands) };
        *done.entry(self).or_insert(new)
    }
}

/// A new unknown for each equation in `terms` between strings that are longer than a value, and for
/// the value of each string of unknown length. Nothing, if they have no tape and no sealed number.
pub(in crate::check::prove) fn unknowns_for_strings(
    terms: impl Iterator<Item = Term>,
) -> Option<FxHashMap<Term, Term>> {
    const MAX_SHORT: usize = 8;
    let whole = raw(Op::All, &Vec::from_iter(terms));
    whole.find(|term, node| (node.op == Op::Sealed || term.is_tape()).then_some(()))?;
    let (mut unknowns, unknown) = (FxHashMap::default(), || raw(Op::Var(next_unknown()), &[]));
    whole.find(|term, Node { op, of }| {
        match op {
            Op::Same if !of[0].len().le(MAX_SHORT).is_true() => {
                unknowns.insert(term, unknown().truth())
            }
            Op::Unsigned if of[0].len().as_int().is_none() => unknowns.insert(term, unknown()),
            _ => None,
        };
        None::<()>
    });
    Some(unknowns)
}

/// Whether the pieces of `joined` are those of `slice`, given that both are equally long.
pub(super) fn spelled(slice: Term, joined: Term) -> Option<Term> {
    let ([tape, mut start, length], mut pieces) = (slice.on_tape()?, joined.pieces());
    if let ([only], Some(length)) = (&pieces[..], length.as_count()) {
        let size = tape.entry_size()?;
        // What is known of a run of entries must be known of each. Constants merge across fields too.
        let first = only.as_bytes().and_then(|_| rest_of_field(start, size)).unwrap_or(size);
        if first < length && only.len() == int(length) && !matches!(only.node().op, Op::Run(_)) {
            pieces = vec![only.slice(0, first), only.slice(first, length - first)];
        }
    }
    let is_there = |piece: &Term| {
        let there = tape.slice(start, piece.len());
        start = start + piece.len();
        there.is(*piece)
    };
    (pieces.len() > 1).then(|| all(pieces.iter().map(is_there)))
}

/// The bytes from `start` to the end of its field, in entries of `size` that end in digests.
fn rest_of_field(start: Term, size: usize) -> Option<usize> {
    const DIGEST: usize = 32;
    let (_, factor, offset) = start.core();
    let offset = start.as_int().or((factor % IBig::from(size)).is_zero().then_some(offset))?;
    let within = usize::try_from(offset.rem_euclid(IBig::from(size))).ok()?;
    Some((size - within - 1) % DIGEST + 1)
}

/// The one string that stands for all the slices that are known to equal `piece`.
pub(super) fn standing_for(mut piece: Term) -> Term {
    while let Some(next) = store(|store| store.known.aliases.get(&piece).copied()) {
        piece = next;
    }
    piece
}

/// Notes that two pieces are equal. So two digests that are at one place are seen to be one.
pub(super) fn equate(a: Term, b: Term) {
    let is_entry = |piece: &Term| piece.on_tape().is_some_and(|[.., it]| it.as_int().is_some());
    let sides = [a, b].map(standing_for);
    match sides.into_iter().filter(is_entry).max() {
        _ if sides[0] == sides[1] => {}
        Some(entry) => {
            let other = sides[usize::from(sides[0] == entry)];
            store(|store| store.known.aliases.insert(entry, other));
        }
        None if sides != [a, b] => assume(sides[0].is(sides[1])),
        None => {}
    }
}

/// A simpler form of some bits that are read from a tape, if there is one.
pub(super) fn simplified(Node { op, of }: &Node) -> Option<Term> {
    match (op, &of[..]) {
        _ if !store(|store| store.has_tapes) => None,
        (Op::Bits(from, Some(count)), &[number]) => field(number, *from, *count),
        (Op::Gate(Gate::And), &[a, b]) => masked(a, b).or_else(|| masked(b, a)),
        (Op::Rem, &[number, divisor]) => remainder(number, &divisor.as_int()?),
        _ => None,
    }
}

fn is_read(number: Term) -> bool {
    number.find(|term, _| term.is_tape().then_some(())).is_some()
}

/// The fields that a constant mask keeps.
fn masked(number: Term, mask: Term) -> Option<Term> {
    let mask = mask.as_int().filter(|_| is_read(number))?.unsigned_abs();
    let set = Vec::from_iter((0..mask.bit_len()).filter(|at| mask.bit(*at)));
    let runs = set.chunk_by(|one, next| one + 1 == *next);
    Some(runs.map(|run| number.bits(run[0], run.len()) * (IBig::ONE << run[0])).sum())
}

/// That of a sum with no negative part, if the remainders of its factors leave it below `divisor`.
fn remainder(number: Term, divisor: &IBig) -> Option<Term> {
    let Node { op: Op::Sum(constant, factors), of } = &*number.node() else { return None };
    let is_natural = factors.iter().chain([constant]).all(|it| *it >= IBig::ZERO)
        && of.iter().all(|part| part.reaches(0));
    (*divisor > IBig::ZERO && is_natural && is_read(number)).then_some(())?;
    let parts = of.iter().zip(factors).map(|(part, factor)| *part * (factor % divisor));
    let sum = parts.sum::<Term>() + constant % divisor;
    sum.lt(divisor.clone()).is_true().then(|| sum.sealed())
}

/// Bits that lie within one byte of a slice, as bits of that byte.
fn field(number: Term, from: usize, count: usize) -> Option<Term> {
    let (Node { op, of }, top) = (&*number.node(), from % 8 + count);
    let slice = match op {
        // A multiple of a higher bit changes none of these, nor does what is too small to carry.
        Op::Sum(constant, factors) if is_read(number) => {
            let counts = |it: &IBig| it.trailing_zeros().is_some_and(|it| it < from + count);
            let parts = || of.iter().zip(factors).filter(|(_, factor)| counts(factor));
            let (top, factor) = parts().max_by_key(|(_, factor)| *factor)?;
            let shift = factor.trailing_zeros().filter(|it| *factor == IBig::ONE << *it)?;
            let others = parts().filter(|(part, _)| *part != top).map(|(it, by)| *it * by.clone());
            let below =
                others.sum::<Term>() + if counts(constant) { constant.clone() } else { IBig::ZERO };
            let from = from.checked_sub(shift)?;
            return below.within(0, factor - 1).is_true().then(|| top.bits(from, count));
        }
        Op::Unsigned if top <= 8 && of[0].len() != int(1) => of[0],
        // A magnitude lacks only the top bit of the last byte.
        Op::Abs if top < 8 && of[0].node().op == Op::Signed => of[0].node().of[0],
        _ => return None,
    };
    let [tape, start, length] = slice.on_tape()?;
    let byte = tape.slice(start + from / 8, 1).unsigned();
    Some(int(from / 8).lt(length) * byte.bits(from % 8, count))
}
