//! Artifacts whose scripts have been bent beside an honest source. None may be called proved.

use super::*;
use crate::artifact::Parts;
use crate::artifact::program::{Code, Instruction, Program};
use crate::artifact::recipe::Formula;
use crate::chain::Flags;
use crate::contracts::counter::Counter;
use crate::prelude::*;
use crate::script::op;
use crate::{Level, build_artifact_at};

pub(super) fn bent<C>(artifact: &Artifact<C>, bend: impl FnOnce(&mut Program)) -> Artifact {
    let Parts { contract, target, mut program, sources, .. } = (*artifact.parts).clone();
    bend(&mut program);
    Artifact::assemble(contract, target, program, sources, None)
}

pub(super) fn quickly(theorem: Theorem, artifact: &Artifact) -> Proof {
    Prover::new().only(theorem).timeout(Duration::from_secs(120)).prove(artifact).unwrap()
}

/// The scripts of one source beside another, as a faulty or a dishonest compiler would make them.
pub(super) fn swapped(told: Definition, built: Definition, target: Target) -> Artifact {
    let built = build_artifact_at(built, target, Level::Plain).unwrap().parts.program.clone();
    bent(&build_artifact_at(told, target, Level::Plain).unwrap(), |program| *program = built)
}

fn safe(opens: impl FnOnce(Expr<Int>) -> Expr<bool>) -> Definition {
    let args = Type::record("Open", [("code", Type::int(0, i64::MAX))]);
    Definition::new("Safe").method("open", args, |_, _, args, _| {
        any_outputs().check("right code", opens(args.field::<Int>("code")))
    })
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_back_door_for_one_value_is_found_and_so_is_a_door_that_sticks() {
    const SECRET: i64 = 0x5eed_0bad_c0de_1234;
    let (plain, more) = (|| safe(|code| code.eq(7)), || safe(|code| code.eq(7) | code.eq(SECRET)));
    for &target in Target::all() {
        let cases = [(plain(), more(), Theorem::Soundness), (more(), plain(), Theorem::Converse)];
        for (told, built, theorem) in cases {
            let proof = quickly(theorem, &swapped(told, built, target));
            assert_eq!(proof.verdict(), Verdict::Refuted, "{proof}");
            assert!(proof.to_string().contains(&format!("code: {SECRET}")), "{proof}");
            let is_accepted = proof.spend_case().unwrap().verify(Flags::Consensus).is_ok();
            assert_eq!(is_accepted, theorem == Theorem::Soundness, "{proof}");
        }
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_an_ending_behind_an_unknown_preimage_is_not_called_reached() {
    let lock = |is_bounded: bool| {
        let args = Type::record("Open", [("secret", <[u8; 32]>::ty()), ("n", Type::int(0, 9))]);
        Definition::new("Lock").method("open", args, move |_, _, args, _| {
            let digest = sha256(args.field::<[u8; 32]>("secret"));
            let is_known = digest.eq([7_u8; 32]);
            let is_small = args.field::<Int>("n").lt(5);
            any_outputs().check("opens", if is_bounded { is_known & is_small } else { is_known })
        })
    };
    for (&target, is_bounded) in Target::all().iter().flat_map(|it| [(it, false), (it, true)]) {
        let artifact = build_artifact_at(lock(is_bounded), target, Level::Plain).unwrap();
        let proof = quickly(Theorem::Converse, &artifact);
        assert!(proof.to_string().contains("no call was shown to reach"), "{proof}");
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_wrong_payment_a_missing_wait_and_a_missing_signature_are_refuted() {
    let payer = |amount: i64, height: i64, signer: &'static str| {
        let keys = Type::record("Keys", [("owner", Type::PubKey), ("other", Type::PubKey)]);
        let args = Type::record("Pay", [("sig", Sig::<1>::ty())]);
        Definition::new("Payer").props(keys).method("pay", args, move |props, _, args, _| {
            outputs([key_output(amount, props.field::<PubKey>("owner"))])
                .check("signed", check_sig(args.field::<Sig>("sig"), props.field::<PubKey>(signer)))
                .after_height(height)
        })
    };
    // Models take the solver longer on tapscript, where the back door has been found already.
    for target in [Target::OpCatLayer, Target::BitcoinCash] {
        for built in
            [payer(4_999, 100, "owner"), payer(5_000, 99, "owner"), payer(5_000, 100, "other")]
        {
            let proof =
                quickly(Theorem::Soundness, &swapped(payer(5_000, 100, "owner"), built, target));
            assert_eq!(proof.verdict(), Verdict::Refuted, "{proof}");
        }
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_an_opcode_that_is_not_modelled_is_named_even_where_it_never_runs() {
    let mutant = bent(&build_artifact(Counter, Target::OpCatLayer).unwrap(), |program| {
        let instructions = &mut program.scripts[0].instructions;
        let dead =
            [Code::Push(Vec::new()), Code::Op(op::IF), Code::Op(op::RETURN), Code::Op(op::ENDIF)];
        let place = instructions[0].place.clone();
        instructions.splice(0..0, dead.map(|code| Instruction { code, place: place.clone() }));
    });
    let proof = prove(&mutant).unwrap();
    assert_eq!(proof.verdict(), Verdict::NotProved);
    assert!(proof.to_string().contains("The prover does not model OP_RETURN."), "{proof}");
}

/// The counter, after opcodes that use up one more unlocking item, which is honestly `00`.
fn prefixed(codes: Vec<Code>) -> Artifact {
    bent(&build_artifact(Counter, Target::OpCatLayer).unwrap(), |program| {
        let items = &mut program.unlocks[0].items;
        items.results.push(items.steps.len() as u32);
        items.steps.push(Formula::Bytes(vec![0]));
        let instructions = &mut program.scripts[0].instructions;
        let place = instructions[0].place.clone();
        let added = codes.into_iter().map(|code| Instruction { code, place: place.clone() });
        instructions.splice(0..0, added);
    })
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_push_that_only_a_thief_would_write_into_is_not_proved() {
    let after_push = |ops: &[u8]| {
        let ops = ops.iter().copied().map(Code::Op);
        prove(&prefixed([Code::Push(vec![0x11])].into_iter().chain(ops).collect())).unwrap()
    };
    after_push(&[op::XOR, op::DROP]).assert_proved();
    let proof = after_push(&[op::SWAP, op::XOR, op::DROP]);
    assert_eq!(proof.verdict_on(Theorem::Converse), Some(Verdict::Proved), "{proof}");
    assert_eq!(proof.verdict_on(Theorem::Soundness), Some(Verdict::NotProved), "{proof}");
    assert!(proof.to_string().contains("OP_XOR leaves the script's own pushes"), "{proof}");
}

#[test]
#[ignore = "needs z3"]
fn with_z3_an_item_that_doubles_again_and_again_gets_an_answer() {
    let (dup, drop) = (|| Code::Op(op::DUP), || Code::Op(op::DROP));
    let bounded = [Code::Op(op::SIZE), Code::Push(vec![1]), Code::Op(op::EQUALVERIFY)];
    let starts = [vec![], bounded.to_vec(), vec![drop(), Code::Push(vec![3])]];
    for (start, doubling) in starts.iter().flat_map(|it| [(it, op::MUL), (it, op::CAT)]) {
        let doubled = (0..60).flat_map(|_| [dup(), Code::Op(doubling)]);
        let end = [Code::Push(vec![5]), Code::Op(op::EQUALVERIFY)];
        let codes = start.iter().cloned().chain([Code::Op(op::BIN2NUM)]).chain(doubled).chain(end);
        let proof = Prover::new().timeout(Duration::from_secs(2)).prove(&prefixed(codes.collect()));
        assert_ne!(proof.unwrap().verdict(), Verdict::Proved);
    }
}

/// Whether `holds(a, b, c)`, for a number of 51 bits and two of 29.
fn wide(holds: fn([Expr<Int>; 3]) -> Expr<bool>) -> Artifact {
    let narrow = || Type::int(0, (1 << 29) - 1);
    let args = Type::record("Wide", [("a", Type::amount()), ("b", narrow()), ("c", narrow())]);
    let definition = Definition::new("Wide").method("run", args, |_, _, args, _| {
        any_outputs().check("holds", holds(["a", "b", "c"].map(|name| args.field::<Int>(name))))
    });
    build_artifact_at(definition, Target::Tapscript, Level::Plain).unwrap()
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_wide_product_and_its_quotient_are_proved_and_no_bent_one_is() {
    let ops = |ops: &[u8]| Vec::from_iter(ops.iter().copied().map(Code::Op));
    let product = wide(|[a, b, c]| (a * b).le(c + 1_000_000_000_000_i64));
    let share = wide(|[a, b, c]| b.le(c) & (a * b / c).gt(1_000_000_000_000_i64));
    for honest in [&product, &share] {
        prove(honest).unwrap().assert_proved();
    }
    // The last run of each of these is changed.
    let bends = [
        // A carry counts for too little, or any carry will do.
        (&product, vec![Code::Push(vec![0; 3])], vec![Code::Push(vec![0; 2])]),
        (&product, ops(&[op::WITHIN, op::VERIFY]), ops(&[op::DROP2, op::DROP])),
        // A place may be 4, and pick from beyond its table.
        (
            &share,
            vec![Code::Push(vec![3]), Code::Op(op::MIN)],
            vec![Code::Push(vec![4]), Code::Op(op::MIN)],
        ),
        // The places need not be those of the quotient.
        (&share, ops(&[op::ROLL, op::NUMEQUALVERIFY]), ops(&[op::ROLL, op::DROP2])),
    ];
    for (honest, old, new) in bends {
        let mutant = bent(honest, |program| {
            let script = &mut program.scripts[0].instructions;
            let is_old = |run: &[Instruction]| run.iter().map(|it| &it.code).eq(&old);
            let at = script.windows(old.len()).rposition(is_old).unwrap();
            script[at..].iter_mut().zip(new).for_each(|(it, code)| it.code = code);
        });
        let prover = Prover::new().only(Theorem::Soundness).timeout(Duration::from_secs(8));
        assert_ne!(prover.prove(&mutant).unwrap().verdict(), Verdict::Proved, "{old:?}");
    }
}

#[test]
#[ignore = "needs z3"]
fn with_z3_a_question_that_was_too_hard_stays_undecided_with_less_time() {
    use super::smt::{Effort, counterexample};
    let solver = Solver::start(&Prover::new().solver).unwrap();
    let factor = || super::values::Symbolic::any(&Type::int(2, 1_u64 << 62)).term();
    // Far from the bounds, beside which z3 looks first.
    let two_primes = dashu_int::IBig::from(1234567890123456817_u64) * 987654321987654329_u64;
    let goal = !(factor() * factor()).is(super::terms::int(two_primes));
    for millis in [1_500, 500] {
        let deadline = Instant::now() + Duration::from_millis(millis);
        let found = counterexample(&solver, goal, Effort::Full, deadline);
        assert!(matches!(found, Err(super::Unproved { why: super::Why::Undecided, .. })));
    }
}

/// The first leaf or script in which `change` finds its place, as a compiler's fault once left it.
fn faulty(
    definition: Definition,
    target: Target,
    change: impl Fn(&mut Vec<Instruction>) -> bool,
) -> Proof {
    let honest = build_artifact(definition, target).unwrap();
    prove(&honest).unwrap().assert_proved();
    let mutant =
        bent(&honest, |it| assert!(it.scripts.iter_mut().any(|it| change(&mut it.instructions))));
    Prover::new().timeout(Duration::from_secs(30)).prove(&mutant).unwrap()
}

#[test]
#[ignore = "needs z3"]
fn with_z3_twin_leaves_and_a_leaf_that_cannot_pay_for_its_signatures_are_caught() {
    let twins = ["one", "two"].into_iter().fold(Definition::new("Twins"), |it, name| {
        it.method(name, <()>::ty(), |_, _, _, _| any_outputs())
    });
    let proof = faulty(twins, Target::Tapscript, |leaf| {
        let is_numbered = leaf[1].code == Code::Op(op::DROP);
        leaf.drain(..2 * usize::from(is_numbered));
        is_numbered
    });
    assert_eq!(proof.verdict(), Verdict::NotProved);
    assert!(proof.to_string().contains("tell each leaf from the others"), "{proof}");

    let proof = faulty(safe(|code| code.eq(7)), Target::Tapscript, |leaf| {
        let is_check =
            |it: &Instruction| matches!(it.code, Code::Op(op::CHECKSIG | op::CHECKSIGVERIFY));
        let at = leaf.iter().position(is_check).unwrap();
        let again = [op::DUP2, op::CHECKSIGVERIFY].repeat(20).into_iter().map(Code::Op);
        let place = leaf[at].place.clone();
        leaf.splice(at..at, again.map(|code| Instruction { code, place: place.clone() }));
        true
    });
    assert_eq!(proof.verdict_on(Theorem::Converse), Some(Verdict::Refuted), "{proof}");
}

#[test]
#[ignore = "needs z3"]
fn with_z3_packed_cells_are_proved_and_one_that_is_read_as_it_stands_is_refuted() {
    let state = Type::record("State", [("f", Type::array(Type::Bool, 20))]);
    let args = Type::record("Raise", [("at", Type::int(0, 3))]);
    let mut definition =
        Definition::new("Flags").state(state).method("raise", args, |_, state, args, _| {
            let (flags, at) = (state.field::<Vec<bool>>("f"), args.field::<Int>("at"));
            let paid = outputs([p2pkh_output(20_000, [7_u8; 20])]);
            branches([when(flags.at(9), paid)], next(state.with("f", flags.set(at, true))))
        });
    definition.contract.private_layout = Some(vec![0]);
    let proof = faulty(definition, Target::OpCatLayer, |script| {
        let read = [op::BIN2NUM, op::NOTZERO].map(Code::Op);
        let at = script.windows(2).position(|run| run.iter().map(|it| &it.code).eq(&read));
        at.map(|at| script.remove(at)).is_some()
    });
    assert_eq!(proof.verdict_on(Theorem::Converse), Some(Verdict::Refuted), "{proof}");
}
