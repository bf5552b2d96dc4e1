//! Two sellers, and a buyer who fills both orders at once.

use covenantry::contracts::market::{Cancel, Fill, Goods, Offer, Order, Take};
use covenantry::contracts::token::{Holding, Token};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};
use crate::token::{Issuer, NOBODY, Pass, counterfeit, held_by, signed};

/// An order, and the coin of tokens that it owns.
struct Stall {
    order: Instance<Order>,
    stock: Instance<Token>,
}

impl Stall {
    fn holding(&self, amount: i64) -> Holding {
        Holding { amount, ..*self.stock.state() }
    }
}

pub fn play(stage: &Stage, orders: &Artifact<Order>) -> Fallible {
    let tokens = build_artifact(Token, orders.target())?;
    let mut issuer = Issuer::new(stage, "issuer", &tokens)?;
    let goods = Goods { contract: tokens.locking(&())?.id(), token: issuer.token()? };
    let (seller, buyer) = (stage.party("seller")?, stage.party("buyer")?);
    let mut open = |case: &str, price: i64| -> Fallible<Stall> {
        let coin = issuer.mint(stage, &format!("mint/{case}"), held_by(&seller, 100))?;
        let offer = Offer { seller: seller.public(), price, left: 100 };
        let order = seller.deploy(orders, goods.clone(), offer, stage.least_coin())?;
        let stock = Holding { owner: order.name().ok_or("an order has an identity")?, amount: 100 };
        let listed = seller.call(&coin, signed(&seller, [stock, NOBODY]));
        let stock = stage.accepted(&format!("list/{case}"), listed)?.next.ok_or("no stock")?;
        Ok(Stall { order, stock })
    };
    // Even one token's price is no dust.
    let price = stage.least_coin().max(10) as i64;
    let (first, second) = (open("first", price)?, open("second", price)?);
    let gift = issuer.mint(stage, "mint/gift", first.holding(1))?;
    cheat(stage, &buyer, [&first, &second], &gift)?;

    let both = buyer
        .joint(&first.order, Fill {})
        .with(&first.stock, signed(&buyer, [first.holding(70), held_by(&buyer, 30)]))
        .with(&second.order, Fill {})
        .with(&second.stock, signed(&buyer, [second.holding(40), held_by(&buyer, 60)]));
    let both = stage.accepted("fill-two", both.send())?;
    stage.say(format_args!("  the seller gets {} sats in all", both.paid_to(seller.public())));
    let later = |stall: &Stall| -> Fallible<Stall> {
        Ok(Stall {
            order: stall.order.observe(&both.transaction)?.next.ok_or("the order ended")?,
            stock: stall.stock.observe(&both.transaction)?.next.ok_or("the stock ended")?,
        })
    };
    let (first, second) = (later(&first)?, later(&second)?);

    let rest = signed(&buyer, [held_by(&buyer, 70), NOBODY]);
    stage.accepted("take", buyer.joint(&first.order, Take {}).with(&first.stock, rest).send())?;
    let cancel = |party: &Party| {
        let back = signed(party, [held_by(party, 40), NOBODY]);
        party.joint(&second.order, Cancel { sig: party.sig() }).with(&second.stock, back).send()
    };
    stage.refused("stranger-cancels", Check::Named("seller signed"), cancel(&buyer))?;
    stage.accepted("cancel", cancel(&seller))?;
    Ok(())
}

/// Each stall has 100 tokens at one price. `gift` is one more token that the first owns.
fn cheat(
    stage: &Stage,
    buyer: &Party,
    [first, second]: [&Stall; 2],
    gift: &Instance<Token>,
) -> Fallible {
    let buy = |stall: &Stall, count: i64| {
        signed(buyer, [stall.holding(100 - count), held_by(buyer, count)])
    };
    let grab = |amount| signed(buyer, [held_by(buyer, amount), NOBODY]);
    let filling = |send| buyer.joint(&first.order, Fill {}).with(&first.stock, send);
    stage.refused("no-order", Check::Named("owner agrees"), buyer.call(&first.stock, grab(100)))?;
    let mut cheap = filling(buy(first, 30)).draft()?;
    cheap.outputs[3].value -= 1;
    stage.refused("underpay", Check::Outputs, buyer.submit(cheap))?;
    let both_mine = signed(buyer, [held_by(buyer, 99), held_by(buyer, 1)]);
    stage.refused("keep-the-rest", Check::Named("the rest stays"), filling(both_mine).send())?;
    stage.refused(
        "buy-nothing",
        Check::Named("something is bought"),
        filling(buy(first, 0)).send(),
    )?;

    let mut once = filling(buy(first, 30))
        .with(&second.order, Fill {})
        .with(&second.stock, buy(second, 30))
        .draft()?;
    once.outputs.remove(7);
    stage.refused("one-payment-for-two", Check::Outputs, buyer.submit(once))?;

    let (order, fake) = (&first.order, counterfeit(stage, buyer, first.holding(100))?);
    let real = Check::Named("the input 1 before is a Token");
    stage.refused(
        "fill-a-forgery",
        real,
        buyer.joint(order, Fill {}).with(&fake, Pass {}).send(),
    )?;
    stage.refused(
        "take-a-forgery",
        real,
        buyer.joint(order, Take {}).with(&fake, Pass {}).send(),
    )?;
    let cancel = buyer.joint(order, Cancel { sig: buyer.sig() });
    stage.refused("cancel-a-forgery", real, cancel.with(&fake, Pass {}).send())?;

    let own = Check::Named("its own tokens");
    stage.refused(
        "close-on-a-gift",
        own,
        buyer.joint(&first.order, Take {}).with(gift, grab(1)).send(),
    )?;
    let swapped =
        buyer.joint(&first.order, Fill {}).with(gift, signed(buyer, [first.holding(1), NOBODY]));
    stage.refused("fill-from-a-gift", own, swapped.send())?;
    let beside = filling(buy(first, 1)).with(gift, grab(1));
    stage.refused("slip-out-beside", Check::Named("owner agrees"), beside.send())?;
    Ok(())
}
