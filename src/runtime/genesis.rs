//! On Bitcoin Cash, the transaction that made a coin's category. No script runs there, so this is
//! where a deployer could keep a token back, and with it forge any state.

use super::CallError;
use super::attach::{short_history, wrong};
use super::data::CoinData;
use super::instance::{Held, State};
use crate::Provider;
use crate::chain::{Capability, OutPoint, Token, Transaction, TxOut, Txid, standard};
use bitcoin::hashes::Hash;

/// Refuses a coin whose genesis made more than it should. Only an identity depends on that, so
/// without one a genesis that the provider has forgotten passes.
pub(crate) fn check(provider: &impl Provider, held: &Held) -> Result<(), CallError> {
    let Some((category, _)) = held.badge.nft else { return Ok(()) };
    let first = OutPoint::new(Txid::from_byte_array(category.to_bytes()), 0);
    let genesis = match provider.spender(first) {
        Ok(Some(txid)) => provider.transaction(txid)?.filter(|it| it.txid(held.target()) == txid),
        Ok(None) | Err(crate::ProviderError::Unsupported(_)) => None,
        Err(error) => return Err(error.into()),
    };
    match genesis.filter(|it| it.inputs.iter().any(|input| input.outpoint == first)) {
        Some(genesis) => judge(&genesis, held).map_err(|why| wrong(held.coin.outpoint, why)),
        None if held.contract().origin.is_some() => Err(short_history()),
        None => Ok(()),
    }
}

/// Why `genesis`, which makes the coin's category, gives no reason to trust it.
pub(crate) fn judge(genesis: &Transaction, held: &Held) -> Result<(), &'static str> {
    let Some((category, _)) = held.badge.nft else { return Ok(()) };
    let own = |output: &TxOut| output.token().filter(|token| token.category == category);
    let mut others =
        genesis.outputs.iter().enumerate().filter_map(|(at, it)| Some((at, it, own(it)?)));
    if held.contract().origin.is_none() {
        // A call that pays several contracts gives them one category. Only a deployment's own coin
        // may have a minting NFT, and nothing relies on fungible tokens.
        let is_spare = |(at, output, token): &(usize, &TxOut, Token)| {
            let is_deployed = *at == 0 && output.script == held.locking.script();
            token.nft.as_ref().is_some_and(|nft| {
                !is_deployed
                    && (nft.capability != Capability::Mutable
                        || !standard::is_p2sh32(&output.script))
            })
        };
        return match others.find(is_spare) {
            Some(_) => Err("its genesis made other tokens of its category"),
            None => Ok(()),
        };
    }
    let (Some((0, first, token)), None) = (others.next(), others.next()) else {
        return Err("its genesis made other tokens of its category, which could forge any state");
    };
    let binding = held.binding();
    let founder = held.badge.tail.first_chunk().copied().unwrap_or(held.locking.id());
    if Some(&first.script) != binding.contract_script(&founder, &[]).as_ref() {
        return Err("it is a look-alike: its category began in another script");
    } else if held.shape().is_minted() {
        return Ok(());
    }
    let initial = held.contract().initial.as_ref().map(|state| CoinData {
        stored: State::new(held.parts(), state.clone()).stored,
        badge: held.badge.clone(),
    });
    if initial.is_some_and(|data| !binding.carries(first, &data, held.cash_rules())) {
        Err("it was not deployed in the declared initial state")
    } else if token.amount != if held.locking.0.cargo.has_tokens { Token::MAX_AMOUNT } else { 0 } {
        Err("its genesis made another supply of tokens than the contract expects")
    } else {
        Ok(())
    }
}
