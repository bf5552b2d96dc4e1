//! What the compiler hands to an artifact: script templates, and how to unlock them.

use serde::{Deserialize, Serialize};

use super::recipe::Recipe;
use crate::ir::Place;
use crate::target::CashRules;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Program {
    /// On tapscript, the tree's leaves from left to right. Elsewhere there is one.
    pub(crate) scripts: Vec<Template>,
    pub(crate) unlocks: Vec<Unlock>,
    /// The upgrade that it was compiled for, which matters on Bitcoin Cash alone.
    pub(crate) cash_rules: CashRules,
}

/// A script with holes for what depends on the props.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Template {
    /// The leaf's depth in the taproot tree; 0 on OP_CAT Layer.
    pub(crate) depth: u8,
    pub(crate) instructions: Vec<Instruction>,
    /// Reads `Source::Prop` alone, and has a result for each hole.
    pub(crate) holes: Recipe,
}

/// One opcode of the deployed script.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Instruction {
    pub(crate) code: Code,
    /// The source that it serves. Covenant plumbing has its method's or contract's place.
    pub(crate) place: Place,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Code {
    Op(u8),
    /// The shortest push of these bytes.
    Push(Vec<u8>),
    /// The shortest push of this result of [`Template::holes`].
    Hole(usize),
}

/// How to call a method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Unlock {
    pub(crate) method: usize,
    /// The one ending that it serves, on tapscript. OP_CAT Layer has one unlock a method.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) ending: Option<usize>,
    /// Its position in [`Program::scripts`].
    pub(crate) script: usize,
    /// The stack, bottom first. On OP_CAT Layer, with several methods, the top is `method`.
    pub(crate) items: Recipe,
    /// Reads `Source::Item` alone, and recovers each scalar argument as `Source::Arg` gives it.
    /// A signature that the script never reads is not sent, and comes back empty.
    pub(crate) args: Recipe,
}
