//! CashTokens: the fungible tokens that Bitcoin Cash itself accounts for.

use super::expr::{Expr, Like, handle, lit};
use super::{Bytes, Ctx, Int, Output, cond};
use crate::ir::{Holder, Input, Op, Payee, Tokens, Type, tokens};

/// A number of fungible CashTokens.
pub type TokenAmount = Int<0, { i64::MAX }>;

impl Ctx {
    /// The fungible tokens in this coin. If the contract has an identity, they are of its own
    /// category, and its deployment makes all 2^63 − 1 of them. Bitcoin Cash only.
    #[track_caller]
    pub fn tokens(self) -> Expr<Int> {
        Expr::apply(Op::Read(Input::Tokens(Holder::Coin), tokens::amount()), &[])
    }

    /// The [category](crate::chain::Category::to_bytes) of this coin's tokens or its NFT, or no
    /// bytes if it has neither. Bitcoin Cash only.
    #[track_caller]
    pub fn category(self) -> Expr<Bytes> {
        Expr::apply(Op::Read(Input::Category(Holder::Coin), tokens::CATEGORY), &[])
    }

    /// The fungible tokens in the contract's [purse](purse_output). Bitcoin Cash only.
    #[track_caller]
    pub fn purse_tokens(self) -> Expr<Int> {
        Expr::apply(Op::Read(Input::Tokens(Holder::Purse), tokens::amount()), &[])
    }

    /// Their category, or no bytes if the purse is empty. Bitcoin Cash only.
    #[track_caller]
    pub fn purse_category(self) -> Expr<Bytes> {
        Expr::apply(Op::Read(Input::Category(Holder::Purse), tokens::CATEGORY), &[])
    }
}

#[track_caller]
fn bounded(amount: impl Like<Int>) -> Expr<Int> {
    Expr::wrap(handle(amount).bounded(&tokens::amount(), "an output's tokens"))
}

impl Output {
    /// Makes the output carry exactly `amount` fungible tokens of `category`, or no token if that
    /// is zero. Without this an output carries none. Bitcoin Cash only.
    #[track_caller]
    pub fn with_tokens(mut self, category: impl Like<Bytes>, amount: impl Like<Int>) -> Output {
        let amount = bounded(amount);
        let category: Expr<Bytes> =
            Expr::wrap(handle(category).bounded(&Type::bytes(32), "a token category"));
        let category = cond(amount.gt(0), category, lit(Vec::<u8>::new()));
        self.output.tokens =
            Some(Tokens { category: Some(category.handle.id()), amount: amount.handle.id() });
        self
    }

    /// Makes the successor of a contract with an identity keep `amount` of its
    /// [own tokens](Ctx::tokens). Bitcoin Cash only.
    #[track_caller]
    pub fn with_own_tokens(mut self, amount: impl Like<Int>) -> Output {
        self.output.tokens = Some(Tokens { category: None, amount: bounded(amount).handle.id() });
        self
    }
}

/// The *purse*: a second coin, in which a contract with state or an identity keeps tokens of
/// another category. It comes right after the successor, and can be spent only together with that.
/// It has [`least_coin_value`] satoshis. Bitcoin Cash only.
#[track_caller]
pub fn purse_output(category: impl Like<Bytes>, amount: impl Like<Int>) -> Output {
    Output::new(least_coin_value(), Payee::Purse).with_tokens(category, amount)
}

/// The least satoshis at which nodes relay any coin of a contract, or any output with tokens: 1 on
/// OP_CAT Layer, 330 on tapscript and 1,092 on Bitcoin Cash. It is a constant in the script.
#[track_caller]
pub fn least_coin_value() -> Expr<Int> {
    Expr::apply(Op::Read(Input::LeastCoin, tokens::least_coin()), &[])
}
