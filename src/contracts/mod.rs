//! Ready contracts, written with the public API alone. Each is short enough to learn from.

pub mod auction;
pub mod board;
pub mod counter;
pub mod tictactoe;
pub mod tictactoe_compact;
pub mod vault;
