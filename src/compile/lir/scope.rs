//! Where an opcode may run.
//!
//! Lowering drops a check's worth of work wherever an earlier check makes it safe: it cuts an item
//! whose length was checked, or divides by a number that was tested. Such an opcode would refuse an
//! honest spend if it ran outside the block of that check. So every node has a scope, the innermost
//! one that its operands rest on, and the scheduler never moves it out of that block.

use std::fmt;

/// One block of the script: the whole of it, or a side of an `OP_IF`. Scopes are numbered as they
/// are opened, so the greater of two nested ones is the inner.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Scope(usize);

impl Scope {
    pub(crate) const ROOT: Scope = Scope(0);
}

impl fmt::Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "scope {}", self.0)
    }
}

/// The tree of a script's scopes. Only it makes new ones, so no two blocks can share a number.
pub(crate) struct Scopes {
    parents: Vec<Option<Scope>>,
}

impl Scopes {
    pub(super) fn new() -> Scopes {
        Scopes { parents: vec![None] }
    }

    /// A new scope directly inside `parent`.
    pub(crate) fn open(&mut self, parent: Scope) -> Scope {
        self.parents.push(Some(parent));
        Scope(self.parents.len() - 1)
    }

    /// Whether `outer` is `inner` or lies around it, and so runs whenever `inner` does.
    pub(crate) fn encloses(&self, outer: Scope, inner: Scope) -> bool {
        std::iter::successors(Some(inner), |scope| self.parents[scope.0]).any(|it| it == outer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scope_encloses_itself_and_those_inside_it_but_no_sibling() {
        let mut scopes = Scopes::new();
        let [left, right] = [(); 2].map(|()| scopes.open(Scope::ROOT));
        let inner = scopes.open(left);
        assert!([Scope::ROOT, left, inner].iter().all(|outer| scopes.encloses(*outer, inner)));
        assert!(!scopes.encloses(right, inner) && !scopes.encloses(inner, left));
    }
}
