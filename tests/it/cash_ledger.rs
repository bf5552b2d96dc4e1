//! The token rules and Bitcoin Cash's relay policy, in the chain in memory.

use std::path::Path;

use covenantry::Target::BitcoinCash;
use covenantry::chain::Authority::{Consensus, Policy};
use covenantry::chain::Capability::{self, Immutable, Minting, Mutable};
use covenantry::chain::{
    CashRules, Category, Flags, Reason, SpendCase, Token, TokenError, Transaction, TxOut,
};
use covenantry::provider::SimulationError;
use covenantry::wallet::{Funding, Proposal};
use covenantry::{MemoryProvider, Provider, Wallet};

use crate::coins::*;

fn gold() -> Category {
    Category::from_bytes([7; 32])
}

fn coins(amount: u64) -> Token {
    Token::fungible(gold(), amount)
}

fn nft(capability: Capability, commitment: u8) -> Token {
    Token::nft(gold(), capability, vec![commitment])
}

fn carrying(tokens: &[Token], value: u64) -> Vec<TxOut> {
    tokens.iter().map(|token| open_output(BitcoinCash, value).with_token(token)).collect()
}

/// Spends new open coins with the tokens `from`.
fn moving(chain: &MemoryProvider, from: &[Token], to: &[Token]) -> Transaction {
    let coins = chain.mint(carrying(from, 50_000)).unwrap();
    let outpoints: Vec<_> = coins.iter().map(|coin| coin.outpoint).collect();
    Transaction { outputs: carrying(to, 2_000), ..spend(BitcoinCash, &outpoints, &[]) }
}

#[test]
fn tokens_come_only_from_the_inputs() {
    let no_nft = |output| Err(TokenError::Nft { output });
    let silver = Token::fungible(Category::from_bytes([8; 32]), 1);
    let cases: [(&[Token], &[Token], _); 12] = [
        (&[coins(5), coins(4)], &[coins(1), coins(8)], Ok(())),
        (&[coins(5)], &[coins(1)], Ok(())),
        (&[coins(5)], &[coins(1), coins(5)], Err(TokenError::Amount { output: 1, left: 4 })),
        (&[nft(Minting, 1)], &[coins(1)], Err(TokenError::Amount { output: 0, left: 0 })),
        (&[coins(5)], &[silver], Err(TokenError::Category { output: 0 })),
        (&[coins(5)], &[nft(Immutable, 1)], no_nft(0)),
        (&[nft(Immutable, 1)], &[nft(Immutable, 2)], no_nft(0)),
        (&[nft(Immutable, 1)], &[nft(Mutable, 1)], no_nft(0)),
        (&[nft(Mutable, 1)], &[nft(Minting, 1)], no_nft(0)),
        (&[nft(Mutable, 1)], &[nft(Mutable, 2), nft(Immutable, 1)], no_nft(1)),
        (&[nft(Mutable, 1), nft(Immutable, 2)], &[nft(Immutable, 2), nft(Mutable, 3)], Ok(())),
        (&[nft(Minting, 1)], &[nft(Minting, 2), nft(Minting, 3), nft(Immutable, 4)], Ok(())),
    ];
    let chain = MemoryProvider::new(BitcoinCash);
    chain.set_policy(false);
    for (from, to, verdict) in cases {
        let transaction = moving(&chain, from, to);
        let line = chain.spend_case(&transaction).unwrap().to_string();
        let failure = SpendCase::parse(&line).unwrap()[0].verify(Flags::Standard).err();
        assert_eq!(
            failure.map(|it| (it.input_at_fault(), it.to_string())),
            verdict.err().map(|it| (None, it.to_string()))
        );
        match verdict {
            Ok(()) => drop(chain.broadcast(&transaction).unwrap()),
            Err(error) => {
                assert_eq!(refusal(&chain, &transaction), (Consensus, Reason::Tokens(error)))
            }
        }
    }
}

#[test]
fn a_category_is_made_by_spending_a_first_output() {
    let chain = MemoryProvider::new(BitcoinCash);
    let parent = chain.mint(vec![open_output(BitcoinCash, 50_000); 2]).unwrap();
    let category = parent[0].outpoint.txid.into();
    let genesis = |vout: usize, amounts: [u64; 2]| Transaction {
        outputs: carrying(
            &amounts.map(|amount| Token { category, amount, ..nft(Minting, 1) }),
            2_000,
        ),
        ..spend(BitcoinCash, &[parent[vout].outpoint], &[])
    };
    let reason = |transaction| refusal(&chain, &transaction).1;
    assert_eq!(reason(genesis(1, [1, 1])), Reason::Tokens(TokenError::Category { output: 0 }));
    let too_many = Reason::Tokens(TokenError::Amount { output: 1, left: 0 });
    assert_eq!(reason(genesis(0, [Token::MAX_AMOUNT, 1])), too_many);
    chain.broadcast(&genesis(0, [Token::MAX_AMOUNT - 1, 1])).unwrap();
}

#[test]
fn a_malformed_prefix_is_refused() {
    let chain = MemoryProvider::new(BitcoinCash);
    let mut transaction = moving(&chain, &[coins(5)], &[coins(5)]);
    *transaction.outputs[0].data.last_mut().unwrap() = 0;
    assert!(refusal(&chain, &transaction).1.to_string().contains("an amount of zero"));
    let received =
        Transaction::from_bytes(BitcoinCash, &transaction.to_bytes(BitcoinCash)).unwrap();
    assert_eq!(
        refusal(&chain, &received),
        (Consensus, Reason::Tokens(TokenError::Prefix { output: 0 }))
    );
}

#[test]
fn each_upgrade_has_its_own_limits_and_keeps_them_when_saved() {
    for (rules, commitment, unlocking, bare) in
        [(CashRules::May2025, 40, 1_650, None), (CashRules::May2026, 128, 10_000, Some(201))]
    {
        let saved = MemoryProvider::new(BitcoinCash).under(rules).to_json();
        let chain = MemoryProvider::from_json(&saved).unwrap();
        let authority =
            |transaction| chain.check(&transaction).err().map(|it| it.refusal().unwrap().authority);
        let long = |length| [Token::nft(gold(), Mutable, vec![7; length])];
        assert_eq!(authority(moving(&chain, &long(1), &long(commitment))), None);
        assert_eq!(authority(moving(&chain, &long(1), &long(commitment + 1))), Some(Consensus));
        assert!(matches!(
            chain.mint(carrying(&long(commitment + 1), 1)),
            Err(SimulationError::Faucet(_))
        ));

        let padded = |length: usize| {
            let mut transaction = script_spend(&chain, &[0x75, 0x51]);
            let padding =
                [&[0x4d], &(length as u16 - 6).to_le_bytes()[..], &vec![7; length - 6]].concat();
            transaction.inputs[0].script_sig.splice(..0, padding);
            transaction.outputs[0].value = 1_000;
            transaction
        };
        assert_eq!(authority(padded(unlocking)), None);
        assert_eq!(
            authority(padded(unlocking + 1)),
            Some(if unlocking < 10_000 { Policy } else { Consensus })
        );

        let paying = |length| Transaction {
            outputs: vec![TxOut::new(5_000, vec![0x51; length])],
            ..script_spend(&chain, &[0x51])
        };
        assert_eq!(authority(paying(bare.unwrap_or(30))), bare.is_none().then_some(Policy));
        assert_eq!(authority(paying(202)), Some(Policy));
    }
}

#[test]
fn blocks_hold_no_tiny_transaction_and_no_third_version() {
    let chain = MemoryProvider::new(BitcoinCash);
    let honest = script_spend(&chain, &[0x51]);
    let sized =
        |script| Transaction { outputs: vec![TxOut::new(0, vec![0x6a; script])], ..honest.clone() };
    chain.set_policy(false);
    assert_eq!((sized(3).size(BitcoinCash), chain.check(&sized(3)).is_ok()), (65, true));
    for transaction in [sized(2), Transaction { version: 3, ..honest.clone() }] {
        assert!(matches!(refusal(&chain, &transaction), (Consensus, Reason::Malformed(_))));
    }
}

/// `WRITE_FIXTURES=folder` writes today's files.
#[test]
fn a_stored_ledger_and_proposal_keep_their_tokens() {
    const NAME: &str = "bch-tokens.ledger.json";
    const PROPOSAL: &str = "bch-tokens.proposal.json";
    let [alice, bob, _] = keys();
    if let Some(folder) = std::env::var_os("WRITE_FIXTURES") {
        let chain = MemoryProvider::new(BitcoinCash).under(CashRules::May2025);
        chain.fund(alice.public(), 100_000).unwrap();
        let wallet = Wallet::new(&chain, &alice);
        let category = wallet.create_tokens(1_000, nft(Minting, 1).nft).unwrap();
        chain.set_auto_mine(false);
        wallet
            .send_tokens(
                &Wallet::new(&chain, &bob).token_address(),
                &Token::fungible(category, 300),
            )
            .unwrap();
        chain.save(Path::new(&folder).join(NAME)).unwrap();
        let rest = TxOut::p2pkh(800, bob.public()).with_token(&Token::fungible(category, 700));
        let payment = Funding::new(vec![rest]).build(&chain, alice.public()).unwrap();
        std::fs::write(Path::new(&folder).join(PROPOSAL), payment.export().encode()).unwrap();
    }
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    let chain = MemoryProvider::load(folder.join(NAME)).unwrap();
    let (category, holding) = Wallet::new(&chain, &alice).tokens().unwrap().pop_first().unwrap();
    assert_eq!((holding.amount, holding.nfts.len()), (700, 1));
    let mut proposal = Proposal::read(std::fs::File::open(folder.join(PROPOSAL)).unwrap()).unwrap();
    proposal.sign(&alice, chain.network()).unwrap();
    chain.broadcast(proposal.transaction()).unwrap();
    assert_eq!(Wallet::new(&chain, &bob).token_balance(category), Ok(1_000));
}
