//! Terms over integers and byte strings, and what is known of them.
//!
//! Every constructor simplifies. It may use the [facts](facts) that have been assumed, so a term
//! equals the one that was asked for *wherever those facts hold*. Forgetting a fact can only fail
//! a proof. The one rule that is not plain arithmetic is that equal SHA-256 digests have equal
//! inputs.
//!
//! A truth is the number 0 or 1. Terms live in a store of their thread, until [`reset`].

mod algebra;
mod cells;
mod digits;
mod facts;
mod numbers;
mod ranges;
mod same;
mod span;
mod strings;
mod tapes;
mod value;

use std::cell::RefCell;
use std::rc::Rc;

use dashu_int::IBig;
use rustc_hash::FxHashMap;

pub(super) use algebra::{
    Holding, has_chains, hold_sums, holds_sums, multiplied_out, product_laws,
};
pub(super) use facts::{Known, assume, facts, is_absurd, settle};
pub(super) use numbers::{all, any, int};
pub(super) use span::Span;
pub(super) use strings::{bytes, cat};
pub(super) use tapes::{tape, unknowns_for_strings};
pub(super) use value::{Constant, Model};

use super::Unproved;
use crate::ir::{Direction, Gate};

/// Past these, a contract is too large to prove. Walks over a term recurse as deep as it is.
const MAX_TERMS: usize = 4_000_000;
const MAX_DEPTH: u32 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Hash {
    Sha256,
    Ripemd160,
    /// The first 32 bytes, with each later 32 in turn put before them and the two hashed.
    Descent,
}

/// What the curve decides. Nothing is known of each but that equal operands get equal answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Oracle {
    /// `signature, key`: the signature, with its type byte, passes for this input.
    SignsSpend,
    /// `signature, message, key`.
    SignsData,
    /// `key`.
    IsPoint,
}

/// A length, a position or a count among the operands is never negative.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Op {
    Int(IBig),
    Var(u32),
    /// A constant, and a factor for each operand.
    Sum(IBig, Vec<IBig>),
    /// Its operand, a sum, which other sums do not take apart. So it keeps its range.
    Held,
    /// Its operand, of which the solver is told only the range.
    Opaque,
    Mul,
    /// Truncating, with `Rem`. Both are 0 if the divisor is.
    Quot,
    Rem,
    Min,
    Abs,
    /// Its operand, kept as one part of any sum.
    Sealed,
    /// The bits from this one up, in two's complement: so many, or all.
    Bits(usize, Option<usize>),
    /// Of two numbers that are not negative.
    Gate(Gate),
    /// `number, count`: moves by `count` times this many bits, and rounds down.
    Shift(Direction, usize),
    /// `number, count`: its lowest `count` bytes.
    Low,
    /// The length of a number's shortest encoding.
    Width,
    /// `condition, then, otherwise`, for numbers.
    Ite,
    /// A string as a little-endian number, and as a script number.
    Unsigned,
    Signed,

    AtMost(IBig),
    Equals(IBig),
    Not,
    All,
    Same,
    IsMinimal,
    Holds(Oracle),

    Bytes(Vec<u8>),
    /// Unknown bytes, as many as the operand says.
    Run(u32),
    Cat,
    /// `number, length`, little-endian. The number is not negative, and fits.
    Little,
    /// `number, length`, in sign and magnitude. The number fits.
    Padded,
    /// `string, start, length`, which lie within the string.
    Slice,
    Reverse,
    Hash(Hash),
    /// `condition, then, otherwise`, for strings.
    Choice,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub(super) op: Op,
    pub(super) of: Vec<Term>,
}

#[derive(Default)]
struct Store {
    /// Each with its depth.
    nodes: Vec<(Rc<Node>, u32)>,
    terms: FxHashMap<Rc<Node>, Term>,
    deepest: u32,
    unknowns: u32,
    has_tapes: bool,
    /// The input of each digest that was computed from constants.
    preimages: FxHashMap<(Hash, Vec<u8>), Vec<u8>>,
    holding: Holding,
    known: Known,
    round: Round,
}

/// What has been worked out since the facts were last gone over.
#[derive(Default)]
struct Round {
    made: FxHashMap<Node, Term>,
    rebuilt: FxHashMap<Term, Term>,
    ranges: FxHashMap<Term, Span>,
    lengths: FxHashMap<Term, Term>,
}

thread_local!(static STORE: RefCell<Store> = RefCell::default());

fn store<T>(with: impl FnOnce(&mut Store) -> T) -> T {
    STORE.with_borrow_mut(with)
}

/// Forgets every term and fact of this thread.
pub(super) fn reset() {
    store(|store| *store = Store::default());
}

pub(super) fn check_size() -> Result<(), Unproved> {
    match store(|store| store.nodes.len() > MAX_TERMS || store.deepest > MAX_DEPTH) {
        true => Err(Unproved::unmodelled("a contract this large")),
        false => Ok(()),
    }
}

/// How many unknowns there are. They are numbered in order.
pub(super) fn unknowns() -> u32 {
    store(|store| store.unknowns)
}

fn next_unknown() -> u32 {
    store(|store| {
        store.unknowns += 1;
        store.unknowns - 1
    })
}

/// An unknown number in `span`.
pub(super) fn number_in(span: Span) -> Term {
    let number = raw(Op::Var(next_unknown()), &[]);
    number.confine(&span);
    number.folded()
}

/// Unknown bytes. `length` must not be negative.
pub(super) fn run(length: impl Into<Term>) -> Term {
    make(Op::Run(next_unknown()), &[length.into()])
}

/// Each digest of a constant, with that constant.
pub(super) fn preimages() -> Vec<(Hash, Vec<u8>, Vec<u8>)> {
    let entry = |((kind, digest), input): (&(Hash, Vec<u8>), &Vec<u8>)| {
        (*kind, digest.clone(), input.clone())
    };
    store(|store| store.preimages.iter().map(entry).collect())
}

/// The node as it stands.
fn raw(op: Op, of: &[Term]) -> Term {
    let node = Node { op, of: of.to_vec() };
    store(|store| {
        if let Some(term) = store.terms.get(&node) {
            return *term;
        }
        let depth = of.iter().map(|term| store.nodes[term.0 as usize].1 + 1).max().unwrap_or(0);
        let (term, node) = (Term(store.nodes.len() as u32), Rc::new(node));
        store.deepest = store.deepest.max(depth);
        store.nodes.push((node.clone(), depth));
        store.terms.insert(node, term);
        term
    })
}

/// The node, simplified.
fn make(op: Op, of: &[Term]) -> Term {
    let node = Node { op, of: of.to_vec() };
    if let Some(made) = store(|store| store.round.made.get(&node).copied()) {
        return made.folded();
    }
    let made = value::fold(&node)
        .or_else(|| numbers::simplified(&node))
        .or_else(|| tapes::simplified(&node))
        .or_else(|| strings::simplified(&node))
        .unwrap_or_else(|| raw(node.op.clone(), of));
    store(|store| store.round.made.insert(node, made));
    made.folded()
}

impl Term {
    pub(super) fn node(self) -> Rc<Node> {
        store(|store| store.nodes[self.0 as usize].0.clone())
    }

    fn depth(self) -> u32 {
        store(|store| store.nodes[self.0 as usize].1)
    }

    pub(super) fn is_string(self) -> bool {
        use Op::*;
        let node = self.node();
        matches!(
            node.op,
            Bytes(_) | Run(_) | Cat | Little | Padded | Slice | Reverse | Hash(_) | Choice
        )
    }

    /// Whether its form makes it a truth. The constants 0 and 1 are not counted.
    pub(super) fn is_formula(self) -> bool {
        use Op::*;
        matches!(self.node().op, AtMost(_) | Equals(_) | Not | All | Same | IsMinimal | Holds(_))
    }

    pub(super) fn as_int(self) -> Option<IBig> {
        if let Op::Int(number) = &self.node().op { Some(number.clone()) } else { None }
    }

    pub(super) fn as_count(self) -> Option<usize> {
        self.as_int()?.try_into().ok()
    }

    pub(super) fn as_bytes(self) -> Option<Vec<u8>> {
        if let Op::Bytes(bytes) = &self.node().op { Some(bytes.clone()) } else { None }
    }

    pub(super) fn is_true(self) -> bool {
        self.as_count() == Some(1)
    }

    pub(super) fn is_false(self) -> bool {
        self.as_count() == Some(0)
    }

    /// A constant, if it can have only one value.
    fn folded(self) -> Term {
        if self.is_string() {
            return self;
        }
        self.range().as_point().map_or(self, |only| int(only.clone()))
    }

    /// The first term in it, itself included, for which `wanted` gives something.
    pub(super) fn find<T>(self, mut wanted: impl FnMut(Term, &Node) -> Option<T>) -> Option<T> {
        let (mut pending, mut seen) = (vec![self], rustc_hash::FxHashSet::default());
        while let Some(term) = pending.pop() {
            if seen.insert(term) {
                let node = term.node();
                if let Some(found) = wanted(term, &node) {
                    return Some(found);
                }
                pending.extend(node.of.iter().rev());
            }
        }
        None
    }

    pub(super) fn mentions(self, other: Term) -> bool {
        self.find(|term, _| (term == other).then_some(())).is_some()
    }
}

macro_rules! from_numbers {
    ($($number:ty),*) => {$(
        impl From<$number> for Term {
            fn from(number: $number) -> Term {
                int(number)
            }
        }
    )*};
}
from_numbers!(bool, u8, i32, u32, u64, usize, IBig);
