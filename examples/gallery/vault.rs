//! A thief's request is cancelled, and the owner's goes through.

use covenantry::contracts::vault::{Cancel, Custody, Request, Status, Vault, Withdraw};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Vault>) -> Fallible {
    let (owner, guard, thief) =
        (stage.party("owner")?, stage.party("guard")?, stage.party("thief")?);
    let custody = Custody { owner: owner.public(), canceller: guard.public(), delay: 144 };
    let vault = owner.deploy(artifact, custody, Status::IDLE, 100_000)?;
    let request = |by: &Party, to: &Party| Request {
        owner_sig: by.sig(),
        destination: to.public().hash160(),
    };
    let cancel = |by: &Party| Cancel { cancel_sig: by.sig() };
    let pending = Check::Named("withdrawal is pending");

    stage.chain.mine(144);
    stage.refused("withdraw-unasked", pending, thief.call(&vault, Withdraw {}))?;
    stage.refused("cancel-nothing", pending, guard.call(&vault, cancel(&guard)))?;
    stage.refused(
        "request-without-the-key",
        Check::Named("owner signed"),
        thief.call(&vault, request(&thief, &thief)),
    )?;

    stage.say("The thief has stolen the owner's key.");
    let vault = stage
        .accepted("request/1", thief.call(&vault, request(&owner, &thief)))?
        .next
        .ok_or("emptied")?;
    stage.refused("withdraw-at-once", Check::TimeLock, thief.call(&vault, Withdraw {}))?;
    let mut hasty = thief.draft(&vault, Withdraw {})?;
    hasty.inputs[0].sequence = 1;
    stage.refused("shorter-delay", Check::TimeLock, thief.submit(hasty))?;
    let vault =
        stage.accepted("cancel", guard.call(&vault, cancel(&guard)))?.next.ok_or("emptied")?;

    let vault = stage
        .accepted("request/2", owner.call(&vault, request(&owner, &owner)))?
        .next
        .ok_or("emptied")?;
    stage.refused(
        "second-request",
        Check::Named("vault is idle"),
        thief.call(&vault, request(&owner, &thief)),
    )?;
    stage.refused(
        "cancel-without-the-key",
        Check::Named("canceller signed"),
        thief.call(&vault, cancel(&thief)),
    )?;
    stage.chain.mine(144);
    let mut redirected = thief.draft(&vault, Withdraw {})?;
    redirected.outputs[0] = TxOut::p2pkh(100_000, thief.public());
    stage.refused("redirected", Check::Outputs, thief.submit(redirected))?;
    stage.accepted("withdraw", owner.call(&vault, Withdraw {}))?;
    Ok(())
}
