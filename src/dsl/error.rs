//! Why a contract could not be built.

use std::collections::BTreeSet;
use std::fmt;

use super::files::Files;
use crate::artifact::source::Diagnostic;
use crate::ir::Place;

/// The most errors that one build reports.
pub(super) const MAX_ERRORS: usize = 50;

/// A mistake in a contract, or something in it that the target cannot do. It prints as rustc's
/// errors do, through `Debug` too, followed by the [others](BuildError::all) that the build found.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: BuildErrorKind,
    message: String,
    place: Place,
    help: Option<String>,
    line: Option<String>,
    others: Vec<BuildError>,
}

/// The kinds of [`BuildError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BuildErrorKind {
    /// The definition is wrong on any target.
    Definition,
    /// An expression was used outside the method body that made it.
    ForeignExpr,
    /// The contract cannot be compiled for this target.
    Compile,
}

impl BuildError {
    pub(crate) fn new(kind: BuildErrorKind, message: String, place: Place) -> BuildError {
        let others = Vec::new();
        BuildError(Box::new(Details { kind, message, place, help: None, line: None, others }))
    }

    /// Fails with all of `errors`, if there are any, each with its source line. Only the first at
    /// any one place is kept, since a loop or a shared function repeats a mistake.
    pub(crate) fn report(errors: Vec<BuildError>, files: &Files) -> Result<(), BuildError> {
        let mut places = BTreeSet::new();
        let distinct = errors.into_iter().filter(|error| places.insert(error.place().clone()));
        let mut shown = distinct.take(MAX_ERRORS).map(|error| error.with_source(files));
        let Some(mut first) = shown.next() else { return Ok(()) };
        first.0.others = shown.collect();
        Err(first)
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> BuildError {
        self.0.help = Some(help.into()).filter(|help| !help.is_empty());
        self
    }

    fn with_source(mut self, files: &Files) -> BuildError {
        self.0.line = files.read([&self.0.place]).line(&self.0.place).map(str::to_owned);
        self
    }

    /// This error, and then each independent one that the same build found: at most 50 in all.
    pub fn all(&self) -> impl Iterator<Item = &BuildError> {
        std::iter::once(self).chain(&self.0.others)
    }

    /// What kind of fault it is.
    pub fn kind(&self) -> BuildErrorKind {
        self.0.kind
    }

    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where in the source.
    pub fn place(&self) -> &Place {
        &self.0.place
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl fmt::Display for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut diagnostic: Diagnostic = Diagnostic::new(self.message());
        diagnostic.point(self.place(), self.0.line.as_deref(), "");
        diagnostic.help = self.0.help.clone();
        diagnostic.fmt(formatter)?;
        self.0.others.iter().try_for_each(|other| write!(formatter, "\n\n{other}"))
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}

impl std::error::Error for BuildError {}
