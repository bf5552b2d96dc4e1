//! Random contracts whose small cells share bytes, whether or not that is shorter.

use super::dice::Dice;
use super::{Effort, QUICK, Tally, generate, run, try_contract, vectors};
use crate::ir::Packing;
use crate::prelude::*;

/// The seeds that give these contracts.
pub const SEEDS: std::ops::Range<u64> = 4_000_000..5_000_000;

/// Reads and updates of single cells, as a list of claims or of seats has.
fn register(dice: &mut Dice) -> Definition {
    let [least, most] = dice.pick(&[[0, 1], [0, 1], [0, 2], [-1, 2], [3, 9], [0, 15]]);
    let (cell, length) = (Type::int(least, most), dice.pick(&[2, 7, 8, 9, 20]));
    let [cells, flags] = [cell.clone(), Type::Bool].map(|it| Type::array(it, length));
    let state = Type::record("State", [("a", cells), ("n", Type::int(0, 300)), ("f", flags)]);
    let args = Type::record("Args", [("at", Type::int(0, length)), ("new", cell)]);
    Definition::new("Register").state(state).method("m0", args, |_, state, args, _| {
        let (mut a, mut f) = (state.field::<Vec<Int>>("a"), state.field::<Vec<bool>>("f"));
        let (at, new, old) = (args.field::<Int>("at"), args.field::<Int>("new"), a);
        for _ in 0..1 + dice.below(2) {
            let fixed = lit(dice.below(length) as i64);
            let at = dice.pick(&[at, at, fixed]);
            a = a.set(at, dice.pick(&[lit(least), lit(most), new, new, a.at(at) + 1]));
            f = f.set(at, dice.pick(&[lit(true), lit(false), !f.at(at), new.eq(most)]));
        }
        if dice.one_in(3) {
            a = cond(f.at(0), a, dice.pick(&[old, list(vec![lit(least); length])]));
        }
        let truths = [a.eq(old), f.at(at), f.every(|it, _| it), f.some(|it, _| it)];
        let result = dice.pick(&truths).to_int() + a.at(dice.below(length)) * 2 + old.at(at) * 50;
        let pays = p2pkh_output(result + 20_000, [7_u8; 20]);
        outputs([successor(20_000, state.with("a", a).with("f", f)), pays])
    })
}

pub fn contract(dice: &mut Dice, target: Target) -> Definition {
    let mut definition =
        dice.pick(&[register, register, generate::contract, vectors::contract])(dice);
    let fields = definition.contract.state.parts().into_iter().enumerate();
    let packed = fields.filter(|(_, ty)| Packing::of(ty).is_some() && target.spec().has_split);
    definition.contract.private_layout =
        Some(packed.map(|(at, _)| at).filter(|_| !dice.one_in(5)).collect());
    definition
}

#[test]
fn packed_cells_agree_with_the_evaluator() {
    for (target, first) in
        [(Target::OpCatLayer, SEEDS.start), (Target::BitcoinCash, SEEDS.start + 40)]
    {
        let tally = run(target, first..first + 40, QUICK, 3);
        assert!(tally.accepted * 4 > tally.calls && tally.compiled > 30, "{tally:?}");
    }
}

#[test]
fn a_packed_cell_that_is_zero_can_choose_an_ending() {
    let state = Type::record("State", [("f", Type::array(Type::Bool, 9))]);
    let mut definition =
        Definition::new("Fork").state(state).method("m0", <()>::ty(), |_, state, _, _| {
            let pays = |key: u8| outputs([p2pkh_output(20_000, [key; 20])]);
            branches([when(state.field::<Vec<bool>>("f").at(3), pays(7))], pays(8))
        });
    definition.contract.private_layout = Some(vec![0]);
    let (mut tally, effort) = (Tally::default(), Effort { deployments: 8, ..QUICK });
    try_contract(&mut Dice::new(0), &definition, Target::OpCatLayer, effort, &mut tally, "a fork");
    assert!(tally.calls > 0 && tally.accepted == tally.calls, "{tally:?}");
}
