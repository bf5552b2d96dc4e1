//! OP_CAT Layer: a script learns of its transaction only from the preimage that signatures sign.

use super::{COMPANION, Call, Chain, List, OUTPUT, REST, Spend, entry};
use crate::artifact::Locking;
use crate::artifact::recipe::Source;
use crate::chain::TxOut;
use crate::check::prove::machine::Path;
use crate::check::prove::meaning::{Paid, Recipient, Signing};
use crate::check::prove::terms::{self, Model, Span, Term, all, assume, bytes, cat, int};
use crate::check::prove::{Condition, Lemma, Unproved};
use crate::ir::{Aspect, Method, Rest, Sighash, Type};
use crate::script::op;

/// The bytes of a hashed output.
const ENTRY: usize = 72;

pub(super) struct Layer;

fn hashed_output(spend: &Spend<'_>, paid: &Paid<'_>) -> Result<Term, Unproved> {
    let (script_hash, data) = match &paid.to {
        Recipient::Successor(state) => {
            (spend.id, state.stored(spend.rules.target, &spend.contract.state))
        }
        Recipient::Contract { id, stored, is_minted: false, .. } => (*id, *stored),
        Recipient::Script(script) => (script.sha256(), bytes([])),
        Recipient::Data(data) | Recipient::Pushes(data) => {
            (bytes([op::ZERO, op::RETURN]).sha256(), *data)
        }
        Recipient::Contract { .. } | Recipient::Purse => {
            return Err(Unproved::unmodelled("a minted coin, or a purse"));
        }
    };
    Ok(cat([paid.value.little(8), script_hash, data.sha256()]))
}

fn companions(spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
    let mut conditions = Vec::new();
    for companion in &call.method.seat.companions {
        let shown = |aspect| call.aspect(companion.input, aspect);
        let state = shown(Aspect::State).map(|it| it.stored(spend.rules.target, &companion.state));
        let data = match (state, shown(Aspect::Identity)) {
            (None, None) => None,
            (Some(state), None) if !companion.has_identity => Some(state),
            (Some(state), Some(identity)) => Some(cat([state, identity.term()])),
            (None, Some(identity)) if !companion.state.takes_room() => Some(identity.term()),
            _ => return Err(Unproved::unmodelled("a companion whose data is shown in part")),
        };
        let entries = [
            (Source::Scripts, 32, shown(Aspect::Contract).map(|id| id.term())),
            (Source::Amounts, 8, shown(Aspect::Value).map(|value| value.term().little(8))),
            (Source::DataHashes, 32, data.map(Term::sha256)),
        ];
        let are_true = entries.into_iter().filter_map(|(list, size, shown)| {
            Some(entry(spend.sources[&list], size, companion.input).is(shown?))
        });
        conditions.push(Condition::new(COMPANION, &companion.place, all(are_true)));
    }
    Ok(conditions)
}

impl Chain for Layer {
    fn describe(&self, spend: &mut Spend<'_>, _: &Method) {
        let (inputs, index) = (spend.count(List::Inputs), spend.index);
        let (value, data_hash) = (spend.value.little(8), spend.stored.sha256());
        let lists = [
            (Source::Amounts, 8, value),
            (Source::Scripts, 32, spend.id),
            (Source::DataHashes, 32, data_hash),
        ];
        let [amounts, scripts, data] = lists.map(|(source, size, own)| {
            let list = terms::run(inputs * size);
            assume(list.slice(index * size, size).is(own));
            spend.sources.insert(source, list);
            list.sha256().sha256()
        });
        let outputs = terms::run(spend.count(List::Outputs) * ENTRY);
        // No script of this kind needs to know what these are the hashes of.
        let [all_outpoints, outpoint, all_sequences] = [32, 36, 32].map(terms::run);
        let preimage = cat([
            spend.version.little(4),
            all_outpoints,
            index.little(4),
            outpoint,
            spend.id,
            data_hash,
            value,
            spend.sequence.little(4),
            amounts,
            scripts,
            data,
            all_sequences,
            outputs.sha256().sha256(),
            spend.lock_time.little(4),
            int(1).little(4),
        ]);
        spend.signed = preimage.sha256();
        spend.sources.extend([(Source::Preimage, preimage), (Source::Outputs, outputs)]);
    }

    fn conditions(&self, spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
        let (outputs, mut conditions) = (spend.sources[&Source::Outputs], companions(spend, call)?);
        let mut end = int(ENTRY * call.method.seat.first_output);
        for paid in &call.meaning.outputs {
            let is_there = outputs.skip(end).take(ENTRY).is(hashed_output(spend, paid)?);
            conditions.push(Condition::new(OUTPUT, paid.place, paid.exists.implies(is_there)));
            end = end + paid.exists * ENTRY;
        }
        let is_last = match call.meaning.rest {
            Rest::Change => outputs.len().le(end + ENTRY),
            Rest::Nothing => outputs.len().le(end),
            Rest::Free => int(1),
        };
        conditions.push(Condition::new(REST, call.meaning.place, is_last));
        Ok(conditions)
    }

    fn be_honest(
        &self,
        spend: &Spend<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<(Source, Term)>, Unproved> {
        companions(spend, call)?.iter().for_each(|condition| assume(condition.holds));
        // A signature of the whole transaction is one of its preimage's hash.
        for &Signing { signature, key, .. } in &call.meaning.signings {
            let is_valid = |ty, message| spend.rules.is_valid(&ty, signature, message, key);
            let is_whole = is_valid(Type::Sig(Sighash::All), None);
            assume(is_whole.implies(is_valid(Type::DataSig, Some(spend.signed))));
        }
        let more = terms::number_in(match call.meaning.rest {
            Rest::Change => Span::new(0, 1),
            Rest::Nothing => Span::new(0, 0),
            Rest::Free => Span::new(0, super::MAX_ENTRIES),
        });
        let earlier = terms::run(ENTRY * call.method.seat.first_output);
        let (mut outputs, rest) = (vec![earlier], terms::run(more * ENTRY));
        for paid in &call.meaning.outputs {
            outputs.push(paid.exists.choose(hashed_output(spend, paid)?, bytes([])));
        }
        assume(spend.sources[&Source::Outputs].is(cat([cat(outputs), rest])));
        Ok(vec![
            (Source::EarlierOutputs, earlier),
            (Source::Outputs, rest),
            (Source::BindingSignature, spend.binding_signature()),
        ])
    }

    fn lemmas(&self, spend: &Spend<'_>, path: &Path<'_>) -> Vec<Lemma> {
        spend.one_digest_lemmas(path)
    }

    /// A hash whose input is not known stands for anything, so any script and data will do.
    fn outputs(&self, spend: &Spend<'_>, model: &mut Model, own: &Locking) -> Option<Vec<TxOut>> {
        let hashed = model.bytes(spend.sources[&Source::Outputs]);
        let mut known = model.preimages.clone();
        known.extend(terms::preimages().into_iter().map(|(_, digest, input)| (digest, input)));
        known.insert(own.id().into(), own.script().into());
        let output = |entry: &[u8; ENTRY]| {
            Some(TxOut {
                value: u64::from_le_bytes(*entry.first_chunk()?),
                script: known.get(&entry[8..40]).cloned().unwrap_or_else(|| vec![op::ONE]),
                data: known.get(&entry[40..]).cloned().unwrap_or_default(),
            })
        };
        hashed.as_chunks().0.iter().map(output).collect()
    }
}
