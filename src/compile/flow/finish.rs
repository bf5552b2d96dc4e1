//! Reduces a lowered graph to what a script can do: no pins, slices or props, only opcodes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Flow, Id, Kind, Len, Node};

/// A slice's start and end, and the slice.
type Span = (usize, Reverse<usize>, Id);

impl Flow {
    /// The root block of the finished program.
    pub(in crate::compile) fn finish(&mut self, root: Id, is_optimised: bool) -> Id {
        let root: Id = self.discharge(root);
        let root: Id = self.rewrite(root, |flow, id, operands| {
            matches!(flow[id].kind, Kind::Pin(_)).then(|| operands[0])
        });
        let root: Id = self.make_holes(root, is_optimised);
        let root: Id = self.resolve_slices(root);
        if !self.is_tapscript() {
            return if is_optimised { self.reuse_candidates(root) } else { root };
        }
        let root: Id = self.discharge(root);
        let root: Id = self.join_items(root);
        self.chunk_items(root)
    }

    /// Copies what `root` needs. `replace` sees each node with its new operands.
    pub(super) fn rewrite(
        &mut self,
        root: Id,
        mut replace: impl FnMut(&mut Flow, Id, &[Id]) -> Option<Id>,
    ) -> Id {
        let mut copies: Vec<Option<Id>> = vec![None; self.len()];
        let mut pending: Vec<Id> = vec![root];
        while let Some(&id) = pending.last() {
            if copies[id.index()].is_some() {
                pending.pop();
                continue;
            }
            let joined: Option<&Id> = self.joined.get(&id);
            let needs: &[Id] = joined.map_or(&self[id].operands, std::slice::from_ref);
            let Some(operands) =
                needs.iter().map(|id| copies[id.index()]).collect::<Option<Vec<Id>>>()
            else {
                pending.extend(needs.iter().rev());
                continue;
            };
            let joined: Option<Id> = joined.map(|_| operands[0]);
            self.here = self[id].place.clone();
            let copy: Option<Id> = joined.or_else(|| replace(self, id, &operands));
            copies[id.index()] = Some(copy.unwrap_or_else(|| self.rebuilt(id, &operands)));
        }
        copies[root.index()].unwrap_or(root)
    }

    fn rebuilt(&mut self, id: Id, operands: &[Id]) -> Id {
        let Node { kind, scope, len, .. } = &self[id];
        if operands == self[id].operands {
            return id;
        }
        // The same value may already be computed without the block's assumptions.
        let outer: u32 = self.inherited_scope(operands);
        if outer < *scope
            && matches!(kind, Kind::Op(_) | Kind::Choose | Kind::Size | Kind::Slice { .. })
            && let Some(same) = self.known.get(&(kind.clone(), operands.to_vec(), outer))
        {
            return *same;
        }
        self.scoped(kind.clone(), operands, *len, *scope)
    }

    fn resolve_slices(&mut self, root: Id) -> Id {
        let mut groups: BTreeMap<(Id, u32, usize), Vec<Span>> = BTreeMap::new();
        for id in self.live(&[root]) {
            if let Kind::Slice { start, length, whole } = self[id].kind {
                let group: (Id, u32, usize) = (self[id].operands[0], self[id].scope, whole);
                groups.entry(group).or_default().push((start, Reverse(start + length), id));
            }
        }
        let mut resolved: FxHashMap<Id, Id> = FxHashMap::default();
        self.rewrite(root, |flow, id, operands| {
            let Kind::Slice { whole, .. } = flow[id].kind else { return None };
            let scope: u32 = flow[id].scope;
            if let Some(mut spans) = groups.remove(&(flow[id].operands[0], scope, whole)) {
                spans.sort_unstable();
                match flow.is_tapscript() {
                    true => flow.join_atoms(operands[0], whole, &spans, &mut resolved),
                    false => flow.split_spans(operands[0], whole, scope, &spans, &mut resolved),
                }
            }
            resolved.get(&id).copied()
        })
    }

    /// Cuts wherever any slice begins or ends, and joins each slice from the pieces.
    fn join_atoms(
        &mut self,
        base: Id,
        whole: usize,
        spans: &[Span],
        resolved: &mut FxHashMap<Id, Id>,
    ) {
        let mut cuts: Vec<usize> =
            spans.iter().flat_map(|(start, end, _)| [*start, end.0]).chain([0, whole]).collect();
        cuts.sort_unstable();
        cuts.dedup();
        let lengths: Vec<Id> =
            cuts[..cuts.len() - 1].windows(2).map(|pair| self.number(pair[1] - pair[0])).collect();
        let atoms: Vec<Id> = self.pieces(base, &lengths);
        let position = |cut: usize| cuts.partition_point(|other| *other < cut);
        for (start, end, id) in spans {
            let slice: Id = self.cat(&atoms[position(*start)..position(end.0)]);
            resolved.insert(*id, slice);
        }
    }

    /// Takes each slice from the smallest piece that holds it, so that neighbours share splits.
    fn split_spans(
        &mut self,
        base: Id,
        whole: usize,
        scope: u32,
        spans: &[Span],
        resolved: &mut FxHashMap<Id, Id>,
    ) {
        /// A piece that later slices may lie in, and what is left of it after the earlier ones.
        struct Open {
            whole: (Id, usize),
            rest: (Id, usize),
            end: usize,
        }
        let mut open: Vec<Open> = vec![Open { whole: (base, 0), rest: (base, 0), end: whole }];
        for &(start, Reverse(end), id) in spans {
            while open.len() > 1 && open[open.len() - 1].end < end {
                open.pop();
            }
            let parent: &mut Open = open.last_mut().expect("the base stays open");
            let (mut piece, from): (Id, usize) =
                if parent.rest.1 <= start { parent.rest } else { parent.whole };
            let mut split = |piece: Id, at: usize, length: usize| {
                let count: Id = self.number(at);
                let split: Id = self.scoped(Kind::Split, &[piece, count], Len::exactly(0), scope);
                [(0, at), (1, length - at)].map(|(side, length)| {
                    self.node(Kind::Part(side), &[split], Len::exactly(length))
                })
            };
            if from < start {
                piece = split(piece, start - from, parent.end - from)[1];
                parent.rest = (piece, start);
            }
            if end < parent.end {
                let [left, right] = split(piece, end - start, parent.end - start);
                (piece, parent.rest) = (left, (right, end));
            }
            resolved.insert(id, piece);
            open.push(Open { whole: (piece, start), rest: (piece, start), end });
        }
    }
}
