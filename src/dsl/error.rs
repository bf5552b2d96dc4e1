//! Why a contract could not be built.

use std::fmt;

use super::files::Files;
use crate::artifact::source::Diagnostic;
use crate::ir::Place;

/// A mistake in a contract, or something in it that the target cannot do. It prints as rustc's
/// errors do, through `Debug` too.
#[derive(Clone, PartialEq, Eq)]
pub struct BuildError(Box<Details>);

#[derive(Clone, PartialEq, Eq)]
struct Details {
    kind: BuildErrorKind,
    message: String,
    place: Place,
    help: Option<String>,
    line: Option<String>,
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
    pub(super) fn new(kind: BuildErrorKind, message: String, place: Place) -> BuildError {
        BuildError(Box::new(Details { kind, message, place, help: None, line: None }))
    }

    pub(super) fn with_help(mut self, help: impl Into<String>) -> BuildError {
        self.0.help = Some(help.into()).filter(|help| !help.is_empty());
        self
    }

    pub(super) fn with_source(mut self, files: &Files) -> BuildError {
        self.0.line = files.read([&self.0.place]).line(&self.0.place).map(str::to_owned);
        self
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
        diagnostic.fmt(formatter)
    }
}

impl fmt::Debug for BuildError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}\n")
    }
}

impl std::error::Error for BuildError {}
