//! Why a script did not pass, and where.

use std::fmt;

use super::TokenError;
use crate::Target;
use crate::script::op;

/// An input whose scripts did not pass.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{}{error}{}",
    self.input_at_fault().map(|input| format!("input {input}: ")).unwrap_or_default(),
    place.map(|place| format!(" ({place})")).unwrap_or_default()
)]
#[non_exhaustive]
pub struct ScriptFailure {
    /// The input's index, or 0 if [no one input](ScriptFailure::input_at_fault) is at fault.
    pub input: usize,
    /// What went wrong.
    pub error: ScriptError,
    /// The opcode that failed; for a wrong final stack, the script's last. There is none for a
    /// fault found outside any script, such as a bad control block.
    pub place: Option<ScriptPlace>,
}

impl ScriptFailure {
    /// The input, unless the transaction as a whole breaks Bitcoin Cash's token rules.
    pub fn input_at_fault(&self) -> Option<usize> {
        (!matches!(self.error, ScriptError::Tokens(_))).then_some(self.input)
    }

    /// The limit of ours that stopped the script. If there is one, the chain's verdict is unknown.
    pub fn limit(&self) -> Option<Limit> {
        match self.error {
            ScriptError::Limit(limit) => Some(limit),
            _ => None,
        }
    }
}

/// One opcode of one of an input's scripts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptPlace {
    /// The chain, which gives the opcode its meaning.
    pub target: Target,
    /// Which script.
    pub script: ScriptKind,
    /// The opcode's offset in that script, in bytes.
    pub offset: usize,
    /// The opcode.
    pub opcode: u8,
}

impl ScriptPlace {
    /// The opcode's name, such as `OP_VERIFY`.
    pub fn opcode_name(&self) -> String {
        match self.opcode {
            1..op::PUSHDATA1 => format!("OP_PUSHBYTES_{}", self.opcode),
            opcode => op::name(self.target, opcode),
        }
    }
}

impl fmt::Display for ScriptPlace {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} at byte {} of the {}", self.opcode_name(), self.offset, self.script)
    }
}

/// The scripts that an input can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ScriptKind {
    /// The input's own script.
    Unlocking,
    /// The spent output's script, or the one that a P2WPKH output stands for.
    Locking,
    /// The taproot leaf that the witness reveals.
    Leaf,
    /// The script whose hash a P2SH output holds.
    Redeem,
    /// A function's body that the running script does not hold as a push. One that it does hold
    /// counts as a part of that script.
    Function,
}

impl fmt::Display for ScriptKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            ScriptKind::Unlocking => "unlocking script",
            ScriptKind::Locking => "locking script",
            ScriptKind::Leaf => "leaf script",
            ScriptKind::Redeem => "redeem script",
            ScriptKind::Function => "function",
        })
    }
}

/// A reason for the VM to stop without the chain's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Limit {
    /// The stacks would hold more than this many bytes.
    #[error("the stacks would pass Covenantry's limit of {0} bytes")]
    Memory(usize),
    /// The transaction would take more than this many units of work.
    #[error("the transaction would pass Covenantry's limit of {0} units of work")]
    Work(u64),
    /// The spend uses a feature of the chain that the VM lacks.
    #[error("Covenantry does not run {0}")]
    Unsupported(&'static str),
}

macro_rules! script_errors {
    ($($variant:ident $message:literal,)*) => {
        /// What a script did wrong. Each variant's documentation is its message.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
        #[non_exhaustive]
        pub enum ScriptError {
            $(#[doc = $message] #[error($message)] $variant,)*
            /// No fault of the script: the VM stopped at one of its own limits.
            #[error(transparent)]
            Limit(#[from] Limit),
            /// No fault of any script: the transaction breaks the token rules.
            #[error(transparent)]
            Tokens(TokenError),
        }
    };
}

script_errors! {
    False "the script ends without a true item on top",
    UncleanStack "the script ends with more than one item",
    Verify "the condition is false",
    NotEqual "the two items differ",
    Return "the script returns early",
    BadOpcode "the opcode is undefined or disabled",
    Upgradable "the spend relies on something that is reserved for upgrades",
    StackUnderflow "the stack has too few items",
    AltStackUnderflow "the alt stack is empty",
    StackSize "the stacks hold more than 1,000 items",
    ItemSize "an item is longer than 520 bytes",
    ScriptSize "the script is longer than 10,000 bytes",
    OpcodeCount "the script has more than 201 opcodes",
    TruncatedPush "the push runs past the end of the script",
    NonMinimalPush "the push is not in its shortest form",
    NotPushOnly "the unlocking script does more than push",
    UnbalancedConditional "the conditionals do not balance",
    NonMinimalCondition "the condition is neither empty nor 01",
    NonMinimalNumber "a number is not in its shortest form",
    NumberSize "a number is too long for this opcode",
    DivisionByZero "the divisor is zero",
    OutOfRange "the position, count or size is out of range",
    DoesNotFit "the number does not fit in that many bytes",
    SizeMismatch "the operands differ in size",
    NegativeLock "the time lock is negative",
    LockTime "the transaction's lock time does not satisfy the lock",
    Sequence "the input's sequence does not satisfy the relative lock",
    SignatureEncoding "the signature is malformed",
    HighS "the signature's S is in the upper half of its range",
    SighashType "the signature's hash type is undefined, or names a missing output",
    KeyEncoding "the public key is malformed",
    WrongSignature "the signature does not verify",
    MissingSignature "a required signature is empty or does not match",
    SignatureBudget "the leaf checks more signatures than its witness pays for",
    UnexpectedWitness "the input has a witness, and its coin takes none",
    UnexpectedUnlockingScript "a segwit input has an unlocking script",
    WitnessShape "the witness or its program has the wrong number of items or bytes",
    ControlBlock "the control block does not prove that the coin holds this leaf",
    WrongRedeemScript "the redeem script does not have the hash that the coin holds",
    BigItemSize "an item is longer than 10,000 bytes",
    NoSuchIndex "the transaction has no input or output at that index",
    UnbalancedLoop "the loops do not balance",
    Nesting "more than 100 conditionals, loops and calls are open",
    FunctionName "a function's identifier is longer than 7 bytes",
    RedefinedFunction "a function with that identifier is already defined",
    UndefinedFunction "no function with that identifier is defined",
    MultisigChoice "the bit field does not choose one key for each signature",
    CostBudget "the operations cost more than the unlocking script's length pays for",
    HashBudget "the input hashes more than its unlocking script's length pays for",
    SignatureDensity "the input checks more signatures than its unlocking script's length pays for",
    SignatureCount "the transaction checks more than 3,000 signatures",
}
