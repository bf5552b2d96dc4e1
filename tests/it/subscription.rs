//! Events, when the provider forgets or loses what it once had.

use covenantry::prelude::*;
use covenantry::runtime::{Subscription, Update};

use crate::party::world;

contract! {
    Bell {
        state Rings { count: Int<0, 100> }
        method Ring {} => |_, rings, _, _| {
            next(expr!(Rings { count: rings.count + 1 })).emit(expr!(Rung { count: rings.count }))
        };
    }
}

record! {
    Rung { count: Int<0, 100> }
}

fn poll(subscription: &mut Subscription, chain: &MemoryProvider) -> Vec<String> {
    let describe = |update| match update {
        Update::Raised(_, event) => format!("+{event:?}"),
        Update::Undone(_, event) => format!("-{event:?}"),
        _ => unreachable!(),
    };
    subscription.poll(chain).unwrap().into_iter().map(describe).collect()
}

#[test]
fn a_forgotten_call_is_not_undone() {
    for &target in Target::ALL {
        let (chain, alice, _) = world(target);
        chain.set_history_limit(Some(2));
        let artifact = build_artifact(Bell, target).unwrap();
        let first = alice.deploy(&artifact, (), Rings { count: 0 }, 1_000).unwrap();
        let (mut bell, mut subscription) = (first.clone(), first.subscribe());
        for count in 0..6 {
            bell = alice.call(&bell, Ring {}).unwrap().next.unwrap();
            assert_eq!(poll(&mut subscription, &chain), [format!("+Rung {{ count: {count} }}")]);
            chain.mine(3);
            assert_eq!(poll(&mut subscription, &chain), [""; 0]);
        }
        assert_eq!(chain.spender(first.outpoint()), Ok(None));

        let last = alice.call(&bell, Ring {}).unwrap().txid;
        assert_eq!(poll(&mut subscription, &chain), ["+Rung { count: 6 }"]);
        chain.set_auto_mine(false);
        chain.reorganize(1).unwrap();
        chain.evict(last);
        assert_eq!(poll(&mut subscription, &chain), ["-Rung { count: 6 }"]);
        assert_eq!(subscription.instances(&artifact), [bell]);
    }
}

#[test]
fn losing_the_deployment_undoes_every_event_until_it_returns() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let (artifact, before) = (build_artifact(Bell, chain.target()).unwrap(), chain.snapshot());
    let bell = alice.deploy(&artifact, (), Rings { count: 0 }, 1_000).unwrap();
    let mut subscription = bell.subscribe();
    alice.call(&alice.call(&bell, Ring {}).unwrap().next.unwrap(), Ring {}).unwrap();
    let (raised, after) = (poll(&mut subscription, &chain), chain.snapshot());
    assert_eq!(raised, ["+Rung { count: 0 }", "+Rung { count: 1 }"]);

    chain.rollback(&before);
    assert_eq!(poll(&mut subscription, &chain), ["-Rung { count: 1 }", "-Rung { count: 0 }"]);
    chain.rollback(&after);
    assert_eq!(poll(&mut subscription, &chain), raised);
}
