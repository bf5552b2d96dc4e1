//! A contract's types in TypeScript, for the npm package.

use dashu_int::IBig;

use super::{Artifact, fields};
use crate::hash::sha256;
use crate::ir::{Block, End, Field, Graph, Range, Step, Type};
use crate::text::is_control;

/// A longer array is one that programs build, and the length of those is not known to `tsc`.
const MAX_FIXED_LENGTH: usize = 32;

/// Whether such an integer is a `number`. An amount, and any other past 32 bits, is a `bigint`.
pub(crate) fn is_number(range: &Range) -> bool {
    *range.min() >= IBig::from(i32::MIN) && *range.max() <= IBig::from(u32::MAX)
}

/// A string literal that stays on its line.
fn literal(text: &str) -> String {
    let escape = |character: char| match character {
        _ if is_control(character) || matches!(character, '"' | '\\') => {
            format!("\\u{{{:x}}}", u32::from(character))
        }
        _ => character.to_string(),
    };
    format!("\"{}\"", String::from_iter(text.chars().map(escape)))
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn property(name: &str) -> String {
    let is_word = name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(is_word_character);
    if is_word { name.to_owned() } else { literal(name) }
}

/// No reserved word starts with a capital.
fn identifier(name: &str) -> String {
    let word = name.replace(|character| !is_word_character(character), "_");
    if word.starts_with(|first: char| first.is_ascii_uppercase()) {
        word
    } else {
        format!("Contract_{word}")
    }
}

fn members<'a>(parts: impl IntoIterator<Item = (&'a str, String)>, depth: usize) -> String {
    let line =
        |(name, ty)| format!("{}readonly {}: {ty};\n", "  ".repeat(depth + 1), property(name));
    match String::from_iter(parts.into_iter().map(line)) {
        lines if lines.is_empty() => "covenantry.Empty".to_owned(),
        lines => format!("{{\n{lines}{}}}", "  ".repeat(depth)),
    }
}

fn written(ty: &Type, depth: usize) -> String {
    match ty {
        Type::Bool => "boolean".to_owned(),
        Type::Int(range) => {
            format!("{} /* {ty} */", if is_number(range) { "number" } else { "bigint" })
        }
        Type::Bytes { .. } | Type::DataSig => format!("covenantry.Hex /* {ty} */"),
        Type::PubKey => "covenantry.PubKey".to_owned(),
        Type::Sig(_) => "covenantry.Sig".to_owned(),
        Type::Enum(shape) => {
            Vec::from_iter(shape.variants.iter().map(|name| literal(name))).join(" | ")
        }
        Type::Array(element, length @ ..=MAX_FIXED_LENGTH) => {
            format!("covenantry.FixedArray<{}, {length}>", written(element, depth))
        }
        Type::Array(element, length) => {
            format!("readonly ({})[] /* {length} */", written(element, depth))
        }
        Type::Record(_) => {
            let parts = fields(ty).iter();
            members(parts.map(|Field { name, ty }| (name.as_str(), written(ty, depth + 1))), depth)
        }
    }
}

/// Adds each record that `block` can emit. One name may come with several bounds.
fn add_events(block: &Block, graph: &Graph, events: &mut Vec<(String, Vec<String>)>) {
    for step in &block.steps {
        if let Step::Emit { event, .. } = step {
            let ty = &graph[*event].ty;
            let (name, form) = (ty.to_string(), written(ty, 2));
            let known = events.iter().position(|(known, _)| *known == name);
            let (_, forms) = match known {
                Some(at) => &mut events[at],
                None => events.push_mut((name, Vec::new())),
            };
            if !forms.contains(&form) {
                forms.push(form);
            }
        }
    }
    if let End::Branches { arms, default } = &block.end {
        let blocks = arms.iter().map(|arm| &arm.then).chain([&**default]);
        blocks.for_each(|block| add_events(block, graph, events));
    }
}

impl<C> Artifact<C> {
    /// A TypeScript module with the types of the props, state, methods and events, for the npm
    /// package. It is the same for every target.
    ///
    /// ```
    /// use covenantry::contracts::tictactoe_compact::TicTacToe;
    /// use covenantry::{Target, build_artifact};
    ///
    /// let types = build_artifact(TicTacToe, Target::BitcoinCash)?.to_typescript();
    /// assert!(types.contains("readonly n: number /* Int<0, 8> */;"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn to_typescript(&self) -> String {
        let (name, body, digest) = (identifier(self.name()), self.interface(), self.types_digest());
        format!(
            "// Written by `covenantry types`. Run that again when the contract changes.\n\
             import type * as covenantry from \"covenantry\";\n\n\
             export interface {name} {body}\n\n\
             /** For `Artifact.load`, which checks that these types are the artifact's. */\n\
             export const {name}: covenantry.Types<{name}> = {{ digest: \"{digest}\" }};\n"
        )
    }

    /// Tells these types from those of another contract, or of another version of this one.
    pub(crate) fn types_digest(&self) -> String {
        hex::encode(&sha256(self.interface().as_bytes())[..16])
    }

    fn interface(&self) -> String {
        let contract = &self.parts.contract;
        let mut events = Vec::new();
        contract
            .methods
            .iter()
            .for_each(|method| add_events(&method.body, &method.graph, &mut events));
        let methods = self.methods().map(|method| (method.name, written(method.args, 2)));
        let events = events.iter().map(|(name, forms)| (name.as_str(), forms.join(" | ")));
        let parts = [
            ("props", written(&contract.props, 1)),
            ("state", written(&contract.state, 1)),
            ("methods", members(methods, 1)),
            ("events", members(events, 1)),
        ];
        members(parts, 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chain::MAX_MONEY;

    #[test]
    fn no_name_breaks_out_of_its_place() {
        assert_eq!(property("is_open"), "is_open");
        assert_eq!(property("2nd"), "\"2nd\"");
        assert_eq!(property(""), "\"\"");
        assert_eq!(property("a\"\\\n\u{2028}é"), r#""a\u{22}\u{5c}\u{a}\u{2028}é""#);
        assert_eq!(identifier("class"), "Contract_class");
        assert_eq!(identifier("A {}; b"), "A_____b");
    }

    #[test]
    fn an_integer_past_32_bits_is_a_bigint() {
        assert!(is_number(&Range::new(i32::MIN, u32::MAX)));
        assert!(!is_number(&Range::new(0, 1_u64 << 32)));
        assert!(!is_number(&Range::new(i64::from(i32::MIN) - 1, 0)));
        assert!(!is_number(&Range::new(0, MAX_MONEY)));
    }

    #[test]
    fn only_a_short_array_has_its_length_in_its_type() {
        let array = |length| written(&Type::array(Type::enumeration("E", ["A", "B"]), length), 0);
        assert_eq!(array(32), r#"covenantry.FixedArray<"A" | "B", 32>"#);
        assert_eq!(array(33), r#"readonly ("A" | "B")[] /* 33 */"#);
    }
}
