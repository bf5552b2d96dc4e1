//! A fungible token. `docs/token.md` builds it step by step.
//!
//! All tokens share one script. What tells them apart is their identity, which is the
//! [name](Instance::name) of the [`Minter`] or other contract that made them.

use sha2::{Digest, Sha256};

use crate::prelude::*;
use crate::{Receipt, Signer};

/// The most coins that one [`Transfer`] spends, with its own.
pub const MOST_MERGED: usize = 4;
/// The satoshis in each coin of a token on OP_CAT Layer. On any target it is [`least_coin_value`].
pub const COIN_SATS: u64 = 1;

/// A number of tokens.
pub type Units = Int<0, { i64::MAX }>;

contract! {
    /// Makes tokens of one kind, up to a cap.
    pub Minter {
        identity Genesis;
        /// `token` is the id of the [`Token`] contract.
        props Issue { token: Hash256, issuer: PubKey, cap: Units }
        /// How many it has made.
        state Minted { total: Units } = Minted { total: 0 };
        /// Makes a new coin.
        method Mint { sig: Sig, coin: Holding } => issue;
    }
}

contract! {
    /// Some tokens, with one owner.
    pub Token {
        identity Minted;
        /// `owner` is the SHA-256 of a key, or the name of a contract's coin.
        state Holding { owner: Hash256, amount: Units }
        /// Pays this coin and those that join it to two owners, less what is burnt. A payment of
        /// nothing makes no coin. If a contract owns the coin, any key may sign.
        method Transfer { key: PubKey, sig: Sig, to: [Holding; 2], burnt: Units } => pay;
        /// Adds this coin to a later input's `Transfer`.
        method Join { key: PubKey, sig: Sig } => join;
    }
}

fn issue(terms: Expr<Issue>, minted: Expr<Minted>, args: Expr<Mint>, ctx: Ctx) -> Outcome<Minted> {
    let total = minted.total + args.coin.amount;
    outputs([
        successor(ctx.value, expr!(Minted { total })),
        mint::<Token>(least_coin_value(), terms.token, args.coin),
    ])
    .check("within the cap", total.le(terms.cap))
    .check("issuer signed", check_sig(args.sig, terms.issuer))
}

fn pay(_: Expr<()>, coin: Expr<Holding>, args: Expr<Transfer>, ctx: Ctx) -> Outcome<Holding> {
    let spent = ctx.kin(coin, MOST_MERGED).sum(|each| each.amount);
    let [first, second] = [args.to.at(0), args.to.at(1)];
    let is_kept = ctx.keeper().eq(coin.owner);
    outputs_then_any(
        [first, second].map(|to| successor(least_coin_value(), to).only_if(to.amount.gt(0))),
    )
    .check("nothing is made", spent.eq(first.amount + second.amount + args.burnt))
    .check("owner agrees", is_kept | sha256(args.key).eq(coin.owner))
    .check("the key signed", check_sig(args.sig, args.key))
}

fn join(_: Expr<()>, coin: Expr<Holding>, args: Expr<Join>, ctx: Ctx) -> Outcome<Holding> {
    ctx.defer()
        .check("owner agrees", sha256(args.key).eq(coin.owner))
        .check("the key signed", check_sig(args.sig, args.key))
}

/// The `owner` of the coins that `key` can spend.
pub fn owner(key: PubKey) -> [u8; 32] {
    Sha256::digest(key.as_bytes()).into()
}

/// The coins of the token with this identity that `owner` has, largest first.
///
/// # Errors
/// As [`Artifact::find`].
pub fn coins(
    provider: &impl Provider,
    tokens: &Artifact<Token>,
    identity: [u8; 32],
    owner: [u8; 32],
) -> Result<Vec<Instance<Token>>, CallError> {
    let mut coins = tokens.find(provider, (), identity)?;
    coins.retain(|coin| coin.state().owner == owner);
    coins.sort_by_key(|coin| std::cmp::Reverse(coin.state().amount));
    Ok(coins)
}

/// The tokens in `coins`.
pub fn balance(coins: &[Instance<Token>]) -> i128 {
    coins.iter().map(|coin| i128::from(coin.state().amount)).sum()
}

/// Pays `payment` from as many of the first `coins` as it needs, which `key` must own. The rest
/// of those goes back to `key`, as the receipt's last successor.
///
/// # Errors
/// [`CallError::Invalid`] if the first [`MOST_MERGED`] coins are too few, or as [`Wallet::call`].
pub fn transfer(
    wallet: &Wallet<impl Provider, impl Signer>,
    key: &Key,
    coins: &[Instance<Token>],
    payment: Holding,
) -> Result<Receipt<Token>, CallError> {
    let mut choices = (1..=coins.len().min(MOST_MERGED)).map(|count| &coins[..count]);
    let left =
        |spent: &[Instance<Token>]| i64::try_from(balance(spent) - i128::from(payment.amount));
    let Some((spent, amount)) =
        choices.find_map(|it| Some((it, left(it).ok().filter(|left| *left >= 0)?)))
    else {
        let held = balance(&coins[..coins.len().min(MOST_MERGED)]);
        return Err(CallError::Invalid(format!(
            "the payment is of {} tokens, and one transaction can spend {held}",
            payment.amount
        )));
    };
    let to = [payment, Holding { owner: owner(key.public()), amount }];
    let send =
        wallet.joint(&spent[0], Transfer { key: key.public(), sig: key.sig(), to, burnt: 0 });
    let join = || Join { key: key.public(), sig: key.sig() };
    spent[1..].iter().fold(send, |joint, coin| joint.with(coin, join())).send()
}
