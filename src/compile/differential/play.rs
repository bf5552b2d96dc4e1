//! Random calls of one contract: the script must accept what the source allows, and nothing else.

use std::sync::Arc;

use super::dice::Dice;
use super::{Tally, spends, tokens};

use crate::SharedSigner;
use crate::Twin;
use crate::artifact::storage;
use crate::chain::vm::Verifier;
use crate::chain::{Capability, Category, Flags, ScriptFailure, Token, TxOut};
use crate::ir::{End, Holder, Rest, Type};
use crate::runtime::data::{Badge, CoinData};
use crate::runtime::{SignedCall, binding};
use crate::{Artifact, CallError, Draft, Dynamic, DynamicCall, Instance, MemoryProvider, Wallet};

pub fn play(dice: &mut Dice, artifacts: [&Artifact; 2], tally: &mut Tally, name: &str) {
    let contract = &artifacts[0].parts.contract;
    let chain =
        MemoryProvider::new(artifacts[0].target()).under(artifacts[0].parts.program.cash_rules);
    chain.set_policy(false);
    chain.fund(dice.keys[0].public(), 1 << 50).unwrap();
    let wallet = Wallet::new(&chain, dice.keys[0].clone());
    let signers: Vec<SharedSigner> =
        dice.keys.iter().map(|key| Arc::new(key.clone()) as SharedSigner).collect();
    let mut dynamic = |ty: &Type| Dynamic::of(ty, &dice.value(ty, false));
    let (props, state) = (dynamic(&contract.props), dynamic(&contract.state));
    let value = dynamic(&Type::int(1, 1_u64 << 48)).as_i64().unwrap() as u64;
    let holds_tokens = [Holder::Coin, Holder::Purse].iter().any(|it| contract.holds_tokens(*it));
    let gold = holds_tokens.then(|| {
        let supply = Token::fungible(tokens::GOLD, 1 << 62);
        chain.mint(vec![TxOut::p2pkh(1_000, dice.keys[0].public()).with_token(&supply)]).unwrap();
        (tokens::GOLD, dice.pick(&[0, 1, 127, 128, 1 << 40, 1 << 60]))
    });
    let instances = artifacts.map(|artifact| {
        let (own_props, first) = (props.clone(), state.clone());
        let deployed = match gold {
            Some(gold) => wallet.deploy_with_tokens(artifact, own_props, first, value, gold),
            None => wallet.deploy(artifact, own_props, first, value),
        };
        match deployed {
            Err(CallError::UnsafeDeposit { .. } | CallError::UnsafePayee { .. })
                if holds_tokens =>
            {
                None
            }
            // Its script must agree with the source all the same.
            Err(CallError::UnsafeDeposit { .. } | CallError::UnsafePayee { .. }) => {
                let stored = storage::encode(
                    artifact.target(),
                    &artifact.parts.contract,
                    &state.encode(&contract.state).unwrap(),
                );
                let locking = artifact.locking(&props).unwrap();
                let cargo = locking.0.cargo;
                let capability =
                    if cargo.is_minting { Capability::Minting } else { Capability::Mutable };
                let nft = cargo.has_nft.then_some((Category::from_bytes([1; 32]), capability));
                let data = CoinData { stored, badge: Badge { nft, ..Badge::default() } };
                let rules = artifact.parts.program.cash_rules;
                let (coin, last) = binding::of(artifact.target()).coin_outputs(
                    value,
                    locking.script(),
                    &data,
                    rules,
                );
                let coins = chain.mint([coin].into_iter().chain(last).collect()).unwrap();
                let outpoint = coins[0].outpoint;
                Some(
                    artifact
                        .attach_with_state(&chain, props.clone(), outpoint, state.clone())
                        .unwrap(),
                )
            }
            deployed => Some(deployed.unwrap()),
        }
    });
    for _ in 0..6 * tally.cheat_every.max(1) {
        let method = &contract.methods[dice.below(contract.methods.len())];
        let call = DynamicCall::new(
            &method.name,
            Dynamic::of(&method.args, &dice.value(&method.args, true)),
        );
        for (instance, level) in instances.iter().flatten().zip(["plain", "optimised"]) {
            let name = || {
                format!("{name}, {level}: {call} with props {props}, state {state}, value {value}")
            };
            let instance = &spends::choose(dice, method, instance);
            let mut draft = match wallet.draft(instance, call.clone()) {
                // An amount out of bounds can be more than the wallet has.
                Err(CallError::Wallet(_)) if !is_allowed_by_source(instance, &call) => continue,
                // Drafting may then give the script's refusal, which is the verdict wanted.
                Err(error)
                    if error.script_failure().is_some()
                        && !is_allowed_by_source(instance, &call) =>
                {
                    continue;
                }
                drafted => drafted.unwrap_or_else(|error| panic!("{error}, at {}", name())),
            };
            if method.reads_digest() {
                draft
                    .set_args(call.clone())
                    .unwrap_or_else(|error| panic!("{error}, at {}", name()));
            }
            // The fee's input is left unsigned, since only the covenant's is judged.
            let sign = |mut draft: Draft| -> Result<SignedCall, CallError> {
                draft.signers.extend(signers.iter().cloned());
                draft.complete()
            };
            let (is_allowed, signed) = (
                draft.is_allowed() && waits_agree(&draft) && !has_spare_tokens(&draft),
                sign(draft.clone()).unwrap(),
            );
            let verdict =
                verdict(&signed, if is_allowed { Flags::Strict } else { Flags::Consensus });
            assert_eq!(verdict.is_ok(), is_allowed, "{verdict:?} at {}", name());
            tally.calls += 1;
            tally.accepted += usize::from(is_allowed);
            if is_allowed && tally.accepted.is_multiple_of(tally.cheat_every.max(1)) {
                instance.observe(&signed).unwrap_or_else(|error| panic!("{error}, at {}", name()));
                let other = wallet.draft_ending(
                    instance,
                    call.clone(),
                    tally.calls % method.body.ending_count(),
                );
                let mut cheats: Vec<SignedCall> = other.and_then(sign).into_iter().collect();
                let mut short = draft;
                short.outputs[0].value ^= 1;
                cheats.extend(sign(short));
                cheats.extend([
                    with_item_altered(dice, signed.clone()),
                    with_item_altered(dice, signed),
                ]);
                cheats.iter().for_each(|cheat| passes_only_if_allowed(instance, cheat, &name()));
            }
        }
    }
}

fn is_allowed_by_source(instance: &Instance, call: &DynamicCall) -> bool {
    let methods = &instance.held.contract().methods;
    let method = methods.iter().position(|method| method.name == call.method).unwrap();
    instance
        .held
        .evaluate(method, &call.encode(&methods[method].args).unwrap(), None, None)
        .fault
        .is_none()
}

/// A call that waits for both a height and a time is one that no transaction can make.
fn waits_agree(draft: &Draft) -> bool {
    let timing =
        crate::ir::eval::Timing { lock_time: draft.lock_time, sequence: draft.inputs[0].sequence };
    let spend = &draft.spends[0];
    spend.held.evaluate(spend.method, &spend.args, Some(timing), None).fault.is_none()
}

/// A wallet burns no token, even where the ending leaves no output for it.
fn has_spare_tokens(draft: &Draft) -> bool {
    let spend = &draft.spends[0];
    let ending = spend.definition().body.endings()[spend.ending];
    !matches!(ending.end, End::Outputs { rest: Rest::Free, .. })
        && spend.held.target().spec().tokens.is_ok()
        && draft.outputs[spend.own_outputs..].iter().any(|output| output.token().is_some())
}

fn with_item_altered(dice: &mut Dice, mut signed: SignedCall) -> SignedCall {
    signed.edit_items(|items| {
        if items.is_empty() {
            return items.push(vec![1]);
        }
        let (at, other) = (dice.below(items.len()), dice.below(items.len()));
        match dice.below(6) {
            0 => items[at].push(dice.pick(&[0, 0x80, 1])),
            1 => {
                items[at] = dice.pick(&[vec![], vec![1], vec![2], vec![0x81], vec![0x80], vec![9]])
            }
            2 => {
                let moved = items[at].pop();
                items[other].splice(0..0, moved);
            }
            3 => items.swap(at, other),
            _ => items[at]
                .first_mut()
                .into_iter()
                .for_each(|byte| *byte = byte.wrapping_add(dice.pick(&[1, 255, 128]))),
        }
    });
    signed
}

fn verdict(signed: &SignedCall, flags: Flags) -> Result<(), ScriptFailure> {
    let held = &signed.call.spends[0].held;
    let verifier = Verifier::new(held.target(), signed, &signed.call.prevouts);
    verifier.under(held.cash_rules()).trace(0, flags, &mut |_| {})
}

fn passes_only_if_allowed(instance: &Instance, cheat: &SignedCall, name: &str) {
    if verdict(cheat, Flags::Consensus).is_ok() {
        instance
            .observe(cheat)
            .unwrap_or_else(|error| panic!("the script passes, but {error}, at {name}"));
    }
}
