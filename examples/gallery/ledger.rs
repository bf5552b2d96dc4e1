//! Minting and moving balances, and rebuilding them all from the chain.

use covenantry::contracts::ledger::{
    Accounts, Authority, BALANCES, Balances, Ledger, Mint, Transfer,
};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

fn transfer(
    balances: &Balances,
    ledger: &Instance<Ledger>,
    [from, to]: [&Party; 2],
    amount: i64,
) -> Fallible<Transfer> {
    let (key, to) = (from.public(), to.public().hash160());
    Ok(balances.prove(ledger, |proofs| Transfer { key, sig: from.sig(), to, amount, proofs })?)
}

pub fn play(stage: &Stage, artifact: &Artifact<Ledger>) -> Fallible {
    let [alice, bob, carol] = [stage.party("alice")?, stage.party("bob")?, stage.party("carol")?];
    let mut balances = Balances::new(BALANCES);
    let empty = Accounts { balances: balances.root(), supply: 0 };
    let first = alice.deploy(artifact, Authority { issuer: alice.public() }, empty, 1_000)?;
    let mint = |balances: &Balances, ledger: &Instance<Ledger>, by: &Party| {
        let to = alice.public().hash160();
        balances.prove(ledger, |proofs| Mint { sig: by.sig(), to, amount: 100, proofs })
    };
    stage.refused(
        "stranger-mints",
        Check::Named("issuer signed"),
        bob.call(&first, mint(&balances, &first, &bob)?),
    )?;
    let receipt = stage.accepted("mint", alice.call(&first, mint(&balances, &first, &alice)?))?;
    let stale = balances.clone();
    balances.apply(&receipt)?;
    let mut ledger = receipt.next.ok_or("a ledger never ends")?;

    // Shown as absent, Alice's account would be made a second time.
    let proofs = Check::Named("the proofs for balances are right");
    stage.refused("false-absence", proofs, alice.call(&ledger, mint(&stale, &ledger, &alice)?))?;
    let replayed = transfer(&balances, &ledger, [&alice, &bob], 60)?;
    let moves = [
        ("transfer/new-account", [&alice, &bob], 60),
        ("transfer", [&bob, &alice], 10),
        ("transfer/to-oneself", [&bob, &bob], 50),
        ("transfer/all", [&bob, &carol], 50),
    ];
    for (case, parties, amount) in moves {
        let call = transfer(&balances, &ledger, parties, amount)?;
        let receipt = stage.accepted(case, parties[0].call(&ledger, call))?;
        balances.apply(&receipt)?;
        ledger = receipt.next.ok_or("a ledger never ends")?;
    }

    stage.refused("old-balance", proofs, alice.call(&ledger, replayed))?;
    // Shown with the proof of Bob's absence, Carol's account would be overwritten.
    let to_bob = transfer(&balances, &ledger, [&alice, &bob], 1)?;
    let overwrite = Transfer { to: carol.public().hash160(), ..to_bob };
    stage.refused("anothers-proof", proofs, alice.call(&ledger, overwrite))?;
    let overdraft = transfer(&balances, &ledger, [&alice, &bob], 51)?;
    stage.refused("overdraft", Check::Named("enough to send"), alice.call(&ledger, overdraft))?;
    let theft = Transfer { sig: bob.sig(), ..transfer(&balances, &ledger, [&alice, &bob], 50)? };
    stage.refused("theft", Check::Named("sender signed"), bob.call(&ledger, theft))?;

    let mut rebuilt = Balances::new(BALANCES);
    rebuilt.follow(&first, &stage.chain)?;
    if rebuilt.root() != ledger.state().balances {
        return Err("the chain gives another map".into());
    }
    for (name, party) in [("alice", &alice), ("bob", &bob), ("carol", &carol)] {
        let balance = rebuilt.get(party.public().hash160());
        stage.say(format_args!("  {name} has {}", balance.unwrap_or(&0)));
    }
    Ok(())
}
