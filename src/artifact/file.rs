//! The artifact as a JSON document.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::program::{Code, Instruction, Program, Template, Unlock};
use super::recipe::Recipe;
use super::source::Sources;
use super::{Artifact, Compiler, Parts, consistency, fields, template};
use crate::Target;
use crate::abi::plain_name;
use crate::hash::sha256;
use crate::input::{self, InputError};
use crate::ir::{self, Field, Place, Type};
use crate::replace::replace_file;
use crate::target::CashRules;
use crate::text::escaped;

/// Version 2 adds private layouts. An artifact without one is written as version 1.
const VERSION: u32 = 2;

/// Why an artifact could not be loaded.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ArtifactError {
    /// It cannot be read, or is not JSON of the right form.
    #[error(transparent)]
    Input(#[from] InputError),
    /// It has this version, which this release does not know.
    #[error("the artifact has version {0}, and this release reads versions 1 to {VERSION}")]
    Version(u32),
    /// Its parts disagree; the text says which.
    #[error("the artifact is inconsistent: {}", escaped(.0))]
    Inconsistent(String),
    /// It was built from another contract than the one asked for; the text says what differs.
    #[error("the artifact is of another contract: {}", escaped(.0))]
    OtherContract(String),
}

#[derive(Deserialize)]
#[serde(expecting = "an artifact: an object with a `version`")]
struct Header {
    version: u32,
}

/// `contract`, `props`, `stateProps`, `abi` and `asm` repeat, for other tools, what the rest holds.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Document {
    version: u32,
    contract: String,
    target: Target,
    /// Outside the checksum, so that the releases that do not know it still agree with that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    compiler: Option<Compiler>,
    /// Left out for the rules of the main network.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    cash_rules: Option<CashRules>,
    #[serde(with = "hex")]
    checksum: [u8; 32],
    props: Vec<Field>,
    state_props: Vec<StateProp>,
    abi: Vec<Method>,
    scripts: Vec<Script>,
    unlocks: Vec<Unlock>,
    ir: ir::Contract,
    #[serde(default)]
    sources: Sources,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct StateProp {
    name: String,
    #[serde(rename = "type")]
    ty: Type,
    offset: usize,
    size: usize,
    #[serde(default, rename = "cellBits", skip_serializing_if = "Option::is_none")]
    cell_bits: Option<usize>,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Method {
    name: String,
    params: Vec<Field>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Script {
    depth: u8,
    hex: String,
    asm: String,
    holes: Recipe,
    source_map: Vec<Run>,
}

/// So many opcodes in a row that serve one place.
#[derive(Serialize, Deserialize)]
struct Run {
    opcodes: usize,
    at: Place,
}

impl Script {
    fn of(template: &Template, target: Target) -> Script {
        let runs = template.instructions.chunk_by(|one, next| one.place == next.place);
        Script {
            depth: template.depth,
            hex: template.hex(),
            asm: template.assembly(target),
            holes: template.holes.clone(),
            source_map: runs
                .map(|run| Run { opcodes: run.len(), at: run[0].place.clone() })
                .collect(),
        }
    }

    fn template(self, target: Target) -> Result<Template, String> {
        let codes: Vec<Code> = template::parse_hex(&self.hex)?;
        let mapped: usize =
            self.source_map.iter().fold(0, |sum, run| sum.saturating_add(run.opcodes));
        if mapped != codes.len() {
            return Err(format!("`hex` has {} opcodes, and `sourceMap` {mapped}", codes.len()));
        }
        let places =
            self.source_map.into_iter().flat_map(|run| std::iter::repeat_n(run.at, run.opcodes));
        let instructions: Vec<Instruction> = codes
            .into_iter()
            .zip(places)
            .map(|(code, place)| Instruction { code, place })
            .collect();
        let template: Template = Template { depth: self.depth, instructions, holes: self.holes };
        match template.assembly(target).eq_ignore_ascii_case(self.asm.trim()) {
            true => Ok(template),
            false => Err("`hex` and `asm` differ".into()),
        }
    }
}

impl<C> Artifact<C> {
    /// The artifact as JSON. The same contract and target always give the same text.
    pub fn to_json(&self) -> String {
        let templates = self.parts.program.scripts.iter();
        let document: Document = Document {
            version: self.version(),
            contract: self.name().to_owned(),
            target: self.target(),
            compiler: self.parts.compiler.clone(),
            cash_rules: self.older_rules(),
            checksum: self.checksum(),
            props: fields(self.props_type()).to_vec(),
            state_props: self.state_props(),
            abi: self.abi(),
            scripts: templates.map(|template| Script::of(template, self.target())).collect(),
            unlocks: self.parts.program.unlocks.clone(),
            ir: self.parts.contract.clone(),
            sources: self.parts.sources.clone(),
        };
        outline(&serde_json::to_string(&document).expect("every key is a string or a number"))
    }

    /// Writes [`to_json`](Artifact::to_json) to a file. A reader, a crash or a failure finds the old
    /// content or the new, never a mix.
    ///
    /// # Errors
    /// If the system cannot write it, or it would be too large to load.
    pub fn save(&self, path: impl AsRef<Path>) -> io::Result<()> {
        let text = self.to_json() + "\n";
        match File::options().write(true).open(&path) {
            // A pipe or a device has no old content, and cannot be renamed over.
            Ok(mut stream) if !stream.metadata()?.is_file() => stream.write_all(text.as_bytes()),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            opened => {
                drop(opened);
                replace_file(path.as_ref(), text.as_bytes(), input::MAX_SIZE)
            }
        }
    }

    fn version(&self) -> u32 {
        if self.parts.contract.private_layout.is_some() { VERSION } else { 1 }
    }

    fn state_props(&self) -> Vec<StateProp> {
        let written = self.state_layout().into_iter().map(|field| StateProp {
            name: field.name.to_owned(),
            ty: field.ty.clone(),
            offset: field.offset,
            size: field.size,
            cell_bits: field.cell_bits,
        });
        written.collect()
    }

    fn abi(&self) -> Vec<Method> {
        let written = self.methods().map(|method| Method {
            name: method.name.to_owned(),
            params: fields(method.args).to_vec(),
        });
        written.collect()
    }

    /// Covers all that deploying and calling rest on. An altered recipe would otherwise show only
    /// once money was locked.
    fn checksum(&self) -> [u8; 32] {
        let Program { scripts, unlocks, .. } = &self.parts.program;
        let scripts: Vec<(u8, String, &Recipe)> =
            scripts.iter().map(|script| (script.depth, script.hex(), &script.holes)).collect();
        let covered = (self.target(), scripts, unlocks, &self.parts.contract);
        let covered = match self.older_rules() {
            Some(rules) => serde_json::to_vec(&(covered, rules)),
            None => serde_json::to_vec(&covered),
        };
        sha256(&covered.expect("every key is a string"))
    }

    fn older_rules(&self) -> Option<CashRules> {
        let rules = self.parts.program.cash_rules;
        (rules != CashRules::default()).then_some(rules)
    }
}

impl Artifact {
    /// Reads an artifact, and checks that its parts agree. That catches damage, not malice: load
    /// only artifacts whose maker you trust, as you would a program.
    ///
    /// # Errors
    /// If `text` is not a consistent artifact of a known version, or passes 256 MiB.
    pub fn from_json(text: &str) -> Result<Artifact, ArtifactError> {
        let Header { version } = input::json(text, input::MAX_SIZE)?;
        if !(1..=VERSION).contains(&version) {
            return Err(ArtifactError::Version(version));
        }
        let artifact = Artifact::from_document(input::json(text, input::MAX_SIZE)?)
            .map_err(ArtifactError::Inconsistent)?;
        Ok(if text.contains("\"r#") { artifact.with_plain_names() } else { artifact })
    }

    /// Reads an artifact's file.
    ///
    /// # Errors
    /// If the file cannot be read, or as [`from_json`](Artifact::from_json).
    pub fn load(path: impl AsRef<Path>) -> Result<Artifact, ArtifactError> {
        Artifact::from_json(&input::read_file(path.as_ref(), input::MAX_SIZE)?)
    }

    /// Reads an artifact to the end of `source`.
    ///
    /// # Errors
    /// If `source` fails, or as [`from_json`](Artifact::from_json).
    pub fn read(source: impl Read) -> Result<Artifact, ArtifactError> {
        Artifact::from_json(&input::read(source, input::MAX_SIZE)?)
    }

    /// An artifact may name a field `r#type`, which is `type`. No script depends on a name.
    fn with_plain_names(self) -> Artifact {
        let Parts { contract, target, program, sources, compiler } = &*self.parts;
        // Through text, so that the code that writes and reads a contract is compiled only once.
        let mut json = serde_json::to_string(contract)
            .ok()
            .and_then(|text| input::json(&text, u64::MAX).ok())
            .unwrap_or_default();
        make_names_plain(&mut json, false);
        match input::json(&json.to_string(), u64::MAX) {
            Ok(plain) if ir::validate(&plain).is_ok() => Artifact::assemble(
                plain,
                *target,
                program.clone(),
                sources.clone(),
                compiler.clone(),
            ),
            // A contract that is shaped at run time can have both names.
            _ => self,
        }
    }

    fn from_document(document: Document) -> Result<Artifact, String> {
        let Document { target, ir: contract, unlocks, sources, compiler, .. } = document;
        ir::validate(&contract).map_err(|invalid| invalid.to_string())?;
        let scripts = document.scripts.into_iter().enumerate().map(|(index, script)| {
            script.template(target).map_err(|why| format!("in script {index}, {why}"))
        });
        let scripts = scripts.collect::<Result<_, String>>()?;
        let program =
            Program { scripts, unlocks, cash_rules: document.cash_rules.unwrap_or_default() };
        consistency::check(&contract, target, &program)?;
        let artifact: Artifact = Artifact::assemble(contract, target, program, sources, compiler);
        let repeated: [(&str, bool); 5] = [
            ("version", document.version == artifact.version()),
            ("contract", document.contract == artifact.name()),
            ("props", document.props == fields(artifact.props_type())),
            ("stateProps", document.state_props == artifact.state_props()),
            ("abi", document.abi == artifact.abi()),
        ];
        match repeated.iter().find(|(_, agrees)| !agrees) {
            Some((key, _)) => Err(format!("`{key}` does not agree with `ir`")),
            None if document.checksum == artifact.checksum() => Ok(artifact),
            None => Err("`checksum` does not match, so it has been altered".into()),
        }
    }
}

fn make_names_plain(json: &mut serde_json::Value, is_name: bool) {
    use serde_json::Value as Json;
    match json {
        Json::String(name) if is_name => *name = plain_name(name).to_owned(),
        Json::Array(parts) => parts.iter_mut().for_each(|part| make_names_plain(part, is_name)),
        Json::Object(parts) => {
            for (key, part) in parts {
                make_names_plain(part, key == "name" || key == "variants");
            }
        }
        _ => {}
    }
}

/// Indents compact JSON, but keeps each short array or object on one line, so that an expression
/// or a recipe's step reads, and differs, as a line.
pub(crate) fn outline(compact: &str) -> String {
    const SHORT: usize = 160;
    let mut text: String = String::with_capacity(2 * compact.len());
    let (mut rest, mut depth): (&str, usize) = (compact, 0);
    while let Some(&first) = rest.as_bytes().first() {
        let whole: Option<usize> = match first {
            b'"' => value_length(rest, usize::MAX),
            b'[' | b'{' => value_length(rest, SHORT),
            _ => None,
        };
        let (piece, after): (&str, &str) = rest.split_at(whole.unwrap_or(1));
        rest = after;
        match piece {
            "[" | "{" => depth += 1,
            "]" | "}" => depth -= 1,
            _ => {}
        }
        let line_break = || format!("\n{}", "  ".repeat(depth));
        match piece {
            "[" | "{" | "," => text.extend([piece, &line_break()]),
            "]" | "}" => text.extend([&line_break(), piece]),
            ":" => text.push_str(": "),
            _ => text.push_str(piece),
        }
    }
    text
}

/// The length of the string, array or object that starts `json`, if it is at most `limit`.
fn value_length(json: &str, limit: usize) -> Option<usize> {
    let (mut depth, mut quoted, mut escaped): (usize, bool, bool) = (0, false, false);
    let last: usize = json.bytes().take(limit).position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = true,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth -= 1,
            _ => {}
        }
        depth == 0 && !quoted
    })?;
    Some(last + 1)
}
