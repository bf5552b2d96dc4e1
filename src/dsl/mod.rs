//! The language that contracts are written in: typed expressions that remember their source lines.
//!
//! A method's body is a plain Rust function. It runs once, while the contract is built, and what it
//! returns describes every spend that the script will allow.
//!
//! ```
//! use covenantry::prelude::*;
//!
//! contract! {
//!     pub Tally {
//!         props Owner { owner: PubKey }
//!         state Total { total: Int<0, 1000> } = Total { total: 0 };
//!         method Add { sig: Sig, amount: Int<1, 10> } => add;
//!     }
//! }
//!
//! fn add(props: Expr<Owner>, state: Expr<Total>, args: Expr<Add>, _: Ctx) -> Outcome<Total> {
//!     next(expr!(Total { total: state.total + args.amount }))
//!         .check("the owner signed", check_sig(args.sig, props.owner))
//! }
//!
//! Tally::definition().validate()?;
//! # Ok::<(), covenantry::BuildError>(())
//! ```

mod any;
mod array;
mod bits;
mod bytes;
mod choice;
mod company;
#[cfg(doctest)]
mod compile_fail;
mod data;
mod declaring;
mod definition;
mod enumeration;
mod error;
mod expr;
mod files;
mod floating;
mod int;
mod invariant;
mod kind;
mod logic;
mod macros;
pub(crate) mod map;
mod merkle;
mod mistakes;
mod outcome;
mod output;
mod prune;
mod scope;
mod signature;
mod spend;
mod tokens;

pub use any::{Any, constant, record_of};
pub use array::{Array, array, list};
pub use bytes::{ByteString, concat, hash160, hash256, ripemd160, sha256};
pub use choice::{Choice, Variants};
pub use company::{Companion, mint, minted_identity};
pub use data::{Amount, BigInt, Bytes, Hash256, Height, Int, KeyHash, Time, WideAddress};
pub use definition::{Contract, Ctx, Definition};
pub use error::{BuildError, BuildErrorKind};
pub use expr::{Expr, IntoExpr, Like, lit};
pub use floating::Kin;
pub use int::{Literal, abs, max, min, within};
pub use invariant::{Standing, Transition, WholeCall};
pub use kind::{Data, Enum, Kind, Record, Shape};
pub use logic::{and, cond, every, not, or, some};
pub use map::{Map, MapProof, Replaced};
pub use merkle::{MerkleError, MerkleStep, MerkleTree, merkle_root, merkle_update};
pub use outcome::{Arm, Outcome, any_outputs, branches, next, outputs, outputs_then_any, when};
pub use output::{
    Output, address_output, contract_output, contract_output_as, data_output, key_output,
    p2pkh_output, successor,
};
pub use signature::{check_data_sig, check_multisig, check_sig};
pub use spend::{anchor_output, fee_from_coin, pushes_output};
pub use tokens::{TokenAmount, least_coin_value, purse_output};

// These have always had a path here.
pub use crate::build::{Buildable, build_artifact, build_artifact_at};

/// What the macros expand to. It is no part of the API.
#[doc(hidden)]
pub mod internal {
    pub use super::choice::{
        Case, Exprs, Form, Payloads, Twins, absent, case, choice_type, choice_value, payload,
        payload_of, present,
    };
    pub use super::declaring::Declaring;
    pub use super::kind::Fields;
    pub use super::macros::{assemble, field, fit, variant};
    pub use super::scope::Handle;
}
