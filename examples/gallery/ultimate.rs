//! A game in which each player takes the first cell that is allowed.

use covenantry::contracts::ultimate::{ANY_BOARD, Game, Move, OPEN, Players, Ultimate};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

pub fn play(stage: &Stage, artifact: &Artifact<Ultimate>) -> Fallible {
    let (alice, bob): (Party, Party) = (stage.party("alice")?, stage.party("bob")?);
    let players: Players = Players { alice: alice.public(), bob: bob.public() };
    let mut game: Instance<Ultimate> = alice.deploy(artifact, players, Game::START, 10_001)?;
    let mut tried_a_closed_board: bool = false;
    for number in 1.. {
        let state: &Game = game.state();
        let (player, other) = if state.is_alice_turn { (&alice, &bob) } else { (&bob, &alice) };
        let mark = |by: &Party, board: i64, cell: i64| {
            by.call(&game, Move { player_sig: by.sig(), board, cell })
        };
        if number == 2 {
            stage.refused(
                "another-board",
                Check::Named("board is the forced one"),
                mark(player, 5, 5),
            )?;
            stage.refused("occupied-cell", Check::Named("cell is empty"), mark(player, 0, 0))?;
            stage.refused("out-of-turn", Check::Named("player signed"), mark(other, 0, 1))?;
            stage.refused("cell-nine", Check::Argument, mark(player, 0, 9))?;
        }
        let closed: Option<usize> = state.results.iter().position(|result| *result != OPEN);
        if let Some(closed) = closed.filter(|_| state.forced == ANY_BOARD && !tried_a_closed_board)
        {
            stage.refused(
                "closed-board",
                Check::Named("board is open"),
                mark(player, closed as i64, 8),
            )?;
            tried_a_closed_board = true;
        }

        let (board, cell): (i64, i64) = first_allowed(state).ok_or("no move is left")?;
        match stage.accepted(&format!("move/{number}"), mark(player, board, cell))?.next {
            Some(next) => game = next,
            None => break,
        }
    }
    stage.say(format_args!("\nBefore the last move:\n{}", drawn(game.state())));
    Ok(())
}

fn first_allowed(game: &Game) -> Option<(i64, i64)> {
    (0..81).map(|at| (at / 9, at % 9)).find(|&(board, cell)| {
        [ANY_BOARD, board].contains(&game.forced)
            && game.results[board as usize] == OPEN
            && game.boards[board as usize][cell as usize] == 0
    })
}

fn drawn(game: &Game) -> String {
    let mut text: String = String::new();
    for (row, column) in (0..81).map(|at| (at / 9, at % 9)) {
        let cell: i64 = game.boards[row / 3 * 3 + column / 3][row % 3 * 3 + column % 3];
        text.push_str([" .", " X", " O"][cell as usize]);
        text.push_str(match (row, column) {
            (2 | 5, 8) => "\n-------+-------+-------\n",
            (_, 8) => "\n",
            (_, 2 | 5) => " |",
            _ => "",
        });
    }
    text
}
