//! Transactions that are signed elsewhere.

use covenantry::chain::Network;
use covenantry::contracts::wager::{Game, Match, Move, Wager};
use covenantry::prelude::*;
use covenantry::wallet::{Funding, Payment, Proposal, ProposalError};
use covenantry::{WalletError, WatchOnly};

use crate::coins::*;
use crate::vm::damage;

/// Alice and Bob pay Carol, from every kind of coin.
fn joint_payment(chain: &MemoryProvider) -> Payment {
    let [alice, bob, carol] = keys().map(|key| key.public());
    let kinds = [Address::p2pkh, Address::p2wpkh, Address::p2tr];
    for kind in kinds {
        let kind = if chain.target() == Target::Tapscript { kind } else { kinds[0] };
        chain.pay_out(kind(bob).output(2000));
    }
    chain.fund(alice, 9000).unwrap();
    Funding::new(vec![TxOut::p2pkh(10_000, carol)]).share(bob, 5000).build(chain, alice).unwrap()
}

fn travel(proposal: &Proposal) -> Proposal {
    Proposal::decode(&format!("\u{feff}{}\r\n", proposal.encode())).unwrap()
}

#[test]
fn signatures_are_gathered_in_turn_or_side_by_side() {
    for chain in chains() {
        let (payment, [alice, bob, carol]) = (joint_payment(&chain), keys());
        let signed = |proposal: &Proposal, key| {
            let mut proposal = travel(proposal);
            proposal.sign(key, Network::Regtest).map(|()| travel(&proposal))
        };
        let blank = payment.export();
        assert_eq!((blank.gain(bob.public()), blank.fee()), (-5000, payment.quote().fee));
        assert_eq!(blank.encode().starts_with("cHNidP8"), blank.target() == Target::Tapscript);
        assert_eq!(signed(&blank, &carol), Err(WalletError::NothingToSign(carol.public())));
        let exposed = blank.clone().sign(&bob, Network::Main);
        assert_eq!(exposed, Err(WalletError::TestKey(Network::Main)));

        let (by_bob, mut in_turn, mut apart) =
            (signed(&blank, &bob).unwrap(), payment.clone(), payment);
        assert_eq!(by_bob.to_string().matches("(signed)").count(), 3);
        in_turn.import(&signed(&by_bob, &alice).unwrap()).unwrap();
        apart.import(&signed(&blank, &alice).unwrap()).unwrap();
        apart.import(&by_bob).unwrap();
        assert_eq!((&apart, blank.check_coins(&chain)), (&in_turn, Ok(())));
        apart.send(&chain).unwrap();
        assert!(blank.check_coins(&chain).is_err());
    }
}

#[test]
fn a_copy_of_another_transaction_or_version_is_refused() {
    for chain in chains() {
        let (mut payment, other) = (joint_payment(&chain.fork()), keys()[2].public());
        chain.fund(other, 1).unwrap();
        let error = payment.import(&joint_payment(&chain).export()).unwrap_err();
        assert_eq!(error.to_string(), "the proposal is for another transaction");
    }
    assert!(matches!(Proposal::decode(r#"{"version": 2}"#), Err(ProposalError::Version(2))));
    assert!(Proposal::decode("hello").unwrap_err().to_string().contains("not a PSBT"));
}

#[test]
fn a_damaged_copy_never_yields_a_wrong_signature() {
    for chain in chains() {
        let (payment, [alice, bob, _]) = (joint_payment(&chain), keys());
        let mut proposal = payment.export();
        proposal.sign(&bob, Network::Regtest).unwrap();
        check_property(300, damage(proposal.encode().into_bytes()), |bytes| {
            let mut payment = payment.clone();
            let Ok(mut copy) = Proposal::decode(&String::from_utf8_lossy(&bytes)) else { return };
            if payment.import(&copy).is_ok() {
                payment.sign(&alice).unwrap();
                assert!(matches!(
                    payment.send(&chain.fork()),
                    Ok(_) | Err(WalletError::Unsigned(_))
                ));
            }
            copy.sign(&alice, Network::Regtest).ok();
            assert!(copy.to_string().starts_with("on "));
        });
    }
}

#[test]
fn a_wallet_with_no_key_deploys_and_calls() {
    for chain in chains() {
        let (artifact, [alice, bob, _]) = (build_artifact(Wager, chain.target()).unwrap(), keys());
        chain.fund(alice.public(), 100_000).unwrap();
        let wallet = Wallet::new(&chain, WatchOnly(alice.public()));
        let terms = |period| Match { alice: alice.public(), bob: bob.public(), period };
        let signed = |proposal: Proposal| {
            let mut proposal = travel(&proposal);
            proposal.sign(&alice, Network::Simulated).unwrap();
            travel(&proposal)
        };
        let error = wallet.deploy(&artifact, terms(9), Game::start(2000), 5000).unwrap_err();
        assert!(error.to_string().contains("held elsewhere"), "{error}");

        let mut deployment =
            wallet.draft_deployment(&artifact, terms(9), Game::start(2000), 5000, &[]).unwrap();
        let read = |period, deadline| {
            artifact
                .read_deployment(&deployment.export(), terms(period), Game::start(deadline))
                .ok()
        };
        assert_eq!([read(9, 2000), read(8, 2000), read(9, 2001)], [Some(5000), None, None]);
        deployment.import(&signed(deployment.export())).unwrap();
        let game = deployment.send(&chain).unwrap();

        let draft =
            |n| wallet.draft(&game, Move { player_sig: Sig::of(alice.public()), n }).unwrap();
        let proposal = signed(draft(4).export().unwrap());
        assert_eq!(game.read_call(&proposal).unwrap().unwrap().board[4], 1);
        assert!(draft(5).import(&proposal).is_err());
        check_property(200, damage(proposal.encode().into_bytes()), |bytes| {
            let Ok(copy) = Proposal::decode(&String::from_utf8_lossy(&bytes)) else { return };
            let mut draft = draft(4);
            if let Ok(call) = draft.import(&copy).and_then(|()| draft.complete()) {
                let verdict = chain.check(&call);
                assert!(
                    verdict.is_ok() || verdict.unwrap_err().script_failure().unwrap().input == 1
                );
            }
        });
        let mut again = draft(4);
        again.import(&proposal).unwrap();
        assert!(again.complete().unwrap().send(&chain).unwrap().next.is_some());
    }
}
