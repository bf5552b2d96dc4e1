//! Three ways to own a game of TicTacToe, on one set of [`rules`]. Each gives the winner a
//! [`trophy`]. They need identities, and so OP_CAT Layer. `cargo run --example ownership` plays them.

pub mod admin;
pub mod multisig;
pub mod rules;
pub mod shared;
pub mod trophy;
