//! The low-level IR: a graph of opcodes over stack items, with no stack yet.
//!
//! One graph holds both what the script computes and what the spender computes for it, off chain.
//! [`Graph`] stores the nodes. [`Builder`] adds them, and folds what is known as it does.

mod builder;
mod bytes;
mod constant;
mod fold;
mod graph;
mod inline;
mod introspection;
mod node;
mod print;
mod scope;

pub(crate) use builder::Builder;
pub(crate) use constant::{MAX_SMALL_NUMBER, push_cost, script_length, shortest_push};
pub(crate) use graph::Graph;
pub(crate) use inline::Inline;
pub(crate) use introspection::{Look, Routine, is_introspection};
pub(crate) use node::{Id, Kind, Len, Node};
pub(crate) use scope::Scope;
