//! `covenantry new` and `completions`.

use std::io::Write;
use std::path::PathBuf;

use clap::CommandFactory;
use clap_complete::Shell;
use covenantry::operate::new_project;

use crate::report::Report;
use crate::{Cli, Error, Status};

#[derive(clap::Args)]
pub struct New {
    /// The crate's name, which is also its new folder's
    name: PathBuf,
    /// The checkout or git URL of Covenantry to depend on
    #[arg(long, value_name = "PATH|URL")]
    library: Option<String>,
}

impl New {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        new_project(&self.name, self.library.as_deref())?;
        let mut report = Report::default();
        report.both("folder", self.name.display().to_string());
        report.line("next", "go there, and run `cargo test` and `cargo run`");
        report.print(json, out)
    }
}

#[derive(clap::Args)]
pub struct Completions {
    /// The shell that is to read them
    shell: Shell,
}

impl Completions {
    pub fn run(self, out: &mut impl Write) -> Result<Status, Error> {
        // The generator panics if it cannot write.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "covenantry", &mut script);
        out.write_all(&script)?;
        Ok(Status::Ok)
    }
}
