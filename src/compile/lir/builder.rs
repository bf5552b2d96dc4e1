//! Adds nodes to a graph: items, checks and blocks.

use std::ops::{Deref, DerefMut};

use dashu_int::IBig;

use super::fold::is_foldable;
use super::{Graph, Id, Kind, Len, Node, Scope};
use crate::Target;
use crate::artifact::recipe::{Function, Source};
use crate::ir::Place;
use crate::script::{number, op};

/// A graph under construction. It dereferences to the graph.
pub(crate) struct Builder {
    graph: Graph,
    /// The place given to new nodes.
    pub(crate) here: Place,
}

impl Deref for Builder {
    type Target = Graph;

    fn deref(&self) -> &Graph {
        &self.graph
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Graph {
        &mut self.graph
    }
}

impl Builder {
    pub(crate) fn new(target: Target, here: &Place) -> Builder {
        Builder { graph: Graph::new(target), here: here.clone() }
    }

    /// A node in the scope of its operands, with nothing folded.
    pub(crate) fn node(&mut self, kind: Kind, operands: &[Id], len: Len) -> Id {
        self.scoped(kind, operands, len, self.innermost(operands))
    }

    pub(crate) fn scoped(&mut self, kind: Kind, operands: &[Id], len: Len, scope: Scope) -> Id {
        let of = || operands.iter().map(|id| &self[*id]);
        let is_fixed = of().all(|operand| operand.is_fixed)
            && match kind {
                Kind::Op(opcode) => is_foldable(opcode, of().map(|operand| operand.len)),
                Kind::Source(source) => matches!(source, Source::Prop(_)),
                Kind::Const(_) | Kind::OffChain(_) | Kind::Hole(_) | Kind::Choose => true,
                Kind::Size | Kind::Slice { .. } | Kind::Pin(_) => true,
                _ => false,
            };
        let may_be_padded = match kind {
            Kind::Item { .. } => true,
            Kind::Choose | Kind::Pin(_) => of().any(|operand| operand.may_be_padded),
            _ => false,
        };
        let (operands, place) = (operands.to_vec(), self.here.clone());
        self.intern(Node { kind, operands, scope, len, is_fixed, may_be_padded, place })
    }

    pub(crate) fn constant(&mut self, bytes: &[u8]) -> Id {
        self.node(Kind::Const(bytes.to_vec()), &[], Len::exactly(bytes.len()))
    }

    pub(crate) fn number(&mut self, value: impl Into<IBig>) -> Id {
        self.constant(&number::encode(&value.into()))
    }

    pub(crate) fn source(&mut self, source: Source, len: Len) -> Id {
        self.node(Kind::Source(source), &[], len)
    }

    /// A value that the spender computes. The script can have it only as an [`item`](Self::item).
    pub(crate) fn off_chain(&mut self, function: Function, operands: &[Id], len: Len) -> Id {
        let id = self.node(Kind::OffChain(function), operands, len);
        self.folded(id)
    }

    /// An unlocking item for every method. What the props fix needs none.
    pub(crate) fn item(&mut self, value: Id) -> Id {
        if self[value].is_fixed {
            return value;
        }
        self.node(Kind::Item { value, method: None }, &[], self[value].len)
    }

    /// The item for one scalar argument of one method.
    pub(crate) fn argument(&mut self, method: usize, index: usize, len: Len) -> Id {
        let value = self.source(Source::Arg(index), len);
        self.node(Kind::Item { value, method: Some(method) }, &[], len)
    }

    /// `id` with a length that only a check in `scope` establishes, so that its users stay there.
    pub(crate) fn pin(&mut self, id: Id, scope: Scope, len: Len) -> Id {
        if scope <= self[id].scope && len == self[id].len {
            return id;
        }
        self.scoped(Kind::Pin(len), &[id], len, scope.max(self[id].scope))
    }

    /// `id` for users that must stay in `scope`.
    pub(crate) fn confine(&mut self, id: Id, scope: Scope) -> Id {
        self.pin(id, scope, self[id].len)
    }

    /// `id` with a length that follows from how it was made.
    pub(crate) fn with_len(&mut self, id: Id, len: Len) -> Id {
        self.pin(id, Scope::ROOT, len)
    }

    pub(crate) fn verify(&mut self, condition: Id, scope: Scope) -> Id {
        let condition = self.truthy(condition);
        self.scoped(Kind::Verify, &[condition], Len::exactly(0), scope)
    }

    pub(crate) fn wait(&mut self, opcode: u8, until: Id, scope: Scope) -> Id {
        self.scoped(Kind::Wait(opcode), &[until], self[until].len, scope)
    }

    /// Makes `check` run whenever the script uses `id`. Only for scripts with no branches.
    pub(crate) fn attach(&mut self, id: Id, check: Id) {
        if !self[id].is_fixed {
            self.attached.entry(id).or_default().push(check);
        }
    }

    pub(crate) fn block(
        &mut self,
        scope: Scope,
        method: Option<usize>,
        effects: &[Id],
        results: &[Id],
    ) -> Id {
        let is_idle = |id: &Id| {
            self[*id].kind == Kind::Verify
                && self.as_bytes(self[*id].operands[0]).is_some_and(number::is_true)
        };
        let effects: Vec<Id> = effects.iter().copied().filter(|id| !is_idle(id)).collect();
        let kind = Kind::Block { effects: effects.len(), method };
        self.scoped(kind, &[&effects, results].concat(), Len::exactly(0), scope)
    }

    /// The block of a whole script.
    pub(crate) fn root(&mut self, effects: &[Id]) -> Id {
        self.block(Scope::ROOT, None, effects, &[])
    }

    /// An `If` in the block `scope`, and its results. The first of `arms` is for a true condition.
    pub(crate) fn branch(
        &mut self,
        condition: Id,
        mut arms: [Id; 2],
        scope: Scope,
    ) -> (Id, Vec<Id>) {
        let mut condition = self.truthy(condition);
        if let Some([opposite]) = self.operands(condition, op::NOT) {
            (condition, arms) = (self.truthy(opposite), [arms[1], arms[0]]);
        }
        let branch = self.scoped(Kind::If, &[condition, arms[0], arms[1]], Len::exactly(0), scope);
        let results = (0..self.contents(arms[0]).1.len()).map(|index| {
            let len = self.widest(&arms.map(|arm| self.contents(arm).1[index]));
            self.node(Kind::Part(index), &[branch], len)
        });
        (branch, results.collect())
    }
}
