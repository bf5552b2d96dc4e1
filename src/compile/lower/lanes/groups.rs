//! Tests of groups of cells, such as the lines of a board, in all their places at once.
//!
//! One multiplication adds up shifted copies of the lanes, so that each group has a counter
//! somewhere in the product. On a large grid, a shift and an AND for each stride is shorter.

use std::collections::BTreeMap;

use dashu_int::UBig;
use dashu_int::ops::BitTest;

use super::program::{Flags, shifted};
use super::{all_set, any_set};
use crate::compile::lir::{Builder, Id, Kind, Len, push_cost};
use crate::compile::lower::Affine;
use crate::script::op;

/// The most lanes, and the most patterns, that counters are tried on.
pub(super) const MAX_LANES: usize = 64;
const MAX_PATTERNS: usize = 16;

/// Groups that are shifted copies of each other, such as the rows of a board.
pub(super) struct Pattern {
    /// The distance of each cell of a group from its first.
    offsets: Vec<usize>,
    /// The first cell of each group.
    firsts: Vec<usize>,
}

impl Pattern {
    /// Each group lists its lanes in order.
    pub(super) fn all(groups: &[Vec<usize>]) -> Vec<Pattern> {
        let mut firsts: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
        for group in groups {
            let offsets = group.iter().map(|lane| lane - group[0]).collect();
            firsts.entry(offsets).or_default().push(group[0]);
        }
        firsts.into_iter().map(|(offsets, firsts)| Pattern { offsets, firsts }).collect()
    }

    fn span(&self) -> usize {
        self.offsets[self.offsets.len() - 1]
    }
}

/// Where a product keeps the sum of each group. Places are counted in bits.
struct Counters {
    factor: UBig,
    /// The lowest bit of each group's counter.
    places: UBig,
    width: usize,
}

impl Counters {
    /// Packs the patterns as closely as lanes that hold at most `greatest` allow.
    fn new(patterns: &[Pattern], lanes: usize, greatest: usize) -> Option<Counters> {
        let size = patterns[0].offsets.len();
        let width = [2, 4, 8].into_iter().find(|width| size * greatest < 1 << width)?;
        if lanes > MAX_LANES || patterns.len() > MAX_PATTERNS {
            return None;
        }
        // Those that reach furthest take the lowest bits, which keeps both constants short.
        let mut patterns = Vec::from_iter(patterns);
        patterns.sort_by_key(|it| {
            std::cmp::Reverse((it.firsts.iter().max().map(|first| first + it.span()), it.span()))
        });
        // Wide counters must share their bytes' places, which some orders do better.
        let turns = if width > 2 { patterns.len() } else { 1 };
        let orders = (0..turns).flat_map(|turn| {
            let mut turned = patterns.clone();
            turned.rotate_left(turn);
            [turned.clone(), turned.into_iter().rev().collect()]
        });
        let packed = orders.filter_map(|order| Counters::packed(&order, lanes, greatest, width));
        packed.min_by_key(|it| it.factor.bit_len().div_ceil(8) + it.places.bit_len().div_ceil(8))
    }

    /// Gives each pattern in turn the lowest place where nothing disturbs its counters.
    fn packed(
        patterns: &[&Pattern],
        lanes: usize,
        greatest: usize,
        width: usize,
    ) -> Option<Counters> {
        let size = patterns[0].offsets.len();
        let (mut copies, mut places): (Vec<usize>, Vec<usize>) = (Vec::new(), Vec::new());
        for pattern in patterns {
            let placed = |shift: usize| {
                let own = pattern.offsets.iter().map(|it| shift + 8 * (pattern.span() - it));
                let mut copies = Vec::from_iter(copies.iter().copied().chain(own));
                copies.sort_unstable();
                copies.dedup();
                let own = pattern.firsts.iter().map(|first| shift + 8 * (first + pattern.span()));
                let places = Vec::from_iter(places.iter().copied().chain(own));
                // How many lanes are added into each counter.
                let mut loads = vec![0; (copies[copies.len() - 1] + 8 * lanes) / width];
                for copy in &copies {
                    (0..lanes).for_each(|lane| loads[(copy + 8 * lane) / width] += 1);
                }
                let is_clean = places.iter().all(|place| loads[place / width] == size);
                let fits = loads.iter().all(|load| load * greatest < 1 << width);
                (is_clean && fits).then_some((copies, places))
            };
            (copies, places) = (0..).step_by(width).find_map(placed)?;
        }
        let number =
            |bits: &[usize]| bits.iter().fold(UBig::ZERO, |all, it| all | UBig::ONE << *it);
        Some(Counters { factor: number(&copies), places: number(&places), width })
    }
}

/// The first `length` bytes of a product that lies in `least..=greatest`.
fn low_bytes(lir: &mut Builder, product: Id, [least, greatest]: [UBig; 2], length: usize) -> Id {
    let [shortest, longest] = [least, greatest].map(|it| script_bytes(&it).len());
    if shortest >= length {
        let (product, at) =
            (lir.with_len(product, Len { min: shortest, max: longest }), lir.number(length));
        let low = crate::compile::backend::of(lir.target).split(lir, product, &[at])[0];
        return lir.with_len(low, Len::exactly(length));
    }
    let padded = lir.padded(product, longest.max(length));
    lir.slice(padded, 0, length)
}

fn script_bytes(number: &UBig) -> Vec<u8> {
    crate::script::number::encode(&number.clone().into())
}

fn in_each_lane(byte: usize, lanes: usize) -> UBig {
    UBig::from_le_bytes(&vec![byte as u8; lanes])
}

/// A mask, and bytes that have one of its bits set for each group whose cells are all flagged.
type Masked = (Vec<u8>, Id);

/// The full groups among so many lanes, by counters. `flags` gives a number that has nothing but
/// each lane's flag, in the second lowest bit if that is allowed and suits it, or else in the lowest,
/// and says which. With `has_flag`, some lane is known to be flagged.
pub(super) fn counted(
    lir: &mut Builder,
    lanes: usize,
    flags: impl FnOnce(&mut Builder, bool) -> (Id, usize),
    patterns: &[Pattern],
    has_flag: bool,
) -> Option<Masked> {
    let size = patterns[0].offsets.len();
    let Counters { factor, places, width } = Counters::new(patterns, lanes, 1)?;
    let (flags, bit) = flags(lir, size <= 3 || 2 * size < 1 << width);
    let operands = [flags, lir.number(factor.clone())];
    let mut product = lir.op(op::MUL, &operands);
    let bounds = [UBig::from(u8::from(has_flag)), in_each_lane(1, lanes)];
    let bounds = bounds.map(|it| (it * &factor) << bit);
    // No counter passes the size, so one that has all the size's bits has reached it.
    let mut bits = (0..=size.ilog2() as usize).filter(|own| size >> own & 1 == 1);
    let mut wanted = bits.next()?;
    let mut others = Vec::from_iter(bits.map(|own| own - wanted));
    // A shift cannot carry a bit from one byte to the one before it, as doubling does. The highest
    // bit of this product is an odd one, so doubling keeps its length.
    if bit == 1 && size == 3 {
        let doubled = lir.op(op::ADD, &[product, product]);
        (product, wanted, others) = (lir.op(op::AND, &[product, doubled]), 1, Vec::new());
    }
    let mask = script_bytes(&(places << (bit + wanted)));
    let counters = low_bytes(lir, product, bounds, mask.len());
    let full = others.into_iter().fold(counters, |full, distance| {
        let moved = shifted(lir, op::RSHIFT, counters, distance);
        lir.op(op::AND, &[full, moved])
    });
    Some((mask, full))
}

/// The full groups of each pattern, by shifts.
pub(super) fn in_runs(lir: &mut Builder, flags: Flags, patterns: &[Pattern]) -> Vec<Masked> {
    let (lanes, flags) = (lir[flags.bytes].len.max, flags.upright(lir));
    let mut masked = Vec::new();
    for pattern in patterns {
        let and_moved = |lir: &mut Builder, all: Id, other: Id, distance: usize| {
            let moved = shifted(lir, op::LSHIFT, other, 8 * distance);
            lir.op(op::AND, &[all, moved])
        };
        let (stride, size) = (pattern.offsets[1], pattern.offsets.len());
        let mut full = flags.bytes;
        if pattern.offsets.iter().enumerate().all(|(at, offset)| *offset == at * stride) {
            // Each step doubles the run that is known, or as near as the size allows.
            let mut known = 1;
            while known < size {
                let more = known.min(size - known);
                (full, known) = (and_moved(lir, full, full, more * stride), known + more);
            }
        } else {
            for &offset in &pattern.offsets[1..] {
                full = and_moved(lir, full, flags.bytes, offset);
            }
        }
        // Zeros are shifted in at the end, so the mask may hold anything there.
        let needed = (0..lanes - pattern.span()).map(|it| pattern.firsts.contains(&it));
        let needed = Vec::from_iter(needed.map(|it| u8::from(it) << flags.bit));
        let masks = (1..=lanes).filter(|period| lanes % period == 0).map(|period| {
            Vec::from_iter((0..lanes).map(|at| needed.get(at % period).copied().unwrap_or(0)))
        });
        let mask = masks.filter(|mask| mask.starts_with(&needed));
        let mask = mask.min_by_key(|it| push_cost(lir.target, it)).expect("the whole is a period");
        masked.push((mask, full));
    }
    masked
}

/// What is asked of the sum of a group's stored bytes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Relation {
    Equals,
    Reaches,
}

/// Whether the sum of some group, or with `is_inverted` not of all, stands in `relation` to `limit`.
/// Each lane of `cells` lies in `1..=greatest`.
pub(super) fn any_summed(
    lir: &mut Builder,
    (cells, greatest): (Id, usize),
    patterns: &[Pattern],
    (relation, limit): (Relation, &Affine),
    is_inverted: bool,
) -> Option<Affine> {
    let (lanes, size) = (lir[cells].len.max, patterns[0].offsets.len());
    // A sum that is raised to carry into its counter's highest bit needs that bit free.
    let room = if relation == Relation::Reaches { 2 * greatest } else { greatest };
    let Counters { factor, places, width } = Counters::new(patterns, lanes, room)?;
    let operands = [cells, lir.number(factor.clone())];
    let product = lir.op(op::MUL, &operands);
    let bounds = [1, greatest].map(|byte| in_each_lane(byte, lanes) * &factor);
    let in_each_counter = |lir: &mut Builder, number: &Affine| {
        let operands = [number.emit(lir), lir.number(places.clone())];
        // Folded, it would be a second long constant.
        let len = Len::up_to(lir[operands[1]].len.max + 1);
        lir.node(Kind::Op(op::MUL), &operands, len)
    };
    let (bytes, mask, is_set_if_true) = match relation {
        Relation::Equals => {
            let mask = script_bytes(&places);
            let wanted = in_each_counter(lir, limit);
            let ends = [&limit.range.min, &limit.range.max].map(|it| UBig::try_from(it.clone()));
            let ends = [ends[0].clone().ok()? * &places, ends[1].clone().ok()? * &places];
            let wanted = match ends.iter().all(|end| script_bytes(end).len() == mask.len()) {
                true => lir.with_len(wanted, Len::exactly(mask.len())),
                false => low_bytes(lir, wanted, ends, mask.len()),
            };
            let sums = low_bytes(lir, product, bounds, mask.len());
            let mut differs = lir.op(op::XOR, &[sums, wanted]);
            for distance in [1, 2, 4].into_iter().filter(|it| (size * greatest) >> it > 0) {
                let moved = shifted(lir, op::RSHIFT, differs, distance);
                differs = lir.op(op::OR, &[differs, moved]);
            }
            (differs, mask, false)
        }
        Relation::Reaches => {
            let highest = 1_usize << (width - 1);
            let raised = in_each_counter(lir, &limit.negated().shifted(&highest.into()));
            let (sums, mask) = (lir.op(op::ADD, &[product, raised]), &places * highest);
            let ([least, most], length) = (bounds, mask.bit_len().div_ceil(8));
            (low_bytes(lir, sums, [least, most + &mask], length), mask.to_le_bytes().into(), true)
        }
    };
    Some(match is_set_if_true != is_inverted {
        true => any_set(lir, bytes, &mask),
        false => all_set(lir, bytes, &mask).not(),
    })
}
