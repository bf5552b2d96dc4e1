//! What a call asks of the other inputs: its companions, its kin and its keeper.
//!
//! These are the rules that each floating script must enforce. `docs/floating.md` argues from them
//! that no output is prescribed twice and no coin is counted twice.

use super::super::{Call, List, Rule, Spend};
use super::{field, identity, p2sh32};
use crate::artifact::{layout, nft};
use crate::check::prove::machine::Path;
use crate::check::prove::terms::{self, Span, Term, all, any, assume, cat, int};
use crate::check::prove::{Condition, Lemma};
use crate::ir::floating::{MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS};
use crate::ir::{Aspect, Companion, Input, KIN_STATES, Method};
use crate::script::op::cash::*;
use crate::target::cash::sequence::{Bits, CLAIM, COUNTED, OUTPUTS};

impl Spend<'_> {
    /// The position of the call's first output, and the conditions on the other inputs.
    pub(super) fn company(&self, call: &Call<'_>) -> (Term, Vec<Condition>) {
        let (method, mut conditions) = (call.method, Vec::new());
        let mut add = |rule, holds| conditions.push(Condition::of(rule, &method.place, holds));
        let mut companions = Vec::from_iter(&method.seat.companions);
        if method.seat.floating.is_none() {
            for companion in companions {
                add(Rule::Companion, self.is_shown(call, companion, companion.input.into()));
            }
            return (method.seat.first_output.into(), conditions);
        }

        let earlier = (0..MAX_INPUTS - 1).filter(|_| method.needs_outputs());
        let start: Term =
            earlier.map(|at| int(at).lt(self.index) * self.claimed(int(at), OUTPUTS)).sum();
        let start = start.sealed();
        add(Rule::FewEarlier, start.le(MAX_EARLIER_OUTPUTS));
        let floating = companions.iter().map(|it| self.index - it.input).chain([self.index]);
        let is_first = |at: Term| self.read(UTXOBYTECODE, 0).is(self.read(UTXOBYTECODE, at));
        add(Rule::FirstFloats, any(floating.map(is_first)));

        let kin = call.shown(Input::KinCount).map_or(int(0), |count| count.term());
        let (counted, paid) =
            (kin + companions.len(), call.meaning.outputs.iter().map(|it| it.exists));
        let weight = |bits: Bits| 1_u32 << (bits.lowest - CLAIM.lowest);
        let claim = paid.sum::<Term>() * weight(OUTPUTS) + counted * weight(COUNTED) + 1;
        let is_stated =
            field(self.sequence, CLAIM).is(if method.defers() { int(0) } else { claim });
        add(Rule::Sequence, is_stated);
        add(Rule::Kin, self.index.ge(counted));
        add(Rule::Kin, self.are_kin(call, kin));
        add(Rule::Keeper, self.is_kept(call));

        companions.sort_by_key(|companion| companion.input);
        let mut end = start;
        for companion in companions {
            let at = self.index - companion.input;
            let count = self.claimed(at, OUTPUTS);
            end = end - count;
            add(Rule::Companion, self.is_shown(call, companion, at));
            add(Rule::Companion, self.are_shown(call, companion, at, [end, count]));
        }
        (start, conditions)
    }

    fn claimed(&self, at: Term, bits: Bits) -> Term {
        field(self.read(INPUTSEQUENCENUMBER, at), bits)
    }

    /// Gives some data to each companion whose commitment is a hash. If the script finds what that
    /// is the hash of, this is it: see [`Spend::data_lemma`].
    pub(super) fn describe_companions(&mut self, method: &Method) {
        for companion in &method.seat.companions {
            let width = layout::width(self.rules.target, &companion.state);
            if nft::is_hashed(self.rules.cash, width, companion.is_minted) {
                let ((at, source), data) =
                    (self.place_of(companion), terms::number_in(Span::unsigned(32)));
                let data = terms::run(data);
                self.sources.insert(source, data);
                self.hashed_data.push([self.read(UTXOTOKENCOMMITMENT, at), data]);
            }
        }
    }

    /// A commitment is the digest of at most one string.
    pub(super) fn data_lemma(&self, path: &Path<'_>) -> Lemma {
        let unknown = self.hashed_data.iter().filter(|_| !self.rules.is_honest);
        let found = unknown.flat_map(|&[committed, data]| {
            path.hashed.iter().map(move |it| committed.is(it.sha256()).implies(data.is(*it)))
        });
        Lemma { premise: int(1), case: int(1), conclusion: all(found) }
    }

    /// A companion's data, and whether its coin holds that.
    fn data_of(&self, companion: &Companion) -> [Term; 2] {
        let (at, source) = self.place_of(companion);
        let committed = self.read(UTXOTOKENCOMMITMENT, at);
        match self.sources.get(&source) {
            Some(data) => [*data, committed.is(data.sha256())],
            None => [committed, int(1)],
        }
    }

    /// The lineage of a companion, if it is minted.
    fn lineage_of(&self, companion: &Companion) -> Option<Term> {
        let width = layout::width(self.rules.target, &companion.state);
        companion.is_minted.then(|| self.data_of(companion)[0].skip(width))
    }

    /// Whether that lineage is the coin's own.
    fn has_lineage(&self, companion: &Companion) -> Term {
        self.data_of(companion)[1] | !companion.is_minted
    }

    fn is_shown(&self, call: &Call<'_>, companion: &Companion, at: Term) -> Term {
        let shown = |aspect| call.aspect(companion.input, aspect);
        let (width, mut are_true) =
            (layout::width(self.rules.target, &companion.state), Vec::new());
        are_true.extend(
            shown(Aspect::Contract).map(|id| self.read(UTXOBYTECODE, at).is(p2sh32(id.term()))),
        );
        are_true
            .extend(shown(Aspect::Value).map(|value| self.read(UTXOVALUE, at).is(value.term())));
        if let Some(state) = shown(Aspect::State).filter(|_| width > 0) {
            let stored = state.stored(self.rules.target, &companion.state);
            let [data, is_held] = self.data_of(companion);
            are_true.extend([
                is_held,
                if companion.is_minted { data.take(width) } else { data }.is(stored),
            ]);
        }
        if let Some(shown) = shown(Aspect::Identity) {
            let (nft, lineage) = (self.read(UTXOTOKENCATEGORY, at), self.lineage_of(companion));
            are_true.extend([
                nft.len().ge(32),
                self.has_lineage(companion),
                identity(nft, lineage).is(shown.term()),
            ]);
        }
        all(are_true)
    }

    /// The companion at input `at` prescribes `count` outputs, from `start` on.
    fn are_shown(
        &self,
        call: &Call<'_>,
        companion: &Companion,
        at: Term,
        [start, count]: [Term; 2],
    ) -> Term {
        let shown = |aspect| call.aspect(companion.input, aspect);
        let mut are_true =
            Vec::from_iter(shown(Aspect::OutputCount).map(|shown| count.is(shown.term())));
        for own in 0..MAX_OUTPUTS {
            let Some(state) = shown(Aspect::NextState(own)) else { continue };
            let (stored, output) = (state.stored(self.rules.target, &companion.state), start + own);
            let width = layout::width(self.rules.target, &companion.state);
            let committed = self.commitment(stored, width, self.lineage_of(companion));
            are_true.extend([
                self.has_lineage(companion),
                count.ge(own + 1) & output.within(0, self.count(List::Outputs) - 1),
                self.read(OUTPUTBYTECODE, output).is(self.read(UTXOBYTECODE, at)),
                self.read(OUTPUTTOKENCOMMITMENT, output).is(committed),
            ]);
            if companion.has_identity {
                are_true.push(
                    self.read(OUTPUTTOKENCATEGORY, output).is(self.read(UTXOTOKENCATEGORY, at)),
                );
            }
            are_true.extend(
                shown(Aspect::NextValue(own))
                    .map(|it| self.read(OUTPUTVALUE, output).is(it.term())),
            );
        }
        all(are_true)
    }

    /// That each of the `count` inputs right before is a coin of its kind that defers.
    fn are_kin(&self, call: &Call<'_>, count: Term) -> Term {
        let (ty, mut are_true, mut states) = (&self.contract.state, Vec::new(), Vec::new());
        for (slot, state) in self.kin.iter().enumerate() {
            let (at, exists) = (self.index - count + slot, count.ge(slot + 1));
            let (stored, has_script) = (
                state.stored(self.rules.target, ty),
                self.read(UTXOBYTECODE, at).is(p2sh32(self.id)),
            );
            let mut is_kin = vec![has_script, self.claimed(at, CLAIM).is(0)];
            let is_of_family =
                self.contract.origin.map(|_| self.read(UTXOTOKENCATEGORY, at).is(self.nft()));
            if self.cargo().has_nft {
                let (committed, lineage) = (
                    self.read(UTXOTOKENCOMMITMENT, at),
                    self.lineage().map(|_| self.any_lineage()),
                );
                let holds = committed.is(self.commitment(
                    stored,
                    layout::width(self.rules.target, ty),
                    lineage,
                ));
                // A coin of the family holds a state of its type, as the one that is spent does.
                // Anyone can give this script a coin that holds something else.
                let is_sound = is_of_family.unwrap_or(self.rules.is_honest.into());
                assume(all([exists, has_script, is_sound]).implies(holds));
                is_kin.push(committed.is(self.own_commitment(stored)));
            }
            is_kin.extend(is_of_family);
            are_true.push(exists.implies(all(is_kin)));
            let value = call.shown(Input::Kin(slot, Aspect::Value));
            are_true.extend(value.map(|it| it.term().is(exists * self.read(UTXOVALUE, at))));
            states.push(exists.choose(stored, cat([])));
        }
        are_true.extend(call.shown(KIN_STATES).map(|shown| shown.term().is(cat(states))));
        all(are_true)
    }

    /// That the input which the spender points to counts this one: a coin with this script if the
    /// method defers, and one with the keeper's name if that is not empty.
    fn is_kept(&self, call: &Call<'_>) -> Term {
        let name = call.shown(Input::Keeper).map(|name| name.term());
        if name.is_none() && !call.method.defers() {
            return int(1);
        }
        let [distance, state, lineage] = call.hints;
        let (distance, data) = (distance.signed(), cat([state, lineage]));
        let at = self.index + distance;
        let is_near = distance.within(1, self.claimed(at, COUNTED));
        let (counts, script) =
            (is_near & at.lt(self.count(List::Inputs)), self.read(UTXOBYTECODE, at));
        let is_named = name.map(|name| {
            let (nft, committed) =
                (self.read(UTXOTOKENCATEGORY, at), self.read(UTXOTOKENCOMMITMENT, at));
            let is_its_data =
                any([data.len().is(0), committed.is(data), committed.is(data.sha256())]);
            let own = identity(nft, Some(cat([lineage, script.skip(2).take(32)])));
            let is_whole = nft.len().is(33) & script.len().ge(34) & (lineage.len() % 32).is(0);
            name.len().is(0) | all([counts, is_its_data, is_whole, own.is(name)])
        });
        let is_kin = call.method.defers().then(|| counts & script.is(p2sh32(self.id)));
        all(is_named.into_iter().chain(is_kin))
    }

    /// Assumes that each companion's data is whole.
    pub(super) fn honest_companions(&self, call: &Call<'_>) {
        for companion in &call.method.seat.companions {
            let ([data, is_held], width) =
                (self.data_of(companion), layout::width(self.rules.target, &companion.state));
            let lineage = if companion.is_minted { self.any_lineage().len() } else { int(0) };
            assume(
                is_held & (data.len().is(lineage + width) | (width == 0 && !companion.is_minted)),
            );
        }
    }
}
