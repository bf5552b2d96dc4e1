//! Whether any of many clauses holds, where each tests one place of an array, or one group.

use std::collections::{BTreeMap, BTreeSet};

use super::groups::{self, Pattern, Relation};
use super::reading::{Cell, Function, Reader, Reading, Row, by_scalar};
use super::{View, all_set, any_set, is_available, program, shortest, wide};
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, Lowerer, MAX_LITERALS, Repr};
use crate::ir::{NodeId, Op, Type};
use crate::script::op;

/// The most values for which "all are alike" is tested one value at a time.
const MAX_ALIKE: usize = 3;

/// What a clause asks of its group of cells.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Test {
    /// That one of these functions holds in all the places.
    Each(Vec<Function>),
    /// That the cells' bytes add up to `limit.0` and `limit.1` times the scalar, or to at least that.
    Sum { of: Function, relation: Relation, limit: (i64, i64), is_inverted: bool },
}

struct Clause {
    id: NodeId,
    lanes: Vec<usize>,
    /// The bytes that it takes on its own, for each place and once.
    costs: (usize, usize),
}

/// Removes the clauses that are shorter in lanes, and gives what stands for them. The caller asks
/// whether any clause holds if `is_any`, and otherwise whether all do.
pub(crate) fn test_together(
    lowerer: &mut Lowerer<'_>,
    clauses: &mut Vec<NodeId>,
    is_any: bool,
) -> Vec<Affine> {
    let on_cells =
        Vec::from_iter(clauses.iter().copied().filter(|it| lowerer.on_cells[it.index()]));
    if !is_available(lowerer) || on_cells.len() < 2 {
        return Vec::new();
    }
    let (mut reader, mut alike) = (Reader::new(), BTreeMap::<_, Vec<Clause>>::new());
    for id in on_cells {
        if let Some((test, clause)) = read(&mut reader, lowerer, id, is_any) {
            alike.entry((test, clause.lanes.len())).or_default().push(clause);
        }
    }
    let mut truths = Vec::new();
    for ((test, _), members) in alike.into_iter().filter(|(_, members)| members.len() > 1) {
        lowerer.lir.here = lowerer.graph[members[0].id].place.clone();
        if let Some(truth) = any(lowerer, &test, &members) {
            let done = BTreeSet::from_iter(members.iter().map(|member| member.id));
            clauses.retain(|clause| !done.contains(clause));
            truths.push(truth);
        }
    }
    truths.extend(wide::any_of(lowerer, clauses, is_any));
    // That all clauses hold is that no clause's opposite does.
    truths.into_iter().map(|truth| if is_any { truth } else { truth.not() }).collect()
}

/// Whether any of these clauses holds, if that is shorter in lanes.
fn any(lowerer: &mut Lowerer<'_>, test: &Test, clauses: &[Clause]) -> Option<Affine> {
    let function = match test {
        Test::Each(functions) => functions.first()?,
        Test::Sum { of, .. } => of,
    };
    let groups = Vec::from_iter(clauses.iter().map(|clause| clause.lanes.clone()));
    let places = BTreeSet::from_iter(groups.iter().flatten().copied());
    let own = places.len() * clauses[0].costs.0 + clauses.len() * clauses[0].costs.1;
    let ways = |lowerer: &mut Lowerer<'_>, view: &View| {
        [true, false].map(|by_counters| any_in(lowerer, view, test, &groups, by_counters))
    };
    shortest(lowerer, function, &places, own, ways)
}

/// The clause as a test, or with `!is_any` its opposite.
fn read(
    reader: &mut Reader,
    lowerer: &Lowerer<'_>,
    id: NodeId,
    is_any: bool,
) -> Option<(Test, Clause)> {
    let mut read = |id: NodeId| {
        let reading = reader.read(lowerer, id)?;
        let function = reading.function.mapped(|holds| if is_any { holds } else { 1 - holds });
        Some(Reading { function, ..reading })
    };
    let literals =
        lowerer.flattened(id, if is_any { &Op::And } else { &Op::Or }, MAX_LITERALS, true)?;
    if let Some(all @ [first, _, ..]) =
        literals.into_iter().map(&mut read).collect::<Option<Vec<_>>>().as_deref()
        && all.iter().all(|it| it.function == first.function)
    {
        let lanes = Vec::from_iter(BTreeSet::from_iter(all.iter().map(|it| it.lane)));
        let costs = (first.cost, 2 * lanes.len());
        return Some((Test::Each(vec![first.function.clone()]), Clause { id, lanes, costs }));
    }
    let Reading { function, lane, cost } = read(id)?;
    let cells = &function.cells;
    let is_group =
        cells.iter().all(|it| (it.array, it.values) == (cells[0].array, cells[0].values));
    let whole = is_group && cells.len() > 1;
    match whole.then(|| each(&function).or_else(|| sum(&function))).flatten() {
        Some(test) if cells.len() > 2 || matches!(test, Test::Each(ref it) if it.len() == 1) => {
            let lanes = Vec::from_iter(cells.iter().map(|cell| lane + cell.lane));
            let costs = (0, cost + 2 * lanes.len());
            Some((test, Clause { id, lanes, costs }))
        }
        _ => Some((Test::Each(vec![function]), Clause { id, lanes: vec![lane], costs: (cost, 2) })),
    }
}

/// `function` where all its cells are equal, as a function of one.
fn diagonal(function: &Function) -> Function {
    let is_even = |row: &Row| row.bytes.iter().all(|byte| *byte == row.bytes[0]);
    let table = function.rows().filter(is_even).map(|row| row.result).collect();
    Function { cells: vec![Cell { lane: 0, ..function.cells[0] }], scalar: function.scalar, table }
}

/// The function as one test of each of its cells, or as a test that they are all alike.
fn each(function: &Function) -> Option<Test> {
    let (one, values) = (diagonal(function), function.cells[0].values);
    let passes = |row: &Row, byte: usize| one.table[row.scalar * values + byte - 1] == 1;
    if function.rows().all(|row| (row.result == 1) == row.bytes.iter().all(|it| passes(&row, *it)))
    {
        return Some(Test::Each(vec![one]));
    }
    let is_alike = |row: Row| row.result == 0 || row.bytes.iter().all(|it| *it == row.bytes[0]);
    let passing = Vec::from_iter((0..one.table.len()).filter(|row| one.table[*row] == 1));
    let only = |row: usize| Function {
        table: (0..values).map(|it| i64::from(it == row)).collect(),
        ..one.clone()
    };
    (function.scalar.is_none() && passing.len() <= MAX_ALIKE && function.rows().all(is_alike))
        .then(|| Test::Each(passing.into_iter().map(only).collect()))
}

/// The function as a test of its cells' sum.
fn sum(function: &Function) -> Option<Test> {
    let total = |row: &Row| row.bytes.iter().sum::<usize>() as i64;
    let kinds = [Relation::Equals, Relation::Reaches].map(|it| [(it, false), (it, true)]);
    kinds.into_iter().flatten().find_map(|(relation, is_inverted)| {
        let holds = |row: &Row| (row.result == 1) != is_inverted;
        let least = |scalar: usize| {
            function.rows().filter(|it| it.scalar == scalar && holds(it)).map(|it| total(&it)).min()
        };
        let limit = (least(0)?, least(function.scalar_values().min(2) - 1)? - least(0)?);
        let is_right = |row: Row| {
            let limit = limit.0 + limit.1 * row.scalar as i64;
            let most = (function.cells.len() * function.cells[0].values) as i64;
            let stands =
                total(&row) == limit || relation == Relation::Reaches && total(&row) > limit;
            (1..=most).contains(&limit) && holds(&row) == stands
        };
        let of = || diagonal(function).mapped(|_| 0);
        function.rows().all(is_right).then(|| Test::Sum { of: of(), relation, limit, is_inverted })
    })
}

/// Whether `array` has just been given a cell for which `function` holds.
fn has_flag(lowerer: &Lowerer<'_>, function: &Function) -> Option<bool> {
    let &[cell] = &function.cells[..] else { return None };
    let (graph, mut written) = (lowerer.graph, cell.array);
    let Repr::Stored { ty: layout, .. } = lowerer.repr(written) else {
        return None;
    };
    let mut layout = &layout;
    while let Type::Array(element, _) = layout {
        (layout, written) =
            (element, *graph[written].operands.get(2).filter(|_| graph[written].op == Op::Set)?);
    }
    let (own, least) = (graph[written].ty.range()?, layout.range()?.min);
    let exact = function.scalar.and_then(|scalar| by_scalar(lowerer, written, scalar));
    let may_be_written = |row: &Row| {
        let value = &least + (row.bytes[0] - 1);
        exact.as_ref().map_or(own.contains(&value), |values| value == values[row.scalar].into())
    };
    Some(function.rows().filter(may_be_written).all(|row| row.result == 1))
}

/// Whether any of the groups passes the test, in this view.
fn any_in(
    lowerer: &mut Lowerer<'_>,
    view: &View,
    test: &Test,
    groups: &[Vec<usize>],
    by_counters: bool,
) -> Option<Affine> {
    let moved = |group: &Vec<usize>| group.iter().map(|lane| lane - view.start).collect();
    let groups: Vec<Vec<usize>> = groups.iter().map(moved).collect();
    let (patterns, is_single) = (Pattern::all(&groups), groups[0].len() == 1);
    let functions = match test {
        Test::Each(functions) if by_counters || !is_single => functions,
        Test::Sum { relation, limit, is_inverted, .. } if by_counters => {
            let scalar = view.scalar.clone().unwrap_or(Affine::constant(0));
            let limit = scalar.scaled(&limit.1.into(), lowerer.lir).shifted(&limit.0.into());
            let cells = (view.cells[0], view.greatest[0] as usize);
            let test = (*relation, &limit);
            return groups::any_summed(lowerer.lir, cells, &patterns, test, *is_inverted);
        }
        _ => return None,
    };
    // A group's flags must be upright, and low. Those of several tests share their masks if they
    // are in one bit, and products give the second lowest most often.
    let surcharge = |bit: usize, is_inverted: bool| {
        usize::from(is_inverted != is_single)
            + 2 * usize::from(bit > 1 && by_counters && !is_single)
            + 4 * usize::from(bit != 1 && functions.len() > 1)
    };
    let (mut truths, mut masked) = (Vec::new(), Vec::new());
    for function in functions {
        let has_flag = view.is_whole && has_flag(lowerer, function) == Some(true);
        let lir = &mut *lowerer.lir;
        let flags = program::flags(lir, view, function, surcharge)?;
        let mask = || view.mask(groups.iter().map(|group| group[0] + view.start), 1 << flags.bit);
        match (is_single, by_counters) {
            (true, _) if flags.is_inverted => truths.push(all_set(lir, flags.bytes, &mask()).not()),
            (true, _) => masked.push((mask(), flags.bytes)),
            (_, true) => {
                let alone = |lir: &mut Builder, may_be_second: bool| {
                    let stays = may_be_second && flags.bit == 1;
                    let flags = if stays { flags } else { flags.lowered(lir) }.upright(lir);
                    (flags.number(lir, &vec![1 << flags.bit; view.lanes]), flags.bit)
                };
                masked.push(groups::counted(lir, view.lanes, alone, &patterns, has_flag)?);
            }
            (_, false) => masked.extend(groups::in_runs(lir, flags, &patterns)),
        }
    }
    let (lir, mut by_mask) = (&mut *lowerer.lir, BTreeMap::<Vec<u8>, Id>::new());
    for (mask, bytes) in masked {
        by_mask
            .entry(mask)
            .and_modify(|all| *all = lir.op(op::OR, &[*all, bytes]))
            .or_insert(bytes);
    }
    truths.extend(by_mask.iter().map(|(mask, bytes)| any_set(lir, *bytes, mask)));
    Some(Affine::connect(lir, op::BOOLOR, &truths))
}
