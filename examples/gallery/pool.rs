//! Funding a pool, trading both ways, and withdrawing.

use covenantry::Receipt;
use covenantry::contracts::pool::{
    Books, FEE_PER_THOUSAND, Fund, LOCKED_SHARES, Pair, Pool, Swap, Withdraw,
};
use covenantry::contracts::token::{Holding, Token, Transfer, owner};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};
use crate::token::{Follow, Issuer, NOBODY, Pass, counterfeit, held_by, join, signed};

/// A pool, and the coin of tokens that it owns.
struct Venue {
    pool: Instance<Pool>,
    reserve: Instance<Token>,
}

impl Venue {
    /// What a call leaves, in which `reserve` came right before the pool.
    fn after(receipt: &Receipt<Pool>, reserve: &Instance<Token>) -> Fallible<Venue> {
        Ok(Venue {
            pool: receipt.next.clone().ok_or("a pool never ends")?,
            reserve: reserve.observe(&receipt.transaction)?.next.ok_or("a reserve stays")?,
        })
    }

    fn tokens(&self) -> i64 {
        self.pool.state().tokens
    }

    /// The reserve, with `change` tokens more.
    fn changed(&self, change: i64) -> Holding {
        Holding { amount: self.tokens() + change, ..*self.reserve.state() }
    }

    fn sats(&self, change: i64) -> i64 {
        self.pool.value() as i64 + change
    }
}

/// The most that a pool gives from `to`, for `paid` added to `from`.
pub fn quote(paid: i64, from: i64, to: i64) -> i64 {
    let counted = paid * (1_000 - FEE_PER_THOUSAND);
    counted * to / (from * 1_000 + counted)
}

pub fn play(stage: &Stage, pools: &Artifact<Pool>) -> Fallible {
    let tokens = build_artifact(Token, pools.target())?;
    let (script, mut issuer) = (tokens.locking(&())?, Issuer::new(stage, "issuer", &tokens)?);
    let (founder, trader) = (stage.party("founder")?, stage.party("trader")?);
    let pair = Pair { contract: script.id(), token: issuer.token()? };
    let pool = founder
        .deploy(pools, pair, Books { tokens: 0, shares: 0 }, stage.least_coin())?
        .paying(script);
    let name = pool.name().ok_or("a pool has an identity")?;

    let coin = issuer.mint(stage, "mint/founder", held_by(&founder, 50_000))?;
    let fund =
        Fund { sats: 100_000, shares: 100_000 - LOCKED_SHARES, funder: owner(founder.public()) };
    let deposit = signed(&founder, [Holding { owner: name, amount: 50_000 }, NOBODY]);
    let opened = stage.accepted("open", founder.joint(&pool, fund).with(&coin, deposit).send())?;
    let shares = opened.minted(&tokens).pop().ok_or("funding mints shares")?;
    let venue = Venue::after(&opened, &coin)?;

    let coin = issuer.mint(stage, "mint/trader", held_by(&trader, 5_000))?;
    let add = |shares: i64, tokens: i64| {
        let fund = Fund { sats: venue.sats(10_000), shares, funder: owner(trader.public()) };
        let send = signed(&trader, [venue.changed(tokens), held_by(&trader, 5_000 - tokens)]);
        trader.joint(&venue.pool, fund).with(&venue.reserve, send).with(&coin, join(&trader)).send()
    };
    stage.refused("too-many-shares", Check::Named("shares are paid for"), add(10_001, 5_000))?;
    stage.refused("too-few-tokens", Check::Named("shares are paid for"), add(10_000, 4_999))?;
    cheat_on_the_reserve(stage, &venue, &trader, &coin, &shares, &founder)?;
    let venue = Venue::after(&stage.accepted("fund", add(10_000, 5_000))?, &venue.reserve)?;

    let bought = quote(11_000, venue.sats(0), venue.tokens());
    let buy = |tokens: i64| {
        let send = signed(&trader, [venue.changed(-tokens), held_by(&trader, tokens)]);
        trader
            .joint(&venue.pool, Swap { sats: venue.sats(11_000) })
            .with(&venue.reserve, send)
            .send()
    };
    stage.refused("one-token-more", Check::Named("the product holds"), buy(bought + 1))?;
    let receipt = stage.accepted("swap/buy", buy(bought))?;
    stage.say(format_args!("  11000 sats buy {bought} tokens"));
    let coin = venue.reserve.observe(&receipt.transaction)?.successors().remove(1);
    let venue = Venue::after(&receipt, &venue.reserve)?;

    let earned = quote(bought, venue.tokens(), venue.sats(0));
    let sell = |sats: i64| {
        let swap = trader.joint(&venue.pool, Swap { sats: venue.sats(-sats) });
        let send = signed(&trader, [venue.changed(bought), NOBODY]);
        swap.with(&venue.reserve, send).with(&coin, join(&trader)).send()
    };
    stage.refused("one-sat-more", Check::Named("the product holds"), sell(earned + 1))?;
    let venue = Venue::after(&stage.accepted("swap/sell", sell(earned))?, &venue.reserve)?;
    stage.say(format_args!("  {bought} tokens sell for {earned} sats"));

    let worthless =
        issuer.mint(stage, "mint/not-shares", held_by(&founder, shares.state().amount))?;
    withdraw(stage, &venue, &founder, &shares, &worthless)
}

fn withdraw(
    stage: &Stage,
    venue: &Venue,
    founder: &Party,
    shares: &Instance<Token>,
    worthless: &Instance<Token>,
) -> Fallible {
    let count = shares.state().amount;
    let part = venue.tokens() * count / venue.pool.state().shares;
    let burn = || Transfer { burnt: count, ..signed(founder, [NOBODY, NOBODY]) };
    let take = |tokens: i64, coin: &Instance<Token>, send: Transfer| {
        let payout = signed(founder, [venue.changed(-tokens), held_by(founder, tokens)]);
        founder.joint(&venue.pool, Withdraw {}).with(&venue.reserve, payout).with(coin, send).send()
    };
    stage.refused(
        "more-than-a-part",
        Check::Named("a fair part"),
        take(part + 1, shares, burn()),
    )?;
    stage.refused("other-shares", Check::Named("its own shares"), take(part, worthless, burn()))?;
    let keep = signed(founder, [held_by(founder, count), NOBODY]);
    stage.refused(
        "keep-the-shares",
        Check::Named("the shares are burnt"),
        take(part, shares, keep),
    )?;
    forge_beside(stage, venue, founder, worthless)?;
    let left =
        Venue::after(&stage.accepted("withdraw", take(part, shares, burn()))?, &venue.reserve)?;
    stage.say(format_args!("  {} sats and {} tokens are left", left.pool.value(), left.tokens()));
    Ok(())
}

/// Each method, with the thief's `coin` of 5,000 in the reserve's place, and with the reserve
/// sent to the thief.
fn cheat_on_the_reserve(
    stage: &Stage,
    venue: &Venue,
    thief: &Party,
    coin: &Instance<Token>,
    shares: &Instance<Token>,
    funder: &Party,
) -> Fallible {
    let false_reserve = signed(thief, [Holding { amount: 5_000, ..venue.changed(0) }, NOBODY]);
    let theft = signed(thief, [held_by(thief, venue.tokens()), NOBODY]);
    let cheats = [
        ("false-reserve", "its own reserve", coin, false_reserve),
        ("take-the-reserve", "the reserve stays", &venue.reserve, theft),
    ];
    for (cheat, check, coin, send) in cheats {
        let (pool, sats, check) = (&venue.pool, venue.sats(0), Check::Named(check));
        let swap = thief.joint(pool, Swap { sats }).with(coin, send.clone());
        stage.refused(&format!("swap/{cheat}"), check, swap.send())?;
        let fund = thief.joint(pool, Fund { sats, shares: 0, funder: owner(thief.public()) });
        stage.refused(&format!("fund/{cheat}"), check, fund.with(coin, send.clone()).send())?;
        let burn = Transfer { burnt: shares.state().amount, ..signed(funder, [NOBODY, NOBODY]) };
        let withdraw = thief.joint(pool, Withdraw {}).with(coin, send).with(shares, burn);
        stage.refused(&format!("withdraw/{cheat}"), check, withdraw.send())?;
    }

    let (pool, sats, fake) =
        (&venue.pool, venue.sats(0), counterfeit(stage, thief, venue.changed(0))?);
    let real = Check::Named("the input 1 before is a Token");
    stage.refused(
        "swap/forgery",
        real,
        thief.joint(pool, Swap { sats }).with(&fake, Pass {}).send(),
    )?;
    let fund = thief.joint(pool, Fund { sats, shares: 0, funder: owner(thief.public()) });
    stage.refused("fund/forgery", real, fund.with(&fake, Pass {}).send())?;
    Ok(())
}

/// A forgery in the place of the reserve, and of the shares. It follows the forger's own `coin`.
fn forge_beside(stage: &Stage, venue: &Venue, forger: &Party, coin: &Instance<Token>) -> Fallible {
    let fake = counterfeit(stage, forger, venue.changed(0))?;
    let follow = || Follow { token: coin.locking().id() };
    let keep = |coin: &Instance<Token>| signed(forger, [coin.state().clone(), NOBODY]);
    let withdraw = || forger.joint(&venue.pool, Withdraw {});
    let [first, second] =
        ["the input 1 before is a Token", "the input 2 before is a Token"].map(Check::Named);
    let as_reserve = withdraw().with(&fake, follow()).with(coin, keep(coin));
    stage.refused("withdraw/forgery", first, as_reserve.send())?;
    let as_shares = withdraw().with(&venue.reserve, keep(&venue.reserve)).with(&fake, follow());
    stage.refused("withdraw/forged-shares", second, as_shares.with(coin, keep(coin)).send())?;

    let alone = |call: Follow| forger.joint(&fake, call).with(coin, keep(coin)).send();
    stage.refused("follow-another", first, alone(Follow { token: [0; 32] }))?;
    stage.accepted("forge/beside", alone(follow()))?;
    Ok(())
}
