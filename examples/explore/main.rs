//! Plays every game of TicTacToe through real signed transactions, and tries every illegal move.

use std::collections::HashSet;
use std::error::Error;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Instant;

use covenantry::Receipt;
use covenantry::check::{Exploration, Explorer};
use covenantry::contracts::board::LINES;
use covenantry::contracts::tictactoe::{Game, Move, Players, TicTacToe};
use covenantry::prelude::*;

const USAGE: &str = "\
usage: cargo run --release --example explore -- [OPTIONS]

options:
  --target opcat|tapscript|bch  the chain to compile for and to simulate
  --threads N                   how many to use, in place of one for each core
  --max-states N                stop after this many boards
  --dot                         print the state graph for Graphviz, and nothing else";
const POT: u64 = 10_001;

type Board = [i64; 9];
type Fallible<T = ()> = Result<T, Box<dyn Error>>;

struct Options {
    target: Target,
    threads: Option<usize>,
    max_states: usize,
    is_dot: bool,
}

fn parse(arguments: &[String]) -> Fallible<Options> {
    let mut options: Options = Options {
        target: Target::OpCatLayer,
        threads: None,
        max_states: usize::MAX,
        is_dot: false,
    };
    let mut words = arguments.iter().flat_map(|word| word.splitn(2, '='));
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or(format!("`{word}` needs a value"));
        let count =
            |text: &str| text.parse().map_err(|_| format!("`{word}` takes a number, not `{text}`"));
        match word {
            "--target" => options.target = value()?.parse()?,
            "--threads" => options.threads = Some(count(value()?)?),
            "--max-states" => options.max_states = count(value()?)?,
            "--dot" => options.is_dot = true,
            other => return Err(format!("unexpected argument `{other}`").into()),
        }
    }
    Ok(options)
}

fn main() -> ExitCode {
    let arguments: Vec<String> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    if arguments.iter().any(|word| word == "--help" || word == "-h") {
        return exit(writeln!(io::stdout(), "{USAGE}").map_err(Into::into));
    }
    match parse(&arguments).map(explore) {
        Ok(result) => exit(result),
        Err(error) => {
            drop(writeln!(io::stderr(), "error: {error}\n\n{USAGE}"));
            ExitCode::from(2)
        }
    }
}

/// That nobody reads the output any more is no failure.
fn exit(result: Fallible) -> ExitCode {
    match result {
        Err(error) if error.downcast_ref().map(io::Error::kind) != Some(ErrorKind::BrokenPipe) => {
            drop(writeln!(io::stderr(), "error: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

/// The board after a move, if the rules of the game allow it.
fn played(game: &Game, n: i64) -> Option<Board> {
    let mut board: Board = game.board;
    let cell: &mut i64 = board.get_mut(usize::try_from(n).ok()?).filter(|cell| **cell == 0)?;
    *cell = if game.is_alice_turn { 1 } else { 2 };
    Some(board)
}

/// 0 if nobody has a line.
fn winner(board: &Board) -> i64 {
    let has_line = |mark: &i64| LINES.iter().any(|line| line.iter().all(|at| board[*at] == *mark));
    [1, 2].into_iter().find(has_line).unwrap_or(0)
}

/// The rules again, in plain Rust.
fn follows_the_rules(before: &Instance<TicTacToe>, receipt: &Receipt<TicTacToe>) -> bool {
    let (game, Players { alice, bob }): (&Game, Players) = (before.state(), before.props());
    let mover: PubKey = if game.is_alice_turn { alice } else { bob };
    let signed: Option<Move> =
        receipt.args().filter(|call: &Move| call.player_sig.key() == Some(mover));
    let Some(board) = signed.and_then(|call| played(game, call.n)) else { return false };
    let (payouts, next): (Vec<TxOut>, Option<Game>) = match winner(&board) {
        0 if board.contains(&0) => {
            (Vec::new(), Some(Game { board, is_alice_turn: !game.is_alice_turn }))
        }
        0 => (vec![TxOut::p2pkh(POT - POT / 2, alice), TxOut::p2pkh(POT / 2, bob)], None),
        _ => (vec![TxOut::p2pkh(POT, mover)], None),
    };
    receipt.payouts().into_iter().eq(&payouts)
        && receipt.next.as_ref().map(Instance::state) == next.as_ref()
}

fn explore(options: Options) -> Fallible {
    let chain: MemoryProvider = MemoryProvider::new(options.target);
    let (alice, bob): (Key, Key) = (Key::from_seed("alice"), Key::from_seed("bob"));
    chain.fund(alice.public(), 1_000_000)?;
    let players: Players = Players { alice: alice.public(), bob: bob.public() };
    let artifact: Artifact<TicTacToe> = build_artifact(TicTacToe, options.target)?;
    let game: Instance<TicTacToe> =
        Wallet::new(&chain, &alice).deploy(&artifact, players, Game::START, POT)?;

    // The last move leaves no coin, so its board is not among the states.
    let finished: Mutex<HashSet<Board>> = Mutex::default();
    let mut explorer: Explorer<'_, TicTacToe> = Explorer::new(&chain, &game)
        .signer("alice", &alice)
        .signer("bob", &bob)
        .domain("move", "n", -1..=9)
        .max_states(options.max_states)
        .invariant("the pot stays whole", |game| game.value() == POT)
        .transition_invariant("each accepted move follows the rules", follows_the_rules)
        .inspect(|before, receipt| {
            if let (None, Some(Move { n, .. })) = (&receipt.next, receipt.args()) {
                finished.lock().expect("no thread has panicked").extend(played(before.state(), n));
            }
        });
    if let Some(threads) = options.threads {
        explorer = explorer.threads(threads);
    }
    let start: Instant = Instant::now();
    let found: Exploration = explorer.run()?;
    let seconds: f64 = start.elapsed().as_secs_f64();
    let mut out = io::stdout().lock();
    if options.is_dot {
        return Ok(write!(out, "{}", found.to_dot())?);
    }

    let finished = finished.lock().expect("no thread has panicked");
    let [draws, by_alice, by_bob]: [usize; 3] =
        [0, 1, 2].map(|mark| finished.iter().filter(|board| winner(board) == mark).count());
    writeln!(out, "{found}\n")?;
    writeln!(
        out,
        "boards:        {} ({} in play, {} finished)",
        found.states + finished.len(),
        found.states,
        finished.len()
    )?;
    writeln!(out, "legal moves:   {}", found.accepted)?;
    writeln!(out, "endings:       {by_alice} won by Alice, {by_bob} won by Bob, {draws} drawn")?;
    writeln!(out, "illegal moves: {} refused", found.refused)?;
    writeln!(out, "time:          {seconds:.2} s")?;
    if found.violations.is_empty() { Ok(()) } else { Err("a rule is broken".into()) }
}
