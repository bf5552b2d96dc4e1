//! Balancing a transaction's tokens: the payer's coins that bring them, and the change that keeps
//! the rest from being burnt.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::funding::add_inputs;
use super::selection::sats;
use super::{Funding, WalletError, scripts};
use crate::chain::{
    Capability, Category, Coin, Nft, OutPoint, Token, Transaction, TxOut, standard,
};
use crate::{Provider, PubKey};

/// One category in a transaction.
#[derive(Default)]
struct Account {
    /// The fungible tokens of the inputs, less those of the outputs.
    surplus: i128,
    /// The outputs' NFTs.
    wanted: Vec<Nft>,
    /// The NFTs of the payer's own inputs. Each goes to an output as it is, or comes back.
    brought: Vec<Nft>,
    /// Whether an input may make NFTs: a covenant that has one, or the payer's minting NFT.
    can_make_nfts: bool,
}

/// The accounts of a transaction that is being funded.
struct Accounts(BTreeMap<Category, Account>);

impl Funding {
    /// Adds the payer's coins with tokens, and their change.
    pub(super) fn balance_tokens(
        &mut self,
        provider: &(impl Provider + ?Sized),
        payer: PubKey,
        covenants: usize,
    ) -> Result<(), WalletError> {
        if is_carried_over(&self.transaction.outputs, &self.prevouts, covenants) {
            return Ok(());
        }
        let accounts = Accounts::of(&self.transaction, &self.prevouts, covenants);
        let (target, mut purse) = (provider.target(), Vec::new());
        if accounts.needs_coins() {
            let keys = [&payer].into_iter().chain(&self.relatives);
            for script in keys.flat_map(|key| scripts(target, *key)) {
                purse.extend(provider.coins(&script)?);
            }
            purse.retain(|coin| {
                self.transaction.inputs.iter().all(|it| it.outpoint != coin.outpoint)
            });
        }
        let (coins, change) = accounts.settle(purse, &self.reserved)?;
        add_inputs(&mut self.transaction, &mut self.prevouts, &coins);
        self.transaction.outputs.extend(change.iter().map(|token| {
            let output = TxOut::p2pkh(0, payer).with_token(token);
            TxOut { value: output.dust_limit(target), ..output }
        }));
        Ok(())
    }
}

/// Whether each token is a covenant's, and each NFT goes on at its own position with all that it
/// holds. The payer then has nothing to bring and nothing to take, as in most calls.
fn is_carried_over(outputs: &[TxOut], prevouts: &[TxOut], covenants: usize) -> bool {
    let held = |outputs: &[TxOut], at: usize| {
        let prefix = outputs.get(at)?.prefix()?;
        Some((prefix.category, prefix.amount, prefix.nft.is_some()))
    };
    (0..outputs.len().max(prevouts.len())).all(|at| {
        let spent = held(prevouts, at);
        spent == held(outputs, at) && (at < covenants || spent.is_none())
    })
}

impl Account {
    fn add_own(&mut self, token: Token) {
        self.surplus += i128::from(token.amount);
        self.can_make_nfts |=
            token.nft.as_ref().is_some_and(|nft| nft.capability == Capability::Minting);
        self.brought.extend(token.nft);
    }
}

impl Accounts {
    /// The first `covenants` inputs are contracts, whose scripts decide what becomes of their NFTs.
    fn of(transaction: &Transaction, prevouts: &[TxOut], covenants: usize) -> Accounts {
        let mut accounts = BTreeMap::<Category, Account>::new();
        for (index, prevout) in prevouts.iter().enumerate() {
            let Some(token) = prevout.token() else { continue };
            let account = accounts.entry(token.category).or_default();
            if index < covenants {
                account.surplus += i128::from(token.amount);
                account.can_make_nfts |= token.nft.is_some();
            } else {
                account.add_own(token);
            }
        }
        for token in transaction.outputs.iter().filter_map(TxOut::token) {
            let account = accounts.entry(token.category).or_default();
            account.surplus -= i128::from(token.amount);
            account.wanted.extend(token.nft);
        }
        // A new category needs no tokens from anywhere.
        for input in transaction.inputs.iter().filter(|input| input.outpoint.vout == 0) {
            accounts.remove(&input.outpoint.txid.into());
        }
        Accounts(accounts)
    }

    fn needs_coins(&self) -> bool {
        let is_short = |it: &Account| it.surplus < 0 || !(it.can_make_nfts || it.wanted.is_empty());
        self.0.values().any(is_short)
    }

    /// Takes from `purse` the coins that the outputs need, and gives them with the change.
    fn settle(
        self,
        purse: Vec<Coin>,
        reserved: &BTreeSet<OutPoint>,
    ) -> Result<(Vec<Coin>, Vec<Token>), WalletError> {
        let mut purse: Vec<(Token, Coin)> =
            purse.into_iter().filter_map(|coin| Some((coin.output.token()?, coin))).collect();
        // An NFT is best left where it is.
        purse.sort_by_key(|(token, Coin { outpoint, .. })| {
            (reserved.contains(outpoint), token.nft.is_some(), Reverse(token.amount), *outpoint)
        });
        let (mut coins, mut change) = (Vec::new(), Vec::new());
        for (category, mut account) in self.0 {
            let mut take = |account: &mut Account, suits: &dyn Fn(&Token) -> bool| {
                let found =
                    purse.iter().position(|(it, _)| it.category == category && suits(it))?;
                let (token, coin) = purse.remove(found);
                account.add_own(token);
                coins.push(coin);
                Some(())
            };
            // Decided once, so that a minting NFT that is only being moved never makes another.
            if !account.can_make_nfts {
                for nft in std::mem::take(&mut account.wanted) {
                    if !account.brought.contains(&nft) {
                        take(&mut account, &|token| token.nft.as_ref() == Some(&nft))
                            .ok_or(WalletError::MissingNft(category))?;
                    }
                    let given = account.brought.iter().position(|own| *own == nft);
                    account.brought.remove(given.expect("it has just been found"));
                }
            }
            while account.surplus < 0 {
                let missing = sats(-account.surplus);
                take(&mut account, &|token| token.amount > 0)
                    .ok_or(WalletError::InsufficientTokens { category, missing })?;
            }
            let mut amount = sats(account.surplus);
            for nft in account.brought {
                change.push(Token {
                    category,
                    amount: std::mem::take(&mut amount),
                    nft: Some(nft),
                });
            }
            change.extend((amount > 0).then(|| Token::fungible(category, amount)));
        }
        Ok((coins, change))
    }
}

/// A category that one of the `own` scripts brings to `transaction`, and of which the outputs have
/// fewer fungible tokens or NFTs than the inputs.
pub(super) fn burnt(
    transaction: &Transaction,
    prevouts: &[TxOut],
    own: &[Vec<u8>],
) -> Option<Category> {
    #[derive(Default)]
    struct Loss {
        amount: i128,
        nfts: i128,
    }
    let mut losses = BTreeMap::<Category, Loss>::new();
    let inputs = prevouts.iter().map(|prevout| (prevout, 1));
    for (output, sign) in inputs.chain(transaction.outputs.iter().map(|output| (output, -1))) {
        // What goes to a data output can never be spent.
        let Some(token) = output.token().filter(|_| !standard::is_data_carrier(&output.script))
        else {
            continue;
        };
        let loss = losses.entry(token.category).or_default();
        loss.amount += sign * i128::from(token.amount);
        loss.nfts += sign * i128::from(token.nft.is_some());
    }
    let is_lost = |token: &Token| {
        let Loss { amount, nfts } = losses[&token.category];
        (token.amount > 0 && amount > 0) || (token.nft.is_some() && nfts > 0)
    };
    let brought = prevouts.iter().filter(|prevout| own.contains(&prevout.script));
    brought.filter_map(TxOut::token).find(is_lost).map(|token| token.category)
}
