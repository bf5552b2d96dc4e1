//! Equal strings, taken apart from both ends wherever the lengths of their pieces allow.

use super::cells::is_array;
use super::strings::is_numeric;
use super::tapes::{spelled, standing_for};
use super::{Hash, Node, Op, Term, all, bytes, cat, int, raw, store};

pub(super) fn same(a: Term, b: Term) -> Term {
    if a == b {
        return int(1);
    }
    let is_as_long = a.len().is(b.len());
    if is_as_long.is_false() {
        return is_as_long;
    }
    if let Some(are_same) = spelled(a, b).or_else(|| spelled(b, a)) {
        return is_as_long & are_same;
    }
    let (mut sides, mut parts) = ([a.pieces(), b.pieces()], vec![is_as_long]);
    if let [[a], [b]] = [&sides[0][..], &sides[1][..]] {
        return is_as_long & same_piece(*a, *b);
    }
    if let Some(repeats) = repeated(&sides[0], &sides[1]).or_else(|| repeated(&sides[1], &sides[0]))
    {
        return repeats;
    }
    // An unknown stays whole, so that it can be solved for.
    if !is_unknown(a) && !is_unknown(b) {
        for is_front in [true, false] {
            sides.iter_mut().for_each(|side| side.reverse());
            while let Some([a, b]) =
                next_pair(&mut sides, is_front).or_else(|| next_groups(&mut sides, is_front))
            {
                parts.push(a.is(b));
            }
        }
    }
    let [left, right] = sides.map(cat);
    if let Some(cut) = cut_to_fit(left, right).or_else(|| cut_to_fit(right, left)) {
        parts.push(cut);
    } else if parts.len() > 1 {
        parts.push(left.is(right));
    } else if !left.len().is_false() && !right.len().is_false() {
        parts.push(raw(Op::Same, &[a.min(b), a.max(b)]));
    }
    all(parts)
}

/// If one side is a byte and then a string, and the other that string and then the byte: that each
/// piece of the string has only that byte.
fn repeated(first: &[Term], last: &[Term]) -> Option<Term> {
    const MAX_PIECE: usize = 16;
    let byte = *first.first()?.as_bytes()?.first()?;
    last.last()?.as_bytes().filter(|end| end.ends_with(&[byte]))?;
    let pieces = cat(first.iter().copied()).skip(1).pieces();
    if cat([cat(pieces.iter().copied()), bytes([byte])]).pieces() != last {
        return None;
    }
    let is_repeated = |piece: &Term| {
        let most = piece.len().range().counts()?.1;
        let is_short = most <= MAX_PIECE || piece.as_bytes().is_some();
        is_short.then(|| piece.is(bytes(vec![byte; most]).slice(0, piece.len())))
    };
    pieces.iter().map(is_repeated).collect::<Option<Vec<Term>>>().map(all)
}

/// Whether `pieces`, of which the first is unknown and of unknown length, are those of `array`.
fn cut_to_fit(pieces: Term, array: Term) -> Option<Term> {
    let (first, rest) = pieces.pieces().split_first().map(|(it, rest)| (*it, rest.to_vec()))?;
    let fits = is_unknown(first) && !rest.is_empty() && array.len().reaches(first.len());
    (fits && array.pieces().len() > 1 && is_array(array)).then_some(())?;
    let (mut start, mut parts) = (int(0), Vec::new());
    for piece in [first].into_iter().chain(rest) {
        parts.push(piece.is(array.skip(start).take(piece.len())));
        start = start + piece.len();
    }
    Some(all(parts))
}

fn is_unknown(piece: Term) -> bool {
    matches!(piece.node().op, Op::Run(_))
}

/// Takes equally many bytes from one end of each side. That end's piece is the last in its list.
fn next_pair(sides: &mut [Vec<Term>; 2], is_front: bool) -> Option<[Term; 2]> {
    let ends = [*sides[0].last()?, *sides[1].last()?];
    let long = (0..2).find(|at| ends[*at].len().reaches(ends[1 - at].len()))?;
    let (piece, others) = (ends[long], &sides[1 - long]);
    // The other side's pieces that the longer one is sure to cover.
    let (mut covered, mut length) = (Vec::new(), int(0));
    for other in others.iter().rev() {
        if !piece.len().reaches(length + other.len()) || !covered.is_empty() && !is_unknown(piece) {
            break;
        }
        length = length + other.len();
        covered.push(*other);
    }
    let left = piece.len() - length;
    let [taken, rest] = match is_front {
        _ if left.is_false() => [piece, bytes([])],
        true => [piece.slice(0, length), piece.slice(length, left)],
        false => [piece.slice(left, length), piece.slice(0, left)],
    };
    sides[1 - long].truncate(sides[1 - long].len() - covered.len());
    sides[long].pop();
    let mut rest = rest.pieces();
    if is_front { &mut rest } else { &mut covered }.reverse();
    sides[long].extend(rest);
    Some([taken, cat(covered)])
}

/// As [`next_pair`], where several pieces are together as long as several of the other side.
fn next_groups(sides: &mut [Vec<Term>; 2], is_front: bool) -> Option<[Term; 2]> {
    let [left, right] = [0, 1].map(|side| {
        let lengths = sides[side].iter().skip(1).rev().scan(int(0), |sum, piece| {
            *sum = *sum + piece.len();
            Some(*sum)
        });
        Vec::from_iter(lengths)
    });
    let meets =
        |(at, length): (usize, &Term)| Some([at, right.iter().position(|it| it == length)?]);
    let counts = left.iter().enumerate().find_map(meets)?;
    Some([0, 1].map(|side| {
        let mut group = sides[side].split_off(sides[side].len() - counts[side] - 1);
        if is_front {
            group.reverse();
        }
        cat(group)
    }))
}

/// Whether two pieces are equal, given that their lengths are.
fn same_piece(a: Term, b: Term) -> Term {
    let sides = [a, b].map(standing_for);
    if sides != [a, b] {
        return sides[0].is(sides[1]);
    }
    let (a, b) = (a.min(b), a.max(b));
    let (left, right) = (a.node(), b.node());
    if !is_unknown(a) && !is_unknown(b) {
        for (one, node, other) in [(a, &left, b), (b, &right, a)] {
            if node.op == Op::Choice && !is_level_of_path(node.of[1], node.of[2]) {
                let [condition, then, otherwise] = [0, 1, 2].map(|at| node.of[at]);
                let side = |at: usize| match other.node() {
                    own if own.op == Op::Choice && own.of[0] == condition => own.of[at],
                    _ => other,
                };
                return condition.choose(then.is(side(1)), otherwise.is(side(2)));
            } else if node.op == Op::Hash(Hash::Sha256)
                && let Some(input) = preimage(other)
                && !are_ordered_apart(one.node().of[0], input)
            {
                return one.node().of[0].is(input);
            }
        }
    }
    match (&left.op, &right.op) {
        (Op::Slice, Op::Slice) if is_start_of(&left, &right) || is_start_of(&right, &left) => {
            int(1)
        }
        (Op::Padded, Op::Padded) => left.of[0].is(right.of[0]),
        _ if is_numeric(a) && is_numeric(b) => a.unsigned().is(b.unsigned()),
        _ => raw(Op::Same, &[a, b]),
    }
}

/// Whether both slices start at the front of constants, of which the second begins with the first.
fn is_start_of(one: &Node, other: &Node) -> bool {
    let wholes = one.of[0].as_bytes().zip(other.of[0].as_bytes());
    wholes.is_some_and(|(short, long)| long.starts_with(&short))
        && one.of[1].is_false()
        && other.of[1].is_false()
}

/// Whether these are the digests of one pair in its two orders. A choice between them becomes one
/// digest once the pair's lengths are known, so until then it is kept whole.
fn is_level_of_path(a: Term, b: Term) -> bool {
    let pieces = |digest: Term| preimage(digest).map(Term::pieces).unwrap_or_default();
    matches!((&pieces(a)[..], &pieces(b)[..]), ([a, b], [c, d]) if a == d && b == c)
}

/// Whether each is a pair in a chosen order, by two different choices. Two Merkle paths are made of
/// these, and would come apart into four cases at every level.
fn are_ordered_apart(a: Term, b: Term) -> bool {
    let order = |pair: Term| {
        let [first, second] = <[Term; 2]>::try_from(pair.pieces()).ok()?.map(Term::node);
        let is_swapped = first.op == Op::Choice
            && second.op == Op::Choice
            && second.of == [first.of[0], first.of[2], first.of[1]];
        is_swapped.then(|| first.of[0])
    };
    order(a).zip(order(b)).is_some_and(|(one, other)| one != other)
}

/// The string that `digest` is known to be the SHA-256 of.
fn preimage(digest: Term) -> Option<Term> {
    let node = digest.node();
    match &node.op {
        Op::Hash(Hash::Sha256) => Some(node.of[0]),
        Op::Bytes(digest) => {
            store(|store| store.preimages.get(&(Hash::Sha256, digest.clone())).cloned()).map(bytes)
        }
        _ => None,
    }
}
