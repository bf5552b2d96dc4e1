//! Plays each contract of `covenantry::contracts`, cheats included.

mod airdrop;
mod auction;
mod cash_pool;
#[path = "../common/mod.rs"]
mod common;
mod counter;
mod escrow;
mod htlc;
mod ledger;
mod market;
mod oracle_bet;
mod pool;
mod stipend;
mod tictactoe;
mod tictactoe_compact;
mod token;
mod ultimate;
mod vault;
mod wager;

use std::process::ExitCode;

use common::{Fallible, Stage};
use covenantry::{Level, Target, build_artifact_at};

struct Exhibit {
    name: &'static str,
    about: &'static str,
    /// The first is the default.
    targets: &'static [Target],
    play: fn(&Stage, Target, Level) -> Fallible,
}

macro_rules! exhibit {
    ($name:literal, $module:ident::$contract:ident, $targets:expr, $about:literal) => {
        Exhibit {
            name: $name,
            about: $about,
            targets: $targets,
            play: |stage, target, level| {
                let contract = covenantry::contracts::$module::$contract;
                stage.present(build_artifact_at(contract, target, level)?, $module::play)
            },
        }
    };
}

const NOT_TAPSCRIPT: &[Target] = &[Target::OpCatLayer, Target::BitcoinCash];

#[rustfmt::skip]
const GALLERY: &[Exhibit] = &[
    exhibit!("tictactoe", tictactoe::TicTacToe, Target::all(), "the game, in the tutorial's words"),
    exhibit!("tictactoe-compact", tictactoe_compact::TicTacToe, Target::all(), "the same game, with bounded types"),
    exhibit!("counter", counter::Counter, Target::all(), "a number that anyone can raise"),
    exhibit!("auction", auction::Auction, Target::all(), "each bid refunds the one before"),
    exhibit!("vault", vault::Vault, &[Target::Tapscript, Target::BitcoinCash], "withdrawals that wait, and can be cancelled"),
    exhibit!("htlc", htlc::Htlc, Target::all(), "a secret, or a refund"),
    exhibit!("escrow", escrow::Escrow, Target::all(), "two of three choose who is paid"),
    exhibit!("oracle-bet", oracle_bet::OracleBet, NOT_TAPSCRIPT, "a bet on an attested price"),
    exhibit!("airdrop", airdrop::Airdrop, Target::all(), "a Merkle set of grants, each claimed once"),
    exhibit!("wager", wager::Wager, Target::all(), "TicTacToe with stakes and a clock"),
    exhibit!("ultimate", ultimate::Ultimate, Target::all(), "nine boards in one"),
    exhibit!("stipend", stipend::Stipend, Target::all(), "a recurring payment that pays its own fee"),
    exhibit!("token", token::Token, NOT_TAPSCRIPT, "a fungible token: mint, split, merge and burn"),
    exhibit!("market", market::Order, NOT_TAPSCRIPT, "sell orders with partial fills"),
    exhibit!("pool", pool::Pool, NOT_TAPSCRIPT, "a constant-product pool of tokens and satoshis"),
    exhibit!("cash-pool", cash_pool::CashPool, &[Target::BitcoinCash], "the same pool, for any CashToken"),
    exhibit!("ledger", ledger::Ledger, Target::all(), "balances in a keyed map"),
];

fn main() -> ExitCode {
    common::run("cargo run --example gallery -- [NAME] [OPTIONS]", 1, |options| {
        let Some(name) = options.names.first() else {
            for Exhibit { name, about, targets, .. } in GALLERY {
                let names =
                    Vec::from_iter(targets.iter().map(|target| target.name())).join(" and ");
                let only = if *targets == Target::all() {
                    String::new()
                } else {
                    format!(" ({names} only)")
                };
                common::print(format_args!("{name:<19}{about}{only}"));
            }
            return Ok(());
        };
        let found = GALLERY.iter().find(|exhibit| exhibit.name == name.replace('_', "-"));
        let exhibit = found.ok_or(format!("there is no `{name}`: give no name for a list"))?;
        let target = options.target.unwrap_or(exhibit.targets[0]);
        (exhibit.play)(
            &Stage::new(target, options.mode),
            target,
            options.level.unwrap_or(Level::Thorough),
        )
    })
}

/// Each scenario fails unless its calls are accepted and its cheats refused for the stated reason.
#[test]
fn every_scenario_plays_on_its_targets_alone_with_full_coverage_and_no_harmful_survivor() {
    use covenantry::check::{Adversary, Attack, Coverage};
    let (coverage, mut attack) = (Coverage::new(), Attack::default());
    let mut calls = String::new();
    let adversary =
        Adversary::new().holding(&covenantry::Key::from_seed("buyer")).bytes_per_item(1);
    for (exhibit, &target) in GALLERY.iter().flat_map(|e| Target::all().iter().map(move |t| (e, t)))
    {
        let stage = Stage::new(target, common::Mode::Story);
        let play = || (exhibit.play)(&stage, target, Level::Optimised);
        if exhibit.targets.contains(&target) {
            let (played, found) = adversary.shadow(|| coverage.record(play)).unwrap();
            played.unwrap_or_else(|error| panic!("{} on {target}: {error}", exhibit.name));
            attack.merge(found);
            calls += &format!("{target} {} call vbytes {:?}\n", exhibit.name, stage.sizes.borrow());
        } else {
            assert!(play().unwrap_err().is::<covenantry::BuildError>(), "{}", exhibit.name);
        }
    }
    println!("{coverage}\n{attack}");
    attack.assert_harmless();
    coverage.assert_complete();
    let is_kept = calls.lines().eq(include_str!("calls.txt").lines());
    assert!(is_kept, "if this is meant, put it in calls.txt:\n{calls}");
}
