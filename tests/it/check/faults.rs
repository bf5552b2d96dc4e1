//! Faults that the compiler once had. Each fixture is a contract of this file, as the compiler
//! builds it with one fault put back. Two need its schedule that runs every opcode early.

use covenantry::check::Prover;
use covenantry::check::Theorem::{self, Converse, Soundness};
use covenantry::check::Verdict::{self, NotProved, Refuted};
use covenantry::ir::Sighash;
use covenantry::prelude::*;

const LAYER: Target = Target::OpCatLayer;
const CASH: Target = Target::BitcoinCash;

/// A fixture, its contract and target, the theorem that fails, the verdict, and some of its words.
type Fault = (&'static str, fn() -> Definition, Target, Theorem, Verdict, &'static str);

const ACCEPTS: &str = "The script accepts, though the source refuses";
const REFUSES: &str = "The source allows this call, and the script refuses it";

const FAULTS: &[Fault] = &[
    // An argument's bound was left to a cut that does not enforce it.
    ("negated-index", Negated::definition, LAYER, Soundness, Refuted, ACCEPTS),
    ("lengthened-array", Lengthened::definition, CASH, Soundness, Refuted, ACCEPTS),
    // A check ran on a path that does not need it.
    ("shared-length", Mixed::definition, LAYER, Converse, Refuted, REFUSES),
    ("early-division", Divided::definition, LAYER, Converse, Refuted, REFUSES),
    ("early-signature", Optional::definition, LAYER, Converse, Refuted, REFUSES),
    ("early-keeper", Kept::definition, LAYER, Converse, Refuted, REFUSES),
    ("early-grandparent", Line::definition, LAYER, Converse, NotProved, "OP_SPLIT passes"),
    ("stateless-parent", Same::definition, Target::Tapscript, Converse, NotProved, "ParentTail"),
    // The chain's SDK took the sign off a prop in the script itself.
    ("padded-prop", Reset::definition, LAYER, Converse, NotProved, "OP_NUM2BIN leaves the script"),
    // A check was missing.
    ("wide-genesis", Line::definition, LAYER, Soundness, NotProved, "the coin is a genesis"),
    ("false-successor", Witness::definition, LAYER, Soundness, NotProved, "the companion is what"),
    ("burnt-kin", Pile::definition, LAYER, Soundness, NotProved, "inputs that the coin counts"),
    (
        "short-signature",
        Single::definition,
        Target::Tapscript,
        Soundness,
        NotProved,
        "enforce that",
    ),
    // The fixture has `Chosen`, which does not build.
    ("chosen-companion", Named::definition, CASH, Soundness, NotProved, "the props do not fix"),
];

#[test]
#[ignore = "needs z3"]
fn with_z3_each_fault_that_the_compiler_had_is_caught() {
    for &(name, definition, target, theorem, verdict, words) in FAULTS {
        let path = format!("{}/tests/fixtures/bent/faults/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let (prover, faulty) = (Prover::new().only(theorem), Artifact::load(path).unwrap());
        let proof = prover.prove(&faulty).unwrap();
        assert_eq!((faulty.target(), proof.verdict()), (target, verdict), "{name}: {proof}");
        assert!(proof.to_string().contains(words), "{name}: {proof}");
        prover.prove(&build_artifact(definition(), target).unwrap()).unwrap().assert_proved();
    }
    assert!(build_artifact(Chosen, CASH).is_err());
}

fn pays<S: covenantry::dsl::Data>(number: Expr<Int>) -> Outcome<S> {
    outputs([p2pkh_output(number * 10 + 1_000, [7_u8; 20])])
}

contract! {
    Negated {
        state Pair { cells: [bool; 2] }
        method Open { bit: Int<0, 1> } => |_, pair, args, _| {
            pays(args.bit).check("open", pair.cells.at(1 - args.bit))
        };
    }
}

contract! {
    Lengthened {
        state Row { cells: [Int<0, 126>; 9] }
        method Take { at: Int<0, 8>, n: Int<0, 8> } => |_, row, args, _| {
            pays(args.n).check("free", row.cells.set(args.at, args.n * 15).at(args.n).eq(0))
        };
    }
}

contract! {
    Idle {
        method Go {} => |_, _, _, _| any_outputs();
    }
}

contract! {
    Mixed {
        method One {} => |_, _, _, ctx| after_idle(ctx);
        method Two {} => |_, _, _, ctx| after_idle(ctx);
        method Alone {} => |_, _, _, _| pays(lit(0));
    }
}

fn after_idle(ctx: Ctx) -> Outcome<()> {
    ctx.seat(1, 1);
    any_outputs().check("funded", ctx.companion::<Idle>(0, [9_u8; 32]).value().gt(0))
}

contract! {
    Divided {
        state Pot { size: Int<0, 126> }
        method Share { arm: Int<0, 8>, n: Int<0, 8> } => |_, pot, args, _| {
            let divisor = args.n - 1;
            let share = pot.size / divisor;
            let arms = [0, 2].map(|arm| when(args.arm.eq(arm), pays(abs(share) + arm)));
            branches(arms, pays(args.n)).evaluate(divisor.ne(0) & share.gt(0))
        };
    }
}

contract! {
    Optional {
        method Pick { sig: Sig, arm: Int<0, 2> } => |_, _, args, _| {
            let signed = check_sig(args.sig, Key::from_seed("alice").public());
            let arms = [0, 1].map(|arm| when(args.arm.eq(arm), pays(lit(arm)).check("signed", signed)));
            branches(arms, pays(signed.to_int() + 5)).evaluate(signed)
        };
    }
}

contract! {
    Kept {
        props Keeper { name: Hash256 }
        method Leave {} => |keeper, _, _, ctx| {
            any_outputs().check("kept or small", ctx.keeper().eq(keeper.name) | ctx.value.lt(1_000))
        };
    }
}

contract! {
    Line {
        identity Genesis;
        method Step {} => |_, state, _, _| next(state);
    }
}

contract! {
    Same {
        method Compare {} => |_, state, _, _| any_outputs().check("same", state.eq(state));
    }
}

contract! {
    Reset {
        props Start { number: Int<-1_000, 1_000> }
        state Count { number: Int }
        method Restart {} => |start, _, _, _| next(expr!(Count { number: start.number }));
    }
}

contract! {
    Heap {
        state Depth { halvings: Int<0, 9> }
        method Halve {} => |_, depth, _, ctx| {
            ctx.float();
            outputs_then_any([successor(ctx.value / 2, depth)])
        };
    }
}

contract! {
    Witness {
        props Watched { heap: Hash256 }
        method Attest {} => |watched, _, _, ctx| {
            any_outputs().check("a half", ctx.before::<Heap>(1, watched.heap).next_value(0).eq(50))
        };
    }
}

contract! {
    Pile {
        method Gather {} => |_, state, _, ctx| any_outputs().check("two", ctx.kin(state, 2).count().eq(2));
        method Follow {} => |_, _, _, ctx| ctx.defer();
    }
}

contract! {
    Single {
        method Sign { sig: Sig<{ Sighash::Single as u8 }> } => |_, _, args, _| {
            any_outputs().check("signed", check_sig(args.sig, Key::from_seed("bob").public()))
        };
    }
}

contract! {
    Chosen {
        identity Genesis;
        method Meet { friend: Hash256 } => |_, _, args, ctx| split_after(args.friend, ctx);
    }
}

contract! {
    Named {
        identity Genesis;
        props Friend { id: Hash256 }
        method Greet {} => |friend, _, _, ctx| split_after(friend.id, ctx);
    }
}

fn split_after(friend: Expr<Bytes>, ctx: Ctx) -> Outcome<()> {
    ctx.seat(1, 0);
    let _: Companion<Idle> = ctx.companion(0, friend);
    outputs_then_any([successor(2_000, ()), successor(2_000, ())])
}
