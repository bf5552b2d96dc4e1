//! Compares what a spender shows of a companion with the coin at its input.
//!
//! The script could read all this for itself. It is shown because an observer has only the
//! transaction, and not the coins that it spends.

use super::coin::{CATEGORY_BYTES, LINEAGE, commitment, cut_at, is_hashed, require, script_of};
use crate::artifact::layout;
use crate::artifact::recipe::{Function, Source};
use crate::compile::lir::{Builder, Id, Len, Routine};
use crate::compile::lower::{Checks, Context, Repr};
use crate::ir::floating::MAX_OUTPUTS;
use crate::ir::{Aspect, Companion, Input, Method};
use crate::script::op::{self, cash};

/// One companion of a method.
pub(super) struct Neighbour<'a> {
    pub(super) companion: &'a Companion,
    pub(super) context: &'a Context,
    /// Its input.
    pub(super) input: Id,
    /// Where the spender finds its data.
    pub(super) data: Source,
}

/// Checks the companions of a method with a fixed seat.
pub(super) fn check_seated(
    lir: &mut Builder,
    method: &Method,
    context: &Context,
    checks: &mut Checks,
) {
    for companion in &method.seat.companions {
        let (input, data) = (lir.number(companion.input), Source::Data(companion.input));
        Neighbour { companion, context, input, data }.check(lir, checks);
    }
}

impl Neighbour<'_> {
    pub(super) fn shown(&self, aspect: Aspect) -> Option<&Repr> {
        self.context.read(Input::Companion(self.companion.input, aspect))
    }

    fn is_hashed(&self, lir: &Builder) -> bool {
        is_hashed(lir, &self.companion.state, self.companion.is_minted)
    }

    fn expect(&self, lir: &mut Builder, (opcode, index): (u8, Id), shown: Id, checks: &mut Checks) {
        let actual = lir.look_at(opcode, index, checks.scope);
        require(lir, op::EQUAL, &[actual, shown], checks);
    }

    /// Checks all that is shown of its coin, and gives its lineage if that is needed.
    pub(super) fn check(&self, lir: &mut Builder, checks: &mut Checks) -> Id {
        let id = self.shown(Aspect::Contract).expect("a spend shows it").bytes(lir);
        let script = script_of(lir, id);
        self.expect(lir, (cash::UTXOBYTECODE, self.input), script, checks);
        if let Some(value) = self.shown(Aspect::Value) {
            let value = value.affine(lir).emit(lir);
            self.expect(lir, (cash::UTXOVALUE, self.input), value, checks);
        }
        let lineage = self.check_data(lir, checks);
        if let Some(shown) = self.shown(Aspect::Identity) {
            let nft = lir.look_at(cash::UTXOTOKENCATEGORY, self.input, checks.scope);
            let nft = lir.confine(nft, checks.scope);
            let mut identity = cut_at(lir, nft, CATEGORY_BYTES)[0];
            if self.companion.is_minted {
                identity = lir.inspect(Routine::Descend as u8, &[identity, lineage], checks.scope);
            }
            let pair = [identity, shown.bytes(lir)];
            require(lir, op::EQUAL, &pair, checks);
        }
        lineage
    }

    fn check_data(&self, lir: &mut Builder, checks: &mut Checks) -> Id {
        let (Companion { state: ty, is_minted, .. }, scope) = (self.companion, checks.scope);
        let mut others = (0..MAX_OUTPUTS).map(Aspect::NextState).chain([Aspect::Identity]);
        let needs_lineage = *is_minted && others.any(|aspect| self.shown(aspect).is_some());
        let (width, nothing) = (layout::width(lir.target, ty), lir.constant(&[]));
        let shown = self.shown(Aspect::State).map(|state| state.store(ty, lir));
        if !needs_lineage && (shown.is_none() || width == 0) {
            return nothing;
        }
        let actual = lir.look_at(cash::UTXOTOKENCOMMITMENT, self.input, scope);
        if *is_minted && !self.is_hashed(lir) {
            let actual = lir.confine(actual, scope);
            let [state, lineage] = cut_at(lir, actual, width);
            shown.into_iter().for_each(|shown| require(lir, op::EQUAL, &[state, shown], checks));
            return lineage;
        }
        let data = lir.source(self.data, Len::up_to(width + LINEAGE.max));
        let data = lir.confine(data, scope);
        let state = shown.unwrap_or_else(|| lir.sized_item(data, 0, width));
        let mut lineage = nothing;
        if *is_minted {
            let operands = [data, lir.number(width)];
            let rest = lir.off_chain(Function::Skip, &operands, LINEAGE);
            lineage = lir.item(rest);
        }
        let committed = commitment(lir, [state, lineage], self.is_hashed(lir));
        require(lir, op::EQUAL, &[actual, committed], checks);
        lineage
    }

    /// Checks what is shown of its successor at its own output `at`, which is output `index`.
    pub(super) fn check_successor(
        &self,
        lir: &mut Builder,
        (at, index): (usize, Id),
        lineage: Id,
        checks: &mut Checks,
    ) {
        let Some(state) = self.shown(Aspect::NextState(at)) else { return };
        let mut kept = vec![(cash::UTXOBYTECODE, cash::OUTPUTBYTECODE)];
        if self.companion.has_identity {
            kept.push((cash::UTXOTOKENCATEGORY, cash::OUTPUTTOKENCATEGORY));
        }
        for (of_coin, of_output) in kept {
            let own = lir.look_at(of_coin, self.input, checks.scope);
            self.expect(lir, (of_output, index), own, checks);
        }
        let data = [state.store(&self.companion.state, lir), lineage];
        let committed = commitment(lir, data, self.is_hashed(lir));
        self.expect(lir, (cash::OUTPUTTOKENCOMMITMENT, index), committed, checks);
        if let Some(value) = self.shown(Aspect::NextValue(at)) {
            let value = value.affine(lir).emit(lir);
            self.expect(lir, (cash::OUTPUTVALUE, index), value, checks);
        }
    }
}
