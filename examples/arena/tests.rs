use std::sync::LazyLock;

use clap::Parser;
use covenantry::contracts::ultimate::Ultimate;
use covenantry::prelude::*;

use crate::bot::Bot;
use crate::game::{self, Ending, Played};
use crate::stock::{Stock, Strategy};
use crate::table::Side;
use crate::{Options, tournament};

static ARTIFACT: LazyLock<Artifact<Ultimate>> =
    LazyLock::new(|| build_artifact(Ultimate, Target::OpCatLayer).unwrap());

fn options(arguments: &[&str]) -> Options {
    Options::parse_from([&["arena"], arguments].concat())
}

async fn tournament(arguments: &[&str]) -> String {
    let mut shown = Vec::new();
    tournament::run(&options(arguments), &mut shown).await.unwrap();
    String::from_utf8(shown).unwrap()
}

async fn game(arguments: &[&str], seed: u64) -> Result<Played, String> {
    let options = options(arguments);
    let mut x = Bot::new('A', &options.bots[0], seed, &options);
    let mut o = Bot::new('B', &options.bots[1], !seed, &options);
    let played = game::play(&ARTIFACT, [&mut x, &mut o], None::<&mut Vec<u8>>).await;
    tokio::join!(x.stop(), o.stop());
    played.map_err(|error| error.to_string())
}

fn served(strategy: Strategy, lines: &str) -> Result<String, String> {
    let mut out = Vec::new();
    Stock::new(strategy, 1).serve(lines.as_bytes(), &mut out).map_err(|why| why.to_string())?;
    Ok(String::from_utf8(out).unwrap())
}

/// The stock bots have their own copy of the rules, so a forfeit would be a disagreement.
#[tokio::test]
async fn the_covenant_and_the_stock_bots_agree_on_the_rules() {
    let mut winners = Vec::new();
    for seed in 0..20 {
        let played = game(&["random", "random"], seed).await.unwrap();
        let Ending::Paid(payout, ..) = played.ending else { panic!("a forfeit with seed {seed}") };
        assert_eq!(payout.0.iter().sum::<u64>(), 100_000);
        let marks = played.boards.as_flattened().iter().filter(|cell| **cell != 0).count();
        assert_eq!(marks, played.moves as usize);
        winners.push(payout.winner());
    }
    assert!([Some(Side::X), Some(Side::O), None].iter().all(|it| winners.contains(it)));
}

#[tokio::test]
async fn a_tournament_alternates_and_adds_up() {
    let arguments = ["--games=4", "--target=tapscript", "--boards", "defensive", "first-available"];
    let shown = tournament(&arguments).await;
    let games: Vec<&str> = shown.lines().filter(|line| line.starts_with("game ")).collect();
    assert_eq!(games.iter().map(|line| &line[10..11]).collect::<String>(), "ABAB", "{shown}");
    assert_eq!(shown.matches("------+-------+------").count(), 8);
    let count = |text| shown.matches(text).count() as u64;
    let (a, b, ties) = (count("A wins"), count("B wins"), count("a tie"));
    assert_eq!(a + b + ties, 4);
    for (row, (wins, losses)) in shown.lines().rev().zip([(b, a), (a, b)]) {
        let row: Vec<u64> = row.split_whitespace().flat_map(str::parse).collect();
        assert_eq!(row[..5], [wins, losses, ties, 0, 100_000 * wins + 50_000 * ties]);
    }
}

#[test]
fn stock_bots_speak_the_protocol() {
    let lines = "init\r\nmove\nopponent 0,0;1,2\ntimeout\ngame lose\n\ninit\nopponent 2,2;0,1\n";
    let answers = served(Strategy::FirstAvailable, lines).unwrap();
    assert_eq!(answers, "send:0,0;0,0\nsend:1,2;0,0\nsend:0,1;0,0\n");
    let error = served(Strategy::Random, "init\nopponent 0,3;0,0\n").unwrap_err();
    assert_eq!(error, "line 2: the opponent cannot play 0,3;0,0");

    // With two in the first board's middle row the opponent sends it there, and it blocks.
    let lines = "opponent 0,0;1,0\nopponent 0,0;1,1\nopponent 0,0;0,0\n";
    assert!(served(Strategy::FirstAvailable, lines).unwrap().ends_with("send:0,0;0,1\n"));
    assert!(served(Strategy::Defensive, lines).unwrap().ends_with("send:0,0;1,2\n"));
}

#[cfg(unix)]
mod programs {
    use std::fs;
    use std::io::Read;
    use std::process::Command;

    use super::*;

    #[tokio::test]
    async fn each_fault_forfeits_with_its_reason() {
        let answering = |text: &str| format!("echo a log; echo 'send:{text}'; cat >/dev/null");
        let faults = [
            ("echo oh no >&2; exit 3".into(), "it died (exit status: 3, after \"oh no\")"),
            ("kill -9 $$".into(), "it died (signal: 9"),
            ("yes".into(), "it wrote over 1048576 bytes"),
            ("yes >&2".into(), "it wrote over 1048576 bytes"),
            ("cat /dev/zero".into(), "it wrote over 1048576 bytes"),
            (answering("centre"), "\"centre\" is not of the form R,C;r,c"),
            (answering("0,0;0,0"), "cell is empty"),
            (answering("1,1;1,1"), "board is the forced one"),
            (answering("0,0;0,3"), "the script refused 0,0;0,3"),
            (answering("0,0;1,-1"), "the script refused 0,0;1,-1"),
        ];
        for (command, reason) in faults {
            let played = game(&["--startup=60000", "first-available", &command], 0).await.unwrap();
            let Ending::Forfeit(Side::O, why) = played.ending else { panic!("{command}") };
            assert!(why.contains(reason) && played.moves == 1, "{command}: {why}");
        }
        let error = game(&["randon", "random"], 0).await.err().unwrap();
        assert!(error.starts_with("`randon`: it is no stock bot, and cannot be run"), "{error}");
    }

    #[tokio::test]
    async fn a_slow_program_is_told_and_then_started_again() {
        let heard = tempfile::NamedTempFile::new().unwrap();
        let command = format!("echo start >>{0:?}; cat 3>&1 >>{0:?}", heard.path());
        let arguments = ["--games=2", "--timeout=200", "--startup=0", &command, "first-available"];
        let shown = tournament(&arguments).await;
        assert_eq!(shown.matches("moves: it gave no answer in 200 ms").count(), 2, "{shown}");
        assert!(shown.contains("200000 sats stay locked"));
        assert_eq!(
            fs::read_to_string(heard.path()).unwrap(),
            "start\ninit\nmove\ntimeout\ngame lose\n\
             start\ninit\nopponent 0,0;0,0\ntimeout\ngame lose\nmatch lose\n"
        );
    }

    /// A pipe ends only when its last writer has gone.
    #[tokio::test]
    async fn a_programs_own_children_end_with_it() {
        let folder = tempfile::tempdir().unwrap();
        let pipe = folder.path().join("pipe");
        assert!(Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let command = format!(
            "trap '' TERM HUP; exec 3>{pipe:?}; (sleep 30; echo survived >&3) & echo send:x; wait"
        );
        let reader = std::thread::spawn(move || {
            let mut text = String::new();
            fs::File::open(pipe).unwrap().read_to_string(&mut text).unwrap();
            text
        });
        game(&[&command, "random"], 0).await.unwrap();
        assert_eq!(reader.join().unwrap(), "");
    }
}
