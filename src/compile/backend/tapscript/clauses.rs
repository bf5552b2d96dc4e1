//! Where a leaf must show that some clause holds, the spender names it, and the script tests only
//! that one.
//!
//! This is for clauses that look for the same values at different places in one stored array, as a
//! board game's lines do. The spender gives the *gaps* between those places. The script joins the
//! gaps and the values, compares that with the array, and finds the gaps' lengths in a table.

use std::collections::BTreeSet;

use crate::artifact::recipe::Function;
use crate::compile::lir::{Builder, Id, Kind, Len};
use crate::compile::lower::{Affine, Checks, Lowerer, Repr, parts, pick};
use crate::compile::middle::Assertion;
use crate::ir::{NodeId, Op, Range, Type};
use crate::script::op;

/// The table is on the stack all at once.
const MAX_CLAUSES: usize = 200;
const MAX_LITERALS: usize = 16;
/// A gap's length, plus one, is a number of one byte.
const MAX_ARRAY_BYTES: usize = 126;

/// That an array has `wanted` at `start`.
struct Literal {
    array: Id,
    start: usize,
    wanted: Id,
    cell: NodeId,
}

/// Checks the assertion that gains most by it in this way, and gives that assertion.
pub(super) fn name_one(lowerer: &mut Lowerer<'_>, checks: &mut Checks) -> Option<NodeId> {
    let mut found = Vec::new();
    for (assertion, place) in &lowerer.root.assertions {
        lowerer.lir.here = place.clone();
        if let Assertion::Holds(id) = *assertion
            && let Some(clauses) = clauses(lowerer, id)
        {
            found.extend(gain(lowerer, &clauses).map(|gain| (gain, id, clauses, place)));
        }
    }
    let (_, id, clauses, place) = found.into_iter().max_by_key(|(gain, ..)| *gain)?;
    lowerer.lir.here = place.clone();
    require(lowerer.lir, &clauses, checks);
    Some(id)
}

/// Each clause with its literals in order, if all want the same values of one array.
fn clauses(lowerer: &mut Lowerer<'_>, condition: NodeId) -> Option<Vec<Vec<Literal>>> {
    let graph = lowerer.graph;
    let clause = |clause: (NodeId, bool)| {
        let parts = parts(graph, clause, false, MAX_LITERALS)?.into_iter();
        let mut literals: Vec<Literal> =
            parts.map(|it| literal(lowerer, it)).collect::<Option<_>>()?;
        literals.sort_by_key(|literal| literal.start);
        let end = |literal: &Literal| literal.start + lowerer.lir[literal.wanted].len.max;
        literals.windows(2).all(|pair| end(&pair[0]) <= pair[1].start).then_some(literals)
    };
    let any = parts(graph, (condition, true), true, MAX_CLAUSES).filter(|any| any.len() > 1)?;
    let clauses: Vec<Vec<Literal>> = any.into_iter().map(clause).collect::<Option<_>>()?;
    let array = clauses[0][0].array;
    let is_alike = |clause: &Vec<Literal>| {
        let model = clauses[0].iter().map(|literal| (array, literal.wanted));
        clause.iter().map(|literal| (literal.array, literal.wanted)).eq(model)
    };
    let is_open = !lowerer.lir[array].is_fixed && lowerer.lir[array].len.max <= MAX_ARRAY_BYTES;
    (is_open && clauses.iter().all(is_alike)).then_some(clauses)
}

fn literal(lowerer: &mut Lowerer<'_>, (id, truth): (NodeId, bool)) -> Option<Literal> {
    let graph = lowerer.graph;
    let sides = match graph[id].operands[..] {
        [a, b] if graph[id].op == Op::Eq && truth => vec![(a, Some(b)), (b, Some(a))],
        _ => vec![(id, None)],
    };
    sides.into_iter().rev().find_map(|(cell, other)| {
        let Repr::Stored { stored, ty, .. } = lowerer.repr(cell) else { return None };
        let Kind::Slice { start, .. } = lowerer.lir[stored].kind else { return None };
        let wanted = match other {
            _ if graph[cell].op != Op::At => return None,
            Some(other) if ty.covers(&graph[other].ty) => lowerer.repr(other),
            None if ty == Type::Bool => Affine::constant(truth).into(),
            _ => return None,
        };
        let (array, wanted) = (lowerer.lir[stored].operands[0], wanted.store(&ty, lowerer.lir));
        Some(Literal { array, start, wanted, cell })
    })
}

/// For each literal, the length of the gap before it in each clause.
fn gaps(lir: &Builder, clauses: &[Vec<Literal>]) -> Vec<Vec<usize>> {
    let gap = |clause: &[Literal], at: usize| {
        let before = at.checked_sub(1).map(|at| clause[at].start + lir[clause[at].wanted].len.max);
        clause[at].start - before.unwrap_or(0)
    };
    (0..clauses[0].len()).map(|at| clauses.iter().map(|it| gap(it, at)).collect()).collect()
}

/// About how many bytes of script and of items naming saves, if it saves any.
fn gain(lowerer: &Lowerer<'_>, clauses: &[Vec<Literal>]) -> Option<usize> {
    // To join two truths, to compare a cell, to cut out one that nothing else reads, and for a gap.
    const JOIN: usize = 3;
    const COMPARE: usize = 4;
    const CUT: usize = 9;
    const GAP: usize = 12;
    let (size, cells) =
        (clauses[0].len(), BTreeSet::from_iter(clauses.iter().flatten().map(|it| it.cell)));
    let own = cells.iter().filter(|cell| lowerer.uses[cell.index()] == 1).count();
    let plain = JOIN * size * clauses.len() + COMPARE * cells.len() + CUT * own;
    let columns = BTreeSet::from_iter(gaps(lowerer.lir, clauses)).len();
    let named = GAP * (size + 1) + (columns + 2) * clauses.len();
    // A gain within the error of these guesses is not worth the spender's work.
    plain.checked_sub(named + GAP + lowerer.lir[clauses[0][0].array].len.max)
}

/// The position of the first clause that holds, as the spender finds it.
fn chosen(lir: &mut Builder, clauses: &[Vec<Literal>]) -> Id {
    let last = lir.number(clauses.len() - 1);
    clauses.iter().enumerate().rev().skip(1).fold(last, |later, (position, clause)| {
        let has = |it: &Literal| {
            let cell = lir.slice(it.array, it.start, lir[it.wanted].len.max);
            Affine::boolean(lir, op::EQUAL, &[cell, it.wanted])
        };
        let truths = Vec::from_iter(clause.iter().map(has));
        let holds = Affine::connect(lir, op::BOOLAND, &truths).emit(lir);
        let own = lir.number(position);
        lir.off_chain(Function::Choose, &[own, later, holds], Len::up_to(2))
    })
}

fn require(lir: &mut Builder, clauses: &[Vec<Literal>], checks: &mut Checks) {
    let (array, position, gaps) = (clauses[0][0].array, chosen(lir, clauses), gaps(lir, clauses));
    let (mut rest, mut pieces, mut sizes) = (array, Vec::new(), Vec::<(&[usize], Id)>::new());
    for (lengths, Literal { wanted, .. }) in gaps.iter().zip(&clauses[0]) {
        let mut choices = Vec::from_iter(lengths.iter().rev().map(|length| lir.number(*length)));
        let is_constant = lengths.iter().all(|length| *length == lengths[0]);
        choices.push(position);
        let length = if is_constant {
            choices[0]
        } else {
            lir.off_chain(Function::Choose, &choices, Len::up_to(1))
        };
        let [gap, after] = lir.cut(rest, length);
        rest = lir.after(after, lir[*wanted].len.max);
        if is_constant && lengths[0] == 0 {
            pieces.push(*wanted);
            continue;
        }
        let gap = lir.item(gap);
        pieces.extend([if is_constant { lir.sized(gap, lengths[0]) } else { gap }, *wanted]);
        let size = lir.size(gap);
        match sizes.iter().find(|(earlier, _)| earlier == lengths) {
            Some((_, same)) => {
                let is_same = Affine::boolean(lir, op::NUMEQUAL, &[size, *same]);
                checks.require(lir, &is_same);
            }
            None => sizes.extend((!is_constant).then_some((&lengths[..], size))),
        }
    }
    pieces.push(lir.item(rest));
    let joined = lir.cat(&pieces);
    let is_whole = Affine::boolean(lir, op::EQUAL, &[joined, array]);
    checks.require(lir, &is_whole);
    if sizes.is_empty() {
        return;
    }

    // Zero has no byte, so each length is one more in the table.
    let row = |at: usize| Vec::from_iter(sizes.iter().map(|(lengths, _)| lengths[at] as u8 + 1));
    let table = Vec::from_iter((0..clauses.len()).map(|at| lir.constant(&row(at))));
    let given = Vec::from_iter(sizes.iter().map(|(_, size)| lir.op(op::ADD1, &[*size])));
    let position = Affine::of(lir.item(position), Range::new(0, clauses.len() - 1));
    let operands = [pick(lir, &position, &table), lir.cat(&given)];
    let is_listed = Affine::boolean(lir, op::EQUAL, &operands);
    checks.require(lir, &is_listed);
}
