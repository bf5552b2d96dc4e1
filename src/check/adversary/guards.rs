//! Takes each guard out of a compiled script in turn, and expects the adversary to notice.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Adversary, Trial};
use crate::Draft;
use crate::artifact::Parts;
use crate::artifact::program::{Code as Opcode, Instruction};
use crate::prelude::*;
use crate::script::op;

contract! {
    pub Piggy {
        props Owner { owner: PubKey, opens: Height }
        state Coins { count: Int<0, 9>, heir: KeyHash }
        method Add { n: Int<1, 3> } => |_, state, args, _| {
            next(expr!(Coins { count: state.count + args.n, ..state }))
        };
        method Smash { sig: Sig } => |props, state, args, ctx| {
            outputs([p2pkh_output(ctx.value, state.heir)])
                .check("signed", check_sig(args.sig, props.owner))
                .after_height(props.opens)
        };
    }
}

contract! {
    pub Unique {
        identity Genesis;
        state Turn { is_odd: bool } = Turn { is_odd: false };
        method Flip {} => |_, state, _, _| next(expr!(Turn { is_odd: !state.is_odd }));
    }
}

contract! {
    pub Reader {
        props Source { gauge: Hash256, payee: PubKey }
        method Read {} => |props, state, _, ctx| {
            ctx.seat(1, 0);
            let gauge = ctx.companion::<Gauge>(0, props.gauge);
            outputs([successor(ctx.value, state), key_output(gauge.value(), props.payee)])
        };
    }
}

contract! {
    pub Gauge {
        props Keeper { keeper: PubKey }
        method Show { sig: Sig } => |props, _, args, _| {
            any_outputs().check("signed", check_sig(args.sig, props.keeper))
        };
    }
}

/// What does to the stack what the guard at `at` does, and refuses nothing.
fn neutralised(codes: &[&Opcode], at: usize) -> Option<Vec<u8>> {
    let Opcode::Op(opcode) = codes[at] else { return None };
    let is_last = at + 1 == codes.len();
    Some(match *opcode {
        op::VERIFY => vec![op::DROP],
        op::EQUALVERIFY | op::NUMEQUALVERIFY | op::CHECKSIGVERIFY => vec![op::DROP2],
        op::CHECKSIGFROMSTACKVERIFY => vec![op::DROP2, op::DROP],
        op::CHECKLOCKTIMEVERIFY | op::CHECKSEQUENCEVERIFY => vec![op::NOP],
        op::NUM2BIN
            if *codes[at - 1] == Opcode::Push(vec![1]) && is_discarded(&codes[at + 1..]) =>
        {
            vec![op::DROP]
        }
        // The last opcode gives the verdict. A wrong signature fails before it is dropped.
        op::CHECKSIG if is_last => vec![op::DROP2, op::ONE],
        op::CHECKSIGFROMSTACK if is_last => vec![op::DROP2, op::DROP, op::ONE],
        op::EQUAL | op::BOOLAND..=op::WITHIN if is_last => vec![*opcode, op::DROP, op::ONE],
        _ => return None,
    })
}

fn is_discarded(rest: &[&Opcode]) -> bool {
    matches!(rest.first(), Some(Opcode::Op(op::DROP | op::DROP2)))
}

/// The items whose lengths the script still knows.
fn measured(draft: &Draft) -> BTreeSet<usize> {
    Adversary::new().start_trial(draft.clone()).unwrap().boundaries().measured
}

fn is_caught(drafts: &[Draft]) -> bool {
    let adversary = Adversary::new().bytes_per_item(1);
    let mut trials: Vec<Trial> =
        drafts.iter().map(|draft| adversary.start_trial(draft.clone()).unwrap()).collect();
    Trial::CHEATS.iter().any(|cheat| {
        trials.iter_mut().any(|trial| {
            for victim in 0..trial.signed.spends.len() {
                trial.victim = victim;
                cheat(trial);
            }
            !trial.report.harmful.is_empty()
        })
    })
}

/// Each guard whose removal goes unnoticed, with the opcodes before it.
fn unnoticed(
    artifact: &Artifact,
    spends: impl Fn(&Wallet<&MemoryProvider, &Key>, &Artifact) -> Vec<Draft>,
) -> Vec<String> {
    let (chain, key) = (MemoryProvider::new(artifact.target()), Key::from_seed("alice"));
    chain.fund(key.public(), 100_000_000).unwrap();
    let wallet = Wallet::new(&chain, &key);
    let intact = spends(&wallet, artifact);
    intact.iter().for_each(|draft| {
        Adversary::new().bytes_per_item(1).attack(draft).unwrap().assert_harmless()
    });
    let (mut removed, mut missed) = (0, Vec::new());
    for (script, template) in artifact.parts.program.scripts.iter().enumerate() {
        let codes: Vec<&Opcode> = template.instructions.iter().map(|each| &each.code).collect();
        for (at, opcodes) in (0..codes.len()).filter_map(|at| Some((at, neutralised(&codes, at)?)))
        {
            let mut parts = Parts::clone(&artifact.parts);
            let place = &template.instructions[at].place;
            let others = opcodes
                .into_iter()
                .map(|opcode| Instruction { code: Opcode::Op(opcode), place: place.clone() });
            parts.program.scripts[script].instructions.splice(at..=at, others);
            let mut drafts = spends(&wallet, &Artifact::sharing(&Arc::new(parts)));
            drafts.retain(|draft| draft.spends[0].unlock().script == script);
            removed += 1;
            // The size of an item that is compared with one of known size is no guard.
            let is_implied = || {
                let before =
                    intact.iter().filter(|draft| draft.spends[0].unlock().script == script);
                at >= 2
                    && *codes[at - 2] == Opcode::Op(op::SIZE)
                    && before.map(measured).eq(drafts.iter().map(measured))
            };
            if !is_caught(&drafts) && !is_implied() {
                let before = codes[at.saturating_sub(6)..=at]
                    .iter()
                    .map(|code| code.assembly(artifact.target()));
                missed.push(format!(
                    "{artifact:?}, script {script} at {at}: {}",
                    before.collect::<Vec<_>>().join(" ")
                ));
            }
        }
    }
    assert!(removed >= 7, "only {removed} guards were found");
    missed
}

fn piggy(target: Target) {
    let owner = Key::from_seed("owner");
    let missed =
        unnoticed(&build_artifact(Piggy, target).unwrap().dynamic(), |wallet, artifact| {
            let props = named! { owner: owner.public(), opens: 500 };
            let coin = wallet
                .deploy(artifact, props, named! { count: 7, heir: [7_u8; 20] }, 5_000)
                .unwrap();
            let calls = [("add", named! { n: 1 }), ("smash", named! { sig: owner.sig() })];
            calls
                .map(|(method, args)| wallet.draft(&coin, DynamicCall::new(method, args)).unwrap())
                .into()
        });
    assert!(missed.is_empty(), "{missed:#?}");
}

#[test]
fn every_guard_on_the_layer_is_missed_when_gone() {
    piggy(Target::OpCatLayer);
}

#[test]
fn every_guard_on_tapscript_is_missed_when_gone() {
    piggy(Target::Tapscript);
}

#[test]
fn every_guard_on_bitcoin_cash_is_missed_when_gone() {
    piggy(Target::BitcoinCash);
}

#[test]
fn every_guard_of_an_identity_is_missed_when_gone() {
    let missed = unnoticed(
        &build_artifact(Unique, Target::OpCatLayer).unwrap().dynamic(),
        |wallet, artifact| {
            let flip = || DynamicCall::new("flip", ());
            let deploy =
                || wallet.deploy(artifact, named! {}, named! { is_odd: false }, 5_000).unwrap();
            let later = wallet.call(&deploy(), flip()).unwrap().next.unwrap();
            [deploy(), later].map(|coin| wallet.draft(&coin, flip()).unwrap()).into()
        },
    );
    // Four bounds keep the proof inside its lists of inputs and outputs. A cheat on one needs a
    // transaction id to line up with other bytes, which the adversary does not search for. A
    // fifth bounds the outputs of a genesis: a cheat on it is a deployment, and has its own test.
    let is_bound = |guard: &String| guard.contains("THAN");
    assert!(missed.len() <= 5 && missed.iter().all(is_bound), "{missed:#?}");
}

#[test]
fn every_guard_of_a_companion_is_missed_when_gone() {
    let key = Key::from_seed("keeper");
    for &target in Target::all() {
        let gauges = build_artifact(Gauge, target).unwrap();
        let missed =
            unnoticed(&build_artifact(Reader, target).unwrap().dynamic(), |wallet, artifact| {
                let gauge =
                    wallet.deploy(&gauges, Keeper { keeper: key.public() }, (), 4_000).unwrap();
                let props = named! { gauge: gauge.locking().id(), payee: key.public() };
                let reader = wallet.deploy(artifact, props, named! {}, 5_000).unwrap();
                let joint = wallet.joint(&reader, DynamicCall::new("read", ()));
                vec![joint.with(&gauge, Show { sig: key.sig() }).draft().unwrap()]
            });
        // A companion's value is authenticated, so it is an amount without being bounded.
        let is_bound = |guard: &String| guard.contains("WITHIN") || guard.contains("OP_7 OP_LESS");
        assert!(missed.len() <= 2 && missed.iter().all(is_bound), "{missed:#?}");
    }
}

contract! {
    /// Merges with its kin, unless a keeper takes it.
    pub Droplet {
        identity Genesis;
        state Water { level: Int<0, 1_000> }
        method Merge {} => |_, water, _, ctx| {
            let kin = ctx.kin(water, 3);
            outputs_then_any([successor(kin.value(), expr!(Water { level: kin.sum(|it| it.level) }))])
        };
        method Part {} => |_, water, _, ctx| {
            let half = || successor(ctx.value / 2, expr!(Water { level: water.level / 2 }));
            ctx.float();
            outputs_then_any([half(), half()]).allow(Code::FreeOutputs, "an odd satoshi")
        };
        method Run {} => |_, _, _, ctx| ctx.defer();
        method Pour { into: Hash256 } => |_, water, args, ctx| {
            outputs_then_any([successor(ctx.value, water)]).check("kept", ctx.keeper().eq(args.into))
        };
    }
}

contract! {
    pub Gutter {
        identity Genesis;
        props Roof { drop: Hash256 }
        state Seen { before: Int<0, 1_000>, after: Int<0, 1_000>, sats: Amount }
        method Watch {} => |roof, _, _, ctx| {
            let drop = ctx.before::<Droplet>(1, roof.drop);
            let sats = drop.value() + drop.next_value(0) + drop.output_count();
            next(expr!(Seen { before: drop.state().level, after: drop.next_state(0).level, sats }))
        };
    }
}

#[test]
fn every_guard_of_a_floating_coin_is_missed_when_gone() {
    let drops = build_artifact(Droplet, Target::OpCatLayer).unwrap().dynamic();
    let gutters = build_artifact(Gutter, Target::OpCatLayer).unwrap().dynamic();
    let call = |method: &str| DynamicCall::new(method, ());
    let spends = |wallet: &Wallet<&MemoryProvider, &Key>, drops: &Artifact, gutters: &Artifact| {
        let whole = wallet.deploy(drops, named! {}, named! { level: 100 }, 4_000).unwrap();
        let halves = wallet.call(&whole, call("part")).unwrap().successors();
        let (props, state) =
            (named! { drop: whole.locking().id() }, named! { before: 0, after: 0, sats: 0 });
        let gutter = wallet.deploy(gutters, props, state, 1_000).unwrap();
        let pour = DynamicCall::new("pour", named! { into: gutter.name().unwrap() });
        let merge = wallet.joint(&halves[0], call("merge")).with(&halves[1], call("run"));
        let watch = wallet.joint(&gutter, call("watch")).with(&halves[0], pour);
        vec![merge.draft().unwrap(), watch.draft().unwrap()]
    };
    let mut missed = unnoticed(&drops, |wallet, drops| spends(wallet, drops, &gutters));
    missed.extend(unnoticed(&gutters, |wallet, gutters| {
        spends(wallet, &drops, gutters).split_off(1)
    }));
    // Beside the bounds of the tests above, a few guards repeat what another implies in these
    // spends, or belong to a method that they do not call.
    let is_bound = |guard: &&String| guard.contains("WITHIN") || guard.contains("THAN");
    let others = missed.iter().filter(|guard| !is_bound(guard)).count();
    assert!(others <= 8 && missed.iter().all(|it| !it.contains("OP_16 OP_LESS")), "{missed:#?}");
}
