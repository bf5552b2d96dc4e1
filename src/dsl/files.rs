//! Source files: their crate-relative names, and the lines that a contract cites.

use std::collections::BTreeMap;
use std::panic::Location;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::abi::plain_name;
use crate::artifact::source::Sources;
use crate::artifact::underline::columns;
use crate::input;
use crate::ir::Place;

const MAX_SOURCE_SIZE: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub(crate) struct Files {
    /// Each path as rustc gave it, and its name in artifacts.
    known: Vec<(&'static str, Arc<str>)>,
    /// The folder of the crate that declares the contract.
    pub(super) root: Option<&'static str>,
    /// A macro's invocation, and the place inside it that is being expanded.
    alias: Option<(&'static Location<'static>, Place)>,
}

impl Files {
    pub(super) fn place(&mut self, at: &'static Location<'static>) -> Place {
        if let Some((_, inside)) = self.alias.as_ref().filter(|alias| alias.0 == at) {
            return inside.clone();
        }
        let file: Arc<str> = match self.known.iter().find(|known| known.0 == at.file()) {
            Some((_, name)) => name.clone(),
            None => self.add(at.file()),
        };
        Place { file, line: at.line(), column: at.column() }
    }

    /// rustc gives all that a macro does the place where it is invoked. From now on that place
    /// stands for the next line that declares the method `name`, if the source can be read.
    pub(super) fn enter_method(&mut self, invocation: &'static Location<'static>, name: &str) {
        self.alias = None;
        let start: Place = self.place(invocation);
        let text: String = self.text(&start.file).unwrap_or_default();
        let mut lines = text.lines().zip(1..).skip(start.line as usize - 1);
        self.alias = lines.find_map(|(text, line)| {
            let rest: &str =
                plain_name(text.trim_start().strip_prefix("method ")?).strip_prefix(name)?;
            let column: u32 =
                1 + text.chars().take_while(|c| c.is_whitespace()).map(columns).sum::<u32>();
            let is_whole: bool = !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_');
            is_whole.then(|| (invocation, Place { line, column, ..start.clone() }))
        });
    }

    /// A name starts at the crate's source folder, so that it is the same on every machine, or
    /// further up when another crate's file has taken it.
    fn add(&mut self, path: &'static str) -> Arc<str> {
        let parts: Vec<&str> = path.split(['/', '\\']).filter(|part| !part.is_empty()).collect();
        let folder = |names: &[&str]| parts.iter().rposition(|part| names.contains(part));
        let outer: Option<usize> = folder(&["tests", "examples", "benches", "docs"]);
        // A `tests` folder close under `src` is a module; a distant `src` is not the crate's.
        let start: usize = match (folder(&["src"]), outer) {
            (Some(src), Some(outer)) if outer > src + 1 && parts[outer] != "tests" => outer,
            (src, outer) => src.or(outer).unwrap_or(parts.len().saturating_sub(1)),
        };
        let names = (0..=start).rev().map(|start| parts[start..].join("/"));
        let free = |name: &String| self.known.iter().all(|known| *known.1 != **name);
        let name: Arc<str> = names.into_iter().find(free).unwrap_or(format!("./{path}")).into();
        self.known.push((path, name.clone()));
        name
    }

    /// The text of each of these lines that can be read.
    pub(crate) fn read<'a>(&self, places: impl IntoIterator<Item = &'a Place>) -> Sources {
        let mut texts: BTreeMap<&str, Vec<String>> = BTreeMap::new();
        let mut sources: Sources = Sources::default();
        for place in places {
            let lines: &Vec<String> = texts.entry(&place.file).or_insert_with(|| {
                let text: String = self.text(&place.file).unwrap_or_default();
                text.lines().map(str::to_owned).collect()
            });
            if let Some(line) = lines.get((place.line as usize).wrapping_sub(1)) {
                sources.insert(place, line);
            }
        }
        sources
    }

    fn text(&self, name: &str) -> Option<String> {
        let path: &str = self.known.iter().find(|known| *known.1 == *name)?.0;
        let root: PathBuf = match self.root {
            Some(root) => root.into(),
            None => std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default().into(),
        };
        // rustc's relative paths start at the workspace, which may lie above the crate.
        let read = |folder: &Path| input::read_file(&folder.join(path), MAX_SOURCE_SIZE).ok();
        // rustc gives a byte-order mark no column.
        Some(root.ancestors().find_map(read)?.trim_start_matches('\u{feff}').to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_relative_to_the_crate_and_distinct() {
        let mut files = Files::default();
        assert_eq!(&*files.add("/a/registry/src/index/game-1.0/src/lib.rs"), "src/lib.rs");
        assert_eq!(&*files.add("crates\\app\\src\\lib.rs"), "app/src/lib.rs");
        assert_eq!(&*files.add("/a/src/game/examples/play/main.rs"), "examples/play/main.rs");
        assert_eq!(&*files.add("tests/it/game.rs"), "tests/it/game.rs");
        assert_eq!(&*files.add("/a/b/script.rs"), "script.rs");
    }
}
