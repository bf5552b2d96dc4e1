//! Every byte is paid for on every spend, so no size may change unnoticed. The gallery example keeps
//! a snapshot of each whole call that it plays.

use covenantry::contracts::*;
use covenantry::prelude::*;
use covenantry::{Level, build_artifact_at};

const SNAPSHOT: &str = include_str!("sizes.txt");

fn gallery() -> Vec<(&'static str, Definition)> {
    vec![
        ("tictactoe", tictactoe::TicTacToe::definition()),
        ("counter", counter::Counter::definition()),
        ("auction", auction::Auction::definition()),
        ("vault", vault::Vault::definition()),
        ("htlc", htlc::Htlc::definition()),
        ("escrow", escrow::Escrow::definition()),
        ("oracle-bet", oracle_bet::OracleBet::definition()),
        ("airdrop", airdrop::Airdrop::definition()),
        ("wager", wager::Wager::definition()),
        ("ultimate", ultimate::Ultimate::definition()),
        ("token", token::Token::definition()),
        ("token-minter", token::Minter::definition()),
        ("market", market::Order::definition()),
        ("pool", pool::Pool::definition()),
        ("cash-pool", cash_pool::CashPool::definition()),
        ("ledger", ledger::Ledger::definition()),
        ("stipend", stipend::Stipend::definition()),
        ("shared-game", ownership::shared::SharedGame::definition()),
        ("admin-game", ownership::admin::AdminGame::definition()),
        ("admin-mint-cap", ownership::admin::MintCap::definition()),
        ("admin-mark", ownership::admin::Mark::definition()),
        ("multisig-game", ownership::multisig::MultisigGame::definition()),
        ("multisig-mark", ownership::multisig::Mark::definition()),
        ("trophy", ownership::trophy::Trophy::definition()),
    ]
}

/// The size of each of a drawn game's nine transactions, in virtual bytes.
fn drawn_game(artifact: &Artifact<tictactoe_compact::TicTacToe>) -> Vec<usize> {
    use tictactoe_compact::{Game, Move, Players};
    let target = artifact.target();
    let keys = ["alice", "bob"].map(Key::from_seed);
    let chain = MemoryProvider::new(target);
    chain.fund(keys[0].public(), 1_000_000).unwrap();
    let wallet = Wallet::new(&chain, &keys[0]);
    let players = Players { alice: keys[0].public(), bob: keys[1].public() };
    let mut game = wallet.deploy(artifact, players, Game::START, 10_001).ok();
    let mut play = |(n, key): (i64, &Key)| {
        let receipt =
            wallet.call(game.as_ref().unwrap(), Move { player_sig: key.sig(), n }).unwrap();
        game = receipt.next;
        receipt.transaction.vsize(target)
    };
    [0, 1, 2, 4, 3, 5, 7, 6, 8].into_iter().zip(keys.iter().cycle()).map(&mut play).collect()
}

/// Lines of the snapshot: the scripts of each of these contracts that `target` can run, and a game.
fn measured(target: Target, level: Level, contracts: Vec<(&str, Definition)>) -> String {
    let label =
        if level == Level::Thorough { format!("{target} thorough") } else { target.to_string() };
    let mut lines = String::new();
    for (name, definition) in contracts {
        if let Ok(artifact) = build_artifact_at(definition, target, level) {
            let sizes: Vec<usize> = artifact.scripts().map(|script| script.size()).collect();
            lines += &format!("{label} {name} script bytes {sizes:?}\n");
        }
    }
    let game = build_artifact_at(tictactoe_compact::TicTacToe, target, level).unwrap();
    let (scripts, moves) = (Vec::from_iter(game.scripts().map(|it| it.size())), drawn_game(&game));
    lines += &format!("{label} tictactoe-compact script bytes {scripts:?}\n");
    lines + &format!("{label} drawn game vbytes {moves:?} = {}\n", moves.iter().sum::<usize>())
}

#[track_caller]
fn assert_kept(measured: String, is_thorough: bool) {
    let kept = SNAPSHOT.lines().filter(|line| line.contains(" thorough ") == is_thorough);
    assert!(
        measured.lines().eq(kept),
        "if this is meant, put it in sizes.txt and docs/figures.md:\n{measured}"
    );
}

#[test]
fn the_gallery_keeps_its_sizes() {
    let lines = Target::all().iter().map(|target| measured(*target, Level::Optimised, gallery()));
    assert_kept(lines.collect(), false);
}

#[test]
fn the_benchmarks_keep_their_sizes_at_the_thorough_level() {
    let lines = Target::all().iter().map(|&target| {
        let mut contracts = gallery();
        contracts.retain(|(name, _)| match target {
            Target::OpCatLayer => ["tictactoe", "counter", "auction"].contains(name),
            Target::BitcoinCash => ["counter", "auction", "vault"].contains(name),
            _ => false,
        });
        measured(target, Level::Thorough, contracts)
    });
    assert_kept(lines.collect(), true);
}
