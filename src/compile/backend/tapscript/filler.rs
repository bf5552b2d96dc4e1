//! Bytes that a tapscript leaf pushes and drops: to pay for its signature checks, and to tell it
//! from another leaf.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::artifact::program::{Code, Instruction, Template};
use crate::compile::lir::{Graph, Id, Kind};
use crate::compile::schedule::Schedule;
use crate::script::{number, op, push};
use crate::target::tapscript::{MAX_ITEM_BYTES, WITNESS_BYTES_PER_CHECK};

/// The least that a witness has besides its items and script: its count, the script's length, and
/// a control block with its length.
const WITNESS_FRAME: usize = 1 + 1 + 34;

/// Lengthens a leaf until its shortest witness pays for all its signature checks.
pub(super) fn pay_for_signatures(lir: &Graph, root: Id, schedule: &mut Schedule) {
    let shortest = |instruction: &Instruction| match &instruction.code {
        Code::Op(_) => 1,
        Code::Push(bytes) => push::size(bytes),
        Code::Hole(hole) => lir[schedule.holes[*hole]].len.min.max(1),
    };
    let script: usize = schedule.instructions.iter().map(shortest).sum();
    let items: usize = schedule.items.iter().map(|item| 1 + lir[*item].len.min).sum();
    let needed = WITNESS_BYTES_PER_CHECK * unpaid_checks(lir, root).saturating_sub(1);
    let mut missing = needed.saturating_sub(WITNESS_FRAME + script + items);
    while missing > 0 {
        let filler = vec![0; missing.saturating_sub(2).min(MAX_ITEM_BYTES)];
        missing = missing.saturating_sub(push::size(&filler) + 1);
        prepend(&mut schedule.instructions, filler);
    }
}

/// The checks that may have no signature of their own in the witness. One that has pays for itself.
fn unpaid_checks(lir: &Graph, root: Id) -> usize {
    let mut claimed = FxHashSet::default();
    let mut is_paid = |signature: Id| {
        let mut pending = vec![signature];
        while let Some(id) = pending.pop() {
            match (&lir[id].kind, lir[id].operands.as_slice()) {
                (Kind::Const(bytes), _) if bytes.is_empty() => {}
                _ if !claimed.insert(id) => return false,
                (Kind::Item { .. }, _) => {}
                (Kind::Sized(_) | Kind::Op(op::CAT), [first, ..]) => pending.push(*first),
                (Kind::Choose, [choices @ .., _]) => pending.extend(choices),
                _ => return false,
            }
        }
        true
    };
    let checks = lir.live(&[root]).into_iter().filter_map(|id| lir.operands(id, op::CHECKSIG));
    checks.filter(|[signature, _key]| !is_paid(*signature)).count()
}

/// Numbers the leaves that some props would make equal. An observer knows a call by its leaf.
pub(super) fn tell_apart(leaves: &mut [Template]) {
    let mut by_opcodes: FxHashMap<Vec<Option<u8>>, Vec<&mut Template>> = FxHashMap::default();
    for leaf in leaves {
        let opcode = |it: &Instruction| if let Code::Op(op) = it.code { Some(op) } else { None };
        by_opcodes.entry(leaf.instructions.iter().map(opcode).collect()).or_default().push(leaf);
    }
    for (opcodes, alike) in by_opcodes {
        let is_hole =
            |leaf: &Template, at: usize| matches!(leaf.instructions[at].code, Code::Hole(_));
        let constants: Vec<usize> = (0..opcodes.len())
            .filter(|at| opcodes[*at].is_none() && !alike.iter().any(|leaf| is_hole(leaf, *at)))
            .collect();
        let mut twins: FxHashMap<Vec<Code>, usize> = FxHashMap::default();
        for leaf in alike {
            let pushes = constants.iter().map(|at| leaf.instructions[*at].code.clone()).collect();
            let earlier = twins.entry(pushes).or_default();
            if *earlier > 0 {
                prepend(&mut leaf.instructions, number::encode(&(*earlier).into()));
            }
            *earlier += 1;
        }
    }
}

fn prepend(script: &mut Vec<Instruction>, filler: Vec<u8>) {
    let place = script[script.len() - 1].place.clone();
    let codes = [Code::Push(filler), Code::Op(op::DROP)];
    script.splice(0..0, codes.map(|code| Instruction { code, place: place.clone() }));
}
