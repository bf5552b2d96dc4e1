//! Deploying and calling contracts, on any [`Provider`](crate::Provider). An artifact is enough.
//!
//! A [`Wallet`](crate::Wallet) pays the fees, and has the methods that start here: `deploy`, `call`,
//! and, to look at or tamper with a call first, `draft`, `sign` and `submit`.

pub(crate) mod allowed;
mod attach;
pub(crate) mod binding;
mod budget;
pub(crate) mod call;
pub(crate) mod data;
mod deploy;
mod draft;
pub(crate) mod ending;
mod error;
mod explain;
mod export;
mod facts;
pub(crate) mod floating;
mod fund;
pub(crate) mod genesis;
pub(crate) mod hashed;
pub(crate) mod identity;
pub(crate) mod instance;
pub(crate) mod joint;
pub(crate) mod observe;
mod payees;
mod receipt;
mod relay;
pub(crate) mod sign;
pub(crate) mod signed;
mod subscription;
pub(crate) mod tokens;
mod trace;
pub(crate) mod unlock;
pub(crate) mod watch;

pub use deploy::Deployment;
pub use draft::Draft;
pub use error::CallError;
pub use explain::{Check, Explanation};
pub use instance::Instance;
pub use joint::Joint;
pub use observe::Followed;
pub use receipt::{Event, Log, Receipt};
pub use sign::SignatureRequest;
pub use signed::SignedCall;
pub use subscription::{Subscription, Update};
pub use trace::{Trace, TraceStep};
