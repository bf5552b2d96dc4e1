//! The game's tests, for whichever phrasing the parent module calls `contract`.

use std::sync::{Arc, LazyLock};

use covenantry::chain::{Flags, MAX_MONEY, Reason};
use covenantry::contracts::board::LINES;
use covenantry::ir::Sighash;
use covenantry::prelude::*;
use covenantry::{Draft, Receipt};

use super::contract::{Game, Move, Players, TicTacToe};
use super::{OCCUPIED, OFF_THE_BOARD, UNSIGNED};
use crate::party::{Party, assert_refused, built, world};

const POT: u64 = 10_001;
/// Alice wins with cell 2.
const NEARLY_WON: Game = Game { board: [1, 1, 0, 2, 2, 0, 0, 0, 0], is_alice_turn: true };
/// Alice draws with cell 8.
const NEARLY_DRAWN: Game = Game { board: [1, 2, 1, 1, 2, 2, 2, 1, 0], is_alice_turn: true };
/// A move for each ending, in their order.
const ENDINGS: [(Game, i64); 3] = [(NEARLY_WON, 2), (NEARLY_DRAWN, 8), (Game::START, 4)];

static ARTIFACTS: LazyLock<Vec<Artifact<TicTacToe>>> =
    LazyLock::new(|| Target::all().iter().map(|&target| built(TicTacToe, target)).collect());

struct Table {
    artifact: &'static Artifact<TicTacToe>,
    chain: Arc<MemoryProvider>,
    alice: Party,
    bob: Party,
}

fn tables() -> impl Iterator<Item = Table> {
    ARTIFACTS.iter().map(|artifact| {
        let (chain, alice, bob) = world(artifact.target());
        Table { artifact, chain, alice, bob }
    })
}

/// Tables with a miner who ignores relay policy, so that only consensus protects the pot.
fn lawless_tables() -> impl Iterator<Item = Table> {
    tables().inspect(|table| table.chain.set_policy(false))
}

fn tapscript() -> Table {
    lawless_tables().find(|table| table.artifact.target() == Target::Tapscript).unwrap()
}

impl Table {
    fn deploy_with(&self, state: Game, pot: u64) -> Instance<TicTacToe> {
        let players = Players { alice: self.alice.public(), bob: self.bob.public() };
        self.alice.deploy(self.artifact, players, state, pot).unwrap()
    }

    fn deploy(&self, state: Game) -> Instance<TicTacToe> {
        self.deploy_with(state, POT)
    }

    fn by_turn(&self, game: &Instance<TicTacToe>, n: i64) -> Move {
        let player = if game.state().is_alice_turn { &self.alice } else { &self.bob };
        Move { player_sig: player.sig(), n }
    }

    fn draft(&self, game: &Instance<TicTacToe>, n: i64) -> Draft<TicTacToe> {
        self.alice.draft(game, self.by_turn(game, n)).unwrap()
    }

    fn play(&self, game: &Instance<TicTacToe>, moves: &[i64]) -> Receipt<TicTacToe> {
        let receipt = self.alice.submit(self.draft(game, moves[0])).unwrap();
        match &moves[1..] {
            [] => receipt,
            rest => self.play(receipt.next.as_ref().expect("the game ended early"), rest),
        }
    }

    /// The tampered move is refused, and the same move untouched would be accepted.
    #[track_caller]
    fn refuses(
        &self,
        (state, n): (Game, i64),
        check: Check,
        tamper: impl FnOnce(&mut Draft<TicTacToe>),
    ) {
        let mut draft = self.draft(&self.deploy(state), n);
        let honest = self.alice.sign(draft.clone()).unwrap();
        tamper(&mut draft);
        assert_refused(self.alice.submit(draft), check);
        self.chain.check(&honest).unwrap();
    }
}

#[test]
fn a_move_marks_a_cell_and_keeps_the_pot() {
    for table in tables() {
        let game = table.deploy(Game::START);
        let next = table.play(&game, &[4]).next.unwrap();
        assert_eq!(
            next.state(),
            &Game { board: [0, 0, 0, 0, 1, 0, 0, 0, 0], is_alice_turn: false }
        );
        assert_eq!((next.value(), next.locking()), (POT, game.locking()));
        assert_eq!(table.chain.coins(game.locking().script()).unwrap(), [next.coin().clone()]);
        let attached = table.artifact.attach(&table.chain, game.props(), next.outpoint()).unwrap();
        assert_eq!(attached, next);
    }
}

#[test]
fn each_player_wins_on_each_line_by_each_of_its_cells() {
    for table in tables() {
        for (mark, winner) in [(1, &table.alice), (2, &table.bob)] {
            for (line, last) in LINES.into_iter().flat_map(|line| line.map(|last| (line, last))) {
                let board = std::array::from_fn(|cell| {
                    mark * i64::from(line.contains(&cell) && cell != last)
                });
                let game = table.deploy(Game { board, is_alice_turn: mark == 1 });
                let receipt = table.play(&game, &[last as i64]);
                assert_eq!(receipt.payouts(), [&TxOut::p2pkh(POT, winner.public())]);
                assert!(receipt.next.is_none());
            }
        }
    }
}

#[test]
fn a_line_on_the_ninth_move_wins_and_does_not_draw() {
    for table in tables() {
        let receipt = table.play(&table.deploy(Game::START), &[0, 1, 2, 3, 4, 5, 7, 6, 8]);
        assert_eq!(receipt.payouts(), [&TxOut::p2pkh(POT, table.alice.public())]);
    }
}

#[test]
fn a_whole_game_can_be_drawn() {
    for table in tables() {
        let receipt = table.play(&table.deploy(Game::START), &[0, 1, 2, 4, 3, 5, 7, 6, 8]);
        let halves =
            [TxOut::p2pkh(5_001, table.alice.public()), TxOut::p2pkh(5_000, table.bob.public())];
        assert_eq!(receipt.payouts(), halves.each_ref());
    }
}

#[test]
fn draws_pay_exactly_on_odd_even_small_and_huge_pots() {
    let around = [24, 25, 31, 32, 33, 48]
        .into_iter()
        .flat_map(|bits| (0..3).map(move |d| (1 << bits) + d - 1));
    for pot in around.chain([1_092, 1_093, MAX_MONEY - 200_000_001, MAX_MONEY - 200_000_000]) {
        for table in tables() {
            table.chain.fund(table.alice.public(), pot).unwrap();
            let game = table.deploy_with(NEARLY_DRAWN, pot);
            let mut greedy = table.draft(&game, 8);
            greedy.outputs[0].value += 1;
            greedy.outputs[1].value -= 1;
            assert_refused(table.alice.submit(greedy), Check::Outputs);
            let paid: Vec<_> =
                table.play(&game, &[8]).payouts().iter().map(|out| out.value).collect();
            assert_eq!(paid, [pot - pot / 2, pot / 2]);
        }
    }
}

#[test]
fn winnings_can_be_spent_onward() {
    for table in tables() {
        let [winner, shop] = ["winner", "shop"].map(Key::from_seed);
        let players = Players { alice: winner.public(), bob: table.bob.public() };
        let game = table.bob.deploy(table.artifact, players, NEARLY_WON, POT).unwrap();
        table.bob.call(&game, Move { player_sig: winner.sig(), n: 2 }).unwrap();
        assert_eq!(table.chain.balance(winner.public()), POT);
        Wallet::new(&table.chain, &winner).pay(&Address::p2pkh(shop.public()), 9_000).unwrap();
        assert_eq!(table.chain.balance(shop.public()), 9_000);
    }
}

#[test]
fn a_line_that_was_deployed_wins_with_any_free_cell() {
    for table in tables() {
        let game = table.deploy(Game { board: [1, 1, 1, 0, 0, 0, 0, 0, 0], is_alice_turn: true });
        assert_eq!(table.play(&game, &[7]).ending(), 0);
    }
}

#[test]
fn only_the_player_to_move_can_sign_on_any_path() {
    for table in lawless_tables() {
        for (state, n) in ENDINGS {
            let game = table.deploy(state);
            for player_sig in [table.bob.sig(), Sig::absent(), Sig::raw([7; 64]), Sig::raw([1])] {
                assert_refused(table.bob.call(&game, Move { player_sig, n }), UNSIGNED);
            }
        }
    }
}

#[test]
fn an_occupied_cell_is_refused() {
    for table in lawless_tables() {
        let game = table.deploy(NEARLY_WON);
        for n in [0, 3] {
            assert_refused(table.alice.submit(table.draft(&game, n)), OCCUPIED);
        }
    }
}

#[test]
fn a_cell_off_the_board_is_refused() {
    for table in lawless_tables() {
        let game = table.deploy(Game::START);
        for n in [-1, 9, 10, 128, 256, 1 << 32, -i64::MAX] {
            for ending in 0..3 {
                let draft =
                    table.alice.draft_ending(&game, table.by_turn(&game, n), ending).unwrap();
                assert_refused(table.alice.submit(draft), OFF_THE_BOARD);
            }
        }
    }
}

#[test]
fn a_false_current_state_is_refused_on_every_path() {
    for table in lawless_tables() {
        let game = table.deploy(Game { board: [1, 0, 0, 0, 0, 0, 0, 0, 0], is_alice_turn: false });
        for (state, n) in ENDINGS {
            let rigged = game.claiming(state).unwrap();
            assert_refused(table.alice.submit(table.draft(&rigged, n)), Check::State);
        }
    }
}

#[test]
fn a_forged_successor_is_refused() {
    for table in lawless_tables() {
        let first = || (Game::START, 4);
        table.refuses(first(), Check::Outputs, |draft| draft.outputs[0].value -= 1);
        table.refuses(first(), Check::Outputs, |draft| draft.outputs[0].value += 1);
        table.refuses(first(), Check::Outputs, |draft| {
            *draft.outputs[0].script.last_mut().unwrap() ^= 1
        });
        table.refuses(first(), Check::Outputs, |draft| draft.outputs.swap(0, 1));
        table.refuses(first(), Check::Outputs, |draft| drop(draft.outputs.remove(0)));
        for byte in
            0..table.artifact.state_layout().iter().map(|field| field.size).sum::<usize>().min(32)
        {
            table.refuses(first(), Check::Outputs, |draft| match draft.outputs.as_mut_slice() {
                [_, _, state] => state.script[2 + byte] ^= 1,
                // A token's prefix ends with its commitment.
                outputs => *outputs[0].data.iter_mut().nth_back(byte).unwrap() ^= 1,
            });
        }
    }
}

#[test]
fn a_wrong_missing_swapped_or_redirected_payout_is_refused() {
    for table in lawless_tables() {
        let thief = Key::from_seed("thief").public();
        for (position, index) in
            [((NEARLY_WON, 2), 0), ((NEARLY_DRAWN, 8), 0), ((NEARLY_DRAWN, 8), 1)]
        {
            table
                .refuses(position.clone(), Check::Outputs, |draft| draft.outputs[index].value -= 1);
            table.refuses(position.clone(), Check::Outputs, |draft| {
                drop(draft.outputs.remove(index))
            });
            table.refuses(position.clone(), Check::Outputs, |draft| {
                draft.outputs.swap(index, index + 1)
            });
            table.refuses(position, Check::Outputs, |draft| {
                draft.outputs[index] = TxOut::p2pkh(draft.outputs[index].value, thief);
            });
        }
    }
}

#[test]
fn a_second_change_output_is_refused_on_every_path() {
    for table in lawless_tables() {
        for (position, change) in ENDINGS.into_iter().zip([1, 2, 1]) {
            table.refuses(position, Check::Outputs, |draft| {
                draft.outputs[change].value -= 1_000;
                draft.outputs.insert(change, TxOut::p2pkh(1_000, table.bob.public()));
            });
        }
    }
}

/// An early payout, a move past a win, a draw in place of a win, and the rest.
#[test]
fn no_move_can_take_another_ending() {
    for table in lawless_tables() {
        for (right, (state, n)) in ENDINGS.into_iter().enumerate() {
            let game = table.deploy(state);
            for ending in 0..3 {
                let draft =
                    table.alice.draft_ending(&game, table.by_turn(&game, n), ending).unwrap();
                match ending == right {
                    true => drop(table.chain.check(&table.alice.sign(draft).unwrap()).unwrap()),
                    false => assert_refused(table.alice.submit(draft), Check::Outputs),
                }
            }
        }
    }
}

#[test]
fn another_transactions_preimage_is_refused_on_every_path() {
    for table in lawless_tables() {
        for position in ENDINGS {
            table.refuses(position, Check::Preimage, |draft| {
                draft.freeze_preimage();
                draft.outputs[0] = TxOut::p2pkh(draft.outputs[0].value, table.bob.public());
            });
        }
    }
}

#[test]
fn a_signature_must_cover_the_whole_transaction() {
    for table in lawless_tables() {
        for position in ENDINGS {
            for sighash in [Sighash::None, Sighash::Single, Sighash::AllAnyoneCanPay] {
                table
                    .refuses(position.clone(), Check::Preimage, |draft| draft.set_sighash(sighash));
            }
        }
    }
}

#[test]
fn two_games_cannot_share_one_set_of_outputs() {
    for table in lawless_tables() {
        for (state, n) in ENDINGS {
            let twin = table.deploy(state.clone());
            table.refuses((state, n), Check::Inputs, |draft| {
                draft.add_call(&twin, table.by_turn(&twin, n)).unwrap();
            });
        }
    }
}

#[test]
fn the_game_must_be_the_first_input() {
    for table in lawless_tables() {
        for position in ENDINGS {
            table.refuses(position, Check::Inputs, |draft| draft.inputs.swap(0, 1));
        }
    }
}

#[test]
fn a_move_cannot_be_played_twice_and_a_refusal_changes_nothing() {
    for table in tables() {
        let game = table.deploy(Game::START);
        table.play(&game, &[4]);
        let history = table.chain.history();
        let error = table.alice.submit(table.draft(&game, 0)).unwrap_err();
        assert!(matches!(error.refusal().unwrap().reason, Reason::Spent { .. }), "{error}");
        assert_eq!((error.failed_check(), table.chain.history()), (None, history));
    }
}

/// Altering an item may leave a spend valid only by leaving it the same call.
#[test]
fn no_altered_padded_or_recut_item_changes_the_outcome() {
    type Edit = fn(&mut Vec<Vec<u8>>, usize);
    let edits: [Edit; 8] = [
        |items, at| items[at].push(0),
        |items, at| items[at].clear(),
        |items, at| items[at].iter_mut().take(1).for_each(|byte| *byte ^= 1),
        |items, at| items[at].iter_mut().rev().take(1).for_each(|byte| *byte ^= 0x80),
        |items, at| drop(items.remove(at)),
        |items, at| recut(items, at, at + 1),
        |items, at| recut(items, at + 1, at),
        |items, at| items.swap(at, at.saturating_sub(1)),
    ];
    fn recut(items: &mut [Vec<u8>], from: usize, to: usize) {
        if from.max(to) < items.len() {
            let moved = items[from].pop();
            items[to].splice(..0, moved);
        }
    }
    for table in lawless_tables() {
        for (state, n) in ENDINGS {
            let game = table.deploy(state);
            let honest = table.alice.sign(table.draft(&game, n)).unwrap();
            let mut refused = 0;
            for (at, edit) in (0..honest.items().len()).flat_map(|at| edits.map(|edit| (at, edit)))
            {
                let mut altered = honest.clone();
                altered.edit_items(|items| edit(items, at));
                match altered.spend_case().unwrap().verify(Flags::Consensus) {
                    Ok(()) => {
                        assert_eq!(game.observe(&altered).unwrap().args::<Move>().unwrap().n, n)
                    }
                    Err(_) => refused += 1,
                }
            }
            assert!(refused > 3 * honest.items().len());
        }
    }
}

#[test]
fn on_tapscript_a_step_takes_no_input_that_could_strand_it() {
    let table = tapscript();
    let mint = |output: TxOut| table.chain.mint(vec![output]).unwrap().remove(0);
    let legacy = mint(TxOut::p2pkh(500_000_000, table.bob.public()));
    let mut draft = table.draft(&table.deploy(Game::START), 4);
    draft.inputs.pop();
    draft.add_input(legacy);
    assert_refused(table.bob.submit(draft), Check::Inputs);

    let third = mint(table.alice.address().output(1_000));
    table.refuses((Game::START, 4), Check::Inputs, |draft| draft.add_input(third));
    table.refuses((Game::START, 4), Check::Outputs, |draft| {
        draft.outputs[1].script = vec![0x51; 400]
    });
}

#[test]
fn on_tapscript_a_taproot_coin_can_pay_the_fee() {
    let table = tapscript();
    let payer = Key::from_seed("taproot payer");
    table.chain.mint(vec![Address::p2tr(payer.public()).output(50_000)]).unwrap();
    let game = table.deploy(Game::START);
    let next = Wallet::new(&table.chain, payer)
        .call(&game, table.by_turn(&game, 0))
        .unwrap()
        .next
        .unwrap();
    assert_eq!(table.play(&next, &[3, 1, 4, 2]).ending(), 0);
}

#[test]
fn on_tapscript_a_decoy_state_in_the_change_is_never_read() {
    let table = tapscript();
    let game = table.deploy(Game::START);
    let rigged = table.deploy(Game { is_alice_turn: false, ..NEARLY_WON });
    let decoy =
        table.chain.transaction(rigged.outpoint().txid).unwrap().unwrap().outputs.pop().unwrap();
    let mut draft = table.draft(&game, 8);
    draft.outputs[1] = decoy;
    if draft.outputs[1].script.len() > 34 {
        return assert_refused(table.alice.submit(draft), Check::Outputs);
    }
    let next = table.alice.submit(draft).unwrap().next.unwrap();
    table.chain.fund(table.alice.public(), 10_000).unwrap();
    let claimed = next.claiming(rigged.state().clone()).unwrap();
    assert_refused(table.alice.submit(table.draft(&claimed, 5)), Check::State);
}

#[test]
fn on_tapscript_nobody_has_the_key_path() {
    let table = tapscript();
    let mut signed = table.alice.sign(table.draft(&table.deploy(Game::START), 4)).unwrap();
    let control_block = signed.inputs[0].witness.last().unwrap();
    assert!(hex::encode(&control_block[1..33]).starts_with("50929b74c1a04954"));
    signed.inputs[0].witness = vec![vec![7; 64]];
    assert_refused(signed.send(&table.chain), Check::Unlocking);
}
