//! Running contracts from their artifacts alone, with all that must outlast a process kept in files.
//! The `covenantry` command is a thin shell around this module.
//!
//! Each transaction is recorded before it is sent. So a process can be killed at any moment, and the
//! same request, made again, finishes the first one and pays nothing more.
//!
//! ```
//! use covenantry::contracts::counter::Counter;
//! use covenantry::operate::{Call, Chain, InstanceFile, Operator, Terms};
//! use covenantry::prelude::*;
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("counter.json");
//! let (ledger, key) = (MemoryProvider::new(Target::OpCatLayer), Key::random());
//! ledger.fund(key.public(), 100_000)?;
//! let artifact = build_artifact(Counter, ledger.target())?.dynamic();
//! let chain = Chain::Memory(ledger);
//! let operator = Operator::new(&chain, key);
//!
//! let terms = Terms::new(artifact, &named! {})?;
//! operator.deploy(&terms, &named! { count: 0 }, &1_000.into(), &path)?.acknowledge()?;
//!
//! // This outcome is never acknowledged, as if the process had died. The repeat finds it.
//! let increment = [Call::new(&path, "increment", named! {})];
//! drop(operator.call(&increment)?);
//! let outcome = operator.call(&increment)?;
//! assert!(outcome.is_repeat);
//! outcome.acknowledge()?;
//!
//! let standing = InstanceFile::load(&path)?.catch_up(&chain)?;
//! assert_eq!(standing.coins[0].state(), &named! { count: 1 });
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod arguments;
mod attempt;
mod bump;
mod call;
mod chain;
mod deploy;
mod error;
mod gate;
mod instance_file;
mod offer;
mod outcome;
mod project;
mod provenance;
mod rehearsal;
mod send;
mod standing;
mod statement;
mod submit;
mod terms;

use std::fmt;
use std::sync::Arc;

pub use call::Call;
pub use chain::{Access, Chain};
pub use deploy::Deposit;
pub use error::OperateError;
pub use instance_file::InstanceFile;
pub use offer::Offer;
pub use outcome::Outcome;
pub use project::new_project;
pub use provenance::Provenance;
pub use send::Amount;
pub use standing::{News, Standing, Watch};
pub use statement::{Payee, Payout, Statement};
pub use terms::Terms;

use crate::keys::{family, scripts};
use crate::{Fees, PubKey, SharedSigner, Signer, WatchOnly};

/// The point of BIP-341 whose secret nobody knows.
const NOBODY: &str = "0250929b74c1a04954b78b4b6035e97a5e078a5a0f28ec96d547bfee9ace803ac0";

type Approval<'a> = Box<dyn Fn(&Statement) -> bool + 'a>;

/// Deploys, calls and pays on one chain, with one key for the fees.
#[must_use]
pub struct Operator<'a> {
    chain: &'a Chain,
    /// The first pays.
    signers: Vec<SharedSigner>,
    fees: Fees,
    approval: Approval<'a>,
    is_dry_run: bool,
}

impl<'a> Operator<'a> {
    /// An operator whose `payer` pays the fees and signs the arguments that are left out.
    pub fn new(chain: &'a Chain, payer: impl Signer + Send + Sync + 'static) -> Operator<'a> {
        Operator {
            chain,
            signers: vec![Arc::new(payer)],
            fees: Fees::default(),
            approval: Box::new(|_| true),
            is_dry_run: false,
        }
    }

    /// An operator that can only send what is [signed already](Operator::submit).
    pub fn without_key(chain: &'a Chain) -> Operator<'a> {
        Operator::new(chain, WatchOnly(NOBODY.parse::<PubKey>().expect("it is on the curve")))
    }

    /// Adds a key that signs the arguments and the stakes that are its own.
    pub fn cosigner(mut self, signer: impl Signer + Send + Sync + 'static) -> Self {
        self.signers.push(Arc::new(signer));
        self
    }

    /// Sets the fee rate or ceiling.
    pub fn fees(self, fees: Fees) -> Self {
        Operator { fees, ..self }
    }

    /// Has `approval` see each transaction before it is sent, or signed for others to send. If it
    /// says no, the operation ends with [`OperateError::Declined`].
    pub fn approval(self, approval: impl Fn(&Statement) -> bool + 'a) -> Self {
        Operator { approval: Box::new(approval), ..self }
    }

    /// Makes and judges each transaction as usual, but sends nothing and writes no file.
    pub fn dry_run(self) -> Self {
        Operator { is_dry_run: true, ..self }
    }

    fn payer(&self) -> &SharedSigner {
        &self.signers[0]
    }

    /// The locking scripts that its keys can spend.
    fn own_scripts(&self) -> Vec<Vec<u8>> {
        let target = self.chain.provider().target();
        self.signers.iter().flat_map(family).flat_map(|key| scripts(target, key)).collect()
    }

    fn approve(&self, statement: &Statement) -> Result<(), OperateError> {
        let is_approved = self.is_dry_run || (self.approval)(statement);
        if is_approved { Ok(()) } else { Err(OperateError::Declined) }
    }
}

impl fmt::Debug for Operator<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = formatter.debug_struct("Operator");
        shown
            .field("chain", self.chain)
            .field("payer", &self.payer().public())
            .finish_non_exhaustive()
    }
}
