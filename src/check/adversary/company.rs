//! Cheats on what a coin believes of others: its companions, and its ancestors.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::Trial;
use super::forgery::{Forgery, invented, nearest, variants};
use crate::chain::{Coin, OutPoint, Transaction, TxIn, TxOut};
use crate::ir::{Aspect, Input, Origin, Value};
use crate::runtime::identity::{Ancestry, of_genesis};
use crate::runtime::instance::{Held, State};

/// A sequence that marks every output.
const ALL_MARKED: u32 = 0x80ff_ffff;

impl Trial {
    pub(super) fn companions(&mut self) {
        let (victim, held): (usize, Arc<Held>) = (self.victim, self.spend().held.clone());
        let is_floating = held.contract().floats();
        for (read, ty) in self.spend().definition().shown() {
            let Some(position) = held.companions.iter().position(|(known, _)| *known == read)
            else {
                continue;
            };
            let name = read.describe(is_floating);
            for (change, value) in
                variants(&name, &ty, &held.companions[position].1, self.most_parts, |ty, own| {
                    nearest(ty, own, &self.thief)
                })
            {
                self.insider(format!("another input is misreported: {change}"), |forgery| {
                    forgery.retell(victim, None, |held, _| held.companions[position].1 = value)
                });
            }
        }
        self.facts();
        let inputs: Vec<usize> =
            self.spend().definition().seat.companions.iter().map(|each| each.input).collect();
        for input in inputs {
            self.stand_in(input, false);
            self.stand_in(input, true);
        }
    }

    /// Takes another fee, and shows a lock time or a digest that is not the transaction's.
    fn facts(&mut self) {
        let (victim, held) = (self.victim, self.spend().held.clone());
        let facts: BTreeMap<_, _> = self.spend().definition().facts().collect();
        for (read, ty) in facts {
            let Some(own) = held.facts.get(read) else { continue };
            let near = |ty: &_, own: &_| nearest(ty, own, &self.thief);
            for (change, value) in variants(&read.describe(false), &ty, &own, self.most_parts, near)
            {
                self.insider(format!("the spend shows something else: {change}"), |forgery| {
                    forgery.retell(victim, None, |held, _| match read {
                        Input::Fee => {
                            held.facts.fee = value.number().and_then(|it| it.try_into().ok())
                        }
                        _ => held.companions.insert(0, (read, value)),
                    })
                });
            }
        }
    }

    /// Puts a coin of the thief's, with the same value and data, in a companion's place.
    fn stand_in(&mut self, input: usize, is_admitted: bool) {
        let (victim, key): (usize, [u8; 32]) = (self.victim, self.thief.public().x_only());
        let script = self.tricks().thief_script(key);
        let id = self.spend().held.binding().contract_id(&script).unwrap_or_default();
        let at = match self.spend().definition().seat.floating {
            Some(_) => self.input().saturating_sub(input),
            None => input,
        };
        let manner: &str = if is_admitted { "openly" } else { "in disguise" };
        self.insider(
            format!("the thief's coin stands in {manner} for the companion at input {at}"),
            |forgery| {
                if is_admitted {
                    let told =
                        (Input::Companion(input, Aspect::Contract), Value::Bytes(id.to_vec()));
                    forgery.retell(victim, None, |held, _| held.companions.insert(0, told))?;
                }
                let Forgery { draft, truths } = forgery;
                let other = draft.spends.iter().position(|spend| spend.position().input == at)?;
                draft.spends.remove(other);
                let Coin { outpoint, output } = truths.remove(other).coin.clone();
                draft.coins.insert(0, Coin { outpoint, output: TxOut { script, ..output } });
                Some(())
            },
        );
    }

    /// Copies of the coin that nothing prescribed, each with a proof that is false in one way.
    pub(super) fn look_alikes(&mut self) {
        let held: Arc<Held> = self.spend().held.clone();
        let (Some(identity), None) = (held.identity(), held.badge.nft) else { return };
        let genuine: Ancestry = held.ancestry.as_deref().cloned().unwrap_or_default();
        let (copy, spare): (TxOut, TxOut) = (held.coin.output.clone(), self.loot(1_000));
        let making = |outputs: Vec<TxOut>| Transaction::new(vec![TxIn::new(invented(1))], outputs);
        let (plain, covenant) = (making(vec![spare.clone()]), making(vec![copy.clone()]));
        let child = |of: &Transaction, sequence: u32, outputs: Vec<TxOut>| {
            let input: TxIn = TxIn::new(OutPoint::new(of.txid(held.target()), 0));
            Transaction::new(vec![TxIn { sequence, ..input }], outputs)
        };
        let from = |grandparent: &Transaction| Ancestry {
            grandparent: held.binding().id_preimage(grandparent).0,
            minter: identity,
            ..Ancestry::default()
        };
        let marked: Transaction = child(&plain, ALL_MARKED, vec![copy.clone()]);

        let mut borrowed: Held = (*held).clone();
        borrowed.coin.outpoint.txid = invented(2).txid;
        self.spend_forged("a copy shows the genuine coin's parent", borrowed, genuine);
        self.forge(
            "a copy's parent spends a plain coin, and marks the copy",
            &marked,
            0,
            from(&plain),
        );
        self.forge("a copy shows a grandparent that is not its own", &marked, 0, from(&covenant));
        let planted: Transaction = child(&covenant, 0x8001_0000, vec![copy.clone(), copy.clone()]);
        self.forge(
            "a copy is planted in the change of a genuine call",
            &planted,
            1,
            from(&covenant),
        );
        self.forge("a copy claims to be the genesis", &marked, 0, Ancestry::default());

        if held.contract().origin == Some(Origin::Genesis) {
            let contract = held.contract();
            let born = |state: &Value| {
                let stored: Vec<u8> = State::new(held.parts(), state.clone()).stored;
                TxOut { data: [&stored[..], &of_genesis(&invented(1))].concat(), ..copy.clone() }
            };
            let first: &Value = contract.initial.as_ref().unwrap_or(&held.state.value);
            if *first == held.state.value {
                let twins: Transaction = making(vec![born(first), born(first)]);
                self.forge(
                    "a second coin is planted in the genesis",
                    &twins,
                    1,
                    Ancestry::default(),
                );
            } else {
                let rigged: Transaction = making(vec![born(&held.state.value)]);
                self.forge("a genesis starts in this later state", &rigged, 0, Ancestry::default());
            }
        }
    }

    fn forge(&mut self, cheat: &str, parent: &Transaction, index: u32, ancestry: Ancestry) {
        let held: &Held = &self.spend().held;
        let outpoint: OutPoint = OutPoint::new(parent.txid(held.target()), index);
        let copy: Held = Held::new(held.locking.clone(), parent, outpoint, held.state.clone());
        let copy: Held = Held {
            companions: held.companions.clone(),
            floating_at: held.floating_at,
            payees: held.payees.clone(),
            neighbours: held.neighbours.clone(),
            ..copy
        };
        self.spend_forged(cheat, copy, ancestry);
    }

    pub(super) fn spend_forged(&mut self, cheat: &str, copy: Held, ancestry: Ancestry) {
        let victim: usize = self.victim;
        let ancestry: Option<Arc<Ancestry>> =
            Some(Arc::new(Ancestry { is_forged: true, ..ancestry }));
        self.insider(cheat, |forgery| {
            forgery.substitute(victim, Held { ancestry, ..copy })?;
            forgery.retell(victim, None, |_, _| {})
        });
    }
}
