//! What the gallery's contracts pay, and their rules over time. The `gallery` example's own test
//! tries each of their cheats.

use covenantry::chain::Reason;
use covenantry::contracts::{
    airdrop, auction, counter, escrow, htlc, oracle_bet, ultimate, vault, wager,
};
use covenantry::prelude::*;
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::party::{FUNDS, Party, assert_refused, built, world};

#[test]
fn the_counter_carries_across_every_byte_boundary() {
    use counter::*;
    for &target in Target::all() {
        let (_, alice, _) = world(target);
        let artifact = built(Counter, target);
        let edges = [7, 8, 15, 16, 24, 31, 32, 48, 56]
            .into_iter()
            .flat_map(|bits| [(1 << bits) - 1, -(1 << bits)]);
        for count in edges.chain([0, -1, -i64::MAX, i64::MAX - 1]) {
            let counter = alice.deploy(&artifact, (), Count { count }, 1_000).unwrap();
            let next = alice.call(&counter, Increment {}).unwrap().next.unwrap();
            assert_eq!((next.state().count, next.value()), (count + 1, 1_000));
        }
    }
}

#[test]
fn the_auction_refunds_each_leader_and_pays_the_last_bid() {
    use auction::*;
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let [seller, first] = ["seller", "first"].map(Key::from_seed);
        let terms = Terms { auctioneer: seller.public(), deadline: 1_010 };
        let lead = Lead { leader: first.public().hash160() };
        let auction = alice.deploy(&built(Auction, target), terms, lead, 1_000).unwrap();

        let bid =
            bob.call(&auction, Bid { bidder: bob.public().hash160(), amount: 1_001 }).unwrap();
        assert_eq!(chain.balance(first.public()), 1_000);
        assert_eq!(chain.balance(bob.public()), FUNDS - 1_001 - bid.fee.unwrap());
        let bid = alice.call(&bid.next.unwrap(), Bid { bidder: [9; 20], amount: 1 << 25 }).unwrap();
        assert_eq!(bid.payouts(), [&TxOut::p2pkh(1_001, bob.public())]);

        let close =
            || alice.call(bid.next.as_ref().unwrap(), Close { auctioneer_sig: seller.sig() });
        chain.advance_to_height(1_009);
        assert!(matches!(close().unwrap_err().refusal().unwrap().reason, Reason::NotFinal { .. }));
        chain.mine(1);
        assert!(close().unwrap().next.is_none());
        assert_eq!(chain.balance(seller.public()), 1 << 25);
    }
}

#[test]
fn the_vault_pays_the_latest_destination_after_exactly_its_delay() {
    use vault::*;
    let (chain, alice, bob) = world(Target::Tapscript);
    let custody = Custody { owner: alice.public(), canceller: bob.public(), delay: 144 };
    let artifact = built(Vault, Target::Tapscript);
    let vault = alice.deploy(&artifact, custody, Status::IDLE, 70_000).unwrap();
    let request = |vault, to: &Party| {
        let request = Request { owner_sig: alice.sig(), destination: to.public().hash160() };
        alice.call(&vault, request).unwrap().next.unwrap()
    };
    let vault =
        bob.call(&request(vault, &alice), Cancel { cancel_sig: bob.sig() }).unwrap().next.unwrap();
    assert_eq!(vault.state(), &Status::IDLE);
    let vault = request(vault, &bob);

    chain.mine(142);
    let early = bob.call(&vault, Withdraw {}).unwrap_err();
    assert!(matches!(early.refusal().unwrap().reason, Reason::SequenceLocked { remaining: 1, .. }));
    chain.mine(1);
    let mut stale = alice.draft(&vault, Withdraw {}).unwrap();
    stale.outputs[0] = TxOut::p2pkh(70_000, alice.public());
    assert_refused(alice.submit(stale), Check::Outputs);
    assert_eq!(
        alice.call(&vault, Withdraw {}).unwrap().payouts(),
        [&TxOut::p2pkh(70_000, bob.public())]
    );
}

#[test]
fn an_htlc_claim_goes_where_the_receiver_says_and_reveals_the_secret() {
    use bitcoin::hashes::{Hash, sha256};
    use htlc::*;
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let hash = sha256::Hash::hash(&[5; 32]).to_byte_array();
        let swap = Swap { sender: alice.public(), receiver: bob.public(), hash, deadline: 2_000 };
        let lock = alice.deploy(&built(Htlc, target), swap, (), 50_000).unwrap();
        let mut draft =
            bob.draft(&lock, Claim { receiver_sig: bob.sig(), secret: [5; 32] }).unwrap();
        let shops = ["one", "two", "three"].map(|seed| Key::from_seed(seed).public());
        draft.outputs[0].value -= 31_000;
        draft.outputs.extend(shops.map(|shop| TxOut::p2pkh(10_000, shop)));
        bob.submit(draft).unwrap();
        assert_eq!(shops.map(|shop| chain.balance(shop)), [10_000; 3]);
        let seen = lock.follow(&chain).unwrap().calls.remove(0);
        assert_eq!(seen.args(), Some(Claim { receiver_sig: bob.sig(), secret: [5; 32] }));
        assert_eq!(seen.args::<Refund>(), None);
    }
}

#[test]
fn the_escrow_settles_for_any_two_or_three_and_no_fewer() {
    use escrow::*;
    for &target in Target::all() {
        let (_, payer, _) = world(target);
        let keys = ["buyer", "seller", "arbiter"].map(Key::from_seed);
        let [buyer, seller, arbiter] = keys.each_ref().map(Key::public);
        let artifact = built(Escrow, target);
        for signers in 0..8_u32 {
            for (verdict, payee) in [(Verdict::Release, seller), (Verdict::Refund, buyer)] {
                let escrow =
                    payer.deploy(&artifact, Parties { buyer, seller, arbiter }, (), 9_000).unwrap();
                let sigs = [0, 1, 2]
                    .map(|at| if signers >> at & 1 == 1 { keys[at].sig() } else { Sig::absent() });
                let result = payer.call(&escrow, Settle { verdict, sigs });
                match signers.count_ones() {
                    2.. => assert_eq!(result.unwrap().payouts(), [&TxOut::p2pkh(9_000, payee)]),
                    _ => assert_refused(result, Check::Named("two signed")),
                }
            }
        }
    }
}

#[test]
fn the_oracle_bet_pays_by_the_attested_price() {
    use oracle_bet::*;
    let (_, alice, bob) = world(Target::OpCatLayer);
    let oracle = Key::from_seed("oracle");
    let artifact = built(OracleBet, Target::OpCatLayer);
    let (over, under) = (alice.public(), bob.public());
    let terms =
        Bet { oracle: oracle.public(), event: [3; 32], strike: 128, over, under, deadline: 0 };
    let deploy = || alice.deploy(&artifact, terms.clone(), (), 701).unwrap();
    for (price, winner) in [(0, under), (128, under), (129, over), (u32::MAX, over)] {
        let oracle_sig = DataSig::by(&oracle, &attestation([3; 32], price));
        let receipt = alice.call(&deploy(), Settle { price: price.into(), oracle_sig }).unwrap();
        assert_eq!(receipt.payouts(), [&TxOut::p2pkh(701, winner)]);
    }
    let expired = bob.call(&deploy(), Expire {}).unwrap();
    assert_eq!(expired.payouts(), [&TxOut::p2pkh(351, over), &TxOut::p2pkh(350, under)]);
}

#[test]
fn the_airdrop_pays_each_grant_once_in_any_order() {
    use airdrop::*;
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let mut tree = Grants::new([b""; 0]).unwrap();
        let grants = [65_535, 0, 40_000, 1].map(|index: u64| {
            let key = Key::from_seed(&index.to_string()).public();
            let grant = Grant { recipient: key.hash160(), amount: 1_000 + index as i64 };
            tree.set(index, grant.leaf()).unwrap();
            (index, key, grant)
        });
        let total = grants.iter().map(|(.., grant)| grant.amount as u64).sum();
        let artifact = built(Airdrop, target);
        let mut airdrop =
            Some(alice.deploy(&artifact, (), Unclaimed { root: tree.root() }, total).unwrap());
        for (index, key, grant) in grants {
            let claim = Claim { grant: grant.clone(), proof: tree.proof(index).unwrap() };
            let receipt = alice.call(&airdrop.unwrap(), claim).unwrap();
            assert_eq!(chain.balance(key), grant.amount as u64);
            assert_eq!(receipt.events_of::<Grant>(), [grant]);
            tree.set(index, b"").unwrap();
            airdrop = receipt.next;
            assert!(airdrop.iter().all(|rest| rest.state().root == tree.root()));
        }
        assert!(airdrop.is_none() && tree.proof(65_536).is_err());
    }
}

fn staked(
    target: Target,
) -> (std::sync::Arc<MemoryProvider>, Party, Party, Instance<wager::Wager>) {
    let (chain, alice, bob) = world(target);
    let terms = wager::Match { alice: alice.public(), bob: bob.public(), period: 10 };
    let artifact = built(wager::Wager, target);
    let stakes = [(bob.public(), 20_000)];
    let mut joint = alice
        .draft_deployment(&artifact, terms, wager::Game::start(1_010), 40_000, &stakes)
        .unwrap();
    joint.sign(&alice.key).unwrap();
    assert!(joint.send(&chain).is_err(), "Bob has not signed");
    joint.sign(&bob.key).unwrap();
    let game = joint.send(&chain).unwrap();
    assert_eq!(chain.balance(bob.public()), FUNDS - 20_000);
    (chain, alice, bob, game)
}

#[test]
fn a_backdated_wager_move_does_not_shorten_the_next_turn() {
    use wager::*;
    for &target in Target::all() {
        let (chain, alice, bob, game) = staked(target);
        let mut draft = alice.draft(&game, Move { player_sig: alice.sig(), n: 4 }).unwrap();
        draft.lock_time = 1;
        let receipt = alice.submit(draft).unwrap();
        assert_eq!(receipt.payouts(), [&TxOut::p2pkh(NOTICE, bob.public())]);
        let game = receipt.next.unwrap();
        assert_eq!((game.state().deadline, game.value()), (1_020, 40_000));

        let forfeit = || alice.call(&game, Forfeit { waiting_sig: alice.sig() });
        chain.advance_to_height(1_019);
        assert_eq!(forfeit().unwrap_err().failed_check(), Some(Check::TimeLock));
        chain.mine(1);
        assert_eq!(forfeit().unwrap().payouts(), [&TxOut::p2pkh(40_000, alice.public())]);
    }
}

#[test]
fn a_last_moment_wager_move_leaves_the_other_player_a_whole_period() {
    use wager::*;
    for &target in Target::all() {
        let (chain, alice, bob, game) = staked(target);
        chain.advance_to_height(1_009);
        assert!(bob.call(&game, Forfeit { waiting_sig: bob.sig() }).is_err());
        let game = alice.call(&game, Move { player_sig: alice.sig(), n: 4 }).unwrap().next.unwrap();
        assert_eq!(game.state().deadline, i64::from(chain.height()) + 10);
        chain.mine(9);
        assert!(alice.call(&game, Forfeit { waiting_sig: alice.sig() }).is_err());
        let game = bob.call(&game, Move { player_sig: bob.sig(), n: 0 }).unwrap().next.unwrap();

        let cancelled =
            bob.call(&game, Cancel { alice_sig: alice.sig(), bob_sig: bob.sig() }).unwrap();
        assert_eq!(
            cancelled.payouts(),
            [&TxOut::p2pkh(20_000, alice.public()), &TxOut::p2pkh(20_000, bob.public())]
        );
    }
}

/// Ultimate Tic-Tac-Toe from its rules, with nothing stored that the cells imply.
#[derive(Default)]
struct Model {
    cells: [[i64; 9]; 9],
    last_cell: Option<usize>,
    moves: i64,
}

fn owner(cells: [i64; 9]) -> i64 {
    let three = |start: usize, step: usize| {
        (1..=2).find(|mark| (0..3).all(|n| cells[start + n * step] == *mark))
    };
    let lines = [(0, 1), (3, 1), (6, 1), (0, 3), (1, 3), (2, 3), (0, 4), (2, 2)];
    lines.into_iter().find_map(|(start, step)| three(start, step)).unwrap_or(0)
}

impl Model {
    fn is_open(&self, board: usize) -> bool {
        owner(self.cells[board]) == 0 && self.cells[board].contains(&0)
    }

    fn legal(&self) -> Vec<(usize, usize)> {
        let forced = self.last_cell.filter(|board| self.is_open(*board));
        let boards = (0..9)
            .filter(|board| self.is_open(*board) && forced.is_none_or(|forced| forced == *board));
        boards
            .flat_map(|b| (0..9).map(move |c| (b, c)))
            .filter(|&(b, c)| self.cells[b][c] == 0)
            .collect()
    }
}

#[test]
fn ultimate_agrees_with_a_plain_model_over_random_games() {
    use ultimate::*;
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let artifact = built(Ultimate, target);
        let players = Players { alice: alice.public(), bob: bob.public() };
        let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
        let mut below = |bound: usize| random.next_u32() as usize % bound;
        let mut unseen = vec![0, 1, 2];
        while !unseen.is_empty() {
            let mut game = alice.deploy(&artifact, players.clone(), Game::START, 10_001).unwrap();
            let mut model = Model::default();
            let last = loop {
                let (player, legal) =
                    (if model.moves % 2 == 0 { &alice } else { &bob }, model.legal());
                let (board, cell) =
                    if below(4) == 0 { (below(10), below(10)) } else { legal[below(legal.len())] };
                let result = player.call(
                    &game,
                    Move { player_sig: player.sig(), board: board as i64, cell: cell as i64 },
                );
                if !legal.contains(&(board, cell)) {
                    assert!(result.unwrap_err().script_failure().is_some());
                    continue;
                }
                model.cells[board][cell] = 1 + model.moves % 2;
                (model.last_cell, model.moves) = (Some(cell), model.moves + 1);
                let receipt = result.unwrap();
                if owner(model.cells.map(owner)) != 0 || model.legal().is_empty() {
                    break receipt;
                }
                game = receipt.next.unwrap();
                assert_eq!(game.state().boards, model.cells);
            };
            let winner = owner(model.cells.map(owner));
            let shares = [[5_001, 5_000], [10_001, 0], [0, 10_001]][winner as usize];
            let paid = shares.into_iter().zip([&alice, &bob]).filter(|(share, _)| *share > 0);
            let expected: Vec<_> =
                paid.map(|(share, party)| TxOut::p2pkh(share, party.public())).collect();
            assert_eq!((last.payouts(), &last.next), (expected.iter().collect(), &None));
            unseen.retain(|outcome| *outcome != winner);
            if unseen.is_empty() {
                assert_eq!(
                    artifact.attach(&chain, players.clone(), game.outpoint()).unwrap(),
                    game
                );
            }
        }
    }
}
