//! The `tictactoe` example's games and cheats, on the compact phrasing.

#[allow(clippy::duplicate_mod, reason = "the same code runs on the other contract's types")]
#[path = "../tictactoe/game.rs"]
mod game;

use covenantry::contracts::tictactoe_compact as contract;
pub use game::play;
