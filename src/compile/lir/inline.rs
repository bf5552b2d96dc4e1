//! Runs of opcodes that a back end lays out itself, where it can do better than the scheduler.

use std::ops::Range;

use super::{Builder, Graph, Id, Kind, Len};
use crate::artifact::program::{Code, Instruction};

/// Until the script has been checked, each run is one of these opcodes, which no chain assigns.
const OPCODES: Range<u8> = 0xd8..0xf0;

/// It takes its operands, and leaves one truth.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Inline {
    pub(crate) operands: usize,
    /// The most items that it adds to the stacks while it runs.
    pub(crate) scratch: usize,
    pub(crate) codes: Vec<Code>,
}

pub(super) fn is_inline(opcode: u8) -> bool {
    OPCODES.contains(&opcode)
}

impl Graph {
    /// The run that `opcode` stands for.
    pub(crate) fn inline(&self, opcode: u8) -> Option<&Inline> {
        self.inlines.get(usize::from(opcode.checked_sub(OPCODES.start)?))
    }

    /// `script` with each run in place of its opcode.
    pub(crate) fn written_out(&self, script: Vec<Instruction>) -> Vec<Instruction> {
        let mut written = Vec::with_capacity(script.len());
        for instruction in script {
            match instruction.code {
                Code::Op(opcode) if let Some(Inline { codes, .. }) = self.inline(opcode) => {
                    let placed = |code| Instruction { code, place: instruction.place.clone() };
                    written.extend(codes.iter().cloned().map(placed));
                }
                _ => written.push(instruction),
            }
        }
        written
    }
}

impl Builder {
    /// Nothing, if the script has too many kinds of run already.
    pub(crate) fn run_inline(&mut self, inline: Inline, operands: &[Id]) -> Option<Id> {
        let known = self.inlines.iter().position(|other| *other == inline);
        let opcode = OPCODES.clone().nth(known.unwrap_or(self.inlines.len()))?;
        self.inlines.extend(known.is_none().then_some(inline));
        Some(self.node(Kind::Op(opcode), operands, Len::up_to(1)))
    }
}
