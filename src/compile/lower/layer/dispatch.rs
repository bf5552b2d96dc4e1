//! One script for several methods.

use super::Arm;
use crate::compile::flow::{Flow, Id};
use crate::script::op;

/// Runs the arm that the selector names, and refuses a selector that names none.
pub(super) fn dispatch(
    flow: &mut Flow,
    arms: &[Arm],
    results: impl Fn(&Arm) -> Vec<Id>,
) -> (Vec<Id>, Vec<Id>, Option<Id>) {
    let selector: Id = flow.selector_item();
    let last: usize = arms.len() - 1;
    let mut remaining: Vec<Id> = vec![selector];
    (1..last).for_each(|index| remaining.push(flow.op(op::SUB1, &[remaining[index - 1]])));
    let one: Id = flow.number(1);
    let is_last: Id = flow.op(op::EQUAL, &[remaining[last - 1], one]);
    let mut effects: Vec<Id> =
        [&[flow.verify(is_last, arms[last].scope)], &arms[last].effects[..]].concat();
    let mut values: Vec<Id> = results(&arms[last]);
    for index in (0..last).rev() {
        let later: Id = match index + 1 == last {
            true => flow.block(arms[last].scope, Some(last), &effects, &values),
            false => flow.block(index as u32 + 1, None, &effects, &values),
        };
        let own: Id = flow.block(
            arms[index].scope,
            Some(index),
            &arms[index].effects,
            &results(&arms[index]),
        );
        let branch: Id;
        (branch, values) = flow.branch(remaining[index], [later, own], index as u32);
        effects = vec![branch];
    }
    (effects, values, Some(selector))
}
