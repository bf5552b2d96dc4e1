//! Cheats on the unlocking items: every argument, hint, preimage byte and proof, as raw bytes.

use std::collections::BTreeMap;

use super::boundaries::{self, Boundaries};
use super::forgery::Forgery;
use super::sample::sample;
use super::{Trial, judge};
use crate::Target;
use crate::chain::vm::Verifier;
use crate::chain::{Flags, Step, TxOut, standard};
use crate::hash::sha256;
use crate::runtime::binding;
use crate::runtime::sign::input_of;
use crate::runtime::signed::Sent;
use crate::script::{number, op};

/// What a script hashed, by the offset of the opcode.
type Hashed = BTreeMap<usize, Vec<u8>>;

pub(super) fn serialised(target: Target, outputs: &[TxOut]) -> Vec<u8> {
    let mut bytes: Vec<u8> = Vec::new();
    outputs.iter().for_each(|output| binding::of(target).write_output(&mut bytes, output));
    bytes
}

impl Trial {
    pub(super) fn items_of(&self, sent: &Sent) -> Vec<Vec<u8>> {
        let input = input_of(&sent.transaction, &sent.spends[self.victim]);
        input
            .map(|input| {
                binding::of(self.target()).installed(&sent.transaction.inputs[input]).items
            })
            .unwrap_or_default()
    }

    pub(super) fn install(&self, sent: &mut Sent, items: Vec<Vec<u8>>) {
        if let Ok(input) = input_of(&sent.transaction, &sent.spends[self.victim]) {
            sent.spends[self.victim].install(&mut sent.transaction.inputs[input], items);
        }
    }

    /// Runs the victim's script, and shows `look` each opcode that it executes.
    fn watch(&self, sent: &Sent, mut look: impl FnMut(usize, u8, &Step<'_>)) -> bool {
        let script: &[u8] = sent.spends[self.victim].script();
        let mut verifier: Verifier<'_> =
            Verifier::new(self.target(), &sent.transaction, &sent.prevouts);
        let verdict = verifier.trace(self.input(), Flags::Consensus, &mut |step| {
            if let Some(place) = step.place
                && step.executed
                && sent.spends[self.victim].runs_in(step.script)
            {
                look(place.offset, script[place.offset], step);
            }
        });
        verdict.is_ok()
    }

    pub(super) fn boundaries(&self) -> Boundaries {
        let mut follower: boundaries::Follower =
            boundaries::Follower::new(self.items_of(&self.signed).len());
        self.watch(&self.signed, |offset, opcode, step| follower.step(offset, opcode, step));
        follower.finish()
    }

    pub(super) fn loose_boundaries(&mut self) {
        for (offset, items) in self.boundaries().loose {
            let cheat: String = format!("items {items:?} are re-cut");
            let why: String =
                format!("nothing fixes where they meet in what byte {offset} of the script hashes");
            self.report.tried += 1;
            self.report.harmful.push(self.survivor(cheat, why, None));
        }
    }

    fn hashed(&self, sent: &Sent) -> (bool, Hashed) {
        let mut hashed: Hashed = Hashed::new();
        let is_accepted: bool = self.watch(sent, |offset, opcode, step| {
            if let (op::SHA256 | op::HASH256, Some(top)) = (opcode, step.stack().next_back()) {
                hashed.insert(offset, top.to_vec());
            }
        });
        (is_accepted, hashed)
    }

    fn edits_of(&self, item: &[u8]) -> Vec<(String, Vec<u8>)> {
        let mut edits: Vec<(String, Vec<u8>)> = vec![
            ("gains a zero byte".into(), [item, &[0]].concat()),
            ("loses its last byte".into(), item[..item.len().saturating_sub(1)].to_vec()),
            ("is empty".into(), Vec::new()),
        ];
        if item.len() <= 8 {
            let own = number::decode(item);
            for other in [&own + 1, &own - 1, &own + 2, (-1).into()] {
                edits.push((format!("is the number {other}"), number::encode(&other)));
            }
        }
        let step: usize = item.len().div_ceil(self.bytes_per_item.max(1)).max(1);
        for at in (0..item.len()).step_by(step).take(self.bytes_per_item) {
            let mut flipped: Vec<u8> = item.to_vec();
            flipped[at] ^= 1;
            edits.push((format!("has byte {at} changed"), flipped));
        }
        edits.retain(|(_, edited)| edited != item);
        edits
    }

    pub(super) fn items(&mut self) {
        let items: Vec<Vec<u8>> = self.items_of(&self.signed);
        let outputs: Vec<u8> = serialised(self.target(), &self.signed.transaction.outputs);
        let outputs_at: Option<usize> = self
            .hashed(&self.signed)
            .1
            .into_iter()
            .find(|(_, bytes)| *bytes == outputs)
            .map(|(at, _)| at);
        for (index, item) in sample(items.iter().enumerate(), self.most_parts) {
            for (change, edited) in self.edits_of(item) {
                self.edit(
                    &format!("item {index} {change}"),
                    &items,
                    &[(index, edited)],
                    outputs_at,
                );
            }
        }
        for (left, right) in sample(self.boundaries().joints, self.most_parts) {
            let both: Vec<u8> = [&items[left][..], &items[right]].concat();
            let cuts = [items[left].len().wrapping_sub(1), items[left].len() + 1];
            for (start, end) in cuts.into_iter().filter_map(|cut| both.split_at_checked(cut)) {
                let cheat: String =
                    format!("items {left} and {right} are re-cut after byte {}", start.len());
                self.edit(
                    &cheat,
                    &items,
                    &[(left, start.to_vec()), (right, end.to_vec())],
                    outputs_at,
                );
            }
        }
    }

    /// Tries edited items as they stand. If they make the script ask for other outputs, tries them
    /// again with those, signed anew.
    fn edit(
        &mut self,
        cheat: &str,
        items: &[Vec<u8>],
        edits: &[(usize, Vec<u8>)],
        outputs_at: Option<usize>,
    ) -> Option<()> {
        let edited = |mut items: Vec<Vec<u8>>| {
            for (index, item) in edits {
                items.get_mut(*index)?.clone_from(item);
            }
            Some(items)
        };
        let mut sent: Sent = self.signed.clone();
        self.install(&mut sent, edited(items.to_vec())?);
        let (is_accepted, hashed): (bool, Hashed) = self.hashed(&sent);
        let ruling = if is_accepted {
            judge::rule_by_items(&self.honest, &sent)
        } else {
            judge::Ruling::Refused
        };
        self.note(cheat, ruling, &sent, true);

        let asked: Vec<TxOut> = self.parsed_outputs(hashed.get(&outputs_at?)?, &hashed)?;
        (asked != self.signed.transaction.outputs).then_some(())?;
        let mut forgery: Forgery = self.honest.clone();
        forgery.draft.outputs = asked;
        let mut sent: Sent = forgery.sign()?;
        let items: Vec<Vec<u8>> = edited(self.items_of(&sent))?;
        self.install(&mut sent, items);
        self.note(
            format!("{cheat}, with outputs to match"),
            judge::rule_by_items(&forgery, &sent),
            &sent,
            false,
        );
        Some(())
    }

    /// The outputs that these bytes encode, if they encode any.
    fn parsed_outputs(&self, mut bytes: &[u8], hashed: &Hashed) -> Option<Vec<TxOut>> {
        let honest = self
            .signed
            .transaction
            .outputs
            .iter()
            .flat_map(|output| [&output.script, &output.data]);
        let preimage = |hash: &[u8]| {
            honest.clone().chain(hashed.values()).find(|bytes| sha256(bytes) == hash).cloned()
        };
        let mut outputs: Vec<TxOut> = Vec::new();
        while !bytes.is_empty() {
            let value: u64 = u64::from_le_bytes(bytes.split_off(..8)?.try_into().ok()?);
            (value <= crate::chain::MAX_MONEY).then_some(())?;
            outputs.push(self.tricks().read_output(value, &mut bytes, &preimage)?);
        }
        Some(outputs)
    }

    /// Keeps the victim's items, signatures and all, in a transaction that the others sign anew.
    pub(super) fn replayed_items(&mut self) {
        let mut forgery: Forgery = self.honest.clone();
        let first: usize = self.spend().position().first_output;
        let own: Option<&mut TxOut> = forgery.draft.outputs.get_mut(first);
        let Some(own) = own else { return };
        if self.spend().own_outputs == 0 {
            return;
        }
        own.script = self.loot(0).script;
        let Some(mut sent) = forgery.sign() else { return };
        self.install(&mut sent, self.items_of(&self.signed));
        self.note(
            "its items are replayed in a transaction that pays the thief",
            judge::rule(&forgery, &sent),
            &sent,
            false,
        );
    }

    /// Hides more outputs or inputs in an item that should hold a part of one.
    pub(super) fn smuggling(&mut self) {
        const ODD_VALUE: u64 = 0x01_7531;
        let (target, at): (Target, usize) = (self.target(), self.honest.prescribed());
        let value: [u8; 8] = ODD_VALUE.to_le_bytes();
        let with_change = |outputs: Vec<TxOut>| {
            let mut forgery: Forgery = self.honest.clone();
            let end: usize = forgery.draft.outputs.len().min(at + 1);
            forgery.draft.outputs.splice(at..end, outputs);
            forgery
        };
        let change: TxOut = self.loot(ODD_VALUE);
        let doubled: Forgery = with_change(vec![change.clone(); 2]);
        // A size of 256 + n is the bytes `n 01`, which read as a script of n bytes that starts with 01.
        let (short, hidden) = (TxOut::new(1_000, [1; 22]), TxOut::new(1_000, [op::ONE; 248]));
        let wrapped: Forgery = with_change(vec![short.clone(), hidden.clone()]);
        let long: Vec<u8> =
            [serialised(target, std::slice::from_ref(&change)), value.to_vec()].concat();
        self.stretch("an output hides in the change's value", &doubled, &value, &long);
        let long: Vec<u8> = [&short.script[1..], &serialised(target, &[hidden])].concat();
        self.stretch("an output hides in the change's script", &wrapped, &short.script, &long);

        const COINS: usize = 11;
        let mut crowded: Forgery = self.honest.clone();
        crowded.draft.inputs.truncate(self.signed.spends.len());
        let taproot: TxOut = TxOut::new(ODD_VALUE, standard::p2tr(&self.thief.public().x_only()));
        (0..COINS).for_each(|_| crowded.add_coin(taproot.clone()));
        self.stretch(
            "more inputs hide in the fee coin's amount",
            &crowded,
            &value,
            &value.repeat(COINS),
        );
    }

    /// Signs a forgery, and puts `long` in place of the item that is `short`.
    fn stretch(&mut self, cheat: &str, forgery: &Forgery, short: &[u8], long: &[u8]) -> Option<()> {
        let mut sent: Sent = forgery.sign()?;
        let mut items: Vec<Vec<u8>> = self.items_of(&sent);
        *items.iter_mut().find(|item| *item == short)? = long.to_vec();
        self.install(&mut sent, items);
        self.note(cheat, judge::rule(forgery, &sent), &sent, false);
        Some(())
    }
}
