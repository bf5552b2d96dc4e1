//! Events, when the provider forgets or loses what it once had.

use covenantry::prelude::*;
use covenantry::runtime::{Subscription, Update};

use crate::party::{built, world};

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
    for &target in Target::all() {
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

contract! {
    Diary {
        method Write { mood: Int<0, 9> } => |_, s, a, _| next(s).emit(a);
        method Close {} => |_, _, a, _| any_outputs().emit(a);
    }
}

#[test]
fn a_coin_whose_transaction_is_gone_is_missing_and_no_instance() {
    for calls in [0, 2] {
        let (chain, alice, _) = world(Target::OpCatLayer);
        let (artifact, before) = (built(Bell, chain.target()), chain.snapshot());
        let first = alice.deploy(&artifact, (), Rings { count: 0 }, 1_000).unwrap();
        let ring = |bell, _| alice.call(&bell, Ring {}).unwrap().next.unwrap();
        let (last, mut subscription) = ((0..calls).fold(first.clone(), ring), first.subscribe());
        assert_eq!(poll(&mut subscription, &chain).len(), calls);
        let after = chain.snapshot();
        chain.rollback(&before);
        assert_eq!(poll(&mut subscription, &chain).len(), calls);
        assert_eq!(subscription.instances(&artifact), []);
        assert!(subscription.missing().eq([first.outpoint()]));
        chain.rollback(&after);
        assert_eq!(poll(&mut subscription, &chain).len(), calls);
        assert_eq!(
            (subscription.instances(&artifact), subscription.missing().count()),
            (vec![last], 0)
        );
    }
}

#[test]
fn an_undone_exit_gives_its_coin_back() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let artifact = built(Diary, chain.target());
    let diary = alice.deploy(&artifact, (), (), 1_000).unwrap();
    let (mut subscription, before) = (diary.subscribe(), chain.snapshot());
    alice.call(&diary, Close {}).unwrap();
    chain.mine(500);
    assert_eq!(poll(&mut subscription, &chain), ["+Close {}"]);
    assert_eq!(poll(&mut subscription, &chain), [""; 0]);
    chain.rollback(&before);
    assert_eq!(poll(&mut subscription, &chain), ["-Close {}"]);
    assert_eq!(subscription.instances(&artifact), [diary]);
}

#[test]
fn a_call_that_returns_under_its_id_with_other_arguments_is_read_again() {
    let (chain, alice, _) = world(Target::Tapscript);
    let first = alice.deploy(&built(Diary, chain.target()), (), (), 1_000).unwrap();
    let (mut subscription, before) = (first.subscribe(), chain.snapshot());
    let write = |mood| {
        chain.rollback(&before);
        let receipt = alice.call(&first, Write { mood }).unwrap();
        let again = |diary, _| alice.call(&diary, Write { mood: 5 }).unwrap().next.unwrap();
        (0..11).fold(receipt.next.unwrap(), again).outpoint()
    };
    let last = write(1);
    assert_eq!(poll(&mut subscription, &chain).len(), 12);
    assert_eq!(write(2), last);
    let updates = [(); 2].map(|()| poll(&mut subscription, &chain)).concat();
    assert_eq!(updates.len(), 24);
    assert_eq!(updates[11..13], ["-Write { mood: 1 }", "+Write { mood: 2 }"]);
}
