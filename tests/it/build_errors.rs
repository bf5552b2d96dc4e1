//! One build reports every independent error, and none that only follows from another.

use covenantry::BuildError;
use covenantry::dsl::BuildErrorKind;
use covenantry::prelude::*;

record! {
    Args { n: Int, cells: [Int<0, 9>; 3], sig: DataSig, key: PubKey, long: [u8; 300] }
}

fn messages(error: &BuildError) -> Vec<&str> {
    error.all().map(BuildError::message).collect()
}

fn pays(sats: Expr<Int>) -> Outcome<Any> {
    outputs([p2pkh_output(sats, [7_u8; 20])])
}

#[test]
fn mistakes_in_one_method_and_in_several_come_together() {
    let definition = Definition::new("Test")
        .method("first", Args::ty(), |_, _, args, _| {
            let cells = args.field::<Vec<Int>>("cels");
            let echoes = 100 / cells.sum() + cells.at(1) + cells.map(|cell, _| cell + 1).at(0);
            let repeated = (3..9).map(|at| args.field::<Vec<Int>>("cells").at(at));
            pays(repeated.fold(echoes, |sum, cell| sum + cell))
        })
        .method("second", Args::ty(), |_, _, args, _| pays(args.field::<Int>("n") / 0))
        .method("third", Args::ty(), |_, _, _, _| outputs([]).after_blocks(5));
    let error = build_artifact(definition.clone(), Target::OpCatLayer).unwrap_err();
    let expected = [
        "`Args` has no field `cels`",
        "the index 3 is outside an array of 3",
        "the divisor is always zero",
    ];
    assert_eq!(messages(&definition.validate().unwrap_err()), expected);
    assert_eq!(messages(&error)[..3], expected);
    assert_eq!(error.all().nth(3).unwrap().kind(), BuildErrorKind::Compile);
    assert_eq!(error.to_string().matches("error: ").count(), 4, "{error}");
}

#[test]
fn all_that_a_target_cannot_do_comes_together() {
    let definition = Definition::new("Test").method("run", Args::ty(), |_, _, args, _| {
        let args: Expr<Args> = args.cast();
        let square = args.n * args.n;
        let twice = concat(args.long, args.long);
        pays(lit(1_000))
            .check("wide", (square * square + 1).gt(5))
            .check("long", sha256(concat(twice, args.key)).eq([0_u8; 32]))
            .check("signed", check_data_sig(args.sig, b"hello", args.key))
    });
    let error = build_artifact(definition, Target::Tapscript).unwrap_err();
    let mut found = messages(&error);
    found.sort();
    assert_eq!(
        found,
        [
            "tapscript has no opcode that checks a signature over data",
            "this concatenation may have 600 bytes, and a tapscript item holds 520",
            "this product may need 252 bits, and tapscript integers hold 128",
        ]
    );

    let waits = |outcome: Outcome<Any>| outcome.after_blocks(1);
    let definition = Definition::new("Test")
        .method("one", Args::ty(), |_, _, _, _| waits(any_outputs()).after_intervals(1))
        .method("two", Args::ty(), |_, _, _, _| any_outputs().after_blocks(2));
    assert_eq!(build_artifact(definition, Target::OpCatLayer).unwrap_err().all().count(), 3);
}

contract! {
    Medal {
        identity Minted;
        method Show {} => |_, _, _, ctx| outputs_then_any([successor(ctx.value, ())]);
    }
}

contract! {
    Careless {
        identity Genesis;
        props Ids { shown: Hash256, minted: Hash256, plain: Hash256 }
        method Own {} => |_, _, _, ctx| outputs([contract_output(900, ctx.contract(), ())]);
        method Beside {} => |ids, _, _, ctx| {
            ctx.seat(1, 1);
            let medal: Companion<Medal> = ctx.companion(0, ids.shown);
            outputs([contract_output(900, medal.contract(), ())])
        };
        method Named {} => |ids, _, _, _| outputs([contract_output(900, ids.shown, ())]);
        method Mint {} => |ids, _, _, _| outputs([mint::<Medal>(900, ids.minted, ())]);
        method Copy {} => |ids, _, _, _| outputs([contract_output(900, ids.minted, ())]);
        method Fine {} => |ids, _, _, _| outputs([contract_output(900, ids.plain, ())]);
    }
}

#[test]
fn a_plain_payment_to_a_contract_with_an_identity_does_not_build() {
    let error = build_artifact(Careless, Target::OpCatLayer).unwrap_err();
    assert!(messages(&error).iter().all(|it| it.contains("could never be spent")), "{error}");
    assert_eq!(error.all().count(), 4, "{error}");
    assert!(!error.to_string().contains("ids.plain"), "{error}");
}
