//! OP_CAT Layer: a script learns of its transaction only from the preimage that signatures sign.

mod ancestry;
mod company;

pub(super) use ancestry::Ancestry;

use super::{Call, Chain, List, Rule, Spend};
use crate::artifact::Locking;
use crate::artifact::recipe::Source;
use crate::chain::TxOut;
use crate::check::prove::machine::Path;
use crate::check::prove::meaning::{Paid, Recipient, Signing};
use crate::check::prove::terms::{self, Model, Span, Term, assume, bytes, cat, int};
use crate::check::prove::{Condition, Lemma, Unproved};
use crate::ir::{Method, Origin, Rest, Sighash, Type};
use crate::script::op;
use crate::target::layer::{
    MAX_ANCESTOR_ENTRIES, MAX_IDENTIFIED_FREE_OUTPUTS, MAX_IDENTIFIED_INPUTS,
};

/// The bytes of a hashed input or output, of a digest, and of a sequence.
const ENTRY: usize = 72;
const HASH: usize = 32;
const SEQUENCE: usize = 4;

pub(super) struct Layer;

fn entry_size(list: Source) -> usize {
    match list {
        Source::Outputs => ENTRY,
        Source::Amounts => 8,
        Source::Sequences => SEQUENCE,
        _ => HASH,
    }
}

/// An entry of one of the lists that the preimage has the hashes of. Outside the list it means nothing.
fn entry(spend: &Spend<'_>, list: Source, at: Term) -> Term {
    let (size, list) = (entry_size(list), spend.sources[&list]);
    match list.on_tape() {
        Some([tape, ..]) => tape.slice(at.greatest(0) * size, size),
        None => list.skip(at * size).take(size),
    }
}

fn hashed_output(spend: &Spend<'_>, paid: &Paid<'_>) -> Result<Term, Unproved> {
    let (script_hash, data) = match &paid.to {
        Recipient::Successor(state) => {
            let stored = state.stored_by(spend.rules.target, spend.contract);
            (spend.id, cat([stored, spend.tail()]))
        }
        Recipient::Contract { id, stored, is_minted, .. } => {
            let minted = is_minted.then(|| cat([spend.id, spend.tail()]).sha256());
            (*id, cat([*stored].into_iter().chain(minted)))
        }
        Recipient::Script(script) => (script.sha256(), bytes([])),
        Recipient::Data(data) | Recipient::Pushes(data) => {
            (bytes([op::ZERO, op::RETURN]).sha256(), *data)
        }
        Recipient::Purse => return Err(Unproved::unmodelled("a purse")),
    };
    Ok(cat([paid.value.little(8), script_hash, data.sha256()]))
}

impl Chain for Layer {
    fn describe(&self, spend: &mut Spend<'_>, method: &Method) {
        spend.ancestry = spend.contract.origin.map(|_| Ancestry::any());
        let (inputs, index, floats) =
            (spend.count(List::Inputs), spend.index, spend.contract.floats());
        // A floating script reads its lists at computed positions.
        let any_list = |count: Term, source| match count * entry_size(source) {
            length if floats => terms::tape(entry_size(source)).slice(0, length),
            length => terms::run(length),
        };
        let (value, sequence) = (spend.value.little(8), spend.sequence.little(SEQUENCE));
        let data_hash = cat([spend.stored, spend.tail()]).sha256();
        let lists = [
            (Source::Amounts, value),
            (Source::Scripts, spend.id),
            (Source::DataHashes, data_hash),
            (Source::Sequences, sequence),
        ];
        let [amounts, scripts, data, sequences] = lists.map(|(source, own)| {
            let (list, size) = (any_list(inputs, source), entry_size(source));
            assume(list.slice(index * size, size).is(own));
            spend.sources.insert(source, list);
            list.sha256().sha256()
        });
        let outputs = any_list(spend.count(List::Outputs), Source::Outputs);
        // No script needs to know the other outpoints, nor its own if it has no identity.
        let outpoint = spend.ancestry.map_or_else(|| terms::run(36), |it| it.outpoint());
        let preimage = cat([
            spend.version.little(4),
            terms::run(HASH),
            index.little(4),
            outpoint,
            spend.id,
            data_hash,
            value,
            sequence,
            amounts,
            scripts,
            data,
            sequences,
            outputs.sha256().sha256(),
            spend.lock_time.little(4),
            int(1).little(4),
        ]);
        spend.signed = preimage.sha256();
        spend.sources.extend([(Source::Preimage, preimage), (Source::Outputs, outputs)]);
        company::describe(spend, method);
        if floats && spend.rules.is_honest {
            company::count_own_scripts(spend);
        }
    }

    fn conditions(&self, spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
        let (mut conditions, count) =
            (company::conditions(spend, call), spend.count(List::Outputs));
        let mut add = |rule, place, holds| conditions.push(Condition::of(rule, place, holds));
        let mut end = company::first_output(spend, call.method);
        for paid in &call.meaning.outputs {
            let actual = entry(spend, Source::Outputs, end);
            // Consensus bounds the value of every output.
            assume(actual.take(8).unsigned().le(crate::ir::MAX_MONEY));
            let is_there = actual.is(hashed_output(spend, paid)?);
            add(Rule::Output, paid.place, paid.exists.implies(end.lt(count) & is_there));
            end = end + paid.exists;
        }
        let is_last = match call.meaning.rest {
            Rest::Change => count.le(end + 1),
            Rest::Nothing => count.le(end),
            Rest::Free => int(1),
        };
        add(Rule::Rest, call.meaning.place, is_last);
        if let Some(ancestry) = &spend.ancestry {
            add(Rule::Genuine, &spend.contract.place, ancestry.is_genuine(spend, call));
            let is_small =
                count.le(MAX_ANCESTOR_ENTRIES) & spend.count(List::Inputs).le(MAX_ANCESTOR_ENTRIES);
            add(Rule::Heirs, call.meaning.place, call.heirs().is(0) | is_small);
        }
        Ok(conditions)
    }

    fn be_honest(
        &self,
        spend: &Spend<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<(Source, Term)>, Unproved> {
        company::conditions(spend, call).iter().for_each(|condition| assume(condition.holds));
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
        // A floating call with no outputs has a place among them all the same.
        let start = match spend.contract.floats() && !call.method.needs_outputs() {
            true => terms::number_in(Span::new(0, super::MAX_ENTRIES)),
            false => company::first_output(spend, call.method),
        };
        let earlier = terms::run(start * ENTRY);
        let (mut outputs, rest) = (vec![earlier], terms::run(more * ENTRY));
        for paid in &call.meaning.outputs {
            outputs.push(paid.exists.choose(hashed_output(spend, paid)?, bytes([])));
        }
        assume(spend.sources[&Source::Outputs].is(cat([cat(outputs), rest])));
        let mut sources = vec![
            (Source::EarlierOutputs, earlier),
            (Source::Outputs, rest),
            (Source::BindingSignature, spend.binding_signature()),
        ];
        sources.extend(call.honest_hints());
        if let Some(ancestry) = &spend.ancestry {
            assume(spend.count(List::Inputs).le(MAX_IDENTIFIED_INPUTS));
            let is_bystander = spend.contract.floats() && call.meaning.outputs.is_empty();
            assume(more.le(MAX_IDENTIFIED_FREE_OUTPUTS) | is_bystander);
            sources.extend(ancestry.be_honest(spend, call));
        }
        Ok(sources)
    }

    fn lemmas(&self, spend: &Spend<'_>, path: &Path<'_>) -> Vec<Lemma> {
        let is_minted = spend.contract.origin == Some(Origin::Minted) && !spend.rules.is_honest;
        let minter = spend.ancestry.filter(|_| is_minted).map(|it| it.minter_lemma(path));
        spend.one_digest_lemmas(path).into_iter().chain(minter).collect()
    }

    /// A script knows its own hash, so it can spell out some of the inputs' scripts.
    fn list_to_spell(&self, spend: &Spend<'_>) -> Option<(Term, Vec<Term>)> {
        let scripts = spend.sources[&Source::Scripts];
        scripts.on_tape().map(|_| (scripts, company::own_script_cases(spend)))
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
