//! Cuts byte strings with `OP_SPLIT`.

use crate::compile::finish::Slices;
use crate::compile::lir::{Builder, Id, Kind, Len, Scope};

pub(super) fn split(lir: &mut Builder, bytes: Id, lengths: &[Id]) -> Vec<Id> {
    if lengths.iter().chain([&bytes]).all(|id| lir[*id].is_fixed) {
        return lir.cut_all(bytes, lengths);
    }
    let (mut pieces, mut rest) = (Vec::new(), bytes);
    for &length in lengths {
        let lens = lir.cut(rest, length).map(|piece| lir[piece].len);
        let scope = lir.innermost(&[rest, length]);
        let [piece, after] = halves(lir, [rest, length], lens, scope);
        pieces.push(piece);
        rest = after;
    }
    pieces.push(rest);
    pieces
}

/// The bytes before `at`, and the rest.
pub(super) fn cut(lir: &mut Builder, bytes: Id, at: Id) -> [Id; 2] {
    split(lir, bytes, &[at]).try_into().expect("one cut makes two pieces")
}

fn halves(lir: &mut Builder, operands: [Id; 2], lens: [Len; 2], scope: Scope) -> [Id; 2] {
    let split = lir.scoped(Kind::Split, &operands, Len::exactly(0), scope);
    [0, 1].map(|side| lir.node(Kind::Part(side), &[split], lens[side]))
}

/// A piece that later slices may lie in. Each position is counted in the whole item.
struct Open {
    /// The piece and its start.
    whole: (Id, usize),
    /// What is left of it after the earlier slices, and where that starts.
    rest: (Id, usize),
    end: usize,
}

/// Takes each slice from the smallest piece that holds it, so that neighbours share splits.
pub(super) fn take_slices(lir: &mut Builder, slices: &Slices) -> Vec<Id> {
    let mut split = |piece: Id, at: usize, length: usize| {
        let count = lir.number(at);
        halves(lir, [piece, count], [at, length - at].map(Len::exactly), slices.scope)
    };
    let base = (slices.base, 0);
    let mut open = vec![Open { whole: base, rest: base, end: slices.length }];
    let mut taken = Vec::new();
    for &(start, end) in &slices.spans {
        while open.len() > 1 && open[open.len() - 1].end < end {
            open.pop();
        }
        let parent = open.last_mut().expect("the base stays open");
        let (mut piece, from) = if parent.rest.1 <= start { parent.rest } else { parent.whole };
        if from < start {
            piece = split(piece, start - from, parent.end - from)[1];
            parent.rest = (piece, start);
        }
        if end < parent.end {
            let [left, right] = split(piece, end - start, parent.end - start);
            (piece, parent.rest) = (left, (right, end));
        }
        taken.push(piece);
        open.push(Open { whole: (piece, start), rest: (piece, start), end });
    }
    taken
}
