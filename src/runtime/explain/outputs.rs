//! Wrong outputs, with the expected beside the actual.

use super::{Check, Diagnosis, Finding};
use crate::Dynamic;
use crate::artifact::{fields, storage};
use crate::chain::{Nft, Token, TxOut, standard};
use crate::ir::{Place, Rest, Type, Value};
use crate::runtime::ending::{Ending, Mismatch};
use crate::runtime::trace::abridged;

impl Diagnosis<'_> {
    pub(super) fn outputs(&self, ending: &Ending) -> Option<Finding> {
        let actual: &[TxOut] = &self.call.transaction.outputs;
        let Some(mismatch) = ending.mismatch(actual) else { return self.long_change(ending) };
        let (index, expected, place): (usize, &TxOut, &Place) = match mismatch {
            Mismatch::Output(index) => {
                (ending.first + index, &ending.outputs[index], self.run.outputs[index].place)
            }
            Mismatch::StateOutput => {
                (actual.len() - 1, ending.state_output.as_ref()?, self.run.outputs.first()?.place)
            }
            Mismatch::TokenChange => {
                let title = "the change carries tokens";
                let label =
                    "allows only plain change; to leave tokens over, use `outputs_then_any`";
                return Some(self.finding(Check::Outputs, title, self.ending_place(), label));
            }
            Mismatch::Change(count) => {
                let allowed = match (ending.rest, &ending.state_output) {
                    (Rest::Nothing, _) => "no",
                    (_, Some(_)) => "exactly one",
                    (_, None) => "at most one",
                };
                let title: String = match count {
                    1 => "an output follows the contract's own".into(),
                    _ => format!("{count} outputs follow the contract's own"),
                };
                let label: String = format!("allows {allowed} change output");
                return Some(self.finding(Check::Outputs, title, self.ending_place(), label));
            }
        };
        let found: Option<&TxOut> = actual.get(index);
        let title: String = match found {
            Some(found) => {
                format!("output {index} has the wrong {}", self.difference(expected, found))
            }
            None => format!("output {index} is missing"),
        };
        let mut finding: Finding = self.finding(Check::Outputs, title, place, "prescribed here");
        let found: String = found.map_or("nothing".to_owned(), |found| self.describe(found));
        finding
            .diagnostic
            .notes
            .push(format!("expected: {}\n  actual: {found}", self.describe(expected)));
        Some(finding)
    }

    /// A tapscript leaf bounds the change, so that it can hash it and the next spend can read it.
    fn long_change(&self, ending: &Ending) -> Option<Finding> {
        let most = self.spend.held.binding().longest_change(ending)?;
        let length: usize =
            self.call.transaction.outputs.get(ending.first + ending.outputs.len())?.script.len();
        (!(1..=most).contains(&length)).then(|| {
            let title: String = format!("the change's script has {length} bytes");
            self.finding(Check::Outputs, title, self.ending_place(), format!("allows 1 to {most}"))
        })
    }

    fn has_tokens(&self) -> bool {
        self.spend.held.target().spec().tokens.is_ok()
    }

    fn state_type(&self) -> &Type {
        &self.spend.held.contract().state
    }

    /// The contract's state, if `output` holds one.
    fn state_in(&self, output: &TxOut) -> Option<Value> {
        let held = &self.spend.held;
        let stored = held.binding().state_in(held, output).filter(|stored| !stored.is_empty())?;
        storage::decode(held.target(), held.contract(), &stored)
    }

    fn difference(&self, expected: &TxOut, actual: &TxOut) -> String {
        let mut parts: Vec<String> = Vec::new();
        if expected.value != actual.value {
            parts.push("value".into());
        }
        match (self.state_in(expected), self.state_in(actual)) {
            (Some(Value::List(wanted)), Some(Value::List(found))) => {
                let pairs = fields(self.state_type()).iter().zip(wanted.iter().zip(found.iter()));
                let differing = pairs.filter(|(_, (wanted, found))| wanted != found);
                parts.extend(differing.map(|(field, _)| format!("`state.{}`", field.name)));
            }
            _ if expected.script != actual.script => parts.push("script".into()),
            _ if expected.data != actual.data && !self.has_tokens() => parts.push("data".into()),
            _ => {}
        }
        if parts.is_empty() && expected.data != actual.data {
            parts.push(if self.has_tokens() { "tokens" } else { "identity" }.into());
        }
        if parts.is_empty() { "script".into() } else { parts.join(" and ") }
    }

    fn describe(&self, output: &TxOut) -> String {
        let TxOut { value, script, data } = output;
        let payee: String = match script.as_slice() {
            own if own == self.spend.held.locking.script() => "this contract".to_owned(),
            p2pkh if standard::is_p2pkh(p2pkh) => {
                format!("the key hash {}", hex::encode(&p2pkh[3..23]))
            }
            other => format!("the script {}", abridged(other, 80)),
        };
        let state = self.state_in(output).map(|state| Dynamic::of(self.state_type(), &state));
        if self.has_tokens()
            && let Some(token) = output.token()
        {
            return format!("{value} sats to {payee}, with {}", described(&token, state));
        }
        match state {
            Some(state) if data.is_empty() => format!("{value} sats, holding the state {state}"),
            Some(state) => format!("{value} sats to {payee}, with the state {state}"),
            None if data.is_empty() => format!("{value} sats to {payee}"),
            None => format!("{value} sats to {payee}, with the data {}", abridged(data, 80)),
        }
    }
}

fn described(Token { category, amount, nft }: &Token, state: Option<Dynamic>) -> String {
    let nft = nft.as_ref().map(|Nft { capability, commitment }| {
        let kind = format!("{capability:?}").to_lowercase();
        match state {
            Some(state) => format!("the state {state} in a {kind} NFT"),
            None => format!("the commitment {} in an NFT that is {kind}", abridged(commitment, 80)),
        }
    });
    let parts =
        Vec::from_iter((*amount > 0).then(|| format!("{amount} tokens")).into_iter().chain(nft));
    format!("{} of the category {category}", parts.join(" and "))
}
