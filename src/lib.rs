//! Write stateful covenants in Rust, compile them to small scripts, and test them on a strict
//! in-memory chain.

mod hash;
mod script;
mod target;

pub use target::{Target, UnknownTarget};
