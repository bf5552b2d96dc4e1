//! Where a script subtracts one number from several constants, or also compares it with one, it
//! starts from the first difference. The number itself then need not be kept.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::compile::finish::rewrite;
use crate::compile::lir::{Builder, Id, Kind, MAX_SMALL_NUMBER};
use crate::script::op;

pub(super) fn share_differences(lir: &mut Builder, root: Id) -> Id {
    let live = lir.live(&[root]);
    let taken =
        |id: Id| lir.operands(id, op::SUB).filter(|[from, _]| lir.as_count(*from).is_some());
    let mut firsts: FxHashMap<Id, Id> = FxHashMap::default();
    for &id in &live {
        taken(id).into_iter().for_each(|[_, number]| _ = firsts.entry(number).or_insert(id));
    }
    // For each user of such a number: its difference, and the opcode and constant to apply to that.
    let mut derived: FxHashMap<Id, (Id, u8, Option<usize>)> = FxHashMap::default();
    let mut kept: FxHashSet<Id> = FxHashSet::default();
    for &id in &live {
        for (at, number) in lir[id].operands.iter().enumerate() {
            let Some(&first) = firsts.get(number).filter(|first| **first != id) else { continue };
            let from = lir.as_count(lir[first].operands[0]).unwrap_or(0);
            let other = lir[id].operands.get(at ^ 1).and_then(|it| lir.as_count(*it));
            let way = match (&lir[id].kind, other) {
                _ if !lir.scopes.encloses(lir[first].scope, lir[id].scope) => None,
                (Kind::Op(op::SUB), Some(other)) if at == 1 && other == from + 1 => {
                    Some((op::ADD1, None))
                }
                (Kind::Op(op::SUB), Some(other)) if at == 1 && other + 1 == from => {
                    Some((op::SUB1, None))
                }
                (Kind::Op(op::NUMEQUAL), Some(other))
                    if other <= from && from <= MAX_SMALL_NUMBER.into() =>
                {
                    Some((op::NUMEQUAL, Some(from - other)))
                }
                _ => None,
            };
            match way {
                Some((opcode, constant)) => drop(derived.insert(id, (first, opcode, constant))),
                None => drop(kept.insert(*number)),
            }
        }
    }
    derived.retain(|_, (first, _, constant)| {
        constant.is_none() || !kept.contains(&lir[*first].operands[1])
    });
    rewrite(lir, root, |lir, id, operands| {
        let &(first, opcode, constant) = derived.get(&id)?;
        let number = *operands.iter().find(|it| lir.as_bytes(**it).is_none())?;
        let from = lir[first].operands[0];
        let difference =
            lir.scoped(Kind::Op(op::SUB), &[from, number], lir[first].len, lir[first].scope);
        let operands =
            Vec::from_iter([difference].into_iter().chain(constant.map(|it| lir.number(it))));
        Some(lir.scoped(Kind::Op(opcode), &operands, lir[id].len, lir[id].scope))
    })
}
