//! The expression graph. Operands come before their users, so no walk needs recursion.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::infer::{TypeError, infer};
use super::{Aspect, Place, Type, Value};

/// A node's position in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NodeId(pub(crate) u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a method is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Input {
    Props,
    State,
    Args,
    /// The spent coin's amount.
    Value,
    /// The contract's own id.
    Contract,
    Identity,
    /// An aspect of the companion at this input.
    Companion(usize, Aspect),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum HashKind {
    Sha256,
    Hash256,
    Ripemd160,
    Hash160,
}

/// An operation. Each evaluates all its operands, left to right, unless it says otherwise.
/// A partial one refuses the spend, but only when it is evaluated.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Op {
    /// A value, and a type that gives its shape; the node's own bounds are the value's.
    Const(Value, Type),
    Read(Input, Type),
    /// A record of this type's names, with an operand for each field.
    Record(Type),
    Field(usize),
    /// An operand for each element.
    Array,
    /// `array, index`. Partial.
    At,
    /// `array, index, element`. Partial.
    Set,
    /// `condition, then, otherwise`: evaluates only the arm taken.
    Cond,
    /// Evaluates its second operand only when the first is true.
    And,
    /// Evaluates its second operand only when the first is false.
    Or,
    Not,
    /// On any two values of one shape that hold no signature.
    Eq,
    Lt,
    Le,
    Add,
    Sub,
    Mul,
    /// Truncates toward zero. Partial.
    Div,
    /// Takes the dividend's sign. Partial.
    Rem,
    Abs,
    Min,
    Max,
    /// Its operand, if that lies within this type's bounds. Partial.
    Narrow(Type),
    /// A Boolean as 0 or 1, a variant as its position.
    Ordinal,
    /// A public key's 33 bytes.
    KeyBytes,
    Concat,
    /// `bytes, start, length`. Partial.
    Slice,
    Len,
    /// An integer as this many bytes, little-endian and unsigned. Partial.
    ToBytes(usize),
    /// The unsigned little-endian integer that a byte string spells.
    FromBytes,
    Hash(HashKind),
    /// `signature, key`: false for an absent signature. Partial: any other wrong one refuses.
    CheckSig,
    /// `signature, message, key`, partial as `CheckSig` is. The digest is the message's SHA-256.
    CheckDataSig,
    /// Whether a signature of either kind is present. Only the compiler makes it.
    #[serde(skip)]
    IsSigned,
    /// Its operand, known to lie within this type's bounds wherever the numbered block runs.
    /// Only the compiler makes it; it evaluates as `Narrow` does.
    #[serde(skip)]
    Assume(Type, u32),
    /// Its operand, for a partial operation that is known to succeed wherever the numbered block
    /// runs. Only the compiler makes it.
    #[serde(skip)]
    Pin(u32),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Node {
    pub(crate) op: Op,
    pub(crate) operands: Vec<NodeId>,
    /// Inferred, with the tightest bounds that the operands' types give.
    pub(crate) ty: Type,
    pub(crate) place: Place,
}

/// Well-typed nodes. Types are not stored: loading infers them again.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Vec<Written>", into = "Vec<Written>")]
pub(crate) struct Graph {
    nodes: Vec<Node>,
}

impl Graph {
    /// The most nodes that a method's source may have.
    pub(crate) const MAX_NODES: usize = 1_000_000;

    pub(crate) fn push(
        &mut self,
        op: Op,
        operands: Vec<NodeId>,
        place: Place,
    ) -> Result<NodeId, TypeError> {
        let ty: Type = self.type_of(&op, &operands)?;
        self.nodes.push(Node { op, operands, ty, place });
        Ok(NodeId(self.nodes.len() as u32 - 1))
    }

    /// The type that such a node would have.
    pub(crate) fn type_of(&self, op: &Op, operands: &[NodeId]) -> Result<Type, TypeError> {
        let types = operands.iter().map(|id| self.get(*id).map(|node| &node.ty));
        infer(op, &types.collect::<Option<Vec<&Type>>>().ok_or(TypeError::UnknownOperand)?)
    }

    pub(crate) fn get(&self, id: NodeId) -> Option<&Node> {
        self.nodes.get(id.index())
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn iter(&self) -> impl DoubleEndedIterator<Item = (NodeId, &Node)> {
        self.nodes.iter().enumerate().map(|(index, node)| (NodeId(index as u32), node))
    }
}

impl Index<NodeId> for Graph {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

#[derive(Serialize, Deserialize)]
struct Written {
    op: Op,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    of: Vec<NodeId>,
    at: Place,
}

impl From<Graph> for Vec<Written> {
    fn from(graph: Graph) -> Vec<Written> {
        let write = |node: Node| Written { op: node.op, of: node.operands, at: node.place };
        graph.nodes.into_iter().map(write).collect()
    }
}

impl TryFrom<Vec<Written>> for Graph {
    type Error = String;

    fn try_from(nodes: Vec<Written>) -> Result<Graph, String> {
        if nodes.len() > Graph::MAX_NODES {
            return Err(format!("a method is over the limit of {} expressions", Graph::MAX_NODES));
        }
        let mut graph: Graph = Graph::default();
        for (index, Written { op, of, at }) in nodes.into_iter().enumerate() {
            graph.push(op, of, at).map_err(|error| format!("expression {index}: {error}"))?;
        }
        Ok(graph)
    }
}
