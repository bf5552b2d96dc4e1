//! Either player moves, in one transaction.

use covenantry::Receipt;
use covenantry::contracts::ownership::rules::{Board, Side};
use covenantry::contracts::ownership::shared::{self, Delete, Play, SharedGame};
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};
use crate::table::{DEPOSIT, GAMES, Table, side, spot};

pub fn play(stage: &Stage, artifact: &Artifact<SharedGame>) -> Fallible {
    let mut table: Table<'_> = Table::new(stage)?;
    let props: shared::Table =
        shared::Table { sides: table.sides(), trophy: table.trophy_script.id() };
    for (name, cells) in GAMES {
        let game: Instance<SharedGame> =
            table.players[0].deploy(artifact, props.clone(), Board::START, DEPOSIT)?;
        let mut game: Instance<SharedGame> = game.paying(table.trophy_script.clone());
        for (turn, cell) in cells.iter().enumerate() {
            let mark = |player: &Party, side: Side, cell: i64| {
                player.call(&game, Play { player_sig: player.sig(), side, spot: spot(cell) })
            };
            if (name, turn) == ("win", 1) {
                let [x, o]: &[Party; 2] = &table.players;
                stage.refused(
                    "off-the-board",
                    Check::Named("InvalidLocation"),
                    mark(o, Side::O, 9),
                )?;
                stage.refused("out-of-turn", Check::Named("InvalidTurn"), mark(x, Side::X, 8))?;
                stage.refused(
                    "taken-cell",
                    Check::Named("CellOccupied"),
                    mark(o, Side::O, cells[0]),
                )?;
            }
            let result: Result<Receipt<SharedGame>, CallError> =
                mark(&table.players[turn % 2], side(turn), *cell);
            let receipt: Receipt<SharedGame> =
                table.counted(&format!("{name}/{}", turn + 1), result)?;
            game = receipt.next.clone().ok_or("a game outlasts its moves")?;
            if turn + 1 == cells.len() {
                table.close(name, game.state(), &receipt, &game)?;
            }
        }
        let o: &Party = &table.players[1];
        let late: Play = Play { player_sig: o.sig(), side: Side::O, spot: spot(8) };
        stage.refused(
            &format!("after-the-{name}"),
            Check::Named("GameEnded"),
            o.call(&game, late),
        )?;
        stage.accepted(
            &format!("{name}/delete"),
            o.call(&game, Delete { player_sig: o.sig(), side: Side::O }),
        )?;
    }
    table.sum_up("shared");
    Ok(())
}
