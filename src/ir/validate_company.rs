//! The rules on seats and identities.

use super::company::MARK_BYTES;
use super::validate::{Invalid, require, stored};
use super::{Contract, Method, Output, Payee, Seat, floating};

/// The most covenants in one transaction.
const MAX_SEATS: usize = 16;
/// With what may follow them, this keeps the count of a transaction's outputs within one byte.
const MAX_SPAN: usize = 200;

pub(super) fn check(contract: &Contract, method: &Method) -> Result<(), Invalid> {
    for companion in &method.seat.companions {
        stored(&companion.state, "companion's state", &companion.place)?;
    }
    for output in method.body.endings().into_iter().flat_map(|ending| ending.outputs()) {
        let is_minted = matches!(output.payee, Payee::Contract { is_minted: true, .. });
        require(!is_minted || contract.origin.is_some(), &output.place, || {
            "only a contract with an identity can mint".into()
        })?;
    }
    if contract.floats() {
        floating::check(contract, method)
    } else {
        floating::check_fixed(method).and_then(|()| check_fixed_seat(contract, method))
    }
}

fn check_fixed_seat(contract: &Contract, method: &Method) -> Result<(), Invalid> {
    let Method { seat: Seat { input, first_output, companions, .. }, place, .. } = method;
    let mut inputs: Vec<usize> =
        companions.iter().map(|companion| companion.input).chain([*input]).collect();
    inputs.sort_unstable();
    require(inputs.len() <= MAX_SEATS && *first_output <= MAX_SPAN, place, || {
        format!(
            "a method is over the limit of {MAX_SEATS} inputs, or of {MAX_SPAN} earlier outputs"
        )
    })?;
    require(inputs.iter().copied().eq(0..inputs.len()), place, || {
        format!(
            "a method and its companions must take the first inputs, one each, and not {inputs:?}"
        )
    })?;
    require(*first_output == 0 || !companions.is_empty(), place, || {
        "a method with no companion answers for the first outputs".into()
    })?;
    for ending in method.body.endings() {
        let outputs: &[Output] = ending.outputs();
        for (position, output) in outputs.iter().enumerate() {
            let is_fixed = first_output + position < 8 * MARK_BYTES
                && outputs[..=position].iter().all(|output| output.when.is_none());
            require(
                contract.origin.is_none() || !output.is_heir() || is_fixed,
                &output.place,
                || {
                    format!(
                        "a coin with an identity must be among the first {} outputs, with no conditional \
                     output up to it; put the condition in `branches`, or call `ctx.float()`",
                        8 * MARK_BYTES
                    )
                },
            )?;
        }
    }
    require(contract.origin.is_none() || method.output_span().end <= MAX_SPAN, place, || {
        format!("a contract with an identity is over the limit of {MAX_SPAN} outputs")
    })
}
