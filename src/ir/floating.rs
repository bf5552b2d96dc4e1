//! Methods that run at any input, and what their sequences tell each other. `docs/floating.md`
//! gives the argument that these rules serve.

use serde::{Deserialize, Serialize};

use super::validate::{Invalid, require};
use super::{Aspect, Contract, Input, Method, Op, Rest, Type};

/// A floating coin is among this many first inputs.
pub(crate) const MAX_INPUTS: usize = 16;
/// The most outputs before its own.
pub(crate) const MAX_EARLIER_OUTPUTS: usize = 16;
/// The last byte of its sequence has the number of its outputs in this many low bits. The next
/// four have the number of inputs that it counts, and the top one turns relative locks off.
pub(crate) const OUTPUT_BITS: usize = 3;
pub(crate) const MAX_OUTPUTS: usize = (1 << OUTPUT_BITS) - 1;
pub(crate) const MAX_COUNTED: usize = 15;
pub(crate) const NO_RELATIVE_LOCK: u8 = 0x80;
/// The sequence of a coin that defers. It claims nothing, and its relative lock is of no blocks.
/// Every other method sets [`NO_RELATIVE_LOCK`], so one that merely has no outputs is never kin.
pub(crate) const DEFERRING: u32 = 0;

/// What a floating method has to do with the coins of its own kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Floating {
    /// The most other coins that it counts.
    pub(crate) kin: usize,
    /// Whether another coin must count it.
    pub(crate) defers: bool,
}

/// What a floating input's sequence says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Claim {
    pub(crate) outputs: usize,
    /// The inputs right before it that it counts.
    pub(crate) counted: usize,
}

impl Claim {
    pub(crate) fn of(sequence: u32) -> Claim {
        let last = usize::from(sequence.to_le_bytes()[3]);
        Claim { outputs: last & MAX_OUTPUTS, counted: last >> OUTPUT_BITS & MAX_COUNTED }
    }

    /// The sequence that says this, and that marks the outputs at `heirs`.
    pub(crate) fn sequence(self, heirs: impl IntoIterator<Item = usize>) -> u32 {
        let bit = |heir: usize| 1_u32.checked_shl(heir as u32).unwrap_or(0);
        let marks = heirs.into_iter().map(bit).fold(0, |marks, bit| marks | bit);
        let last = (self.counted << OUTPUT_BITS | self.outputs) as u8 | NO_RELATIVE_LOCK;
        (marks << 8 | u32::from(last)).swap_bytes()
    }
}

impl Contract {
    pub(crate) fn floats(&self) -> bool {
        self.methods.iter().any(|method| method.seat.floating.is_some())
    }
}

impl Method {
    pub(crate) fn most_kin(&self) -> usize {
        self.seat.floating.map_or(0, |floating| floating.kin)
    }

    pub(crate) fn defers(&self) -> bool {
        self.seat.floating.is_some_and(|floating| floating.defers)
    }

    /// Whether its script must see the outputs: to place its own, or to read a companion's.
    pub(crate) fn needs_outputs(&self) -> bool {
        let is_successor = |input| matches!(input, Input::Companion(_, Aspect::NextState(_)));
        !self.ignores_outputs() || self.surroundings().into_keys().any(is_successor)
    }

    /// Whether every call of it leaves every output to others.
    fn ignores_outputs(&self) -> bool {
        self.body.endings().into_iter().all(|ending| {
            matches!(&ending.end, super::End::Outputs { outputs, rest: Rest::Free } if outputs.is_empty())
        })
    }
}

/// The type of what only a floating method can read, if `method` can read it.
pub(super) fn type_of(contract: &Contract, method: &Method, input: Input) -> Option<Type> {
    let Floating { kin, .. } = method.seat.floating?;
    match input {
        Input::KinCount => Some(Type::int(0, kin)),
        Input::Kin(slot, Aspect::State) if slot < kin => Some(contract.state.clone()),
        Input::Kin(slot, Aspect::Value) if slot < kin => Some(Type::amount()),
        Input::Keeper => Some(Type::Bytes { min: 0, max: 32 }),
        _ => None,
    }
}

/// The rules on a method of a contract that floats.
pub(super) fn check(contract: &Contract, method: &Method) -> Result<(), Invalid> {
    let Method { seat, place, name, .. } = method;
    let refuse = |message: String, help: &str| {
        Err(Invalid { message, place: place.clone(), help: Some(help.into()) })
    };
    let Some(Floating { kin, defers }) = seat.floating else {
        let message = format!("`{name}` has a fixed seat, in a contract that floats");
        return refuse(message, "call `ctx.float()` in it, and name companions with `ctx.before`");
    };
    if (seat.input, seat.first_output) != (0, 0) {
        return refuse("a floating method has no fixed seat".into(), "leave out `ctx.seat`");
    }
    let mut distances: Vec<usize> = seat.companions.iter().map(|it| it.input).collect();
    distances.sort_unstable();
    require(distances.iter().copied().eq(1..=distances.len()), place, || {
        format!("companions must take the inputs right before, at 1, 2 and on, not {distances:?}")
    })?;
    require(kin.max(distances.len()) <= MAX_COUNTED, place, || {
        format!("a method is over the limit of {MAX_COUNTED} inputs that it counts")
    })?;
    if kin > 0 && !distances.is_empty() {
        let message = "a method cannot count both kin and companions".into();
        return refuse(message, "merge the kin in a method of its own");
    }
    if !distances.is_empty() && contract.methods.iter().any(Method::defers) {
        let message = "a coin that defers could be taken for this method's companion, and go \
                       uncounted";
        return refuse(
            message.into(),
            "let the other contract name this one, and use `ctx.keeper`",
        );
    }
    if defers && (kin > 0 || !method.ignores_outputs()) {
        let message = "a method that defers can have no outputs or kin of its own".into();
        return refuse(message, "end each of its branches with `ctx.defer()`");
    }
    if defers && contract.methods.iter().all(|other| other.most_kin() == 0) {
        return refuse("no method counts a coin that defers".into(), "call `ctx.kin` in one");
    }
    let most = method.body.endings().iter().map(|ending| ending.outputs().len()).max();
    require(most.unwrap_or(0) <= MAX_OUTPUTS, place, || {
        format!("a floating ending is over the limit of {MAX_OUTPUTS} outputs")
    })
}

/// A method with a fixed seat knows of no companion's outputs.
pub(super) fn check_fixed(method: &Method) -> Result<(), Invalid> {
    method.graph.iter().try_for_each(|(_, node)| {
        let reads_outputs =
            matches!(node.op, Op::Read(Input::Companion(_, aspect), _) if aspect.is_of_outputs());
        require(!reads_outputs, &node.place, || {
            "only a companion that is named with `ctx.before` shows its outputs".into()
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sequence_gives_back_its_claim() {
        let claim = Claim { outputs: 2, counted: 3 };
        let sequence = claim.sequence([1, 9]);
        assert_eq!(sequence.to_le_bytes(), [0, 2, 2, 0x9a]);
        assert_eq!(Claim::of(sequence), claim);
    }
}
