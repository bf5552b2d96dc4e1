//! Three grants, each claimed once.

use covenantry::contracts::airdrop::{Airdrop, Claim, Grant, Grants, Unclaimed};
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Airdrop>) -> Fallible {
    let (sponsor, mallory) = (stage.party("sponsor")?, stage.party("mallory")?);
    let grants = [("ann", 3_000), ("ben", 5_000), ("cat", 2_000)]
        .map(|(name, amount)| Grant { recipient: Key::from_seed(name).public().hash160(), amount });
    let mut tree = Grants::new(grants.iter().map(Grant::leaf))?;
    let airdrop = sponsor.deploy(artifact, (), Unclaimed { root: tree.root() }, 10_000)?;
    let unclaimed = Check::Named("grant is unclaimed");

    let first = Claim { grant: grants[0].clone(), proof: tree.proof(0)? };
    let more = Claim { grant: Grant { amount: 3_001, ..grants[0].clone() }, ..first.clone() };
    stage.refused("larger-amount", unclaimed, mallory.call(&airdrop, more))?;
    let stolen = Grant { recipient: mallory.public().hash160(), ..grants[0].clone() };
    stage.refused(
        "other-recipient",
        unclaimed,
        mallory.call(&airdrop, Claim { grant: stolen, ..first.clone() }),
    )?;
    let mut redirected = mallory.draft(&airdrop, first.clone())?;
    redirected.outputs[1] = TxOut::p2pkh(3_000, mallory.public());
    stage.refused("redirected", Check::Outputs, mallory.submit(redirected))?;

    let mut airdrop = Some(airdrop);
    for (index, grant) in (0..).zip(grants) {
        let claim = Claim { grant, proof: tree.proof(index)? };
        let current = airdrop.ok_or("it ran out early")?;
        airdrop = stage
            .accepted(&format!("claim/{}", index + 1), sponsor.call(&current, claim.clone()))?
            .next;
        tree.set(index, b"")?;
        if let Some(rest) = &airdrop {
            stage.refused(
                &format!("claim-{}-again", index + 1),
                unclaimed,
                mallory.call(rest, claim),
            )?;
        }
    }
    Ok(())
}
