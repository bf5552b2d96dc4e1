//! Names, labels and servers' words, shown so that they cannot pass for the report around them.

use std::fmt::{self, Display, Write};

/// Displays `text` on one line, with each control character written as in Rust: `\n`, `\u{1b}`.
/// A backslash stays as it is, so escaping twice changes nothing. Width and precision apply.
pub(crate) fn escaped(text: impl Display) -> impl Display {
    fmt::from_fn(move |formatter| {
        let mut shown = String::new();
        for character in text.to_string().chars() {
            if is_control(character) {
                shown.extend(character.escape_default());
            } else {
                shown.write_char(character)?;
            }
        }
        formatter.pad(&shown)
    })
}

/// Whether a character can command a terminal, break a line, or reorder the text after it.
pub(crate) fn is_control(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_control_characters_change() {
        let shown = escaped("é\\\"\n\x1b[2J\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r#"é\"\n\u{1b}[2J\u{9b}\u{202e}"#);
        assert_eq!(escaped(&shown).to_string(), shown);
        assert_eq!(format!("{:5}|{:.2}", escaped("a\t"), escaped("abc")), r"a\t  |ab");
    }
}
