//! Writes the contract's artifact for each target that is named, or for all: `cargo run -- bch`.

use std::error::Error;
use std::process::ExitCode;

use covenantry::{Target, build_artifact};
use project_name::Allowance;

fn write_artifacts() -> Result<(), Box<dyn Error>> {
    let names = std::env::args().skip(1).filter(|word| word != "--target");
    let named: Vec<Target> = names.map(|name| name.parse()).collect::<Result<_, _>>()?;
    for &target in if named.is_empty() { Target::all() } else { &named } {
        let path = format!("project-name.{target}.json");
        build_artifact(Allowance, target)?.save(&path)?;
        println!("{path}");
    }
    Ok(())
}

fn main() -> ExitCode {
    match write_artifacts() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}
