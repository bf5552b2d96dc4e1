//! The games and the cheats, for whichever phrasing the parent module calls `contract`.

use covenantry::ir::Sighash;
use covenantry::prelude::*;
use covenantry::{Draft, Receipt};

use super::contract::{Game, Move, Players, TicTacToe};
use crate::common::{Fallible, Party, Stage};

const POT: u64 = 10_001;
const WIN: [i64; 5] = [0, 3, 1, 4, 2];
const DRAW: [i64; 9] = [0, 1, 2, 4, 3, 5, 7, 6, 8];

struct Table<'a> {
    stage: &'a Stage,
    artifact: &'a Artifact<TicTacToe>,
    alice: Party,
    bob: Party,
}

pub fn play(stage: &Stage, artifact: &Artifact<TicTacToe>) -> Fallible {
    let table: Table<'_> =
        Table { stage, artifact, alice: stage.party("alice")?, bob: stage.party("bob")? };
    table.game("win", &WIN)?;
    table.game("draw", &DRAW)?;
    stage.say("\n== cheats ==");
    table.forged_successors()?;
    table.forged_payouts()?;
    table.forged_contexts()?;
    table.illegal_moves()
}

fn drawn(board: [i64; 9]) -> String {
    let mark = |cell: i64| [' ', 'X', 'O'][cell as usize];
    let rows = board
        .chunks(3)
        .map(|row| format!("    {}|{}|{}\n", mark(row[0]), mark(row[1]), mark(row[2])));
    rows.collect::<Vec<String>>().join("    -+-+-\n")
}

impl Table<'_> {
    fn deploy(&self) -> Fallible<Instance<TicTacToe>> {
        let players: Players = Players { alice: self.alice.public(), bob: self.bob.public() };
        Ok(self.alice.deploy(self.artifact, players, Game::START, POT)?)
    }

    /// The move `n`, by the player whose turn it is, who also pays the fee.
    fn draft(&self, game: &Instance<TicTacToe>, n: i64) -> Fallible<Draft<TicTacToe>> {
        let player: &Party = if game.state().is_alice_turn { &self.alice } else { &self.bob };
        Ok(player.draft(game, Move { player_sig: player.sig(), n })?)
    }

    fn submit(
        &self,
        game: &Instance<TicTacToe>,
        n: i64,
    ) -> Fallible<Result<Receipt<TicTacToe>, CallError>> {
        let player: &Party = if game.state().is_alice_turn { &self.alice } else { &self.bob };
        Ok(player.submit(self.draft(game, n)?))
    }

    fn game(&self, name: &str, moves: &[i64]) -> Fallible {
        let mut game: Instance<TicTacToe> = self.deploy()?;
        self.stage.say(format_args!("\n== {name}: {POT} sats at {} ==", game.outpoint()));
        for (number, &n) in (1..).zip(moves) {
            let receipt: Receipt<TicTacToe> =
                self.stage.accepted(&format!("{name}/{number}"), self.submit(&game, n)?)?;
            let mut board: [i64; 9] = game.state().board;
            match receipt.next {
                Some(next) => (board, game) = (next.state().board, next),
                // The last move leaves no coin to read the board from.
                None => board[n as usize] = if game.state().is_alice_turn { 1 } else { 2 },
            }
            self.stage.say(drawn(board));
        }
        Ok(())
    }

    /// A new game after these moves.
    fn after(&self, name: &str, moves: &[i64]) -> Fallible<Instance<TicTacToe>> {
        let mut game: Instance<TicTacToe> = self.deploy()?;
        for (number, &n) in (1..).zip(moves) {
            let receipt: Receipt<TicTacToe> =
                self.stage.accepted(&format!("setup/{name}/{number}"), self.submit(&game, n)?)?;
            game = receipt.next.ok_or("the game ended early")?;
        }
        Ok(game)
    }

    /// Alice's move `n`, tampered with and then signed, so that it has no other fault.
    fn tampered(
        &self,
        name: &str,
        reason: Check<'_>,
        (game, n): (&Instance<TicTacToe>, i64),
        tamper: impl FnOnce(&mut Draft<TicTacToe>),
    ) -> Fallible {
        let mut draft: Draft<TicTacToe> = self.draft(game, n)?;
        tamper(&mut draft);
        self.stage.refused(name, reason, self.alice.submit(draft)).map(drop)
    }

    /// Bob makes Alice's move.
    fn out_of_turn(&self, name: &str, game: &Instance<TicTacToe>, n: i64) -> Fallible {
        let result: Result<Receipt<TicTacToe>, CallError> =
            self.bob.call(game, Move { player_sig: self.bob.sig(), n });
        // The two phrasings label their checks differently.
        let is_compact =
            |error: &CallError| error.failed_check() == Some(Check::Named("player signed"));
        let label: &str =
            if result.as_ref().is_err_and(is_compact) { "player signed" } else { "precondition" };
        self.stage.refused(name, Check::Named(label), result).map(drop)
    }

    fn forged_successors(&self) -> Fallible {
        let game: Instance<TicTacToe> = self.deploy()?;
        let other_move: Vec<TxOut> = self.draft(&game, 5)?.outputs.clone();
        self.tampered("successor-state", Check::Outputs, (&game, 4), |draft| {
            draft.outputs = other_move
        })?;
        self.tampered("successor-value", Check::Outputs, (&game, 4), |draft| {
            draft.outputs[0].value -= 1
        })?;
        self.tampered("successor-script", Check::Outputs, (&game, 4), |draft| {
            draft.outputs[0].script = self.alice.address().script().to_vec();
        })?;
        let early: Draft<TicTacToe> =
            self.alice.draft_ending(&game, Move { player_sig: self.alice.sig(), n: 4 }, 0)?;
        self.stage.refused("early-payout", Check::Outputs, self.alice.submit(early))?;
        Ok(())
    }

    fn forged_payouts(&self) -> Fallible {
        let game: Instance<TicTacToe> = self.after("win", &WIN[..4])?;
        self.tampered("short-payout", Check::Outputs, (&game, 2), |draft| {
            draft.outputs[0].value -= 1
        })?;
        self.tampered("redirected-payout", Check::Outputs, (&game, 2), |draft| {
            draft.outputs[0] = TxOut::p2pkh(POT, self.bob.public());
        })?;
        self.out_of_turn("win-out-of-turn", &game, 2)?;
        let onward: Draft<TicTacToe> =
            self.alice.draft_ending(&game, Move { player_sig: self.alice.sig(), n: 2 }, 2)?;
        self.stage.refused("move-past-a-win", Check::Outputs, self.alice.submit(onward))?;

        let game: Instance<TicTacToe> = self.after("draw", &DRAW[..8])?;
        self.out_of_turn("draw-out-of-turn", &game, 8)?;
        self.tampered("swapped-payouts", Check::Outputs, (&game, 8), |draft| {
            draft.outputs.swap(0, 1)
        })?;
        self.tampered("missing-payout", Check::Outputs, (&game, 8), |draft| {
            drop(draft.outputs.remove(1))
        })
    }

    fn forged_contexts(&self) -> Fallible {
        let (game, twin): (Instance<TicTacToe>, Instance<TicTacToe>) =
            (self.deploy()?, self.deploy()?);
        let rigged: Instance<TicTacToe> =
            game.claiming(Game { board: [1, 1, 0, 2, 2, 0, 0, 0, 0], is_alice_turn: true })?;
        self.tampered("false-state", Check::State, (&rigged, 2), |_| {})?;
        self.tampered("another-preimage", Check::Preimage, (&game, 4), |draft| {
            draft.freeze_preimage();
            draft.outputs[0] = TxOut::p2pkh(POT, self.alice.public());
        })?;
        self.tampered("sighash-none", Check::Preimage, (&game, 4), |draft| {
            draft.set_sighash(Sighash::None)
        })?;

        let mut both: Draft<TicTacToe> = self.draft(&game, 4)?;
        both.add_call(&twin, Move { player_sig: self.alice.sig(), n: 4 })?;
        both.outputs[1].value += POT / 2;
        self.stage.refused("two-games", Check::Inputs, self.alice.submit(both)).map(drop)
    }

    fn illegal_moves(&self) -> Fallible {
        let game: Instance<TicTacToe> = self.after("moves", &[4])?;
        let moves: [(&str, Sig, i64); 5] = [
            ("wrong-player", self.alice.sig(), 0),
            ("no-signature", Sig::absent(), 0),
            ("cell-minus-one", self.bob.sig(), -1),
            ("cell-nine", self.bob.sig(), 9),
            ("occupied-cell", self.bob.sig(), 4),
        ];
        let mut last: String = String::new();
        for (name, player_sig, n) in moves {
            let result: Result<Receipt<TicTacToe>, CallError> =
                self.bob.call(&game, Move { player_sig, n });
            // The two phrasings label their checks differently.
            let error: Option<CallError> = result.as_ref().err().cloned();
            let reason: Check<'_> =
                error.as_ref().and_then(CallError::failed_check).unwrap_or(Check::Argument);
            last = self.stage.refused(name, reason, result)?.to_string();
        }
        self.stage.say(format_args!("\nThe last of those in full:\n\n{last}"));
        Ok(())
    }
}
