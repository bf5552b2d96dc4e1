//! What a covenant's coin carries: its state, and the badge that its successors keep.

use super::binding::{self, Binding};
use super::instance::Held;
use crate::Target;
use crate::artifact::{Parts, layout, storage};
use crate::chain::{Capability, Category, Transaction, TxOut};
use crate::ir::{Companion, Origin};
use crate::target::CashRules;

/// What a coin has beside its state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Badge {
    /// The bytes that follow the state: the identity on OP_CAT Layer, and a minted coin's lineage
    /// on Bitcoin Cash.
    pub(crate) tail: Vec<u8>,
    /// On Bitcoin Cash, the NFT that holds both.
    pub(crate) nft: Option<(Category, Capability)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct CoinData {
    /// The state, as `storage::encode` gives it.
    pub(crate) stored: Vec<u8>,
    pub(crate) badge: Badge,
}

/// What it takes to read the data of one contract's coins.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub(crate) target: Target,
    pub(crate) rules: CashRules,
    pub(crate) width: usize,
    pub(crate) origin: Option<Origin>,
}

impl CoinData {
    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        [&self.stored[..], &self.badge.tail].concat()
    }
}

impl Shape {
    pub(crate) fn of(parts: &Parts) -> Shape {
        Shape {
            target: parts.target,
            rules: parts.program.cash_rules,
            width: storage::width(parts.target, &parts.contract),
            origin: parts.contract.origin,
        }
    }

    /// That of a companion of this contract.
    pub(crate) fn beside(self, companion: &Companion) -> Shape {
        let origin = if companion.is_minted { Origin::Minted } else { Origin::Genesis };
        let width = layout::width(self.target, &companion.state);
        Shape { width, origin: companion.has_identity.then_some(origin), ..self }
    }

    pub(crate) fn is_minted(self) -> bool {
        self.origin == Some(Origin::Minted)
    }

    fn binding(self) -> &'static dyn Binding {
        binding::of(self.target)
    }

    /// The data of `coin`: one of `known`, or else what it shows.
    pub(crate) fn open(self, coin: &TxOut, known: &[CoinData]) -> Option<CoinData> {
        let fits = |data: &CoinData| {
            data.stored.len() == self.width && self.binding().carries(coin, data, self.rules)
        };
        known.iter().find(|data| fits(data)).cloned().or_else(|| {
            let alone = Transaction::new(Vec::new(), Vec::new());
            let stored = self.binding().stored_state(self, &alone, coin)?;
            Some(CoinData { stored, badge: self.binding().badge(self, coin)? }).filter(fits)
        })
    }
}

impl Held {
    pub(crate) fn shape(&self) -> Shape {
        Shape::of(self.parts())
    }

    pub(crate) fn cash_rules(&self) -> CashRules {
        self.parts().program.cash_rules
    }

    /// Its data, with the state that calls present.
    pub(crate) fn data(&self) -> CoinData {
        CoinData { stored: self.state.stored.clone(), badge: self.badge.clone() }
    }

    /// `output`, which is this coin or a successor, as it would be with the state `stored`.
    pub(crate) fn restated(&self, output: &TxOut, stored: Vec<u8>) -> TxOut {
        let data = CoinData { stored, badge: self.badge.clone() };
        let (coin, _) =
            self.binding().coin_outputs(output.value, &output.script, &data, self.cash_rules());
        self.with_tokens_of(coin, output)
    }
}
