//! Stack items, the opcodes that move them, and the VM's own limits.

use std::ops::Deref;

use super::machine::{Machine, Outcome};
use crate::chain::{Limit, ScriptError};
use crate::script::{number, op};

/// The most bytes that both stacks may hold, counting each item's own bookkeeping.
const MAX_MEMORY: usize = 32 << 20;
/// The most work for one transaction. A unit is about a nanosecond, or one byte copied.
const MAX_WORK: u64 = 1_000_000_000;

pub(super) const MAX_DEPTH: usize = 1000;
const MAX_BITCOIN_ITEM: usize = 520;
const INLINE: usize = 38;

/// Pushed bytes stay in their script, and numbers and hashes need no allocation.
#[derive(Clone, Debug)]
pub(super) enum Item<'a> {
    Borrowed(&'a [u8]),
    Inline(u8, [u8; INLINE]),
    Owned(Vec<u8>),
}

impl Item<'_> {
    #[inline]
    pub(super) fn joined(first: &[u8], second: &[u8]) -> Self {
        let length: usize = first.len() + second.len();
        if length > INLINE {
            return Item::Owned([first, second].concat());
        }
        let mut bytes: [u8; INLINE] = [0; INLINE];
        bytes[..first.len()].copy_from_slice(first);
        bytes[first.len()..length].copy_from_slice(second);
        Item::Inline(length as u8, bytes)
    }

    #[inline]
    pub(super) fn copied(bytes: &[u8]) -> Self {
        Item::joined(bytes, &[])
    }

    /// The first `length` bytes of a little-endian word. A copy of fixed size needs no call.
    #[inline]
    pub(super) fn of_word(word: u128, length: usize) -> Self {
        let mut bytes: [u8; INLINE] = [0; INLINE];
        bytes[..size_of::<u128>()].copy_from_slice(&word.to_le_bytes());
        Item::Inline(length as u8, bytes)
    }

    /// Its bytes, to be changed in place.
    pub(super) fn to_mut(&mut self) -> &mut [u8] {
        match self {
            Item::Inline(length, bytes) => &mut bytes[..usize::from(*length)],
            Item::Owned(bytes) => bytes,
            Item::Borrowed(bytes) => {
                *self = Item::copied(bytes);
                self.to_mut()
            }
        }
    }

    pub(super) fn into_vec(self) -> Vec<u8> {
        match self {
            Item::Owned(bytes) => bytes,
            other => other.to_vec(),
        }
    }

    #[inline]
    fn footprint(&self) -> usize {
        size_of::<Self>() + self.len()
    }
}

impl Deref for Item<'_> {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        match self {
            Item::Borrowed(bytes) => bytes,
            Item::Inline(length, bytes) => &bytes[..usize::from(*length)],
            Item::Owned(bytes) => bytes,
        }
    }
}

impl<'a> Machine<'a> {
    #[inline]
    pub(super) fn charge(&mut self, units: usize) -> Outcome {
        *self.work = self.work.saturating_add(units as u64);
        if *self.work > MAX_WORK { Err(Limit::Work(MAX_WORK).into()) } else { Ok(()) }
    }

    /// Asked before allocating an item whose size the script chose.
    #[inline]
    pub(super) fn check_room(&self, bytes: usize) -> Outcome {
        let fits: bool = self.memory.saturating_add(bytes) <= MAX_MEMORY;
        if fits { Ok(()) } else { Err(Limit::Memory(MAX_MEMORY).into()) }
    }

    pub(super) fn check_item_size(&self, length: usize) -> Outcome {
        let fits: bool = length <= MAX_BITCOIN_ITEM || self.dialect.has_big_items;
        if fits { Ok(()) } else { Err(ScriptError::ItemSize) }
    }

    pub(super) fn check_depth(&self) -> Outcome {
        let fits: bool = self.stack.len() + self.alt_stack.len() <= MAX_DEPTH;
        if fits { Ok(()) } else { Err(ScriptError::StackSize) }
    }

    #[inline]
    pub(super) fn push(&mut self, item: Item<'a>) -> Outcome {
        let footprint: usize = item.footprint();
        self.check_room(footprint)?;
        self.memory += footprint;
        self.stack.push(item);
        self.charge(footprint)
    }

    #[inline]
    pub(super) fn push_bool(&mut self, value: bool) -> Outcome {
        self.push(Item::Borrowed(if value { &[1] } else { &[] }))
    }

    /// Ends an opcode that has a `VERIFY` form, which fails with `error` and pushes nothing.
    pub(super) fn conclude(&mut self, value: bool, verify: bool, error: ScriptError) -> Outcome {
        match (verify, value) {
            (false, _) => self.push_bool(value),
            (true, true) => Ok(()),
            (true, false) => Err(error),
        }
    }

    #[inline]
    pub(super) fn pop(&mut self) -> Outcome<Item<'a>> {
        let item: Item<'a> = self.stack.pop().ok_or(ScriptError::StackUnderflow)?;
        self.memory -= item.footprint();
        Ok(item)
    }

    pub(super) fn clear_alt_stack(&mut self) {
        self.memory -= self.alt_stack.drain(..).map(|item| item.footprint()).sum::<usize>();
    }

    /// The position of the item that has `depth` items above it.
    #[inline]
    fn position(&self, depth: usize) -> Outcome<usize> {
        self.stack.len().checked_sub(depth.saturating_add(1)).ok_or(ScriptError::StackUnderflow)
    }

    #[inline]
    pub(super) fn top(&self) -> Outcome<&Item<'a>> {
        self.stack.last().ok_or(ScriptError::StackUnderflow)
    }

    /// Copies to the top, `count` times over, the item at `depth`.
    fn pick(&mut self, depth: usize, count: usize) -> Outcome {
        let start: usize = self.position(depth)?;
        (start..start + count).try_for_each(|at| self.push(self.stack[at].clone()))
    }

    /// Moves to the top, `count` times over, the item at `depth`.
    fn roll(&mut self, depth: usize, count: usize) -> Outcome {
        let start: usize = self.position(depth)?;
        match &mut self.stack[start..] {
            [lower, upper] if count == 1 => std::mem::swap(lower, upper),
            moved => moved.rotate_left(count),
        }
        self.charge(4 * depth)
    }

    /// `OP_TOALTSTACK` to `OP_TUCK`.
    pub(super) fn shuffle(&mut self, opcode: u8) -> Outcome {
        match opcode {
            op::TOALTSTACK => {
                self.alt_stack.push(self.stack.pop().ok_or(ScriptError::StackUnderflow)?);
                Ok(())
            }
            op::FROMALTSTACK => {
                self.stack.push(self.alt_stack.pop().ok_or(ScriptError::AltStackUnderflow)?);
                Ok(())
            }
            op::DROP => self.pop().map(drop),
            op::DROP2 => self.pop().and_then(|_| self.pop()).map(drop),
            op::NIP => self.roll(1, 1).and_then(|()| self.pop()).map(drop),
            op::DUP => self.pick(0, 1),
            op::DUP2 => self.pick(1, 2),
            op::DUP3 => self.pick(2, 3),
            op::OVER => self.pick(1, 1),
            op::OVER2 => self.pick(3, 2),
            op::SWAP => self.roll(1, 1),
            op::SWAP2 => self.roll(3, 2),
            op::ROT => self.roll(2, 1),
            op::ROT2 => self.roll(5, 2),
            op::TUCK => self.roll(1, 1).and_then(|()| self.pick(1, 1)),
            op::IFDUP if number::is_true(self.top()?) => self.pick(0, 1),
            op::IFDUP => self.charge(self.top()?.len()),
            op::DEPTH => self.push_small(self.stack.len() as i64),
            op::PICK => self.pop_count(4).and_then(|depth| self.pick(depth, 1)),
            op::ROLL => self.pop_count(4).and_then(|depth| self.roll(depth, 1)),
            _ => Err(ScriptError::BadOpcode),
        }
    }
}
