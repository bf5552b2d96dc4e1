//! Arrays that are cut at a computed place, cell by cell.
//!
//! Each cell of such a cut, or of what is joined from several, is a choice among a few known cells.
//! Said so, every length is a constant and every cell keeps its bounds.

use dashu_int::UBig;
use dashu_int::ops::{Gcd, UnsignedAbs};

use super::strings::is_numeric;
use super::{Node, Op, Term, bytes, cat, int};

/// The most cells in an array that is taken apart so.
const MAX_CELLS: usize = 256;

/// Whether all its pieces are numbers of known lengths.
pub(super) fn is_array(string: Term) -> bool {
    string.pieces().into_iter().all(|piece| is_numeric(piece) && piece.len().as_int().is_some())
}

/// Whether it is an array, or joined from cuts of arrays.
fn is_cut(string: Term) -> bool {
    let Node { op, of } = &*string.node();
    match op {
        Op::Slice => is_cut(of[0]),
        Op::Cat => of.iter().all(|piece| is_cut(*piece)),
        _ => is_array(string),
    }
}

/// The greatest width that no cut and no piece of `string` divides.
fn grain(string: Term) -> UBig {
    let Node { op, of } = &*string.node();
    let of_count = |count: Term| match count.as_int() {
        Some(constant) => vec![constant.unsigned_abs()],
        None => {
            let (_, factor, offset) = count.core();
            vec![factor.unsigned_abs(), offset.unsigned_abs()]
        }
    };
    let widths = match op {
        Op::Slice => [vec![grain(of[0])], of_count(of[1]), of_count(of[2])].concat(),
        Op::Cat => of.iter().map(|piece| grain(*piece)).collect(),
        _ => of_count(string.len()),
    };
    widths.into_iter().filter(|it| !it.is_zero()).reduce(UBig::gcd).unwrap_or(UBig::ONE)
}

/// The `width` bytes at `position`, wherever that is a multiple of `width` within `string`.
fn cell(string: Term, position: Term, width: usize) -> Option<Term> {
    let Node { op, of } = &*string.node();
    if is_array(string) {
        let count = Some(string.len().as_count()? / width).filter(|it| *it <= MAX_CELLS)?;
        let places = (0..count).map(|at| (position.is(at * width), at * width));
        let mut places = places.filter(|(is_there, _)| !is_there.is_false()).rev();
        let last = places.next().map_or(bytes(vec![0; width]), |(_, at)| string.slice(at, width));
        return Some(
            places.fold(last, |later, (is_there, at)| {
                is_there.choose(string.slice(at, width), later)
            }),
        );
    } else if *op == Op::Slice {
        return cell(of[0], of[1] + position, width);
    }
    let (mut start, mut cases) = (int(0), Vec::new());
    for &piece in of {
        let is_here = position.lt(start + piece.len());
        if !is_here.is_false() && !position.lt(start).is_true() {
            cases.push((is_here, cell(piece, position - start, width)?));
        }
        start = start + piece.len();
    }
    let last = cases.pop().map_or(bytes(vec![0; width]), |(_, last)| last);
    Some(cases.into_iter().rev().fold(last, |later, (is_here, own)| is_here.choose(own, later)))
}

/// `string` as its cells, if it has a known length and is made of cuts of arrays.
pub(super) fn in_cells(string: Term) -> Option<Term> {
    let length = string.len().as_count().filter(|_| is_cut(string))?;
    let width = usize::try_from(grain(string)).ok().filter(|width| length / width <= MAX_CELLS)?;
    let cells = (0..length).step_by(width).map(|at| cell(string, int(at), width));
    let cells: Vec<Term> = cells.collect::<Option<_>>()?;
    cells.iter().all(|cell| is_numeric(*cell)).then(|| cat(cells))
}
