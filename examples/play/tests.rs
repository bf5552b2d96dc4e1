use std::collections::HashSet;
use std::fs;

use clap::Parser;
use covenantry::contracts::tictactoe_compact::TicTacToe;
use covenantry::prelude::*;

use crate::computer::{Computer, empty_cells};
use crate::noughts::Match;
use crate::table::{Side, Table};
use crate::{Options, session};

fn play(arguments: &[&str], mut typed: &[u8]) -> Result<String, String> {
    let options = Options::parse_from([&["play"], arguments].concat());
    let mut shown = Vec::new();
    session::run(&options, &mut typed, &mut shown).map_err(|error| error.to_string())?;
    Ok(String::from_utf8(shown).unwrap())
}

/// Every human move against every choice that the computer might make, as real transactions.
#[test]
fn the_computer_never_loses() {
    let artifact = build_artifact(TicTacToe, Target::OpCatLayer).unwrap();
    for side in Side::BOTH {
        let table = Table::new(MemoryProvider::new(artifact.target()), "test");
        let mut pending = vec![(Match::start(&table, &artifact).unwrap(), table.chain.snapshot())];
        let (mut computer, mut seen) = (Computer::default(), HashSet::new());
        let (mut wins, mut draws) = (0, 0);
        while let Some((game, before)) = pending.pop() {
            let (board, turn) = (game.latest().board, game.turn());
            match game.payout.map(|payout| payout.winner()) {
                Some(None) => draws += 1,
                Some(Some(winner)) if winner == side => wins += 1,
                Some(Some(_)) => panic!("the computer lost as {side}: {board:?}"),
                None => {
                    let moves = match turn == side {
                        true => computer.best_moves(board, side),
                        false => empty_cells(board).collect(),
                    };
                    for cell in moves {
                        let mut after = board;
                        after[cell] = turn.mark();
                        if seen.insert(after) {
                            table.chain.rollback(&before);
                            let mut game = game.clone();
                            game.play(&table, turn, cell as i64).unwrap();
                            pending.push((game, table.chain.snapshot()));
                        }
                    }
                }
            }
        }
        assert!(wins > 100 && draws > 10, "{wins} wins, {draws} draws");
    }
}

#[test]
fn two_humans_win_and_draw_despite_their_typing() {
    let long = "1".repeat(100_000);
    let typed = [b"1\r\n\nfive\n\xff\n0\n10\n1\n", long.as_bytes(), b"\n 4 \n2\n5\n3"].concat();
    let shown = play(&["--computer", "none", "--target", "tapscript"], &typed).unwrap();
    assert_eq!(shown.matches("Type one of 2 3 4 5 6 7 8 9, or q to quit.").count(), 7, "{shown}");
    assert_eq!(shown.matches("The script refused").count(), 3);
    assert!(shown.contains("cell is empty") && shown.contains("  5) centre\n"));
    assert_eq!(shown.matches(" vbytes, fee ").count(), 6);
    let end = "X|X|X\n-+-+-\nO|O| \n-+-+-\n | | \n\nX wins. The covenant pays X 100000 sats.\n";
    assert!(shown.ends_with(end), "{shown}");

    let shown = play(&["--computer", "none"], b"1\n2\n3\n5\n4\n6\n8\n7\n9\n").unwrap();
    assert!(shown.ends_with("A draw. The covenant pays X 50000 sats and O 50000 sats.\n"));
}

#[test]
fn the_seed_decides_among_equal_moves() {
    let opening = |seed| {
        let shown = play(&["--computer", "x", "--seed", seed], b"").unwrap();
        assert!(shown.ends_with("O to move: \nBye.\n"));
        shown.lines().find(|line| line.starts_with("X plays")).unwrap().to_owned()
    };
    assert_eq!(opening("1"), opening("1"));
    assert_ne!(opening("1"), opening("2"));
}

#[test]
fn a_saved_game_resumes_and_a_bad_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("game.json");
    let saving = ["--computer", "none", "--save", path.to_str().unwrap()];
    let on = |target| [&saving[..], &["--target", target]].concat();
    assert!(play(&on("tapscript"), b"1\n4\n2\nq\n").unwrap().contains("The game is saved in"));
    assert!(play(&on("opcat"), b"").unwrap_err().contains("it was saved on tapscript"));
    let resumed = play(&saving, b"5\n3\n").unwrap();
    assert!(resumed.starts_with("Resuming") && resumed.contains("X wins."), "{resumed}");
    assert!(play(&saving, b"").unwrap().starts_with("A new game"));

    let cut = fs::read_to_string(&path).unwrap()[..500].to_owned();
    let other = MemoryProvider::new(Target::OpCatLayer).to_json();
    for (text, cause) in [(cut, "cannot read the ledger"), (other, "the ledger has no game")] {
        fs::write(&path, &text).unwrap();
        let error = play(&saving, b"1\n").unwrap_err();
        assert!(error.contains(cause) && error.contains("game.json"), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), text);
    }
}

#[test]
fn a_second_program_leaves_a_claimed_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("game.json");
    let saving = ["--computer", "none", "--save", path.to_str().unwrap()];
    play(&saving, b"1\n").unwrap();
    let (before, claim) = (fs::read(&path).unwrap(), crate::claim::Claim::on(&path).unwrap());
    assert!(play(&saving, b"2\n").unwrap_err().contains("another program is playing"));
    assert_eq!(fs::read(&path).unwrap(), before);
    drop(claim);
    assert!(play(&saving, b"2\n").unwrap().contains("O plays 2"));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
}
