//! `covenantry types`.

use std::io::Write;
use std::path::PathBuf;

use crate::{Error, Status, read_artifact};

#[derive(clap::Args)]
pub struct Options {
    /// A compiled contract
    artifact: PathBuf,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let module = read_artifact(&self.artifact)?.to_typescript();
        if json {
            writeln!(out, "{:#}", serde_json::json!({"typescript": module}))?;
        } else {
            write!(out, "{module}")?;
        }
        Ok(Status::Ok)
    }
}
