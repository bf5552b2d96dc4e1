//! From total expressions to opcodes, with the covenant that binds them to the transaction.

mod array;
mod checks;
mod codec;
mod company;
mod demands;
mod formula;
mod implied;
mod inputs;
mod lanes;
pub(super) mod layer;
mod method;
mod number;
mod overlay;
mod product;
mod signature;
pub(super) mod tapscript;
mod term;
mod value;

use super::flow::{Flow, Id};
use super::region::Region;
use crate::ir::Graph;
use crate::script::op;

/// Regions whose expressions are total.
pub(super) struct Body<'a> {
    pub(super) graph: &'a Graph,
    pub(super) root: &'a Region,
}

/// One script, before it is finished and scheduled.
pub(super) struct Lowered {
    pub(super) flow: Flow,
    pub(super) root: Id,
    /// The item that names the method, where one script serves several.
    pub(super) selector: Option<Id>,
    /// For each method that it serves, how to read each scalar argument back from the items.
    pub(super) recovered: Vec<Vec<Id>>,
}

/// Bytes of a signed message that the script computes, and their offset.
type Piece = (usize, Id);

impl Flow {
    /// An item for some bytes of `whole`, with its length checked.
    fn field(&mut self, whole: Id, start: usize, length: usize) -> Id {
        let bytes: Id = self.slice(whole, start, length);
        let item: Id = self.item(bytes);
        self.sized(item, length)
    }

    /// `message` from `pieces`, in order, and items for the gaps. A signature fixes the whole
    /// length, so the last gap needs no check of its own.
    fn rebuilt_message(&mut self, message: Id, pieces: &[Piece]) -> Id {
        let mut parts: Vec<Id> = Vec::new();
        let (mut end, mut is_anchored): (usize, bool) = (self[message].len.max, true);
        let nothing: Id = self.constant(&[]);
        for &(offset, piece) in pieces.iter().rev().chain(&[(0, nothing)]) {
            let start: usize = offset + self[piece].len.max;
            if start < end && std::mem::take(&mut is_anchored) {
                let gap: Id = self.slice(message, start, end - start);
                parts.push(self.item(gap));
            } else if start < end {
                parts.push(self.field(message, start, end - start));
            }
            parts.push(piece);
            end = offset;
        }
        parts.reverse();
        self.cat(&parts)
    }

    /// A P2PKH script, after `prefix`.
    fn pay_to_key_hash(&mut self, prefix: &[u8], hash: Id) -> Id {
        let before: Id = self.constant(&[prefix, &[op::DUP, op::HASH160, 20]].concat());
        let after: Id = self.constant(&[op::EQUALVERIFY, op::CHECKSIG]);
        self.cat(&[before, hash, after])
    }
}
