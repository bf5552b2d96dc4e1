//! The three ownership designs, their named errors, and the coins that cannot be forged.

use std::sync::{Arc, LazyLock};

use covenantry::artifact::Locking;
use covenantry::chain::Flags;
use covenantry::contracts::ownership::rules::{Board, GameEnd, Side, Sides, Spot, Status};
use covenantry::contracts::ownership::trophy::{self, Award, Transfer, Trophy};
use covenantry::contracts::ownership::{admin, multisig, shared};
use covenantry::dsl::Contract;
use covenantry::prelude::*;
use covenantry::runtime::Update;
use covenantry::{Abi, Draft, MethodOf, Receipt};

const TARGET: Target = Target::OpCatLayer;
const WIN: [i64; 5] = [0, 3, 1, 4, 2];
const DRAW: [i64; 9] = [0, 1, 2, 4, 3, 5, 7, 6, 8];

fn build<C: Contract>(contract: C) -> Artifact<C> {
    build_artifact(contract, TARGET).unwrap()
}

static TROPHY: LazyLock<Artifact<Trophy>> = LazyLock::new(|| build(Trophy));
static SHARED: LazyLock<Artifact<shared::SharedGame>> = LazyLock::new(|| build(shared::SharedGame));
static ADMIN: LazyLock<Artifact<admin::AdminGame>> = LazyLock::new(|| build(admin::AdminGame));
static CAP: LazyLock<Artifact<admin::MintCap>> = LazyLock::new(|| build(admin::MintCap));
static MARK: LazyLock<Artifact<admin::Mark>> = LazyLock::new(|| build(admin::Mark));
static MULTISIG: LazyLock<Artifact<multisig::MultisigGame>> =
    LazyLock::new(|| build(multisig::MultisigGame));
static BATON: LazyLock<Artifact<multisig::Mark>> = LazyLock::new(|| build(multisig::Mark));

struct World {
    chain: Arc<MemoryProvider>,
    wallet: Wallet<Arc<MemoryProvider>, Key>,
    players: [Key; 2],
    admin: Key,
}

fn spot(cell: i64) -> Spot {
    Spot { row: cell / 3, column: cell % 3 }
}

#[track_caller]
fn refused<T: std::fmt::Debug>(result: Result<T, CallError>, check: Check<'_>) {
    let error = result.unwrap_err();
    assert!(error.script_failure().is_some() && error.failed_check() == Some(check), "{error}");
}

fn paying<C: Abi>(instance: Instance<C>, payees: &[Locking]) -> Instance<C> {
    payees.iter().cloned().chain([TROPHY.locking(&()).unwrap()]).fold(instance, Instance::paying)
}

impl World {
    fn new() -> World {
        let (chain, payer) = (Arc::new(MemoryProvider::new(TARGET)), Key::from_seed("payer"));
        chain.fund(payer.public(), 10_000_000).unwrap();
        World {
            wallet: Wallet::new(chain.clone(), payer),
            chain,
            players: ["x", "o"].map(Key::from_seed),
            admin: Key::from_seed("admin"),
        }
    }

    fn sides(&self) -> Sides {
        Sides { x: self.players[0].public(), o: self.players[1].public() }
    }

    fn shared_props(&self) -> shared::Table {
        shared::Table { sides: self.sides(), trophy: TROPHY.locking(&()).unwrap().id() }
    }

    fn shared(&self) -> Instance<shared::SharedGame> {
        paying(self.wallet.deploy(&SHARED, self.shared_props(), Board::START, 100).unwrap(), &[])
    }

    fn play(&self, turn: usize, cell: i64) -> shared::Play {
        shared::Play {
            player_sig: self.players[turn % 2].sig(),
            side: [Side::X, Side::O][turn % 2],
            spot: spot(cell),
        }
    }

    fn shared_after(&self, cells: &[i64]) -> Receipt<shared::SharedGame> {
        let first = self.wallet.call(&self.shared(), self.play(0, cells[0])).unwrap();
        (1..cells.len()).fold(first, |last, turn| {
            self.wallet.call(&last.next.unwrap(), self.play(turn, cells[turn])).unwrap()
        })
    }

    fn admin_props(&self) -> (admin::Table, [Locking; 2]) {
        let mark = MARK.locking(&()).unwrap();
        let cap = CAP.locking(&admin::Press { mark: mark.id() }).unwrap();
        let trophy = self.shared_props().trophy;
        (
            admin::Table {
                admin: self.admin.public(),
                sides: self.sides(),
                cap: cap.id(),
                mark: mark.id(),
                trophy,
            },
            [cap, mark],
        )
    }

    fn administered(&self) -> (Instance<admin::AdminGame>, Vec<Instance<admin::MintCap>>) {
        let (props, payees) = self.admin_props();
        let game =
            paying(self.wallet.deploy(&ADMIN, props, admin::Game::START, 100).unwrap(), &payees);
        let started =
            self.wallet.call(&game, admin::Start { admin_sig: self.admin.sig() }).unwrap();
        (started.next.clone().unwrap(), started.minted(&CAP))
    }

    fn sending(&self, cap: &Instance<admin::MintCap>, cell: i64) -> admin::SendMark {
        admin::SendMark {
            owner_sig: self.players[cap.state().side as usize].sig(),
            spot: spot(cell),
        }
    }

    fn send(&self, cap: &mut Instance<admin::MintCap>, cell: i64) -> Instance<admin::Mark> {
        let receipt = self.wallet.call(cap, self.sending(cap, cell)).unwrap();
        *cap = receipt.next.clone().unwrap();
        receipt.minted(&MARK).remove(0)
    }

    fn placing(
        &self,
        game: &Instance<admin::AdminGame>,
        mark: &Instance<admin::Mark>,
    ) -> Draft<admin::AdminGame> {
        self.wallet
            .joint(game, admin::Place { admin_sig: self.admin.sig() })
            .with(mark, admin::Land {})
            .draft()
            .unwrap()
    }

    fn place(
        &self,
        game: &mut Instance<admin::AdminGame>,
        mark: &Instance<admin::Mark>,
    ) -> Receipt<admin::AdminGame> {
        let receipt = self.wallet.submit(self.placing(game, mark)).unwrap();
        *game = receipt.next.clone().unwrap();
        receipt
    }

    fn multisig(&self) -> (Instance<multisig::MultisigGame>, Instance<multisig::Mark>) {
        let mark = BATON.locking(&()).unwrap();
        let props = multisig::Table {
            sides: self.sides(),
            mark: mark.id(),
            trophy: self.shared_props().trophy,
        };
        let game = paying(
            self.wallet.deploy(&MULTISIG, props, multisig::Game::START, 100).unwrap(),
            &[mark],
        );
        let started = self
            .wallet
            .call(&game, multisig::Start { player_sig: self.players[1].sig(), signer: Side::O })
            .unwrap();
        (started.next.clone().unwrap(), started.minted(&BATON).remove(0))
    }

    fn write(
        &self,
        mark: &Instance<multisig::Mark>,
        cell: i64,
    ) -> Result<Instance<multisig::Mark>, CallError> {
        let holder_sig = self.players[mark.state().holder as usize].sig();
        Ok(self.wallet.call(mark, multisig::Write { holder_sig, spot: spot(cell) })?.next.unwrap())
    }

    fn land(
        &self,
        game: &Instance<multisig::MultisigGame>,
        mark: &Instance<multisig::Mark>,
    ) -> Result<Receipt<multisig::MultisigGame>, CallError> {
        let place = multisig::Place { player_sig: self.players[0].sig(), signer: Side::X };
        self.wallet.joint(game, place).with(mark, multisig::Land {}).send()
    }

    /// Puts `copy` in place of the change of a genuine spend.
    fn planted_in_change<C: Abi>(&self, mut draft: Draft<C>, copy: &TxOut) -> OutPoint {
        let last = draft.outputs.len() - 1;
        draft.outputs[last] = copy.clone();
        self.chain.fund(Key::from_seed("payer").public(), 1_000_000).unwrap();
        OutPoint::new(self.wallet.submit(draft).unwrap().txid, last as u32)
    }

    /// Asserts that the coin is told from the real one, and that no proof lets its script pass.
    #[track_caller]
    fn is_unspendable<C: Abi<Props: Clone>>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        outpoint: OutPoint,
        spend: impl Fn(&Instance<C>) -> Draft<C>,
    ) {
        let error = artifact.attach(&self.chain, props.clone(), outpoint).unwrap_err();
        assert!(error.to_string().contains("look-alike"), "{error}");
        let forged = artifact.attach_unproven(&self.chain, props.clone(), outpoint).unwrap();
        let found = artifact.find(&self.chain, props, forged.identity().unwrap()).unwrap();
        assert!(!found.contains(&forged));
        let signed = self.wallet.sign(spend(&forged)).unwrap();
        // Whichever item points into the parent, and whether or not a grandparent is shown.
        for (at, position) in (0..signed.items().len())
            .flat_map(|at| [vec![], vec![1], vec![2], vec![3]].map(|item| (at, item)))
        {
            let mut altered = signed.clone();
            altered.edit_items(|items| items[at] = position);
            assert!(altered.spend_case().unwrap().verify(Flags::Consensus).is_err());
        }
        refused(signed.send(&self.chain), Check::Identity);
    }

    fn draft<C: Abi>(&self, instance: &Instance<C>, call: impl MethodOf<C>) -> Draft<C> {
        self.wallet.draft(instance, call).unwrap()
    }
}

#[test]
fn a_shared_game_refuses_each_bad_move_by_name() {
    let world = World::new();
    let game = world.shared_after(&[4]).next.unwrap();
    refused(world.wallet.call(&game, world.play(1, 9)), Check::Named("InvalidLocation"));
    refused(
        world
            .wallet
            .call(&game, shared::Play { spot: Spot { row: 0, column: 3 }, ..world.play(1, 0) }),
        Check::Named("InvalidLocation"),
    );
    refused(world.wallet.call(&game, world.play(0, 0)), Check::Named("InvalidTurn"));
    refused(world.wallet.call(&game, world.play(1, 4)), Check::Named("CellOccupied"));
    refused(
        world.wallet.call(&game, shared::Play { side: Side::O, ..world.play(0, 0) }),
        Check::Named("player signed"),
    );
    let delete = || shared::Delete { player_sig: world.players[1].sig(), side: Side::O };
    refused(world.wallet.call(&game, delete()), Check::Named("GameRunning"));

    let over = world.shared_after(&WIN).next.unwrap();
    refused(world.wallet.call(&over, world.play(1, 8)), Check::Named("GameEnded"));
    assert!(world.wallet.call(&over, delete()).unwrap().next.is_none());
}

#[test]
fn a_win_makes_a_trophy_and_a_draw_makes_none() {
    let world = World::new();
    for (cells, status, winner) in [
        (&WIN[..], Status::XWon, Some(0)),
        (&[8, 0, 3, 1, 4, 2], Status::OWon, Some(1)),
        (&DRAW, Status::Drawn, None),
    ] {
        let last = world.shared_after(cells);
        let game = last.next.clone().unwrap();
        let (referee, id) = (game.locking(), game.identity().unwrap());
        assert_eq!(last.events_of::<GameEnd>(), [GameEnd { game: id, status }]);
        let trophies = last.minted(&TROPHY);
        let Some(winner) = winner else {
            assert!(trophies.is_empty());
            continue;
        };
        let (side, loser) = ([Side::X, Side::O][winner], world.players[1 - winner].public());
        let owner = world.players[winner].public();
        assert_eq!(
            trophies[0].state(),
            &Award { owner, winner: owner, loser, side, referee: referee.id(), game: id }
        );
        let given = world
            .wallet
            .call(&trophies[0], Transfer { owner_sig: world.players[winner].sig(), to: loser })
            .unwrap()
            .next
            .unwrap();
        refused(
            world
                .wallet
                .call(&given, Transfer { owner_sig: world.players[winner].sig(), to: owner }),
            Check::Named("owner signed"),
        );
        let attached = TROPHY.attach(&world.chain, (), given.outpoint()).unwrap();
        assert!(
            trophy::is_from(&attached, referee) && !trophy::is_from(&attached, attached.locking())
        );
        assert_eq!(attached.first(&world.chain).unwrap(), trophies[0]);
        world
            .wallet
            .call(&attached, Transfer { owner_sig: world.players[1 - winner].sig(), to: owner })
            .unwrap();
    }
}

#[test]
fn a_proof_does_not_grow_with_history() {
    let world = World::new();
    let mut trophy = world.shared_after(&WIN).minted(&TROPHY).remove(0);
    let mut sizes = Vec::new();
    for _ in 0..20 {
        let keep = Transfer { owner_sig: world.players[0].sig(), to: world.players[0].public() };
        let receipt = world.wallet.call(&trophy, keep).unwrap();
        sizes.push(receipt.transaction.size(TARGET));
        trophy = receipt.next.unwrap();
    }
    assert!(sizes[2].abs_diff(sizes[19]) < 8, "{sizes:?}");
}

#[test]
fn a_forged_trophy_is_unspendable_wherever_it_is_planted() {
    let world = World::new();
    let transfer = || Transfer { owner_sig: world.players[0].sig(), to: world.players[0].public() };
    let check = |outpoint| {
        world.is_unspendable(&TROPHY, (), outpoint, |forged| world.draft(forged, transfer()))
    };
    let almost = world.shared_after(&WIN[..4]).next.unwrap();
    let copy = world.draft(&almost, world.play(0, 2)).outputs[1].clone();

    check(OutPoint::new(world.wallet.send(vec![copy.clone()]).unwrap(), 0));
    // In the change of a move of the very game that it names, which did not win.
    let planted = world.planted_in_change(world.draft(&almost, world.play(0, 8)), &copy);
    check(planted);
    // In the change of a real Trophy's transfer.
    let real = world.shared_after(&WIN).minted(&TROPHY).remove(0);
    check(world.planted_in_change(world.draft(&real, transfer()), &real.coin().output));
}

#[test]
fn a_call_cannot_mark_an_output_that_it_did_not_prescribe() {
    let world = World::new();
    let mut draft = world.draft(&world.shared(), world.play(0, 0));
    draft.inputs[0].sequence |= 0x0002_0000;
    refused(world.wallet.submit(draft), Check::Inputs);

    let mut crowded = world.draft(&world.shared(), world.play(0, 0));
    (0..30).for_each(|_| {
        crowded.add_input(world.chain.fund(Key::from_seed("payer").public(), 100).unwrap())
    });
    refused(world.wallet.submit(crowded), Check::Inputs);
}

#[test]
fn a_genesis_vouches_for_its_first_output_alone() {
    let world = World::new();
    let (props, [cap, _]) = world.admin_props();
    let (_, caps) = world.administered();
    let deployment =
        world.wallet.draft_deployment(&ADMIN, props.clone(), admin::Game::START, 100, &[]).unwrap();
    let game = deployment.transaction().outputs[0].clone();
    let identity = *game.data.last_chunk().unwrap();
    let mut forged_cap = caps[0].coin().output.clone();
    let start = forged_cap.data.len() - 32;
    forged_cap.data[start..]
        .copy_from_slice(&ADMIN.locking(&props).unwrap().minted_identity(identity));
    let mut rigged = game.clone();
    rigged.data[0] += 1;

    let snapshot = world.chain.snapshot();
    let starting = |game: &Instance<admin::AdminGame>| {
        world
            .draft(&game.clone().paying(cap.clone()), admin::Start { admin_sig: world.admin.sig() })
    };
    let txid = world.wallet.send(vec![game.clone(), game, forged_cap]).unwrap();
    let real = ADMIN.attach(&world.chain, props.clone(), OutPoint::new(txid, 0)).unwrap();
    assert_eq!(
        ADMIN.find(&world.chain, props.clone(), identity).unwrap(),
        std::slice::from_ref(&real)
    );
    world.is_unspendable(&ADMIN, props.clone(), OutPoint::new(txid, 1), starting);
    world.is_unspendable(&CAP, caps[0].props(), OutPoint::new(txid, 2), |cap| {
        world.draft(&paying(cap.clone(), &world.admin_props().1), world.sending(cap, 0))
    });
    world.wallet.submit(starting(&real)).unwrap();

    world.chain.rollback(&snapshot);
    world.is_unspendable(
        &ADMIN,
        props,
        OutPoint::new(world.wallet.send(vec![rigged]).unwrap(), 0),
        starting,
    );
    assert!(world.wallet.deploy(&CAP, caps[0].props(), caps[0].state().clone(), 1).is_err());
}

#[test]
fn a_forged_cap_or_mark_is_worthless() {
    let world = World::new();
    let (mut game, mut caps) = world.administered();
    let spend_cap = |cap: &Instance<admin::MintCap>| {
        world.draft(&paying(cap.clone(), &world.admin_props().1), world.sending(cap, 0))
    };
    let full = caps[0].coin().output.clone();
    world.is_unspendable(
        &CAP,
        caps[0].props(),
        world.planted_in_change(spend_cap(&caps[1]), &caps[1].coin().output),
        spend_cap,
    );

    let mark = world.send(&mut caps[0], 4);
    let copy = mark.coin().output.clone();
    let by_admin = OutPoint::new(world.wallet.send(vec![copy.clone()]).unwrap(), 0);
    let in_change = world.planted_in_change(spend_cap(&caps[0]), &copy);
    // The Mark leaves every output to the signer.
    let mut placing = world.placing(&game, &mark);
    placing.outputs[1] = copy;
    world.chain.fund(Key::from_seed("payer").public(), 1_000_000).unwrap();
    let placed = world.wallet.submit(placing).unwrap();
    game = placed.next.unwrap();
    for outpoint in [by_admin, in_change, OutPoint::new(placed.txid, 1)] {
        world.is_unspendable(&MARK, (), outpoint, |forged| {
            world
                .wallet
                .joint(forged, admin::Land {})
                .with(&game, admin::Place { admin_sig: world.admin.sig() })
                .draft()
                .unwrap()
        });
    }
    world.is_unspendable(
        &CAP,
        caps[0].props(),
        OutPoint::new(world.wallet.send(vec![full]).unwrap(), 0),
        spend_cap,
    );
}

contract! {
    /// A forger's own contract, which mints whatever it is asked to.
    Forge {
        identity Genesis;
        props Plates { cap: Hash256 }
        method Strike { allowance: admin::Allowance } => |plates, _, args, _| {
            outputs_then_any([mint::<admin::MintCap>(1, plates.cap, args.allowance)])
        };
    }
}

#[test]
fn a_second_spend_does_not_launder_a_forgery() {
    let world = World::new();
    let (game, caps) = world.administered();
    let payees = world.admin_props().1;
    let forge = paying(
        world.wallet.deploy(&build(Forge), Plates { cap: payees[0].id() }, (), 5).unwrap(),
        &payees,
    );
    let mut strike = world.draft(&forge, Strike { allowance: caps[0].state().clone() });
    strike.outputs.insert(1, caps[0].coin().output.clone());
    strike.outputs[2].value -= 2_000;
    let struck = world.wallet.submit(strike).unwrap();

    // Among the signer's outputs, a copy with the game's identity never gets its second spend.
    world.is_unspendable(&CAP, caps[0].props(), OutPoint::new(struck.txid, 1), |cap| {
        world.draft(&paying(cap.clone(), &payees), world.sending(cap, 0))
    });
    // The one that the forger did mint can be spent, but its Marks descend from the forger.
    let mut laundered = struck.minted(&CAP).remove(0);
    world.send(&mut laundered, 8);
    let mark = world.send(&mut laundered, 0);
    refused(
        world.wallet.submit(world.placing(&game, &mark)),
        Check::Named("MarkIsFromDifferentGame"),
    );
}

#[test]
fn an_admin_s_game_destroys_a_bad_mark_and_stays_as_it_was() {
    let world = World::new();
    let (mut game, mut caps) = world.administered();
    refused(
        world.wallet.call(&game, admin::Start { admin_sig: world.admin.sig() }),
        Check::Named("AlreadyStarted"),
    );
    refused(
        world.wallet.call(&caps[0], world.sending(&caps[0], 9)),
        Check::Named("InvalidLocation"),
    );
    refused(world.wallet.call(&caps[0], world.sending(&caps[1], 0)), Check::Named("owner signed"));
    // Out of turn; then a move; on a taken cell; the rest of a win; after the end.
    for (side, cell, counts) in [
        (1, 8, false),
        (0, 0, true),
        (1, 0, false),
        (1, 3, true),
        (0, 1, true),
        (1, 4, true),
        (0, 2, true),
        (1, 5, false),
        (0, 8, false),
    ] {
        let (before, mark) = (game.state().clone(), world.send(&mut caps[side], cell));
        let receipt = world.place(&mut game, &mark);
        assert_eq!(*game.state() != before, counts, "{side} at {cell}");
        assert_eq!(receipt.minted(&TROPHY).len(), usize::from(cell == 2));
        assert_eq!(world.chain.coin(mark.outpoint()).unwrap(), None);
    }
    refused(world.wallet.call(&caps[1], world.sending(&caps[1], 6)), Check::Named("NoMarksLeft"));
    refused(
        world.wallet.call(&game, admin::Delete { admin_sig: world.players[0].sig() }),
        Check::Named("owner signed"),
    );
    world.wallet.call(&game, admin::Delete { admin_sig: world.admin.sig() }).unwrap();
}

#[test]
fn an_admin_places_only_what_a_player_sent_and_only_once() {
    let world = World::new();
    let ((mut game, mut caps), (_, mut others)) = (world.administered(), world.administered());
    let mark = world.send(&mut caps[0], 4);
    let place = |key: &Key| admin::Place { admin_sig: key.sig() };
    refused(world.wallet.call(&game, place(&world.admin)), Check::Inputs);
    refused(
        world.wallet.joint(&game, place(&world.players[0])).with(&mark, admin::Land {}).send(),
        Check::Named("admin signed"),
    );
    refused(
        world.wallet.submit(world.placing(&game, &world.send(&mut others[0], 4))),
        Check::Named("MarkIsFromDifferentGame"),
    );

    let altered = mark.claiming(admin::Sent { spot: spot(0), ..mark.state().clone() }).unwrap();
    let signed = world.wallet.sign(world.placing(&game, &altered)).unwrap();
    assert!(signed.trace().unwrap().verdict.is_err(), "the game itself refuses");
    refused(signed.send(&world.chain), Check::State);

    // The Mark is moved aside, and an ordinary coin takes its input.
    let mut invented = world.placing(&game, &mark);
    invented.inputs.swap(0, 2);
    assert_eq!(world.wallet.submit(invented).unwrap_err().script_failure().unwrap().input, 1);

    world.place(&mut game, &mark);
    let twice = world.wallet.submit(world.placing(&game, &mark)).unwrap_err();
    assert!(twice.refusal().is_some() && twice.to_string().contains("spent"), "{twice}");
}

#[test]
fn the_multisig_mark_passes_returns_and_ends() {
    let world = World::new();
    let ((mut game, mut mark), (_, foreign)) = (world.multisig(), world.multisig());
    refused(
        world
            .wallet
            .call(&game, multisig::Start { player_sig: world.players[0].sig(), signer: Side::X }),
        Check::Named("AlreadyStarted"),
    );
    refused(world.land(&game, &mark), Check::Named("NoPlacement"));
    refused(world.write(&mark, 9), Check::Named("InvalidLocation"));
    refused(
        world
            .wallet
            .call(&mark, multisig::Write { holder_sig: world.players[1].sig(), spot: spot(0) }),
        Check::Named("holder signed"),
    );
    refused(
        world.land(&game, &world.write(&foreign, 0).unwrap()),
        Check::Named("MarkIsFromDifferentGame"),
    );
    for (cell, next_holder) in [
        (0, Some(Side::O)),
        (0, Some(Side::O)),
        (3, Some(Side::X)),
        (1, Some(Side::O)),
        (4, Some(Side::X)),
        (2, None),
    ] {
        let written = world.write(&mark, cell).unwrap();
        refused(world.write(&written, 8), Check::Named("TriedToCheat"));
        let altered =
            written.claiming(multisig::Held { spot: spot(8), ..written.state().clone() }).unwrap();
        refused(world.land(&game, &altered), Check::State);
        let stranger = multisig::Place { player_sig: world.admin.sig(), signer: Side::O };
        refused(
            world.wallet.joint(&game, stranger).with(&written, multisig::Land {}).send(),
            Check::Named("a player signed"),
        );

        let receipt = world.land(&game, &written).unwrap();
        let passed = written.observe(&receipt.transaction).unwrap().next;
        assert_eq!(passed.as_ref().map(|mark| mark.state().holder), next_holder);
        assert_eq!(
            (receipt.minted(&TROPHY).len(), receipt.events.len()),
            if passed.is_some() { (0, 0) } else { (1, 1) }
        );
        (game, mark) = (receipt.next.unwrap(), passed.unwrap_or(written));
    }
    assert_eq!(
        game.state().board,
        Board { cells: [1, 1, 1, 2, 2, 0, 0, 0, 0], turns: 5, status: Status::XWon }
    );
}

#[test]
fn a_subscriber_follows_an_identity_and_hears_what_a_reorganisation_undoes() {
    let world = World::new();
    let (mut game, mut caps) = world.administered();
    let (props, payees) = world.admin_props();
    let found = ADMIN.find(&world.chain, props, game.identity().unwrap()).unwrap().remove(0);
    let mut subscription = paying(found, &payees).first(&world.chain).unwrap().subscribe();
    let mut poll = || -> Vec<String> {
        let describe = |update| match update {
            Update::Raised(_, event) => format!("+{}", event.name()),
            Update::Undone(_, event) => format!("-{}", event.name()),
            _ => unreachable!(),
        };
        subscription.poll(&world.chain).unwrap().into_iter().map(describe).collect()
    };
    assert!(poll().is_empty());
    let mut before_the_end = None;
    for (turn, cell) in WIN.into_iter().enumerate() {
        before_the_end = Some((game.clone(), caps[0].clone()));
        let mark = world.send(&mut caps[turn % 2], cell);
        world.place(&mut game, &mark);
    }
    assert_eq!(poll(), [&["+MarkSent"; 5][..], &["+GameEnd"]].concat());
    assert!(poll().is_empty());

    world.chain.set_auto_mine(false);
    world.chain.reorganize(2).unwrap();
    world.chain.mempool().into_iter().for_each(|txid| drop(world.chain.evict(txid)));
    let (mut game, mut cap) = before_the_end.unwrap();
    let other = world.send(&mut cap, 8);
    world.place(&mut game, &other);
    assert_eq!(poll(), ["-GameEnd", "-MarkSent", "+MarkSent"]);
    assert_eq!(subscription.instances(&ADMIN), [game]);
}
