//! On tapscript, the script reads its state from the bytes of its parent.

use super::{Tricks, Unhash};
use crate::chain::standard;
use crate::chain::{OutPoint, Transaction, TxIn, TxOut};
use crate::check::adversary::forgery::invented;
use crate::check::adversary::{Trial, judge};
use crate::ir::Value;
use crate::runtime::binding::tapscript::state_output;
use crate::runtime::instance::{Held, Parent};

pub(super) struct Tapscript;

impl Tricks for Tapscript {
    fn thief_script(&self, key: [u8; 32]) -> Vec<u8> {
        standard::p2tr(&key)
    }

    fn read_output(&self, value: u64, bytes: &mut &[u8], _: &Unhash<'_>) -> Option<TxOut> {
        let length = *bytes.split_off_first()?;
        Some(TxOut::new(value, bytes.split_off(..usize::from(length))?))
    }

    fn false_state(&self, trial: &mut Trial, change: &str, state: Value) {
        trial.decoy(change, state);
    }

    fn false_outputs(&self, _: &mut Trial) {}
}

impl Trial {
    /// Plants a false state in the parent's change, and passes all that follows off as its lock time.
    fn decoy(&mut self, change: &str, state: Value) -> Option<()> {
        const MARKER: [u8; 4] = *b"mark";
        let (victim, held) = (self.victim, &self.spend().held);
        let real = state_output(&held.state.stored)?;
        let decoy = state_output(&held.claiming(state.clone()).state.stored)?;
        let planted = [&[0; 8][..], &[decoy.script.len() as u8], &decoy.script, &MARKER].concat();
        let outputs = vec![held.coin.output.clone(), TxOut::new(1_000, planted), real];
        let parent = Transaction::new(vec![TxIn::new(invented(0))], outputs);
        let mut told = Parent::of(held.target(), &parent);
        let end = told.tail.windows(MARKER.len()).position(|bytes| bytes == MARKER)? + MARKER.len();
        let hidden = told.tail.split_off(end);
        let mut forgery = self.honest.clone();
        let outpoint = OutPoint::new(parent.txid(held.target()), 0);
        let truth = Held::new(held.locking.clone(), &parent, outpoint, held.state.clone());
        forgery.substitute(
            victim,
            Held { companions: held.companions.clone(), payees: held.payees.clone(), ..truth },
        )?;
        forgery.retell(victim, None, |held, _| {
            *held = Held { parent: Some(told), ..held.claiming(state) }
        })?;
        let mut sent = forgery.sign()?;
        let mut items = self.items_of(&sent);
        items.iter_mut().find(|item| item.ends_with(&MARKER))?.extend(hidden);
        self.install(&mut sent, items);
        self.note(
            format!("a decoy state lies in the parent: {change}"),
            judge::rule(&forgery, &sent),
            &sent,
            false,
        );
        Some(())
    }
}
