//! The target-neutral form of a contract: types, values, a shared expression graph, and outcomes.

mod code;
mod company;
mod contract;
pub(crate) mod eval;
pub(crate) mod facts;
pub(crate) mod floating;
mod graph;
mod invariant;
mod op;
mod packing;
mod place;
mod print;
mod range;
pub(crate) mod spend;
pub(crate) mod terms;
pub(crate) mod tokens;
mod types;
mod validate;
mod validate_company;
mod validate_payees;
mod validate_signatures;
mod value;
mod walk;

pub use code::Code;
pub use company::Origin;
pub(crate) use company::{
    Aspect, Companion, IDENTITY_BYTES, KIN_STATES, MARK_BYTES, Seat, marking_sequence, marks,
};
pub(crate) use contract::{Arm, Block, Contract, End, Lock, Method, Output, Payee, Rest, Step};
pub(crate) use graph::{Graph, Input, Node, NodeId};
pub(crate) use invariant::Invariant;
pub(crate) use op::{Direction, Gate, HashKind, Op, Precondition, RegionId};
pub(crate) use packing::Packing;
pub use place::Place;
pub use range::Range;
pub(crate) use tokens::{Holder, Tokens, token_mistakes};
pub use types::{EnumType, Field, RecordType, Sighash, Type};
pub(crate) use validate::{Invalid, declaration_mistakes, method_mistakes, validate};
pub(crate) use validate_payees::payee_mistakes;
pub use value::{Signature, Value};

/// The most satoshis that any coin can hold.
pub const MAX_MONEY: u64 = 21_000_000 * 100_000_000;
