//! A method's place beside other contracts, and a contract's identity.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::floating::{self, Floating};
use super::{Block, End, Input, Method, Op, Output, Payee, Place, Step, Type};

/// Where a contract's coins come from, when it has an identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Origin {
    /// A deployment. The identity is the SHA-256 of the first outpoint that it spends, or on
    /// Bitcoin Cash the token category that it makes.
    Genesis,
    /// Another contract's call. The identity is the SHA-256 of that contract's id and identity.
    Minted,
}

/// The bytes of an identity, which follows the state in a coin's data.
pub(crate) const IDENTITY_BYTES: usize = 32;
/// A contract with an identity marks the outputs that it vouches for in this many bytes of its
/// input's sequence.
pub(crate) const MARK_BYTES: usize = 3;

/// Stands in [`Method::shown`] for the stored states of all kin.
pub(crate) const KIN_STATES: Input = Input::Kin(usize::MAX, Aspect::State);

/// A method's input, its first output, and the contracts at the inputs around it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Seat {
    pub(crate) input: usize,
    pub(crate) first_output: usize,
    /// With `input`, their inputs are the first of the transaction, with none left out.
    pub(crate) companions: Vec<Companion>,
    /// Set if it runs at any input. Then `input` and `first_output` are 0, and each companion's
    /// `input` is its distance before the method's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) floating: Option<Floating>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Companion {
    pub(crate) input: usize,
    pub(crate) state: Type,
    pub(crate) has_identity: bool,
    /// Whether that identity is a minted one. Only Bitcoin Cash stores the two kinds differently.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_minted: bool,
    pub(crate) place: Place,
}

/// What can be read of a companion.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Aspect {
    Contract,
    Value,
    State,
    Identity,
    /// How many outputs it prescribes.
    OutputCount,
    /// The value and the state of its successor at this one of its own outputs.
    NextValue(usize),
    NextState(usize),
}

impl Aspect {
    /// Whether it takes the companion's data to authenticate it. A successor has its identity.
    pub(crate) fn is_of_data(self) -> bool {
        !matches!(self, Aspect::Contract | Aspect::Value | Aspect::OutputCount)
    }

    pub(crate) fn is_of_outputs(self) -> bool {
        matches!(self, Aspect::OutputCount | Aspect::NextValue(_) | Aspect::NextState(_))
    }
}

impl Seat {
    pub(crate) fn is_alone(&self) -> bool {
        *self == Seat::default()
    }

    pub(crate) fn companion(&self, input: usize) -> Option<&Companion> {
        self.companions.iter().find(|companion| companion.input == input)
    }
}

impl Companion {
    pub(crate) fn type_of(&self, aspect: Aspect) -> Option<Type> {
        match aspect {
            Aspect::Contract => Some(Type::bytes(32)),
            Aspect::Value => Some(Type::amount()),
            Aspect::State => Some(self.state.clone()),
            Aspect::Identity => self.has_identity.then(|| Type::bytes(IDENTITY_BYTES)),
            Aspect::OutputCount => Some(Type::int(0, floating::MAX_OUTPUTS)),
            Aspect::NextValue(at) => (at < floating::MAX_OUTPUTS).then(Type::amount),
            Aspect::NextState(at) => (at < floating::MAX_OUTPUTS).then(|| self.state.clone()),
        }
    }
}

impl Method {
    /// What its script authenticates of the other inputs.
    pub(crate) fn surroundings(&self) -> BTreeMap<Input, Type> {
        if self.seat.companions.is_empty() && self.seat.floating.is_none() {
            return BTreeMap::new();
        }
        let mut is_used = vec![false; self.graph.len()];
        self.body.clone().visit_roots(&mut |id, is_enforced| is_used[id.index()] |= is_enforced);
        // An observer derives events from the spend alone.
        self.body.visit_steps(&mut |step| {
            if let Step::Emit { event, .. } = step {
                is_used[event.index()] = true;
            }
        });
        let contracts = self.seat.companions.iter().map(|it| (it.input, Aspect::Contract));
        let mut read: BTreeMap<Input, Type> =
            contracts.map(|(at, aspect)| (Input::Companion(at, aspect), Type::bytes(32))).collect();
        if self.most_kin() > 0 {
            read.insert(Input::KinCount, Type::int(0, self.most_kin()));
        }
        for (id, node) in self.graph.iter().rev() {
            if is_used[id.index()] {
                node.operands.iter().for_each(|operand| is_used[operand.index()] = true);
                if let Op::Read(input, ty) = &node.op
                    && input.is_of_others()
                {
                    read.insert(*input, ty.clone());
                }
            }
        }
        // A successor's value is authenticated with its state, and the kin's values all at once.
        for input in read.keys().copied().collect::<Vec<Input>>() {
            if let Input::Companion(at, Aspect::NextValue(output)) = input
                && let Some(companion) = self.seat.companion(at)
            {
                read.insert(
                    Input::Companion(at, Aspect::NextState(output)),
                    companion.state.clone(),
                );
            } else if let Input::Kin(_, Aspect::Value) = input {
                read.extend(
                    (0..self.most_kin()).map(|it| (Input::Kin(it, Aspect::Value), Type::amount())),
                );
            }
        }
        read
    }

    /// What a spend gives of itself and its [surroundings](Method::surroundings), after the arguments. The
    /// states of all kin come as they are stored, in one item: [`KIN_STATES`].
    pub(crate) fn shown(&self) -> BTreeMap<Input, Type> {
        let mut shown = self.surroundings();
        shown.extend(self.facts());
        shown.retain(|input, _| !matches!(input, Input::Kin(_, Aspect::State)));
        if self.most_kin() > 0 {
            shown.insert(KIN_STATES, Type::Bytes { min: 0, max: u16::MAX.into() });
        }
        shown
    }

    /// All that a spend gives: a record of the arguments, and then what it shows.
    pub(crate) fn given(&self) -> Type {
        let shown = self.shown().into_values();
        Type::record("Given", [self.args.clone()].into_iter().chain(shown).map(|ty| ("", ty)))
    }

    /// The outputs that any of its endings may prescribe.
    pub(crate) fn output_span(&self) -> std::ops::Range<usize> {
        let most = self.body.endings().iter().map(|ending| ending.outputs().len()).max();
        self.seat.first_output..self.seat.first_output + most.unwrap_or(0)
    }
}

impl Block {
    /// An ending's outputs.
    pub(crate) fn outputs(&self) -> &[Output] {
        if let End::Outputs { outputs, .. } = &self.end { outputs } else { &[] }
    }

    /// Whether one of `codes` is allowed on the way to the ending with this number.
    pub(crate) fn allows(&self, mut ending: usize, codes: &[super::Code]) -> bool {
        let is_allow =
            |step: &Step| matches!(step, Step::Allow { code, .. } if codes.contains(code));
        if self.steps.iter().any(is_allow) {
            return true;
        }
        let End::Branches { arms, default } = &self.end else { return false };
        for block in arms.iter().map(|arm| &arm.then).chain([&**default]) {
            match ending.checked_sub(block.ending_count()) {
                Some(later) => ending = later,
                None => return block.allows(ending, codes),
            }
        }
        false
    }

    fn visit_steps(&self, visit: &mut impl FnMut(&Step)) {
        self.steps.iter().for_each(&mut *visit);
        if let End::Branches { arms, default } = &self.end {
            arms.iter()
                .map(|arm| &arm.then)
                .chain([&**default])
                .for_each(|block| block.visit_steps(visit));
        }
    }
}

impl Output {
    /// Whether a contract with an identity vouches for this coin.
    pub(crate) fn is_heir(&self) -> bool {
        matches!(self.payee, Payee::Successor { .. } | Payee::Contract { is_minted: true, .. })
    }
}

/// The sequence of an input whose contract has an identity: a bit for each heir among these
/// outputs, big-endian, and then a byte that turns relative locks off and leaves lock times on.
pub(crate) fn marking_sequence(first_output: usize, outputs: &[Output]) -> [u8; 4] {
    let heirs =
        outputs.iter().zip(first_output..8 * MARK_BYTES).filter(|(output, _)| output.is_heir());
    (heirs.fold(0_u32, |marks, (_, index)| marks | 1 << index) << 8 | 0x80).to_be_bytes()
}

/// Whether `sequence` marks the output at `position` as an heir.
pub(crate) fn marks(sequence: u32, position: usize) -> bool {
    position < 8 * MARK_BYTES && sequence.swap_bytes() >> 8 >> position & 1 == 1
}
