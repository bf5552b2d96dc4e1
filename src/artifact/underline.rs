//! Which bytes of a source line an error points to.

use std::ops::Range;

use unicode_width::UnicodeWidthChar;

use crate::text::is_control;

/// The columns that rustc counts for a character when it gives a caller's location.
pub(crate) fn columns(character: char) -> u32 {
    match character {
        '\t' => 4,
        _ if is_control(character) => 1,
        _ => character.width().unwrap_or(1) as u32,
    }
}

/// The bytes of the expression that starts at `column`, as far as brackets show it.
pub(super) fn span(line: &str, column: u32) -> Option<Range<usize>> {
    let mut at: u32 = 1;
    let (start, _) = line.char_indices().find(|(_, character)| {
        let (own, width) = (at, columns(*character));
        at = at.saturating_add(width);
        own == column && width > 0
    })?;
    let is_method = line[..start].ends_with('.') && !line[..start].ends_with("..");
    let (mut end, mut depth, mut generics): (usize, usize, usize) = (start, 0, 0);
    while let Some(character) = line[end..].chars().next() {
        let rest = &line[end..];
        match character {
            '/' if rest.starts_with("//") => break,
            '<' if generics > 0 || line[..end].ends_with("::") => generics += 1,
            '>' if generics > 0 => generics -= 1,
            _ if generics > 0 => {}
            '(' | '[' | '{' => depth += 1,
            ')' if depth == 1 && is_method => return Some(start..end + 1),
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ')' | ']' | '}' | ',' | ';' if depth == 0 => break,
            _ => {}
        }
        end += opaque_length(rest).unwrap_or(character.len_utf8());
    }
    Some(start..start + line[start..end].trim_end().len())
}

/// The length of the literal or comment that starts `text`. One that is left open takes it all.
fn opaque_length(text: &str) -> Option<usize> {
    let through = |from: usize, close: &str| {
        text[from..].find(close).map_or(text.len(), |at| from + at + close.len())
    };
    let mut characters = text.char_indices();
    match characters.next()?.1 {
        '/' if text.starts_with("/*") => Some(through(2, "*/")),
        'r' => {
            let hashes = text[1..].bytes().take_while(|byte| *byte == b'#').count();
            let is_raw = text[1 + hashes..].starts_with('"');
            is_raw.then(|| through(2 + hashes, &format!("\"{}", "#".repeat(hashes))))
        }
        '"' => loop {
            match characters.next() {
                Some((_, '\\')) => drop(characters.next()),
                Some((at, '"')) => return Some(at + 1),
                Some(_) => {}
                None => return Some(text.len()),
            }
        },
        // A lifetime has no closing quote.
        '\'' => match (characters.next()?.1, characters.next()?) {
            ('\\', (at, escaped)) => Some(through(at + escaped.len_utf8(), "'")),
            (_, (at, '\'')) => Some(at + 1),
            _ => None,
        },
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn here(_before: &str) -> (u32, u32) {
        let at = std::panic::Location::caller();
        (at.line(), at.column())
    }

    #[test]
    #[rustfmt::skip]
    fn columns_are_those_that_rustc_gives() {
        let places = [
		    here("a tab"),
            ("漢字 🎲", here("wide")).1,
            ("x́", here("no width")).1,
        ];
        let found = places.map(|(line, column)| {
            let line = include_str!("underline.rs").lines().nth(line as usize - 1).unwrap();
            &line[span(line, column).unwrap()]
        });
        assert_eq!(found, [r#"here("a tab")"#, r#"here("wide")"#, r#"here("no width")"#]);
    }

    #[test]
    fn literals_comments_and_generics_do_not_end_an_expression() {
        for (before, expression, after) in [
            ("x.", r#"check("a \") b", c)"#, ".log(d)"),
            ("x.", r##"check(r#"a ") b"#, c)"##, ".log(d)"),
            ("x.", r"eq(b')', '\'', f::<'a>(/* ) */))", ".not()"),
            ("(", "a.narrow::<Int<0, 9>, B>() + 1", ", b)"),
            ("", "a + b", " // c, d"),
            ("0..", "f(a) + b", ";"),
        ] {
            let line = [before, expression, after].concat();
            assert_eq!(&line[span(&line, before.len() as u32 + 1).unwrap()], expression);
        }
    }
}
