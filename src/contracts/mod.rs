//! Ready contracts, written with the public API alone. Each is short enough to learn from, and
//! `cargo run --example gallery` plays them.

pub mod airdrop;
pub mod auction;
pub mod board;
pub mod cash_pool;
pub mod counter;
pub mod escrow;
pub mod htlc;
pub mod ledger;
pub mod market;
pub mod oracle_bet;
pub mod ownership;
pub mod pool;
pub mod stipend;
pub mod tictactoe;
pub mod tictactoe_compact;
pub mod token;
pub mod ultimate;
pub mod vault;
pub mod wager;
