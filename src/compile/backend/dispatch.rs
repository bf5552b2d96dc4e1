//! One script for several methods: a ladder of `OP_IF`s that count a selector down to zero.

use crate::compile::lir::{Builder, Id, Kind, Len, Scope};
use crate::script::op;

/// The blocks of a script's ladder and of its methods.
pub(super) struct Ladder {
    /// The block that tests for each method but the last. The first is the root.
    rungs: Vec<Scope>,
}

/// One method's block, before it is closed.
pub(super) struct Arm {
    pub(super) scope: Scope,
    pub(super) effects: Vec<Id>,
    pub(super) results: Vec<Id>,
}

impl Ladder {
    pub(super) fn new(lir: &mut Builder, methods: usize) -> Ladder {
        let mut rungs = Vec::new();
        for _ in 1..methods {
            rungs.push(rungs.last().map_or(Scope::ROOT, |outer| lir.scopes.open(*outer)));
        }
        Ladder { rungs }
    }

    /// Opens the scope of the method at `position`. An only method has the root.
    pub(super) fn open_method(&self, lir: &mut Builder, position: usize) -> Scope {
        let rung = self.rungs.get(position).or(self.rungs.last());
        rung.map_or(Scope::ROOT, |rung| lir.scopes.open(*rung))
    }

    /// The root's arm, which runs the method that the selector names and refuses a selector that
    /// names none, and that selector.
    pub(super) fn dispatch(&self, lir: &mut Builder, mut arms: Vec<Arm>) -> (Arm, Option<Id>) {
        let mut rest = arms.pop().expect("a contract has a method");
        if arms.is_empty() {
            return (rest, None);
        }
        // Each method's recipe gives this item its own number.
        let value = lir.constant(&[]);
        let selector = lir.node(Kind::Item { value, method: None }, &[], Len::up_to(2));
        let mut remaining = vec![selector];
        (1..arms.len()).for_each(|at| remaining.push(lir.op(op::SUB1, &[remaining[at - 1]])));
        let one = lir.number(1);
        let is_last = lir.op(op::EQUAL, &[remaining[arms.len() - 1], one]);
        rest.effects.insert(0, lir.verify(is_last, rest.scope));
        let mut rest_method = Some(arms.len());
        for (method, arm) in arms.iter().enumerate().rev() {
            let later = lir.block(rest.scope, rest_method.take(), &rest.effects, &rest.results);
            let own = lir.block(arm.scope, Some(method), &arm.effects, &arm.results);
            let scope = self.rungs[method];
            // Only one item is empty, and many are false. A stranger must not swap one for another.
            let is_later = match method {
                0 if lir.target.spec().has_introspection => lir.size(selector),
                _ => remaining[method],
            };
            let (branch, results) = lir.branch(is_later, [later, own], scope);
            rest = Arm { scope, effects: vec![branch], results };
        }
        (rest, Some(selector))
    }
}
