//! Whether a transaction has waited long enough.

use super::Waited;
use crate::ir::Lock;

/// The spending transaction's lock time, and the covenant input's sequence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Timing {
    pub(crate) lock_time: u32,
    pub(crate) sequence: u32,
}

impl Timing {
    const FIRST_TIME: u32 = 500_000_000;
    const RELATIVE_OFF: u32 = 1 << 31;
    /// The flag of a sequence that counts time instead of blocks.
    pub(crate) const IN_INTERVALS: u32 = 1 << 22;
    const RELATIVE_AMOUNT: u32 = 0xffff;

    /// The earliest timing that satisfies every wait, if any does.
    pub(crate) fn earliest(waits: &[Waited<'_>]) -> Timing {
        let longest = |locks: [Lock; 2]| {
            waits.iter().filter(|wait| locks.contains(&wait.lock)).max_by_key(|wait| wait.until)
        };
        Timing {
            lock_time: longest([Lock::Height, Lock::Time]).map_or(0, |wait| wait.until),
            sequence: match longest([Lock::Blocks, Lock::Intervals]) {
                Some(Waited { lock: Lock::Blocks, until, .. }) => *until,
                Some(Waited { until, .. }) => Timing::IN_INTERVALS | until,
                None => 0xffff_fffd,
            },
        }
    }

    /// BIP-65 and BIP-112.
    pub(super) fn satisfies(self, lock: Lock, until: u32) -> bool {
        match lock {
            Lock::Height | Lock::Time => {
                self.sequence != u32::MAX
                    && (self.lock_time >= Timing::FIRST_TIME) == (lock == Lock::Time)
                    && self.lock_time >= until
            }
            Lock::Blocks | Lock::Intervals => {
                self.sequence & Timing::RELATIVE_OFF == 0
                    && (self.sequence & Timing::IN_INTERVALS != 0) == (lock == Lock::Intervals)
                    && self.sequence & Timing::RELATIVE_AMOUNT >= until
            }
        }
    }
}
