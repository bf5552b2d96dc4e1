//! Copies a graph, with some of its nodes replaced.

use crate::compile::lir::{Builder, Id, Kind, Node};

/// Copies what `root` needs, operands first. `replace` sees each node with its new operands.
pub(crate) fn rewrite(
    lir: &mut Builder,
    root: Id,
    mut replace: impl FnMut(&mut Builder, Id, &[Id]) -> Option<Id>,
) -> Id {
    let mut copies: Vec<Option<Id>> = vec![None; lir.len()];
    let mut pending = vec![root];
    while let Some(&id) = pending.last() {
        if copies[id.index()].is_some() {
            pending.pop();
            continue;
        }
        let joined = lir.joined.get(&id);
        let needs: &[Id] = joined.map_or(&lir[id].operands, std::slice::from_ref);
        let Some(operands) = needs.iter().map(|id| copies[id.index()]).collect::<Option<Vec<_>>>()
        else {
            pending.extend(needs.iter().rev());
            continue;
        };
        let joined = joined.map(|_| operands[0]);
        lir.here = lir[id].place.clone();
        let copy = joined.or_else(|| replace(lir, id, &operands));
        copies[id.index()] = Some(copy.unwrap_or_else(|| rebuilt(lir, id, &operands)));
    }
    copies[root.index()].unwrap_or(root)
}

fn rebuilt(lir: &mut Builder, id: Id, operands: &[Id]) -> Id {
    let Node { kind, scope, len, .. } = lir[id].clone();
    if operands == lir[id].operands {
        return id;
    }
    // The same value may already be computed without the block's assumptions.
    if lir.innermost(operands) < scope
        && matches!(kind, Kind::Op(_) | Kind::Choose | Kind::Size | Kind::Slice { .. })
        && let Some(same) = lir.find(&kind, operands)
    {
        return same;
    }
    lir.scoped(kind, operands, len, scope)
}
