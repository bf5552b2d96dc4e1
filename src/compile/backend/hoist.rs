//! Makes a check that both sides of an `OP_IF` make once, before it. Its condition then need not be
//! carried into either.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::finish::rewrite;
use crate::compile::lir::{Builder, Id, Kind};

pub(super) fn hoist_checks(lir: &mut Builder, root: Id) -> Id {
    // For each new `If`, the conditions that have left its sides.
    let mut hoisted: FxHashMap<Id, Vec<Id>> = FxHashMap::default();
    rewrite(lir, root, |lir, id, operands| match (lir[id].kind.clone(), operands) {
        (Kind::If, &[condition, then, otherwise]) => {
            let (scope, len) = (lir[id].scope, lir[id].len);
            let checked =
                |block: Id| lir.contents(block).0.iter().filter_map(|it| lir.verified(*it));
            let others = FxHashSet::from_iter(checked(otherwise));
            let is_shared = |it: &Id| others.contains(it) && lir[*it].scope <= scope;
            let shared = Vec::from_iter(checked(then).filter(is_shared));
            let gone = FxHashSet::from_iter(shared.iter().copied());
            let [then, otherwise] = [then, otherwise].map(|block| without(lir, block, &gone));
            let branch = lir.scoped(Kind::If, &[condition, then, otherwise], len, scope);
            hoisted.entry(branch).or_default().extend(shared);
            Some(branch)
        }
        (Kind::Block { effects, method }, _) => {
            let (scope, mut all) = (lir[id].scope, Vec::new());
            for effect in &operands[..effects] {
                all.extend(
                    hoisted.get(effect).into_iter().flatten().map(|it| lir.verify(*it, scope)),
                );
                all.push(*effect);
            }
            Some(lir.block(scope, method, &all, &operands[effects..]))
        }
        _ => None,
    })
}

fn without(lir: &mut Builder, block: Id, conditions: &FxHashSet<Id>) -> Id {
    let ((effects, results), scope) = (lir.contents(block), lir[block].scope);
    let stays = |effect: &Id| lir.verified(*effect).is_none_or(|it| !conditions.contains(&it));
    let (effects, results) =
        (Vec::from_iter(effects.iter().copied().filter(stays)), results.to_vec());
    let method = if let Kind::Block { method, .. } = lir[block].kind { method } else { None };
    lir.block(scope, method, &effects, &results)
}
