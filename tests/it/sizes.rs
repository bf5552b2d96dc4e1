//! Every byte is paid for on every spend, so no size may change unnoticed.

use covenantry::contracts::*;
use covenantry::prelude::*;

const SNAPSHOT: &str = include_str!("sizes.txt");

fn gallery() -> Vec<(&'static str, Definition)> {
    vec![
        ("tictactoe-compact", tictactoe_compact::TicTacToe::definition()),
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
fn drawn_game(target: Target) -> Vec<usize> {
    use tictactoe_compact::{Game, Move, Players, TicTacToe};
    let keys = ["alice", "bob"].map(Key::from_seed);
    let chain = MemoryProvider::new(target);
    chain.fund(keys[0].public(), 1_000_000).unwrap();
    let wallet = Wallet::new(&chain, &keys[0]);
    let players = Players { alice: keys[0].public(), bob: keys[1].public() };
    let mut game = wallet
        .deploy(&build_artifact(TicTacToe, target).unwrap(), players, Game::START, 10_001)
        .ok();
    let mut play = |(n, key): (i64, &Key)| {
        let receipt =
            wallet.call(game.as_ref().unwrap(), Move { player_sig: key.sig(), n }).unwrap();
        game = receipt.next;
        receipt.transaction.vsize(target)
    };
    [0, 1, 2, 4, 3, 5, 7, 6, 8].into_iter().zip(keys.iter().cycle()).map(&mut play).collect()
}

#[test]
fn the_gallery_keeps_its_sizes() {
    let mut measured = String::new();
    for &target in Target::all() {
        for (name, definition) in gallery() {
            if let Ok(artifact) = build_artifact(definition, target) {
                let sizes: Vec<usize> = artifact.scripts().map(|script| script.size()).collect();
                measured += &format!("{target} {name} script bytes {sizes:?}\n");
            }
        }
        let moves = drawn_game(target);
        measured +=
            &format!("{target} drawn game vbytes {moves:?} = {}\n", moves.iter().sum::<usize>());
    }
    assert!(
        measured == SNAPSHOT.replace('\r', ""),
        "if this is meant, put it in sizes.txt and docs/figures.md:\n{measured}"
    );
}
