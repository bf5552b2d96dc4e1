//! Running contracts with the `covenantry` command, as an operator does.

mod calls;
mod chains;
mod fees;
mod formats;
mod interruptions;
mod keys;
mod mistakes;
mod offers;
mod project;
mod trust;
#[cfg(unix)]
mod walkthrough;

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use covenantry::chain::Network;
use covenantry::contracts::counter::Counter;
use covenantry::contracts::wager::Wager;
use covenantry::prelude::*;
use covenantry::provider::LedgerFile;
use serde_json::{Value, json};

use crate::party::built;

const FUNDS: u64 = 1_000_000;

/// A folder with a ledger, `chain.json`, and two funded keys, `alice.key` and `bob.key`.
struct Desk {
    folder: tempfile::TempDir,
    target: Target,
}

struct Ran {
    code: i32,
    out: String,
    error: String,
}

/// A process that ends with its test.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).ok();
    }
}

fn key(name: &str) -> Key {
    Key::from_seed(name)
}

impl Desk {
    fn empty(target: Target) -> Desk {
        Desk { folder: tempfile::tempdir().unwrap(), target }
    }

    fn new(target: Target) -> Desk {
        let (desk, chain) = (Desk::empty(target), MemoryProvider::new(target));
        for name in ["alice", "bob"] {
            chain.fund(key(name).public(), FUNDS).unwrap();
            desk.write(&format!("{name}.key"), key(name).reveal_wif(Network::Regtest));
        }
        chain.save(desk.path("chain.json")).unwrap();
        desk
    }

    /// With a counter at 0, in `counter.json`.
    fn with_counter(target: Target) -> Desk {
        let desk = Desk::new(target);
        desk.artifact(Counter);
        desk.json(&format!("{DEPLOY_COUNTER} counter.json"));
        desk
    }

    /// With `wager`'s artifact, and its `props.json` and `state.json`.
    fn with_wager(target: Target) -> Desk {
        let desk = Desk::new(target);
        desk.artifact(Wager);
        let props =
            json!({"alice": key("alice").public(), "bob": key("bob").public(), "period": 10});
        desk.write("props.json", props.to_string());
        desk.write(
            "state.json",
            json!({"board": vec![0; 9], "is_alice_turn": true, "deadline": 1_100}).to_string(),
        );
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// Saves it under the contract's own name, such as `Counter`.
    fn artifact<C: Contract + 'static>(&self, contract: C) -> Artifact<C> {
        let artifact = built(contract, self.target);
        artifact.save(self.path(artifact.name())).unwrap();
        artifact
    }

    fn ledger(&self) -> LedgerFile {
        LedgerFile::open(self.path("chain.json")).unwrap()
    }

    fn chain(&self) -> MemoryProvider {
        self.ledger().view().unwrap()
    }

    /// `program` in this folder, with none of the caller's own settings.
    fn process(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        for variable in ["KEY", "CHAIN", "COOKIE", "CERTIFICATE", "LOGIN", "RECORD"] {
            command.env_remove(format!("COVENANTRY_{variable}"));
        }
        command.current_dir(&self.folder).stdin(Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// The arguments are the words of `line`.
    fn command(&self, line: &str) -> Command {
        let mut command = self.process(env!("CARGO_BIN_EXE_covenantry"));
        command.args(line.split_whitespace()).env("COVENANTRY_CHAIN", "chain.json");
        command
    }

    fn run(&self, line: &str) -> Ran {
        Ran::of(&mut self.command(line))
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let Ran { code, out, error } = self.run(&format!("{line} --json"));
        assert_eq!(code, 0, "on {}, `{line}`: {error}{out}", self.target);
        serde_json::from_str(&out).unwrap()
    }

    #[track_caller]
    fn text(&self, line: &str, field: &str) -> String {
        self.json(line)[field].as_str().unwrap().to_owned()
    }

    /// Asserts that it exits with `code`, and that its error has `words`.
    #[track_caller]
    fn fails(&self, line: &str, code: i32, words: &str) {
        let ran = self.run(line);
        assert!(
            ran.code == code && ran.error.contains(words),
            "on {}, `{line}` gave {}: {}",
            self.target,
            ran.code,
            ran.error
        );
    }

    /// Serves the ledger, and gives its URL.
    fn serve(&self) -> (Running, String) {
        let mut server = Running(self.command("sim serve chain.json").spawn().unwrap());
        let url = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        (server, url)
    }
}

impl Ran {
    fn of(command: &mut Command) -> Ran {
        let (output, text) = (command.output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran {
            code: output.status.code().unwrap(),
            out: text(output.stdout),
            error: text(output.stderr),
        }
    }
}

const DEPLOY_COUNTER: &str =
    r#"deploy Counter --state {"count":0} --value 5000 --key alice.key --out"#;
const DEPLOY_WAGER: &str =
    "deploy Wager --props props.json --state @state.json --value 20000 --key alice.key";
const INCREMENT: &str = "call counter.json increment --key alice.key";
