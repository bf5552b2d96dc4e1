//! Signature checks. Arguments come without a type byte, so the script decides what they cover.

use super::{Affine, Lowerer, pick};
use crate::compile::backend;
use crate::compile::lir::{Builder, Id, Scope};
use crate::ir::{Node, Type};
use crate::script::op;

impl Lowerer<'_> {
    /// A check of either kind. In the block `required_in`, it may also refuse an absent signature.
    pub(super) fn signature(&mut self, node: &Node, required_in: Option<Scope>) -> Id {
        let ids: Vec<Id> = node.operands.iter().map(|id| self.bytes(*id)).collect();
        let signature = self.lir.confine(ids[0], required_in.unwrap_or(Scope::ROOT));
        let is_required = required_in.is_some();
        match self.graph[node.operands[0]].ty {
            Type::Sig(sighash) => {
                self.backend.check_sig(self.lir, signature, ids[1], sighash, is_required)
            }
            _ => check_data_sig(self.lir, signature, ids[1], ids[2], is_required),
        }
    }
}

pub(crate) fn is_signed(lir: &mut Builder, signature: Id) -> Affine {
    let size = lir.size(signature);
    Affine::boolean(lir, op::NOTZERO, &[size])
}

/// `signature` and its type byte. Unless it is required, an absent one stays empty.
pub(crate) fn with_type_byte(
    lir: &mut Builder,
    signature: Id,
    type_byte: u8,
    is_required: bool,
) -> Id {
    let mut suffix = lir.constant(&[type_byte]);
    if !is_required {
        let (is_signed, nothing) = (is_signed(lir, signature), lir.constant(&[]));
        suffix = match type_byte {
            // True is this byte, and false is empty.
            1 => is_signed.emit(lir),
            _ => pick(lir, &is_signed, &[nothing, suffix]),
        };
    }
    lir.op(op::CAT, &[signature, suffix])
}

pub(crate) fn check_data_sig(
    lir: &mut Builder,
    signature: Id,
    message: Id,
    key: Id,
    is_required: bool,
) -> Id {
    let key = backend::of(lir.target).signing_key(lir, signature, key, is_required);
    lir.op(op::CHECKSIGFROMSTACK, &[signature, message, key])
}
