//! Watching a script run.

use super::stack::Item;
use crate::chain::{ScriptKind, ScriptPlace};

/// The VM just before an opcode, or at the end of a script.
#[derive(Debug)]
#[non_exhaustive]
pub struct Step<'a> {
    /// The script that is running.
    pub script: ScriptKind,
    /// The opcode that comes next, or none at the script's end.
    pub place: Option<ScriptPlace>,
    /// False inside a branch that is not taken.
    pub executed: bool,
    pub(super) stack: &'a [Item<'a>],
    pub(super) alt_stack: &'a [Item<'a>],
}

impl Step<'_> {
    /// The stack, bottom item first.
    pub fn stack(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.stack.iter().map(|item| &**item)
    }

    /// The alt stack, bottom item first.
    pub fn alt_stack(&self) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        self.alt_stack.iter().map(|item| &**item)
    }
}

/// The hook in the interpreter's loop. For `()` it compiles to nothing.
pub(super) trait Observer {
    const WATCHING: bool;

    fn observe(&mut self, step: &Step<'_>);
}

impl Observer for () {
    const WATCHING: bool = false;

    fn observe(&mut self, _: &Step<'_>) {}
}

impl Observer for &mut dyn FnMut(&Step<'_>) {
    const WATCHING: bool = true;

    fn observe(&mut self, step: &Step<'_>) {
        self(step);
    }
}
