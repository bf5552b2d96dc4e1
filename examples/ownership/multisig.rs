//! One Mark passes between the players. Its holder writes a move, and the other player places it.

use covenantry::Receipt;
use covenantry::artifact::Locking;
use covenantry::contracts::ownership::multisig::{
    self, Delete, Game, Land, Mark, MultisigGame, Place, Start, Write,
};
use covenantry::contracts::ownership::rules::Side;
use covenantry::prelude::*;

use crate::common::{Fallible, Party, Stage};
use crate::table::{DEPOSIT, GAMES, Table, side, spot};

pub fn play(stage: &Stage, artifact: &Artifact<MultisigGame>) -> Fallible {
    let mut table: Table<'_> = Table::new(stage)?;
    let marks: Artifact<Mark> = build_artifact(Mark, artifact.target())?;
    let script: Locking = marks.locking(&())?;
    let props: multisig::Table = multisig::Table {
        sides: table.sides(),
        mark: script.id(),
        trophy: table.trophy_script.id(),
    };
    for (name, cells) in GAMES {
        let x: &Party = &table.players[0];
        let game: Instance<MultisigGame> =
            x.deploy(artifact, props.clone(), Game::START, DEPOSIT)?;
        let game: Instance<MultisigGame> =
            game.paying(script.clone()).paying(table.trophy_script.clone());
        let started = stage.accepted(
            &format!("{name}/start"),
            x.call(&game, Start { player_sig: x.sig(), signer: Side::X }),
        )?;
        let mut mark: Option<Instance<Mark>> = started.minted(&marks).pop();
        let mut game: Instance<MultisigGame> = started.next.ok_or("the game goes on")?;
        for (turn, cell) in cells.iter().enumerate() {
            let holder: &Party = &table.players[turn % 2];
            let blank: Instance<Mark> = mark.ok_or("the Mark lasts as long as the game")?;
            let result = holder.call(&blank, Write { holder_sig: holder.sig(), spot: spot(*cell) });
            let written: Instance<Mark> = table
                .counted(&format!("{name}/{}/write", turn + 1), result)?
                .next
                .ok_or("writing keeps the Mark")?;
            let (holder, other): (&Party, &Party) =
                (&table.players[turn % 2], &table.players[1 - turn % 2]);
            if (name, turn) == ("win", 0) {
                let again: Write = Write { holder_sig: holder.sig(), spot: spot(8) };
                stage.refused(
                    "second-thoughts",
                    Check::Named("TriedToCheat"),
                    holder.call(&written, again),
                )?;
            }
            let place: Place = Place { player_sig: other.sig(), signer: side(turn + 1) };
            let result = other.joint(&game, place).with(&written, Land {}).send();
            let placed: Receipt<MultisigGame> =
                table.counted(&format!("{name}/{}/place", turn + 1), result)?;
            mark = written.observe(&placed.transaction)?.next;
            game = placed.next.clone().ok_or("a game outlasts its moves")?;
            if mark.is_none() {
                table.close(name, &game.state().board, &placed, &game)?;
            }
        }
        let o: &Party = &table.players[1];
        stage.accepted(
            &format!("{name}/delete"),
            o.call(&game, Delete { player_sig: o.sig(), signer: Side::O }),
        )?;
    }
    table.sum_up("multisig");
    Ok(())
}
