//! `covenantry inspect`.

use std::io::Write;
use std::path::PathBuf;

use covenantry::artifact::{LineCost, MethodAbi, Script, StateField};
use covenantry::ir::{Field, Type};
use covenantry::{Artifact, Stage};
use serde_json::{Value, json};

use crate::{Error, Status, printable, read_artifact};

#[derive(clap::Args)]
pub struct Options {
    /// A compiled contract
    artifact: PathBuf,
    /// Compile its contract again, and print what each of the compiler's passes makes of it
    #[arg(long)]
    stages: bool,
}

impl Options {
    pub fn run(self, json: bool, out: &mut impl Write) -> Result<Status, Error> {
        let artifact: Artifact = read_artifact(&self.artifact)?;
        if self.stages && json {
            let stage = |stage: Stage| json!({"pass": stage.pass(), "text": stage.to_string()});
            writeln!(out, "{:#}", artifact.stages().into_iter().map(stage).collect::<Value>())?;
        } else if self.stages {
            artifact.stages().iter().try_for_each(|stage| writeln!(out, "{stage}"))?;
        } else if json {
            writeln!(out, "{:#}", as_json(&artifact))?;
        } else {
            write!(out, "{}", as_text(&artifact))?;
        }
        Ok(Status::Ok)
    }
}

fn as_text(artifact: &Artifact) -> String {
    let mut text: String = format!("{artifact}\n");
    if let Some(compiler) = artifact.compiler() {
        text += &format!("  made by {compiler}\n");
    }
    text += "\nThe source lines below are unverified: the artifact's maker can write anything there.\n\
             `covenantry explain` prints what the scripts were compiled from.\n";
    for script in artifact.scripts() {
        text += &format!(
            "\nassembly of {} ({} bytes)\n{script}",
            printable(&script.name()),
            script.size()
        );
    }
    text += "\nbytes by source line (unverified)\n";
    for LineCost { place, text: source, bytes, .. } in artifact.bytes_by_line() {
        let source: &str = source.unwrap_or_default().trim();
        text +=
            printable(&format!("{bytes:>6}  {}:{}  {source}", place.file, place.line)).trim_end();
        text.push('\n');
    }
    text
}

fn as_json(artifact: &Artifact) -> Value {
    let fields = |record: &Type| -> Vec<Value> {
        let fields: &[Field] = if let Type::Record(shape) = record { &shape.fields } else { &[] };
        fields
            .iter()
            .map(|field| json!({"name": field.name, "type": field.ty.to_string()}))
            .collect()
    };
    let state = |StateField { name, ty, offset, size, cell_bits, .. }: StateField<'_>| {
        let mut field =
            json!({"name": name, "type": ty.to_string(), "offset": offset, "size": size});
        cell_bits.into_iter().for_each(|bits| field["cellBits"] = bits.into());
        field
    };
    let method = |MethodAbi { name, args, endings, .. }: MethodAbi<'_>| json!({"name": name, "args": fields(args), "endings": endings});
    let script = |script: Script<'_>| json!({"name": script.name(), "size": script.size(), "hex": script.hex(), "asm": script.assembly()});
    let cost = |LineCost { place, text, bytes, .. }: LineCost<'_>| json!({"file": place.file, "line": place.line, "bytes": bytes, "source": text});
    json!({
        "contract": artifact.name(),
        "target": artifact.target(),
        "compiler": artifact.compiler(),
        "sourcesVerified": false,
        "props": fields(artifact.props_type()),
        "state": artifact.state_layout().into_iter().map(state).collect::<Value>(),
        "methods": artifact.methods().map(method).collect::<Value>(),
        "scripts": artifact.scripts().map(script).collect::<Value>(),
        "bytesByLine": artifact.bytes_by_line().into_iter().map(cost).collect::<Value>(),
    })
}
