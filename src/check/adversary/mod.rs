//! Derives cheats from a valid spend, and reports those that the scripts accept.

mod boundaries;
mod cheats;
mod commitments;
mod company;
mod floating;
pub(super) mod forgery;
#[cfg(test)]
mod guards;
mod items;
pub(super) mod judge;
mod report;
mod sample;
mod stranger;
mod tricks;

use std::sync::{Arc, Mutex, PoisonError};

use forgery::Forgery;
use judge::Ruling;
pub use report::{Attack, Survivor};

use super::CheckError;
use crate::chain::SpendCase;
use crate::runtime::signed::Sent;
use crate::runtime::watch::{self, Seen, Watcher};
use crate::{Abi, Draft, Key, SharedSigner};

/// Someone who tries to cheat a contract. It plays an insider, who has every key that the spend
/// needs and signs each cheat anew, and a stranger, who has only seen the spend.
///
/// It needs no chain: it runs each covenant input under consensus rules, and makes up whatever
/// other coins and history a cheat needs.
#[derive(Clone)]
pub struct Adversary {
    keys: Vec<Key>,
    bytes_per_item: usize,
    most_parts: usize,
}

/// One valid spend under attack.
struct Trial {
    honest: Forgery,
    signed: Sent,
    /// A key that no contract knows.
    thief: Key,
    bytes_per_item: usize,
    most_parts: usize,
    /// The covenant that is being attacked, by its position among the spends.
    victim: usize,
    report: Attack,
}

impl Default for Adversary {
    fn default() -> Adversary {
        Adversary { keys: Vec::new(), bytes_per_item: 520, most_parts: 64 }
    }
}

impl Adversary {
    /// One who has the keys that a call's arguments carry, as `key.sig()` does.
    pub fn new() -> Adversary {
        Adversary::default()
    }

    /// Gives it another key: one that signs a draft apart, or a party that should be refused.
    #[must_use]
    pub fn holding(mut self, key: &Key) -> Adversary {
        self.keys.push(key.clone());
        self
    }

    /// Alters at most this many bytes of each unlocking item, evenly spread: 520 unless it is set,
    /// which is all of any item on tapscript.
    #[must_use]
    pub fn bytes_per_item(self, bytes_per_item: usize) -> Adversary {
        Adversary { bytes_per_item, ..self }
    }

    /// Alters at most this many of a call's unlocking items, and as many of its scalar arguments:
    /// 64 unless it is set. [`Attack::unaltered`] counts the rest. With `usize::MAX` it alters all,
    /// at a cost that grows with the square of their number.
    #[must_use]
    pub fn most_parts(self, most_parts: usize) -> Adversary {
        Adversary { most_parts, ..self }
    }

    /// Attacks each covenant of a drafted call. Nothing is sent.
    ///
    /// # Errors
    /// If the call is not a valid one, or needs a key that the adversary does not have.
    pub fn attack<C: Abi>(&self, draft: &Draft<C>) -> Result<Attack, CheckError> {
        let mut trial: Trial = self.start_trial(draft.copy())?;
        for victim in 0..trial.signed.spends.len() {
            trial.victim = victim;
            let (items, args) = (trial.items_of(&trial.signed), trial.spend().args.scalars().len());
            trial.report.unaltered +=
                items.len().saturating_sub(self.most_parts) + args.saturating_sub(self.most_parts);
            Trial::CHEATS.iter().for_each(|cheat| cheat(&mut trial));
        }
        Ok(trial.report)
    }

    /// Runs `body`, and then attacks the calls that it sent on this thread: the first accepted one
    /// for each ending of each method.
    ///
    /// # Errors
    /// As [`attack`](Adversary::attack), or if no call was accepted.
    pub fn shadow<T>(&self, body: impl FnOnce() -> T) -> Result<(T, Attack), CheckError> {
        let drafts: Arc<Mutex<Vec<Draft>>> = Arc::default();
        let kept: Arc<Mutex<Vec<Draft>>> = drafts.clone();
        let watcher: Watcher = Arc::new(move |seen: Seen<'_>| {
            let Some(draft) = seen.draft else { return };
            if seen.refusal.is_some() || seen.call.tampering.any {
                return;
            }
            let kind = |draft: &Draft| -> Vec<(*const crate::artifact::Parts, usize, usize)> {
                draft
                    .spends
                    .iter()
                    .map(|each| (Arc::as_ptr(each.held.parts()), each.method, each.ending))
                    .collect()
            };
            let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
            if kept.iter().all(|known| kind(known) != kind(draft)) {
                kept.push(draft.clone());
            }
        });
        let result: T = watch::during(vec![watcher], body);
        let drafts: Vec<Draft> =
            std::mem::take(&mut drafts.lock().unwrap_or_else(PoisonError::into_inner));
        if drafts.is_empty() {
            return Err(CheckError::InvalidSpend("no call was accepted".into()));
        }
        let mut all: Attack = Attack::default();
        for draft in &drafts {
            all.merge(self.attack(draft)?);
        }
        Ok((result, all))
    }

    fn start_trial(&self, mut draft: Draft) -> Result<Trial, CheckError> {
        let thief: Key = Key::from_seed("the adversary");
        let keys = self.keys.iter().chain([&thief]);
        draft.signers.extend(keys.map(|key| Arc::new(key.clone()) as SharedSigner));
        draft.signatures.clear();
        let signed: Sent = draft.clone().complete()?.call;
        draft.transaction.clone_from(&signed.transaction);
        let honest: Forgery = Forgery::of(draft);
        match judge::rule(&honest, &signed) {
            Ruling::Lawful => {}
            Ruling::Refused => {
                return Err(CheckError::InvalidSpend("a script refuses this one".into()));
            }
            Ruling::Unlawful(why) => {
                return Err(CheckError::InvalidSpend(format!("in this one {why}")));
            }
        }
        let report: Attack = Attack { spends: 1, ..Attack::default() };
        Ok(Trial {
            honest,
            signed,
            thief,
            bytes_per_item: self.bytes_per_item,
            most_parts: self.most_parts,
            victim: 0,
            report,
        })
    }
}

impl Trial {
    const CHEATS: [fn(&mut Trial); 16] = [
        Trial::loose_boundaries,
        Trial::outputs,
        Trial::signatures,
        Trial::timing,
        Trial::inputs,
        Trial::states,
        Trial::arguments,
        Trial::second_openings,
        Trial::companions,
        Trial::floating,
        Trial::look_alikes,
        |trial| trial.tricks().false_outputs(trial),
        Trial::replayed_items,
        Trial::smuggling,
        Trial::as_stranger,
        Trial::items,
    ];

    fn spend(&self) -> &crate::runtime::unlock::Spend {
        &self.honest.draft.spends[self.victim]
    }

    /// The victim's input in the honest spend.
    fn input(&self) -> usize {
        self.spend().position().input
    }

    /// Alters the spend, signs it anew, and tries it. A change that makes no transaction gives nothing.
    fn insider(&mut self, cheat: impl ToString, alter: impl FnOnce(&mut Forgery) -> Option<()>) {
        let mut forgery: Forgery = self.honest.clone();
        if let Some(sent) = alter(&mut forgery).and_then(|()| forgery.sign()) {
            self.note(cheat, judge::rule(&forgery, &sent), &sent, false);
        }
    }

    /// A lawful variant is malleability only if making it took no key.
    fn note(&mut self, cheat: impl ToString, ruling: Ruling, sent: &Sent, is_keyless: bool) {
        self.report.tried += 1;
        let (is_harmful, why): (bool, String) = match ruling {
            Ruling::Refused => return self.report.refused += 1,
            Ruling::Lawful if !is_keyless => return,
            Ruling::Lawful => {
                (false, "the transaction changes, and its effect does not".to_owned())
            }
            Ruling::Unlawful(why) => (true, why),
        };
        let survivor: Survivor = self.survivor(cheat, why, sent.spend_case().ok());
        if is_harmful { &mut self.report.harmful } else { &mut self.report.harmless }
            .push(survivor);
    }

    fn survivor(&self, cheat: impl ToString, why: String, case: Option<SpendCase>) -> Survivor {
        let (contract, method) = (&self.spend().held.contract().name, self.spend().definition());
        let call: String = format!("{contract}.{} on {}", method.name, self.signed.target());
        let place = method.body.endings()[self.spend().ending].place.clone();
        Survivor { call, place, cheat: cheat.to_string(), why, case }
    }
}

impl std::fmt::Debug for Adversary {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Adversary with {} keys", self.keys.len())
    }
}
