//! Random work on whole arrays of small cells, which the compiler may do in lanes.

use super::dice::Dice;
use crate::prelude::*;

/// The seeds that give these contracts.
pub const SEEDS: std::ops::Range<u64> = 2_000_000..3_000_000;

type Cells = Expr<Any>;

/// What a method has to work with.
#[derive(Clone, Copy)]
struct Scene {
    arrays: [Cells; 2],
    flags: [Cells; 2],
    turn: Expr<bool>,
    mark: Expr<Int>,
    number: Expr<Int>,
    /// The bounds of a cell.
    ends: [i64; 2],
    length: usize,
}

fn cell(array: Cells, at: usize) -> Expr<Int> {
    array.cast::<Vec<Int>>().at(at)
}

fn flag(array: Cells, at: usize) -> Expr<bool> {
    array.cast::<Vec<bool>>().at(at)
}

fn compared(kind: usize, a: Expr<Int>, b: Expr<Int>) -> Expr<bool> {
    [a.eq(b), a.eq(b), a.ne(b), a.lt(b), a.ge(b), a.gt(b)][kind]
}

impl Scene {
    fn constant(&self, dice: &mut Dice) -> i64 {
        self.ends[0] + dice.below((self.ends[1] - self.ends[0]) as usize + 1) as i64
    }

    /// A test of one place, which may also read the next.
    fn test(&self, dice: &mut Dice) -> impl Fn(usize) -> Expr<bool> + use<'_> {
        let (kind, relation, constant) = (dice.below(12), dice.below(6), self.constant(dice));
        let (Scene { arrays: [a, b], flags: [f, g], turn, mark, number, .. }, is) =
            (*self, move |a, b| compared(relation, a, b));
        move |at| match kind {
            0 | 1 => is(cell(a, at), lit(constant)),
            2 | 3 => is(cell(a, at), mark),
            4 => is(cell(a, at), number),
            5 => is(cell(a, at), cell(b, at)),
            6 => is(cell(a, at), cell(a, (at + 1) % self.length)),
            7 => is(cell(a, at) + cell(b, at), lit(2 * constant)),
            8 => is(cell(a, at) % 2, lit(0)),
            9 => {
                [flag(f, at) | flag(g, at), flag(f, at) & !flag(g, at), !flag(f, at)][relation / 2]
            }
            10 => cond(turn, flag(f, at), flag(g, at)),
            _ => flag(f, at) ^ flag(g, (at + 1) % self.length),
        }
    }

    /// A number for each place.
    fn term(&self, dice: &mut Dice) -> impl Fn(usize) -> Expr<Int> + use<'_> {
        let (kind, test, constant) = (dice.below(7), self.test(dice), self.constant(dice));
        let [a, b] = self.arrays;
        move |at| match kind {
            0 => cell(a, at),
            1 => 3 - cell(a, at) * 2,
            2 => cell(a, at) + cell(b, at),
            3 => cell(a, at) - 1,
            4 => cond(test(at), constant, self.ends[0]),
            _ => test(at).to_int(),
        }
    }

    /// A number that depends on many places.
    fn reduction(&self, dice: &mut Dice) -> Expr<Int> {
        let (length, is_gapless) = (self.length, !dice.one_in(3));
        let places =
            Vec::from_iter((0..length).filter(|at| is_gapless || *at < 3 || !dice.one_in(4)));
        let (size, mut groups) = (dice.pick(&[2, 3, 3, 3, 4, 5]).min(length - 1), Vec::new());
        for _ in 0..1 + dice.below(5) {
            let stride = 1 + dice.below((length - 1) / (size - 1));
            let firsts = (0..length - stride * (size - 1)).filter(|at| *at == 0 || !dice.one_in(3));
            groups.extend(
                firsts.map(|first| Vec::from_iter((0..size).map(|at| first + at * stride))),
            );
        }
        let (test, term, [a, _]) = (self.test(dice), self.term(dice), self.arrays);
        let total = |group: &[usize]| group.iter().fold(lit(0), |sum, at| sum + cell(a, *at));
        let (relation, size) = (dice.below(6), size as i64);
        let limit =
            dice.pick(&[lit(self.ends[0] * size + 2), lit(self.ends[1] * size), self.mark * size]);
        let is_alike = |group: &[usize]| every(group, |at| cell(a, *at).eq(cell(a, group[0])));
        let holds = match dice.below(10) {
            0 => some(places, &test),
            1 => every(places, &test),
            2 | 3 => return places.into_iter().fold(lit(0), |sum, at| sum + term(at)),
            4 | 5 => some(groups, |group| every(group, &test)),
            6 => every(groups, |group| some(group, &test)),
            7 => some(groups, |group| compared(relation, total(&group), limit)),
            8 => every(groups, |group| compared(relation, total(&group), limit)),
            _ => some(groups, |group| is_alike(&group) & cell(a, group[0]).ne(self.ends[0])),
        };
        holds.to_int()
    }
}

pub fn contract(dice: &mut Dice) -> Definition {
    let length = dice.pick(&[6, 9, 9, 12, 16, 30]);
    let ends =
        dice.pick(&[[0, 1], [0, 2], [0, 2], [-1, 1], [1, 3], [0, 3], [0, 9], [5, 60], [0, 126]]);
    let (ty, pays) = (Type::int(ends[0], ends[1]), |sats| p2pkh_output(sats + 20_000, [7_u8; 20]));
    let [cells, flags] = [ty.clone(), Type::Bool].map(|it| Type::array(it, length));
    let fields =
        [("a", &cells), ("b", &cells), ("f", &flags), ("g", &flags), ("turn", &Type::Bool)];
    let state = Type::record("State", fields.map(|(name, ty)| (name, ty.clone())));
    let args = Type::record("Args", [("at", Type::int(0, length - 1)), ("number", ty)]);
    Definition::new("Vectors").state(state).method("m0", args, |_, state, args, _| {
        let (turn, at) = (state.field::<bool>("turn"), args.field::<Int>("at"));
        let mark = cond(turn, ends[1] - dice.pick(&[1, ends[1] - ends[0]]), ends[1]);
        let (number, mut a) = (args.field::<Int>("number"), state.field::<Any>("a"));
        if dice.one_in(2) {
            a = a.cast::<Vec<Int>>().set(at, dice.pick(&[mark, mark, number])).cast();
        }
        let flags = ["f", "g"].map(|name| state.field::<Any>(name));
        let scene =
            Scene { arrays: [a, state.field::<Any>("b")], flags, turn, mark, number, ends, length };
        let result = scene.reduction(dice);
        match dice.below(4) {
            0 => outputs([pays(lit(0))]).check("it holds", result.ne(0)),
            1 => {
                let b = Vec::from_iter((0..length).map(scene.term(dice)));
                let g = Vec::from_iter((0..length).map(scene.test(dice)));
                outputs([
                    successor(20_000, state.with("b", list(b)).with("g", list(g))),
                    pays(result),
                ])
            }
            _ => outputs([pays(result)]),
        }
    })
}

#[test]
fn work_on_whole_arrays_agrees_with_the_evaluator() {
    for (target, first) in
        [(Target::OpCatLayer, SEEDS.start), (Target::BitcoinCash, SEEDS.start + 60)]
    {
        let tally = super::run(target, first..first + 60, super::QUICK, 8);
        assert!(tally.accepted * 3 > tally.calls && tally.compiled > 50, "{tally:?}");
    }
}
