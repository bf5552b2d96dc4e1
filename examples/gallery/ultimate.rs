//! A game in which each player takes the first cell that is allowed, and one that is drawn.

use covenantry::contracts::ultimate::{ANY_BOARD, Game, Move, OPEN, Players, Ultimate};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};

/// Each move's board and cell.
const DRAW: &str = "33 38 83 37 70 08 84 43 34 45 50 03 35 54 46 68 85 57 74 40 07 77 78 42 \
    27 48 06 65 53 26 67 52 21 11 16 62 20 04 17 13 25 56 10 02 24 05 15 12 18";

pub fn play(stage: &Stage, artifact: &Artifact<Ultimate>) -> Fallible {
    let (alice, bob) = (stage.party("alice")?, stage.party("bob")?);
    let players = Players { alice: alice.public(), bob: bob.public() };
    let mut game = alice.deploy(artifact, players, Game::START, 10_001)?;
    let mut tried_a_closed_board = false;
    for number in 1.. {
        let state = game.state();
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
        let closed = state.results.iter().position(|result| *result != OPEN);
        if let Some(closed) = closed
            && state.forced == ANY_BOARD
            && !tried_a_closed_board
        {
            stage.refused(
                "closed-board",
                Check::Named("board is open"),
                mark(player, closed as i64, 8),
            )?;
            tried_a_closed_board = true;
        }

        let (board, cell) = first_allowed(state).ok_or("no move is left")?;
        match stage.accepted(&format!("move/{number}"), mark(player, board, cell))?.next {
            Some(next) => game = next,
            None => break,
        }
    }
    stage.say(format_args!("\nBefore the last move:\n{}", drawn(game.state())));

    let mut game = Some(alice.deploy(artifact, game.props(), Game::START, 10_001)?);
    for ((number, digits), player) in
        (1..).zip(DRAW.split(' ')).zip([&alice, &bob].into_iter().cycle())
    {
        let spot: i64 = digits.parse()?;
        let call = Move { player_sig: player.sig(), board: spot / 10, cell: spot % 10 };
        let result = player.call(&game.ok_or("the game ended early")?, call);
        game = stage.accepted(&format!("draw/{number}"), result)?.next;
    }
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
        let cell = game.boards[row / 3 * 3 + column / 3][row % 3 * 3 + column % 3];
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
