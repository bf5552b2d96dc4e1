//! The lowered program: a graph of opcodes over stack items, with no stack yet.
//!
//! One graph holds both what the script computes and, as the definitions of its items and holes,
//! what the spender computes for it. Operands come before their users.

mod bytes;
mod finish;
mod hints;
mod holes;
mod ops;
mod recipes;
mod reuse;
mod spell;

use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;
pub(super) use spell::{cost, spell};

use crate::Target;
use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::ir::{Place, RecordType};
use crate::script::number;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Id(u32);

impl Id {
    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// The least and greatest length of an item, in any spend that passes the script's checks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Len {
    pub(super) min: usize,
    pub(super) max: usize,
}

impl Len {
    pub(super) const fn exactly(length: usize) -> Len {
        Len { min: length, max: length }
    }

    pub(super) const fn up_to(max: usize) -> Len {
        Len { min: 0, max }
    }

    pub(super) fn exact(self) -> Option<usize> {
        (self.min == self.max).then_some(self.min)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Const(Vec<u8>),
    /// Known to the spender, and to the script only through an item or a hole.
    Source(Source),
    /// Computed by the spender.
    Calc(Function),
    /// A push, filled in at deployment with this value of the props.
    Hole(Id),
    /// An unlocking item. An honest spender gives `value`; the script may assume nothing.
    Item {
        value: Id,
        method: Option<usize>,
    },
    /// An opcode with one result.
    Op(u8),
    /// The last operand picks one of the others, counting back. It must be unable to count past
    /// them whatever the spender supplies, since `OP_ROLL` would then reorder the stack.
    Choose,
    Size,
    /// Its operand, checked to have this length.
    Sized(usize),
    /// `bytes, count`, with two parts.
    Split,
    /// One result of a `Split` or an `If`.
    Part(usize),
    /// Bytes of an operand of length `whole`. Finishing turns these into splits or hints.
    Slice {
        start: usize,
        length: usize,
        whole: usize,
    },
    /// Its operand, with what a block's checks establish. Finishing removes it.
    Pin(Len),
    Verify,
    /// Verifies that hinted pieces, joined, equal the second operand. Finishing removes it.
    Spells,
    /// A time-lock opcode.
    Wait(u8),
    /// `condition, block, block`, with a part for each of the blocks' results.
    If,
    /// Operands to evaluate for their checks alone, and then results.
    Block {
        effects: usize,
        method: Option<usize>,
    },
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub(super) kind: Kind,
    pub(super) operands: Vec<Id>,
    /// The block outside which this must not run. Inner blocks have greater scopes.
    pub(super) scope: u32,
    pub(super) len: Len,
    /// Whether it depends on the props alone.
    pub(super) is_fixed: bool,
    /// Whether it may be a number that the spender has padded.
    pub(super) is_loose: bool,
    pub(super) place: Place,
}

/// Where each field starts in the stored form of a record, worked out once for each type.
#[derive(Default)]
pub(super) struct Offsets(FxHashMap<*const RecordType, (Arc<RecordType>, Vec<usize>)>);

impl Offsets {
    pub(super) fn of(&mut self, target: Target, record: &Arc<RecordType>) -> &[usize] {
        let starts = || {
            let widths = record.fields.iter().map(|field| layout::width(target, &field.ty));
            widths.scan(0, |end, width| Some(std::mem::replace(end, *end + width))).collect()
        };
        &self.0.entry(Arc::as_ptr(record)).or_insert_with(|| (record.clone(), starts())).1
    }
}

pub(super) struct Flow {
    pub(super) target: Target,
    /// The place given to new nodes.
    pub(super) here: Place,
    pub(super) offsets: Offsets,
    nodes: Vec<Node>,
    known: FxHashMap<(Kind, Vec<Id>, u32), Id>,
    /// Checks that must run if the script uses a node.
    obligations: FxHashMap<Id, Vec<Id>>,
    /// Items that the script joins from others instead of receiving.
    joined: FxHashMap<Id, Id>,
}

impl Index<Id> for Flow {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Flow {
    pub(super) fn new(target: Target, here: &Place) -> Flow {
        Flow {
            target,
            here: here.clone(),
            offsets: Offsets::default(),
            nodes: Vec::new(),
            known: FxHashMap::default(),
            obligations: FxHashMap::default(),
            joined: FxHashMap::default(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(super) fn is_tapscript(&self) -> bool {
        self.target == Target::Tapscript
    }

    fn inherited_scope(&self, operands: &[Id]) -> u32 {
        operands.iter().map(|id| self[*id].scope).max().unwrap_or(0)
    }

    fn node(&mut self, kind: Kind, operands: &[Id], len: Len) -> Id {
        self.scoped(kind, operands, len, self.inherited_scope(operands))
    }

    fn scoped(&mut self, kind: Kind, operands: &[Id], len: Len, scope: u32) -> Id {
        let key: (Kind, Vec<Id>, u32) = (kind, operands.to_vec(), scope);
        if let Some(id) = self.known.get(&key) {
            return *id;
        }
        let is_fixed: bool = operands.iter().all(|id| self[*id].is_fixed)
            && match key.0 {
                Kind::Op(opcode) => {
                    ops::is_foldable(opcode, operands.iter().map(|id| self[*id].len))
                }
                Kind::Source(source) => matches!(source, Source::Prop(_)),
                Kind::Const(_) | Kind::Calc(_) | Kind::Hole(_) | Kind::Choose | Kind::Size => true,
                Kind::Slice { .. } | Kind::Pin(_) => true,
                _ => false,
            };
        let is_loose: bool = match key.0 {
            Kind::Item { .. } => true,
            Kind::Choose | Kind::Pin(_) => operands.iter().any(|id| self[*id].is_loose),
            _ => false,
        };
        let (kind, place): (Kind, Place) = (key.0.clone(), self.here.clone());
        self.nodes.push(Node {
            kind,
            operands: key.1.clone(),
            scope,
            len,
            is_fixed,
            is_loose,
            place,
        });
        *self.known.entry(key).or_insert(Id(self.nodes.len() as u32 - 1))
    }

    pub(super) fn source(&mut self, source: Source, len: Len) -> Id {
        self.node(Kind::Source(source), &[], len)
    }

    pub(super) fn calc(&mut self, function: Function, operands: &[Id], len: Len) -> Id {
        let id: Id = self.node(Kind::Calc(function), operands, len);
        self.folded(id)
    }

    /// An unlocking item for every method. What the props fix needs none.
    pub(super) fn item(&mut self, value: Id) -> Id {
        match self[value].is_fixed {
            true => value,
            false => self.node(Kind::Item { value, method: None }, &[], self[value].len),
        }
    }

    pub(super) fn argument(&mut self, method: usize, index: usize, len: Len) -> Id {
        let value: Id = self.source(Source::Arg(index), len);
        self.node(Kind::Item { value, method: Some(method) }, &[], len)
    }

    /// The item that names a method. Each method's recipe gives it its own number.
    pub(super) fn selector_item(&mut self) -> Id {
        let value: Id = self.constant(&[]);
        self.node(Kind::Item { value, method: None }, &[], Len::up_to(2))
    }

    /// `id` as the block `scope` knows it.
    pub(super) fn pin(&mut self, id: Id, scope: u32, len: Len) -> Id {
        match scope <= self[id].scope && len == self[id].len {
            true => id,
            false => self.scoped(Kind::Pin(len), &[id], len, scope.max(self[id].scope)),
        }
    }

    pub(super) fn unpinned(&self, mut id: Id) -> Id {
        while let Kind::Pin(_) = self[id].kind {
            id = self[id].operands[0];
        }
        id
    }

    pub(super) fn verify(&mut self, condition: Id, scope: u32) -> Id {
        let condition: Id = self.truthy(condition);
        self.scoped(Kind::Verify, &[condition], Len::exactly(0), scope)
    }

    pub(super) fn wait(&mut self, opcode: u8, until: Id, scope: u32) -> Id {
        self.scoped(Kind::Wait(opcode), &[until], self[until].len, scope)
    }

    /// Makes `check` run whenever the script uses `id`. Only for scripts with no branches.
    pub(super) fn oblige(&mut self, id: Id, check: Id) {
        if !self[id].is_fixed {
            self.obligations.entry(id).or_default().push(check);
        }
    }

    pub(super) fn block(
        &mut self,
        scope: u32,
        method: Option<usize>,
        effects: &[Id],
        results: &[Id],
    ) -> Id {
        let is_idle = |id: &Id| {
            self[*id].kind == Kind::Verify
                && self.as_bytes(self[*id].operands[0]).is_some_and(number::is_true)
        };
        let effects: &[Id] =
            &effects.iter().copied().filter(|id| !is_idle(id)).collect::<Vec<Id>>();
        let kind: Kind = Kind::Block { effects: effects.len(), method };
        self.scoped(kind, &[effects, results].concat(), Len::exactly(0), scope)
    }

    /// A block's effects and its results.
    pub(super) fn contents(&self, block: Id) -> (&[Id], &[Id]) {
        let effects: usize =
            if let Kind::Block { effects, .. } = self[block].kind { effects } else { 0 };
        self[block].operands.split_at(effects)
    }

    /// An `If` in the block `scope`, and its results.
    pub(super) fn branch(&mut self, condition: Id, mut arms: [Id; 2], scope: u32) -> (Id, Vec<Id>) {
        let mut condition: Id = self.truthy(condition);
        if let Some([opposite]) = self.operands(condition, crate::script::op::NOT) {
            (condition, arms) = (self.truthy(opposite), [arms[1], arms[0]]);
        }
        let branch: Id =
            self.scoped(Kind::If, &[condition, arms[0], arms[1]], Len::exactly(0), scope);
        let results = (0..self.contents(arms[0]).1.len()).map(|index| {
            let len: Len = self.widest(&arms.map(|arm| self.contents(arm).1[index]));
            self.node(Kind::Part(index), &[branch], len)
        });
        (branch, results.collect())
    }

    fn widest(&self, ids: &[Id]) -> Len {
        let lens = ids.iter().map(|id| self[*id].len);
        lens.reduce(|a, b| Len { min: a.min.min(b.min), max: a.max.max(b.max) })
            .unwrap_or(Len::exactly(0))
    }

    /// The nodes that the script needs for `roots`, operands first.
    pub(super) fn live(&self, roots: &[Id]) -> Vec<Id> {
        let mut is_live: Vec<bool> = vec![false; self.len()];
        let mut pending: Vec<Id> = roots.to_vec();
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut is_live[id.index()], true) {
                pending.extend(&self[id].operands);
                pending.extend(self.obligations.get(&id).into_iter().flatten());
            }
        }
        (0..self.len() as u32).map(Id).filter(|id| is_live[id.index()]).collect()
    }
}
