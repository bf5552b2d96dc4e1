//! The `covenantry` command.

use std::io::Write;
use std::process::{Command, Stdio};

use covenantry::chain::SpendCase;
use covenantry::contracts::counter::{Count, Counter, Increment};
use covenantry::prelude::*;
use serde_json::Value;

use crate::coins::*;

/// The exit code, standard output and standard error.
fn run(args: &[&str], input: &str) -> (i32, String, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_covenantry"));
    command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn case(target: Target, name: &str, script: &[u8]) -> SpendCase {
    let chain = MemoryProvider::new(target);
    let mut case = chain.spend_case(&script_spend(&chain, script)).unwrap().named(name);
    // The command must not believe this.
    case.valid = Some(false);
    case
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn verify_prints_a_verdict_a_line_and_exits_with_the_worst() {
    let good = case(Target::Tapscript, "good", &[0x51]).to_string();
    let bad = case(Target::OpCatLayer, "bad", &[0x51, 0x52, 0x88]).to_string();
    let huge = case(Target::OpCatLayer, "huge", &[0x51, 4, 255, 255, 255, 127, 0x80]).to_string();
    let verify = |lines: &[&str]| {
        let (code, out, _) = run(&["verify", "-"], &lines.join("\r\n\r\n"));
        let words: Vec<&str> = out.lines().map(|line| line.split(' ').next().unwrap()).collect();
        (code, words.join(" "))
    };
    assert_eq!(verify(&[&format!("\u{feff}{good}"), &good]), (0, "ok ok".to_owned()));
    assert_eq!(verify(&[&good, &huge]), (3, "ok limit".to_owned()));
    assert_eq!(verify(&[&bad, &huge]), (1, "fail limit".to_owned()));
    assert_eq!(verify(&[&bad, "{", &good]), (2, "fail error ok".to_owned()));

    let line =
        "fail 0 the two items differ (OP_EQUALVERIFY at byte 2 of the locking script)\tbad\n";
    assert_eq!(run(&["verify", "--names", "-"], &bad).1, line);
    let verdict = json_lines(&run(&["verify", "--json", "-"], &bad).1).remove(0);
    assert_eq!((&verdict["verdict"], &verdict["offset"]), (&"fail".into(), &2.into()));
}

#[test]
fn flags_choose_the_rules() {
    let padded_push = case(Target::Tapscript, "", &[1, 5]).to_string();
    assert_eq!(run(&["verify", "-"], &padded_push).0, 1);
    assert_eq!(run(&["verify", "--consensus", "-"], &padded_push).0, 0);
    let unclean = case(Target::OpCatLayer, "", &[0x51, 0x51]).to_string();
    assert_eq!(run(&["verify", "-"], &unclean).0, 0);
    assert_eq!(run(&["verify", "--strict", "-"], &unclean).0, 1);
}

#[test]
fn trace_picks_the_failing_case_and_shows_both_stacks() {
    let script = [0x52, 0x6b, 0x00, 0x63, 0x53, 0x68, 0x00, 0x69];
    let cases = [case(Target::Tapscript, "good", &[0x51]), case(Target::Tapscript, "bad", &script)];
    let file = format!("{}\n{}\n", cases[0], cases[1]);
    let (code, out, _) = run(&["trace", "-"], &file);
    assert_eq!((code, out.lines().next()), (1, Some("case \"bad\" on tapscript, input 0")));
    assert!(out.contains("     7  OP_VERIFY                  [<>]  alt [02]\nfail 0 "), "{out}");
    assert!(!out.contains("OP_3") && run(&["trace", "--all", "-"], &file).1.contains("(OP_3)"));
    for choice in ["good", "1"] {
        let (code, out, _) = run(&["trace", "-", "--json", "--case", choice], &file);
        assert_eq!((code, &json_lines(&out)[1]["stack"][0]), (0, &"01".into()));
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let good = case(Target::Tapscript, "good", &[0x51]).to_string();
    let cases: [(&[&str], &str, &str); 9] = [
        (&["verify", "-"], "[\n  {\n", "line 1: each case must be one object on one line"),
        (&["verify", "missing.jsonl"], "", "missing.jsonl"),
        (&["verify", "-"], "\n", "standard input: the input is empty"),
        (&["verify"], "", "Usage"),
        (&["trace", "-", "--case", "0"], &good, "none of its 1 cases is `0`"),
        (&["trace", "-", "--input", "1"], &good, "there is no input 1"),
        (&["trace", "-", "--artifact", "-"], &good, "only one file"),
        (&["trace", "-"], &good[..40], "line 1: the JSON is cut short"),
        (&["inspect", "-"], &good, "standard input"),
    ];
    for (args, input, cause) in cases {
        let (code, out, error) = run(args, input);
        assert!(code == 2 && out.is_empty() && error.contains(cause), "{args:?}: {error}");
    }
    assert!(run(&["--help"], "").1.contains("Exit codes"));
}

#[test]
fn an_artifact_is_inspected_and_gives_a_trace_its_source() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("counter.json");
    let path = path.to_str().unwrap();
    for chain in chains() {
        let (artifact, [alice, ..]) = (build_artifact(Counter, chain.target()).unwrap(), keys());
        artifact.save(path).unwrap();
        let (code, out, _) = run(&["inspect", path], "");
        let parts = ["method  increment(", "state   count", "OP_1ADD", "bytes by source line"];
        assert!(code == 0 && parts.iter().all(|part| out.contains(part)), "{out}");
        let report = run(&["inspect", "--json", "-"], &artifact.to_json()).1;
        let report: Value = serde_json::from_str(&report).unwrap();
        let total = |list: &str, field: &str| -> u64 {
            report[list].as_array().unwrap().iter().map(|row| row[field].as_u64().unwrap()).sum()
        };
        assert_eq!(total("bytesByLine", "bytes"), total("scripts", "size"));

        chain.fund(alice.public(), 100_000).unwrap();
        let wallet = Wallet::new(&chain, &alice);
        let counter = wallet.deploy(&artifact, (), Count { count: 0 }, 10_000).unwrap();
        chain.record_spends();
        wallet.call(&counter, Increment {}).unwrap();
        let line = chain.take_spends()[0].to_string();
        let (code, out, _) = run(&["trace", "-", "--artifact", path], &line);
        assert!(code == 0 && out.contains("# src/contracts/counter.rs:"), "{out}");
        let (code, _, error) = run(&["trace", "-", "--artifact", path, "--input", "1"], &line);
        assert!(code == 2 && error.contains("input 1 runs no script of"), "{error}");
    }
}

#[test]
fn audit_lists_findings_and_fails_unless_all_are_allowed() {
    let counter = crate::party::built(Counter, Target::OpCatLayer).to_json();
    let (code, out, _) = run(&["audit", "-"], &counter);
    assert!(code == 1 && out.contains("warning[no-exit]") && out.contains("remedy:"), "{out}");
    let wager = crate::party::built(covenantry::contracts::wager::Wager, Target::Tapscript);
    let (code, out, _) = run(&["audit", "--json", "-"], &wager.to_json());
    let report: Value = serde_json::from_str(&out).unwrap();
    assert_eq!((code, &report["deposits"]["start"]), (0, &1_092.into()));
    assert_eq!(run(&["audit", "-"], "{").0, 2);
}

#[test]
fn types_prints_the_same_typescript_for_every_target() {
    let wager = |target| crate::party::built(covenantry::contracts::wager::Wager, target);
    let module = wager(Target::BitcoinCash).to_typescript();
    assert!(module.contains("export const Wager: covenantry.Types<Wager>"), "{module}");
    let (code, out, _) = run(&["types", "-"], &wager(Target::Tapscript).to_json());
    assert_eq!((code, &out), (0, &module));
    let (_, out, _) = run(&["types", "--json", "-"], &wager(Target::OpCatLayer).to_json());
    assert_eq!(serde_json::from_str::<Value>(&out).unwrap()["typescript"], module);
    assert_eq!(run(&["types", "-"], "{").0, 2);
}

#[test]
fn a_json_trace_bounds_each_step_unless_it_is_full() {
    // 100 items, and then one of 2,000 bytes.
    let script = [&[0x51; 101][..], &[2, 0xd0, 0x07, 0x80]].concat();
    let case = case(Target::OpCatLayer, "deep", &script).to_string();
    let last_step =
        |args: &[&str]| json_lines(&run(args, &case).1).into_iter().nth_back(1).unwrap();
    let short = last_step(&["trace", "-", "--json"]);
    assert_eq!((short["stack"].as_array().unwrap().len(), &short["below"]), (64, &37.into()));
    assert_eq!(short["stack"][63], "01000000..0000(2000)");
    let full = last_step(&["trace", "-", "--json", "--full"]);
    assert_eq!(full["stack"][100].as_str().unwrap().len(), 4_000);
    assert!(full.get("below").is_none());
}

#[cfg(target_os = "linux")]
#[test]
fn full_streams_give_an_exit_code_and_no_panic() {
    let full = || std::fs::File::options().write(true).open("/dev/full").unwrap();
    let artifact = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/v1/opcat.artifact.json");
    for args in [["inspect", artifact], ["verify", "no such file"]] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_covenantry"));
        let status = command.args(args).stdout(full()).stderr(full()).status().unwrap();
        assert_eq!(status.code(), Some(2));
    }
}

#[test]
fn prove_exits_with_2_without_a_solver_or_an_artifact() {
    let counter = build_artifact(Counter, Target::BitcoinCash).unwrap().to_json();
    let (code, _, error) =
        run(&["prove", "--no-cache", "--solver", "no-such-solver", "-"], &counter);
    assert!(code == 2 && error.contains("Install z3"), "{error}");
    assert_eq!(run(&["prove", "--no-cache", "-"], "{").0, 2);
}

#[test]
fn prove_takes_an_empty_setting_for_none_and_looks_on_the_path() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("counter.json");
    build_artifact(Counter, Target::BitcoinCash).unwrap().save(&path).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_covenantry"));
    command.args(["prove", "--no-cache"]).arg(path);
    let output = command.env("COVENANTRY_SOLVER", "").env("PATH", folder.path()).output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains("cannot run the solver `z3`"), "{error}");
}

#[test]
#[ignore = "needs z3"]
fn with_z3_prove_exits_with_0_if_proved_with_1_if_refuted_and_otherwise_with_3() {
    let prove = |flags: &[&str], definition: Definition| {
        let artifact = build_artifact(definition, Target::BitcoinCash).unwrap().to_json();
        run(&[&["prove", "--no-cache", "-"], flags].concat(), &artifact)
    };
    let (code, out, _) = prove(&[], Counter::definition());
    assert!(code == 0 && out.contains("What is proved assumes that:"), "{out}");
    let (code, out, _) =
        prove(&["--only", "converse", "--get", "parts.0.reach"], Counter::definition());
    assert_eq!((code, out.trim()), (0, "reachable"));

    let positive = || {
        Counter::definition().invariant("positive", |_, it| it.state.field::<Int>("count").gt(0))
    };
    assert_eq!(prove(&[], positive().initial(Dynamic::record([("count", 0.into())]))).0, 1);
    let small =
        Counter::definition().invariant("small", |_, it| it.state.field::<Int>("count").lt(9));
    assert_eq!(prove(&[], small).0, 3);
}
