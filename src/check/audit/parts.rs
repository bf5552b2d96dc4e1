//! Which part of the props, the state or the arguments a term is, and whether the spender picks it.

use std::collections::BTreeSet;

use super::Auditor;
use crate::ir::terms::{Condition, Path, Term, TermId};
use crate::ir::{Input, Op, Type};

/// An input, or a field or element somewhere within one.
pub(super) struct Part {
    pub(super) input: Input,
    /// The position at each level. A computed index has none.
    pub(super) route: Vec<Option<usize>>,
}

impl Part {
    /// Whether one may be the other, or lie within it.
    fn overlaps(&self, other: &Part) -> bool {
        let mut levels = self.route.iter().zip(&other.route);
        self.input == other.input && levels.all(|(a, b)| a.zip(*b).is_none_or(|(a, b)| a == b))
    }
}

impl Auditor<'_> {
    /// The aggregate that `id` is taken from, and its position there.
    pub(super) fn projection(&self, id: TermId) -> Option<(TermId, Option<usize>)> {
        let Term { op, operands, .. } = &self.terms.all[id];
        match (op, operands.as_slice()) {
            (Op::Field(index), &[whole]) => Some((whole, Some(*index))),
            (Op::At, &[whole, index]) => {
                let known = self.terms.all[index].known;
                Some((whole, known.and_then(|index| index.number()?.try_into().ok())))
            }
            _ => None,
        }
    }

    pub(super) fn part(&self, mut id: TermId) -> Option<Part> {
        let mut route: Vec<Option<usize>> = Vec::new();
        while let Some((whole, position)) = self.projection(id) {
            route.push(position);
            id = whole;
        }
        route.reverse();
        let Op::Read(input, _) = self.terms.all[id].op else { return None };
        Some(Part { input: *input, route })
    }

    /// A part as the source writes it, such as `props.keys[2]`.
    pub(super) fn name(&self, mut id: TermId) -> Option<String> {
        let mut name: String = String::new();
        while let Some((whole, position)) = self.projection(id) {
            let last: String = match (self.terms.all[whole].ty, position) {
                (Type::Record(shape), _) => format!(".{}", shape.fields.get(position?)?.name),
                (_, Some(index)) => format!("[{index}]"),
                (_, None) => "[..]".to_owned(),
            };
            name.insert_str(0, &last);
            id = whole;
        }
        match self.terms.all[id].op {
            Op::Read(Input::Props, _) => Some(format!("props{name}")),
            Op::Read(Input::State, _) => Some(format!("state{name}")),
            Op::Read(Input::Args, _) => Some(format!("args{name}")),
            _ => None,
        }
    }

    /// The arguments whose content may end up in `root`, hashed or not. One that only picks among
    /// other values, or is only measured, does not.
    fn carried(&self, root: TermId) -> Vec<(TermId, Part)> {
        let mut found: Vec<(TermId, Part)> = Vec::new();
        let mut pending: BTreeSet<TermId> = [root].into();
        while let Some(id) = pending.pop_last() {
            if let Some(part) = self.part(id) {
                found.extend((part.input == Input::Args).then_some((id, part)));
                continue;
            }
            let Term { op, operands, .. } = &self.terms.all[id];
            match (op, self.projection(id)) {
                (_, Some((whole, position))) => {
                    let Term { op, operands, .. } = &self.terms.all[whole];
                    let listed =
                        if matches!(op, Op::Record(_) | Op::Array) { position } else { None };
                    pending.insert(*listed.and_then(|at| operands.get(at)).unwrap_or(&whole));
                }
                (Op::Cond, _) => pending.extend(&operands[1..]),
                (Op::Set, _) => pending.extend([operands[0], operands[2]]),
                (Op::Slice, _) => pending.extend([operands[0]]),
                (Op::Record(_) | Op::Array | Op::Concat | Op::Narrow(_), _)
                | (Op::KeyBytes | Op::Hash(_) | Op::FromBytes | Op::ToBytes(_), _) => {
                    pending.extend(operands)
                }
                _ => {}
            }
        }
        found
    }

    /// Whether `id` is a comparison of `part`, or a signature over it.
    fn vouches(&self, id: TermId, part: &Part) -> bool {
        let Term { op, operands, .. } = &self.terms.all[id];
        let sides: &[TermId] = match op {
            Op::Eq => operands,
            Op::CheckDataSig => &operands[1..2],
            _ => &[],
        };
        sides.iter().flat_map(|side| self.carried(*side)).any(|(_, own)| own.overlaps(part))
    }

    /// A key, hash or script among the arguments that goes into `id`, and that the spender sets at
    /// will: the path can be taken although all that would vouch for it, but `id`'s own `user`, is
    /// false.
    pub(super) fn chosen(
        &self,
        path: &Path<'_>,
        id: TermId,
        user: Option<TermId>,
    ) -> Option<String> {
        let is_free = |(id, part): &(TermId, Part)| {
            let is_number = |ty: &&Type| ty.range().is_some();
            !self.terms.all[*id].ty.scalars().iter().all(is_number) && {
                let deciding = self.deciding(path).into_iter();
                let vouchers = deciding.filter(|id| Some(*id) != user && self.vouches(*id, part));
                let denied: Vec<Condition> = vouchers.map(|id| (id, false)).collect();
                self.terms.is_possible(&[&denied[..], &path.conditions].concat())
            }
        };
        self.name(self.carried(id).into_iter().find(is_free)?.0)
    }

    /// Whether `id` is an argument that none of the conditions mentions.
    pub(super) fn is_unconstrained(&self, path: &Path<'_>, id: TermId) -> bool {
        let Some(part) = self.part(id).filter(|part| part.input == Input::Args) else {
            return false;
        };
        let users = self.deciding(path).into_iter().filter(|id| self.part(*id).is_none());
        let mut used = users.flat_map(|user| &self.terms.all[user].operands);
        !used.any(|operand| self.part(*operand).is_some_and(|own| own.overlaps(&part)))
    }
}
