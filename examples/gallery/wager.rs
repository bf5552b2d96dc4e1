//! Games that end in a win, a draw, a forfeit and a cancellation.

use covenantry::contracts::wager::{Cancel, Forfeit, Game, Match, Move, Wager};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

const STAKE: u64 = 25_000;
const PERIOD: u32 = 20;

pub fn play(stage: &Stage, artifact: &Artifact<Wager>) -> Fallible {
    let (alice, bob) = (stage.party("alice")?, stage.party("bob")?);
    let stake = || -> Fallible<Instance<Wager>> {
        let terms: Match =
            Match { alice: alice.public(), bob: bob.public(), period: PERIOD.into() };
        let start: Game = Game::start((stage.chain.height() + PERIOD).into());
        let mut joint =
            alice.draft_deployment(artifact, terms, start, 2 * STAKE, &[(bob.public(), STAKE)])?;
        joint.sign(&alice.key)?;
        joint.sign(&bob.key)?;
        Ok(joint.send(&stage.chain)?)
    };
    let step = |by: &Party, n: i64| Move { player_sig: by.sig(), n };
    let forfeit = |by: &Party| Forfeit { waiting_sig: by.sig() };

    for (name, moves) in [("win", &[0, 3, 1, 4, 2][..]), ("draw", &[0, 1, 2, 4, 3, 5, 7, 6, 8])] {
        let mut game = Some(stake()?);
        for ((number, &n), player) in (1..).zip(moves).zip([&alice, &bob].into_iter().cycle()) {
            let current = game.ok_or("the game ended early")?;
            game = stage
                .accepted(&format!("{name}/{number}"), player.call(&current, step(player, n)))?
                .next;
        }
    }

    let game = stake()?;
    stage.refused("out-of-turn", Check::Named("player signed"), bob.call(&game, step(&bob, 4)))?;
    let mut unseen = alice.draft(&game, step(&alice, 4))?;
    unseen.outputs.remove(1);
    stage.refused("no-notice", Check::Outputs, alice.submit(unseen))?;
    let mut hurried = alice.draft(&game.claiming(Game::start(0))?, step(&alice, 4))?;
    hurried.claim_state(game.state())?;
    stage.refused("earlier-deadline", Check::Outputs, alice.submit(hurried))?;
    let game =
        stage.accepted("forfeit/1", alice.call(&game, step(&alice, 4)))?.next.ok_or("it ended")?;
    stage.refused(
        "occupied-cell",
        Check::Named("cell is empty"),
        bob.call(&game, step(&bob, 4)),
    )?;
    stage.refused("early-forfeit", Check::TimeLock, alice.call(&game, forfeit(&alice)))?;
    let mut backdated = alice.draft(&game, forfeit(&alice))?;
    backdated.lock_time = stage.chain.height();
    stage.refused("backdated-forfeit", Check::TimeLock, alice.submit(backdated))?;
    stage.chain.mine(2 * PERIOD);
    stage.refused(
        "forfeit-by-the-late-player",
        Check::Named("waiting player signed"),
        bob.call(&game, forfeit(&bob)),
    )?;
    stage.accepted("forfeit/2", alice.call(&game, forfeit(&alice)))?;

    let game = stake()?;
    let cancel = |alice_sig: Sig, bob_sig: Sig| Cancel { alice_sig, bob_sig };
    stage.refused(
        "cancel-without-bob",
        Check::Named("bob signed"),
        alice.call(&game, cancel(alice.sig(), Sig::absent())),
    )?;
    stage.refused(
        "cancel-without-alice",
        Check::Named("alice signed"),
        bob.call(&game, cancel(bob.sig(), bob.sig())),
    )?;
    stage.accepted("cancel", alice.call(&game, cancel(alice.sig(), bob.sig())))?;
    Ok(())
}
