//! What can never hold, and the tools on large contracts.

use covenantry::check::{Adversary, Coverage, audit};
use covenantry::prelude::*;
use covenantry::{Level, build_artifact_at};

use crate::party::world;

fn findings(contract: Definition, code: Code) -> Vec<String> {
    let report = audit(&build_artifact_at(contract, Target::OpCatLayer, Level::Plain).unwrap());
    let wanted = report.findings.into_iter().filter(|finding| finding.code == code);
    wanted.map(|finding| finding.message).collect()
}

#[test]
fn the_audit_reports_what_can_never_hold() {
    type Condition = fn(Expr<Bytes>, Expr<Int>) -> Expr<bool>;
    let cases: [(Condition, &str); 9] = [
        (
            |hash, _| sha256(hash).eq(hash),
            "can never hold: a `Bytes<32>` never equals a `Bytes<20>`",
        ),
        (|hash, n| sha256(hash).eq(hash).or(n.gt(3)), "a `Bytes<32>` never equals"),
        (|hash, _| sha256(hash).ne(hash), "a `Bytes<32>` never equals"),
        (|hash, _| hash.eq([1_u8; 20]).and(hash.eq([2_u8; 20])), "can never hold"),
        (|_, _| sha256([1_u8; 2]).eq([2_u8; 32]), "can never hold"),
        (|_, n| n.gt(9), "can never hold"),
        (|hash, n| hash.slice(n + 20, 1).eq([0_u8; 1]), "never lies within"),
        (|hash, n| hash160(hash).eq(hash).or(n.gt(3)), ""),
        (|hash, _| hash.eq([1_u8; 20]).or(hash.eq([2_u8; 20])), ""),
    ];
    for (condition, expected) in cases {
        let args = Type::record("A", [("hash", Type::bytes(20)), ("n", Type::int(0, 9))]);
        let contract = Definition::new("C").method("m", args, |_, _, a, _| {
            any_outputs().check("c", condition(a.field::<Bytes>("hash"), a.field::<Int>("n")))
        });
        let found = findings(contract, Code::DeadBranch);
        assert_eq!(found.len(), usize::from(!expected.is_empty()), "{expected}: {found:?}");
        assert!(found.concat().contains(expected), "{found:?}");
    }
}

#[test]
fn an_idle_check_is_found_among_hundreds() {
    let args = Type::record("A", [("x", Type::int(0, 999)), ("y", Type::int(0, 999))]);
    let contract = Definition::new("C").method("m", args, |_, _, a, _| {
        let (x, y) = (a.field::<Int>("x"), a.field::<Int>("y"));
        let first = any_outputs().check("small", y.lt(5));
        (100..400).fold(first, |all, k| all.check(format!("{k}"), x.ne(k))).check("idle", y.lt(9))
    });
    assert_eq!(findings(contract, Code::AlwaysHolds), ["the check \"idle\" cannot be false"]);
}

#[test]
fn the_adversary_says_what_it_left_unaltered() {
    let args = Type::record("A", [("xs", Type::array(Type::int(0, 9), 12))]);
    let contract = Definition::new("C").method("m", args, |_, _, _, _| any_outputs());
    let (_, alice, _) = world(Target::OpCatLayer);
    let artifact = build_artifact(contract, Target::OpCatLayer).unwrap();
    let coin = alice.deploy(&artifact, ().into(), ().into(), 1_000).unwrap();
    let draft = alice.draft(&coin, DynamicCall::new("m", named! { xs: [1; 12] })).unwrap();
    let attack = |most| Adversary::new().bytes_per_item(1).most_parts(most).attack(&draft).unwrap();
    let (few, all) = (attack(4), attack(usize::MAX));
    assert!(few.unaltered >= 16 && few.to_string().contains("unaltered"), "{few}");
    assert!(all.unaltered == 0 && all.tried > few.tried, "{all}");
}

#[test]
fn lcov_has_a_line_for_each_function_and_no_count_for_a_branch_never_reached() {
    let artifact = crate::party::built(covenantry::contracts::htlc::Htlc, Target::OpCatLayer);
    let lcov = Coverage::new().expecting(&artifact).to_lcov();
    let starts: Vec<&str> = lcov.lines().filter_map(|line| line.strip_prefix("FN:")).collect();
    assert_eq!(starts.len(), artifact.methods().len());
    for start in starts {
        assert!(lcov.contains(&format!("\nDA:{},0\n", start.split_once(',').unwrap().0)), "{lcov}");
    }
    assert!(lcov.lines().filter(|line| line.starts_with("BRDA")).all(|line| line.ends_with('-')));
}

#[test]
fn a_path_that_waits_in_two_units_is_dead_and_takes_no_deposit() {
    type Waits = fn(Outcome<Any>) -> Outcome<Any>;
    let cases: [(Waits, bool); 5] = [
        (|it| it.after_height(5).after_time(1_700_000_000), true),
        (
            |it| {
                branches([when(true, it.after_height(5))], any_outputs()).after_time(1_700_000_000)
            },
            true,
        ),
        (|it| it.after_intervals(1).after_blocks(1), true),
        (|it| it.after_height(5).after_height(6), false),
        (|it| it.after_time(1_700_000_000).after_blocks(1), false),
    ];
    let (_, alice, _) = world(Target::Tapscript);
    for (waits, clashes) in cases {
        let args = Type::record("A", [("n", Type::int(0, 9))]);
        let contract = Definition::new("C").method("m", args, |_, _, _, _| waits(any_outputs()));
        let artifact = build_artifact_at(contract, Target::Tapscript, Level::Plain).unwrap();
        let is_clash = |finding: &covenantry::check::Finding| {
            finding.code == Code::DeadBranch && finding.message.contains("both in blocks and in")
        };
        assert_eq!(audit(&artifact).findings.iter().any(is_clash), clashes);
        let deployed = alice.deploy(&artifact, ().into(), ().into(), 1_000);
        assert_eq!(matches!(deployed, Err(CallError::UnsafeDeposit { .. })), clashes);
        assert_eq!(deployed.is_ok(), !clashes);
    }
}
