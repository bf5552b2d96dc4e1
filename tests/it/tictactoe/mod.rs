//! One suite for the game, on both phrasings and every target.

mod compact;
mod tutorial;
