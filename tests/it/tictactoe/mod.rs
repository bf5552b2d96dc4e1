//! One suite for the game, on both phrasings and both targets.

mod compact;
mod tutorial;
