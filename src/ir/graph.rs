//! The expression graph. Operands come before their users, so no walk needs recursion.

use std::ops::Index;

use serde::{Deserialize, Serialize};

use super::op::TypeError;
use super::{Aspect, Holder, Lock, Op, Place, Type, Value};

/// A node's position in its [`Graph`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct NodeId(pub(crate) u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// What a method is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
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
    /// How many other coins of its kind a floating method counts.
    KinCount,
    /// The state or the value of one of them, in the order of their inputs. Past their number
    /// it means nothing, and the language gives no way to see it.
    Kin(usize, Aspect),
    /// The name of the coin that counts this one, or no bytes.
    Keeper,
    /// The fee that the spender takes from the coin.
    Fee,
    /// The transaction's lock time, as a height or as a time. The method starts by waiting for it.
    LockTime(Lock),
    /// What a signature of this input over the whole transaction signs.
    Digest,
    /// The fungible tokens that the contract has there.
    Tokens(Holder),
    /// Their category, or that of the coin's NFT. It has no bytes if there is no token.
    Category(Holder),
    /// The least value at which nodes relay any coin. Building puts the target's in its place.
    LeastCoin,
}

impl Input {
    /// How a message names it. A floating method's companions are counted back from its own input.
    pub(crate) fn describe(self, is_floating: bool) -> String {
        let part = |aspect: Aspect| match aspect {
            Aspect::Contract => "contract".into(),
            Aspect::Value => "value".into(),
            Aspect::State => "state".into(),
            Aspect::Identity => "identity".into(),
            Aspect::OutputCount => "output_count()".into(),
            Aspect::NextValue(at) => format!("next_value({at})"),
            Aspect::NextState(at) => format!("next_state({at})"),
        };
        match self {
            Input::Props => "props".into(),
            Input::State => "state".into(),
            Input::Args => "args".into(),
            Input::Value => "ctx.value".into(),
            Input::Contract => "ctx.contract()".into(),
            Input::Identity => "ctx.identity()".into(),
            Input::Keeper => "ctx.keeper()".into(),
            Input::Fee => "the fee".into(),
            Input::LockTime(Lock::Height) => "ctx.lock_height()".into(),
            Input::LockTime(_) => "ctx.lock_time()".into(),
            Input::Digest => "ctx.digest()".into(),
            Input::Tokens(Holder::Coin) => "ctx.tokens()".into(),
            Input::Tokens(Holder::Purse) => "ctx.purse_tokens()".into(),
            Input::Category(Holder::Coin) => "ctx.category()".into(),
            Input::Category(Holder::Purse) => "ctx.purse_category()".into(),
            Input::LeastCoin => "least_coin_value()".into(),
            Input::KinCount => "the number of other kin".into(),
            super::KIN_STATES => "the states of the kin".into(),
            Input::Kin(slot, aspect) => format!("kin {slot}'s {}", part(aspect)),
            Input::Companion(at, aspect) if is_floating => {
                format!("before({at})'s {}", part(aspect))
            }
            Input::Companion(at, aspect) => format!("input {at}'s {}", part(aspect)),
        }
    }

    /// Whether it tells of the transaction's other inputs.
    pub(crate) fn is_of_others(self) -> bool {
        match self {
            Input::Companion(..) | Input::KinCount | Input::Kin(..) | Input::Keeper => true,
            Input::Props | Input::State | Input::Args => false,
            Input::Value | Input::Contract | Input::Identity => false,
            Input::Fee | Input::LockTime(_) | Input::Digest => false,
            Input::Tokens(_) | Input::Category(_) | Input::LeastCoin => false,
        }
    }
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
    /// What they read, in order. Every call asks, and most nodes read nothing.
    reads: Vec<Input>,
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
        let ty = self.type_of(&op, &operands)?;
        if let Op::Read(input, _) = op {
            self.reads.push(input);
        }
        self.nodes.push(Node { op, operands, ty, place });
        Ok(NodeId(self.nodes.len() as u32 - 1))
    }

    /// The type that such a node would have.
    pub(crate) fn type_of(&self, op: &Op, operands: &[NodeId]) -> Result<Type, TypeError> {
        let types = operands.iter().map(|id| self.get(*id).map(|node| &node.ty));
        op.result_type(&types.collect::<Option<Vec<&Type>>>().ok_or(TypeError::UnknownOperand)?)
    }

    /// Puts `value` wherever `input` is read. The error has the node that the narrower type fails.
    pub(crate) fn settle(&mut self, input: Input, value: &Value) -> Result<(), (TypeError, Place)> {
        let is_read = |op: &Op| matches!(op, Op::Read(read, _) if *read == input);
        if !self.reads.contains(&input) {
            return Ok(());
        }
        let mut settled = Graph::default();
        for Node { op, operands, ty, place } in self.nodes.iter().cloned() {
            let op = if is_read(&op) { Op::Const(value.clone(), ty) } else { op };
            settled.push(op, operands, place.clone()).map_err(|error| (error, place))?;
        }
        *self = settled;
        Ok(())
    }

    /// The inputs that its nodes read, perhaps more than once each.
    pub(crate) fn reads(&self) -> &[Input] {
        &self.reads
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
        let mut graph = Graph::default();
        for (index, Written { op, of, at }) in nodes.into_iter().enumerate() {
            graph.push(op, of, at).map_err(|error| format!("expression {index}: {error}"))?;
        }
        Ok(graph)
    }
}
