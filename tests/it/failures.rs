//! What a refusal says.

use covenantry::contracts::tictactoe;
use covenantry::prelude::*;

use crate::party::{Party, built, world};

contract! {
    Jar {
        props Owner { owner: PubKey }
        state Held { coins: [Int<0, 9>; 3] }
        method Add { sig: Sig, slot: Int<0, 3>, count: Int<1, 9> } => add;
    }
}

record! {
    Added { total: Int }
}

fn add(props: Expr<Owner>, state: Expr<Held>, args: Expr<Add>, _: Ctx) -> Outcome<Held> {
    let coins = state.coins.set(args.slot, state.coins.at(args.slot) + args.count);
    next(expr!(Held { coins }))
        .log("before", state.coins)
        .check("not too many", args.count.ne(7) & args.count.lt(8))
        .check("owner signed", check_sig(args.sig, props.owner))
        .emit(expr!(Added { total: coins.sum() }))
}

fn jars() -> impl Iterator<Item = (Party, Party, Instance<Jar>)> {
    Target::all().iter().map(|&target| {
        let (_, alice, bob) = world(target);
        let artifact = built(Jar, target);
        let jar = alice
            .deploy(&artifact, Owner { owner: alice.public() }, Held { coins: [1, 5, 0] }, 5_000)
            .unwrap();
        (alice, bob, jar)
    })
}

#[track_caller]
fn assert_says(error: &CallError, parts: &[&str]) {
    let text = format!("{error:?}");
    parts.iter().for_each(|part| assert!(text.contains(part), "no `{part}` in{text}"));
}

#[test]
fn a_failed_check_shows_its_line_its_false_part_and_the_values() {
    for (alice, _, jar) in jars() {
        let error = alice.call(&jar, Add { sig: alice.sig(), slot: 2, count: 8 }).unwrap_err();
        let why = error.explanation().unwrap();
        assert_eq!(why.message(), "the check \"not too many\" failed");
        assert!(why.source_line().unwrap().contains("args.count.lt(8)"));
        assert_says(
            &error,
            &[
                "--> tests/it/failures.rs:",
                "`8 < 8` is false",
                "args.count = 8",
                "before = [1, 5, 0]",
                "input 0",
            ],
        );
    }
}

#[test]
fn an_operation_without_a_value_shows_its_operands() {
    for (alice, bob, jar) in jars() {
        let fails = |sig, slot, count| alice.call(&jar, Add { sig, slot, count }).unwrap_err();
        assert_says(
            &fails(alice.sig(), 3, 1),
            &["the index is 3", "args.slot = 3", "state.coins.set("],
        );
        assert_says(&fails(alice.sig(), 1, 5), &["`Held.coins[1]` is 10, outside `Int<0, 9>`"]);
        assert_says(
            &fails(alice.sig(), 4, 1),
            &["`Add.slot` is 4, outside `Int<0, 3>`", "method Add {"],
        );
        let signer = format!("args.sig = signature by {}", bob.public());
        assert_says(
            &fails(bob.sig(), 0, 1),
            &["\"owner signed\"", &signer, &format!("props.owner = 0x{}", alice.public())],
        );
    }
}

#[test]
fn wrong_outputs_show_expected_beside_actual() {
    for (alice, _, jar) in jars() {
        let draft = |slot| alice.draft(&jar, Add { sig: alice.sig(), slot, count: 1 }).unwrap();
        let mut short = draft(0);
        short.outputs[0].value -= 1;
        let error = alice.submit(short).unwrap_err();
        assert_says(
            &error,
            &[
                "output 0 has the wrong value",
                "expected: 5000 sats to this contract",
                "actual: 4999 sats",
                "next(expr!",
            ],
        );
        let mut forged = draft(0);
        forged.outputs = draft(2).outputs.clone();
        assert_says(
            &alice.submit(forged).unwrap_err(),
            &["wrong `state.coins`", "{ coins: [2, 5, 0] }", "{ coins: [1, 5, 1] }"],
        );
    }
}

#[test]
fn one_check_of_many_parts_points_at_the_part_that_failed() {
    use tictactoe::*;
    let (_, alice, bob) = world(Target::OpCatLayer);
    let artifact = built(TicTacToe, Target::OpCatLayer);
    let taken = Game { board: [0, 0, 0, 0, 2, 0, 0, 0, 0], ..Game::START };
    let game = alice
        .deploy(&artifact, Players { alice: alice.public(), bob: bob.public() }, taken, 5_000)
        .unwrap();
    let fails = |n| alice.call(&game, Move { player_sig: alice.sig(), n }).unwrap_err();
    assert_says(&fails(4), &["board.at(index).eq(0)", "`2 == 0` is false", "args.n = 4"]);
    assert_says(&fails(9), &["args.n.lt(9)", "`9 < 9` is false"]);
}

#[test]
fn logs_and_events_are_reported_and_cost_no_script() {
    for (alice, _, jar) in jars() {
        let receipt = alice.call(&jar, Add { sig: alice.sig(), slot: 2, count: 3 }).unwrap();
        assert_eq!(
            (&*receipt.logs[0].label, &receipt.logs[0].value),
            ("before", &Ok([1, 5, 0].into()))
        );
        assert_eq!(
            jar.observe(&receipt.transaction).unwrap().events_of::<Added>(),
            [Added { total: 9 }]
        );
    }
    for &target in Target::all() {
        let [quiet, noisy] = [false, true].map(|noisy| {
            let definition = Definition::new("Test").method("run", Added::ty(), |_, _, args, _| {
                let total = args.field::<Int>("total");
                let outcome = any_outputs().check("positive", total.gt(0));
                if noisy { outcome.log("inverse", 100 / total).emit(args) } else { outcome }
            });
            build_artifact(definition, target).unwrap().scripts().next().unwrap().hex()
        });
        assert_eq!(quiet, noisy);
    }
}

#[test]
fn a_trace_gives_each_opcode_its_stacks_and_its_line() {
    for (alice, _, jar) in jars() {
        let signed = |count| {
            alice
                .sign(alice.draft(&jar, Add { sig: alice.sig(), slot: 2, count }).unwrap())
                .unwrap()
        };
        let trace = signed(1).trace().unwrap();
        assert_eq!((&trace.steps[0].stack, &trace.verdict), (&signed(1).items(), &Ok(())));
        assert!(trace.steps.iter().all(|step| step.line.is_some()));
        assert!(trace.to_string().contains("# tests/it/failures.rs:"));

        let error = alice.call(&jar, Add { sig: alice.sig(), slot: 2, count: 7 }).unwrap_err();
        let trace = error.explanation().unwrap().trace().unwrap();
        assert_eq!(
            trace.steps.last().unwrap().offset,
            error.script_failure().unwrap().place.unwrap().offset
        );
    }
}
