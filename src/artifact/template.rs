//! Script templates as bytes, hex and assembly.

use std::fmt::Write;

use super::program::{Code, Template};
use crate::Target;
use crate::script::{op, push};

impl Code {
    /// Appends this opcode, with a hole's item taken from `items`.
    pub(crate) fn write(&self, script: &mut Vec<u8>, items: &[Vec<u8>]) {
        match self {
            Code::Op(opcode) => script.push(*opcode),
            Code::Push(item) => push::write(script, item),
            Code::Hole(hole) => push::write(script, items.get(*hole).map_or(&[], Vec::as_slice)),
        }
    }

    /// The one form that loading gives, since `OP_1` can be written as an opcode or a push.
    pub(super) fn make_canonical(&mut self) {
        if let Code::Op(opcode) = *self
            && let Some(Ok(push::Instruction { item: Some(item), .. })) =
                push::read(&[opcode]).next()
        {
            *self = Code::Push(item.to_vec());
        }
    }

    pub(crate) fn assembly(&self, target: Target) -> String {
        let mut bytes: Vec<u8> = Vec::new();
        self.write(&mut bytes, &[]);
        match (self, bytes.as_slice()) {
            (Code::Hole(hole), _) => format!("<{hole}>"),
            (Code::Push(item), [_, _, ..]) => hex::encode(item),
            _ => op::name(target, bytes[0]),
        }
    }
}

impl Template {
    /// The script, given the item for each hole.
    pub(super) fn fill(&self, items: &[Vec<u8>]) -> Vec<u8> {
        let mut script: Vec<u8> = Vec::with_capacity(self.instructions.len() + 128);
        self.codes().for_each(|code| code.write(&mut script, items));
        script
    }

    /// The script in hex, with `<n>` for hole `n`.
    pub(super) fn hex(&self) -> String {
        let mut text: String = String::new();
        for code in self.codes() {
            let mut bytes: Vec<u8> = Vec::new();
            code.write(&mut bytes, &[]);
            let _infallible = match code {
                Code::Hole(hole) => write!(text, "<{hole}>"),
                _ => write!(text, "{}", hex::encode(bytes)),
            };
        }
        text
    }

    pub(super) fn assembly(&self, target: Target) -> String {
        self.codes().map(|code| code.assembly(target)).collect::<Vec<String>>().join(" ")
    }

    /// Where each instruction starts in `script`, if that is this template with its holes filled.
    pub(super) fn offsets_in(&self, script: &[u8]) -> Option<Vec<usize>> {
        let mut read = push::read(script);
        let offsets = self.codes().map(|code| {
            let found: push::Instruction<'_> = read.next()?.ok()?;
            let same: bool = match code {
                Code::Op(opcode) => found.opcode == *opcode,
                Code::Push(item) => found.item == Some(item),
                Code::Hole(_) => found.item.is_some(),
            };
            same.then_some(found.offset)
        });
        let offsets: Vec<usize> = offsets.collect::<Option<_>>()?;
        read.next().is_none().then_some(offsets)
    }

    pub(crate) fn codes(&self) -> impl Iterator<Item = &Code> {
        self.instructions.iter().map(|instruction| &instruction.code)
    }
}

/// Reads what [`Template::hex`] writes.
pub(super) fn parse_hex(text: &str) -> Result<Vec<Code>, String> {
    let mut codes: Vec<Code> = Vec::new();
    for (index, part) in text.trim().split('<').enumerate() {
        let mut digits: &str = part;
        if index > 0 {
            let (hole, rest) = part.split_once('>').ok_or("a hole is not closed")?;
            codes.push(Code::Hole(hole.parse().map_err(|_| "a hole is not a number")?));
            digits = rest;
        }
        let bytes: Vec<u8> = hex::decode(digits).map_err(|error| format!("bad hex: {error}"))?;
        let mut shortest: Vec<u8> = Vec::with_capacity(bytes.len());
        for found in push::read(&bytes) {
            let found: push::Instruction<'_> = found.map_err(|_| "a push is cut short")?;
            let code: Code =
                found.item.map_or(Code::Op(found.opcode), |item| Code::Push(item.into()));
            code.write(&mut shortest, &[]);
            codes.push(code);
        }
        if shortest != bytes {
            return Err("a push is not in its shortest form".into());
        }
    }
    Ok(codes)
}
