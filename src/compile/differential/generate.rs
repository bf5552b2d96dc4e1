//! Random well-typed contracts that use every operation and outcome.

use super::dice::Dice;
use crate::dsl::Definition;
use crate::ir::{
    Arm, Block, Direction, End, Gate, Graph, HashKind, Input, Lock, Method, NodeId, Op, Output,
    Payee, Place, Rest, Seat, Step, Type, Value,
};

pub fn contract(dice: &mut Dice) -> Definition {
    loop {
        let mut definition = Definition::new("Random")
            .props(dice.record("Props", 0, 2))
            .state(dice.record("State", usize::from(dice.is_dense), 2));
        for index in 0..dice.pick(&[1, 1, 1, 2, 3]) {
            let method = method_among(dice, &definition, index, Seat::default(), &[], |_, _| {});
            definition.contract.methods.push(method);
        }
        if definition.validate().is_ok() {
            return definition;
        }
    }
}

/// A method that may also read `others`, and whose body `finish` may change.
pub fn method_among(
    dice: &mut Dice,
    definition: &Definition,
    index: usize,
    seat: Seat,
    others: &[(Input, Type)],
    finish: impl FnOnce(&mut Writer<'_>, &mut Block),
) -> Method {
    let crate::ir::Contract { props, state, place, .. } = &definition.contract;
    let mut fields: Vec<Type> =
        (0..dice.below(4) + usize::from(dice.is_dense)).map(|_| dice.ty(1)).collect();
    fields.extend((0..dice.below(3)).map(|_| dice.signature_type()));
    fields.extend(dice.one_in(25).then_some(Type::DataSig));
    let args =
        Type::record("Args", fields.into_iter().enumerate().map(|(at, ty)| (format!("a{at}"), ty)));
    let mut writer =
        Writer { dice, graph: Graph::default(), place, state, pool: vec![], signatures: vec![] };
    let inputs = [
        (Input::Props, props),
        (Input::State, state),
        (Input::Args, &args),
        (Input::Value, &Type::amount()),
    ];
    for (input, ty) in inputs.into_iter().chain(others.iter().map(|(input, ty)| (*input, ty))) {
        let whole = writer.node(Op::Read(input, ty.clone()), &[]);
        writer.expose(whole);
    }
    if writer.dice.is_dense {
        writer.idioms();
    }
    let mut body = writer.block(2);
    finish(&mut writer, &mut body);
    Method {
        name: format!("m{index}"),
        args,
        seat,
        graph: writer.graph,
        body,
        place: place.clone(),
    }
}

pub struct Writer<'a> {
    pub dice: &'a mut Dice,
    pub graph: Graph,
    place: &'a Place,
    state: &'a Type,
    /// Expressions to use again.
    pool: Vec<NodeId>,
    /// Signatures that have not been tried against a key.
    signatures: Vec<NodeId>,
}

impl Writer<'_> {
    pub fn node(&mut self, op: Op, operands: &[NodeId]) -> NodeId {
        self.graph.push(op, operands.to_vec(), self.place.clone()).unwrap()
    }

    pub fn ty(&self, id: NodeId) -> Type {
        self.graph[id].ty.clone()
    }

    pub fn expose(&mut self, id: NodeId) {
        match self.ty(id) {
            Type::Sig(_) | Type::DataSig => return self.signatures.push(id),
            Type::Record(shape) => (0..shape.fields.len()).for_each(|index| {
                let field = self.node(Op::Field(index), &[id]);
                self.expose(field);
            }),
            _ => {}
        }
        self.pool.extend((!self.ty(id).holds_signature()).then_some(id));
    }

    fn constant(&mut self, ty: &Type) -> NodeId {
        let value = self.dice.value(ty, false);
        self.node(Op::Const(value, ty.clone()), &[])
    }

    pub fn number(&mut self, number: impl Into<dashu_int::IBig>) -> NodeId {
        let number = number.into();
        self.node(Op::Const(Value::Int(number.clone()), Type::int(number.clone(), number)), &[])
    }

    pub fn pooled(&mut self, suits: impl Fn(&Type) -> bool) -> Option<NodeId> {
        let suitable: Vec<NodeId> =
            self.pool.iter().copied().filter(|id| suits(&self.graph[*id].ty)).collect();
        (!suitable.is_empty()).then(|| self.dice.pick(&suitable))
    }

    /// An expression of `like`'s shape, with any bounds.
    fn expr(&mut self, like: &Type, depth: usize) -> NodeId {
        let is_like = |ty: &Type| ty.join(like).is_some();
        if depth == 0 || self.dice.one_in(if self.dice.is_dense { 2 } else { 5 }) {
            return match self.pooled(is_like) {
                Some(found) if !self.dice.one_in(5) => found,
                _ => self.constant(like),
            };
        }
        let array = self.pooled(|ty| matches!(ty, Type::Array(element, _) if is_like(element)));
        let id = match (self.dice.below(10), array, like) {
            (0, ..) => {
                let operands =
                    [self.truth(depth - 1), self.expr(like, depth - 1), self.expr(like, depth - 1)];
                self.node(Op::Cond, &operands)
            }
            (1 | 2, Some(array), _) => {
                let index = self.index(array, depth - 1);
                self.node(Op::At, &[array, index])
            }
            (.., Type::Bool) => self.boolean(depth - 1),
            (.., Type::Int(_)) => self.integer(depth - 1),
            (.., Type::Bytes { .. }) => self.string(depth - 1),
            (3..=7, _, Type::Array(element, _)) => {
                let array = self.expr(like, depth - 1);
                let operands =
                    [array, self.index(array, depth - 1), self.fitted(element, depth - 1)];
                self.node(Op::Set, &operands)
            }
            (.., Type::Array(..) | Type::Record(_)) => {
                let parts: Vec<NodeId> = like
                    .parts()
                    .into_iter()
                    .map(|part| self.fitted(part, depth.min(2) - 1))
                    .collect();
                self.node(
                    if let Type::Array(..) = like { Op::Array } else { Op::Record(like.clone()) },
                    &parts,
                )
            }
            _ => self.expr(like, 0),
        };
        self.expose(id);
        id
    }

    /// An expression that is mostly, but not always, within `bounds`.
    pub fn fitted(&mut self, bounds: &Type, depth: usize) -> NodeId {
        let mut id = self.expr(bounds, depth);
        match bounds {
            _ if bounds.covers(&self.ty(id)) || self.dice.one_in(5) => {}
            Type::Int(range) => {
                for (op, limit) in [(Op::Min, &range.max), (Op::Max, &range.min)] {
                    let limit = self.number(limit.clone());
                    id = self.node(op, &[id, limit]);
                }
            }
            _ => id = self.pooled(|ty| bounds.covers(ty)).unwrap_or_else(|| self.constant(bounds)),
        }
        id
    }

    pub fn within(&mut self, bounds: &Type, depth: usize) -> NodeId {
        let id = self.fitted(bounds, depth);
        if bounds.covers(&self.ty(id)) { id } else { self.node(Op::Narrow(bounds.clone()), &[id]) }
    }

    fn index(&mut self, array: NodeId, depth: usize) -> NodeId {
        let bounds = Type::int(0, self.ty(array).parts().len() - 1);
        if self.dice.one_in(3) { self.constant(&bounds) } else { self.fitted(&bounds, depth) }
    }

    pub fn truth(&mut self, depth: usize) -> NodeId {
        self.expr(&Type::Bool, depth.max(1))
    }

    fn int(&mut self, depth: usize) -> NodeId {
        let like = Type::Int(self.dice.range());
        self.expr(&like, depth)
    }

    fn bytes(&mut self, depth: usize) -> NodeId {
        let like = self.dice.bytes_type();
        self.expr(&like, depth)
    }

    /// At most seven bytes, since each takes tapscript a hundred to work on.
    fn short_bytes(&mut self, depth: usize) -> NodeId {
        let bytes = self.bytes(depth);
        let (min, max) = self.ty(bytes).lengths().unwrap();
        if max <= 7 {
            return bytes;
        }
        let operands = [bytes, self.number(0), self.number(min.clamp(1, 7))];
        self.node(Op::Slice, &operands)
    }

    fn boolean(&mut self, depth: usize) -> NodeId {
        let (op, operands) = match self.dice.below(12) {
            0 | 1 if !self.signatures.is_empty() => return self.signed(depth),
            0 | 2 => (Op::Not, vec![self.truth(depth)]),
            3 | 4 => {
                (self.dice.pick(&[Op::And, Op::Or]), vec![self.truth(depth), self.truth(depth)])
            }
            5 | 6 => {
                let one = self.pooled(|_| true).unwrap();
                (Op::Eq, vec![one, self.expr(&self.ty(one), depth)])
            }
            7 if let Some(array) =
                self.pooled(|ty| matches!(ty, Type::Array(cell, 4..) if !cell.is_aggregate())) =>
            {
                return self.formula(array);
            }
            _ => {
                (self.dice.pick(&[Op::Lt, Op::Le, Op::Eq]), vec![self.int(depth), self.int(depth)])
            }
        };
        self.node(op, &operands)
    }

    fn signed(&mut self, depth: usize) -> NodeId {
        let (signature, key) = (self.signatures.pop().unwrap(), self.expr(&Type::PubKey, depth));
        if self.ty(signature) != Type::DataSig {
            if self.dice.is_dense {
                // Another branch may then try it against another key.
                self.signatures.push(signature);
            }
            return self.node(Op::CheckSig, &[signature, key]);
        }
        let message = self.constant(&Type::bytes(1));
        self.node(Op::CheckDataSig, &[signature, message, key])
    }

    /// One test over groups of cells, as board games have.
    fn formula(&mut self, array: NodeId) -> NodeId {
        let Type::Array(cell, length) = self.ty(array) else { unreachable!() };
        let (wanted, is_negated) = (self.fitted(&cell, 1), self.dice.one_in(2));
        let (outer, inner) =
            self.dice.pick(&[(Op::Or, Op::And), (Op::Or, Op::And), (Op::And, Op::Or)]);
        let (size, stride) = (1 + self.dice.below(5), 1 + self.dice.below(2));
        let mut clauses = Vec::new();
        for _ in 0..2 + self.dice.below(20) {
            let first = self.dice.below(length.saturating_sub((size - 1) * stride).max(1));
            let tests: Vec<NodeId> = (0..size)
                .map(|step| {
                    let index = self.number((first + step * stride) % length);
                    let cell = self.node(Op::At, &[array, index]);
                    let test = self.node(Op::Eq, &[cell, wanted]);
                    if is_negated { self.node(Op::Not, &[test]) } else { test }
                })
                .collect();
            clauses.extend(
                tests.into_iter().reduce(|all, test| self.node(inner.clone(), &[all, test])),
            );
        }
        clauses.into_iter().reduce(|all, clause| self.node(outer.clone(), &[all, clause])).unwrap()
    }

    fn integer(&mut self, depth: usize) -> NodeId {
        let (op, operands) = match self.dice.below(16) {
            0 => (Op::Abs, vec![self.int(depth)]),
            1 => (
                Op::Ordinal,
                vec![
                    self.pooled(|ty| matches!(ty, Type::Enum(_)))
                        .unwrap_or_else(|| self.truth(depth)),
                ],
            ),
            2 => (Op::Len, vec![self.bytes(depth)]),
            3 => {
                let bounds = Type::Bytes { min: self.dice.below(3), max: 2 + self.dice.below(7) };
                (Op::FromBytes, vec![self.within(&bounds, depth)])
            }
            4 => {
                let bounds = Type::Int(self.dice.range());
                return self.within(&bounds, depth);
            }
            _ => {
                let ops = [
                    Op::Add,
                    Op::Add,
                    Op::Sub,
                    Op::Sub,
                    Op::Mul,
                    Op::Mul,
                    Op::Div,
                    Op::Rem,
                    Op::Min,
                    Op::Max,
                ];
                (self.dice.pick(&ops), vec![self.int(depth), self.int(depth)])
            }
        };
        let id = self.node(op, &operands);
        // Most authors bound what tapscript could not hold.
        if self.ty(id).range().unwrap().bits() > 80 && !self.dice.one_in(10) {
            operands[0]
        } else {
            id
        }
    }

    fn string(&mut self, depth: usize) -> NodeId {
        let (op, operands) = match self.dice.below(10) {
            8 => {
                let gate = self.dice.pick(&[Gate::And, Gate::Or, Gate::Xor]);
                (Op::Bitwise(gate), vec![self.short_bytes(depth), self.short_bytes(depth)])
            }
            9 => {
                let direction = self.dice.pick(&[Direction::Left, Direction::Right]);
                let (bytes, counts) = (self.short_bytes(depth), Type::int(0, 40));
                (Op::Shift(direction), vec![bytes, self.fitted(&counts, depth)])
            }
            0 | 1 => (Op::Concat, vec![self.bytes(depth), self.bytes(depth)]),
            2 | 3 => {
                let whole = self.bytes(depth);
                let bounds = Type::int(0, self.ty(whole).lengths().unwrap().1 / 2);
                (Op::Slice, vec![whole, self.fitted(&bounds, depth), self.fitted(&bounds, depth)])
            }
            4 | 5 => {
                let width = self.dice.below(10);
                (
                    Op::ToBytes(width),
                    vec![self.fitted(&Type::Int(crate::ir::Range::unsigned(width)), depth)],
                )
            }
            6 => (Op::KeyBytes, vec![self.expr(&Type::PubKey, depth)]),
            _ => {
                let kind = self.dice.pick(&[
                    HashKind::Sha256,
                    HashKind::Hash256,
                    HashKind::Ripemd160,
                    HashKind::Hash160,
                ]);
                (Op::Hash(kind), vec![self.bytes(depth)])
            }
        };
        self.node(op, &operands)
    }

    fn block(&mut self, depth: usize) -> Block {
        let steps = (0..self.dice.pick(&[0, 0, 0, 1, 1, 2])).map(|_| self.step()).collect();
        let end = if depth > 0 && self.dice.one_in(4 - depth) {
            let mut arms: Vec<Arm> = (0..1 + self.dice.below(2))
                .map(|_| Arm { when: self.truth(3), then: self.block(depth - 1) })
                .collect();
            if self.dice.is_dense && self.dice.one_in(3) {
                arms.insert(0, Arm { when: self.truth(2), then: arms[0].then.clone() });
            }
            End::Branches { arms, default: Box::new(self.block(depth - 1)) }
        } else {
            self.ending()
        };
        Block { steps, end, place: self.place.clone() }
    }

    fn step(&mut self) -> Step {
        let place = self.place.clone();
        match self.dice.below(12) {
            0 => Step::Evaluate { value: self.int(3) },
            1 => {
                let lock = self.dice.pick(
                    &[[Lock::Height, Lock::Time]; 3]
                        .into_iter()
                        .chain([[Lock::Blocks, Lock::Intervals]])
                        .flatten()
                        .collect::<Vec<_>>(),
                );
                Step::Wait { lock, until: self.within(&lock.bounds(), 1), place }
            }
            2..=5 if !self.signatures.is_empty() => {
                Step::Check { label: "signed".into(), condition: self.signed(2), place }
            }
            _ => Step::Check { label: "holds".into(), condition: self.truth(3), place },
        }
    }

    fn ending(&mut self) -> End {
        let place = self.place.clone();
        let continues = self.dice.one_in(2);
        let mut outputs = Vec::new();
        for position in 0..usize::from(continues) + self.dice.below(if continues { 2 } else { 3 }) {
            let is_successor = continues && position == 0;
            let payee = match self.dice.below(3) {
                _ if is_successor => Payee::Successor { state: self.within(self.state, 3) },
                0 if !continues => Payee::Data { bytes: self.within(&Payee::DATA, 3) },
                1 => Payee::Script { script: self.within(&Payee::SCRIPT, 3) },
                _ => Payee::KeyHash { hash: self.within(&Type::bytes(20), 2) },
            };
            let when = (!is_successor && self.dice.one_in(4)).then(|| self.truth(2));
            let value = self.within(&Type::int(0, 1_u64 << 46), 3);
            outputs.push(Output { when, value, payee, tokens: None, place: place.clone() });
        }
        End::Outputs {
            outputs,
            rest: if !continues && self.dice.one_in(4) { Rest::Free } else { Rest::Change },
        }
    }
}
