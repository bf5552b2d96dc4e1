//! The spending transaction itself: its fee, its lock time, its digest and its data.

use super::bytes::{ByteString, bytes, concat};
use super::expr::{Expr, Like, handle, lit};
use super::outcome::ending;
use super::{Bytes, Ctx, Int, Outcome, Output, cond, min, scope};
use crate::ir::{Input, Lock, Op, Payee, Rest, Type, spend};

#[track_caller]
fn read<K: super::Kind>(input: Input) -> Expr<K> {
    Expr::apply(Op::Read(input, spend::type_of(input).expect("it is a fact of the spend")), &[])
}

impl Ctx {
    /// The transaction's lock time, as a height that the chain has reached. The spender may name
    /// any earlier one, so it never shows that a deadline is still ahead.
    ///
    /// Every call of a method that reads it must have a height there, and a sequence that leaves
    /// it in force. See [`Instance::with_lock_time`](crate::Instance::with_lock_time).
    #[track_caller]
    pub fn lock_height(self) -> Expr<Int> {
        read(Input::LockTime(Lock::Height))
    }

    /// As [`lock_height`](Ctx::lock_height), for a Unix time that the median time has passed.
    #[track_caller]
    pub fn lock_time(self) -> Expr<Int> {
        read(Input::LockTime(Lock::Time))
    }

    /// The 32 bytes that a signature of this input over the whole transaction signs. They cover no
    /// argument, so arguments can sign them: see [`Draft::digest`](crate::Draft::digest). They do
    /// cover the outputs, so no output can depend on them.
    #[track_caller]
    pub fn digest(self) -> Expr<Bytes> {
        read(Input::Digest)
    }
}

/// An ending whose fee comes out of the coin, so that the caller needs no coin of their own. The
/// transaction has no other input, and no output but `remainder`'s and then `payouts`.
///
/// The spender chooses a fee of at most `most` satoshis, and at most one bitcoin, or the check
/// "the fee is within its bound" fails. `remainder` is given what the fee and the payouts leave,
/// and must pay exactly that.
#[track_caller]
pub fn fee_from_coin<S>(
    most: impl Like<Int>,
    remainder: impl FnOnce(Expr<Int>) -> Output,
    payouts: impl IntoIterator<Item = Output>,
) -> Outcome<S> {
    let (fee, payouts): (Expr<Int>, Vec<Output>) =
        (read(Input::Fee), payouts.into_iter().collect());
    let mut left: Expr<Int> = Expr::apply(Op::Read(Input::Value, Type::amount()), &[]);
    for Output { value, condition, .. } in &payouts {
        left = left - condition.map_or(*value, |exists| cond(exists, *value, 0));
    }
    let left = handle(left - fee).bounded(&Type::amount(), "what is left of the coin");
    let first = remainder(Expr::wrap(left));
    if first.output.value != left.id() || first.condition.is_some() {
        scope::fail("the remainder's output must always pay the amount that it is given".into());
    }
    ending([first].into_iter().chain(payouts), Rest::Nothing)
        .check("the fee is within its bound", fee.le(most) & fee.le(spend::MAX_FEE as i64))
}

/// A pay-to-anchor output, which anybody can spend in a child that adds to the fee. Nodes relay one
/// of 240 satoshis or more. Tapscript only.
#[track_caller]
pub fn anchor_output(value: impl Like<Int>) -> Output {
    Output::new(value, Payee::Anchor)
}

/// An unspendable output of no value that publishes each of `items` as a push of its own. On
/// tapscript they take at most 82 bytes, with one more for each, or two for one of over 75.
#[track_caller]
pub fn pushes_output(items: impl IntoIterator<Item = impl ByteString>) -> Output {
    let mut all: Option<Expr<Bytes>> = None;
    for item in items {
        let item: Expr<Bytes> = Expr::wrap(bytes(item));
        let push = concat(push_prefix(item), item);
        all = Some(all.map_or(push, |earlier| concat(earlier, push)));
    }
    let all = all.unwrap_or(lit(Vec::<u8>::new()));
    Output::new(0, Payee::Pushes { bytes: all.handle.id() })
}

/// The shortest opcode and count that push as many bytes as `item` has.
#[track_caller]
fn push_prefix(item: Expr<Bytes>) -> Expr<Bytes> {
    /// The most bytes that each form pushes, its opcode, and the width of its count.
    const FORMS: [(usize, &[u8], usize); 4] =
        [(75, &[], 1), (0xff, &[0x4c], 1), (0xffff, &[0x4d], 2), (0xffff_ffff, &[0x4e], 4)];
    let (shortest, longest) = item.handle.ty().and_then(|ty| ty.lengths()).unwrap_or_default();
    let [first, last] = [shortest, longest].map(|length| FORMS.partition_point(|it| it.0 < length));
    let mut prefix = None;
    for &(most, opcode, width) in FORMS[first..=last].iter().rev() {
        let length = if longest > most { min(item.len(), most as i64) } else { item.len() };
        let form = concat(opcode.to_vec(), length.to_bytes(width));
        prefix = Some(prefix.map_or(form, |longer| cond(item.len().le(most as i64), form, longer)));
    }
    prefix.expect("some form fits")
}
