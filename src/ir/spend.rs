//! What a method reads of its own spend: the fee, the lock time and the digest.
//!
//! The spender shows each after the arguments, so an observer reads it back as it does those.

use super::validate::{Invalid, require};
use super::{Block, End, Input, Lock, Method, Op, Rest, Step, Type};

/// The most that a coin can pay as its own fee: one bitcoin.
pub(crate) const MAX_FEE: u64 = 100_000_000;

/// The type of `input`, if it is a fact of the spend.
pub(crate) fn type_of(input: Input) -> Option<Type> {
    match input {
        Input::Fee => Some(Type::int(0, MAX_FEE)),
        Input::LockTime(lock @ (Lock::Height | Lock::Time)) => Some(lock.bounds()),
        Input::Digest => Some(Type::bytes(32)),
        _ => None,
    }
}

impl Block {
    /// Whether this is an ending that takes no other input and allows no other output.
    pub(crate) fn pays_own_fee(&self) -> bool {
        matches!(self.end, End::Outputs { rest: Rest::Nothing, .. })
    }
}

impl Method {
    /// The facts that it reads, perhaps more than once each.
    pub(crate) fn facts(&self) -> impl Iterator<Item = (Input, Type)> {
        self.graph.reads().iter().filter_map(|input| Some((*input, type_of(*input)?)))
    }

    pub(crate) fn reads_digest(&self) -> bool {
        self.graph.reads().contains(&Input::Digest)
    }

    /// The kind of lock time that it reads, if any.
    pub(crate) fn lock_read(&self) -> Option<Lock> {
        self.facts().find_map(|(input, _)| match input {
            Input::LockTime(lock) => Some(lock),
            _ => None,
        })
    }

    /// Makes it wait for the lock time that it reads. A final sequence would otherwise switch the
    /// lock time off, and the spender could write any number there.
    pub(crate) fn enforce_lock_read(&mut self) {
        let wait = self.graph.iter().find_map(|(until, node)| match node.op {
            Op::Read(Input::LockTime(lock), _) => {
                Some(Step::Wait { lock, until, place: node.place.clone() })
            }
            _ => None,
        });
        self.body.steps.splice(0..0, wait);
    }
}

pub(super) fn check(method: &Method) -> Result<(), Invalid> {
    let endings = method.body.endings();
    for ending in endings.iter().filter(|ending| ending.pays_own_fee()) {
        require(method.seat.is_alone(), &ending.place, || {
            "a coin that pays its own fee is the only input, so it cannot float or have companions"
                .into()
        })?;
    }
    let lock = method.lock_read();
    let mut follows_digest = Vec::with_capacity(method.graph.len());
    for (_, node) in method.graph.iter() {
        if let Op::Read(Input::LockTime(other), _) = node.op {
            require(lock == Some(other), &node.place, || {
                "a transaction has one lock time, and this method reads it as a height and as a time"
                    .into()
            })?;
        }
        let follows = matches!(node.op, Op::Read(Input::Digest, _))
            || node.operands.iter().any(|operand| follows_digest[operand.index()]);
        follows_digest.push(follows);
    }
    endings.iter().flat_map(|ending| ending.outputs()).try_for_each(|output| {
        let mut parts = output.parts().into_iter().chain(output.when);
        require(!parts.any(|part| follows_digest[part.index()]), &output.place, || {
            "the digest covers the outputs, so no output can depend on it".into()
        })
    })
}
