//! The known mistakes of covenants on Bitcoin Cash, each tried with relay policy off.

use std::sync::Arc;

use covenantry::chain::{Capability, Category, Coin, Token, Transaction, TxIn};
use covenantry::check::Adversary;
use covenantry::prelude::*;
use covenantry::wallet::Funding;

use crate::coins::{open_coin, spend};
use crate::party::*;

const CASH: Target = Target::BitcoinCash;
const GOLD: Category = Category::from_bytes([9; 32]);
const PAYEE: [u8; 20] = [7; 20];

contract! {
    Jar {
        identity Genesis;
        state Depth { drops: Int<0, 9> } = Depth { drops: 0 };
        method Drip { n: Int<0, 3> } => |_, level, args, _| next(expr!(Depth { drops: level.drops + args.n }));
        method Pour {} => |_, _, _, ctx| outputs([p2pkh_output(ctx.value, PAYEE)]).after_height(500);
    }
}

contract! {
    /// It splits, and so has a minting NFT.
    Yeast {
        state Age { days: Int<0, 9> }
        method Bud {} => |_, age, _, _| outputs([successor(2_000, age), successor(2_000, age)]);
        method Wither {} => |_, _, _, _| any_outputs();
        method Spread {} => |_, age, _, _| outputs_then_any([successor(2_000, age)]);
    }
}

fn start() -> (Arc<MemoryProvider>, Party, Instance<Jar>) {
    let (chain, alice, _) = world(CASH);
    chain.set_policy(false);
    let jar = alice.deploy(&built(Jar, CASH), (), Depth { drops: 0 }, 5_000).unwrap();
    (chain, alice, jar)
}

fn category<C: covenantry::Abi>(instance: &Instance<C>) -> Category {
    instance.coin().output.token().unwrap().category
}

fn minted(chain: &MemoryProvider, output: TxOut) -> Coin {
    chain.mint(vec![output]).unwrap().remove(0)
}

#[test]
fn a_successor_behind_a_short_hash_is_refused() {
    let (_, alice, jar) = start();
    assert_eq!(jar.locking().script()[..2], [0xaa, 32]);
    let signed = alice.sign(alice.draft(&jar, Drip { n: 1 }).unwrap()).unwrap();
    let unlocking = bitcoin::Script::from_bytes(&signed.inputs[0].script_sig);
    let redeem = unlocking.instructions().last().unwrap().unwrap();
    let redeem = bitcoin::Script::from_bytes(redeem.push_bytes().unwrap().as_bytes());

    let mut draft = alice.draft(&jar, Drip { n: 1 }).unwrap();
    draft.outputs[0].script = redeem.to_p2sh().into_bytes();
    assert_refused(alice.submit(draft), Check::Outputs);
}

#[test]
fn a_minting_nft_does_not_leak_through_the_change_or_a_free_output() {
    let (_, alice, _) = start();
    let yeast = alice.deploy(&built(Yeast, CASH), (), Age { days: 0 }, 5_000).unwrap();
    for capability in [Capability::Minting, Capability::Mutable, Capability::Immutable] {
        for method in ["bud", "spread", "wither"] {
            let mut draft = alice.draft(&yeast, DynamicCall::new(method, ())).unwrap();
            let change = draft.outputs.last_mut().unwrap();
            *change = change.clone().with_token(&Token::nft(category(&yeast), capability, vec![1]));
            let error = alice.submit(draft).unwrap_err();
            assert!(error.script_failure().is_some(), "{method}, {capability:?}: {error}");
        }
    }
    alice.call(&yeast, Spread {}).unwrap();
}

#[test]
fn the_nft_of_a_finished_contract_cannot_come_back() {
    let (_, alice, jar) = start();
    let bubble = Definition::new("Bubble").state(Depth::ty());
    let bubble = build_artifact(bubble.method("pop", <()>::ty(), |_, _, _, _| any_outputs()), CASH);
    let bubble = alice.deploy(&bubble.unwrap(), named! {}, named! { drops: 0 }, 5_000).unwrap();
    for (coin, method) in [(jar.dynamic(), "pour"), (bubble, "pop")] {
        let call = || DynamicCall::new(method, ());
        let mut draft = alice.draft(&coin, call()).unwrap();
        let change = draft.outputs.last_mut().unwrap();
        *change = TxOut { value: change.value, ..coin.coin().output.clone() };
        let error = alice.submit(draft).unwrap_err();
        assert!(error.script_failure().is_some(), "{method}: {error}");
        let ended = alice.call(&coin, call()).unwrap();
        assert!(ended.transaction.outputs.iter().all(|output| output.token().is_none()));
    }
}

#[test]
fn a_payout_carries_no_token_that_its_payee_does_not_expect() {
    let (chain, alice, jar) = start();
    let gold = Token::fungible(GOLD, 5);
    let mut draft = alice.draft(&jar, Pour {}).unwrap();
    draft.add_input(minted(&chain, TxOut::p2pkh(1_000, alice.public()).with_token(&gold)));
    let honest = draft.clone();
    draft.outputs[0] = draft.outputs[0].clone().with_token(&gold);
    assert_refused(alice.submit(draft), Check::Outputs);
    alice.submit(honest).unwrap();
}

#[test]
fn a_stranger_s_payment_to_the_address_is_no_coin_of_the_contract() {
    let (chain, alice, jar) = start();
    let (jars, own) = (jar.artifact(), jar.coin().output.token().unwrap());
    let commitment = own.nft.unwrap().commitment;
    let bare = TxOut { data: Vec::new(), ..jar.coin().output.clone() };
    let frozen = Token::nft(own.category, Capability::Immutable, commitment.clone());
    for output in [bare.clone(), bare.clone().with_token(&frozen)] {
        let copy = minted(&chain, output.clone());
        assert!(jars.attach(&chain, (), copy.outpoint).is_err());
        // A call that has no effect on the state would leave the copy as it is.
        let honest = alice.sign(alice.draft(&jar, Drip { n: 0 }).unwrap()).unwrap();
        let input = TxIn { outpoint: copy.outpoint, ..honest.inputs[0].clone() };
        let error = chain.broadcast(&Transaction::new(vec![input], vec![output])).unwrap_err();
        assert!(
            matches!(error.refusal().unwrap().reason, covenantry::chain::Reason::Script(_)),
            "{error}"
        );
    }

    // With a category of its own, a copy has another identity.
    let other = alice.deploy(&jars, (), Depth { drops: 0 }, 5_000).unwrap();
    assert_ne!(other.identity(), jar.identity());
    assert_eq!(jars.find(&chain, (), jar.identity().unwrap()).unwrap(), [jar]);
}

#[test]
fn attach_refuses_a_genesis_that_made_more_than_the_coin() {
    let (chain, alice, jar) = start();
    let (jars, first) = (jar.artifact(), jar.coin().output.clone());
    let later = alice.call(&jar, Drip { n: 1 }).unwrap().next.unwrap().coin().output.clone();
    let deploy = |coin: &TxOut, amount: u64, kept: Option<Capability>| {
        let seed = open_coin(&*chain, 20_000);
        let category: Category = seed.txid.to_string().parse().unwrap();
        let token = Token { category, amount, ..coin.token().unwrap() };
        let kept = kept.map(|capability| {
            TxOut::p2pkh(1_000, alice.public()).with_token(&Token::nft(
                category,
                capability,
                vec![],
            ))
        });
        let outputs = [coin.clone().with_token(&token)].into_iter().chain(kept).collect();
        let genesis = Transaction { outputs, ..spend(CASH, &[seed], &[]) };
        jars.attach(&chain, (), OutPoint::new(chain.broadcast(&genesis).unwrap(), 0))
    };
    deploy(&first, 0, None).unwrap();
    let cheats = [
        (deploy(&first, 0, Some(Capability::Mutable)), "made other tokens"),
        (deploy(&first, 0, Some(Capability::Minting)), "made other tokens"),
        (deploy(&first, 7, None), "tokens"),
        (deploy(&later, 0, None), "initial state"),
    ];
    for (attached, why) in cheats {
        let error = attached.unwrap_err().to_string();
        assert!(error.contains(why), "{error}");
    }
}

#[test]
fn a_coin_with_tokens_never_pays_a_fee() {
    let (chain, _, jar) = start();
    let key = Key::from_seed("collector");
    minted(&chain, TxOut::p2pkh(900_000, key.public()).with_token(&Token::fungible(GOLD, 5)));
    let collector = Wallet::new(&chain, &key);
    assert!(matches!(collector.call(&jar, Drip { n: 1 }), Err(CallError::Wallet(_))));
    assert!(
        Funding::new(vec![TxOut::p2pkh(1_000, key.public())]).build(&chain, key.public()).is_err()
    );
    chain.fund(key.public(), 2_000).unwrap();
    collector.call(&jar, Drip { n: 1 }).unwrap();
    assert_eq!(collector.token_balance(GOLD).unwrap(), 5);
}

#[test]
fn a_final_sequence_does_not_switch_a_lock_off() {
    let (_, alice, jar) = start();
    let mut draft = alice.draft(&jar, Pour {}).unwrap();
    draft.inputs.iter_mut().for_each(|input| input.sequence = u32::MAX);
    assert_refused(alice.submit(draft), Check::TimeLock);
}

#[test]
fn a_stranger_can_change_no_unlocking_item() {
    let (chain, alice, jar) = start();
    for (method, args) in [("drip", named! { n: 2 }), ("pour", named! {})] {
        let draft = alice.draft(&jar, DynamicCall::new(method, args)).unwrap();
        let honest = alice.sign(draft.clone()).unwrap();
        let mut cheats = vec![[vec![vec![]], honest.items()].concat()];
        for at in 0..honest.items().len() {
            for ending in [&[0][..], &[0x80], &[0, 0], &[9]] {
                let mut items = honest.items();
                items[at].extend(ending);
                cheats.push(items);
            }
        }
        for items in cheats {
            let mut cheat = alice.sign(draft.clone()).unwrap();
            cheat.edit_items(|own| own.clone_from(&items));
            assert!(cheat.send(&chain).unwrap_err().script_failure().is_some(), "{items:?}");
        }
        Adversary::new().attack(&draft).unwrap().assert_harmless();
    }
}

#[test]
fn without_an_identity_only_a_spare_nft_spoils_a_genesis() {
    let (chain, alice, _) = start();
    let yeast = alice.deploy(&built(Yeast, CASH), (), Age { days: 0 }, 5_000).unwrap();
    let is_attached = |spare: fn(Category) -> Token| {
        let seed = open_coin(&*chain, 20_000);
        let (category, own) = (seed.txid.into(), &yeast.coin().output);
        let own = own.clone().with_token(&Token { category, ..own.token().unwrap() });
        let outputs = vec![own, TxOut::p2pkh(1_000, alice.public()).with_token(&spare(category))];
        let txid = chain.broadcast(&Transaction { outputs, ..spend(CASH, &[seed], &[]) }).unwrap();
        let is_attached = yeast.artifact().attach(&chain, (), OutPoint::new(txid, 0)).is_ok();
        // Stating the state spares a coin no check.
        #[cfg(feature = "operate")]
        {
            use covenantry::operate::{Chain, Terms};
            let terms = Terms::new(yeast.artifact().dynamic(), &named! {}).unwrap();
            let (chain, state) = (Chain::Other(Box::new(chain.clone())), named! { days: 0 });
            let checked = terms.check_coin(&chain, OutPoint::new(txid, 0), Some(&state));
            assert_eq!(checked.is_ok(), is_attached);
        }
        is_attached
    };
    assert!(is_attached(|category| Token::fungible(category, 1)));
    assert!(!is_attached(|category| Token::nft(category, Capability::Minting, vec![])));
}
