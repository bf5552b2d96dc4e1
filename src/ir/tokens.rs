//! Fungible tokens that the chain itself accounts for, and the coins in which a contract holds them.
//!
//! An output has tokens of one category. A coin with state or an identity uses its own for the NFT
//! that holds those, so it keeps any others in a second coin, its *purse*.

use serde::{Deserialize, Serialize};

use super::validate::Invalid;
use super::{
    Block, Contract, End, Input, Method, NodeId, Op, Origin, Output, Payee, Place, Rest, Type,
};

/// The most tokens of one category.
pub(crate) const MAX_TOKENS: u64 = i64::MAX as u64;
/// A category, or no bytes where there is no token.
pub(crate) const CATEGORY: Type = Type::Bytes { min: 0, max: 32 };
/// The bounds of [`Input::LeastCoin`] on any target.
const MAX_LEAST_COIN: u64 = 1_100;

/// The tokens that an output carries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Tokens {
    /// 32 bytes, or none if `amount` is zero. It is left out for the category of a successor's NFT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) category: Option<NodeId>,
    pub(crate) amount: NodeId,
}

/// One of the coins in which a contract can hold tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Holder {
    Coin,
    Purse,
}

pub(crate) fn amount() -> Type {
    Type::int(0, MAX_TOKENS)
}

pub(crate) fn least_coin() -> Type {
    Type::int(1, MAX_LEAST_COIN)
}

impl Type {
    /// Whether storing it takes any bytes.
    pub(crate) fn takes_room(&self) -> bool {
        self.scalars().iter().any(|scalar| scalar.lengths() != Some((0, 0)))
    }
}

impl Contract {
    /// Whether its coins carry anything beside their value: a state, or an identity.
    pub(crate) fn has_data(&self) -> bool {
        self.origin.is_some() || self.state.takes_room()
    }

    pub(crate) fn outputs(&self) -> impl Iterator<Item = &Output> {
        self.methods.iter().flat_map(|method| method.body.endings()).flat_map(Block::outputs)
    }

    /// Whether it has fungible tokens there: it reads them, or pays some in.
    pub(crate) fn holds_tokens(&self, holder: Holder) -> bool {
        // A coin with an NFT has a category even if it has no fungible tokens.
        let counts_category = holder == Holder::Purse || !self.has_data();
        let is_read = |op: &Op| match *op {
            Op::Read(Input::Tokens(read), _) => read == holder,
            Op::Read(Input::Category(read), _) => read == holder && counts_category,
            _ => false,
        };
        let is_filled = |output: &Output| match holder {
            Holder::Coin => output.is_successor() && output.tokens.is_some(),
            Holder::Purse => output.payee == Payee::Purse,
        };
        self.methods.iter().any(|method| method.graph.iter().any(|(_, node)| is_read(&node.op)))
            || self.outputs().any(is_filled)
    }
}

impl Output {
    pub(crate) fn is_successor(&self) -> bool {
        matches!(self.payee, Payee::Successor { .. })
    }
}

fn mistake(message: &str, help: &str, place: &Place) -> Invalid {
    Invalid { message: message.into(), place: place.clone(), help: Some(help.into()) }
}

/// The mistakes of a contract whose methods are each valid.
pub(crate) fn token_mistakes(contract: &Contract) -> Vec<Invalid> {
    let [in_coin, in_purse] = [Holder::Coin, Holder::Purse].map(|it| contract.holds_tokens(it));
    let rules = Rules { contract, in_coin, in_purse };
    let outputs = contract.outputs().filter_map(|output| rules.output(output));
    let endings = contract.methods.iter().flat_map(|method| {
        method.body.endings().into_iter().filter_map(|ending| rules.ending(method, ending))
    });
    rules.declaration().into_iter().chain(outputs).chain(endings).collect()
}

struct Rules<'a> {
    contract: &'a Contract,
    in_coin: bool,
    in_purse: bool,
}

impl Rules<'_> {
    fn declaration(&self) -> Option<Invalid> {
        let Contract { origin, place, .. } = self.contract;
        let has_data = self.contract.has_data();
        let (message, help) = if self.in_purse && !has_data {
            (
                "a contract with no state or identity holds tokens in its own coin, and has no purse",
                "use `ctx.tokens()`, and `with_tokens` on its successor",
            )
        } else if self.in_purse && *origin == Some(Origin::Minted) {
            ("a minted coin has no purse", "let a contract that is deployed hold the tokens")
        } else if self.in_coin && has_data && *origin != Some(Origin::Genesis) {
            (
                "only a contract that declares `identity Genesis` has tokens of its own category",
                "declare that, or keep other tokens in a purse: see `purse_output`",
            )
        } else {
            return None;
        };
        Some(mistake(message, help, place))
    }

    fn output(&self, output: &Output) -> Option<Invalid> {
        let is_own = output.tokens.map(|tokens| tokens.category.is_none());
        let has_nft = output.is_successor() && self.contract.has_data();
        let (message, help) = match (&output.payee, is_own) {
            (_, Some(false)) if has_nft => (
                "a coin with state or an identity can carry only tokens of its own category",
                "keep other tokens in a purse: see `purse_output`",
            ),
            (_, Some(true)) if !has_nft => (
                "only the successor of a coin with an identity has tokens of its own",
                "name the category, with `with_tokens`",
            ),
            (Payee::Successor { .. }, None) if self.in_coin => (
                "this successor would lose the coin's tokens",
                "say how many it keeps, with `with_tokens` or `with_own_tokens`",
            ),
            (Payee::Contract { layout, is_minted, .. }, Some(_))
                if *is_minted || layout.takes_room() =>
            {
                ("a new coin with state or an identity cannot carry tokens", "pay them in a call")
            }
            (Payee::Data { .. } | Payee::Pushes { .. } | Payee::Anchor, Some(_)) => {
                ("nobody could own the tokens of this output", "pay them to a key or an address")
            }
            (Payee::Purse, None) => ("a purse must say what it holds", "use `purse_output`"),
            _ => return None,
        };
        Some(mistake(message, help, &output.place))
    }

    fn ending(&self, method: &Method, ending: &Block) -> Option<Invalid> {
        let outputs = ending.outputs();
        let is_coin = |output: &&Output| output.is_successor() || output.payee == Payee::Purse;
        let is_paired = match (outputs.iter().filter(is_coin).count(), outputs) {
            (0, _) => true,
            (2, [first, second, ..]) => {
                first.is_successor()
                    && second.payee == Payee::Purse
                    && first.when.or(second.when).is_none()
            }
            _ => false,
        };
        let is_free = matches!(ending.end, End::Outputs { rest: Rest::Free, .. });
        let pays_none = outputs.iter().all(|output| output.tokens.is_none());
        let (message, help) = if self.in_purse && (!method.seat.is_alone() || ending.pays_own_fee())
        {
            (
                "a purse is input 1, so its contract cannot float, have companions or pay its own fee",
                "let a contract of its own hold the tokens",
            )
        } else if self.in_coin && method.defers() {
            (
                "no method can count the tokens of a coin that defers, so the spender would get them",
                "let each coin keep or pay its own tokens",
            )
        } else if self.in_purse && !is_paired {
            (
                "an ending that continues a contract with a purse starts with one successor, and then the purse",
                "list `successor(..)` and `purse_output(..)` first, with no `only_if`",
            )
        } else if (self.in_coin || self.in_purse) && pays_none && !is_free {
            (
                "this ending would burn the contract's tokens",
                "pay them with `with_tokens`, or leave them to the spender with `outputs_then_any`",
            )
        } else {
            return None;
        };
        Some(mistake(message, help, &ending.place))
    }
}
