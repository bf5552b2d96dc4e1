//! Instruction selection: from total expressions to opcodes. What differs between targets is asked
//! of the [back end](super::backend), or of the target's capabilities.

mod affine;
mod array;
mod assertions;
mod bits;
mod checks;
mod choice;
mod codec;
mod company;
mod formula;
mod implied;
mod inputs;
mod integer;
pub(super) mod lanes;
mod message;
mod method;
mod overlay;
mod packing;
mod repr;
mod signature;

pub(super) use affine::Affine;
pub(super) use checks::{Checks, conjuncts, range_check};
pub(super) use choice::pick;
pub(super) use codec::{read_unsigned, write_unsigned, zero_filled};
pub(super) use company::{amount_bytes, entries, list_with, method_source};
pub(super) use formula::{MAX_LITERALS, parts};
pub(super) use inputs::{Argument, bounded_item, props};
pub(super) use integer::{Arithmetic, BASE, Integer, LIMB_BITS, LIMB_BYTES, arithmetic};
pub(super) use message::{Piece, message_parts, pay_to_key_hash, rebuilt_message};
pub(super) use method::{Context, Lowerer};
pub(super) use packing::own_state;
pub(super) use repr::Repr;
pub(super) use signature::{check_data_sig, is_signed, with_type_byte};
pub(super) use {codec::write_stored, method::Scoping};

use super::lir::{Builder, Id};

/// One script, before it is finished and scheduled.
pub(super) struct Lowered {
    pub(super) lir: Builder,
    pub(super) root: Id,
    /// The item that names the method, where one script serves several.
    pub(super) selector: Option<Id>,
    /// For each method that it serves, each scalar argument as the items give it.
    pub(super) arguments: Vec<Vec<Id>>,
}
