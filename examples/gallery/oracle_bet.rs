//! A bet that each side wins, and one that the oracle never answers.

use covenantry::contracts::oracle_bet::{Bet, Expire, OracleBet, Settle, attestation};
use covenantry::prelude::*;

use crate::common::{Fallible, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<OracleBet>) -> Fallible {
    let (bull, bear, oracle) =
        (stage.party("bull")?, stage.party("bear")?, Key::from_seed("oracle"));
    let event = *b"the price of tea on new year 27!";
    let terms: Bet = Bet {
        oracle: oracle.public(),
        event,
        strike: 500,
        over: bull.public(),
        under: bear.public(),
        deadline: (stage.chain.height() + 100).into(),
    };
    let settle = |key: &Key, event: Hash256, price: u32| Settle {
        price: price.into(),
        oracle_sig: DataSig::by(key, &attestation(event, price)),
    };
    let attested = Check::Named("oracle attested");

    let bet = bull.deploy(artifact, terms.clone(), (), 20_001)?;
    stage.refused("own-attestation", attested, bull.call(&bet, settle(&bull.key, event, 900)))?;
    stage.refused("another-event", attested, bull.call(&bet, settle(&oracle, [1; 32], 900)))?;
    stage.refused(
        "altered-price",
        attested,
        bull.call(&bet, Settle { price: 900, ..settle(&oracle, event, 400) }),
    )?;
    stage.refused(
        "no-attestation",
        attested,
        bull.call(&bet, Settle { price: 900, oracle_sig: DataSig::absent() }),
    )?;
    let mut sore = bull.draft(&bet, settle(&oracle, event, 500))?;
    sore.outputs[0] = TxOut::p2pkh(20_001, bull.public());
    stage.refused("paid-to-the-loser", Check::Outputs, bull.submit(sore))?;
    stage.accepted("under", bear.call(&bet, settle(&oracle, event, 500)))?;

    let bet = bull.deploy(artifact, terms.clone(), (), 20_001)?;
    stage.accepted("over", bull.call(&bet, settle(&oracle, event, 501)))?;

    let bet = bull.deploy(artifact, terms, (), 20_001)?;
    stage.refused("early-expiry", Check::TimeLock, bear.call(&bet, Expire {}))?;
    stage.chain.mine(100);
    stage.accepted("expire", bear.call(&bet, Expire {}))?;
    Ok(())
}
