//! `covenantry audit`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::check::{Audit, audit};

use crate::{Error, Status, read_artifact};

#[derive(clap::Args)]
pub struct Options {
    /// A compiled contract
    artifact: PathBuf,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let report: Audit = audit(&read_artifact(&self.artifact)?);
        if json {
            writeln!(out, "{:#}", serde_json::json!(report))?;
        } else {
            writeln!(out, "{report}")?;
        }
        Ok(if report.unexplained().next().is_some() { Status::Fail } else { Status::Ok })
    }
}
