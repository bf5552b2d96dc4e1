//! Joins, measures and cuts byte strings.

use super::ops::MAX_FOLDED;
use super::{Flow, Id, Kind, Len};
use crate::artifact::recipe::Function;
use crate::script::op;

/// How far a slice looks into a chain of joins for the piece that holds it.
const MAX_DESCENT: usize = 64;
/// From this many neighbouring constants on, they are joined all at once.
const LONG_RUN: usize = 128;

impl Flow {
    pub(in crate::compile) fn cat(&mut self, parts: &[Id]) -> Id {
        let mut merged: Vec<Id> = Vec::with_capacity(parts.len());
        for part in self.with_long_runs_joined(parts) {
            match merged.last().copied().and_then(|last| self.merged(last, part)) {
                Some(both) => *merged.last_mut().expect("it was just read") = both,
                None => merged.push(part),
            }
        }
        let joined: Option<Id> =
            merged.into_iter().reduce(|all, part| self.op(op::CAT, &[all, part]));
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
        let size: Id = self.node(Kind::Size, &[id], Len::up_to(3));
        self.folded(size)
    }

    /// `id`, checked to have this length.
    pub(in crate::compile) fn sized(&mut self, id: Id, length: usize) -> Id {
        match self[id].is_fixed && self[id].len == Len::exactly(length) {
            true => id,
            false => self.node(Kind::Sized(length), &[id], Len::exactly(length)),
        }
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
            self.through_fixed_choice(id, |flow, one| flow.slice(one, start, length))
        {
            return choice;
        }
        let kind: Kind = Kind::Slice { start, length, whole: self[id].len.max };
        let slice: Id = self.node(kind, &[id], Len::exactly(length));
        self.folded(slice)
    }

    /// The spender's cut of `id`: its first `count` bytes, and the rest.
    pub(in crate::compile) fn cut(&mut self, id: Id, count: Id) -> [Id; 2] {
        let whole: Len = self[id].len;
        let lens: [Len; 2] = match self
            .as_number(count)
            .and_then(|count| usize::try_from(count).ok())
        {
            Some(count) => [
                Len { min: whole.min.min(count), max: whole.max.min(count) },
                Len { min: whole.min.saturating_sub(count), max: whole.max.saturating_sub(count) },
            ],
            None => [Len::up_to(whole.max); 2],
        };
        [(Function::Take, lens[0]), (Function::Skip, lens[1])]
            .map(|(side, len)| self.calc(side, &[id, count], len))
    }

    /// `id` cut into a piece for each of `lengths`, and the rest. Using any piece checks that all
    /// the cuts lie within it.
    pub(in crate::compile) fn pieces(&mut self, id: Id, lengths: &[Id]) -> Vec<Id> {
        let is_fixed: bool =
            self[id].is_fixed && lengths.iter().all(|length| self[*length].is_fixed);
        let mut pieces: Vec<Id> = vec![id];
        for &length in lengths {
            let rest: Id = pieces.pop().expect("the rest is always last");
            let cut: [Id; 2] = self.cut(rest, length);
            if is_fixed || self.is_tapscript() {
                pieces.extend(cut);
            } else {
                let split: Id = self.node(Kind::Split, &[rest, length], Len::exactly(0));
                pieces.extend(
                    [0, 1].map(|side| self.node(Kind::Part(side), &[split], self[cut[side]].len)),
                );
            }
        }
        match self.is_tapscript() && !is_fixed {
            true => self.hinted_pieces(id, &pieces, lengths),
            false => pieces,
        }
    }
}
