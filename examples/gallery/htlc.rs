//! One lock is claimed, which tells the sender the secret, and another is refunded.

use bitcoin::hashes::{Hash, sha256};
use covenantry::contracts::htlc::{Claim, Htlc, Refund, Swap};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Htlc>) -> Fallible {
    let (sender, receiver) = (stage.party("sender")?, stage.party("receiver")?);
    let secret = *b"thirty-two bytes nobody guesses!";
    let swap: Swap = Swap {
        sender: sender.public(),
        receiver: receiver.public(),
        hash: sha256::Hash::hash(&secret).to_byte_array(),
        deadline: (stage.chain.height() + 100).into(),
    };
    let claim = |by: &Party, secret: [u8; 32]| Claim { receiver_sig: by.sig(), secret };
    let refund = |by: &Party| Refund { sender_sig: by.sig() };

    let lock = sender.deploy(artifact, swap.clone(), (), 50_000)?;
    stage.refused(
        "wrong-secret",
        Check::Named("secret is right"),
        receiver.call(&lock, claim(&receiver, [0; 32])),
    )?;
    stage.refused(
        "copied-secret",
        Check::Named("receiver signed"),
        sender.call(&lock, claim(&sender, secret)),
    )?;
    stage.accepted("claim", receiver.call(&lock, claim(&receiver, secret)))?;
    let seen: Claim = lock.follow(&stage.chain)?.calls[0].args().ok_or("it was not a claim")?;
    stage.say(format_args!(
        "  the sender reads the secret: {}",
        String::from_utf8_lossy(&seen.secret)
    ));

    let lock = sender.deploy(artifact, swap, (), 50_000)?;
    stage.refused("early-refund", Check::TimeLock, sender.call(&lock, refund(&sender)))?;
    let mut backdated = sender.draft(&lock, refund(&sender))?;
    backdated.lock_time = 0;
    stage.refused("backdated-refund", Check::TimeLock, sender.submit(backdated))?;
    stage.chain.mine(100);
    stage.refused(
        "refund-to-the-receiver",
        Check::Named("sender signed"),
        receiver.call(&lock, refund(&receiver)),
    )?;
    stage.accepted("refund", sender.call(&lock, refund(&sender)))?;
    Ok(())
}
