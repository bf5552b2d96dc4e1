//! The nodes of one script, in which equal computations are one node, and questions about them.

use std::ops::Index;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

use super::scope::Scopes;
use super::{Id, Inline, Kind, Len, Node, Scope};
use crate::Target;
use crate::compile::Forms;
use crate::script::number;
use crate::target::CashRules;

/// How many nodes are looked at to show that a choice is among fixed values.
const MAX_CHOICES: usize = 64;

pub(crate) struct Graph {
    pub(crate) target: Target,
    pub(crate) cash_rules: CashRules,
    pub(crate) forms: Forms,
    pub(crate) scopes: Scopes,
    /// Checks that must run if the script uses a node.
    pub(crate) attached: FxHashMap<Id, Vec<Id>>,
    /// Items that the script joins or cuts from others instead of receiving.
    pub(crate) joined: FxHashMap<Id, Id>,
    pub(crate) inlines: Vec<Inline>,
    /// Truths that may help a prover, each with the nodes that it is for.
    pub(crate) suggestions: Vec<(Id, Vec<Id>)>,
    nodes: Vec<Node>,
    known: FxHashMap<(Kind, Vec<Id>, Scope), Id>,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Graph {
    pub(super) fn new(target: Target) -> Graph {
        Graph {
            target,
            cash_rules: CashRules::default(),
            forms: Forms::default(),
            scopes: Scopes::new(),
            attached: FxHashMap::default(),
            joined: FxHashMap::default(),
            inlines: Vec::new(),
            suggestions: Vec::new(),
            nodes: Vec::new(),
            known: FxHashMap::default(),
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds `node`, unless the graph has one that does the same in the same scope.
    pub(super) fn intern(&mut self, node: Node) -> Id {
        let key = (node.kind.clone(), node.operands.clone(), node.scope);
        *self.known.entry(key).or_insert_with(|| {
            self.nodes.push(node);
            Id(self.nodes.len() as u32 - 1)
        })
    }

    /// The node that does this in the scope of its operands, if there is one already.
    pub(crate) fn find(&self, kind: &Kind, operands: &[Id]) -> Option<Id> {
        self.known.get(&(kind.clone(), operands.to_vec(), self.innermost(operands))).copied()
    }

    /// The scope that a node inherits from these operands.
    pub(crate) fn innermost(&self, operands: &[Id]) -> Scope {
        operands.iter().map(|id| self[*id].scope).max().unwrap_or(Scope::ROOT)
    }

    /// The length of whichever of `ids` is chosen.
    pub(super) fn widest(&self, ids: &[Id]) -> Len {
        let lens = ids.iter().map(|id| self[*id].len);
        lens.reduce(|a, b| Len { min: a.min.min(b.min), max: a.max.max(b.max) })
            .unwrap_or(Len::exactly(0))
    }

    pub(crate) fn as_bytes(&self, id: Id) -> Option<&[u8]> {
        if let Kind::Const(bytes) = &self[id].kind { Some(bytes) } else { None }
    }

    pub(crate) fn as_number(&self, id: Id) -> Option<IBig> {
        self.as_bytes(id).map(number::decode)
    }

    /// A constant that can be a length or a position.
    pub(crate) fn as_count(&self, id: Id) -> Option<usize> {
        self.as_number(id)?.try_into().ok()
    }

    /// The operands of `id`, if it applies `opcode`.
    pub(crate) fn operands<const N: usize>(&self, id: Id, opcode: u8) -> Option<[Id; N]> {
        if self[id].kind == Kind::Op(opcode) { self[id].operands[..].try_into().ok() } else { None }
    }

    /// The condition of `effect`, if that verifies one.
    pub(crate) fn verified(&self, effect: Id) -> Option<Id> {
        (self[effect].kind == Kind::Verify).then(|| self[effect].operands[0])
    }

    pub(crate) fn unpinned(&self, mut id: Id) -> Id {
        while let Kind::Pin(_) = self[id].kind {
            id = self[id].operands[0];
        }
        id
    }

    /// A block's effects and its results.
    pub(crate) fn contents(&self, block: Id) -> (&[Id], &[Id]) {
        let effects = if let Kind::Block { effects, .. } = self[block].kind { effects } else { 0 };
        self[block].operands.split_at(effects)
    }

    /// Whether every value that `id` can take, even in a forged spend, is written in the script.
    pub(crate) fn is_chosen_from_fixed(&self, id: Id) -> bool {
        let mut pending = vec![id];
        for _ in 0..MAX_CHOICES {
            let Some(id) = pending.pop() else { return true };
            let node = &self[self.unpinned(id)];
            match node.kind {
                _ if node.is_fixed => {}
                Kind::Choose => pending.extend(&node.operands[..node.operands.len() - 1]),
                _ => return false,
            }
        }
        false
    }

    /// The nodes that the script needs for `roots`, operands first.
    pub(crate) fn live(&self, roots: &[Id]) -> Vec<Id> {
        let mut is_live = vec![false; self.len()];
        let mut pending = roots.to_vec();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_live[id.index()], true) {
                pending.extend(&self[id].operands);
                pending.extend(self.attached.get(&id).into_iter().flatten());
            }
        }
        (0..self.len() as u32).map(Id).filter(|id| is_live[id.index()]).collect()
    }
}
