//! Finds the numbers and the truths by whose cases a term comes apart.

use super::terms::{self, Node, Op, Term};

/// A string of up to this many bytes is left to the solver, whatever the lengths of its pieces.
const MAX_PLAIN: usize = 40;

/// A number that says where an array in `term` is cut, and each of its values, if they are few.
pub(super) fn position(term: Term, most: usize) -> Option<(Term, Vec<usize>)> {
    const MAX_SHORT: usize = 16;
    let is_array = |it: &Term| {
        it.is_string()
            && it.pieces().len() > 3
            && it.len().as_count().is_some_and(|it| it > MAX_SHORT)
    };
    // A packed array is read by moving its bits. Beside long sums, a shift is taken as it stands.
    let is_packed = |it: Term| {
        let node = it.node();
        !terms::holds_sums() && matches!(node.op, Op::Sum(..)) && node.of.len() > MAX_SHORT
    };
    term.find(|_, node| {
        let is_cut = node.op == Op::Slice
            || node.op == Op::Same && node.of.iter().all(|it| it.pieces().len() > 1);
        let places = match node.op {
            Op::Shift(_, 1) if is_packed(node.of[0]) => vec![node.of[1]],
            _ => (is_cut && node.of.iter().any(is_array)).then(|| lengths(node))?,
        };
        places.into_iter().find_map(|length| {
            let index = length.core().0;
            let (least, greatest) =
                index.range().counts().filter(|_| index.range().is_natural())?;
            (1..most).contains(&(greatest - least)).then(|| (index, (least..=greatest).collect()))
        })
    })
}

/// A number that chooses among constants where a string in `term` is cut, and each of its values.
pub(super) fn selector(term: Term, most: usize) -> Option<(Term, Vec<usize>)> {
    const MIN_CHOICES: usize = 4;
    let chooser = |_, node: &Node| {
        let is_table = node.op == Op::Ite && node.of[1].as_int().is_some();
        let test =
            is_table.then(|| node.of[0].node()).filter(|it| matches!(it.op, Op::Equals(_)))?;
        let (least, greatest) = test.of[0].range().counts()?;
        let is_few = test.of[0].range().is_natural()
            && (MIN_CHOICES..=most).contains(&(greatest - least + 1));
        is_few.then(|| (test.of[0], (least..=greatest).collect()))
    };
    term.find(|_, node| {
        let is_cut = matches!(node.op, Op::Slice | Op::Same)
            && node.of.iter().any(|it| it.node().op == Op::Cat);
        is_cut.then(|| lengths(node))?.into_iter().find_map(|length| length.find(chooser))
    })
}

/// The numbers among a node's operands, and the length of each piece of the others.
fn lengths(node: &Node) -> Vec<Term> {
    let own = |operand: &Term| match operand.is_string() {
        true => operand.pieces().into_iter().map(Term::len).collect(),
        false => vec![*operand],
    };
    node.of.iter().flat_map(own).collect()
}

/// A truth that, if it were known, would help to line up the pieces of a long string in `term`.
pub(super) fn knot(term: Term, tried: &[Term]) -> Option<Term> {
    let is_long = |string: &Term| string.is_string() && !string.len().le(MAX_PLAIN).is_true();
    term.find(|_, node| {
        if node.op == Op::Choice && node.of[1].len() != node.of[2].len() {
            return Some(node.of[0])
                .filter(|it| node.of.iter().any(is_long) && !tried.contains(it));
        }
        let is_knotted = matches!(node.op, Op::Same | Op::Slice) && node.of.iter().any(is_long);
        let lengths = is_knotted.then(|| lengths(node))?;
        lengths.into_iter().flat_map(cuts_in).find(|cut| !tried.contains(cut))
    })
}

/// The choices that a length depends on, the innermost first.
fn cuts_in(length: Term) -> Vec<Term> {
    const MAX_WIDTHS: usize = 8;
    let Node { op, of } = &*length.node();
    let own = match op {
        _ if length.is_formula() => return vec![length],
        Op::Ite => return vec![of[0]],
        Op::Width => {
            let counts = length.range().counts().filter(|(least, most)| most - least <= MAX_WIDTHS);
            return Vec::from_iter(counts.map(|(least, _)| length.le(least)));
        }
        Op::Var(_) => {
            length.range().counts().filter(|it| it.0 + 1 == it.1).map(|it| length.le(it.0))
        }
        Op::Min => Some(of[0].le(of[1])),
        Op::Sum(..) => None,
        _ => return Vec::new(),
    };
    of.iter().copied().flat_map(cuts_in).chain(own).filter(|cut| cut.as_int().is_none()).collect()
}

/// For a slice of a joined string in `term`: that it starts after the first piece.
pub(super) fn seam(term: Term, tried: &[Term]) -> Option<Term> {
    term.find(|_, node| {
        let joined = (node.op == Op::Slice).then(|| node.of[0].node())?;
        let cut = (joined.op == Op::Cat).then(|| joined.of[0].len().le(node.of[1]))?;
        (cut.as_int().is_none() && !tried.contains(&cut)).then_some(cut)
    })
}
