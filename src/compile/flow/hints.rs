//! Tapscript cannot cut an item, so the spender supplies the pieces and the script joins them.

use rustc_hash::FxHashMap;

use super::{Flow, Id, Kind, Len};
use crate::script::op;

/// The longest witness item that nodes relay.
const MAX_ITEM: usize = 80;

impl Flow {
    /// Items for `values`, checked to spell `whole` and, all but the last, to have these lengths.
    pub(super) fn hinted_pieces(&mut self, whole: Id, values: &[Id], lengths: &[Id]) -> Vec<Id> {
        let items: Vec<Id> = values
            .iter()
            .map(|value| {
                self.node(Kind::Item { value: *value, method: None }, &[], self[*value].len)
            })
            .collect();
        let mut pieces: Vec<Id> = items.clone();
        let mut checks: Vec<Id> = Vec::new();
        for (piece, length) in pieces.iter_mut().zip(lengths) {
            match self.as_number(*length).and_then(|length| usize::try_from(length).ok()) {
                Some(length) => *piece = self.sized(*piece, length),
                None => {
                    let size: Id = self.size(*piece);
                    let is_right: Id = self.op(op::NUMEQUAL, &[size, *length]);
                    checks.push(self.verify(is_right, 0));
                }
            }
        }
        let joined: Id = self.cat(&pieces);
        checks.push(self.node(Kind::Spells, &[joined, whole], Len::exactly(0)));
        for item in items {
            checks.iter().for_each(|check| self.oblige(item, *check));
        }
        pieces
    }

    /// Makes the obligations of the nodes in use effects of the root.
    pub(super) fn discharge(&mut self, root: Id) -> Id {
        let live: Vec<Id> = self.live(&[root]);
        let obligations: FxHashMap<Id, Vec<Id>> = std::mem::take(&mut self.obligations);
        let mut effects: Vec<Id> =
            live.iter().filter_map(|id| obligations.get(id)).flatten().copied().collect();
        if effects.is_empty() {
            return root;
        }
        effects.sort_unstable();
        effects.dedup();
        effects.extend(self.contents(root).0);
        self.block(0, None, &effects, &[])
    }

    /// An item that its pieces must spell need not be sent as well.
    pub(super) fn join_items(&mut self, root: Id) -> Id {
        let mut effects: Vec<Id> = self.contents(root).0.to_vec();
        for effect in &mut effects {
            let (&Kind::Spells, &[joined, whole]) =
                (&self[*effect].kind, self[*effect].operands.as_slice())
            else {
                continue;
            };
            let mut item: Id = whole;
            while let Kind::Sized(_) = self[item].kind {
                item = self[item].operands[0];
            }
            self.here = self[*effect].place.clone();
            if matches!(self[item].kind, Kind::Item { .. }) && !self.joined.contains_key(&item) {
                self.joined.insert(item, joined);
                *effect = whole;
            } else {
                let is_same: Id = self.op(op::EQUAL, &[joined, whole]);
                *effect = self.verify(is_same, 0);
            }
        }
        let root: Id = self.block(0, None, &effects, &[]);
        self.rewrite(root, |_, _, _| None)
    }

    /// Sends each long item in chunks that relay.
    pub(super) fn chunk_items(&mut self, root: Id) -> Id {
        let count: Id = self.number(MAX_ITEM);
        for id in self.live(&[root]) {
            let Kind::Item { value, method } = self[id].kind else { continue };
            if self[id].len.max <= MAX_ITEM {
                continue;
            }
            self.here = self[id].place.clone();
            let mut values: Vec<Id> = vec![value];
            for _ in 1..self[id].len.max.div_ceil(MAX_ITEM) {
                let rest: Id = values.pop().expect("the rest is always last");
                values.extend(self.cut(rest, count));
            }
            let chunks: Vec<Id> = values
                .into_iter()
                .map(|value| self.node(Kind::Item { value, method }, &[], Len::up_to(MAX_ITEM)))
                .collect();
            let joined: Option<Id> =
                chunks.into_iter().rev().reduce(|rest, chunk| self.op(op::CAT, &[chunk, rest]));
            self.joined.extend(joined.map(|joined| (id, joined)));
        }
        self.rewrite(root, |_, _, _| None)
    }
}
