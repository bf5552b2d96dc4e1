//! Reads and updates of an array that an author has written out cell by cell.

use super::Simplifier;
use crate::ir::{NodeId, Op, Range, Type};

/// The longest chain of choices that is read as one index.
const MAX_UNROLLED: usize = 128;

impl Simplifier {
    /// The array and the position of a read at a constant index.
    pub(super) fn cell(&self, id: NodeId) -> Option<(NodeId, usize)> {
        let [array, index] = self.builder.operands(id, &Op::At)?;
        Some((array, self.position(index)?))
    }

    fn position(&self, id: NodeId) -> Option<usize> {
        self.builder.value(id)?.number()?.try_into().ok()
    }

    /// For `n == k`, where `k` is a constant: `n` and `k`.
    fn case(&self, condition: NodeId) -> Option<(NodeId, usize)> {
        let [index, position] = self.builder.operands(condition, &Op::Eq)?;
        matches!(self.builder.graph[index].ty, Type::Int(_)).then_some(())?;
        Some((index, self.position(position)?))
    }

    /// `cond(n == 0, a[0], cond(n == 1, a[1], ..))` is `a[n]`, once it covers all that `n` can be.
    pub(super) fn unrolled_read(
        &mut self,
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    ) -> Option<NodeId> {
        let ((index, _), (array, _)) = (self.case(condition)?, self.cell(then)?);
        let range = self.builder.range(index);
        let mut open: Vec<usize> = (range.min.try_into().ok()?
            ..=range.max.try_into().ok().filter(|last| *last < MAX_UNROLLED)?)
            .collect();
        let mut choice = [condition, then, otherwise];
        while open.len() > 1 {
            let (_, position) = self.case(choice[0]).filter(|(same, _)| *same == index)?;
            self.cell(choice[1]).filter(|cell| *cell == (array, position))?;
            open.remove(open.iter().position(|other| *other == position)?);
            if open.len() > 1 {
                choice = self.builder.operands(choice[2], &Op::Cond)?;
            }
        }
        (self.cell(choice[2]) == Some((array, open[0]))).then(|| self.make(Op::At, &[array, index]))
    }

    /// An array of `a[k]` for every `k` is `a`, and one of `cond(n == k, v, a[k])` is `a.set(n, v)`.
    pub(super) fn unrolled_update(&mut self, elements: &[NodeId]) -> Option<NodeId> {
        let first: Option<[NodeId; 3]> = self.builder.operands(elements[0], &Op::Cond);
        let (array, _) = self.cell(first.map_or(elements[0], |[.., old]| old))?;
        let update: Option<(NodeId, NodeId)> = match first {
            Some([condition, new, _]) => Some((self.case(condition)?.0, new)),
            None => None,
        };
        let is_alike = |(at, element): (usize, &NodeId)| {
            let old: Option<NodeId> = match (update, self.builder.operands(*element, &Op::Cond)) {
                (Some((index, new)), Some([condition, same, old])) => {
                    (self.case(condition) == Some((index, at)) && same == new).then_some(old)
                }
                (update, _) => update.is_none().then_some(*element),
            };
            old.and_then(|old| self.cell(old)) == Some((array, at))
        };
        let is_whole = self.builder.graph[array].ty.parts().len() == elements.len();
        if !is_whole || !elements.iter().enumerate().all(is_alike) {
            return None;
        }
        let Some((index, new)) = update else { return Some(array) };
        Range::new(0, elements.len() - 1)
            .covers(&self.builder.range(index))
            .then(|| self.make(Op::Set, &[array, index, new]))
    }
}
