//! Signatures: what they cover, whose they are, and when they may be absent.

use covenantry::ir::Sighash;
use covenantry::prelude::*;

use super::rigs;
use crate::party::assert_refused;

record! {
    Pledge { sig: Sig<{ Sighash::NoneAnyoneCanPay as u8 }> }
}

#[test]
fn a_signature_can_cover_less_when_the_source_asks() {
    let bob = Key::from_seed("bob");
    for rig in rigs((), |_, args: Expr<Pledge>, _| {
        any_outputs().check("signed", check_sig(args.sig, bob.public()))
    }) {
        let mut draft = rig
            .alice
            .draft(&rig.coin, DynamicCall::new("run", named! { sig: Sig::of(bob.public()) }))
            .unwrap();
        draft.sign(&bob).unwrap();
        draft.outputs[0].value -= 1_000;
        rig.alice.submit(draft).unwrap();
    }
}

record! {
    Claim { sig: Sig, key: PubKey }
}

/// Tapscript takes any signature under a key that is not 32 bytes long.
#[test]
fn a_junk_signature_fails_under_a_key_of_any_length_with_policy_off() {
    let body =
        |_, args: Expr<Claim>, _| any_outputs().check("signed", check_sig(args.sig, args.key));
    for rig in rigs((), body) {
        rig.chain.set_policy(false);
        let key = rig.alice.public();
        let call = DynamicCall::new("run", named! { sig: rig.alice.sig(), key });
        let honest = rig.alice.sign(rig.alice.draft(&rig.coin, call).unwrap()).unwrap();
        let mut items = Vec::new();
        honest.clone().edit_items(|own| items.clone_from(own));
        let key_at = items.iter().position(|item| item.ends_with(&key.x_only())).unwrap();
        let is_signature = |item: &Vec<u8>| item.len() == 64 || item.len() > 64 && item[0] == 0x30;
        let signatures: Vec<_> = (0..items.len()).filter(|at| is_signature(&items[*at])).collect();
        assert!(!signatures.is_empty());
        for (at, grown) in signatures.into_iter().flat_map(|at| [0, 1, 2].map(|n| (at, n))) {
            let mut junk = honest.clone();
            junk.edit_items(|items| {
                items[at][40] ^= 1;
                items[key_at].extend(vec![2; grown]);
            });
            assert!(junk.send(&rig.chain).unwrap_err().script_failure().is_some());
        }
        honest.send(&rig.chain).unwrap();
    }
}

record! {
    Signed { sig: Sig, is_alice: bool }
}

#[test]
fn a_choice_between_two_signers_is_one_check_however_it_is_written() {
    let [alice, bob] = ["alice", "bob"].map(|name| Key::from_seed(name).public());
    let pays = |sats: i64| outputs([p2pkh_output(sats, [7_u8; 20])]);
    for is_forked in [false, true] {
        let body = |_, args: Expr<Signed>, _| {
            let (turn, [hers, his]) =
                (args.is_alice, [alice, bob].map(|key| check_sig(args.sig, key)));
            match is_forked {
                false => pays(600).check("signed", cond(turn, hers, his)),
                true => branches(
                    [when(turn, pays(700).check("signed", hers))],
                    pays(600).check("signed", his),
                ),
            }
        };
        let rigs = rigs((), body);
        for (rig, is_alice) in rigs.iter().flat_map(|rig| [(rig, true), (rig, false)]) {
            let (right, wrong) =
                if is_alice { (&rig.alice, &rig.bob) } else { (&rig.bob, &rig.alice) };
            rig.run(named! { sig: right.sig(), is_alice }).unwrap();
            assert_refused(rig.run(named! { sig: wrong.sig(), is_alice }), Check::Named("signed"));
        }
        let optimised = rigs[1].coin.artifact().scripts().next().unwrap().assembly();
        assert_eq!(optimised.matches("OP_CHECKSIG").count(), 2, "{optimised}");
    }
}

record! {
    Twice { first: Sig, second: Sig, key: PubKey }
}

#[test]
fn an_observer_tells_apart_equal_signatures_under_two_keys() {
    let alice = Key::from_seed("alice");
    let body = |_, args: Expr<Twice>, _| {
        any_outputs()
            .check("second", check_sig(args.second, args.key))
            .check("first", check_sig(args.first, alice.public()))
    };
    // A BIP-340 signature is as valid under the key with the other parity.
    for rig in &rigs((), body)[2..4] {
        let args = named! { first: alice.sig(), second: alice.sig(), key: alice.public() };
        let draft = rig.alice.draft(&rig.coin, DynamicCall::new("run", args)).unwrap();
        let mut signed = rig.alice.sign(draft).unwrap();
        let parity = [alice.public().as_bytes()[0]];
        signed.edit_items(|items| items.iter_mut().find(|item| **item == parity).unwrap()[0] ^= 1);
        rig.chain.check(&signed).unwrap();
        rig.coin.observe(&signed).unwrap();
    }
}

record! {
    Optional { sig: Sig, arm: Int<0, 2> }
}

#[test]
fn a_signature_that_two_arms_require_stays_optional_in_a_third() {
    let body = |_, args: Expr<Optional>, _| {
        let signed = check_sig(args.sig, Key::from_seed("alice").public());
        let pays = |sats: Expr<Int>| outputs([p2pkh_output(sats + 600, [7_u8; 20])]);
        let arms = [0, 1].map(|arm| when(args.arm.eq(arm), pays(lit(arm)).check("signed", signed)));
        branches(arms, pays(signed.to_int() + 5)).evaluate(signed)
    };
    for rig in rigs((), body) {
        rig.run(named! { sig: Sig::absent(), arm: 2 }).unwrap();
        assert_refused(rig.run(named! { sig: Sig::absent(), arm: 1 }), Check::Named("signed"));
    }
}

record! {
    Share { sig: Sig<{ Sighash::Single as u8 }> }
}

/// The script appends the type byte, so 63 bytes would make a signature of the default type.
#[test]
fn a_tapscript_signature_of_another_type_cannot_be_cut_to_fit() {
    use bitcoin::hashes::Hash;
    use bitcoin::sighash::{Prevouts, SighashCache, TapSighashType};
    use bitcoin::taproot::{LeafVersion, TapLeafHash};

    let secret = secp256k1::SecretKey::from_slice(&[7; 32]).unwrap();
    let (bob, pair) = (Key::from(secret), secret.keypair(secp256k1::SECP256K1));
    for is_required in [true, false] {
        let definition = Definition::new("Share").method("run", Share::ty(), |_, _, args, _| {
            let signed = check_sig(args.field::<Sig>("sig"), bob.public());
            match is_required {
                true => any_outputs().check("signed", signed),
                false => outputs([p2pkh_output(1_000 + signed.to_int(), [7_u8; 20])]),
            }
        });
        let (chain, alice, _) = crate::party::world(Target::Tapscript);
        chain.set_policy(false);
        let artifact = build_artifact(definition, Target::Tapscript).unwrap();
        let coin = alice.deploy(&artifact, named! {}, named! {}, 10_000).unwrap();
        let call = DynamicCall::new("run", named! { sig: bob.sig() });
        let honest = alice.sign(alice.draft(&coin, call).unwrap()).unwrap();

        let case = honest.spend_case().unwrap();
        let prevouts: Vec<_> = case.prevouts().iter().map(TxOut::to_bitcoin).collect();
        let leaf = bitcoin::Script::from_bytes(coin.locking().covenant_scripts()[0]);
        let digest = SighashCache::new(&honest.to_bitcoin())
            .taproot_script_spend_signature_hash(
                0,
                &Prevouts::All(&prevouts),
                TapLeafHash::from_script(leaf, LeafVersion::TapScript),
                TapSighashType::Default,
            )
            .unwrap();
        let message = secp256k1::Message::from_digest(digest.to_byte_array());
        let signatures = (0..=u16::MAX).map(|nonce| {
            let random = nonce.to_le_bytes().repeat(16).try_into().unwrap();
            secp256k1::SECP256K1.sign_schnorr_with_aux_rand(&message, &pair, &random).serialize()
        });
        let fitting = signatures.into_iter().find(|it| it[63] == Sighash::Single as u8).unwrap();

        let mut cut = honest.clone();
        cut.edit_items(|items| {
            *items.iter_mut().find(|item| item.len() == 64).unwrap() = fitting[..63].to_vec();
        });
        assert!(cut.send(&*chain).unwrap_err().script_failure().is_some());
        honest.send(&*chain).unwrap();
    }
}
