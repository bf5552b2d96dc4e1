//! What the size of a saved ledger costs `covenantry call`. It fails if ten times the transactions
//! take over fifteen times as long.
//!
//! Run with `cargo bench --features cli --bench shell`.

use std::error::Error;
use std::fs;
use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Instant;

use covenantry::chain::Network;
use covenantry::contracts::counter::{Counter, Increment};
use covenantry::operate::{Chain, Operator, Terms};
use covenantry::prelude::*;

const SIZES: [usize; 2] = [1_000, 10_000];
const ROUNDS: usize = 3;
const BOUND: f64 = 15.0;

/// A ledger whose every transaction but two is a call of one counter, and an instance file that
/// has seen none of them.
fn prepare(folder: &Path, target: Target, size: usize) -> Result<(), Box<dyn Error>> {
    let (ledger, key) = (MemoryProvider::new(target), Key::from_seed("alice"));
    ledger.fund(key.public(), 1_000_000_000)?;
    let (artifact, chain) = (build_artifact(Counter, target)?, Chain::Memory(ledger));
    let terms = Terms::new(artifact.dynamic(), &named! {})?;
    let operator = Operator::new(&chain, key.clone());
    let deployed =
        operator.deploy(&terms, &named! { count: 0 }, &5_000.into(), folder.join("counter"))?;
    let Chain::Memory(ledger) = &chain else { unreachable!() };
    let mut counter = artifact.attach(ledger, (), deployed.coin.ok_or("no coin")?.outpoint())?;
    for _ in ledger.history().len()..size {
        counter = Wallet::new(ledger, &key).call(&counter, Increment {})?.next.ok_or("it ended")?;
    }
    ledger.save(folder.join("chain"))?;
    Ok(fs::write(folder.join("key"), key.reveal_wif(Network::Regtest))?)
}

/// The milliseconds of one command, on fresh copies of the files.
fn call(folder: &Path) -> Result<f64, Box<dyn Error>> {
    for name in ["chain", "counter"] {
        fs::copy(folder.join(name), folder.join(format!("{name}.json")))?;
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_covenantry"));
    command.args("call counter.json increment --chain chain.json --key key".split(' '));
    let start = Instant::now();
    let output = command.current_dir(folder).output()?;
    match output.status.success() {
        true => Ok(start.elapsed().as_secs_f64() * 1e3),
        false => Err(String::from_utf8_lossy(&output.stderr).into()),
    }
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    println!("{:<10} {:>10} {:>11} {:>6}", "target", "1,000 (ms)", "10,000 (ms)", "ratio");
    let mut code = ExitCode::SUCCESS;
    for &target in Target::all() {
        let folders = [tempfile::tempdir()?, tempfile::tempdir()?];
        folders
            .iter()
            .zip(SIZES)
            .try_for_each(|(folder, size)| prepare(folder.path(), target, size))?;
        // The sizes take turns and the best round counts, so that a busy machine favours neither.
        let mut best = [f64::MAX; 2];
        for (at, folder) in (0..ROUNDS).flat_map(|_| folders.iter().enumerate()) {
            best[at] = best[at].min(call(folder.path())?);
        }
        let [small, large] = best;
        println!("{target:<10} {small:>10.0} {large:>11.0} {:>6.1}", large / small);
        if large / small > BOUND {
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}
