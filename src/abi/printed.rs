//! Reading values back as they are displayed or written to JSON.

use super::Dynamic;
use crate::ir::{Signature, Type};
use crate::text::escaped;
use crate::{Address, Sig};

/// A Rust name as a contract has it: `r#type` is `type`.
pub const fn plain_name(name: &str) -> &str {
    match name.as_bytes() {
        [b'r', b'#', ..] => name.split_at(2).1,
        _ => name,
    }
}

/// An identifier as a contract names it: `r#type` is `type`.
#[doc(hidden)]
#[macro_export]
macro_rules! __name {
    ($name:ident) => {
        $crate::__plain_name(::core::stringify!($name))
    };
}

/// The position of the name that `given` is: as it stands, as Rust writes it, or as it is displayed.
pub(super) fn position_of<'a>(
    mut names: impl Iterator<Item = &'a String> + Clone,
    given: &str,
) -> Option<usize> {
    let exact = names.clone().position(|name| name == given);
    exact.or_else(|| names.position(|name| canonical_name(name) == canonical_name(given)))
}

/// What all forms of a name have in common.
pub(super) fn canonical_name(name: &str) -> String {
    escaped(plain_name(name)).to_string()
}

/// Hex, with or without `0x`, or an address.
pub(super) fn bytes(text: &str) -> Option<Vec<u8>> {
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    hex::decode(digits).ok().or_else(|| Some(text.parse::<Address>().ok()?.script().to_vec()))
}

/// The addresses in `text`, which may be a whole displayed record.
pub(super) fn addresses(text: &str) -> impl Iterator<Item = Address> {
    const LENGTHS: std::ops::RangeInclusive<usize> = 26..=90;
    // A CashAddr has a colon after its prefix.
    let words =
        text.split(|character: char| !character.is_ascii_alphanumeric() && character != ':');
    let words =
        words.flat_map(|word| [word].into_iter().chain(word.split_once(':').map(|it| it.1)));
    let words = words.filter(|word| LENGTHS.contains(&word.len()) && !word.starts_with("0x"));
    words.filter_map(|word| word.parse().ok())
}

/// A signature as it is displayed, or as JSON has it.
pub(super) fn signature(given: &Dynamic) -> Option<Signature> {
    let (kind, digits) = match given {
        Dynamic::Text(text) => match text.trim() {
            "no signature" => return Some(Signature::Absent),
            text => text.rsplit_once(' ')?,
        },
        Dynamic::Record(fields) => match fields.as_slice() {
            [(kind, Dynamic::Text(digits))] => (kind.as_str(), digits.as_str()),
            _ => return None,
        },
        _ => return None,
    };
    match kind {
        "by" | "signature by" => Some(Signature::By(bytes(digits)?.try_into().ok()?)),
        _ if kind == "unknown" || kind.ends_with("signed by no known key:") => {
            Some(Sig::raw(bytes(digits)?).signature)
        }
        _ => None,
    }
}

/// A displayed array or record, with each of its parts still as text.
pub(super) fn aggregate(ty: &Type, text: &str) -> Option<Dynamic> {
    let inside = |open: char, close: char| text.trim().strip_prefix(open)?.strip_suffix(close);
    match ty {
        Type::Array(..) => Some(parts(inside('[', ']')?).into()),
        _ => {
            let fields = parts(inside('{', '}')?).into_iter().map(|field| {
                let (name, value) = field.split_once(':')?;
                Some((name.trim().to_owned(), value.trim().into()))
            });
            fields.collect::<Option<_>>().map(Dynamic::Record)
        }
    }
}

/// `list`, cut at each comma that is outside all brackets.
fn parts(list: &str) -> Vec<&str> {
    let mut depth: usize = 0;
    let is_cut = |character: char| {
        match character {
            '[' | '{' => depth += 1,
            ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    list.trim().split_terminator(is_cut).map(str::trim).collect()
}
