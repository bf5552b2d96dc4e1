//! Artifacts whose scripts have been bent beside an honest source. None may be called proved.

use super::*;
use crate::artifact::Parts;
use crate::artifact::program::{Code, Instruction, Program};
use crate::chain::Flags;
use crate::contracts::{
    auction::Auction, counter::Counter, htlc::Htlc, tictactoe_compact, vault::Vault,
};
use crate::prelude::*;
use crate::script::{number, op};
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

/// Another opcode that takes and leaves as many items, or a push of the next number.
fn changed(code: &Code) -> Code {
    use op::cash::*;
    match code {
        Code::Push(item) if item.len() <= 4 => {
            Code::Push(number::encode(&(number::decode(item) + 1)))
        }
        Code::Push(item) => {
            Code::Push([&item[..item.len() - 1], &[item[item.len() - 1] ^ 1]].concat())
        }
        Code::Hole(_) => Code::Push(vec![1]),
        Code::Op(opcode) => Code::Op(match *opcode {
            op::VERIFY => op::DROP,
            op::EQUALVERIFY | op::NUMEQUALVERIFY | op::CHECKSIGVERIFY => op::DROP2,
            op::CAT | op::EQUAL | op::CHECKSIG | op::AND => op::NIP,
            op::SHA256 => op::HASH256,
            op::IF => op::NOTIF,
            op::SWAP => op::NOP,
            op::DUP => op::SIZE,
            op::LESSTHAN => op::LESSTHANOREQUAL,
            op::GREATERTHAN => op::GREATERTHANOREQUAL,
            UTXOVALUE | UTXOTOKENCATEGORY => OUTPUTVALUE,
            other => other ^ 1,
        }),
    }
}

/// Whether every part that runs `script` is proved. It stops at the first that is not.
fn is_proved(artifact: &Artifact, script: usize, solver: &Solver) -> bool {
    let jobs = [Theorem::Converse, Theorem::Soundness].map(|it| Job::all_of(artifact, it)).concat();
    let is_concerned = |job: &Job<'_>| match job {
        Job::Soundness(unlock, _) | Job::Converse(unlock, _) => unlock.script == script,
        _ => true,
    };
    jobs.into_iter().filter(is_concerned).all(|job| {
        let deadline = Instant::now() + Duration::from_secs(20);
        let part = job.run(artifact, Search { solver, deadline, wishes: Vec::new() });
        part.verdict == Verdict::Proved
    })
}

/// Each deletion or change of one opcode that is proved in both directions.
fn survivors<C>(artifact: &Artifact<C>, every: usize) -> Vec<String> {
    let (artifact, solver) = (&artifact.dynamic(), &Solver::start(&Prover::new().solver).unwrap());
    let scripts = artifact.parts.program.scripts.iter().enumerate();
    let places =
        scripts.flat_map(|(script, it)| (0..it.instructions.len()).map(move |at| (script, at)));
    let survives = |((script, at), deletes): ((usize, usize), bool)| {
        let Instruction { code, .. } = &artifact.parts.program.scripts[script].instructions[at];
        let mutant = bent(artifact, |program| {
            let instructions = &mut program.scripts[script].instructions;
            if deletes {
                drop(instructions.remove(at))
            } else {
                instructions[at].code = changed(code)
            }
        });
        let done = if deletes { "deleted" } else { "changed" };
        let name = format!("{} {done} at {script}:{at}", code.assembly(artifact.target()));
        is_proved(&mutant, script, solver).then_some(name)
    };
    let bends = places.step_by(every).flat_map(|it| [(it, true), (it, false)]);
    let run = || {
        let scripts = 0..artifact.parts.program.scripts.len();
        assert!(
            scripts.into_iter().all(|it| is_proved(artifact, it, solver)),
            "unbent, it is proved"
        );
        bends.filter_map(survives).collect()
    };
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES);
    std::thread::scope(|scope| worker.spawn_scoped(scope, run).unwrap().join().unwrap())
}

#[test]
#[ignore = "needs z3"]
fn with_z3_no_bent_counter_is_proved() {
    assert_eq!(survivors(&build_artifact(Counter, Target::BitcoinCash).unwrap(), 5), [""; 0]);
}

/// Prints the survivors, each of which must be read to see that it is the same script.
#[test]
#[ignore = "needs z3, and up to an hour"]
fn bend_every_opcode() {
    let named = |name: &str| std::env::var(name).unwrap_or_default();
    let target: Target = named("TARGET").parse().unwrap_or(Target::BitcoinCash);
    let artifact = match named("CONTRACT").as_str() {
        "counter" => build_artifact(Counter, target).unwrap().dynamic(),
        "auction" => build_artifact(Auction, target).unwrap().dynamic(),
        "market" => build_artifact(crate::contracts::market::Order, target).unwrap().dynamic(),
        "htlc" => build_artifact(Htlc, target).unwrap().dynamic(),
        "vault" => build_artifact(Vault, target).unwrap().dynamic(),
        "tictactoe" => {
            build_artifact(crate::contracts::tictactoe::TicTacToe, target).unwrap().dynamic()
        }
        _ => build_artifact(tictactoe_compact::TicTacToe, target).unwrap().dynamic(),
    };
    assert_eq!(survivors(&artifact, named("EVERY").parse().unwrap_or(1)), [""; 0]);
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
    let two_primes = dashu_int::IBig::from((1_u64 << 61) - 1) * ((1_u64 << 62) - 57);
    let goal = !(factor() * factor()).is(super::terms::int(two_primes));
    for millis in [1_500, 500] {
        let deadline = Instant::now() + Duration::from_millis(millis);
        let found = counterexample(&solver, goal, Effort::Full, deadline);
        assert!(matches!(found, Err(super::Unproved { why: super::Why::Undecided, .. })));
    }
}
