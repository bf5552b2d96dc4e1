//! An expression graph under construction, in which equal expressions are one node.

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use crate::compile::CompileError;
use crate::ir::{Graph, NodeId, Op, Place, Range, Type, Value};

#[derive(Clone)]
pub(super) struct Builder {
    pub(super) graph: Graph,
    /// The place given to new nodes.
    pub(super) here: Place,
    known: FxHashMap<(Op, Vec<NodeId>), NodeId>,
    /// The first node that could not be typed. Passes carry on, and report it at their end.
    failure: Option<CompileError>,
}

impl Builder {
    pub(super) fn new(here: &Place) -> Builder {
        let known: FxHashMap<(Op, Vec<NodeId>), NodeId> = FxHashMap::default();
        Builder { graph: Graph::default(), here: here.clone(), known, failure: None }
    }

    pub(super) fn status(&self) -> Result<(), CompileError> {
        self.failure.clone().map_or(Ok(()), Err)
    }

    pub(super) fn node(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        let key = (op, operands.to_vec());
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        match self.graph.push(key.0.clone(), key.1.clone(), self.here.clone()) {
            Ok(id) => *self.known.entry(key).or_insert(id),
            Err(error) => {
                self.failure.get_or_insert(CompileError::new(error.to_string(), &self.here));
                self.truth(false)
            }
        }
    }

    pub(super) fn constant(&mut self, value: Value, ty: &Type) -> NodeId {
        let ty = match (&value, ty) {
            (Value::Int(number), _) => Type::Int(Range::point(number.clone())),
            (Value::Bytes(bytes), Type::Bytes { .. }) => Type::bytes(bytes.len()),
            _ => ty.clone(),
        };
        self.node(Op::Const(value, ty), &[])
    }

    pub(super) fn truth(&mut self, truth: bool) -> NodeId {
        self.constant(Value::Bool(truth), &Type::Bool)
    }

    pub(super) fn int(&mut self, number: impl Into<IBig>) -> NodeId {
        let number: IBig = number.into();
        self.constant(Value::Int(number.clone()), &Type::Int(Range::point(number)))
    }

    pub(super) fn filler(&mut self, ty: &Type) -> NodeId {
        self.constant(ty.filler(), ty)
    }

    pub(super) fn value(&self, id: NodeId) -> Option<&Value> {
        match &self.graph[id].op {
            Op::Const(value, _) => Some(value),
            _ => None,
        }
    }

    pub(super) fn as_truth(&self, id: NodeId) -> Option<bool> {
        match self.value(id) {
            Some(Value::Bool(truth)) => Some(*truth),
            _ => None,
        }
    }

    /// The operands of `id`, if it applies `op`.
    pub(super) fn operands<const N: usize>(&self, id: NodeId, op: &Op) -> Option<[NodeId; N]> {
        let node = &self.graph[id];
        if node.op == *op { node.operands.as_slice().try_into().ok() } else { None }
    }

    /// The bounds of an integer, a Boolean or a variant.
    pub(super) fn range(&self, id: NodeId) -> Range {
        self.graph[id].ty.range().unwrap_or_else(|| Range::point(0))
    }

    /// An element of an array or a field of a record.
    pub(super) fn part(&mut self, whole: NodeId, index: usize) -> NodeId {
        match (&self.graph[whole].op, &self.graph[whole].ty) {
            (Op::Array | Op::Record(_), _) => self.graph[whole].operands[index],
            (_, Type::Array(..)) => {
                let index = self.int(index);
                self.node(Op::At, &[whole, index])
            }
            _ => self.node(Op::Field(index), &[whole]),
        }
    }
}
