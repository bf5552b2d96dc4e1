//! Reading files as people and their tools save them, within stated limits.
//!
//! Artifacts, spend cases, ledgers, coverage and saved games all come through here, so each takes a byte-order mark,
//! UTF-16, any line ending, blank lines, hex in either case, and keys that are reordered or unknown.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::text::escaped;

/// The most bytes in an artifact or in a file of spend cases.
pub(crate) const MAX_SIZE: u64 = 256 << 20;
/// The deepest that JSON arrays and objects may nest. An artifact needs about 160 levels: five for
/// each of 16 nested branches, and there four for each level of a type.
const MAX_NESTING: usize = 200;

/// A file or text that cannot be read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum InputError {
    /// The system could not open or read it.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It has more bytes than this limit.
    #[error("the input is larger than the limit of {0} bytes")]
    TooLarge(u64),
    /// It is not Unicode text, from this line on.
    #[error("line {0}: the input is not UTF-8 or UTF-16 text")]
    Encoding(usize),
    /// It has no content.
    #[error("the input is empty")]
    Empty,
    /// It ends in the middle of a JSON value, on this line.
    #[error("line {0}: the JSON is cut short")]
    Truncated(usize),
    /// It nests too deeply on this line.
    #[error("line {0}: the JSON nests deeper than the limit of {MAX_NESTING} levels")]
    TooDeep(usize),
    /// It is not JSON, or not of the expected form.
    #[error("line {line}: {reason}")]
    Invalid {
        /// The line, counting from 1.
        line: usize,
        /// What is wrong there.
        reason: String,
    },
}

/// Reads a JSON file of at most `limit` bytes as this library reads its own: in UTF-8 or UTF-16, with
/// or without a byte-order mark, and with any line ending.
///
/// # Errors
/// If the file cannot be read, is too large, or holds no `T`. The error names the line.
pub fn read_json<T: DeserializeOwned>(path: impl AsRef<Path>, limit: u64) -> Result<T, InputError> {
    json(&read_file(path.as_ref(), limit)?, limit)
}

/// The text of the file at `path`, if it has at most `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: u64) -> Result<String, InputError> {
    let file: File = File::open(path)?;
    if file.metadata()?.len() > limit {
        return Err(InputError::TooLarge(limit));
    }
    read(file, limit)
}

/// All the text of `source`, if it has at most `limit` bytes.
pub(crate) fn read(source: impl Read, limit: u64) -> Result<String, InputError> {
    let mut bytes: Vec<u8> = Vec::new();
    source.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(InputError::TooLarge(limit));
    }
    match bytes.as_slice() {
        // Windows PowerShell writes redirected output as UTF-16.
        [0xff, 0xfe, units @ ..] => from_utf16(units, u16::from_le_bytes),
        [0xfe, 0xff, units @ ..] => from_utf16(units, u16::from_be_bytes),
        _ => String::from_utf8(bytes).map_err(|error| {
            InputError::Encoding(last_line(&error.as_bytes()[..error.utf8_error().valid_up_to()]))
        }),
    }
}

fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, InputError> {
    let (pairs, odd) = bytes.as_chunks::<2>();
    let mut text: String = String::with_capacity(pairs.len());
    for character in char::decode_utf16(pairs.iter().copied().map(unit)) {
        text.push(character.map_err(|_| InputError::Encoding(last_line(text.as_bytes())))?);
    }
    if odd.is_empty() { Ok(text) } else { Err(InputError::Encoding(last_line(text.as_bytes()))) }
}

fn last_line(text: &[u8]) -> usize {
    1 + text.iter().filter(|byte| **byte == b'\n').count()
}

/// What editors leave around content: space, byte-order marks, and DOS's end-of-file mark.
fn is_padding(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{1a}')
}

/// Reads one JSON document of at most `limit` bytes.
pub(crate) fn json<T: DeserializeOwned>(text: &str, limit: u64) -> Result<T, InputError> {
    if text.len() as u64 > limit {
        return Err(InputError::TooLarge(limit));
    }
    let content: &str = text.trim_start_matches(is_padding);
    let first_line: usize = last_line(&text.as_bytes()[..text.len() - content.len()]);
    match content.trim_end_matches(is_padding) {
        "" => Err(InputError::Empty),
        content => json_at(content, first_line),
    }
}

/// The lines of `text` that hold anything, each with its number.
pub(crate) fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..)
        .zip(text.lines().flat_map(|line| line.split('\r')))
        .map(|(number, line)| (number, line.trim_matches(is_padding)))
        .filter(|(_, line)| !line.is_empty())
}

/// Reads JSON that starts on `first_line` of its file.
pub(crate) fn json_at<T: DeserializeOwned>(text: &str, first_line: usize) -> Result<T, InputError> {
    if let Some(offset) = too_deep_at(text.as_bytes()) {
        return Err(InputError::TooDeep(first_line - 1 + last_line(&text.as_bytes()[..offset])));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).and_then(|value| reader.end().map(|()| value)).map_err(|error| {
        let line: usize = first_line + error.line().saturating_sub(1);
        if error.is_eof() {
            return InputError::Truncated(line);
        }
        let message: String = error.to_string();
        let cause: &str = message.rsplit_once(" at line ").map_or(&message, |(cause, _)| cause);
        let kind: &str = if error.is_syntax() { "the JSON is malformed: " } else { "" };
        let reason: String = format!("{kind}{:.300} (column {})", escaped(cause), error.column());
        InputError::Invalid { line, reason }
    })
}

/// The parser sets no limit inside a value that it skips, so nesting is measured first.
fn too_deep_at(text: &[u8]) -> Option<usize> {
    let (mut depth, mut quoted, mut escaped): (usize, bool, bool) = (0, false, false);
    text.iter().position(|byte| {
        match byte {
            _ if escaped => escaped = false,
            b'\\' => escaped = quoted,
            b'"' => quoted = !quoted,
            b'[' | b'{' if !quoted => depth += 1,
            b']' | b'}' if !quoted => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_NESTING
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn input_past_the_limit_is_refused_without_reading_the_rest() {
        assert!(matches!(read(io::repeat(b' '), 1000), Err(InputError::TooLarge(1000))));
        assert_eq!(read(&b"abc"[..], 3).unwrap(), "abc");
    }

    #[test]
    fn errors_count_lines_from_the_top_of_the_file() {
        let error = json::<Vec<u8>>("\u{feff}\r\n\r\n[1,\r\ntrue]", 100).unwrap_err();
        assert!(matches!(error, InputError::Invalid { line: 4, .. }), "{error}");
        assert!(matches!(read(&b"a\nb\xff"[..], 9), Err(InputError::Encoding(2))));
    }

    #[test]
    fn brackets_in_strings_do_not_nest() {
        let text = format!("\"\\\"{}\"", "[".repeat(500));
        assert_eq!(json::<String>(&text, 1000).unwrap().len(), 501);
    }
}
