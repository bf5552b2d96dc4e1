//! Updates of a long array, put off until the whole array is needed. A loop that sets each cell in
//! turn would otherwise keep a copy of the array for each.

use rpds::RedBlackTreeMap;
use rustc_hash::FxHashMap;

use crate::ir::op::Undefined;
use crate::ir::{Node, NodeId, Op, Precondition, Type, Value};

/// A shorter array is simply copied, so that an explanation can show it.
const MIN_LENGTH: usize = 128;

/// For some nodes, the cells in which the true value differs from the one that the run holds.
#[derive(Default)]
pub(super) struct Patches(FxHashMap<NodeId, RedBlackTreeMap<usize, Value>>);

impl Patches {
    /// False for nearly every node, since few contracts have a long array.
    #[inline]
    pub(super) fn may_concern(&self, node: &Node) -> bool {
        !self.0.is_empty() || matches!(node.op, Op::Set)
    }

    /// The result of `node`, if it reads or updates a long array. Its operands have been evaluated.
    pub(super) fn read_or_update(
        &mut self,
        id: NodeId,
        node: &Node,
        values: &mut [Option<Value>],
    ) -> Option<Result<Value, Undefined>> {
        let new = match (&node.op, &node.ty) {
            (Op::Set, Type::Array(_, MIN_LENGTH..)) => {
                self.apply(node.operands[2], values);
                values[node.operands[2].index()].clone()
            }
            (Op::At, _) if self.0.contains_key(&node.operands[0]) => None,
            _ => return None,
        };
        let [array, index] = [0, 1].map(|at| values[node.operands[at].index()].as_ref());
        let (array, index) = array.zip(index)?;
        if let Err(why) = Precondition::Index.check(&[array, index]) {
            return Some(Err(why));
        }
        let position: usize = index.number()?.try_into().ok()?;
        let cells = self.0.get(&node.operands[0]).cloned().unwrap_or_default();
        let Some(new) = new else {
            return cells
                .get(&position)
                .cloned()
                .map(Ok)
                .or_else(|| Some(Op::At.apply(&[array, index])));
        };
        self.0.insert(id, cells.insert(position, new));
        Some(Ok(array.clone()))
    }

    /// Notes that the value of `copy` is that of `original`.
    #[inline]
    pub(super) fn share(&mut self, original: NodeId, copy: NodeId) {
        if let Some(cells) = self.0.get(&original).cloned() {
            self.0.insert(copy, cells);
        }
    }

    /// Makes the value of `id` its true one.
    pub(super) fn apply(&mut self, id: NodeId, values: &mut [Option<Value>]) {
        if let (Some(cells), Some(Value::List(array))) =
            (self.0.remove(&id), &mut values[id.index()])
        {
            let cell = |(at, old): (usize, &Value)| cells.get(&at).unwrap_or(old).clone();
            *array = array.iter().enumerate().map(cell).collect();
        }
    }

    /// Removes the values that are not true ones.
    pub(super) fn forget(&self, values: &mut [Option<Value>]) {
        self.0.keys().for_each(|id| values[id.index()] = None);
    }
}
