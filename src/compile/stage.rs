//! The listings of a compile, for people to read.

use std::fmt;

use crate::text::escaped;

/// What one pass of the compiler made of one method or script. It displays as a heading and a
/// listing. The text is for reading, and may change in any release.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stage {
    pass: &'static str,
    subject: String,
    listing: String,
}

impl Stage {
    pub(crate) fn of_errors(errors: &[super::CompileError]) -> Stage {
        Stage::new("errors", "the contract", errors.iter().map(|it| format!("{it}\n")).collect())
    }

    pub(crate) fn new(pass: &'static str, subject: &str, listing: String) -> Stage {
        Stage { pass, subject: escaped(subject).to_string(), listing }
    }

    /// The pass's name, such as `"lowering"`.
    pub fn pass(&self) -> &str {
        self.pass
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "== {}: {}\n{}", self.pass, self.subject, self.listing)
    }
}
