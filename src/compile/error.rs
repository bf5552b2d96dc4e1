//! Why a contract does not compile.

use crate::ir::Place;

/// Something in a contract that the target cannot express.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
#[non_exhaustive]
pub struct CompileError {
    /// What cannot be done, and why.
    pub message: String,
    /// The expression or outcome that asks for it.
    pub place: Place,
    /// What to write instead.
    pub help: Option<String>,
}

impl CompileError {
    pub(crate) fn new(message: impl Into<String>, place: &Place) -> CompileError {
        CompileError { message: message.into(), place: place.clone(), help: None }
    }

    pub(crate) fn with_help(self, help: impl Into<String>) -> CompileError {
        CompileError { help: Some(help.into()), ..self }
    }

    /// A fault of the compiler's own, caught before it became a script.
    pub(super) fn internal(message: impl std::fmt::Display, place: &Place) -> CompileError {
        CompileError::new(format!("internal error: {message}"), place)
            .with_help("this is a fault in Covenantry; please report it with this contract")
    }
}

/// All the errors of one compile: at least one.
pub(crate) type Errors = Vec<CompileError>;

impl From<CompileError> for Errors {
    fn from(error: CompileError) -> Errors {
        vec![error]
    }
}

/// Fails if there are any errors.
pub(super) fn none(errors: Errors) -> Result<(), Errors> {
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Every value, or else every error.
pub(super) fn all<T, E: Into<Errors>>(
    results: impl IntoIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, Errors> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => errors.extend(error.into()),
        }
    }
    none(errors).map(|()| values)
}
