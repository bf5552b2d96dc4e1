//! Funding a pool of a CashToken, trading both ways, and withdrawing.

use covenantry::chain::{Category, Token};
use covenantry::contracts::cash_pool::{Books, CashPool, Fund, Pair, Swap, Withdraw};
use covenantry::contracts::pool::LOCKED_SHARES;
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};
use crate::pool::quote;

/// Its satoshis and its tokens.
fn reserves(pool: &Instance<CashPool>) -> (i64, i64) {
    let tokens = pool.purse().and_then(|purse| purse.output.token()).map_or(0, |it| it.amount);
    (pool.value() as i64, tokens as i64)
}

pub fn play(stage: &Stage, pools: &Artifact<CashPool>) -> Fallible {
    let (founder, trader) = (stage.party("founder")?, stage.party("trader")?);
    let gold = founder.create_tokens(60_000, None)?;
    founder.send_tokens(&trader.token_address(), &Token::fungible(gold, 10_000))?;
    let pair = Pair { token: gold.to_bytes() };
    let pool = founder.deploy(pools, pair, Books { shares: 0 }, stage.least_coin())?;
    let shares = Category::from_bytes(pool.identity().ok_or("a pool has an identity")?);
    let next = |name: &str, call| -> Fallible<Instance<CashPool>> {
        Ok(stage.accepted(name, call)?.next.ok_or("a pool never ends")?)
    };

    let open = Fund { sats: 100_000, tokens: 50_000, shares: 100_000 - LOCKED_SHARES };
    let pool = next("open", founder.call(&pool, open))?;
    let add = |shares, tokens| trader.call(&pool, Fund { sats: 110_000, tokens, shares });
    let paid_for = Check::Named("shares are paid for");
    stage.refused("too-many-shares", paid_for, add(10_001, 55_000))?;
    stage.refused("too-few-tokens", paid_for, add(10_000, 54_999))?;
    let pool = next("fund", add(10_000, 55_000))?;

    let (sats, tokens) = reserves(&pool);
    let bought = quote(11_000, sats, tokens);
    let buy = |bought| Swap { sats: sats + 11_000, tokens: tokens - bought };
    let holds = Check::Named("the product holds");
    stage.refused("one-token-more", holds, trader.call(&pool, buy(bought + 1)))?;
    let lead = trader.create_tokens(tokens as u64, None)?;
    let mut swapped = trader.draft(&pool, buy(0))?;
    let own = trader
        .coins()?
        .into_iter()
        .find(|it| it.output.token().is_some_and(|it| it.category == lead));
    swapped.add_input(own.ok_or("the trader has the lead")?);
    let purse = &mut swapped.outputs[1];
    *purse = purse.clone().with_token(&Token::fungible(lead, tokens as u64));
    stage.refused("lead-for-gold", Check::Outputs, trader.submit(swapped))?;
    let pool = next("swap/buy", trader.call(&pool, buy(bought)))?;
    stage.say(format_args!("  11000 sats buy {bought} tokens"));

    let (sats, tokens) = reserves(&pool);
    let earned = quote(bought, tokens, sats);
    let sell = |earned| trader.call(&pool, Swap { sats: sats - earned, tokens: tokens + bought });
    stage.refused("one-sat-more", holds, sell(earned + 1))?;
    let pool = next("swap/sell", sell(earned))?;
    stage.say(format_args!("  {bought} tokens sell for {earned} sats"));

    let held = founder.token_balance(shares)? as i64;
    let mut kept = founder.draft(&pool, Withdraw { shares: held })?;
    kept.outputs[0].data.clone_from(&pool.coin().output.data);
    stage.refused("keep-the-shares", Check::Outputs, founder.submit(kept))?;
    let pool = next("withdraw", founder.call(&pool, Withdraw { shares: held }))?;
    let (sats, tokens) = reserves(&pool);
    stage.say(format_args!("  {sats} sats and {tokens} tokens are left"));
    stage.say(format_args!("  the founder has {} tokens", founder.token_balance(gold)?));
    Ok(())
}
