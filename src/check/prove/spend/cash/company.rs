//! What a call asks of the other inputs: its companions, its kin and its keeper.
//!
//! These are the rules that each floating script must enforce. `docs/floating.md` argues from them
//! that no output is prescribed twice and no coin is counted twice.

use super::super::{COMPANION, Call, List, Spend};
use super::{any_lineage, field, identity, p2sh32};
use crate::artifact::recipe::Source;
use crate::artifact::{layout, nft};
use crate::check::prove::terms::{Term, all, any, assume, cat, int};
use crate::check::prove::{Condition, Unproved};
use crate::ir::floating::{MAX_EARLIER_OUTPUTS, MAX_INPUTS, MAX_OUTPUTS};
use crate::ir::{Aspect, Companion, Input, KIN_STATES};
use crate::script::op::cash::*;
use crate::target::cash::sequence::{Bits, CLAIM, COUNTED, OUTPUTS};

impl Spend<'_> {
    /// The position of the call's first output, and the conditions on the other inputs.
    pub(super) fn company(&self, call: &Call<'_>) -> Result<(Term, Vec<Condition>), Unproved> {
        let (method, mut conditions) = (call.method, Vec::new());
        let mut add =
            |what: &str, holds| conditions.push(Condition::new(what, &method.place, holds));
        let mut companions = Vec::from_iter(&method.seat.companions);
        if method.seat.floating.is_none() {
            for companion in companions {
                add(COMPANION, self.is_shown(call, companion, companion.input.into())?);
            }
            return Ok((method.seat.first_output.into(), conditions));
        }

        let earlier = (0..MAX_INPUTS - 1).filter(|_| method.needs_outputs());
        let start: Term =
            earlier.map(|at| int(at).lt(self.index) * self.claimed(int(at), OUTPUTS)).sum();
        add("few enough outputs come before its own", start.le(MAX_EARLIER_OUTPUTS));
        let floating = companions.iter().map(|it| self.index - it.input).chain([self.index]);
        let is_first = |at: Term| self.read(UTXOBYTECODE, 0).is(self.read(UTXOBYTECODE, at));
        add("input 0 floats", any(floating.map(is_first)));

        let kin = call.shown(Input::KinCount).map_or(int(0), |count| count.term());
        let (counted, paid) =
            (kin + companions.len(), call.meaning.outputs.iter().map(|it| it.exists));
        let weight = |bits: Bits| 1_u32 << (bits.lowest - CLAIM.lowest);
        let claim = paid.sum::<Term>() * weight(OUTPUTS) + counted * weight(COUNTED) + 1;
        let is_stated =
            field(self.sequence, CLAIM).is(if method.defers() { int(0) } else { claim });
        add("the sequence states the call's outputs, and the inputs that it counts", is_stated);
        add("the inputs that it counts exist", self.index.ge(counted));
        add("the kin are what the spend shows", self.are_kin(call, kin));
        add("a later input counts the coin", self.is_kept(call));

        companions.sort_by_key(|companion| companion.input);
        let mut end = start;
        for companion in companions {
            let at = self.index - companion.input;
            let count = self.claimed(at, OUTPUTS);
            end = end - count;
            add(COMPANION, self.is_shown(call, companion, at)?);
            add(
                "the companion's outputs are what the spend shows",
                self.are_shown(call, companion, at, [end, count])?,
            );
        }
        Ok((start, conditions))
    }

    fn claimed(&self, at: Term, bits: Bits) -> Term {
        field(self.read(INPUTSEQUENCENUMBER, at), bits)
    }

    /// The lineage of the companion at input `at`, if it is minted.
    fn lineage_of(&self, companion: &Companion, at: Term) -> Result<Option<Term>, Unproved> {
        let width = layout::width(self.rules.target, &companion.state);
        if companion.is_minted && nft::is_hashed(self.rules.cash, width, true) {
            return Err(Unproved::unmodelled("the hashed lineage of a companion"));
        }
        Ok(companion.is_minted.then(|| self.read(UTXOTOKENCOMMITMENT, at).skip(width)))
    }

    fn is_shown(&self, call: &Call<'_>, companion: &Companion, at: Term) -> Result<Term, Unproved> {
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
            let committed = self.commitment(stored, width, self.lineage_of(companion, at)?);
            are_true.push(self.read(UTXOTOKENCOMMITMENT, at).is(committed));
        }
        if let Some(shown) = shown(Aspect::Identity) {
            let (nft, lineage) =
                (self.read(UTXOTOKENCATEGORY, at), self.lineage_of(companion, at)?);
            are_true.extend([nft.len().ge(32), identity(nft, lineage).is(shown.term())]);
        }
        Ok(all(are_true))
    }

    /// The companion at input `at` prescribes `count` outputs, from `start` on.
    fn are_shown(
        &self,
        call: &Call<'_>,
        companion: &Companion,
        at: Term,
        [start, count]: [Term; 2],
    ) -> Result<Term, Unproved> {
        let shown = |aspect| call.aspect(companion.input, aspect);
        let mut are_true =
            Vec::from_iter(shown(Aspect::OutputCount).map(|shown| count.is(shown.term())));
        for own in 0..MAX_OUTPUTS {
            let Some(state) = shown(Aspect::NextState(own)) else { continue };
            let (stored, output) = (state.stored(self.rules.target, &companion.state), start + own);
            let width = layout::width(self.rules.target, &companion.state);
            let committed = self.commitment(stored, width, self.lineage_of(companion, at)?);
            are_true.extend([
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
        Ok(all(are_true))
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
                let (committed, lineage) =
                    (self.read(UTXOTOKENCOMMITMENT, at), self.lineage().map(|_| any_lineage(1)));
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

    /// Assumes that the spender leaves empty the hints that mean nothing, and that each companion's
    /// lineage is whole. Gives the hints.
    pub(super) fn honest_hints(&self, call: &Call<'_>) -> Vec<(Source, Term)> {
        for companion in &call.method.seat.companions {
            let floats = call.method.seat.floating.is_some();
            let at = if floats { self.index - companion.input } else { companion.input.into() };
            if let Ok(Some(_)) = self.lineage_of(companion, at) {
                let width = layout::width(self.rules.target, &companion.state);
                assume(self.read(UTXOTOKENCOMMITMENT, at).len().is(any_lineage(1).len() + width));
            }
        }
        call.honest_hints()
    }
}
