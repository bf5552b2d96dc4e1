//! Fungible CashTokens in a contract's coin, in its purse, and in the outputs that it prescribes.

use super::Instance;
use super::instance::Held;
use super::unlock::{Spend, View};
use crate::Abi;
use crate::artifact::{Locking, nft};
use crate::chain::{Capability, Category, Coin, Nft, OutPoint, Token, Transaction, TxIn, TxOut};
use crate::ir::{Holder, Input, Value};
use crate::script::push;

/// Whether an output's token is more than a script can miss. An immutable NFT with no commitment
/// reads just as no NFT does.
pub(crate) fn is_visible(nft: &Nft) -> bool {
    nft.capability != Capability::Immutable || !nft.commitment.is_empty()
}

/// Whether two outputs are the same to a script.
pub(super) fn look_alike(one: &TxOut, other: &TxOut) -> bool {
    let seen = |output: &TxOut| {
        output.token().map(|token| Token { nft: token.nft.filter(is_visible), ..token })
    };
    (one.value, &one.script) == (other.value, &other.script)
        && (one.data == other.data || seen(one).is_some() && seen(one) == seen(other))
}

/// `output` with `amount` fungible tokens: of its NFT's category if it has one, or else of `category`.
pub(super) fn carrying(output: TxOut, (amount, category): &(u64, Vec<u8>)) -> TxOut {
    let own = output.token().or_else(|| {
        Some(Token::fungible(Category::from_bytes(category.as_slice().try_into().ok()?), 0))
    });
    match own {
        Some(token) => {
            output.with_token(&Token { amount: (*amount).min(Token::MAX_AMOUNT), ..token })
        }
        None => output,
    }
}

/// The purse of the coin at `outpoint`, which is the output after it.
pub(super) fn purse_of(
    locking: &Locking,
    parent: &Transaction,
    outpoint: OutPoint,
) -> Option<Coin> {
    if !locking.0.cargo.has_purse {
        return None;
    }
    let outpoint = OutPoint::new(outpoint.txid, outpoint.vout + 1);
    Some(Coin { outpoint, output: parent.outputs.get(outpoint.vout as usize)?.clone() })
}

/// The input that spends a purse. It takes no signature, so it is whole from the start.
pub(super) fn purse_input(purse: &Coin) -> TxIn {
    let mut input = TxIn::new(purse.outpoint);
    push::write(&mut input.script_sig, &nft::PURSE);
    input
}

impl Held {
    fn has_token_chain(&self) -> bool {
        self.target().spec().tokens.is_ok()
    }

    pub(super) fn tokens(&self, input: Input) -> Option<Value> {
        let (Input::Tokens(holder) | Input::Category(holder)) = input else { return None };
        let token = match holder {
            Holder::Coin => self.coin.output.token(),
            Holder::Purse => self.purse.as_ref()?.output.token(),
        };
        Some(match input {
            Input::Tokens(_) => Value::Int(token.map_or(0, |token| token.amount).into()),
            _ => Value::Bytes(token.map_or_else(Vec::new, |it| it.category.to_bytes().into())),
        })
    }

    /// `coin`, with the fungible tokens that `model` has.
    pub(super) fn with_tokens_of(&self, coin: TxOut, model: &TxOut) -> TxOut {
        match model.token() {
            Some(token) if self.has_token_chain() => {
                carrying(coin, &(token.amount, token.category.to_bytes().into()))
            }
            _ => coin,
        }
    }

    /// Why the coin's tokens or its purse are not what its contract expects, if they are not.
    pub(super) fn check_tokens(&self) -> Result<(), &'static str> {
        if !self.has_token_chain() {
            return Ok(());
        }
        let (cargo, token) = (self.locking.0.cargo, self.coin.output.token());
        let has_nft =
            |token: Option<Token>| token.and_then(|it| it.nft).is_some_and(|it| is_visible(&it));
        let wanted = if cargo.is_minting { Capability::Minting } else { Capability::Mutable };
        let capability = token.as_ref().and_then(|it| it.nft.as_ref()).map(|nft| nft.capability);
        let is_purse = |purse: &Coin| {
            purse.outpoint.vout == 1
                && purse.output.script == nft::purse_script()
                && !has_nft(purse.output.token())
        };
        Err(match capability {
            None if cargo.has_nft => "it has no NFT to hold its state, so it can never be spent",
            Some(own) if cargo.has_nft && own != wanted => {
                "its NFT has another capability than the contract's, so it can never be spent"
            }
            _ if !cargo.has_tokens && token.as_ref().is_some_and(|token| token.amount > 0) => {
                "it carries tokens that the contract knows nothing of, and that a call would burn"
            }
            _ if !cargo.has_nft && has_nft(token) => {
                "it carries an NFT that the contract knows nothing of, and that a call would burn"
            }
            _ if cargo.has_purse && !self.purse.as_ref().is_some_and(is_purse) => {
                "it is not its transaction's first output, with its purse as the second"
            }
            _ => return Ok(()),
        })
    }
}

impl Spend {
    /// Whether its coin has a purse that `view` does not spend right after it.
    pub(crate) fn lacks_purse(&self, view: View<'_>) -> bool {
        let next = view.transaction.inputs.get(view.input + 1).map(|input| input.outpoint);
        self.held.purse.as_ref().is_some_and(|purse| Some(purse.outpoint) != next)
    }
}

impl<C: Abi> Instance<C> {
    /// The coin in which it keeps tokens of another category, if its contract has a
    /// [purse](crate::dsl::purse_output). Its own tokens are in its [`coin`](Instance::coin).
    pub fn purse(&self) -> Option<&Coin> {
        self.held.purse.as_ref()
    }
}
