//! On Bitcoin Cash a script reads its transaction directly, so the cheats are on its tokens.

use super::{Tricks, Unhash};
use crate::chain::vm::Verifier;
use crate::chain::{
    Capability, Category, Coin, Flags, OutPoint, Token, Transaction, TxIn, TxOut, standard,
};
use crate::check::adversary::Trial;
use crate::check::adversary::forgery::invented;
use crate::hash::hash160;
use crate::ir::Value;
use crate::runtime::genesis;
use crate::runtime::identity::Ancestry;
use crate::runtime::instance::Held;
use crate::script::op;

const CAPABILITIES: [Capability; 3] =
    [Capability::Immutable, Capability::Mutable, Capability::Minting];
/// A category of the thief's own.
const FOREIGN: Category = Category::from_bytes([7; 32]);

pub(super) struct Cash;

impl Tricks for Cash {
    fn thief_script(&self, key: [u8; 32]) -> Vec<u8> {
        standard::p2sh32(&key)
    }

    /// No script hashes an output.
    fn read_output(&self, _: u64, _: &mut &[u8], _: &Unhash<'_>) -> Option<TxOut> {
        None
    }

    /// The state is in the coin's own commitment, so there is nowhere to hide another.
    fn false_state(&self, _: &mut Trial, _: &str, _: Value) {}

    fn false_outputs(&self, trial: &mut Trial) {
        trial.short_hash();
        trial.stolen_tokens();
        trial.unwanted_tokens();
        trial.other_capabilities();
        trial.false_nft();
        trial.generous_genesis();
        trial.false_purse();
    }
}

impl Trial {
    /// The positions of the victim's outputs.
    fn own_outputs(&self) -> std::ops::Range<usize> {
        let first = self.spend().position().first_output;
        first..first + self.spend().own_outputs
    }

    /// Two parties can find a collision for a hash of 20 bytes.
    fn short_hash(&mut self) {
        let own = self.spend().held.locking.script().to_vec();
        let short =
            [&[op::HASH160, 20], &hash160(self.spend().script())[..], &[op::EQUAL]].concat();
        self.insider("the successor is P2SH20", |forgery| {
            forgery.draft.outputs.iter_mut().find(|output| output.script == own)?.script = short;
            Some(())
        });
    }

    /// Sends the coin's tokens to an output that the script does not prescribe.
    fn stolen_tokens(&mut self) {
        let (held, loot) = (self.spend().held.clone(), self.loot(1_000));
        let coins = [&held.coin].into_iter().chain(&held.purse);
        let mut stolen = Vec::new();
        for token in coins.filter_map(|coin| coin.output.token()) {
            let forged = CAPABILITIES.map(|it| Token::nft(token.category, it, vec![1]));
            if token.nft.is_some() {
                stolen.extend(forged);
            }
            stolen.extend((token.amount > 0).then(|| Token::fungible(token.category, 1)));
        }
        let (prescribed, input, own) = (self.honest.prescribed(), self.input(), self.own_outputs());
        for token in stolen {
            let what = token.nft.as_ref().map_or("a fungible token".into(), |nft| {
                format!("an NFT that is {:?},", nft.capability).to_lowercase()
            });
            let loot = loot.clone().with_token(&token);
            self.insider(format!("the change takes {what} of the coin's category"), |forgery| {
                forgery.draft.outputs.splice(prescribed.., [loot.clone()]);
                Some(())
            });
            for more in [0, 1] {
                let cheat =
                    format!("one more output takes {what} and the sequence claims {more} more");
                self.insider(cheat, |forgery| {
                    forgery.draft.outputs.push(loot.clone());
                    let sequence = &mut forgery.draft.inputs[input].sequence;
                    *sequence = sequence.wrapping_add(more << 16);
                    Some(())
                });
            }
            for at in own.clone() {
                self.insider(format!("{what} moves from output {at} to the change"), |forgery| {
                    let output = &mut forgery.draft.outputs[at];
                    let mut kept = output.token().filter(|it| it.category == token.category)?;
                    kept.amount = kept.amount.checked_sub(token.amount)?;
                    if token.nft.is_some() {
                        kept.nft = None;
                    }
                    *output = output.clone().with_token(&kept);
                    forgery.draft.outputs.splice(prescribed.., [loot.clone()]);
                    Some(())
                });
            }
        }
    }

    /// Brings tokens in with the fee, and puts them where a wallet that does not expect them would
    /// burn them.
    fn unwanted_tokens(&mut self) {
        let outputs = self.own_outputs().chain([self.honest.prescribed()]);
        for at in outputs {
            let Some(own) = self.signed.transaction.outputs.get(at).map(TxOut::token) else {
                continue;
            };
            let category = own.as_ref().map_or(FOREIGN, |token| token.category);
            let coin = self.loot(1_000).with_token(&Token::fungible(category, 1));
            let more = own.map_or(Token::fungible(category, 1), |own| Token {
                amount: own.amount.saturating_add(1).min(Token::MAX_AMOUNT),
                ..own
            });
            self.insider(format!("output {at} takes a token from the fee coin"), |forgery| {
                forgery.add_coin(coin);
                forgery.draft.outputs[at] = forgery.draft.outputs[at].clone().with_token(&more);
                Some(())
            });
        }
    }

    /// A successor whose NFT can do less, or more, is stuck.
    fn other_capabilities(&mut self) {
        for (at, capability) in self.own_outputs().flat_map(|at| CAPABILITIES.map(|it| (at, it))) {
            self.insider(format!("the NFT of output {at} is {capability:?}"), |forgery| {
                let output = &mut forgery.draft.outputs[at];
                let mut token = output.token()?;
                token.nft.as_mut().filter(|nft| nft.capability != capability)?.capability =
                    capability;
                *output = output.clone().with_token(&token);
                Some(())
            });
        }
    }

    /// Anyone can pay the script's address, with any token or none.
    fn false_nft(&mut self) {
        let held = self.spend().held.clone();
        let Some((category, own)) = held.badge.nft else { return };
        let others = CAPABILITIES.into_iter().filter(|it| *it != own).map(Some).chain([None]);
        for capability in others {
            let mut copy = Held::clone(&held);
            copy.badge.nft = capability.map(|capability| (category, capability));
            copy.coin.output = copy.restated(&held.coin.output, held.state.stored.clone());
            let kind = capability.map_or("no NFT".into(), |it| format!("an NFT that is {it:?}"));
            self.spend_forged(&format!("the coin has {kind}"), copy, Ancestry::default());
        }
        // A coin of the thief's own category is a coin, but not the one that the others are shown.
        let (victim, own_outputs) = (self.victim, self.own_outputs());
        self.insider("the coin is of the thief's own category", |forgery| {
            let mut copy = Held::clone(&held);
            copy.badge.nft = Some((FOREIGN, own));
            copy.coin.output = copy.restated(&held.coin.output, held.state.stored.clone());
            forgery.substitute(victim, copy)?;
            forgery.draft.outputs.get(own_outputs)?;
            forgery.retell(victim, None, |_, _| {})
        });
    }

    /// No script runs at a genesis, so it is `attach` that must refuse one.
    fn generous_genesis(&mut self) {
        let held = self.spend().held.clone();
        let Some((category, capability)) = held.badge.nft else { return };
        let kept = self.loot(1_000).with_token(&Token::nft(category, capability, Vec::new()));
        let made =
            Transaction::new(vec![TxIn::new(invented(0))], vec![held.coin.output.clone(), kept]);
        let refusal = genesis::judge(&made, &held).err();
        self.note_verdict(
            "the genesis keeps a second NFT",
            refusal.is_some(),
            "`attach` takes the coin",
        );
    }

    fn false_purse(&mut self) {
        let Some(purse) = self.spend().held.purse.clone() else { return };
        let other = Coin { outpoint: invented(usize::MAX - 1), output: purse.output.clone() };
        self.insider("another coin stands in for the purse", |forgery| {
            forgery.draft.inputs[1].outpoint = other.outpoint;
            forgery.draft.coins.push(other);
            Some(())
        });
        let own = self.spend().held.coin.outpoint;
        let firsts = [
            ("a stranger's coin", invented(0)),
            ("its parent's change", OutPoint { vout: 2, ..own }),
        ];
        for (first, outpoint) in firsts {
            let (mut theft, mut prevouts) =
                (self.signed.transaction.clone(), self.signed.prevouts.clone());
            (theft.inputs[0], prevouts[0]) = (TxIn::new(outpoint), self.loot(1_000));
            let is_refused =
                !Verifier::new(self.target(), &theft, &prevouts).passes(1, Flags::Consensus);
            self.note_verdict(
                &format!("the purse is spent with {first}"),
                is_refused,
                "anyone can take its tokens",
            );
        }
    }

    /// Notes a cheat that no covenant of the spend judges.
    fn note_verdict(&mut self, cheat: &str, is_refused: bool, why: &str) {
        self.report.tried += 1;
        if is_refused {
            self.report.refused += 1;
        } else {
            self.report.harmful.push(self.survivor(cheat, why.to_owned(), None));
        }
    }
}
