//! Truths that the artifact suggests to a prover, which checks each before it uses it.
//!
//! That every step of a long multiplication fits an operand follows from the bounds of its factors.
//! Those often rest on more than the opcodes show, such as that the lesser of two wide numbers is
//! narrow. Each suggestion is a step of the items' recipe that nothing uses, and adds no byte.

use dashu_int::IBig;

use crate::artifact::recipe::Function;
use crate::compile::lir::{Builder, Id, Len};
use crate::compile::lower::Affine;
use crate::ir::Range;

/// `less <= more`.
pub(super) fn at_most(lir: &mut Builder, less: Id, more: Id) -> Id {
    let one = lir.number(IBig::ONE);
    let above = lir.off_chain(Function::Add, &[more, one], Len::up_to(lir[more].len.max + 1));
    lir.off_chain(Function::Less, &[less, above], Len::up_to(1))
}

pub(super) fn within(lir: &mut Builder, number: Id, range: &Range) -> [Id; 2] {
    let [min, max] = [&range.min, &range.max].map(|end| lir.number(end.clone()));
    [at_most(lir, min, number), at_most(lir, number, max)]
}

/// That each of `limbs` lies in its range.
pub(super) fn in_range<'a>(
    lir: &mut Builder,
    limbs: impl IntoIterator<Item = &'a Affine>,
) -> Vec<Id> {
    let bounds = |limb: &Affine| Some(within(lir, limb.raw?, &limb.raw_range(&limb.range)));
    limbs.into_iter().filter_map(bounds).flatten().collect()
}

/// Nothing, if they are all constants.
pub(super) fn all_of(lir: &mut Builder, truths: Vec<Id>) -> Option<Id> {
    let both = |all: Id, truth: Id| lir.off_chain(Function::Min, &[all, truth], Len::up_to(1));
    truths.into_iter().reduce(both).filter(|all| lir.as_bytes(*all).is_none())
}

/// Suggests that `truth` holds in every allowed call, if the script uses any of `users`.
pub(super) fn suggest(lir: &mut Builder, truth: Option<Id>, users: impl IntoIterator<Item = Id>) {
    lir.suggestions.extend(truth.map(|truth| (truth, users.into_iter().collect())));
}

/// Drops those that the script at `root` has no use for, and puts each after those that it rests on.
pub(super) fn keep_used(lir: &mut Builder, root: Id) {
    if !lir.suggestions.is_empty() {
        let live = lir.live(&[root]);
        lir.suggestions.retain(|(_, users)| users.iter().any(|it| live.binary_search(it).is_ok()));
        lir.suggestions.sort_by_key(|(truth, _)| *truth);
    }
}
