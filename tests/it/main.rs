//! The integration tests, one module a topic.

mod artifact;
mod budgets;
mod build_errors;
mod cash_covenant;
mod cash_ledger;
mod cash_tokens;
mod cash_traps;
mod cash_vm;
mod cash_wallet;
mod check;
mod choices;
#[cfg(feature = "cli")]
mod cli;
mod coins;
mod companions;
mod definition;
mod deposits;
#[cfg(feature = "electrum")]
mod electrum;
mod failures;
mod fixtures;
mod floating;
mod gallery;
#[cfg(feature = "http")]
mod http_provider;
#[cfg(feature = "http")]
mod http_service_faults;
mod keyed_map;
mod language;
mod large;
#[cfg(feature = "http")]
mod layer_service;
mod layers;
mod layouts;
mod ledger;
mod observing;
mod once;
mod ownership;
mod party;
mod payees;
mod proposal;
mod provider_suite;
mod psbt;
#[cfg(feature = "rpc")]
mod regtest;
#[cfg(all(feature = "electrum", feature = "rpc"))]
mod regtest_cash;
#[cfg(feature = "rpc")]
mod regtest_faults;
#[cfg(feature = "rpc")]
mod regtest_node;
#[cfg(feature = "rpc")]
mod rpc_provider;
mod runtime;
mod saved_ledger;
mod saving;
#[cfg(any(feature = "http", feature = "rpc"))]
mod scenarios;
mod selection;
#[cfg(any(feature = "electrum", feature = "http", feature = "rpc"))]
#[cfg_attr(
    not(any(feature = "http", feature = "rpc")),
    allow(dead_code, reason = "Electrum borrows its TLS")
)]
mod server;
#[cfg(feature = "cli")]
mod shell;
mod sizes;
mod spend_facts;
mod stages;
mod subscription;
mod text;
mod tictactoe;
#[cfg(any(feature = "http", feature = "rpc"))]
mod two_players;
mod vm;
mod wallet;
