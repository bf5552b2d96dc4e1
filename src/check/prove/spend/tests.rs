//! The rules on identities and on floating coins: each is asked for, and each can fail.

use std::time::Duration;

use super::*;
use crate::artifact::program::Code;
use crate::check::{Proof, Prover, Theorem, Verdict};
use crate::contracts::{cash_pool::CashPool, market::Order, token};
use crate::ir::Origin;
use crate::prelude::*;
use crate::{Level, build_artifact_at};

/// The words of all that the prover asks of any call of the contract, beside the method's own steps.
fn obligations(definition: Definition, target: Target) -> Vec<String> {
    let artifact = build_artifact_at(definition, target, Level::Plain).unwrap();
    let mut all = Vec::new();
    for method in &artifact.parts.contract.methods {
        terms::reset();
        let spend = Spend::new(&artifact.parts, method, false);
        let given = Symbolic::any(&method.given());
        let call = Call::new(&spend, (method, 0), given, |_| terms::run(1)).ok().unwrap();
        let is_step = |what: &String| call.meaning.conditions.iter().any(|it| it.what == *what);
        let asked = spend.allows(&call).ok().unwrap().into_iter().map(|it| it.what);
        all.extend(asked.filter(|what| !is_step(what)));
    }
    all
}

#[test]
fn the_prover_asks_for_the_rules_by_which_real_transactions_are_judged() {
    let dated = Definition::new("Dated").method("pay", <()>::ty(), |_, _, _, ctx| {
        fee_from_coin(1_000, |left| p2pkh_output(left, [7_u8; 20]), [])
            .check("late", ctx.lock_height().gt(9))
    });
    let sorted = Definition::new("Sorted").method("pay", <()>::ty(), |_, _, _, ctx| {
        any_outputs().check("no tokens", ctx.category().len().eq(0))
    });
    let mut asked = [
        obligations(sorted, Target::BitcoinCash),
        obligations(dated, Target::OpCatLayer),
        obligations(Order::definition(), Target::OpCatLayer),
        obligations(CashPool::definition(), Target::BitcoinCash),
    ]
    .concat();
    asked.push(Rule::Method.words().into());
    asked.sort();
    asked.dedup();
    let mut rules = Vec::from_iter(Rule::ALL.iter().map(|rule| rule.words()));
    rules.sort_unstable();
    assert_eq!(asked, rules);
}
