//! What the three designs have in common: the players, the scripted games, and the accounts.

use covenantry::WalletError;
use covenantry::artifact::Locking;
use covenantry::chain::Coin;
use covenantry::contracts::ownership::rules::{Board, Side, Sides, Spot};
use covenantry::contracts::ownership::trophy::{self, Transfer, Trophy};
use covenantry::prelude::*;
use covenantry::{Abi, Receipt};

use crate::common::{Fallible, Party, Stage};

/// Each game's name, and its cells in the order of play.
pub const GAMES: [(&str, &[i64]); 2] =
    [("win", &[0, 3, 1, 4, 2]), ("draw", &[0, 1, 2, 4, 3, 5, 7, 6, 8])];
/// The satoshis in a game's own coin.
pub const DEPOSIT: u64 = 1_000;

pub struct Table<'a> {
    pub stage: &'a Stage,
    pub players: [Party; 2],
    pub trophy: Artifact<Trophy>,
    pub trophy_script: Locking,
    /// The size of each transaction that was part of a move.
    sizes: Vec<usize>,
}

pub fn spot(cell: i64) -> Spot {
    Spot { row: cell / 3, column: cell % 3 }
}

pub fn side(turn: usize) -> Side {
    [Side::X, Side::O][turn % 2]
}

impl<'a> Table<'a> {
    pub fn new(stage: &'a Stage) -> Fallible<Table<'a>> {
        let trophy: Artifact<Trophy> = build_artifact(Trophy, stage.chain.target())?;
        let players: [Party; 2] = [stage.party("x")?, stage.party("o")?];
        Ok(Table { stage, players, trophy_script: trophy.locking(&())?, trophy, sizes: Vec::new() })
    }

    pub fn sides(&self) -> Sides {
        Sides { x: self.players[0].public(), o: self.players[1].public() }
    }

    /// Reports and counts a transaction of a move.
    pub fn counted<C: Abi>(
        &mut self,
        name: &str,
        result: Result<Receipt<C>, CallError>,
    ) -> Fallible<Receipt<C>> {
        let receipt: Receipt<C> = self.stage.accepted(name, result)?;
        self.sizes.push(receipt.transaction.size(self.stage.chain.target()));
        Ok(receipt)
    }

    /// Shows the end of a game. If it was won, checks the Trophy and passes it to the loser.
    pub fn close<C: Abi>(
        &self,
        name: &str,
        board: &Board,
        last: &Receipt<C>,
        game: &Instance<C>,
    ) -> Fallible {
        for row in board.cells.chunks(3) {
            self.stage
                .say(row.iter().map(|cell| [" .", " X", " O"][*cell as usize]).collect::<String>());
        }
        self.stage.say(format_args!("{name}: {:?}", board.status));
        for won in last.minted(&self.trophy) {
            self.stage.say(format_args!(
                "the Trophy comes from this game: {}",
                trophy::is_won_in(&won, game)
            ));
            let [winner, loser]: &[Party; 2] = &self.players;
            let theft: Transfer = Transfer { owner_sig: loser.sig(), to: loser.public() };
            self.stage.refused(
                "stolen-trophy",
                Check::Named("owner signed"),
                loser.call(&won, theft),
            )?;
            let gift: Transfer = Transfer { owner_sig: winner.sig(), to: loser.public() };
            self.stage.accepted(&format!("{name}/transfer"), winner.call(&won, gift))?;
            let Some(copy) = copy_of(self.stage, loser, won.coin())? else { return Ok(()) };
            let copy: Instance<Trophy> =
                self.trophy.attach_unproven(&self.stage.chain, (), copy)?;
            let gift: Transfer = Transfer { owner_sig: winner.sig(), to: loser.public() };
            self.stage.refused("copied-trophy", Check::Identity, winner.call(&copy, gift))?;
        }
        Ok(())
    }

    pub fn sum_up(&self, design: &str) {
        let moves: usize = GAMES.iter().map(|(_, cells)| cells.len()).sum();
        let (count, bytes): (usize, usize) =
            (self.sizes.len() / moves, self.sizes.iter().sum::<usize>() / moves);
        self.stage.say(format_args!("\n{design}: {count} transaction(s) and {bytes} bytes a move"));
    }
}

/// A copy of `coin` that `forger` pays for. On Bitcoin Cash there is none, since only a covenant of
/// the coin's family can make an NFT of its category.
pub fn copy_of(stage: &Stage, forger: &Party, coin: &Coin) -> Fallible<Option<OutPoint>> {
    match forger.send(vec![coin.output.clone()]) {
        Err(error @ WalletError::MissingNft(_)) => {
            stage.say(format_args!("cheat/copy: cannot be made: {error}"));
            Ok(None)
        }
        sent => Ok(Some(OutPoint::new(sent?, 0))),
    }
}
