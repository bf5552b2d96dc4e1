use covenantry::check::{Coverage, Explorer};
use covenantry::contracts::board::{LINES, Players};
use covenantry::contracts::wager;
use covenantry::prelude::*;

use super::broken::*;
use super::subtle::*;
use crate::party::*;

#[test]
fn a_whole_game_is_counted_alike_on_any_threads_and_a_cut_search_proves_nothing() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let players = Players { alice: alice.public(), bob: bob.public() };
        let game = alice.deploy(&built(Nim, target), players, HEAP, 5_000).unwrap();
        let explorer = || {
            Explorer::new(&chain, &game)
                .signer("alice", &alice.key)
                .signer("bob", &bob.key)
                .payout_invariant("the pot is paid whole", |before, paid| {
                    paid[0].value == before.value()
                })
        };
        let coverage = Coverage::new();
        let found = coverage.record(|| explorer().threads(3).run()).unwrap();
        found.assert_holds();
        coverage.assert_complete();
        assert_eq!(
            (found.states, found.accepted, found.exits, found.refused),
            (8, 14, 4, 8 * 12 - 14)
        );
        let stuck: Vec<_> = found
            .stuck
            .iter()
            .map(|each| (each.silent.as_deref(), each.trail.calls.len()))
            .collect();
        assert_eq!(stuck, [(Some("alice"), 0), (Some("bob"), 0)]);
        assert_eq!(found.to_dot(), explorer().threads(1).run().unwrap().to_dot());
        assert!(
            found.to_dot().contains("0 -> 1 [label=\"take { sig: signature by alice, n: 1 }\"]")
        );

        for cut in [explorer().max_states(2), explorer().max_calls(30)] {
            let cut = cut.run().unwrap();
            assert!(
                cut.states == 2 && !cut.is_complete() && cut.to_string().contains("PARTIAL"),
                "{cut}"
            );
            assert!(
                std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| cut.assert_holds()))
                    .is_err()
            );
        }
    }
}

#[test]
fn a_missing_line_is_found_by_the_shortest_game_which_replays() {
    let (chain, alice, bob) = world(Target::OpCatLayer);
    let players = Players { alice: alice.public(), bob: bob.public() };
    let start = Game { board: [2, 2, 1, 0, 0, 0, 0, 0, 0], is_alice_turn: true };
    let game = alice.deploy(&built(MissingLine, chain.target()), players, start, 5_000).unwrap();
    let has_line = |game: &Instance<MissingLine>| {
        LINES.iter().any(|line| line.iter().all(|cell| game.state().board[*cell] == 1))
    };
    let explorer = Explorer::new(&chain, &game).signer("alice", &alice.key).signer("bob", &bob.key);
    let found = explorer
        .domain("mark", "n", [3, 4, 6])
        .invariant("a line ends the game", |game| !has_line(game))
        .run()
        .unwrap();
    let [violation] = &found.violations[..] else { panic!("{found}") };
    assert_eq!((&*violation.rule, violation.trail.calls.len()), ("a line ends the game", 3));
    let receipts = violation.trail.replay(&chain, &alice.key, &game).unwrap();
    assert!(has_line(receipts[2].next.as_ref().unwrap()));
}

#[test]
fn an_unbounded_index_breaks_an_invariant_and_leads_to_dead_ends() {
    let (chain, alice, _) = world(Target::OpCatLayer);
    let dark = Lamps { lit: [false; 2], count: 0 };
    let lamps = alice.deploy(&built(UnboundedIndex, chain.target()), (), dark, 5_000).unwrap();
    let explorer = || {
        Explorer::new(&chain, &lamps)
            .transition_invariant("a call lights a lamp", |before, receipt| {
                receipt.next.as_ref().unwrap().state().lit != before.state().lit
            })
    };
    let found = explorer().domain("light", "n", -1..=2).run().unwrap();
    assert_eq!(
        found.violations[0].trail.calls,
        vec![DynamicCall::new("light", named! { n: -1 }); 2]
    );
    assert_eq!((&found.stuck[0].silent, found.stuck[0].count), (&None, found.states));

    let error = |explorer: Explorer<_>| explorer.run().unwrap_err().to_string();
    assert!(error(explorer()).contains(".domain(\"light\", \"n\", ..)"));
    assert!(error(explorer().domain("light", "m", [1])).contains("an argument `m`"));
    assert!(error(explorer().domain("light", "n", 0..i64::MAX)).contains("over 100000 calls"));
}

#[test]
fn a_short_payout_breaks_an_invariant_over_payouts() {
    let (chain, alice, _) = world(Target::Tapscript);
    let coin = alice
        .deploy(&built(ShortPayout, chain.target()), Owner { owner: alice.public() }, (), 5_000)
        .unwrap();
    let explorer = Explorer::new(&chain, &coin)
        .payout_invariant("whole", |before, paid| paid[0].value == before.value());
    assert_eq!(explorer.run().unwrap().violations[0].rule, "whole");
}

#[test]
fn a_payout_of_dust_is_reported_as_not_relayed() {
    let (chain, alice, _) = world(Target::Tapscript);
    let coin = alice
        .deploy(&built(Shadowed, chain.target()), Owner { owner: alice.public() }, (), 5_000)
        .unwrap();
    let explore = || {
        let explorer = Explorer::new(&chain, &coin).signer("alice", &alice.key);
        explorer.domain("draw", "wait", [0]).domain("draw", "memo", [*b"memo"]).run().unwrap()
    };
    let found = explore();
    let [violation] = &found.violations[..] else { panic!("{found}") };
    let text = violation.to_string();
    for part in ["is relayed", "signature by alice", "is dust: 100 sats", "set_policy(false)"] {
        assert!(text.contains(part), "{text}");
    }
    chain.set_policy(false);
    explore().assert_holds();
}

#[test]
fn a_search_in_which_nothing_can_be_signed_proves_nothing() {
    let (chain, alice, bob) = world(Target::OpCatLayer);
    let players = Players { alice: alice.public(), bob: bob.public() };
    let game = alice.deploy(&built(Nim, chain.target()), players, HEAP, 5_000).unwrap();
    let explorer = || Explorer::new(&chain, &game);
    let error = explorer().run().unwrap_err().to_string();
    assert!(error.starts_with("nobody signs `sig` in `take`"), "{error}");
    let found = explorer().signer("bob", &bob.key).run().unwrap();
    assert!(found.gaps[0].starts_with("no call was accepted"), "{found}");
    assert!(explorer().domain("take", "sig", [alice.sig()]).run().unwrap().is_complete());
}

#[test]
fn each_time_lock_is_tried_unmet_and_one_that_is_never_due_is_no_violation() {
    let (chain, alice, _) = world(Target::Tapscript);
    let owner = Owner { owner: alice.public() };
    let coin = alice.deploy(&built(ThreeLocks, chain.target()), owner, (), 5_000).unwrap();
    let explorer = Explorer::new(&chain, &coin).domain("wait", "until", [2_000_000_000, u32::MAX]);
    let coverage = Coverage::new();
    let found = coverage.record(|| explorer.run()).unwrap();
    found.assert_holds();
    assert_eq!((found.accepted, found.refused), (1, 1));
    coverage.assert_complete();
}

#[test]
fn time_locks_are_waited_out_so_that_nobody_can_freeze_a_wager() {
    for &target in Target::all() {
        let (chain, alice, bob) = world(target);
        let terms = wager::Match { alice: alice.public(), bob: bob.public(), period: 10 };
        let late = wager::Game {
            board: [1, 2, 1, 1, 2, 2, 2, 0, 0],
            is_alice_turn: true,
            deadline: 5_000,
        };
        let game = alice.deploy(&built(wager::Wager, target), terms, late, 5_000).unwrap();
        let explorer =
            Explorer::new(&chain, &game).signer("alice", &alice.key).signer("bob", &bob.key);
        let found = explorer.domain("move", "n", 6..9).run().unwrap();
        found.assert_never_stuck();
        assert_eq!(found.states, 3);
    }
}

#[test]
fn a_method_with_companions_is_declined_aloud() {
    let (chain, alice, bob) = world(Target::OpCatLayer);
    let props =
        Umpire { nim: [1; 32], players: Players { alice: alice.public(), bob: bob.public() } };
    let coin = alice.deploy(&built(Credulous, chain.target()), props, (), 5_000).unwrap();
    let found = Explorer::new(&chain, &coin).run().unwrap();
    assert_eq!(found.gaps, ["`settle` runs beside other contracts, and was not tried"]);
    assert!(found.stuck.is_empty());
}

contract! {
    Meter {
        state Reading { valve: Hash256, level: Int<0, 2> }
        method Rise {} => |_, reading, _, _| next(expr!(Reading { level: reading.level + 1, ..reading }));
        method Drain {} => |_, reading, _, ctx| {
            let valve: Companion<Valve> = ctx.companion(1, reading.valve);
            any_outputs().check("it is wide", valve.value().ge(reading.level + 1_000))
        };
    }
}

contract! {
    Valve {
        props Fitting { meter: Hash256 }
        method Open {} => |fitting, _, _, ctx| {
            ctx.seat(1, 0);
            let _: Companion<Meter> = ctx.companion(0, fitting.meter);
            any_outputs()
        };
    }
}

#[test]
fn companions_are_explored_and_calls_that_leave_no_room_are_no_violation() {
    for &target in Target::all() {
        let (chain, alice, _) = world(target);
        let meters = built(Meter, target);
        let fitting = Fitting { meter: meters.locking(&()).unwrap().id() };
        let valve = alice.deploy(&built(Valve, target), fitting, (), 1_001).unwrap();
        let reading = Reading { valve: valve.locking().id(), level: 0 };
        let meter = alice.deploy(&meters, (), reading, 5_000).unwrap();
        let found = Explorer::new(&chain, &meter).with(&valve).run().unwrap();
        found.assert_holds();
        assert_eq!(found.exits, 2, "{found}");
    }
}

#[test]
fn a_refused_call_that_nobody_could_pay_for_changes_nothing() {
    use covenantry::contracts::auction::{Auction, Lead, Terms};
    let (chain, alice, _) = world(Target::OpCatLayer);
    let terms = Terms { auctioneer: alice.public(), deadline: 2_000 };
    let (artifact, lead) = (built(Auction, chain.target()), Lead { leader: [1; 20] });
    let auction = alice.deploy(&artifact, terms, lead, 1_000).unwrap();
    let bid = |amount: i64| DynamicCall::new("bid", named! { bidder: [2_u8; 20], amount: amount });
    let bids = [bid(800_000_000_000_000), bid(400_000_000_000_000)];
    assert_eq!(Explorer::new(&chain, &auction).play(&bids).unwrap(), None);
}
