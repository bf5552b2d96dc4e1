//! Tapscript: a leaf learns of its transaction from BIP-341's message, by the Schnorr trick.
//!
//! Outputs and spent scripts are lists of entries that each give their own length, so a list that
//! starts with some whole entries has just those as its first.

use secp256k1::constants::GENERATOR_X;

use super::{COMPANION, Call, Chain, List, OUTPUT, REST, Spend, entry};
use crate::artifact::Locking;
use crate::artifact::recipe::Source;
use crate::chain::TxOut;
use crate::check::prove::machine::{Check, Path};
use crate::check::prove::meaning::{Paid, Recipient};
use crate::check::prove::terms::{self, Holding, Model, Span, Term, all, assume, bytes, cat, int};
use crate::check::prove::{Condition, Lemma, Unproved};
use crate::ir::{Aspect, Method, Rest};
use crate::script::op;
use crate::target::tapscript::{
    MAX_CHANGE_SCRIPT, MAX_FEE_COINS, MAX_FREE_OUTPUT_BYTES, MAX_ITEM_BYTES, MAX_PARENT_HEAD,
    MAX_PARENT_MIDDLE, MAX_PLAIN_STATE, MAX_STEP_CHANGE_SCRIPT,
};

/// A taproot script after its length, and what comes before its key.
const SCRIPT: usize = 35;
const TAPROOT: [u8; 3] = [34, op::ONE, 32];
const KEY_HASH: [u8; 3] = [22, op::ZERO, 20];
/// The greatest length that takes one byte.
const ONE_BYTE: usize = 252;
/// An output's value, and the length of its script.
const HEADER: usize = 9;
/// How many bytes of a signature's `s` must agree with a digest, to show that it is the challenge.
const AGREED: usize = 28;

pub(super) struct Tapscript;

fn tagged(tag: &str, message: Term) -> Term {
    let tag = bytes(tag).sha256();
    cat([tag, tag, message])
}

/// What BIP-340 hashes, with the generator as the nonce and as the key.
fn challenged(digest: Term) -> Term {
    tagged("BIP0340/challenge", cat([bytes(GENERATOR_X), bytes(GENERATOR_X), digest]))
}

fn byte(string: Term, at: impl Into<Term>) -> Term {
    string.skip(at).take(1).unsigned()
}

fn run_of(min: usize, max: usize) -> Term {
    terms::run(terms::number_in(Span::new(min, max)))
}

/// The script must have at most [`ONE_BYTE`] bytes.
fn output(value: Term, script: Term) -> Term {
    cat([value, script.len().little(1), script])
}

fn data_script(data: Term) -> Term {
    cat([bytes([op::RETURN]), data.len().little(1), data])
}

/// The last output of a transaction that leaves a coin in this state.
fn state_output(stored: Term) -> Term {
    let data = stored.len().le(MAX_PLAIN_STATE).choose(stored, stored.sha256());
    output(bytes([0; 8]), data_script(data))
}

fn script_of(spend: &Spend<'_>, paid: &Paid<'_>) -> Result<Term, Unproved> {
    Ok(match paid.to {
        Recipient::Successor(_) => cat([bytes(&TAPROOT[1..]), spend.id]),
        Recipient::Contract { id, is_minted: false, .. } => cat([bytes(&TAPROOT[1..]), id]),
        Recipient::Script(script) => script,
        Recipient::Data(data) => data_script(data),
        Recipient::Pushes(pushes) => cat([bytes([op::RETURN]), pushes]),
        Recipient::Contract { .. } | Recipient::Purse => {
            return Err(Unproved::unmodelled("a minted coin, or a purse"));
        }
    })
}

/// The state output, if the ending pays a coin with a state.
fn carried(spend: &Spend<'_>, call: &Call<'_>) -> Result<Option<Term>, Unproved> {
    let mut states = call.meaning.outputs.iter().enumerate().filter_map(|(position, paid)| {
        let stored = match &paid.to {
            Recipient::Successor(state) => state.stored_by(spend.rules.target, spend.contract),
            Recipient::Contract { stored, .. } => *stored,
            _ => return None,
        };
        (!stored.len().is_false()).then_some((position, paid, stored))
    });
    let is_plain = call.method.seat.first_output == 0 && call.meaning.rest != Rest::Free;
    match (states.next(), states.next()) {
        (None, _) => Ok(None),
        (Some((0, paid, stored)), None) if paid.exists.is_true() && is_plain => {
            Ok(Some(state_output(stored)))
        }
        _ => Err(Unproved::unmodelled("a coin with state that is not always the first output")),
    }
}

fn companions(spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
    let condition = |companion: &crate::ir::Companion| {
        let shown = |aspect| call.aspect(companion.input, aspect);
        if shown(Aspect::State).or(shown(Aspect::Identity)).is_some() {
            return Err(Unproved::unmodelled("a companion's state"));
        }
        let entries = [
            (
                Source::Scripts,
                SCRIPT,
                shown(Aspect::Contract).map(|id| cat([bytes(TAPROOT), id.term()])),
            ),
            (Source::Amounts, 8, shown(Aspect::Value).map(|value| value.term().little(8))),
        ];
        let are_true = entries.into_iter().filter_map(|(list, size, shown)| {
            Some(entry(spend.sources[&list], size, companion.input).is(shown?))
        });
        Ok(Condition::new(COMPANION, &companion.place, all(are_true)))
    };
    call.method.seat.companions.iter().map(condition).collect()
}

/// That the next call can rebuild this transaction as its parent. No signature covers an unlocking
/// script, so each input must be one whose unlocking script consensus keeps empty.
fn is_readable(spend: &Spend<'_>, call: &Call<'_>, state_output: Term) -> Term {
    const INPUT: usize = 41;
    let (inputs, covenants) = (spend.count(List::Inputs), call.method.seat.companions.len() + 1);
    let fee = spend.sources[&Source::Scripts].skip(SCRIPT * covenants);
    let [length, version, program] = [0, 1, 2].map(|at| byte(fee, at));
    let is_version = version.is(0) | version.within(op::ONE, op::SIXTEEN);
    let is_segwit = length.within(4, 42) & is_version & length.is(program + 2);
    let (head, outputs) = (inputs * INPUT + 6, spend.sources[&Source::Outputs].len());
    all([
        inputs.is(covenants) | inputs.is(covenants + 1) & is_segwit,
        head.le(MAX_PARENT_HEAD),
        (outputs - (8 + SCRIPT) - state_output.len()).le(MAX_PARENT_MIDDLE),
        (head + outputs + 4).le(MAX_ITEM_BYTES),
    ])
}

impl Chain for Tapscript {
    fn describe(&self, spend: &mut Spend<'_>, method: &Method) {
        let (inputs, index, is_honest) =
            (spend.count(List::Inputs), spend.index, spend.rules.is_honest);
        let fitting = spend.rules.operand_bytes.filter(|_| is_honest);
        terms::hold_sums(fitting.map_or(Holding::Always, Holding::Fitting));
        let [outpoints, amounts, sequences] = [36, 8, 4].map(|size| terms::run(inputs * size));
        let [scripts, outputs] = [SCRIPT, 0].map(|min| run_of(min, super::MAX_ENTRIES));
        assume(amounts.slice(index * 8, 8).is(spend.value.little(8)));

        // Where the coin's own script lies, and where the list ends, if the covenants come first.
        let are_taproot =
            |count: usize| all((0..count).map(|at| byte(scripts, SCRIPT * at).is(34)));
        let (seat, covenants) = (method.seat.input, method.seat.companions.len() + 1);
        let is_own = entry(scripts, SCRIPT, seat).is(cat([bytes(TAPROOT), spend.id]));
        assume((index.is(seat) & are_taproot(seat)).implies(is_own));
        let last = byte(scripts, SCRIPT * covenants);
        let has_one_more = inputs.is(covenants + 1) & are_taproot(covenants) & last.le(ONE_BYTE);
        if !is_honest {
            assume(has_one_more.implies(scripts.len().is(last + (SCRIPT * covenants + 1))));
        }

        if !spend.stored.len().is_false() {
            let own = output(spend.value.little(8), cat([bytes(&TAPROOT[1..]), spend.id]));
            let (head, before, vout) = match is_honest {
                true => (
                    run_of(0, MAX_PARENT_HEAD),
                    cat([own, run_of(0, MAX_PARENT_MIDDLE)]),
                    bytes([0; 4]),
                ),
                false => (run_of(0, super::MAX_ENTRIES), bytes([]), terms::run(4)),
            };
            let tail = cat([before, state_output(spend.stored), terms::run(4)]);
            let outpoint = cat([cat([head, tail]).sha256().sha256(), vout]);
            assume(outpoints.slice(index * 36, 36).is(outpoint));
            spend.sources.extend([(Source::ParentHead, head), (Source::ParentTail, tail)]);
        }

        // The type is the default or `ALL`. An annex sets a bit, and puts its hash before the leaf's.
        let [kind, has_annex] =
            [(); 2].map(|()| terms::number_in(Span::new(0, u8::from(!is_honest))));
        let message = cat([
            bytes([0]),
            kind.little(1),
            spend.version.little(4),
            spend.lock_time.little(4),
            cat([outpoints, amounts, scripts, sequences, outputs].map(Term::sha256)),
            (has_annex + 2).little(1),
            index.little(4),
            terms::run(has_annex * 32 + 37),
        ]);
        spend.signed = tagged("TapSighash", message);
        spend.sources.extend([
            (Source::Outpoints, outpoints),
            (Source::Amounts, amounts),
            (Source::Scripts, scripts),
            (Source::Sequences, sequences),
            (Source::Outputs, outputs),
            (Source::Preimage, message),
            (Source::Challenge, challenged(spend.signed.sha256()).sha256()),
        ]);
    }

    fn conditions(&self, spend: &Spend<'_>, call: &Call<'_>) -> Result<Vec<Condition>, Unproved> {
        let (mut rest, mut conditions) =
            (spend.sources[&Source::Outputs], companions(spend, call)?);
        let place = call.meaning.place;
        for _ in 0..call.method.seat.first_output {
            let length = byte(rest, HEADER - 1);
            let what = "the outputs before its own are whole";
            conditions.push(Condition::new(what, place, length.le(ONE_BYTE)));
            rest = rest.skip(length + HEADER);
        }
        for paid in &call.meaning.outputs {
            let script = script_of(spend, paid)?;
            let whole = output(paid.value.little(8), script);
            let is_there = script.len().le(ONE_BYTE) & rest.take(whole.len()).is(whole);
            conditions.push(Condition::new(OUTPUT, paid.place, paid.exists.implies(is_there)));
            rest = rest.skip(paid.exists.choose(whole.len(), 0));
        }
        let state = carried(spend, call)?;
        if let Some(state) = state {
            let start = rest.len() - state.len();
            let what = "the last output holds the next state";
            conditions.push(Condition::new(what, place, rest.skip(start).is(state)));
            let what = super::Rule::Heirs.words();
            conditions.push(Condition::new(what, place, is_readable(spend, call, state)));
            rest = rest.take(start);
        }
        let length = byte(rest, HEADER - 1);
        let is_one = length.le(ONE_BYTE) & rest.len().is(length + HEADER);
        let is_last = match call.meaning.rest {
            Rest::Change => is_one | rest.len().is(0) & state.is_none(),
            Rest::Nothing => rest.len().is(0),
            Rest::Free => int(1),
        };
        conditions.push(Condition::new(REST, place, is_last));
        Ok(conditions)
    }

    fn be_honest(
        &self,
        spend: &Spend<'_>,
        call: &Call<'_>,
    ) -> Result<Vec<(Source, Term)>, Unproved> {
        const MAX_EARLIER_SCRIPT: usize = 77;
        companions(spend, call)?.iter().for_each(|condition| assume(condition.holds));
        let (state, known) = (carried(spend, call)?, |source| spend.sources[&source]);
        let covenants = call.method.seat.companions.len() + 1;
        let (others, coin) =
            (spend.count(List::Inputs) - covenants, || terms::number_in(Span::new(0, 1)));
        let any_output = |longest: usize| output(terms::run(8), run_of(1, longest));
        let (fees, rest) = match (call.meaning.rest, state) {
            (Rest::Nothing, _) => (bytes([]), bytes([])),
            (_, Some(_)) => {
                assume(others.is(1));
                let is_short = coin().truth();
                let program = terms::run(is_short.choose(20, 32));
                let fee = cat([is_short.choose(bytes(KEY_HASH), bytes(TAPROOT)), program]);
                (fee, any_output(MAX_STEP_CHANGE_SCRIPT))
            }
            (rest, None) => {
                assume(others.le(MAX_FEE_COINS));
                let rest = match rest {
                    Rest::Free => run_of(0, MAX_FREE_OUTPUT_BYTES),
                    _ => coin().choose(any_output(MAX_CHANGE_SCRIPT), bytes([])),
                };
                (run_of(0, SCRIPT * MAX_FEE_COINS), rest)
            }
        };
        assume(known(Source::Scripts).is(cat([terms::run(SCRIPT * covenants), fees])));

        let earlier =
            cat((0..call.method.seat.first_output).map(|_| any_output(MAX_EARLIER_SCRIPT)));
        let (mut outputs, rest) = (vec![earlier], cat([rest].into_iter().chain(state)));
        for paid in &call.meaning.outputs {
            let whole = output(paid.value.little(8), script_of(spend, paid)?);
            outputs.push(paid.exists.choose(whole, bytes([])));
        }
        assume(known(Source::Outputs).is(cat([cat(outputs), rest])));
        if call.meaning.rest == Rest::Free {
            // The leaf hashes all outputs as one item, and is sent the free ones in a few chunks.
            let own = call.meaning.outputs.iter().map(|paid| script_of(spend, paid));
            let longest = |script: Term| script.len().range().counts().map_or(ONE_BYTE, |it| it.1);
            let own: usize = own.flatten().map(|script| HEADER + longest(script)).sum();
            let earlier = (HEADER + MAX_EARLIER_SCRIPT) * call.method.seat.first_output;
            assume(rest.len().le(MAX_ITEM_BYTES.saturating_sub(own + earlier)));
        }

        // With the generator as key and nonce, `s` is the challenge plus one.
        let (challenge, key) = (known(Source::Challenge), bytes(GENERATOR_X));
        let last = challenge.slice(31, 1).unsigned();
        assume(last.within(1, 0x7e));
        let signature = cat([key, challenge.slice(0, 31), (last + 1).little(1)]);
        assume(spend.rules.passes(Check { signature, message: None, key }));

        let mut sources = vec![(Source::EarlierOutputs, earlier), (Source::Outputs, rest)];
        if let Some(&tail) = spend.sources.get(&Source::ParentTail) {
            assume((known(Source::ParentHead).len() + tail.len()).le(MAX_ITEM_BYTES));
            sources.push((Source::ParentTail, tail));
        }
        Ok(sources)
    }

    /// A valid signature with the generator as key and nonce has the challenge plus one as its
    /// `s`. Assumed: a digest that starts as that `s` does is the challenge itself.
    fn lemmas(&self, spend: &Spend<'_>, path: &Path<'_>) -> Vec<Lemma> {
        let (generator, real) = (bytes(GENERATOR_X), challenged(spend.signed.sha256()));
        let checks = path.checks.iter().filter(|it| it.key == generator && !spend.rules.is_honest);
        let mut lemmas = Vec::new();
        // That a signature is short follows from its check, but only by cases.
        for check in path.checks.iter().filter(|it| !spend.rules.is_honest && it.key != generator) {
            let conclusion = check.signature.len().le(65);
            lemmas.push(Lemma { premise: check.key.len().is(32), case: true.into(), conclusion });
        }
        // The message has one type, so only one signature may speak for it.
        for &check in checks.take(1) {
            let (signature, start) = (check.signature, real.take(128).as_bytes());
            let is_challenge = |it: &&Term| {
                let first = it.pieces().first().and_then(|first| first.as_bytes());
                first.zip(start.as_ref()).is_some_and(|(first, start)| first.starts_with(start))
            };
            for &hashed in path.hashed.iter().filter(is_challenge) {
                let premise = all([
                    spend.rules.passes(check),
                    signature.take(32 + AGREED).is(cat([generator, hashed.sha256().take(AGREED)])),
                    signature.len().is(64) | byte(signature, 64).is(1),
                ]);
                lemmas.push(Lemma { premise, case: true.into(), conclusion: hashed.is(real) });
            }
        }
        lemmas
    }

    fn outputs(&self, spend: &Spend<'_>, model: &mut Model, _: &Locking) -> Option<Vec<TxOut>> {
        let (whole, mut outputs) = (model.bytes(spend.sources[&Source::Outputs]), Vec::new());
        let mut rest = &whole[..];
        while let Some(([value @ .., length], after)) = rest.split_first_chunk::<HEADER>() {
            let script;
            (script, rest) = after.split_at_checked(usize::from(*length))?;
            outputs.push(TxOut::new(u64::from_le_bytes(*value), script));
        }
        Some(outputs)
    }
}
