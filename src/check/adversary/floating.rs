//! Cheats on floating coins: making tokens from nothing, counting a coin twice or not at all, and
//! passing off a copy.
//!
//! Each leaves the victim's script told what it was, and changes the transaction around it. An
//! input that is changed becomes the thief's, so its own script no longer stands in the way.

use std::sync::Arc;

use super::forgery::{Forgery, invented, nearest, variants};
use super::{Trial, judge};
use crate::artifact::layout;
use crate::chain::{Coin, TxIn, TxOut};
use crate::ir::floating::{Claim, MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS};
use crate::ir::{Aspect, Input, Value};
use crate::runtime::floating::Position;
use crate::runtime::instance::Held;
use crate::runtime::sign::input_of;
use crate::target::cash::sequence::CLAIM;

/// The bit of a sequence that only a coin which defers leaves clear.
const TOP_BIT: u32 = 1 << 31;

/// A change to a coin and to the sequence that it is spent with.
type Swap = Box<dyn Fn(&mut TxOut, &mut u32)>;

impl Forgery {
    /// The coin at `input` and its sequence, once no script of that coin judges the spend.
    fn usurp(&mut self, input: usize) -> Option<(&mut TxOut, &mut u32)> {
        let outpoint = self.draft.inputs.get(input)?.outpoint;
        if let Some(at) = self.truths.iter().position(|held| held.coin.outpoint == outpoint) {
            self.draft.spends.remove(at);
            self.truths.remove(at);
        }
        let coin = self.draft.coins.iter_mut().find(|coin| coin.outpoint == outpoint)?;
        Some((&mut coin.output, &mut self.draft.transaction.inputs[input].sequence))
    }

    /// Keeps only the scripts of `victim`, since the others would refuse for reasons of their own.
    fn judged_by(&mut self, victim: usize) {
        self.draft.spends = vec![self.draft.spends[victim].clone()];
        self.truths = vec![self.truths[victim].clone()];
    }

    /// Puts `coins` before all inputs, claiming that many outputs each, and tells the scripts.
    fn prepend(&mut self, coins: Vec<(TxOut, usize)>, filler: &TxOut) -> Option<()> {
        let (inputs, outputs) = (coins.len(), coins.iter().map(|(_, claimed)| claimed).sum());
        for (output, outputs) in coins.into_iter().rev() {
            let outpoint = invented(self.draft.coins.len());
            let sequence = Claim { outputs, counted: 0 }.sequence([]);
            self.draft.inputs.insert(0, TxIn { sequence, ..TxIn::new(outpoint) });
            self.draft.coins.push(Coin { outpoint, output });
        }
        self.draft.outputs.splice(0..0, vec![filler.clone(); outputs]);
        for at in 0..self.draft.spends.len() {
            let position = &mut Arc::make_mut(&mut self.draft.spends[at].held).floating_at;
            position.input += inputs;
            position.first_output += outputs;
            self.retell(at, None, |_, _| {})?;
        }
        Some(())
    }
}

impl Trial {
    pub(super) fn floating(&mut self) {
        let held = self.spend().held.clone();
        if !held.contract().floats() {
            return;
        }
        let Position { input, counted, keeper, .. } = held.floating_at;
        for other in input.saturating_sub(counted)..input {
            self.false_input(other, "counted input");
        }
        if keeper > 0 {
            self.false_input(input + keeper, "input that counts it");
        }
        self.false_kin(&held);
        self.false_successors(&held);
        self.false_keeper(&held);
        self.crowding();
    }

    /// Changes the transaction under the victim's script alone.
    fn around_victim(&mut self, cheat: String, alter: impl FnOnce(&mut Forgery) -> Option<()>) {
        let victim = self.victim;
        self.insider(cheat, |forgery| {
            forgery.judged_by(victim);
            alter(forgery)
        });
    }

    /// Makes another input something else than it passes for.
    fn false_input(&mut self, input: usize, role: &str) {
        let script = self.loot(0).script;
        let recount = |counted: usize| -> Swap {
            Box::new(move |_, sequence| {
                let claim = Claim { counted, ..Claim::of(*sequence) };
                *sequence = claim.sequence([]) & !TOP_BIT | *sequence & (TOP_BIT | 0x00ff_ffff);
            })
        };
        let mut swaps: Vec<(String, Swap)> = vec![
            (
                "is the thief's copy".into(),
                Box::new(move |coin, _| coin.script.clone_from(&script)),
            ),
            (
                "has another identity".into(),
                Box::new(|coin, _| coin.data.iter_mut().rev().take(1).for_each(|it| *it ^= 1)),
            ),
            ("has another value".into(), Box::new(|coin, _| coin.value += 1)),
            (
                "runs a method that does not defer".into(),
                Box::new(|_, sequence| *sequence |= TOP_BIT | 1 << CLAIM.lowest),
            ),
            ("counts nobody".into(), recount(0)),
            ("counts a coin itself, so that one is counted twice".into(), recount(1)),
            ("marks no output".into(), Box::new(|_, sequence| *sequence &= 0xff00_0000)),
        ];
        let outpoint = self.signed.transaction.inputs[input].outpoint;
        if let Some(held) = self.honest.truths.iter().find(|held| held.coin.outpoint == outpoint) {
            for (change, stored) in self.other_states(held, &held.state.value) {
                let held = held.clone();
                let swap = move |coin: &mut TxOut, _: &mut u32| {
                    *coin = held.restated(coin, stored.clone());
                };
                swaps.push((format!("is not as it is shown: {change}"), Box::new(swap)));
            }
        }
        for (change, swap) in swaps {
            let cheat = format!("the {role}, {input}, {change}");
            // Input 0 has a check of its own, which would hide the lack of another.
            let mut forgery = self.honest.clone();
            let first = vec![(self.signed.prevouts[0].clone(), 0)];
            let Some(before) = forgery.prepend(first, &self.loot(1)).and_then(|()| forgery.sign())
            else {
                continue;
            };
            let honest = self.items_of(&before);
            forgery.judged_by(self.victim);
            forgery.usurp(input + 1).into_iter().for_each(|(coin, sequence)| swap(coin, sequence));
            self.with_each_lie(&cheat, &forgery, &honest);
        }
    }

    /// Tries a forgery that only the victim judges: as it is, and with each item in turn left as
    /// it was in the `honest` spend.
    fn with_each_lie(&mut self, cheat: &str, forgery: &Forgery, honest: &[Vec<u8>]) -> Option<()> {
        let mut sent = forgery.sign()?;
        self.note(cheat, judge::rule(forgery, &sent), &sent, false);
        let (spend, binding) = (sent.spends[0].clone(), sent.spends[0].held.binding());
        let input = input_of(&sent.transaction, &spend).ok()?;
        let items = binding.installed(&sent.transaction.inputs[input]).items;
        for (at, lie) in honest.iter().enumerate().filter(|(at, it)| items.get(*at) != Some(it)) {
            let mut told = items.clone();
            told.get_mut(at)?.clone_from(lie);
            spend.install(&mut sent.transaction.inputs[input], told);
            let ruling = judge::rule(forgery, &sent);
            self.note(format_args!("{cheat}, and item {at} hides that"), ruling, &sent, false);
        }
        Some(())
    }

    /// The stored form of `state` with each scalar changed in turn.
    fn other_states(&self, held: &Held, state: &Value) -> Vec<(String, Vec<u8>)> {
        let ty = &held.contract().state;
        let all =
            variants("state", ty, state, self.most_parts, |ty, own| nearest(ty, own, &self.thief));
        all.into_iter()
            .map(|(change, it)| (change, layout::encode(held.target(), ty, &it)))
            .collect()
    }

    /// Folds over the state of one more coin than the sequence counts.
    fn false_kin(&mut self, held: &Held) {
        let Position { counted, .. } = held.floating_at;
        if counted == 0 || self.spend().definition().most_kin() == 0 {
            return;
        }
        self.around_victim(
            "a coin is folded over, and left for another to count".into(),
            |forgery| forgery.retell(0, None, |held, _| held.floating_at.counted -= 1),
        );
    }

    /// Makes a companion's successor something else than it is shown to be.
    fn false_successors(&mut self, held: &Held) {
        for (read, state) in &held.companions {
            let Input::Companion(distance, Aspect::NextState(at)) = *read else { continue };
            let input = held.floating_at.input - distance;
            let outpoint = self.signed.transaction.inputs[input].outpoint;
            let companion = self.honest.truths.iter().find(|held| held.coin.outpoint == outpoint);
            let states = companion.map(|it| self.other_states(it, state)).unwrap_or_default();
            let position = Position::floating(&self.signed.transaction, input).first_output + at;
            let own = self.signed.transaction.outputs[position].clone();
            let restated = states
                .into_iter()
                .filter_map(|(change, stored)| Some((change, companion?.restated(&own, stored))));
            let dearer = ("its value".into(), TxOut { value: own.value + 1, ..own.clone() });
            for (change, output) in Vec::from_iter(restated.chain([dearer])) {
                let mut forgery = self.honest.clone();
                forgery.judged_by(self.victim);
                forgery.draft.outputs[position] = output;
                let cheat = format!("output {position} is not as shown: {change}");
                self.with_each_lie(&cheat, &forgery, &self.items_of(&self.signed));
            }
        }
    }

    fn false_keeper(&mut self, held: &Held) {
        let own = held.identity().map(|it| Value::Bytes(held.locking.minted_identity(it).into()));
        self.around_victim("the coin is its own keeper".into(), |forgery| {
            // Whichever input counted it stops doing so.
            let later = forgery.draft.inputs.iter_mut().skip(held.floating_at.input + 1);
            later.for_each(|input| input.sequence = Claim { outputs: 0, counted: 0 }.sequence([]));
            forgery.retell(0, None, |held, _| {
                held.floating_at.keeper = 0;
                held.companions.splice(0..0, own.map(|name| (Input::Keeper, name)));
            })
        });
    }

    /// Puts other inputs and outputs first.
    fn crowding(&mut self) {
        let (first, filler) = (self.signed.prevouts[0].clone(), self.loot(1));
        let (victim, position) = (self.victim, self.spend().position());
        let mut claiming = |cheat: &str, first: &TxOut, claims: Vec<usize>| {
            let coin = |at: usize| if at == 0 { first.clone() } else { filler.clone() };
            let coins = claims.into_iter().enumerate().map(|(at, claimed)| (coin(at), claimed));
            self.insider(cheat, |forgery| {
                forgery.prepend(coins.collect(), &filler).map(|()| forgery.judged_by(victim))
            });
        };
        claiming("a coin with a fixed seat may be input 0", &filler, vec![0]);
        claiming(
            "too many inputs come first",
            &first,
            vec![0; MAX_INPUTS.saturating_sub(position.input)],
        );
        let over = (MAX_EARLIER_OUTPUTS + 1).saturating_sub(position.first_output);
        let too_many = [vec![MAX_OUTPUTS; over / MAX_OUTPUTS], vec![over % MAX_OUTPUTS]].concat();
        claiming("too many outputs come first", &first, too_many);
        self.around_victim("more outputs follow than an heir can show".into(), |forgery| {
            forgery.draft.outputs.extend(vec![filler.clone(); super::cheats::TOO_MANY]);
            Some(())
        });
        self.insider("an earlier input answers for the same outputs", |forgery| {
            forgery.prepend(vec![(first.clone(), 1)], &filler)?;
            forgery.judged_by(victim);
            forgery.draft.outputs.remove(0);
            Arc::make_mut(&mut forgery.draft.spends[0].held).floating_at.first_output -= 1;
            Some(())
        });
    }
}
