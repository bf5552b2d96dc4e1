//! The covenant on Bitcoin Cash. `docs/constructions.md` gives the argument.
//!
//! Where every ending makes the same kind of check, each leaves only its own operand on the stack,
//! and the check is made once, after the branches have met.

use super::coin::{Coin, require};
use super::floating::{self, Position};
use super::outputs::Shared;
use super::{Cash, company};
use crate::Target;
use crate::artifact::recipe::{MAX_DER_SIGNATURE, Source};
use crate::compile::Options;
use crate::compile::backend::dispatch::{Arm, Ladder};
use crate::compile::backend::{Backend, binding_key};
use crate::compile::lir::{Builder, Id, Len, Look, Scope};
use crate::compile::lower::{Affine, Checks, Context, Lowered, Lowerer, Scoping, check_data_sig};
use crate::compile::middle::{Body, Region, Tail};
use crate::ir::{Contract, Input, Method, Sighash};
use crate::script::op::{self, cash};

/// One method's covenant.
pub(super) struct Covenant<'a> {
    pub(super) coin: &'a Coin<'a>,
    pub(super) shared: &'a Shared,
    pub(super) method: &'a Method,
    /// The method's own block.
    pub(super) scope: Scope,
    pub(super) position: Position,
}

pub(super) fn lower(contract: &Contract, bodies: &[Body], options: Options) -> Lowered {
    let mut lir = Builder::new(Target::BitcoinCash, &contract.place);
    (lir.cash_rules, lir.forms) = (options.cash_rules, options.forms);
    let mut root = Checks::new(Scope::ROOT);
    let coin = Coin::new(&mut lir, contract, &mut root);
    let (common, shared) = (coin.context(&mut lir, &mut root), Shared::of(&coin, bodies));
    let first = contract.methods[0].seat.input;
    let has_one_seat = contract.methods.iter().all(|method| method.seat.input == first);
    if contract.floats() {
        floating::check_input(&mut lir, &mut root);
    } else if has_one_seat {
        require_input(&mut lir, first, &mut root);
    }
    let ladder = Ladder::new(&mut lir, bodies.len());
    let (mut arms, mut arguments) = (Vec::new(), Vec::new());
    for (number, (body, method)) in bodies.iter().zip(&contract.methods).enumerate() {
        lir.here = method.place.clone();
        let scope = ladder.open_method(&mut lir, number);
        let scoping = Scoping::by_region(&mut lir, &body.root, scope);
        let mut lowerer = Lowerer::new(&mut lir, body, scoping, options.level);
        let (mut checks, mut context) = (Checks::new(scope), common.clone());
        arguments.push(lowerer.take_arguments(number, method, &mut context, &mut checks));
        let position = if contract.floats() {
            floating::position(lowerer.lir, &coin, method, &mut context, &mut checks)
        } else {
            if !has_one_seat {
                require_input(lowerer.lir, method.seat.input, &mut checks);
            }
            company::check_seated(lowerer.lir, method, &context, &mut checks);
            let start = Affine::constant(method.seat.first_output);
            Position { start, counted: Affine::constant(0) }
        };
        check_facts(lowerer.lir, &context, &mut checks);
        lowerer.expressions(&context);
        let covenant = Covenant { coin: &coin, shared: &shared, method, scope, position };
        let (effects, results) = covenant.region(&mut lowerer, &body.root, checks);
        arms.push(Arm { scope, effects, results });
    }
    lir.here = contract.place.clone();
    let agreed = take_agreed(arms.iter_mut().map(|arm| &mut arm.results).collect());
    let (Arm { effects, results, .. }, selector) = ladder.dispatch(&mut lir, arms);
    root.effects.extend(effects);
    for (demand, operand) in shared.demands.iter().zip(put_back(agreed, results)) {
        demand.check(&mut lir, operand, &mut root);
    }
    let effects = root.close_all(&mut lir);
    Lowered { root: lir.root(&effects), lir, selector, arguments }
}

/// Removes the results that are the same in all `lists`. Gives each in its place, with a gap for
/// each that stays.
fn take_agreed(mut lists: Vec<&mut Vec<Id>>) -> Vec<Option<Id>> {
    let agreed =
        |(at, first): (usize, &Id)| lists.iter().all(|it| it[at] == *first).then_some(*first);
    let agreed: Vec<Option<Id>> = lists[0].iter().enumerate().map(agreed).collect();
    for list in &mut lists {
        let mut places = agreed.iter();
        list.retain(|_| places.next().is_some_and(Option::is_none));
    }
    agreed
}

fn put_back(agreed: Vec<Option<Id>>, others: Vec<Id>) -> Vec<Id> {
    let mut others = others.into_iter();
    agreed.into_iter().filter_map(|id| id.or_else(|| others.next())).collect()
}

fn require_input(lir: &mut Builder, input: usize, checks: &mut Checks) {
    let pair = [lir.look(Look::Whole(cash::INPUTINDEX)), lir.number(input)];
    require(lir, op::EQUAL, &pair, checks);
}

/// Ties the lock time and the digest that the spender shows to the transaction.
fn check_facts(lir: &mut Builder, context: &Context, checks: &mut Checks) {
    if let Some((_, shown)) = context.inputs.iter().find(|it| matches!(it.0, Input::LockTime(_))) {
        let pair = [shown.affine(lir).emit(lir), lir.look(Look::Whole(cash::TXLOCKTIME))];
        require(lir, op::EQUAL, &pair, checks);
    }
    let Some(shown) = context.digest(lir) else { return };
    // No opcode gives the digest, but one signature passes for only one.
    let [message, signature] =
        [(Source::Preimage, 32), (Source::BindingSignature, MAX_DER_SIGNATURE)]
            .map(|(source, longest)| method_item(lir, source, Len::up_to(longest), checks.scope));
    let (digest, key) = (lir.op(op::SHA256, &[message]), binding_key(lir));
    require(lir, op::EQUAL, &[digest, shown], checks);
    for is_valid in [
        Cash.check_sig(lir, signature, key, Sighash::All, true),
        check_data_sig(lir, signature, message, key, true),
    ] {
        checks.effects.push(lir.verify(is_valid, checks.scope));
    }
}

/// An item that only the spends of the method at `scope` have.
pub(super) fn method_item(lir: &mut Builder, source: Source, len: Len, scope: Scope) -> Id {
    let shared = lir.source(source, len);
    let own = lir.confine(shared, scope);
    let item = lir.item(own);
    lir.confine(item, scope)
}

impl Covenant<'_> {
    /// A region's effects, and its operand for each of the shared demands.
    fn region(
        &self,
        lowerer: &mut Lowerer<'_>,
        region: &Region,
        mut checks: Checks,
    ) -> (Vec<Id>, Vec<Id>) {
        lowerer.assertions(region, None, &mut checks);
        let results = match &region.tail {
            Tail::Ending(ending) => self.ending(lowerer, ending, &mut checks),
            Tail::Fork { condition, then, otherwise } => {
                let mut sides = [then, otherwise].map(|side| {
                    let scope = lowerer.scope(side.id);
                    let (effects, results) = self.region(lowerer, side, Checks::new(scope));
                    (Arm { scope, effects, results }, &side.place)
                });
                let agreed = take_agreed(sides.iter_mut().map(|(it, _)| &mut it.results).collect());
                let blocks = sides.map(|(Arm { scope, effects, results }, place)| {
                    lowerer.lir.here = place.clone();
                    lowerer.lir.block(scope, None, &effects, &results)
                });
                lowerer.lir.here = region.place.clone();
                let condition = lowerer.affine(*condition).emit_truth(lowerer.lir);
                let (branch, results) = lowerer.lir.branch(condition, blocks, checks.scope);
                checks.effects.push(branch);
                put_back(agreed, results)
            }
        };
        (lowerer.close(checks), results)
    }
}
