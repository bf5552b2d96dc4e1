//! A model of the two stacks, with the script that has led to them.

use crate::assembler::{Assembler, Move};
use crate::op;
use crate::plan::StepId;
use crate::problem::Problem;

/// A value, and the depth of the outermost block after which it is still needed, or else 0. Both
/// sides of that `If` must leave it where it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot {
    pub(crate) value: u32,
    pub(crate) frozen_at: u32,
}

/// A value that nothing uses.
pub(crate) const JUNK: Slot = Slot { value: u32::MAX, frozen_at: 0 };

impl Slot {
    pub(crate) fn of(value: StepId) -> Slot {
        Slot { value: value as u32, frozen_at: 0 }
    }
}

/// All that the rest of a script depends on.
#[derive(Default)]
pub(crate) struct Stack {
    pub(crate) assembler: Assembler,
    /// Each value is here or on the alt stack just once, but for an operand that is being gathered.
    pub(crate) slots: Vec<Slot>,
    pub(crate) parked: Vec<Slot>,
    /// The slots at each `If` whose second block has not begun, each followed by their count.
    pub(crate) saved: Vec<Slot>,
    pub(crate) block: usize,
    /// How many items may lie beneath `slots`.
    pub(crate) beneath: usize,
}

impl Stack {
    pub(crate) fn start(problem: &Problem, assembler: Assembler) -> Stack {
        Stack { assembler, beneath: problem.items, ..Stack::default() }
    }

    #[inline]
    pub(crate) fn copy_from(&mut self, other: &Stack) {
        self.assembler.copy_from(&other.assembler);
        self.slots.clone_from(&other.slots);
        self.parked.clone_from(&other.parked);
        self.saved.clone_from(&other.saved);
        (self.block, self.beneath) = (other.block, other.beneath);
    }

    /// Whether the same steps would take the same bytes from here as from `other`.
    #[inline]
    pub(crate) fn is_like(&self, other: &Stack) -> bool {
        self.slots == other.slots
            && self.parked == other.parked
            && self.assembler.is_like(&other.assembler)
            && self.saved == other.saved
    }

    #[inline]
    pub(crate) fn height(&self) -> usize {
        self.slots.len() + self.parked.len() + self.beneath
    }

    #[inline]
    pub(crate) fn at_depth(&self, depth: usize) -> Option<StepId> {
        let slot = self.slots[self.slots.len().checked_sub(depth + 1)?];
        (slot != JUNK).then_some(slot.value as usize)
    }

    pub(crate) fn depth(&self) -> usize {
        self.slots.len()
    }

    #[inline]
    pub(crate) fn find(&self, value: StepId, below: usize) -> Option<usize> {
        let mut at = below;
        while at > 0 {
            at -= 1;
            if self.slots[at].value == value as u32 {
                return Some(at);
            }
        }
        None
    }

    pub(crate) fn unpark(&mut self) {
        self.slots.extend(self.parked.pop());
        self.assembler.push(Move::Op(op::FROMALTSTACK));
    }

    /// Empties the alt stack as far as `value`, if that is on it.
    pub(crate) fn recall(&mut self, value: StepId) {
        while self.parked.contains(&Slot::of(value)) {
            self.unpark();
        }
    }

    pub(crate) fn roll(&mut self, at: usize) {
        self.assembler.push(Move::Roll(self.slots.len() - 1 - at));
        let slot = self.slots.remove(at);
        self.slots.push(slot);
    }

    /// Drops the junk among the top `reach` slots.
    pub(crate) fn sweep(&mut self, reach: usize) {
        let mut depth = 0;
        while depth < reach && depth < self.slots.len() {
            let end = self.slots.len() - depth;
            if self.slots[end - 1] != JUNK {
                depth += 1;
                continue;
            }
            let run = self.slots[..end].iter().rev().take_while(|slot| **slot == JUNK).count();
            self.assembler.discard_run(depth, run);
            self.slots.drain(end - run..end);
        }
    }
}
