//! Nodes that read the spending transaction with opcodes.

use super::{Builder, Id, Kind, Len, Scope};
use crate::artifact::program::Code;
use crate::script::number;
use crate::script::op::cash;

/// An opcode that reads the transaction, with an operand that takes one opcode to make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Look {
    /// At the transaction as a whole.
    Whole(u8),
    /// At the coin's own input.
    Own(u8),
    /// At the input or the output with this index.
    At(u8, usize),
}

/// A fixed run of opcodes with a loop in it. Until the script has been checked it is one opcode,
/// with a byte that no chain assigns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum Routine {
    /// `index`: how many outputs the inputs before that one claim.
    OutputsBefore = 0xf0,
    /// `category`, with its capability: how many inputs have that.
    Holders,
    /// `category`, with its capability: how many heirs those inputs claim.
    Heirs,
    /// `category`: how many outputs have an NFT of it.
    Family,
    /// `category, lineage`: the identity that they give.
    Descend,
}

impl Routine {
    pub(crate) fn of(opcode: u8) -> Option<Routine> {
        use Routine::*;
        [OutputsBefore, Holders, Heirs, Family, Descend].into_iter().find(|it| *it as u8 == opcode)
    }

    pub(crate) fn operands(self) -> usize {
        if self == Routine::Descend { 2 } else { 1 }
    }
}

pub(crate) fn is_introspection(opcode: u8) -> bool {
    matches!(opcode, cash::INPUTINDEX..=cash::OUTPUTTOKENAMOUNT) || Routine::of(opcode).is_some()
}

impl Look {
    pub(crate) fn codes(self) -> Vec<Code> {
        match self {
            Look::Whole(opcode) => vec![Code::Op(opcode)],
            Look::Own(opcode) => vec![Code::Op(cash::INPUTINDEX), Code::Op(opcode)],
            Look::At(opcode, index) => {
                vec![Code::Push(number::encode(&index.into())), Code::Op(opcode)]
            }
        }
    }
}

/// The length of what `opcode` gives in a spend that passes. The scripts that a covenant reads are
/// all compared with shorter ones.
fn len_of(opcode: u8) -> Len {
    match opcode {
        cash::UTXOBYTECODE | cash::OUTPUTBYTECODE => Len::up_to(75),
        cash::UTXOTOKENCOMMITMENT | cash::OUTPUTTOKENCOMMITMENT => Len::up_to(128),
        cash::UTXOTOKENCATEGORY | cash::OUTPUTTOKENCATEGORY => Len::up_to(33),
        cash::OUTPOINTTXHASH => Len::exactly(32),
        _ if opcode == Routine::Descend as u8 => Len::exactly(32),
        _ => Len::up_to(8),
    }
}

impl Builder {
    /// What cannot fail, and so can be read anywhere.
    pub(crate) fn look(&mut self, look: Look) -> Id {
        self.look_in(look, Scope::ROOT)
    }

    fn look_in(&mut self, look: Look, scope: Scope) -> Id {
        let (Look::Whole(opcode) | Look::Own(opcode) | Look::At(opcode, _)) = look;
        self.scoped(Kind::Look(look), &[], len_of(opcode), scope)
    }

    /// Reads the input or the output at `index`, which only the block `scope` knows to exist. Every
    /// transaction has a first one of each.
    pub(crate) fn look_at(&mut self, opcode: u8, index: Id, scope: Scope) -> Id {
        match self.as_count(index) {
            Some(0) => self.look(Look::At(opcode, 0)),
            Some(index) => self.look_in(Look::At(opcode, index), scope),
            None => self.inspect(opcode, &[index], scope),
        }
    }

    /// An opcode that reads the transaction, or a routine, on operands that are computed.
    pub(crate) fn inspect(&mut self, opcode: u8, operands: &[Id], scope: Scope) -> Id {
        let scope = scope.max(self.innermost(operands));
        self.scoped(Kind::Op(opcode), operands, len_of(opcode), scope)
    }
}
