//! Signature checks. Each is false only for an absent signature: a wrong one refuses the spend.

use super::bytes::{ByteString, bytes};
use super::expr::{Expr, IntoExpr, Like, handle};
use super::{Array, Int};
use crate::PubKey;
use crate::abi::{DataSig, Sig};
use crate::ir::Op;

/// Whether the holder of `key` signed the spending transaction.
#[track_caller]
pub fn check_sig(sig: impl Like<Sig>, key: impl Like<PubKey>) -> Expr<bool> {
    Expr::apply(Op::CheckSig, &[handle(sig), handle(key)])
}

/// Whether the holder of `key` signed `message`. Not on tapscript.
///
/// Such a signature is good wherever the message is, so the message should name its occasion.
#[track_caller]
pub fn check_data_sig(
    sig: impl Like<DataSig>,
    message: impl ByteString,
    key: impl Like<PubKey>,
) -> Expr<bool> {
    Expr::apply(Op::CheckDataSig, &[handle(sig), bytes(message), handle(key)])
}

/// Whether at least `needed` of `keys` signed. There is one signature for each key, in the same
/// order, and it is [absent](Sig::absent) for those who did not sign.
#[track_caller]
pub fn check_multisig(
    needed: impl Like<Int>,
    sigs: impl IntoExpr<Kind: Array<Element = Sig>>,
    keys: impl IntoExpr<Kind: Array<Element = PubKey>>,
) -> Expr<bool> {
    let mut signed: Vec<Expr<Int>> = Vec::new();
    for (sig, key) in sigs.into_expr().pairs(keys.into_expr()) {
        signed.push(check_sig(sig, key).to_int());
    }
    super::array::total(signed).ge(needed)
}
