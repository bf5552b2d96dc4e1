//! What someone can do who has seen the spend, pays its fee, and has none of its keys.

use super::Trial;
use super::forgery::{Forgery, map_scalars};
use super::judge::{self, Ruling};
use super::sample::sample;
use crate::chain::{OutPoint, TxOut};
use crate::ir::{Code, Signature, Value};
use crate::runtime::SignatureRequest;
use crate::runtime::signed::Sent;
use crate::runtime::unlock::Spend;
use crate::wallet;

/// On tapscript about half of all transactions suit a leaf with no change to their sequences.
const TRIES: u64 = 24;

/// A signature that was seen: its coin, its key and its bytes.
type Copied = (OutPoint, [u8; 33], Vec<u8>);

impl Trial {
    pub(super) fn as_stranger(&mut self) {
        let Some(copied) = self.copied_signatures() else { return };
        let (victim, script): (usize, Vec<u8>) = (self.victim, self.loot(0).script);
        if victim == 0 {
            self.stranger(
                "a stranger takes the outputs that are not prescribed",
                &copied,
                |forgery| {
                    let prescribed: usize = forgery.prescribed();
                    let free = forgery.draft.outputs.iter_mut().skip(prescribed);
                    free.filter(|output| output.value > 0)
                        .for_each(|output| output.script.clone_from(&script));
                    Some(())
                },
            );
        }
        let mut changes: Vec<(String, Value)> = self.argument_variants();
        let own: [u8; 33] = *self.thief.public().as_bytes();
        for needed in sample(self.spend().needed(), self.most_parts) {
            let usurp = &mut |_, scalar: &Value| match scalar {
                Value::Bytes(key) if *key == needed.key => Value::Bytes(own.to_vec()),
                Value::Sig(Signature::By(key)) if *key == needed.key => {
                    Value::Sig(Signature::By(own))
                }
                other => other.clone(),
            };
            changes.push((
                "a signer's key and signature become the stranger's".into(),
                map_scalars(&self.spend().args, usurp),
            ));
        }
        for (change, args) in changes {
            self.stranger(&format!("without a key, {change}"), &copied, |forgery| {
                forgery.retell(victim, None, |_, own| *own = args)
            });
        }
    }

    fn copied_signatures(&self) -> Option<Vec<Copied>> {
        let mut draft = self.honest.draft.clone();
        let copy = |request: SignatureRequest| {
            let signature: Vec<u8> = self.honest.draft.signature(&request, None).ok()?;
            Some((self.signed.transaction.inputs[request.input].outpoint, request.key, signature))
        };
        draft.requests().ok()?.into_iter().map(copy).collect()
    }

    fn stranger(
        &mut self,
        cheat: &str,
        copied: &[Copied],
        alter: impl FnOnce(&mut Forgery) -> Option<()>,
    ) -> Option<()> {
        let mut forgery: Forgery = self.honest.clone();
        alter(&mut forgery)?;
        forgery = (0..TRIES).find_map(|shaved| settled(&forgery, shaved)).unwrap_or(forgery);
        for request in forgery.draft.requests().ok()? {
            if request.key != *self.thief.public().as_bytes() {
                let coin: OutPoint = forgery.draft.inputs[request.input].outpoint;
                let (.., signature) =
                    copied.iter().find(|seen| (seen.0, seen.1) == (coin, request.key))?;
                forgery.draft.add_signature(request, signature.clone());
            }
        }
        let sent: Sent = forgery.sign()?;
        let ruling: Ruling = self.with_theft(judge::rule(&forgery, &sent), &sent);
        // Where the source asks for no key, another outcome is just another call.
        let is_same_call: bool = sent.transaction.outputs == self.signed.transaction.outputs;
        let is_changed: bool = self.items_of(&sent) != self.items_of(&self.signed);
        self.note(cheat, ruling, &sent, is_same_call && is_changed);
        Some(())
    }

    /// The ruling on the honest spend, changed where no signature was renewed.
    pub(super) fn rule_unsigned_change(&self, sent: &Sent) -> Ruling {
        self.with_theft(judge::rule(&self.honest, sent), sent)
    }

    /// Makes a lawful spend by a stranger unlawful if it pays them, or alters what somebody signed for.
    fn with_theft(&self, ruling: Ruling, sent: &Sent) -> Ruling {
        let Ruling::Lawful = ruling else { return ruling };
        let prescribed = |sent: &Sent| -> Vec<TxOut> {
            let count: usize = sent.spends.iter().map(|spend| spend.own_outputs).sum();
            sent.transaction.outputs.iter().take(count).cloned().collect()
        };
        let own: Vec<Vec<u8>> = wallet::scripts(self.target(), self.thief.public()).collect();
        let is_own = |output: &TxOut| own.contains(&output.script);
        let held: u64 = sent.spends.iter().map(|spend| spend.held.coin.output.value).sum();
        let owed: u64 = prescribed(sent)
            .iter()
            .filter(|output| !is_own(output))
            .map(|output| output.value)
            .sum();
        let was_signed: bool = self.signed.spends.iter().any(|spend| !spend.needed().is_empty());
        let is_paid = |outputs: &[TxOut]| outputs.iter().any(is_own);
        // Each way of gaining is one that the audit has a name for, and the author may allow.
        let is_named = is_paid(&prescribed(sent));
        let ways: &[Code] = match is_named {
            true => &[Code::FreeRecipient, Code::SecretRace],
            false => &[Code::FreeOutputs, Code::ValueLeft, Code::SecretRace],
        };
        let is_allowed = |spend: &Spend| spend.definition().body.allows(spend.ending, ways);
        let owed = if is_named && sent.spends.iter().any(is_allowed) {
            prescribed(sent).iter().map(|output| output.value).sum()
        } else {
            owed
        };
        let is_free = !is_named && sent.spends.iter().all(is_allowed);
        if held > owed && is_paid(&sent.transaction.outputs) && !is_free {
            Ruling::Unlawful(format!("a stranger gains {} sats", held - owed))
        } else if was_signed && prescribed(sent) != prescribed(&self.signed) {
            Ruling::Unlawful("a stranger changes the outcome that was signed for".to_owned())
        } else if was_signed && events(sent) != events(&self.signed) {
            Ruling::Unlawful(
                "a stranger changes an event of a signed call; a signature covers an argument only through the outputs".to_owned(),
            )
        } else {
            Ruling::Lawful
        }
    }
}

fn events(sent: &Sent) -> Vec<Value> {
    let runs =
        sent.spends.iter().map(|spend| spend.held.evaluate(spend.method, &spend.args, None, None));
    runs.flat_map(|run| run.events).map(|(_, event)| event).collect()
}

/// The forgery with a little less change, if no sequence has to be ground then. Grinding one would
/// undo a signature that covers the inputs alone.
fn settled(forgery: &Forgery, shaved: u64) -> Option<Forgery> {
    let mut tried: Forgery = forgery.clone();
    let prescribed: usize = tried.prescribed();
    if let Some(change) = tried.draft.outputs.get_mut(prescribed) {
        change.value = change.value.saturating_sub(shaved);
    }
    tried.draft.settle().ok()?;
    (tried.draft.inputs == forgery.draft.inputs).then_some(tried)
}
