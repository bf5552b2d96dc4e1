//! Mistakes in a definition come back as errors with their places.

use std::cell::Cell;

use covenantry::BuildError;
use covenantry::dsl::BuildErrorKind;
use covenantry::prelude::*;

record! {
    Args { n: Int<0, 9>, sig: Sig, keys: [PubKey; 2], hash: Hash256 }
    Count { count: Int<0, 9> }
}

fn defined(body: impl FnOnce(Expr<Args>) -> Outcome<Any>) -> Definition {
    Definition::new("Test")
        .state(Count::ty())
        .method("run", Args::ty(), |_, _, args, _| body(args.cast()))
}

/// The mistake, which must be reported on the caller's line.
#[track_caller]
fn mistake(body: impl FnOnce(Expr<Args>) -> Outcome<Any>) -> BuildError {
    let error = defined(body).validate().unwrap_err();
    let line = std::panic::Location::caller().line();
    assert_eq!(
        (&*error.place().file, error.place().line),
        ("tests/it/definition.rs", line),
        "{error}"
    );
    error
}

#[test]
#[rustfmt::skip]
fn each_mistake_names_its_cause_and_line() {
    let ok = |condition: Expr<bool>| any_outputs().check("ok", condition);
    let found = [
        (mistake(|args| any_outputs().evaluate(args.keys.at(2))), "the index 2 is outside an array of 2"),
        (mistake(|args| ok((args.n / 0).eq(1))), "the divisor is always zero"),
        (mistake(|args| ok(args.sig.eq(args.sig))), "`eq` does not apply to (Sig, Sig)"),
        (mistake(|args| outputs([p2pkh_output(1, args.hash)])), "a key hash must be `Bytes<20>`"),
        (mistake(|args| outputs([key_output(-1, args.keys.at(0))])), "an output's value must be"),
        (mistake(|_| any_outputs().after_height(500_000_000)), "this time lock must be"),
        (mistake(|args| outputs([successor(1, args)])), "the next state must be `Count`"),
        (mistake(|_| outputs([successor(1, Count { count: 10 })])), "`Count.count` is 10, outside `Int<0, 9>`"),
        (mistake(|args| ok(args.any().field::<bool>("m"))), "`Args` has no field `m`"),
        (mistake(|args| ok(args.any().field::<bool>("n"))), "this is a `Int<0, 9>`, and is used as a `bool`"),
        (mistake(|args| ok(check_multisig(1, [args.sig], args.keys))), "arrays of 1 and 2 elements"),
        (mistake(|_| ok(list::<bool>([]).at(0))), "an array needs an element"),
        (mistake(|_| next(record_of::<&str>(&Count::ty(), []))), "the field `count` of `Count` is missing"),
        (mistake(|args| ok((0..20).fold(args.n, |n, _| n * n).eq(0))), "may need over 8192 bits"),
        (mistake(|_| (0..100_000).fold(any_outputs(), |inner, _| branches([], inner))), "nest deeper than the limit"),
        (mistake(|args| ok(args.keys.some(|key, _| check_sig(args.sig, key)))), "tried against several keys"),
    ];
    for (error, expected) in found {
        assert!(error.message().contains(expected), "{error}");
        assert_eq!(error.kind(), BuildErrorKind::Definition);
    }
}

#[test]
fn a_mistake_is_shown_with_its_source() {
    let error = mistake(|args| any_outputs().evaluate(args.keys.at(7)));
    let text = format!("{error:?}");
    assert!(
        text.contains("error: the index 7 is outside") && text.contains("args.keys.at(7)"),
        "{text}"
    );
    assert!(text.contains(" ^^^^^\n"), "{text}");
}

#[test]
fn an_expression_cannot_leave_its_method() {
    let leaked = Cell::new(None);
    let first = defined(|args| {
        leaked.set(Some(args.n.eq(1)));
        any_outputs()
    });
    first.validate().unwrap();
    let outside = lit(true);
    for (stray, owner) in
        [(leaked.get().unwrap(), "in another method"), (outside, "outside any method")]
    {
        let error = mistake(|_| any_outputs().check("stray", stray));
        assert_eq!(error.kind(), BuildErrorKind::ForeignExpr);
        assert!(
            error.message().contains(&format!("{owner}, at tests/it/definition.rs:")),
            "{error}"
        );
    }
    let outcome = any_outputs();
    assert_eq!(defined(|_| outcome).validate().unwrap_err().kind(), BuildErrorKind::ForeignExpr);
}

#[test]
fn definitions_nest_and_survive_a_panic() {
    let outer = defined(|args| {
        let before = args.n.eq(1);
        defined(|inner| any_outputs().check("inner", inner.n.eq(2))).validate().unwrap();
        assert!(std::panic::catch_unwind(|| defined(|_| panic!("in a body"))).is_err());
        any_outputs().check("outer", before & args.n.ne(3))
    });
    outer.validate().unwrap();
}

#[test]
fn the_contract_as_a_whole_is_checked() {
    let end = |_, _, _, _| any_outputs();
    let message = |definition: Definition| definition.validate().unwrap_err().message().to_owned();
    let one = || Definition::new("Test").method("run", <()>::ty(), end);
    assert!(message(Definition::new("Test")).contains("1 to 256 methods, not 0"));
    assert!(message(one().method("run", <()>::ty(), end)).contains("`run` is declared twice"));
    assert!(message(one().state(Count::ty())).contains("before the methods"));
    let signed = Definition::new("Test").props(Args::ty()).method("run", <()>::ty(), end);
    assert!(message(signed).contains("a signature can only be an argument"));
    let initial = Definition::new("Test").state(Count::ty()).initial(named! { count: 12 });
    assert!(message(initial).contains("`Count.count` is 12"));
}

#[test]
fn what_a_target_cannot_do_is_a_compile_error_on_the_line_that_asks() {
    use covenantry::contracts::{oracle_bet::OracleBet, vault::Vault};
    let relative = build_artifact(Vault, Target::OpCatLayer).unwrap_err();
    let oracle = build_artifact(OracleBet, Target::Tapscript).unwrap_err();
    for (error, line) in [(relative, "after_blocks"), (oracle, "check_data_sig")] {
        assert_eq!(error.kind(), BuildErrorKind::Compile);
        assert!(error.to_string().contains(line), "{error}");
    }
}

#[test]
fn a_deep_expression_does_not_overflow_the_stack() {
    let deep = defined(|args| {
        let sum = (0..100_000).fold(args.n, |sum, _| sum + 1);
        any_outputs().check("deep", sum.eq(100_004))
    });
    let (_, alice, _) = crate::party::world(Target::OpCatLayer);
    let artifact = build_artifact(deep, Target::OpCatLayer).unwrap();
    let coin = alice.deploy(&artifact, named! {}, named! { count: 0 }, 1_000).unwrap();
    let args = |n| named! { n, sig: Sig::absent(), keys: [alice.public(); 2], hash: [0_u8; 32] };
    let run = |n: i64| alice.call(&coin, DynamicCall::new("run", args(n)));
    assert!(run(5).unwrap_err().to_string().contains("`100005 == 100004` is false"));
    run(4).unwrap();
}
