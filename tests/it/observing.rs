//! Whatever the chain accepts, an observer can read.

use covenantry::chain::{Flags, Transaction};
use covenantry::prelude::*;

use crate::party::{Party, built, world};

contract! {
    Tally {
        state Total { total: Int<0, 100> } = Total { total: 0 };
        method Add { n: Int<1, 10> } => |_, s, a, _| next(expr!(Total { total: s.total + a.n }));
    }
}

contract! {
    Named {
        identity Genesis;
        state Total = Total { total: 0 };
        method Bump {} => |_, s, _, _| next(expr!(Total { total: s.total + 1 }));
    }
}

contract! {
    Token {
        method Burn {} => |_, _, _, _| any_outputs();
    }
}

contract! {
    Till {
        props Takes { token: Hash256 }
        state Total = Total { total: 0 };
        method Skip {} => |_, s, _, _| next(expr!(Total { total: s.total + 1 }));
        method Take {} => |p, s, _, ctx| {
            ctx.seat(1, 0);
            let _: Companion<Token> = ctx.companion(0, p.token);
            next(expr!(Total { total: s.total + 10 }))
        };
    }
}

fn pushed(item: &[u8]) -> Vec<u8> {
    [&[item.len() as u8], item].concat()
}

/// Alice's signature of input 0, with its type.
fn signature(chain: &MemoryProvider, alice: &Party, transaction: &Transaction) -> Vec<u8> {
    let case = chain.spend_case(transaction).unwrap();
    let preimage = transaction.layer_preimage(case.prevouts(), 0, 1).unwrap();
    let once = <sha2::Sha256 as sha2::Digest>::digest(preimage);
    [DataSig::by(&alice.key, &once).0, vec![1]].concat()
}

#[test]
fn an_unlocking_script_that_computes_hides_nothing() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    chain.set_policy(false);
    let artifact = built(Tally, chain.target());
    let first = alice.deploy(&artifact, (), Total { total: 0 }, 1_000).unwrap();
    let mut draft = alice.draft(&first, Add { n: 3 }).unwrap();
    draft.lock_time = 1;
    let honest = Transaction::clone(&alice.sign(draft).unwrap());
    let (sig, key) =
        (pushed(&signature(&chain, &alice, &honest)), pushed(alice.public().as_bytes()));
    let (over_data, message) = (pushed(&DataSig::by(&alice.key, b"hi").0), pushed(b"hi"));
    // Each leaves a true item, on which the real items then depend.
    let conditions: [&[&[u8]]; 9] = [
        &[&[0x51, 0xb1]],
        &[&sig, &key, &[0xac]],
        &[&[0], &key, &[0xac, 0x91]],
        &[&[0x51], &sig, &key, &[0xad]],
        &[&sig, &[0x51], &key, &key, &[0x52, 0xae]],
        &[&[0, 0x51], &key, &[0x51, 0xae, 0x91]],
        &[&[0x51], &sig, &[0x51], &key, &[0x51, 0xaf]],
        &[&[0, 0, 0xae]],
        &[&over_data, &message, &key, &[0xba]],
    ];
    for (index, condition) in conditions.into_iter().enumerate() {
        let (chain, mut call) = (chain.fork(), honest.clone());
        let items = &honest.inputs[0].script_sig;
        call.inputs[0].script_sig =
            [&[0x55], &condition.concat()[..], &[0x63], items, &[0x68]].concat();
        let txid = chain.broadcast(&call).unwrap_or_else(|error| panic!("{index}: {error}"));
        let current = first.follow(&chain).unwrap().current.unwrap();
        assert_eq!(current.state().total, 3, "{index}");
        assert_eq!(artifact.attach(&chain, (), OutPoint::new(txid, 0)).unwrap(), current);
    }
}

#[test]
fn attach_descends_through_calls_at_any_seat() {
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let (tokens, tills) = (built(Token, target), built(Till, target));
        let props = Takes { token: tokens.locking(&()).unwrap().id() };
        let mut till = alice.deploy(&tills, props.clone(), Total { total: 0 }, 1_000).unwrap();
        for _ in 0..2 {
            let token = alice.deploy(&tokens, (), (), 1_000).unwrap();
            till = alice.joint(&till, Take {}).with(&token, Burn {}).send().unwrap().next.unwrap();
            till = alice.call(&till, Skip {}).unwrap().next.unwrap();
        }
        assert_eq!(tills.attach(&chain, props, till.outpoint()).unwrap().state().total, 22);
    }
}

#[test]
fn forgotten_history_is_not_called_forgery() {
    let assert_short = |error: CallError| {
        assert!(!matches!(error, CallError::NotAnInstance { .. }), "{error}");
        assert!(error.to_string().contains("enough of the coin's history"), "{error}");
    };
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let artifact = built(Tally, target);
        let first = alice.deploy(&artifact, (), Total { total: 0 }, 1_000).unwrap();
        let second = alice.call(&first, Add { n: 1 }).unwrap().next.unwrap();
        let rigged = vec![second.coin().output.clone()];
        let forged = chain.mint(rigged).unwrap()[0].outpoint;
        alice.pay(&Address::for_key(target, bob.public()), 1_000).unwrap();
        chain.set_history_limit(Some(1));
        chain.mine(5);
        assert_eq!(chain.transaction(first.outpoint().txid), Ok(None));
        assert_short(artifact.attach(&chain, (), second.outpoint()).unwrap_err());
        let error = artifact.attach(&chain, (), forged).unwrap_err();
        assert!(matches!(error, CallError::NotAnInstance { .. }), "{error}");
    }
    let (chain, alice, _) = world(Target::OpCatLayer);
    let artifact = built(Named, chain.target());
    let first = alice.deploy(&artifact, (), Total { total: 0 }, 1_000).unwrap();
    let second = alice.call(&first, Bump {}).unwrap().next.unwrap();
    chain.set_history_limit(Some(1));
    chain.mine(5);
    assert_short(artifact.attach(&chain, (), second.outpoint()).unwrap_err());
}

contract! {
    Poll {
        props Voter { key: PubKey }
        state Total;
        method Vote { sig: Sig, n: Int<1, 10> } => |p, s, a, _| {
            next(expr!(Total { total: s.total + cond(check_sig(a.sig, p.key), 10, 1) * a.n }))
        };
    }
}

#[test]
fn what_only_the_loosest_rules_pass_is_read_too() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let (artifact, voter) = (built(Poll, chain.target()), Voter { key: alice.public() });
    let poll = alice.deploy(&artifact, voter, Total { total: 0 }, 1_000).unwrap();
    let signed =
        alice.sign(alice.draft(&poll, Vote { sig: Sig::absent(), n: 7 }).unwrap()).unwrap();
    type Edit = fn(&mut Vec<Vec<u8>>, &[u8]);
    let edits: [Edit; 3] = [
        |items, _| drop(items.splice(0..0, vec![vec![1]; 2_000])),
        |items, _| items.iter_mut().find(|item| **item == [7]).unwrap().push(0),
        |items, wrong| items.iter_mut().find(|item| item.is_empty()).unwrap().extend(wrong),
    ];
    for (index, edit) in edits.into_iter().enumerate() {
        let mut call = signed.clone();
        call.edit_items(|items| edit(items, &DataSig::by(&alice.key, b"another").0));
        let case = chain.spend_case(&call).unwrap();
        assert!(
            case.verify(Flags::Loose).is_ok() && case.verify(Flags::Strict).is_err(),
            "{index}"
        );
        let receipt = poll.observe(&call).unwrap_or_else(|error| panic!("{index}: {error}"));
        assert_eq!(receipt.args(), Some(Vote { sig: Sig::absent(), n: 7 }));
    }
}

contract! {
    Register {
        state Entry { key: PubKey, to: Address }
        method Enter { key: PubKey, to: Address } => |_, _, a, _| {
            next(expr!(Entry { key: a.key, to: a.to })).emit(a)
        };
    }
}

#[test]
fn rust_twins_hold_whatever_a_caller_can_store() {
    let off_curve = [&[2][..], &[0xff; 32]].concat();
    let p2wsh = [&[0, 32][..], &[7; 32]].concat();
    for &target in Target::all() {
        let ((chain, alice, _), artifact) = (world(target), built(Register, target));
        let entry = Entry { key: alice.public(), to: Address::p2pkh(alice.public()) };
        let first = alice.deploy(&artifact, (), entry, 1_000).unwrap();
        let mut coin = first.dynamic();
        for script in [p2wsh.clone(), vec![0x6a; 22]] {
            let args = named! { key: off_curve.clone(), to: script.clone() };
            let hostile = alice.draft(&coin, DynamicCall::new("enter", args)).unwrap();
            coin = alice.submit(hostile).unwrap().next.unwrap();
            let seen = first.follow(&chain).unwrap();
            let (last, state) = (seen.calls.last().unwrap(), seen.current.unwrap().state().clone());
            assert_eq!(
                (&state.key.as_bytes()[..], state.to.script()),
                (&off_curve[..], &script[..])
            );
            assert_eq!(last.events_of::<Enter>(), [last.args::<Enter>().unwrap()]);
            assert_eq!(state.to.to_string().parse(), Ok(state.to.clone()));
            artifact.attach_with_state(&chain, (), coin.outpoint(), state).unwrap();
        }
    }
}
