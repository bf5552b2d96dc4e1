//! A match of TicTacToe. All that it knows, it reads from the chain.

use covenantry::Receipt;
use covenantry::chain::{Transaction, Txid};
use covenantry::contracts::tictactoe_compact::{Game, Move, TicTacToe};
use covenantry::prelude::*;

use crate::table::{Fallible, Payout, Side, Table};

/// One transaction of a match.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub txid: Txid,
    pub vsize: usize,
    pub fee: u64,
    /// Who marked which cell. The deployment has no move.
    pub played: Option<(Side, usize)>,
    pub board: [i64; 9],
}

#[derive(Clone)]
pub struct Match {
    /// The contract's latest coin, which is spent once there is a payout.
    coin: Instance<TicTacToe>,
    pub steps: Vec<Step>,
    pub payout: Option<Payout>,
}

impl Match {
    pub fn start(table: &Table, artifact: &Artifact<TicTacToe>) -> Fallible<Match> {
        Match::follow(table, table.deploy(artifact, Game::START)?)
    }

    /// The match that was deployed as `first`, with every move since.
    pub fn follow(table: &Table, first: Instance<TicTacToe>) -> Fallible<Match> {
        let txid: Txid = first.outpoint().txid;
        let deployment: Transaction =
            table.chain.transaction(txid)?.ok_or("the chain has lost the deployment")?;
        let mut game: Match = Match { coin: first.clone(), steps: Vec::new(), payout: None };
        game.push(table, &deployment, None, first.state().board);
        for receipt in first.follow(&table.chain)?.calls {
            game.record(table, receipt);
        }
        Ok(game)
    }

    /// Whether `side` may mark cell `n` is for the script alone to say.
    pub fn play(&mut self, table: &Table, side: Side, n: i64) -> Result<(), CallError> {
        self.record(table, table.call(side, &self.coin, |player_sig| Move { player_sig, n })?);
        Ok(())
    }

    pub fn turn(&self) -> Side {
        Side::to_move(self.coin.state().is_alice_turn)
    }

    pub fn latest(&self) -> &Step {
        self.steps.last().expect("a match begins with its deployment")
    }

    fn record(&mut self, table: &Table, receipt: Receipt<TicTacToe>) {
        let side: Side = self.turn();
        let cell: usize = receipt.args::<Move>().expect("there is one method").n as usize;
        self.payout = table.payout(&receipt);
        let mut board: [i64; 9] = self.coin.state().board;
        match receipt.next {
            Some(next) => (board, self.coin) = (next.state().board, next),
            // The last move leaves no coin to read the board from.
            None => board[cell] = side.mark(),
        }
        self.push(table, &receipt.transaction, Some((side, cell)), board);
    }

    fn push(
        &mut self,
        Table { chain, .. }: &Table,
        transaction: &Transaction,
        played: Option<(Side, usize)>,
        board: [i64; 9],
    ) {
        let txid: Txid = transaction.txid(chain.target());
        let fee: u64 = chain.fee_paid(txid).expect("the chain has accepted it");
        self.steps.push(Step {
            txid,
            vsize: transaction.vsize(chain.target()),
            fee,
            played,
            board,
        });
    }
}
