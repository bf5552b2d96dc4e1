//! What lock times and sequence numbers mean.

use super::Transaction;

/// Lock times from here up are Unix times, and those below are heights.
pub(crate) const FIRST_TIME: u32 = 500_000_000;

/// How long a coin must have been confirmed (BIP-68).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RelativeLock {
    pub(crate) span: u32,
    /// Whether `span` counts seconds, and not blocks.
    pub(crate) seconds: bool,
}

impl RelativeLock {
    pub(crate) fn from_sequence(sequence: u32) -> Option<RelativeLock> {
        const DISABLED: u32 = 1 << 31;
        const IN_TIME: u32 = 1 << 22;
        const SECONDS_PER_UNIT: u32 = 512;
        let seconds: bool = sequence & IN_TIME != 0;
        let span: u32 = (sequence & 0xffff) * if seconds { SECONDS_PER_UNIT } else { 1 };
        (sequence & DISABLED == 0).then_some(RelativeLock { span, seconds })
    }

    /// The lock that input `index` sets.
    pub(crate) fn of(transaction: &Transaction, index: usize) -> Option<RelativeLock> {
        let sequence: u32 = transaction.inputs[index].sequence;
        if transaction.version >= 2 { RelativeLock::from_sequence(sequence) } else { None }
    }
}
