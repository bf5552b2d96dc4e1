//! The spender's pieces of the preimage as one item. A cut fixes a piece's length in one byte less
//! than a check does, and one push is shorter than several.

use crate::compile::backend::splits::split;
use crate::compile::lir::{Builder, Id, Kind};

/// Replaces each of `parts` that is an item for some bytes of `preimage`.
pub(super) fn bundle(lir: &mut Builder, preimage: Id, parts: &[Id]) {
    let sent = |id: Id| match lir[id].kind {
        Kind::Item { value, .. } if lir[value].operands == [preimage] => Some(value),
        _ => None,
    };
    let checked = parts.iter().filter(|id| matches!(lir[**id].kind, Kind::Sized(_)));
    let checked = checked.filter_map(|id| Some((*id, sent(lir[*id].operands[0])?)));
    // The piece whose length needs no check is what the cuts leave.
    let Some(last) = parts.iter().find_map(|id| Some((*id, sent(*id)?))) else { return };
    let (items, values): (Vec<Id>, Vec<Id>) = checked.chain([last]).unzip();
    let lengths = Vec::from_iter(values[..values.len() - 1].iter().map(|it| lir[*it].len.max));
    if lengths.is_empty() {
        return;
    }
    let lengths = Vec::from_iter(lengths.into_iter().map(|length| lir.number(length)));
    let whole = lir.cat(&values);
    let whole = lir.item(whole);
    let pieces = split(lir, whole, &lengths);
    lir.joined.extend(items.into_iter().zip(pieces));
}
