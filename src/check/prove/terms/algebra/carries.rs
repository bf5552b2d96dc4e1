//! Unknowns that are only ever added, and always in the same proportions, are one unknown.
//!
//! So it is with the carries out of one limb. A solver that searches for whole numbers is lost among
//! a dozen of them, whose factors are huge.

use std::collections::BTreeMap;

use dashu_int::ops::{Abs, Gcd, UnsignedAbs};
use dashu_int::{IBig, UBig};
use rustc_hash::{FxHashMap, FxHashSet};

use super::expansion::with_range_of;
use crate::check::prove::terms::numbers::unfolded_sum;
use crate::check::prove::terms::{Node, Op, Term, raw};

/// An unknown's factor in each sum that has it.
type Column = Vec<(Term, IBig)>;

/// Replaces each of `roots` with an equal term.
pub(super) fn merge(roots: &mut [Term]) {
    // Each group has its members, with the size of each one's factors.
    let mut groups: BTreeMap<Column, Vec<(Term, IBig)>> = BTreeMap::new();
    for (unknown, column) in columns(roots) {
        let sizes = column.iter().map(|(_, factor)| factor.unsigned_abs());
        let size = column[0].1.signum() * sizes.reduce(UBig::gcd).unwrap_or(UBig::ONE);
        let column = column.into_iter().map(|(sum, factor)| (sum, factor / &size)).collect();
        groups.entry(column).or_default().push((unknown, size));
    }
    let mut values = FxHashMap::default();
    for members in groups.into_values().filter(|members| members.len() > 1) {
        let Some((least, unit)) = members.iter().min_by_key(|(_, size)| size.abs()) else {
            continue;
        };
        if members.iter().all(|(_, size)| (size % unit).is_zero()) {
            let parts = || members.iter().map(|(member, size)| (*member, size / unit));
            let whole = raw(Op::Opaque, &[unfolded_sum(parts())]);
            let others = parts().filter(|(member, _)| member != least).map(|(it, by)| (it, -by));
            values.insert(*least, unfolded_sum(others.chain([(whole, IBig::ONE)])));
        }
    }
    let mut done = FxHashMap::default();
    for root in roots.iter_mut().filter(|_| !values.is_empty()) {
        *root = replaced(*root, &values, &mut done);
    }
}

/// Those of the items that are read as numbers, and then only added.
fn columns(roots: &[Term]) -> BTreeMap<Term, Column> {
    let (mut columns, mut used) = (BTreeMap::<Term, Column>::new(), FxHashSet::<Term>::default());
    let (mut pending, mut seen) = (roots.to_vec(), FxHashSet::default());
    while let Some(term) = pending.pop() {
        let Node { op, of } = &*term.node();
        if !seen.insert(term) || matches!(op, Op::Hash(_)) {
            continue;
        }
        match op {
            Op::Sum(_, factors) => {
                let read = of.iter().zip(factors).filter(|(part, _)| part.node().op == Op::Signed);
                read.for_each(|(part, by)| {
                    columns.entry(*part).or_default().push((term, by.clone()))
                });
            }
            _ => used.extend(of),
        }
        pending.extend(of.iter().filter(|_| *op != Op::Opaque));
    }
    let is_free = |it: &Term| !used.contains(it) && !used_beyond_reading(*it, &seen);
    columns.retain(|unknown, _| is_free(unknown));
    columns.values_mut().for_each(|column| column.sort());
    columns
}

/// Whether the item behind `number` is no plain unknown, or is also read without a sign.
fn used_beyond_reading(number: Term, seen: &FxHashSet<Term>) -> bool {
    let item = number.node().of[0];
    !matches!(item.node().op, Op::Run(_)) || seen.contains(&raw(Op::Unsigned, &[item]))
}

/// With `values` in place of those parts of its sums.
fn replaced(term: Term, values: &FxHashMap<Term, Term>, done: &mut FxHashMap<Term, Term>) -> Term {
    if let Some(known) = done.get(&term) {
        return *known;
    }
    let Node { op, of } = &*term.node();
    if let Op::Opaque | Op::Hash(_) = op {
        return term;
    }
    let new = |it: &Term| values.get(it).copied().unwrap_or_else(|| replaced(*it, values, done));
    let operands = Vec::from_iter(of.iter().map(new));
    let new = match op {
        _ if operands == *of => term,
        Op::Sum(constant, factors) => {
            let parts = operands.into_iter().zip(factors.iter().cloned());
            with_range_of(term, unfolded_sum(parts.chain([(1.into(), constant.clone())])))
        }
        _ => with_range_of(term, raw(op.clone(), &operands)),
    };
    *done.entry(term).or_insert(new)
}
