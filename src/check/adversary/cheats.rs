//! An insider's cheats on one covenant: its outputs, signatures, time locks, inputs, state and
//! arguments.

use std::sync::Arc;

use super::Trial;
use super::forgery::{Forgery, invented, nearest, neighbours, paying, variants};
use crate::Target;
use crate::chain::Features;
use crate::chain::{TxIn, TxOut};
use crate::ir::{Sighash, Signature, Value};
use crate::runtime::instance::Held;
use crate::runtime::unlock::Spend;
use crate::script::op;

/// More than any covenant can read back, as a count of inputs or outputs.
pub(super) const TOO_MANY: usize = 260;

type Edit = Box<dyn Fn(&mut Vec<TxOut>)>;

fn flip_last(bytes: &mut Vec<u8>) {
    match bytes.last_mut() {
        Some(last) => *last ^= 1,
        None => bytes.push(1),
    }
}

impl Trial {
    pub(super) fn target(&self) -> Target {
        self.signed.target()
    }

    pub(super) fn loot(&self, value: u64) -> TxOut {
        paying(self.target(), &self.thief, value)
    }

    fn output_edits(&self) -> Vec<(String, Edit)> {
        let (loot, count): (TxOut, usize) =
            (self.loot(1_000), self.signed.transaction.outputs.len());
        let mut edits: Vec<(String, Edit)> = Vec::new();
        for at in 0..count {
            let mut add =
                |what: &str, edit: Edit| edits.push((format!("output {at} {what}"), edit));
            let (script, extra): (Vec<u8>, TxOut) = (loot.script.clone(), loot.clone());
            add(
                "is 1 sat short",
                Box::new(move |all| all[at].value = all[at].value.saturating_sub(1)),
            );
            add("is 1 sat over", Box::new(move |all| all[at].value += 1));
            add("goes to the thief", Box::new(move |all| all[at].script.clone_from(&script)));
            add(
                "has one bit of its script changed",
                Box::new(move |all| flip_last(&mut all[at].script)),
            );
            for length in [35, 76, 200] {
                add(
                    &format!("has a script of {length} bytes"),
                    Box::new(move |all| all[at].script.resize(length, op::ONE)),
                );
            }
            if Features::of(self.target()).has_output_data {
                add(
                    "has one bit of its data changed",
                    Box::new(move |all| flip_last(&mut all[at].data)),
                );
            }
            add("is left out", Box::new(move |all| drop(all.remove(at))));
            add("is doubled", Box::new(move |all| all.insert(at, all[at].clone())));
            add("has the thief's before it", Box::new(move |all| all.insert(at, extra.clone())));
            add(
                "changes places with the next",
                Box::new(move |all| all.swap(at, (at + 1) % count)),
            );
        }
        for more in [1, 2, TOO_MANY] {
            let extra: Vec<TxOut> = vec![loot.clone(); more];
            edits.push((
                format!("{more} more output(s) follow"),
                Box::new(move |all| all.extend(extra.clone())),
            ));
        }
        edits
    }

    pub(super) fn outputs(&mut self) {
        // They are the whole transaction's, so once is enough.
        if self.victim == 0 {
            for (cheat, edit) in self.output_edits() {
                let mut forgery: Forgery = self.honest.clone();
                edit(&mut forgery.draft.outputs);
                self.insider(cheat, |own| {
                    *own = forgery;
                    Some(())
                });
            }
            let loot: TxOut = self.loot(self.spend().held.coin.output.value);
            self.insider(
                "the script is shown another transaction than the one that is signed",
                |forgery| {
                    forgery.draft.freeze_preimage();
                    *forgery.draft.outputs.first_mut()? = loot.clone();
                    Some(())
                },
            );
            let mut swapped = self.signed.clone();
            swapped.transaction.outputs = vec![loot];
            self.note(
                "the outputs are replaced after signing",
                self.rule_unsigned_change(&swapped),
                &swapped,
                true,
            );
        }
        let (victim, own): (usize, usize) = (self.victim, self.spend().ending);
        for ending in
            (0..self.spend().definition().body.ending_count()).filter(|other| *other != own)
        {
            self.insider(format!("it takes ending {ending}"), |forgery| {
                forgery.retell(victim, Some(ending), |_, _| {})
            });
        }
    }

    pub(super) fn signatures(&mut self) {
        use Sighash::{AllAnyoneCanPay, NoneAnyoneCanPay, Single, SingleAnyoneCanPay};
        let victim: usize = self.victim;
        for sighash in
            [Sighash::None, Single, AllAnyoneCanPay, NoneAnyoneCanPay, SingleAnyoneCanPay]
        {
            self.insider(format!("it is signed with the type {sighash:?}"), |forgery| {
                forgery.draft.set_sighash(sighash);
                Some(())
            });
        }
        let signers = self
            .honest
            .draft
            .signers
            .iter()
            .map(|signer| Signature::By(*signer.public().as_bytes()));
        let others: Vec<Value> = signers.map(Value::Sig).collect();
        let Spend { args, .. } = self.spend();
        let by_others =
            |_: &_, own: &Value| if let Value::Sig(_) = own { others.clone() } else { Vec::new() };
        for (cheat, args) in
            variants("args", &self.spend().definition().args, args, self.most_parts, by_others)
        {
            self.insider(cheat, |forgery| forgery.retell(victim, None, |_, own| *own = args));
        }
    }

    pub(super) fn timing(&mut self) {
        let input: usize = self.input();
        let (lock_time, sequence): (u32, u32) =
            (self.signed.transaction.lock_time, self.signed.transaction.inputs[input].sequence);
        for other in [0, lock_time.saturating_sub(1), lock_time ^ 1 << 30]
            .into_iter()
            .filter(|other| *other != lock_time)
        {
            self.insider(format!("the lock time is {other}"), |forgery| {
                forgery.draft.lock_time = other;
                Some(())
            });
        }
        // The last three mark other outputs, if the contract has an identity.
        let flipped = [31, 22, 16, 17, 18].map(|bit| sequence ^ 1 << bit);
        for other in
            [0, sequence.saturating_sub(1), TxIn::FINAL_SEQUENCE].into_iter().chain(flipped)
        {
            self.insider(format!("the sequence is {other:#010x}"), |forgery| {
                forgery.draft.inputs[input].sequence = other;
                Some(())
            });
        }
    }

    pub(super) fn inputs(&mut self) {
        let (victim, input, fee): (usize, usize, TxOut) =
            (self.victim, self.input(), self.loot(100_000));
        for other in (0..self.signed.prevouts.len().min(8)).filter(|other| *other != input) {
            self.insider(format!("inputs {input} and {other} change places"), |forgery| {
                forgery.draft.inputs.swap(input, other);
                Some(())
            });
        }
        self.insider("a second copy of the coin is spent for the same outputs", |forgery| {
            let mut twin: Spend = forgery.draft.spends[victim].clone();
            let held: &mut Held = Arc::make_mut(&mut twin.held);
            match &mut held.parent {
                // Another version makes another parent, with the same outputs.
                Some(parent) => {
                    *parent.head.first_mut()? ^= 3;
                    let txid: [u8; 32] =
                        crate::hash::hash256(&[&parent.head[..], &parent.tail].concat());
                    held.coin.outpoint.txid = bitcoin::hashes::Hash::from_byte_array(txid);
                }
                None => held.coin.outpoint = invented(usize::MAX),
            }
            let sequence: u32 = forgery.draft.inputs[input].sequence;
            let after: usize = forgery.draft.spends.len();
            forgery.draft.inputs.insert(after, TxIn { sequence, ..TxIn::new(held.coin.outpoint) });
            forgery.draft.coins.push(held.coin.clone());
            forgery.truths.push(twin.held.clone());
            forgery.draft.spends.push(twin);
            Some(())
        });
        let most: usize = if self.spend().held.identity().is_some() { TOO_MANY } else { 12 };
        for more in [1, most] {
            self.insider(format!("{more} more input(s) are added"), |forgery| {
                (0..more).for_each(|_| forgery.add_coin(fee.clone()));
                Some(())
            });
        }
        let legacy: TxOut = TxOut::p2pkh(100_000, self.thief.public());
        self.insider("the fee coin is a legacy one, with a long unlocking script", |forgery| {
            let covenants: usize = forgery.draft.spends.len();
            forgery.draft.inputs.truncate(covenants);
            forgery.add_coin(legacy);
            forgery.draft.inputs.last_mut()?.script_sig = vec![op::ONE; 500];
            Some(())
        });
    }

    pub(super) fn states(&mut self) {
        const MOST_FIELDS: usize = 32;
        let (victim, held): (usize, Arc<Held>) = (self.victim, self.spend().held.clone());
        let states =
            variants("state", &held.contract().state, &held.state.value, MOST_FIELDS, |ty, own| {
                nearest(ty, own, &self.thief)
            });
        for (change, state) in states.into_iter().rev() {
            self.insider(format!("the state is false: {change}"), |forgery| {
                forgery.retell(victim, None, |held, _| *held = held.claiming(state.clone()))
            });
            self.tricks().false_state(self, &change, state);
        }
        for value in [held.coin.output.value / 2, held.coin.output.value.saturating_sub(1)] {
            self.insider(format!("the coin is said to hold {value} sats"), |forgery| {
                forgery.retell(victim, None, |held, _| held.coin.output.value = value)
            });
        }
    }

    pub(super) fn argument_variants(&self) -> Vec<(String, Value)> {
        let spend: &Spend = self.spend();
        variants("args", &spend.definition().args, &spend.args, self.most_parts, |ty, own| {
            neighbours(ty, own, &self.thief)
        })
    }

    pub(super) fn arguments(&mut self) {
        let victim: usize = self.victim;
        for (cheat, args) in self.argument_variants() {
            self.insider(&cheat, |forgery| {
                forgery.retell(victim, None, |_, own| *own = args.clone())
            });
            self.insider(format!("{cheat}, with the same outputs"), |forgery| {
                forgery.draft.spends[victim].args = args;
                Some(())
            });
        }
    }
}
