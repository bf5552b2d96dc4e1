//! `covenantry check-coin` and `explain`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::Artifact;
use covenantry::chain::OutPoint;
use covenantry::operate::{InstanceFile, Provenance, Terms};
use serde_json::json;

use crate::options::Connection;
use crate::report::Report;
use crate::values::{self, Payees};
use crate::{Error, Status, progress, read_artifact};

/// Whether the artifact's scripts are those of its contract, and that in words.
fn rebuild(artifact: &Artifact) -> (bool, String) {
    if artifact.is_reproducible() {
        return (true, "compiling the contract again gives exactly these scripts".to_owned());
    }
    let maker = artifact.compiler().map_or("an early release".to_owned(), ToString::to_string);
    (
        false,
        format!(
            "NOT VERIFIED: this release compiles the contract to other scripts, which the artifact says {maker} made"
        ),
    )
}

#[derive(clap::Args)]
pub struct Explain {
    /// A compiled contract
    artifact: PathBuf,
}

impl Explain {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let artifact = read_artifact(&self.artifact)?;
        let (is_verified, verdict) = rebuild(&artifact);
        if json {
            let (name, target) = (artifact.name(), artifact.target());
            writeln!(
                out,
                "{}",
                json!({"contract": name, "target": target, "reproducible": is_verified, "text": artifact.explain()})
            )?;
        } else {
            write!(out, "// For {}: {verdict}.\n{}", artifact.target(), artifact.explain())?;
        }
        Ok(if is_verified { Status::Ok } else { Status::Fail })
    }
}

#[derive(clap::Args)]
pub struct CheckCoin {
    /// Your own copy of the compiled contract
    artifact: PathBuf,
    /// The coin, as TXID:INDEX
    outpoint: OutPoint,
    /// The props that it must have, as JSON or a file of JSON
    #[arg(long, value_name = "JSON")]
    props: Option<String>,
    /// The state that it must have; needed where the chain has only the state's hash
    #[arg(long, value_name = "JSON")]
    state: Option<String>,
    #[command(flatten)]
    payees: Payees,
    /// Write an instance file, with which to follow and call it
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Accept an artifact whose scripts this release cannot make again
    #[arg(long)]
    trust_artifact: bool,
    #[command(flatten)]
    connection: Connection,
}

impl CheckCoin {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let terms =
            values::terms(read_artifact(&self.artifact)?, "--props", self.props.as_deref())?;
        let terms = self.payees.read()?.into_iter().fold(terms, Terms::paying);
        let state =
            self.state.as_deref().map(|text| values::json("--state", Some(text))).transpose()?;
        let chain = self.connection.open()?;
        let found = progress::during(Some(&chain), || {
            terms.check_coin(&chain, self.outpoint, state.as_ref())
        })?;
        let (is_verified, verdict) = rebuild(terms.artifact());

        let mut report = Report::default();
        report.both("contract", terms.artifact().name());
        report.both("props", terms.props());
        report.line("scripts", verdict);
        report.field("reproducible", is_verified);
        report.coin(Some(&found.coin));
        report.status(found.status);
        report.line("spent", found.spender.map_or("no".to_owned(), |txid| format!("by {txid}")));
        report.field("spentBy", found.spender);
        beginning(&mut report, terms.artifact(), &found);
        let is_sound = is_verified || self.trust_artifact;
        if let Some(path) = self.out.as_ref().filter(|_| is_sound) {
            InstanceFile::create(path, &chain, &terms, &found)?;
            report.both("file", path.display().to_string());
        }
        report.print(json, out)?;
        Ok(if is_sound { Status::Ok } else { Status::Fail })
    }
}

fn beginning(report: &mut Report, artifact: &Artifact, found: &Provenance) {
    let (first, is_declared) = (found.first.as_ref(), artifact.initial_state().is_some());
    let state = first.map_or("a state of which the chain has only the hash".to_owned(), |coin| {
        format!("{} sats and the state {}", coin.value(), coin.state())
    });
    report.line(
        "began",
        format!("{} call(s) earlier, at {}, with {state}", found.calls, found.began_at),
    );
    report.line(
        "note",
        match (found.is_whole, is_declared) {
            (false, _) => {
                "the chain has forgotten what came before that, so it may have begun earlier"
            }
            (true, true) => "that is the state that the contract declares",
            (true, false) => {
                "the contract declares no first state, so whoever made that coin chose it"
            }
        },
    );
    let (state, value) = (first.map(|coin| coin.state()), first.map(|coin| coin.value()));
    let (outpoint, calls, is_whole) = (found.began_at, found.calls, found.is_whole);
    report.field("began", json!({"outpoint": outpoint, "state": state, "value": value, "calls": calls, "declared": is_declared, "whole": is_whole}));
}
