//! Two bids and a close.

use covenantry::contracts::auction::{Auction, Bid, Close, Lead, Terms};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Auction>) -> Fallible {
    let (seller, alice, bob) = (stage.party("seller")?, stage.party("alice")?, stage.party("bob")?);
    let terms = Terms { auctioneer: seller.public(), deadline: 800_000 };
    let reserve = Lead { leader: seller.public().hash160() };
    let auction = seller.deploy(artifact, terms, reserve, 1_000)?;
    let bid = |bidder: &Party, amount: i64| Bid { bidder: bidder.public().hash160(), amount };
    let close = |party: &Party| Close { auctioneer_sig: party.sig() };

    let auction =
        stage.accepted("bid/1", alice.call(&auction, bid(&alice, 5_000)))?.next.ok_or("closed")?;
    stage.refused(
        "equal-bid",
        Check::Named("bid is higher"),
        bob.call(&auction, bid(&bob, 5_000)),
    )?;
    let short_hash = DynamicCall::new("bid", named! { bidder: [7_u8; 19], amount: 6_000 });
    stage.refused("short-hash", Check::Argument, bob.call(&auction, short_hash))?;
    let mut unpaid = bob.draft(&auction, bid(&bob, 8_000))?;
    unpaid.outputs[0].value = 5_001;
    stage.refused("unpaid-bid", Check::Outputs, bob.submit(unpaid))?;
    let mut kept = bob.draft(&auction, bid(&bob, 8_000))?;
    kept.outputs[1] = TxOut::p2pkh(5_000, bob.public());
    stage.refused("kept-refund", Check::Outputs, bob.submit(kept))?;

    stage.refused("early-close", Check::TimeLock, seller.call(&auction, close(&seller)))?;
    let mut backdated = seller.draft(&auction, close(&seller))?;
    backdated.lock_time = stage.chain.height();
    stage.refused("backdated-close", Check::TimeLock, seller.submit(backdated))?;

    stage.chain.advance_to_height(800_000);
    let auction =
        stage.accepted("bid/2", bob.call(&auction, bid(&bob, 8_000)))?.next.ok_or("closed")?;
    stage.refused(
        "closed-by-a-bidder",
        Check::Named("auctioneer signed"),
        bob.call(&auction, close(&bob)),
    )?;
    let mut unlocked = seller.draft(&auction, close(&seller))?;
    unlocked.inputs[0].sequence = u32::MAX;
    stage.refused("final-sequence", Check::TimeLock, seller.submit(unlocked))?;
    stage.accepted("close", seller.call(&auction, close(&seller)))?;
    Ok(())
}
