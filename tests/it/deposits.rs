//! Deposits that a contract could not pay out.

use covenantry::prelude::*;

use crate::party::world;

contract! {
    Split {
        props Shares { keys: [PubKey; 2], parts: [Int<1, 10>; 2] }
        method Pay {} => |shares, _, _, ctx| {
            let first = ctx.value * shares.parts.at(0) / shares.parts.sum();
            outputs([key_output(first, shares.keys.at(0)), key_output(ctx.value - first, shares.keys.at(1))])
        };
    }
}

#[test]
fn the_least_deposit_follows_from_the_props() {
    for (target, least) in [(Target::OpCatLayer, 3), (Target::Tapscript, 1_638)] {
        let (_chain, alice, bob) = world(target);
        let artifact = build_artifact(Split, target).unwrap();
        let shares = Shares { keys: [alice.public(), bob.public()], parts: [1, 2] };
        let safe = artifact.locking(&shares).unwrap().safe_deposits().unwrap();
        assert_eq!(*safe.start(), least);

        let error = alice.deploy(&artifact, shares.clone(), (), least - 1).unwrap_err();
        assert!(error.to_string().ends_with(&format!("safe deposit is {least} sats")), "{error}");
        let coin = alice.deploy(&artifact, shares, (), least).unwrap();
        assert_eq!(alice.call(&coin, Pay {}).unwrap().paid_to(alice.public()), least / 3);
    }
}
