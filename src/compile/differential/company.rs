//! Random contracts that work together: kin, companions, keepers, identities and mints.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dice::Dice;
use super::generate::{Writer, method_among};
use super::{Options, QUICK, build_with};
use crate::chain::Flags;
use crate::chain::vm::Verifier;
use crate::dsl::Definition;
use crate::ir::floating::Floating;
use crate::ir::{
    Aspect, Block, Companion, End, Input, Op, Origin, Output, Payee, Rest, Seat, Step, Type, Value,
};
use crate::runtime::call::Request;
use crate::runtime::instance::Held;
use crate::runtime::observe;
use crate::{
    Artifact, CallError, Dynamic, DynamicCall, Level, MemoryProvider, Provider, Receipt,
    SharedSigner, Target, Wallet,
};

/// The methods of a coin that floats.
const COUNTS: usize = 0;
const DEFERS: usize = 1;

/// What a generated method is beside the usual.
#[derive(Clone, Default)]
struct Role {
    seat: Seat,
    reads: Vec<(Input, Type)>,
    /// The id and state of a contract that it may mint.
    mints: Option<([u8; 32], Type)>,
}

fn contract(dice: &mut Dice, state: &Type, origin: Option<Origin>, roles: &[Role]) -> Definition {
    loop {
        let mut definition = Definition::new("Random").state(state.clone());
        definition.contract.origin = origin;
        for (index, Role { seat, reads, mints }) in roles.iter().enumerate() {
            let mut reads = reads.clone();
            reads.extend(origin.map(|_| (Input::Identity, Type::bytes(32))));
            let finish = |writer: &mut Writer<'_>, body: &mut Block| {
                reshape(writer, body, seat, state, mints.as_ref());
                if let Some((keeper, ty)) = reads.iter().find(|(input, _)| *input == Input::Keeper)
                    && writer.dice.one_in(2)
                {
                    // Any check on it makes the script authenticate the keeper.
                    let name = writer.node(Op::Read(*keeper, ty.clone()), &[]);
                    let operands = [writer.node(Op::Len, &[name]), writer.number(32)];
                    let (condition, place) = (writer.node(Op::Le, &operands), body.place.clone());
                    body.steps.push(Step::Check { label: "named".into(), condition, place });
                }
            };
            let method = method_among(dice, &definition, index, seat.clone(), &reads, finish);
            definition.contract.methods.push(method);
        }
        if definition.validate().is_ok() {
            return definition;
        }
    }
}

/// Gives each ending more heirs, and room for others' outputs. A method that defers loses its own.
fn reshape(
    writer: &mut Writer<'_>,
    block: &mut Block,
    seat: &Seat,
    state: &Type,
    mints: Option<&([u8; 32], Type)>,
) {
    // The chain would have to be moved on for a lock, and two calls may not agree on one.
    block.steps.retain(|step| !matches!(step, Step::Wait { .. }));
    // All calls of a transaction must pass at once, so most get no checks.
    if !writer.dice.one_in(4) {
        block.steps.clear();
    }
    let (outputs, rest) = match &mut block.end {
        End::Outputs { outputs, rest } => (outputs, rest),
        End::Branches { arms, default } => {
            let blocks = arms.iter_mut().map(|arm| &mut arm.then).chain([&mut **default]);
            return blocks.for_each(|block| reshape(writer, block, seat, state, mints));
        }
    };
    *rest = Rest::Free;
    outputs.truncate(1);
    if seat.floating.is_some_and(|floating| floating.defers) {
        return outputs.clear();
    }
    for _ in 0..1 + writer.dice.below(2) {
        let payee = match mints {
            Some((id, layout)) if writer.dice.one_in(2) => Payee::Contract {
                id: writer.node(Op::Const(Value::Bytes(id.to_vec()), Type::bytes(32)), &[]),
                state: writer.within(layout, 1),
                layout: layout.clone(),
                is_minted: true,
            },
            _ => Payee::Successor { state: writer.within(state, 1) },
        };
        let is_anywhere = seat.floating.is_some() && writer.dice.one_in(2);
        let when = is_anywhere.then(|| writer.truth(1));
        let at = if is_anywhere { writer.dice.below(outputs.len() + 1) } else { 0 };
        let value = writer.within(&Type::int(1, 1_000), 1);
        outputs.insert(at, Output { when, value, payee, tokens: None, place: block.place.clone() });
    }
}

/// The methods of a coin that merges with its kin, and that may have a keeper.
fn kin_roles(dice: &mut Dice, state: &Type, mints: Option<([u8; 32], Type)>) -> Vec<Role> {
    let kin = 1 + dice.below(3);
    let seat = |kin, defers| Seat { floating: Some(Floating { kin, defers }), ..Seat::default() };
    let keeper = (Input::Keeper, Type::Bytes { min: 0, max: 32 });
    let mut reads = vec![(Input::KinCount, Type::int(0, kin)), keeper.clone()];
    for slot in 0..kin {
        reads.push((Input::Kin(slot, Aspect::State), state.clone()));
        reads.push((Input::Kin(slot, Aspect::Value), Type::amount()));
    }
    vec![
        Role { seat: seat(kin, false), reads, mints },
        Role { seat: seat(0, true), reads: vec![keeper], mints: None },
    ]
}

/// The method of a contract that reads `other`, which comes right before it.
fn reader_role(dice: &mut Dice, other: &Definition) -> Role {
    let other = &other.contract;
    let companion = Companion {
        input: usize::from(other.floats()),
        state: other.state.clone(),
        has_identity: other.origin.is_some(),
        is_minted: other.origin == Some(Origin::Minted),
        place: other.place.clone(),
    };
    let mut aspects = vec![Aspect::Contract, Aspect::Value, Aspect::State, Aspect::Identity];
    let mut seat = Seat { companions: vec![companion.clone()], ..Seat::default() };
    if other.floats() {
        let at = usize::from(dice.one_in(4));
        aspects.extend([Aspect::OutputCount, Aspect::NextState(at), Aspect::NextValue(at)]);
        seat.floating = Some(Floating::default());
    } else {
        (seat.input, seat.first_output) = (1, other.methods[0].output_span().end);
    }
    let read = |it| Some((Input::Companion(companion.input, it), companion.type_of(it)?));
    Role { seat, reads: aspects.into_iter().filter_map(read).collect(), mints: None }
}

fn build(definition: &Definition, target: Target, level: Level, is_hasty: bool) -> Artifact {
    let shipped = Options::at(level);
    let options = Options { search: shipped.search / QUICK.search_divisor, is_hasty, ..shipped };
    build_with(definition.clone(), target, options).unwrap_or_else(|error| panic!("{error}"))
}

/// Plays one seed's contracts, and adds what their accepted calls did to `seen`.
fn play(target: Target, seed: u64, seen: &mut BTreeSet<&'static str>) {
    let dice = &mut Dice::new(seed);
    let level = if seed % 3 == 2 { Level::Plain } else { Level::Optimised };
    let build = |definition: &Definition| build(definition, target, level, seed.is_multiple_of(4));
    let (state, floats) = (dice.record("State", 0, 1), seed % 4 != 1);
    let origin = (!dice.one_in(4)).then_some(Origin::Genesis);

    let roles = kin_roles(dice, &state, None);
    let minted = build(&contract(dice, &state, Some(Origin::Minted), &roles));
    let minted = minted.locking(&Dynamic::record::<&str>([])).unwrap();
    let mints = origin.map(|_| (minted.id(), state.clone()));
    let roles = match floats {
        true => kin_roles(dice, &state, mints),
        false => vec![Role { mints, ..Role::default() }],
    };
    let first = contract(dice, &state, origin, &roles);
    let (role, own) = (reader_role(dice, &first), dice.record("State", 0, 1));
    let reader = contract(dice, &own, Some(Origin::Genesis), &[role]);

    let chain = MemoryProvider::new(target);
    chain.set_policy(false);
    chain.fund(dice.keys[0].public(), 1 << 50).unwrap();
    let wallet = Wallet::new(&chain, dice.keys[0].clone());
    let [first, reader] = [first, reader].map(|definition| build(&definition));
    let deploy = |dice: &mut Dice, artifact: &Artifact| {
        let ty = artifact.state_type();
        let (props, state) = (Dynamic::record::<&str>([]), Dynamic::of(ty, &dice.value(ty, false)));
        let instance = wallet.deploy(artifact, props, state, 1_000).ok()?;
        Some(instance.paying(minted.clone()).held)
    };
    let mut coins: Vec<Arc<Held>> = (0..3).filter_map(|_| deploy(dice, &first)).collect();
    let Some(reader) = deploy(dice, &reader) else { return };

    for _ in 0..40 {
        if coins.is_empty() {
            break;
        }
        let leader = dice.pick(&coins);
        let mut calls = vec![(leader.clone(), COUNTS)];
        if leader.contract().floats() {
            let is_kin =
                |it: &&Arc<Held>| it.identity() == leader.identity() && !Arc::ptr_eq(it, &leader);
            let kin = coins.iter().filter(is_kin).take(dice.below(4));
            calls.extend(kin.map(|coin| (coin.clone(), DEFERS)));
        }
        let has_reader = leader.contract() == &first.parts.contract && dice.one_in(2);
        calls.splice(0..0, has_reader.then(|| (reader.clone(), 0)));
        let request = |(held, method): &(Arc<Held>, usize)| {
            let method = &held.contract().methods[*method];
            let args = Dynamic::of(&method.args, &{
                let strays = dice.one_in(4);
                dice.value(&method.args, strays)
            });
            Request::of::<Dynamic>(held.clone(), &DynamicCall::new(&method.name, args)).unwrap()
        };
        let mut draft = match wallet.draft_requests(calls.iter().map(request).collect()) {
            Err(CallError::Wallet(_)) => continue,
            drafted => drafted.unwrap(),
        };
        draft.signers.extend(dice.keys.iter().map(|key| Arc::new(key.clone()) as SharedSigner));
        let (is_allowed, signed) = (draft.is_allowed(), wallet.sign(draft).unwrap());
        let mut verifier = Verifier::new(target, &signed, &signed.call.prevouts);
        let verdict =
            (0..calls.len()).try_for_each(|at| verifier.trace(at, Flags::Consensus, &mut |_| {}));
        let passes = verdict.is_ok();
        assert_eq!(
            passes,
            is_allowed,
            "seed {seed}: {verdict:?}\n{:?}",
            signed.clone().send(&chain)
        );
        seen.insert(if passes { "accepted" } else { "refused" });
        if !passes {
            continue;
        }
        seen.extend(signed.call.spends.iter().flat_map(|spend| {
            let position = spend.position();
            [
                (spend.definition().defers(), "a deferral"),
                (position.keeper > 0 && !spend.definition().defers(), "a keeper"),
                (position.counted > 0 && has_reader, "a floating companion"),
                (position.input > 0 && !spend.held.contract().floats(), "a fixed companion"),
                (spend.held.contract().origin == Some(Origin::Minted), "a minted coin"),
            ]
            .into_iter()
            .filter_map(|(is_so, what)| is_so.then_some(what))
        }));
        let read = |held| -> Receipt { observe::read(held, (*signed).clone()).unwrap() };
        let receipts: Vec<Receipt> = calls.iter().map(|(held, _)| read(held)).collect();
        // The reader stays as it is, so its calls are not sent.
        if !has_reader && chain.broadcast(&signed).is_ok() {
            coins.retain(|coin| calls.iter().all(|(spent, _)| !Arc::ptr_eq(coin, spent)));
            for receipt in receipts {
                coins.extend(receipt.successors().into_iter().map(|next| next.held));
                coins.extend(receipt.minted_coins().into_iter().map(Arc::new));
            }
        }
    }
}

/// `SEEDS=first..end` runs others.
#[test]
fn contracts_that_work_together_agree_with_the_evaluator() {
    let seeds = std::env::var("SEEDS").unwrap_or_else(|_| "0..24".into());
    let (first, end) = seeds.split_once("..").expect("SEEDS is first..end");
    let all = [
        "a deferral",
        "a fixed companion",
        "a floating companion",
        "a keeper",
        "a minted coin",
        "accepted",
        "refused",
    ];
    for &target in Target::all().iter().filter(|target| target.spec().splitting.is_ok()) {
        let mut seen = BTreeSet::new();
        (first.parse().unwrap()..end.parse().unwrap())
            .for_each(|seed| play(target, seed, &mut seen));
        assert_eq!(Vec::from_iter(seen), all, "{target}");
    }
}
