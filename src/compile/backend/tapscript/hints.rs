//! Tapscript cannot cut an item, so the spender supplies the pieces and the script joins them.

use crate::compile::finish::{Slices, rewrite};
use crate::compile::lir::{Builder, Id, Kind, Len, Scope};
use crate::script::op;
use crate::target::tapscript::MAX_RELAYED_ITEM_BYTES;

/// Items that are checked to join to `whole` and, all but the last, to have these lengths.
pub(super) fn split(lir: &mut Builder, whole: Id, lengths: &[Id]) -> Vec<Id> {
    let values = lir.cut_all(whole, lengths);
    if lengths.iter().chain([&whole]).all(|id| lir[*id].is_fixed) {
        return values;
    }
    let item = |&value: &Id| {
        let len = lir[value].len;
        lir.node(Kind::Item { value, method: None }, &[], len)
    };
    let items: Vec<Id> = values.iter().map(item).collect();
    let (mut pieces, mut checks) = (items.clone(), Vec::new());
    for (piece, length) in pieces.iter_mut().zip(lengths) {
        match lir.as_count(*length) {
            Some(length) => *piece = lir.sized(*piece, length),
            None => {
                let size = lir.size(*piece);
                let is_right = lir.op(op::NUMEQUAL, &[size, *length]);
                checks.push(lir.verify(is_right, Scope::ROOT));
            }
        }
    }
    let joined = lir.cat(&pieces);
    checks.push(lir.node(Kind::JoinsTo, &[joined, whole], Len::exactly(0)));
    for item in items {
        checks.iter().for_each(|check| lir.attach(item, *check));
    }
    pieces
}

/// Cuts wherever any slice begins or ends, and joins each slice from the pieces.
pub(super) fn take_slices(lir: &mut Builder, slices: &Slices) -> Vec<Id> {
    let ends = slices.spans.iter().flat_map(|&(start, end)| [start, end]);
    let mut cuts: Vec<usize> = ends.chain([0, slices.length]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let lengths: Vec<Id> =
        cuts[..cuts.len() - 1].windows(2).map(|pair| lir.number(pair[1] - pair[0])).collect();
    let pieces = split(lir, slices.base, &lengths);
    let position = |cut: usize| cuts.partition_point(|other| *other < cut);
    let slice = |&(start, end): &(usize, usize)| lir.cat(&pieces[position(start)..position(end)]);
    slices.spans.iter().map(slice).collect()
}

/// An item whose pieces are sent need not be sent as well.
pub(super) fn join_items(lir: &mut Builder, root: Id) -> Id {
    let mut effects = lir.contents(root).0.to_vec();
    for effect in &mut effects {
        let (Kind::JoinsTo, &[joined, whole]) = (&lir[*effect].kind, &lir[*effect].operands[..])
        else {
            continue;
        };
        let mut item = whole;
        while let Kind::Sized(_) = lir[item].kind {
            item = lir[item].operands[0];
        }
        lir.here = lir[*effect].place.clone();
        if matches!(lir[item].kind, Kind::Item { .. }) && !lir.joined.contains_key(&item) {
            lir.joined.insert(item, joined);
            *effect = whole;
        } else {
            let is_same = lir.op(op::EQUAL, &[joined, whole]);
            *effect = lir.verify(is_same, Scope::ROOT);
        }
    }
    let root = lir.root(&effects);
    rewrite(lir, root, |_, _, _| None)
}

/// Sends each long item in chunks that nodes relay.
pub(super) fn chunk_items(lir: &mut Builder, root: Id) -> Id {
    let count = lir.number(MAX_RELAYED_ITEM_BYTES);
    for id in lir.live(&[root]) {
        let Kind::Item { value, method } = lir[id].kind else { continue };
        let chunks = lir[id].len.max.div_ceil(MAX_RELAYED_ITEM_BYTES);
        if chunks <= 1 {
            continue;
        }
        lir.here = lir[id].place.clone();
        let (values, len) =
            (lir.cut_all(value, &vec![count; chunks - 1]), Len::up_to(MAX_RELAYED_ITEM_BYTES));
        let item = |value: Id| lir.node(Kind::Item { value, method }, &[], len);
        let chunks: Vec<Id> = values.into_iter().map(item).collect();
        let joined = chunks.into_iter().rev().reduce(|rest, chunk| lir.op(op::CAT, &[chunk, rest]));
        lir.joined.extend(joined.map(|joined| (id, joined)));
    }
    rewrite(lir, root, |_, _, _| None)
}
