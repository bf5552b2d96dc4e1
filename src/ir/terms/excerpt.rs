//! A few of a contract's terms, to reason about at a cost that does not follow the whole.

use rustc_hash::FxHashMap;

use super::{Term, TermId, Terms};
use crate::ir::Op;

/// An operation of whose value nothing follows from its operands.
static OPAQUE: Op = Op::Array;

impl<'a> Terms<'a> {
    /// Only the terms `ids`, and the new position of each. One that loses an operand keeps just its
    /// type and any known value, so whatever is impossible there is impossible here too.
    pub(crate) fn excerpt(&self, mut ids: Vec<TermId>) -> (Terms<'a>, FxHashMap<TermId, TermId>) {
        ids.sort_unstable();
        let moved: FxHashMap<TermId, TermId> = ids.iter().copied().zip(0..).collect();
        let all = ids.into_iter().map(|id| {
            let Term { op, ref operands, ty, known } = self.all[id];
            match operands.iter().map(|operand| moved.get(operand).copied()).collect() {
                Some(operands) => Term { op, operands, ty, known },
                None => Term { op: &OPAQUE, operands: Vec::new(), ty, known },
            }
        });
        (Terms { all: all.collect(), paths: Vec::new(), of_node: Vec::new() }, moved)
    }
}
