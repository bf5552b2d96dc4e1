//! Holds the source to the table that opens `docs/architecture.md`: what each module imports, and
//! which files name a target. It reads the source as rustfmt lays it out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

/// Each file's text, by its path under `src`.
type Sources = BTreeMap<String, String>;

const PAGE: &str = include_str!("../../docs/architecture.md");

struct Row {
    module: String,
    imports: BTreeSet<String>,
    /// Files and folders, without `.rs`.
    names_targets_in: Vec<String>,
}

fn table() -> Vec<Row> {
    let quoted =
        |cell: &str| cell.split('`').skip(1).step_by(2).map(str::to_owned).collect::<Vec<_>>();
    let lines = PAGE.lines().skip_while(|line| !line.starts_with("| Module |")).skip(2);
    let rows = lines.take_while(|line| line.starts_with('|')).map(|line| {
        let cells: Vec<&str> = line.split('|').collect();
        let module = quoted(cells[1]).remove(0);
        let within = |path: String| format!("{module}/{path}");
        let names_targets_in = match cells[4].trim() {
            "all of it" => vec![module.clone()],
            cell => quoted(cell).into_iter().map(within).collect(),
        };
        Row { imports: quoted(cells[3]).into_iter().collect(), names_targets_in, module }
    });
    rows.collect()
}

fn sources() -> Sources {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut folders, mut found) = (vec![root.clone()], Sources::new());
    while let Some(folder) = folders.pop() {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if path.extension().is_some_and(|extension| extension == "rs") {
                let name = path.strip_prefix(&root).unwrap().to_str().unwrap().replace('\\', "/");
                found.insert(name, fs::read_to_string(path).unwrap());
            }
        }
    }
    found
}

/// `runtime/fund` for `runtime/fund.rs`, and `runtime` for `runtime/mod.rs`.
fn module_path(file: &str) -> &str {
    file.trim_end_matches(".rs").trim_end_matches("/mod")
}

fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Each module's code by its path, without comments, tests and public re-exports.
fn shipped(sources: &Sources) -> Sources {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let (mut code, mut test_modules) = (Sources::new(), Vec::new());
    for (file, text) in sources {
        let path = if file == "lib.rs" { "" } else { module_path(file) };
        let (mut lines, mut kept) = (text.lines(), String::new());
        while let Some(line) = lines.next() {
            let is_test = ["#[cfg(test)]", "#[cfg(doctest)]"].contains(&line.trim());
            if is_test || line.trim_start().starts_with("pub use ") {
                let is_end =
                    |it: &&str| indent(it) == indent(line) && it.ends_with([';', '}', ',']);
                let end = [line].into_iter().chain(&mut lines).find(is_end).unwrap();
                if let Some((_, name)) = end.trim_end_matches(';').split_once("mod ") {
                    test_modules.push(format!("{path}/{name}").trim_start_matches('/').to_owned());
                }
            } else if !line.trim_start().starts_with("//") {
                kept.extend([line, "\n"]);
            }
        }
        code.insert(path.to_owned(), kept);
    }
    code.retain(|path, _| !path.is_empty() && !test_modules.iter().any(|it| is_within(path, it)));
    code
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|it: char| !it.is_alphanumeric() && it != '_').next().unwrap()
}

/// The first name of a path, or of each path in a group: `a` and `d` for `{a::{b, c}, d}`.
fn first_names(text: &str) -> Vec<&str> {
    if !text.starts_with('{') {
        return vec![first_word(text)];
    }
    let (mut depth, mut names) = (0, Vec::new());
    for (at, character) in text.char_indices() {
        depth += i32::from(character == '{') - i32::from(character == '}');
        match (character, depth) {
            (_, 0) => break,
            ('{' | ',', 1) => names.push(first_word(&text[at + 1..])),
            _ => {}
        }
    }
    names.retain(|name| !name.is_empty());
    names
}

/// The top-level module that each name in the crate's root comes from.
fn owners(sources: &Sources) -> BTreeMap<&str, &str> {
    let mut owners = BTreeMap::new();
    for (file, text) in sources {
        let module = first_word(file);
        owners.insert(module, module);
        for exported in text.split("#[macro_export]").skip(1) {
            owners.insert(first_word(exported.split_once("macro_rules!").unwrap().1), module);
        }
    }
    for export in sources["lib.rs"].split("\npub use ").skip(1) {
        let (module, names) = export.split(';').next().unwrap().split_once("::").unwrap();
        let names = names.rsplit(" as ").next().unwrap();
        owners.extend(first_names(names).into_iter().map(|name| (name, module)));
    }
    owners
}

fn names_a_target(line: &str) -> bool {
    let is_list = |rest: &str| rest.starts_with("ALL") || rest.starts_with("all()");
    let has_variant = !line.split("Target::").skip(1).all(is_list);
    let in_module =
        |rest| first_names(rest).iter().any(|name| ["layer", "tapscript"].contains(name));
    has_variant || line.split("target::").skip(1).any(in_module)
}

/// Each way in which the sources and the table differ.
fn differences(sources: &Sources) -> Vec<String> {
    let (rows, code, owners) = (table(), shipped(sources), owners(sources));
    let mut found = Vec::new();
    for path in code.keys().filter(|path| !rows.iter().any(|row| is_within(path, &row.module))) {
        found.push(format!("{path} has no row"));
    }
    for (position, Row { module, imports, names_targets_in }) in rows.iter().enumerate() {
        let (mut used, mut naming) = (BTreeSet::new(), Vec::new());
        for (path, text) in code.iter().filter(|(path, _)| is_within(path, module)) {
            let text = text.replace(&"super::".repeat(path.split('/').count()), "crate::");
            // The command is a crate of its own, and has only the public API.
            if module != "bin" {
                let names = text.split("crate::").skip(1).flat_map(first_names);
                used.extend(names.map(|name| owners[name].to_owned()));
            }
            for line in text.lines().filter(|line| names_a_target(line)) {
                naming.push(path);
                if !names_targets_in.iter().any(|folder| is_within(path, folder)) {
                    found.push(format!("{path} names a target: {}", line.trim()));
                }
                let tests = ["== Target::", "!= Target::", "matches!(", "let Target::"];
                if tests.iter().any(|test| line.contains(test)) {
                    found.push(format!("{path} tests for a target: {}", line.trim()));
                }
            }
        }
        used.remove(module);
        found.extend(used.difference(imports).map(|other| format!("{module} imports {other}")));
        found.extend(imports.difference(&used).map(|other| format!("{module} needs no {other}")));
        for other in
            imports.iter().filter(|it| !rows[position..].iter().any(|row| row.module == **it))
        {
            found.push(format!("{other} is not below {module}"));
        }
        for folder in
            names_targets_in.iter().filter(|it| !naming.iter().any(|path| is_within(path, it)))
        {
            found.push(format!("{folder} names no target"));
        }
    }
    found
}

#[test]
fn the_source_is_layered_as_the_page_says() {
    assert_eq!(differences(&sources()), [""; 0]);
}

#[test]
fn each_kind_of_breach_is_found() {
    let honest = sources();
    for (file, added, expected) in [
        ("runtime/fund.rs", "use crate::dsl::Record;", Some("runtime imports dsl")),
        ("chain/fee.rs", "use crate::{\n    Target, Wallet,\n};", Some("chain imports wallet")),
        ("keys/mod.rs", "use super::provider::Provider;", Some("keys imports provider")),
        ("extra.rs", "", Some("extra has no row")),
        ("wallet/fees.rs", "const A: Target = Target::Tapscript;", Some("wallet/fees names")),
        ("wallet/fees.rs", "use crate::target::layer::ENTRY_BYTES;", Some("wallet/fees names")),
        ("chain/wire.rs", "let a = b == Target::Tapscript;", Some("chain/wire tests for")),
        ("chain/fee.rs", "/// [`crate::Wallet`]\n#[cfg(test)]\nuse crate::dsl;", None),
    ] {
        let mut sources = honest.clone();
        sources.entry(file.into()).or_default().insert_str(0, &format!("{added}\n"));
        let found = differences(&sources);
        assert_eq!(found.len(), expected.iter().len(), "{added}: {found:?}");
        assert!(expected.is_none_or(|start| found[0].starts_with(start)), "{found:?}");
    }
}
