//! Files that the first release wrote, which every later one must open and spend.
//!
//! A new format adds a folder and keeps the old ones. `WRITE_FIXTURES=folder` writes today's.

use std::path::{Path, PathBuf};

use covenantry::prelude::*;

use crate::coins::keys;

fn file(folder: &Path, target: Target, kind: &str) -> PathBuf {
    folder.join(format!("{target}.{kind}.json"))
}

/// A game in which Alice has taken the centre.
fn write(folder: &Path, target: Target) {
    use covenantry::contracts::tictactoe_compact::{Game, Move, Players, TicTacToe};
    let (chain, [alice, bob, _]) = (MemoryProvider::new(target), keys());
    let (artifact, wallet) =
        (build_artifact(TicTacToe, target).unwrap(), Wallet::new(&chain, &alice));
    chain.fund(alice.public(), 100_000).unwrap();
    let players = Players { alice: alice.public(), bob: bob.public() };
    let game = wallet.deploy(&artifact, players, Game::START, 10_000).unwrap();
    chain.advance_time(600);
    chain.set_auto_mine(false);
    wallet.call(&game, Move { player_sig: alice.sig(), n: 4 }).unwrap();
    artifact.save(file(folder, target, "artifact")).unwrap();
    chain.save(file(folder, target, "ledger")).unwrap();
}

#[test]
fn a_stored_game_is_played_to_its_end() {
    for &target in Target::all() {
        if let Some(folder) = std::env::var_os("WRITE_FIXTURES") {
            write(folder.as_ref(), target);
        }
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
        let artifact = Artifact::load(file(&folder, target, "artifact")).unwrap();
        let chain = MemoryProvider::load(file(&folder, target, "ledger")).unwrap();
        let [alice, bob, _] = keys();
        let players = named! { alice: alice.public(), bob: bob.public() };
        let mut game =
            artifact.attach(&chain, players, OutPoint::new(chain.mempool()[0], 0)).unwrap();
        for (player, n) in [(&bob, 0), (&alice, 8), (&bob, 1), (&alice, 7), (&bob, 2)] {
            let call = DynamicCall::new("move", named! { player_sig: player.sig(), n: n });
            game = Wallet::new(&chain, &alice).call(&game, call).unwrap().next.unwrap_or(game);
        }
        assert_eq!(chain.balance(bob.public()), 10_000);
    }
}
