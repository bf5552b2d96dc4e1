//! Joins, measures and cuts byte strings.

use super::fold::MAX_FOLDED;
use super::{Builder, Id, Kind, Len};
use crate::artifact::recipe::Function;
use crate::script::op;

/// How far a slice looks into a chain of joins for the piece that holds it.
const MAX_DESCENT: usize = 64;
/// From this many neighbouring constants on, they are joined all at once.
const LONG_RUN: usize = 128;

impl Builder {
    pub(in crate::compile) fn cat(&mut self, parts: &[Id]) -> Id {
        let mut merged: Vec<Id> = Vec::with_capacity(parts.len());
        for part in self.with_long_runs_joined(parts) {
            match merged.last().copied().and_then(|last| self.merged(last, part)) {
                Some(both) => *merged.last_mut().expect("it was just read") = both,
                None => merged.push(part),
            }
        }
        let joined = merged.into_iter().reduce(|all, part| self.op(op::CAT, &[all, part]));
        joined.unwrap_or_else(|| self.constant(&[]))
    }

    /// Joining a long run of constants two at a time would keep every prefix of it.
    fn with_long_runs_joined(&mut self, parts: &[Id]) -> Vec<Id> {
        let is_constant = |id: &Id| self.as_bytes(*id).is_some();
        let runs: Vec<&[Id]> = parts.chunk_by(|a, b| is_constant(a) && is_constant(b)).collect();
        let mut joined = Vec::new();
        for run in runs {
            if run.len() < LONG_RUN {
                joined.extend(run);
                continue;
            }
            let bytes: Vec<u8> =
                run.iter().filter_map(|id| self.as_bytes(*id)).flatten().copied().collect();
            joined.extend(bytes.chunks(MAX_FOLDED).map(|chunk| self.constant(chunk)));
        }
        joined
    }

    /// `times` copies of `unit`, by doubling.
    pub(in crate::compile) fn repeated(&mut self, unit: Id, times: usize) -> Id {
        (0..times.ilog2()).rev().fold(unit, |all, bit| {
            let doubled = self.op(op::CAT, &[all, all]);
            if times >> bit & 1 == 1 { self.op(op::CAT, &[doubled, unit]) } else { doubled }
        })
    }

    fn merged(&mut self, left: Id, right: Id) -> Option<Id> {
        match (&self[left].kind, &self[right].kind) {
            (Kind::Const(empty), _) if empty.is_empty() => Some(right),
            (_, Kind::Const(empty)) if empty.is_empty() => Some(left),
            (Kind::Const(_), Kind::Const(_)) => {
                Some(self.op(op::CAT, &[left, right])).filter(|both| self.as_bytes(*both).is_some())
            }
            (
                &Kind::Slice { start, length, .. },
                &Kind::Slice { start: next, length: more, .. },
            ) if start + length == next && self[left].operands == self[right].operands => {
                Some(self.slice(self[left].operands[0], start, length + more))
            }
            _ => None,
        }
    }

    pub(in crate::compile) fn size(&mut self, id: Id) -> Id {
        let size = self.node(Kind::Size, &[id], Len::up_to(3));
        self.folded(size)
    }

    /// `id`, checked to have this length.
    pub(in crate::compile) fn sized(&mut self, id: Id, length: usize) -> Id {
        if self[id].is_fixed && self[id].len == Len::exactly(length) {
            return id;
        }
        self.node(Kind::Sized(length), &[id], Len::exactly(length))
    }

    /// An item for some bytes of what the spender knows, with its length checked.
    pub(crate) fn sized_item(&mut self, whole: Id, start: usize, length: usize) -> Id {
        let bytes = self.slice(whole, start, length);
        let item = self.item(bytes);
        self.sized(item, length)
    }

    /// `OP_NUM2BIN`, which refuses a number that does not fit.
    pub(crate) fn padded(&mut self, number: Id, width: usize) -> Id {
        let width = self.number(width);
        self.op(op::NUM2BIN, &[number, width])
    }

    /// Bytes at a constant place, within an item whose length is known.
    pub(in crate::compile) fn slice(&mut self, mut id: Id, mut start: usize, length: usize) -> Id {
        for _ in 0..MAX_DESCENT {
            let inner: Option<(Id, usize)> = match (&self[id].kind, self[id].operands.as_slice()) {
                _ if length == 0 => return self.constant(&[]),
                _ if self[id].len == Len::exactly(length) => return id,
                (Kind::Slice { start: offset, .. }, &[whole]) => Some((whole, start + offset)),
                (Kind::Op(op::CAT), &[left, right]) => {
                    match (self[left].len.exact(), self[right].len.exact()) {
                        (Some(cut), Some(_)) if start + length <= cut => Some((left, start)),
                        (Some(cut), Some(_)) if start >= cut => Some((right, start - cut)),
                        _ => None,
                    }
                }
                _ => None,
            };
            let Some(inner) = inner else { break };
            (id, start) = inner;
        }
        if let Some(choice) =
            self.through_fixed_choice(id, |lir, one| lir.slice(one, start, length))
        {
            return choice;
        }
        let kind = Kind::Slice { start, length, whole: self[id].len.max };
        let slice = self.node(kind, &[id], Len::exactly(length));
        self.folded(slice)
    }

    /// The lengths of the first `count` bytes of `id`, and of the rest.
    fn cut_lens(&self, id: Id, count: Id) -> [Len; 2] {
        let Len { min, max } = self[id].len;
        match self.as_count(count) {
            Some(count) => [
                Len { min: min.min(count), max: max.min(count) },
                Len { min: min.saturating_sub(count), max: max.saturating_sub(count) },
            ],
            None => [Len::up_to(max); 2],
        }
    }

    /// The first `count` bytes of `id` and the rest, as the spender cuts them.
    pub(crate) fn cut(&mut self, id: Id, count: Id) -> [Id; 2] {
        let [left, right] = self.cut_lens(id, count);
        [(Function::Take, left), (Function::Skip, right)]
            .map(|(side, len)| self.off_chain(side, &[id, count], len))
    }

    /// What follows the first `count` bytes of `id`, as the spender cuts it.
    pub(crate) fn after(&mut self, id: Id, count: usize) -> Id {
        let count = self.number(count);
        self.cut(id, count)[1]
    }

    /// A piece of `id` for each of `lengths`, and the rest, as the spender cuts them.
    pub(crate) fn cut_all(&mut self, id: Id, lengths: &[Id]) -> Vec<Id> {
        let (mut pieces, mut rest) = (Vec::new(), id);
        for &length in lengths {
            let [piece, after] = self.cut(rest, length);
            pieces.push(piece);
            rest = after;
        }
        pieces.push(rest);
        pieces
    }
}
