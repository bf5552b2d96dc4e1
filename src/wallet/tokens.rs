//! A wallet's CashTokens: making a category, balances, and sending.

use std::collections::BTreeMap;

use super::{Funding, Wallet, WalletError};
use crate::chain::{Capability, Category, Coin, Nft, OutPoint, Token, TxOut, Txid};
use crate::{Address, Provider, Signer};

/// What a wallet holds of one category.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Holding {
    /// Its fungible tokens.
    pub amount: u64,
    /// Its NFTs.
    pub nfts: Vec<Nft>,
}

impl<P: Provider, S: Signer> Wallet<P, S> {
    /// Where it receives tokens on Bitcoin Cash: its [`address`](Wallet::address), written so as
    /// to say that they are welcome.
    pub fn token_address(&self) -> Address {
        self.address().for_tokens()
    }

    /// Its tokens, by category. On a chain without tokens there are none.
    ///
    /// # Errors
    /// If the provider gives no answer.
    pub fn tokens(&self) -> Result<BTreeMap<Category, Holding>, WalletError> {
        let mut holdings = BTreeMap::<Category, Holding>::new();
        if self.check_tokens().is_err() {
            return Ok(holdings);
        }
        for token in self.coins()?.iter().filter_map(|coin| coin.output.token()) {
            let holding = holdings.entry(token.category).or_default();
            holding.amount = holding.amount.saturating_add(token.amount);
            holding.nfts.extend(token.nft);
        }
        Ok(holdings)
    }

    /// How many fungible tokens of `category` it holds.
    ///
    /// # Errors
    /// If the provider gives no answer.
    pub fn token_balance(&self, category: Category) -> Result<u64, WalletError> {
        Ok(self.tokens()?.get(&category).map_or(0, |holding| holding.amount))
    }

    /// Makes a new category, and keeps its whole supply: `amount` fungible tokens, to which none
    /// can ever be added, and perhaps an NFT. A minting NFT can [make more](Wallet::mint_nft).
    ///
    /// A category is made by spending the first output of a transaction. A wallet that has no such
    /// coin pays itself first.
    ///
    /// ```
    /// use covenantry::chain::Token;
    /// use covenantry::{Key, MemoryProvider, Target, Wallet};
    ///
    /// let chain = MemoryProvider::new(Target::BitcoinCash);
    /// let [alice, bob] = ["alice", "bob"].map(Key::from_seed);
    /// chain.fund(alice.public(), 100_000)?;
    /// let (alice, bob) = (Wallet::new(&chain, alice), Wallet::new(&chain, bob));
    ///
    /// let gold = alice.create_tokens(1_000, None)?;
    /// alice.send_tokens(&bob.token_address(), &Token::fungible(gold, 300))?;
    /// assert_eq!((alice.token_balance(gold)?, bob.token_balance(gold)?), (700, 300));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the chain has no tokens, the supply is nothing or over [`Token::MAX_AMOUNT`], or as
    /// [`send`](Wallet::send).
    pub fn create_tokens(&self, amount: u64, nft: Option<Nft>) -> Result<Category, WalletError> {
        let mut token = Token { category: Category::from_bytes([0; 32]), amount, nft };
        self.token_output(&self.token_address(), &token)?;
        self.pay_for_plan(|| {
            let coin = self.genesis_coin()?;
            token.category = coin.outpoint.txid.into();
            let output = self.token_output(&self.token_address(), &token)?;
            Ok(Funding::new(vec![output]).spending_first(coin))
        })?;
        Ok(token.category)
    }

    /// Sends fungible tokens, an NFT that it holds, or both, with the fewest satoshis that nodes
    /// relay. Whatever else the spent coins carry comes back to the wallet.
    ///
    /// # Errors
    /// If the address does not [accept tokens](Address::accepts_tokens), the wallet lacks them, or
    /// as [`pay`](Wallet::pay).
    pub fn send_tokens(&self, to: &Address, token: &Token) -> Result<Txid, WalletError> {
        self.send(vec![self.token_output(to, token)?])
    }

    /// Makes a new NFT with the wallet's minting NFT of that category, which it keeps.
    ///
    /// # Errors
    /// If it has no such minting NFT, or as [`send_tokens`](Wallet::send_tokens).
    pub fn mint_nft(
        &self,
        to: &Address,
        category: Category,
        nft: Nft,
    ) -> Result<Txid, WalletError> {
        let output = self.token_output(to, &Token { category, amount: 0, nft: Some(nft) })?;
        let can_mint = |coin: &Coin| {
            let nft = coin.output.token().filter(|token| token.category == category);
            nft.and_then(|token| token.nft).is_some_and(|nft| nft.capability == Capability::Minting)
        };
        let sent = self.pay_for_plan(|| {
            let coin = self.coins()?.into_iter().find(can_mint);
            let coin = coin.ok_or(WalletError::MissingNft(category))?;
            Ok(Funding::new(vec![output.clone()]).spending_first(coin))
        });
        Ok(sent?.0)
    }

    /// A coin with no tokens that is its transaction's first output, so that spending it can make
    /// the category with that transaction's id. If there is none, one is made and sent.
    pub(crate) fn genesis_coin(&self) -> Result<Coin, WalletError> {
        let reserved = self.reservations.against(&[]);
        let mut coins = self.coins()?;
        coins.retain(|coin| coin.outpoint.vout == 0 && coin.output.data.is_empty());
        let rank =
            |coin: &Coin| (!reserved.contains(&coin.outpoint), coin.output.value, coin.outpoint);
        if let Some(coin) = coins.into_iter().max_by_key(rank) {
            return Ok(coin);
        }
        // With no other output, the change is the first.
        let (txid, mut outputs) = self.pay_for_plan(|| Ok(Funding::new(Vec::new())))?;
        Ok(Coin { outpoint: OutPoint::new(txid, 0), output: outputs.swap_remove(0) })
    }

    fn check_tokens(&self) -> Result<(), WalletError> {
        let spec = self.provider.target().spec();
        spec.tokens.map_err(|lack| WalletError::Invalid(lack.why.to_owned()))
    }

    fn token_output(&self, to: &Address, token: &Token) -> Result<TxOut, WalletError> {
        self.check_tokens()?;
        let invalid = |why: &str| Err(WalletError::Invalid(why.to_owned()));
        let output = self.output(to, 0)?.with_token(token);
        if !to.accepts_tokens() {
            Err(WalletError::NotForTokens(to.clone()))
        } else if token.amount > Token::MAX_AMOUNT {
            invalid("a category has fewer than 2^63 fungible tokens")
        } else if output.data.is_empty() {
            invalid("there must be some fungible tokens, or an NFT")
        } else {
            Ok(TxOut { value: output.dust_limit(self.provider.target()), ..output })
        }
    }
}
