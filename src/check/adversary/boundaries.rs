//! Follows the unlocking items through a script's run, to find where they could be re-cut.
//!
//! A hash fixes its bytes, and not where their pieces meet. So what is hashed may have one run of
//! items whose lengths nothing measures, which the script must use for nothing else.

use std::collections::{BTreeMap, BTreeSet};

use crate::chain::Step;
use crate::check::shuffles::shuffle;
use crate::script::number;
use crate::script::op::{self, cash};

/// A part of a byte string.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Piece {
    /// An unlocking item, or all that follows a known length of it.
    Item(usize),
    /// A constant or a result, which the spender cannot stretch.
    Made,
}

/// What is known of something on the stack.
#[derive(Clone, Default)]
struct Slot {
    pieces: Vec<Piece>,
    /// The items whose total length it is.
    size_of: Vec<usize>,
}

pub(super) struct Boundaries {
    /// The items whose lengths the script fixes or bounds.
    #[cfg(test)]
    pub(super) measured: BTreeSet<usize>,
    /// Items that the script joins directly.
    pub(super) joints: BTreeSet<(usize, usize)>,
    /// The offset of each hash whose pieces can be re-cut, and the items at fault.
    pub(super) loose: Vec<(usize, Vec<usize>)>,
}

pub(super) struct Follower {
    stack: Vec<Slot>,
    alt: Vec<Slot>,
    /// Groups of items whose total length the script looks at.
    measured: Vec<Vec<usize>>,
    /// Items that the script compares with something, and so relies on.
    compared: Vec<usize>,
    /// The items in each operand that is computed with, and not just joined.
    operands: Vec<Vec<usize>>,
    hashed: Vec<(usize, Vec<Piece>)>,
    joints: BTreeSet<(usize, usize)>,
}

impl Slot {
    fn made() -> Slot {
        Slot { pieces: vec![Piece::Made], size_of: Vec::new() }
    }

    fn items(&self) -> Vec<usize> {
        items_in(&self.pieces)
    }
}

fn items_in(pieces: &[Piece]) -> Vec<usize> {
    pieces
        .iter()
        .filter_map(|piece| if let Piece::Item(item) = piece { Some(*item) } else { None })
        .collect()
}

/// How many items any other opcode takes and leaves.
fn arity(opcode: u8) -> (usize, usize) {
    match opcode {
        ..=op::SIXTEEN | op::DEPTH => (0, 1),
        op::IF | op::NOTIF | op::VERIFY | cash::UNTIL | cash::INVOKE => (1, 0),
        cash::RSHIFTNUM => (2, 1),
        op::NOP..=op::RETURN | op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => (0, 0),
        op::EQUALVERIFY | op::NUMEQUALVERIFY | op::CHECKSIGVERIFY => (2, 0),
        op::BIN2NUM | op::INVERT | op::ADD1..=op::NOTZERO | op::RIPEMD160..=op::HASH256 => (1, 1),
        cash::INPUTINDEX..=cash::TXLOCKTIME => (0, 1),
        cash::UTXOVALUE..=cash::OUTPUTTOKENAMOUNT => (1, 1),
        cash::DEFINE => (2, 0),
        op::WITHIN | op::CHECKSIGFROMSTACK => (3, 1),
        op::CHECKSIGFROMSTACKVERIFY => (3, 0),
        _ => (2, 1),
    }
}

impl Follower {
    pub(super) fn new(items: usize) -> Follower {
        let slot = |item: usize| Slot { pieces: vec![Piece::Item(item)], size_of: Vec::new() };
        let stack: Vec<Slot> = (0..items).map(slot).collect();
        Follower {
            stack,
            alt: Vec::new(),
            measured: Vec::new(),
            compared: Vec::new(),
            operands: Vec::new(),
            hashed: Vec::new(),
            joints: BTreeSet::new(),
        }
    }

    fn take(&mut self, count: usize) -> Vec<Slot> {
        let mut taken: Vec<Slot> = self.stack.split_off(self.stack.len().saturating_sub(count));
        taken.resize_with(count, Slot::made);
        taken
    }

    /// Takes in one opcode of a run that succeeds, given the real stack before it.
    pub(super) fn step(&mut self, offset: usize, opcode: u8, real: &Step<'_>) {
        let top: &[u8] = real.stack().next_back().unwrap_or_default();
        if let Some((count, order)) = shuffle(opcode) {
            let taken: Vec<Slot> = self.take(count);
            return self.stack.extend(order.iter().map(|at| taken[*at].clone()));
        }
        match opcode {
            op::TOALTSTACK => self.alt.extend(self.stack.pop()),
            op::FROMALTSTACK => self.stack.extend(self.alt.pop()),
            op::IFDUP => {
                if number::is_true(top) {
                    self.stack.extend(self.stack.last().cloned());
                }
            }
            op::SIZE => {
                let size_of: Vec<usize> = self.stack.last().map(Slot::items).unwrap_or_default();
                self.stack.push(Slot { size_of, ..Slot::made() });
            }
            op::PICK | op::ROLL => {
                self.consume(1);
                let depth: usize = number::decode(top).try_into().unwrap_or(0);
                if let Some(at) = self.stack.len().checked_sub(depth + 1) {
                    let slot: Slot = if opcode == op::ROLL {
                        self.stack.remove(at)
                    } else {
                        self.stack[at].clone()
                    };
                    self.stack.push(slot);
                }
            }
            op::CAT => {
                let both: Vec<Slot> = self.consume(2);
                if let (Some(Piece::Item(left)), Some(Piece::Item(right))) =
                    (both[0].pieces.last(), both[1].pieces.first())
                {
                    self.joints.extend((left != right).then_some((*left, *right)));
                }
                let mut pieces: Vec<Piece> = [&both[0].pieces[..], &both[1].pieces].concat();
                pieces.dedup();
                self.stack.push(Slot { pieces, size_of: Vec::new() });
            }
            op::SPLIT => {
                let whole: Slot = self.consume(2).swap_remove(0);
                self.stack.extend([Slot::made(), whole]);
            }
            _ => {
                let (takes, leaves): (usize, usize) = arity(opcode);
                let taken: Vec<Slot> = self.consume(takes);
                self.operands.extend(taken.iter().map(Slot::items));
                match opcode {
                    op::RIPEMD160..=op::HASH256 => {
                        self.hashed.push((offset, taken[0].pieces.clone()))
                    }
                    op::EQUAL | op::EQUALVERIFY => {
                        let both: Vec<usize> = [taken[0].items(), taken[1].items()].concat();
                        self.compared.extend(&both);
                        self.measured.push(both);
                    }
                    _ => {}
                }
                self.stack.extend(vec![Slot::made(); leaves]);
            }
        }
    }

    /// Takes operands that are computed with. A size that is so used counts as checked.
    fn consume(&mut self, count: usize) -> Vec<Slot> {
        let taken: Vec<Slot> = self.take(count);
        self.measured.extend(
            taken.iter().filter(|slot| !slot.size_of.is_empty()).map(|slot| slot.size_of.clone()),
        );
        taken
    }

    pub(super) fn finish(mut self) -> Boundaries {
        // An item that is hashed alone has the length that its hash was made from.
        let alone = self.hashed.iter().filter(|(_, pieces)| pieces.len() == 1);
        self.measured.extend(alone.map(|(_, pieces)| items_in(pieces)));
        let mut groups: Vec<BTreeSet<usize>> = smallest(&self.measured);
        // A total length is enough only for items that are never used apart.
        let operands = by_item(self.operands.iter());
        groups.retain(|group| {
            let uses = |item: &usize| operands.get(item);
            group.iter().all(|item| uses(item) == group.first().and_then(uses))
        });
        let in_hashes: Vec<Vec<usize>> =
            self.hashed.iter().map(|(_, each)| items_in(each)).collect();
        let (hashes, groups_with) = (by_item(in_hashes.iter()), by_item(groups.iter()));
        let compared: BTreeSet<usize> = self.compared.into_iter().collect();
        let loose = self.hashed.iter().filter_map(|(offset, pieces)| {
            let is_whole = |group: &&BTreeSet<usize>| {
                group.len() == 1
                    || (pieces.windows(group.len()))
                        .any(|run| BTreeSet::from_iter(items_in(run)) == **group)
            };
            let near: BTreeSet<&usize> = items_in(pieces)
                .iter()
                .filter_map(|item| groups_with.get(item))
                .flatten()
                .collect();
            let near = near.into_iter().map(|position| &groups[*position]);
            let fixed: BTreeSet<usize> = near.filter(is_whole).flatten().copied().collect();
            let is_free =
                |piece: &Piece| matches!(piece, Piece::Item(item) if !fixed.contains(item));
            let span: &[Piece] =
                &pieces[pieces.iter().position(is_free)?..=pieces.iter().rposition(is_free)?];
            let free: BTreeSet<usize> = &BTreeSet::from_iter(items_in(span)) - &fixed;
            let is_loose: bool = span.contains(&Piece::Made)
                || items_in(span).iter().any(|item| compared.contains(item))
                || free.iter().any(|item| hashes[item].len() > 1);
            (free.len() > 1 && is_loose).then(|| (*offset, Vec::from_iter(free)))
        });
        Boundaries {
            loose: loose.collect(),
            joints: self.joints,
            #[cfg(test)]
            measured: groups.iter().filter(|group| group.len() == 1).flatten().copied().collect(),
        }
    }
}

/// For each item, the positions of the lists that have it.
fn by_item<'a>(
    lists: impl Iterator<Item = impl IntoIterator<Item = &'a usize>>,
) -> BTreeMap<usize, BTreeSet<usize>> {
    let mut positions: BTreeMap<usize, BTreeSet<usize>> = BTreeMap::new();
    for (position, list) in lists.enumerate() {
        for item in list {
            positions.entry(*item).or_default().insert(position);
        }
    }
    positions
}

/// The groups, each less any other that lies within it: what is left has a known length too.
fn smallest(groups: &[Vec<usize>]) -> Vec<BTreeSet<usize>> {
    let mut all: BTreeSet<BTreeSet<usize>> =
        groups.iter().map(|group| group.iter().copied().collect()).collect();
    all.remove(&BTreeSet::new());
    loop {
        let listed = Vec::from_iter(&all);
        let holding = by_item(all.iter());
        let reduced = |group: &BTreeSet<usize>| {
            let near: BTreeSet<&usize> = group.iter().flat_map(|item| &holding[item]).collect();
            let mut rest = group.clone();
            for inner in near.into_iter().map(|position| listed[*position]) {
                if inner.len() < rest.len() && inner.is_subset(&rest) {
                    for item in inner {
                        rest.remove(item);
                    }
                }
            }
            rest
        };
        let next: BTreeSet<BTreeSet<usize>> = all.iter().map(reduced).collect();
        if next == all {
            return all.into_iter().collect();
        }
        all = next;
    }
}
