//! Logs and events change no verdict, and observers see the call that was made.

use covenantry::prelude::*;

use crate::party::world;

record! {
    Seen { n: Int }
}

#[test]
fn a_conversion_is_checked_whether_or_not_its_result_is_shown() {
    type Shown = fn(Outcome<Any>, Expr<Int>) -> Outcome<Any>;
    let ways: [Shown; 4] = [
        |outcome, n| (n.narrow::<Int<0, 5>>(), outcome).1,
        |outcome, n| outcome.log("n", n.narrow::<Int<0, 5>>() + 1),
        |outcome, n| outcome.emit(expr!(Seen { n: n.narrow::<Int<0, 5>>() })),
        |outcome, n| outcome.log("bytes", (n * 50).to_bytes(1)),
    ];
    for (&target, shown) in Target::all().iter().flat_map(|target| ways.map(|way| (target, way))) {
        let args = Type::record("Args", [("n", Type::int(0, 100))]);
        let definition = Definition::new("Small")
            .method("run", args, |_, _, args, _| shown(any_outputs(), args.field::<Int>("n")));
        let (_chain, alice, _) = world(target);
        let artifact = build_artifact(definition, target).unwrap();
        let coin = alice.deploy(&artifact, named! {}, named! {}, 10_000).unwrap();
        let run = |n: i64| alice.call(&coin, DynamicCall::new("run", named! { n }));
        assert!(run(6).unwrap_err().script_failure().is_some());
        run(5).unwrap();
    }
}

contract! {
    Twins {
        props Keys { left: PubKey, right: PubKey }
        method One {} => |_, _, _, _| next(()).emit(expr!(Seen { n: 1 }));
        method Two {} => |_, _, _, _| next(()).emit(expr!(Seen { n: 2 }));
        method Three {} => |_, _, _, _| next(()).emit(expr!(Seen { n: 3 }));
        method Left { sig: Sig } => |keys, _, args, _| {
            next(()).check("signed", check_sig(args.sig, keys.left)).emit(expr!(Seen { n: 4 }))
        };
        method Right { sig: Sig } => |keys, _, args, _| {
            next(()).check("signed", check_sig(args.sig, keys.right)).emit(expr!(Seen { n: 5 }))
        };
    }
}

#[test]
fn methods_that_the_source_or_the_props_make_alike_are_told_apart() {
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let keys = Keys { left: alice.public(), right: alice.public() };
        let first = alice.deploy(&build_artifact(Twins, target).unwrap(), keys, (), 1_000).unwrap();
        let coin = alice.call(&first, Three {}).unwrap().next.unwrap();
        let coin = alice.call(&coin, Two {}).unwrap().next.unwrap();
        let coin = alice.call(&coin, One {}).unwrap().next.unwrap();
        let coin = alice.call(&coin, Right { sig: alice.sig() }).unwrap().next.unwrap();
        alice.call(&coin, Left { sig: alice.sig() }).unwrap();
        let calls = first.follow(&*chain).unwrap().calls;
        let seen: Vec<i64> = calls.iter().map(|call| call.events_of::<Seen>()[0].n).collect();
        assert_eq!(seen, [3, 2, 1, 5, 4], "{target}");
    }
}
