//! Lowers one method's expressions.

use rustc_hash::FxHashMap;

use super::number::Num;
use super::overlay::{Chain, chains};
use super::term::Term;
use super::value::Rep;
use crate::compile::CompileError;
use crate::compile::flow::{Flow, Id};
use crate::compile::region::{Demand, EVERYWHERE, Region, Tail};
use crate::ir::{Graph, HashKind, Input, Lock, Node, NodeId, Op, Place, Range, Type};
use crate::script::op;

/// The widest integer that tapscript emulates: room for sums of 64-bit numbers, and small factors.
const MAX_TAPSCRIPT_BITS: usize = 80;
/// The longest item that tapscript's stack holds.
pub(super) const MAX_TAPSCRIPT_ITEM: usize = 520;

/// What a method reads besides its arguments.
#[derive(Clone)]
pub(super) struct Context {
    pub(super) inputs: Vec<(Input, Rep)>,
}

impl Context {
    pub(super) fn read(&self, wanted: Input) -> Option<&Rep> {
        self.inputs.iter().find(|(input, _)| *input == wanted).map(|(_, rep)| rep)
    }
}

pub(super) struct Lowerer<'a> {
    pub(super) flow: &'a mut Flow,
    pub(super) graph: &'a Graph,
    pub(super) uses: Vec<u32>,
    pub(super) is_optimised: bool,
    /// The scope of the method's outermost block; with none, the whole script is one block.
    first_scope: Option<u32>,
    reps: Vec<Option<Rep>>,
    pub(super) chains: FxHashMap<NodeId, Chain>,
    /// For a raw number, the ranges that other operations hold it to, and those operations.
    pub(super) implied: FxHashMap<Id, Vec<(Range, Id)>>,
}

impl<'a> Lowerer<'a> {
    pub(super) fn new(
        flow: &'a mut Flow,
        graph: &'a Graph,
        root: &Region,
        first_scope: Option<u32>,
        is_optimised: bool,
    ) -> Self {
        let (uses, reps) = (root.uses(graph), vec![None; graph.len()]);
        Lowerer {
            chains: chains(graph, &uses),
            flow,
            graph,
            uses,
            is_optimised,
            first_scope,
            reps,
            implied: FxHashMap::default(),
        }
    }

    pub(super) fn scope(&self, tag: u32) -> u32 {
        self.first_scope.filter(|_| tag != EVERYWHERE).map_or(0, |first| first + tag - 1)
    }

    pub(super) fn rep(&self, id: NodeId) -> Rep {
        self.reps[id.index()].clone().expect("operands are lowered before their users")
    }

    pub(super) fn num(&mut self, id: NodeId) -> Num {
        self.flow.num(&self.rep(id))
    }

    pub(super) fn term(&mut self, id: NodeId) -> Term {
        self.flow.term(&self.rep(id))
    }

    pub(super) fn bytes(&mut self, id: NodeId) -> Id {
        self.flow.bytes(&self.rep(id))
    }

    /// Lowers every expression in use. What the script turns out not to need is never emitted.
    pub(super) fn expressions(&mut self, context: &Context, args: &Rep) {
        let mut is_inner: Vec<bool> = vec![false; self.graph.len()];
        for (_, node) in self.graph.iter().filter(|(id, _)| self.uses[id.index()] > 0) {
            for operand in node.operands.iter().filter(|id| self.graph[**id].op == node.op) {
                is_inner[operand.index()] = self.uses[operand.index()] == 1;
            }
        }
        for (id, node) in self.graph.iter() {
            if self.uses[id.index()] == 0 {
                continue;
            }
            self.flow.here = node.place.clone();
            let formula: Option<Term> = match node.op {
                Op::And | Op::Or if self.is_optimised && !is_inner[id.index()] => self.formula(id),
                _ => None,
            };
            let rep: Rep = formula.map_or_else(|| self.expression(id, context, args), Rep::from);
            self.reps[id.index()] = Some(match (rep, node.ty.range()) {
                (Rep::Num(number), Some(range)) => Rep::Num(self.flow.tightened(number, &range)),
                (rep, _) => rep,
            });
        }
    }

    /// All that the target cannot do, less what only follows from an operand's being too large.
    pub(super) fn unsupported(&self, root: &Region) -> Vec<CompileError> {
        let mut errors = Vec::new();
        let mut is_tainted = vec![false; self.graph.len()];
        for (id, node) in self.graph.iter().filter(|(id, _)| self.uses[id.index()] > 0) {
            if let Err(error) = self.check_expressible(node) {
                is_tainted[id.index()] = true;
                if node.op == Op::CheckDataSig
                    || !node.operands.iter().any(|it| is_tainted[it.index()])
                {
                    errors.push(error);
                }
            }
        }
        let mut pending = vec![root];
        while let Some(region) = pending.pop() {
            for (demand, place) in &region.demands {
                if let Demand::Wait(Lock::Blocks | Lock::Intervals, _) = demand
                    && !self.flow.is_tapscript()
                {
                    let message =
                        "OP_CAT Layer's reference interpreter cannot satisfy a relative time lock";
                    errors.push(CompileError::new(message, place).with_help(
                        "wait for a height or a time instead, or compile for tapscript",
                    ));
                }
            }
            if let Tail::Fork { then, otherwise, .. } = &region.tail {
                pending.extend([&**otherwise, &**then]);
            }
        }
        errors
    }

    fn check_expressible(&self, node: &Node) -> Result<(), CompileError> {
        if !self.flow.is_tapscript() {
            return Ok(());
        }
        if node.op == Op::CheckDataSig {
            return Err(CompileError::new(
                "tapscript has no opcode that checks a signature over data",
                &node.place,
            )
            .with_help("compile for OP_CAT Layer, or have the signer sign the transaction"));
        }
        fits_tapscript(&node.ty, &describe(&node.op), &node.place)
    }

    fn expression(&mut self, id: NodeId, context: &Context, args: &Rep) -> Rep {
        let node: &Node = &self.graph[id];
        let reps: Vec<Rep> = node.operands.iter().map(|id| self.rep(*id)).collect();
        let ty = |position: usize| &self.graph[node.operands[position]].ty;
        match (&node.op, reps.as_slice()) {
            (Op::Const(value, _), _) => self.flow.literal(value),
            (Op::Read(Input::Args, _), _) => args.clone(),
            (Op::Read(input, _), _) => {
                context.read(*input).expect("validation finds each input").clone()
            }
            (Op::Record(_) | Op::Array, _) => Rep::Parts(reps.iter().cloned().collect()),
            (Op::Field(index), [record]) => self.flow.part(record, *index),
            (Op::At, [array, index]) => self.element(array, index, ty(0)),
            (Op::Set, [array, index, new]) => {
                let array = self.with_room(array, id);
                self.updated(&array, index, (new, ty(2)), &node.ty)
            }
            (Op::Cond, [condition, then, otherwise]) => {
                let position: Term = self.flow.term(condition);
                self.flow.pick_value(&position, &[otherwise.clone(), then.clone()], &node.ty)
            }
            (Op::And | Op::Or, [a, b]) => {
                let terms: [Term; 2] = [self.flow.term(a), self.flow.term(b)];
                self.flow
                    .connect(if node.op == Op::And { op::BOOLAND } else { op::BOOLOR }, &terms)
                    .into()
            }
            (Op::Not, [a]) => self.flow.term(a).not().into(),
            (Op::Eq, [a, b]) => {
                let is_shared: bool =
                    self.uses[node.operands[0].index()] > self.uses[node.operands[1].index()];
                let (a, b): (&Rep, &Rep) = if is_shared { (b, a) } else { (a, b) };
                self.flow.same(a, b, ty(0)).into()
            }
            (Op::Assume(bounds, tag), [a]) => self.flow.assume(a, bounds, self.scope(*tag)),
            (Op::Pin(tag), [a]) if node.ty.range().is_some() => {
                let number: Num = self.flow.num(a);
                Rep::Num(self.flow.pinned(number, self.scope(*tag)))
            }
            (Op::Ordinal, [a]) => Rep::Num(self.flow.num(a)),
            (Op::Abs, [a]) => {
                let number: Num = self.flow.num(a);
                Rep::Num(self.flow.magnitude(&number))
            }
            (Op::ToBytes(width), [a]) => {
                let number: Num = self.flow.num(a);
                Rep::Bytes(self.flow.write_unsigned(&number, *width))
            }
            (_, [a, b]) if ty(0).range().is_some() => {
                let (a, b): (Num, Num) = (self.flow.num(a), self.flow.num(b));
                Rep::Num(self.arithmetic(&node.op, &a, &b))
            }
            _ => self.on_bytes(node),
        }
    }

    fn arithmetic(&mut self, op: &Op, a: &Num, b: &Num) -> Num {
        match op {
            Op::Lt => self.flow.less(a, b).into(),
            Op::Le => self.flow.less(b, a).not().into(),
            Op::Add => self.flow.add(a, b),
            Op::Sub => self.flow.add(a, &b.negated()),
            Op::Mul => self.flow.multiply(a, b),
            Op::Div | Op::Rem => self.flow.divide(a, b)[usize::from(*op == Op::Rem)].clone(),
            Op::Min => self.flow.extreme(op::MIN, a, b),
            Op::Max => self.flow.extreme(op::MAX, a, b),
            _ => unreachable!("{op:?} does not take two integers"),
        }
    }

    fn on_bytes(&mut self, node: &Node) -> Rep {
        let bytes: Id = self.bytes(node.operands[0]);
        Rep::Bytes(match &node.op {
            Op::Len => return self.flow.length(bytes).into(),
            Op::FromBytes => return Rep::Num(self.flow.read_unsigned(bytes)),
            Op::IsSigned => return self.flow.is_signed(bytes).into(),
            Op::CheckSig | Op::CheckDataSig => {
                return Term::of(self.signature(node, None), Range::new(0, 1)).into();
            }
            Op::KeyBytes => bytes,
            Op::Pin(tag) => self.flow.pin(bytes, self.scope(*tag), self.flow[bytes].len),
            Op::Slice => {
                self.sliced(bytes, &self.rep(node.operands[1]), &self.rep(node.operands[2]))
            }
            Op::Concat => {
                let right: Id = self.bytes(node.operands[1]);
                self.flow.cat(&[bytes, right])
            }
            Op::Hash(HashKind::Sha256) => self.flow.op(op::SHA256, &[bytes]),
            Op::Hash(HashKind::Hash256) => self.flow.op(op::HASH256, &[bytes]),
            Op::Hash(HashKind::Ripemd160) => self.flow.op(op::RIPEMD160, &[bytes]),
            Op::Hash(HashKind::Hash160) => self.flow.op(op::HASH160, &[bytes]),
            other => unreachable!("{other:?} does not reach lowering"),
        })
    }

    /// In the block `required_in`, the check may also refuse an absent signature.
    pub(super) fn signature(&mut self, node: &Node, required_in: Option<u32>) -> Id {
        let mut ids: Vec<Id> = node.operands.iter().map(|id| self.bytes(*id)).collect();
        ids[0] = self.flow.pin(ids[0], required_in.unwrap_or(0), self.flow[ids[0]].len);
        let is_required: bool = required_in.is_some();
        match self.graph[node.operands[0]].ty {
            Type::Sig(sighash) => self.flow.check_sig(ids[0], ids[1], sighash, is_required),
            _ => self.flow.check_data_sig(ids[0], ids[1], ids[2], is_required),
        }
    }
}

fn describe(op: &Op) -> String {
    let noun: &str = match op {
        Op::Add => "this sum",
        Op::Sub => "this difference",
        Op::Mul => "this product",
        Op::Concat => "this concatenation",
        Op::FromBytes => "the number in these bytes",
        _ => "this value",
    };
    noun.to_owned()
}

/// Refuses a scalar that tapscript cannot hold.
pub(super) fn fits_tapscript(ty: &Type, what: &str, place: &Place) -> Result<(), CompileError> {
    match ty {
        Type::Int(range) if range.bits() > MAX_TAPSCRIPT_BITS => {
            let bits: usize = range.bits();
            Err(CompileError::new(
                format!(
                    "{what} may need {bits} bits, and tapscript integers hold {MAX_TAPSCRIPT_BITS}"
                ),
                place,
            )
            .with_help("give its operands narrower bounds, such as `Int<0, 1_000_000>`"))
        }
        Type::Bytes { max, .. } if *max > MAX_TAPSCRIPT_ITEM => Err(CompileError::new(
            format!("{what} may have {max} bytes, and a tapscript item holds {MAX_TAPSCRIPT_ITEM}"),
            place,
        )
        .with_help("bound its length, or work on hashes of its parts")),
        _ => Ok(()),
    }
}
