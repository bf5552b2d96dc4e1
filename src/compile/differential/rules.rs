//! Each rule of lowering on its own: the script must judge every call as the source does, also
//! with arguments outside their bounds.

use crate::prelude::*;

record! {
    pub Cells { pair: [bool; 2], row: [Int<0, 126>; 9], grid: [[Int<0, 2>; 4]; 3], wide: [Int; 2], turn: bool }
    pub Pick { i: Int<0, 8>, n: Int<0, 8>, bit: Int<0, 1> }
}

const STATE: Cells = Cells {
    pair: [true; 2],
    row: [0, 0, 0, 126, 0, 1, 0, 0, 0],
    grid: [[1, 1, 0, 1], [2, 1, 2, 0], [2, 2, 1, 0]],
    wide: [2, -1],
    turn: true,
};

/// Gives the assembly for each target. Some calls must pass, and some must not.
#[track_caller]
fn agrees(body: impl FnOnce(Expr<Cells>, Expr<Pick>) -> Outcome<Any>) -> [String; 2] {
    let definition = Definition::new("Rule").state(Cells::ty()).method(
        "run",
        Pick::ty(),
        |_, state, args, _| body(state.cast(), args.cast()),
    );
    [Target::OpCatLayer, Target::Tapscript].map(|target| {
        let (chain, key) = (MemoryProvider::new(target), Key::from_seed("payer"));
        chain.set_policy(false);
        chain.fund(key.public(), 1 << 40).unwrap();
        let (wallet, artifact) =
            (Wallet::new(&chain, &key), build_artifact(definition.clone(), target).unwrap());
        let state = Dynamic::of(&Cells::ty(), &Cells::to_value(&STATE));
        let coin = wallet.deploy(&artifact, named! {}, state, 100_000).unwrap();
        let usual = [0, 2, 3, 8].into_iter().flat_map(|i| (-1..=9).map(move |n| (i, n, n & 1)));
        let verdicts = usual.chain([-1, 2, 90].map(|bit| (0, 0, bit))).map(|(i, n, bit)| {
            let call = DynamicCall::new("run", named! { i: i, n: n, bit: bit });
            let draft = wallet.draft(&coin, call).unwrap();
            let is_allowed = draft.is_allowed();
            let verdict = chain.check(&wallet.sign(draft).unwrap());
            assert_eq!(verdict.is_ok(), is_allowed, "{target}: i = {i}, n = {n}, bit = {bit}");
            is_allowed
        });
        assert_eq!(verdicts.collect::<std::collections::BTreeSet<bool>>().len(), 2);
        artifact.scripts().map(|script| script.assembly()).collect()
    })
}

fn pays(number: Expr<Int>) -> Outcome<Any> {
    outputs([p2pkh_output(number * 10 + 1_000, [7_u8; 20])])
}

fn tells(truth: Expr<bool>) -> Outcome<Any> {
    pays(truth.to_int())
}

fn count(script: &str, opcode: &str) -> usize {
    script.matches(opcode).count()
}

#[test]
fn a_cut_stands_for_the_bounds_of_its_index() {
    let checked = agrees(|_, a| pays(a.n));
    for scripts in [agrees(|s, a| pays(s.row.at(a.n))), agrees(|s, a| pays(s.row.at(8 - a.n)))] {
        assert!(count(&scripts[0], "WITHIN") < count(&checked[0], "WITHIN"), "{}", scripts[0]);
    }
}

#[test]
fn a_cut_at_the_opposite_of_a_bit_bounds_nothing() {
    agrees(|s, a| pays(a.bit).check("open", s.pair.at(1 - a.bit)));
    agrees(|s, a| pays(a.bit).check("open", s.pair.at(a.bit.eq(0).to_int())));
    agrees(|s, a| pays(a.n).check("open", s.pair.at(1 - a.n)));
}

#[test]
fn a_cut_of_an_array_that_an_argument_could_lengthen_bounds_nothing() {
    agrees(|s, a| pays(a.n).check("free", s.row.set(a.i, a.n * 15).at(a.n).eq(0)));
}

#[test]
fn an_update_that_a_later_one_overwrites_may_be_out_of_bounds() {
    agrees(|s, a| {
        let less = s.row.set(a.i, s.row.at(a.i) - a.bit);
        next(s.cast::<Any>().with("row", less.set(a.n, less.at(a.n) + a.bit)))
    });
}

#[test]
fn cells_are_tested_together_in_checks_and_across_rows() {
    let changed = |s: Expr<Cells>, a: Expr<Pick>| {
        s.grid.set(a.n % 3, s.grid.at(a.n % 3).set(a.i % 4, a.bit + 1))
    };
    let lines = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [0, 1, 5, 7]];
    let scripts = [
        agrees(|s, a| {
            let row = s.row.set(a.n, a.i);
            pays(a.n).check("others", every([0, 1, 2, 4, 5, 6, 7, 8], |at| row.at(at).eq(0)))
        }),
        agrees(|s, a| tells(changed(s, a).every(|row, _| every(0..3, |at| row.at(at).gt(0))))),
        agrees(|s, a| {
            let grid = changed(s, a);
            tells(some(lines, |line| every(line, |at| grid.at(at / 4).at(at % 4).eq(1))))
        }),
    ];
    assert!(scripts.iter().all(|[layer, _]| layer.contains("OP_AND")), "{scripts:?}");
}

#[test]
fn a_test_that_clauses_share_is_made_once() {
    let [layer, _] = agrees(|_, a| tells(some([1, 3, 6], |n| a.i.gt(2) & a.n.eq(n))));
    assert_eq!(count(&layer, "BOOLAND"), 1, "{layer}");
}

#[test]
fn a_wide_number_is_compared_as_it_is_stored() {
    let [_, tapscript] = agrees(|s, a| tells(s.wide.at(0).eq(a.bit + 1) ^ s.wide.at(1).eq(-1)));
    assert_eq!(count(&tapscript, "BOOLAND"), 0, "{tapscript}");
}

#[test]
fn a_payee_that_another_ending_computes_is_chosen() {
    let [layer, _] = agrees(|s, a| {
        let [one, other] = [0, 1].map(|at| hash160(s.row.at(at).to_bytes(1)));
        let [one, other] = [one, hash160(other)].map(|key| key.cast::<Bytes>());
        let both = outputs([p2pkh_output(600, hash160(one)), p2pkh_output(700, hash160(other))]);
        let chosen = hash160(cond(a.bit.eq(0), one, other));
        branches([when(a.n.lt(4), both)], outputs([p2pkh_output(800, chosen)]))
    });
    assert_eq!(count(&layer, "HASH160"), 5, "{layer}");
}

#[test]
fn a_negative_literal_is_copied_before_it_is_padded() {
    let [layer, _] = agrees(|s, a| {
        let chosen = array([lit(-500), lit(700), lit(-9_000)]).at(a.n);
        next(s.cast::<Any>().with("wide", s.wide.set(0, chosen)))
    });
    assert!(layer.contains("OP_ADD"), "{layer}");
}

#[test]
fn rows_are_compared_whole() {
    agrees(|s, a| {
        let grid = s.grid.set(a.n % 3, s.grid.at(1));
        pays(a.n).check("alike", grid.at(0).eq(grid.at(1)))
    });
}

#[test]
fn an_arm_that_cannot_be_taken_may_read_past_the_end() {
    agrees(|s, a| {
        let (far, is_far) = (a.i + a.n, (a.i + a.n).eq(16));
        let zeros = s.row.at(far).eq(0) & every(0..8, |at| s.row.at(at).eq(0));
        branches([when(is_far, pays(a.n).check("zeros", zeros))], pays(a.i))
            .check("either", is_far | a.bit.gt(0))
            .check("other", s.row.map(|cell, _| cell + 1).at(far).gt(0))
            .evaluate(s.row.at(far))
    });
}

#[test]
fn a_guarded_division_that_two_arms_share_does_not_run_for_a_third() {
    agrees(|s, a| {
        let (divisor, arm) = (a.n - 1, |i: i64| a.i.eq(i));
        let share = s.row.at(3) / divisor;
        branches([when(arm(0), pays(abs(share))), when(arm(2), pays(abs(share) + 1))], pays(a.n))
            .evaluate(divisor.ne(0) & share.gt(0))
    });
}
