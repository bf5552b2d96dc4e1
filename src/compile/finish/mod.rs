//! Legalisation: reduces a lowered graph to what a script can do, with no pins, slices or props.

mod holes;
mod rewrite;

use std::collections::BTreeMap;

pub(super) use rewrite::rewrite;
use rustc_hash::FxHashMap;

use super::lir::{Builder, Id, Kind, Scope};
use super::{Level, backend};

/// All the slices that one scope takes of one item.
pub(super) struct Slices {
    pub(super) base: Id,
    /// The length of `base`.
    pub(super) length: usize,
    pub(super) scope: Scope,
    /// Each slice's start and end: by their starts, and the longer of two first.
    pub(super) spans: Vec<(usize, usize)>,
}

/// The root block of the finished program.
pub(super) fn finish(lir: &mut Builder, root: Id, level: Level) -> Id {
    let root = with_attached_checks(lir, root);
    let root = rewrite(lir, root, |lir, id, operands| {
        matches!(lir[id].kind, Kind::Pin(_)).then(|| operands[0])
    });
    let root = holes::make_holes(lir, root, level);
    let root = resolve_slices(lir, root);
    backend::of(lir.target).finish(lir, root, level)
}

/// Makes the checks that are attached to the nodes in use effects of the root.
pub(super) fn with_attached_checks(lir: &mut Builder, root: Id) -> Id {
    let live = lir.live(&[root]);
    let attached = std::mem::take(&mut lir.attached);
    let mut effects: Vec<Id> =
        live.iter().filter_map(|id| attached.get(id)).flatten().copied().collect();
    if effects.is_empty() {
        return root;
    }
    effects.sort_unstable();
    effects.dedup();
    effects.extend(lir.contents(root).0);
    lir.root(&effects)
}

/// Hands the back end all slices of one item together, so that neighbours can share their cuts.
fn resolve_slices(lir: &mut Builder, root: Id) -> Id {
    let mut groups: BTreeMap<(Id, Scope, usize), Vec<_>> = BTreeMap::new();
    for id in lir.live(&[root]) {
        if let Kind::Slice { start, length, whole } = lir[id].kind {
            let group = (lir[id].operands[0], lir[id].scope, whole);
            groups.entry(group).or_default().push((start, start + length, id));
        }
    }
    let mut resolved: FxHashMap<Id, Id> = FxHashMap::default();
    rewrite(lir, root, |lir, id, operands| {
        let Kind::Slice { whole, .. } = lir[id].kind else { return None };
        let scope = lir[id].scope;
        if let Some(mut group) = groups.remove(&(lir[id].operands[0], scope, whole)) {
            group.sort_unstable_by_key(|&(start, end, id)| (start, std::cmp::Reverse(end), id));
            let spans = group.iter().map(|&(start, end, _)| (start, end)).collect();
            let slices = Slices { base: operands[0], length: whole, scope, spans };
            let pieces = backend::of(lir.target).take_slices(lir, &slices);
            resolved.extend(group.into_iter().map(|(.., slice)| slice).zip(pieces));
        }
        resolved.get(&id).copied()
    })
}
