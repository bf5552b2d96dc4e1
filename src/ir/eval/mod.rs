//! The reference evaluator, which defines what a contract means.
//!
//! A call is allowed exactly when its [`Run`] has no fault. A run carries on past a fault with
//! stand-in values, so that a refused call still has an ending and outputs to build.

mod patches;
mod timing;

use dashu_int::ops::{BitTest, UnsignedAbs};
use patches::Patches;
pub(crate) use timing::Timing;

use super::op::{MAX_BYTES, MAX_INT_BITS, Undefined};
use super::{
    Block, End, Graph, Input, Lock, Method, Node, NodeId, Op, Output, Payee, Place, Rest, Step,
    Tokens, Type, Value,
};

/// What a method is given.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub(crate) props: &'a Value,
    pub(crate) state: &'a Value,
    pub(crate) args: &'a Value,
    /// The spent coin's amount.
    pub(crate) value: u64,
    /// Without it, waits are listed and not judged.
    pub(crate) timing: Option<Timing>,
    /// The contract's id, its identity, and its companions. A filler stands for what is missing.
    pub(crate) around: &'a dyn Fn(Input) -> Option<Value>,
    /// Whether `signature, message, key` pass in a scheme that the chain has beside ECDSA.
    pub(crate) is_data_signed: fn([&[u8]; 3]) -> bool,
}

/// All that one call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run<'a> {
    /// The first reason to refuse the call. With one, the rest shows what the call would have done.
    pub(crate) fault: Option<Fault<'a>>,
    /// A position in [`Block::endings`].
    pub(crate) ending: usize,
    /// The outputs that exist, in order.
    pub(crate) outputs: Vec<Paid<'a>>,
    pub(crate) rest: Rest,
    pub(crate) waits: Vec<Waited<'a>>,
    /// The logs before the fault.
    pub(crate) logs: Vec<Logged<'a>>,
    /// The events before the fault, less any that has no value.
    pub(crate) events: Vec<(&'a Type, Value)>,
    /// The `Step::Check`s that held before the fault.
    pub(crate) passed: Vec<&'a Step>,
    /// Each node's value, if it was evaluated. A long array between two updates has none.
    pub(crate) values: Vec<Option<Value>>,
}

/// A reason to refuse a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fault<'a> {
    pub(crate) cause: Cause<'a>,
    pub(crate) place: &'a Place,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause<'a> {
    /// An argument is outside its bounds.
    Argument,
    Check {
        label: &'a str,
        condition: NodeId,
    },
    /// A partial operation has no value. `check` is the check that was being evaluated.
    Partial {
        node: NodeId,
        why: Undefined,
        check: Option<&'a str>,
    },
    Wait {
        lock: Lock,
        until: u32,
    },
}

/// An output with its parts evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Paid<'a> {
    pub(crate) value: u64,
    pub(crate) to: Recipient<'a>,
    /// Its fungible tokens, and their category unless that is the one of its own NFT.
    pub(crate) tokens: (u64, Vec<u8>),
    pub(crate) place: &'a Place,
}

/// A [`Payee`] with its parts evaluated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Recipient<'a> {
    Successor(Value),
    KeyHash(Vec<u8>),
    Script(Vec<u8>),
    Contract { id: Vec<u8>, state: Value, layout: &'a Type, is_minted: bool },
    Data(Vec<u8>),
    Pushes(Vec<u8>),
    Purse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Waited<'a> {
    pub(crate) lock: Lock,
    pub(crate) until: u32,
    pub(crate) place: &'a Place,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Logged<'a> {
    pub(crate) label: &'a str,
    pub(crate) ty: &'a Type,
    pub(crate) value: Result<Value, Undefined>,
    pub(crate) place: &'a Place,
}

/// Runs a method, letting its branches decide.
#[cfg(test)]
pub(crate) fn evaluate<'a>(method: &'a Method, call: &Call<'_>) -> Run<'a> {
    evaluate_toward(method, call, None)
}

/// Runs a method of a valid contract. Given an ending, it takes the arms that lead there whatever their conditions.
pub(crate) fn evaluate_toward<'a>(
    method: &'a Method,
    call: &Call<'_>,
    ending: Option<usize>,
) -> Run<'a> {
    let run = Run {
        fault: (!method.args.admits(call.args))
            .then_some(Fault { cause: Cause::Argument, place: &method.place }),
        ending: 0,
        outputs: Vec::new(),
        rest: Rest::Change,
        waits: Vec::new(),
        logs: Vec::new(),
        events: Vec::new(),
        passed: Vec::new(),
        values: std::iter::repeat_with(|| None).take(method.graph.len()).collect(),
    };
    let mut evaluator = Evaluator {
        graph: &method.graph,
        call,
        run,
        check: None,
        pending: Vec::with_capacity(32),
        patches: Patches::default(),
    };
    evaluator.body(&method.body, ending);
    evaluator.patches.forget(&mut evaluator.run.values);
    evaluator.run
}

struct Evaluator<'a, 'c> {
    graph: &'a Graph,
    call: &'c Call<'c>,
    run: Run<'a>,
    /// The label of the check being evaluated.
    check: Option<&'a str>,
    /// Nodes under way, each with the number of its operands that have been looked at.
    pending: Vec<(NodeId, usize)>,
    patches: Patches,
}

impl<'a> Evaluator<'a, '_> {
    fn body(&mut self, mut block: &'a Block, forced: Option<usize>) {
        loop {
            block.steps.iter().for_each(|step| self.step(step));
            match &block.end {
                End::Branches { arms, default } => {
                    block = default;
                    for arm in arms {
                        let past = self.run.ending + arm.then.ending_count();
                        if forced.map_or_else(|| self.holds(arm.when), |ending| ending < past) {
                            block = &arm.then;
                            break;
                        }
                        self.run.ending = past;
                    }
                }
                End::Outputs { outputs, rest } => {
                    self.run.rest = *rest;
                    return outputs.iter().for_each(|output| self.output(output));
                }
            }
        }
    }

    fn step(&mut self, step: &'a Step) {
        match step {
            Step::Check { label, condition, place } => {
                self.check = Some(label);
                if !self.holds(*condition) {
                    self.refuse(Cause::Check { label, condition: *condition }, place);
                } else if self.run.fault.is_none() {
                    self.run.passed.push(step);
                }
                self.check = None;
            }
            Step::Evaluate { value } => {
                self.value(*value);
            }
            Step::Wait { lock, until, place } => {
                let (lock, until): (Lock, u32) = (*lock, self.number(*until));
                self.run.waits.push(Waited { lock, until, place });
                if self.call.timing.is_some_and(|timing| !timing.satisfies(lock, until)) {
                    self.refuse(Cause::Wait { lock, until }, place);
                }
            }
            Step::Allow { .. } => {}
            Step::Log { .. } | Step::Emit { .. } if self.run.fault.is_some() => {}
            Step::Log { label, value, place } => {
                let ty = &self.graph[*value].ty;
                let value = self.observe(*value);
                self.run.logs.push(Logged { label, ty, value, place });
            }
            Step::Emit { event, .. } => {
                if let Ok(value) = self.observe(*event) {
                    self.run.events.push((&self.graph[*event].ty, value));
                }
            }
        }
    }

    fn output(&mut self, output: &'a Output) {
        if output.when.is_some_and(|when| !self.holds(when)) {
            return;
        }
        let value = self.number(output.value);
        let to = match &output.payee {
            Payee::Successor { state } => Recipient::Successor(self.value(*state).clone()),
            Payee::KeyHash { hash } => Recipient::KeyHash(self.bytes(*hash)),
            Payee::Script { script } => Recipient::Script(self.bytes(*script)),
            Payee::Data { bytes } => Recipient::Data(self.bytes(*bytes)),
            Payee::Pushes { bytes } => Recipient::Pushes(self.bytes(*bytes)),
            Payee::Purse => Recipient::Purse,
            Payee::Anchor => Recipient::Script(Payee::ANCHOR.into()),
            Payee::Contract { id, state, layout, is_minted } => {
                let id = self.bytes(*id);
                Recipient::Contract {
                    id,
                    state: self.value(*state).clone(),
                    layout,
                    is_minted: *is_minted,
                }
            }
        };
        let tokens = output.tokens.map_or_else(Default::default, |Tokens { category, amount }| {
            (self.number(amount), category.map_or_else(Vec::new, |it| self.bytes(it)))
        });
        self.run.outputs.push(Paid { value, to, tokens, place: &output.place });
    }

    fn refuse(&mut self, cause: Cause<'a>, place: &'a Place) {
        self.run.fault.get_or_insert(Fault { cause, place });
    }

    fn holds(&mut self, id: NodeId) -> bool {
        matches!(self.value(id), Value::Bool(true))
    }

    /// Only a stand-in can fail to fit.
    fn number<N: TryFrom<dashu_int::IBig> + Default>(&mut self, id: NodeId) -> N {
        self.value(id).number().and_then(|number| number.try_into().ok()).unwrap_or_default()
    }

    fn bytes(&mut self, id: NodeId) -> Vec<u8> {
        match self.value(id) {
            Value::Bytes(bytes) => bytes.clone(),
            _ => Vec::new(),
        }
    }

    /// A value that the call depends on.
    fn value(&mut self, id: NodeId) -> &Value {
        self.pending.push((id, 0));
        while let Err((node, why)) = self.resume() {
            let failed = &self.graph[node];
            self.refuse(Cause::Partial { node, why, check: self.check }, &failed.place);
            // Keeping the operand leaves the rest of the call as it would have been.
            let kept: Option<Value> = match failed.op {
                Op::Narrow(_) | Op::Set => Some(self.whole(failed.operands[0]).clone()),
                _ => None,
            };
            self.run.values[node.index()] = Some(kept.unwrap_or_else(|| failed.ty.filler()));
        }
        self.whole(id)
    }

    /// A value that is only shown: a fault here refuses nothing, and leaves no stand-in behind.
    fn observe(&mut self, id: NodeId) -> Result<Value, Undefined> {
        self.pending.push((id, 0));
        let outcome = self.resume();
        self.pending.clear();
        outcome.map(|()| self.whole(id).clone()).map_err(|(_, why)| why)
    }

    /// A node's value, with any updates that were put off made.
    fn whole(&mut self, id: NodeId) -> &Value {
        self.patches.apply(id, &mut self.run.values);
        self.known(id)
    }

    fn known(&self, id: NodeId) -> &Value {
        self.run.values[id.index()].as_ref().expect("a node is evaluated before it is read")
    }

    /// Evaluates the pending nodes, or stops at one that has no value and takes it off the list.
    fn resume(&mut self) -> Result<(), (NodeId, Undefined)> {
        while let Some((mut id, mut seen)) = self.pending.pop() {
            if self.run.values[id.index()].is_some() {
                continue;
            }
            let mut node = &self.graph[id];
            while let Some(&operand) = node.operands.get(seen) {
                if self.run.values[operand.index()].is_none() && self.is_needed(node, seen) {
                    self.pending.push((id, seen + 1));
                    (id, node, seen) = (operand, &self.graph[operand], 0);
                } else {
                    seen += 1;
                }
            }
            let value = self.combine(id, node).map_err(|why| (id, why))?;
            let value = self.run.values[id.index()].insert(value);
            // Values that have escaped their bounds could otherwise grow without end.
            if self.run.fault.is_some() && is_oversized(value) {
                *value = node.ty.filler();
            }
        }
        Ok(())
    }

    /// Whether the operand at `position` is evaluated. Those before it have been.
    fn is_needed(&self, node: &Node, position: usize) -> bool {
        let first = || self.known(node.operands[0]);
        node.op
            .guard(position)
            .is_none_or(|truth| matches!(first(), Value::Bool(it) if *it == truth))
    }

    fn combine(&mut self, id: NodeId, node: &Node) -> Result<Value, Undefined> {
        if let Op::Const(value, _) = &node.op {
            return Ok(value.clone());
        }
        if let Op::Read(input, ty) = &node.op {
            return Ok(match input {
                Input::Props => self.call.props.clone(),
                Input::State => self.call.state.clone(),
                Input::Args => self.call.args.clone(),
                Input::Value => Value::Int(self.call.value.into()),
                _ => (self.call.around)(*input).unwrap_or_else(|| ty.filler()),
            });
        }
        if node.op.is_lazy() {
            let last = (0..node.operands.len()).rfind(|at| self.is_needed(node, *at));
            let last = node.operands[last.unwrap_or(0)];
            self.patches.share(last, id);
            return Ok(self.known(last).clone());
        }
        if self.patches.may_concern(node) {
            let values = &mut self.run.values;
            if let Some(result) = self.patches.read_or_update(id, node, values) {
                return result;
            }
            node.operands.iter().for_each(|operand| self.patches.apply(*operand, values));
        }
        match node.operands.as_slice() {
            [only] => node.op.apply(&[self.known(*only)]),
            [left, right] => node.op.apply(&[self.known(*left), self.known(*right)]),
            &[signature, message, key]
                if node.op == Op::CheckDataSig
                    && let [Value::Bytes(signature), Value::Bytes(message), Value::Bytes(key)] =
                        [signature, message, key].map(|id| self.known(id))
                    && (self.call.is_data_signed)([signature, message, key]) =>
            {
                Ok(Value::Bool(true))
            }
            all => node.op.apply(&all.iter().map(|id| self.known(*id)).collect::<Vec<_>>()),
        }
    }
}

fn is_oversized(value: &Value) -> bool {
    match value {
        Value::Int(number) => number.unsigned_abs().bit_len() > MAX_INT_BITS,
        Value::Bytes(bytes) => bytes.len() > MAX_BYTES,
        _ => false,
    }
}
