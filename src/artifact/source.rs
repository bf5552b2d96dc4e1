//! The source lines that an artifact cites, and messages that quote them as rustc does.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::{Deserialize, Serialize};

use super::program::Program;
use super::underline::span;
use crate::ir::{Contract, Place};
use crate::text::{escaped, is_control};

/// Lines by file and number.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct Sources(BTreeMap<String, BTreeMap<u32, String>>);

impl Sources {
    pub(crate) fn insert(&mut self, place: &Place, line: &str) {
        self.0.entry(place.file.to_string()).or_default().insert(place.line, line.to_owned());
    }

    pub(crate) fn line(&self, place: &Place) -> Option<&str> {
        self.0.get(&*place.file)?.get(&place.line).map(String::as_str)
    }
}

/// Every place that a message or a listing could point to.
pub(crate) fn cited<'a>(contract: &'a Contract, program: &'a Program) -> BTreeSet<&'a Place> {
    let mut places: BTreeSet<&Place> = BTreeSet::from([&contract.place]);
    for method in &contract.methods {
        places.insert(&method.place);
        places.extend(method.graph.iter().map(|(_, node)| &node.place));
        method.body.visit_places(&mut |place| {
            places.insert(place);
        });
    }
    let instructions = program.scripts.iter().flat_map(|script| &script.instructions);
    places.extend(instructions.map(|instruction| &instruction.place));
    places
}

/// An error message with source snippets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Diagnostic {
    pub(crate) title: String,
    /// The first is the main one.
    pointers: Vec<Pointer>,
    /// A note may have several lines, so a name in one must be escaped first.
    pub(crate) notes: Vec<String>,
    pub(crate) help: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Pointer {
    place: Place,
    line: Option<String>,
    label: String,
}

impl Diagnostic {
    pub(crate) fn new(title: impl Into<String>) -> Diagnostic {
        let title = escaped(title.into()).to_string();
        Diagnostic { title, pointers: Vec::new(), notes: Vec::new(), help: None }
    }

    /// Adds a snippet. Without the line's text, only the place and the label are shown.
    pub(crate) fn point(&mut self, place: &Place, line: Option<&str>, label: impl Into<String>) {
        let line: Option<String> = line.map(harmless);
        self.pointers.push(Pointer {
            place: place.clone(),
            line,
            label: escaped(label.into()).to_string(),
        });
    }

    pub(crate) fn place(&self) -> Option<&Place> {
        self.pointers.first().map(|pointer| &pointer.place)
    }

    /// With no underlines, since drawing those would add 4% to the npm package.
    fn write_plainly(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.title)?;
        let mut quoted = None;
        for Pointer { place, line, label } in &self.pointers {
            if line.is_none() || quoted.replace(line) != Some(line) {
                write!(formatter, "\n  --> {}", escaped(place))?;
                line.iter().try_for_each(|line| write!(formatter, "\n   | {}", line.trim()))?;
            }
            if !label.is_empty() {
                write!(formatter, "\n   = {label}")?;
            }
        }
        let mut notes = self.notes.iter().chain(&self.help).flat_map(|note| note.lines());
        notes.try_for_each(|note| write!(formatter, "\n   = {}", escaped(note)))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if cfg!(all(feature = "npm", target_arch = "wasm32")) {
            return self.write_plainly(formatter);
        }
        let mut group: Group<'_> =
            Group::with_title(Level::ERROR.primary_title(escaped(&self.title).to_string()));
        let mut pending = self.pointers.iter().enumerate().peekable();
        while let Some((index, Pointer { place, line, label })) = pending.next() {
            let Some(line) = line.as_deref().filter(|line| span(line, place.column).is_some())
            else {
                let origin: Origin<'_> =
                    Origin::path(escaped(&place.file).to_string()).line(place.line as usize);
                group = group.element(origin.char_column(place.column as usize));
                if !label.is_empty() {
                    group = group.element(Level::NOTE.message(label));
                }
                continue;
            };
            let mark = |index: usize, place: &Place, label: &String| {
                let kind =
                    if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
                let label: Option<String> = Some(label.clone()).filter(|label| !label.is_empty());
                kind.span(span(line, place.column).unwrap_or_default()).label(label)
            };
            let mut snippet = Snippet::source(line)
                .path(escaped(&place.file).to_string())
                .line_start(place.line as usize)
                .annotation(mark(index, place, label));
            let same_line = |(_, next): &(usize, &Pointer)| {
                (&next.place.file, next.place.line) == (&place.file, place.line)
            };
            while let Some((index, next)) = pending.next_if(same_line) {
                snippet = snippet.annotation(mark(index, &next.place, &next.label));
            }
            group = group.element(snippet);
        }
        let by_line = |note: &str| {
            note.lines().map(|line| escaped(line).to_string()).collect::<Vec<_>>().join("\n")
        };
        group = group.elements(self.notes.iter().map(|note| Level::NOTE.message(by_line(note))));
        group = group
            .elements(self.help.iter().map(|help| Level::HELP.message(escaped(help).to_string())));
        formatter.write_str(&Renderer::plain().render(&[group]))
    }
}

/// A source line with a mark of one column for each control character, so that columns hold.
fn harmless(line: &str) -> String {
    line.replace(|character| character != '\t' && is_control(character), "\u{fffd}")
}
