//! Pieces of a transaction, as a script joins them to the message that a signature signs.

use crate::compile::lir::{Builder, Id};
use crate::script::op;
use crate::target::Field;

/// A field of the message, and the bytes that the script computes for it.
pub(crate) type Piece = (Field, Id);

/// `message` joined from `pieces`, which are in order, and from items for the gaps between them.
///
/// Each gap's length is checked, or the spender could move bytes from one field to another. The
/// last gap alone needs no check: the signature fixes the whole length, and so that of this gap.
pub(crate) fn rebuilt_message(lir: &mut Builder, message: Id, pieces: &[Piece]) -> Id {
    let parts = message_parts(lir, message, pieces);
    lir.cat(&parts)
}

/// What [`rebuilt_message`] joins.
pub(crate) fn message_parts(lir: &mut Builder, message: Id, pieces: &[Piece]) -> Vec<Id> {
    let nothing = (Field { offset: 0, length: 0 }, lir.constant(&[]));
    let (mut parts, mut end, mut is_last_gap) = (Vec::new(), lir[message].len.max, true);
    for &(field, piece) in pieces.iter().rev().chain([&nothing]) {
        let (start, length) = (field.end(), end - field.end());
        if length > 0 && is_last_gap {
            let gap = lir.slice(message, start, length);
            parts.push(lir.item(gap));
            is_last_gap = false;
        } else if length > 0 {
            parts.push(lir.sized_item(message, start, length));
        }
        parts.push(piece);
        end = field.offset;
    }
    parts.reverse();
    parts
}

/// A P2PKH script, after `prefix`.
pub(crate) fn pay_to_key_hash(lir: &mut Builder, prefix: &[u8], hash: Id) -> Id {
    let before = lir.constant(&[prefix, &[op::DUP, op::HASH160, 20]].concat());
    let after = lir.constant(&[op::EQUALVERIFY, op::CHECKSIG]);
    lir.cat(&[before, hash, after])
}
