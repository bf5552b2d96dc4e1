//! A life of each gallery contract, with cheats on the way, for any provider to judge.

use std::cell::RefCell;
use std::collections::BTreeSet;

use covenantry::chain::{CashRules, FeeRate, Transaction};
use covenantry::contracts::board::Players;
use covenantry::contracts::{airdrop, auction, counter, escrow, htlc, oracle_bet};
use covenantry::contracts::{ledger, market, pool, token};
use covenantry::contracts::{stipend, tictactoe, tictactoe_compact, ultimate, vault, wager};
use covenantry::prelude::*;
use covenantry::provider::TxStatus;
use covenantry::{Abi, Draft, Fees, MethodOf, ProviderError};

use crate::coins::*;

const POT: u64 = 10_001;

pub trait Stage: Faucet {
    fn mine_blocks(&self, blocks: u32);

    /// The chain's own verdict, with no check of ours before it.
    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError>;
}

impl Stage for MemoryProvider {
    fn mine_blocks(&self, blocks: u32) {
        self.mine(blocks);
    }

    fn judge(&self, transaction: &Transaction) -> Result<(), ProviderError> {
        self.check(transaction).map(drop)
    }
}

struct Play<'a, S> {
    stage: &'a S,
    wallet: Wallet<&'a dyn Provider, Key>,
    /// The gallery's modules whose contract has been deployed.
    played: RefCell<BTreeSet<String>>,
}

impl<S: Stage> Play<'_, S> {
    fn deploy<C: Contract>(&self, contract: C, props: C::Props, state: C::State) -> Instance<C> {
        self.deploy_built(&self.build(contract), props, state)
    }

    fn build<C: Contract>(&self, contract: C) -> Artifact<C> {
        // These are the rules that Bitcoin Cash Node 28 has.
        let target = self.stage.provider().target();
        covenantry::build_artifact_under(contract, target, CashRules::May2025).unwrap()
    }

    fn deploy_built<C: Abi>(
        &self,
        artifact: &Artifact<C>,
        props: C::Props,
        state: C::State,
    ) -> Instance<C> {
        let instance = self.wallet.deploy(artifact, props, state, POT).unwrap();
        self.played
            .borrow_mut()
            .extend(std::any::type_name::<C>().rsplit("::").nth(1).map(String::from));
        self.stage.mine_blocks(1);
        instance
    }

    fn height(&self) -> i64 {
        self.stage.provider().tip().unwrap().height.into()
    }

    /// The call must enter the mempool, be mined, and be found by following.
    #[track_caller]
    fn call<C: Abi>(&self, instance: &Instance<C>, call: impl MethodOf<C>) -> Option<Instance<C>> {
        let (chain, receipt) = (self.stage.provider(), self.wallet.call(instance, call).unwrap());
        let txid = receipt.transaction.txid(chain.target());
        assert_eq!(chain.status(txid), Ok(TxStatus::Unconfirmed));
        self.stage.mine_blocks(1);
        assert!(matches!(chain.status(txid), Ok(TxStatus::Confirmed { .. })));
        assert_eq!(instance.follow(&chain).unwrap().current, receipt.next);
        receipt.next
    }

    #[track_caller]
    fn refusal<C: Abi>(&self, draft: Draft<C>) -> String {
        self.stage.judge(&self.wallet.sign(draft).unwrap()).unwrap_err().to_string()
    }

    #[track_caller]
    fn tampered<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C>,
        tamper: impl FnOnce(&mut Draft<C>),
    ) {
        let mut draft = self.wallet.draft(instance, call).unwrap();
        tamper(&mut draft);
        let refusal = self.refusal(draft);
        assert!(refusal.contains("script") || refusal.contains("input 0:"), "{refusal}");
    }

    #[track_caller]
    fn cheat<C: Abi>(&self, instance: &Instance<C>, call: impl MethodOf<C>) {
        self.tampered(instance, call, |_| {});
    }

    /// Too soon the chain refuses the lock, and the script refuses a spend without it.
    #[track_caller]
    fn early<C: Abi>(&self, instance: &Instance<C>, call: impl MethodOf<C> + Clone) {
        let refusal = self.refusal(self.wallet.draft(instance, call.clone()).unwrap());
        assert!(["final", "has not passed", "is locked"].iter().any(|w| refusal.contains(w)));
        self.tampered(instance, call, |draft| (draft.lock_time, draft.inputs[0].sequence) = (0, 0));
    }

    /// Cheats that suit any honest call with a fixed first output; and then that call.
    #[track_caller]
    fn guarded<C: Abi>(
        &self,
        instance: &Instance<C>,
        call: impl MethodOf<C> + Clone,
    ) -> Option<Instance<C>> {
        let thief = Address::p2tr(Key::from_seed("thief").public()).script().to_vec();
        self.tampered(instance, call.clone(), |draft| draft.outputs[0].value -= 1);
        self.tampered(instance, call.clone(), |draft| draft.outputs[0].script = thief);
        self.tampered(instance, call.clone(), |draft| draft.inputs.swap(0, 1));
        self.tampered(instance, call.clone(), |draft| {
            draft.freeze_preimage();
            draft.outputs[0].value -= 1;
        });
        self.call(instance, call)
    }
}

/// Transactions must stay unconfirmed on `stage` until it mines.
pub fn run(stage: &impl Stage) {
    play_gallery(stage, true);
}

/// For Bitcoin Cash under the relay policy of 2025, which has no room for the unlocking scripts of
/// `ledger`, `market` and `pool`.
#[cfg(all(feature = "electrum", feature = "rpc"))]
pub fn run_short_scripts(stage: &impl Stage) {
    play_gallery(stage, false);
}

fn play_gallery(stage: &impl Stage, has_room: bool) {
    let payer = Key::from_seed("payer");
    stage.pay_key(&payer, 10_000_000);
    // A cheat may grow a transaction, and must not be refused for its fee.
    let fees = Fees::default().rate(FeeRate::per_vbyte(2));
    let play = Play {
        stage,
        wallet: Wallet::new(stage.provider(), payer).fees(fees),
        played: RefCell::default(),
    };
    games(&play);
    clocked_games(&play);
    custody(&play);
    let target = stage.provider().target();
    // OP_CAT Layer has no relative time locks.
    if target != Target::OpCatLayer {
        withdrawals(&play);
    }
    if target != Target::Tapscript {
        tokens(&play, has_room);
    }
    if target == Target::BitcoinCash {
        cash_tokens(&play);
    }
    sales(&play);
    if has_room {
        accounts(&play);
    }
    stipends(&play);
    let unplayed: Vec<_> = gallery().difference(&play.played.borrow()).cloned().collect();
    let others: &[&str] = match target {
        Target::Tapscript => &["cash_pool", "market", "oracle_bet", "pool", "token"],
        Target::OpCatLayer => &["cash_pool", "vault"],
        _ if has_room => &[],
        _ => &["ledger", "market", "pool"],
    };
    assert_eq!(unplayed, others, "add a scenario");
}

/// The modules of `covenantry::contracts` that declare a contract.
fn gallery() -> BTreeSet<String> {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/contracts")).unwrap();
    let files = folder.map(|entry| entry.unwrap().path());
    files
        .filter(|file| std::fs::read_to_string(file).is_ok_and(|text| text.contains("contract! {")))
        .map(|file| file.file_stem().unwrap().to_string_lossy().into_owned())
        .collect()
}

/// What the node's test plays, so that it is kept working where there is no node.
#[test]
fn the_simulator_mines_the_tapscript_gallery_and_refuses_its_cheats() {
    let chain = MemoryProvider::new(Target::Tapscript);
    chain.set_auto_mine(false);
    run(&chain);
}

#[test]
fn the_simulator_mines_the_bitcoin_cash_gallery_under_the_rules_of_2025() {
    let chain = MemoryProvider::new(Target::BitcoinCash).under(CashRules::May2025);
    chain.set_auto_mine(false);
    chain.set_policy(false);
    run(&chain);
}

/// A wallet's own category is pooled, traded and withdrawn.
fn cash_tokens(play: &Play<'_, impl Stage>) {
    use covenantry::contracts::cash_pool::{Books, CashPool, Fund, Pair, Swap, Withdraw};
    let gold = play.wallet.create_tokens(60_000, None).unwrap();
    let pool = play.deploy(CashPool, Pair { token: gold.to_bytes() }, Books { shares: 0 });
    let shares = 100_000 - pool::LOCKED_SHARES;
    let pool = play.call(&pool, Fund { sats: 100_000, tokens: 50_000, shares }).unwrap();
    play.cheat(&pool, Swap { sats: 110_000, tokens: 45_000 });
    let pool = play.guarded(&pool, Swap { sats: 110_000, tokens: 46_000 }).unwrap();
    assert_eq!(play.wallet.token_balance(gold), Ok(14_000));
    play.call(&pool, Withdraw { shares: 50_000 }).unwrap();
    assert_eq!(play.wallet.token_balance(gold), Ok(37_000));
}

fn stipends(play: &Play<'_, impl Stage>) {
    use stipend::{Pay, Plan, Schedule, Stipend};
    let payee = Key::from_seed("student").public();
    let plan = Plan { payee, amount: 4_000, period: 5, max_fee: 2_000 };
    let coin = play.deploy(Stipend, plan, Schedule { due: play.height() });
    play.cheat(&coin.with_fee(2_001), Pay {});
    play.tampered(&coin, Pay {}, |draft| draft.outputs[0].value -= 1);
    play.tampered(&coin.with_fee(2_000), Pay {}, |draft| {
        draft.outputs.insert(2, TxOut::p2pkh(600, payee))
    });
    let coin = play.call(&coin, Pay {}).unwrap();
    play.early(&coin, Pay {});
    play.stage.mine_blocks(5);
    assert_eq!(play.call(&coin, Pay {}), None);
}

fn games(play: &Play<'_, impl Stage>) {
    let players = keys();
    let props = || Players { alice: players[0].public(), bob: players[1].public() };
    let winnings =
        || [0, 1].map(|n| Wallet::new(play.stage.provider(), &players[n]).balance().unwrap());
    macro_rules! both_endings {
        ($module:ident) => {
            let (won, drawn): (&[i64], &[i64]) = (&[0, 3, 1, 4, 2], &[0, 1, 2, 4, 3, 5, 7, 6, 8]);
            let artifact = play.build($module::TicTacToe);
            for (moves, prizes) in [(won, [POT, 0]), (drawn, [5001, 5000])] {
                let before = winnings();
                let mut game = Some(play.deploy_built(&artifact, props(), $module::Game::START));
                for (turn, &n) in moves.iter().enumerate() {
                    let by =
                        |side: usize, n| $module::Move { player_sig: players[side % 2].sig(), n };
                    let current = game.unwrap();
                    play.cheat(&current, by(turn + 1, n));
                    for wrong in [-1, 9].into_iter().chain(moves[..turn].last().copied()) {
                        play.cheat(&current, by(turn, wrong));
                    }
                    if turn > 0 {
                        let forged = current.claiming($module::Game::START).unwrap();
                        play.cheat(&forged, by(0, n));
                    }
                    game = play.guarded(&current, by(turn, n));
                }
                assert_eq!((game, winnings()), (None, [0, 1].map(|n| before[n] + prizes[n])));
            }
        };
    }
    both_endings!(tictactoe);
    both_endings!(tictactoe_compact);

    let by =
        |side: usize, board, cell| ultimate::Move { player_sig: players[side].sig(), board, cell };
    let game = play.deploy(ultimate::Ultimate, props(), ultimate::Game::START);
    let game = play.guarded(&game, by(0, 4, 2)).unwrap();
    play.cheat(&game, by(1, 4, 0));
    assert_eq!(play.guarded(&game, by(1, 2, 7)).unwrap().state().forced, 7);

    let count = play.deploy(counter::Counter, (), counter::Count { count: i64::from(i32::MAX) });
    let count = play.guarded(&count, counter::Increment {}).unwrap();
    assert_eq!(count.state().count, 1 << 31);

    for key in &players[..2] {
        let wallet = Wallet::new(play.stage.provider(), key);
        wallet.sweep(&wallet.address()).unwrap();
    }
}

fn clocked_games(play: &Play<'_, impl Stage>) {
    use wager::{Cancel, Forfeit, Game, Match, Move, Wager};
    let [alice, bob, carol] = keys();
    let terms = || Match { alice: alice.public(), bob: bob.public(), period: 5 };
    let artifact = play.build(Wager);
    let game = play.deploy_built(&artifact, terms(), Game::start(play.height() + 5));
    let game = play.guarded(&game, Move { player_sig: alice.sig(), n: 4 }).unwrap();
    play.early(&game, Forfeit { waiting_sig: alice.sig() });
    play.stage.mine_blocks(10);
    play.cheat(&game, Forfeit { waiting_sig: bob.sig() });
    assert_eq!(play.guarded(&game, Forfeit { waiting_sig: alice.sig() }), None);

    let game = play.deploy_built(&artifact, terms(), Game::start(play.height() + 5));
    play.cheat(&game, Cancel { alice_sig: alice.sig(), bob_sig: carol.sig() });
    assert_eq!(play.guarded(&game, Cancel { alice_sig: alice.sig(), bob_sig: bob.sig() }), None);
}

fn withdrawals(play: &Play<'_, impl Stage>) {
    let [alice, bob, carol] = keys();
    let terms = vault::Custody { owner: alice.public(), canceller: bob.public(), delay: 5 };
    let request =
        |key: &Key| vault::Request { owner_sig: key.sig(), destination: carol.public().hash160() };
    let idle = play.deploy(vault::Vault, terms, vault::Status::IDLE);
    play.cheat(&idle, request(&bob));
    let pending = play.guarded(&idle, request(&alice)).unwrap();
    let idle = play.guarded(&pending, vault::Cancel { cancel_sig: bob.sig() }).unwrap();
    let pending = play.call(&idle, request(&alice)).unwrap();
    play.stage.mine_blocks(3);
    play.early(&pending, vault::Withdraw {});
    play.stage.mine_blocks(1);
    assert_eq!(play.guarded(&pending, vault::Withdraw {}), None);
}

fn custody(play: &Play<'_, impl Stage>) {
    let [alice, bob, carol] = keys();
    let parties =
        escrow::Parties { buyer: alice.public(), seller: bob.public(), arbiter: carol.public() };
    let held = play.deploy(escrow::Escrow, parties, ());
    let settle = |arbiter| escrow::Settle {
        verdict: escrow::Verdict::Release,
        sigs: [Sig::absent(), bob.sig(), arbiter],
    };
    play.cheat(&held, settle(Sig::absent()));
    assert_eq!(play.guarded(&held, settle(carol.sig())), None);

    let hash = <sha2::Sha256 as sha2::Digest>::digest([7; 32]).into();
    let swap = htlc::Swap {
        sender: alice.public(),
        receiver: bob.public(),
        hash,
        deadline: play.height() + 4,
    };
    let [claimed, refunded] = [(); 2].map(|()| play.deploy(htlc::Htlc, swap.clone(), ()));
    play.cheat(&claimed, htlc::Claim { receiver_sig: bob.sig(), secret: [8; 32] });
    assert_eq!(play.call(&claimed, htlc::Claim { receiver_sig: bob.sig(), secret: [7; 32] }), None);
    play.early(&refunded, htlc::Refund { sender_sig: alice.sig() });
    play.stage.mine_blocks(1);
    assert_eq!(play.call(&refunded, htlc::Refund { sender_sig: alice.sig() }), None);
}

fn sales(play: &Play<'_, impl Stage>) {
    let [alice, bob, carol] = keys();
    let terms = auction::Terms { auctioneer: alice.public(), deadline: play.height() + 5 };
    let sale =
        play.deploy(auction::Auction, terms, auction::Lead { leader: alice.public().hash160() });
    let bid = |amount: u64| auction::Bid { bidder: bob.public().hash160(), amount: amount as _ };
    play.cheat(&sale, bid(POT));
    let sale = play.guarded(&sale, bid(POT + 1)).unwrap();
    play.early(&sale, auction::Close { auctioneer_sig: alice.sig() });
    play.stage.mine_blocks(5);
    assert_eq!(play.guarded(&sale, auction::Close { auctioneer_sig: alice.sig() }), None);

    let grants = [(&bob, 6001), (&carol, 4000)]
        .map(|(key, amount)| airdrop::Grant { recipient: key.public().hash160(), amount });
    let mut tree = airdrop::Grants::new(grants.iter().map(airdrop::Grant::leaf)).unwrap();
    let drop = play.deploy(airdrop::Airdrop, (), airdrop::Unclaimed { root: tree.root() });
    let claim = |tree: &airdrop::Grants, n: usize| airdrop::Claim {
        grant: grants[n].clone(),
        proof: tree.proof(n as u64).unwrap(),
    };
    let drop = play.guarded(&drop, claim(&tree, 1)).unwrap();
    tree.set(1, b"").unwrap();
    play.cheat(&drop, claim(&tree, 1));
    assert_eq!(play.guarded(&drop, claim(&tree, 0)), None);

    // Tapscript cannot check an oracle's signature.
    if play.stage.provider().target() != Target::Tapscript {
        let (oracle, over, under) = (carol.public(), alice.public(), bob.public());
        let bet =
            oracle_bet::Bet { oracle, event: [1; 32], strike: 100, over, under, deadline: 9999 };
        let bet = play.deploy(oracle_bet::OracleBet, bet, ());
        let oracle_sig = DataSig::by(&carol, &oracle_bet::attestation([1; 32], 150));
        play.cheat(&bet, oracle_bet::Settle { price: 50, oracle_sig: oracle_sig.clone() });
        assert_eq!(play.guarded(&bet, oracle_bet::Settle { price: 150, oracle_sig }), None);
    }
}

/// A token is minted into an order, bought from that, and put into a pool.
fn tokens(play: &Play<'_, impl Stage>, has_room: bool) {
    use token::*;
    let (key, tokens) = (Key::from_seed("trader"), play.build(Token));
    let (script, wallet) = (tokens.locking(&()).unwrap(), &play.wallet);
    let terms = Issue { token: script.id(), issuer: key.public(), cap: 9_000 };
    let minter = play.deploy(Minter, terms, Minted { total: 0 }).paying(script.clone());
    let (contract, token) = (script.id(), minter.name().unwrap());
    let transfer = |to| Transfer { key: key.public(), sig: key.sig(), to, burnt: 0 };
    if !has_room {
        let own = |amount| Holding { owner: owner(key.public()), amount };
        let minted = wallet.call(&minter, Mint { sig: key.sig(), coin: own(9_000) }).unwrap();
        let coin = minted.minted(&tokens).remove(0);
        play.cheat(&coin, transfer([own(4_000), own(5_001)]));
        wallet.call(&coin, transfer([own(4_000), own(5_000)])).unwrap();
        play.stage.mine_blocks(1);
        return;
    }
    let offer = market::Offer { seller: key.public(), price: 2, left: 9_000 };
    let order = play.deploy(market::Order, market::Goods { contract, token }, offer);
    let books = pool::Books { tokens: 0, shares: 0 };
    let pool = play.deploy(pool::Pool, pool::Pair { contract, token }, books).paying(script);
    let [sold, bought, pooled] = [order.name().unwrap(), owner(key.public()), pool.name().unwrap()]
        .map(|owner| move |amount| Holding { owner, amount });

    let minted = wallet.call(&minter, Mint { sig: key.sig(), coin: sold(9_000) }).unwrap();
    let stock = minted.minted(&tokens).remove(0);
    play.cheat(&stock, transfer([bought(9_000), bought(0)]));
    let fill =
        wallet.joint(&order, market::Fill {}).with(&stock, transfer([sold(4_000), bought(5_000)]));
    let coin = stock.observe(&fill.send().unwrap().transaction).unwrap().successors().remove(1);
    play.stage.mine_blocks(1);
    let fund = pool::Fund { sats: 20_000, shares: 19_000, funder: owner(key.public()) };
    let funded = wallet.joint(&pool, fund).with(&coin, transfer([pooled(5_000), bought(0)])).send();
    play.stage.mine_blocks(1);
    assert_eq!(pool.follow(&play.stage.provider()).unwrap().current, funded.unwrap().next);
}

fn accounts(play: &Play<'_, impl Stage>) {
    use ledger::*;
    let (owner, mut balances) = (Key::from_seed("owner"), Balances::new(BALANCES));
    let (key, empty) = (owner.public(), Accounts { balances: balances.root(), supply: 0 });
    let first = play.deploy(Ledger, Authority { issuer: key }, empty);
    let mint = |proofs| Mint { sig: owner.sig(), to: key.hash160(), amount: 9, proofs };
    play.call(&first, balances.prove(&first, mint).unwrap());
    let ledger = balances.follow(&first, &play.stage.provider()).unwrap().unwrap();
    let transfer = |amount| {
        let call = |proofs| Transfer { key, sig: owner.sig(), to: [1; 20], amount, proofs };
        balances.prove(&ledger, call).unwrap()
    };
    play.cheat(&ledger, transfer(10));
    play.guarded(&ledger, transfer(9));
}
