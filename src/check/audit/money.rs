//! Value that is left over, dust and overflow.

use std::ops::RangeInclusive;

use dashu_int::IBig;

use super::{Auditor, Scope};
use crate::artifact::deposits::{self, Deposits, Dust};
use crate::ir::facts::Facts;
use crate::ir::terms::{Condition, Path, TermId};
use crate::ir::{Code, End, Input, MAX_MONEY, Op, Output, Range, Rest};

impl<'a> Auditor<'a> {
    pub(super) fn money(&mut self) -> Option<RangeInclusive<u64>> {
        for path in self.live {
            let has_change: bool =
                matches!(path.ending.end, End::Outputs { rest: Rest::Change, .. });
            if has_change && !self.is_follower(path) && self.leaves_value(path) {
                let name: &str = &self.method(path).name;
                let message: String =
                    format!("the outputs of `{name}` may add up to less than the coin");
                self.report(Code::ValueLeft, Scope::Path(path), &path.ending.place, message);
            }
            let is_closed = !matches!(path.ending.end, End::Outputs { rest: Rest::Free, .. });
            if is_closed && self.leaves_tokens(path) {
                let name = &self.method(path).name;
                let message =
                    format!("the outputs of `{name}` may carry fewer tokens than it holds");
                self.report(Code::TokensBurnt, Scope::Path(path), &path.ending.place, message);
            }
            path.ending.outputs().iter().for_each(|output| self.dust(path, output));
            self.overflow(path);
        }
        let judge: Deposits<'_> = Deposits::new(self.terms, self.dust_limits());
        let safe: Option<RangeInclusive<u64>> = judge.range();
        let outside: [u64; 2] = match &safe {
            Some(safe) => [
                (safe.start() - 1).max(self.dust_limits().least_coin()),
                (safe.end() + 1).min(MAX_MONEY),
            ],
            None => [MAX_MONEY; 2],
        };
        if let Some(place) = outside.into_iter().find_map(|deposit| judge.obstacle(deposit)) {
            let guard: Option<&str> = safe.as_ref().map(|_| "`deploy` refuses an unsafe one");
            let message: String = deposits::describe(&safe);
            self.report_unless(guard, Code::DepositRange, Scope::Contract, place, message);
        }
        safe
    }

    fn dust_limits(&self) -> Dust<'a> {
        Dust { target: self.target, contract: self.contract }
    }

    /// An amount that follows from the deposit alone is judged with the deposit.
    fn dust(&mut self, path: &Path<'_>, output: &Output) {
        let terms = self.terms;
        let amount: TermId = terms.id(path.method, output.value);
        if self.index.reads(amount, |input| input == Input::Value)
            && !self.index.reads(amount, |input| input != Input::Value)
        {
            return;
        }
        let limit: u64 = self.dust_limits().limit(output);
        let exists: Option<Condition> = output.when.map(|when| (terms.id(path.method, when), true));
        let conditions = [&path.conditions, exists.as_slice()].concat();
        // A caller who picks the amount can pick a larger one.
        let least: Option<IBig> =
            Facts::about(terms, [amount], &conditions, None).and_then(|facts| {
                let range: &Range = facts.range(amount)?;
                Some(if self.reads_arguments(amount) { &range.max } else { &range.min }.clone())
            });
        if let Some(least) = least.filter(|least| *least < limit.into()) {
            let message: String =
                format!("this output may be {least} sats, and the dust limit is {limit}");
            self.report(Code::Dust, Scope::Path(path), &output.place, message);
        }
    }

    fn overflow(&mut self, path: &Path<'_>) {
        let terms = self.terms;
        let Some(facts) = Facts::about(terms, self.results(path), &path.conditions, None) else {
            return;
        };
        let name: &str = &self.method(path).name;
        let results: Vec<TermId> = terms.beneath(self.results(path));
        for (inner, bounds) in results.into_iter().flat_map(|id| terms.bounded(id)) {
            let is_arithmetic: bool = matches!(terms.all[inner].op, Op::Add | Op::Sub | Op::Mul);
            let escapes: bool = facts.range(inner).is_some_and(|range| !bounds.covers(range));
            let is_from_state: bool =
                self.index.reads(inner, |input| matches!(input, Input::State | Input::Props));
            if is_arithmetic && escapes && is_from_state && !self.reads_arguments(inner) {
                let message: String =
                    format!("in `{name}` this result may leave its bounds, {bounds}");
                self.report(Code::Overflow, Scope::Path(path), self.place_of(path, inner), message);
            }
        }
    }
}
