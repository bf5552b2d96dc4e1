//! Random contracts that ask for some line of cells, which a tapscript spender names.

use super::dice::Dice;
use super::{QUICK, contract_of, run};
use crate::artifact::program::Code;
use crate::prelude::*;
use crate::script::op;
use crate::{Level, build_artifact_at};

/// The seeds that give these contracts.
pub const SEEDS: std::ops::Range<u64> = 900_000..950_000;

pub fn contract(dice: &mut Dice) -> Definition {
    let cell = Type::int(dice.pick(&[0, 0, 126]), dice.pick(&[1, 2, 127]));
    let (length, size) = (6 + dice.below(10), 1 + dice.below(3));
    let state = Type::record("Board", [("cells", Type::array(cell.clone(), length))]);
    let args = Type::record("Put", [("mark", cell), ("at", Type::int(0, length - 1))]);
    Definition::new("Lines").state(state).method("run", args, |_, state, args, _| {
        let (mut cells, mark) = (state.field::<Vec<Int>>("cells"), args.field::<Int>("mark"));
        if dice.one_in(2) {
            cells = cells.set(args.field::<Int>("at"), mark);
        }
        let (mut has_line, is_even) = (lit(false), dice.one_in(2));
        for _ in 0..10 + dice.below(10) {
            let (mut at, stride, mut is_line) = (dice.below(length), 1 + dice.below(2), lit(true));
            at = at.min(length.saturating_sub(3 * (size - 1) + 1));
            for _ in 0..size {
                is_line = is_line & cells.at(at.min(length - 1) as i64).eq(mark);
                at += if is_even { stride } else { 1 + dice.below(2) };
            }
            has_line = has_line | is_line;
        }
        branches([when(has_line, any_outputs())], outputs([p2pkh_output(700, [7_u8; 20])]))
    })
}

#[test]
fn lines_agree_with_the_evaluator() {
    let (seeds, target) = (SEEDS.start..SEEDS.start + 12, Target::Tapscript);
    let tally = run(target, seeds.clone(), QUICK, 1);
    assert!(tally.accepted * 3 > tally.calls && tally.compiled == 12, "{tally:?}");
    // A leaf whose spender names the line has no need to join the lines.
    let is_named = |seed: &u64| {
        let built =
            build_artifact_at(contract_of(*seed, target).0, target, Level::Optimised).unwrap();
        let mut scripts = built.parts.program.scripts.iter();
        scripts.any(|it| it.instructions.iter().all(|it| it.code != Code::Op(op::BOOLOR)))
    };
    assert!(seeds.filter(is_named).count() >= 4);
}
