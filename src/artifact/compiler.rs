//! What an artifact says of the build that made it.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text::escaped;

/// The release of Covenantry that compiled an artifact, and its options. It is the maker's word:
/// [`is_reproducible`](super::Artifact::is_reproducible) tests it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compiler {
    version: String,
    /// Plain JSON, so that an option of a later release keeps no artifact from opening.
    #[serde(default)]
    pub(crate) options: BTreeMap<String, Value>,
}

impl Compiler {
    pub(crate) fn this_release<'a>(options: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        let options = options.into_iter().map(|(name, value)| (name.to_owned(), value)).collect();
        Compiler { version: env!("CARGO_PKG_VERSION").to_owned(), options }
    }

    /// The release's version, such as `0.1.0`.
    pub fn version(&self) -> &str {
        &self.version
    }

    /// The option with this name, such as `level`, if it was recorded and is a `T`.
    pub fn option<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.options.get(name)?).ok()
    }
}

impl fmt::Display for Compiler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Covenantry {}", escaped(&self.version))?;
        let mut options = self.options.iter();
        options.try_for_each(|(name, value)| {
            write!(formatter, ", {} {}", escaped(name), escaped(value))
        })
    }
}
