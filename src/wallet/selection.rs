//! Choosing among one payer's coins, largest first.

use super::WalletError;
use super::shape::INPUT_SIZE;
use super::sign::{scripts, signature_weight};
use crate::chain::{Coin, FeeRate, OutPoint, TxIn, TxOut, standard};
use crate::{Provider, PubKey, Target};

/// Which of a payer's coins a transaction can take.
#[derive(Clone, Copy)]
pub(super) struct Purse {
    pub(super) target: Target,
    pub(super) key: PubKey,
    pub(super) most: usize,
    pub(super) segwit_only: bool,
    /// Whether to take as many coins as may be, and not as few.
    pub(super) sweep: bool,
    /// Coins that cost more than they bring at this rate are left alone.
    pub(super) rate: FeeRate,
}

impl Purse {
    /// Offers `attempt` ever more coins, until it no longer says what is missing. `taken` are the
    /// inputs that the transaction has already.
    pub(super) fn select<T>(
        self,
        provider: &(impl Provider + ?Sized),
        taken: &[TxIn],
        attempt: &mut dyn FnMut(&[Coin]) -> Result<T, u64>,
    ) -> Result<T, WalletError> {
        let Purse { target, key, most, segwit_only, sweep, rate } = self;
        let is_free = |coin: &Coin| taken.iter().all(|input| input.outpoint != coin.outpoint);
        // Nearly always the largest coin at the usual address is enough, and nothing else is read.
        let usual: Vec<u8> = scripts(target, key).next().unwrap_or_default();
        if !sweep
            && let coins @ [coin] = provider.largest_coins(&usual, 1)?.as_slice()
            && is_free(coin)
            && let Ok(found) = attempt(coins)
        {
            return Ok(found);
        }
        let mut coins: Vec<Coin> = Vec::new();
        for script in scripts(target, key) {
            coins.extend(provider.largest_coins(&script, most + 1 + taken.len())?);
        }
        coins.sort_by_key(|coin| std::cmp::Reverse(coin.output.value));
        let cost = |coin: &Coin| rate.fee(INPUT_SIZE + signature_weight(&coin.output.script) / 4);
        coins.retain(|coin| is_free(coin) && coin.output.value > cost(coin));
        let owned: usize = coins.len();
        coins.retain(|coin| !segwit_only || !standard::is_p2pkh(&coin.output.script));
        coins.truncate(most);
        let mut missing: u64 = 0;
        for count in if sweep { coins.len().max(1) } else { 1 }..=coins.len() {
            match attempt(&coins[..count]) {
                Ok(found) => return Ok(found),
                Err(short) => missing = short,
            }
        }
        if coins.is_empty() {
            let nothing: Coin = Coin { outpoint: OutPoint::null(), output: TxOut::new(0, usual) };
            missing = attempt(&[nothing]).err().unwrap_or(1);
        }
        Err(if coins.len() < owned {
            WalletError::UnusableCoins { payer: key, most, segwit_only, missing }
        } else {
            let available: u64 = sats(value_of(coins.iter().map(|coin| &coin.output)));
            WalletError::InsufficientFunds { payer: key, available, missing }
        })
    }
}

pub(super) fn value_of<'a>(outputs: impl IntoIterator<Item = &'a TxOut>) -> i128 {
    outputs.into_iter().map(|output| i128::from(output.value)).sum()
}

pub(super) fn sats(amount: i128) -> u64 {
    amount.max(0).try_into().unwrap_or(u64::MAX)
}
