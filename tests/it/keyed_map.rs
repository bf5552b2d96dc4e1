//! A keyed map, against a `BTreeMap`.

use std::collections::BTreeMap;

use covenantry::prelude::*;

use crate::party::*;

record! {
    Note { size: Int<-5, 300>, text: Bytes<0, 4>, is_read: bool }
}

type Notes = KeyedMap<Note, 2>;

contract! {
    Board {
        state Pinned { root: Hash256 }
        method Put { key: KeyHash, note: Option<Note>, proofs: [MapProof<Note, 2>; 1] } => |_, pinned, args, _| {
            let mut notes = Map::open("notes", pinned.root, args.proofs);
            notes.update(args.key, |_| args.note);
            next(expr!(Pinned { root: notes.root() }))
        };
        method Look { key: KeyHash, note: Option<Note>, proofs: [MapProof<Note, 2>; 1] } => |_, pinned, args, _| {
            let found = Map::open("notes", pinned.root, args.proofs).get(args.key);
            next(pinned).check("it is so", found.eq(args.note))
        };
    }
}

const FALSE_PROOF: Check<'_> = Check::Named("the proofs for notes are right");

/// The least and greatest, and neighbours that differ at either end.
fn keys() -> [KeyHash; 4] {
    let with = |at: usize| std::array::from_fn(|index| u8::from(index == at));
    [[0; 20], [0xff; 20], with(0), with(19)]
}

fn note(size: i64) -> Option<Note> {
    Some(Note { size, text: vec![7; size.unsigned_abs() as usize % 5], is_read: size % 2 == 0 })
}

#[test]
fn a_map_agrees_with_a_model_and_is_rebuilt_from_the_chain() {
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let (mut notes, mut model, mut dice) =
            (Notes::new("notes"), BTreeMap::new(), fastrand::Rng::with_seed(1));
        let first =
            alice.deploy(&built(Board, target), (), Pinned { root: notes.root() }, 1_000).unwrap();
        let (mut board, mut times_full) = (first.clone(), 0);
        // The first rounds fill the map, and later ones change, remove and insert again.
        for round in 0..14 {
            let key = keys()[if round < 4 { round } else { dice.usize(..4) }];
            let new = if round < 4 || dice.bool() { note(dice.i64(-5..=300)) } else { None };
            let look = |note: Option<Note>| {
                notes.prove(&board, |proofs| Look { key, note: note.clone(), proofs }).unwrap()
            };
            let known: Option<Note> = model.get(&key).cloned();
            let wrong = if known.is_some() { None } else { note(1) };
            assert_refused(alice.call(&board, look(wrong)), Check::Named("it is so"));
            board = alice.call(&board, look(known)).unwrap().next.unwrap();

            let put = notes.prove(&board, |proofs| Put { key, note: new.clone(), proofs });
            if model.len() == 3 && !model.contains_key(&key) {
                assert!(put.unwrap_err().to_string().contains("no free slot"));
                times_full += 1;
                continue;
            }
            let receipt = alice.call(&board, put.unwrap()).unwrap();
            notes.apply(&receipt).unwrap();
            board = receipt.next.unwrap();
            model.remove(&key);
            model.extend(new.map(|new| (key, new)));
            assert_eq!(notes.root(), board.state().root);
            chain.mine(1);
        }
        assert!(times_full > 0);
        let mut rebuilt = Notes::new("notes");
        assert_eq!(rebuilt.follow(&first, &chain).unwrap(), Some(board));
        assert_eq!(
            rebuilt.iter().map(|(key, note)| (key, note.clone())).collect::<BTreeMap<_, _>>(),
            model
        );
    }
}

#[test]
fn no_other_keys_proof_hides_an_entry_or_takes_its_slot() {
    for &target in Target::all() {
        let (_, alice, _) = world(target);
        let mut notes = Notes::new("notes");
        let mut board =
            alice.deploy(&built(Board, target), (), Pinned { root: notes.root() }, 1_000).unwrap();
        for key in [keys()[2], keys()[3]] {
            let put = notes.prove(&board, |proofs| Put { key, note: note(3), proofs }).unwrap();
            let receipt = alice.call(&board, put).unwrap();
            notes.apply(&receipt).unwrap();
            board = receipt.next.unwrap();
        }
        let misnamed =
            Notes::new("note").prove(&board, |proofs| Look { key: [0; 20], note: None, proofs });
        assert!(misnamed.unwrap_err().to_string().contains("`Board` opens no map named `note`"));
        for other in [keys()[0], keys()[1], keys()[3]] {
            let look =
                notes.prove(&board, |proofs| Look { key: other, note: None, proofs }).unwrap();
            if other != keys()[0] {
                assert_refused(alice.call(&board, Look { key: keys()[2], ..look }), FALSE_PROOF);
            }
            let put =
                notes.prove(&board, |proofs| Put { key: other, note: note(4), proofs }).unwrap();
            assert_refused(alice.call(&board, Put { key: keys()[2], ..put }), FALSE_PROOF);
        }
    }
}

#[test]
fn an_access_without_a_proof_is_a_build_error() {
    let args = Type::record("Args", [("proofs", <[MapProof<bool, 2>; 1]>::ty())]);
    let greedy = Definition::new("Greedy").method("m", args, |_, _, args, _| {
        let mut flags =
            Map::open("flags", [0_u8; 32], args.field::<[MapProof<bool, 2>; 1]>("proofs"));
        flags.insert([1_u8; 20], true);
        any_outputs().evaluate(flags.remove([1_u8; 20]).before)
    });
    assert!(
        greedy
            .validate()
            .unwrap_err()
            .to_string()
            .contains("`flags` has more accesses than proofs")
    );
}
