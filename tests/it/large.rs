//! Large tables, and long runs of updates: the right value, in a script that grows with the job.

use covenantry::prelude::*;
use covenantry::{IBig, Level, build_artifact_at};

use crate::party::{assert_refused, world};

#[test]
fn a_table_too_long_to_join_beforehand_is_read_at_the_right_place() {
    // With 130 the constants are joined in bulk, and with 127 two at a time.
    for (entries, bits) in [(130_usize, 8_100), (127, 8_190)] {
        let entry = |at: usize| (IBig::ONE << bits) + at * 7;
        let args = Type::record("Read", [("at", Type::int(0, 2 * entries - 1))]);
        let definition = Definition::new("Table").method("read", args, |_, _, args, _| {
            let table = list((0..2 * entries).map(entry));
            let sats = table.at(args.field::<Int>("at")) - (IBig::ONE << bits) + 1_000;
            outputs([p2pkh_output(sats, [7_u8; 20])])
        });
        let (chain, alice, _) = world(Target::OpCatLayer);
        chain.set_policy(false);
        let artifact = build_artifact(definition, Target::OpCatLayer).unwrap();
        let coin = alice.deploy(&artifact, named! {}, named! {}, 10_000).unwrap();
        for at in [0, 1, entries, 2 * entries - 1] {
            let mut draft = alice.draft(&coin, DynamicCall::new("read", named! { at })).unwrap();
            assert_eq!(draft.outputs[0].value, 1_000 + 7 * at as u64);
            chain.check(&alice.sign(draft.clone()).unwrap()).unwrap();
            draft.outputs[0].value -= 7;
            assert!(alice.submit(draft).unwrap_err().script_failure().is_some());
        }
    }
}

/// Adds `changes[k]` to the cell at `at[k]`, for each `k` in turn.
fn ballot(cells: usize, changes: &[i64]) -> Definition {
    let state = Type::record("Tally", [("cells", Type::array(Type::int(0, 100), cells))]);
    let args = Type::record("Vote", [("at", Type::array(Type::int(0, cells - 1), changes.len()))]);
    Definition::new("Ballot").state(state).method("vote", args, |_, state, args, _| {
        let indexes = args.field::<Vec<Int>>("at").elements().into_iter().zip(changes);
        let cells = indexes.fold(state.field::<Vec<Int>>("cells"), |cells, (at, change)| {
            cells.set(at, cells.at(at) + *change)
        });
        next(state.with("cells", cells))
    })
}

fn size(definition: Definition) -> usize {
    let artifact = build_artifact(definition, Target::OpCatLayer).unwrap();
    artifact.scripts().map(|script| script.size()).sum()
}

#[test]
fn the_script_grows_with_the_updates_and_not_with_the_array() {
    for (pattern, per_update) in [([1, 1], 40), ([-1, -2], 40), ([5, -5], 130)] {
        for (cells, updates) in [(64, 10), (1_000, 10), (64, 40)] {
            let bytes = size(ballot(cells, &pattern.repeat(updates / 2)));
            assert!(bytes < 200 + per_update * updates, "{pattern:?}, {cells}, {updates}: {bytes}");
        }
    }
}

#[test]
fn only_the_last_value_of_each_cell_must_be_within_bounds() {
    let mut dice = fastrand::Rng::with_seed(7);
    let levels = [Level::Plain, Level::Optimised];
    for (&target, level) in Target::all().iter().flat_map(|it| levels.map(|level| (it, level))) {
        for changes in [[30; 10], [-30; 10], [60, -60, -45, 45, 60, -60, 10, 20, -20, -10]] {
            let (chain, alice, _) = world(target);
            let artifact = build_artifact_at(ballot(6, &changes), target, level).unwrap();
            let first = [50, 50, 50, 50, 40, if changes[0] < 0 { 100 } else { 0 }];
            let coin = alice.deploy(&artifact, named! {}, named! { cells: first }, 1_000).unwrap();
            let mut verdicts = std::collections::BTreeSet::new();
            let fixed = [[0, 0, 1, 1, 2, 2, 3, 3, 3, 3], [0, 1, 2, 3, 4, 4, 5, 5, 5, 0]];
            let random: Vec<[usize; 10]> =
                (0..12).map(|_| std::array::from_fn(|_| dice.usize(..6))).collect();
            for at in fixed.into_iter().chain(random) {
                let mut last = first;
                at.iter().zip(changes).for_each(|(at, change)| last[*at] += change);
                let is_within = last.iter().all(|cell| (0..=100).contains(cell));
                let draft = alice.draft(&coin, DynamicCall::new("vote", named! { at })).unwrap();
                let verdict = chain.check(&alice.sign(draft).unwrap());
                assert_eq!(verdict.is_ok(), is_within, "{target}, {changes:?} at {at:?}");
                verdicts.insert(is_within);
            }
            assert!(
                verdicts.contains(&false) && (verdicts.contains(&true) || changes[1] == changes[0])
            );
        }
    }
}

#[test]
fn updates_that_all_add_are_refused_exactly_when_a_cell_overflows() {
    for &target in Target::all() {
        let (_chain, alice, _) = world(target);
        let artifact = build_artifact(ballot(3, &[10; 12]), target).unwrap();
        let coin = alice.deploy(&artifact, named! {}, named! { cells: [0; 3] }, 1_000).unwrap();
        let vote = |first: usize| {
            let at: Vec<i64> = (0..12).map(|turn| if turn < first { 0 } else { 2 }).collect();
            alice.call(&coin, DynamicCall::new("vote", named! { at }))
        };
        assert!(vote(11).unwrap_err().script_failure().is_some());
        assert_eq!(*vote(10).unwrap().next.unwrap().state(), named! { cells: [100, 0, 20] });
    }
}

#[test]
fn a_loop_may_update_each_cell_or_leave_the_array_alone() {
    let state = Type::record("Floor", [("cells", Type::array(Type::int(0, 100), 200))]);
    let args = Type::record("Raise", [("to", Type::int(0, 101))]);
    let definition =
        Definition::new("Floor").state(state).method("raise", args, |_, it, args, _| {
            let to = args.field::<Int>("to");
            let cells = (0..200).fold(it.field::<Vec<Int>>("cells"), |cells, at| match at % 2 {
                0 => cond(cells.at(at).lt(to), cells.set(at, to), cells),
                _ => cond(cells.at(at).ge(to), cells, cells.set(at, to)),
            });
            next(it.with("cells", cells)).check("low", to.ne(99))
        });
    let (_chain, alice, _) = world(Target::OpCatLayer);
    let artifact = build_artifact(definition, Target::OpCatLayer).unwrap();
    let cells = |least: i64| (0..200).map(|at| (at / 2).max(least)).collect::<Vec<i64>>();
    let coin = alice.deploy(&artifact, named! {}, named! { cells: cells(0) }, 1_000).unwrap();
    let raise = |to: i64| alice.call(&coin, DynamicCall::new("raise", named! { to }));
    assert_refused(raise(99), Check::Named("low"));
    assert!(raise(101).unwrap_err().script_failure().is_some());
    assert_eq!(*raise(40).unwrap().next.unwrap().state(), named! { cells: cells(40) });
}

#[test]
fn reads_between_updates_of_a_long_array_see_each_update() {
    let state = Type::record("Sums", [("cells", Type::array(Type::int(0, 1_000), 130))]);
    let args = Type::record("Run", [("at", Type::int(0, 130))]);
    let definition = Definition::new("Sums").state(state).method("run", args, |_, it, args, _| {
        let running = (1..130).fold(it.field::<Vec<Int>>("cells"), |cells, at| {
            cells.set(at, cells.at(at - 1) + cells.at(at))
        });
        let at = args.field::<Int>("at");
        next(it.with("cells", running)).check("counted", running.at(at).eq(at + 1))
    });
    let (_chain, alice, _) = world(Target::OpCatLayer);
    let artifact = build_artifact_at(definition, Target::OpCatLayer, Level::Plain).unwrap();
    let coin = alice.deploy(&artifact, named! {}, named! { cells: [1; 130] }, 1_000).unwrap();
    let run = |at: i64| alice.call(&coin, DynamicCall::new("run", named! { at }));
    assert!(run(130).unwrap_err().to_string().contains("out of range"));
    assert_eq!(*run(77).unwrap().next.unwrap().state(), named! { cells: Vec::from_iter(1..=130) });
}
