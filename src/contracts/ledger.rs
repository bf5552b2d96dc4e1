//! A ledger in the manner of ERC-20: one coin, whose state stands for every account's balance.

use super::token::Units;
use crate::prelude::*;

/// The depth of the tree, which has room for 4,095 accounts with a balance.
pub const DEPTH: usize = 12;
/// The name of its one map.
pub const BALANCES: &str = "balances";

/// Every balance, kept off chain. Start with [`Balances::new`]`(`[`BALANCES`]`)`.
pub type Balances = KeyedMap<Balance, DEPTH>;
/// An account with nothing has no entry.
pub type Balance = Int<1, { i64::MAX }>;
/// What a call shows of one account.
pub type Proof = MapProof<Balance, DEPTH>;

record! {
    /// A change of owner. Tokens that are minted come from 20 zeros.
    pub Moved { from: KeyHash, to: KeyHash, amount: Units }
}

contract! {
    /// Balances that their owners can transfer.
    pub Ledger {
        /// Who may mint.
        props Authority { issuer: PubKey }
        /// The root of the [`Balances`], and their sum.
        state Accounts { balances: Hash256, supply: Units } =
            Accounts { balances: Balances::new(BALANCES).root(), supply: 0 };
        /// Makes tokens.
        method Mint { sig: Sig, to: KeyHash, amount: Units, proofs: [Proof; 1] } => issue;
        /// Moves tokens from the account of `key`.
        method Transfer { key: PubKey, sig: Sig, to: KeyHash, amount: Units, proofs: [Proof; 2] } => transfer;
    }
}

fn issue(
    props: Expr<Authority>,
    state: Expr<Accounts>,
    args: Expr<Mint>,
    _: Ctx,
) -> Outcome<Accounts> {
    let mut balances = Map::open(BALANCES, state.balances, args.proofs);
    balances.update(args.to, |had| entry(had.unwrap_or(0) + args.amount));
    next(expr!(Accounts { balances: balances.root(), supply: state.supply + args.amount }))
        .check("issuer signed", check_sig(args.sig, props.issuer))
        .emit(expr!(Moved { from: [0_u8; 20], to: args.to, amount: args.amount }))
}

fn transfer(
    _: Expr<Authority>,
    state: Expr<Accounts>,
    args: Expr<Transfer>,
    _: Ctx,
) -> Outcome<Accounts> {
    let (from, to, amount) = (hash160(args.key), args.to, args.amount);
    let mut balances = Map::open(BALANCES, state.balances, args.proofs);
    let had = balances.update(from, |had| entry(had.unwrap_or(0) - amount)).before;
    balances.update(to, |had| entry(had.unwrap_or(0) + amount));
    next(expr!(Accounts { balances: balances.root(), ..state }))
        .check("enough to send", had.unwrap_or(0).ge(amount))
        .check("sender signed", check_sig(args.sig, args.key))
        .emit(expr!(Moved { from, to, amount }))
}

fn entry(balance: Expr<Int>) -> Expr<Option<Balance>> {
    cond(balance.gt(0), expr!(Some(balance)), expr!(None))
}
