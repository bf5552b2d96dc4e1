//! The integration tests, one module a topic.

mod coins;
mod ledger;
mod saved_ledger;
mod vm;
mod wallet;
