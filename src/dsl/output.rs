//! The outputs that an ending can prescribe. An amount outside 0 to 21 million BTC refuses the spend.

use super::bytes::{ByteString, bytes, hash160};
use super::expr::{Expr, IntoExpr, Like, handle};
use super::kind::Record;
use super::scope::{self, Origin};
use super::{Bytes, Int};
use crate::PubKey;
use crate::ir::{self, NodeId, Op, Payee, Type};

/// One output of the spending transaction, for [`outputs`](super::outputs).
#[derive(Clone, Debug)]
#[must_use = "an output is not paid until an outcome lists it"]
pub struct Output {
    pub(super) output: ir::Output,
    pub(super) origin: Origin,
    pub(super) value: Expr<Int>,
    pub(super) condition: Option<Expr<bool>>,
}

impl Output {
    #[track_caller]
    pub(super) fn new(value: impl Like<Int>, payee: Payee) -> Output {
        let value = handle(value).bounded(&Type::amount(), "an output's value");
        let output = ir::Output {
            when: None,
            value: value.id(),
            payee,
            tokens: None,
            place: scope::place(),
        };
        Output { output, origin: Origin::here(), value: Expr::wrap(value), condition: None }
    }

    /// Makes the output exist only when `condition` holds. Later outputs move up when it does not.
    #[track_caller]
    pub fn only_if(mut self, condition: impl Like<bool>) -> Output {
        let both: Expr<bool> = match self.condition {
            Some(earlier) => Expr::apply(Op::And, &[earlier.handle, handle(condition)]),
            None => Expr::wrap(handle(condition)),
        };
        (self.condition, self.output.when) = (Some(both), Some(both.handle.id()));
        self
    }
}

/// This contract again, with a new value and state. A state outside its bounds refuses the spend.
#[track_caller]
pub fn successor(value: impl Like<Int>, state: impl IntoExpr) -> Output {
    let bounds: Type = scope::state_type().unwrap_or(Type::Bool);
    let state: NodeId = handle(state).bounded(&bounds, "the next state").id();
    Output::new(value, Payee::Successor { state })
}

/// A P2PKH payment to a 20-byte key hash.
#[track_caller]
pub fn p2pkh_output(value: impl Like<Int>, key_hash: impl Like<Bytes>) -> Output {
    let hash: NodeId = handle(key_hash).bounded(&Type::bytes(20), "a key hash").id();
    Output::new(value, Payee::KeyHash { hash })
}

/// A P2PKH payment to a key.
#[track_caller]
pub fn key_output(value: impl Like<Int>, key: impl Like<PubKey>) -> Output {
    p2pkh_output(value, hash160(Expr::<PubKey>::wrap(handle(key))))
}

/// A payment to an [`Address`](crate::Address), or to any locking script of 1 to 75 bytes.
#[track_caller]
pub fn address_output(value: impl Like<Int>, address: impl Like<Bytes>) -> Output {
    let script: NodeId = handle(address).bounded(&Payee::SCRIPT, "a locking script").id();
    Output::new(value, Payee::Script { script })
}

/// An unspendable output of no value that publishes up to 75 bytes.
#[track_caller]
pub fn data_output(data: impl ByteString) -> Output {
    let bytes: NodeId = bytes(data).bounded(&Payee::DATA, "an output's data").id();
    Output::new(0, Payee::Data { bytes })
}

/// A new coin of another contract, with this state, or `()` if it has none. `id` is that
/// contract's [`Locking::id`](crate::artifact::Locking::id).
#[track_caller]
pub fn contract_output<S: IntoExpr<Kind: Record>>(
    value: impl Like<Int>,
    id: impl Like<Bytes>,
    state: S,
) -> Output {
    contract_output_as(value, id, &<S::Kind as super::Data>::ty(), state)
}

/// As [`contract_output`], where the other contract's state type is known only at run time.
#[track_caller]
pub fn contract_output_as(
    value: impl Like<Int>,
    id: impl Like<Bytes>,
    state_type: &Type,
    state: impl IntoExpr,
) -> Output {
    let id: NodeId = handle(id).bounded(&Type::bytes(32), "a contract's id").id();
    let state: NodeId = handle(state).bounded(state_type, "the other contract's state").id();
    Output::new(value, Payee::Contract { id, state, layout: state_type.clone(), is_minted: false })
}
