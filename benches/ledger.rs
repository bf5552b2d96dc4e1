//! What the size of a ledger costs: the time of a TicTacToe move, of a fork, and memory for each coin.
//!
//! Run with `cargo bench --bench ledger`.

use std::hint::black_box;
use std::time::Instant;

use covenantry::contracts::tictactoe::{Game, Move, Players, TicTacToe};
use covenantry::prelude::*;

const ROUNDS: usize = 15;
const MOVES_A_ROUND: u32 = 300;

/// A chain whose coins each have a transaction of their own. One in ten is the payer's.
fn ledger(target: Target, coins: u32, payer: &Key) -> MemoryProvider {
    let chain: MemoryProvider = MemoryProvider::new(target);
    let own: Address = Address::for_key(target, payer.public());
    for count in 0..coins {
        let mut output: TxOut = own.output(10_000 + u64::from(count));
        if count % 10 != 0 {
            output.script[3..7].copy_from_slice(&count.to_le_bytes());
        }
        chain.mint(vec![output]).expect("the value is small");
    }
    chain.fund(payer.public(), 1_000_000_000).expect("the value is small");
    chain
}

/// The process's resident memory in bytes, where the system tells it.
fn resident() -> Option<f64> {
    let status: String = std::fs::read_to_string("/proc/self/status").ok()?;
    let line: &str = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(1024.0 * line.split_whitespace().next()?.parse::<f64>().ok()?)
}

/// The mean microseconds of `work` over one round.
fn round(mut work: impl FnMut()) -> f64 {
    let start: Instant = Instant::now();
    (0..MOVES_A_ROUND).for_each(|_| work());
    start.elapsed().as_secs_f64() * 1e6 / f64::from(MOVES_A_ROUND)
}

fn main() {
    let alice: Key = Key::from_seed("alice");
    let target: Target = Target::OpCatLayer;
    let artifact: Artifact<TicTacToe> = build_artifact(TicTacToe, target).expect("it compiles");
    let players: Players = Players { alice: alice.public(), bob: Key::from_seed("bob").public() };
    let mut chains: Vec<(u32, MemoryProvider, Option<f64>)> = Vec::new();
    for coins in [1_000, 100_000, 1_000_000] {
        let before: Option<f64> = resident();
        let chain: MemoryProvider = ledger(target, coins, &alice);
        let bytes: Option<f64> = resident().zip(before).map(|(after, before)| after - before);
        chains.push((coins, chain, bytes));
    }
    // The sizes take turns and the best round counts, so that a busy machine favours none.
    let mut best: Vec<[f64; 2]> = vec![[f64::MAX; 2]; chains.len()];
    for _ in 0..ROUNDS {
        for ((_, chain, _), [spend, fork]) in chains.iter().zip(&mut best) {
            let played: MemoryProvider = chain.fork();
            let wallet = Wallet::new(&played, &alice);
            let deploy = |_| wallet.deploy(&artifact, players.clone(), Game::START, 10_000);
            let games: Result<Vec<Instance<TicTacToe>>, _> =
                (0..MOVES_A_ROUND).map(deploy).collect();
            let mut games: Vec<Instance<TicTacToe>> = games.expect("it is funded");
            *spend = spend.min(round(|| {
                let game: Instance<TicTacToe> = games.pop().expect("there is one for each move");
                wallet.call(&game, Move { player_sig: alice.sig(), n: 4 }).expect("it is legal");
            }));
            *fork = fork.min(round(|| drop(black_box(chain.fork()))));
        }
    }
    println!(
        "{:>9} {:>10} {:>7} {:>9} {:>13}",
        "coins", "move (µs)", "ratio", "fork (µs)", "bytes a coin"
    );
    for ((coins, _, bytes), [spend, fork]) in chains.iter().zip(&best) {
        let each: f64 = bytes.map_or(f64::NAN, |bytes| bytes / f64::from(*coins));
        println!("{coins:>9} {spend:>10.1} {:>7.2} {fork:>9.2} {each:>13.0}", spend / best[0][0]);
    }
}
