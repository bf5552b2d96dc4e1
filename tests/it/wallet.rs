//! Coin selection, fees, change and keys.

use covenantry::chain::{FeeRate, Network, TxOut};
use covenantry::wallet::Funding;
use covenantry::{Address, Fees, Key, KeyError, MemoryProvider, Provider, Signer, Target};
use covenantry::{Wallet, WalletError};
use proptest::prelude::*;

use crate::coins::*;

#[test]
fn the_fee_covers_the_signed_size_of_any_mix_of_coins() {
    let coins = prop::collection::vec((0..3usize, 1..20_000u64), 1..7);
    let input = (prop::sample::select(Target::all()), coins, 546..50_000u64, 1000..9000u64);
    check_property(150, input, |(target, coins, value, rate)| {
        let (chain, [alice, bob, _]) = (MemoryProvider::new(target), keys());
        chain.set_fee_rate(FeeRate::per_kvb(rate));
        let kinds = [Address::p2pkh, Address::p2wpkh, Address::p2tr];
        for (kind, value) in coins {
            let kind = if target == Target::Tapscript { kind } else { 0 };
            chain.pay_out(kinds[kind](alice.public()).output(value));
        }
        let (wallet, to) = (Wallet::new(&chain, &alice), Address::p2pkh(bob.public()));
        let before = wallet.balance().unwrap();
        match wallet.quote(&to, value) {
            Ok(quote) => {
                let signed = chain.transaction(wallet.pay(&to, value).unwrap()).unwrap().unwrap();
                let slack = quote.vsize.checked_sub(signed.vsize(target)).unwrap();
                assert!(slack <= 2 * signed.inputs.len() + 1);
                assert_eq!(chain.balance(alice.public()), before - value - quote.fee);
            }
            Err(WalletError::InsufficientFunds { available, missing, .. }) => {
                assert!(available <= before && available + missing > value);
            }
            Err(other) => panic!("{other}"),
        }
    });
}

#[test]
fn the_missing_amount_is_exact() {
    for chain in chains() {
        let [alice, bob, _] = keys();
        let pay = |funds: u64| {
            let chain = chain.fork();
            chain.fund(alice.public(), funds).unwrap();
            Wallet::new(&chain, &alice).pay(&Address::p2pkh(bob.public()), 5000)
        };
        for funds in [0, 3000] {
            let Err(WalletError::InsufficientFunds { missing, .. }) = pay(funds) else { panic!() };
            let short = pay(funds + missing - 1).unwrap_err();
            assert!(short.to_string().starts_with("1 sats are missing"), "{short}");
            pay(funds + missing).unwrap();
        }
    }
}

#[test]
fn change_below_the_dust_limit_joins_the_fee() {
    for (target, limit) in [(Target::OpCatLayer, 1), (Target::Tapscript, 294)] {
        let (chain, [alice, bob, _]) = (MemoryProvider::new(target), keys());
        chain.fund(alice.public(), 10_000).unwrap();
        let (wallet, to) = (Wallet::new(&chain, &alice), Address::p2pkh(bob.public()));
        let most = 10_000 - wallet.quote(&to, 1000).unwrap().fee - limit;
        assert_eq!(wallet.quote(&to, most).unwrap().change, Some(limit));
        let quote = wallet.quote(&to, most + 1).unwrap();
        assert_eq!((quote.change, quote.fee), (None, 10_000 - most - 1));
        wallet.pay(&to, most + 1).unwrap();
    }
    assert_eq!(TxOut::p2pkh(0, keys()[0].public()).dust_limit(Target::Tapscript), 546);
}

#[test]
fn a_fee_above_the_ceiling_is_refused() {
    for chain in chains() {
        let [alice, ..] = keys();
        chain.fund(alice.public(), 100_000_000).unwrap();
        let wallet = Wallet::new(&chain, &alice).fees(Fees::default().ceiling(100));
        let error = wallet.pay(&wallet.address(), 1000).unwrap_err();
        assert!(matches!(error, WalletError::FeeTooHigh { ceiling: 100, .. }));
        let wallet = wallet.fees(Fees::default().rate(FeeRate::per_vbyte(10_000)));
        let error = wallet.pay(&wallet.address(), 1000).unwrap_err();
        assert!(matches!(error, WalletError::FeeTooHigh { ceiling: 1_000_000, .. }));
    }
}

#[test]
fn a_sweep_joins_the_coins_that_are_worth_their_fee() {
    for chain in chains() {
        let [alice, ..] = keys();
        chain.mint([5000, 6000, 7000, 20].map(|v| TxOut::p2pkh(v, alice.public())).into()).unwrap();
        let wallet = Wallet::new(&chain, &alice);
        let fee = chain.fee_paid(wallet.sweep(&wallet.address()).unwrap()).unwrap();
        let values: Vec<_> = wallet.coins().unwrap().iter().map(|coin| coin.output.value).collect();
        assert_eq!(values, [18_000 - fee, 20]);
    }
}

#[test]
fn a_joint_payment_needs_every_payers_money_and_signature() {
    for chain in chains() {
        let [alice, bob, carol] = keys();
        for (key, value) in [(&alice, 9000), (&bob, 3000), (&bob, 3000)] {
            chain.fund(key.public(), value).unwrap();
        }
        let fund = |share: u64| {
            let funding = Funding::new(vec![TxOut::p2pkh(10_000, carol.public())]);
            funding.share(bob.public(), share).build(&chain, alice.public())
        };
        let payer = bob.public();
        let short = WalletError::InsufficientFunds { payer, available: 6000, missing: 1 };
        assert_eq!(fund(6001), Err(short));
        assert!(matches!(fund(10_001), Err(WalletError::Invalid(_))));

        let mut payment = fund(5000).unwrap();
        assert_eq!(payment.sign(&carol), Err(WalletError::NothingToSign(carol.public())));
        payment.sign(&bob).unwrap();
        assert_eq!(payment.send(&chain), Err(WalletError::Unsigned(2)));
        payment.sign(&alice).unwrap();
        payment.send(&chain).unwrap();
        let balances = [&alice, &bob, &carol].map(|key| chain.balance(key.public()));
        assert_eq!(balances, [4000 - payment.quote().fee, 1000, 10_000]);
    }
}

#[test]
fn an_address_of_another_chain_is_refused() {
    let (chain, [alice, ..]) = (MemoryProvider::new(Target::OpCatLayer), keys());
    let key = alice.public();
    for address in [Address::p2wpkh(key), Address::p2pkh(key).on(Network::Main)] {
        let error = Wallet::new(&chain, &alice).pay(&address, 1000).unwrap_err();
        assert_eq!(error, WalletError::WrongChain(address));
    }
}

#[test]
fn script_addresses_are_paid_on_bitcoin_alone() {
    let script = bitcoin::Script::from_bytes(&[0x51]);
    let network = bitcoin::Network::Regtest;
    for known in
        [bitcoin::Address::p2sh(script, network).unwrap(), bitcoin::Address::p2wsh(script, network)]
    {
        let address: Address = known.to_string().parse().unwrap();
        assert_eq!(address.script(), known.script_pubkey().as_bytes());
        assert_eq!(address.to_string(), known.to_string());
        for chain in chains() {
            let [alice, ..] = keys();
            chain.fund(alice.public(), 10_000).unwrap();
            let outcome = Wallet::new(&chain, &alice).pay(&address, 1000);
            if chain.target() == Target::Tapscript {
                assert_eq!(chain.balance_of(address.script()), 1000);
            } else {
                assert_eq!(outcome, Err(WalletError::WrongChain(address.clone())));
            }
        }
    }
}

#[test]
fn secrets_round_trip_and_are_never_shown() {
    let key = Key::random();
    let wif = key.reveal_wif(Network::Test);
    assert_eq!(Key::from_wif(&format!(" {wif}\r\n")).unwrap().public(), key.public());
    assert_eq!(format!("{key:?}"), format!("Key {{ public: {:?}, .. }}", key.public()));
    assert_eq!(Key::from_wif(&wif[1..]).unwrap_err(), KeyError::Wif);
    assert!(!key.is_test_key() && Key::from_seed("a").is_test_key());
    assert!(!Key::from_seed("a").allow_on_public_networks().is_test_key());
}
