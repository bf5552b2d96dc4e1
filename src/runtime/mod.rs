//! Deploying and calling contracts, on any [`Provider`](crate::Provider). An artifact is enough.
//!
//! A [`Wallet`](crate::Wallet) pays the fees, and has the methods that start here: `deploy`, `call`,
//! and, to look at or tamper with a call first, `draft`, `sign` and `submit`.

mod attach;
mod call;
mod deploy;
mod draft;
mod ending;
mod error;
mod explain;
mod export;
mod identity;
mod instance;
mod joint;
mod observe;
mod receipt;
mod sign;
mod signed;
mod subscription;
mod trace;
mod unlock;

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
