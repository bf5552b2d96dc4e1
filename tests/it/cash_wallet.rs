//! A wallet's tokens, and Bitcoin Cash's addresses.

use covenantry::Target::{self, BitcoinCash};
use covenantry::chain::{Capability, Category, Network, Nft, Token, Transaction, TxOut};
use covenantry::wallet::{Funding, Proposal};
use covenantry::{Address, Key, KeyError, MemoryProvider, Wallet, WalletError};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::coins::*;

fn nft(capability: Capability, commitment: u8) -> Nft {
    Nft { capability, commitment: vec![commitment] }
}

fn held(key: &Key, value: u64, token: &Token) -> TxOut {
    TxOut::p2pkh(value, key.public()).with_token(token)
}

/// What a wallet does with tokens on any provider. `mine` adds one block.
pub fn tokens_are_made_and_moved(faucet: &impl Faucet, mine: &dyn Fn()) {
    let chain = faucet.provider();
    let [issuer, holder] = ["issuer", "holder"].map(Key::from_seed);
    faucet.pay_key(&issuer, 100_000);
    let (issuer, holder) = (Wallet::new(chain, issuer), Wallet::new(chain, holder));
    let (baton, ticket) = (nft(Capability::Minting, 1), nft(Capability::Immutable, 2));
    let gold = issuer.create_tokens(Token::MAX_AMOUNT, Some(baton.clone())).unwrap();
    // Its only first output has tokens, so the wallet has to make another.
    let silver = issuer.create_tokens(5, None).unwrap();
    issuer.send_tokens(&holder.token_address(), &Token::fungible(gold, 300)).unwrap();
    issuer.mint_nft(&holder.token_address(), gold, ticket.clone()).unwrap();
    for _ in ["unconfirmed", "mined"] {
        let (kept, given) = (issuer.tokens().unwrap(), holder.tokens().unwrap());
        assert_eq!(
            (kept[&gold].amount, &kept[&gold].nfts),
            (Token::MAX_AMOUNT - 300, &vec![baton.clone()])
        );
        assert_eq!((given[&gold].amount, &given[&gold].nfts), (300, &vec![ticket.clone()]));
        assert_eq!((kept[&silver].amount, given.len()), (5, 1));
        for coin in holder.coins().unwrap() {
            assert_eq!(chain.coin(coin.outpoint), Ok(Some(coin)));
        }
        mine();
    }
}

#[test]
fn tokens_are_made_and_moved_in_memory() {
    let chain = MemoryProvider::new(BitcoinCash);
    chain.set_auto_mine(false);
    tokens_are_made_and_moved(&chain, &|| chain.mine(1));
}

#[test]
fn a_coin_with_tokens_never_pays_a_fee() {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(BitcoinCash), keys());
    let rich =
        chain.pay_out(held(&alice, 1_000_000, &Token::fungible(Category::from_bytes([7; 32]), 1)));
    let (wallet, to) = (Wallet::new(&chain, &alice), Address::p2pkh(bob.public()));
    assert!(matches!(
        wallet.pay(&to, 1_000),
        Err(WalletError::InsufficientFunds { available: 0, .. })
    ));
    chain.fund(alice.public(), 5_000).unwrap();
    wallet.pay(&to, 1_000).unwrap();
    wallet.sweep(&to).unwrap();
    assert_eq!(wallet.coins(), Ok(vec![rich]));
}

#[test]
fn whatever_is_sent_no_token_is_lost() {
    let token = (0..2u8, 0..4u64, 0..5u8).prop_map(|(category, amount, kind)| {
        let kinds = [Capability::Immutable, Capability::Mutable, Capability::Minting];
        let nft = kinds.get(usize::from(kind)).map(|capability| nft(*capability, 1));
        Token {
            category: Category::from_bytes([category; 32]),
            amount: amount + u64::from(nft.is_none()),
            nft,
        }
    });
    let lists = (prop::collection::vec(token.clone(), 1..9), prop::collection::vec(token, 1..3));
    let sent = std::cell::Cell::new(0);
    check_property(150, lists, |(owned, paid)| {
        let (chain, [alice, bob, _]) = (MemoryProvider::new(BitcoinCash), keys());
        chain.fund(alice.public(), 100_000).unwrap();
        chain.mint(owned.iter().map(|token| held(&alice, 800, token)).collect()).unwrap();
        // Each fungible token and each NFT as a line of its own.
        let units = |tokens: &[Token]| {
            let mut units = Vec::new();
            for Token { category, amount, nft } in tokens {
                units.extend((0..*amount).map(|_| category.to_string()));
                units.extend(nft.iter().map(|nft| format!("{category} {nft:?}")));
            }
            units.sort();
            units
        };
        let tokens_of = |key| {
            let coins = Wallet::new(&chain, key).coins().unwrap();
            coins.iter().filter_map(|coin| coin.output.token()).collect::<Vec<_>>()
        };
        let count = |of: &[Token], unit: &String| units(of).iter().filter(|it| *it == unit).count();
        let has_enough = units(&paid).iter().all(|unit| count(&paid, unit) <= count(&owned, unit));
        let outcome =
            Wallet::new(&chain, &alice).send(paid.iter().map(|it| held(&bob, 800, it)).collect());
        match outcome {
            Ok(_) => assert!(has_enough && units(&tokens_of(&bob)) == units(&paid)),
            Err(WalletError::InsufficientTokens { .. } | WalletError::MissingNft(_)) => {
                assert!(!has_enough)
            }
            Err(other) => panic!("{other}"),
        }
        sent.set(sent.get() + usize::from(has_enough));
        assert_eq!(units(&[tokens_of(&alice), tokens_of(&bob)].concat()), units(&owned));
    });
    assert!(sent.get() > 30);
}

#[test]
fn a_request_that_could_lose_tokens_is_refused() {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(BitcoinCash), keys());
    chain.fund(alice.public(), 100_000).unwrap();
    let (wallet, other) = (Wallet::new(&chain, &alice), Wallet::new(&chain, &bob));
    let category = wallet.create_tokens(10, None).unwrap();
    let send = |to: Address, amount| wallet.send_tokens(&to, &Token::fungible(category, amount));
    assert_eq!(send(other.address(), 1), Err(WalletError::NotForTokens(other.address())));
    assert_eq!(
        send(other.token_address(), 11),
        Err(WalletError::InsufficientTokens { category, missing: 1 })
    );
    assert!(matches!(
        send(other.token_address().on(Network::Main), 1),
        Err(WalletError::WrongChain(_))
    ));
    assert!(matches!(send(other.token_address(), 0), Err(WalletError::Invalid(_))));
    assert!(matches!(wallet.create_tokens(u64::MAX, None), Err(WalletError::Invalid(_))));
    let minted = wallet.mint_nft(&other.token_address(), category, nft(Capability::Immutable, 1));
    assert_eq!((minted, chain.history().len()), (Err(WalletError::MissingNft(category)), 2));

    let elsewhere = MemoryProvider::new(Target::OpCatLayer);
    let error = Wallet::new(&elsewhere, &alice).create_tokens(10, None).unwrap_err();
    assert_eq!(error.to_string(), "OP_CAT Layer has no native tokens");
}

#[test]
fn a_signer_sees_its_tokens_and_does_not_burn_them() {
    let (chain, [alice, bob, _]) = (MemoryProvider::new(BitcoinCash), keys());
    chain.fund(alice.public(), 100_000).unwrap();
    let category = Wallet::new(&chain, &alice).create_tokens(10, None).unwrap();
    let funding = Funding::new(vec![held(&bob, 800, &Token::fungible(category, 3))]);
    let mut payment = funding.build(&chain, alice.public()).unwrap();
    let honest: Value = serde_json::from_str(&payment.export().encode()).unwrap();
    let signed = |document: &Value| {
        let mut proposal = Proposal::decode(&document.to_string()).map_err(|it| it.to_string())?;
        proposal.sign(&alice, Network::Simulated).map(|()| proposal).map_err(|it| it.to_string())
    };

    let (mut burning, mut transaction): (_, Transaction) =
        (honest.clone(), payment.transaction().clone());
    transaction.outputs[1].data.clear();
    burning["tx"] = hex::encode(transaction.to_bytes(BitcoinCash)).into();
    assert_eq!(signed(&burning), Err(WalletError::WouldBurn(category).to_string()));

    // A digest does not cover the coin's script, so this signature would spend the signer's own coin.
    let (mut disguised, own) = (honest.clone(), Address::p2pkh(alice.public()));
    let request = json!({"input": 1, "key": alice.public(), "sighashType": 0xc2, "redeemScript": hex::encode(&own)});
    disguised["signatures"] = json!([request]);
    assert!(signed(&disguised).unwrap_err().contains("does not spend the script"));
    disguised["prevouts"][1]["script"] =
        hex::encode(lock(BitcoinCash, own.script(), Default::default()).0).into();
    assert!(signed(&disguised).unwrap_err().contains("is a plain coin"));

    let proposal = signed(&honest).unwrap();
    assert_eq!([&alice, &bob].map(|key| proposal.token_gain(key.public(), category)), [-3, 3]);
    assert!(proposal.to_string().contains(&format!("3 tokens of {category}")), "{proposal}");
    payment.import(&proposal).unwrap();
    payment.send(&chain).unwrap();
}

/// The texts were made by libauth, from hashes whose every byte is 07.
#[test]
fn cashaddr_is_read_and_written() {
    let (p2pkh, p2sh, p2sh32) = (("76a914", 20, "88ac"), ("a914", 20, "87"), ("aa20", 32, "87"));
    let cases = [
        ("bitcoincash:qqrswpc8qurswpc8qurswpc8qurswpc8qutdt3aw7w", p2pkh, Network::Main),
        ("bitcoincash:pqrswpc8qurswpc8qurswpc8qurswpc8quugk76d9n", p2sh, Network::Main),
        ("bchtest:zqrswpc8qurswpc8qurswpc8qurswpc8qug4ug3lxp", p2pkh, Network::Test),
        ("bchreg:rqrswpc8qurswpc8qurswpc8qurswpc8qu9vhx4076", p2sh, Network::Regtest),
        (
            "bitcoincash:pvrswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswjswhs9m8",
            p2sh32,
            Network::Main,
        ),
        (
            "bchtest:rvrswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswryrg3hh7",
            p2sh32,
            Network::Test,
        ),
    ];
    for (text, (start, length, end), network) in cases {
        let (prefix, letters) = text.split_once(':').unwrap();
        for form in [text, letters, &format!(" {}\n", text.to_uppercase())] {
            let address: Address = form.parse().unwrap();
            assert_eq!(
                hex::encode(address.script()),
                format!("{start}{}{end}", "07".repeat(length))
            );
            assert_eq!(
                (address.to_string(), address.accepts_tokens()),
                (text.into(), letters.starts_with(['z', 'r']))
            );
            let suited: Vec<_> =
                Target::all().iter().filter(|it| address.suits(**it, network)).collect();
            assert_eq!(suited, [&BitcoinCash]);
        }
        let other = if prefix == "bchtest" { "bchreg" } else { "bchtest" };
        let faults = [
            text.replacen("rsw", "rws", 1),
            text.replacen("rsw", "RSW", 1),
            text.replace(prefix, other),
            text[..text.len() - 1].into(),
        ];
        assert!(faults.iter().all(|text| text.parse::<Address>() == Err(KeyError::Address)));
    }
    let long_key_hash = "bitcoincash:qvrswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswpc8qurswmdqrg3rk";
    assert_eq!(long_key_hash.parse::<Address>(), Err(KeyError::AddressKind));

    let own = Address::p2pkh(keys()[0].public());
    let legacy: Address = own.to_string().parse().unwrap();
    assert!(legacy.suits(BitcoinCash, Network::Regtest) && !legacy.accepts_tokens());
    assert!(legacy.written_for(BitcoinCash).to_string().starts_with("bchtest:q"));
}
