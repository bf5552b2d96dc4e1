//! The choices that the thorough level makes by compiling each way, with a shorter search.

use std::cmp::Reverse;

use super::{Forms, Level, Options, compile_as, lir};
use crate::Target;
use crate::artifact::storage;
use crate::ir::{Contract, Packing};

/// Each trial's share of the search's budget, as one part in so many.
const TRIAL_PARTS: usize = 16;
/// The most arrays that are tried with their cells packed.
const MAX_PACKED: usize = 4;

/// About the bytes that one call of each method takes, but for those that no choice changes.
fn cost(contract: &Contract, target: Target, options: Options) -> usize {
    let brief = Options { search: options.search / TRIAL_PARTS, ..options };
    let Ok(program) = compile_as(contract, target, brief) else { return usize::MAX };
    let codes = program.scripts.iter().flat_map(|it| &it.instructions).map(|it| it.code.clone());
    let pushes: usize = program.unlocks.iter().map(|it| it.items.results.len()).sum();
    // A call writes a state. Where no opcode reads the coin, it shows the old one too.
    let states = if target.spec().has_introspection { 1 } else { 2 };
    let each =
        lir::script_length(&Vec::from_iter(codes)) + states * storage::width(target, contract);
    each * program.unlocks.len() + pushes
}

/// `options`, with the cheapest of the equal forms of a script.
pub(super) fn with_best_forms(contract: &Contract, target: Target, options: Options) -> Options {
    if options.level != Level::Thorough || target.spec().has_script_per_ending {
        return options;
    }
    let ways = Forms::all().map(|forms| Options { forms, ..options });
    ways.min_by_key(|way| cost(contract, target, *way)).unwrap_or(options)
}

/// If the contract's layout is private, packs each array for which that makes a call cheaper.
pub(crate) fn choose_layout(contract: &mut Contract, target: Target, options: Options) {
    let is_free = options.level == Level::Thorough && contract.private_layout.is_some();
    if !is_free || !target.spec().has_split {
        return;
    }
    let fields = contract.state.parts().into_iter().enumerate();
    let mut arrays = Vec::from_iter(fields.filter_map(|(at, ty)| Some((at, Packing::of(ty)?))));
    if arrays.is_empty() {
        return;
    }
    arrays.sort_by_key(|(_, packing)| Reverse(packing.length - packing.width()));
    let mut least = cost(contract, target, options);
    for (field, _) in arrays.into_iter().take(MAX_PACKED) {
        let before = contract.private_layout.clone();
        let packed = contract.private_layout.get_or_insert_default();
        packed.insert(packed.partition_point(|other| *other < field), field);
        match cost(contract, target, options) {
            cost if cost < least => least = cost,
            _ => contract.private_layout = before,
        }
    }
}
