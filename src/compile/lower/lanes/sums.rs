//! Sums over many places of an array, and arrays that are computed place by place.
//!
//! 256 leaves 1 when it is divided by 255, or by a factor of 255. So the remainder of a whole
//! vector is the sum of its lanes, if that is smaller.

use std::collections::{BTreeMap, BTreeSet};

use super::reading::{Function, Reader, Reading, greatest_byte};
use super::{View, is_available, program, shortest};
use crate::compile::lir::{Builder, Id};
use crate::compile::lower::{Affine, Lowerer};
use crate::ir::{NodeId, Op, Range, Type};
use crate::script::op;

/// The factors of 255 that are the greatest for the bytes that their push takes.
const MODULI: [usize; 3] = [15, 85, 255];
/// The most terms in a sum that is looked into.
const MAX_TERMS: usize = 16_384;

/// The sum at `root`, if some of its terms are shorter in lanes.
pub(in crate::compile::lower) fn sum_together(
    lowerer: &mut Lowerer<'_>,
    root: NodeId,
) -> Option<Affine> {
    if !is_available(lowerer) || !lowerer.on_cells[root.index()] {
        return None;
    }
    let (graph, mut reader) = (lowerer.graph, Reader::new());
    let (mut pending, mut terms) = (graph[root].operands.clone(), Vec::new());
    while let Some(id) = pending.pop().filter(|_| terms.len() < MAX_TERMS) {
        match graph[id].op {
            Op::Add if lowerer.uses[id.index()] == 1 => pending.extend(&graph[id].operands),
            _ => terms.push(id),
        }
    }
    if !(3..MAX_TERMS).contains(&terms.len()) {
        return None;
    }
    let (mut alike, mut others) =
        (BTreeMap::<Function, (BTreeMap<_, _>, usize)>::new(), Vec::new());
    for id in terms {
        let Some(reading) = reader.read(lowerer, id) else {
            others.push(id);
            continue;
        };
        let (members, _) = alike.entry(reading.function).or_insert((BTreeMap::new(), reading.cost));
        others.extend(members.insert(reading.lane, id));
    }
    let mut sums = Vec::new();
    for (function, (members, cost)) in alike {
        let places = BTreeSet::from_iter(members.keys().copied());
        let ways = |it: &mut Lowerer<'_>, view: &View| [sum(it.lir, view, &function, &places)];
        // Each term also takes an `OP_ADD`.
        let own = places.len() * (cost + 1);
        match (places.len() > 2).then(|| shortest(lowerer, &function, &places, own, ways)).flatten()
        {
            Some(sum) => sums.push(sum),
            None => others.extend(members.into_values()),
        }
    }
    let first = sums.pop()?;
    sums.extend(others.into_iter().map(|id| lowerer.affine(id)));
    Some(sums.iter().fold(first, |all, term| all.plus(term, lowerer.lir)))
}

/// The least and the greatest result, and a function that tells them apart, if there are no others.
fn two_valued(function: &Function) -> Option<([i64; 2], Function)> {
    let (least, most) = (*function.table.iter().min()?, *function.table.iter().max()?);
    let is_binary = least < most && function.table.iter().all(|it| [least, most].contains(it));
    is_binary.then(|| ([least, most], function.mapped(|it| i64::from(it == most))))
}

fn sum(
    lir: &mut Builder,
    view: &View,
    function: &Function,
    places: &BTreeSet<usize>,
) -> Option<Affine> {
    // Each result is `base + step × lane`, where a lane lies in `least..=most` and has only `bits`.
    let (lanes, bits, [least, most], [base, step]) = match &function.table[..] {
        table @ [first, second, ..]
            if function.cells.len() == 1
                && function.scalar.is_none()
                && table.windows(2).all(|pair| pair[1] - pair[0] == second - first) =>
        {
            (view.cells[0], 0x7f, [1, table.len()], [2 * first - second, second - first])
        }
        _ => {
            let ([low, high], is_high) = two_valued(function)?;
            let flags = program::flags(lir, view, &is_high, |bit, _| 2 * usize::from(bit > 0))?;
            let line = if flags.is_inverted { [high, low - high] } else { [low, high - low] };
            (flags.lowered(lir).bytes, 1, [0, 1], line)
        }
    };
    let is_bare = least > 0 && places.len() == view.lanes;
    let mut kept = lanes;
    if !is_bare {
        let mask = lir.constant(&view.mask(places.iter().copied(), bits));
        kept = lir.op(op::AND, &[lanes, mask]);
    }
    let (places, mut total) = (Vec::from_iter(places), Affine::constant(0));
    let (runs, mut start) = (places.chunks((MODULI[MODULI.len() - 1] - 1) / most), 0);
    let count = runs.len();
    for (at, run) in runs.enumerate() {
        let end = if at + 1 == count { view.lanes } else { run[run.len() - 1] + 1 - view.start };
        let mut number = lir.slice(kept, start, end - start);
        if !is_bare {
            number = lir.op(op::BIN2NUM, &[number]);
        }
        let modulus = lir.number(MODULI.into_iter().find(|it| *it > run.len() * most)?);
        let range = Range::new(run.len() * least, run.len() * most);
        (total, start) =
            (Affine::of(lir.op(op::MOD, &[number, modulus]), range).plus(&total, lir), end);
    }
    Some(total.scaled(&step.into(), lir).shifted(&(base * places.len() as i64).into()))
}

/// The stored form of an array that is written out element by element, if each element applies
/// one function at the next place, and that is shorter in lanes.
pub(in crate::compile::lower) fn store_together(
    lowerer: &mut Lowerer<'_>,
    elements: &[NodeId],
    layout: &Type,
) -> Option<Id> {
    let greatest = greatest_byte(lowerer, layout).filter(|_| is_available(lowerer))? as i64;
    let (least, mut reader) = (i32::try_from(layout.range()?.min).ok()?, Reader::new());
    let first = reader.read(lowerer, elements[0]).filter(|it| it.cost > 0)?;
    for (at, element) in elements.iter().enumerate() {
        let is_next = |it: &Reading| it.lane == first.lane + at;
        reader.read(lowerer, *element).filter(|it| is_next(it) && it.function == first.function)?;
    }
    let function = first.function.mapped(|result| result - i64::from(least) + 1);
    let places = BTreeSet::from_iter(first.lane..first.lane + elements.len());
    let ways = |lowerer: &mut Lowerer<'_>, view: &View| {
        let lir = &mut *lowerer.lir;
        if view.lanes != places.len() {
            return [None, None];
        }
        let ways =
            [program::exactly(lir, view, &function, greatest), by_flags(lir, view, &function)];
        ways.map(|way| way.map(|stored| Affine::of(stored, Range::unsigned(view.lanes))))
    };
    // Each element also takes an `OP_CAT`, and often a change of bias.
    shortest(lowerer, &function, &places, elements.len() * (first.cost + 2), ways)?.raw
}

/// A function with two results, both of which are positive bytes.
fn by_flags(lir: &mut Builder, view: &View, function: &Function) -> Option<Id> {
    let ([low, high], is_high) = two_valued(function)?;
    let [low, high] = [low, high].map(|it| i8::try_from(it).ok().filter(|it| *it > 0));
    let (low, high) = (low? as u8, high? as u8);
    let flags = program::flags(lir, view, &is_high, |bit, _| 2 * usize::from(bit > 0))?;
    let mut steps = flags.lowered(lir).number(lir, &vec![1; view.lanes]);
    if high - low > 1 {
        let step = lir.number(high - low);
        steps = lir.op(op::MUL, &[steps, step]);
    }
    let (base, opcode) = if flags.is_inverted { (high, op::SUB) } else { (low, op::ADD) };
    let base = lir.constant(&vec![base; view.lanes]);
    let stored = lir.op(opcode, &[base, steps]);
    Some(view.whole(lir, stored))
}
