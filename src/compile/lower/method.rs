//! Lowers one method's expressions, each by its operator.

use rustc_hash::FxHashMap;

use super::overlay::{Chain, chains};
use super::{Affine, Integer, Repr, is_signed, lanes, read_unsigned, write_unsigned};
use crate::compile::Level;
use crate::compile::backend::{self, Backend};
use crate::compile::lir::{Builder, Id, Scope};
use crate::compile::middle::{Body, Region, Tail};
use crate::ir::{Graph, HashKind, Input, NodeId, Op, Range, RegionId};
use crate::script::op;

/// What a method reads: its props, its state, its arguments, and what it knows of the transaction.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) inputs: Vec<(Input, Repr)>,
}

impl Context {
    pub(crate) fn read(&self, wanted: Input) -> Option<&Repr> {
        self.inputs.iter().find(|(input, _)| *input == wanted).map(|(_, repr)| repr)
    }
}

/// The block of the script in which each region of a method runs.
pub(crate) enum Scoping {
    /// The script has no branch.
    OneBlock,
    ByRegion(FxHashMap<RegionId, Scope>),
}

impl Scoping {
    /// `scope` for `root`, and a new one for each region inside it.
    pub(crate) fn by_region(lir: &mut Builder, root: &Region, scope: Scope) -> Scoping {
        let mut scopes = FxHashMap::from_iter([(RegionId::EVERYWHERE, Scope::ROOT)]);
        let mut pending = vec![(root, None)];
        while let Some((region, parent)) = pending.pop() {
            let scope = parent.map_or(scope, |parent| lir.scopes.open(parent));
            scopes.insert(region.id, scope);
            if let Tail::Fork { then, otherwise, .. } = &region.tail {
                pending.extend([(&**otherwise, Some(scope)), (&**then, Some(scope))]);
            }
        }
        Scoping::ByRegion(scopes)
    }
}

pub(crate) struct Lowerer<'a> {
    pub(crate) lir: &'a mut Builder,
    pub(crate) graph: &'a Graph,
    pub(crate) root: &'a Region,
    /// Checks that the script must make even if it uses nothing that they are attached to.
    pub(crate) owed: Vec<Id>,
    pub(super) backend: &'static dyn Backend,
    pub(crate) level: Level,
    /// How often each expression is used.
    pub(crate) uses: Vec<u32>,
    /// Whether each expression is computed from cells of an array.
    pub(super) on_cells: Vec<bool>,
    pub(super) chains: FxHashMap<NodeId, Chain>,
    /// For a raw number, the ranges that other operations hold it to, and those operations.
    pub(super) implied: FxHashMap<Id, Vec<(Range, Id)>>,
    scoping: Scoping,
    reprs: Vec<Option<Repr>>,
}

impl<'a> Lowerer<'a> {
    pub(crate) fn new(
        lir: &'a mut Builder,
        body: &'a Body,
        scoping: Scoping,
        level: Level,
    ) -> Self {
        let (graph, uses) = (body.graph(), body.root.uses(body.graph()));
        Lowerer {
            backend: backend::of(lir.target),
            lir,
            graph,
            root: &body.root,
            owed: Vec::new(),
            level,
            on_cells: lanes::on_cells(graph),
            chains: chains(graph, &uses),
            uses,
            implied: FxHashMap::default(),
            scoping,
            reprs: vec![None; graph.len()],
        }
    }

    pub(crate) fn scope(&self, region: RegionId) -> Scope {
        match &self.scoping {
            Scoping::OneBlock => Scope::ROOT,
            Scoping::ByRegion(scopes) => scopes[&region],
        }
    }

    pub(crate) fn repr(&self, id: NodeId) -> Repr {
        self.reprs[id.index()].clone().expect("operands are lowered before their users")
    }

    pub(crate) fn integer(&mut self, id: NodeId) -> Integer {
        self.repr(id).integer(self.lir)
    }

    pub(crate) fn affine(&mut self, id: NodeId) -> Affine {
        self.repr(id).affine(self.lir)
    }

    pub(crate) fn bytes(&mut self, id: NodeId) -> Id {
        self.repr(id).bytes(self.lir)
    }

    /// Lowers every expression in use. What the script turns out not to need is never emitted.
    pub(crate) fn expressions(&mut self, context: &Context) {
        let graph = self.graph;
        let used: Vec<_> = graph.iter().filter(|(id, _)| self.uses[id.index()] > 0).collect();
        // An `And` that only another `And` uses is part of that one's formula. So is such an `Or`,
        // or such an `Add`.
        let mut is_inner = vec![false; graph.len()];
        for (_, node) in &used {
            for operand in node.operands.iter().filter(|id| graph[**id].op == node.op) {
                is_inner[operand.index()] = self.uses[operand.index()] == 1;
            }
        }
        for (id, node) in used {
            self.lir.here = node.place.clone();
            let formula = match node.op {
                _ if is_inner[id.index()] || !self.level.is_optimised() => None,
                Op::And | Op::Or => self.formula(id),
                Op::Add => lanes::sum_together(self, id),
                _ => None,
            };
            let repr = formula.map_or_else(|| self.expression(id, context), Repr::from);
            self.reprs[id.index()] = Some(match (repr, node.ty.range()) {
                (Repr::Integer(number), Some(range)) => {
                    Repr::Integer(self.backend.arithmetic().within(number, &range))
                }
                (repr, _) => repr,
            });
        }
    }

    fn expression(&mut self, id: NodeId, context: &Context) -> Repr {
        let (graph, arithmetic) = (self.graph, self.backend.arithmetic());
        let node = &graph[id];
        let of: Vec<Repr> = node.operands.iter().map(|id| self.repr(*id)).collect();
        let ty = |position: usize| &graph[node.operands[position]].ty;
        let lir = &mut *self.lir;
        let integers = |lir: &mut Builder| [of[0].integer(lir), of[1].integer(lir)];
        match &node.op {
            Op::Const(value, _) => Repr::literal(lir, value),
            Op::Read(input, _) => {
                context.read(*input).expect("validation finds each input").clone()
            }
            Op::Record(_) | Op::Array => Repr::Parts(of.iter().cloned().collect()),
            Op::Field(index) => of[0].part(*index, lir),
            Op::At => self.element(&of[0], &of[1], ty(0)),
            Op::Set => {
                let array = self.with_room(&of[0], id);
                self.updated(&array, &of[1], (&of[2], ty(2)), &node.ty)
            }
            Op::Cond => {
                let position = of[0].affine(lir);
                Repr::pick(lir, &position, &[of[2].clone(), of[1].clone()], &node.ty)
            }
            Op::And | Op::Or => {
                let truths = [of[0].affine(lir), of[1].affine(lir)];
                let opcode = if node.op == Op::And { op::BOOLAND } else { op::BOOLOR };
                Affine::connect(lir, opcode, &truths).into()
            }
            Op::Not => of[0].affine(lir).not().into(),
            Op::Eq => {
                let [left, right] = [0, 1].map(|at| self.uses[node.operands[at].index()]);
                let (own, shared) = if left > right { (&of[1], &of[0]) } else { (&of[0], &of[1]) };
                own.equal(shared, ty(0), lir).into()
            }
            Op::Lt => {
                let [a, b] = integers(lir);
                arithmetic.less(lir, &a, &b).into()
            }
            Op::Le => {
                let [a, b] = integers(lir);
                arithmetic.less(lir, &b, &a).not().into()
            }
            Op::Add | Op::Sub => {
                let [a, b] = integers(lir);
                let b = if node.op == Op::Sub { b.negated() } else { b };
                Repr::Integer(arithmetic.add(lir, &a, &b))
            }
            Op::Mul => {
                let [a, b] = integers(lir);
                Repr::Integer(a.times(&b, lir))
            }
            Op::Div | Op::Rem => {
                if integers(lir)[1].range == Range::point(0) {
                    // The spend is refused anyway.
                    return Affine::constant(0).into();
                }
                let operands = [node.operands[0], node.operands[1]];
                let [quotient, remainder] = arithmetic.divide(self, operands);
                Repr::Integer(if node.op == Op::Div { quotient } else { remainder })
            }
            Op::Min | Op::Max => {
                let [a, b] = integers(lir);
                let opcode = if node.op == Op::Min { op::MIN } else { op::MAX };
                Repr::Integer(arithmetic.extreme(lir, opcode, &a, &b))
            }
            Op::Abs => {
                let number = of[0].integer(lir);
                Repr::Integer(arithmetic.abs(lir, &number))
            }
            Op::Ordinal => Repr::Integer(of[0].integer(lir)),
            Op::KeyBytes => Repr::Bytes(of[0].bytes(lir)),
            Op::Concat => {
                let parts = [of[0].bytes(lir), of[1].bytes(lir)];
                Repr::Bytes(lir.cat(&parts))
            }
            Op::Slice => {
                let bytes = of[0].bytes(lir);
                Repr::Bytes(self.sliced(bytes, &of[1], &of[2]))
            }
            Op::Len => {
                let bytes = of[0].bytes(lir);
                Affine::length_of(lir, bytes).into()
            }
            Op::ToBytes(width) => {
                let number = of[0].integer(lir);
                Repr::Bytes(write_unsigned(lir, &number, *width))
            }
            Op::FromBytes => {
                let bytes = of[0].bytes(lir);
                Repr::Integer(read_unsigned(lir, bytes))
            }
            Op::Hash(kind) => {
                let bytes = of[0].bytes(lir);
                Repr::Bytes(lir.op(hash_opcode(*kind), &[bytes]))
            }
            Op::Bitwise(gate) => {
                let operands = [of[0].bytes(lir), of[1].bytes(lir)];
                Repr::Bytes(self.bitwise(*gate, operands))
            }
            Op::Shift(direction) => {
                let (bytes, count) = (of[0].bytes(lir), of[1].integer(lir));
                Repr::Bytes(self.shifted(bytes, *direction, count))
            }
            Op::CheckSig | Op::CheckDataSig => {
                Affine::of(self.signature(node, None), Range::new(0, 1)).into()
            }
            Op::IsSigned => {
                let signature = of[0].bytes(lir);
                is_signed(lir, signature).into()
            }
            Op::Assume(bounds, region) => of[0].assume(bounds, self.scope(*region), self.lir),
            Op::Pin(region) if node.ty.range().is_some() => {
                Repr::Integer(of[0].integer(lir).confined(self.scope(*region), self.lir))
            }
            Op::Pin(region) => {
                let (bytes, scope) = (of[0].bytes(lir), self.scope(*region));
                Repr::Bytes(self.lir.confine(bytes, scope))
            }
            Op::Narrow(_) => unreachable!("totalising turns it into an assertion"),
        }
    }
}

fn hash_opcode(kind: HashKind) -> u8 {
    match kind {
        HashKind::Sha256 => op::SHA256,
        HashKind::Hash256 => op::HASH256,
        HashKind::Ripemd160 => op::RIPEMD160,
        HashKind::Hash160 => op::HASH160,
    }
}
