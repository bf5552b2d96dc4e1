//! What a method's source asks of a call that takes one ending: `ir::eval`, over terms.

use super::spend::Spend;
use super::terms::{self, Hash, Term, all, bytes, cat, int};
use super::values::Symbolic;
use super::{Condition, Unproved};
use crate::ir::{
    Block, End, Graph, HashKind, Input, Lock, Method, Node, NodeId, Op, Output, Payee, Place, Rest,
    Step, Type,
};
use crate::script::op;

/// An output that an ending prescribes.
pub(super) struct Paid<'a> {
    pub(super) exists: Term,
    pub(super) value: Term,
    pub(super) to: Recipient,
    /// Its fungible tokens, and their category unless that is the one of its own NFT.
    pub(super) amount: Term,
    pub(super) category: Option<Term>,
    pub(super) place: &'a Place,
}

pub(super) enum Recipient {
    Successor(Symbolic),
    /// `width` is the length of `stored`, if the state lies within its bounds.
    Contract {
        id: Term,
        stored: Term,
        width: usize,
        is_minted: bool,
    },
    Script(Term),
    Data(Term),
    Pushes(Term),
    Purse,
}

/// A check of a signature argument.
#[derive(Clone, Copy)]
pub(super) struct Signing {
    pub(super) signature: Term,
    pub(super) message: Option<Term>,
    pub(super) key: Term,
    pub(super) is_valid: Term,
}

pub(super) struct Meaning<'a> {
    /// What makes a call take this ending. That of exactly one ending holds.
    pub(super) way: Term,
    /// All that the source asks, but for the outputs.
    pub(super) conditions: Vec<Condition>,
    pub(super) outputs: Vec<Paid<'a>>,
    pub(super) rest: Rest,
    pub(super) place: &'a Place,
    pub(super) signings: Vec<Signing>,
}

/// A node's value, and whether it has one. Where it has none, the value is of no account.
type Evaluated = (Symbolic, Term);

type Reader<'r> = &'r dyn Fn(Input) -> Result<Symbolic, Unproved>;

struct Evaluator<'a, 'r> {
    graph: &'a Graph,
    spend: &'r Spend<'r>,
    read: Reader<'r>,
    is_signed_by: Option<&'r dyn Fn(Term) -> Term>,
    values: Vec<Option<Evaluated>>,
    signings: Vec<Signing>,
}

impl<'a> Meaning<'a> {
    /// `given` is a value of [`Method::given`], but perhaps out of its bounds.
    pub(super) fn of(
        spend: &Spend<'_>,
        method: &'a Method,
        ending: usize,
        given: &Symbolic,
    ) -> Result<Meaning<'a>, Unproved> {
        let mut meaning =
            Meaning::reading(spend, method, ending, &|it| spend.input(method, given, it))?;
        let (what, is_bounded) =
            ("the arguments lie within their bounds", given.is_in(&method.given()));
        meaning.conditions.insert(0, Condition::new(what, &method.place, is_bounded));
        Ok(meaning)
    }

    /// All that `read` gives must lie within its bounds.
    pub(super) fn reading(
        spend: &Spend<'_>,
        method: &'a Method,
        ending: usize,
        read: Reader<'_>,
    ) -> Result<Meaning<'a>, Unproved> {
        Evaluator::new(&method.graph, spend, read).ending(&method.body, ending)
    }

    /// That of an invariant, in which checking a signature asks whether a key has signed.
    pub(super) fn of_rule(
        spend: &Spend<'_>,
        rule: &'a Method,
        read: Reader<'_>,
        is_signed_by: &dyn Fn(Term) -> Term,
    ) -> Result<Meaning<'a>, Unproved> {
        let is_signed_by = Some(is_signed_by);
        Evaluator { is_signed_by, ..Evaluator::new(&rule.graph, spend, read) }.ending(&rule.body, 0)
    }
}

impl<'a, 'r> Evaluator<'a, 'r> {
    fn new(graph: &'a Graph, spend: &'r Spend<'r>, read: Reader<'r>) -> Self {
        let values = vec![None; graph.len()];
        Evaluator { graph, spend, read, is_signed_by: None, values, signings: Vec::new() }
    }

    fn ending(mut self, mut block: &'a Block, mut ending: usize) -> Result<Meaning<'a>, Unproved> {
        let (mut conditions, mut way) = (Vec::new(), Vec::new());
        loop {
            for step in &block.steps {
                conditions.extend(self.step(step)?);
            }
            let (arms, default) = match &block.end {
                End::Branches { arms, default } => (arms, default),
                End::Outputs { outputs, rest } => {
                    let outputs = outputs.iter().map(|it| self.output(it, &mut conditions));
                    let (outputs, place) = (outputs.collect::<Result<_, _>>()?, &block.place);
                    let (way, signings) = (all(way), self.signings);
                    return Ok(Meaning { way, conditions, outputs, rest: *rest, place, signings });
                }
            };
            block = default;
            for arm in arms {
                let (when, is_defined) = self.value(arm.when)?;
                let what = "the branch's condition has a value";
                conditions.push(Condition::new(what, &arm.then.place, is_defined));
                let is_taken = ending < arm.then.ending_count();
                way.push(if is_taken { when.term().truth() } else { !when.term() });
                if is_taken {
                    block = &arm.then;
                    break;
                }
                ending -= arm.then.ending_count();
            }
        }
    }

    fn step(&mut self, step: &Step) -> Result<Option<Condition>, Unproved> {
        let Some(id) = step.enforced() else { return Ok(None) };
        let (value, is_defined) = self.value(id)?;
        Ok(Some(match step {
            Step::Check { label, place, .. } => {
                Condition::new(format!("\"{label}\" holds"), place, is_defined & value.term())
            }
            Step::Wait { lock, place, .. } => {
                let has_waited = is_defined & self.has_waited(*lock, value.term());
                Condition::new("the transaction waits", place, has_waited)
            }
            _ => Condition::new("the expression has a value", &self.graph[id].place, is_defined),
        }))
    }

    fn has_waited(&self, lock: Lock, until: Term) -> Term {
        let Spend { lock_time, sequence, version, .. } = *self.spend;
        match lock {
            Lock::Height | Lock::Time => {
                let is_time = lock_time.ge(500_000_000);
                !sequence.is(u32::MAX) & is_time.is(lock == Lock::Time) & lock_time.ge(until)
            }
            Lock::Blocks | Lock::Intervals => all([
                version.ge(2),
                sequence.bits(31, 1).is(0),
                sequence.bits(22, 1).is(lock == Lock::Intervals),
                sequence.bits(0, 16).ge(until),
            ]),
        }
    }

    fn output(
        &mut self,
        output: &'a Output,
        conditions: &mut Vec<Condition>,
    ) -> Result<Paid<'a>, Unproved> {
        let (exists, is_decided) = match output.when {
            Some(when) => {
                self.value(when).map(|(when, is_defined)| (when.term().truth(), is_defined))?
            }
            None => (int(1), int(1)),
        };
        let parts = output.parts().into_iter().map(|part| Ok(self.value(part)?.1));
        let mut is_whole = parts.collect::<Result<Vec<Term>, Unproved>>()?;
        let of = |id: NodeId| self.known(id).0.clone();
        is_whole.push(of(output.value).is_in(&Type::amount()));
        let to = match &output.payee {
            Payee::Successor { state } => {
                is_whole.push(of(*state).is_in(&self.spend.contract.state));
                Recipient::Successor(of(*state))
            }
            Payee::Contract { id, state, layout, is_minted } => {
                is_whole.push(of(*state).is_in(layout));
                let stored = of(*state).stored(self.spend.rules.target, layout);
                let width = crate::artifact::layout::width(self.spend.rules.target, layout);
                Recipient::Contract { id: of(*id).term(), stored, width, is_minted: *is_minted }
            }
            Payee::KeyHash { hash } => Recipient::Script(cat([
                bytes([op::DUP, op::HASH160, 20]),
                of(*hash).term(),
                bytes([op::EQUALVERIFY, op::CHECKSIG]),
            ])),
            Payee::Script { script } => Recipient::Script(of(*script).term()),
            Payee::Anchor => Recipient::Script(bytes(Payee::ANCHOR)),
            Payee::Data { bytes } => Recipient::Data(of(*bytes).term()),
            Payee::Pushes { bytes } => Recipient::Pushes(of(*bytes).term()),
            Payee::Purse => Recipient::Purse,
        };
        let is_whole = is_decided & exists.implies(all(is_whole));
        conditions.push(Condition::new(
            "the output lies within its bounds",
            &output.place,
            is_whole,
        ));
        Ok(Paid {
            exists,
            value: of(output.value).term(),
            to,
            amount: output.tokens.map_or(int(0), |tokens| of(tokens.amount).term()),
            category: output.tokens.and_then(|tokens| tokens.category).map(|it| of(it).term()),
            place: &output.place,
        })
    }

    fn known(&self, id: NodeId) -> &Evaluated {
        self.values[id.index()].as_ref().expect("operands come first")
    }

    fn value(&mut self, root: NodeId) -> Result<Evaluated, Unproved> {
        let mut pending = vec![root];
        while let Some(&id) = pending.last() {
            let node = &self.graph[id];
            let before = pending.len();
            pending.extend(node.operands.iter().filter(|it| self.values[it.index()].is_none()));
            if pending.len() == before {
                if self.values[id.index()].is_none() {
                    self.values[id.index()] = Some(self.node(node)?);
                    terms::check_size()?;
                }
                pending.pop();
            }
        }
        Ok(self.known(root).clone())
    }

    fn node(&mut self, node: &Node) -> Result<Evaluated, Unproved> {
        let of = Vec::from_iter(node.operands.iter().map(|id| self.known(*id).0.clone()));
        let operands = node.operands.iter().enumerate().map(|(at, id)| {
            let is_evaluated =
                node.op.guard(at).map_or(int(1), |truth| of[0].term().truth().is(truth));
            is_evaluated.implies(self.known(*id).1)
        });
        let mut needs = Vec::from_iter(operands);
        let value = match &node.op {
            Op::Const(value, _) => Symbolic::constant(value),
            Op::Read(input, _) => (self.read)(*input)?,
            Op::Record(_) | Op::Array => Symbolic::List(of.into()),
            Op::Field(index) => of[0].parts()[*index].clone(),
            Op::At | Op::Set => {
                let (cells, index) = (of[0].parts(), of[1].term());
                needs.push(index.within(0, cells.len() - 1));
                let (last, cells) = (&cells[cells.len() - 1], cells.iter().enumerate());
                match of.get(2) {
                    Some(new) => Symbolic::List(
                        cells.map(|(at, old)| new.or_else(index.is(at), old)).collect(),
                    ),
                    None => cells
                        .rev()
                        .fold(last.clone(), |later, (at, cell)| cell.or_else(index.is(at), &later)),
                }
            }
            Op::Cond => of[1].or_else(of[0].term(), &of[2]),
            Op::Eq => Symbolic::Scalar(of[0].equals(&of[1])),
            Op::Narrow(bounds) => {
                needs.push(of[0].is_in(bounds));
                of[0].clone()
            }
            Op::IsSigned | Op::Assume(..) | Op::Pin(_) => {
                return Err(Unproved::unmodelled("an operator of the compiler's own"));
            }
            _ => Symbolic::Scalar(self.scalar(node, &of, &mut needs)),
        };
        Ok((value, all(needs)))
    }

    /// An operation on scalars. It adds its precondition to `needs`.
    fn scalar(&mut self, node: &Node, of: &[Symbolic], needs: &mut Vec<Term>) -> Term {
        let (a, b) = (of[0].term(), of[of.len() - 1].term());
        match &node.op {
            Op::And => a & b,
            Op::Or => a | b,
            Op::Not => !a,
            Op::Lt => a.lt(b),
            Op::Le => a.le(b),
            Op::Add => a + b,
            Op::Sub => a - b,
            Op::Mul => a * b,
            Op::Div | Op::Rem => {
                needs.push(b.truth());
                if node.op == Op::Div { a / b } else { a % b }
            }
            Op::Abs => a.abs(),
            Op::Min => a.least(b),
            Op::Max => a.greatest(b),
            Op::Ordinal | Op::KeyBytes => a,
            Op::Concat => cat([a, b]),
            Op::Slice => {
                let start = of[1].term();
                needs.push(start.ge(0) & b.ge(0) & (start + b).le(a.len()));
                a.skip(start).take(b)
            }
            Op::Len => a.len(),
            Op::ToBytes(width) => {
                needs.push(a.ge(0) & a.lt(dashu_int::IBig::ONE << (8 * width)));
                a.little(*width)
            }
            Op::FromBytes => a.unsigned(),
            Op::Hash(HashKind::Sha256) => a.sha256(),
            Op::Hash(HashKind::Hash256) => a.sha256().sha256(),
            Op::Hash(HashKind::Ripemd160) => a.hashed(Hash::Ripemd160),
            Op::Hash(HashKind::Hash160) => a.sha256().hashed(Hash::Ripemd160),
            Op::Bitwise(gate) => a.bitwise(*gate, b),
            Op::Shift(direction) => a.slid(*direction, b),
            Op::CheckSig | Op::CheckDataSig => {
                if let (Op::CheckSig, Some(is_signed_by)) = (&node.op, self.is_signed_by) {
                    return is_signed_by(b);
                }
                let message = (node.op == Op::CheckDataSig).then(|| of[1].term());
                let ty = &self.graph[node.operands[0]].ty;
                let is_valid = self.spend.rules.is_valid(ty, a, message, b);
                self.signings.push(Signing { signature: a, message, key: b, is_valid });
                needs.push(a.len().is(0) | is_valid);
                a.len().truth()
            }
            Op::Const(..) | Op::Read(..) | Op::Record(_) | Op::Field(_) | Op::Array => {
                unreachable!()
            }
            Op::At | Op::Set | Op::Cond | Op::Eq | Op::Narrow(_) => unreachable!(),
            Op::IsSigned | Op::Assume(..) | Op::Pin(_) => unreachable!(),
        }
    }
}
