//! Script bytes, compile time, and how time and memory grow with a contract's size.

use std::process::{Command, Output};
use std::time::Instant;

use covenantry::contracts::{auction, counter, tictactoe, tictactoe_compact};
use covenantry::prelude::*;

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
/// The expressions that one round of `grown` writes.
const NODES_PER_ROUND: usize = 20;

fn main() {
    let arguments: Vec<String> = std::env::args().collect();
    if let [_, target, nodes] = &arguments[..]
        && let (Ok(target), Ok(nodes)) = (target.parse(), nodes.parse())
    {
        return measure_alone(target, nodes);
    }
    for &target in Target::all() {
        report("tictactoe-compact", tictactoe_compact::TicTacToe::definition, target);
        report("tictactoe", tictactoe::TicTacToe::definition, target);
        report("counter", counter::Counter::definition, target);
        report("auction", auction::Auction::definition, target);
    }
    let rows = Target::all().iter().flat_map(|target| SIZES.map(|nodes| (*target, nodes)));
    // A spend on Bitcoin Cash holds only the smallest of these scripts.
    for (target, nodes) in rows.filter(|row| row.0 != Target::BitcoinCash || row.1 == SIZES[0]) {
        // Peak memory belongs to a process, so each size gets its own.
        let own: std::path::PathBuf = std::env::current_exe().expect("the benchmark is a file");
        let child: Output = Command::new(own)
            .args([target.to_string(), nodes.to_string()])
            .output()
            .expect("it runs");
        assert!(child.status.success(), "{}", String::from_utf8_lossy(&child.stderr));
        print!("{}", String::from_utf8_lossy(&child.stdout));
    }
}

/// The median milliseconds from source to artifact, and the artifact.
fn timed(definition: impl Fn() -> Definition, target: Target, rounds: usize) -> (f64, Artifact) {
    let round = |_| {
        let start: Instant = Instant::now();
        let artifact: Artifact = build_artifact(definition(), target).expect("it compiles");
        (start.elapsed().as_secs_f64() * 1e3, artifact)
    };
    let mut samples: Vec<(f64, Artifact)> = (0..rounds).map(round).collect();
    samples.sort_by(|one, other| one.0.total_cmp(&other.0));
    samples.swap_remove(rounds / 2)
}

fn report(name: &str, definition: fn() -> Definition, target: Target) {
    let (milliseconds, artifact): (f64, Artifact) = timed(definition, target, 11);
    let sizes: Vec<usize> = artifact.scripts().map(|script| script.size()).collect();
    println!("{target} {name}: {sizes:?} script bytes, compiled in {milliseconds:.1} ms");
}

fn measure_alone(target: Target, nodes: usize) {
    let bytes: usize =
        timed(|| grown(nodes), target, 1).1.scripts().map(|script| script.size()).sum();
    let status: String = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak: &str =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap_or("unknown");
    let milliseconds: f64 = timed(|| grown(nodes), target, 5).0;
    println!(
        "{target} {nodes} nodes: {bytes} script bytes, {milliseconds:.0} ms, peak memory {}",
        peak.trim()
    );
}

/// Arithmetic, choices, hashes and checks, each round building on the last.
fn grown(nodes: usize) -> Definition {
    let fields: [(&str, Type); 2] = [("number", Type::int(0, 1_000)), ("hash", Type::bytes(32))];
    let args: Type = Type::record("Step", [("by", Type::int(0, 100))]);
    Definition::new("Grown").state(Type::record("Chain", fields)).method(
        "step",
        args,
        |_, state, args, _| {
            let by: Expr<Int> = args.field::<Int>("by");
            let (mut number, mut hash, mut holds) =
                (state.field::<Int>("number"), state.field::<Bytes>("hash"), lit(true));
            for round in 0..(nodes / NODES_PER_ROUND) as i64 {
                let moved: Expr<Int> = cond(number.lt(500), number + by, number - by);
                number = max(min(moved + round % 7, 1_000), 0);
                hash = cond(number.eq(round % 1_000), hash, sha256(hash));
                holds = holds & number.ne(by);
            }
            next(state.with("number", number).with("hash", hash)).check("never equal", holds)
        },
    )
}
