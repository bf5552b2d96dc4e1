//! Bitwise operations, shifts and their kin, against Rust's own.
//!
//! With `SPENDS=folder`, each test also writes its spends there for the chains' own code to judge.

use std::io::Write;

use covenantry::check::audit;

use super::*;

record! {
    Strings { a: Bytes<7, 7>, b: Bytes<7, 7>, n: Int<-1, 70>, claim: Bytes<0, 7> }
    Numbers { x: Int<-1, 0xffff_ffff>, y: Int<-1, 70_000>, n: Int<-1, 40>, claim: BigInt<78> }
    Hashes { a: Hash256, b: Hash256, claim: Hash256 }
}

/// One method, which requires `claim`, on chains that record their spends.
pub(super) fn claiming<A: Record>(claim: impl FnOnce(Expr<A>) -> Expr<bool>) -> Vec<Rig> {
    rigs((), |_, args: Expr<A>, _| any_outputs().check("claim", claim(args)))
}

impl Rig {
    /// Calls `run`, and writes the spend out if asked to.
    pub(super) fn judged(&self, args: Dynamic) -> Result<Receipt, CallError> {
        let chain = self.chain.fork();
        chain.record_spends();
        let result =
            Wallet::new(&chain, &self.alice.key).call(&self.coin, DynamicCall::new("run", args));
        if let Some(folder) = std::env::var_os("SPENDS") {
            let path = std::path::Path::new(&folder).join(format!("{}.jsonl", chain.target()));
            let mut file = std::fs::File::options().create(true).append(true).open(path).unwrap();
            for spend in chain.take_spends() {
                file.write_all(format!("{spend}\n").as_bytes()).unwrap();
            }
        }
        result
    }
}

/// The script refused, because an operation in the claim has no result.
#[track_caller]
fn assert_undefined(result: Result<Receipt, CallError>) {
    let text = result.as_ref().unwrap_err().to_string();
    assert!(
        ["outside its bounds", "the slice", "the divisor"].iter().any(|it| text.contains(it)),
        "{text}"
    );
    assert_refused(result, Check::Named("claim"));
}

const ONES: u64 = (1 << 56) - 1;

fn seven(number: u64) -> Vec<u8> {
    number.to_be_bytes()[1..].to_vec()
}

/// `host` takes each string as a big-endian number, and gives nothing where the script must refuse.
#[track_caller]
fn assert_bytes(script: fn(Expr<Strings>) -> Expr<Bytes>, host: fn(u64, u64, i64) -> Option<u64>) {
    let (p, q) = (0x80_00ff_1234_a5c3, 0x81_ff00_0f70_5a80);
    let cases = [(p, q, 0), (q, p, 7), (ONES, 0, 8), (0, 0, 13), (ONES, ONES, 55), (p, p, 56)];
    for rig in claiming(|args: Expr<Strings>| script(args).eq(args.claim)) {
        for (a, b, n) in cases.into_iter().chain([(q, 1, 70), (p, q, -1)]) {
            let run =
                |claim| rig.judged(named! { a: seven(a), b: seven(b), n, claim: seven(claim) });
            let Some(right) = host(a, b, n) else {
                assert_undefined(run(a));
                continue;
            };
            run(right).unwrap();
            assert_refused(run(right ^ 0x100), Check::Named("claim"));
        }
    }
}

#[track_caller]
fn assert_number(
    script: fn(Expr<Numbers>) -> Expr<Int>,
    host: fn(i128, i128, i128) -> Option<i128>,
) {
    let cases = [(0, 0, 0), (0xffff_ffff, 70_000, 40), (0x8000_0080, 0x80ff, 31), (0x1234, 255, 9)];
    for rig in claiming(|args: Expr<Numbers>| script(args).eq(args.claim)) {
        for (x, y, n) in cases.into_iter().chain([(-1, 1, 1), (1, -1, 1), (1, 1, -1)]) {
            let run = |claim: i128| {
                rig.judged(
                    named! { x: x as i64, y: y as i64, n: n as i64, claim: IBig::from(claim) },
                )
            };
            let Some(right) = host(x, y, n) else {
                assert_undefined(run(0));
                continue;
            };
            run(right).unwrap();
            assert_refused(run(right ^ 1), Check::Named("claim"));
        }
    }
}

#[test]
fn bytes_combine_bit_by_bit() {
    assert_bytes(|it| it.a & it.b, |a, b, _| Some(a & b));
    assert_bytes(|it| it.a | it.b, |a, b, _| Some(a | b));
    assert_bytes(|it| it.a ^ it.b, |a, b, _| Some(a ^ b));
    assert_bytes(|it| !it.a, |a, _, _| Some(!a));
    assert_bytes(|it| it.a.reversed(), |a, _, _| Some(a.swap_bytes() >> 8));
    const MASK: u64 = 0xff_ffff_0000_000f;
    assert_bytes(|it| lit(seven(MASK)) & it.a | seven(!MASK), |a, _, _| Some(a | !MASK));
    assert_bytes(
        |it| cond(it.n.gt(7), seven(MASK), seven(5)) ^ it.a,
        |a, _, n| Some(a ^ if n > 7 { MASK } else { 5 }),
    );
}

#[test]
fn bytes_shift_as_they_are_written() {
    assert_bytes(|it| it.a << it.n, |a, _, n| (n >= 0).then(|| a << n.min(56)));
    assert_bytes(|it| it.a >> it.n, |a, _, n| (n >= 0).then(|| a >> n.min(56)));
    assert_bytes(|it| it.a << 11 >> 16, |a, _, _| Some((a << 11 & ONES) >> 16));
    assert_bytes(|it| it.a >> 3 << 8, |a, _, _| Some(a >> 3 << 8));
    assert_bytes(
        |it| cond(it.a.bit(it.n), it.a, !it.a),
        |a, _, n| (0..56).contains(&n).then(|| if a >> (55 - n) & 1 == 1 { a } else { !a }),
    );
}

#[test]
fn integers_combine_bit_by_bit_unless_negative() {
    assert_number(|it| it.x & it.y, |x, y, _| (x >= 0 && y >= 0).then_some(x & y));
    assert_number(|it| it.x | it.y, |x, y, _| (x >= 0 && y >= 0).then_some(x | y));
    assert_number(|it| it.x ^ it.y, |x, y, _| (x >= 0 && y >= 0).then_some(x ^ y));
    assert_number(|it| it.x.bit(it.n).to_int(), |x, _, n| (x >= 0 && n >= 0).then(|| x >> n & 1));
    assert_number(
        |it| cond(it.x.lt(0), 7, it.x & 0xf0),
        |x, _, _| Some(if x < 0 { 7 } else { x & 0xf0 }),
    );
}

#[test]
fn integers_shift_clamp_and_scale() {
    assert_number(|it| it.y << it.n, |_, y, n| (y >= 0 && n >= 0).then(|| y << n));
    assert_number(|it| it.y >> it.n, |_, y, n| (y >= 0 && n >= 0).then(|| y >> n));
    assert_number(
        |it| (it.y & 0xff) >> it.n,
        |_, y, n| (y >= 0 && n >= 0).then(|| (y & 0xff) >> n),
    );
    assert_number(|it| it.x << 5 >> 9, |x, _, _| (x >= 0).then_some(x << 5 >> 9));
    assert_number(|it| it.y.clamp(it.n, 300), |_, y, n| Some(y.clamp(n, 300)));
    assert_number(|it| it.x.mul_div(it.n, it.y), |x, y, n| (x * n).checked_div(y));
}

#[test]
fn hashes_compare_as_numbers() {
    let with = |at: usize, byte: u8| {
        let mut hash = [0x80_u8; 32];
        hash[at] = byte;
        hash
    };
    let ascending =
        [[0; 32], with(31, 0x7f), with(15, 0), with(0, 0x7f), with(0, 0x80), [0xff; 32]];
    let rigs = claiming(|it: Expr<Hashes>| {
        it.a.to_int().lt(it.b.to_int()) & it.a.to_int().lt((IBig::ONE << 256) - 1)
    });
    for rig in rigs {
        for (i, j) in (0..6).flat_map(|i| (0..6).map(move |j| (i, j))) {
            let result = rig.judged(named! { a: ascending[i], b: ascending[j], claim: [0_u8; 32] });
            if i < j {
                result.unwrap();
            } else {
                assert_refused(result, Check::Named("claim"));
            }
        }
    }
}

fn definition<A: Record>(body: impl FnOnce(Expr<A>) -> Outcome<Any>) -> Definition {
    Definition::new("Test").method("run", A::ty(), |_, _, args, _| body(args.cast()))
}

record! {
    Pair { a: Bytes<1, 1>, b: Bytes<1, 1> }
    Long { a: Bytes<300, 300>, n: Int }
}

/// The spender's own hints for other operands are the most consistent lies that there are.
#[test]
fn no_mixture_of_hints_gives_tapscript_a_wrong_result() {
    let contract =
        definition(|it: Expr<Pair>| any_outputs().check("is 3", (it.a & it.b).eq([3_u8])));
    for rig in rigs_on(&[Target::Tapscript], &contract, named! {}) {
        rig.chain.set_policy(false);
        let signed = |a: u8, b: u8| {
            let call = DynamicCall::new("run", named! { a: [a], b: [b] });
            rig.alice.sign(rig.alice.draft(&rig.coin, call).unwrap()).unwrap()
        };
        let honest = signed(0x13, 0x23);
        rig.chain.check(&honest).unwrap();
        let lies: [&[u8]; 9] =
            [&[], &[0], &[1], &[2], &[1, 1], &[0, 1], &[1, 0, 1], &[1, 1, 1], &[1, 1, 1, 1]];
        for (at, item) in honest.items().iter().enumerate() {
            for lie in lies.iter().filter(|lie| **lie != item.as_slice()) {
                let mut altered = honest.clone();
                altered.edit_items(|items| items[at] = lie.to_vec());
                assert!(rig.chain.check(&altered).is_err(), "item {at} as {lie:?}");
            }
        }
        // The operands give 2, and any of the other items come from the call that gives 3.
        let (wrong, other) = (signed(0x12, 0x23), honest.items().to_vec());
        let differing: Vec<usize> = (0..other.len())
            .filter(|at| wrong.items()[*at] != other[*at] && other[*at] != [0x13])
            .collect();
        assert!(differing.len() >= 2 && wrong.items().contains(&vec![0x12]));
        for choice in 0..1 << differing.len() {
            let mut mixed = wrong.clone();
            for (_, at) in differing.iter().enumerate().filter(|(bit, _)| choice >> bit & 1 == 1) {
                mixed.edit_items(|items| items[*at] = other[*at].clone());
            }
            assert!(rig.chain.check(&mixed).is_err(), "mixture {choice:b}");
        }
    }
}

#[test]
fn what_cannot_be_done_is_a_build_error() {
    fn error<A: Record>(claim: impl FnOnce(Expr<A>) -> Expr<bool>) -> String {
        let contract = definition(|args| any_outputs().check("claim", claim(args)));
        build_artifact(contract, Target::Tapscript).unwrap_err().message().to_owned()
    }
    for (message, part) in [
        (error(|it: Expr<Strings>| (it.a ^ [1_u8]).eq(it.b)), "7 and 1 bytes"),
        (error(|it: Expr<Strings>| (!it.claim).eq(it.b)), "needs a fixed length"),
        (error(|it: Expr<Strings>| it.claim.reversed().eq(it.b)), "needs a fixed length"),
        (error(|it: Expr<Numbers>| (it.x & -2).eq(0)), "never is"),
        (error(|it: Expr<Long>| (lit(1) << it.n).eq(2)), "give the count bounds"),
        (error(|it: Expr<Long>| (it.a << it.n).eq(it.a)), "601 bytes"),
        (
            error(|it: Expr<Long>| (it.a ^ sha256(it.a).concat(it.a.slice(0, 268))).eq(it.a)),
            "stack",
        ),
        (error(|it: Expr<Hashes>| (it.a.to_int() + 1).lt(it.b.to_int())), "256 bits"),
    ] {
        assert!(message.contains(part), "{message}");
    }
}

#[test]
fn the_audit_points_at_a_costly_xor() {
    let line = line!() + 1;
    let xor = |it: Expr<Hashes>| any_outputs().check("claim", (it.a ^ it.b).eq(it.claim));
    let costly = |contract: Definition, target| {
        let findings = audit(&build_artifact(contract, target).unwrap()).findings;
        findings.into_iter().filter(|it| it.code == Code::CostlyLine).collect::<Vec<_>>()
    };
    assert_eq!(costly(definition(xor), Target::OpCatLayer), []);
    let [finding] = &costly(definition(xor), Target::Tapscript)[..] else { panic!("not one") };
    assert_eq!((finding.place.line, &finding.allowed), (line, &None));
    let allowed = definition(|it| xor(it).allow(Code::CostlyLine, "rare"));
    assert_eq!(costly(allowed, Target::Tapscript)[0].allowed.as_deref(), Some("rare"));
}

/// `docs/figures.md` gives these.
#[test]
fn a_xor_of_32_bytes_has_its_stated_size() {
    let contract =
        definition(|it: Expr<Hashes>| any_outputs().check("claim", (it.a ^ it.b).eq(it.claim)));
    let sizes = [Target::OpCatLayer, Target::Tapscript].map(|target| {
        let rig = rigs_on(&[target], &contract, named! {}).pop().unwrap();
        let [a, b] = [37, 101]
            .map(|seed| (0..32_u8).map(|at| at.wrapping_mul(seed) ^ 0x5a).collect::<Vec<u8>>());
        let claim: Vec<u8> = a.iter().zip(&b).map(|(a, b)| a ^ b).collect();
        let args = named! { a, b, claim };
        rig.judged(args.clone()).unwrap();
        let draft = rig.alice.draft(&rig.coin, DynamicCall::new("run", args)).unwrap();
        let items: usize =
            rig.alice.sign(draft).unwrap().items().iter().map(|it| it.len() + 1).sum();
        let artifact = build_artifact(contract.clone(), target).unwrap();
        (artifact.scripts().map(|script| script.size()).sum::<usize>(), items)
    });
    assert_eq!(sizes, [(66, 527), (3_670, 1_192)]);
}
