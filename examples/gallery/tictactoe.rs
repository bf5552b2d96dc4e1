//! The `tictactoe` example's games and cheats.

#[path = "../tictactoe/game.rs"]
mod game;

use covenantry::contracts::tictactoe as contract;
pub use game::play;
