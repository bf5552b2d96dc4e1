//! Somebody with no coin at all makes each payment, and cannot take a satoshi.

use covenantry::contracts::stipend::{Pay, Plan, Schedule, Stipend};
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Stipend>) -> Fallible {
    let (patron, student) = (stage.party("patron")?, Key::from_seed("student"));
    let key = Key::from_seed("passer-by");
    let passer_by = Wallet::new(stage.chain.clone(), key.clone());
    let due = stage.chain.tip()?.height + 10;
    let plan = Plan { payee: student.public(), amount: 20_000, period: 144, max_fee: 3_000 };
    let stipend = patron.deploy(artifact, plan, Schedule { due: due.into() }, 60_000)?;

    stage.refused("too-early", Check::TimeLock, passer_by.call(&stipend, Pay {}))?;
    stage.chain.mine(10);
    let within_bound = Check::Named("the fee is within its bound");
    stage.refused(
        "fee-over-bound",
        within_bound,
        passer_by.call(&stipend.with_fee(3_001), Pay {}),
    )?;

    let honest = passer_by.draft(&stipend.with_fee(3_000), Pay {})?;
    let mut burnt = honest.clone();
    burnt.outputs[0].value -= 1;
    stage.refused("hidden-fee", Check::Outputs, passer_by.submit(burnt))?;
    let mut skimmed = honest.clone();
    skimmed.outputs.insert(2, TxOut::p2pkh(600, key.public()));
    stage.refused("fee-kept-as-change", Check::Outputs, passer_by.submit(skimmed))?;
    let mut redirected = honest.clone();
    redirected.outputs[1] = TxOut::p2pkh(20_000, key.public());
    stage.refused("redirected", Check::Outputs, passer_by.submit(redirected))?;
    let mut crowded = honest;
    crowded.add_input(stage.chain.fund(patron.public(), 1_000)?);
    stage.refused("second-input", Check::Inputs, patron.submit(crowded))?;

    let stipend = stage.accepted("pay/1", passer_by.call(&stipend, Pay {}))?.next.ok_or("ended")?;
    stage.refused("twice-in-a-period", Check::TimeLock, passer_by.call(&stipend, Pay {}))?;
    let mut unlocked = passer_by.draft(&stipend, Pay {})?;
    unlocked.lock_time = due;
    stage.refused("earlier-lock-time", Check::TimeLock, passer_by.submit(unlocked))?;

    stage.chain.mine(144);
    let dearest = passer_by.call(&stipend.with_fee(3_000), Pay {});
    let stipend = stage.accepted("pay/2", dearest)?.next.ok_or("ended")?;
    stage.chain.mine(144);
    let greedy = passer_by.call(&stipend.with_fee(3_001), Pay {});
    stage.refused("last-fee-over-bound", within_bound, greedy)?;
    stage.accepted("pay/last", passer_by.call(&stipend, Pay {}))?;
    Ok(())
}
