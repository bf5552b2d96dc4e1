//! Why a chain turns a transaction away.

use std::fmt;

use super::{OutPoint, ScriptFailure, TokenError, Txid};
use crate::text::escaped;

/// A transaction that the chain will not take, with the rule that says so.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("refused by {authority}: {reason}")]
#[non_exhaustive]
pub struct Refusal {
    /// Whether a miner could include the transaction anyway.
    pub authority: Authority,
    /// The rule that it breaks.
    pub reason: Reason,
}

impl Refusal {
    /// A refusal by `authority`, for providers to return.
    pub fn new(authority: Authority, reason: Reason) -> Refusal {
        Refusal { authority, reason }
    }
}

/// The two kinds of rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Authority {
    /// No block may hold the transaction, as the chain stands.
    Consensus,
    /// Nodes will not relay it, but a miner may include it.
    Policy,
}

impl fmt::Display for Authority {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Authority::Consensus => "consensus",
            Authority::Policy => "relay policy",
        })
    }
}

/// The rule that a refused transaction breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Reason {
    /// An input's script fails.
    #[error(transparent)]
    Script(ScriptFailure),
    /// The transaction could be valid on no ledger; the text says why.
    #[error("{0}")]
    Malformed(String),
    /// Nodes do not relay transactions of this form; the text says why.
    #[error("{0}")]
    Nonstandard(String),
    /// Two inputs spend this output.
    #[error("two inputs spend {0}")]
    RepeatedInput(OutPoint),
    /// An input spends this output, which does not exist.
    #[error("there is no coin {0}")]
    MissingCoin(OutPoint),
    /// An input spends an output that is gone.
    #[error("{outpoint} is already spent by {by}")]
    Spent {
        /// The output.
        outpoint: OutPoint,
        /// The transaction that spent it.
        by: Txid,
    },
    /// The outputs are worth more than the inputs.
    #[error("the outputs take {outputs} sats, and the inputs bring {inputs}")]
    Overspend {
        /// The inputs' total.
        inputs: u64,
        /// The outputs' total.
        outputs: u64,
    },
    /// The lock time has not passed.
    #[error("the lock time {lock_time} has not passed: the next block allows up to {allowed}")]
    NotFinal {
        /// The transaction's lock time.
        lock_time: u32,
        /// The greatest lock time of that kind that the next block may hold.
        allowed: u32,
    },
    /// An input's relative time lock (BIP-68) has not passed.
    #[error("input {input} is locked for {remaining} more {}", if *seconds { "seconds" } else { "blocks" })]
    SequenceLocked {
        /// The input's index.
        input: usize,
        /// How long is left.
        remaining: u32,
        /// Whether that is in seconds, and not in blocks.
        seconds: bool,
    },
    /// An output is worth too little to relay.
    #[error("output {output} is dust: {value} sats, and the least is {limit}")]
    Dust {
        /// The output's index.
        output: usize,
        /// Its value.
        value: u64,
        /// The least value that is relayed.
        limit: u64,
    },
    /// The fee is under the minimum.
    #[error("the fee is {paid} sats, and the least is {required}")]
    FeeTooLow {
        /// The fee.
        paid: u64,
        /// The least fee that is relayed.
        required: u64,
    },
    /// The transaction conflicts with an unconfirmed one, and may not replace it.
    #[error("it conflicts with the unconfirmed {with}, and {why}")]
    Conflict {
        /// The transaction that stays.
        with: Txid,
        /// The replacement rule that is not met.
        why: String,
    },
    /// Too many unconfirmed transactions would depend on each other; the text says how.
    #[error("{0}: mine a block first")]
    ChainTooLong(String),
    /// A node's own words.
    #[error("{}", escaped(.0))]
    Node(String),
    /// The outputs have tokens that the inputs cannot give them.
    #[error(transparent)]
    Tokens(TokenError),
}
