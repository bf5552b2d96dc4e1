//! The nodes of the low-level IR.

use super::{Look, Scope};
use crate::artifact::recipe::{Function, Source};
use crate::ir::Place;

/// A node's position in its graph. Operands come before their users.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(pub(super) u32);

impl Id {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The least and greatest length of an item, in any spend that passes the script's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Len {
    pub(crate) min: usize,
    pub(crate) max: usize,
}

impl Len {
    pub(crate) const fn exactly(length: usize) -> Len {
        Len { min: length, max: length }
    }

    pub(crate) const fn up_to(max: usize) -> Len {
        Len { min: 0, max }
    }

    pub(crate) fn exact(self) -> Option<usize> {
        (self.min == self.max).then_some(self.min)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Const(Vec<u8>),
    /// Known to the spender, and to the script only through an item or a hole.
    Source(Source),
    /// Computed by the spender.
    OffChain(Function),
    /// A push, filled in at deployment with this value of the props.
    Hole(Id),
    /// An unlocking item. An honest spender gives `value`, but the script may assume nothing.
    Item {
        value: Id,
        method: Option<usize>,
    },
    /// A part of the transaction, which takes fewer bytes to read again than to keep.
    Look(Look),
    /// An opcode with one result, a [`Routine`](super::Routine) or an [`Inline`](super::Inline).
    Op(u8),
    /// The last operand picks one of the others, counting back. It must be unable to count past
    /// them whatever the spender supplies, since `OP_ROLL` would then reorder the stack.
    Choose,
    Size,
    /// Its operand, checked to have this length.
    Sized(usize),
    /// `bytes, count`, with two parts.
    Split,
    /// One result of a `Split` or an `If`.
    Part(usize),
    /// Bytes of an operand of length `whole`. Finishing turns these into splits or hints.
    Slice {
        start: usize,
        length: usize,
        whole: usize,
    },
    /// Its operand, with the scope and the length that a block's checks establish. Finishing
    /// removes it.
    Pin(Len),
    Verify,
    /// Verifies that hinted pieces, joined, equal the second operand. Finishing removes it.
    JoinsTo,
    /// A time-lock opcode.
    Wait(u8),
    /// `condition, block, block`, with a part for each of the blocks' results.
    If,
    /// Operands to evaluate for their checks alone, and then results.
    Block {
        effects: usize,
        method: Option<usize>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) kind: Kind,
    pub(crate) operands: Vec<Id>,
    /// The block outside which this must not run.
    pub(crate) scope: Scope,
    pub(crate) len: Len,
    /// Whether it depends on the props alone, so that a recipe can compute it at deployment.
    pub(crate) is_fixed: bool,
    /// Whether it may be a number that the spender has padded.
    pub(crate) may_be_padded: bool,
    pub(crate) place: Place,
}
