//! `--get`: one field of a subcommand's JSON, as plain text.

use std::io::{self, ErrorKind, Write};

use serde_json::{Deserializer, Value};

use crate::printable;

/// Gathers JSON, and at each flush passes on one field of each value.
pub struct Picker<W> {
    /// Keys and indexes, joined by dots.
    path: String,
    gathered: Vec<u8>,
    out: W,
}

impl<W> Picker<W> {
    pub fn new(path: String, out: W) -> Picker<W> {
        Picker { path, gathered: Vec::new(), out }
    }
}

impl<W: Write> Write for Picker<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.gathered.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let pointer = format!("/{}", self.path.replace('.', "/"));
        for value in
            Deserializer::from_slice(&std::mem::take(&mut self.gathered)).into_iter::<Value>()
        {
            match value?.pointer(&pointer) {
                Some(Value::String(text)) => writeln!(self.out, "{}", printable(text))?,
                Some(other) => writeln!(self.out, "{other}")?,
                None => {
                    let why = format!("--get: the result has no field `{}`", self.path);
                    return Err(io::Error::new(ErrorKind::InvalidInput, why));
                }
            }
        }
        self.out.flush()
    }
}
