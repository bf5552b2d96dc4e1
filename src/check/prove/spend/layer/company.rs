//! What a call asks of the other inputs: its companions, its kin and its keeper.
//!
//! These are the rules that each floating script must enforce. `docs/floating.md` argues from them
//! that no output is prescribed twice and no coin is counted twice.

use super::super::{Call, List, Rule, Spend};
use super::ancestry::marks;
use super::{HASH, SEQUENCE, entry};
use crate::artifact::layout;
use crate::artifact::recipe::Source;
use crate::check::prove::Condition;
use crate::check::prove::terms::{self, Span, Term, all, any, assume, bytes, cat, int};
use crate::ir::floating::{
    DEFERRING, MAX_COUNTED, MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS, NO_RELATIVE_LOCK,
    OUTPUT_BITS,
};
use crate::ir::{
    Aspect, Companion, Direction, IDENTITY_BYTES, Input, KIN_STATES, MARK_BYTES, Method,
};

/// What one input's sequence says of it.
struct Claim {
    outputs: Term,
    counted: Term,
    defers: Term,
}

fn claim_at(spend: &Spend<'_>, at: Term) -> Claim {
    let last = entry(spend, Source::Sequences, at).slice(MARK_BYTES, 1).unsigned();
    Claim {
        outputs: last.bits(0, OUTPUT_BITS),
        counted: last.bits(OUTPUT_BITS, MAX_COUNTED.count_ones() as usize),
        defers: last.lt(NO_RELATIVE_LOCK),
    }
}

/// Gives each companion's coin some data, of which its hash alone is known.
pub(super) fn describe(spend: &mut Spend<'_>, method: &Method) {
    for companion in &method.seat.companions {
        let (at, source) = spend.place_of(companion);
        let data = terms::run(terms::number_in(Span::unsigned(32)));
        let exists = at.within(0, spend.count(List::Inputs) - 1);
        assume(exists.implies(entry(spend, Source::DataHashes, at).is(data.sha256())));
        spend.sources.insert(source, data);
    }
}

/// The position of the call's first output.
pub(super) fn first_output(spend: &Spend<'_>, method: &Method) -> Term {
    let earlier = (0..MAX_INPUTS - 1).filter(|_| spend.contract.floats() && method.needs_outputs());
    let claimed = earlier.map(|at| int(at).lt(spend.index) * claim_at(spend, int(at)).outputs);
    claimed.sum::<Term>().sealed() + method.seat.first_output
}

/// All that the call asks of the other inputs, and of its own sequence.
pub(super) fn conditions(spend: &Spend<'_>, call: &Call<'_>) -> Vec<Condition> {
    let (method, mut conditions) = (call.method, Vec::new());
    let (start, floats) = (first_output(spend, method), spend.contract.floats());
    let kin = call.shown(Input::KinCount).map_or(int(0), |count| count.term());
    let mut companions = Vec::from_iter(&method.seat.companions);
    let counted = kin + companions.len();
    let mut add = |rule, holds| conditions.push(Condition::of(rule, &method.place, holds));
    if floats {
        let floating = companions.iter().map(|it| spend.index - it.input).chain([spend.index]);
        let script = |at: Term| entry(spend, Source::Scripts, at);
        add(Rule::Kin, spend.index.ge(counted));
        add(Rule::FewEarlier, start.le(MAX_EARLIER_OUTPUTS));
        add(Rule::FirstFloats, any(floating.map(|at| script(at).is(script(int(0))))));
        add(Rule::Kin, are_kin(spend, call, kin));
        add(Rule::Keeper, is_kept(spend, call));
    }
    if floats || spend.ancestry.is_some() {
        add(
            Rule::Sequence,
            spend.sequence.little(SEQUENCE).is(own_sequence(spend, call, start, counted)),
        );
    }
    companions.sort_by_key(|companion| companion.input);
    let mut end = start;
    for companion in companions {
        let Companion { place, .. } = companion;
        conditions.push(Condition::of(Rule::Companion, place, is_shown(spend, call, companion)));
        if floats {
            end = end - claim_at(spend, spend.index - companion.input).outputs;
            conditions.push(Condition::of(
                Rule::Companion,
                place,
                are_shown(spend, call, companion, end),
            ));
        }
    }
    conditions
}

/// The sequence of a call whose outputs begin at `start`, and that counts so many inputs.
fn own_sequence(spend: &Spend<'_>, call: &Call<'_>, start: Term, counted: Term) -> Term {
    if call.method.defers() {
        return bytes(DEFERRING.to_le_bytes());
    }
    let (mut marks, mut count) = (int(0), int(0));
    for paid in &call.meaning.outputs {
        if spend.ancestry.is_some() && super::super::is_heir(paid) {
            marks = marks + paid.exists.shifted(Direction::Left, count, 1);
        }
        count = count + paid.exists;
    }
    let claim = (counted * (1 << OUTPUT_BITS) + count) * spend.contract.floats();
    let marks = marks.shifted(Direction::Left, start, 1).little(MARK_BYTES).reversed();
    cat([marks, (claim + NO_RELATIVE_LOCK).little(1)])
}

/// A companion's data: whether it has the length of a state and an identity, and those two.
fn data_of(spend: &Spend<'_>, companion: &Companion) -> [Term; 3] {
    let data = spend.sources[&spend.place_of(companion).1];
    let width = layout::width(spend.rules.target, &companion.state);
    let whole = width + if companion.has_identity { IDENTITY_BYTES } else { 0 };
    [data.len().is(whole), data.take(width), data.skip(width)]
}

fn is_shown(spend: &Spend<'_>, call: &Call<'_>, companion: &Companion) -> Term {
    let shown = |aspect| call.aspect(companion.input, aspect);
    let entry = |list| entry(spend, list, spend.place_of(companion).0);
    let [is_whole, state, identity] = data_of(spend, companion);
    let stored = shown(Aspect::State).map(|it| it.stored(spend.rules.target, &companion.state));
    let are_true = [
        shown(Aspect::Contract).map(|id| entry(Source::Scripts).is(id.term())),
        shown(Aspect::Value).map(|value| entry(Source::Amounts).is(value.term().little(8))),
        stored.map(|stored| is_whole & state.is(stored)),
        shown(Aspect::Identity).map(|shown| is_whole & identity.is(shown.term())),
    ];
    all(are_true.into_iter().flatten())
}

/// The companion's outputs begin at `start`.
fn are_shown(spend: &Spend<'_>, call: &Call<'_>, companion: &Companion, start: Term) -> Term {
    let shown = |aspect| call.aspect(companion.input, aspect);
    let (at, [is_whole, _, identity]) = (spend.index - companion.input, data_of(spend, companion));
    let count = claim_at(spend, at).outputs;
    let mut are_true = Vec::from_iter(shown(Aspect::OutputCount).map(|it| count.is(it.term())));
    for own in 0..MAX_OUTPUTS {
        let Some(state) = shown(Aspect::NextState(own)) else { continue };
        let data = cat([state.stored(spend.rules.target, &companion.state), identity]);
        let (position, payee) =
            (start + own, cat([entry(spend, Source::Scripts, at), data.sha256()]));
        let (output, is_own) = (entry(spend, Source::Outputs, position), count.ge(own + 1));
        // A coin with an identity marks only outputs of its own, as its own script sees to.
        let is_marked = marks(entry(spend, Source::Sequences, at), position);
        are_true.extend([
            is_whole & position.within(0, spend.count(List::Outputs) - 1),
            if companion.has_identity {
                is_marked & (is_own | !spend.rules.is_honest)
            } else {
                is_own
            },
            output.skip(8).is(payee),
        ]);
        are_true
            .extend(shown(Aspect::NextValue(own)).map(|it| output.take(8).is(it.term().little(8))));
    }
    all(are_true)
}

/// That each of the `count` inputs right before is a coin of its kind that defers.
fn are_kin(spend: &Spend<'_>, call: &Call<'_>, count: Term) -> Term {
    let Some(shown) = call.shown(KIN_STATES).map(|shown| shown.term()) else { return int(1) };
    let (ty, mut are_true, mut states) = (&spend.contract.state, Vec::new(), Vec::new());
    let width = layout::width(spend.rules.target, ty);
    for (slot, state) in spend.kin.iter().enumerate() {
        let (exists, stored) = (count.ge(slot + 1), state.stored(spend.rules.target, ty));
        let entry = |list| entry(spend, list, spend.index - count + slot);
        let holds = |stored| entry(Source::DataHashes).is(cat([stored, spend.tail()]).sha256());
        let has_script = entry(Source::Scripts).is(spend.id);
        // A coin of its kind is spent too, so it is genuine, and holds a state of its type. Without
        // an identity, anyone can give this script a coin that holds something else.
        if spend.ancestry.is_some() {
            let told = shown.skip(width * slot).take(width);
            let is_of_kind = all([exists, has_script, told.len().is(width), holds(told)]);
            assume(is_of_kind.implies(told.is(stored)));
        }
        let defers = entry(Source::Sequences).is(bytes(DEFERRING.to_le_bytes()));
        let value = call.shown(Input::Kin(slot, Aspect::Value));
        let has_value = all(value.map(|it| entry(Source::Amounts).is(it.term().little(8))));
        are_true.push(exists.implies(all([has_script, defers, holds(stored), has_value])));
        let is_blank = all(value.map(|it| it.term().is(0)));
        are_true.push(exists | is_blank | !spend.rules.is_honest);
        states.push(exists.choose(stored, bytes([])));
    }
    all(are_true) & shown.is(cat(states))
}

/// That the input which the spender points to counts this one: a coin with this script if the
/// method defers, and one with the keeper's name if that is not empty.
fn is_kept(spend: &Spend<'_>, call: &Call<'_>) -> Term {
    let [distance, state, identity] = call.hints;
    let distance = distance.signed().abs();
    let at = spend.index + distance;
    let (Claim { counted, defers, .. }, script) =
        (claim_at(spend, at), entry(spend, Source::Scripts, at));
    let counts = all([at.lt(spend.count(List::Inputs)), !defers, distance.within(1, counted)]);
    let is_named = call.shown(Input::Keeper).map(|name| {
        let is_its_data = entry(spend, Source::DataHashes, at).is(cat([state, identity]).sha256());
        let has_name = cat([script, identity]).sha256().is(name.term());
        name.term().len().is(0)
            | all([counts, identity.len().is(IDENTITY_BYTES), is_its_data, has_name])
    });
    let is_kin = call.method.defers().then(|| counts & script.is(spend.id));
    all(is_named.into_iter().chain(is_kin))
}

/// Adds the source that says how many inputs after the first have the coin's script, up to as
/// many as it can count.
pub(super) fn count_own_scripts(spend: &mut Spend<'_>) {
    let most = most_kin(spend);
    let copies = terms::number_in(Span::new(0, most));
    assume(copies.lt(spend.count(List::Inputs)));
    for at in (1..=most).map(int) {
        assume(copies.ge(at).implies(entry(spend, Source::Scripts, at).is(spend.id)));
    }
    spend.sources.insert(Source::OwnScripts(most), (copies * HASH).encoded());
}

/// The truths that settle that count.
pub(super) fn own_script_cases(spend: &Spend<'_>) -> Vec<Term> {
    let most = most_kin(spend);
    let length = spend.sources.get(&Source::OwnScripts(most)).map(|length| length.signed());
    (0..most).filter_map(|copies| Some(length?.le(copies * HASH))).collect()
}

fn most_kin(spend: &Spend<'_>) -> usize {
    spend.contract.methods.iter().map(Method::most_kin).max().unwrap_or(0)
}
