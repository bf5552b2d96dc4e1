use bitcoin::hashes::{Hash, sha256};
use covenantry::check::{Adversary, Attack};
use covenantry::contracts::tictactoe_compact::{Game, Move, Players, TicTacToe};
use covenantry::prelude::*;
use covenantry::{Abi, Draft};

use super::broken::{self, *};
use super::subtle::*;
use crate::party::*;

fn attack<C: Abi>(draft: Result<Draft<C>, CallError>) -> Attack {
    Adversary::new().bytes_per_item(1).attack(&draft.unwrap()).unwrap()
}

#[test]
fn a_stranger_robs_each_broken_contract() {
    for &target in Target::all() {
        let (_, alice, bob) = world(target);
        let (owner, to) = (Owner { owner: alice.public() }, bob.public().hash160());
        let unsigned =
            alice.deploy(&built(MissingSignature, target), owner.clone(), (), 5_000).unwrap();
        let short = alice.deploy(&built(ShortPayout, target), owner.clone(), (), 5_000).unwrap();
        let own_key = alice.deploy(&built(OwnKey, target), (), (), 5_000).unwrap();
        let cheque = alice.deploy(&built(BlankCheque, target), owner, (), 5_000).unwrap();
        let puzzle = Puzzle { hash: sha256::Hash::hash(b"open").to_byte_array() };
        let secret = alice.deploy(&built(BareSecret, target), puzzle, (), 5_000).unwrap();
        let attacks = [
            (attack(alice.draft(&unsigned, Sweep { sig: alice.sig() })), 5_000),
            (attack(alice.draft(&short, Release {})), 1_000),
            (
                attack(
                    alice.draft(&own_key, broken::Open { sig: alice.sig(), key: alice.public() }),
                ),
                5_000,
            ),
            (attack(alice.draft(&cheque, Pay { sig: alice.sig(), to })), 5_000),
            (attack(alice.draft(&secret, Solve { secret: *b"open", to })), 5_000),
        ];
        for (found, gain) in attacks {
            let theft = found
                .harmful
                .iter()
                .find(|each| each.why == format!("a stranger gains {gain} sats"));
            assert!(theft.is_some_and(|theft| theft.case.is_some()), "{found}");
        }
    }
}

#[test]
fn another_winning_cell_is_harmless_malleability_and_every_byte_is_tried() {
    for &target in Target::all() {
        let (_, alice, bob) = world(target);
        let players = Players { alice: alice.public(), bob: bob.public() };
        let board = [1, 2, 1, 2, 1, 2, 0, 0, 0];
        let game = alice
            .deploy(&built(TicTacToe, target), players, Game { board, is_alice_turn: true }, 5_000)
            .unwrap();
        let draft = alice.draft(&game, Move { player_sig: Sig::of(alice.public()), n: 6 }).unwrap();
        assert!(
            Adversary::new().attack(&draft).unwrap_err().to_string().contains("needs a signature")
        );

        let adversary = Adversary::new().holding(&alice.key).holding(&bob.key);
        let found = adversary.attack(&draft).unwrap();
        found.assert_harmless();
        assert!(
            found.harmless.iter().any(|each| each.cheat.contains("`args.n` becomes 8")),
            "{found}"
        );
        assert!(found.refused > alice.sign(draft).unwrap().items().concat().len());

        let illegal = alice.draft(&game, Move { player_sig: alice.sig(), n: 0 }).unwrap();
        assert!(
            adversary.attack(&illegal).unwrap_err().to_string().contains("needs a valid spend")
        );
    }
}

#[test]
fn a_commitment_that_opens_in_two_ways_is_harmful() {
    for &target in Target::all() {
        let (_, alice, bob) = world(target);
        let props = Commitment {
            hash: sha256::Hash::hash(b"wordsalt").to_byte_array(),
            players: Players { alice: alice.public(), bob: bob.public() },
        };
        let coin = alice.deploy(&built(Commitments, target), props, (), 5_000).unwrap();
        let (word, salt) = (|| b"word".to_vec(), || b"salt".to_vec());
        let found = attack(alice.draft(&coin, Loose { word: word(), salt: salt() }));
        let [survivor] = &found.harmful[..] else { panic!("{found}") };
        assert_eq!(survivor.cheat, "bytes move between `args.word` and `args.salt`");
        attack(alice.draft(&coin, Tight { word: word(), salt: *b"salt" })).assert_harmless();
        attack(alice.draft(&coin, Post { word: word(), salt: salt() })).assert_harmless();
    }
}

#[test]
fn an_event_that_a_stranger_can_change_in_a_signed_call_is_harmful() {
    for &target in Target::all() {
        let (_, alice, _) = world(target);
        let owner = Owner { owner: alice.public() };
        let coin = alice.deploy(&built(Ballot, target), owner, (), 5_000).unwrap();
        let found = attack(alice.draft(&coin, Vote { sig: alice.sig(), is_yes: true }));
        let [survivor] = &found.harmful[..] else { panic!("{found}") };
        assert!(survivor.why.starts_with("a stranger changes an event"), "{found}");
    }
}
