//! Random contracts around one wide product and its quotient, in the ways that authors write them.

use dashu_int::IBig;

use super::dice::Dice;
use super::{QUICK, contract_of, run};
use crate::artifact::program::Code;
use crate::prelude::*;
use crate::script::op;
use crate::{Level, build_artifact_at};

/// The seeds that give these contracts.
pub const SEEDS: std::ops::Range<u64> = 800_000..900_000;

/// Mostly from zero, and to a width at which the compiler changes its method.
fn number(dice: &mut Dice, widths: &[usize]) -> Type {
    let max = (IBig::ONE << dice.pick(widths)) - dice.pick(&[1, 1, 1, 0, 3]);
    let min = if dice.one_in(8) { -&max } else { IBig::from(dice.pick(&[0, 0, 1])) };
    Type::int(min, max)
}

pub fn contract(dice: &mut Dice) -> Definition {
    const WIDE: [usize; 7] = [20, 31, 32, 48, 49, 51, 63];
    let narrow = [dice.pick(&[4, 14, 24, 25, 28, 29, 29, 30, 31, 40, 64]), 29];
    // Each number is a prop, a state field or an argument.
    let mut fields: [Vec<(&str, Type)>; 3] = Default::default();
    let homes =
        [("a", &WIDE[..]), ("b", &narrow), ("c", &narrow), ("d", &WIDE)].map(|(name, widths)| {
            let home = dice.pick(&[0, 1, 2, 2]);
            fields[home].push((name, number(dice, widths)));
            (name, home)
        });
    fields[1].push(("kept", number(dice, &WIDE)));
    let [props, state, args] = fields.map(|fields| Type::record("Numbers", fields));
    Definition::new("Share").props(props).state(state).method(
        "run",
        args,
        |props, state, args, ctx| {
            let [a, b, c, d] =
                homes.map(|(name, home)| [props, state, args][home].field::<Int>(name));
            let a = if dice.one_in(3) { ctx.value } else { a };
            let b = if dice.one_in(8) { lit(997) } else { b };
            let c = match dice.below(8) {
                0 => lit(1_000_000),
                1 => b + c,
                _ => c,
            };
            let result = match dice.below(10) {
                0 => a * b,
                1 => a / c,
                2 => a * b % c,
                3 => (a * b + c - 1) / c,
                4 => (c / 2 + b * a) / c,
                5 => a * b / c + a * b % c,
                _ => a * b / c,
            };
            let pays = |amount: Expr<Int>| outputs([p2pkh_output(amount, [7_u8; 20])]);
            let outcome = match dice.below(6) {
                0 => next(state.with("kept", result)),
                1 => any_outputs().check("compared", result.le(d)),
                2 => any_outputs().check("bounded", result.lt(1 << dice.pick(&[1, 12, 30]))),
                3 => branches([when(result.eq(d), pays(lit(600)))], pays(min(abs(result), 9_000))),
                _ => pays(result.narrow_to(&Type::int(0, 1_u64 << 46))),
            };
            match dice.below(6) {
                0 => branches([when(b.eq(c), outcome)], any_outputs()),
                1 => outcome.check("a part", c.gt(b)),
                2 | 3 => outcome.check("a part", b.le(c)),
                _ => outcome,
            }
        },
    )
}

#[test]
fn shares_agree_with_the_evaluator() {
    let seeds = SEEDS.start..SEEDS.start + 24;
    let tally = run(Target::Tapscript, seeds.clone(), QUICK, 2);
    assert!(tally.accepted * 5 > tally.calls && tally.compiled >= 20, "{tally:?}");
    // Only a pass over places ends so.
    let has_pass = |seed: &u64| {
        let built = build_artifact_at(
            contract_of(*seed, Target::Tapscript).0,
            Target::Tapscript,
            Level::Plain,
        );
        let end = [op::DROP2, op::FROMALTSTACK, op::NUMEQUAL].map(Code::Op);
        built.iter().flat_map(|it| &it.parts.program.scripts).any(|script| {
            script.instructions.windows(3).any(|run| run.iter().map(|it| &it.code).eq(&end))
        })
    };
    assert!((4..20).contains(&seeds.filter(has_pass).count()));
}

/// The bytes that paying `result(value, b, c)` adds to a leaf that pays its value, where `b` and `c`
/// have so many bits, and the leaf checks `b <= c` either way.
fn added_bytes(bits: usize, result: fn([Expr<Int>; 3]) -> Expr<Int>) -> usize {
    let size = |result: fn([Expr<Int>; 3]) -> Expr<Int>| {
        let args =
            Type::record("Share", ["b", "c"].map(|it| (it, Type::int(0, (1_u64 << bits) - 1))));
        let definition = Definition::new("Share").method("pay", args, |_, _, args, ctx| {
            let [b, c] = ["b", "c"].map(|name| args.field::<Int>(name));
            outputs([p2pkh_output(result([ctx.value, b, c]), [7_u8; 20])]).check("a part", b.le(c))
        });
        build_artifact(definition, Target::Tapscript)
            .unwrap()
            .scripts()
            .map(|it| it.size())
            .sum::<usize>()
    };
    size(result).saturating_sub(size(|[a, ..]| a))
}

/// `docs/figures.md` gives these.
#[test]
fn wide_arithmetic_keeps_its_sizes_on_tapscript() {
    let sizes = [
        added_bytes(29, |[a, b, c]| a * b / c),
        added_bytes(29, |[a, b, c]| (a * b + c - 1) / c),
        added_bytes(32, |[a, b, c]| a * b / c),
        added_bytes(29, |[a, b, _]| a * b),
        added_bytes(29, |[a, _, c]| a / c),
        added_bytes(29, |[a, ..]| a * 997 / 1_000),
        added_bytes(29, |[a, _, c]| a * c / c),
    ];
    assert_eq!(sizes, [1_350, 1_368, 3_567, 1_652, 1_353, 453, 0]);
}
