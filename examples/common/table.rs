//! What the playable games share: their options, and two players on a simulated chain.

use std::error::Error;
use std::fmt;
use std::io::{self, ErrorKind, Write};
use std::ops::{Index, IndexMut};
use std::process::ExitCode;

use covenantry::contracts::board::{LINES, Players};
use covenantry::prelude::*;
use covenantry::runtime::Deployment;
use covenantry::{Abi, MethodOf, Receipt};

pub type Fallible<T = ()> = Result<T, Box<dyn Error>>;

/// What each player puts into the pot, in satoshis.
pub const STAKE: u64 = 50_000;
/// Enough for a stake and the fees of the longest game.
const PURSE: u64 = 1_000_000;

#[derive(clap::Args)]
pub struct Setup {
    /// The chain to compile for and to simulate: opcat (the default), tapscript or bch
    #[arg(long)]
    pub target: Option<Target>,
    /// Makes the run repeatable [default: random]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
}

impl Setup {
    /// The target that was asked for, which must be that of the saved file if there is one.
    pub fn target(&self, saved: Option<Target>) -> Fallible<Target> {
        match (self.target, saved) {
            (Some(asked), Some(saved)) if asked != saved => {
                Err(format!("it was saved on {saved}, and `--target` is {asked}").into())
            }
            (asked, saved) => Ok(asked.or(saved).unwrap_or(Target::OpCatLayer)),
        }
    }

    pub fn seed(&self) -> u64 {
        self.seed.unwrap_or_else(|| fastrand::u64(..1_000_000))
    }
}

/// Reports how a program ended. That nobody reads its output any more is no failure.
pub fn exit(result: Fallible) -> ExitCode {
    match result {
        Err(error) if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) => {
            drop(writeln!(
                io::stderr(),
                "error: {}",
                error.to_string().trim_start_matches("error: ")
            ));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// A player, numbered as the contracts mark cells. X is their Alice, and moves first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    X = 1,
    O = 2,
}

impl Side {
    pub const BOTH: [Side; 2] = [Side::X, Side::O];

    pub fn to_move(is_alice_turn: bool) -> Side {
        if is_alice_turn { Side::X } else { Side::O }
    }

    pub fn other(self) -> Side {
        Side::to_move(self == Side::O)
    }

    pub fn mark(self) -> i64 {
        self as i64
    }

    /// A line of `cells` that this side has filled. It is for showing and for choosing moves;
    /// who won is read from the payouts.
    pub fn line(self, cells: &[i64; 9]) -> Option<[usize; 3]> {
        LINES.into_iter().find(|line| line.iter().all(|&cell| cells[cell] == self.mark()))
    }
}

impl fmt::Display for Side {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self:?}")
    }
}

impl<T> Index<Side> for [T; 2] {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        &self[side as usize - 1]
    }
}

impl<T> IndexMut<Side> for [T; 2] {
    fn index_mut(&mut self, side: Side) -> &mut T {
        &mut self[side as usize - 1]
    }
}

/// The number that a contract gives a place in a square of three by three. A place outside the
/// square gets a number outside 0 to 8, for the script to refuse.
#[allow(dead_code, reason = "the terminal game is played by number")]
pub fn cell_at(row: i64, column: i64) -> i64 {
    match (row, column) {
        (0..3, 0..3) => 3 * row + column,
        (..0, _) | (_, ..0) => -1,
        _ => 9,
    }
}

/// What a game's last transaction paid to each side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Payout(pub [u64; 2]);

impl Payout {
    /// The side that took the whole pot.
    pub fn winner(self) -> Option<Side> {
        Side::BOTH.into_iter().find(|side| self.0[side.other()] == 0)
    }
}

/// A simulated chain, and the keys of both players.
pub struct Table {
    pub chain: MemoryProvider,
    keys: [Key; 2],
}

impl Table {
    /// The same `name` always gives the same keys.
    pub fn new(chain: MemoryProvider, name: &str) -> Table {
        Table { chain, keys: Side::BOTH.map(|side| Key::from_seed(&format!("{name}/{side}"))) }
    }

    pub fn players(&self) -> Players {
        Players { alice: self.keys[Side::X].public(), bob: self.keys[Side::O].public() }
    }

    /// Starts a game, with one transaction that takes a stake from each player.
    pub fn deploy<C: Abi<Props = Players>>(
        &self,
        artifact: &Artifact<C>,
        start: C::State,
    ) -> Fallible<Instance<C>> {
        for key in &self.keys {
            self.chain.fund(key.public(), PURSE)?;
        }
        let [x, o] = &self.keys;
        let mut deployment: Deployment<C> = Wallet::new(&self.chain, x).draft_deployment(
            artifact,
            self.players(),
            start,
            2 * STAKE,
            &[(o.public(), STAKE)],
        )?;
        deployment.sign(x)?;
        deployment.sign(o)?;
        Ok(deployment.send(&self.chain)?)
    }

    /// Puts a move to the script, unexamined. `side` signs it and pays its fee.
    pub fn call<C: Abi, M: MethodOf<C>>(
        &self,
        side: Side,
        coin: &Instance<C>,
        method: impl FnOnce(Sig) -> M,
    ) -> Result<Receipt<C>, CallError> {
        let key: &Key = &self.keys[side];
        Wallet::new(&self.chain, key).call(coin, method(key.sig()))
    }

    /// What a move paid out, if it ended the game.
    pub fn payout<C: Abi>(&self, receipt: &Receipt<C>) -> Option<Payout> {
        let paid = |key: &Key| receipt.paid_to(key.public());
        receipt.next.is_none().then(|| Payout(self.keys.each_ref().map(paid)))
    }
}
