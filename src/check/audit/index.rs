//! What the audit asks again and again, worked out once.

use rustc_hash::FxHashMap;

use super::Scope;
use crate::ir::terms::{TermId, Terms};
use crate::ir::{Block, Code, Contract, Input, Op, Place, Step};

pub(super) struct Index<'a> {
    /// The inputs that each term is computed from.
    inputs: Vec<Vec<Input>>,
    /// Where each method first computes each of its terms.
    places: FxHashMap<(usize, TermId), &'a Place>,
    /// The first reason that is given for each code in each scope.
    reasons: FxHashMap<(Code, Extent), &'a str>,
}

/// A [`Scope`] as a key.
#[derive(PartialEq, Eq, Hash)]
enum Extent {
    Ending(*const Block),
    Method(usize),
    Contract,
}

impl From<Scope<'_>> for Extent {
    fn from(scope: Scope<'_>) -> Extent {
        match scope {
            Scope::Path(path) => Extent::Ending(path.ending),
            Scope::Method(method) => Extent::Method(method),
            Scope::Contract => Extent::Contract,
        }
    }
}

impl<'a> Index<'a> {
    pub(super) fn of(contract: &'a Contract, terms: &Terms<'a>) -> Index<'a> {
        let mut inputs: Vec<Vec<Input>> = Vec::with_capacity(terms.all.len());
        for term in &terms.all {
            let mut own = if let Op::Read(input, _) = term.op { vec![*input] } else { Vec::new() };
            for input in term.operands.iter().flat_map(|operand| &inputs[*operand]) {
                if !own.contains(input) {
                    own.push(*input);
                }
            }
            inputs.push(own);
        }
        let mut places = FxHashMap::default();
        for (index, method) in contract.methods.iter().enumerate() {
            for (id, node) in method.graph.iter() {
                places.entry((index, terms.id(index, id))).or_insert(&node.place);
            }
        }
        let mut reasons = FxHashMap::default();
        for path in &terms.paths {
            for (step, _) in &path.steps {
                let Step::Allow { code, reason } = step else { continue };
                for scope in [Scope::Path(path), Scope::Method(path.method), Scope::Contract] {
                    reasons.entry((*code, scope.into())).or_insert(reason.as_str());
                }
            }
        }
        Index { inputs, places, reasons }
    }

    /// Whether `id` is computed from an input that `is_wanted` picks.
    pub(super) fn reads(&self, id: TermId, is_wanted: impl Fn(Input) -> bool) -> bool {
        self.inputs[id].iter().copied().any(is_wanted)
    }

    pub(super) fn place(&self, method: usize, id: TermId) -> Option<&'a Place> {
        self.places.get(&(method, id)).copied()
    }

    /// Why the source allows such a finding, if it does.
    pub(super) fn allowance(&self, code: Code, scope: Scope<'_>) -> Option<&'a str> {
        self.reasons.get(&(code, scope.into())).copied()
    }
}
