//! Contracts, methods, and the outcomes that a method prescribes.

use serde::{Deserialize, Serialize};

use super::{Code, Graph, Invariant, NodeId, Origin, Place, Seat, Tokens, Type, Value};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Contract {
    pub(crate) name: String,
    /// A record, with no fields when there are no props.
    pub(crate) props: Type,
    /// A record, with no fields when there is no state.
    pub(crate) state: Type,
    /// The declared first state, if any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) initial: Option<Value>,
    /// Where its coins come from, if it has an identity.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) origin: Option<Origin>,
    /// If no other contract reads or writes its state: the fields whose cells share bytes.
    #[serde(default, rename = "privateLayout", skip_serializing_if = "Option::is_none")]
    pub(crate) private_layout: Option<Vec<usize>>,
    pub(crate) methods: Vec<Method>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) invariants: Vec<Invariant>,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Method {
    pub(crate) name: String,
    /// A record. An argument outside its bounds refuses the call, used or not.
    pub(crate) args: Type,
    #[serde(default, skip_serializing_if = "Seat::is_alone")]
    pub(crate) seat: Seat,
    pub(crate) graph: Graph,
    pub(crate) body: Block,
    pub(crate) place: Place,
}

/// Steps that run in order, and then an end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Block {
    pub(crate) steps: Vec<Step>,
    pub(crate) end: End,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Step {
    /// Refuses unless the condition holds.
    Check { label: String, condition: NodeId, place: Place },
    /// Evaluates a value only so that its partial operations can refuse.
    Evaluate { value: NodeId },
    /// Refuses unless the transaction waits this long. `until` lies in [`Lock::bounds`].
    Wait { lock: Lock, until: NodeId, place: Place },
    /// Shown in a simulated call. It never refuses and adds nothing to the script.
    Log { label: String, value: NodeId, place: Place },
    /// An event, a record that observers derive. It never refuses and adds nothing to the script.
    Emit { event: NodeId, place: Place },
    /// Accepts a kind of audit finding. It never refuses and adds nothing to the script.
    Allow { code: Code, reason: String },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Lock {
    Height,
    /// Seconds since 1970.
    Time,
    /// Blocks since the coin was mined.
    Blocks,
    /// Units of 512 seconds since the coin was mined.
    Intervals,
}

impl Lock {
    pub(crate) fn bounds(self) -> Type {
        match self {
            Lock::Height => Type::int(0, 499_999_999),
            Lock::Time => Type::int(500_000_000, u32::MAX),
            Lock::Blocks | Lock::Intervals => Type::int(0, u16::MAX),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum End {
    /// The first arm whose condition holds decides.
    Branches { arms: Vec<Arm>, default: Box<Block> },
    /// An ending: these outputs come in order, from the seat's first output.
    Outputs { outputs: Vec<Output>, rest: Rest },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Arm {
    pub(crate) when: NodeId,
    pub(crate) then: Block,
}

/// What may follow an ending's own outputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Rest {
    /// At most one output.
    Change,
    /// Anything.
    Free,
    /// No output, and the transaction has no other input either.
    Nothing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Output {
    /// The output exists, and its other parts are evaluated, only when this holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) when: Option<NodeId>,
    /// Lies in [`Type::amount`].
    pub(crate) value: NodeId,
    pub(crate) payee: Payee,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tokens: Option<Tokens>,
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Payee {
    /// This script again, with a state that lies in the contract's state type.
    Successor { state: NodeId },
    /// P2PKH, to 20 bytes.
    KeyHash { hash: NodeId },
    /// A locking script of 1 to 75 bytes.
    Script { script: NodeId },
    /// Another contract, named by 32 bytes: its `Locking::id`.
    /// `state` lies in `layout`, that contract's state type.
    /// A minted coin also gets an identity.
    Contract {
        id: NodeId,
        state: NodeId,
        layout: Type,
        #[serde(default, rename = "isMinted", skip_serializing_if = "std::ops::Not::not")]
        is_minted: bool,
    },
    /// At most 75 bytes of data. On tapscript and Bitcoin Cash: `OP_RETURN`, their count, and the bytes.
    /// On OP_CAT Layer: the script `OP_0 OP_RETURN`, with the bytes as the output's data.
    Data { bytes: NodeId },
    /// Data that is already written as pushes. On tapscript they follow `OP_RETURN`. On OP_CAT
    /// Layer they are the data of an output like that of `Data`.
    Pushes { bytes: NodeId },
    /// Pay-to-anchor, which anybody can spend.
    Anchor,
    /// The coin that holds tokens for the successor, which is the output before it.
    Purse,
}

impl Block {
    /// The most endings that a method may have; it bounds the depth of every walk over blocks.
    pub(crate) const MAX_ENDINGS: usize = 256;

    /// The blocks that end in outputs, arms before their default. An ending's number is its
    /// position here.
    pub(crate) fn endings(&self) -> Vec<&Block> {
        match &self.end {
            End::Outputs { .. } => vec![self],
            End::Branches { arms, default } => arms
                .iter()
                .map(|arm| &arm.then)
                .chain([&**default])
                .flat_map(Block::endings)
                .collect(),
        }
    }
}

impl Output {
    /// The value, the payee's parts and the tokens, in the order of evaluation.
    pub(crate) fn parts(&self) -> Vec<NodeId> {
        let mut parts = match self.payee {
            Payee::Successor { state: part }
            | Payee::KeyHash { hash: part }
            | Payee::Script { script: part }
            | Payee::Data { bytes: part }
            | Payee::Pushes { bytes: part } => vec![self.value, part],
            Payee::Anchor | Payee::Purse => vec![self.value],
            Payee::Contract { id, state, .. } => vec![self.value, id, state],
        };
        if let Some(Tokens { category, amount }) = self.tokens {
            parts.extend([amount].into_iter().chain(category));
        }
        parts
    }

    /// This output with every node replaced.
    pub(crate) fn map(&self, mut replace: impl FnMut(NodeId) -> NodeId) -> Output {
        let mut output = self.clone();
        output.when = self.when.map(&mut replace);
        output.value = replace(self.value);
        match &mut output.payee {
            Payee::Successor { state: part }
            | Payee::KeyHash { hash: part }
            | Payee::Script { script: part }
            | Payee::Data { bytes: part }
            | Payee::Pushes { bytes: part } => *part = replace(*part),
            Payee::Anchor | Payee::Purse => {}
            Payee::Contract { id, state, .. } => (*id, *state) = (replace(*id), replace(*state)),
        }
        if let Some(Tokens { category, amount }) = &mut output.tokens {
            (*amount, *category) = (replace(*amount), category.map(replace));
        }
        output
    }
}
