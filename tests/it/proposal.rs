//! Transactions that are signed elsewhere.

use covenantry::chain::{Network, TxOut};
use covenantry::wallet::{Funding, Payment, Proposal, ProposalError};
use covenantry::{Address, MemoryProvider, Target, WalletError};

use crate::coins::*;
use crate::vm::damage;

/// Alice and Bob pay Carol, from every kind of coin.
fn joint_payment(chain: &MemoryProvider) -> Payment {
    let [alice, bob, carol] = keys().map(|key| key.public());
    let kinds = [Address::p2pkh, Address::p2wpkh, Address::p2tr];
    for kind in kinds {
        let kind = if chain.provider().target() == Target::Tapscript { kind } else { kinds[0] };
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
