//! The integration tests, one module a topic.

#[cfg(feature = "cli")]
mod cli;
mod coins;
mod fixtures;
#[cfg(feature = "http")]
mod http_provider;
#[cfg(feature = "http")]
mod layer_service;
mod ledger;
mod proposal;
mod provider_suite;
#[cfg(feature = "rpc")]
mod regtest;
#[cfg(feature = "rpc")]
mod regtest_node;
#[cfg(feature = "rpc")]
mod rpc_provider;
mod saved_ledger;
#[cfg(any(feature = "http", feature = "rpc"))]
mod scenarios;
#[cfg(any(feature = "http", feature = "rpc"))]
mod server;
#[cfg(any(feature = "http", feature = "rpc"))]
mod two_players;
mod vm;
mod wallet;
