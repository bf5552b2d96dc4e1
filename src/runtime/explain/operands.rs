//! Finding the part of a failed check that is to blame, and the values that went into it.

use rustc_hash::FxHashSet;

use super::Named;
use crate::Dynamic;
use crate::artifact::fields;
use crate::ir::eval::Run;
use crate::ir::{Graph, Node, NodeId, Op, Value};

/// More inputs than this would bury the message.
const MAX_INPUTS: usize = 8;

/// A method's expressions, with their values in one run.
pub(super) struct Operands<'a> {
    pub(super) graph: &'a Graph,
    pub(super) is_floating: bool,
    pub(super) run: &'a Run<'a>,
}

impl Operands<'_> {
    fn holds(&self, id: NodeId) -> bool {
        self.run.values[id.index()] == Some(Value::Bool(true))
    }

    fn shown(&self, id: NodeId) -> String {
        let value: Option<&Value> = self.run.values[id.index()].as_ref();
        value.map_or("?".to_owned(), |value| Dynamic::of(&self.graph[id].ty, value).to_string())
    }

    /// The smallest part of a condition that decided it alone.
    pub(super) fn culprit(&self, mut id: NodeId) -> NodeId {
        loop {
            id = match (&self.graph[id].op, self.graph[id].operands.as_slice(), self.holds(id)) {
                (Op::And, [left, right], false) => *if self.holds(*left) { right } else { left },
                (Op::Or, [left, right], true) => *if self.holds(*left) { left } else { right },
                (Op::Not, [inner], _) if !matches!(self.graph[*inner].op, Op::Field(_)) => *inner,
                (Op::Cond, [condition, then, otherwise], _) => {
                    let taken: NodeId = *if self.holds(*condition) { then } else { otherwise };
                    if matches!(self.graph[taken].op, Op::Const(..)) { *condition } else { taken }
                }
                _ => return id,
            };
        }
    }

    /// What a condition came to, with its operands' values.
    pub(super) fn verdict(&self, id: NodeId) -> String {
        let Node { op, operands, .. } = &self.graph[id];
        let compared = |sign: &str| {
            format!(
                "`{} {sign} {}` is {}",
                self.shown(operands[0]),
                self.shown(operands[1]),
                self.shown(id)
            )
        };
        match op {
            Op::Eq => compared("=="),
            Op::Lt => compared("<"),
            Op::Le => compared("<="),
            Op::CheckSig | Op::CheckDataSig if !self.holds(id) => {
                "the signature is absent".to_owned()
            }
            Op::Or => "none of these holds".to_owned(),
            _ => format!("this is {}", self.shown(id)),
        }
    }

    /// The operands of a partial operation that has no value.
    pub(super) fn undefined(&self, id: NodeId) -> String {
        let Node { op, operands, .. } = &self.graph[id];
        let shown = |at: usize| self.shown(operands[at]);
        match op {
            Op::At | Op::Set => {
                format!("the index is {}, in `{}`", shown(1), self.graph[operands[0]].ty)
            }
            Op::Div | Op::Rem => format!("{} is divided by 0", shown(0)),
            Op::Narrow(bounds) => match &self.run.values[operands[0].index()] {
                Some(value) if bounds.is_aggregate() => crate::abi::check_bounds(bounds, value)
                    .err()
                    .map(|error| error.to_string())
                    .unwrap_or_default(),
                _ => format!("{} is outside `{bounds}`", shown(0)),
            },
            Op::Slice => format!("{} bytes from {} of {}", shown(2), shown(1), shown(0)),
            Op::ToBytes(width) => format!("{} in {width} unsigned byte(s)", shown(0)),
            _ => format!("the key is {}", shown(operands.len() - 1)),
        }
    }

    /// The props, state fields and arguments that `id` was computed from.
    pub(super) fn inputs(&self, id: NodeId) -> Vec<Named> {
        let mut found = Vec::new();
        let (mut pending, mut seen): (Vec<NodeId>, FxHashSet<NodeId>) =
            (vec![id], FxHashSet::default());
        while found.len() < MAX_INPUTS
            && let Some(id) = pending.pop()
        {
            let Some(value) = self.run.values[id.index()].as_ref().filter(|_| seen.insert(id))
            else {
                continue;
            };
            match (self.name(id), &self.graph[id].op, self.graph[id].operands.as_slice()) {
                (Some(name), ..) => found.push((name, self.graph[id].ty.clone(), value.clone())),
                (None, Op::Cond, [condition, then, otherwise]) => {
                    pending
                        .extend([if self.holds(*condition) { then } else { otherwise }, condition]);
                }
                (None, _, operands) => pending.extend(operands.iter().rev()),
            }
        }
        found
    }

    fn name(&self, id: NodeId) -> Option<String> {
        match (&self.graph[id].op, self.graph[id].operands.as_slice()) {
            (Op::Read(input, _), _) => Some(input.describe(self.is_floating)),
            (Op::Field(index), [record]) => Some(format!(
                "{}.{}",
                self.name(*record)?,
                fields(&self.graph[*record].ty).get(*index)?.name
            )),
            _ => None,
        }
    }
}
