//! The rules on identities and on floating coins: each is asked for, and each can fail.

use super::*;
use crate::artifact::program::{Code, Program};
use crate::check::adversary::{forgery::Forgery, judge};
use crate::check::prove::jobs::Job;
use crate::check::prove::search::Search;
use crate::check::prove::smt::Solver;
use crate::check::prove::tests::{bent, quickly, swapped};
use crate::check::{Prover, Theorem, Verdict};
use crate::contracts::{cash_pool::CashPool, market::Order, ownership::admin::AdminGame};
use crate::ir::Origin;
use crate::prelude::*;
use crate::{Level, build_artifact_at};

/// The chains that have identities and floating coins.
const CHAINS: [Target; 2] = [Target::OpCatLayer, Target::BitcoinCash];

/// The words of all that the prover asks of any call of the contract, beside the method's own steps.
fn obligations(definition: Definition, target: Target) -> Vec<String> {
    let artifact = build_artifact_at(definition, target, Level::Plain).unwrap();
    let mut all = Vec::new();
    for method in &artifact.parts.contract.methods {
        terms::reset();
        let spend = Spend::new(&artifact.parts, method, false);
        let given = Symbolic::any(&method.given());
        let call = Call::new(&spend, (method, 0), given, |_| terms::run(1)).ok().unwrap();
        let is_step = |what: &String| call.meaning.conditions.iter().any(|it| it.what == *what);
        let asked = spend.allows(&call).ok().unwrap().into_iter().map(|it| it.what);
        all.extend(asked.filter(|what| !is_step(what)));
    }
    all
}

#[test]
fn the_prover_asks_for_the_rules_by_which_real_transactions_are_judged() {
    let dated = Definition::new("Dated").method("pay", <()>::ty(), |_, _, _, ctx| {
        fee_from_coin(1_000, |left| p2pkh_output(left, [7_u8; 20]), [])
            .check("late", ctx.lock_height().gt(9))
    });
    let sorted = Definition::new("Sorted").method("pay", <()>::ty(), |_, _, _, ctx| {
        any_outputs().check("no tokens", ctx.category().len().eq(0))
    });
    let mut asked = [
        obligations(sorted, Target::BitcoinCash),
        obligations(dated, Target::OpCatLayer),
        obligations(Order::definition(), Target::OpCatLayer),
        obligations(CashPool::definition(), Target::BitcoinCash),
    ]
    .concat();
    asked.push(Rule::Method.words().into());
    asked.sort();
    asked.dedup();
    let mut rules = Vec::from_iter(Rule::ALL.iter().map(|rule| rule.words()));
    rules.sort_unstable();
    assert_eq!(asked, rules);
}

#[test]
fn the_source_allows_no_call_without_its_companion() {
    let paired = Definition::new("Paired").method("go", <()>::ty(), |_, _, _, ctx| {
        let other: crate::dsl::Companion<AdminGame> = ctx.companion(1, [0_u8; 32]);
        any_outputs().check("at the start", !other.state().has_caps)
    });
    let (chain, key) = (MemoryProvider::new(Target::OpCatLayer), Key::from_seed("payer"));
    chain.fund(key.public(), 100_000).unwrap();
    let (wallet, nothing) = (Wallet::new(&chain, &key), Dynamic::record::<&str>([]));
    let artifact = build_artifact(paired, chain.target()).unwrap();
    let coin = wallet.deploy(&artifact, nothing.clone(), nothing.clone(), 1_000).unwrap();
    let forgery = Forgery::of(wallet.draft(&coin, DynamicCall::new("go", nothing)).unwrap());
    let sent = wallet.sign(forgery.draft.clone()).unwrap().call;
    assert!(judge::allows(&forgery, &sent).unwrap_err().contains(Rule::Companion.words()));
}

/// The fixture is the gallery's token. Each case takes out one of its checks.
#[test]
#[ignore = "needs z3"]
fn with_z3_a_token_that_lacks_a_check_on_its_parent_its_kin_or_its_keeper_is_not_proved() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/bent/token.json");
    let token: Artifact = Artifact::load(path).unwrap();
    let solver = Solver::start(&Prover::new().solver).unwrap();
    let (transfer, join) = (1, 2);
    let cases = [(626, join, Rule::Genuine), (110, join, Rule::Keeper), (335, transfer, Rule::Kin)];
    for (at, part, rule) in cases {
        let mutant = bent(&token, |Program { scripts, .. }| {
            let code = &mut scripts[0].instructions[at].code;
            *code = Code::Op(match *code {
                Code::Op(op::VERIFY) => op::DROP,
                Code::Op(op::EQUALVERIFY) => op::DROP2,
                _ => panic!("instruction {at} is no check"),
            });
        });
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(600);
        let search = Search::new(&solver, deadline);
        let part = Job::all_of(&mutant, Theorem::Soundness)[part].run(&mutant, search);
        let doubt = format!("The script may fail to enforce that {}.", rule.words());
        assert!(part.to_string().contains(&doubt), "{at}: {part}");
    }
}

/// Without an identity, anyone can fund the script with a state that is not of its type.
#[test]
#[ignore = "needs z3"]
fn with_z3_the_states_of_kin_are_trusted_only_if_they_have_an_identity() {
    let heap = |definition: Definition| {
        let definition = definition.state(Type::record("Pile", [("size", Type::int(0, 9))]));
        definition
            .method("gather", <()>::ty(), |_, pile, _, ctx| {
                let all = ctx.kin(pile, 2).sum(|each| each.field::<Int>("size"));
                any_outputs().check("enough", all.ge(10))
            })
            .method("follow", <()>::ty(), |_, _, _, ctx| ctx.defer())
    };
    for target in CHAINS {
        let proof = |it| quickly(Theorem::Soundness, &build_artifact(heap(it), target).unwrap());
        proof(Definition::new("Heap").identity(Origin::Genesis)).assert_proved();
        let doubted = proof(Definition::new("Heap"));
        assert_eq!(doubted.verdict(), Verdict::NotProved, "{doubted}");
        assert!(doubted.to_string().contains("may fail to enforce"), "{doubted}");
    }
}

/// The made-up coin must be one that its script takes to be genuine.
#[test]
#[ignore = "needs z3"]
fn with_z3_a_back_door_in_a_coin_with_an_identity_is_refuted() {
    for (target, origin) in
        CHAINS.into_iter().flat_map(|it| [(it, Origin::Genesis), (it, Origin::Minted)])
    {
        let safe = |most: i64| {
            let args = Type::record("Open", [("code", Type::int(0, 99))]);
            Definition::new("Safe").identity(origin).method("open", args, move |_, _, args, _| {
                any_outputs().check("right code", args.field::<Int>("code").le(most))
            })
        };
        let proof = quickly(Theorem::Soundness, &swapped(safe(6), safe(7), target));
        assert_eq!(proof.verdict(), Verdict::Refuted, "{proof}");
        assert!(proof.to_string().contains("code: 7"), "{proof}");
    }
}
