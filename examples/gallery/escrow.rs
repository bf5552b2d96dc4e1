//! A sale that both sides are happy with, and one that the arbiter decides.

use covenantry::contracts::escrow::{Escrow, Parties, Settle, Verdict};
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Escrow>) -> Fallible {
    let (buyer, seller, arbiter) =
        (stage.party("buyer")?, stage.party("seller")?, stage.party("arbiter")?);
    let parties =
        Parties { buyer: buyer.public(), seller: seller.public(), arbiter: arbiter.public() };
    let release = |sigs: [Sig; 3]| Settle { verdict: Verdict::Release, sigs };
    let two = Check::Named("two signed");

    let escrow = buyer.deploy(artifact, parties.clone(), (), 80_000)?;
    let alone = release([Sig::absent(), seller.sig(), Sig::absent()]);
    stage.refused("one-signature", two, seller.call(&escrow, alone))?;
    let twice = release([seller.sig(), seller.sig(), Sig::absent()]);
    stage.refused("one-signer-twice", two, seller.call(&escrow, twice))?;
    let mut colluding =
        seller.draft(&escrow, release([Sig::absent(), seller.sig(), arbiter.sig()]))?;
    colluding.outputs[0] = TxOut::p2pkh(80_000, arbiter.public());
    stage.refused("paid-to-the-arbiter", Check::Outputs, seller.submit(colluding))?;

    // The seller names the buyer's key, and the buyer signs the draft apart.
    let mut agreed =
        seller.draft(&escrow, release([Sig::of(buyer.public()), seller.sig(), Sig::absent()]))?;
    agreed.sign(&buyer.key)?;
    stage.accepted("release", seller.submit(agreed))?;

    let escrow = buyer.deploy(artifact, parties, (), 80_000)?;
    let decided =
        Settle { verdict: Verdict::Refund, sigs: [buyer.sig(), Sig::absent(), arbiter.sig()] };
    stage.accepted("refund", buyer.call(&escrow, decided))?;
    Ok(())
}
