//! Money that goes in can come out: each ending fits every budget of its chain.

use covenantry::chain::Flags;
use covenantry::prelude::*;
use sha2::{Digest, Sha256};

use crate::party::world;

contract! {
    Street {
        props Owners { keys: [PubKey; 2] }
        state Houses { owner: [Int<0, 1>; 70] }
        method Sell { sigs: [Sig; 2] } => |props, state, args, _| {
            let signed = state.owner.every(|who, _| check_sig(args.sigs.at(who), props.keys.at(who)));
            any_outputs().check("every owner signed", signed)
        };
    }
}

#[test]
fn a_leaf_is_long_enough_to_pay_for_its_signature_checks() {
    let (_chain, alice, bob) = world(Target::Tapscript);
    let artifact = build_artifact(Street, Target::Tapscript).unwrap();
    let owners = Owners { keys: [alice.public(), bob.public()] };
    // One signature makes the shortest witness.
    let coin = alice.deploy(&artifact, owners, Houses { owner: [0; 70] }, 10_000).unwrap();
    let draft = alice.draft(&coin, Sell { sigs: [alice.sig(), Sig::absent()] }).unwrap();
    let signed = alice.sign(draft).unwrap();
    signed.spend_case().unwrap().verify(Flags::Strict).unwrap();
    let witness: usize = signed.inputs[0].witness.iter().map(Vec::len).sum();
    assert!(witness < 71 * 50 + 500, "{witness} bytes is more than the checks need");
}

fn keeper(state_bytes: usize, argument_bytes: usize) -> Artifact {
    let state = Type::record("Kept", [("bytes", Type::bytes(state_bytes))]);
    let note = Type::Bytes { min: 0, max: argument_bytes };
    let args = Type::record("Keep", [("notes", Type::array(note, 2))]);
    let keep = Definition::new("Keeper").state(state).method("keep", args, |_, it, _, _| next(it));
    build_artifact(keep, Target::OpCatLayer).unwrap()
}

#[test]
fn a_deposit_is_refused_when_the_largest_call_would_not_be_relayed() {
    for (state, argument, fits) in [(49_000, 0, true), (50_000, 0, false), (1, 50_000, false)] {
        let (chain, alice, _) = world(Target::OpCatLayer);
        let artifact = keeper(state, argument);
        let deploy =
            || alice.deploy(&artifact, named! {}, named! { bytes: vec![7_u8; state] }, 500);
        let note = vec![8_u8; argument];
        let call = DynamicCall::new("keep", named! { notes: [note.clone(), note] });
        if !fits {
            let error = deploy().unwrap_err();
            assert!(matches!(error, CallError::OverBudget { limit: 100_000, .. }), "{error}");
            assert!(
                error.to_string().contains("`keep` that ends at tests/it/budgets.rs"),
                "{error}"
            );
            chain.set_policy(false);
        }
        let receipt = alice.call(&deploy().unwrap(), call).unwrap();
        assert_eq!(receipt.transaction.vsize(Target::OpCatLayer) <= 100_000, fits);
    }
}

contract! {
    Bell {
        identity Genesis;
        state Rings { count: Int<0, 9> } = Rings { count: 0 };
        method Ring {} => |_, state, _, _| next(expr!(Rings { count: state.count + 1 }));
    }
}

#[test]
fn a_genesis_is_spent_only_if_its_successor_can_read_it() {
    let artifact = build_artifact(Bell, Target::OpCatLayer).unwrap();
    for outputs in [252, 253] {
        let (chain, alice, _) = world(Target::OpCatLayer);
        let spent = chain.coins(alice.address().script()).unwrap()[0].outpoint;
        let mut all = vec![alice.address().output(1_000); outputs - 1];
        all[0].script = artifact.locking(&()).unwrap().script().to_vec();
        all[0].data = [&[1], &Sha256::digest(bitcoin::consensus::serialize(&spent))[..]].concat();
        let txid = alice.send(all).unwrap();
        assert_eq!(chain.transaction(txid).unwrap().unwrap().outputs.len(), outputs);

        let first = artifact.attach_unproven(&*chain, (), OutPoint::new(txid, 0)).unwrap();
        match alice.call(&first, Ring {}) {
            Ok(receipt) if outputs == 252 => {
                _ = alice.call(&receipt.next.unwrap(), Ring {}).unwrap()
            }
            Err(error) if outputs == 253 => assert!(error.script_failure().is_some(), "{error}"),
            other => panic!("{outputs} outputs: {other:?}"),
        }
    }
}

contract! {
    Wide {
        state Sum { total: Int }
        method Double { half: Int<0, { 1 << 60 }> } => |_, _, args, _| {
            next(expr!(Sum { total: args.half + args.half }))
        };
    }
}

#[test]
fn an_argument_too_large_to_compute_with_is_an_error_and_not_an_empty_stack() {
    let (_chain, alice, _) = world(Target::Tapscript);
    let artifact = build_artifact(Wide, Target::Tapscript).unwrap();
    let coin = alice.deploy(&artifact, (), Sum { total: 0 }, 1_000).unwrap();
    let call =
        |bits: usize| DynamicCall::new("double", named! { half: covenantry::IBig::ONE << bits });
    assert!(alice.call(&coin, call(61)).unwrap_err().script_failure().is_some());
    let error = alice.call(&coin, call(40_000)).unwrap_err();
    assert!(matches!(&error, CallError::Invalid(why) if why.contains("over the limit")), "{error}");
}
