//! Random comparisons of many cells of several bytes with one value.

use super::dice::Dice;
use super::{QUICK, contract_of, run};
use crate::artifact::program::Code;
use crate::build::build_with;
use crate::compile::{Level, Options};
use crate::ir::Value;
use crate::prelude::*;
use crate::script::op;

/// The seeds that give these contracts.
pub const SEEDS: std::ops::Range<u64> = 3_000_000..4_000_000;

/// A type of cell, and values of it that differ in one bit: the lowest, the highest, or another.
fn cells(dice: &mut Dice) -> (Type, Vec<Value>) {
    let string = |bytes: &[u8]| Value::Bytes(bytes.to_vec());
    let numbers = |all: &[i64]| all.iter().map(|it| Value::Int((*it).into())).collect();
    match dice.below(5) {
        0 => (Type::int(0, 1_000), numbers(&[0, 1, 128, 256])),
        1 => (
            Type::bytes(3),
            [[0, 0, 0], [1, 0, 0], [0, 0, 0x80], [0xff; 3]].map(|it| string(&it)).into(),
        ),
        2 => (
            Type::Bytes { min: 0, max: 4 },
            vec![string(&[]), string(&[0]), string(&[0, 0, 0, 0x80])],
        ),
        _ => (<Int>::ty(), numbers(&[0, 1, -1, dice.pick(&[2, 1 << 62, -i64::MAX])])),
    }
}

pub fn contract(dice: &mut Dice) -> Definition {
    let ((cell, values), length) = (cells(dice), dice.pick(&[9, 9, 12, 16]));
    dice.palette = Some((cell.clone(), values.clone()));
    let state = Type::record("Board", [("cells", Type::array(cell.clone(), length))]);
    let args = Type::record("Put", [("mark", cell.clone()), ("at", Type::int(0, length - 1))]);
    Definition::new("Wide").state(state).method("run", args, |_, state, args, _| {
        let (mut cells, mark) = (state.field::<Vec<Any>>("cells"), args.field::<Any>("mark"));
        if dice.one_in(2) {
            cells = cells.set(args.field::<Int>("at"), mark);
        }
        let constant = crate::dsl::constant(&cell, Dynamic::of(&cell, &dice.pick(&values)));
        let (wanted, first) = (dice.pick(&[mark, mark, constant]), dice.pick(&[0, 0, 1]));
        let is_wanted = |at: usize| cells.at(at).eq(wanted);
        let (size, mut groups) = (dice.pick(&[2, 3, 3, 4]), Vec::new());
        for _ in 0..2 + dice.below(3) {
            let stride = 1 + dice.below((length - first - 1) / (size - 1));
            let starts = (first..length - stride * (size - 1)).filter(|_| !dice.one_in(4));
            groups.extend(
                starts.map(|start| Vec::from_iter((0..size).map(|at| start + at * stride))),
            );
        }
        let holds = match dice.below(6) {
            0 => some(first..length, is_wanted),
            1 => every(first..length, |at| !is_wanted(at)),
            2 => every(first..first + 4, is_wanted),
            3 => every(groups, |group| some(group, |at| !is_wanted(at))),
            _ => some(groups, |group| every(group, is_wanted)),
        };
        outputs([p2pkh_output(holds.to_int() + 20_000, [7_u8; 20])])
    })
}

#[test]
fn wide_cells_agree_with_the_evaluator() {
    for (target, first) in
        [(Target::OpCatLayer, SEEDS.start), (Target::BitcoinCash, SEEDS.start + 30)]
    {
        let tally = run(target, first..first + 30, QUICK, 4);
        assert!(tally.accepted * 3 > tally.calls && tally.compiled == 30, "{tally:?}");
    }
    // Only flags that are brought together take a remainder.
    let is_gathered = |seed: &u64| {
        let (target, options) =
            (Target::OpCatLayer, Options { search: 0, ..Options::at(Level::Optimised) });
        let built: Artifact = build_with(contract_of(*seed, target).0, target, options).unwrap();
        built.parts.program.scripts[0].instructions.iter().any(|it| it.code == Code::Op(op::MOD))
    };
    assert!((SEEDS.start..SEEDS.start + 30).filter(is_gathered).count() >= 8);
}
