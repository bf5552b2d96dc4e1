//! The step of the induction that shows a coin to be genuine: `docs/constructions.md`, "Identity".
//!
//! An outpoint names a transaction by the hash of its hashed form. So the coin has a parent, and
//! each input of that has a parent of its own.

use super::super::{Call, Spend};
use super::{ENTRY, HASH, SEQUENCE};
use crate::artifact::recipe::Source;
use crate::check::prove::Lemma;
use crate::check::prove::machine::Path;
use crate::check::prove::terms::{self, Span, Term, all, assume, bytes, cat, int};
use crate::check::prove::values::Symbolic;
use crate::ir::{IDENTITY_BYTES, MARK_BYTES, Origin};
use crate::target::layer::MAX_ANCESTOR_ENTRIES;

/// The bytes of a version, a lock time, an output's index, an outpoint and a value.
const VERSION: usize = 4;
const LOCK_TIME: usize = 4;
const INDEX: usize = 4;
const OUTPOINT: usize = HASH + INDEX;
const VALUE: usize = 8;

/// Any transaction, as its id covers it. Its parts lie where these methods say if it `is_small`.
#[derive(Clone, Copy)]
struct Transaction {
    tape: Term,
    length: Term,
}

impl Transaction {
    fn any() -> Transaction {
        let length = terms::number_in(Span::new(VERSION + LOCK_TIME, u32::MAX));
        let any = Transaction { tape: terms::tape(ENTRY), length };
        assume(any.is_small().implies(length.is(any.output_at(any.outputs()) + LOCK_TIME)));
        any
    }

    fn bytes(self) -> Term {
        self.tape.slice(0, self.length)
    }

    fn id(self) -> Term {
        self.bytes().sha256().sha256()
    }

    fn inputs(self) -> Term {
        self.tape.slice(VERSION, 1).unsigned()
    }

    fn input_at(self, position: Term) -> Term {
        position * ENTRY + VERSION + 1
    }

    fn outputs(self) -> Term {
        self.tape.slice(self.input_at(self.inputs()), 1).unsigned()
    }

    fn output_at(self, position: Term) -> Term {
        self.input_at(self.inputs()) + 1 + position * ENTRY
    }

    /// Whether each count takes one byte.
    fn is_small(self) -> Term {
        self.inputs().le(MAX_ANCESTOR_ENTRIES) & self.outputs().le(MAX_ANCESTOR_ENTRIES)
    }
}

/// Where a coin with an identity comes from.
#[derive(Clone, Copy)]
pub(in crate::check::prove::spend) struct Ancestry {
    pub(in crate::check::prove::spend) identity: Term,
    parent: Transaction,
    /// The coin's position among its parent's outputs.
    index: Term,
    /// The parent of the input that the spender points to.
    grandparent: Transaction,
    /// For a thief: whether the identity is the digest of a contract's id and an identity. For an
    /// honest spender: whether the coin is a genesis, or has just been minted.
    pub(in crate::check::prove::spend) is_new: Term,
    /// That id, and for an honest spender that identity.
    minter: [Term; 2],
}

/// The ways for a coin to be genuine, by one input of its parent.
struct Descent {
    is_input: Term,
    /// That input spent this script, and marked the coin.
    is_successor: Term,
    /// The coin is the genesis of that input's outpoint, or was minted by that input.
    is_first: Term,
}

impl Ancestry {
    pub(super) fn any() -> Ancestry {
        // No digest is known to be the one string that this leaves out: a zero with a sign.
        let minter = terms::number_in(Span::signed(IDENTITY_BYTES)).padded(IDENTITY_BYTES);
        Ancestry {
            identity: terms::run(IDENTITY_BYTES),
            parent: Transaction::any(),
            index: terms::number_in(Span::unsigned(8 * INDEX)),
            grandparent: Transaction::any(),
            is_new: terms::number_in(Span::new(0, 1)).truth(),
            minter: [terms::run(HASH), minter],
        }
    }

    pub(super) fn outpoint(&self) -> Term {
        cat([self.parent.id(), self.index.little(INDEX)])
    }

    /// Assumes that the input which the spender points to spent an output of the grandparent.
    fn descent(&self, spend: &Spend<'_>, call: &Call<'_>) -> Descent {
        let (Ancestry { parent, grandparent, index, .. }, position) =
            (*self, call.parent_input.signed());
        let is_input =
            parent.inputs().le(MAX_ANCESTOR_ENTRIES) & position.within(0, parent.inputs() - 1);
        let input = parent.tape.slice(parent.input_at(position.greatest(0)), ENTRY);
        let spent = input.slice(HASH, INDEX).unsigned();
        assume(is_input.implies(input.slice(0, HASH).is(grandparent.id())));
        assume((is_input & grandparent.is_small()).implies(spent.lt(grandparent.outputs())));

        let script = grandparent.tape.slice(grandparent.output_at(spent) + VALUE, HASH);
        let is_marked = grandparent.is_small() & marks(input.skip(ENTRY - SEQUENCE), index);
        let is_first = match spend.contract.origin {
            Some(Origin::Minted) => all([is_marked, self.is_new, script.is(self.minter[0])]),
            _ => {
                let initial = spend.contract.initial.as_ref().map(Symbolic::constant);
                all([
                    input.slice(0, OUTPOINT).sha256().is(self.identity),
                    index.is(0),
                    all(initial.map(|initial| initial.equals(&spend.state))),
                    // No covenant ran in it, and the successor must read it as its grandparent.
                    parent.is_small(),
                ])
            }
        };
        Descent { is_input, is_successor: is_marked & script.is(spend.id), is_first }
    }

    pub(super) fn is_genuine(&self, spend: &Spend<'_>, call: &Call<'_>) -> Term {
        let Descent { is_input, is_successor, is_first } = self.descent(spend, call);
        is_input & (is_successor | is_first)
    }

    /// An identity is the digest of at most one string, so any that the script finds is that one.
    pub(super) fn minter_lemma(&self, path: &Path<'_>) -> Lemma {
        let whole = HASH + IDENTITY_BYTES;
        let found = path.hashed.iter().filter(|it| !it.len().is(whole).is_false()).map(|it| {
            let is_minter = it.len().is(whole) & it.sha256().is(self.identity);
            is_minter.implies(self.is_new & it.take(HASH).is(self.minter[0]))
        });
        Lemma { premise: int(1), case: int(1), conclusion: all(found) }
    }

    /// Assumes that the coin is genuine, and gives what shows that.
    pub(super) fn be_honest(&self, spend: &Spend<'_>, call: &Call<'_>) -> Vec<(Source, Term)> {
        let Ancestry { identity, parent, grandparent, is_new, minter: [_, minter], .. } = *self;
        let Descent { is_input, is_successor, is_first } = self.descent(spend, call);
        assume(call.parent_input.is_minimal() & is_input & is_new.choose(is_first, is_successor));
        // Soundness shows this of each transaction that makes a genuine coin.
        assume(parent.is_small() & self.index.lt(parent.outputs()));
        let (shown, earlier) = match spend.contract.origin {
            Some(Origin::Minted) => {
                // The minter's identity was made before this one.
                let is_its_digest = cat(self.minter).sha256().is(identity) & !minter.is(identity);
                assume(is_new.implies(is_its_digest));
                (grandparent.bytes(), is_new.choose(minter, identity))
            }
            _ => (is_new.choose(bytes([]), grandparent.bytes()), is_new.choose(minter, identity)),
        };
        let head = parent.output_at(int(0));
        vec![
            (Source::Identity, identity),
            (Source::ParentHead, parent.bytes().take(head)),
            (Source::ParentTail, parent.bytes().skip(head)),
            (Source::ParentInput, call.parent_input),
            (Source::Grandparent, shown),
            (Source::Minter, earlier),
        ]
    }
}

/// Whether `sequence` marks the output at `position`. The marks are a big-endian number.
pub(super) fn marks(sequence: Term, position: Term) -> Term {
    let (marks, count) = (sequence.slice(0, MARK_BYTES).reversed().unsigned(), 8 * MARK_BYTES);
    let moved = marks.shifted(crate::ir::Direction::Right, position.greatest(0).least(count), 1);
    position.ge(0) & moved.bits(0, 1)
}
